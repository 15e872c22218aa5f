"""The WMS, as the standard and GDAL see it."""

import subprocess
import unittest
from urllib.parse import urlencode
from xml.etree import ElementTree

from osgeo import gdal

from pictures import CLEAR, SEA, Picture, is_land, write_vector
from server_case import OPEN_POLICY, ServerCase
from support.processes import DEADLINE
from support.tile_server import consumer, policy

CAPABILITIES = "SERVICE=WMS&REQUEST=GetCapabilities"
ACME = consumer("acme", limit=10**6, limit_unit="year")


def get_map(**changes):
    parameters = {"SERVICE": "WMS", "VERSION": "1.3.0", "REQUEST": "GetMap", "LAYERS": "map",
                  "STYLES": "", "CRS": "CRS:84", "BBOX": "-60,-20,-20,0", "WIDTH": 200,
                  "HEIGHT": 100, "FORMAT": "image/png", **changes}
    return "/wms?" + urlencode({name: value for name, value in parameters.items()
                                if value is not None})


def links(response):
    return {element.get("{http://www.w3.org/1999/xlink}href")
            for element in ElementTree.fromstring(response.body).iterfind(".//{*}OnlineResource")}


class Maps(ServerCase):
    def test_every_version_and_crs_shows_brazil_left_of_the_atlantic(self):
        server = self.serve(OPEN_POLICY)
        metres = "-6679169,-2273031,-2226390,0"
        old = {"VERSION": "1.1.1", "CRS": None}
        for changes in ({}, {"CRS": "EPSG:4326", "BBOX": "-20,-60,0,-20"},
                        {"CRS": "EPSG:3857", "BBOX": metres}, {**old, "SRS": "EPSG:4326"},
                        {**old, "SRS": "CRS:84"}, {**old, "SRS": "epsg:3857", "BBOX": metres}):
            with self.subTest(**changes):
                picture = Picture(server.get(get_map(**changes)).body)
                self.assertEqual((picture.format, picture.size), ("PNG", (200, 100)))
                self.assertTrue(is_land(picture.at(40, 40)))
                self.assertEqual(picture.at(175, 40), SEA)

    def test_background_and_format(self):
        server = self.serve(OPEN_POLICY, write_vector(self.folder / "a.gpkg", 4326, "POINT(0 0)"))

        def corner(**changes):
            return Picture(server.get(get_map(**changes)).body).at(0, 0)

        self.assertEqual(corner(), (255, 255, 255, 255))
        self.assertEqual(corner(TRANSPARENT="true"), CLEAR)
        self.assertEqual(corner(BGCOLOR="0x102030"), (0x10, 0x20, 0x30, 255))
        self.assertEqual(corner(FORMAT="image/jpeg", TRANSPARENT="TRUE"), (255, 255, 255))

    def test_a_map_costs_what_its_tiles_do(self):
        server = self.serve(policy(ACME, cost={}))
        side = 2 * 20037508.342789244 / 2**12
        response = server.get(get_map(CRS="EPSG:3857", BBOX=f"0,0,{2 * side},{2 * side}",
                                      WIDTH=512, HEIGHT=512), "acme")
        tile = server.get("/tiles/12/2048/2047.png", "acme")
        self.assertEqual((response.headers["X-Quota-Cost"], tile.headers["X-Quota-Cost"]),
                         ("32", "8"))

    def test_a_garbled_name_is_not_read_as_a_size(self):
        server = self.serve(OPEN_POLICY)
        for name in ("WIDTH%00", "WIDTH%zz", "WID%54H"):
            response = server.get(get_map().replace("?", f"?{name}=2000&"))
            self.assertEqual(response.status, 400, name)

    def test_mistakes_get_exception_reports(self):
        server = self.serve(OPEN_POLICY)
        cases = [({"LAYERS": "<roads>"}, "LayerNotDefined", "LAYERS"),
                 ({"STYLES": "night"}, "StyleNotDefined", "STYLES"),
                 ({"CRS": "EPSG:27700"}, "InvalidCRS", "CRS"),
                 ({"FORMAT": "image/gif"}, "InvalidFormat", "FORMAT"),
                 ({"REQUEST": "GetLegendGraphic"}, "OperationNotSupported", "REQUEST"),
                 ({"WIDTH": 5121}, None, "WIDTH"),
                 ({"BGCOLOR": "pink"}, None, "BGCOLOR")]
        for changes, code, parameter in cases:
            with self.subTest(**changes):
                response = server.get(get_map(**changes))
                exception = ElementTree.fromstring(response.body).find("{*}ServiceException")
                self.assertEqual((response.status, exception.get("code")), (400, code))
                self.assertIn(parameter, exception.text)


