"""What `check`, `explain` and `simulate` make of keys and plans."""

import hashlib
import json
import re
import unittest

from cli_test_case import SIMULATE, TILE, CliTestCase, log_line

POLICY = f"""
cost: {{zoom_weights: flat, by_status: {{404: 0}}}}
quota_tier:
  - {{name: Gold, limit: 100, limit_unit: month}}
  - {{name: Small, limit: 50, limit_unit: day}}
anonymous:
  rate_limiting: [{{user_agents: ["QGIS/*"], disallowed: true}}, {{rate: 1, burst: 99}}]
  together: {{rate: 5, burst: 999}}
security:
  - name: acme
    quota_tier: Gold
    billing_day: 17
    top_ups: [{{units: 25, date: 2026-06-02}}]
    keys:
      - name: website
        sha256: "{hashlib.sha256(b"secret").hexdigest()}"
        expires: 2026-07-01
        origins: [acme.example]
        quota_tier: Small
        per_visitor: {{rate: 1/day, burst: 30}}
domains: [{{name: map, channels: [{{name: tiles, url_path: "/tiles/{{z}}/{{x}}/{{y}}.png"}}]}}]
"""
EXPLAIN = ["explain", "--policy", "policy.yaml", "--at", "2026-06-01T12:00:00Z"]
WEBSITE = ["--consumer", "acme", "--key", "website"]


class Plans(CliTestCase):
    def setUp(self):
        super().setUp()
        self.write("policy.yaml", POLICY)

    def test_check_knows_that_a_key_uses_a_tier(self):
        tiers = self.as_json("check", "policy.yaml", "--strict")["tiers"]
        self.assertEqual(tiers[1]["references"]["keys"], ["acme/website"])

    def test_check_warns_of_small_bursts_for_visitors_and_for_all_anonymous_callers(self):
        self.write("policy.yaml", POLICY.replace("st: 30", "st: 23").replace("st: 999", "st: 9"))
        printed = self.tilegate("check", "policy.yaml", "--strict", status=1)
        owners = re.findall(r"the burst of (.*), is too small", printed.stdout + printed.stderr)
        self.assertCountEqual(owners, ["`together`, 9", "`per_visitor` of key 'website', 23"])

    def test_check_names_the_line_of_each_mistake(self):
        wrong = {"[acme.example]": "[acme.example/maps]", "2026-07-01": "1 July",
                 "day: 17": "day: 32"}
        text = POLICY
        for right, mistake in wrong.items():
            text = text.replace(right, mistake)
        errors = self.as_json("check", self.write("policy.yaml", text), status=1)["errors"]
        self.assertEqual(sorted(error["line"] for error in errors), [12, 17, 18])

    def test_explain_shows_a_keys_terms_and_limits(self):
        for target in ([], [TILE]):
            found = self.as_json(*EXPLAIN, *WEBSITE, "--origin", "https://acme.example", *target)
            self.assert_holds(found, key="website", key_expires="2026-07-01T00:00:00+00:00",
                              period_start="2026-05-17T00:00:00+00:00")
            [domain] = found["domains"]
            self.assertEqual(domain["outcome"], "allowed")
            self.assertEqual(domain["topped_up"]["quotas"][0]["limit"], 125)
            self.assertEqual(domain["key"]["time_range"]["quotas"][0]["limit"], 50)
            self.assertEqual(domain["per_visitor"]["burst"], 30)
        self.assertIn("may not be used from this origin", self.tilegate(*EXPLAIN, *WEBSITE).stdout)

    def test_explain_shows_only_the_quota_that_a_top_up_raises(self):
        self.write("policy.yaml", POLICY.replace("name: Gold,", "name: Gold, rate: 9, burst: 999,"))
        text = self.tilegate(*EXPLAIN, "--consumer", "acme").stdout
        self.assertEqual(re.findall(r"topped up +(.*)", text), ["by 25 to 125 per month"])

    def test_explain_says_where_an_anonymous_callers_limits_come_from(self):
        self.assertIn("the `rate_limiting` under `anonymous`", self.tilegate(*EXPLAIN).stdout)
        self.write("policy.yaml", "quota_tier: [{name: Free, rate: 1, burst: 9}]\n"
                                  "anonymous: {quota_tier: Free}")
        self.assertIn("Free: the `quota_tier` under `anonymous`", self.tilegate(*EXPLAIN).stdout)

    def test_explain_does_not_repeat_a_key_that_is_given_for_its_name(self):
        result = self.tilegate(*EXPLAIN, "--consumer", "acme", "--key", "secret", status=1)
        self.assertIn("its keys are website", result.stderr)
        self.assertNotIn("secret", result.stderr)

    def test_explain_says_which_rule_a_client_gets(self):
        text = self.tilegate(*EXPLAIN, "--user-agent", "curl/8").stdout
        self.assertIn("is for other user agents", text)
        self.assertRegex(text, r"together +5/second, burst 999")

    def test_simulate_reads_referrers_user_agents_and_statuses_from_a_log(self):
        def from_page(status):
            return log_line(f"{TILE}?key=secret", status=status).replace(
                '512 "-"', '512 "https://acme.example/map"')

        log = log_line() + log_line(f"{TILE}?key=secret")
        log += from_page(404) * 10 + from_page(200) * 25
        lines = self.tilegate(*SIMULATE, "-", "--decisions", stdin=log).stdout.splitlines()
        self.assertEqual([json.loads(line)["outcome"] for line in lines],
                         ["disallowed"] * 2 + ["allowed"] * 30 + ["rate_limited"] * 5)
        rows = self.as_json(*SIMULATE, "-", stdin=log)["consumers"]
        self.assertEqual([row["cost"] for row in rows if row["consumer"] == "acme"], [20])


if __name__ == "__main__":
    unittest.main()
