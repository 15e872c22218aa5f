"""Real maps work with the policy that `init` writes, even for a caller with no key."""

import unittest

from cli_test_case import CliTestCase


def world_map(width, height, layers):
    return (f"/ows?SERVICE=WMS&VERSION=1.3.0&REQUEST=GetMap&LAYERS={layers}&CRS=EPSG:4326"
            f"&BBOX=-90,-180,90,180&WIDTH={width}&HEIGHT={height}&FORMAT=image/png")


class StarterPolicy(CliTestCase):
    def costs_of_allowed(self, targets):
        decisions = self.decisions({"ip": "192.0.2.1", "target": target} for target in targets)
        self.assertEqual([each["outcome"] for each in decisions], ["allowed"] * len(targets))
        return [each["cost"] for each in decisions]

    def test_draws_no_warning(self):
        self.assert_holds(self.as_json("check", "--strict", "policy.yaml"), ok=True, warnings=[])

    def test_serves_100_cold_tiles_at_once_at_any_zoom(self):
        paths = [f"/tiles/{layer}{z}/0/0{scale}.png"
                 for z in range(31) for scale in ("", "@2x") for layer in ("", "roads/")]
        decisions = self.decisions({"ip": f"192.0.2.{i}", "target": path}
                                   for i, path in enumerate(paths) for _ in range(100))
        self.assertEqual(len(decisions), 100 * len(paths))
        self.assertEqual({each["outcome"] for each in decisions}, {"allowed"})
        self.assertEqual(max(each["cost"] for each in decisions), 256)

    def test_serves_a_run_of_full_hd_maps(self):
        self.assertEqual(self.costs_of_allowed([world_map(1920, 1080, "a")] * 10), [2025] * 10)

    def test_serves_an_a3_print(self):
        self.assertEqual(self.costs_of_allowed([world_map(4961, 3508, "a")]), [16996])
        self.costs_of_allowed([world_map(4961, 3508, "a,b,c,d")])

    def test_serves_a_paged_download(self):
        wfs = "/ows?SERVICE=WFS&VERSION=2.0.0&REQUEST=GetFeature&TYPENAMES=roads"
        pages = [f"{wfs}&COUNT=1000&STARTINDEX={1000 * i}" for i in range(500)]
        pages += [f"/ogcapi/collections/roads/items?limit=1000&offset={i}000" for i in range(500)]
        costs = self.costs_of_allowed(pages + [wfs + "&RESULTTYPE=hits", wfs])
        self.assertEqual(costs, [10] * 1000 + [64, 100])

    def test_stops_a_crawler(self):
        decisions = self.decisions([{"ip": "192.0.2.1", "target": "/tiles/0/0/0.png"}] * 1500)
        self.assert_holds(decisions[1000], outcome="allowed", wait_ms=4064)
        self.assertEqual(decisions[-1]["outcome"], "rate_limited")

    def test_refuses_no_viewer_on_a_high_density_screen(self):
        self.tilegate("simulate", "--policy", "policy.yaml", "--load", "viewer,count=20,scale=2",
                      "--expect", "refused == 0")


if __name__ == "__main__":
    unittest.main()
