"""Three tile servers on one store under mixed load, with kills, reloads and Redis failovers.

Fails unless each consumer's bill is what its clients were served, within the documented bounds, and
the server that is never killed has not grown since the first half.
"""

import argparse
import http.client
import json
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Optional

from ledger import Ledger
from support.processes import DEADLINE, program
from support.tile_server import TileServer, consumer, policy
from watched_redis import WatchedRedis

PRICES = {10: 9, 11: 4, 12: 1}  # By zoom.
CONSUMERS = ("roomy", "throttled", "capped")
CAP = 2000
CLIENTS = 4
# In bytes. A sanitizer keeps records of its own, which take longer to level off.
MOST_GROWTH = (16 if "-fsanitize" in os.environ.get("CXXFLAGS", "") else 2) << 20


def this_month() -> str:
    return time.strftime("%Y-%m", time.gmtime())


class Soak:
    def __init__(self, folder: Path, running: ExitStack, with_redis: bool, seed: int) -> None:
        self.dice = random.Random(seed)
        self.ledger = Ledger()
        self.ended = threading.Event()
        self.months = {this_month()}
        self.faults = dict.fromkeys(("kills", "reloads", "failovers"), 0)
        self.policy_file = folder / "policy.json"
        self.redis: Optional[WatchedRedis] = WatchedRedis(folder, running) if with_redis else None
        store = f"{self.redis.url}?" if self.redis else f"file:{folder}/counters?"
        self.store = store + "anonymous_capacity=500&deadline=2s"
        self.write_policy()
        self.running = running
        self.servers = [self.start_server() for _ in range(3)]

    def write_policy(self) -> None:
        draft = self.policy_file.with_name("draft")
        draft.write_text(json.dumps(policy(
            consumer("roomy", rate=10**6, burst=10**9, limit=10**12, limit_unit="month"),
            consumer("throttled", rate=self.dice.randrange(50, 200), burst=100),
            consumer("capped", limit=CAP, limit_unit="month"),
            anonymous={"rate_limiting": {"rate": 1, "burst": 50}}, trusted_proxies=["127.0.0.1"],
            cost={"zoom_weights": PRICES}, on_store_failure={"read": "closed"})))
        draft.rename(self.policy_file)

    def start_server(self) -> TileServer:
        return self.running.enter_context(
            TileServer(self.policy_file, "--store", self.store, "--workers", "1",
                       "--audit", str(self.policy_file.with_name("audit"))))

    def be_a_client(self, seed: float) -> None:
        dice = random.Random(seed)
        while not self.ended.is_set():
            name = dice.choice((*CONSUMERS, "roomy", "", "wrong key"))
            zoom = dice.choice((*PRICES, *PRICES, 99))
            address = f"10.0.{dice.randrange(256)}.{dice.randrange(256)}"
            asked_at = time.monotonic()
            try:
                # In the open sea, which is quick to draw.
                status = dice.choice(self.servers).get(
                    f"/tiles/{zoom}/{100 << zoom >> 10}/{600 << zoom >> 10}.png", name,
                    headers={"X-Forwarded-For": address}).status
            except ConnectionRefusedError:
                continue
            except (ConnectionError, http.client.HTTPException):
                status = 0
            self.ledger.note(name, PRICES.get(zoom, 0), status, asked_at)
            if status == 503:
                time.sleep(0.25)

    def cause_a_fault(self) -> None:
        turn = sum(self.faults.values())
        if self.redis and turn % 16 == 2:
            replicated_until = time.monotonic()
            self.redis.await_replica()
            self.redis.primary.kill()
            self.ledger.note_primary_died(replicated_until)
            self.redis.replace_dead_primary()
            self.faults["failovers"] += 1
        elif turn % 2:
            victim = self.dice.choice((1, 2))
            self.servers[victim].kill()
            self.servers[victim] = self.start_server()
            self.faults["kills"] += 1
        else:
            self.write_policy()
            self.servers[0].reload()
            self.faults["reloads"] += 1

    def cause_faults(self, seconds: float) -> int:
        """Returns the bytes that the first server then holds."""
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            time.sleep(self.dice.uniform(0.1, 1))
            self.cause_a_fault()
        return self.servers[0].private_bytes()

    def bill(self, name: str) -> int:
        reports = (subprocess.run(
            [program("TILEGATE_CLI"), "usage", "--policy", self.policy_file, "--store", self.store,
             "--period", month, "--consumer", name, "--json"],
            stdout=subprocess.PIPE, check=True, timeout=DEADLINE).stdout for month in self.months)
        return sum(int(json.loads(report)["used"]) for report in reports)

    def run(self, seconds: float) -> list[str]:
        """Prints what it saw, and returns what is wrong."""
        with ThreadPoolExecutor(CLIENTS) as threads:
            clients = [threads.submit(self.be_a_client, self.dice.random()) for _ in range(CLIENTS)]
            try:
                halfway, at_last = (self.cause_faults(seconds / 2) for _ in range(2))
            finally:
                self.ended.set()
        for client in clients:
            client.result()
        self.months.add(this_month())

        print(f"  {self.faults}; statuses {dict(sorted(self.ledger.statuses.items()))}")
        print(f"  memory: {halfway >> 10} KiB halfway, {at_last >> 10} KiB at the end")
        wrong = ["memory grew"] if at_last - halfway > MOST_GROWTH else []
        if unexpected := set(self.ledger.statuses) - {0, 200, 400, 401, 429, 503}:
            wrong.append(f"unexpected statuses {unexpected}")
        for name in CONSUMERS:
            (least, most), billed = self.ledger.bounds(name), self.bill(name)
            print(f"  {name}: served {self.ledger.served[name]}, billed {billed},"
                  f" allowed {least} to {most}")
            if not least <= billed <= most or not billed:
                wrong.append(f"{name} is billed wrongly")
        if self.ledger.bounds("capped")[0] > CAP * len(self.months):
            wrong.append("a quota was overdrawn")
        if wrong and self.redis:
            print(self.redis.history)
        return wrong


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=300, help="for each store")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    arguments = parser.parse_args()
    wrong = []
    for store in ("file", "Redis"):
        print(f"{store}, seed {arguments.seed}", flush=True)
        # In memory: a sentinel that waits for a busy disk takes a live primary for dead.
        with tempfile.TemporaryDirectory(dir="/dev/shm") as folder, ExitStack() as running:
            soak = Soak(Path(folder), running, store == "Redis", arguments.seed)
            wrong += [f"{store}: {each}" for each in soak.run(arguments.seconds)]
    sys.exit("\n".join(wrong) or 0)


if __name__ == "__main__":
    main()
