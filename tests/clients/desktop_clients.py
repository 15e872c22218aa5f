"""QGIS and MapCache finish through a small bucket. tests/clients/run starts it."""

import os
import subprocess
import sys
import unittest
from pathlib import Path

from osgeo import gdal

from support import limited_map

MAPCACHE = """<mapcache>
  <cache name="disk" type="disk"><base>{folder}/seeded</base></cache>
  <source name="map" type="wms">
    <getmap><params><FORMAT>image/png</FORMAT><LAYERS>countries</LAYERS></params></getmap>
    <http><url>{url}/ows?</url></http>
  </source>
  <tileset name="map"><source>map</source><cache>disk</cache><grid>GoogleMapsCompatible</grid>
    <format>PNG</format><metatile>2 2</metatile></tileset>
  <locker type="disk"><directory>{folder}</directory></locker>
</mapcache>"""


def seed(site, folder):
    (folder / "mapcache.xml").write_text(MAPCACHE.format(folder=folder, url=site.url))
    subprocess.run(["mapcache_seed", "-q", "-c", folder / "mapcache.xml", "-t", "map", "-z", "0,3",
                    "-n", "4"], check=True, timeout=300)
    return b"".join(tile.read_bytes() for tile in sorted(folder.glob("seeded/**/*.png")))


def qgis_print(site, folder):
    subprocess.run(
        [sys.executable, Path(__file__).with_name("qgis_print.py"),
         f"type=xyz&url={site.url}/tiles/{{z}}/{{x}}/{{y}}.png", folder / "print.png"],
        env={**os.environ, "HOME": str(folder), "XDG_RUNTIME_DIR": str(folder),
             "QT_QPA_PLATFORM": "offscreen"}, check=True, timeout=300)
    return bytes(gdal.Open(str(folder / "print.png")).ReadRaster())


class DesktopClients(limited_map.LimitedMapCase):
    rate = 4

    def test_mapcache_seed(self):
        self.check_client_finishes(seed, 80)

    def test_qgis_print(self):
        self.check_client_finishes(qgis_print, 100)


if __name__ == "__main__":
    unittest.main()
