"""Holds each page's snippets, commands and links to the product."""

import functools
import json
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from support import manual
from support.processes import program

RUN_BY_THE_PACKAGE_TESTS = {"getting-started_1"}


def run(name, *arguments):
    return subprocess.run([Path(program("PROGRAMS")) / name, *arguments], capture_output=True,
                          text=True)


@functools.cache
def help_of(command):
    return run(*command.split(), "--help").stdout


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


class Pages(unittest.TestCase):
    def test_each_block_of_c_or_cpp_is_compiled(self):
        sources = "".join(each.read_text() for each in Path(__file__).parent.glob("*.c*"))
        written = {f"{page.stem}_{number + 1}" for page in manual.PAGES
                   for number in range(len(manual.blocks(page, "c(?:pp)?")))}
        self.assertGreater(len(written), 10)
        self.assertEqual(written - RUN_BY_THE_PACKAGE_TESTS,
                         set(re.findall(r'"snippets/(.*)\.inc"', sources)))

    def test_no_two_pages_have_the_same_name(self):
        # Snippets are named after their page, without its folder.
        self.assertCountEqual([page.stem for page in manual.PAGES],
                              {page.stem for page in manual.PAGES})

    def test_each_policy_loads(self):
        policies = [(page, each) for page in manual.PAGES for each in manual.blocks(page, "yaml")]
        self.assertGreater(len(policies), 4)
        file = Path(self.enterContext(tempfile.TemporaryDirectory())) / "policy.yaml"
        for page, policy in policies:
            with self.subTest(page=page.name):
                file.write_text(policy)
                # The adapter learns from the mapfile what `check` would ask for.
                strict = [] if page.stem == "mapserver" else ["--strict"]
                result = run("tilegate", "check", file, *strict)
                self.assertEqual(result.returncode, 0, result.stdout + result.stderr)

    def test_each_block_of_json_parses(self):
        values = [value for page in manual.PAGES for block in manual.blocks(page, "json")
                  for value in re.split(r"\n(?=\{)", block)]
        self.assertGreater(len(values), 1)
        for value in values:
            self.assertIsInstance(json.loads(value), dict)

    def test_each_flag_of_a_command_exists(self):
        command = r"(tilegate-(?:tile-server|rls|console)|tilegate [a-z]+) ([^`|\n]*(?:\n {8,}.*)*)"
        flags = {(name, flag) for page in manual.PAGES
                 for name, rest in re.findall(command, page.read_text())
                 for flag in re.findall(r"--[a-z-]+", rest)}
        self.assertGreater(len(flags), 40)
        for name, flag in flags:
            self.assertRegex(help_of(name), rf"{flag}(?![\w-])", name)

    def test_each_link_leads_somewhere(self):
        links = [(page, *link) for page in manual.PAGES
                 for link in re.findall(r"\]\((?!https:)([^#) ]*)#?([^) ]*)\)", page.read_text())]
        self.assertGreater(sum(1 for *_, anchor in links if anchor), 10)
        for page, path, anchor in links:
            with self.subTest(page=page.name, path=path, anchor=anchor):
                target = page.parent / path if path else page
                self.assertTrue(target.exists())
                if anchor:
                    self.assertIn(anchor, anchors(target))

    def test_the_readme_lists_every_page(self):
        readme, *pages = manual.PAGES
        self.assertGreater(len(pages), 10)
        for page in pages:
            self.assertIn(f"]({page.relative_to(manual.ROOT)})", readme.read_text())


if __name__ == "__main__":
    unittest.main()
