"""The default logs of other servers and gateways, each with the same request."""

import json
import unittest

from cli_test_case import SIMULATE, CliTestCase

PATH, QUERY = "/ows", "REQUEST=GetMap&LAYERS=a%2Cb&WIDTH=256&HEIGHT=256&SRS=EPSG:3857&BBOX=0,0,9,9"
URL = f"{PATH}?{QUERY}"
IP = "192.0.2.7"
ISO, CLF = "2026-06-01T12:00:00.000Z", "01/Jun/2026:12:00:00 +0000"
CADDY = {"request": {"remote_ip": IP, "remote_port": "4711", "method": "GET", "host": "maps",
                     "uri": URL, "headers": {"User-Agent": ["QGIS"]}},
         "user_id": "", "duration": 0.04, "status": 200, "resp_headers": {"Status": ["x"]}}
CLOUDFRONT = {"date": "2026-06-01", "time": "12:00:00", "x-edge-location": "FRA2", "c-ip": IP,
              "cs-method": "GET", "cs(Host)": "d1.cloudfront.example", "cs-uri-stem": PATH,
              "sc-status": "200", "cs-uri-query": QUERY.replace("%", "%25"),
              "x-edge-result-type": "Miss", "x-host-header": "maps", "time-taken": "0.040"}
HEADERS = {
    "IIS": "#Software: Microsoft Internet Information Services 10.0\n#Fields: date time s-ip "
           "cs-method cs-uri-stem cs-uri-query s-port cs-username c-ip cs(User-Agent) cs(Referer) "
           "sc-status sc-substatus sc-win32-status time-taken\n",
    "CloudFront": f"#Version: 1.0\n#Fields: {' '.join(CLOUDFRONT)}\n"}
LINES = {
    "Traefik": f'{IP} - - [{CLF}] "GET {URL} HTTP/1.1" 200 9 "-" "-" 7 "a@file" "http://b" 40ms',
    "Traefik as JSON": json.dumps({
        "ClientHost": IP, "DownstreamStatus": 200, "Duration": 45_000_000, "StartUTC": ISO,
        "OriginDuration": 40_000_000, "RequestMethod": "GET", "RequestPath": URL,
        "time": "2026-06-01T15:00:00Z"}).replace("&", r"\u0026"),
    "Caddy": json.dumps({"level": "info", "ts": 1780315200.0001, **CADDY}),
    "Caddy on a terminal": "2026/06/01 12:00:00.000\tINFO\thttp.log.access\thandled request\t"
                           + json.dumps(CADDY),
    "Envoy": f'[{ISO}] "GET {URL} HTTP/1.1" 200 - 0 9 45 40 "10.9.9.9,{IP}" "QGIS 3" "id" "maps" '
             '"10.0.0.2:80"',
    "Istio": f'[{ISO}] "GET {URL} HTTP/1.1" 200 - via_upstream - "-" 0 9 45 40 "-" "QGIS" "id" '
             f'"maps" "10.0.0.2:80" outbound|80||maps 10.0.0.1:1 10.0.0.1:80 {IP}:4711 - default',
    "Istio as JSON": json.dumps({
        "start_time": ISO, "method": "GET", "path": URL, "response_code": 200, "duration": 45,
        "upstream_service_time": "40", "downstream_remote_address": f"{IP}:4711",
        "x_forwarded_for": None}),
    "HAProxy": f"Jun  1 14:00:00 edge haproxy[7]: {IP}:4711 [01/Jun/2026:14:00:00.000] www~ maps/a "
               f'0/900/1/40/945 200 9 - - ---- 1/1/0/0/0 0/0 {{QGIS}} '
               f'"GET https://maps{URL} HTTP/2.0"',
    "IIS": f"2026-06-01 12:00:00 10.0.0.2 GET {PATH} {QUERY} 443 - {IP} QGIS+3 - 200 0 0 40",
    "CloudFront": "\t".join(CLOUDFRONT.values()),
    "CloudFront as JSON": json.dumps(CLOUDFRONT),
    "nginx as JSON": json.dumps({"time_local": CLF, "remote_addr": IP, "uri": PATH, "args": QUERY,
                                 "status": "200", "request_time": "0.045",
                                 "upstream_response_time": "0.040"})}
POLICY = """
timezone: Europe/Berlin
anonymous: {rate_limiting: {time_range: [{time_from: "14:00", time_to: "14:01"},
                                         {disallowed: true}]}}
domains: [{name: d, channels: [{name: ows, url_path: /ows, protocol: ows}]}]
"""


class Layouts(CliTestCase):
    def setUp(self):
        super().setUp()
        self.policy.write_text(POLICY)

    def check(self, log, *options):
        """Only the right time is allowed, and only the right URL costs 2."""
        caller, = self.as_json(*SIMULATE, "-", "--callers", *options, stdin=log)["callers"]
        self.assert_holds(caller, caller=IP, requests=1, cost=2)
        fitted, = self.as_json("calibrate", "--policy", "policy.yaml", "-", "--min-samples", "1",
                               "--unit-ms", "1", *options, stdin=log)["domains"]
        self.assertEqual(fitted["cost"]["layers"]["b"], {"zoom_weights": {"22": 20}})

    def test_each_is_read_with_no_flag(self):
        for name, line in LINES.items():
            with self.subTest(name):
                self.check(HEADERS.get(name, "") + line + "\r\n")

    def test_a_format_names_keys_in_any_order_or_a_path_and_its_query(self):
        self.check(json.dumps({"ms": 40, "in": {"url": URL}, "code": 200, "who": IP, "when": ISO}),
                   "--log-format", '{"when": "$time_iso8601", "who": "$remote_addr", "url": '
                   '"$request_uri", "code": $status, "ms": $request_time_ms}')
        for fields in ("$remote_addr [$time_local] $uri$is_args$args $status $request_time",
                       "$remote_addr [$time_local] $uri?$args $status $request_time",
                       "%h %t %U%q %>s %T"):
            self.check(f"{IP} [{CLF}] {URL} 200 0.040", "--log-format", fields)

    def test_whole_numbers_may_have_a_point(self):
        for name, line in LINES.items():
            if line.startswith("{"):
                with self.subTest(name):
                    self.check(json.dumps(json.loads(line, parse_int=float)))

    def test_broken_json_is_named_as_the_cause(self):
        line = LINES["Caddy"]
        told = self.tilegate(*SIMULATE, "-", stdin=f"{line}\n{line[:-9]}\n{line},\n").stderr
        self.assertEqual(told.count("warning: it is not valid JSON"), 2, told)

    def test_no_field_is_guessed(self):
        for record, lacking in (({"status": 200, "url": URL, "time": ISO}, "the request's URL"),
                                ({"status": 200, "uri": URL, "when": ISO}, "the time"),
                                ({"url": URL}, "`target` is missing")):
            told = self.tilegate(*SIMULATE, "-", stdin=json.dumps(record), status=1).stderr
            self.assertRegex(told, f"{lacking}.*--log-format")
        untimed = json.dumps({"status": 200, "uri": URL, "time": ISO, "duration": 40})
        told = self.tilegate("calibrate", "--policy", "policy.yaml", "-", stdin=untimed, status=1)
        self.assertIn("--log-format", told.stderr)


if __name__ == "__main__":
    unittest.main()
