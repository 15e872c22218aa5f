"""Projects of a user's own, outside the checkout."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from support.manual import ROOT
from support.processes import program

GETTING_STARTED = ROOT / "docs" / "getting-started.md"


class PackageCase(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def call(self, *command, **environment):
        result = subprocess.run(command, cwd=self.folder, env={**os.environ, **environment},
                                capture_output=True, text=True)
        self.assertEqual(result.returncode, 0, f"{command}\n{result.stdout}{result.stderr}")
        return result.stdout

    def copy_minimal_example(self):
        return shutil.copytree(ROOT / "examples" / "minimal", self.folder / "minimal")

    def expect_minimal_example_to_run(self, *options):
        self.call(program("CMAKE"), "-S", "minimal", "-B", "minimal/build", *options)
        self.call(program("CMAKE"), "--build", "minimal/build")
        self.assertIn("zoom 3: 429", self.call("minimal/build/tilegate-minimal"))
