"""The load under which a web server's module is measured: one file of 10 kB, asked for by wrk."""

import json
import os
import re
import subprocess
from pathlib import Path
from typing import Callable, Iterable

from support.tile_server import consumer, policy

TILE = "tiles/14/8800/5373.png"


def write_tile_and_policy(folder: Path) -> None:
    (folder / TILE).parent.mkdir(parents=True)
    (folder / TILE).write_bytes(os.urandom(10_000))
    acme = consumer("acme", rate=1000, burst=10**12, limit=10**14, limit_unit="month")
    (folder / "policy.json").write_text(json.dumps(policy(acme)))


def requests_in_a_second(port: int) -> int:
    report = subprocess.run(
        ["wrk", "-t1", "-c16", "-d1s", "-H", "X-Api-Key: acme", f"http://127.0.0.1:{port}/{TILE}"],
        capture_output=True, text=True, check=True)
    requests = re.search(r"(\d+) requests in", report.stdout)
    if not requests or "Non-2xx" in report.stdout:
        raise RuntimeError(f"the server did not serve the tile:\n{report.stdout}")
    return int(requests[1])


def microseconds_a_request(port: int, process_ids: Callable[[], Iterable[int]]) -> float:
    """Of those processes' CPU, the kernel's included, under one second of load."""
    def nanoseconds() -> int:
        return sum(int(thread.read_text().split()[0]) for each in process_ids()
                   for thread in Path(f"/proc/{each}/task").glob("*/schedstat"))

    before = nanoseconds()
    requests = requests_in_a_second(port)
    return (nanoseconds() - before) / 1000 / requests
