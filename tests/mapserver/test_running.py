"""Counting across processes, settling, and what an operator sees."""

import collections
import subprocess
import unittest
from concurrent.futures import ThreadPoolExecutor

from mapserver_case import ITEMS, KEY, WFS, MapserverCase, Site, cost, get_map, policy
from support.processes import program, wait_until

TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"
LOST = """LAYER NAME "lost" TYPE POINT STATUS OFF DATA "no-such-file" TEMPLATE "none"
  METADATA "ows_extent" "0 40 20 60" "gml_featureid" "id" END CLASS STYLE COLOR 0 0 0 END END END"""


def with_quota(limit):
    content = policy()
    content["quota_tier"][0]["limit"] = limit
    return content


class UnderFastCgi(MapserverCase):
    cgi = False

    def setUp(self):
        self.site = Site(self.enterContext, '"wfs_maxfeatures" "10"', LOST)

    def start(self, **options):
        self.server = self.site.start(cgi=self.cgi, **options)

    def wait_for_message(self, text):
        return wait_until(lambda: text in "".join(
            each.output for each in [self.server.nginx, *self.server.processes]), repr(text))

    def test_processes_share_one_quota(self):
        self.site.write_policy(with_quota(15))
        self.start()
        with ThreadPoolExecutor(6) as clients:
            statuses = clients.map(lambda _: self.ask(get_map()).status, range(30))
        self.assertEqual(collections.Counter(statuses), {200: 15, 429: 15})

    def test_a_refusal_neither_loads_the_mapfile_nor_draws(self):
        self.site.write_policy(with_quota(1))
        trace = self.site.folder / "mapserver.log"
        self.start(processes=1, config={"MS_ERRORFILE": trace, "MS_DEBUGLEVEL": "2"})
        self.assertEqual([self.ask(get_map()).status for _ in range(4)], [200, 429, 429, 429])
        self.server.processes[0].stop()  # Which flushes the trace.
        work = [trace.read_text().count(step) for step in ("msLoadMap():", "msDrawMap() total")]
        self.assertEqual(work, [2, 1])  # Loaded once to learn from, and once to draw.

    def test_only_the_servers_own_errors_are_refunded(self):
        self.start()
        pictured = "&EXCEPTIONS=INIMAGE"
        for target, sign, billed in [
                (get_map("lost"), b"ServiceException", False),
                (get_map("lost") + pictured, b"PNG", False),
                (f"/ows?{WFS}".replace("places", "lost"), b"Exception", False),
                (ITEMS.replace("places", "lost"), b"query failed", False),
                (get_map("nowhere"), b"LayerNotDefined", True),
                (get_map("nowhere") + pictured, b"PNG", True),
                (get_map().replace("image/png", "image/none"), b"InvalidFormat", True),
                (get_map() + "&map=/nowhere.map", b"msCGILoadMap", True)]:
            with self.subTest(target=target):
                bucket, quota = self.balance()
                response = self.ask(target)
                self.assertIn(sign, response.body)
                self.assertEqual(self.balance(),
                                 (bucket + cost(response), quota + billed * cost(response)))

    def test_a_broken_mapfile_is_the_servers_fault(self):
        self.site.mapfile.write_text("MAP NONSENSE END")
        self.start()
        self.assertIn(b"NONSENSE", self.ask(get_map()).body)
        self.assertEqual(self.balance(), (1, 0))

    def test_a_store_that_is_private_to_a_process_draws_a_warning(self):
        self.start(store_url="memory:")
        self.assertEqual(self.ask(get_map()).status, 200)
        self.wait_for_message("The store is private to a process")

    def test_an_edit_of_the_policy_takes_effect_and_keeps_the_counts(self):
        self.start(processes=1)
        responses = [self.ask(get_map("base"))]
        self.site.write_policy(with_quota(777))

        def has_new_limit():
            responses.append(self.ask(get_map("base")))
            return responses[-1].headers["X-Quota-Limit"] == "777"
        wait_until(has_new_limit, "a reload")
        self.assertEqual(self.balance()[1], 2 * len(responses))

    def test_metrics_and_the_audit_trail_cover_all_processes(self):
        self.site.write_policy(with_quota(8))
        audit = self.site.folder / "audit"
        self.start(environment={"TILEGATE_AUDIT": audit,
                                "TILEGATE_METRICS_FILE": self.site.folder / "metrics"})
        for _ in range(5):
            self.ask(f"{get_map('base')}&key={KEY}", {"traceparent": f"00-{TRACE}-{'1' * 16}-01"})
        lines = self.server.get("/metrics").body.decode().splitlines()
        for outcome, count in (("allowed", 4), ("quota_exhausted", 1)):
            self.assertEqual([line.split()[-1] for line in lines if f'outcome="{outcome}"' in line
                              and line.startswith("tilegate_decisions_total")], [str(count)])

        def replayed():
            return subprocess.run([program("TILEGATE_CLI"), "replay", "--audit", audit, TRACE],
                                  capture_output=True, text=True).stdout

        self.assertRegex(wait_until(replayed, "a record"), "quota_exhausted.*cost 2: the same")
        self.assertFalse([file for file in audit.rglob("*.*") if KEY.encode() in file.read_bytes()])

    def test_the_web_server_may_name_the_consumer_but_a_client_may_not(self):
        self.start(directives="fastcgi_param TILEGATE_CONSUMER $arg_as;")
        self.assertEqual(self.server.get(get_map() + "&as=acme").status, 200)
        self.assertEqual(self.server.get(get_map(), {"Tilegate-Consumer": "acme"}).status, 401)

    def test_a_bad_policy_serves_nothing_and_says_why(self):
        self.site.policy_file.write_text("quota_teir: []")
        self.start(processes=1)
        if self.cgi:
            response = self.ask(get_map())
            self.assertEqual((response.status, b"quota_teir" in response.body), (500, False))
        else:
            self.assertEqual(self.server.processes[0].wait(), 1)
        self.wait_for_message("quota_teir")


class UnderCgi(UnderFastCgi):
    cgi = True


class Stopping(MapserverCase):
    def test_sigterm_ends_a_fastcgi_process_cleanly(self):
        self.server = Site(self.enterContext).start(processes=1)
        self.assertEqual(self.ask(get_map()).status, 200)
        self.assertEqual(self.server.processes[0].stop(), 0)


if __name__ == "__main__":
    unittest.main()
