"""The scenario of every host, behind a real Traefik. The script `traefik` starts it."""

import time
import unittest

import gateway_case
import init_case
from support.processes import program


class BehindTraefik(gateway_case.GatewayScenario):
    example = "traefik"
    behind_load_balancer = {"  maps:\n    address:": "  maps:\n    forwardedHeaders: "
                            "{trustedIPs: [127.0.0.1]}\n    address:"}

    def gateway_command(self):
        return [program("TRAEFIK_PROGRAM"), "--configFile=traefik.yaml"]

    def check_served(self, response, expected):
        """Traefik shows the client none of the headers."""
        super().check_served(response, {})
        self.assertEqual(response.body, b"a map")

    def used_after(self, response):
        return self.used("roomy")

    def check_roomy(self, response, used):
        super().check_roomy(response, used)
        self.assertEqual(self.used_after(response), used)

    def test_a_request_waits_for_its_bucket_and_is_then_served(self):
        self.start(gateway_case.slow_policy(8))
        began = time.monotonic()
        self.assertEqual([self.ask("bursty").status for _ in range(4)], [200] * 4)
        self.assertGreaterEqual(time.monotonic() - began, 3 * 4 / 8)

    def test_a_posted_map_is_priced(self):
        self.start()
        self.check_roomy(self.post_map(512), used=4)
        self.assertEqual(self.post_map(1024).status, 422)
        self.assertEqual(self.send("/ows", gateway_case.FORM, "POST", b"x" * (2**20 + 1)).status,
                         401)
        self.assertEqual([b"WIDTH=512" in body for body in self.upstream.bodies], [True])


class InitForTraefik(init_case.InitCase):
    def test_traefik(self):
        self.check_host("traefik", "TRAEFIK_PROGRAM")


if __name__ == "__main__":
    unittest.main()
