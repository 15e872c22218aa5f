"""Real clients, which are given one URL and follow those that the server gives them."""

import unittest

from osgeo import gdal, ogr
from owslib.wfs import WebFeatureService
from owslib.wms import WebMapService

from mapserver_case import KEY, PLACES, MapserverCase, Site, policy, write_mapfile


class Clients(MapserverCase):
    def start(self, **cost):
        self.site = Site(self.enterContext, '"wfs_maxfeatures" "400"')
        self.site.write_policy(policy(**cost))
        self.server = self.site.start(directives='set $args "$args&base=$fastcgi_script_name";')
        self.url = f"{self.server.url}/k/{KEY}/ows"

    def check_billed(self, at_least):
        """No request was turned away, and the bill is the consumer's."""
        _, billed = self.balance()
        self.assertGreaterEqual(billed, at_least)
        statuses = {line.split()[8] for line in self.server.logged(2)}
        self.assertEqual(statuses, {"200"})

    def test_gdal_wms(self):
        self.start()
        layers = gdal.Open(f"WMS:{self.url}?SERVICE=WMS&REQUEST=GetCapabilities").GetSubDatasets()
        name = next(name for name, _ in layers if "LAYERS=countries" in name)
        picture = gdal.Translate("", name.replace("&LAYERS", "&FORMAT=image/png&LAYERS"),
                                 format="MEM", width=64, height=64, projWin=[9, 48, 11, 46])
        self.assertEqual(picture.ReadRaster(32, 32, 1, 1)[:3], bytes([0, 160, 0]))
        self.check_billed(at_least=16)

    def test_gdal_wfs(self):
        self.start()
        source = ogr.Open(f"WFS:{self.url}?VERSION=2.0.0")
        self.assertEqual(sum(1 for _ in source.GetLayerByName("ms:places")), PLACES)
        self.check_billed(at_least=PLACES / 10)

    def test_gdal_oapif(self):
        self.start()
        write_mapfile(self.site.mapfile,
                      f'"oga_onlineresource" "{self.server.url}%base%/main/ogcapi"')
        source = gdal.OpenEx(f"OAPIF:{self.url}/main/ogcapi", open_options=["PAGE_SIZE=300"])
        self.assertEqual(sum(1 for _ in source.GetLayerByName("places")), PLACES)
        self.check_billed(at_least=PLACES / 10)

    def test_owslib(self):
        self.start()
        picture = WebMapService(self.url, "1.3.0").getmap(
            ["base"], srs="EPSG:4326", bbox=(0, 40, 20, 60), size=(512, 512), format="image/png")
        self.assertEqual((picture.read()[:4], picture.info()["X-Quota-Cost"]), (b"\x89PNG", "8"))
        features = WebFeatureService(self.url, "2.0.0").getfeature(["ms:places"], maxfeatures=30)
        self.assertEqual(features.read().count(b"<wfs:member>"), 30)
        self.check_billed(at_least=11)

    def test_a_key_in_the_query_is_handed_back_by_substitution(self):
        self.start()
        write_mapfile(self.site.mapfile, f'"ows_onlineresource" "{self.server.url}/ows?key=%key%"')
        service = WebMapService(f"{self.server.url}/ows?key={KEY}", "1.3.0")
        service.getmap(["base"], srs="EPSG:4326", bbox=(0, 40, 20, 60), size=(512, 512),
                       format="image/png")
        self.check_billed(at_least=9)

    def test_a_client_shows_why_it_was_refused(self):
        self.start(max_cost=3)
        with self.assertRaisesRegex(Exception, "It costs 8, and the ceiling is 3"):
            WebMapService(self.url, "1.3.0").getmap(
                ["base"], srs="EPSG:4326", bbox=(0, 40, 20, 60), size=(512, 512),
                format="image/png")


if __name__ == "__main__":
    unittest.main()
