"""A real Apache with the module, in front of a backend that the test directs."""

import http.client

from support import httpd, scenario
from support.metrics import pool_load
from support.processes import DEADLINE, free_port, wait_until
from support.upstream import Upstream

MAP = scenario.get_map()
ROOMY = {"X-Api-Key": scenario.KEYS["roomy"]}

DIRECTIVES = """
TilegatePolicy {policy}
TilegateStore "{store}"
Tilegate On
CustomLog access.log "{log_format}" "expr=%{{REQUEST_URI}} !~ /metrics|well-known/"
<Location /tilegate-metrics>
    TilegateMetrics On
</Location>
{site}
"""


def pooled(slots=1, **settings):
    return {**scenario.policy(), "pool": "renderer",
            "pools": [{"name": "renderer", "slots": slots, "reserve": 0, "max_wait": "1m",
                       **settings}]}


class ApacheCase(scenario.HostCase):
    """A test edits `modules`, `site` and `log_format` before it starts Apache."""

    mpm = "event"

    def setUp(self):
        super().setUp()
        self.upstream = self.enterContext(Upstream())
        self.backend = f"http://127.0.0.1:{self.upstream.server_port}"
        self.port = free_port()
        self.modules = ["proxy", "proxy_http"]
        self.site = f"ProxyPass /ows {self.backend}/ows\n"
        self.log_format = "%>s %{tilegate_outcome}e %{tilegate_billed}e"

    def configure(self, store_url):
        httpd.configure(self.folder, self.port, self.mpm, self.modules, DIRECTIVES.format(
            policy=self.policy_file.name, store=store_url, log_format=self.log_format,
            site=self.site))

    def start_host(self, policy_file, store_url):
        self.configure(store_url)
        self.server = httpd.Httpd(self.folder)
        self.addCleanup(self.stop, self.server)
        return self.port

    def stop(self, server):
        """Every test ends by checking that no child crashed or had to be killed."""
        self.assertEqual(server.stop(), 0, server.output)
        self.assertNotRegex(server.output, r"exit signal|SIGKILL|:(crit|alert|emerg)\]")

    def write_script(self, name, text):
        self.modules += {"cgi", "alias"} - set(self.modules)
        (self.folder / name).write_text(f"#!/bin/sh\n{text}\n")
        (self.folder / name).chmod(0o755)
        return self.folder / name

    def begin(self, target=MAP, headers=ROOMY):
        """Sends a request, and leaves its response unread."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=DEADLINE)
        self.addCleanup(connection.close)
        connection.request("GET", target, headers=headers)
        return connection

    def hold_backend(self):
        """Returns the connection of a request that the backend has and does not answer."""
        self.upstream.released.clear()
        seen = len(self.upstream.targets)
        connection = self.begin(scenario.get_map(layer="rivers"))
        wait_until(lambda: len(self.upstream.targets) > seen, "the backend to be asked")
        return connection

    def logged(self, count):
        """The access log, sorted, once it has that many lines."""
        def lines():
            found = (self.folder / "access.log").read_text().splitlines()
            return len(found) >= count and sorted(found)
        return wait_until(lines, "the access log")

    def scrape(self):
        return self.send("/tilegate-metrics", {}).body

    def expect_load(self, running, queued):
        wait_until(lambda: pool_load(self.scrape()) == (running, queued),
                   f"{running} running and {queued} queued")

    def balance(self):
        """The units that are gone from the consumer roomy's bucket and quota."""
        limits = self.send("/.well-known/tilegate", ROOMY).json()["domains"]["map"]["limits"]
        return limits["bucket"]["used"], limits["quotas"][0]["used"]
