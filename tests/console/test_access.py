"""Nobody gets in who should not."""

import re
import subprocess
import time
import unittest
import urllib.request
from concurrent.futures import ThreadPoolExecutor

from console_case import POLICY, ConsoleCase

from support.console import ADMIN, VIEWER, command, digest
from support.processes import wait_until

FROM_ANOTHER_SITE = [{"Origin": "https://other.example"}, {"Origin": "null"},
                     {"Origin": "http://127.0.0.1:1"}, {"Sec-Fetch-Site": "cross-site"},
                     {"Sec-Fetch-Site": "same-site"}]


class Access(ConsoleCase):
    def routes(self, of_customers=False):
        found = [(method, re.sub("{.*?}", "acme", path), None if method == "GET" else {})
                 for method, path, operation in self.operations()
                 if ("security" in operation) == of_customers]
        self.assertGreaterEqual(len(found), 2 if of_customers else 30)
        return found

    def test_every_route_needs_a_token_and_our_own_origin(self):
        self.start()
        for route in self.routes():
            with self.subTest(route=route):
                self.refused(*route, 401, token=None)
                if route[0] != "GET":
                    self.refused(*route, 403, token=VIEWER)
                else:
                    self.assertNotIn(self.console.call(*route, token=VIEWER).status, (401, 403))
                for headers in FROM_ANOTHER_SITE:
                    self.refused(*route, 403, headers=headers)
                for token in (ADMIN, "key-of-acme", "key-of-bolt"):
                    self.refused(*route, 404, token=token, as_customer=True)
        self.get("/tiers", headers={"Origin": self.console.url.rstrip("/")})
        preflight = self.call("OPTIONS", "/tiers", status=403, headers=FROM_ANOTHER_SITE[0])
        self.assertNotIn("access-control", str(preflight.headers).lower())
        self.assertEqual(self.call("PATCH", "/tiers/Gold", status=405).headers["Allow"],
                         "GET, PUT, DELETE")

    def test_a_customers_key_opens_no_route_of_the_operators(self):
        self.start()
        for index, route in enumerate(self.routes()):
            if index % 5 == 4:  # A new console has forgotten the wrong guesses.
                self.console.kill()
                self.start()
            for key in ("key-of-acme", "key-of-bolt"):
                self.refused(*route, 401, token=key)

    def test_a_customer_sees_only_their_own(self):
        self.start_server()
        self.start()
        self.assertEqual(self.tile_status("key-of-acme"), 200)
        acme, bolt = ({"token": f"key-of-{name}", "as_customer": True} for name in ("acme", "bolt"))
        wait_until(lambda: self.get("/account/history", **acme)["items"], "the history")
        self.assertEqual(self.get("/account/history", **bolt)["items"], [])
        self.assertNotRegex(str(self.get("/account", **bolt)), "acme|Gold")
        for route in self.routes(of_customers=True):
            self.call("GET", f"{route[1]}?consumer=acme", status=400, **bolt)
            self.call(*route, 403, headers=FROM_ANOTHER_SITE[0], **bolt)
            self.call(*route, 404)
            for token in (None, ADMIN):
                self.call(*route, 401, token=token, as_customer=True)

        for settings in ({"origins": ["bolt.example"]}, {"cidr_list": ["192.0.2.0/24"]},
                         {"expires": "2020-01-01"}, {"is_active": False}):
            self.call("PUT", "/consumers/bolt/keys/website", settings)
            self.call("GET", "/account", status=401, **bolt)

    def test_wrong_tokens_are_slowed_down(self):
        self.start()
        started = time.monotonic()
        with ThreadPoolExecutor(4) as threads:
            statuses = list(threads.map(
                lambda n: self.console.call("GET", "/tiers", token=f"guess-{n}").status, range(40)))
        self.assertEqual(set(statuses), {401, 429})
        self.assertLessEqual(statuses.count(401), 10 + 2 * (time.monotonic() - started))
        self.assertNotIn("guess-", self.console.output)

    def test_the_token_file_applies_at_once(self):
        self.start()
        tokens = self.folder / "tokens"
        tokens.write_text(f"\ufeff# Staff\r\n\r\nvictor\tadmin  {digest(VIEWER).upper()}\r\n")
        self.call("GET", "/session", status=401)
        self.assertEqual(self.get("/session", token=VIEWER)["role"], "admin")
        tokens.write_text(f"victor admin {VIEWER}\n")
        self.call("GET", "/session", status=503, token=VIEWER)
        self.console.wait_for_line("tokens:1: the third word must be the token's digest")
        self.assertNotIn(VIEWER, self.console.output)

    def test_only_a_trusted_proxy_may_name_the_user(self):
        named = {"token": None, "headers": {"Sec-Tilegate-User": "victor"}}
        self.start("--trusted-proxy", "192.0.2.0/24")
        self.call("GET", "/session", status=401, **named)
        self.start("--trusted-proxy", "127.0.0.1")
        self.assertEqual(self.get("/session", **named)["name"], "victor")
        self.refused("DELETE", "/tiers/Spare", None, 403, **named)
        self.call("GET", "/session", status=403, token=None, headers={"Sec-Tilegate-User": "eve"})

    def test_large_bodies_are_refused(self):
        self.start()
        for body in ({"description": "x" * (2 << 20)}, b'{"a":' * 100 + b"1" + b"}" * 100,
                     {str(number): 0 for number in range(10_001)}):
            self.refused("PUT", "/consumers/acme", body, 413)
        self.refused("PUT", "/consumers/acme", None, 411, headers={"Transfer-Encoding": "chunked"})
        self.refused("PUT", "/consumers/acme", None, 415, headers={"Content-Encoding": "gzip"})
        as_curl_sends_it = {"Content-Type": "application/x-www-form-urlencoded"}
        self.call("PUT", "/consumers/acme", {"description": "x" * 10_000}, headers=as_curl_sends_it)

    def test_the_page_holds_no_data_and_cannot_be_framed(self):
        self.start()
        for name in ("", "page.js", "page.css"):
            with urllib.request.urlopen(self.console.url + name) as response:
                self.assertIn("frame-ancestors 'none'", response.headers["Content-Security-Policy"])
                self.assertNotIn(b"acme", response.read())

    def test_it_does_not_start_on_wrong_settings(self):
        def error(*arguments):
            result = subprocess.run(command(self.folder, *arguments), capture_output=True,
                                    text=True, timeout=60)
            self.assertEqual(result.returncode, 1)
            return result.stderr

        (self.folder / "other.yaml").write_text("")
        self.assertIn("does not include", error("--edit", str(self.folder / "other.yaml")))
        self.policy.write_text(POLICY.replace("quota_tier: Gold", "quota_tier: Lead"))
        self.assertIn("policy.yaml:16:17: error: unknown tier", error())
        (self.folder / "tokens").write_text("")
        self.assertIn("names nobody", error())


if __name__ == "__main__":
    unittest.main()
