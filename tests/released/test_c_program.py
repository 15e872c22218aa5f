"""The C program of the release passes its own checks against today's library."""

import subprocess
import tempfile
import unittest

from support.processes import program


class CProgram(unittest.TestCase):
    def check(self, variable):
        with tempfile.TemporaryDirectory() as folder:
            result = subprocess.run([program(variable), folder], capture_output=True, text=True)
        self.assertEqual(result.returncode, 0, result.stderr)

    def test_built_with_the_header_of_the_release(self):
        self.check("WITH_RELEASED_HEADER")

    def test_built_with_the_present_header(self):
        self.check("WITH_PRESENT_HEADER")


if __name__ == "__main__":
    unittest.main()
