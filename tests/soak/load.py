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

from ledger import Ledger
from support.processes import DEADLINE, program
from support.tile_server import TileServer, consumer, policy

PRICES = {10: 9, 11: 4, 12: 1}  # By zoom.
CONSUMERS = ("roomy", "throttled", "capped")
CAP = 2000
CLIENTS = 4
# In bytes. A sanitizer keeps records of its own, which take longer to level off.
MOST_GROWTH = (16 if "-fsanitize" in os.environ.get("CXXFLAGS", "") else 2) << 20


def this_month() -> str:
    return time.strftime("%Y-%m", time.gmtime())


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
        self.store = store_url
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
            consumer("roomy", rate=10**6, burst=10**9, limit=10**12, limit_unit="month"),
            consumer("throttled", rate=self.dice.randrange(50, 200), burst=100),
            consumer("capped", limit=CAP, limit_unit="month"),
            anonymous={"rate_limiting": {"rate": 1, "burst": 50}}, trusted_proxies=["127.0.0.1"],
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
            try:
                # In the open sea, which is quick to draw.
                status = dice.choice(self.servers[:self.reachable]).get(
                    f"/tiles/{zoom}/{100 << zoom >> 10}/{600 << zoom >> 10}.png", name,
                    headers={"X-Forwarded-For": address}).status
            except ConnectionRefusedError:
                continue
            except (ConnectionError, http.client.HTTPException):
                status = 0
            self.ledger.note(name, PRICES.get(zoom, 0), status, asked_at)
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

        print(f"  {dict(self.faults)}; statuses {dict(sorted(self.ledger.statuses.items()))}")
        print(f"  memory: {halfway >> 10} KiB halfway, {at_last >> 10} KiB at the end")
        wrong = ["memory grew"] if at_last - halfway > MOST_GROWTH else []
        if unexpected := set(self.ledger.statuses) - {0, 200, 400, 401, 429, 503}:
            wrong.append(f"unexpected statuses {unexpected}")
        return wrong + self.check_bills()
