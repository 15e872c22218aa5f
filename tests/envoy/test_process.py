"""tilegate-rls as a process: starting, health, reloading, metrics, audit and stopping."""

import http.client
import json
import signal
import socket
import unittest

from google.protobuf.wrappers_pb2 import Int32Value, StringValue

import envoy_model
import rls_case
from support.processes import DEADLINE, Process, wait_until
from support.redis_server import RedisServer
from support.scenario import KEYS, get_map, policy
from support.tile_server import read_response

SERVING, NOT_SERVING = 1, 2
# gRPC's health messages have one field each, and so are encoded as these wrappers are.
HEALTH_CODEC = (StringValue.SerializeToString, Int32Value.FromString)


def roomy_question():
    return envoy_model.describe("GET", get_map(), {"X-Api-Key": KEYS["roomy"]}).SerializeToString()


def tell(redis, command):
    with socket.create_connection(("127.0.0.1", redis.port), DEADLINE) as connection:
        connection.sendall(f"{command}\r\n".encode())
        return connection.recv(65536).decode()


class Running(rls_case.RlsCase):
    def raise_burst(self):
        content = policy()
        content["quota_tier"][0]["burst"] = 200
        self.policy_file.write_text(json.dumps(content))

    def check_reloaded(self):
        self.server.wait_for_line("Reloaded the policy")
        headers = self.ask("roomy").headers
        self.assertEqual((headers["X-RateLimit-Limit"], headers["X-Quota-Used"]), ("200", "8"))

    def start_with_waiting_calls(self, count):
        """Returns a Redis that holds charges back until CLIENT UNPAUSE, and the calls."""
        redis = self.enterContext(RedisServer(self.folder))
        self.start(store_url=f"{redis.url}?deadline=1m")
        self.ask("roomy")
        tell(redis, "CLIENT PAUSE 60000 WRITE")
        calls = [self.stub.future(roomy_question(), timeout=DEADLINE) for _ in range(count)]
        wait_until(lambda: "blocked_clients:1" in tell(redis, "INFO clients"), "a held charge")
        return redis, calls

    def test_health(self):
        self.start()
        check = self.channel.unary_unary("/grpc.health.v1.Health/Check", *HEALTH_CODEC)
        for name in ("", rls_case.SERVICE.full_name):
            self.assertEqual(check(StringValue(value=name), timeout=DEADLINE).value, SERVING)

    def test_sighup_reloads_and_a_bad_file_changes_nothing(self):
        self.arguments = ["--no-watch"]
        self.start()
        self.policy_file.write_text("quota_teir: []")
        self.server.send_signal(signal.SIGHUP)
        self.server.wait_for_line("The old policy stays in force")
        self.assertIn("quota_teir", self.server.output)
        self.assertEqual(self.ask("roomy").headers["X-RateLimit-Limit"], "100")
        self.raise_burst()
        self.server.send_signal(signal.SIGHUP)
        self.check_reloaded()

    def test_a_changed_policy_is_noticed(self):
        self.start()
        self.ask("roomy")
        self.raise_burst()
        self.check_reloaded()

    def test_metrics(self):
        self.arguments = ["--metrics-listen", "127.0.0.1:0"]
        self.start()
        self.ask("roomy")
        address = self.server.wait_for_line("Metrics at ").split("/")[2]
        connection = http.client.HTTPConnection(address, timeout=DEADLINE)
        connection.request("GET", "/metrics")
        response = read_response(connection)
        self.assertIn("version=0.0.4", response.headers["Content-Type"])
        self.assertRegex(response.body, rb'\nspatial_quota_used\{.*tenant="roomy".*\} 4\n')
        self.assertRegex(response.body, rb'\ntilegate_decisions_total\{.*"allowed".*\} 1\n')
        self.channel.close()
        self.assertEqual(self.server.stop(signal.SIGINT), 0)

    def test_a_refusal_is_audited_before_the_end(self):
        self.arguments = ["--audit", str(self.folder / "audit")]
        self.start()
        trace = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"
        self.send(get_map(1024), {"X-Api-Key": KEYS["roomy"], "traceparent": trace})
        self.channel.close()
        self.assertEqual(self.server.stop(), 0)
        record, = (json.loads(file.read_text())
                   for file in self.folder.glob("audit/tenants/roomy/*.jsonl"))
        self.assertEqual((record["outcome"], record["address"], record["traceparent"]),
                         ("too_expensive", "192.0.2.1", trace))

    def test_calls_that_wait_for_redis_hold_up_no_other(self):
        redis, calls = self.start_with_waiting_calls(200)
        self.assertEqual(self.send(get_map(), {"X-Api-Key": "key-of-nobody"}).status, 401)
        self.assertFalse(any(call.done() for call in calls))
        tell(redis, "CLIENT UNPAUSE")
        codes = [call.result().overall_code for call in calls]
        self.assertEqual(codes.count(envoy_model.OK), 24)  # A burst of 100, less the first map.

    def test_a_call_that_envoy_gives_up_stays_charged(self):
        redis, (call,) = self.start_with_waiting_calls(1)
        call.cancel()
        tell(redis, "CLIENT UNPAUSE")
        self.assertEqual(self.ask("roomy").headers["X-Quota-Used"], "12")

    def test_stopping_tells_watchers_and_answers_what_is_paid_for(self):
        redis, (call,) = self.start_with_waiting_calls(1)
        watch = self.channel.unary_stream("/grpc.health.v1.Health/Watch", *HEALTH_CODEC)
        health = watch(StringValue(), timeout=DEADLINE)
        self.assertEqual(next(health).value, SERVING)
        self.server.send_signal(signal.SIGTERM)
        self.assertEqual(next(health).value, NOT_SERVING)
        tell(redis, "CLIENT UNPAUSE")
        self.assertEqual(envoy_model.respond(call.result()).headers["X-Quota-Used"], "8")
        self.assertEqual(self.server.wait(), 0)

    def test_a_second_signal_does_not_wait(self):
        _redis, _calls = self.start_with_waiting_calls(1)
        self.server.send_signal(signal.SIGTERM)
        self.server.wait_for_line("Stopping")
        self.assertEqual(self.server.stop(), -signal.SIGTERM)

    def test_what_prevents_a_start_is_named(self):
        self.arguments = ["--metrics-listen", "127.0.0.1:0"]
        self.start()
        metrics = self.server.wait_for_line("Metrics at ").split("/")[2]
        for file, arguments, status, words in (
                (self.policy_file, ["--listen", self.address], 1, "cannot listen on"),
                (self.policy_file, ["--metrics-listen", metrics], 1, "for metrics"),
                (self.policy_file, ["--listen", "127.0.0.1"], 2, "HOST:PORT"),
                (self.policy_file, ["--listen", "127.0.0.1:65536"], 2, "HOST:PORT"),
                (self.policy_file, ["--store", "tape:"], 1, "tape"),
                (self.folder / "absent.yaml", [], 1, "absent.yaml")):
            with self.subTest(words), Process(rls_case.command(file, *arguments)) as process:
                self.assertEqual(process.wait(), status)
                self.assertIn(words, process.output)

    def test_a_misplaced_secret_is_not_echoed(self):
        url = "redis://:sesame@127.0.0.1:1"
        good = self.policy_file
        for file, *arguments in [(good, url), (good, "--sotre", url), (url,)]:
            with Process(rls_case.command(file, *arguments)) as process:
                self.assertNotEqual(process.wait(), 0)
                self.assertIn("not shown", process.output)
                self.assertNotIn("sesame", process.output)


if __name__ == "__main__":
    unittest.main()
