"""A real map behind a bucket that is far smaller than a client's job."""

import re
import tempfile
import time
import unittest
from contextlib import ExitStack
from pathlib import Path
from typing import Callable

from support.pooled_site import Site
from support.stock_mapserver import start_mapserver

HALF_WORLD = 20037508.3427892

TILE_MATRIX = f"""<TileMatrix><ows:Identifier>{{z}}</ows:Identifier>
<ScaleDenominator>{{scale}}</ScaleDenominator>
<TopLeftCorner>-{HALF_WORLD} {HALF_WORLD}</TopLeftCorner>
<TileWidth>256</TileWidth><TileHeight>256</TileHeight>
<MatrixWidth>{{size}}</MatrixWidth><MatrixHeight>{{size}}</MatrixHeight></TileMatrix>"""

WMTS_CAPABILITIES = """<Capabilities xmlns="http://www.opengis.net/wmts/1.0" version="1.0.0"
xmlns:ows="http://www.opengis.net/ows/1.1"><Contents>
<Layer><ows:Identifier>countries</ows:Identifier><Format>image/png</Format>
<Style isDefault="true"><ows:Identifier>default</ows:Identifier></Style>
<TileMatrixSetLink><TileMatrixSet>mercator</TileMatrixSet></TileMatrixSetLink>
<ResourceURL format="image/png" resourceType="tile"
template="{url}/tiles/{{TileMatrix}}/{{TileCol}}/{{TileRow}}.png"/></Layer>
<TileMatrixSet><ows:Identifier>mercator</ows:Identifier>
<ows:SupportedCRS>urn:ogc:def:crs:EPSG::3857</ows:SupportedCRS>{matrices}</TileMatrixSet>
</Contents></Capabilities>"""

LOCATIONS = r"""
location = /wmts.xml {{ tilegate off; root .; }}
location /tiles/ {{
    rewrite ^/tiles/(\d+)/(\d+)/(\d+)\.png$
            /ows?mode=tile&tilemode=gmap&layers=countries&tile=$2%20$3%20$1?;
}}
location /ows {{ {mapserver} }}
"""

Client = Callable[[Site, Path], bytes]
"""Fetches a map from the site, may keep files in the folder, and returns its result."""


def write_wmts_capabilities(site: Site) -> None:
    matrices = "".join(TILE_MATRIX.format(z=z, scale=559082264.0287178 / 2**z, size=2**z)
                       for z in range(4))
    (site.folder / "wmts.xml").write_text(WMTS_CAPABILITIES.format(url=site.url, matrices=matrices))


class LimitedMapCase(unittest.TestCase):
    """The site has XYZ tiles at /tiles, WMS and WFS at /ows, and WMTS capabilities at /wmts.xml."""

    rate = 16
    burst = 2

    def run_client(self, client: Client, **settings: object) -> tuple[bytes, float, list[str]]:
        """Returns its result, its seconds and the access log. 256 x 256 pixels cost 1."""
        policy: dict[str, object] = {
            "pools": [{"name": "mapserver", "slots": 2, "reserve": 0}], "pool": "mapserver",
            "cost": {"zoom_weights": "flat", "features_per_unit": 10, "max_features": 1000},
            "domains": [{"name": "map", "channels": [
                {"name": "tiles", "url_path": "/tiles/{z}/{x}/{y}.png"},
                {"name": "ows", "url_path": "/ows", "protocol": "ows"}]}], **settings}
        with tempfile.TemporaryDirectory() as name, ExitStack() as running:
            folder = Path(name)
            mapserver = start_mapserver(folder, running, 2)
            site = Site(folder, running, policy, LOCATIONS.format(mapserver=mapserver), workers=2)
            write_wmts_capabilities(site)
            began = time.monotonic()
            result = client(site, folder)
            seconds = time.monotonic() - began
            log = (folder / "access.log").read_text().splitlines()
        return result, seconds, log

    def check_client_finishes(self, client: Client, units: int) -> None:
        """Its job must cost at least that many units."""
        unlimited, _, _ = self.run_client(client, anonymous={"rate": 10**6, "burst": 10**6})
        result, seconds, log = self.run_client(
            client, anonymous={"rate": self.rate, "burst": self.burst, "overdraft": 100},
            max_wait="20s")
        print(f"{len(log)} requests in {seconds:.1f} s")
        self.assertGreater(len(set(unlimited)), 2, "the result is blank")
        self.assertEqual([line for line in log if not line.startswith("200")], [])
        self.assertTrue(result == unlimited, "the result differs from that with no limit")
        self.assertGreaterEqual(seconds, (units - self.burst) / self.rate)
        self.assertTrue(any(re.match(r"200 allowed [1-9]", line) for line in log), "nothing waited")
