"""What a request costs an nginx worker with our module, and with limit_req and as many headers."""

import statistics
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from report import Finding
from static_tile import microseconds_a_request, requests_in_a_second, write_tile_and_policy
from support.processes import Process, free_port, program
from support.store_file import FrozenHolder

OURS = """
tilegate_policy policy.json; tilegate_store file:counters;
tilegate on;
"""
METRICS = "location = /metrics { tilegate_metrics; }"  # Without it, nothing is counted.
PEER = """
limit_req_zone $http_x_api_key zone=keys:1m rate=1000000r/s;
limit_req zone=keys burst=1000000 nodelay;
add_header X-RateLimit-Limit 1000000000000; add_header X-RateLimit-Remaining 999999999999;
add_header X-RateLimit-Cost 1; add_header X-RateLimit-Policy custom;
add_header X-Quota-Limit 100000000000000; add_header X-Quota-Used 123456;
add_header X-Quota-Remaining 99999999999999; add_header X-Quota-Cost 1;
add_header X-Quota-Reset 2026-09-01T00:00:00Z; add_header Cache-Control private;
"""
CONFIGURATION = """
load_module {module};
daemon off; master_process off; pid {port}.pid; error_log stderr notice;
events {{}}
http {{
    client_body_temp_path temporary; proxy_temp_path temporary; fastcgi_temp_path temporary;
    scgi_temp_path temporary; uwsgi_temp_path temporary;
    access_log off; keepalive_requests 1000000000;
    {limiter}
    server {{ listen 127.0.0.1:{port}; root .; {locations} }}
}}
"""


class Worker(Process):
    """nginx as one process, serving a static tile."""

    def __init__(self, folder: Path, module: str, limiter: str) -> None:
        self.port = free_port()
        name = f"{self.port}.conf"
        (folder / name).write_text(CONFIGURATION.format(
            module=program(module), port=self.port, limiter=limiter,
            locations=METRICS if "tilegate on" in limiter else ""))
        super().__init__([program("NGINX_PROGRAM"), "-p", str(folder), "-c", name, "-e", "stderr"])
        self.wait_for_line("getrlimit")

    def microseconds_a_request(self) -> float:
        return microseconds_a_request(self.port, lambda: [self._child.pid])


def measure(folder: Path, quick: bool) -> Finding:
    return replace(_beside(folder, quick, "NGINX_MODULE", OURS, PEER), at_most=1.10)


def measure_floor(folder: Path, quick: bool) -> Finding:
    return _beside(folder, quick, "NGINX_FLOOR_MODULE", "", PEER)


def measure_history(folder: Path, quick: bool) -> Finding:
    """With a store apart, so that the two workers do not share their locks."""
    with_history = OURS.replace("file:counters", "file:other?history=on")
    return replace(_beside(folder, quick, "NGINX_MODULE", with_history, OURS), at_most=1.10)


def measure_frozen(folder: Path, quick: bool) -> Finding:
    """The throughput that is lost while a frozen process holds every lock of the store."""
    write_tile_and_policy(folder)
    rounds = []
    with Worker(folder, "NGINX_MODULE", OURS) as worker:
        for _ in range(1 if quick else 15):
            healthy = requests_in_a_second(worker.port)
            with FrozenHolder(folder / "counters"):
                rounds.append((healthy, requests_in_a_second(worker.port)))
            time.sleep(2)  # Lets the store notice that the locks are free, and bill its journal.
        worker.wait_for_line("holds a lock")
    usual, frozen = (statistics.median(counts) for counts in zip(*rounds))
    return Finding(statistics.median(a / b for a, b in rounds),
                   f"{usual:.0f} requests a second against {frozen:.0f}", at_most=2)


def _beside(folder: Path, quick: bool, module: str, directives: str, others: str) -> Finding:
    write_tile_and_policy(folder)
    with ExitStack() as running:
        workers = [running.enter_context(Worker(folder, module, directives)),
                   running.enter_context(Worker(folder, "NGINX_MODULE", others))]
        rounds = [[each.microseconds_a_request() for each in workers]
                  for _ in range(1 if quick else 15)]
    ours, peer = (statistics.median(times) for times in zip(*rounds))
    return Finding(statistics.median(a / b for a, b in rounds),
                   f"{ours:.1f} us against {peer:.1f}")
