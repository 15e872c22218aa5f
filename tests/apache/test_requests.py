"""What is charged, and what the client is told."""

import base64
import hashlib
import socket
import unittest

from apache_case import MAP, ROOMY, ApacheCase, pooled
from support import scenario
from support.processes import DEADLINE, free_port

FORM = {**ROOMY, "Content-Type": "application/x-www-form-urlencoded"}
FIELDS = MAP.partition("?")[2].encode()
PREFLIGHT = {"Origin": "https://maps.example", "Access-Control-Request-Method": "GET"}


def cheap_hits(policy):
    policy["domains"][0]["cost"]["cache_hit"] = 1
    return policy


class Sections(ApacheCase):
    def test_a_refusal_reaches_no_backend_and_an_exempt_location_is_untouched(self):
        self.modules.append("headers")
        self.site += f"""
            Header set Content-Encoding gzip
            Header always set X-Frame-Options deny
            ErrorDocument 401 /free
            ProxyPass /free {self.backend}
            <Location /free>
                Tilegate Off
            </Location>"""
        self.start()
        refused = self.send(MAP, {})
        self.check_refused(refused, 401, "unauthenticated", {"www-authenticate": "ApiKey"})
        self.assertIsNone(refused.headers["Content-Encoding"])
        self.assertEqual(refused.headers["X-Frame-Options"], "deny")
        self.assertEqual(self.send("/elsewhere", ROOMY).json()["error"], "no_route")
        head = self.send(MAP, {}, "HEAD")
        self.assertEqual((head.status, head.body, self.upstream.targets), (401, b"", []))
        self.check_served(self.send("/free", {}), {})

    def test_internal_redirects_and_subrequests_are_charged_once(self):
        script = self.write_script("redirect", r"printf 'Location: /page.html\n\n'")
        (self.folder / "page.html").write_text('<!--#include virtual="/part"-->' * 2)
        self.modules += ["include", "rewrite"]
        self.site = f"""
            ScriptAlias /script {script}
            ProxyPass /part {self.backend}
            <Directory {self.folder}>
                Options +Includes
                RewriteEngine On
                RewriteRule ^ows$ /script
                <Files page.html>
                    SetOutputFilter INCLUDES
                </Files>
            </Directory>"""
        self.start(pooled())
        response = self.ask("roomy")
        self.assertEqual((response.body, response.headers.get_all("X-Quota-Used")),
                         (b"a map" * 2, ["4"]))
        self.assertEqual((self.logged(1), self.balance()), (["200 allowed 4"], (4, 4)))

    def test_a_fallback_from_an_exempt_location_is_priced_as_the_client_sent_it(self):
        (self.folder / "map").write_text("a file")
        self.modules.append("dir")
        self.site = "FallbackResource /map\n<Location /ows>\nTilegate Off\n</Location>"
        self.start()
        response = self.ask("roomy")
        self.assertEqual((response.body, response.headers["X-Quota-Used"]), (b"a file", "4"))

    def test_a_consumer_is_charged_only_once_apache_has_checked_its_password(self):
        digest = base64.b64encode(hashlib.sha1(b"right").digest()).decode()
        (self.folder / "users").write_text(f"roomy:{{SHA}}{digest}\n")
        (self.folder / "sign-in").write_text("Sign in")
        self.modules += ["auth_basic", "authn_core", "authn_file", "authz_user"]
        self.site += """
            TilegateConsumer %{REMOTE_USER}
            ErrorDocument 401 /sign-in
            <Location /ows>
                AuthType Basic
                AuthName maps
                AuthUserFile users
                Require valid-user
            </Location>"""
        self.start()
        for password, body, used in (("wrong", b"Sign in", None), ("right", b"a map", "4")):
            token = base64.b64encode(f"roomy:{password}".encode()).decode()
            response = self.send(MAP, {"Authorization": f"Basic {token}"})
            self.assertEqual((response.body, response.headers["X-Quota-Used"]), (body, used))

    def test_tier_session_domain_and_address(self):
        self.modules.append("remoteip")
        self.site += f"""
            ProxyPass /page {self.backend}
            RemoteIPHeader X-Real-IP
            TilegateConsumer %{{HTTP:User}}
            TilegateTier %{{HTTP:Plan}}
            TilegateSession %{{HTTP:Session}}
            TilegateDomain %{{HTTP:Area}}"""
        policy = {**scenario.policy(), "anonymous": {"quota_tier": "Roomy"}}
        policy["domains"].append({"name": "other"})
        self.start(policy)
        unlisted = self.send(MAP, {"User": "newcomer", "Plan": "Bursty"})
        self.assertEqual(unlisted.headers["X-RateLimit-Policy"], "Bursty")
        for header, first, second in (("Session", "a", "b"),
                                      ("X-Real-IP", "192.0.2.1", "2001:db8::1")):
            used = [self.send(MAP, {header: each}).headers["X-Quota-Used"]
                    for each in (first, second, first)]
            self.assertEqual(used, ["4", "4", "8"])
        self.assertEqual([self.send("/page", {**ROOMY, "Area": area}).status
                          for area in ("", "other")], [404, 200])

    def test_the_key_can_be_exchanged_for_the_consumers_name(self):
        script = self.write_script("echo", r'printf "\n[$HTTP_X_API_KEY] $HTTP_X_CONSUMER"')
        self.modules.append("headers")
        self.site = f"""
            ScriptAlias /ows {script}
            RequestHeader unset X-Api-Key
            RequestHeader set X-Consumer %{{tilegate_consumer}}e"""
        self.start()
        self.assertEqual(self.ask("roomy").body, b"[] roomy")

    def test_variables(self):
        self.log_format = " ".join(f"%{{tilegate_{name}}}e" for name in (
            "outcome", "consumer", "tier", "rule", "domain", "channel", "cost", "billed",
            "degraded", "pool", "wait_ms", "unenforced_wait_ms", "unenforced", "policy_version"))
        self.start({**pooled(2), "enforce_percent": 0})
        for _ in range(3):
            self.ask("bursty")
        version = self.send("/.well-known/tilegate", {}).json()["policy_version"]
        self.assertEqual(self.logged(3), [
            f"allowed bursty Bursty default/all-day map ows 4 4 0 renderer 0 0 {spared} {version}"
            for spared in ("-", "-", "rate_limited")])

    def test_our_headers_replace_those_of_the_backend_and_of_other_modules(self):
        self.upstream.headers = {"X-Quota-Used": "77", "Cache-Control": "public, max-age=60",
                                 "CDN-Cache-Control": "max-age=60"}
        self.modules.append("headers")
        self.site += 'Header always set Cache-Control "s-maxage=9, immutable"'
        self.start()
        sent = self.ask("roomy").headers
        self.assertEqual([sent.get_all(name) for name in self.upstream.headers],
                         [["4"], ["private, max-age=60, immutable"], None])

    def test_a_file_that_is_missing_unchanged_or_asked_for_in_part_has_the_headers(self):
        self.site = ""
        self.start()
        missing = self.ask("roomy")
        (self.folder / "ows").write_text("a file")
        responses = [missing, *(self.send(MAP, {**ROOMY, **more}) for more in (
            {"If-None-Match": "*"}, {"Range": "bytes=0-1"}, {"Range": "bytes=90-"}))]
        shown = [(each.status, each.headers.get_all("X-Quota-Used")) for each in responses]
        self.assertEqual(shown, [(404, ["4"]), (304, ["8"]), (206, ["12"]), (416, ["16"])])


