"""price and simulate."""

import json
import os
import pty
import re
import select
import subprocess
import time
import unittest

from cli_test_case import (DEADLINE, PROGRAM, ROOT, SIMULATE, TILE, CliTestCase, json_lines,
                           parse_lines)

PRICE = ["price", "--policy", "policy.yaml"]
SMALL_POLICY = """
security: [{name: a, rate_limiting: {rate: 1000/minute, burst: 64, limit: 128, limit_unit: day}}]
domains: [{name: d, channels: [{name: c, url_path: "/tiles/{z}/{x}/{y}.png"}]}]
"""


class Price(CliTestCase):
    def test_reads_a_tile(self):
        self.assertEqual(self.as_json(*PRICE, "https://example.org/tiles/14/8/9@2x.png"),
                         {"domain": "maps", "channel": "tiles", "kind": "tile",
                          "z": 14, "x": 8, "y": 9, "scale": 2, "cost": 16})
        self.assertRegex(self.tilegate(*PRICE, TILE).stdout, r"(?m)^cost +64$")

    def test_reads_a_map(self):
        target = ("/ows?SERVICE=WMS&VERSION=1.1.1&REQUEST=GetMap&LAYERS=a,b&SRS=EPSG:4326"
                  "&BBOX=13.3,52.4,13.5,52.5&WIDTH=512&HEIGHT=512")
        self.assert_holds(self.as_json(*PRICE, target), kind="map", layers=2, width=512, height=512,
                          crs="EPSG:4326", bbox_wgs84=[13.3, 52.4, 13.5, 52.5], cost=64)

    def test_reads_a_body(self):
        body = '<GetFeature service="WFS" version="2.0.0" count="500"><Query typeNames="a"/>' \
               '</GetFeature>'
        found = self.as_json(*PRICE, "-H", "Content-Type: text/xml", "/ows", "--body", "-",
                             stdin=body)
        self.assert_holds(found, kind="features", count=500, cost=5)

    def test_prints_a_line_for_each_request_refused_or_not(self):
        trace = json_lines({"target": target, "at": "not read"}
                           for target in (TILE, "/nowhere", "/tiles/31/0/0.png", "/healthz"))
        lines = parse_lines(self.tilegate(*PRICE, "--requests", "-", stdin=trace).stdout)
        self.assertEqual([(line.get("cost"), line.get("error")) for line in lines],
                         [(64, None), (None, "no_route"), (None, "bad_request"), (0, None)])
        self.assertTrue(lines[2]["detail"])

    def test_shows_no_zoom_that_was_not_written(self):
        for target in ("/tiles/31/1/1.png", "/ows?REQUEST=GetTile&TILEMATRIX=31",
                       "/ows?REQUEST=GetTile&TILEMATRIX=500m"):
            self.assert_holds(self.as_json(*PRICE, target), kind="tile", z=None)


