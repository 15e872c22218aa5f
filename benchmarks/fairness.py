"""A person's tiles from the tile server: alone, and beside a crawler with limits off and on."""

import http.client
import json
import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from report import Finding
from support.tile_server import TileServer, consumer, policy

# The demo's tiers Pro and Basic, but for the crawler's burst: the steady state is what is measured.
VIEWER = consumer("viewer", rate=2000, burst=20_000)
CRAWLER = consumer("crawler", rate=64, burst=64)
CONNECTIONS = 6  # A browser's.
SECONDS_A_VIEW = 0.25


def view(server: TileServer, seconds: float) -> tuple[list[float], int]:
    """Pans by a column of six tiles at a time. Returns each tile's seconds, and the refusals."""
    def fetch(connection: http.client.HTTPConnection, x: int, y: int) -> tuple[float, int]:
        start = time.perf_counter()
        connection.request("GET", f"/tiles/5/{x}/{y}.png", headers={"X-Api-Key": "viewer"})
        response = connection.getresponse()
        response.read()
        return time.perf_counter() - start, response.status

    path = random.Random(1)
    connections = [server.connect() for _ in range(CONNECTIONS)]
    results: list[tuple[float, int]] = []
    with ThreadPoolExecutor(CONNECTIONS) as threads:
        for _ in range(round(seconds / SECONDS_A_VIEW)):
            column = [path.randrange(15, 28)] * CONNECTIONS
            results += threads.map(fetch, connections, column, range(8, 8 + CONNECTIONS))
            time.sleep(SECONDS_A_VIEW)
    return [taken for taken, _ in results], sum(status != 200 for _, status in results)


def view_beside(folder: Path, crawler: dict[str, object] | None,
                seconds: float) -> tuple[list[float], int]:
    consumers = [VIEWER, crawler] if crawler else [VIEWER]
    policy_file = folder / "policy.json"
    policy_file.write_text(json.dumps(policy(*consumers, cost={"zoom_weights": "area"})))
    with ExitStack() as running:
        server = running.enter_context(TileServer(policy_file))
        if crawler:
            load = running.enter_context(subprocess.Popen(
                ["wrk", "-t1", "-c32", "-d1h", "-H", "X-Api-Key: crawler",
                 f"{server.url}/tiles/3/4/2.png"], stdout=subprocess.DEVNULL))
            running.callback(load.kill)
        seen = view(server, seconds)
    return seen


def measure(folder: Path, quick: bool) -> Finding:
    crawlers = (None, consumer("crawler", rate=10**9, burst=10**12), CRAWLER)
    times: list[list[float]] = [[], [], []]
    refusals = [0, 0, 0]
    for _ in range(1 if quick else 5):
        for case, crawler in enumerate(crawlers):
            taken, refused = view_beside(folder, crawler, 1 if quick else 5)
            times[case] += taken
            refusals[case] += refused
    alone, unlimited, limited = (1000 * sorted(each)[len(each) * 99 // 100] for each in times)
    if refusals[2]:
        raise RuntimeError(f"with limits on, the viewer was refused {refusals[2]} times")
    return Finding(limited / alone, at_most=2,
                   detail=f"{limited:.0f} ms against {alone:.0f}, and {unlimited:.0f} with limits"
                          f" off; {refusals[2]}, {refusals[0]} and {refusals[1]} refused")
