"""A real Redis on loopback."""

import subprocess
from pathlib import Path

from support.processes import Process, free_port, program


def call(port: int, *command: str) -> str:
    """The reply of the server or sentinel on that port, with a character for each byte."""
    return subprocess.run(["redis-cli", "-h", "127.0.0.1", "-p", str(port), *command],
                          capture_output=True, check=True).stdout.decode("latin-1")


class RedisServer(Process):
    """Ready once constructed. Pass the `port` of one that has ended to take its place."""

    def __init__(self, folder: Path, *options: str, port: int = 0) -> None:
        self.port = port or free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        super().__init__([program("REDIS_SERVER"), "--bind", "127.0.0.1", "--port", str(self.port),
                          "--dir", str(folder), "--save", "", *options])
        self.wait_for_line("Ready to accept connections")