class Simulate(CliTestCase):
    TRACE = [{"consumer": "a", "target": TILE, "at": "2026-06-01T12:00:00.250Z"},
             {"consumer": "a", "target": TILE},
             {"consumer": "a", "target": TILE, "at": "2026-06-01 14:00:04.25+02:00"},
             {"consumer": "a", "target": TILE, "at": 1780315260},
             {"target": TILE, "unknown": {"field": 1}}]

    def setUp(self):
        super().setUp()
        self.policy.write_text(SMALL_POLICY)

    def test_decides_on_the_traces_clock(self):
        lines = self.decisions(self.TRACE)
        self.assertEqual(
            [(line["outcome"], line["status"], line["headers"].get("Retry-After"))
             for line in lines],
            [("allowed", 200, None), ("rate_limited", 429, "4"), ("allowed", 200, None),
             ("quota_exhausted", 429, "43140"), ("unauthenticated", 401, None)])
        self.assert_holds(json.loads(lines[1]["body"]), error="rate_limited", cost=64)

    def test_sums_up(self):
        trace = json_lines(self.TRACE)
        table = self.tilegate(*SIMULATE, "-", stdin=trace).stdout
        rows = [row.split() for row in table.splitlines()]
        self.assertEqual(dict(zip(rows[0], rows[2])), {
            "CONSUMER": "a", "DOMAIN": "d", "REQUESTS": "4", "ALLOWED": "2", "RATE_LIMITED": "1",
            "QUOTA_EXHAUSTED": "1", "UNAUTHENTICATED": "0", "COST": "128"})
        summary = self.as_json(*SIMULATE, "-", stdin=trace)
        self.assert_holds(summary, requests=5, cost=128)
        self.assertEqual([row["consumer"] for row in summary["consumers"]], [None, "a"])

    def test_reads_a_trace_as_windows_saves_it(self):
        clean = json_lines(self.TRACE)
        saved = "\ufeff" + clean.replace("\n", "\r\n\r\n").rstrip()
        self.assertEqual(self.as_json(*SIMULATE, "-", stdin=saved),
                         self.as_json(*SIMULATE, "-", stdin=clean))

    def test_reports_bad_lines_by_number_and_goes_on(self):
        bad = ['{"target": "/?key=secret', "[]", "{}", '{"target": ["/"]}', '{"n": 1e999}']
        bad += [json.dumps({"target": TILE, **fields}) for fields in (
            {"at": "2026-06-01T12:00:00"}, {"at": 1780315260000}, {"at": "1969-01-01T00:00:00Z"},
            {"ip": "secret"}, {"headers": "secret"}, {"headers": {"a": {}}})]
        trace = "\n".join([*bad, json.dumps(self.TRACE[0])])
        result = self.tilegate(*SIMULATE, "-", "--decisions", stdin=trace, status=1)
        numbers = list(range(1, len(bad) + 1))
        told = re.findall(r"<stdin>:(\d+): error", result.stderr)
        self.assertEqual([int(number) for number in told], numbers)
        lines = parse_lines(result.stdout)
        self.assertEqual([line.get("line") or line["outcome"] for line in lines],
                         [*numbers, "allowed"])
        self.assertNotIn("secret", result.stdout + result.stderr)

    def test_refuses_what_is_no_trace(self):
        (self.folder / "long").write_text("x" * (9 << 20))
        for path, cause in (("long", "long:1: the line is over 8 MiB"), (".", "Is a directory"),
                            ("absent", "No such file")):
            self.assertIn(cause, self.tilegate(*SIMULATE, path, status=1).stderr)

    def test_warns_of_an_empty_or_unsorted_trace(self):
        self.assertIn("is empty", self.tilegate(*SIMULATE, "-").stderr)
        trace = json_lines({"target": TILE, "at": at} for at in (1000, 100))
        self.assertIn("sort the trace", self.tilegate(*SIMULATE, "-", stdin=trace).stderr)

    def test_runs_the_manuals_example(self):
        self.tilegate("init", "--force")
        manual = (ROOT / "docs/reference/cli.md").read_text(encoding="utf-8")
        trace = parse_lines(re.search(r"```json\n(.*?)```", manual, re.DOTALL)[1])
        self.assertEqual([line["outcome"] for line in self.decisions(trace)], ["allowed"] * 2)

    def test_answers_a_pipe_line_by_line_and_shows_progress_on_a_terminal(self):
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        deadline = time.monotonic() + DEADLINE
        with subprocess.Popen([PROGRAM, *SIMULATE, "-", "--decisions"], cwd=self.folder, bufsize=0,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              stderr=terminal) as run:
            while not select.select([screen], [], [], 0.05)[0]:
                self.assertLess(time.monotonic(), deadline)
                run.stdin.write(json_lines(self.TRACE[:1]).encode())
                self.assertTrue(select.select([run.stdout], [], [], DEADLINE)[0])
                self.assertIn("outcome", json.loads(run.stdout.readline()))
            self.assertRegex(os.read(screen, 100), rb"\d+ lines")


if __name__ == "__main__":
    unittest.main()
