"""tilegate usage and adjust, on each store that processes share."""

import csv
import io
import unittest
from datetime import datetime, timedelta, timezone

from operations_test_case import TILE, OperationsCase
from support.tile_server import consumer, policy

ACME = consumer("acme", rate="1/day", burst=3, limit=100, limit_unit="month")
THIS_MONTH = f"{datetime.now(timezone.utc):%Y-%m}"
LAST_MONTH = f"{datetime.now(timezone.utc).replace(day=1) - timedelta(days=1):%Y-%m}"


class BillingOnAFile(OperationsCase):
    def adjust(self, *arguments, name="acme", status=0):
        return self.tilegate("adjust", "--policy", self.policy_file, f"--consumer={name}",
                             "--reason", "ticket 812", *arguments, status=status)

    def test_credits_and_debits_move_the_quota_and_the_bill(self):
        server = self.serve(policy(ACME))
        server.get(TILE, "acme")
        self.adjust("--debit", "0120")
        self.assertEqual(server.get(TILE, "acme").json()["error"], "quota_exhausted")
        self.assertHolds(self.usage()["acme"], used=121, metered=121, overage=21, exhausted=True)
        self.assertRegex(self.adjust("--credit", 71).stdout, r"month +121 +50")
        self.assertHolds(self.usage()["acme"], used=50, metered=50, overage=0, exhausted=False)
        self.adjust("--credit", 50)
        self.assertHolds(self.usage()["acme"], used=0, metered=0)

        debit, credit, _ = self.records("adjustment")
        self.assertHolds(debit, format=1, action="debit", units=120, consumer="acme", domain="map",
                         reason="ticket 812", confirmed=True)
        self.assertHolds(credit["counters"][0], kind="meter", before=121, after=50)

    def test_a_reset_gives_back_the_limits_and_keeps_the_bill(self):
        server = self.serve(policy(ACME))
        self.assertEqual([server.get(TILE, "acme").status for _ in range(3)], [200] * 3)
        self.assertEqual(self.usage()["acme"]["buckets"], [{"rule": None, "burst": 3, "tokens": 0}])
        self.adjust("--reset")
        self.assertEqual(server.get(TILE, "acme").headers["X-RateLimit-Remaining"], "2")
        self.assertHolds(self.usage()["acme"], used=1, metered=4)

    def test_an_earlier_month_has_its_own_bill_and_overage(self):
        self.serve(policy(ACME)).get(TILE, "acme")
        self.adjust("--debit", 150, "--period", LAST_MONTH)
        self.adjust("--credit", 20, "--period", LAST_MONTH)
        self.assertHolds(self.usage("--period", LAST_MONTH)["acme"], period=LAST_MONTH, used=130,
                         limit=100, overage=30, pace=1.3, exhausts_at=None)
        self.assertHolds(self.usage()["acme"], used=1, metered=1)

    def test_a_consumer_without_quotas_has_only_a_bill(self):
        self.serve(policy(consumer("acme"))).get(TILE, "acme")
        self.adjust("--debit", 9)
        self.adjust("--credit", 4)
        self.assertHolds(self.usage()["acme"], used=6, limit=None, overage=None, pace=None)


class BillingOnRedis(BillingOnAFile):
    def setUp(self):
        super().setUp()
        self.use_redis()


