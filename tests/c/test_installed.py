"""The installed library, as a C programmer meets it."""

import os
import re
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path

from support import scenario
from support.processes import Process, program

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "c" / "server.c"


def run(*command, **environment):
    return subprocess.run(command, env={**os.environ, **environment}, check=True, text=True,
                          stdout=subprocess.PIPE).stdout


class Installed(scenario.HostCase):
    @classmethod
    def setUpClass(cls):
        scratch = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        run(program("CMAKE"), "--install", program("ADAPTER_BUILD"), "--prefix", scratch / "first")
        cls.prefix = (scratch / "first").rename(scratch / "moved")
        [cls.library] = cls.prefix.rglob("libtilegate.so")

    def start_host(self, policy_file, store_url):
        flags = run(program("PKG_CONFIG"), "--cflags", "--libs", "tilegate", "libmicrohttpd",
                    PKG_CONFIG_PATH=str(self.library.parent / "pkgconfig"))
        run(program("CC"), "-std=c99", "-pedantic-errors", "-Wall", "-Wextra", "-Werror", EXAMPLE,
            *shlex.split(program("CFLAGS")), *shlex.split(flags),
            f"-Wl,-rpath,{self.library.parent}", "-o", self.folder / "server")
        server = self.enterContext(Process([self.folder / "server", policy_file, store_url, "0"]))
        return int(server.wait_for_line("Listening on ").rpartition(":")[2])

    def test_pkg_config_is_enough_to_build_the_example(self):
        self.start()
        self.assertEqual([self.ask("thrifty").status for _ in range(3)], [200, 200, 429])

    def test_it_exports_the_functions_of_its_header_and_nothing_else(self):
        header = (self.prefix / "include" / "tilegate.h").read_text()
        declared = re.findall(r"^(?!typedef)\w.*\b(tilegate_\w+)\(", header, re.MULTILINE)
        exported = run("nm", "--dynamic", "--defined-only", "--format=just-symbols", self.library)
        self.assertIn("tilegate_admit", declared)
        # Some linkers list the name of the version too.
        self.assertCountEqual([re.fullmatch(r"(\w+)@@TILEGATE_1(\.\d+)?", name)[1]
                               for name in exported.split() if not name.startswith("TILEGATE_1")],
                              declared)
        self.assertIn("tilegate_admit@@TILEGATE_1", exported.split())

    def test_its_soname_is_the_first(self):
        self.assertRegex(run("objdump", "-p", self.library), r"SONAME +libtilegate\.so\.1\n")


if __name__ == "__main__":
    unittest.main()
