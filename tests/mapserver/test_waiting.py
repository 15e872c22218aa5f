"""Requests that wait in tilegate-mapserv, where each occupies a process."""

import socket
import unittest

from mapserver_case import KEY, MapserverCase, Site, get_map, policy
from support.processes import wait_until


class Waiting(MapserverCase):
    def start(self, **options):
        site = Site(self.enterContext)
        content = {**policy(), "max_wait": "1h"}
        content["quota_tier"][0].update(rate="1/minute", burst=1)
        site.write_policy(content)
        self.server = site.start(**options)
        self.assertEqual(self.ask(get_map()).status, 200)

    def begin_to_wait(self):
        billed = self.balance()[1]
        client = self.enterContext(socket.create_connection(("127.0.0.1", self.server.port)))
        client.sendall(f"GET {get_map()}&key={KEY} HTTP/1.1\r\nHost: a\r\n\r\n".encode())
        wait_until(lambda: self.balance()[1] == billed + 1, "the reservation")
        return client

    def test_a_client_that_hangs_up_is_not_billed(self):
        self.start()
        self.begin_to_wait().close()
        wait_until(lambda: self.balance()[1] == 1, "the refund")

    def test_one_caller_cannot_occupy_every_process(self):
        self.start(processes=4, environment={"TILEGATE_WORKERS": "4"})
        for _ in range(3):
            self.begin_to_wait()
        self.assertEqual(self.ask(get_map()).status, 429)

    def test_it_asks_for_the_number_of_processes(self):
        self.start(processes=1)
        self.server.processes[0].wait_for_line("set TILEGATE_WORKERS")


if __name__ == "__main__":
    unittest.main()
