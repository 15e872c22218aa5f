"""check, explain and simulate on a policy that has waits and a pool."""

import unittest

from cli_test_case import SIMULATE, TILE, CliTestCase, log_line, parse_lines

POLICY = """
max_wait: 2s
default_tier: Roomy
pools: [{name: renderer, slots: 1, max_wait: 5s}]
quota_tier:
  - {name: Roomy, rate: 1e6, burst: 1e6, share: 4, max_concurrent: 6}
  - {name: Tight, rate: 64, burst: 64}
anonymous: {quota_tier: Tight}
domains:
  - {name: d, pool: renderer, channels: [{name: c, url_path: "/tiles/{z}/{x}/{y}.png"}]}
"""


class Waiting(CliTestCase):
    def setUp(self):
        super().setUp()
        self.policy.write_text(POLICY)

    def waits(self, log, *options):
        lines = parse_lines(self.tilegate(*SIMULATE, "-", "--decisions", *options,
                                          stdin=log).stdout)
        return [line.get("wait_ms", 0) if line["status"] == 200 else line["outcome"]
                for line in lines]

    def test_check_and_explain_show_the_settings(self):
        self.assertEqual(self.as_json("check", "policy.yaml")["pools"],
                         [{"name": "renderer", "slots": 1, "reserve": 0, "channels": ["c"]}])
        self.assertIn("holds at most 6 slots", self.tilegate("check", "policy.yaml").stdout)
        domain, = self.as_json("explain", "-p", "policy.yaml", "--consumer", "acme")["domains"]
        self.assert_holds(domain, max_wait_ms=2000, pool="renderer", share=4, max_concurrent=6)

    def test_requests_wait_for_their_bucket_and_are_printed_in_order(self):
        decisions = self.decisions([{"target": TILE, "ip": "192.0.2.1"}] * 4)
        self.assertEqual([(line["status"], line.get("wait_ms")) for line in decisions],
                         [(200, None), (200, 1000), (200, 2000), (429, None)])

    def test_a_request_holds_its_slot_for_its_logged_time(self):
        log = (log_line(user="a", more=" 3.000") + log_line(user="b", second=1, more=" 0.000 HIT")
               + log_line(user="c", second=2, more=" 9.000") + log_line(user="d", second=3))
        self.assertEqual(self.waits(log), [0, 0, 1000, "overloaded"])
        self.assertEqual(self.as_json(*SIMULATE, "-", stdin=log)["pools"], {"renderer": {
            "slots": 1, "requests": 4, "waited": 1, "longest_wait_ms": 1000, "overloaded": 1,
            "utilization": 1.0}})
        self.tilegate(*SIMULATE, "-", "--expect", "c.waited == 1", "--expect",
                      "longest_wait_ms == 1000", stdin=log)

    def test_without_a_time_it_holds_it_by_its_price(self):
        self.assertEqual(self.waits(log_line(user="a") * 2), [0, 0])
        self.assertEqual(self.waits(log_line(user="a") * 2, "--unit-ms", "10"), [0, 140])

    def test_a_viewer_overtakes_a_crawler(self):
        self.policy.write_text(POLICY.replace("slots: 1,", "slots: 8,"))
        self.tilegate(*SIMULATE, "--duration", "30", "--load", "viewer,consumer=person,zooms=12-18",
                      "--load", "crawler,consumer=bulk,zooms=10-11,rate=400",
                      "--expect", "crawler.longest_wait_ms > 3000",
                      "--expect", "viewer.longest_wait_ms < 300")


if __name__ == "__main__":
    unittest.main()
