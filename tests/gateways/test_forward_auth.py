"""The forward-auth service, called as a gateway would call it."""

import socket
import unittest

import gateway_case
from gateway_case import PREFLIGHT, PRICES, ROOMY, slow_policy
from support import scenario
from support.processes import DEADLINE, Process, program, wait_until
from support.scenario import KEYS, get_map
from support.tile_server import read_response


def describing(target, headers, method="GET"):
    return {"X-Forwarded-Method": method, "X-Forwarded-Uri": target, **headers}


class ForwardAuth(gateway_case.ServiceCase):
    def call(self, consumer, pixels=512):
        return self.begin("/", describing(get_map(pixels), {"X-Api-Key": KEYS[consumer]}))

    def test_an_answer_of_the_filter_is_never_a_2xx(self):
        self.start()
        for path in ("/", "/directly", f"/?/direct{PRICES}"):
            for call in (describing(PRICES, ROOMY), describing(get_map(), PREFLIGHT, "OPTIONS")):
                response = self.send(path, call)
                self.assertEqual(response.status, 421)
                self.assertIn(b"/direct", response.body)

    def test_a_direct_request_is_never_charged(self):
        self.start()
        for target in (f"/direct{get_map()}", "/direct"):
            self.assertEqual(self.send(target, describing(get_map(), ROOMY)).status, 404)
        self.assertEqual(self.used("roomy"), 0)

    def test_only_a_trusted_proxy_may_call(self):
        self.start()
        response = read_response(self.begin("/", describing(get_map(), ROOMY), source="127.0.0.2"))
        self.assertEqual((response.status, self.used("roomy")), (403, 0))
        self.assertRegex(response.body, b"127.0.0.2.*trusted_proxies")

    def test_a_call_that_describes_nothing_is_explained(self):
        self.start()
        response = self.send(get_map(), ROOMY)
        self.assertEqual(response.status, 400)
        self.assertIn(b"X-Forwarded-Uri", response.body)

    def test_bad_calls_are_refused_and_the_service_goes_on(self):
        self.start()
        for call, status in ((b"nonsense\r\n\r\n", 400),
                             (b"GET / HTTP/1.1\r\nA: " + b"a" * 70_000 + b"\r\n\r\n", 431),
                             (b"GET / HTTP/1.1\r\nA: a" + (b"\r\n " + b"a" * 999) * 70, 431),
                             (b"GET / HTTP/1.1\r\nContent-Length: 1048577\r\n\r\n", 413),
                             (b"GET / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n100001\r\n"
                              + b"a" * 0x100001, 413)):
            with socket.create_connection(("127.0.0.1", self.port), DEADLINE) as client:
                client.sendall(call)
                self.assertEqual(client.recv(12), b"HTTP/1.1 %d" % status, call[:50])
        self.assertEqual(read_response(self.call("roomy")).status, 200)

    def test_calls_that_wait_hold_up_no_other_and_a_shutdown_refuses_them_unbilled(self):
        content = slow_policy(10)
        content["quota_tier"][1].update(burst=1, overdraft=999, limit=10_000)
        content["domains"][0]["cost"]["max_cost"] = 100
        self.start(content)
        self.assertEqual(read_response(self.call("bursty", 2560)).status, 200)
        waiting = [self.call("bursty", 256) for _ in range(100)]  # For 10 to 20 seconds.
        wait_until(lambda: self.used("bursty") == 200, "the reservations")
        self.assertEqual(read_response(self.call("roomy")).status, 200)
        self.assertEqual(self.server.stop(), 0)
        statuses = [read_response(each).status for each in waiting]
        self.assertEqual(statuses[-1], 429)
        self.start(content)
        self.assertEqual(self.used("bursty"), 100 + statuses.count(200))

    def test_a_wait_that_traefik_would_not_sit_out_is_a_refusal(self):
        self.start(slow_policy("4/40s"))
        self.assertEqual([read_response(self.call("bursty")).status for _ in range(2)], [200, 429])

    def test_grpc_is_served_beside_it_only_on_request(self):
        self.start(scenario.policy())
        command = [program("TILEGATE_RLS"), "--policy", str(self.policy_file),
                   "--listen", "127.0.0.1:0", "--forward-auth-listen"]
        with Process([*command, f"127.0.0.1:{self.port}"]) as second:
            self.assertEqual(second.wait(), 1)
            self.assertIn(f"cannot listen on 127.0.0.1:{self.port}", second.output)
        with Process([*command, "127.0.0.1:0"]) as both:
            both.wait_for_line("Listening on ")
            self.assertIn("Forward auth at ", both.output)
        self.assertEqual(self.server.stop(), 0)
        self.assertNotIn("Listening on ", self.server.output)


if __name__ == "__main__":
    unittest.main()
