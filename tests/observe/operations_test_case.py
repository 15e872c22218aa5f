"""A tile server with a policy, a store and an audit folder, and the tilegate program on them."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from support.processes import DEADLINE, program, wait_until
from support.redis_server import RedisServer
from support.tile_server import TileServer

TILE = "/tiles/3/4/2.png"


def trace_id(number):
    return f"{number:032x}"


def traced(number, span=1):
    return {"traceparent": f"00-{trace_id(number)}-{span:016x}-01"}


def sample(server, series):
    """The sum of the series that start so; None if there is none."""
    lines = server.get("/metrics").body.decode().splitlines()
    values = [float(line.rpartition(" ")[2]) for line in lines if line.startswith(series)]
    return sum(values) if values else None


class OperationsCase(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.policy_file = self.folder / "policy.json"
        self.audit = self.folder / "audit"
        self.store = f"file:{self.folder}/counters?capacity=4096&anonymous_capacity=4096"

    def use_redis(self, *options):
        redis = self.enterContext(RedisServer(self.folder, *options))
        self.store = f"{redis.url}?deadline=20s"
        return redis

    def write_policy(self, content):
        draft = self.folder / "draft"
        draft.write_text(json.dumps(content))
        draft.rename(self.policy_file)

    def serve(self, content, *arguments):
        self.write_policy(content)
        return self.enterContext(TileServer(self.policy_file, "--store", self.store,
                                            "--audit", str(self.audit), *arguments))

    def tilegate(self, *arguments, status=0):
        environment = {**os.environ, "TILEGATE_STORE": self.store,
                       "TILEGATE_AUDIT": str(self.audit)}
        result = subprocess.run([program("TILEGATE_CLI"), *map(str, arguments)], env=environment,
                                capture_output=True, encoding="utf-8", timeout=DEADLINE)
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        return result

    def json_lines(self, *arguments, status=0):
        output = self.tilegate(*arguments, "--json", status=status).stdout
        return [json.loads(line) for line in output.splitlines()]

    def usage(self, *arguments):
        """By consumer."""
        rows = self.json_lines("usage", "--policy", self.policy_file, *arguments)
        return {row["consumer"]: row for row in rows}

    def records(self, event):
        lines = (line for day in self.audit.rglob("*.jsonl")
                 for line in day.read_text().splitlines(keepends=True) if line.endswith("\n"))
        return [record for record in map(json.loads, lines) if record["event"] == event]

    def await_refusals(self, count):
        wait_until(lambda: sum(record["count"] for record in self.records("refusal")) >= count,
                   f"{count} refusals in the audit trail")

    def assertHolds(self, actual, **expected):
        self.assertEqual({key: actual.get(key) for key in expected}, expected)
