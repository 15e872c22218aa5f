"""nginx with a pool, under clients that hang up, a renderer that times out, and faults of nginx."""

import asyncio
import os
import random
import signal
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from support.metrics import pool_load
from support.pooled_site import Renderer, Site
from support.processes import DEADLINE
from support.redis_server import RedisServer
from support.tile_server import consumer

SLOTS = 4
CLIENTS = 24


class Pools:
    """Afterwards the pool must be empty, and must serve as many at once as it has slots."""

    def __init__(self, folder: Path, running: ExitStack, seed: int, store: str) -> None:
        self.dice = random.Random(seed)
        self.faults = Counter[str]()
        self.statuses = Counter[int]()
        self.renderer = Renderer(1000)
        url = "file:counters?capacity=4096"
        if store == "Redis":
            url = running.enter_context(RedisServer(folder)).url + "?pools=pools&lease=100"
        upstream = f"{self.renderer.proxy_pass} proxy_read_timeout 1s;"
        self.site = Site(folder, running, self.policy(SLOTS),
                         f"location / {{ try_files /none @render; }}"
                         f" location /inner {{ {upstream} }}"
                         f" location @render {{ {upstream} }}", url + "&anonymous_capacity=500", 3)

    def policy(self, slots: int) -> dict[str, Any]:
        return {"max_wait": "1s", "pool": "renderer", "cost": {"zoom_weights": "flat"},
                "pools": [{"name": "renderer", "slots": slots, "reserve": 0, "max_queue": 12}],
                "security": [consumer("roomy", rate=10**6, burst=10**6),
                             consumer("throttled", rate=10, burst=2)],
                "anonymous": {"rate": 5, "burst": 5},
                "domains": [{"name": "map",
                             "channels": [{"name": "tiles", "url_path": "/{z}/{x}/{y}.png"}]}]}

    async def be_a_client(self) -> None:
        dice = self.dice
        while True:
            render_time = 1100 if dice.random() < 0.003 else dice.expovariate(0.1)
            target = f"/3/1/2.png?ms={render_time:.3f}" + dice.choice(("", "", "&redirect=1"))
            asked = self.site.get(target, dice.choice(("roomy", "throttled", "")),
                                  f"10.{dice.randrange(256)}.{dice.randrange(256)}.1")
            try:
                # Not `wait_for`: in Python 3.11 it can swallow the cancellation that ends a client.
                async with asyncio.timeout(dice.choice((0.005, 0.03, 3, 3))):
                    status, _ = await asked
            except TimeoutError:
                status = 499
            self.statuses[status] += 1
            await asyncio.sleep(0.05 if status == 429 else 0)

    async def kill(self) -> None:
        os.kill(self.site.workers()[-1], signal.SIGKILL)

    async def freeze(self) -> None:
        worker = self.site.workers()[-1]
        os.kill(worker, signal.SIGSTOP)
        await asyncio.sleep(self.dice.uniform(0.3, 1.2))
        os.kill(worker, signal.SIGCONT)

    async def reload(self) -> None:
        self.site.write_policy(self.policy(self.dice.randrange(1, 8)))
        await self.reload_nginx()

    async def reload_nginx(self) -> None:
        old = set(self.site.workers())
        self.site.nginx.send_signal(signal.SIGHUP)
        give_up = time.monotonic() + DEADLINE
        while old & set(self.site.workers()):
            if time.monotonic() > give_up:
                raise TimeoutError("an old worker has not ended")
            await asyncio.sleep(0.05)

    async def cause_faults(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            for fault in self.dice.sample((self.kill, self.freeze, self.reload), 3):
                await asyncio.sleep(self.dice.uniform(0.3, 1))
                await fault()
                self.faults[fault.__name__] += 1

    async def is_emptied(self) -> bool:
        give_up = time.monotonic() + 20
        while self.renderer.present or pool_load((await self.site.get("/metrics"))[1]) != (0, 0):
            if time.monotonic() > give_up:
                return False
            await asyncio.sleep(0.1)
        return True

    async def soak(self, seconds: float) -> list[str]:
        clients = [asyncio.create_task(self.be_a_client()) for _ in range(CLIENTS)]
        await self.cause_faults(seconds)
        wrong = [f"a client failed: {each.exception()!r}" for each in clients if each.done()]
        for client in clients:
            client.cancel()
        print(f"  {dict(self.faults)}; statuses {dict(sorted(self.statuses.items()))}")
        # Before the workers are replaced, since that would free what they have leaked.
        if not await self.is_emptied():
            wrong.append("a slot or a place in the queue was not returned")

        self.site.write_policy(self.policy(SLOTS))
        await self.reload_nginx()
        self.renderer.most_present = 0
        await asyncio.gather(*(self.site.get("/3/1/2.png?ms=300", "roomy") for _ in range(12)))
        if self.renderer.most_present != SLOTS:
            wrong.append(f"{self.renderer.most_present} requests ran at once, not {SLOTS}")
        if self.site.nginx.output.count("exited on signal") != self.faults["kill"]:
            wrong.append("a worker crashed")
        if not self.statuses[200] or set(self.statuses) - {0, 200, 429, 499, 504}:
            wrong.append("unexpected statuses")
        return wrong

    def run(self, seconds: float) -> list[str]:
        """Prints what it saw, and returns what is wrong."""
        async def main() -> list[str]:
            async with await self.renderer.start():
                return await self.soak(seconds)
        return asyncio.run(main())
