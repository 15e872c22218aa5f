"""What a policy of many consumers costs nginx and `tilegate usage`.

With RELEASED_BUILD set to the build folder of an earlier release, that is measured too.
"""

import functools
import os
import re
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Optional

from report import Finding
from support.console import digest
from support.processes import Process, free_port, program, wait_until

HEAD = """\
quota_tier:
  - {{name: Gold, rate: {rate}, burst: 60000, limit: 5e6, limit_unit: month}}
domains:
  - name: map
    channels:
      - {{name: tiles, url_path: "/tiles/{{z}}/{{x}}/{{y}}.png"}}
security:
"""
CONSUMER = """\
  - name: customer-{number}
    quota_tier: Gold
    api_key_sha256: "{digest}"
"""
WORKERS = 2
CONFIGURATION = """
load_module {module};
daemon off; worker_processes {workers}; pid nginx.pid; error_log stderr notice; {user}
events {{}}
http {{
    client_body_temp_path temporary; proxy_temp_path temporary; fastcgi_temp_path temporary;
    scgi_temp_path temporary; uwsgi_temp_path temporary;
    access_log off; tilegate_policy policy.yaml; tilegate_store file:counters;
    server {{ listen 127.0.0.1:{port}; tilegate on; }}
}}
"""


@dataclass(frozen=True)
class Costs:
    start: float
    """Seconds until nginx has loaded the policy and started its workers."""
    edit: float
    """Seconds from an edit until every worker has reloaded."""
    memory: float
    """Megabytes that a worker has for itself after that."""
    usage: float
    """Seconds that `tilegate usage` takes."""


def own_megabytes(process_id: str) -> float:
    totals = Path(f"/proc/{process_id}/smaps_rollup").read_text()
    return int(totals.partition("Private_Dirty:")[2].split()[0]) * 1024 / 1e6


def run_once(folder: Path, consumers: str, module: str, cli: str) -> Costs:
    def write_policy(rate: int) -> float:
        (folder / "next.yaml").write_text(HEAD.format(rate=rate) + consumers)
        (folder / "next.yaml").rename(folder / "policy.yaml")
        return time.monotonic()

    (folder / "nginx.conf").write_text(CONFIGURATION.format(
        module=module, workers=WORKERS, port=free_port(),
        user="user root;" if os.geteuid() == 0 else ""))
    began = write_policy(2000)
    nginx = Process([program("NGINX_PROGRAM"), "-p", str(folder), "-c", "nginx.conf", "-e",
                     "stderr"])
    try:
        nginx.wait_for_line("start worker process ", WORKERS)
        start = time.monotonic() - began
        began = write_policy(3000)
        wait_until(lambda: nginx.output.lower().count("reloaded") >= WORKERS, "the reloads")
        edit = time.monotonic() - began
        time.sleep(1)  # A worker frees the old policy in the background.
        memory = max(map(own_megabytes, re.findall(r"start worker process (\d+)", nginx.output)))
    finally:
        nginx.stop()
    began = time.monotonic()
    subprocess.run([cli, "usage", "--policy", "policy.yaml", "--store", "file:counters"],
                   cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return Costs(start, edit, memory, time.monotonic() - began)


RUNS: dict[int, tuple[list[Costs], list[Costs]]] = {}
"""Ours and the release's, by the number of consumers. All findings share them."""


def median_of(member: str, count: int, folder: Path, rounds: int) -> tuple[float, Optional[float]]:
    if count not in RUNS:
        ours, released = RUNS[count] = [], []
        consumers = "".join(CONSUMER.format(number=number, digest=digest(str(number)))
                            for number in range(count))
        old = os.environ.get("RELEASED_BUILD") if count <= 100_000 else None
        for _ in range(rounds):
            ours.append(run_once(folder, consumers, program("NGINX_MODULE"), program("TILEGATE")))
            if old:
                module = f"{old}/lib/ngx_http_tilegate_module.so"
                released.append(run_once(folder, consumers, module, f"{old}/bin/tilegate"))
    now, before = ([getattr(costs, member) for costs in runs] for runs in RUNS[count])
    return statistics.median(now), statistics.median(before) if before else None


def measure(member: str, allowed: float, unit: str, folder: Path, quick: bool) -> Finding:
    count = 2_000 if quick else 100_000
    now, before = median_of(member, count, folder, 1 if quick else 3)
    released = "" if before is None else f"; the release {before:.2f} {unit}"
    return Finding(now / allowed, f"{count} consumers: {now:.2f} {unit}{released}", 1)


def measure_growth(folder: Path, quick: bool) -> Finding:
    """The largest factor by which any cost grows. A file may have 64 MiB, so 500,000 is near the
    most that it can list."""
    few, many = (1_000, 5_000) if quick else (100_000, 500_000)
    factors = {member: median_of(member, many, folder, 1)[0] / median_of(member, few, folder, 1)[0]
               for member in ("start", "edit", "memory", "usage")}
    return Finding(max(factors.values()),
                   ", ".join(f"{member} {factor:.1f}" for member, factor in factors.items()))


MEASUREMENTS: dict[str, Callable[[Path, bool], Finding]] = {
    "large policy, nginx's start / 1 s": functools.partial(measure, "start", 1, "s"),
    "large policy, an edit / 2 s": functools.partial(measure, "edit", 2, "s"),
    "large policy, a worker's memory / 50 MB": functools.partial(measure, "memory", 50, "MB"),
    "large policy, tilegate usage / 2 s": functools.partial(measure, "usage", 2, "s"),
    "large policy, five times the consumers": measure_growth,
}
