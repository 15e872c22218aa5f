"""The usage history and a day's refusals, from real servers to the tilegate program."""

import csv
import io
import signal
import time
import unittest

from operations_test_case import TILE, OperationsCase
from support.tile_server import consumer, policy

COST = {"zoom_weights": "flat", "layers": {"roads": {"factor": 3}, "*": {"factor": 1}}}
ACME = consumer("acme", limit=100, limit_unit="month")


def get_map(layers):
    return ("/wms?SERVICE=WMS&VERSION=1.3.0&REQUEST=GetMap&STYLES=&CRS=EPSG:3857&FORMAT=image/png"
            f"&BBOX=0,0,1000,1000&WIDTH=256&HEIGHT=256&LAYERS={layers}")


class HistoryOnAFile(OperationsCase):
    def setUp(self):
        super().setUp()
        self.choose_store()
        self.store += "&history=on"

    def choose_store(self):
        """The file store is the default."""

    def run_usage(self, *arguments, status=0):
        return self.tilegate("usage", "--policy", self.policy_file, *arguments, status=status)

    def by(self, column):
        rows = self.json_lines("usage", "--policy", self.policy_file, "--by", column)
        return {row[column]: (row["requests"], row["units"]) for row in rows}

    def test_two_servers_add_up_within_five_seconds(self):
        servers = [self.serve(policy(ACME, cost=COST)) for _ in range(2)]
        for server in servers:
            server.get(get_map("roads,%3Dcmd"), "acme")
        time.sleep(5)
        self.assertEqual(self.by("layer"), {"roads": (2, 6), "=cmd": (2, 2)})
        rows = csv.reader(io.StringIO(self.run_usage("--by", "layer, Domain", "--csv").stdout))
        self.assertEqual(list(rows), [["consumer", "layer", "domain", "requests", "units"],
                                      ["acme", "'=cmd", "map", "2", "2"],
                                      ["acme", "roads", "map", "2", "6"]])
        self.assertRegex(self.run_usage("--by", "day,outcome").stdout,
                         r"acme +\d{4}-\d\d-\d\d +allowed +2 +8")

    def test_rows_add_up_to_the_bill_after_a_stop_a_kill_and_a_credit(self):
        for ending in (signal.SIGTERM, signal.SIGKILL):
            server = self.serve(policy(ACME))
            for _ in range(3):
                server.get(TILE, "acme")
            server.stop(ending)
        self.tilegate("adjust", "--policy", self.policy_file, "--consumer", "acme", "--credit", 2,
                      "--reason", "ticket 812")
        rows = self.by("outcome")
        self.assertEqual(rows["(adjustment)"], (0, -2))
        self.assertGreaterEqual(rows["allowed"], (3, 3))
        self.assertEqual(sum(units for _, units in rows.values()), 4)
        self.assertEqual(self.usage()["acme"]["metered"], 4)


class HistoryOnRedis(HistoryOnAFile):
    def choose_store(self):
        self.use_redis()


class Commands(OperationsCase):
    def test_wrong_options_are_explained(self):
        self.serve(policy(ACME))
        for arguments, status, message in [
                (["--by", "day"], 1, "history=on"),
                (["--by", "week"], 2, "--by takes any of day, domain, key, layer, outcome"),
                (["--by", "day", "--from", "2026-02-30"], 2, "--from must be a day"),
                (["--by", "", "--to", "2026-02-01"], 2, "--by takes any of"),
                (["--from", "2026-02-01"], 2, "--by"),
                (["--historic-limits"], 2, "--period")]:
            said = self.tilegate("usage", "--policy", self.policy_file, *arguments, status=status)
            self.assertIn(message, said.stderr)

    def test_historic_limits_come_from_the_audit_trail(self):
        self.serve(policy(ACME), "--no-watch").get(TILE, "acme")
        month = self.usage()["acme"]["period"]
        self.write_policy(policy(consumer("acme", limit=7, limit_unit="month")))
        self.assertHolds(self.usage("--period", month, "--historic-limits")["acme"],
                         limit=100, used=1)
        self.assertEqual(self.usage("--period", month)["acme"]["limit"], 7)

    def test_a_csv_counts_an_accounts_overage_once(self):
        shared = consumer("acme", limit=9, limit_unit="month", scope="account", on_exceed="allow")
        content = policy(shared)
        content["domains"].append({"name": "imagery"})
        self.serve(content)
        for domain in ("map", "imagery"):
            self.tilegate("adjust", "--policy", self.policy_file, "--consumer", "acme", "--domain",
                          domain, "--debit", 6, "--reason", "a test")
        text = self.tilegate("usage", "--policy", self.policy_file, "--csv").stdout
        self.assertEqual([(row["account_overage"], row["account_overage_once"])
                          for row in csv.DictReader(io.StringIO(text))], [("3", "3"), ("3", "0")])

    def test_replay_sums_up_a_day(self):
        server = self.serve(policy(consumer("acme", limit=1, limit_unit="year")))
        for _ in range(4):
            server.get(TILE, "acme")
        self.await_refusals(3)
        day = self.records("refusal")[0]["time"][:10]
        runs = self.json_lines("replay", "--consumer", "acme", "--at", day)
        count = sum(each["time"].startswith(day) for each in self.records("refusal"))
        self.assertHolds(runs[0], outcome="quota_exhausted", cause="quota of 1 a year", count=count)
        self.assertRegex(self.tilegate("replay", "--consumer", "acme", "--at", day).stdout,
                         rf"quota of 1 a year \(consumer, default/all-day\)\n.* on {day}")
        self.tilegate("replay", "--consumer", "acme", "--at", runs[0]["first"])
        self.assertIn("no refusal", self.tilegate("replay", "--consumer", "acme", "--at",
                                                  "2020-01-01", status=1).stderr)
        self.tilegate("replay", "--ip", "127.0.0.1", "--at", day, status=2)


if __name__ == "__main__":
    unittest.main()
