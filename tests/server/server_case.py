"""What the tile server's tests share."""

import json
import tempfile
import unittest
from pathlib import Path

from support.processes import Process, program
from support.tile_server import TileServer, policy

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "tile_server"
DEMO_POLICY = EXAMPLE / "policy.yaml"
TILE = "/tiles/3/4/2.png"
OPEN_POLICY = policy(anonymous={"rate_limiting": {"rate": 10**6, "burst": 10**9}})


class ServerCase(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.policy_file = self.folder / "policy.json"

    def write_policy(self, content):
        self.policy_file.write_text(json.dumps(content))

    def serve(self, content, *arguments):
        self.write_policy(content)
        return self.enterContext(TileServer(self.policy_file, *map(str, arguments)))

    def failure_to_start(self, *arguments):
        """The exit status and the output."""
        with Process([program("TILEGATE_TILE_SERVER"), *map(str, arguments)]) as server:
            return server.wait(), server.output

    def assertHeaders(self, response, expected):
        self.assertEqual({name: response.headers[name] for name in expected}, expected)
