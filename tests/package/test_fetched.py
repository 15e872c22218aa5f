"""The sources, as a part of somebody else's build."""

import shutil
import unittest

from package_case import GETTING_STARTED, PackageCase
from support import manual
from support.processes import program

BEYOND_CORE = ["yaml-cpp", "pugixml", "nlohmann_json", "OpenSSL", "GDAL"]


class Fetched(PackageCase):
    def setUp(self):
        super().setUp()
        shutil.copytree(manual.ROOT, self.folder / "repository",
                        ignore=shutil.ignore_patterns("build*", ".*"))
        git = ["git", "-C", "repository", "-c", "user.name=test", "-c", "user.email=test@localhost"]
        self.call(*git, "init", "--initial-branch=main")
        self.call(*git, "add", ".")
        self.call(*git, "commit", "--message=All")
        self.url = f"-DTILEGATE_URL=file://{self.folder}/repository"
        project = self.copy_minimal_example() / "CMakeLists.txt"
        project.write_text(project.read_text().replace(
            "find_package(tilegate REQUIRED)", manual.blocks(GETTING_STARTED, "cmake")[1]))

    def test_a_host_builds_only_what_it_links_and_installs_none_of_it(self):
        self.expect_minimal_example_to_run(self.url)
        self.assertEqual([each.name for each in self.folder.glob("minimal/build/**/*.o")],
                         ["main.cpp.o"])
        self.call(program("CMAKE"), "--install", "minimal/build", "--prefix", "prefix")
        self.assertFalse((self.folder / "prefix").exists())

    def test_core_is_configured_without_the_other_parts_dependencies(self):
        summary = self.call(program("CMAKE"), "-S", "minimal", "-B", "minimal/build", self.url,
                            *(f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in BEYOND_CORE))
        self.assertIn("(TILEGATE_LIBRARY): left out, for want of yaml-cpp", summary)


if __name__ == "__main__":
    unittest.main()
