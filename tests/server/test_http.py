"""The server as a program and as an HTTP peer."""

import signal
import socket
import unittest

from pictures import Picture
from server_case import OPEN_POLICY, TILE, ServerCase
from support.processes import DEADLINE, wait_until
from support.tile_server import consumer, policy, read_response


def exchange(server, sent):
    """All that the server sends until it closes the connection."""
    with socket.create_connection(("127.0.0.1", server.port), DEADLINE) as connection:
        connection.sendall(sent)
        with connection.makefile("rb") as received:
            return received.read()


class Protocol(ServerCase):
    def test_one_connection_carries_tiles_refusals_and_heads(self):
        server = self.serve(policy(consumer("acme", limit=2, limit_unit="year")))
        connection = server.connect()
        self.addCleanup(connection.close)
        first_socket = connection.sock
        seen = []
        for method in ("HEAD", "GET", "HEAD", "GET"):
            connection.request(method, TILE + "?key=acme")
            response = connection.getresponse()
            seen.append((response.status, bool(response.read())))
            self.assertGreater(int(response.headers["Content-Length"]), 0)
        self.assertEqual(seen, [(200, False), (200, True), (429, False), (429, True)])
        self.assertIs(connection.sock, first_socket)

    def test_bad_requests_are_told_why(self):
        server = self.serve(OPEN_POLICY)
        cases = {b"400": b"hello\r\n\r\n",
                 b"405": b"DELETE /wms HTTP/1.1\r\nConnection: close\r\n\r\n",
                 b"413": b"GET /wms HTTP/1.1\r\nContent-Length: 100000\r\n\r\n" + b"x" * 100_000,
                 b"431": b"GET /" + b"x" * 100_000 + b" HTTP/1.1\r\n\r\n"}
        for status, request in cases.items():
            self.assertEqual(exchange(server, request).split()[1], status)
        self.assertEqual(server.get(TILE).status, 200)

    def test_a_stalled_client_is_dropped(self):
        server = self.serve(OPEN_POLICY, "--timeout", 1)
        self.assertEqual(exchange(server, b"GET /tiles/0/0/0.png HTTP/1.1\r\n"), b"")


class Lifetime(ServerCase):
    def test_it_exits_cleanly_despite_an_idle_connection(self):
        for number in (signal.SIGINT, signal.SIGTERM):
            server = self.serve(OPEN_POLICY, "--timeout", 3600)
            self.addCleanup(server.connect().close)
            self.assertEqual(server.get(TILE).status, 200)
            self.assertEqual(server.stop(number), 0)

    def test_a_request_that_is_paid_for_is_answered_before_it_exits(self):
        server = self.serve(policy(consumer("acme", limit=10**6, limit_unit="year")))
        connection = server.connect()
        connection.request("GET", "/wms?key=acme&service=WMS&version=1.3.0&request=GetMap"
                           "&layers=map&crs=CRS:84&bbox=-180,-90,180,90&width=4096&height=2048")
        probes = []

        def map_is_charged():
            probes.append(server.get("/wms?request=GetCapabilities&service=WMS", "acme"))
            return int(probes[-1].headers["X-Quota-Used"]) > len(probes)

        wait_until(map_is_charged, "the map's charge")
        server.send_signal(signal.SIGTERM)
        self.assertEqual(Picture(read_response(connection).body).size, (4096, 2048))
        self.assertEqual(server.wait(), 0)

    def test_a_failure_to_start_names_its_cause(self):
        taken = f"127.0.0.1:{self.serve(OPEN_POLICY).port}"
        good = ("--policy", self.policy_file)
        cases = [((), 2, "--policy"),
                 (("--policy", self.folder / "absent.yaml"), 1, "absent.yaml"),
                 ((*good, "--store", "punchcards:"), 1, "punchcards"),
                 ((*good, "--listen", "127.0.0.1:99999"), 1, "HOST:PORT"),
                 ((*good, "--listen", taken), 1, "already in use")]
        for arguments, expected_status, cause in cases:
            status, output = self.failure_to_start(*arguments)
            self.assertEqual(status, expected_status, output)
            self.assertIn(cause, output)

    def test_a_misplaced_secret_is_not_echoed(self):
        self.write_policy(OPEN_POLICY)
        url = "redis://:sesame@127.0.0.1:1"
        good = ("--policy", self.policy_file)
        for arguments in [(*good, url), (*good, "map.tif", "sesame"), (*good, f"--sotre={url}"),
                          (*good, f"--workers={url}"), ("--policy", url)]:
            status, output = self.failure_to_start(*arguments)
            self.assertNotEqual(status, 0)
            self.assertIn("not shown", output)
            self.assertNotIn("sesame", output)


if __name__ == "__main__":
    unittest.main()
