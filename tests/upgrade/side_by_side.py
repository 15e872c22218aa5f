"""The previous release and today's on the same counters. tests/upgrade/run builds both."""

import csv
import json
import os
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from support import redis_server
from support.processes import free_port, program, wait_until
from support.tile_server import TileServer, consumer, get_at_once, policy

TILE = "/tiles/3/1/2.png"
RELEASES = ("OLD_PROGRAMS", "NEW_PROGRAMS")


class SideBySide(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.policy_file = self.folder / "policy.json"
        content = policy(consumer("acme", limit=50, limit_unit="month"),
                         consumer("bolt", rate="1/day", burst=30),
                         consumer("roomy", limit=10**6, limit_unit="month"),
                         anonymous={"limit": 10, "limit_unit": "year"})
        content["domains"][0]["channels"][0]["rate_limiting"] = {"limit": 500, "limit_unit": "year"}
        self.policy_file.write_text(json.dumps(content))

    def server(self, release, store):
        with mock.patch.dict(os.environ,
                             TILEGATE_TILE_SERVER=f"{program(release)}/tilegate-tile-server"):
            return self.enterContext(TileServer(self.policy_file, "--store", store,
                                                "--audit", str(self.folder / "audit")))

    def command(self, release, *arguments):
        return json.loads(subprocess.run([f"{program(release)}/tilegate", *arguments, "--json"],
                                         stdout=subprocess.PIPE, check=True).stdout)

    def bills(self, release, store):
        lines = subprocess.run([f"{program(release)}/tilegate", "usage", "--policy",
                                self.policy_file,
                                "--store", store, "--csv"],
                               stdout=subprocess.PIPE, check=True, text=True)
        return {row["consumer"]: int(row["metered"])
                for row in csv.DictReader(lines.stdout.splitlines())}

    def served(self, servers, key, count):
        statuses = [each.status for each in get_at_once(servers, f"{TILE}?key={key}", count)]
        self.assertLessEqual(set(statuses), {200, 429})
        return statuses.count(200)

    def check_shared(self, store):
        servers = [self.server(release, store) for release in RELEASES]
        for key, allowed in (("acme", 50), ("bolt", 30), ("", 10)):
            self.assertEqual(self.served(servers, key, 40) + self.served(servers, key, 40), allowed,
                             key)
        # The channel's limit is what is left.
        self.assertEqual(sum(self.served(servers, "roomy", 40) for _ in range(12)), 410)
        for release in RELEASES:
            self.assertEqual(self.bills(release, store), {"acme": 50, "bolt": 30, "roomy": 410})

    def test_one_redis(self):
        redis = self.enterContext(redis_server.RedisServer(self.folder))
        self.check_shared(f"{redis.url}?deadline=10s")

    def test_a_cluster(self):
        redis = self.enterContext(redis_server.RedisServer(
            self.folder, "--cluster-enabled", "yes", "--cluster-announce-ip", "127.0.0.1",
            "--cluster-port", str(free_port())))
        redis_server.call(redis.port, "cluster", "addslotsrange", "0", "16383")
        wait_until(lambda: "state:ok" in redis_server.call(redis.port, "cluster", "info"),
                   "the cluster")
        self.check_shared(f"redis+cluster://127.0.0.1:{redis.port}?deadline=10s")

    def test_leases_never_overdraw_and_are_billed(self):
        redis = self.enterContext(redis_server.RedisServer(self.folder))
        store = f"{redis.url}?deadline=10s&lease=100"
        servers = [self.server(release, store) for release in RELEASES]
        served = sum(self.served(servers, "roomy", 40) for _ in range(15))
        self.assertTrue(400 <= served <= 500, served)
        for release in RELEASES:
            wait_until(lambda: self.bills(release, store).get("roomy") == served, "the bill")

    def test_the_history_shows_what_the_release_bills_as_unexplained(self):
        redis = self.enterContext(redis_server.RedisServer(self.folder))
        store = f"{redis.url}?deadline=10s"
        old = self.server("OLD_PROGRAMS", store)
        new = self.server("NEW_PROGRAMS", f"{store}&history=on")
        self.assertEqual(self.served([new], "acme", 20), 20)
        new.stop(signal.SIGTERM)
        self.assertEqual(self.served([old], "acme", 40), 30)
        lines = subprocess.check_output(
            [f"{program('NEW_PROGRAMS')}/tilegate", "usage", "--policy", self.policy_file,
             "--store", f"{store}&history=on", "--by", "outcome", "--csv"], text=True)
        self.assertEqual(list(csv.reader(lines.splitlines()))[1:],
                         [["acme", "allowed", "20", "20"], ["acme", "(unexplained)", "0", "30"]])
        self.assertEqual(self.bills("OLD_PROGRAMS", store)["acme"], 50)

    def test_what_the_release_stored_opens_whole(self):
        store = f"file:{self.folder}/counters?capacity=4096&anonymous_capacity=4096"
        old = self.server("OLD_PROGRAMS", store)
        self.assertEqual(self.served([old], "acme", 51), 50)
        old.stop(signal.SIGTERM)
        self.assertEqual(self.served([self.server("NEW_PROGRAMS", store)], "acme", 1), 0)
        self.assertEqual(self.bills("NEW_PROGRAMS", store)["acme"], 50)
        versions = {self.command(release, "check", self.policy_file)["version"]
                    for release in RELEASES}
        self.assertEqual(len(versions), 1)
        self.assertEqual({path.stem for path in (self.folder / "audit/policies").iterdir()
                          if not path.is_symlink()}, versions)


if __name__ == "__main__":
    unittest.main()
