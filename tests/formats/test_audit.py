"""Every version's audit folder is read whole."""

import json
import subprocess
import unittest
from pathlib import Path

from support.processes import program

FOLDERS = sorted((Path(__file__).resolve().parents[1] / "data" / "formats").glob("v*/audit"))
TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"
ODD_NAME = "Zürich / Amt für {Geo}information: Vermessung und Karten"


def replay(folder, *arguments):
    printed = subprocess.run([program("TILEGATE_CLI"), "replay", "--audit", folder, "--json",
                              *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout
    return [json.loads(line) for line in printed.splitlines()]


class Audit(unittest.TestCase):
    def test_its_refusals_are_found_and_decided_the_same_by_the_kept_policy(self):
        self.assertTrue(FOLDERS)
        for folder in FOLDERS:
            refusals = sorted((each["cost"], each["outcome"], each["replayed"]["agrees"])
                              for each in replay(folder, TRACE))
            self.assertEqual(refusals, [(cost, "quota_exhausted", True) for cost in (8, 64)])
            [named] = replay(folder, "--consumer", ODD_NAME, "--at", "2026-07-02T12:00:00Z")
            self.assertEqual(named["balances"][0]["used"], 64)


if __name__ == "__main__":
    unittest.main()
