"""init, check, key and explain."""

import hashlib
import unittest

from cli_test_case import ROOT, TILE, CliTestCase

MIXED = str(ROOT / "tests/data/enmasse-mixed.yaml")


class Usage(CliTestCase):
    def test_bad_usage_is_status_2(self):
        policy = ["--policy", "policy.yaml"]
        for arguments in ([], ["chek"], ["check"], ["check", "policy.yaml", "--loud"],
                          ["price", *policy], ["price", *policy, TILE, "--requests", "-"],
                          ["price", *policy, TILE, "-H", "no colon"],
                          ["simulate", "--policy", "-", "-"], ["explain", *policy, "--ip", "x"],
                          ["explain", *policy, "--at", "noon"]):
            with self.subTest(arguments):
                result = self.tilegate(*arguments, status=2)
                self.assertEqual(result.stdout, "")
                self.assertNotEqual(result.stderr, "")

    def test_a_misplaced_secret_is_not_echoed(self):
        url = "redis://:sesame@127.0.0.1:1"
        for arguments, status, advice in [
                (["doctor", url], 2, "after --store"), (["check", url], 2, "after --store"),
                (["doctor", f"--sotre={url}"], 2, "after --store"),
                (["check", "--store", url, "policy.yaml"], 2, "no option --store"),
                (["sesame"], 2, "no such command"), (["key", "-", "sesame"], 2, "key --help"),
                (["key", "--key=sesame"], 2, "no option --key;"),
                (["key", "sesame"], 1, "`tilegate key -`")]:
            with self.subTest(arguments):
                result = self.tilegate(*arguments, status=status)
                self.assertIn(advice, result.stderr)
                self.assertNotIn("sesame", result.stdout + result.stderr)

    def test_each_command_has_help_and_a_place_in_the_manual(self):
        manual = (ROOT / "docs/reference/cli.md").read_text(encoding="utf-8")
        for command in ("init", "check", "key", "price", "explain", "simulate"):
            text = self.tilegate(command, "--help").stdout
            self.assertIn(f"Example:\n  tilegate {command}", text)
            self.assertIn(f"## {command}\n", manual)


class Init(CliTestCase):
    def test_replaces_a_file_only_when_forced(self):
        starter = self.tilegate("init", "-").stdout
        self.policy.write_text("mine")
        self.assertIn("--force", self.tilegate("init", status=1).stderr)
        self.assertEqual(self.policy.read_text(), "mine")
        self.tilegate("init", "--force")
        self.assertEqual(self.policy.read_text(), starter)

    def test_says_why_it_cannot_write(self):
        self.assertIn("No such file", self.tilegate("init", "absent/p.yaml", status=1).stderr)


class Check(CliTestCase):
    def test_lists_tiers_with_limits_and_references(self):
        text = self.tilegate("check", MIXED).stdout
        self.assertRegex(text, r"Trial +0.0.0.0/0 +all day +5/second, burst 25 +"
                               r"group newcomers\n +1000 per day")
        fleet = self.as_json("check", MIXED)["tiers"][1]
        self.assert_holds(fleet["references"], consumers=["harbour.gateway"], groups=["logistics"])
        self.assert_holds(fleet["rules"][1]["time_range"][0], rate="30/second", burst=90)

    def test_strict_fails_on_a_warning(self):
        self.assertIn("warning: skipped", self.tilegate("check", MIXED).stderr)
        self.assertFalse(self.as_json("check", "--strict", MIXED, status=1)["ok"])

    def test_reports_every_error_with_its_place(self):
        text = "default_tier: Gone\nunmatched: maybe\n"
        errors = self.as_json("check", "-", stdin=text, status=1)["errors"]
        self.assertEqual([(each["file"], each["line"], each["column"]) for each in errors],
                         [("<stdin>", 1, 15), ("<stdin>", 2, 12)])
        for command in (["check", "-"], ["price", "--policy", "-", TILE]):
            result = self.tilegate(*command, stdin=text, status=1)
            self.assertIn("<stdin>:2:12: error", result.stderr)

    def test_keeps_control_characters_from_the_terminal(self):
        result = self.tilegate("check", "-", stdin='default_tier: "\\e[2J"', status=1)
        self.assertNotIn("\x1b", result.stderr)

    def test_names_a_missing_file(self):
        self.assertIn("'absent': No such", self.tilegate("check", "absent", status=1).stderr)


class Key(CliTestCase):
    def test_makes_a_key_that_the_policy_then_knows(self):
        made = self.as_json("key")
        self.assertEqual(made["api_key_sha256"], hashlib.sha256(made["key"].encode()).hexdigest())
        self.policy.write_text(self.policy.read_text().replace(
            "api_key_sha256: []", "api_key_sha256: " + made["api_key_sha256"]))
        right, wrong = self.decisions({"target": TILE, "headers": {"X-Api-Key": key}}
                                      for key in (made["key"], made["api_key_sha256"]))
        self.assert_holds(right, outcome="allowed", consumer="example")
        self.assert_holds(wrong, outcome="unauthenticated", status=401)

    def test_digests_an_existing_key_without_showing_it(self):
        digest = hashlib.sha256(b"old-key").hexdigest()
        self.assertEqual(self.tilegate("key", "-", stdin="old-key\r\n").stdout,
                         f"api_key_sha256:  {digest}\n")
        self.tilegate("key", "-", stdin="\n", status=1)
        self.tilegate("key", "-", stdin="one\ntwo\n", status=1)


class Explain(CliTestCase):
    def explain(self, *arguments):
        return self.as_json("explain", "--policy", MIXED, *arguments)

    def test_escapes_control_characters_in_its_errors(self):
        result = self.tilegate("explain", "--policy", MIXED, "--domain", "\x1b[31m", status=1)
        self.assertEqual(result.stderr, "tilegate: the policy has no domain '\\x1b[31m'\n")

    def test_follows_a_group_to_a_rule(self):
        caller = ["--consumer", "dispatch", "--ip", "192.0.2.1"]
        found = self.explain(*caller)
        self.assert_holds(found, consumer="courier.dispatch", tier="Fleet", source="group",
                          group="logistics")
        self.assert_holds(found["domains"][0], rule=2, counters="default/all-day")
        text = self.tilegate("explain", "--policy", MIXED, *caller).stdout
        self.assertRegex(text, r"rule 1 .* does not hold the address\n +rule 2 .* applies\n")

    def test_follows_the_time_to_a_range(self):
        found = self.explain("--consumer", "survey", "--ip", "203.0.113.1",
                             "--at", "2026-06-01T02:00:00+02:00")["domains"][0]
        self.assert_holds(found, outcome="disallowed", counters="203.0.113.0/24/23:45-00:15")

    def test_shows_a_gap(self):
        self.assert_holds(self.explain("--consumer", "survey")["domains"][0],
                          outcome="allowed", rule=None, counters=None)

    def test_adds_the_limits_of_a_channel(self):
        found = self.explain("--consumer", "mobile", "--ip", "10.0.0.1", "/static/a/b")
        self.assert_holds(found["domains"][0]["channel"], name="static.map", rule=1)

    def test_gives_an_unlisted_name_the_hosts_tier_or_nothing(self):
        self.assert_holds(self.explain("--consumer", "x", "--tier", "Trial"), source="host")
        self.assert_holds(self.explain("--consumer", "x")["domains"][0], outcome="unauthenticated")

    def test_refuses_an_unknown_domain(self):
        result = self.tilegate("explain", "--policy", "policy.yaml", "--domain", "x", status=1)
        self.assertIn("no domain 'x'", result.stderr)


if __name__ == "__main__":
    unittest.main()