class Bodies(ApacheCase):
    BODIES = [FIELDS, b"padding=" + b"x" * 200_000 + b"&" + FIELDS]

    def post_each(self):
        """Posts each body whole and in chunks, and returns the responses' bodies."""
        responses = [self.send("/ows", FORM, "POST", sent) for body in self.BODIES
                     for sent in (body, iter([body[:20], body[20:]]))]
        self.assertEqual([each.headers["X-Quota-Cost"] for each in responses], ["4"] * 4)
        return [each.body for each in responses]

    def test_a_body_is_priced_and_passed_to_a_backend(self):
        self.modules.append("env")
        self.site += "SetEnv proxy-sendcl 1"  # The backend cannot read chunks.
        self.start()
        self.post_each()
        self.assertEqual(self.upstream.bodies, [body for body in self.BODIES for _ in range(2)])

    def test_a_body_reaches_a_script_after_an_internal_redirect(self):
        script = self.write_script("digest", "digest=$(sha1sum); echo; echo $digest")
        self.modules.append("rewrite")
        self.site = f"""
            ScriptAlias /script {script}
            <Directory {self.folder}>
                RewriteEngine On
                RewriteRule ^ows$ /script
            </Directory>"""
        self.start()
        self.assertEqual([each[:40].decode() for each in self.post_each()],
                         [hashlib.sha1(body).hexdigest() for body in self.BODIES for _ in range(2)])

    def test_a_body_past_the_limit_is_refused(self):
        self.start()
        body = FIELDS + b"&padding=" + b"x" * 1_100_000
        for sent in (body, iter([body])):
            self.check_refused(self.send("/ows", FORM, "POST", sent), 413, "bad_request", {})

    def test_a_long_upload_that_needs_a_slot_arrives_whole(self):
        policy = pooled()
        del policy["domains"][0]["cost"]["max_cost"]
        policy["domains"][0]["channels"] = [{"name": "upload", "url_path": "/ows", "kind": "write"}]
        self.start(policy)
        body = bytes(range(256)) * 8000
        self.assertEqual(self.send("/ows", ROOMY, "POST", body).status, 200)
        self.assertTrue(self.upstream.bodies == [body])

    def test_a_body_that_breaks_off_is_not_charged(self):
        self.start()
        with socket.create_connection(("127.0.0.1", self.port), DEADLINE) as client:
            client.sendall(f"POST /ows?key={ROOMY['X-Api-Key']} HTTP/1.1\r\nHost: maps\r\n"
                           "Content-Length: 900\r\n\r\n".encode() + FIELDS)
        self.assertEqual((self.logged(1), self.balance()), (["400 - -"], (0, 0)))


