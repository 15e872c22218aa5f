"""A tenant is throttled and disputes it: all that an operator then reads must agree."""

import json
import re
import subprocess
import unittest
import urllib.parse
import urllib.request
from pathlib import Path

from operations_test_case import TILE, OperationsCase, sample, trace_id, traced
from support.processes import DEADLINE, Process, program, wait_until
from support.tile_server import consumer, policy, read_response

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "prometheus"
ACME = '{tenant="acme",domain="map"'


def with_burst(burst):
    return policy(consumer("acme", rate="1/hour", burst=burst, limit=5000, limit_unit="month"),
                  cost={"zoom_weights": "area"})


class Prometheus(Process):
    """On the example's configuration, hurried, and aimed at these servers."""

    def __init__(self, folder, servers):
        targets = ", ".join(f'"127.0.0.1:{server.port}"' for server in servers)
        text = (EXAMPLE / "prometheus.yml").read_text()
        (folder / "prometheus.yml").write_text(
            text.replace('"127.0.0.1:8080"', targets).replace("15s", "1s")
            .replace("- rules.yml", f"- {EXAMPLE / 'rules.yml'}"))
        super().__init__([program("PROMETHEUS"), f"--config.file={folder}/prometheus.yml",
                          f"--storage.tsdb.path={folder}/data", "--web.listen-address=127.0.0.1:0"])
        self.address = re.search(r"address=(\S+)", self.wait_for_line('msg="Listening on"'))[1]
        self.wait_for_line("Server is ready")

    def values(self, query):
        url = f"http://{self.address}/api/v1/query?{urllib.parse.urlencode({'query': query})}"
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(url, timeout=DEADLINE) as response:
            return [float(series["value"][1]) for series in json.load(response)["data"]["result"]]


