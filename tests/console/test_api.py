"""The API, beside a running server."""

import csv
import difflib
import io
import unittest
from urllib.parse import quote

import yaml
from console_case import POLICY, ConsoleCase

from support.console import digest
from support.processes import wait_until
from support.redis_server import RedisServer

AWKWARD_NAMES = ["007", "1e6", "true", "null", "a/b?c#d%2F+e", "x: y # z", "=cmd|'x'!A1",
                 "<script>", " Zürich \U0001f5fa", "*alias", '"\\']


def without_forecasts(table):
    """The cells of a CSV text, but for those that change with every second."""
    return [[cell for cell in row.items() if cell[0] not in ("pace", "exhausts_at")]
            for row in csv.DictReader(io.StringIO(table))]


class Entries(ConsoleCase):
    def test_an_entry_is_the_policys_own_and_a_change_is_a_small_diff(self):
        self.start()
        gold = self.get("/tiers/Gold")
        self.assertEqual(gold, {"name": "Gold", "rate": 2000, "burst": 60000, "limit": 1000000,
                                "limit_unit": "month"})
        self.call("PUT", "/tiers/Gold", dict(reversed({**gold, "burst": 70000}.items())))
        changed = [line for line in difflib.ndiff(POLICY.splitlines(),
                                                  self.policy.read_text().splitlines())
                   if line[0] in "+-"]
        self.assertEqual(changed, ["-     burst: 60_000", "+     burst: 70000"])

    def test_lists_are_searched_and_paged(self):
        self.start()
        first = self.get("/tiers?limit=2")
        self.assertEqual([each["name"] for each in first["items"]], ["Gold", "Spare"])
        rest = self.get(f"/tiers?limit=2&offset={first['next_offset']}")
        self.assertEqual((rest["items"][0]["name"], rest["total"], rest["next_offset"]),
                         ("Trial", 3, None))
        [bolt] = self.get("/consumers?search=OL&details=true")["items"]
        self.assertEqual([bolt["x-console"][key] for key in ("tier", "source", "source_group")],
                         ["Trial", "group", "starters"])
        for query in ("limit=0", "limit=1001", "offset=-1", "details=1", "serach=x"):
            self.call("GET", f"/tiers?{query}", status=400)

    def test_an_invalid_change_gets_the_policys_diagnostics_with_their_fields(self):
        self.start()
        rules = [{"cidr_list": ["10.0.0.0/8", "nowhere"], "limit": -1, "limit_unit": "day"}]
        problem = self.refused("PUT", "/tiers/Gold", {"rules": rules}, 422)
        self.assertEqual([each["pointer"] for each in problem["diagnostics"]],
                         ["/rules/0/cidr_list/1", "/rules/0/limit"])
        self.assertIn("not an address", problem["detail"])
        for body in ({"quota_tier": "None"}, {"name": "other"}, {"disabled": True}, {"<<": {}},
                     {"x" * 2000: 1},
                     {"quota_tier": "Gold", "rate_limiting": {"disallowed": True}}):
            self.refused("PUT", "/consumers/acme", body, 422)
        for body in (b"", b"[]", b"{", b'{"description": "\xff"}'):
            self.refused("PUT", "/consumers/acme", body, 400)
        self.refused("PUT", "/consumers/%FF", {}, 400)
        self.refused("PUT", "/consumers/acme?dryrun=true", {}, 400)
        self.refused("PUT", "/domains/none/channels/new", {"url_path": "/new"}, 404)

    def test_what_is_in_use_cannot_be_deleted(self):
        self.start()
        self.assertIn("consumer 'acme'", self.refused("DELETE", "/tiers/Gold", None, 409)["detail"])
        self.assertIn("'starters'", self.refused("DELETE", "/consumers/bolt", None, 409)["detail"])
        self.call("PUT", "/consumers/bolt/keys/website", {"quota_tier": "Spare"})
        self.refused("DELETE", "/tiers/Spare", None, 409)
        self.refused("DELETE", "/tiers/None", None, 404)

    def test_entries_of_other_files_are_read_only(self):
        edited = self.folder / "customers.yaml"
        edited.write_text("")
        self.policy.write_text(POLICY + "include: [customers.yaml]\n")
        self.start("--edit", str(edited))
        details = self.get("/tiers/Trial?details=true")["x-console"]
        self.assertEqual((details["read_only"], details["file"], details["line"]),
                         (True, str(self.policy), 8))
        self.refused("PUT", "/tiers/Trial", {}, 409)
        self.refused("DELETE", "/tiers/Spare", None, 409)
        self.refused("POST", "/consumers/acme/keys", {}, 409)
        self.refused("PUT", "/domains/map/channels/new", {"url_path": "/new"}, 409)
        self.refused("PUT", "/consumers/new", {"api_key_sha256": digest("key-of-acme")}, 422)
        self.call("PUT", "/consumers/new", {"quota_tier": "Gold"}, 201)
        self.assertEqual(edited.read_text(), "security:\n  - name: new\n    quota_tier: Gold\n")

    def test_what_is_not_understood_is_kept_and_passwords_are_not_shown(self):
        self.policy.write_text(POLICY.replace("  - name: acme\n", """\
  - name: acme
    password: hunter2
    crm: {number: "123", code: 007, vip: yes, since: 2020-01-01}
""") + "sql:\n  - {name: db, password: hunter3}\n")
        before = yaml.safe_load(self.policy.read_text())
        self.start()
        acme = self.get("/consumers/acme")
        self.assertEqual(acme["password"], "(hidden)")
        self.call("PUT", "/consumers/acme", {**acme, "description": "new"})
        before["security"][0]["description"] = "new"
        self.assertEqual(yaml.safe_load(self.policy.read_text()), before)
        self.assertNotIn(b"hunter", self.call("GET", "/versions/2").body)

    def test_names_stay_text_in_yaml_and_in_csv(self):
        self.start_server()
        self.start()
        for name in AWKWARD_NAMES:
            path = f"/consumers/{quote(name, safe='')}"
            self.call("PUT", path, {"description": name + "\n- z", "quota_tier": "Gold"}, 201)
            self.assertEqual(self.get(path)["name"], name)
        written = yaml.safe_load(self.policy.read_text())["security"][2:]
        self.assertEqual([(each["name"], each["description"]) for each in written],
                         [(name, name + "\n- z") for name in AWKWARD_NAMES])
        table = self.call("GET", "/usage.csv").body.decode()
        self.assertIn("'=cmd|'x'!A1", [row[0] for row in csv.reader(io.StringIO(table))])
        self.assertEqual(len(table.splitlines()), 3 + len(AWKWARD_NAMES))


