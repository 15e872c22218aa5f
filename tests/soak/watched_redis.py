"""A primary, its replica and a sentinel."""

from contextlib import ExitStack
from pathlib import Path

from support.processes import Process, free_port, program, wait_until
from support.redis_server import RedisServer, call


class WatchedRedis:
    """Its processes end with `running`."""

    def __init__(self, folder: Path, running: ExitStack) -> None:
        self._folder, self._running = folder, running
        self.primary = self._start()
        self._replica = self._start_replica()
        self._sentinel = free_port()
        settings = folder / "sentinel.conf"
        settings.write_text(f"bind 127.0.0.1\nport {self._sentinel}\ndir {folder}\n"
                            f"sentinel monitor counters 127.0.0.1 {self.primary.port} 1\n"
                            "sentinel down-after-milliseconds counters 1000\n"
                            "sentinel failover-timeout counters 2000\n")
        sentinel = Process([program("REDIS_SERVER"), str(settings), "--sentinel"])
        running.enter_context(sentinel).wait_for_line("+slave")
        self.url = f"redis+sentinel://127.0.0.1:{self._sentinel}/counters"

    def replace_dead_primary(self) -> None:
        """Waits for the replica to take over, and gives it a replica on the dead one's port."""
        wait_until(lambda: str(self._replica.port) in call(
            self._sentinel, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", "counters").split(),
            "the failover")
        freed, self.primary = self.primary.port, self._replica
        self._replica = self._start_replica(freed)

    def _start(self, *options: str, port: int = 0) -> RedisServer:
        return self._running.enter_context(
            RedisServer(self._folder, "--repl-diskless-sync-delay", "0", *options, port=port))

    def _start_replica(self, port: int = 0) -> RedisServer:
        replica = self._start("--replicaof", "127.0.0.1", str(self.primary.port), port=port)
        call(self.primary.port, "INCR", "replicas")
        # A new replica is sent no writes until it has first acknowledged.
        wait_until(lambda: call(replica.port, "GET", "replicas") ==
                   call(self.primary.port, "GET", "replicas") and
                   "offset=0," not in call(self.primary.port, "INFO", "replication"),
                   "the replica")
        return replica
