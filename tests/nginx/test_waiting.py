"""Requests that wait for a bucket."""

import re
import time
import unittest
from concurrent.futures import ThreadPoolExecutor

from nginx_case import ROOMY, NginxCase
from support import scenario
from support.metrics import series
from support.redis_server import RedisServer


def patient(rate, **settings):
    """The bucket of the consumer roomy holds one map."""
    policy = {**scenario.policy(), "max_wait": "10m", **settings}
    policy["quota_tier"][0].update(rate=rate, burst=4)
    return policy


class Waiting(NginxCase):
    def setUp(self):
        super().setUp()
        self.settings["listen"] = "reuseport"

    def check_pace(self, store_url=""):
        self.settings["log_format"] = "$tilegate_wait_ms"
        self.start(patient(40), store_url)
        began = time.monotonic()
        with ThreadPoolExecutor(11) as threads:
            responses = list(threads.map(lambda _: self.ask("roomy"), range(11)))
        self.assertGreaterEqual(time.monotonic() - began, 1)
        self.assertEqual([each.status for each in responses], [200] * 11)
        told = [re.fullmatch(r"tilegate;dur=(\d+)", each.headers["Server-Timing"])[1]
                for each in responses if "Server-Timing" in each.headers]
        self.assertCountEqual(told, [wait for wait in self.logged(11) if wait != "0"])
        self.assertGreater(len(told), 0)
        scrape = self.send("/metrics", {}).body
        self.assertEqual(series(scrape, r'tilegate_waits_total\S*cause="bucket"\S*'), len(told))
        self.assertEqual(series(scrape, "tilegate_wait_duration_seconds_count"), len(told))
        self.assertEqual(self.balance()[1], 44)

    def test_workers_on_a_file_keep_the_buckets_pace_together(self):
        self.check_pace()

    def test_workers_on_redis_keep_the_buckets_pace_together(self):
        self.check_pace(self.enterContext(RedisServer(self.folder)).url + "?deadline=30s&lease=100")

    def test_a_client_that_leaves_is_not_billed_and_its_worker_serves_others(self):
        self.settings["workers"] = 1
        self.start(patient("1/minute"))
        self.assertEqual(self.ask("roomy").status, 200)
        waiting = self.begin()
        self.assertEqual(self.ask("bursty").status, 200)
        self.assertEqual(self.balance(), (8, 8))
        waiting.close()
        self.assertEqual(self.logged(4)[3], "499 cancelled 0")
        self.assertEqual(self.balance(), (4, 4))
        self.assertEqual(len(self.upstream.targets), 2)

    def test_a_wait_that_would_be_too_long_is_refused_at_once(self):
        self.start(patient("1/hour"))
        self.assertEqual([self.ask("roomy").status for _ in range(2)], [200, 429])

    def test_shadow_mode_reports_the_wait_and_does_not_impose_it(self):
        self.settings["log_format"] = "$tilegate_wait_ms $tilegate_unenforced_wait_ms"
        self.start(patient("1/minute", enforce_percent=0))
        self.ask("roomy")
        self.assertNotIn("Server-Timing", self.ask("roomy").headers)
        imposed, spared = max(self.logged(2)).split()
        self.assertEqual(imposed, "0")
        self.assertAlmostEqual(int(spared), 240_000, delta=60_000)

    def test_the_upstreams_own_server_timing_stays(self):
        self.upstream.headers["Server-Timing"] = "render;dur=5"
        self.start(patient(4))
        self.begin()
        with ThreadPoolExecutor(2) as threads:
            responses = list(threads.map(lambda _: self.send(scenario.get_map(), ROOMY), range(2)))
        timings = max((each.headers.get_all("Server-Timing") for each in responses), key=len)
        self.assertEqual([each.partition(";")[0] for each in timings], ["render", "tilegate"])


if __name__ == "__main__":
    unittest.main()
