"""How closely calibrated prices follow the time that a real MapServer takes on real data.

    micromamba create -y -p data -c conda-forge --no-deps cartopy_offlinedata pyrosm
    python3 benchmarks/price_accuracy.py --data data --tilegate build/bin/tilegate FOLDER

Logs that are already in FOLDER are fitted again without running MapServer. docs/pricing.md has the
method and the results.
"""

import argparse
import bisect
import json
import subprocess
import textwrap
from pathlib import Path

from map_scenes import MAX_FEATURES, SCENES, Scene, random_targets, write_mapfile
from timed_mapserver import TimedMapServer

FITTED, UNSEEN = 4000, 1000
POLICY = """anonymous: {rate: 1e9, burst: 1e9}
domains:
  - name: maps
    channels: [{name: ows, url_path: /ows, protocol: ows}]
"""
DEFAULT_COST = f"cost: {{max_features: {MAX_FEATURES}}}\n"


def write_logs(scene: Scene, data: Path, folder: Path) -> None:
    mapfile = write_mapfile(scene, data, folder)
    targets = random_targets(scene, folder, FITTED + UNSEEN)
    with TimedMapServer(mapfile) as server:
        for target in targets[:20]:  # The first requests load PROJ's database and the drivers.
            server.cpu_seconds(target)
        lines = [f'192.0.2.1 - - [01/Jun/2026:12:00:00 +0000] "GET {target} HTTP/1.1" 200 1 "-" '
                 f'"-" urt={server.cpu_seconds(target):.3f}\n' for target in targets]
    (folder / "fitted.log").write_text("".join(lines[:FITTED]))
    (folder / "unseen.log").write_text("".join(lines[FITTED:]))


def is_close(predicted: float, seconds: float) -> bool:
    return seconds / 2 <= predicted <= seconds * 2


def best_share(prices: list[int], times: list[float]) -> float:
    """The share that is within 2x, at the length of a unit that suits these prices best."""
    paces = sorted(seconds / price for price, seconds in zip(prices, times))
    return max(bisect.bisect_right(paces, 4 * pace) - first
               for first, pace in enumerate(paces)) / len(paces)


def report(tilegate: str, folder: Path) -> float:
    """Prints the shares of the unseen requests that are within 2x. Returns that of the fit."""
    def run(cost: str, command: str, *arguments: str | Path) -> str:
        policy = folder / "policy.yaml"
        policy.write_text(POLICY + textwrap.indent(cost, "    "))
        return subprocess.run([tilegate, command, "--policy", policy, *arguments], check=True,
                              stdout=subprocess.PIPE, text=True).stdout

    def quotes(cost: str) -> tuple[list[str], list[int]]:
        lines = run(cost, "price", "--requests", folder / "unseen.log").splitlines()
        read = [json.loads(line) for line in lines]
        return [quote["kind"] for quote in read], [quote["cost"] for quote in read]

    def close_after(*options: str) -> list[bool]:
        block = run(DEFAULT_COST, "calibrate", folder / "fitted.log", "--unit-ms", "0.1", *options)
        return [is_close(price / 10_000, seconds)
                for price, seconds in zip(quotes(block)[1], times, strict=True)]

    times = [float(line.rpartition("=")[2])
             for line in (folder / "unseen.log").read_text().splitlines()]
    kinds, default_prices = quotes(DEFAULT_COST)
    without_grid, close = close_after("--grid-size", "1"), close_after()
    shares = {"counting requests": best_share([1] * len(times), times),
              "default prices": best_share(default_prices, times),
              "calibrated, without by_location": sum(without_grid) / len(times),
              "calibrated": sum(close) / len(times)}
    for kind in sorted(set(kinds)):
        shares[f"  {kind}"] = sum(hit for hit, its in zip(close, kinds)
                                  if its == kind) / kinds.count(kind)
    ordered = sorted(times)
    print(f"{folder.name}: 90% of the times are from {1000 * ordered[len(times) // 20]:.0f} to "
          f"{1000 * ordered[-len(times) // 20]:.0f} ms. Within 2x of their time:")
    for name, share in shares.items():
        print(f"  {name:34}{share:6.1%}")
    return shares["calibrated"]


def main() -> int:
    parser = argparse.ArgumentParser(description="Exits with 1 if a scene is below 85%.")
    parser.add_argument("--data", type=Path, help="the prefix that holds the two conda packages")
    parser.add_argument("--tilegate", help="the program; without it, only the logs are written")
    parser.add_argument("folder", type=Path, help="where the data and the logs are kept")
    arguments = parser.parse_args()
    shares = []
    for scene in SCENES:
        folder = arguments.folder.resolve() / scene.name
        if not (folder / "unseen.log").exists():
            if arguments.data is None:
                parser.error(f"{folder} has no logs yet, so --data is needed")
            folder.mkdir(parents=True, exist_ok=True)
            write_logs(scene, arguments.data, folder)
        if arguments.tilegate:
            shares.append(report(arguments.tilegate, folder))
    return int(any(share < 0.85 for share in shares))


if __name__ == "__main__":
    raise SystemExit(main())
