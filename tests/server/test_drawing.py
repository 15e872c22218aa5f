"""The tiles show the data."""

import unittest

from osgeo import gdal

from pictures import (CLEAR, SEA, Picture, colour_at, is_land, lon_lat, write_quadrants,
                      write_vector)
from server_case import OPEN_POLICY, ServerCase

RED, GREEN, BLUE, GREY = (200, 0, 0), (0, 200, 0), (0, 0, 200), (90, 90, 90)
UTM_33N = 32633
UTM_BOX = (390_000, 5_810_000, 394_000, 5_814_000)
UTM_QUARTERS = [lon_lat(UTM_33N, x, y) for y in (5_813_000, 5_811_000) for x in (391_000, 393_000)]


class SampleMap(ServerCase):
    def test_land_and_sea_are_where_they_belong_at_every_depth(self):
        server = self.serve(OPEN_POLICY)
        for z in (0, 3, 10, 20, 30):
            with self.subTest(z=z):
                self.assertTrue(is_land(colour_at(server, -52, -8, z)), "Brazil")
                self.assertEqual(colour_at(server, -37, 37, z), SEA, "the Atlantic")

    def test_the_antimeridian_and_the_pole(self):
        server = self.serve(OPEN_POLICY)
        land = {"Chukotka, west": (178, 67), "Chukotka, east": (-178, 67),
                "Antarctica": (50, -84.95), "Antarctica, west": (-100, -84.95)}
        sea = {"level with Chukotka": (-5, 67), "level with Fiji": (-20, -16.4),
               "level with Wrangel Island": (5, 71.2), "Ross Sea": (-175, -72)}
        for name, place in land.items():
            self.assertTrue(is_land(colour_at(server, *place, 4)), name)
        for name, place in sea.items():
            self.assertEqual(colour_at(server, *place, 4), SEA, name)

    def test_a_double_density_tile_shows_the_same_place(self):
        server = self.serve(OPEN_POLICY)
        plain = Picture(server.get("/tiles/0/0/0.png").body)
        double = Picture(server.get("/tiles/0/0/0@2x.png").body)
        self.assertEqual((plain.format, plain.size, double.size), ("PNG", (256, 256), (512, 512)))
        self.assertTrue(is_land(plain.at(91, 133)))
        self.assertEqual(double.at(182, 266), plain.at(91, 133))

    def test_there_is_no_tile_off_the_grid(self):
        server = self.serve(OPEN_POLICY)
        for target in ("/tiles/1/2/0.png", "/tiles/1/0/-1.png", "/tiles/0/0/0@3x.png"):
            self.assertEqual(server.get(target).status, 404, target)
        self.assertEqual(server.get("/tiles/31/0/0.png").status, 400)


class VectorData(ServerCase):
    def serve_shapes(self, code, *geometries):
        return self.serve(OPEN_POLICY, write_vector(self.folder / "data.gpkg", code, *geometries))

    def test_areas_holes_lines_and_points_in_a_national_grid(self):
        server = self.serve_shapes(
            27700,
            "POLYGON((530000 180000,534000 180000,534000 184000,530000 184000,530000 180000),"
            "(531000 181000,532000 181000,532000 182000,531000 182000,531000 181000))",
            "LINESTRING(536000 180000,536000 184000)", "POINT(538000 182000)",
            "CURVEPOLYGON(CIRCULARSTRING(540000 182000,542000 182000,540000 182000))",
            "POLYGON EMPTY", None)

        def opacity(x, y):
            return colour_at(server, *lon_lat(27700, x, y), 12)[3]

        self.assertEqual(opacity(533000, 183000), 255, "area")
        self.assertEqual(opacity(531500, 181500), 0, "hole")
        self.assertGreater(opacity(536000, 182000), 0, "line")
        self.assertEqual(opacity(537000, 182000), 0, "between")
        self.assertEqual(opacity(538000, 182000), 255, "point")
        self.assertEqual(opacity(541000, 182500), 255, "circle")

    def test_an_edge_is_in_place_to_a_millimetre_at_zoom_30(self):
        server = self.serve_shapes(4326, "POLYGON((10.1 40,20 40,20 50,10.1 50,10.1 40))")
        self.assertEqual(colour_at(server, 10.1 + 1e-8, 45, 30)[3], 255)
        self.assertEqual(colour_at(server, 10.1 - 1e-8, 45, 30), CLEAR)

    def test_a_wide_area_does_not_take_the_short_way_round(self):
        server = self.serve_shapes(4326, "POLYGON((-150 0,150 0,150 20,-150 20,-150 0))")
        self.assertEqual(colour_at(server, 0, 10, 2)[3], 255)
        self.assertEqual(colour_at(server, 170, 10, 2), CLEAR)

    def test_a_pacific_projection_crosses_the_antimeridian(self):
        server = self.serve_shapes(3832, "POLYGON((2e6 0,5e6 0,5e6 2e6,2e6 2e6,2e6 0))")
        self.assertEqual([colour_at(server, lon, 10, 2)[3] for lon in (175, -175, 0)],
                         [255, 255, 0])

    def test_a_ring_around_the_pole(self):
        server = self.serve_shapes(
            3031, "POLYGON((-2e6 -2e6,2e6 -2e6,2e6 2e6,-2e6 2e6,-2e6 -2e6),"
                  "(8e5 8e5,8e5 -8e5,-8e5 -8e5,-8e5 8e5,8e5 8e5))")
        for lon in (-170, -90, 0, 90, 170):
            self.assertEqual([colour_at(server, lon, lat, 2)[3] for lat in (-60, -76, -84)],
                             [0, 255, 0], lon)