class WithAServer(ConsoleCase):
    def setUp(self):
        super().setUp()
        self.start_server()
        self.start()

    def test_a_key_is_made_restricted_rotated_and_revoked(self):
        first = self.call("POST", "/consumers/acme/keys", {"name": "app"}, 201).json()["key"]
        self.wait_for_status(first, 200)
        self.refused("POST", "/consumers/acme/keys", {"name": "app"}, 409)
        self.refused("PUT", "/consumers/acme/keys/app", {"sha256": digest("other")}, 422)

        self.call("PUT", "/consumers/acme/keys/app", {"origins": ["*.acme.example"]})
        self.wait_for_status(first, 403)
        site = {"headers": {"Origin": "https://www.acme.example"}}
        second = self.call("POST", "/consumers/acme/keys/app/rotate",
                           {"old_key_expires": "2099-01-01"}, 201).json()["key"]
        self.wait_for_status(second, 200, **site)
        self.assertEqual((self.tile_status(first, **site), self.tile_status(second)), (200, 403))

        self.call("DELETE", "/consumers/acme/keys/app-old-1")
        self.wait_for_status(first, 401, **site)
        self.assertEqual(self.console.stop(), 0)
        written = b"".join(each.read_bytes() for each in self.folder.rglob("*") if each.is_file())
        for key in (first, second):
            self.assertNotIn(key.encode(), written + self.console.output.encode())

    def test_a_dry_run_says_who_is_affected_and_who_would_be_over(self):
        for _ in range(2):
            self.assertEqual(self.tile_status("key-of-bolt"), 200)

        def impact(method, path, body=None):
            found = self.call(method, f"{path}?dry_run=true", body).json()["x-console"]["impact"]
            return (found["consumers"]["items"],
                    [(row["consumer"], row["used"]) for row in found["exhausted"]["items"]])

        monthly = {"limit_unit": "month"}
        self.assertEqual(impact("PUT", "/tiers/Trial", {"limit": 21, **monthly}), (["bolt"], []))
        self.assertEqual(impact("PUT", "/tiers/Trial", {"limit": 15, **monthly}),
                         (["bolt"], [("bolt", 20)]))
        self.assertEqual(impact("DELETE", "/groups/starters"), (["bolt"], []))
        self.assertEqual(impact("DELETE", "/tiers/Spare"), ([], []))
        self.assertEqual(self.policy.read_text(), POLICY)
        self.assertEqual(self.get("/versions")["total"], 0)

    def test_every_described_operation_works(self):
        self.assertEqual([self.tile_status("key-of-bolt") for _ in range(5)], [200] * 3 + [429] * 2)
        usage = self.get("/usage")["items"]
        self.assertEqual([(row["consumer"], row["used"]) for row in usage],
                         [("bolt", 30), ("acme", 0)])
        period = usage[0]["period"]
        printed = self.tilegate("usage", "--policy", self.policy, "--csv",
                                "--period", period, "--store", self.store)
        sent = self.call("GET", f"/usage.csv?period={period}").body.decode()
        self.assertEqual(without_forecasts(sent), without_forecasts(printed))
        wait_until(lambda: self.get("/usage/history?by=key")["items"] ==
                   [{"key": "website", "requests": 5, "units": 30}], "the history")
        customer = {"token": "key-of-bolt", "as_customer": True}
        self.assertEqual(self.get("/account", **customer)["tier"], "Trial")
        self.assertEqual(self.get("/account/history", **customer)["items"][0]["units"], 30)

        wait_until(lambda: self.get("/consumers/bolt/refusals")["count"] == 2, "the refusals")
        [run] = self.get("/consumers/bolt/refusals")["items"]
        replay = self.get(f"/consumers/bolt/refusals/{run['first']}")
        self.assertEqual((replay["agrees"], replay["record"]["outcome"]), (True, "quota_exhausted"))
        self.call("GET", "/consumers/bolt/refusals?date=yesterday", status=400)

        credit = {"action": "credit", "units": 10, "reason": "Outage"}
        for fault in ({"units": 31}, {"units": 1.5}, {"reason": " "}, {"reason": 1}, {"by": "x"}):
            self.call("POST", "/consumers/bolt/adjustments", {**credit, **fault}, 422)
        self.call("POST", "/consumers/bolt/adjustments", credit, 201)
        self.assertEqual([self.tile_status("key-of-bolt") for _ in range(2)], [200, 429])
        self.assertEqual([each["by"] for each in self.audit_records("adjustment")], ["alice"])

        for collection, entry in (("/tiers", {"disallowed": True}), ("/groups", {}),
                                  ("/consumers", {"quota_tier": "Gold"}),
                                  ("/domains/map/channels", {"url_path": "/new"})):
            self.call("PUT", f"{collection}/new", entry, 201)
            self.assertEqual(self.get(f"{collection}/new"), {"name": "new", **entry})
            self.assertEqual(len(self.get(f"{collection}?search=new&details=true")["items"]), 1)
            self.call("DELETE", f"{collection}/new")
        self.assertEqual(self.policy.read_text(), POLICY)
        self.call("POST", "/consumers/bolt/keys", None, 201)
        self.call("PUT", "/consumers/bolt/keys/key-1", {"is_active": False})
        self.call("POST", "/consumers/bolt/keys/key-1/rotate", None, 201)
        self.call("DELETE", "/consumers/bolt/keys/key-1")
        self.call("POST", "/versions/2/restore")
        for path in ("/session", "/domains", "/versions", "/versions/2", "/openapi.json"):
            self.get(path)
        self.assertEqual(self.succeeded, {each["operationId"] for *_, each in self.operations()})


class OnRedis(ConsoleCase):
    def setUp(self):
        super().setUp()
        redis = self.enterContext(RedisServer(self.folder))
        self.store = f"{redis.url}?history=on&deadline=30s&refusal_cache=0"
        self.start_server()
        self.start()

    test_every_described_operation_works = WithAServer.test_every_described_operation_works


if __name__ == "__main__":
    unittest.main()
