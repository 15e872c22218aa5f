"""The demo that examples/run starts once it has built the programs."""

import http.client
import json
import os
import re
import unittest
import urllib.request
from pathlib import Path

from support.manual import ROOT
from support.processes import Process, program, wait_until


class Demo(unittest.TestCase):
    def test_a_change_in_the_console_reaches_the_map_and_not_the_repository(self):
        original = (ROOT / "examples/tile_server/policy.yaml").read_text()
        path = f"PATH={Path(program('TILEGATE_CONSOLE')).parent}:{os.environ['PATH']}"
        demo = Process(["env", path, str(ROOT / "examples/console/run"), "--listen", "127.0.0.1:0"])
        self.addCleanup(demo.stop)
        server = demo.wait_for_line("Listening on").split("/")[2]
        [(url, token)] = re.findall(r"(http\S+).* token (\S+)", demo.wait_for_line("Console on"))

        def tile_status():
            connection = http.client.HTTPConnection(server)
            self.addCleanup(connection.close)
            connection.request("GET", "/tiles/18/0/0.png?key=demo-pro")
            return connection.getresponse().status

        def ask(target, **options):
            request = urllib.request.Request(f"{url}api/v1{target}", **options,
                                             headers={"Authorization": f"Bearer {token}"})
            with urllib.request.urlopen(request) as response:
                return json.load(response)

        self.assertEqual(tile_status(), 200)
        ask("/tiers/Pro", method="PUT", data=b'{"disallowed": true}')
        wait_until(lambda: tile_status() == 403, "the change")
        copy = Path(ask("/session")["file"])
        demo.stop()
        self.assertFalse(copy.parent.exists())
        self.assertRaises(ConnectionError, tile_status)
        self.assertEqual((ROOT / "examples/tile_server/policy.yaml").read_text(), original)


if __name__ == "__main__":
    unittest.main()
