"""The manual's recipe by which a key survives GetCapabilities, with a stock MapServer and GDAL."""

import hashlib
import subprocess
import tempfile
import unittest
from contextlib import ExitStack
from pathlib import Path

from support import limited_map, manual
from support.pooled_site import Site
from support.processes import DEADLINE
from support.stock_mapserver import start_mapserver

KEY = "tg_0123"
[RECIPE] = manual.blocks(manual.ROOT / "docs/guides/keys-in-urls.md", "nginx")
SETTINGS = "server_name 127.0.0.1; types { text/xml xml; }"
POLICY = {
    "identity": {"path_prefix": "/k/{key}"},
    "cost": {"zoom_weights": "flat", "max_features": 1000},
    "security": [{"name": "acme", "rate_limiting": {"limit": 10**6, "limit_unit": "year"},
                  "keys": [{"name": "gis", "sha256": hashlib.sha256(KEY.encode()).hexdigest()}]}],
    "domains": [{"name": "map", "channels": [
        {"name": "tiles", "url_path": "/tiles/{z}/{x}/{y}.png"},
        {"name": "ows", "url_path": "/ows", "protocol": "ows"}]}]}


def run(*command):
    options = ["--config", "GDAL_HTTP_PROXY", "", "--config", "GDAL_ENABLE_WMS_CACHE", "NO"]
    return subprocess.run([*command, *options], capture_output=True, text=True, timeout=DEADLINE)


class KeysInUrls(unittest.TestCase):
    def start(self, recipe=RECIPE):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        running = self.enterContext(ExitStack())
        locations = limited_map.LOCATIONS.format(mapserver=start_mapserver(self.folder, running, 1))
        self.site = Site(self.folder, running, POLICY,
                         f"{recipe} {SETTINGS} {locations}",
                         workers=1)
        limited_map.write_wmts_capabilities(self.site)

    def both_forms(self, path):
        return f"{self.site.url}{path}?key={KEY}", f"{self.site.url}/k/{KEY}{path}?"

    def draw(self, source):
        return run("gdal_translate", "-of", "ENVI", "-outsize", "64", "64", source,
                   self.folder / "map")

    def check_served(self, result, operation):
        self.assertEqual(result.returncode, 0, result.stderr)
        log = self.folder / "access.log"
        lines = log.read_text().splitlines()
        log.write_text("")
        self.assertEqual([line for line in lines if not line.startswith("200")], [])
        self.assertTrue(any(f"/k/{KEY}/" in line and operation in line for line in lines), lines)

    def test_wms(self):
        self.start()
        for url in self.both_forms("/ows"):
            listing = run("gdalinfo", f"WMS:{url}").stdout
            layer = next(line.split("=", 1)[1] for line in listing.splitlines()
                         if "_NAME=" in line and "LAYERS=countries" in line)
            self.check_served(self.draw(layer.replace("&LAYERS", "&FORMAT=image/png&LAYERS")),
                              "GetMap")

    def test_wmts(self):
        self.start()
        for url in self.both_forms("/wmts.xml"):
            self.check_served(self.draw(f"WMTS:{url},zoom_level=1"), "/tiles/")
            self.assertGreater(len(set((self.folder / "map").read_bytes())), 2)

    def test_wfs(self):
        self.start()
        for url in self.both_forms("/ows"):
            result = run("ogrinfo", "-q", "-geom=NO", f"WFS:{url}", "ms:countries")
            self.assertEqual(result.stdout.count("OGRFeature"), 177, result.stderr)
            self.assertNotIn("401 ", (self.folder / "access.log").read_text())

    def test_without_the_recipe_the_key_is_lost(self):
        self.start(recipe="")
        url, _ = self.both_forms("/wmts.xml")
        self.assertNotEqual(self.draw(f"WMTS:{url},zoom_level=1").returncode, 0)
        self.assertIn("401 unauthenticated", (self.folder / "access.log").read_text())


if __name__ == "__main__":
    unittest.main()