class Reports(OperationsCase):
    adjust = BillingOnAFile.adjust

    def test_projects_when_a_quota_runs_out(self):
        self.serve(policy(consumer("acme", limit=10**9, limit_unit="year"), consumer(
            "idle", limit=5, limit_unit="day")))
        now = datetime.now(timezone.utc)
        start = datetime(now.year, 1, 1, tzinfo=timezone.utc)
        end = start.replace(year=now.year + 1)
        elapsed = (now - start) / (end - start)
        share = (1 + elapsed) / 2
        self.adjust("--debit", int(share * 10**9))
        rows = self.usage()
        # The command has read the clock in between, and early in a year each second counts.
        later = (datetime.now(timezone.utc) + timedelta(seconds=1) - start) / (end - start)
        self.assertLessEqual(rows["acme"]["pace"], share / elapsed + 0.001)
        self.assertGreaterEqual(rows["acme"]["pace"], share / later - 0.001)
        self.assertAlmostEqual(datetime.fromisoformat(rows["acme"]["exhausts_at"]),
                               start + (now - start) / share, delta=timedelta(minutes=10))
        self.assertHolds(rows["idle"], used=0, limit=5, pace=0, exhausts_at=None)
        self.assertEqual(list(self.usage("--consumer", "idle")), ["idle"])

    def test_draws_bars(self):
        self.serve(policy(ACME))
        self.adjust("--debit", 25)
        self.assertRegex(self.tilegate("usage", "--policy", self.policy_file).stdout,
                         r"acme +map +month +\[#{5}\.{15}\] +25% +25 +100")

    def test_csv_holds_no_formula(self):
        names = ['=HYPERLINK("x","y")', "+1", "-1", "@sum", "plain, with comma", "Zürich"]
        self.serve(policy(*(consumer(name, limit=9, limit_unit="month", scope="account",
                                     on_exceed="allow") for name in names)))
        self.adjust("--debit", 12, name="-1")
        text = self.tilegate("usage", "--policy", self.policy_file, "--csv").stdout
        rows = {row["consumer"]: row for row in csv.DictReader(io.StringIO(text))}
        self.assertEqual(set(rows), {"'" + name for name in names[:4]} | set(names[4:]))
        self.assertHolds(rows["'-1"], used="12", limit="", account_limit="9", account_overage="3")

    def test_a_bill_survives_a_rename_and_a_removal(self):
        self.serve(policy(ACME)).get(TILE, "acme")
        self.write_policy(policy(ACME | {"name": "Acme Ltd", "id": "acme"}))
        self.assertHolds(self.usage()["Acme Ltd"], consumer_id="acme", used=1, listed=True)
        self.write_policy(policy(consumer("other")))
        self.assertHolds(self.usage()["acme"], used=1, limit=None, listed=False)
        self.write_policy(policy(domains=[{"name": "new"}]))
        self.assertHolds(self.usage("--consumer", "acme", "--domain", "map")["acme"], used=1)

    def test_several_rules_need_a_choice(self):
        rules = [{"name": "office", "cidr_list": ["10.0.0.0/8"], "limit": 70, "limit_unit": "day"},
                 {"limit": 7, "limit_unit": "day"}]
        self.serve(policy(ACME | {"rate_limiting": rules}))
        self.assertIn("office/all-day, default/all-day", self.adjust("--debit", 5, status=2).stderr)
        self.adjust("--debit", 5, "--rule", "office/all-day")
        quotas = self.usage()["acme"]["quotas"]
        self.assertEqual([(quota["rule"], quota["used"]) for quota in quotas],
                         [("office/all-day", 5), ("default/all-day", 0)])

    def test_a_bill_has_no_limit_where_several_ranges_add_to_it(self):
        hundred = {"limit": 100, "limit_unit": "month"}
        morning = {"time_from": "06:00", "time_to": "12:00"}
        rules = {"two": {"time_range": [morning | hundred, {"limit": 9000, "limit_unit": "month"}]},
                 "or unlimited": {"time_range": [morning | hundred]},
                 "or barred": {"time_range": [morning | hundred, {"disallowed": True}]}}
        self.serve(policy(*(consumer(name, **rule) for name, rule in rules.items())))
        for name in rules:
            self.adjust("--debit", 128, "--period", LAST_MONTH, name=name)
        rows = self.usage("--period", LAST_MONTH)
        for name in ("two", "or unlimited"):
            self.assertHolds(rows[name], used=128, limit=None, overage=None, pace=None, quotas=[])
        self.assertHolds(rows["or barred"], used=128, limit=100, overage=28)

    def test_a_quota_across_domains_takes_only_the_bills_of_its_rule(self):
        rules = [{"name": "apart", "domains": ["c"], "limit": 9, "limit_unit": "month"},
                 {"limit": 100, "limit_unit": "month", "scope": "account"}]
        self.serve(policy(ACME | {"rate_limiting": rules},
                          domains=[{"name": name} for name in "abc"]))
        for domain, units in (("a", 64), ("b", 86), ("c", 1000)):
            self.adjust("--debit", units, "--domain", domain)
        self.assertIn("more than the bill of 64 in a",
                      self.adjust("--credit", 150, "--domain", "a", status=1).stderr)
        for period in ([], ["--period", THIS_MONTH]):
            row = self.usage("--domain", "a", *period)["acme"]
            self.assertEqual(row["metered"], 64)
            self.assertHolds(row["quotas"][0], scope="account", used=150, overage=50)

    def test_what_was_served_in_the_shadow_is_on_the_bill_but_not_on_the_quota(self):
        server = self.serve(policy(consumer("acme", limit=2, limit_unit="month"),
                                   enforce_percent=0))
        self.assertEqual([server.get(TILE, "acme").status for _ in range(3)], [200] * 3)
        self.assertHolds(self.usage()["acme"], metered=3, used=2, overage=0)
        self.assertHolds(self.usage("--period", THIS_MONTH)["acme"], metered=3, used=3, overage=1)

    def test_a_refused_adjustment_changes_nothing(self):
        self.serve(policy(ACME))
        for arguments, status, message in [
                ([], 2, "give --credit"), (["--debit", 1, "--reset"], 2, "excludes"),
                (["--debit", "-5"], 2, "whole number"), (["--debit", "1.5"], 2, "whole number"),
                (["--debit", 1, "--domain", "mop"], 2, "must be one of map"),
                (["--debit", 1, "--period", "2099-01"], 1, "has not begun"),
                (["--debit", 1, "--audit", self.policy_file], 1, "audit folder")]:
            self.assertIn(message, self.adjust(*arguments, status=status).stderr)
        self.assertIn("does not list", self.adjust("--debit", 1, name="acne", status=1).stderr)
        self.assertEqual({name: row["used"] for name, row in self.usage().items()}, {"acme": 0})
        self.assertEqual(self.records("adjustment"), [])

    def test_no_mistake_passes_for_a_month_without_use(self):
        self.serve(policy(ACME))
        for arguments, status, message in [
                (["--store", f"file:{self.folder}/typo"], 1, "No such file"),
                (["--store", "memory:"], 1, "/metrics"),
                (["--domain", "mpa"], 1, "no domain 'mpa'"),
                (["--consumer", "acm"], 1, "no consumer 'acm'"),
                (["--period", "2020-01"], 1, "13 months"), (["--period", "2026-13"], 2, "2026-11")]:
            result = self.tilegate("usage", "--policy", self.policy_file, *arguments, status=status)
            self.assertIn(message, result.stderr)
        self.assertFalse((self.folder / "typo").exists())


if __name__ == "__main__":
    unittest.main()
