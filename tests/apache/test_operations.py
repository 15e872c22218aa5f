"""Starting, restarting and reloading."""

import json
import os
import re
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from apache_case import ApacheCase
from support import httpd, scenario
from support.metrics import series
from support.processes import wait_until
from support.redis_server import RedisServer


def with_limit(limit):
    policy = scenario.policy()
    policy["quota_tier"][0].update(rate=1000, burst=limit, limit=limit)
    return policy


class Event(ApacheCase):
    def check_bill_through_graceful_restarts(self, store_url):
        self.start(with_limit(10**6), store_url)
        statuses, done = [], threading.Event()

        def load():
            while not done.is_set():
                try:
                    statuses.append(self.ask("roomy").status)
                except ConnectionError:  # An old child may close a connection that it has not read.
                    pass

        with ThreadPoolExecutor(3) as threads:
            clients = [threads.submit(load) for _ in range(3)]
            try:
                for step in (self.server.restart_gracefully, self.server.restart_gracefully,
                             done.set):
                    goal = len(statuses) + 30
                    wait_until(lambda: len(statuses) >= goal, "more requests")
                    step()
            finally:
                done.set()
        for client in clients:
            client.result()
        self.assertEqual(set(statuses), {200})
        self.assertEqual(self.balance()[1], 4 * len(statuses))
        wait_until(lambda: series(self.scrape(), r'tilegate_decisions_total\S*"roomy"\S*"map"\S*')
                   == len(statuses), "the metrics to count each request")

    def test_the_bill_in_a_file_is_exact_through_graceful_restarts(self):
        self.check_bill_through_graceful_restarts("")

    def test_the_bill_in_redis_is_exact_through_graceful_restarts(self):
        redis = self.enterContext(RedisServer(self.folder))
        self.check_bill_through_graceful_restarts(f"{redis.url}?deadline=10s")

    def test_children_without_root_use_the_store_and_keep_the_audit_trail(self):
        self.site += "TilegateAudit audit"
        self.start(store_url="file:counters?capacity=1024&anonymous_capacity=1024")
        self.assertEqual([self.ask("bursty").status for _ in range(3)], [200, 200, 429])
        user = 65534 if os.geteuid() == 0 else os.geteuid()
        wait_until(lambda: all(f"Uid:\t{user}\t" in Path(f"/proc/{child}/status").read_text()
                               for child in self.server.children()), "the children to drop root")
        self.assertEqual((self.folder / "counters").stat().st_uid, os.geteuid())
        self.stop(self.server)
        trail = "".join(each.read_text() for each in self.folder.glob("audit/**/*.jsonl"))
        self.assertEqual(trail.count('"rate_limited"'), 1, trail)
        self.assertNotIn("cannot use", self.server.output)

    def test_an_edit_applies_to_running_children_and_at_once_to_new_ones(self):
        self.site += "MaxConnectionsPerChild 1"
        self.start(with_limit(500))
        old = self.server.children()
        self.policy_file.write_text(json.dumps(with_limit(700)))
        wait_until(lambda: all(re.search(rf"pid {child}\b.*Reloaded", self.server.output)
                               for child in old), "each child to reload")
        while self.server.children() & old or not self.server.children():
            self.assertEqual(self.ask("roomy").headers["X-Quota-Limit"], "700")
        self.assertEqual(self.ask("roomy").headers["X-Quota-Limit"], "700")


class Prefork(Event):
    mpm = "prefork"


class Configuration(ApacheCase):
    def test_a_restart_with_a_bad_policy_keeps_the_old_one(self):
        self.site += "TilegateWatchPolicy Off"
        self.start(with_limit(500))
        for content, limit in (("{security: 1}", "500"), (json.dumps(with_limit(700)), "700")):
            self.policy_file.write_text(content)
            old = self.server.children()
            self.server.restart_gracefully()
            wait_until(lambda: not self.server.children() & old, "the old children to end")
            self.assertEqual(self.ask("roomy").headers["X-Quota-Limit"], limit)
        self.assertEqual(self.server.output.count("The old policy and store stay in force"), 1)

    def test_a_bad_policy_fails_the_test_and_the_start_but_not_the_stop(self):
        self.start()
        self.policy_file.write_text("{security: 1}")
        result = httpd.run(self.folder, "-t")
        self.assertEqual(result.returncode, 1)
        self.assertIn("policy.json:1:", result.stderr)
        self.assertEqual(httpd.run(self.folder, "-k", "stop").returncode, 0)
        self.assertEqual(self.server.wait(), 0)
        result = httpd.run(self.folder, "-DFOREGROUND")
        self.assertEqual(result.returncode, 1)
        self.assertIn("policy.json:1:", result.stderr)

    def test_each_mistake_is_named(self):
        self.policy_file.write_text(json.dumps(scenario.policy()))
        for directives, message in (
                ("Tilegate On", "add \"TilegatePolicy"),
                ("TilegatePolicy policy.json", "add \"TilegateStore"),
                ("TilegatePolicy policy.json\nTilegateStore ftp://me:secret@x", "ftp"),
                ("<VirtualHost *>\nTilegatePolicy policy.json\n</VirtualHost>", "cannot occur"),
                ("TilegateConsumer %{NONSENSE}", "TilegateConsumer has a bad expression")):
            with self.subTest(directives):
                httpd.configure(self.folder, self.port, self.mpm, [], directives)
                result = httpd.run(self.folder, "-t")
                self.assertEqual(result.returncode, 1)
                self.assertIn(message, result.stderr)
                self.assertNotIn("secret", result.stderr)

    def test_without_a_policy_the_module_does_nothing(self):
        (self.folder / "ows").write_text("a file")
        httpd.configure(self.folder, self.port, self.mpm, [], "")
        with httpd.Httpd(self.folder):
            self.check_served(self.ask("roomy"), {})


if __name__ == "__main__":
    unittest.main()
