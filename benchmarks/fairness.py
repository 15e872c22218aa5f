"""A viewer's median time for a screen of tiles through nginx, beside other traffic and alone."""

import asyncio
import itertools
import random
import statistics
import time
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path
from typing import Any, AsyncIterator, Awaitable, Callable, Iterator

from report import Finding
from support.metrics import series
from support.pooled_site import Renderer, Site
from support.stock_mapserver import start_mapserver
from support.tile_server import consumer

WORKERS = 8
MAPSERVER_WORKERS = 4
TILES_A_SCREEN = 24
CONNECTIONS = 6  # A browser's.
PAUSE = 1.0  # Seconds between screens.
LARGE_MAP = ("/ows?SERVICE=WMS&VERSION=1.3.0&REQUEST=GetMap&LAYERS=political&STYLES="
             "&FORMAT=image/png&CRS=EPSG:4326&BBOX=-90,-180,90,180&WIDTH=4096&HEIGHT=4096")
TILE = LARGE_MAP.replace("-90,-180,90,180", "45,5,50,10").replace("4096", "256")

Caller = tuple[str, str]  # An API key and an address.
Requests = list[tuple[Caller, str, float]]  # Who asks, for what, and its typical milliseconds.
VIEWER = ("viewer", "192.0.2.1")
ANONYMOUS_VIEWER = ("", "192.0.2.1")
BULK: Requests = [(("bulk", ""), LARGE_MAP, 1000)] * 32


def scrapers(networks: int) -> Requests:
    return [(("", f"10.{i % networks // 256}.{i % networks % 256}.{1 + i // networks}"), TILE, 50)
            for i in range(300)]


def policy(slots: int, **pool: object) -> dict[str, Any]:
    """Every caller stays within its rate. With no slots there is no pool."""
    roomy = {"rate": 10**8, "burst": 10**9}
    pools = {"pool": "renderer",
             "pools": [{"name": "renderer", "slots": slots, "max_wait": "2m", **pool}]}
    return {"quota_tier": [{"name": "One", **roomy}, {"name": "Four", "share": 4, **roomy}],
            "security": [{**consumer(name), "rate_limiting": None, "quota_tier": tier}
                         for name, tier in (("viewer", "One"), ("bulk", "One"), ("gold", "Four"))],
            "anonymous": roomy, "cost": {"zoom_weights": "flat"},
            "domains": [{"name": "map",
                         "channels": [{"name": "ows", "url_path": "/ows", "protocol": "ows"}]}],
            **(pools if slots else {})}


class Trial:
    """A site and its clients. Real render times vary log-normally around the typical ones."""

    def __init__(self, site: Site, seconds: float) -> None:
        self.site = site
        self.seconds = seconds
        self.dice = random.Random(1)

    async def fetch(self, caller: Caller, target: str, typical: float) -> None:
        status, _ = await self.site.get(
            f"{target}&ms={typical * self.dice.lognormvariate(0, 0.7):.2f}", *caller)
        if status != 200:
            raise RuntimeError(f"a request got {status}")

    @asynccontextmanager
    async def beside(self, requests: Requests) -> AsyncIterator[None]:
        """Repeats each request for as long as the block lasts."""
        async def repeat(caller: Caller, target: str, typical: float) -> None:
            while True:
                await self.fetch(caller, target, typical)

        clients = [asyncio.create_task(repeat(*each)) for each in requests]
        await asyncio.sleep(self.seconds / 5)
        yield
        for client in clients:
            client.cancel()
        for ended in await asyncio.gather(*clients, return_exceptions=True):
            if not isinstance(ended, asyncio.CancelledError):
                raise RuntimeError(ended)

    async def view(self, caller: Caller, seconds: float) -> float:
        """The median seconds for a screen."""
        async def connection(tiles: Iterator[int]) -> None:
            for _ in tiles:
                await self.fetch(caller, TILE, 20)

        screens: list[float] = []
        end = time.monotonic() + seconds
        while (began := time.monotonic()) < end:
            tiles = iter(range(TILES_A_SCREEN))
            await asyncio.gather(*(connection(tiles) for _ in range(CONNECTIONS)))
            screens.append(time.monotonic() - began)
            await asyncio.sleep(PAUSE)
        return statistics.median(screens)

    async def slot_seconds(self) -> int:
        return series((await self.site.get("/metrics"))[1], r"tilegate_slot_seconds_total\S*")


