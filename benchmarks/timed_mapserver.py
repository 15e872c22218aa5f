"""One MapServer process over FastCGI, and the CPU time that it spends on each request."""

import ctypes
import socket
import struct
import subprocess
import time
from pathlib import Path

BEGIN_REQUEST, END_REQUEST, PARAMS, STDIN, STDOUT = 1, 3, 4, 5, 6
HEADER = struct.Struct("!BBHHBx")


def record(kind: int, content: bytes = b"") -> bytes:
    return HEADER.pack(1, kind, 1, len(content), 0) + content


def name_and_value(name: str, value: str) -> bytes:
    return struct.pack("!II", len(name) | 1 << 31, len(value) | 1 << 31) + (name + value).encode()


class TimedMapServer:
    def __init__(self, mapfile: Path) -> None:
        config = mapfile.with_name("mapserver.conf")
        config.write_text(f'CONFIG ENV MS_MAPFILE "{mapfile}" END END\n')
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.address = listener.getsockname()
            self.process = subprocess.Popen(["mapserv"], stdin=listener.fileno(),
                                            env={"MAPSERVER_CONFIG_FILE": str(config)})
        clock = ctypes.c_int()
        if ctypes.CDLL(None).clock_getcpuclockid(self.process.pid, ctypes.byref(clock)) != 0:
            self.process.kill()
            raise OSError("the CPU time of MapServer cannot be read")
        self.clock = clock.value

    def __enter__(self) -> "TimedMapServer":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()

    def cpu_seconds(self, target: str) -> float:
        before = time.clock_gettime(self.clock)
        response = self.get(target.partition("?")[2])
        self.wait_until_idle()
        seconds = time.clock_gettime(self.clock) - before
        if b"image/png" not in response[:200] and b"FeatureCollection" not in response[:500]:
            raise RuntimeError(f"MapServer answered {target} with {response[:1000]!r}")
        return seconds

    def wait_until_idle(self) -> None:
        """The clock of a process that is still running lags by up to a tick of the scheduler."""
        stat = Path(f"/proc/{self.process.pid}/stat")
        while stat.read_text().rpartition(")")[2].split()[0] == "R":
            time.sleep(0.0005)

    def get(self, query: str) -> bytes:
        parameters = name_and_value("REQUEST_METHOD", "GET") + name_and_value("QUERY_STRING", query)
        responder = struct.pack("!HB5x", 1, 0)
        with socket.create_connection(self.address, timeout=120) as connection:
            connection.sendall(record(BEGIN_REQUEST, responder) + record(PARAMS, parameters)
                               + record(PARAMS) + record(STDIN))
            output, kind = [], 0
            with connection.makefile("rb") as stream:
                while kind != END_REQUEST:
                    _, kind, _, size, padding = HEADER.unpack(stream.read(HEADER.size))
                    content = stream.read(size + padding)[:size]
                    if kind == STDOUT:
                        output.append(content)
        return b"".join(output)
