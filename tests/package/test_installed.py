"""docs/getting-started.md, followed to the letter after `cmake --install`."""

import os
import unittest

from package_case import GETTING_STARTED, PackageCase
from support import manual
from support.processes import program


class Installed(PackageCase):
    def test_each_command_prints_what_the_page_shows(self):
        prefix = self.folder / "prefix"
        self.call(program("CMAKE"), "--install", program("BUILD"), "--prefix", prefix)
        (self.folder / "CMakeLists.txt").write_text(manual.blocks(GETTING_STARTED, "cmake")[0])
        (self.folder / "main.cpp").write_text(manual.blocks(GETTING_STARTED, "cpp")[0])

        steps = manual.transcript("".join(manual.blocks(GETTING_STARTED, "console")))
        self.assertGreater(len(steps), 10)
        self.assertGreater(sum(1 for _, shown in steps if shown), 2)
        script = "".join(f"{command} || exit 1\nprintf '\\0'\n" for command, _ in steps)
        printed = self.call("bash", "-o", "pipefail", "-c", script, CMAKE_PREFIX_PATH=str(prefix),
                            PATH=f"{prefix}/bin:{os.environ['PATH']}")
        for (command, shown), output in zip(steps, printed.split("\0")[:-1], strict=True):
            if shown:
                self.assertEqual(output, shown, command)


if __name__ == "__main__":
    unittest.main()
