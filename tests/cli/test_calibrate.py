"""calibrate, on logs whose response times follow a known law."""

import math
import random
import textwrap
import unittest

from cli_test_case import CliTestCase, log_line, parse_lines

CALIBRATE = ["calibrate", "--policy", "policy.yaml"]
DOMAIN = """
anonymous: {rate: 1e6, burst: 1e6}
domains:
  - name: d
    channels:
      - {name: plain, url_path: "/tiles/{z}/{x}/{y}.png"}
      - {name: tiles, url_path: "/tiles/{layers}/{z}/{x}/{y}.png"}
      - {name: ows, url_path: /ows, protocol: ows}
"""
MILLISECONDS = {"roads": {6: 300, 7: 120, 8: 40, 9: 10}, "ortho": {6: 5, 7: 5, 8: 30, 9: 60}}


def tile(layers, zoom):
    return f"/tiles/{layers}/{zoom}/0/0.png"


def get_map(layers, zoom):
    """Of four tiles."""
    side = 2 * 40075016.686 / 2**zoom
    return (f"/ows?SERVICE=WMS&VERSION=1.3.0&REQUEST=GetMap&LAYERS={layers}&CRS=EPSG:3857"
            f"&BBOX=0,0,{side},{side}&WIDTH=512&HEIGHT=512")


def timed(target, milliseconds, times=10, **fields):
    return log_line(target, more=f" {milliseconds / 1000:.3f}", **fields) * times


def lawful_log(seed):
    noise = random.Random(seed)
    return "".join(timed(target(layer, zoom), size * time * noise.uniform(0.8, 1.2), 1)
                   for layer, zooms in MILLISECONDS.items() for zoom, time in zooms.items()
                   for target, size in ((tile, 1), (get_map, 4)) for _ in range(100))


def uneven_log(seed, count):
    """Tiles, maps and features of a layer whose data is in two cities. Each request takes 3 ms."""
    dice = random.Random(seed)

    def line():
        x, y, zoom = dice.uniform(0, 16), dice.uniform(0, 16), dice.randint(12, 14)
        density = 0.05 + sum(8 * math.exp(-((x - a)**2 + (y - b)**2) / 4)
                             for a, b in ((4, 4), (11, 9)))
        side = 360 / 2**zoom
        box = f"{x},{y},{x + 2 * side},{y + 2 * side}"
        row = (1 - math.asinh(math.tan(math.radians(y))) / math.pi) * 2**(zoom - 1)
        tile_time = 40 * 2**(12 - zoom) * density
        target, work = dice.choice((
            (f"/tiles/a/{zoom}/{int((x + 180) / side)}/{int(row)}.png", tile_time),
            ("/ows?REQUEST=GetMap&VERSION=1.1.1&SRS=EPSG:4326&LAYERS=a&WIDTH=512&HEIGHT=512"
             f"&BBOX={box}", 4 * tile_time),
            ("/ows?REQUEST=GetFeature&VERSION=1.0.0&TYPENAME=a&MAXFEATURES=500"
             f"&BBOX={box},EPSG:4326", 0.2 * min(500, (222 * side)**2 * density))))
        return timed(target, (3 + work) * dice.lognormvariate(0, 0.2), 1)

    return "".join(line() for _ in range(count))


