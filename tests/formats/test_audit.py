"""Every version's audit folder is read whole."""

import json
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from support.processes import program

FORMATS = Path(__file__).resolve().parents[1] / "data" / "formats"
FOLDERS = sorted(FORMATS.glob("*/audit"))
TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"
ODD_NAME = "Zürich / Amt für {Geo}information: Vermessung und Karten"


def replay(folder, *arguments):
    printed = subprocess.run([program("TILEGATE_CLI"), "replay", "--audit", folder, "--json",
                              *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout
    return [json.loads(line) for line in printed.splitlines()]


def adjustments(folder):
    return [json.loads(line) for day in sorted(folder.glob("tenants/id-17/*.jsonl"))
            for line in day.read_text().splitlines()]


class Audit(unittest.TestCase):
    def test_its_refusals_are_found_and_decided_the_same_by_the_kept_policy(self):
        self.assertGreaterEqual(len(FOLDERS), 2)
        for folder in FOLDERS:
            refusals = sorted((each["cost"], each["outcome"], each["replayed"]["agrees"])
                              for each in replay(folder, TRACE))
            self.assertEqual(refusals, [(cost, "quota_exhausted", True) for cost in (8, 64)])
            [named] = replay(folder, "--consumer", ODD_NAME, "--at", "2026-07-02T12:00:00Z")
            self.assertEqual(named["balances"][0]["used"], 64)

    def test_an_adjustment_keeps_the_earlier_ones_and_all_their_fields(self):
        scratch = Path(self.enterContext(tempfile.TemporaryDirectory())) / "site"
        shutil.copytree(FORMATS / "9a9196c", scratch, symlinks=True)
        earlier = adjustments(scratch / "audit")
        self.assertEqual([each["action"] for each in earlier], ["credit", "debit", "reset"])

        subprocess.run([program("TILEGATE_CLI"), "adjust", "--policy", "policy.yaml",
                        "--store", "file:counters", "--audit", "audit", "--consumer", "acme",
                        "--domain", "roads", "--debit", "30", "--reason", "A bulk export"],
                       cwd=scratch, check=True, stdout=subprocess.DEVNULL)
        now = adjustments(scratch / "audit")
        [added] = [each for each in now if each not in earlier]
        self.assertEqual(len(now), 4)
        self.assertLessEqual(earlier[1].keys(), added.keys())
        for field in ("format", "action", "units", "consumer_id", "confirmed", "policy_version"):
            self.assertEqual(added[field], earlier[1][field], field)


if __name__ == "__main__":
    unittest.main()
