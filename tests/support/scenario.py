"""One scenario that must give the same statuses and headers through every host.

    class ThroughMyHost(scenario.Scenario):
        def start_host(self, policy_file, store_url):
            self.server = self.enterContext(MyHost(policy_file, store_url))
            return self.server.port

Import the module and not the class, or unittest runs the class without a host.
"""

import hashlib
import http.client
import json
import tempfile
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, Mapping, Optional
from xml.etree import ElementTree

from support.processes import DEADLINE, Process, wait_until
from support.redis_server import RedisServer, call
from support.tile_server import Response, read_response

DAY = 86_400

KEYS = {"roomy": "key-of-roomy", "bursty": "key-of-bursty", "thrifty": "key-of-thrifty"}
"""Each consumer's API key. A consumer is on the tier of its name, capitalised."""

LIMITER_HEADERS = ("x-ratelimit-", "x-quota-", "retry-after", "cache-control", "www-authenticate")
"""How the names of the headers that are compared begin."""


def policy(on_store_failure: str = "closed") -> dict[str, Any]:
    """A map costs 1 for each 256 x 256 pixels, and no bucket gains a token while a test runs."""
    return {
        "quota_tier": [
            {"name": "Roomy", "rate": "1/day", "burst": 100, "limit": 1000, "limit_unit": "year"},
            {"name": "Bursty", "rate": "1/day", "burst": 10},
            {"name": "Thrifty", "limit": 10, "limit_unit": "year"}],
        "security": [{"name": name, "quota_tier": name.capitalize(),
                      "api_key_sha256": [hashlib.sha256(key.encode()).hexdigest()]}
                     for name, key in KEYS.items()],
        "domains": [{"name": "map", "on_store_failure": on_store_failure,
                     "cost": {"zoom_weights": "flat", "max_cost": 8, "max_features": 100},
                     "channels": [{"name": "ows", "url_path": "/ows", "protocol": "ows"}]}]}


def get_map(pixels: int = 512, layer: str = "countries") -> str:
    """The target of a square map. The default costs 4."""
    return (f"/ows?SERVICE=WMS&VERSION=1.3.0&REQUEST=GetMap&LAYERS={layer}&STYLES=&CRS=EPSG:4326"
            f"&BBOX=40,0,60,20&WIDTH={pixels}&HEIGHT={pixels}&FORMAT=image/png")


def next_year() -> datetime:
    return datetime(datetime.now(timezone.utc).year + 1, 1, 1, tzinfo=timezone.utc)


def bucket_headers(tier: str, limit: int, remaining: int) -> dict[str, str]:
    return {"x-ratelimit-limit": str(limit), "x-ratelimit-remaining": str(remaining),
            "x-ratelimit-cost": "4", "x-ratelimit-policy": tier}


def quota_headers(limit: int, used: int) -> dict[str, str]:
    return {"x-quota-limit": str(limit), "x-quota-used": str(used), "x-quota-cost": "4",
            "x-quota-remaining": str(limit - used), "x-quota-reset": f"{next_year():%FT%TZ}"}


class HostCase(unittest.TestCase):
    """The means to test a host, with no tests. It needs REDIS_SERVER in the environment."""

    layer = "countries"
    """The layer that the host draws."""

    def start_host(self, policy_file: Path, store_url: str) -> int:
        """Starts the host until the test ends, and returns its port on 127.0.0.1."""
        raise NotImplementedError

    def local_store_url(self) -> str:
        """The store for the tests that need no Redis."""
        return f"file:{self.folder}/counters?capacity=1024&anonymous_capacity=1024&deadline=30s"

    def send(self, target: str, headers: Mapping[str, str], method: str = "GET",
             body: Optional[bytes] = None) -> Response:
        """A host that does not speak HTTP overrides this."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=DEADLINE)
        connection.request(method, target, body, headers)
        return read_response(connection)

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.policy_file = self.folder / "policy.json"

    def start(self, content: Optional[Mapping[str, Any]] = None, store_url: str = "") -> None:
        self.policy_file.write_text(json.dumps(content or policy()))
        self.port = self.start_host(self.policy_file, store_url or self.local_store_url())

    def ask(self, consumer: str, pixels: int = 512) -> Response:
        return self.send(get_map(pixels, self.layer), {"X-Api-Key": KEYS[consumer]})

    def check(self, response: Response, status: int, expected: Mapping[str, str]) -> None:
        """The limiter's headers are exactly these, each once."""
        sent = sorted((name.lower(), value) for name, value in response.headers.items()
                      if name.lower().startswith(LIMITER_HEADERS))
        self.assertEqual((response.status, sent), (status, sorted(expected.items())),
                         response.body[:500])

    def check_served(self, response: Response, expected: Mapping[str, str]) -> None:
        self.check(response, 200, expected)
        self.assertNotIn(b"ServiceException", response.body)

    def check_refused(self, response: Response, status: int, outcome: str,
                      expected: Mapping[str, str]) -> None:
        self.check(response, status, {**expected, "cache-control": "no-store"})
        self.assertEqual(response.headers.get_content_type(), "text/xml")
        self.assertEqual([error.get("code") for error in ElementTree.fromstring(response.body)],
                         [outcome])

    def check_retry_after(self, response: Response, seconds: float) -> dict[str, str]:
        """Returns the header, whose value depends on how long the test has taken."""
        self.assertAlmostEqual(int(response.headers["Retry-After"]), seconds, delta=DEADLINE)
        return {"retry-after": response.headers["Retry-After"]}