class Settling(ApacheCase):
    def use_cache(self, quick):
        (self.folder / "cache").mkdir()
        (self.folder / "cache").chmod(0o777)
        self.upstream.headers = {"Cache-Control": "public, max-age=600"}
        self.modules += ["cache", "cache_disk"]
        self.site += f"CacheRoot {self.folder}/cache\nCacheEnable disk /\nCacheQuickHandler {quick}"

    def test_a_backends_failure_refunds_the_quota_and_a_clients_error_nothing(self):
        self.start()
        for self.upstream.status, used in ((500, "0"), (503, "0"), (404, "4")):
            self.assertEqual(self.ask("roomy").headers["X-Quota-Used"], used)
        self.assertEqual(self.balance(), (12, 4))
        self.assertEqual(self.logged(3), ["404 allowed 4", "500 allowed 0", "503 allowed 0"])

    def test_a_backend_that_is_down_refunds_the_bucket_too(self):
        (self.folder / "sorry").write_text("Sorry")
        self.site = f"ProxyPass /ows http://127.0.0.1:{free_port()}\nErrorDocument 503 /sorry"
        self.start()
        response = self.ask("roomy")
        self.assertEqual((response.status, response.body, response.headers["X-Quota-Used"]),
                         (503, b"Sorry", "0"))
        self.assertEqual((self.logged(1), self.balance()), (["503 allowed 0"], (0, 0)))

    def test_a_price_by_status_shows_in_the_headers_unless_a_map_is_still_to_come(self):
        policy = scenario.policy()
        policy["domains"][0]["cost"]["by_status"] = {"404": 0, "304": 1, "200": 3}
        self.start(policy)
        for self.upstream.status, cost, used in ((404, "0", "0"), (304, "1", "1"), (200, "4", "5")):
            sent = self.ask("roomy").headers
            self.assertEqual((sent["X-Quota-Cost"], sent["X-Quota-Used"]), (cost, used))
        self.upstream.headers = {"Content-Length": "1000"}
        self.begin()
        self.assertEqual(sorted(self.logged(4)),
                         ["200 allowed 0", "200 allowed 3", "304 allowed 1", "404 allowed 0"])
        self.assertEqual(self.balance(), (16, 4))

    def test_a_response_that_breaks_off_is_not_billed(self):
        self.upstream.headers = {"Content-Length": "1000"}
        self.start()
        self.begin()
        self.assertEqual((self.logged(1), self.balance()), (["200 allowed 0"], (4, 0)))

    def test_a_hit_in_mod_cache_is_cheaper_and_takes_no_slot(self):
        self.use_cache("Off")
        self.start(cheap_hits(pooled()))
        self.assertEqual(self.ask("roomy").headers["X-Quota-Cost"], "4")
        self.logged(1)
        self.hold_backend()
        sent = self.ask("roomy").headers
        self.upstream.released.set()
        self.assertEqual([sent.get_all(name) for name in ("X-Quota-Used", "Cache-Control")],
                         [["9"], ["private, max-age=600"]])

    def test_the_quick_handler_of_mod_cache_gets_nothing_to_give_away(self):
        self.use_cache("On")
        self.start()
        self.assertEqual(self.ask("roomy").status, 200)
        self.logged(1)
        self.assertEqual(self.send(MAP, {}).status, 401)

    def test_a_hit_that_the_backend_declares(self):
        self.site += "TilegateCacheHit %{resp:Hit}"
        self.start(cheap_hits(scenario.policy()))
        for self.upstream.headers, cost in (({}, "4"), ({"Hit": "0"}, "4"), ({"Hit": "1"}, "1")):
            self.assertEqual(self.ask("roomy").headers["X-Quota-Cost"], cost)


