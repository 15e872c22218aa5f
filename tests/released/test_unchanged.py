"""No program or stored file of a release is edited, removed or added to."""

import hashlib
import unittest
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]


class Unchanged(unittest.TestCase):
    def test_each_file_has_the_checksum_that_is_listed(self):
        lines = (TESTS / "released" / "SHA256SUMS").read_text().splitlines()
        listed = {name: digest for digest, name in (line.split("  ", 1) for line in lines)}
        files = [*TESTS.glob("released/*/**/*"), *TESTS.glob("data/formats/*/**/*")]
        found = {str(file.relative_to(TESTS)): hashlib.sha256(file.read_bytes()).hexdigest()
                 for file in files if file.is_file() and "__pycache__" not in file.parts}
        self.assertGreater(len(found), 30)
        self.maxDiff = None
        self.assertEqual(found, listed)


if __name__ == "__main__":
    unittest.main()