class Scenario(HostCase):
    server: Process
    """A host that is one program sets this. Any other overrides `host_processes`."""

    def host_processes(self) -> list[Process]:
        """The running programs that hold a filter."""
        return [self.server]

    def stop_host(self) -> None:
        """Shuts the host down as an operator would."""
        for process in self.host_processes():
            self.assertEqual(process.stop(), 0, process.output)

    def host_log(self) -> str:
        return "".join(process.output for process in self.host_processes())

    def check_roomy(self, response: Response, used: int) -> None:
        self.check_served(response, {**bucket_headers("Roomy", 100, 100 - used),
                                     **quota_headers(1000, used), "cache-control": "private"})

    def used_after(self, response: Response) -> int:
        """Of roomy's quota. A host that cannot show it in a header overrides this."""
        return int(response.headers["X-Quota-Used"])

    def start_and_lose_redis(self, on_store_failure: str) -> None:
        with RedisServer(self.folder) as redis:
            self.start(policy(on_store_failure), f"{redis.url}?deadline=10s")
            self.check_roomy(self.ask("roomy"), used=4)

    def serve_in_an_outage(self) -> None:
        """Leaves 4 units waiting to be billed."""
        self.assertNotIn("degraded", self.host_log())
        self.assertEqual(self.ask("roomy").status, 200)
        wait_until(lambda: "Decisions are degraded" in self.host_log(), "the outage in the log")

    def test_allowed(self) -> None:
        self.start()
        self.check_roomy(self.ask("roomy"), used=4)
        self.check_roomy(self.send(f"{get_map(layer=self.layer)}&key={KEYS['roomy']}", {}), used=8)

    def test_rate_limited(self) -> None:
        self.start()
        for remaining in (6, 2):
            self.check_served(self.ask("bursty"), {**bucket_headers("Bursty", 10, remaining),
                                                   "cache-control": "private"})
        refused = self.ask("bursty")
        self.check_refused(refused, 429, "rate_limited", {
            **bucket_headers("Bursty", 10, 2), **self.check_retry_after(refused, 2 * DAY)})
        self.check_roomy(self.ask("roomy"), used=4)

    def test_quota_exhausted(self) -> None:
        self.start()
        for used in (4, 8):
            self.check_served(self.ask("thrifty"), {
                **bucket_headers("Thrifty", 10, 10 - used), **quota_headers(10, used),
                "cache-control": "private"})
        refused = self.ask("thrifty")
        self.check_refused(refused, 429, "quota_exhausted", {
            **bucket_headers("Thrifty", 10, 2), **quota_headers(10, 8),
            **self.check_retry_after(refused, next_year().timestamp() - time.time())})

    def test_a_request_waits_for_its_bucket_and_is_then_served(self) -> None:
        content = policy()
        content["max_wait"] = "30s"
        content["quota_tier"][1].update(rate=8, burst=4)
        self.start(content)
        began = time.monotonic()
        responses = [self.ask("bursty") for _ in range(4)]
        self.assertEqual([response.status for response in responses], [200] * 4)
        self.assertGreaterEqual(time.monotonic() - began, 3 * 4 / 8)
        self.assertIsNone(responses[0].headers["Server-Timing"])
        self.assertRegex("".join(each.headers["Server-Timing"] or "" for each in responses),
                         r"^tilegate;dur=\d+")

    def test_each_request_gives_its_slot_back(self) -> None:
        self.start({**policy(), "pool": "one", "pools": [{"name": "one", "slots": 1}]})
        with ThreadPoolExecutor(2) as threads:
            statuses = list(threads.map(lambda _: self.ask("roomy").status, range(8)))
        self.assertEqual(statuses, [200] * 8)

    def test_too_expensive(self) -> None:
        self.start()
        self.check_refused(self.ask("roomy", pixels=1024), 422, "too_expensive", {})
        self.check_roomy(self.ask("roomy"), used=4)

    def test_wrong_key(self) -> None:
        self.start()
        for headers in ({"X-Api-Key": "key-of-nobody"}, {"Accept": "*/*"}):
            self.check_refused(self.send(get_map(layer=self.layer), headers), 401,
                               "unauthenticated", {"www-authenticate": "ApiKey"})

    def test_a_sites_key_is_held_to_its_origins_and_to_each_visitors_allowance(self) -> None:
        content = policy()
        content["identity"] = {"header": ["x-api-key", "authorization"]}
        content["security"][0]["keys"] = [
            {"name": "site", "sha256": hashlib.sha256(b"of-a-site").hexdigest(),
             "origins": ["*.acme.example"], "per_visitor": {"rate": "1/day", "burst": 6},
             "rate_limiting": {"limit": 2000, "limit_unit": "year"}},
            {"name": "old", "sha256": hashlib.sha256(b"old").hexdigest(), "expires": "2020-01-01"}]
        self.start(content)
        target = f"{get_map(layer=self.layer)}&key=of-a-site"
        elsewhere = self.send(target, {"Referer": "https://evil.example/page"})
        self.check_refused(elsewhere, 403, "disallowed", {})
        self.assertIn(b"https://evil.example.", elsewhere.body)
        page = {"Referer": "https://www.acme.example/map"}
        self.check_served(self.send(target, page), {
            **bucket_headers("Roomy", 6, 2), **quota_headers(1000, 4), "cache-control": "private"})
        self.assertIn(b"each visitor", self.send(target, page).body)
        expired = self.send(get_map(layer=self.layer), {"Authorization": "Bearer old"})
        self.check_refused(expired, 401, "unauthenticated", {"www-authenticate": "ApiKey"})
        self.assertIn(b"has expired", expired.body)
        self.check_roomy(self.ask("roomy"), used=8)

    def test_a_preflight_gets_no_map(self) -> None:
        self.start()
        response = self.send(get_map(layer=self.layer), {
            "Origin": "https://maps.example", "Access-Control-Request-Method": "GET"}, "OPTIONS")
        self.assertIn(response.status, (200, 204))
        self.assertEqual(response.body, b"")

    def test_redis_down_and_open(self) -> None:
        self.start_and_lose_redis("open")
        self.check_served(self.ask("roomy"), {
            "x-ratelimit-cost": "4", "x-ratelimit-policy": "Roomy", "cache-control": "private"})

    def test_redis_down_and_closed(self) -> None:
        self.start_and_lose_redis("closed")
        self.check_refused(self.ask("roomy"), 503, "store_unavailable", {"retry-after": "3"})

    def test_an_outage_is_logged_and_so_is_what_a_shutdown_cannot_bill(self) -> None:
        self.start_and_lose_redis("open")
        self.serve_in_an_outage()
        self.stop_host()
        self.assertEqual(self.host_log().count("Decisions are degraded"), 1)
        self.assertIn("are lost with this process: 4;", self.host_log())

    def test_a_shutdown_bills_what_was_served_in_an_outage(self) -> None:
        redis = self.enterContext(RedisServer(self.folder))
        store_url = f"{redis.url}?deadline=10s"
        self.start(policy("open"), store_url)
        call(redis.port, "CONFIG", "SET", "min-replicas-to-write", "1")  # It refuses every write.
        self.serve_in_an_outage()
        call(redis.port, "CONFIG", "SET", "min-replicas-to-write", "0")
        self.stop_host()
        self.start(store_url=store_url)
        self.assertEqual(self.used_after(self.ask("roomy")), 8)

    def test_the_usage_history_is_written_by_the_time_of_a_shutdown(self) -> None:
        store_file = self.folder / "with-history"
        self.start(store_url=f"file:{store_file}?capacity=1024&anonymous_capacity=1024&history=on")
        self.assertEqual([self.ask("thrifty").status for _ in range(3)], [200, 200, 429])
        self.stop_host()
        counts: dict[tuple[str, str], list[int]] = {}
        for file in Path(f"{store_file}.history/v1").iterdir():
            for line in file.read_text().splitlines():
                *_, outcome, layer, numbers = line.split("\t")
                earlier = counts.get((outcome, layer), [0, 0, 0])
                counts[outcome, layer] = [a + int(b) for a, b in zip(earlier, numbers.split())]
        self.assertEqual(counts, {("allowed", self.layer): [2, 2, 8],
                                  ("quota_exhausted", self.layer): [1, 1, 0]})
