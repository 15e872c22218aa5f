"""Several servers spend one quota from leases."""

import re
import time
import unittest
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from server_case import ServerCase
from support.processes import DEADLINE
from support.redis_server import RedisServer, call
from support.tile_server import consumer, policy

QUOTA = 750
OPEN_SEA = "/tiles/10/100/600.png"  # Quick to draw.
POLICY = policy(consumer("acme", limit=QUOTA, limit_unit="year"),
                on_store_failure={"read": "closed"})
ACME = "tilegate:v1:consumer:acme"


def outcome(response):
    return "allowed" if response.status == 200 else response.json()["error"]


def ask(server, count):
    return Counter(outcome(server.get(OPEN_SEA, "acme")) for _ in range(count))


def ask_all(servers, count):
    """From two threads for each server."""
    with ThreadPoolExecutor(2 * len(servers)) as threads:
        return sum(threads.map(lambda server: ask(server, count), 2 * servers), Counter())


def billed(redis):
    meters = re.findall(r"\d{4}-\d\d:map", call(redis.port, "HKEYS", ACME))
    return sum(int(call(redis.port, "HGET", ACME, meter)) for meter in meters)


class Leases(ServerCase):
    def test_three_servers_admit_the_quota_and_no_more(self):
        redis = self.enterContext(RedisServer(self.folder))
        store = f"{redis.url}?deadline=30s&lease=200"
        servers = [self.serve(POLICY, "--store", store) for _ in range(3)]

        # The first server falls idle with a lease in hand, and the others want more than is left.
        outcomes = ask_all(servers, 75) + ask_all(servers[1:], 100)
        self.assertLessEqual(outcomes["allowed"], QUOTA)

        deadline = time.monotonic() + DEADLINE
        while True:
            again = ask_all(servers, 10)
            outcomes += again
            if set(again) == {"quota_exhausted"}:
                break
            self.assertLess(time.monotonic(), deadline, outcomes)
            time.sleep(0.2)
        self.assertEqual(outcomes["allowed"], QUOTA)
        self.assertLessEqual(set(outcomes), {"allowed", "rate_limited", "quota_exhausted"})
        self.assertEqual(billed(redis), QUOTA)

        writes = re.search(r"cmdstat_hset:calls=(\d+)", call(redis.port, "INFO", "COMMANDSTATS"))
        self.assertLess(int(writes[1]), QUOTA, "without leases each request is one write")


if __name__ == "__main__":
    unittest.main()
