"""Runs the tilegate program in a scratch folder that holds the starter policy."""

import json
import os
import pathlib
import subprocess
import tempfile
import unittest

PROGRAM = os.path.abspath(os.environ["TILEGATE_CLI"])
ROOT = pathlib.Path(__file__).resolve().parents[2]
DEADLINE = 120
TILE = "/tiles/3/1/2.png"
SIMULATE = ["simulate", "--policy", "policy.yaml"]


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def parse_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def log_line(target=TILE, second=0, client="192.0.2.1", user="-", status=200, more=""):
    """In the combined format, so many seconds after noon."""
    return (f"{client} - {user} [01/Jun/2026:{12 + second // 3600}:{second // 60 % 60:02}:"
            f'{second % 60:02} +0000] "GET {target} HTTP/1.1" {status} 512 "-" "QGIS/3.34"{more}\n')


class CliTestCase(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = pathlib.Path(scratch.name)
        self.policy = self.folder / "policy.yaml"
        self.tilegate("init")

    def tilegate(self, *arguments, stdin="", status=0):
        result = subprocess.run([PROGRAM, *arguments], input=stdin, cwd=self.folder, check=False,
                                capture_output=True, encoding="utf-8", timeout=DEADLINE)
        self.assertEqual(result.returncode, status, result.stderr)
        return result

    def write(self, name, content):
        """Returns the name, for use as an argument."""
        (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def as_json(self, *arguments, **options):
        return json.loads(self.tilegate(*arguments, "--json", **options).stdout)

    def decisions(self, requests):
        result = self.tilegate("simulate", "--policy", "policy.yaml", "-", "--decisions",
                               stdin=json_lines(requests))
        return parse_lines(result.stdout)

    def assert_holds(self, actual, **expected):
        self.assertEqual({key: actual.get(key) for key in expected}, expected)
