"""simulate on the access logs of nginx and Apache."""

import gzip
import hashlib
import os
import pathlib
import re
import subprocess
import unittest

from cli_test_case import PROGRAM, SIMULATE, TILE, CliTestCase, log_line, parse_lines

KEY = "s3cret-key"
POLICY = f"""
quota_tier: [{{name: T, rate: 64, burst: 128}}]
anonymous: {{quota_tier: T}}
trusted_proxies: [10.0.0.1]
security:
  - {{name: acme, quota_tier: T, api_key_sha256: [{hashlib.sha256(KEY.encode()).hexdigest()}]}}
  - {{name: 'Zoë "Z" b', quota_tier: T}}
domains:
  - name: other
    channels: [{{name: o, host: other.example, url_path: "/tiles/{{z}}/{{x}}/{{y}}.png"}}]
  - name: d
    cost: {{cache_hit: 1}}
    channels:
      - {{name: c, url_path: "/tiles/{{z}}/{{x}}/{{y}}.png"}}
      - {{name: ows, url_path: /ows, protocol: ows}}
"""
LINES = [log_line(), log_line(), log_line(status=429), log_line(second=1),
         log_line(second=1, status=429)]
LOG = "".join(LINES)


class AccessLogs(CliTestCase):
    def setUp(self):
        super().setUp()
        self.policy.write_text(POLICY, encoding="utf-8")

    def decide(self, log, *options):
        result = self.tilegate(*SIMULATE, self.write("log", log), "--decisions", *options)
        return parse_lines(result.stdout)

    def callers(self, log, *options):
        found = self.as_json(*SIMULATE, self.write("log", log), "--callers", *options)
        return {row["caller"]: row["requests"] for row in found["callers"]}

    def test_decides_on_the_logs_clock(self):
        self.assertEqual([(line["status"], line["logged_status"]) for line in self.decide(LOG)],
                         [(status, status) for status in (200, 200, 429, 200, 429)])
        elsewhere = LOG.replace("12:00:01 +0000", "06:30:01 -0530")
        self.assertEqual(self.decide(elsewhere), self.decide(LOG))

    def test_any_line_ending_gives_the_same_requests(self):
        for ending in ("\r\n", "\r"):
            self.assertEqual(self.decide(LOG.replace("\n", ending)), self.decide(LOG))

    def test_compares_with_what_was_served(self):
        log = log_line(status=429) + log_line(status=404) + log_line() * 3 + log_line(status=429)
        self.assertEqual(self.as_json(*SIMULATE, "-", stdin=log)["log"],
                         {"same": 2, "newly_refused": 3, "newly_served": 1})

    def test_finds_the_consumer_and_shows_no_secret(self):
        log = (log_line(f"{TILE}?key={KEY}") + log_line(user="acme")
               + log_line(user=r"Zo\xC3\xAB \x22Z\x22 b") + log_line(user=r"Zo\xc3\xab \"Z\" b")
               + log_line(user="acme", status=401) + log_line(user="s3cret", client="192.0.2.7")
               + log_line(f"{TILE}?key=s3cret-too", client="2001:db8::1") + f"cut?key={KEY}\n")
        self.assertEqual(self.callers(log), {"acme": 2, 'Zoë "Z" b': 2, "192.0.2.1": 1,
                                             "192.0.2.7": 1, "2001:db8::/64": 1})
        for options in (["--callers", "--html", "r.html"], ["--decisions"]):
            result = self.tilegate(*SIMULATE, "log", *options)
            self.assertIn("does not know the callers of 2 requests", result.stderr)
            self.assertNotIn("s3cret",
                             result.stdout + result.stderr + (self.folder / "r.html").read_text())

    def test_refunds_failures_and_cache_hits(self):
        log = log_line(status=502) + log_line(second=1, more=" HIT") + log_line(second=2)
        self.assertEqual([line["cost"] for line in self.decide(log)], [0, 1, 64])

    def test_reads_the_stock_formats(self):
        common = LOG.replace(' "-" "QGIS/3.34"', "")
        for log in (common, LOG.replace("QGIS/3.34", r"a \"b\" \\"), "\0" * 99 + LOG,
                    "\ufeff" + LOG.replace("\n", "\r\n"), LOG.replace("192.0.2.1", "a.example"),
                    LOG.replace("192.0.2.1", "unix:"), LOG.replace(" HTTP/1.1", "")):
            self.assertEqual(self.decide(log), self.decide(LOG))
        self.assertEqual(self.decide("other.example:443 " + LINES[0])[0]["domain"], "other")
        forwarded = ' "198.51.100.1, 203.0.113.9"'
        log = log_line(client="10.0.0.1", more=forwarded) + log_line(more=forwarded)
        self.assertEqual(self.callers(log), {"203.0.113.9": 1, "192.0.2.1": 1})

    def test_reads_a_format_that_it_is_given(self):
        nginx = '$msec|${remote_addr}|$host|$upstream_addr $status "$request" $http_x_api_key'
        log = "".join(f'1780315200.{ms}|::1|other.example|a:1, b:2 : c:3 200 "GET {TILE}" {KEY}\n'
                      for ms in ("900", "900", "999")).replace("200.999", "201.100")
        lines = self.decide(log, "--log-format", nginx)
        self.assert_holds(lines[0], consumer="acme", domain="other")
        self.assertEqual(lines[2]["outcome"], "rate_limited")
        apache = r'%h %l %u %t \"%r\" %>s %O \"%{Referer}i\" \"%{User-Agent}i\"'
        self.assertEqual(self.decide(LOG, "--log-format", apache), self.decide(LOG))
        for wrong in ("combined", "$time_local $status", "$msec $status$request", "%t %r %s %{a"):
            result = self.tilegate(*SIMULATE, "log", "--log-format", wrong, status=2)
            self.assertIn("--log-format", result.stderr)

    def test_counts_and_shows_odd_lines_and_goes_on(self):
        request = f"GET {TILE} HTTP/1.1"
        odd = [LINES[0][30:], LINES[0].replace(request, r"\x16\x03\x01 \x02"),
               LINES[0].replace(request, "-"), LINES[0].replace("01/Jun", "31/Jun"),
               log_line(status="ok"), "Jun  1 12:00:00 web nginx: " + LINES[0], "{}\n",
               "x" * (9 << 20) + "\n"]
        log = self.write("log", odd[0] + LINES[0] + "".join(odd[1:] + LINES[1:]))
        told = re.findall(r"log:(\d+): warning", self.tilegate(*SIMULATE, log).stderr)
        self.assertEqual([int(number) for number in told], [1, *range(3, 10)])
        self.assert_holds(self.as_json(*SIMULATE, log), requests=5, skipped_lines=8, cost=192)

    def test_fails_on_a_file_with_no_request(self):
        for content in ("one\ntwo\n", LOG.encode("utf-16")):
            result = self.tilegate(*SIMULATE, self.write("log", content), status=1)
            self.assertIn("no line of 'log' can be read", result.stderr)

    def test_warns_that_a_posts_body_is_missing(self):
        result = self.tilegate(*SIMULATE, "-", stdin=log_line("/ows").replace("GET", "POST"))
        self.assertIn("1 POST request", result.stderr)

    def test_unpacks_gzip(self):
        many = "".join(log_line(f"/tiles/18/{i * 7919}/0.png", i // 9) for i in range(9000))
        packed = gzip.compress(many[:1000].encode()) + gzip.compress(many[1000:].encode())
        self.assertEqual(self.as_json(*SIMULATE, self.write("log.1", packed)),
                         self.as_json(*SIMULATE, "-", stdin=many))
        for broken in (packed[:-9], packed[:-8] + bytes(8)):
            result = self.tilegate(*SIMULATE, self.write("log.1", broken), status=1)
            self.assertIn("cannot unpack 'log.1'", result.stderr)

    def test_merges_files_by_time(self):
        files = [self.write("new", "".join(LINES[3:])), self.write("one", LINES[0]),
                 self.write("two", gzip.compress("".join(LINES[1:3]).encode()))]
        self.assertEqual(self.as_json(*SIMULATE, *files), self.as_json(*SIMULATE, "-", stdin=LOG))

    def test_refills_nothing_twice_for_a_late_line(self):
        log = "".join(log_line(second=second) for second in (300, 300, 0, 300))
        self.assertEqual([line["status"] for line in self.decide(log)], [200, 200, 429, 429])
        unsorted = log_line(second=3000) + log_line()
        self.assertIn("time goes back", self.tilegate(*SIMULATE, "-", stdin=unsorted).stderr)

    def test_takes_no_more_memory_for_a_longer_log(self):
        options = [*SIMULATE, "-", "--baseline", "policy.yaml", "--html", "r.html"]
        kilobytes = []
        # AddressSanitizer would hold freed memory back.
        environment = {**os.environ, "ASAN_OPTIONS": "quarantine_size_mb=0"}
        with subprocess.Popen([PROGRAM, *options], cwd=self.folder, stdin=subprocess.PIPE,
                              stdout=subprocess.DEVNULL, env=environment) as run:
            # Each part is more than a pipe holds, so most of it has been read once it is written.
            for seconds in (range(12_000), range(12_000, 40_000)):
                run.stdin.writelines(log_line(f"/tiles/18/{i}/0.png", i).encode() for i in seconds)
                status = pathlib.Path(f"/proc/{run.pid}/status").read_text()
                kilobytes.append(int(re.search(r"RssAnon:\s*(\d+) kB", status)[1]))
        self.assertEqual(run.returncode, 0)
        self.assertLess(kilobytes[1] - kilobytes[0], 200)


if __name__ == "__main__":
    unittest.main()
