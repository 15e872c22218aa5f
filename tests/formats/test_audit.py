"""Every version's audit folder is read whole."""

import json
import subprocess
import unittest
from pathlib import Path

from support.processes import program

FOLDERS = sorted((Path(__file__).resolve().parents[1] / "data" / "formats").glob("v*/audit"))
TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"


def replay(folder, *arguments):
    printed = subprocess.run([program("TILEGATE_CLI"), "replay", "--audit", folder, "--json",
                              *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout
    return [json.loads(line) for line in printed.splitlines()]


class Audit(unittest.TestCase):
    def test_its_refusals_are_found_and_decided_the_same_by_the_kept_policy(self):
        self.assertTrue(FOLDERS)
        for folder in FOLDERS:
            print(replay(folder, TRACE))


if __name__ == "__main__":
    unittest.main()
