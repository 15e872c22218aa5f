"""Includes run one way: a file may include its own layer and those listed before it."""

import os
import re
import tempfile
import unittest
from pathlib import Path
from typing import Iterator, Optional

ROOT = Path(__file__).resolve().parents[2]

LAYERS = ["include", "src/policy", "src/protocols", "src/store", "src/pool", "src/observe",
          "src/http", "src/host", "adapters/gdal", "src/admin", "src/analysis", "src/console",
          "src/cli", "adapters", "examples"]
"""The GDAL adapter is not a host. It resolves coordinate systems, for the command line too."""

COMPILED_HEADERS = {
    "include/tilegate/policy/api_key.hpp": "src/policy",
    "include/tilegate/policy/load.hpp": "src/policy",
    "include/tilegate/store/open_store.hpp": "src/store",
    "include/tilegate/queue.hpp": "src/pool",
    "include/tilegate/observe/audit_log.hpp": "src/observe",
    "include/tilegate/observe/metrics.hpp": "src/observe",
    "include/tilegate/observe/prometheus.hpp": "src/observe",
    "include/tilegate/observe/usage_history.hpp": "src/observe",
    "include/tilegate/http/filter.hpp": "src/http"}
"""Public headers that belong to a compiled part, and so to its layer."""

INSTALLED = re.compile(r"(adapters/[^/]+/)?include/")
COPIED_BY_USERS = re.compile(r"examples/(?!tile_server/)")
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)


def layer_of(file: str) -> Optional[str]:
    return COMPILED_HEADERS.get(file) or next(
        (layer for layer in LAYERS if file.startswith(f"{layer}/")), None)


def source_files(root: Path) -> set[str]:
    return {str(path.relative_to(root)) for top in ("include", "src", "adapters", "examples")
            for path in (root / top).rglob("*") if {".c", ".h", ".cpp", ".hpp"} & {*path.suffixes}}


def includes(root: Path, files: set[str]) -> Iterator[tuple[str, str]]:
    """Each file, paired with each of the project's files that it includes."""
    search_path = ["src", "include", *(path.relative_to(root)
                                       for path in root.glob("adapters/*/include"))]
    for file in sorted(files):
        for name in INCLUDE.findall((root / file).read_text()):
            candidates = (os.path.normpath(Path(folder, name))
                          for folder in (Path(file).parent, *search_path))
            if header := next((each for each in candidates if each in files), None):
                yield file, header


def violations(root: Path) -> list[str]:
    files = source_files(root)
    if unknown := sorted(file for file in files if not layer_of(file)):
        return [f"{file} is in no known layer" for file in unknown]
    pairs = list(includes(root, files))
    found = [] if pairs else ["no includes were found"]
    for file, header in pairs:
        if LAYERS.index(layer_of(header)) > LAYERS.index(layer_of(file)):
            found.append(f"{file} includes {header}, which is in a later layer")
        elif header.startswith("src/") and (INSTALLED.match(file) or COPIED_BY_USERS.match(file)):
            found.append(f"{file} includes {header}, which is not installed")
    return found


class TheProject(unittest.TestCase):
    def test_includes_run_one_way(self):
        if found := violations(ROOT):
            self.fail("\n".join(found))

    def test_the_compiled_headers_exist(self):
        self.assertEqual(set(COMPILED_HEADERS) - source_files(ROOT), set())


class TheCheck(unittest.TestCase):
    def check(self, file, line, expected):
        root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for name in ("src/http/a.hpp", "include/tilegate/http/filter.hpp",
                     "adapters/c/include/tilegate.h", file):
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(line if name == file else "")
        self.assertRegex("\n".join(violations(root)), expected)

    def test_an_earlier_layer_may_be_included(self):
        self.check("src/host/b.cpp", '#include "http/a.hpp"', r"\A\Z")

    def test_a_later_layer_is_found_however_it_is_spelled(self):
        for name in ('"http/a.hpp"', "<http/a.hpp>", '"../http/a.hpp"',
                     '"tilegate/http/filter.hpp"', '"tilegate.h"'):
            for file in ("src/observe/b.cpp", "src/observe/b.hpp.in"):
                self.check(file, f"#include {name}", "later layer")
        self.check("include/tilegate/gate.hpp", '#include "http/filter.hpp"', "later layer")

    def test_what_users_compile_needs_only_installed_headers(self):
        for file in ("adapters/c/include/b.h", "examples/httplib/main.cpp"):
            self.check(file, '#include "http/a.hpp"', "not installed")

    def test_an_unknown_folder_fails(self):
        self.check("src/hosts/b.cpp", '#include "http/a.hpp"', "no known layer")

    def test_finding_no_includes_fails(self):
        self.check("src/host/b.cpp", "#include <string>", "no includes")


if __name__ == "__main__":
    unittest.main()
