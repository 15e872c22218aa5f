"""Which store the server uses, and what it says of it."""

import os
import socket
import time
import unittest
from unittest import mock

from server_case import TILE, ServerCase
from support.processes import DEADLINE, wait_until
from support.redis_server import RedisServer, call
from support.tile_server import consumer, policy

POLICY = policy(consumer("acme", limit=10**6, limit_unit="year"))


def is_counted(server):
    return "X-Quota-Used" in server.get(TILE, "acme").headers


class StoreLog(ServerCase):
    def test_the_environment_stands_for_the_flags(self):
        with mock.patch.dict(os.environ, TILEGATE_STORE=f"file:{self.folder}/counters",
                             TILEGATE_AUDIT=str(self.folder / "audit")):
            self.assertIn("Store: file, which answers", self.serve(POLICY).output)
            self.assertIn("Store: memory", self.serve(POLICY, "--store", "memory:").output)
        self.assertTrue((self.folder / "audit" / "policies").is_dir())

    def test_it_starts_with_a_wrong_password_and_says_so(self):
        redis = self.enterContext(RedisServer(self.folder, "--requirepass", "sesame"))
        server = self.serve(POLICY, "--store",
                            f"redis://:not-sesame@127.0.0.1:{redis.port}?deadline=30s")
        self.assertRegex(server.output, "Store: redis, which cannot be used: .*WRONGPASS")
        self.assertEqual([server.get(TILE, "acme").status for _ in range(3)], [200] * 3)
        self.assertEqual(server.stop(), 0)
        self.assertIn("lost with this process: 3; with Redis, `fallback=file:PATH`", server.output)
        self.assertNotIn("sesame", server.output)

    def test_an_outage_has_one_line_and_its_end_another(self):
        redis = self.enterContext(RedisServer(self.folder))
        server = self.serve(POLICY, "--store", f"{redis.url}?deadline=30s")
        self.assertRegex(server.output, "Store: redis, which answers\nStore warning: .*appendonly")
        redis.kill()
        self.assertFalse(any(is_counted(server) for _ in range(5)))
        self.assertEqual(server.get(TILE).status, 401)  # Decided without asking the store.
        self.assertFalse(is_counted(server))
        self.enterContext(RedisServer(self.folder, port=redis.port))
        wait_until(lambda: is_counted(server), "the store's return")
        server.wait_for_line("has not failed")
        server.stop()
        self.assertEqual([server.output.count(each) for each in ("degraded", "failed")], [1, 1])

    def test_a_shutdown_just_after_a_long_outage_bills_it(self):
        redis = self.enterContext(RedisServer(self.folder))
        redis.kill()
        server = self.serve(POLICY, "--store", f"{redis.url}?deadline=30s")
        self.assertEqual(server.get(TILE, "acme").status, 200)
        time.sleep(3)  # The pauses between attempts to reconnect grow to their longest.
        self.enterContext(RedisServer(self.folder, port=redis.port))
        self.assertEqual(server.stop(), 0)
        self.assertNotIn("lost", server.output)
        self.assertIn("acme", call(redis.port, "KEYS", "*"))

    def test_a_store_that_comes_and_goes_floods_no_log(self):
        redis = self.enterContext(RedisServer(self.folder))
        with socket.create_connection(("127.0.0.1", redis.port), DEADLINE) as connection:
            # Every charge to this consumer then fails, and no other.
            connection.sendall(b"SET tilegate:v1:consumer:broken text\r\n")
            connection.recv(16)
        server = self.serve(policy(*POLICY["security"], consumer("broken")),
                            "--store", f"{redis.url}?deadline=30s")
        for _ in range(20):
            server.get(TILE, "broken")
            self.assertTrue(is_counted(server))
        server.stop()
        self.assertEqual(server.output.count("degraded"), 1)

    def test_units_in_a_fallback_file_are_not_called_lost(self):
        redis = self.enterContext(RedisServer(self.folder))
        redis.kill()
        server = self.serve(POLICY, "--store", f"{redis.url}?fallback=file:{self.folder}/local")
        self.assertEqual(server.get(TILE, "acme").status, 200)
        self.assertEqual(server.stop(), 0)
        self.assertIn("wait in the journal file for the next process: 1\n", server.output)


if __name__ == "__main__":
    unittest.main()