class Dispute(OperationsCase):
    def throttle_edit_and_account(self):
        server = self.serve(with_burst(300))
        billed = 0
        for number in range(1, 50):
            response = server.get(f"/tiles/{number + 5}/1/1.png", "acme", headers=traced(number))
            if response.status == 429:
                break
            billed += int(response.headers["X-Quota-Cost"])
            if number == 3:
                billed += self.drain_to_four(server)
        self.assertEqual(response.status, 429)
        old_version = self.records("policy")[0]["policy_version"]

        self.write_policy(with_burst(9000) | {"cost": {"zoom_weights": "flat"}})
        server.wait_for_line("Reloaded")
        after = server.get(TILE, "acme")
        self.assertEqual((after.status, after.headers["X-Quota-Cost"]), (200, "1"))
        billed += 1
        self.assertIsNone(sample(server, f'tilegate_policy_info{{version="{old_version}"'))

        self.await_refusals(1)
        [replay] = self.json_lines("replay", trace_id(number))
        cost, wait = int(response.headers["X-Quota-Cost"]), int(response.headers["Retry-After"])
        self.assertHolds(replay, consumer="acme", policy_version=old_version, address="127.0.0.1")
        self.assertHolds(replay["replayed"], outcome="rate_limited", cost=cost, retry_after=wait,
                         priced_again=True, agrees=True)
        text = self.tilegate("replay", trace_id(number)).stdout
        self.assertIn(f"{old_version}; the current one is", text)
        self.assertIn(f"cost {cost}, and the caller's bucket held 4 of 300; at 1/hour", text)

        self.assertHolds(self.usage()["acme"], used=billed, metered=billed, limit=5000)
        self.assertEqual(sample(server, "spatial_quota_used" + ACME), billed)
        self.assertEqual(sample(server, "tilegate_charged_units_total" + ACME), billed)
        return server, billed

    def drain_to_four(self, server):
        """From the 192 that zooms 6, 7 and 8 leave."""
        responses = [server.get(f"/tiles/{zoom}/0/0.png", "acme") for zoom in (3, 3, 6, 10, 14)]
        return sum(int(response.headers["X-Quota-Cost"]) for response in responses)

    def test_on_redis(self):
        self.use_redis()
        self.throttle_edit_and_account()

    def test_on_a_file_with_prometheus_scraping_two_replicas(self):
        server, billed = self.throttle_edit_and_account()
        replica = self.serve(json.loads(self.policy_file.read_text()))
        billed += int(replica.get(TILE, "acme").headers["X-Quota-Cost"])
        with Prometheus(self.folder, [server, replica]) as prometheus:
            wait_until(lambda: prometheus.values("spatial_quota_used") == [billed, billed],
                       "both scrapes")
            self.assertEqual(prometheus.values(
                "sum(tilegate_charged_units_total - tilegate_refunded_units_total)"), [billed])
            fraction = wait_until(lambda: prometheus.values("tenant:quota_consumed_fraction"),
                                  "the recording rule")
            self.assertEqual(fraction, [billed / 5000])

    def test_what_is_refunded_is_not_billed(self):
        server = self.serve(with_burst(10**6), "--workers", "1", "--queue", "0")
        large = ("/wms?SERVICE=WMS&VERSION=1.3.0&REQUEST=GetMap&LAYERS=map&STYLES=&CRS=CRS:84"
                 "&BBOX=-180,-90,180,90&WIDTH=512&HEIGHT=256&FORMAT=image/png")
        responses = []

        def overload():
            connections = [server.connect() for _ in range(4)]
            for connection in connections:
                connection.request("GET", large + "&key=acme")
            responses.extend(map(read_response, connections))
            return any(response.status == 503 for response in responses)

        wait_until(overload, "a request that finds the server busy")
        served = [response for response in responses if response.status == 200]
        billed = sum(int(response.headers["X-Quota-Cost"]) for response in served)
        self.assertEqual(billed, 128 * len(served))
        self.assertHolds(self.usage()["acme"], used=billed, metered=billed)
        self.assertEqual(sample(server, "spatial_quota_used" + ACME), billed)
        self.assertEqual(sample(server, "tilegate_charged_units_total"), 128 * len(responses))
        self.assertEqual(sample(server, "tilegate_refunded_units_total"),
                         128 * len(responses) - billed)

    def test_servers_that_share_a_metrics_file_report_one_total(self):
        shared = ("--metrics-file", str(self.folder / "metrics"))
        servers = [self.serve(with_burst(300), *shared) for _ in range(2)]
        for server in servers:
            server.get(TILE, "acme")
        for server in servers:
            self.assertEqual(sample(server, "tilegate_charged_units_total" + ACME), 128)
        self.assertEqual(len(self.records("policy")), 1)

    def test_an_outage_shows_in_metrics_that_promtool_accepts(self):
        redis = self.use_redis()
        server = self.serve(with_burst(300))
        server.get(TILE, "acme")
        check = subprocess.run([program("PROMTOOL"), "check", "metrics"], capture_output=True,
                               input=server.get("/metrics").body, timeout=DEADLINE)
        self.assertEqual(check.returncode, 0, check.stderr)
        redis.kill()
        wait_until(lambda: sample(server, "tilegate_store_up") == 0, "the outage")
        self.assertEqual(server.get(TILE, "acme").status, 200)
        self.assertEqual(
            sample(server, 'tilegate_degraded_decisions_total{domain="map",mode="open"}'), 1)
        self.assertEqual(sample(server, "tilegate_journal_units"), 64)
        self.assertIsNone(sample(server, "spatial_quota_used"))

    def test_a_bad_edit_is_reported_and_the_old_policy_stays(self):
        server = self.serve(with_burst(300))
        self.write_policy(with_burst(-1))
        server.wait_for_line("The old policy stays")
        self.assertEqual(server.get(TILE, "acme").headers["X-RateLimit-Limit"], "300")
        self.assertEqual(sample(server, "tilegate_policy_reload_failures_total"), 1)
        self.assertIn("burst", self.records("reload_failure")[0]["errors"])


if __name__ == "__main__":
    unittest.main()
