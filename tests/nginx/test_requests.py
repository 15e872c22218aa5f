"""What is charged, and what the client is told."""

import base64
import socket
import unittest

from nginx_case import ROOMY, NginxCase
from support import scenario
from support.processes import DEADLINE, free_port
from support.scenario import get_map

FORM = {**ROOMY, "Content-Type": "application/x-www-form-urlencoded"}
FIELDS = get_map().partition("?")[2].encode()


class CommonScenario(NginxCase, scenario.Scenario):
    def host_processes(self):
        return [self.nginx]

    def stop_host(self):
        self.stop()


class Locations(NginxCase):
    def test_a_refusal_reaches_no_upstream_and_an_exempt_location_is_untouched(self):
        self.start()
        self.assertEqual(self.send(get_map(), {}).status, 401)
        self.assertEqual(self.send("/elsewhere", ROOMY).json()["error"], "no_route")
        head = self.send(get_map(), {}, "HEAD")
        self.assertEqual((head.status, head.body), (401, b""))
        self.assertEqual(self.upstream.bodies, [])
        self.check_served(self.send("/free", {}), {})

    def test_redirects_and_subrequests_are_charged_once(self):
        self.settings["server"] = """
            location / { mirror /copy; try_files /absent @missing; }
            location /copy { proxy_pass http://maps; }
            location @missing { error_page 404 = /inner; }
            location /inner { rewrite ^ /innermost? last; }
            location /innermost { proxy_pass http://maps; }"""
        self.start()
        response = self.ask("roomy")
        self.assertEqual((response.body, response.headers.get_all("X-Quota-Used")),
                         (b"a map", ["4"]))
        self.assertEqual(self.balance(), (4, 4))

    def test_a_redirect_from_an_exempt_location_is_priced_as_the_client_sent_it(self):
        self.settings["server"] = """
            location /ows { tilegate off; try_files /absent /render; }
            location / { proxy_pass http://maps; }"""
        self.start()
        self.assertEqual(self.ask("roomy").headers["X-Quota-Used"], "4")

    def test_a_consumer_from_a_variable_is_charged_only_once_nginx_has_checked_it(self):
        (self.folder / "users").write_text("roomy:{PLAIN}right\n")
        self.settings["server"] = """
            tilegate_consumer $remote_user;
            error_page 401 /sign-in;
            location /ows {
                satisfy any; deny all; auth_basic maps; auth_basic_user_file users;
                proxy_pass http://maps;
            }
            location / { proxy_pass http://maps; }"""
        self.start()
        for password, status, used in (("wrong", 401, None), ("right", 200, "4")):
            token = base64.b64encode(f"roomy:{password}".encode()).decode()
            response = self.send(get_map(), {"Authorization": f"Basic {token}"})
            self.assertEqual((response.status, response.headers["X-Quota-Used"]), (status, used))

    def test_tier_session_and_domain_from_variables(self):
        self.settings["server"] += """
            tilegate_consumer $http_user; tilegate_tier $http_plan;
            tilegate_session $cookie_id; tilegate_domain $http_area;"""
        policy = {**scenario.policy(), "anonymous": {"quota_tier": "Roomy"}}
        policy["domains"].append({"name": "other"})
        self.start(policy)
        unlisted = self.send(get_map(), {"User": "newcomer", "Plan": "Bursty"})
        self.assertEqual(unlisted.headers["X-RateLimit-Policy"], "Bursty")
        used = [self.send(get_map(), {"Cookie": f"id={session}"}).headers["X-Quota-Used"]
                for session in "aab"]
        self.assertEqual(used, ["4", "8", "4"])
        self.assertEqual([self.send("/page", {**ROOMY, "Area": area}).status
                          for area in ("", "other")], [404, 200])

    def test_anonymous_callers_go_by_the_address_that_nginx_believes(self):
        self.settings["server"] += "set_real_ip_from 127.0.0.1;"
        self.start({**scenario.policy(), "anonymous": {"quota_tier": "Roomy"}})
        used = [self.send(get_map(), {"X-Real-IP": address}).headers["X-Quota-Used"] for address in
                ("192.0.2.1", "192.0.2.2", "2001:db8:1::1", "2001:db8:2::1", "192.0.2.1")]
        self.assertEqual(used, ["4", "4", "4", "4", "8"])

    def test_the_host_is_the_one_that_nginx_goes_by(self):
        policy = scenario.policy()
        policy["domains"][0]["channels"][0]["host"] = "maps.example"
        self.start(policy)
        for target, host, status in ((get_map(), "maps.example", 200),
                                     (f"http://maps.example{get_map()}", "other.example", 200),
                                     (f"http://other.example{get_map()}", "maps.example", 404)):
            self.assertEqual(self.send(target, {**ROOMY, "Host": host}).status, status)

    def test_a_host_that_is_not_in_a_header_keeps_its_port(self):
        policy = scenario.policy()
        policy["domains"][0]["channels"][0]["host"] = "maps.example:8443"
        self.start(policy)
        for host, status in (("maps.example:8443", 200), ("maps.example:80", 404),
                             ("maps.example", 404)):
            response = self.send(f"http://{host}{get_map()}", {**ROOMY, "Host": "a:8443"})
            self.assertEqual(response.status, status)

    def test_variables(self):
        self.settings["workers"] = 1
        self.settings["log_format"] = " ".join(f"$tilegate_{name}" for name in (
            "outcome", "consumer", "tier", "rule", "domain", "channel", "cost", "billed",
            "degraded", "unenforced", "policy_version"))
        self.start({**scenario.policy(), "enforce_percent": 0})
        for _ in range(3):
            self.ask("bursty")
        self.ask("roomy", pixels=1024)
        self.send("/free", {})
        version = self.send("/.well-known/tilegate", {}).json()["policy_version"]
        lines = self.logged(5)
        self.assertEqual(lines[1:3], [
            f"allowed bursty Bursty default/all-day map ows 4 4 0 {spared} {version}"
            for spared in ("-", "rate_limited")])
        self.assertRegex(lines[3], "^too_expensive roomy .* 16 0 0 - ")
        self.assertEqual(lines[4].split(), ["-"] * 11)