class RasterData(ServerCase):
    def quarters(self, values, z=13, **options):
        path = write_quadrants(self.folder / "data.tif", UTM_33N, UTM_BOX, values, **options)
        self.server = self.serve(OPEN_POLICY, path)
        return [colour_at(self.server, *place, z) for place in UTM_QUARTERS]

    def test_colours_in_a_projection_at_every_depth(self):
        colours = [RED, GREEN, BLUE, GREY]
        for z in (9, 13, 22, 30):
            with self.subTest(z=z):
                self.assertEqual(self.quarters(colours, z), [(*rgb, 255) for rgb in colours])
        for z in (0, 1, 13):
            self.assertEqual(colour_at(self.server, -100, 40, z), CLEAR)
            self.assertEqual(colour_at(self.server, 100, 40, z), CLEAR)

    def test_alpha(self):
        found = self.quarters([(*RED, 255), (*GREEN, 0), (*BLUE, 255), (*GREY, 255)],
                              options=["PHOTOMETRIC=RGB", "ALPHA=YES"])
        self.assertEqual(found, [(*RED, 255), CLEAR, (*BLUE, 255), (*GREY, 255)])

    def test_a_colour_table(self):
        found = self.quarters([(2,), (1,), (0,), (3,)], table=[RED, GREEN, BLUE], nodata=3)
        self.assertEqual(found, [(*BLUE, 255), (*GREEN, 255), (*RED, 255), CLEAR])

    def test_heights_are_stretched_and_gaps_are_clear(self):
        found = self.quarters([(-100,), (900,), (100,), (-9999,)], kind=gdal.GDT_Float32,
                              nodata=-9999)
        self.assertEqual(found, [(0, 0, 0, 255), (255, 255, 255, 255), (51, 51, 51, 255), CLEAR])

    def test_longitudes_from_0_to_360(self):
        path = write_quadrants(self.folder / "world.tif", 4326, (0, -90, 360, 90),
                               [RED, GREEN, BLUE, GREY])
        server = self.serve(OPEN_POLICY, path)
        for z in (0, 4):
            self.assertEqual(colour_at(server, 90, 45, z), (*RED, 255))
            self.assertEqual(colour_at(server, -90, -45, z), (*GREY, 255))


class UnusableData(ServerCase):
    def test_the_message_names_the_cause(self):
        self.write_policy(OPEN_POLICY)
        cases = {
            "No such file": self.folder / "absent.tif",
            "gdal_translate -a_srs": write_quadrants(self.folder / "a.tif", 0, UTM_BOX, [RED] * 4),
            "ogr2ogr -a_srs": write_vector(self.folder / "a.gpkg", 0, "POINT(530000 180000)"),
            "nothing to draw": write_vector(self.folder / "empty.gpkg", 4326),
        }
        for cause, dataset in cases.items():
            status, output = self.failure_to_start("--policy", self.policy_file, dataset)
            self.assertEqual(status, 1)
            self.assertIn(cause, output)


if __name__ == "__main__":
    unittest.main()
