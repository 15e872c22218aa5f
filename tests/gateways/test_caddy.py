"""The scenario of every host, behind a real Caddy."""

import unittest

import gateway_case
from support.processes import program


class BehindCaddy(gateway_case.GatewayScenario):
    example = "caddy"
    behind_load_balancer = {"method GET": "method GET\ntrusted_proxies 127.0.0.1"}

    def gateway_command(self):
        return [program("CADDY_PROGRAM"), "run", "--config", "Caddyfile"]

    def test_a_posted_map_is_refused_since_its_body_is_not_passed(self):
        self.start()
        self.assertEqual((self.post_map(512).status, self.upstream.targets), (400, []))

    def test_an_upload_arrives_whole(self):
        self.start({"domains": [{"name": "map", "channels": [
            {"name": "upload", "url_path": "/upload", "kind": "write"}]}],
            "anonymous": {"limit": 100, "limit_unit": "year"}})
        self.assertEqual(self.send("/upload", {}, "POST", b"x" * 2_000_000).status, 200)
        self.assertEqual([len(body) for body in self.upstream.bodies], [2_000_000])


if __name__ == "__main__":
    unittest.main()
