"""A key in a request's URL is in the URLs that the response announces."""

import re
import unittest

from osgeo import gdal, ogr
from owslib.wfs import WebFeatureService

from mapserver_case import KEY, PLACES, MapserverCase, Site, policy, write_mapfile


class KeysInUrls(MapserverCase):
    def setUp(self):
        self.site = Site(self.enterContext)
        content = policy()
        del content["domains"][0]["channels"][0]
        self.site.write_policy({**content, "identity": {"path_prefix": "/k/{key}"}})
        self.server = self.site.start(directives="rewrite ^/k/[^/]+(/.*)$ $1 break;")
        self.urls = [f"{self.server.url}/ows?key={KEY}", f"{self.server.url}/k/{KEY}/ows?"]

    def announced(self, target):
        body = self.server.get(f"{target}&REQUEST=GetCapabilities").body.decode()
        return set(re.findall(r'<(?:ows:Get|Get><OnlineResource)[^>]*href="([^"]*)"', body))

    def tearDown(self):
        self.assertEqual({line.split()[8] for line in self.server.logged(1)}, {"200"})

    def test_gdal_wms(self):
        for url in self.urls:
            name = next(name for name, _ in gdal.Open(f"WMS:{url}").GetSubDatasets()
                        if "LAYERS=countries" in name)
            picture = gdal.Translate("", name.replace("&LAYERS", "&FORMAT=image/png&LAYERS"),
                                     format="MEM", width=64, height=64, projWin=[9, 48, 11, 46])
            self.assertEqual(picture.ReadRaster(32, 32, 1, 1)[:3], bytes([0, 160, 0]))

    def test_wfs_clients(self):
        for url in self.urls:
            source = ogr.Open(f"WFS:{url}")
            self.assertEqual(sum(1 for _ in source.GetLayerByName("ms:places")), PLACES)
        features = WebFeatureService(self.urls[1], "2.0.0").getfeature(["ms:places"], maxfeatures=3)
        self.assertEqual(features.read().count(b"<wfs:member>"), 3)

    def test_the_links_of_an_ogc_api_keep_the_prefix(self):
        write_mapfile(self.site.mapfile,
                      f'"oga_onlineresource" "{self.server.url}/ows/main/ogcapi"')
        source = gdal.OpenEx(f"OAPIF:{self.server.url}/k/{KEY}/ows/main/ogcapi",
                             open_options=["PAGE_SIZE=300"])
        self.assertEqual(sum(1 for _ in source.GetLayerByName("places")), PLACES)

    def test_the_mapfiles_own_url_gets_the_key_and_keeps_none_for_the_next_caller(self):
        write_mapfile(self.site.mapfile, '"ows_onlineresource" "https://maps.example/a?b=c"')
        for service in ("WMS", "WFS", "WFS&VERSION=1.1.0", "WCS&VERSION=1.0.0"):
            self.assertEqual(self.announced(f"/ows?key={KEY}&SERVICE={service}"),
                             {f"https://maps.example/a?key={KEY}&amp;b=c&amp;"})
            self.assertEqual(self.announced(f"/k/{KEY}/ows?SERVICE={service}"),
                             {f"https://maps.example/k/{KEY}/a?b=c&amp;"})
            self.assertNotIn(KEY.encode(),
                             self.ask(f"/ows?SERVICE={service}&REQUEST=GetCapabilities").body)


if __name__ == "__main__":
    unittest.main()