def run(folder: Path, quick: bool, content: dict[str, Any],
        experiment: Callable[[Trial, Renderer], Awaitable[Finding]], real: bool = False) -> Finding:
    async def main() -> Finding:
        renderer = Renderer(WORKERS)
        with ExitStack() as running:
            upstream = (start_mapserver(folder, running, MAPSERVER_WORKERS) if real
                        else renderer.proxy_pass)
            site = Site(folder, running, content, f"location / {{ {upstream} }}")
            async with await renderer.start():
                finding = await experiment(Trial(site, 4 if quick else 30), renderer)
        return finding
    return asyncio.run(main())


def slowdown(viewer: Caller, others: Requests, at_most: float | None, real: bool = False,
             pooled: bool = True) -> Callable[[Path, bool], Finding]:
    slots = (MAPSERVER_WORKERS if real else WORKERS) if pooled else 0

    async def experiment(trial: Trial, _: Renderer) -> Finding:
        alone = await trial.view(viewer, trial.seconds * 2 / 3)
        async with trial.beside(others):
            began, held = time.monotonic(), await trial.slot_seconds() if pooled else 0
            beside = await trial.view(viewer, trial.seconds)
            detail = f"{1000 * beside:.0f} ms against {1000 * alone:.0f}"
            if pooled:
                busy = (await trial.slot_seconds() - held) / (time.monotonic() - began) / slots
                detail += f"; workers {busy:.0%} busy"
        return Finding(beside / alone, detail, at_most)
    return lambda folder, quick: run(folder, quick, policy(slots), experiment, real)


def measure_shares(folder: Path, quick: bool) -> Finding:
    async def experiment(trial: Trial, renderer: Renderer) -> Finding:
        async with trial.beside([(("bulk", ""), LARGE_MAP, 300), (("gold", ""), TILE, 50)] * 32):
            renderer.jobs.clear()
            await asyncio.sleep(trial.seconds)
        one, four = (sum(job.ended - job.began for job in renderer.jobs if job.key == key)
                     for key in ("bulk", "gold"))
        return Finding(100 * abs(four / one / 4 - 1), f"slot time 1 : {four / one:.2f}", 10)
    return run(folder, quick, policy(WORKERS, reserve=0), experiment)


def measure_handover(folder: Path, quick: bool) -> Finding:
    """From the renderer's response to its next request, if another nginx worker sends that."""
    async def experiment(trial: Trial, renderer: Renderer) -> Finding:
        async with trial.beside([(VIEWER, TILE, 5)] * 8):
            await asyncio.sleep(trial.seconds / 5)
        gaps = [1000 * (later.began - job.ended) for job, later in itertools.pairwise(renderer.jobs)
                if job.nginx_worker != later.nginx_worker]
        return Finding(statistics.median(gaps), f"of {len(gaps)} between processes", 1)
    return run(folder, quick, policy(1), experiment)


MEASUREMENTS = {
    "fairness: beside long jobs / alone": slowdown(VIEWER, BULK, 3),
    "fairness: beside 300 addresses / alone": slowdown(VIEWER, scrapers(300), 1.5),
    "fairness: anonymous, beside 4 networks / alone": slowdown(ANONYMOUS_VIEWER, scrapers(4), 2),
    "fairness: shares of 1 and 4, error in %": measure_shares,
    "fairness: handing over a slot, median ms": measure_handover,
    "fairness: MapServer, beside long jobs / alone": slowdown(VIEWER, BULK, 3, real=True),
    "fairness: MapServer, beside 300 addresses / alone": slowdown(VIEWER, scrapers(300), 1.5, True),
    "no pool: beside long jobs / alone": slowdown(VIEWER, BULK, None, pooled=False),
    "no pool: beside 300 addresses / alone": slowdown(VIEWER, scrapers(300), None, pooled=False),
    "no pool: MapServer, beside long jobs / alone": slowdown(VIEWER, BULK, None, True, False),
    "no pool: MapServer, beside 300 addresses / alone":
        slowdown(VIEWER, scrapers(300), None, True, False),
}
