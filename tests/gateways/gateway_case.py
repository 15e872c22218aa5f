"""tilegate-rls as a forward-auth service, and what holds behind every gateway."""

import http.client
from concurrent.futures import ThreadPoolExecutor

from support import manual, scenario
from support.processes import DEADLINE, Process, free_port, program, wait_for_port, wait_until
from support.scenario import KEYS, get_map
from support.tile_server import read_response
from support.upstream import Upstream

ROOMY = {"X-Api-Key": KEYS["roomy"]}
FORM = {"Content-Type": "application/x-www-form-urlencoded", **ROOMY}
PREFLIGHT = {"Origin": "https://maps.example", "Access-Control-Request-Method": "GET"}
PRICES = "/.well-known/tilegate"


def slow_policy(rate):
    """Bursty's second map waits until `rate` has paid for it."""
    content = {**scenario.policy(), "max_wait": "10m"}
    content["quota_tier"][1].update(rate=rate, burst=4, limit=1000, limit_unit="year")
    return content


def in_folder(folder, *command):
    """The command, made to run in `folder` and to keep its own files there."""
    return ["env", "-C", str(folder), "-u", "XDG_CONFIG_HOME", "-u", "XDG_DATA_HOME",
            f"HOME={folder}", *command]


class ServiceCase(scenario.HostCase):
    def start(self, content=None, store_url=""):
        super().start({"trusted_proxies": ["127.0.0.1"], **(content or scenario.policy())},
                      store_url)

    def start_host(self, policy_file, store_url):
        self.server = self.enterContext(Process([
            program("TILEGATE_RLS"), "--policy", str(policy_file), "--store", store_url,
            "--forward-auth-listen", "127.0.0.1:0"]))
        self.service_port = int(self.server.wait_for_line("Forward auth at ").split(":")[-1][:-2])
        return self.service_port

    def begin(self, target, headers, port=0, source="127.0.0.1"):
        """Sends a request, and leaves its response unread."""
        connection = http.client.HTTPConnection("127.0.0.1", port or self.port, DEADLINE,
                                                (source, 0))
        self.addCleanup(connection.close)
        connection.request("GET", target, headers=headers)
        return connection

    def used(self, consumer):
        prices = read_response(
            self.begin(f"/direct{PRICES}", {"X-Api-Key": KEYS[consumer]}, self.service_port))
        return prices.json()["domains"]["map"]["limits"]["quotas"][0]["used"]


class GatewayScenario(ServiceCase, scenario.Scenario):
    """Runs a gateway on the files of its example, with other ports."""

    example = ""
    behind_load_balancer = {}
    """The edits to the example that make it trust a load balancer at 127.0.0.1."""

    def gateway_command(self):
        raise NotImplementedError

    def setUp(self):
        super().setUp()
        self.upstream = self.enterContext(Upstream())
        self.edits = {}

    def start_host(self, policy_file, store_url):
        service, port = super().start_host(policy_file, store_url), free_port()
        edits = {**self.edits, ":8000": f":{self.upstream.server_port}", ":8088": f":{port}",
                 ":8089": f":{service}"}
        for file in (manual.ROOT / "examples" / self.example).iterdir():
            text = file.read_text()
            for old, new in edits.items():
                text = text.replace(old, new)
            (self.folder / file.name).write_text(text)
        self.enterContext(Process(in_folder(self.folder, *self.gateway_command())))
        wait_for_port(port)
        wait_until(lambda: read_response(self.begin(PRICES, {}, port)).status != 404, "its routes")
        return port

    def post_map(self, pixels):
        path, _, form = get_map(pixels).partition("?")
        return self.send(path, FORM, "POST", form.encode())

    def test_the_example_policy_serves_tiles(self):
        self.port = self.start_host(manual.ROOT / "examples" / self.example / "policy.yaml",
                                    "memory:")
        self.assertEqual(self.send("/tiles/3/1/2.png", {}).body, b"a map")
        self.assertNotIn("warning", self.server.output)

    def test_what_tilegate_answers_never_reaches_the_map_server(self):
        self.start({**scenario.policy(), "cors": ["*"]})
        preflight = self.send(get_map(), PREFLIGHT, "OPTIONS")
        self.assertEqual((preflight.status, preflight.headers["Access-Control-Allow-Origin"]),
                         (204, "*"))
        self.assertIn("map", self.send(f"{PRICES}?key={KEYS['roomy']}", {}).json()["domains"])
        self.assertEqual(self.send(f"{PRICES}?key=wrong", {}).status, 401)
        self.assertEqual(self.send(f"{PRICES}/?{get_map()[5:]}", ROOMY).status, 421)
        self.assertEqual(self.send(f"/direct{PRICES}", ROOMY).status, 404)
        self.assertEqual(self.send(get_map(), {"Origin": "null"}, "OPTIONS").status, 401)
        self.assertEqual(self.upstream.targets, [])

    def test_a_client_cannot_describe_another_request(self):
        content = scenario.policy()
        content["domains"][0]["channels"].insert(
            0, {"name": "free", "url_path": "/**", "host": "free.example", "free": True})
        forged = {"X-Forwarded-Uri": get_map(256), "X-Forwarded-Method": "OPTIONS", **PREFLIGHT,
                  **ROOMY}
        for self.edits in ({}, self.behind_load_balancer):
            self.start(content)
            self.assertEqual(self.send(get_map(1024), forged).status, 422)
            self.assertEqual(self.send("/a", {"X-Forwarded-Host": "free.example"}).status, 404)
            self.assertEqual(self.send("/a", {"Host": "free.example"}).status, 200)

    def test_callers_are_counted_by_addresses_that_they_cannot_choose(self):
        def statuses(source, *claims):
            return [read_response(self.begin(get_map(), {"X-Forwarded-For": claim},
                                             source=source)).status for claim in claims]

        self.edits = self.behind_load_balancer
        self.start({**scenario.policy(), "anonymous": {"limit": 4, "limit_unit": "year"}})
        self.assertEqual(statuses("127.0.0.2", "192.0.2.1", "192.0.2.2"), [200, 429])
        self.assertEqual(statuses("127.0.0.1", "192.0.2.1", "192.0.2.2", "192.0.2.3, 192.0.2.2"),
                         [200, 200, 429])

    def test_a_client_that_leaves_while_it_waits_is_not_billed(self):
        self.start(slow_policy("4/20s"))
        self.assertEqual(self.ask("bursty").status, 200)
        waiting = self.begin(get_map(), {"X-Api-Key": KEYS["bursty"]})
        wait_until(lambda: self.used("bursty") == 8, "the reservation")
        waiting.close()
        wait_until(lambda: self.used("bursty") == 4, "the refund")
        self.assertEqual(len(self.upstream.targets), 1)

    def test_parallel_requests_are_billed_exactly(self):
        self.start()
        with ThreadPoolExecutor(16) as threads:
            statuses = list(threads.map(lambda _: self.ask("roomy").status, range(60)))
        self.assertEqual(sorted(statuses), [200] * 25 + [429] * 35)
        self.assertEqual((self.used("roomy"), len(self.upstream.targets)), (100, 25))

    def test_nothing_is_served_while_the_service_is_down(self):
        self.start()
        self.stop_host()
        self.assertIn(self.ask("roomy").status, (500, 502))
        self.assertEqual(self.upstream.targets, [])
