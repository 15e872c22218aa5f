"""What a client is charged and told."""

import signal
import unittest
from collections import Counter

from pictures import write_quadrants
from server_case import DEMO_POLICY, TILE, ServerCase
from support.tile_server import TileServer, consumer, get_at_once, policy

SLOW = "1/day"


def quota(limit):
    return policy(consumer("acme", limit=limit, limit_unit="year"))


class Limits(ServerCase):
    def test_a_tile_comes_with_its_price_and_the_balance(self):
        server = self.serve(policy(
            consumer("acme", rate=SLOW, burst=1000, limit=5000, limit_unit="year"), cost={}))
        response = server.get("/tiles/14/8802/5373@2x.png", "acme")
        self.assertEqual(response.status, 200)
        self.assertHeaders(response, {
            "Content-Type": "image/png", "Cache-Control": "private", "X-RateLimit-Cost": "16",
            "X-RateLimit-Limit": "1000", "X-RateLimit-Remaining": "984", "X-Quota-Limit": "5000",
            "X-Quota-Used": "16", "X-Quota-Remaining": "4984"})

    def test_an_empty_bucket(self):
        server = self.serve(policy(consumer("acme", rate=SLOW, burst=2)))
        *served, refused = [server.get(TILE, "acme") for _ in range(3)]
        self.assertEqual([response.status for response in served], [200, 200])
        self.assertEqual((refused.status, refused.json()["error"]), (429, "rate_limited"))
        self.assertHeaders(refused, {"Content-Type": "application/problem+json",
                                     "Cache-Control": "no-store", "X-RateLimit-Remaining": "0"})
        self.assertAlmostEqual(int(refused.headers["Retry-After"]), 86_400, delta=300)

    def test_a_spent_quota(self):
        server = self.serve(quota(1))
        self.assertEqual(server.get(TILE, "acme").status, 200)
        refused = server.get(TILE, "acme")
        self.assertEqual((refused.status, refused.json()["error"]), (429, "quota_exhausted"))
        self.assertEqual(refused.json()["resets_at"], refused.headers["X-Quota-Reset"])
        self.assertGreater(int(refused.headers["Retry-After"]), 0)

    def test_200_at_once_against_a_quota_of_100(self):
        responses = get_at_once([self.serve(quota(100))], TILE + "?key=acme", 200)
        self.assertEqual(Counter(response.status for response in responses), {200: 100, 429: 100})
        self.assertEqual(sorted(int(response.headers["X-Quota-Used"])
                                for response in responses if response.status == 200),
                         list(range(1, 101)))

    def test_the_peer_is_the_address_that_rules_see(self):
        def serve_only(block):
            return self.serve(policy(anonymous={"rate_limiting": [
                {"cidr_list": [block], "time_range": [{"is_all_day": True, "rate": 9, "burst": 9}]}
            ]}))

        self.assertEqual(serve_only("127.0.0.1/32").get(TILE).status, 200)
        self.assertEqual(serve_only("192.0.2.0/24").get(TILE).status, 403)

    def test_the_page_is_outside_the_policy(self):
        server = self.serve(quota(0))
        self.assertEqual(server.get(TILE).status, 401)
        for target in ("/", "/?from=bookmark", "/page/leaflet.js"):
            self.assertEqual(server.get(target).status, 200, target)

    def test_the_demo_policy_draws_no_warning_and_gives_both_refusals(self):
        server = self.enterContext(TileServer(DEMO_POLICY))
        for key, error in (("demo-basic", "rate_limited"), ("demo-trial", "quota_exhausted")):
            responses = get_at_once([server], f"/tiles/0/0/0@2x.png?key={key}", 40)
            self.assertEqual({response.json()["error"] for response in responses
                              if response.status != 200}, {error})
        self.assertRegex(server.output, r"\AStore: memory, .*\nListening on .*\n\Z")


class Settling(ServerCase):
    def test_a_failure_to_draw_refunds_the_quota_but_not_the_bucket(self):
        raster = write_quadrants(self.folder / "data.tif", 4326, (0, 0, 60, 60), [(1,)] * 4)
        server = self.serve(
            policy(consumer("acme", rate=SLOW, burst=10, limit=100, limit_unit="year")), raster)
        raster.rename(self.folder / "away")
        failed = server.get(TILE, "acme")
        self.assertEqual(failed.status, 500)
        self.assertNotIn(b"data.tif", failed.body)
        server.wait_for_line("data.tif")
        (self.folder / "away").rename(raster)
        self.assertHeaders(server.get(TILE, "acme"),
                           {"X-Quota-Used": "1", "X-RateLimit-Remaining": "8"})

    def test_options_draws_nothing_and_costs_nothing(self):
        server = self.serve(quota(5))
        self.assertEqual(server.get(TILE, "acme", "OPTIONS").body, b"Use GET.\n")
        self.assertHeaders(server.get(TILE, "acme"), {"X-Quota-Used": "1"})

    def test_a_request_that_finds_the_queue_full_costs_nothing(self):
        server = self.serve(policy(consumer("acme", rate=SLOW, burst=10**5, limit=10**6,
                                            limit_unit="year")), "--workers", 1, "--queue", 0)
        large_map = ("/wms?key=acme&service=WMS&version=1.3.0&request=GetMap&layers=map"
                     "&crs=CRS:84&bbox=-180,-90,180,90&width=2048&height=2048")
        statuses = Counter(response.status for response in get_at_once([server], large_map, 20))
        self.assertEqual(set(statuses), {200, 503})
        spent = statuses[200] * 64 + 1
        self.assertHeaders(server.get(TILE, "acme"), {
            "X-Quota-Used": str(spent), "X-RateLimit-Remaining": str(10**5 - spent)})


class Reloading(ServerCase):
    def test_a_new_limit_applies_and_usage_is_kept(self):
        server = self.serve(quota(1))
        self.assertEqual([server.get(TILE, "acme").status for _ in range(2)], [200, 429])
        self.write_policy(quota(5))
        server.reload()
        self.assertHeaders(server.get(TILE, "acme"), {"X-Quota-Limit": "5", "X-Quota-Used": "2"})

    def test_a_bad_policy_is_reported_and_the_old_one_stays(self):
        server = self.serve(quota(7))
        self.write_policy(policy(consumer("acme", limit=9, limit_unit="fortnight")))
        server.send_signal(signal.SIGHUP)
        server.wait_for_line("stays in force")
        self.assertRegex(server.output, r"policy\.json:1:\d+: error: .*fortnight")
        self.assertHeaders(server.get(TILE, "acme"), {"X-Quota-Limit": "7"})
        self.write_policy(quota(9))
        server.reload()
        self.assertHeaders(server.get(TILE, "acme"), {"X-Quota-Limit": "9"})


if __name__ == "__main__":
    unittest.main()