class Capabilities(ServerCase):
    def test_each_version_has_its_axis_order(self):
        server = self.serve(OPEN_POLICY, write_vector(self.folder / "a.gpkg", 4326,
                                                      "LINESTRING(10 40,20 50)"))
        for version, attribute, edges in (("1.1.1", "SRS", [10, 40, 20, 50]),
                                          ("1.3.0", "CRS", [40, 10, 50, 20])):
            root = ElementTree.fromstring(server.get(f"/wms?{CAPABILITIES}&VERSION={version}").body)
            box = root.find(f".//{{*}}BoundingBox[@{attribute}='EPSG:4326']")
            self.assertEqual(root.get("version"), version)
            self.assertEqual([round(float(box.get(edge)))
                              for edge in ("minx", "miny", "maxx", "maxy")], edges)

    def test_links_keep_the_key(self):
        server = self.serve(policy(ACME, domains=[{"name": "map", "channels": [
            {"name": "plain", "url_path": "/wms", "protocol": "ows"},
            {"name": "keyed", "url_path": "/wms/{key}", "protocol": "ows"}]}]))
        self.assertEqual(links(server.get(f"/wms?key=acme&{CAPABILITIES}")),
                         {f"{server.url}/wms?key=acme&"})
        self.assertEqual(links(server.get(f"/wms/acme?{CAPABILITIES}")),
                         {f"{server.url}/wms/acme?"})

    def test_links_hold_the_callers_text_as_text(self):
        response = self.serve(OPEN_POLICY).get(
            f'/wms?{CAPABILITIES}&note="><b>',
            headers={"Host": "maps.example", "X-Forwarded-Proto": "https"})
        self.assertEqual(links(response), {'https://maps.example/wms?note="><b>&'})


class GdalClient(ServerCase):
    def translate(self, source):
        return subprocess.run(
            ["gdal_translate", "-of", "PNG", "-outsize", "360", "180", source,
             self.folder / "map.png"], capture_output=True, text=True, timeout=DEADLINE)

    def layer_from_capabilities(self, server, version):
        service = gdal.Open(f"WMS:{server.url}/wms?key=acme&{CAPABILITIES}&VERSION={version}")
        [(layer, _)] = service.GetSubDatasets()
        return layer

    def test_it_follows_the_capabilities_to_a_map(self):
        server = self.serve(policy(ACME))
        for version in ("1.1.1", "1.3.0"):
            with self.subTest(version=version):
                run = self.translate(
                    self.layer_from_capabilities(server, version) + "&FORMAT=image/png")
                self.assertEqual(run.returncode, 0, run.stderr)
                picture = Picture((self.folder / "map.png").read_bytes())
                self.assertTrue(is_land((*picture.at(180 - 52, 90 + 8), 255)))
                self.assertEqual(picture.at(180 - 37, 90 - 37)[:3], SEA[:3])

    def test_it_shows_why_it_is_refused(self):
        for version in ("1.1.1", "1.3.0"):
            with self.subTest(version=version):
                server = self.serve(policy(consumer("acme", limit=20, limit_unit="year")))
                layer = self.layer_from_capabilities(server, version)
                while server.get("/tiles/9/0/0.png", "acme").status == 200:
                    pass
                run = self.translate(layer)
                self.assertNotEqual(run.returncode, 0)
                self.assertIn("429", run.stderr)
                self.assertIn("quota_exhausted", run.stderr)


if __name__ == "__main__":
    unittest.main()
