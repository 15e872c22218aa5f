"""Faults of the store and of the servers, several at once, under a policy that fails open."""

import shutil
import signal
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Callable, ContextManager, Iterator

from load import CONSUMERS, Load
from support.metrics import admitted_error, waiting_units
from support.processes import wait_until
from support.redis_server import RedisServer, call
from support.store_file import FrozenHolder

Fault = Callable[[], ContextManager[object]]


class MixedFaults(Load):
    """All bills together may differ from what was served only by what the metrics own up to, and by
    the requests that a kill cut off."""

    on_store_failure = "open"
    server_options = ("--queue", "1")  # Some requests find it full, and are refunded.
    redis_is_stopped = False

    def __init__(self, folder: Path, running: ExitStack, seed: int, store: str) -> None:
        """`store` is `file`, `replaced file`, or `Redis` and options for its URL."""
        self.lasting: list[Fault] = []
        self.brief: list[Callable[[], None]] = [self.kill, self.restart, self.reload]
        self.store_file = folder / "counters"
        if store.startswith("Redis"):
            self.redis = running.enter_context(RedisServer(folder))
            self.lasting += [self.full_redis, self.stopped_redis]
            self.brief.append(self.cut_connections)
            # A large journal takes a megabyte for its pages, and another to write a full batch
            # back. In a brief run, the first time may fall in the half that must not grow.
            options = store[len("Redis"):].strip().format(folder=folder)
            url = f"{self.redis.url}?journal_capacity=512&{options}"
        else:
            self.lasting.append(self.frozen_holder)
            url = f"file:{self.store_file}?capacity=10000"
        self.lasting.append(self.stopped_server)
        self.replacements_left = 2 if store == "replaced file" else 0
        super().__init__(folder, running, seed, url + "&anonymous_capacity=500")

    def restart(self) -> None:
        self.replace_server(signal.SIGTERM)

    def cut_connections(self) -> None:
        if not self.redis_is_stopped:
            call(self.redis.port, "CLIENT", "KILL", "TYPE", "normal")

    @contextmanager
    def stopped_redis(self) -> Iterator[None]:
        self.redis.send_signal(signal.SIGSTOP)
        self.redis_is_stopped = True
        yield
        self.redis_is_stopped = False
        self.redis.send_signal(signal.SIGCONT)

    @contextmanager
    def full_redis(self) -> Iterator[None]:
        call(self.redis.port, "CONFIG", "SET", "maxmemory", "1")
        yield
        call(self.redis.port, "CONFIG", "SET", "maxmemory", "0")

    @contextmanager
    def stopped_server(self) -> Iterator[None]:
        self.reachable = 3
        self.servers[3].send_signal(signal.SIGSTOP)
        yield
        self.servers[3].send_signal(signal.SIGCONT)
        self.reachable = 4

    def frozen_holder(self) -> FrozenHolder:
        return FrozenHolder(self.store_file)

    def cause_a_fault(self) -> None:
        # In the order of the list: a Redis that is stopped takes no setting, and a process that
        # is stopped may hold the lock that the frozen holder wants.
        chosen = [each for each in self.lasting if not self.faults or self.dice.random() < 0.5]
        with ExitStack() as ongoing:
            if self.replacements_left:
                shutil.copy(self.store_file, self.store_file.with_name("copy"))
            for fault in chosen:
                ongoing.enter_context(fault())
                self.faults[fault.__name__] += 1
            time.sleep(self.dice.uniform(0.1, 0.6))
            if self.replacements_left:
                self.replacements_left -= 1
                self.store_file.with_name("copy").replace(self.store_file)
                self.faults["replaced_file"] += 1
            brief = self.dice.choice(self.brief)
            brief()
            self.faults[brief.__name__] += 1
            time.sleep(self.dice.uniform(0.1, 0.6))

    def check_bills(self) -> list[str]:
        served = sum(self.ledger.served[name] for name in CONSUMERS)
        cut_off = sum(self.ledger.cut_off[name] for name in CONSUMERS)
        # Leases are reported, and dead processes counted, within this time.
        time.sleep(4)
        scrape = wait_until(self.settled_scrape, "the journal to stop shrinking")
        billed = sum(self.bill(name) for name in CONSUMERS)
        bound = waiting_units(scrape) + admitted_error(scrape)
        print(f"  served {served}, billed {billed}; {waiting_units(scrape)} wait,"
              f" {admitted_error(scrape)} are owned up to, {cut_off} were cut off")
        balanced = billed and served - bound <= billed <= served + bound + cut_off
        return [] if balanced else ["the books do not balance"]

    def settled_scrape(self) -> bytes:
        """What a killed process was sending stays in a journal file for two minutes."""
        before = waiting_units(self.servers[0].get("/metrics").body)
        time.sleep(1)
        scrape = self.servers[0].get("/metrics").body
        return scrape if waiting_units(scrape) == before else b""
