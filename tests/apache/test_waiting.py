"""Requests that wait for a bucket or a slot, under each MPM."""

import subprocess
import unittest

from apache_case import MAP, ROOMY, ApacheCase, pooled
from support import scenario
from support.metrics import series
from support.processes import DEADLINE, wait_until
from support.tile_server import read_response


class Event(ApacheCase):
    def statuses(self, *connections):
        self.upstream.released.set()
        return [read_response(each).status for each in connections]

    def test_old_and_new_children_share_the_slots_through_a_graceful_restart(self):
        self.start(pooled())
        connections = [self.hold_backend(), self.begin()]
        self.expect_load(1, 1)
        self.server.restart_gracefully()
        connections.append(self.begin())
        self.expect_load(1, 2)
        self.assertEqual(len(self.upstream.targets), 1)
        self.assertEqual(self.statuses(*connections), [200] * 3)
        self.expect_load(0, 0)
        self.assertEqual(series(self.scrape(), r'tilegate_waits_total\S*cause="pool"\S*'), 2)
        self.assertEqual(self.balance(), (12, 12))

    def test_a_request_that_gets_no_slot_is_not_billed_and_a_file_needs_none(self):
        (self.folder / "file").write_text("a file")
        policy = pooled(max_wait="100ms")
        policy["domains"][0]["channels"].append({"name": "file", "url_path": "/file"})
        del policy["domains"][0]["cost"]["max_cost"]
        self.start(policy)
        holder = self.hold_backend()
        refused = self.ask("roomy")
        self.assertEqual(refused.status, 429)
        self.assertIn(b'code="overloaded"', refused.body)
        self.assertEqual(self.balance()[1], 4)
        self.assertEqual(self.send("/file", ROOMY).body, b"a file")
        self.assertEqual(self.statuses(holder), [200])
        self.assertIn("429 overloaded 0", self.logged(3))

    def test_a_client_that_leaves_is_not_billed_for_a_wait_but_its_render_keeps_the_slot(self):
        self.start(pooled())
        holder, waiter = self.hold_backend(), self.begin()
        self.expect_load(1, 1)
        holder.close()
        waiter.close()
        self.assertRegex(self.logged(1)[0], " cancelled 0$")
        self.expect_load(1, 0)
        self.upstream.released.set()
        self.expect_load(0, 0)
        self.assertEqual((len(self.upstream.targets), self.balance()[1]), (1, 4))

    def test_one_caller_cannot_occupy_every_worker(self):
        policy = {**scenario.policy(), "max_wait": "5m"}
        policy["quota_tier"][0].update(rate=0.4, burst=4)
        self.start(policy)
        self.assertEqual(self.ask("roomy").status, 200)
        for waiting in range(1, 13):
            self.begin()
            wait_until(lambda: self.balance()[1] == 4 + 4 * waiting, "it to wait")
        self.assertEqual([self.ask(name).status for name in ("roomy", "bursty")], [429, 200])

    def test_a_stop_refunds_a_request_that_waits(self):
        policy = {**scenario.policy(), "max_wait": "5m"}
        policy["quota_tier"][0].update(rate=0.04, burst=4)
        self.start(policy)
        self.ask("roomy")
        self.begin()
        wait_until(lambda: self.balance()[1] == 8, "it to wait")
        self.stop(self.server)
        self.start(policy)
        self.assertEqual(self.balance()[1], 4)


class Prefork(Event):
    mpm = "prefork"

    def test_a_stop_refunds_a_request_that_has_had_no_answer(self):
        self.start()
        self.hold_backend()
        self.stop(self.server)
        self.start()
        self.assertEqual(self.balance(), (4, 0))


class Http2(ApacheCase):
    def test_a_body_is_priced_and_a_stream_whose_client_leaves_stops_waiting(self):
        self.modules.append("http2")
        self.site += "Protocols h2c http/1.1"
        self.start(pooled())
        fields = MAP.partition("?")[2]
        curl = ["curl", "--silent", "--include", "--http2-prior-knowledge", "--data", fields,
                "--header", f"X-Api-Key: {ROOMY['X-Api-Key']}", f"http://127.0.0.1:{self.port}/ows"]
        self.assertRegex(subprocess.check_output(curl, timeout=DEADLINE),
                         rb"(?s)^HTTP/2 200.*x-quota-cost: 4.*a map$")
        self.assertEqual(self.upstream.bodies, [fields.encode()])
        self.hold_backend()
        with subprocess.Popen(curl) as client:
            self.expect_load(1, 1)
            client.kill()
        self.expect_load(1, 0)
        self.upstream.released.set()


if __name__ == "__main__":
    unittest.main()
