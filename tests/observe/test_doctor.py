"""tilegate doctor, on stores that have each fault."""

import re
import select
import socket
import socketserver
import tempfile
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor

from operations_test_case import TILE, OperationsCase
from support import manual
from support.processes import free_port, wait_until
from support.redis_server import call
from support.tile_server import consumer, policy


class EditedRedis(socketserver.ThreadingTCPServer):
    """Passes all to a real Redis, and replaces a pattern in its answers."""

    daemon_threads = True

    def __init__(self, port, pattern, replacement):
        super().__init__(("127.0.0.1", 0), None)
        self.redis_port, self.pattern, self.replacement = port, pattern, replacement
        self.url = f"redis://127.0.0.1:{self.server_address[1]}?deadline=20s"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def finish_request(self, client, _):
        with socket.create_connection(("127.0.0.1", self.redis_port)) as redis:
            while True:
                source = select.select([client, redis], [], [])[0][0]
                if not (data := source.recv(65536)):
                    return
                if source is client:
                    redis.sendall(data)
                else:
                    client.sendall(re.sub(self.pattern, self.replacement, data))

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Doctor(OperationsCase):
    def setUp(self):
        super().setUp()
        self.audit.mkdir()

    def complaints(self, *arguments, status=0):
        self.found = {line["check"]: line
                      for line in self.json_lines("doctor", *arguments, status=status)}
        return {check: line["status"] for check, line in self.found.items()
                if line["status"] != "ok"}

    def test_a_sound_redis(self):
        self.use_redis("--appendonly", "yes")
        self.assertEqual(self.complaints("--strict"), {})
        self.assertEqual(set(self.found), {"reachable", "eviction", "memory", "persistence",
                                           "clock", "anonymous_capacity", "audit"})

    def test_no_persistence(self):
        self.use_redis()
        self.assertEqual(self.complaints(), {"persistence": "warning"})
        text = self.tilegate("doctor", "--strict", status=1).stdout
        self.assertIn("a restart loses every quota", text)
        self.assertIn("appendonly yes", text)

    def test_an_eviction_policy_and_little_memory(self):
        self.use_redis("--appendonly", "yes", "--maxmemory-policy", "allkeys-lru")
        self.assertEqual(self.complaints(status=1), {"eviction": "failure"})
        redis = self.use_redis("--maxmemory", "100mb")
        with socket.create_connection(("127.0.0.1", redis.port)) as connection:
            connection.sendall(b"SETRANGE ballast 75000000 x\r\n")
            connection.recv(100)
        self.assertEqual(self.complaints()["memory"], "warning")

    def test_clock_skew(self):
        redis = self.use_redis("--appendonly", "yes")
        for seconds, status, verdict, side in [(30, 0, "warning", "ahead"),
                                               (-600, 1, "failure", "behind")]:
            with EditedRedis(redis.port, rb"(?<=^\*2\r\n\$10\r\n)\d{10}",
                             lambda now: b"%d" % (int(now[0]) + seconds)) as skewed:
                self.store = skewed.url
                self.assertEqual(self.complaints(status=status), {"clock": verdict})
                self.assertIn(side, self.found["clock"]["detail"])

    def test_a_full_redis_is_called_full(self):
        self.use_redis("--maxmemory", "1")
        self.assertEqual(self.complaints(status=1), {"memory": "failure"})
        self.assertIn("raise `maxmemory`", self.found["memory"]["remedy"])

    def test_the_documented_acl_draws_no_warning(self):
        redis = self.use_redis("--appendonly", "yes")
        page = (manual.ROOT / "docs/guides/running-redis.md").read_text()
        call(redis.port, "ACL", "SETUSER", *re.search(r"^user (.*)", page, re.MULTILINE)[1].split())
        self.store = self.store.replace("//", "//maps:PASSWORD@")
        self.assertEqual(self.complaints("--strict"), {})

    def test_shards_behind_one_address_need_a_hash_tag(self):
        """The stand-in is a cluster's only node, which is made to say that it stands alone."""
        redis = self.use_redis("--appendonly", "yes", "--cluster-enabled", "yes",
                               "--cluster-port", str(free_port()))
        call(redis.port, "CLUSTER", "ADDSLOTSRANGE", "0", "16383")
        wait_until(lambda: "cluster_state:ok" in call(redis.port, "CLUSTER", "INFO"), "the cluster")
        with EditedRedis(redis.port, rb"\$7\r\ncluster", b"$10\r\nstandalone") as endpoint:
            self.store = endpoint.url
            self.assertEqual(self.complaints(status=1), {"sharding": "failure"})
            self.store += "&" + re.search(r"`(prefix=.*)`", self.found["sharding"]["remedy"])[1]
            self.assertEqual(self.complaints("--strict"), {})
            names = [f"tenant{number}" for number in range(32)]
            server = self.serve(policy(*(consumer(name, limit=9, limit_unit="year")
                                         for name in names)))
            with ThreadPoolExecutor(16) as threads:
                used = threads.map(lambda name: server.get(TILE, name).headers["X-Quota-Used"],
                                   names)
            self.assertEqual(list(used), ["1"] * 32)

    def test_a_redis_that_refuses_time_needs_the_wall_clock(self):
        redis = self.use_redis("--appendonly", "yes", "--slowlog-log-slower-than", "0")
        call(redis.port, "ACL", "SETUSER", "default", "-time")
        limits = policy(consumer("acme", rate="1/day", burst=2), on_store_failure="closed")
        self.assertEqual(self.complaints(status=1), {"script_clock": "failure", "clock": "warning"})
        key_counts = re.findall(r"more bytes\)\n(\d+)\n", call(redis.port, "SLOWLOG", "GET", "-1"))
        self.assertEqual(set(key_counts), {"1", "2"})
        self.assertEqual(self.serve(limits).get(TILE, "acme").status, 503)
        self.store += "&clock=wall"
        self.assertEqual(self.complaints(), {"clock": "warning"})
        servers = [self.serve(limits) for _ in range(2)]
        self.assertEqual([server.get(TILE, "acme").status for server in servers * 2],
                         [200, 200, 429, 429])

    def test_a_redis_that_hides_its_settings(self):
        self.use_redis("--rename-command", "CONFIG", "")
        self.assertEqual(self.complaints(), {"persistence": "warning"})
        self.use_redis("--rename-command", "INFO", "")
        self.assertEqual(self.complaints(), {"settings": "warning"})

    def test_an_unreachable_redis_and_a_wrong_password(self):
        redis = self.use_redis("--requirepass", "right")
        self.store = f"redis://:sesame@127.0.0.1:{redis.port}"
        self.assertEqual(self.complaints(status=1), {"reachable": "failure"})
        self.assertNotIn("sesame", str(self.found))
        redis.kill()
        self.assertEqual(self.complaints(status=1), {"reachable": "failure"})
        self.assertIn("refused", self.found["reachable"]["detail"])

    def test_a_file_in_memory_that_fills_up(self):
        memory = self.enterContext(tempfile.TemporaryDirectory(dir="/dev/shm"))
        self.store = f"file:{memory}/counters?capacity=64&anonymous_capacity=64"
        names = [f"tenant{number}" for number in range(100)]
        server = self.serve(policy(*(consumer(name, limit=9, limit_unit="day") for name in names)))
        self.assertEqual(self.complaints(), {"persistence": "warning"})
        for name in names:
            server.get(TILE, name)
        self.assertEqual(self.complaints(status=1)["capacity"], "failure")

    def test_a_policy_that_is_bad_or_not_loaded(self):
        self.serve(policy(consumer("acme"))).stop()
        arguments = ("--policy", self.policy_file)
        self.assertNotIn("policy", self.complaints(*arguments))
        self.write_policy(policy(consumer("bolt")))
        self.assertEqual(self.complaints(*arguments)["policy"], "warning")
        self.write_policy({"security": 5})
        self.assertEqual(self.complaints(*arguments, status=1)["policy"], "failure")
        self.assertEqual(self.complaints("--audit", self.folder / "typo", status=1)["audit"],
                         "failure")


if __name__ == "__main__":
    unittest.main()
