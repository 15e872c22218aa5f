"""A price follows what MapServer reads from the request and from its mapfile."""

import struct
import unittest

from mapserver_case import (CAPABILITIES, ITEMS, PLACES, WCS, WFS, MapserverCase, Site, cost,
                            get_map, policy, write_mapfile)

FORM = {"Content-Type": "application/x-www-form-urlencoded"}
RIVERS = 'LAYER NAME "rivers" GROUP "base" TYPE LINE STATUS OFF DATA "countries" END'


def png_size(response):
    return struct.unpack(">II", response.body[16:24])


def query_of(target):
    return target.partition("?")[2]


class WhatMapServerParsed(MapserverCase):
    @classmethod
    def setUpClass(cls):
        cls.server = Site(cls.enterClassContext).start()

    def check_large_map(self, response):
        self.assertEqual((png_size(response), cost(response)), ((1024, 1024), 16))

    def check_refused(self, response, parameter):
        self.assertEqual(response.status, 400)
        self.assertIn(parameter, response.body.upper())

    def test_cookies_are_parameters(self):
        cookie = {"Cookie": query_of(get_map(pixels=1024)).replace("&", "; ")}
        self.check_large_map(self.ask("/ows?SERVICE=WMS", cookie))
        self.assertEqual(cost(self.ask(CAPABILITIES, cookie)), 16)  # The dearer of the two.
        self.check_refused(self.ask(get_map(), {"Cookie": "WIDTH=2048"}), b"WIDTH")
        self.assertEqual(cost(self.ask(get_map(), {"Cookie": "theme=dark"})), 1)

    def test_duplicates_must_agree(self):
        self.check_large_map(self.ask(get_map(pixels=1024) + "&width=1024"))
        self.check_refused(self.ask(get_map() + "&WIDTH=2048"), b"WIDTH")
        self.check_refused(self.ask(f"/ows?{WFS}&COUNT=1&COUNT=999"), b"COUNT")

    def test_decoding_is_mapservers(self):
        self.check_large_map(self.ask(get_map(pixels=1024).replace("WIDTH=", "WIDTH%3D")))
        self.check_large_map(self.ask(get_map(pixels=1024).replace("WIDTH=1024", "WIDTH=1024%00")))
        self.check_refused(self.ask(get_map(pixels="1024px")), b"WIDTH")

    def test_a_body_hides_nothing(self):
        large = get_map(pixels=1024)
        self.check_large_map(self.ask("/ows", FORM, method="POST", body=query_of(large).encode()))
        beside = self.ask(large, {"Content-Type": "text/xml"}, method="POST",
                          body=b'<GetCapabilities service="WMS"/>')
        self.assertEqual(png_size(beside), (1024, 1024))
        self.assertGreaterEqual(cost(beside), 16)

    def test_a_cgi_mode_overrides_a_request(self):
        response = self.ask(CAPABILITIES + "&mode=map&layers=countries&mapsize=1024+1024")
        self.assertEqual(png_size(response), (1024, 1024))
        self.assertGreaterEqual(cost(response), 16)

    def test_the_parameters_decide_unless_the_path_names_the_api(self):
        # MapServer 8.0 ignores a path of one segment, and 8.4 takes it for the name of a map.
        self.check_large_map(self.ask("/ows/main?" + query_of(get_map(pixels=1024))))
        page = self.ask(ITEMS + "&limit=500&SERVICE=WMS&REQUEST=GetCapabilities")
        self.assertEqual((len(page.json()["features"]), cost(page)), (500, 50))

    def test_a_request_past_the_limits_is_not_parsed(self):
        self.assertEqual(self.ask(get_map() + "&a=1" * 300).status, 414)
        self.assertEqual(self.ask("/ows", FORM, method="POST", body=b"a" * 2**21).status, 413)


class WhatTheMapfileSays(MapserverCase):
    cgi = False

    def start(self, metadata="", **cost_settings):
        self.site = Site(self.enterContext, metadata)
        self.site.write_policy(policy(**cost_settings))
        self.server = self.site.start(cgi=self.cgi)

    def costs(self, *targets):
        return [cost(self.ask(target)) for target in targets]

    def test_groups_and_the_maps_name_cost_their_layers(self):
        self.start()
        names = ("countries", "base", "terrain", "atlas", "ATLAS", "base,relief")
        self.assertEqual(self.costs(*map(get_map, names)), [1, 2, 1, 3, 3, 3])
        self.assertEqual(self.costs("/ows?mode=map&layers=all&mapsize=256+256"), [3])

    def test_a_cap_bounds_its_own_service(self):
        self.start('"wfs_maxfeatures" "200" "oga_max_limit" "50"')
        everything = self.ask(f"/ows?{WFS}&OUTPUTFORMAT=geojson")
        page = self.ask(ITEMS + f"&limit={PLACES}")
        found = [(len(each.json()["features"]), cost(each)) for each in (everything, page)]
        self.assertEqual(found, [(200, 20), (50, 5)])

    def test_a_box_beside_the_layer_costs_the_least(self):
        self.start('"wfs_maxfeatures" "200"')
        boxes = ("40,0,50,10,urn:ogc:def:crs:EPSG::4326", "-50,0,-40,10,urn:ogc:def:crs:EPSG::4326")
        self.assertEqual(self.costs(*(f"/ows?{WFS}&BBOX={box}" for box in boxes)), [20, 1])

    def test_a_coverage_costs_its_own_pixels(self):
        self.start()
        # 1024 x 1024 pixels are 16 tiles, and a part of a tile is rounded up.
        whole, half = self.costs(f"/ows?{WCS}", f"/ows?{WCS}&SCALEFACTOR=0.5")
        self.assertIn((whole, half), [(16, 4), (17, 5)])

    def test_the_policys_entries_win(self):
        self.start('"wfs_maxfeatures" "200"', max_features=70,
                   layers={"Countries": {"factor": 5}, "terrain": {"members": ["base"]}})
        self.assertEqual(self.costs(f"/ows?{WFS}", get_map("base"), get_map("terrain")), [7, 6, 6])

    def test_an_edit_of_the_mapfile_or_of_what_it_includes_counts_at_once(self):
        self.start()
        self.assertEqual(self.costs(*[get_map("base")] * 4), [2] * 4)
        included = self.site.folder / "more.map"
        included.write_text(RIVERS)
        write_mapfile(self.site.mapfile, layers='INCLUDE "more.map"')
        self.assertEqual(self.costs(*[get_map("base")] * 4), [3] * 4)
        included.write_text(RIVERS + "\n" + RIVERS.replace("rivers", "canals"))
        self.assertEqual(self.costs(*[get_map("base")] * 4), [4] * 4)

    def test_each_mapfile_has_its_own_prices(self):
        self.site = Site(self.enterContext)
        other = write_mapfile(self.site.folder / "other.map", layers=RIVERS)
        self.server = self.site.start(cgi=self.cgi, config={"MS_MAP_PATTERN": "other"})
        targets = [get_map("base") + choice for choice in ("", f"&map={other}", "&map=main")]
        self.assertEqual(self.costs(*targets), [2, 3, 2])


class WhatTheMapfileSaysUnderCgi(WhatTheMapfileSays):
    cgi = True


if __name__ == "__main__":
    unittest.main()
