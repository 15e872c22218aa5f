"""The books balance, and the workers go on, whatever happens to the store."""

import json
import os
import re
import shutil
import signal
import subprocess
import time
import unittest

from nginx_case import NginxCase
from support import scenario
from support.metrics import admitted_error, series, waiting_units
from support.processes import DEADLINE, program, wait_until
from support.redis_server import RedisServer, call
from support.store_file import FrozenHolder


class Faults(NginxCase):
    """Each request costs 4."""

    def start_on(self, store_url):
        self.store_url = store_url
        self.start(scenario.policy("open"), store_url)

    def start_on_redis(self, options=""):
        self.redis = self.enterContext(RedisServer(self.folder))
        self.start_on(f"{self.redis.url}?deadline=30s{options}")

    def fill_redis(self, full=True):
        call(self.redis.port, "CONFIG", "SET", "maxmemory", "1" if full else "0")

    def serve(self, count):
        self.assertEqual([self.ask("roomy").status for _ in range(count)], [200] * count)

    def scrape(self):
        return self.send("/metrics", {}).body

    def bill(self):
        printed = subprocess.check_output(
            [program("TILEGATE_CLI"), "usage", "--policy", self.policy_file, "--consumer", "roomy",
             "--store", self.store_url.partition("&")[0], "--json",
             "--period", time.strftime("%Y-%m", time.gmtime())], timeout=DEADLINE)
        return json.loads(printed)["used"]

    def await_empty_journal(self):
        wait_until(lambda: waiting_units(self.scrape()) == 0, "the journal to empty")

    def test_a_frozen_holder_blocks_no_worker_and_costs_no_bill(self):
        # One wait for this deadline would outlast the test.
        self.start_on(f"file:{self.folder}/counters?capacity=1024&deadline=1m")
        self.serve(1)
        with FrozenHolder(self.folder / "counters"):
            self.serve(10)
            self.assertIn(str(self.folder / "counters"), self.nginx.wait_for_line("holds a lock"))
            self.reload()
            self.serve(10)
            self.assertEqual(waiting_units(self.scrape()), 80)
        self.await_empty_journal()
        self.assertEqual((self.bill(), admitted_error(self.scrape())), (84, 0))

    def test_it_reloads_within_4_gib_of_address_space(self):
        if "/sanitized/" not in self.command[0]:  # A sanitizer reserves terabytes.
            self.command = ["prlimit", f"--as={4 << 30}", *self.command]
        self.start_on(f"file:{self.folder}/counters")
        for _ in range(3):
            self.serve(1)
            self.reload()
        self.assertEqual(self.bill(), 12)
        self.assertNotIn("[emerg]", self.nginx.output)

    def test_a_deleted_store_file_is_logged_and_a_reload_bills_what_followed(self):
        self.start_on(self.local_store_url())
        self.serve(5)
        (self.folder / "counters").unlink()
        self.nginx.wait_for_line(f"{self.folder}/counters was deleted", 2)
        self.serve(3)
        self.reload()
        self.await_empty_journal()
        self.assertEqual((self.bill(), admitted_error(self.scrape())), (12, 20))

    def test_a_copy_that_replaces_the_store_file_is_followed(self):
        self.start_on(self.local_store_url())
        self.serve(2)
        shutil.copy(self.folder / "counters", self.folder / "copy")
        if os.geteuid() == 0:
            shutil.chown(self.folder / "copy", "nobody")
        self.serve(3)
        (self.folder / "copy").replace(self.folder / "counters")
        self.nginx.wait_for_line(f"now counts in the new store file {self.folder}/counters", 2)
        self.serve(1)
        self.assertEqual((self.bill(), admitted_error(self.scrape())), (12, 20))

    def test_a_reload_during_an_outage_owns_up_to_what_it_loses(self):
        self.start_on_redis()
        self.serve(1)
        self.fill_redis()
        self.serve(10)
        self.reload()
        self.fill_redis(False)
        self.assertEqual(series(self.scrape(), "tilegate_journal_lost_units_total"), 40)
        self.assertEqual((self.bill(), waiting_units(self.scrape())), (4, 0))
        logged = re.findall(r"lost with this process: (\d+)", self.nginx.output)
        self.assertEqual(sum(map(int, logged)), 40)

    def test_with_a_fallback_that_reload_loses_nothing(self):
        self.start_on_redis("&fallback=file:local")
        self.fill_redis()
        self.serve(10)
        self.reload()
        self.assertEqual(waiting_units(self.scrape()), 40)
        self.fill_redis(False)
        self.await_empty_journal()
        self.assertEqual((self.bill(), admitted_error(self.scrape())), (40, 0))

    def test_a_worker_that_is_killed_during_an_outage_is_owned_up_to(self):
        self.settings["workers"] = 1
        self.start_on_redis()
        self.fill_redis()
        self.serve(10)
        os.kill(int(self.nginx.wait_for_line("start worker process ").split()[-1]), signal.SIGKILL)
        self.expected_alerts = 1
        self.await_empty_journal()
        self.assertIn(admitted_error(self.scrape()), range(40, 45))

    def test_refunds_survive_an_outage(self):
        self.start_on_redis()
        self.upstream.status = 500
        self.upstream.released.clear()
        slow = [self.begin() for _ in range(5)]
        wait_until(lambda: len(self.upstream.bodies) == 5, "the upstream to be asked")
        self.assertEqual(self.bill(), 20)
        self.fill_redis()
        self.upstream.released.set()
        self.assertEqual([each.getresponse().status for each in slow], [500] * 5)
        wait_until(lambda: waiting_units(self.scrape()) == 20, "the refunds to be kept")
        self.fill_redis(False)
        self.await_empty_journal()
        self.assertEqual((self.bill(), admitted_error(self.scrape())), (0, 0))


if __name__ == "__main__":
    unittest.main()
