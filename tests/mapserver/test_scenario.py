"""The scenario that every host must pass."""

import signal
import unittest

from mapserver_case import write_atlas
from support import scenario
from support.mapserv import Mapserv
from support.processes import wait_until


class ThroughFastCgi(scenario.Scenario):
    cgi = False

    def setUp(self):
        super().setUp()
        self.mapfile = write_atlas(self.folder)

    def start_host(self, policy_file, store_url):
        self.server = self.enterContext(Mapserv(self.folder, self.mapfile, policy_file, store_url,
                                                processes=2, cgi=self.cgi))
        # One process may serve every request before the other has started.
        for process in self.server.processes:
            process.wait_for_handler(signal.SIGTERM)
        return self.server.port

    def host_processes(self):
        return self.server.processes


class ThroughCgi(ThroughFastCgi):
    cgi = True

    def serve_in_an_outage(self):
        super().serve_in_an_outage()
        wait_until(lambda: "Billable units" in self.host_log(), "the end of the request's process")

    # A CGI process ends with its request, so it never sees Redis return.
    test_a_shutdown_bills_what_was_served_in_an_outage = None


if __name__ == "__main__":
    unittest.main()