class Bodies(NginxCase):
    def test_a_body_is_priced_and_passed_on_from_memory_or_from_a_file(self):
        self.start()
        bodies = [FIELDS, b"padding=" + b"x" * 200_000 + b"&" + FIELDS]
        for body in bodies:
            for sent in (body, iter([body[:20], body[20:]])):  # The second goes in chunks.
                self.assertEqual(self.send("/ows", FORM, "POST", sent).headers["X-Quota-Cost"], "4")
        self.assertEqual(self.upstream.bodies, [body for body in bodies for _ in range(2)])
        self.assertEqual(self.balance(), (16, 16))

    def test_a_body_past_the_limit_is_refused(self):
        self.settings["server"] += "client_max_body_size 0;"
        self.start()
        body = FIELDS + b"&padding=" + b"x" * 1_100_000
        for sent in (body, iter([body])):
            self.check_refused(self.send("/ows", FORM, "POST", sent), 413, "bad_request", {})

    def post_head(self, path):
        client = self.enterContext(socket.create_connection(("127.0.0.1", self.port), DEADLINE))
        client.sendall(f"POST {path} HTTP/1.1\r\nHost: maps\r\nX-Api-Key: {ROOMY['X-Api-Key']}\r\n"
                       f"Content-Length: {len(FIELDS)}\r\n\r\n".encode())
        return client

    def test_only_a_body_that_bears_on_the_price_is_waited_for(self):
        self.settings["workers"] = 1
        self.settings["server"] += "location /upload { empty_gif; }"
        policy = scenario.policy()
        del policy["domains"][0]["cost"]["max_cost"]
        policy["domains"][0]["channels"].append(
            {"name": "upload", "url_path": "/upload", "kind": "write"})
        self.start(policy)
        slow, abandoned = self.post_head("/ows"), self.post_head("/ows")
        self.assertIn(b"X-Quota-Cost", self.post_head("/upload").recv(4096))
        before, _ = self.balance()
        abandoned.close()
        slow.sendall(FIELDS)
        self.assertIn(b"X-Quota-Cost: 4", slow.recv(4096))
        self.assertEqual(self.balance()[0], before + 4)


