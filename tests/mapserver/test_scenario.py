"""The scenario that every host must pass."""

import unittest

from mapserver_case import write_atlas
from support import scenario
from support.mapserv import Mapserv


class ThroughFastCgi(scenario.Scenario):
    cgi = False

    def start_host(self, policy_file, store_url):
        return self.enterContext(Mapserv(self.folder, write_atlas(self.folder), policy_file,
                                         store_url, processes=2, cgi=self.cgi)).port


class ThroughCgi(ThroughFastCgi):
    cgi = True


if __name__ == "__main__":
    unittest.main()
