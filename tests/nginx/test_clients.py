"""GDAL, which gives up at a 429, finishes through a small bucket."""

import subprocess
import unittest

from support import limited_map
from support.limited_map import HALF_WORLD
from support.processes import DEADLINE

WINDOW = f"""<DataWindow><UpperLeftX>-{HALF_WORLD}</UpperLeftX><UpperLeftY>{HALF_WORLD}</UpperLeftY>
<LowerRightX>{HALF_WORLD}</LowerRightX><LowerRightY>-{HALF_WORLD}</LowerRightY>{{}}</DataWindow>
<BlockSizeX>256</BlockSizeX><BlockSizeY>256</BlockSizeY><MaxConnections>8</MaxConnections>"""


def run(*command):
    subprocess.run([*command, "--config", "GDAL_HTTP_PROXY", "", "-q"], check=True,
                   timeout=DEADLINE)


def translate(source, folder):
    run("gdal_translate", "-of", "ENVI", "--config", "GDAL_ENABLE_WMS_CACHE", "NO", source,
        folder / "map")
    return (folder / "map").read_bytes()


def xyz(site, folder):
    levels = "<TileLevel>2</TileLevel><TileCountX>1</TileCountX><TileCountY>1</TileCountY>"
    return translate(f"""<GDAL_WMS><Service name="TMS">
        <ServerUrl>{site.url}/tiles/${{z}}/${{x}}/${{y}}.png</ServerUrl></Service>
        {WINDOW.format(levels + "<YOrigin>top</YOrigin>")}</GDAL_WMS>""", folder)


def wms(site, folder):
    return translate(f"""<GDAL_WMS><Service name="WMS"><ServerUrl>{site.url}/ows?</ServerUrl>
        <SRS>EPSG:3857</SRS><ImageFormat>image/png</ImageFormat><Layers>countries</Layers></Service>
        {WINDOW.format("<SizeX>1024</SizeX><SizeY>1024</SizeY>")}</GDAL_WMS>""", folder)


def wmts(site, folder):
    return translate(f"WMTS:{site.url}/wmts.xml,zoom_level=2", folder)


def paged_wfs(site, folder):
    run("ogr2ogr", "-f", "CSV", "-lco", "GEOMETRY=AS_WKT", "--config", "OGR_WFS_PAGE_SIZE", "20",
        folder / "countries.csv", f"WFS:{site.url}/ows?VERSION=2.0.0", "ms:countries")
    return (folder / "countries.csv").read_bytes()


class Gdal(limited_map.LimitedMapCase):
    def test_xyz(self):
        self.check_client_finishes(xyz, 16)

    def test_wms(self):
        self.check_client_finishes(wms, 16)

    def test_wmts(self):
        self.check_client_finishes(wmts, 16)

    def test_paged_wfs(self):
        self.check_client_finishes(paged_wfs, 17)

    def test_without_waiting_it_fails(self):
        with self.assertRaises(subprocess.CalledProcessError):
            self.run_client(xyz, anonymous={"rate": "1/minute", "burst": self.burst})


if __name__ == "__main__":
    unittest.main()