class Calibrate(CliTestCase):
    def setUp(self):
        super().setUp()
        self.policy.write_text(DOMAIN)

    def fit(self, log, *options):
        domain, = self.as_json(*CALIBRATE, self.write("log", log), *options)["domains"]
        return domain

    def weights(self, log, *options):
        layers = self.fit(log, "--unit-ms", "1", *options)["cost"]["layers"]
        return {name: {int(zoom): weight for zoom, weight in layer["zoom_weights"].items()}
                for name, layer in layers.items() if "zoom_weights" in layer}

    def adopt(self, log, *options):
        """Puts the block that is printed into the policy."""
        block = self.tilegate(*CALIBRATE, self.write("log", log), *options).stdout
        self.policy.write_text(DOMAIN + textwrap.indent(block, "    "), encoding="utf-8")
        return block

    def price(self, target):
        return self.as_json("price", "--policy", "policy.yaml", target)["cost"]

    def test_finds_the_law_and_predicts_another_log(self):
        self.adopt(lawful_log(1), "--unit-ms", "0.1")
        for layer, zooms in MILLISECONDS.items():
            for zoom, time in zooms.items():
                self.assertAlmostEqual(self.price(tile(layer, zoom)) / 10, time, delta=time * 0.04)
        self.policy.write_text(DOMAIN)
        found = self.fit(lawful_log(1), "--validate", self.write("second", lawful_log(2)))
        self.assertEqual(found["validation"]["requests"], 1600)
        # Noise that is even within a fifth misses by a tenth.
        self.assertAlmostEqual(found["validation"]["fitted"]["error"], 0.1, delta=0.015)
        self.assertGreater(found["validation"]["fitted"]["r2"], 0.95)
        for other in ("policy", "default", "flat"):
            self.assertGreater(found["validation"][other]["error"], 0.7)

    def test_finds_where_the_data_is_and_prints_a_block_that_prices_so(self):
        block = self.adopt(uneven_log(1, 2000), "--unit-ms", "0.5")
        self.assertRegex(block, r"held out +400 +9\d% .* [1-5]\d% ")
        self.assertNotIn("too thin", block)
        unseen = uneven_log(2, 500)
        quotes = parse_lines(self.tilegate("price", "--policy", "policy.yaml", "--requests", "-",
                                           stdin=unseen).stdout)
        close = {"tile": [], "map": [], "features": []}
        for quote, line in zip(quotes, unseen.splitlines(), strict=True):
            close[quote["kind"]].append(0.5 <= quote["cost"] / 2000 / float(line.split()[-1]) <= 2)
        for kind, hits in close.items():
            self.assertGreater(sum(hits) / len(hits), 0.85, kind)

    def test_finds_a_fixed_time_and_adds_no_grid_without_need(self):
        log = timed(tile("a", 5), 30, 150) + timed(get_map("a", 5), 60, 150)
        cost = self.fit(log, "--unit-ms", "1")["cost"]
        self.assertEqual(set(cost), {"fixed", "layers"})
        self.assertAlmostEqual(cost["fixed"], 20, delta=0.5)
        self.assertAlmostEqual(cost["layers"]["a"]["zoom_weights"]["5"], 10, delta=0.5)

    def test_a_root_layer_costs_the_sum_of_the_others(self):
        block = self.adopt("".join(timed(tile(name, 5), 10) for name in "abc"), "--unit-ms", "1")
        self.assertEqual(self.price(tile("root", 5)), 30)
        self.assertIn("too thin", block)

    def test_measures_errors_as_the_manual_says(self):
        fit = self.fit(timed(tile("a", 3), 10) + timed(tile("a", 6), 30))["fit"]
        self.assertAlmostEqual(fit["flat"]["error"], 20 / 40)
        self.assertAlmostEqual(fit["flat"]["r2"], 0)
        self.assertEqual(fit["default"]["within_2x"], 0.5)
        self.assertAlmostEqual(fit["default"]["error"], 2 * (40 * 64 / 104 - 10) / 40)
        for slow, share in ((29, 1), (31, 0.5)):  # The flat price is the mean.
            fit = self.fit(timed(tile("a", 3), 10) + timed(tile("a", 6), slow))["fit"]
            self.assertEqual(fit["flat"]["within_2x"], share)

    def test_keeps_the_total_cost_unless_given_a_unit(self):
        simulate = ["simulate", "--policy", "policy.yaml", self.write("log", lawful_log(1))]
        before = self.as_json(*simulate)["cost"]
        self.adopt(lawful_log(1))
        self.assertAlmostEqual(self.as_json(*simulate)["cost"] / before, 1, delta=0.02)

    def test_tells_layers_apart_that_are_drawn_together(self):
        log = (timed(tile("a,b", 5), 30) + timed(tile("B,c", 5), 60) + timed(tile("a,c", 5), 50)
               + timed(tile("x,y", 5), 8))
        self.assertEqual(self.weights(log),
                         {"a": {5: 10}, "b": {5: 20}, "c": {5: 40}, "x": {5: 4}, "y": {5: 4}})
        self.assertIn("x: never drawn alone", self.adopt(log))

    def test_fits_each_channel(self):
        log = timed(tile("a", 5), 10) + timed(get_map("a", 5), 80) + timed("/tiles/5/0/0.png", 7)
        found = self.fit(log, "--unit-ms", "1")
        self.assertEqual({name: (layers[0]["layer"], round(layers[0]["zooms"]["5"]["ms"]))
                          for name, layers in found["channels"].items()},
                         {"tiles": ("a", 10), "ows": ("a", 20), "plain": (None, 7)})
        self.assertEqual(found["cost"]["zoom_weights"], {"5": 7})
        self.assertEqual(self.weights(log), {"a": {5: 15}})
        self.assertEqual(self.weights(log, "--channel", "ows"), {"a": {5: 20}})
        self.tilegate(*CALIBRATE, "log", "--channel", "absent", status=2)

    def test_says_where_samples_are_too_few(self):
        log = (timed(tile("a", 4), 80) + timed(tile("a", 5), 900, 9) + timed(tile("a", 7), 10)
               + timed(tile("rare", 4), 5, 9))
        self.assertEqual(self.weights(log), {"a": {4: 80, 5: 40, 6: 20, 7: 10}})
        self.assertEqual(self.weights(log, "--min-samples", "9")["a"][5], 900)
        self.assertEqual([layer["too_few"] for layer in self.fit(log)["layers"]], [[5, 6], [4]])
        block = self.adopt(log)
        self.assertIn("a: too few samples at zoom 5, 6", block)
        self.assertIn("rare: too few samples at every zoom", block)
        self.assertEqual(self.price(tile("rare", 4)), 64)

    def test_passes_over_stalls_refusals_and_cache_hits(self):
        target = tile("a", 5)
        log = (timed(target, 20, 19) + timed(target, 9000, 1) + timed(target, 0, 50, status=429)
               + log_line(target, more=" 0.000 HIT") * 50 + timed("/elsewhere", 1))
        self.assertEqual(self.weights(log), {"a": {5: 20}})
        told = self.tilegate(*CALIBRATE, "log").stderr
        for reason in ("50 requests with a status other", "50 requests from a cache"):
            self.assertIn(reason, told)

    def test_samples_a_long_log_evenly(self):
        log = timed(tile("a", 5), 10, 3000) + timed(tile("a", 5), 30, 3000)
        self.assertAlmostEqual(self.weights(log)["a"][5], 20, delta=1)

    def test_keeps_the_policys_other_settings(self):
        self.policy.write_text(DOMAIN + """    cost:
      max_features: 500
      layers: {Roads: {factor: 2, extent: [0, 0, 9, 9]}, base: {members: [Roads, water]}}""")
        log = timed(tile("ms:roads", 5), 40) + timed(tile("base", 5), 50)
        self.assertEqual(self.fit(log, "--unit-ms", "1")["cost"], {"max_features": 500, "layers": {
            "Roads": {"zoom_weights": {"5": 20}, "factor": 2, "extent": [0, 0, 9, 9]},
            "base": {"members": ["Roads", "water"]}, "water": {"zoom_weights": {"5": 10}}}})
        self.adopt(log, "--unit-ms", "1")
        self.assertEqual([self.price(tile(name, 5)) for name in ("roads", "base")], [40, 50])

    def test_prints_any_layers_name_so_that_it_loads(self):
        names = ["a%22%7D%3A%20%23b", "null", "stra%C3%9Fe", "0", "%FF", "a%0Ab"]
        self.adopt("".join(timed(get_map(name, 5), 12) for name in names), "--unit-ms", "1")
        self.assertEqual([self.price(get_map(name, 5)) for name in names], [12] * 4 + [4 * 12] * 2)

    def test_finds_the_response_time(self):
        combined = '%h %l %u %t "%r" %>s %b "%{Referer}i" "%{User-Agent}i"'
        for more, options in ((" 25000", []), (' "-" 0.025', []),
                              (' 48001 "tiles@docker" "http://172.18.0.4:8080" 25ms', []),
                              (" rt=0.125 tilegate_wait_ms=100", []), (' "0.025"', []),
                              (' rt=0.900 uct="0.001" urt="0.300, 0.025"', []),
                              (" 1780315200.123 request_time=0.025", []),
                              (" 99 25", ["--log-format", combined + " %I %{ms}T"])):
            log = log_line(tile("a", 5), more=more).replace("QGIS/3.34", "0.777") * 10
            self.assertEqual(self.weights(log, *options), {"a": {5: 25}}, more)
        told = self.tilegate(*CALIBRATE, "-", stdin=log_line(more=" 25000") * 10).stderr
        self.assertIn("as Apache's microseconds", told)

    def test_fails_with_nothing_to_fit(self):
        for log, cause in ((log_line() * 20, "$request_time"), (timed(tile("a", 5), 0), "are 0"),
                           (log_line(more=" 400 9000") * 20, "with no response time"),
                           (log_line(more=" 0.025 0.011") * 20, "name it with --log-format"),
                           (timed(tile("a", 5), 10, 9), "--min-samples")):
            self.assertIn(cause, self.tilegate(*CALIBRATE, "-", stdin=log, status=1).stderr)


if __name__ == "__main__":
    unittest.main()
