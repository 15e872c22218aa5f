"""examples/mapserver, started as its script starts it."""

import os
import shutil
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path
from urllib.request import urlopen

from osgeo import gdal

from support.processes import DEADLINE, Process, free_port, program

EXAMPLES = Path(__file__).parents[2] / "examples"


class Example(unittest.TestCase):
    def start(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        folder.chmod(0o755)
        port = free_port()
        shutil.copy(EXAMPLES / "tile_server/sample/countries-110m.json", folder)
        for name in ("nginx.conf", "mapserver.conf", "world.map", "policy.yaml"):
            text = (EXAMPLES / "mapserver" / name).read_text()
            (folder / name).write_text(text.replace(":8080", f":{port}"))

        subprocess.run([program("SPAWN_FCGI"), "-s", "mapserv.socket", "-M", "0666", "-F", "12",
                        "-P", "pids", "--", program("TILEGATE_MAPSERV"), "-conf", "mapserver.conf"],
                       cwd=folder, check=True, stdout=subprocess.DEVNULL)
        for pid in (folder / "pids").read_text().split():
            self.addCleanup(os.kill, int(pid), signal.SIGKILL)
        nginx = Process(["env", "-C", str(folder), program("NGINX_PROGRAM"), "-p", str(folder),
                         "-c", "nginx.conf", "-e", "stderr", "-g", "daemon off;"])
        self.addCleanup(nginx.stop)
        nginx.wait_for_line("start worker process")
        return f"http://127.0.0.1:{port}"

    def test_serves_maps_features_prices_and_metrics(self):
        url = self.start()
        with urlopen(f"{url}/k/demo/ows?mode=map&layers=political&mapsize=512+256",
                     timeout=DEADLINE) as picture:
            self.assertEqual((picture.read(4), picture.headers["X-Quota-Cost"]),
                             (b"\x89PNG", "256"))
        source = gdal.OpenEx(f"OAPIF:{url}/k/demo/ows/world/ogcapi")
        self.assertEqual(sum(1 for _ in source.GetLayerByName("countries")), 177)
        for path, sign in (("/metrics", b'tenant="demo"'), ("/.well-known/tilegate", b"borders")):
            with urlopen(url + path, timeout=DEADLINE) as page:
                self.assertIn(sign, page.read())


if __name__ == "__main__":
    unittest.main()
