"""A real Redis on loopback."""

from pathlib import Path

from support.processes import Process, free_port, program


class RedisServer(Process):
    """Ready once constructed. Pass the `port` of one that has ended to take its place."""

    def __init__(self, folder: Path, *options: str, port: int = 0) -> None:
        self.port = port or free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        super().__init__([program("REDIS_SERVER"), "--bind", "127.0.0.1", "--port", str(self.port),
                          "--dir", str(folder), "--save", "", *options])
        self.wait_for_line("Ready to accept connections")
