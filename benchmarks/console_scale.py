"""How long the console takes with 100,000 consumers, as a ratio to the time that it is allowed."""

import functools
import statistics
import time
from pathlib import Path
from typing import Callable

from report import Finding
from support.console import Console, digest, write_tokens

HEAD = """\
quota_tier:
  - {name: Gold, rate: 2000, burst: 60000, limit: 5e6, limit_unit: month}
domains:
  - name: map
    channels:
      - {name: tiles, url_path: "/tiles/{z}/{x}/{y}.png"}
security:
"""
CONSUMER = """\
  - name: customer-{number}
    description: Customer number {number}
    quota_tier: Gold
    keys:
      - name: website
        sha256: "{digest}"
"""
RUNS = 7


def search(console: Console, run: int) -> None:
    found = console.call("GET", f"/consumers?details=true&search=number+{91 + run}").json()
    if not found["items"]:
        raise RuntimeError("the search found nobody")


def save(console: Console, run: int) -> None:
    response = console.call("PUT", f"/consumers/new-{run}", {"quota_tier": "Gold"})
    if response.status != 201:
        raise RuntimeError(f"the save failed: {response.body!r}")


def measure(request: Callable[[Console, int], None], allowed: float, folder: Path,
            quick: bool) -> Finding:
    """The slowest of the requests counts, and that may be the first."""
    consumers = 2_000 if quick else 100_000
    (folder / "policy.yaml").write_text(HEAD + "".join(
        CONSUMER.format(number=number, digest=digest(str(number))) for number in range(consumers)))
    write_tokens(folder)
    launched = time.monotonic()
    with Console(folder) as console:
        start = time.monotonic() - launched
        seconds = []
        for run in range(RUNS):
            began = time.monotonic()
            request(console, run)
            seconds.append(time.monotonic() - began)
        memory = console.private_bytes() >> 20
    return Finding(max(seconds) / allowed,
                   f"{consumers} consumers: slowest {max(seconds):.3f} s, median "
                   f"{statistics.median(seconds):.3f} s; start {start:.1f} s, {memory} MiB", 1)


MEASUREMENTS = {
    "console, a search / 300 ms": functools.partial(measure, search, 0.3),
    "console, a save / 2 s": functools.partial(measure, save, 2.0),
}
