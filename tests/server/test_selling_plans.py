"""The guide from sign-up to invoice, command by command."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from support import manual
from support.processes import DEADLINE, free_port, program

GUIDE = manual.ROOT / "docs/guides/selling-plans.md"


class SellingPlans(unittest.TestCase):
    def test_each_command_prints_what_the_page_shows(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (folder / "policy.yaml").write_text(manual.blocks(GUIDE, "yaml")[0])
        steps = manual.transcript("".join(manual.blocks(GUIDE, "console")))
        self.assertGreater(sum(1 for _, shown in steps if shown), 6)
        script = "trap 'kill $(jobs -p) 2> /dev/null || true' EXIT\n" + "".join(
            f"{command} || exit 1\nprintf '\\0'\n" for command, _ in steps)
        programs = Path(program("TILEGATE_TILE_SERVER")).parent
        result = subprocess.run(
            ["bash", "-o", "pipefail", "-c",
             script.replace(":8080", f":{free_port()}")], cwd=folder,
            env={**os.environ, "PATH": f"{programs}:{os.environ['PATH']}", "no_proxy": "127.0.0.1"},
            stdout=subprocess.PIPE, text=True, timeout=DEADLINE, check=True)
        for (command, shown), output in zip(steps, result.stdout.split("\0")[:-1], strict=True):
            self.assertEqual(output, shown, command)


if __name__ == "__main__":
    unittest.main()
