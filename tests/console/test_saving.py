"""Nothing is lost."""

import http.client
import json
import resource
import stat
import threading
import time
import unittest
from concurrent.futures import ThreadPoolExecutor

import yaml
from console_case import POLICY, ConsoleCase

from support.console import Console

TIER = {"limit": 7, "limit_unit": "day"}


class Saving(ConsoleCase):
    def notices(self, *request):
        return self.call(*request).json()["x-console"]["notices"]

    def names(self, section):
        return [each["name"] for each in yaml.safe_load(self.policy.read_text())[section]]

    def test_of_two_who_edit_one_entry_the_second_is_told(self):
        self.start()
        read = {"If-Match": self.call("GET", "/tiers/Spare").headers["ETag"]}
        with ThreadPoolExecutor(6) as threads:
            statuses = list(threads.map(lambda n: self.console.call(
                "PUT", "/tiers/Spare", {**TIER, "limit": n}, headers=read).status, range(9, 15)))
        self.assertEqual(sorted(statuses), [200] + [412] * 5)
        self.assertEqual(self.get("/tiers/Spare")["limit"], 9 + statuses.index(200))
        self.refused("DELETE", "/tiers/Spare", None, 412, headers=read)
        self.refused("PUT", "/tiers/None", TIER, 412, headers=read)
        self.refused("PUT", "/tiers/Spare", TIER, 412, headers={"If-None-Match": "*"})

    def test_two_consoles_lose_none_of_each_others_saves(self):
        self.start()
        consoles = [self.console, self.enterContext(Console(self.folder))]

        def add(number):
            console = consoles[number % 2]
            while (status := console.call("PUT", f"/tiers/t{number}", TIER).status) == 409:
                pass
            return status

        with ThreadPoolExecutor(4) as threads:
            self.assertEqual(list(threads.map(add, range(16))), [201] * 16)
        self.assertCountEqual(self.names("quota_tier")[3:], [f"t{n}" for n in range(16)])

    def test_an_edit_by_hand_is_kept_and_becomes_a_version(self):
        self.start()
        self.call("PUT", "/tiers/Spare", TIER)
        read = {"If-Match": self.call("GET", "/tiers/Trial").headers["ETag"]}
        self.policy.write_text(self.policy.read_text().replace("limit: 30", "limit: 31"))
        self.refused("PUT", "/tiers/Trial", TIER, 412, headers=read)
        self.call("DELETE", "/tiers/Spare")
        self.assertIn("limit: 31", self.policy.read_text())
        self.assertEqual([(each["by"], each["summary"]) for each in self.get("/versions")["items"]],
                         [("alice", "Deleted the tier 'Spare'"),
                          (None, "Edited outside the console"),
                          ("alice", "Changed the tier 'Spare'"),
                          (None, "The file as it was found")])
        [change] = self.get("/versions/3")["changes"]["items"]
        self.assertEqual((change["name"], yaml.safe_load(change["after"])["limit"]), ("Trial", 31))
        self.assertEqual([(each["by"], each["version"]) for each in self.audit_records("edit")],
                         [("alice", 2), ("alice", 4)])

    def test_a_broken_edit_by_hand_is_reported_and_not_overwritten(self):
        self.start()
        for broken in (POLICY + "oops: [\n", POLICY + "default_tier: None\n"):
            self.policy.write_text(broken)
            self.assertIn("policy.yaml:", self.get("/session")["policy_error"])
            self.assertEqual(self.get("/tiers")["total"], 3)
            self.assertIn("by hand", self.refused("PUT", "/tiers/Spare", TIER, 409)["detail"])
        self.policy.write_text(POLICY)
        self.call("PUT", "/tiers/Spare", TIER)

    def test_comments_and_anchors_are_copied_once(self):
        original = "# Ours\nx-few: &few {limit: 1, limit_unit: day}\nanonymous: *few\n" + POLICY
        self.policy.write_text(original)
        self.start()
        [notice] = self.notices("PUT", "/tiers/Spare", {**TIER, "description": "# No comment"})
        self.assertIn("policy.yaml.original-1", notice)
        self.assertEqual(self.notices("PUT", "/tiers/Spare", TIER), [])
        self.assertEqual([each.read_text() for each in self.folder.glob("*.original*")], [original])
        self.call("POST", "/versions/1/restore")
        self.assertEqual(self.policy.read_text(), original)

    def test_a_link_the_permissions_and_json_are_kept(self):
        real = self.folder / "customers.json"
        real.write_text('{"security": [{"name": "5", "password": "007", "is_active": false}]}')
        real.chmod(0o640)
        (self.folder / "link.json").symlink_to(real)
        self.policy.write_text(POLICY + "include: link.json\n")
        self.start("--edit", str(self.folder / "link.json"))
        self.call("PUT", "/tiers/New", TIER, 201)
        self.assertEqual(json.loads(real.read_text()), {
            "security": [{"name": "5", "password": "007", "is_active": False}],
            "quota_tier": [{"name": "New", **TIER}]})
        self.assertEqual(stat.S_IMODE(real.stat().st_mode), 0o640)

    def test_a_write_that_runs_out_of_room_changes_nothing(self):
        self.start()
        _, most = resource.prlimit(self.console.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(self.console.pid, resource.RLIMIT_FSIZE, (len(POLICY) + 100, most))
        large = {**TIER, "description": "x" * 200}
        self.assertIn("cannot write", self.refused("PUT", "/tiers/Spare", large, 507)["detail"])
        self.assertEqual(self.get("/tiers/Spare")["limit"], 5)
        self.assertEqual(list(self.folder.rglob("*.new")), [])
        resource.prlimit(self.console.pid, resource.RLIMIT_FSIZE, (most, most))
        self.call("PUT", "/tiers/Spare", large)

    def test_a_file_that_cannot_be_replaced_leaves_no_version(self):
        self.start()
        (self.folder / ".policy.yaml.new").mkdir()
        self.refused("PUT", "/tiers/Spare", TIER, 507)
        self.assertEqual([each["by"] for each in self.get("/versions")["items"]], [None])
        self.assertEqual(self.audit_records("edit"), [])

    def test_a_kill_among_saves_leaves_a_valid_policy_with_all_that_was_confirmed(self):
        confirmed = []

        def save_until_killed(prefix):
            try:
                for number in range(10_000):
                    if self.console.call("PUT", f"/tiers/{prefix}{number}", TIER).status == 201:
                        confirmed.append(f"{prefix}{number}")
            except (OSError, http.client.HTTPException):
                pass

        for attempt in range(8):
            self.start()
            saver = threading.Thread(target=save_until_killed, args=[f"t{attempt}-"])
            saver.start()
            time.sleep(0.1 + attempt * 0.013)
            self.console.kill()
            saver.join()
            self.tilegate("check", self.policy)
            self.assertLessEqual(set(confirmed), set(self.names("quota_tier")))
        self.start()
        self.call("PUT", "/tiers/Last", TIER, 201)

    def test_after_save_runs_and_its_failure_is_told(self):
        log = self.folder / "log"
        self.start("--after-save", f'echo "$TILEGATE_SAVED_BY $TILEGATE_SAVED_VERSION" > {log}; '
                                   'grep -q "limit: 7" "$TILEGATE_SAVED_FILE" || exit 3')
        self.assertEqual(self.notices("PUT", "/tiers/Spare", TIER), [])
        self.assertEqual(log.read_text(), "alice 2\n")
        [notice] = self.notices("DELETE", "/tiers/Spare")
        self.assertIn("saved, but the --after-save command failed with status 3", notice)
        self.assertNotIn("Spare", self.names("quota_tier"))

    def test_fifty_versions_are_kept_and_one_can_go_back(self):
        self.start()
        for limit in range(100, 152):
            self.call("PUT", "/tiers/Spare", {**TIER, "limit": limit})
        unchanged = self.call("PUT", "/tiers/Spare", {**TIER, "limit": 151}).json()
        self.assertIsNone(unchanged["x-console"]["version"])
        listed = self.call("GET", "/versions")
        self.assertEqual([each["version"] for each in listed.json()["items"]], [*range(53, 3, -1)])
        self.assertEqual(len(list(self.folder.glob("audit/versions/*"))), 100)
        self.refused("POST", "/versions/3/restore", None, 404)
        read = {"If-Match": listed.headers["ETag"]}
        self.call("POST", "/versions/4/restore", headers=read)
        self.assertEqual(self.get("/tiers/Spare")["limit"], 102)
        self.refused("POST", "/versions/9/restore", None, 412, headers=read)


if __name__ == "__main__":
    unittest.main()
