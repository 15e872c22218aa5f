"""Four tile servers on one store, and clients that keep a ledger of what they are served."""

import http.client
import json
import os
import random
import signal
import subprocess
import threading
import time
from abc import ABC, abstractmethod
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ledger import Ledger
from support.processes import DEADLINE, program
from support.tile_server import TileServer, consumer, policy

PRICES = {10: 9, 11: 4, 12: 1}  # By zoom.
CONSUMERS = ("roomy", "throttled", "capped")
CAP = 2000
CLIENTS = 4
AMPLE = {"rate": 10**6, "burst": 10**9, "limit": 10**12, "limit_unit": "month"}
# In bytes. A sanitizer keeps records of its own, which take longer to level off.
MOST_GROWTH = (16 if "-fsanitize" in os.environ.get("CXXFLAGS", "") else 2) << 20


def this_month() -> str:
    return time.strftime("%Y-%m", time.gmtime())


def with_key(entry: dict[str, Any], **limits: object) -> dict[str, Any]:
    """The consumer, with limits stacked on its only key."""
    [digest] = entry.pop("api_key_sha256")
    return {**entry, "keys": [{"name": "only", "sha256": digest, **limits}]}


class Load(ABC):
    """The first server is never ended."""

    on_store_failure: str
    server_options: tuple[str, ...] = ()

    def __init__(self, folder: Path, running: ExitStack, seed: int, store_url: str) -> None:
        self.dice = random.Random(seed)
        self.ledger = Ledger()
        self.ended = threading.Event()
        self.months = {this_month()}
        self.faults = Counter[str]()
        self.policy_file = folder / "policy.json"
        self.store = store_url + "&history=on"
        self.write_policy()
        self.running = running
        self.servers = [self.start_server() for _ in range(4)]
        self.reachable = len(self.servers)  # Clients ask the first so many.

    @abstractmethod
    def cause_a_fault(self) -> None:
        ...

    @abstractmethod
    def check_bills(self) -> list[str]:
        """Prints them, and returns what is wrong."""

    def write_policy(self) -> None:
        draft = self.policy_file.with_name("draft")
        draft.write_text(json.dumps(policy(
            with_key(consumer("roomy", **AMPLE), rate_limiting=AMPLE),
            with_key(consumer("throttled", **AMPLE), per_visitor=AMPLE,
                     rate_limiting={"rate": self.dice.randrange(50, 200), "burst": 100}),
            consumer("capped", limit=CAP, limit_unit="month"),
            anonymous={"rate": 1, "burst": 50, "per_network": AMPLE, "together": AMPLE},
            trusted_proxies=["127.0.0.1"],
            cost={"zoom_weights": PRICES}, on_store_failure={"read": self.on_store_failure})))
        draft.rename(self.policy_file)

    def start_server(self) -> TileServer:
        return self.running.enter_context(
            TileServer(self.policy_file, "--store", self.store, "--workers", "1",
                       *self.server_options,
                       "--metrics-file", str(self.policy_file.with_name("metrics")),
                       "--audit", str(self.policy_file.with_name("audit"))))

    def be_a_client(self, seed: float) -> None:
        dice = random.Random(seed)
        while not self.ended.is_set():
            name = dice.choice((*CONSUMERS, "roomy", "", "wrong key"))
            zoom = dice.choice((*PRICES, *PRICES, 99))
            address = f"10.0.{dice.randrange(256)}.{dice.randrange(256)}"
            asked_at = time.monotonic()
            server = dice.choice(self.servers[:self.reachable])
            try:
                # In the open sea, which is quick to draw.
                status = server.get(
                    f"/tiles/{zoom}/{100 << zoom >> 10}/{600 << zoom >> 10}.png", name,
                    headers={"X-Forwarded-For": address}).status
            except ConnectionRefusedError:
                continue
            except (ConnectionError, http.client.HTTPException):
                status = 0
            self.ledger.note(name, PRICES.get(zoom, 0), status, asked_at)
            if status == 200:
                self.ledger.note_server(server, name, PRICES[zoom])
            if status == 503 and self.on_store_failure == "closed":
                time.sleep(0.25)

    def replace_server(self, signal_number: int) -> None:
        victim = self.dice.choice((1, 2))
        self.servers[victim].stop(signal_number)
        self.servers[victim] = self.start_server()

    def kill(self) -> None:
        self.replace_server(signal.SIGKILL)

    def reload(self) -> None:
        self.write_policy()
        self.servers[0].reload()

    def cause_faults(self, seconds: float) -> int:
        """Returns the bytes that the first server then holds."""
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            time.sleep(self.dice.uniform(0.1, 1))
            self.cause_a_fault()
        return self.servers[0].private_bytes()

    def usage(self, name: str, *options: str) -> list[dict[str, Any]]:
        """The consumer's rows in each month of the run."""
        reports = (subprocess.run(
            [program("TILEGATE_CLI"), "usage", "--policy", self.policy_file, "--store", self.store,
             "--period", month, "--consumer", name, "--json", *options],
            stdout=subprocess.PIPE, check=True, timeout=DEADLINE).stdout for month in self.months)
        return [json.loads(line) for report in reports for line in report.splitlines()]

    def bill(self, name: str) -> int:
        return sum(int(row["used"]) for row in self.usage(name))

    def check_history(self) -> list[str]:
        """The rows must add up to the bill, and explain no more than was served. On a file, they
        must explain all that the surviving servers have served. Redis may lose anyone's rows."""
        for server in self.servers:
            server.stop(signal.SIGTERM)  # Each writes what it has left.
        wrong = []
        all_explained = 0
        for name in CONSUMERS:
            rows = self.usage(name, "--by", "day,key,layer,outcome")
            total = sum(row["units"] for row in rows)
            explained = sum(row["units"] for row in rows if not row["unexplained"])
            least = (sum(self.ledger.by_server[server, name] for server in self.servers)
                     if self.store.startswith("file:") else -self.ledger.unanswered[name])
            most = self.ledger.served[name] + self.ledger.unanswered[name]
            print(f"  {name}: the history holds {total} and explains {explained},"
                  f" allowed {least} to {most}")
            if total != self.bill(name) or not least <= explained <= most:
                wrong.append(f"the history of {name} is wrong")
            all_explained += explained
        return wrong if all_explained > 0 else [*wrong, "the history explains nothing"]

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

        print(f"  {dict(self.faults)}; statuses {dict(sorted(self.ledger.statuses.items()))}")
        print(f"  memory: {halfway >> 10} KiB halfway, {at_last >> 10} KiB at the end")
        wrong = ["memory grew"] if at_last - halfway > MOST_GROWTH else []
        if unexpected := set(self.ledger.statuses) - {0, 200, 400, 401, 429, 503}:
            wrong.append(f"unexpected statuses {unexpected}")
        return wrong + self.check_bills() + self.check_history()
