"""What a static tile costs Apache with our module, against the same Apache without it."""

import statistics
from contextlib import ExitStack
from pathlib import Path

from report import Finding
from static_tile import microseconds_a_request, write_tile_and_policy
from support import httpd
from support.processes import free_port

BOTH = "MaxKeepAliveRequests 0\nThreadsPerChild 32\nMaxRequestWorkers 32\nStartServers 1\n"
OURS = "TilegatePolicy policy.json\nTilegateStore file:counters\nTilegate On"


class Server(httpd.Httpd):
    """One child of the event MPM."""

    def __init__(self, folder: Path, directives: str) -> None:
        self.port = free_port()
        write_tile_and_policy(folder)
        httpd.configure(folder, self.port, "event", [], BOTH + "MaxSpareThreads 64\n" + directives)
        super().__init__(folder)


def measure(folder: Path, quick: bool) -> Finding:
    folder.chmod(0o755)
    with ExitStack() as running:
        servers = [running.enter_context(Server(folder / name, directives))
                   for name, directives in (("ours", OURS), ("plain", ""))]
        rounds = [[microseconds_a_request(each.port, each.children) for each in servers]
                  for _ in range(2 if quick else 16)][1:]  # The first starts the threads.
    ours, plain = (statistics.median(times) for times in zip(*rounds))
    return Finding(statistics.median(a / b for a, b in rounds),
                   f"{ours:.1f} us against {plain:.1f}", at_most=1.15)
