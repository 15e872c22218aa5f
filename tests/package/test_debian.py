"""The Debian package, unpacked into a folder."""

import os
import unittest
from unittest import mock

from package_case import PackageCase
from support.processes import program
from support.tile_server import TileServer


class Debian(PackageCase):
    def test_it_names_its_dependencies_and_its_library_and_programs_work(self):
        self.call(program("CPACK"), "--config", f"{program('BUILD')}/CPackConfig.cmake", "-B", ".")
        [package] = self.folder.glob("tilegate_*.deb")
        self.assertRegex(self.call("dpkg-deb", "--field", package, "Depends"), "libabsl.*libgdal")
        self.call("dpkg-deb", "--extract", package, "root")
        usr = self.folder / "root" / "usr"

        self.copy_minimal_example()
        self.expect_minimal_example_to_run(f"-DCMAKE_PREFIX_PATH={usr}")

        self.call(usr / "bin" / "tilegate", "init")
        self.assertIn("Premium", self.call(usr / "bin" / "tilegate", "check", "policy.yaml"))

        with mock.patch.dict(os.environ, TILEGATE_TILE_SERVER=f"{usr}/bin/tilegate-tile-server"):
            server = self.enterContext(TileServer(usr / "share" / "tilegate" / "demo-policy.yaml"))
        tile = server.get("/tiles/0/0/0.png")
        self.assertEqual((tile.body[:4], tile.headers["X-RateLimit-Cost"]), (b"\x89PNG", "64"))
        self.assertIn(b"Leaflet", server.get("/page/leaflet.js").body)


if __name__ == "__main__":
    unittest.main()