class Settling(NginxCase):
    def setUp(self):
        super().setUp()
        self.settings["workers"] = 1  # So that a request is settled before the next is read.
        self.policy = scenario.policy()
        self.policy["domains"][0]["cost"]["cache_hit"] = 1

    def test_an_upstreams_failure_refunds_the_quota_and_a_clients_error_nothing(self):
        self.start()
        for self.upstream.status, used in ((500, "0"), (404, "4")):
            self.assertEqual(self.ask("roomy").headers["X-Quota-Used"], used)
        self.assertEqual(self.balance(), (8, 4))
        self.assertEqual(self.logged(2)[:2], ["500 allowed 0", "404 allowed 4"])

    def test_an_upstream_that_is_down_refunds_the_bucket_too(self):
        self.settings["server"] = f"location / {{ proxy_pass http://127.0.0.1:{free_port()}; }}"
        self.start()
        self.assertEqual(self.ask("roomy").status, 502)
        self.assertEqual(self.balance(), (0, 0))

    def test_a_price_by_status_shows_in_the_headers_unless_a_map_is_still_to_come(self):
        self.policy["domains"][0]["cost"]["by_status"] = {"404": 0, "304": 1, "200": 3}
        self.start(self.policy)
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
        self.assertEqual(self.logged(1), ["200 allowed 0"])
        self.assertEqual(self.balance(), (4, 0))

    def test_a_hit_in_nginxs_cache_is_cheaper_and_shows_the_present_balance(self):
        self.settings["http"] = "proxy_cache_path cache keys_zone=maps:1m; proxy_cache maps;"
        self.upstream.headers = {"Cache-Control": "public, max-age=600"}
        self.start(self.policy)
        shown = [self.ask("roomy").headers for _ in range(3)]
        self.assertEqual([(sent["X-Quota-Cost"], sent["X-Quota-Used"]) for sent in shown],
                         [("4", "4"), ("1", "5"), ("1", "6")])
        self.assertEqual(shown[2].get_all("Cache-Control"), ["private, max-age=600"])
        self.assertEqual((len(self.upstream.bodies), self.balance()), (1, (6, 6)))

    def test_a_hit_that_the_upstream_declares(self):
        self.settings["server"] += "tilegate_cache_hit $upstream_http_hit;"
        self.start(self.policy)
        for self.upstream.headers, cost in (({}, "4"), ({"Hit": "0"}, "4"), ({"Hit": "1"}, "1")):
            self.assertEqual(self.ask("roomy").headers["X-Quota-Cost"], cost)


class Headers(NginxCase):
    def test_ours_beat_the_upstreams(self):
        self.upstream.headers = {"Cache-Control": "Public, s-maxage=900,max-age=60, immutable",
                                 "CDN-Cache-Control": "max-age=900", "X-Quota-Used": "77"}
        self.start()
        sent = self.ask("roomy").headers
        self.assertEqual([sent.get_all(name) for name in self.upstream.headers],
                         [["private, max-age=60, immutable"], None, ["4"]])

    def test_ours_beat_the_configurations(self):
        self.settings["server"] += """
            expires 1m; add_header Cache-Control public always;
            add_header Access-Control-Allow-Origin * always;"""
        self.start({**scenario.policy(), "cors": ["*"]})
        origin = {"Origin": "https://maps.example"}
        for headers, expected in ((ROOMY, "private, max-age=60"), ({}, "no-store")):
            sent = self.send(get_map(), {**headers, **origin}).headers
            self.assertEqual(sent.get_all("Cache-Control"), [expected])
            self.assertEqual(sent.get_all("Access-Control-Allow-Origin"), ["*"])
        preflight = {**origin, "Access-Control-Request-Method": "GET"}
        self.assertEqual(self.send(get_map(), preflight, "OPTIONS").status, 204)

    def test_a_response_with_no_balance_stays_public(self):
        self.upstream.headers = {"Cache-Control": "public"}
        self.start({**scenario.policy(), "headers": []})
        self.check_served(self.ask("roomy"), {"cache-control": "public"})


if __name__ == "__main__":
    unittest.main()
