"""docs/guides/choosing-limits.md, on the log of a real nginx and the times of a real MapServer."""

import json
import random
import subprocess
import unittest

from osgeo import gdal

from mapserver_case import KEY, Site, policy, write_shapes
from support.processes import program

LOG_FORMAT = ('$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent '
              '"$http_referer" "$http_user_agent" urt=$upstream_response_time')
LAYERS = """
LAYER NAME "streets" TYPE LINE STATUS OFF DATA "streets" PROJECTION "init=epsg:3857" END
  CLASS STYLE COLOR 40 40 40 WIDTH 1.5 END END END
LAYER NAME "ortho" TYPE RASTER STATUS OFF DATA "ortho.tif" PROJECTION "init=epsg:3857" END END"""
CITY = 20_000  # Metres across, from the origin.
ZOOMS = (4, 8, 10, 12, 14, 16)


def write_city(folder):
    dice = random.Random(1)
    starts = [(dice.uniform(0, CITY), dice.uniform(0, CITY)) for _ in range(40_000)]
    write_shapes(folder / "streets.shp", [
        f"LINESTRING ({x} {y}, {x + dice.uniform(-300, 300)} {y + dice.uniform(-300, 300)})"
        for x, y in starts])
    gdal.OpenEx(str(folder / "streets.shp"), gdal.OF_UPDATE).ExecuteSQL(
        "CREATE SPATIAL INDEX ON streets")
    ortho = gdal.GetDriverByName("GTiff").Create(str(folder / "ortho.tif"), 2048, 2048,
                                                 options=["TILED=YES"])
    ortho.SetGeoTransform((0, CITY / 2048, 0, CITY, 0, -CITY / 2048))
    ortho.WriteRaster(0, 0, 2048, 2048, dice.randbytes(2048 * 2048))
    ortho.BuildOverviews("AVERAGE", [2, 4, 8, 16])


def tile_in_the_city(dice, layer, zoom):
    half = 20_037_508.34 / 2**zoom
    x, y = (dice.uniform(0.4, 0.6) * CITY for _ in range(2))
    return (f"/ows?SERVICE=WMS&VERSION=1.3.0&REQUEST=GetMap&STYLES=&CRS=EPSG:3857&LAYERS={layer}"
            f"&BBOX={x - half},{y - half},{x + half},{y + half}&WIDTH=256&HEIGHT=256"
            "&FORMAT=image/png")


def browsing(seed):
    dice = random.Random(seed)
    targets = [tile_in_the_city(dice, layer, zoom)
               for layer in ("streets", "ortho") for zoom in ZOOMS for _ in range(12)]
    dice.shuffle(targets)
    return targets


class RealTraffic(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.site = Site(cls.enterClassContext, layers=LAYERS)
        write_city(cls.site.folder)

    def serve(self, content, targets):
        """Returns the log, and the status of each request."""
        self.site.write_policy(content)
        server = self.site.start(store_url=f"file:{self.site.folder}/{self.id()}?deadline=30s",
                                 log_format=LOG_FORMAT)
        statuses = [server.get(target).status for target in targets]
        server.logged(len(targets))
        return server.access_log, statuses

    def tilegate(self, command, *arguments):
        return subprocess.run(
            [program("TILEGATE_CLI"), command, "--policy", self.site.policy_file, *arguments],
            check=True, stdout=subprocess.PIPE, text=True).stdout

    def test_a_log_simulates_to_what_was_served(self):
        rate, dearest = 100, 64
        content = policy(zoom_weights="area", max_cost=dearest)
        content["quota_tier"][0].update(rate=10_000, burst=10_000, limit=1500)
        content["anonymous"] = {"rate": rate, "burst": 400}
        keyed = [f"{target}&key={KEY}" for target in browsing(2)]
        keyed += [keyed[0].replace("=256", "=4096"), keyed[0] + "x"]
        mixed = [target for pair in zip(keyed, browsing(3) + browsing(4)) for target in pair]
        log, statuses = self.serve(content, mixed)
        decisions = [json.loads(line)
                     for line in self.tilegate("simulate", log, "--decisions").splitlines()]

        # A quota, a price and a key do not depend on the fraction of a second.
        self.assertEqual([each["status"] for each in decisions[::2]], statuses[::2])
        self.assertEqual(set(statuses[::2]), {200, 401, 422, 429})

        # A bucket does: it may have gained up to a second's tokens more or fewer.
        prices = [json.loads(line)["cost"]
                  for line in self.tilegate("price", "--requests", log).splitlines()][1::2]
        served = sum(price for price, status in zip(prices, statuses[1::2]) if status == 200)
        simulated = sum(each["cost"] for each in decisions[1::2] if each["status"] == 200)
        self.assertEqual(set(statuses[1::2]), {200, 429})
        self.assertAlmostEqual(simulated, served, delta=rate + dearest)

    def test_weights_from_one_log_predict_another_best(self):
        first, second = (
            self.serve(policy(zoom_weights="area"),
                       [f"{target}&key={KEY}" for target in browsing(seed)])[0] for seed in (5, 6))
        print(self.tilegate("calibrate", first, "--validate", second))
        result = json.loads(self.tilegate("calibrate", first, "--validate", second, "--json"))
        errors = {name: result["domains"][0]["validation"][name]["error"]
                  for name in ("fitted", "default", "flat")}
        self.assertLess(errors["fitted"], min(errors["default"], errors["flat"]))


if __name__ == "__main__":
    unittest.main()
