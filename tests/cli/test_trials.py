"""simulate's comparisons, made-up loads, expectations and report."""

import collections
import html.parser
import os
import subprocess
import unittest

from cli_test_case import (DEADLINE, PROGRAM, ROOT, SIMULATE, TILE, CliTestCase, json_lines,
                           log_line, parse_lines)

TIERS = """
default_tier: T
anonymous: {quota_tier: T}
quota_tier: [{name: T, rate: 1, burst: %d}]
domains:
  - {name: d, cost: {zoom_weights: {3: 64, 18: %d}},
     channels: [{name: c, url_path: "/tiles/{z}/{x}/{y}.png"}]}
"""
LOG = (log_line(user="busy") * 4 + log_line("/tiles/18/0/0.png", user="deep") * 2
       + log_line(user="same") + log_line() * 3)


class Comparison(CliTestCase):
    def setUp(self):
        super().setUp()
        self.policy.write_text(TIERS % (128, 5))
        self.command = [*SIMULATE, self.write("log", LOG),
                        "--baseline", self.write("old.yaml", TIERS % (256, 1))]

    def test_names_who_is_newly_refused_and_whose_bill_changes(self):
        found = self.as_json(*self.command)
        self.assertEqual(
            [(row["caller"], row["newly_refused"], row["baseline_cost"], row["cost"])
             for row in found["changes"]],
            [("busy", 2, 256, 128), ("192.0.2.1", 1, 192, 128), ("deep", 0, 2, 10)])
        self.assert_holds(found, newly_refused=3, newly_served=0, baseline_cost=514, cost=330)
        self.assertRegex(self.tilegate(*self.command).stdout,
                         r"deep +2 +0 +0 +2 +10 +\+8 \(\+400.0%\)")
        fourth = parse_lines(self.tilegate(*self.command, "--decisions").stdout)[3]
        self.assert_holds(fourth, outcome="rate_limited",
                          baseline={"outcome": "allowed", "cost": 64})

    def test_compares_the_other_way_and_with_itself(self):
        back = self.as_json("simulate", "-p", "old.yaml", "--baseline", "policy.yaml", "log")
        self.assert_holds(back, newly_refused=0, newly_served=3)
        self.assertEqual(self.as_json(*SIMULATE, "log", "--baseline", "policy.yaml")["changes"], [])

    def test_gives_each_callers_peaks(self):
        log = "".join(log_line(second=second) for second in (0, 0, 0, 1, 59, 60, 60))
        caller, = self.as_json(*SIMULATE, "-", "--callers", stdin=log)["callers"]
        self.assert_holds(caller, demand=448, zooms={"3": 7},
                          peak={"second": 192, "minute": 320, "day": 448})

    def test_expectations_set_the_exit_status(self):
        true = ["refused == 3", "busy.refused>=50%", "same.refused <= 0", "deep.cost != 2",
                "anonymous.requests == 3", "192.0.2.1.rate_limited < 2", "192.0.2.0/24.allowed > 1",
                "deep.cost_change == 400%", "busy.cost_change < -100", "newly_refused == 30%"]
        false = ["refused < 3", "refused > 3", "refused != 3", "refused == 2", "refused >= 4",
                 "refused <= 2", "bussy.refused == 0", "198.51.100.0/24.refused == 0"]
        self.tilegate(*self.command, *(f"--expect={each}" for each in true))
        found = self.as_json(*self.command, *(f"--expect={each}" for each in true + false),
                             status=1)
        self.assertEqual([each["expect"] for each in found["expectations"] if not each["met"]],
                         false)

    def test_refuses_bad_usage_before_any_work(self):
        for option in ("--expect=refused", "--expect=refused = 0", "--expect=refusd == 0",
                       "--expect=cost < 5%", "--expect=newly_refused == 0", "--expect=cost<nan",
                       "--load=person", "--load=viewer,count=0", "--load=viewer,cont=2",
                       "--load=viewer,zooms=9-3", "--load=viewer,area=1/2/3", "--load=viewer,ip=x",
                       "--load=export", "--load=viewer,channel=x", "--load=viewer,layer=a",
                       "--seed=1", "--html=log"):
            result = self.tilegate(*SIMULATE, "log", option, status=2)
            self.assertIn(option.split("=")[0], result.stderr)
            self.assertEqual(result.stdout, "")
        self.tilegate(*SIMULATE, status=2)


