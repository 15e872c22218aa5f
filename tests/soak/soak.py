"""Tile servers on one store, and nginx with a pool, under mixed load and faults.

Fails unless the bills are what the clients were served, within the documented bounds, the usage
history adds up to them, the server that is never ended has not grown since the first half, and the
pool has all its slots back.
"""

import argparse
import os
import random
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from failovers import Failovers
from mixed_faults import MixedFaults
from pools import Pools

RUNS: tuple[tuple[type[Failovers] | type[MixedFaults] | type[Pools], str], ...] = (
    (Failovers, "file"), (Failovers, "Redis"),
    (MixedFaults, "file"), (MixedFaults, "replaced file"), (MixedFaults, "Redis lease=1000"),
    (MixedFaults, "Redis fallback=file:{folder}/local"), (Pools, "file"), (Pools, "Redis"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=75, help=f"for each of {len(RUNS)} runs")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    arguments = parser.parse_args()
    # Or glibc would keep the most memory that each thread has ever needed, once for each thread.
    os.environ["MALLOC_ARENA_MAX"] = "1"
    wrong = []
    for kind, store in RUNS:
        title = f"{kind.__name__} on {store}"
        print(f"{title}, seed {arguments.seed}", flush=True)
        # In memory: a sentinel that waits for a busy disk takes a live primary for dead.
        with tempfile.TemporaryDirectory(dir="/dev/shm") as folder, ExitStack() as running:
            soak = kind(Path(folder), running, arguments.seed, store)
            wrong += [f"{title}: {each}" for each in soak.run(arguments.seconds)]
    sys.exit("\n".join(wrong) or 0)


if __name__ == "__main__":
    main()