class Preflights(ApacheCase):
    def test_a_backend_answers_without_the_query_and_its_body_is_dropped(self):
        self.upstream.headers = {"Access-Control-Allow-Origin": "*"}
        self.start()
        response = self.send(MAP, PREFLIGHT, "OPTIONS")
        self.assertEqual((response.status, response.headers["Access-Control-Allow-Origin"],
                          response.body, self.upstream.targets), (200, "*", b"", ["/ows"]))

    def test_a_script_sees_no_query(self):
        script = self.write_script("echo", r'printf "Seen: $REQUEST_URI [$QUERY_STRING]\n\na map"')
        self.site = f"ScriptAlias /ows {script}"
        self.start()
        response = self.send(MAP, PREFLIGHT, "OPTIONS")
        self.assertEqual((response.headers["Seen"], response.body), ("/ows []", b""))

    def test_one_that_could_hide_a_request_is_not_passed_on(self):
        self.start()
        for headers, body in ((PREFLIGHT, FIELDS), ({**PREFLIGHT, "Upgrade": "websocket"}, None)):
            self.assertEqual(self.send("/ows", headers, "OPTIONS", body).status, 204)
        self.assertEqual(self.upstream.targets, [])

    def test_the_module_answers_where_the_policy_has_cors(self):
        self.start({**scenario.policy(), "cors": ["https://maps.example"]})
        response = self.send(MAP, PREFLIGHT, "OPTIONS")
        self.assertEqual((response.status, response.headers["Access-Control-Allow-Origin"],
                          self.upstream.targets), (204, "https://maps.example", []))


if __name__ == "__main__":
    unittest.main()
