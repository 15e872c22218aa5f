"""Requests that wait for Redis."""

import signal
import subprocess
import unittest
from concurrent.futures import ThreadPoolExecutor

from nginx_case import ROOMY, NginxCase
from support import scenario
from support.processes import DEADLINE, wait_until
from support.redis_server import RedisServer
from support.tile_server import read_response


class WaitingForRedis(NginxCase):
    def setUp(self):
        super().setUp()
        self.redis = self.enterContext(RedisServer(self.folder))
        self.url = f"{self.redis.url}?deadline=1m"
        self.settings["workers"] = 1

    def stall(self, target=scenario.get_map()):
        """Returns a connection whose request waits for Redis, in a worker that still serves."""
        self.assertEqual(self.ask("bursty").status, 200)
        self.redis.send_signal(signal.SIGSTOP)
        waiting = self.begin(target)
        for _ in range(2):
            self.assertEqual(self.send("/free", {}).status, 200)
        return waiting

    def resume(self):
        self.redis.send_signal(signal.SIGCONT)

    def test_the_worker_serves_others_meanwhile(self):
        self.start(store_url=self.url)
        waiting = self.stall()
        self.resume()
        self.assertEqual(read_response(waiting).headers["X-Quota-Used"], "4")

    def test_a_scrape_blocks_no_worker_and_may_be_abandoned(self):
        self.start(store_url=self.url)
        self.stall("/metrics").close()
        scrape = self.begin("/metrics")
        self.assertEqual(self.logged(4)[3], "499 - -")
        self.resume()
        self.assertIn(b"tilegate_store_up 1", read_response(scrape).body)

    def test_a_client_that_hangs_up_is_not_charged_and_reaches_no_upstream(self):
        self.start(store_url=self.url)
        self.stall().close()
        self.assertEqual(self.logged(4)[3], "499 - -")
        self.resume()
        self.balance()  # Redis answers this after the charge, which is refunded next.
        wait_until(lambda: self.balance() == (0, 0), "the refund")
        self.assertEqual(len(self.upstream.bodies), 3)

    def test_a_reload_lets_the_request_finish(self):
        self.start(store_url=self.url)
        waiting = self.stall()
        self.nginx.send_signal(signal.SIGHUP)
        self.nginx.wait_for_line("gracefully shutting down")
        self.assertEqual(self.send("/free", {}).status, 200)
        self.resume()
        self.assertEqual(read_response(waiting).status, 200)
        self.nginx.wait_for_line("exited with code 0")

    def test_a_worker_that_may_not_wait_exits_cleanly(self):
        self.settings["main"] = "worker_shutdown_timeout 50ms;"
        self.start(store_url=self.url)
        waiting = self.stall()
        self.nginx.send_signal(signal.SIGHUP)
        self.assertRaises(ConnectionError, read_response, waiting)
        self.resume()
        self.nginx.wait_for_line("exited with code 0")

    def test_the_deadline_ends_the_wait(self):
        self.settings["log_format"] = "$tilegate_outcome $tilegate_degraded"
        self.redis.send_signal(signal.SIGSTOP)
        self.start(store_url=f"{self.redis.url}?deadline=100ms")
        self.assertEqual(self.ask("roomy").status, 503)
        self.assertEqual(self.logged(1), ["store_unavailable 1"])

    def test_racing_workers_admit_exactly_the_allowance(self):
        self.settings["workers"] = 3
        self.settings["listen"] = "reuseport"
        self.start(store_url=self.url)
        fields = scenario.get_map().partition("?")[2].encode()
        with ThreadPoolExecutor(16) as threads:
            statuses = list(threads.map(lambda _: self.send("/ows", ROOMY, "POST", fields).status,
                                        range(60)))
        self.assertEqual(sorted(statuses), [200] * 25 + [429] * 35)

    def test_http2(self):
        self.settings["listen"] = "http2"
        self.start(store_url=self.url)
        for pixels, status in ((512, 200), (1024, 422)):
            sent = subprocess.run(
                ["curl", "-si", "--noproxy", "*", "--http2-prior-knowledge",
                 "-H", f"X-Api-Key: {ROOMY['X-Api-Key']}", f"http://127.0.0.1:{self.port}/ows",
                 "--data", scenario.get_map(pixels).partition("?")[2]],
                capture_output=True, text=True, timeout=DEADLINE).stdout
            self.assertIn(f"HTTP/2 {status}", sent)
            self.assertEqual("x-quota-used: 4" in sent, status == 200)

    def test_workers_count_an_outage_in_the_fallback_file_and_bill_it_later(self):
        self.redis.kill()
        self.start(scenario.policy("local"), f"{self.url}&fallback=file:fallback")
        self.assertEqual([self.ask("roomy").status for _ in range(2)], [200, 200])
        self.reload()
        self.enterContext(RedisServer(self.folder, port=self.redis.port))
        wait_until(lambda: self.balance()[1] == 8, "the write-back")


if __name__ == "__main__":
    unittest.main()
