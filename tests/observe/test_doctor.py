"""tilegate doctor, on stores that have each fault."""

import re
import select
import socket
import socketserver
import tempfile
import threading
import unittest

from operations_test_case import TILE, OperationsCase
from support.tile_server import consumer, policy


class SkewedRedis(socketserver.ThreadingTCPServer):
    """Passes all to a real Redis, and moves the time in its answers to TIME."""

    daemon_threads = True

    def __init__(self, port, seconds):
        super().__init__(("127.0.0.1", 0), None)
        self.redis_port, self.seconds = port, seconds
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
                    client.sendall(re.sub(rb"(?<=^\*2\r\n\$10\r\n)\d{10}",
                                          lambda now: b"%d" % (int(now[0]) + self.seconds), data))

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
            with SkewedRedis(redis.port, seconds) as skewed:
                self.store = f"redis://127.0.0.1:{skewed.server_address[1]}?deadline=20s"
                self.assertEqual(self.complaints(status=status), {"clock": verdict})
                self.assertIn(side, self.found["clock"]["detail"])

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