class Loads(CliTestCase):
    def requests(self, *options):
        return parse_lines(self.tilegate(*SIMULATE, "--decisions", *options).stdout)

    def test_a_seed_gives_the_same_load_whatever_else_runs(self):
        viewer = ["--load", "viewer,count=2", "--duration", "20"]
        alone = self.requests(*viewer)
        self.assertEqual(len({line["ip"] for line in alone}), 2)
        self.assertNotEqual(self.requests(*viewer, "--seed", "2"), alone)
        mixed = self.requests(*viewer, "--load", "export")
        self.assertEqual([line for line in mixed if line["load"] == "viewer"], alone)
        times = [line["at"] for line in mixed]
        self.assertEqual(times, sorted(times))
        self.assertLess(times[-1] - times[0], 20)

    def test_a_crawler_takes_each_tile_once(self):
        lines = self.requests("--load", "crawler,area=-180/-90/180/90,zooms=0-3,consumer=example")
        self.assertEqual([line["target"] for line in lines],
                         [f"/tiles/{z}/{x}/{y}.png"
                          for z in range(4) for y in range(2**z) for x in range(2**z)])
        self.assertEqual({line["consumer"] for line in lines}, {"example"})

    def test_an_export_pays_what_a_crawler_pays_for_the_same_ground(self):
        costs = collections.defaultdict(list)
        for line in self.requests(*(f"--load={kind},zooms=7-9,layer=a,layer=b c"
                                    for kind in ("export", "crawler"))):
            costs[line["load"]].append(line["cost"])
        self.assertEqual(sum(costs["export"]), sum(costs["crawler"]))
        self.assertEqual(max(costs["export"]), 2 * 64 * 28)

    def test_fills_in_any_template(self):
        for path, target in (("/q/{quadkey}{scale}.{format}", "/q/120.png"),
                             ("/**/{z}/{x:hex}/{-y}", "/maps/3/4/5"),
                             ("/t?l={layers}&z={z}&x={x}&y={y}", "/t?l=map&z=3&x=4&y=2")):
            self.policy.write_text(
                "anonymous: {rate: 1, burst: 64}\n"
                f"domains: [{{name: d, channels: [{{name: c, host: '*.a', url_path: '{path}'}}]}}]")
            line, = self.requests("--load", "crawler,zooms=3")
            self.assert_holds(line, target=target, outcome="allowed", cost=64)

    def test_joins_a_log_at_its_start(self):
        options = [self.write("log", log_line()), "--load", "crawler,zooms=3"]
        self.assertAlmostEqual(self.requests(*options)[1]["at"], 1780315200, delta=1)
        self.assertAlmostEqual(self.requests(*options, "--start", "2026-06-01T13:00:00Z")[1]["at"],
                               1780318800, delta=1)

    def run_example(self, *options):
        path = os.path.dirname(PROGRAM) + os.pathsep + os.environ["PATH"]
        return subprocess.run([ROOT / "examples/policy_check/run", "policy.yaml", *options],
                              cwd=self.folder, env={**os.environ, "PATH": path}, check=False,
                              capture_output=True, encoding="utf-8", timeout=DEADLINE)

    def test_the_example_passes_on_the_starter_policy_and_only_bulk_callers_are_flat(self):
        result = self.run_example("--callers", "--json")
        self.assertEqual(result.returncode, 0, result.stderr)
        found, = parse_lines(result.stdout)
        self.assertEqual(len(found["callers"]), 22)
        self.assertEqual(sorted(row["load"] for row in found["callers"] if "flat_zooms" in row),
                         ["crawler", "export"])

    def test_the_example_fails_on_a_policy_too_tight_or_too_loose(self):
        starter = self.policy.read_text()
        for old, new, complaint in (("limit: 5_000_000 ", "limit: 20_000 ", "viewer.refused"),
                                    ("rate: 1_000 ", "rate: 5_000 ", "crawler.waited")):
            self.policy.write_text(starter.replace(old, new))
            result = self.run_example()
            self.assertEqual(result.returncode, 1)
            self.assertIn("expected " + complaint, result.stderr)


class Page(html.parser.HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.elements = []
        self.texts = []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.texts.append(data.strip())

    def all(self, tag, style=None):
        return [attributes for name, attributes in self.elements
                if name == tag and style in (None, attributes.get("class"))]


class Report(CliTestCase):
    def report(self, *options, stdin=""):
        self.tilegate(*SIMULATE, *options, "--html", "report.html", stdin=stdin)
        return Page(self.folder / "report.html")

    def test_plots_by_time_zoom_and_caller_and_fetches_nothing(self):
        page = self.report("--load", "viewer,count=3", "--load", "export", "--duration", "60",
                           "--baseline", "policy.yaml", "--expect", "viewer.refused == 0")
        self.assertEqual([section["id"] for section in page.all("section")],
                         ["advice", "expectations", "changes", "limits", "time", "zoom", "coverage",
                          "callers"])
        self.assertEqual((len(page.all("path", "usual")), len(page.all("path", "flat"))), (3, 1))
        self.assertIn("flat 9-12", page.texts)
        self.assertTrue(page.all("rect", "rate_limited"))
        self.assertFalse([each for _, each in page.elements if {"src", "href"} & set(each)])

    def test_keeps_names_as_text(self):
        self.policy.write_text(TIERS % (128, 1))
        name = "<script>alert('&amp;')</script>"
        page = self.report("-", "--expect", f"{name}.refused == 0",
                           stdin=json_lines([{"consumer": name, "target": TILE}]))
        self.assertIn(name, page.texts)
        self.assertFalse(page.all("script"))

    def test_covers_no_time_at_all_or_a_century(self):
        self.assertFalse(self.report("-").all("svg"))
        century = json_lines({"target": TILE, "at": at} for at in range(0, 4 * 10**9, 10**6))
        page = self.report("-", stdin=century)
        counts = [int(text.split()[1]) for text in page.texts
                  if text.endswith("0 refused") and not text.startswith("zoom")]
        self.assertEqual(sum(counts), 4000)
        self.assertLessEqual(len(counts), 180)

    def test_says_when_it_cannot_be_written(self):
        result = self.tilegate(*SIMULATE, "-", "--html", "absent/report.html", status=1)
        self.assertIn("cannot write 'absent/report.html'", result.stderr)


if __name__ == "__main__":
    unittest.main()
