"""Kills, reloads and Redis failovers, one at a time, under a policy that fails closed."""

import time
from contextlib import ExitStack
from pathlib import Path

from load import CAP, CONSUMERS, Load
from watched_redis import WatchedRedis


class Failovers(Load):
    """Each consumer's bill must be what its clients were served, within the documented bounds."""

    on_store_failure = "closed"

    def __init__(self, folder: Path, running: ExitStack, seed: int, store: str) -> None:
        """`store` is `file` or `Redis`."""
        self.redis = WatchedRedis(folder, running) if store == "Redis" else None
        url = self.redis.url if self.redis else f"file:{folder}/counters"
        super().__init__(folder, running, seed, url + "?anonymous_capacity=500&deadline=2s")

    def cause_a_fault(self) -> None:
        turn = self.faults.total()
        if self.redis and turn % 16 == 2:
            replicated_until = time.monotonic()
            self.redis.await_replica()
            self.redis.primary.kill()
            self.ledger.note_primary_died(replicated_until)
            self.redis.replace_dead_primary()
            self.faults["failover"] += 1
        else:
            fault = self.kill if turn % 2 else self.reload
            fault()
            self.faults[fault.__name__] += 1

    def check_bills(self) -> list[str]:
        wrong = []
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
