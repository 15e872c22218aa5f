"""Several servers keep one count."""

import select
import signal
import unittest
from collections import Counter

from server_case import TILE, ServerCase
from support.redis_server import RedisServer
from support.tile_server import consumer, get_at_once, policy, read_response

POLICY = policy(consumer("acme", limit=100, limit_unit="year"),
                consumer("other", limit=100, limit_unit="year"),
                on_store_failure={"read": "closed"})


class SharedStores(ServerCase):
    def check_three_servers(self, store):
        servers = [self.serve(POLICY, "--store", store) for _ in range(3)]
        responses = get_at_once(servers, TILE + "?key=acme", 200)
        self.assertEqual(Counter(response.status for response in responses), {200: 100, 429: 100})

        for server in servers:
            server.kill()
        for _ in range(3):
            server = self.serve(POLICY, "--store", store)
            refused = server.get(TILE, "acme")
            self.assertEqual((refused.status, refused.headers["X-Quota-Used"]), (429, "100"))
            self.assertEqual(server.get(TILE, "other").status, 200)

    def test_on_one_file(self):
        self.check_three_servers(f"file:{self.folder}/counters")

    def test_on_one_redis(self):
        redis = self.enterContext(RedisServer(self.folder))
        self.check_three_servers(f"{redis.url}?deadline=30s")

    def test_a_request_that_waits_for_redis_holds_up_no_other(self):
        redis = self.enterContext(RedisServer(self.folder))
        server = self.serve(POLICY, "--store", f"{redis.url}?deadline=30s")
        self.assertEqual(server.get(TILE, "acme").status, 200)
        redis.send_signal(signal.SIGSTOP)
        waiting = server.connect()
        waiting.request("GET", TILE + "?key=acme")
        self.assertEqual([server.get(target).status for target in ("/", TILE)], [200, 401])
        self.assertEqual(select.select([waiting.sock], [], [], 0)[0], [])

        server.send_signal(signal.SIGTERM)
        redis.send_signal(signal.SIGCONT)
        self.assertHeaders(read_response(waiting), {"X-Quota-Used": "2"})
        self.assertEqual(server.wait(), 0)


if __name__ == "__main__":
    unittest.main()
