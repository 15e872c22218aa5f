"""The tile server gives the answers that every host gives."""

import unittest

from support import scenario
from support.tile_server import TileServer


class ThroughTheTileServer(scenario.Scenario):
    layer = "map"

    def start_host(self, policy_file, store_url):
        self.server = self.enterContext(TileServer(policy_file, "--store", store_url))
        return self.server.port


if __name__ == "__main__":
    unittest.main()
