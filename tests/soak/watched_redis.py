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
        self._start_replica()
        self._sentinel = free_port()
        settings = folder / "sentinel.conf"
        settings.write_text(f"bind 127.0.0.1\nport {self._sentinel}\ndir {folder}\n"
                            f"sentinel monitor counters 127.0.0.1 {self.primary.port} 1\n"
                            "sentinel down-after-milliseconds counters 3000\n"
                            "sentinel failover-timeout counters 5000\n")
        self._watcher = Process([program("REDIS_SERVER"), str(settings), "--sentinel"])
        running.enter_context(self._watcher).wait_for_line("+slave")
        self.url = f"redis+sentinel://127.0.0.1:{self._sentinel}/counters"

    @property
    def history(self) -> str:
        """The sentinel's log, which shows a failover that nobody asked for."""
        return self._watcher.output

    def await_replica(self) -> None:
        """Returns when the replica has all that the primary has answered so far."""
        mark = call(self.primary.port, "INCR", "mark")
        wait_until(lambda: call(self._replica.port, "GET", "mark") == mark, "the replica")

    def replace_dead_primary(self) -> None:
        """Waits for the replica to take over, and gives it a replica on the dead one's port."""
        wait_until(lambda: str(self._replica.port) in call(
            self._sentinel, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", "counters").split(),
            "the failover")
        freed, self.primary = self.primary.port, self._replica
        self._start_replica(freed)

    def _start(self, *options: str, port: int = 0) -> RedisServer:
        return self._running.enter_context(
            RedisServer(self._folder, "--repl-diskless-sync-delay", "0", *options, port=port))

    def _start_replica(self, port: int = 0) -> None:
        self._replica = self._start("--replicaof", "127.0.0.1", str(self.primary.port), port=port)
        self.await_replica()
