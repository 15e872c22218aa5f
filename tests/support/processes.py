"""Child processes that tests start, watch and stop."""

import os
import signal
import socket
import subprocess
import threading
import time
from pathlib import Path
from typing import Callable, Optional, Sequence, TypeVar

DEADLINE = 60.0
"""Seconds to wait for anything: the machine may be very busy."""

T = TypeVar("T")
P = TypeVar("P", bound="Process")


def wait_until(condition: Callable[[], Optional[T]], what: str) -> T:
    """Returns the first true value of `condition`."""
    give_up = time.monotonic() + DEADLINE
    while not (value := condition()):
        if time.monotonic() > give_up:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.02)
    return value


def free_port() -> int:
    """A loopback port that the system picks, for a program that cannot take port 0."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def wait_for_port(port: int) -> None:
    """For a program that does not say when it listens on loopback."""
    def is_open() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0
    wait_until(is_open, f"port {port}")


def program(variable: str) -> str:
    """The path that CTest passes in an environment variable."""
    if variable not in os.environ:
        raise RuntimeError(f"{variable} is not set; run this test with ctest")
    return os.environ[variable]


class Process:
    """A running program whose output is collected. As a context manager, it ends with the block."""

    def __init__(self, command: Sequence[str], stdin: int = subprocess.DEVNULL) -> None:
        self._lines: list[str] = []
        self._child = subprocess.Popen(
            command, stdin=stdin, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
            text=True, errors="replace")
        self._reader = threading.Thread(target=self._collect, daemon=True)
        self._reader.start()

    def _collect(self) -> None:
        assert self._child.stdout
        with self._child.stdout as output:
            for line in output:
                self._lines.append(line)

    @property
    def output(self) -> str:
        return "".join(self._lines)

    def wait_for_line(self, text: str, occurrence: int = 1) -> str:
        """Returns a line of output that holds `text`. Ends the program if none comes."""
        def printed() -> Optional[str]:
            ended = not self._reader.is_alive()
            found = [line for line in self._lines if text in line]
            if len(found) >= occurrence:
                return found[occurrence - 1]
            if ended:
                raise RuntimeError(f"ended without printing {text!r}:\n{self.output}")
            return None

        try:
            return wait_until(printed, repr(text))
        except BaseException:
            self.kill()
            raise

    def _status(self, field: str) -> str:
        status = Path(f"/proc/{self._child.pid}/status").read_text()
        return status.partition(f"{field}:")[2].split()[0]

    def private_bytes(self) -> int:
        """Its resident memory that no file backs."""
        return int(self._status("RssAnon")) * 1024

    def wait_for_handler(self, number: int) -> None:
        """For a program that may still be loading its libraries, when the signal would kill it."""
        wait_until(lambda: int(self._status("SigCgt"), 16) >> (number - 1) & 1, "a signal handler")

    def send_signal(self, number: int) -> None:
        self._child.send_signal(number)

    def wait(self) -> int:
        """Returns the exit status, once all output is in."""
        status = self._child.wait(DEADLINE)
        self._reader.join(DEADLINE)
        return status

    def stop(self, number: int = signal.SIGTERM) -> int:
        self.send_signal(number)
        return self.wait()

    def kill(self) -> None:
        self.stop(signal.SIGKILL)

    def __enter__(self: P) -> P:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
