"""Debian's Apache, on a configuration of its own. It needs APACHE_PROGRAM and APACHE_MODULE."""

import signal
import subprocess
from pathlib import Path
from typing import Iterable

from support.processes import DEADLINE, Process, program

STOCK_MODULES = Path("/usr/lib/apache2/modules")

SIXTEEN_WORKERS = {
    "prefork": "StartServers 6\nMinSpareServers 6\nMaxSpareServers 16\n"
               "ServerLimit 16\nMaxRequestWorkers 16",
    "event": "StartServers 2\nThreadsPerChild 8\nMinSpareThreads 8\nMaxSpareThreads 32\n"
             "MaxRequestWorkers 16"}

CONFIGURATION = """
{modules}
LoadModule tilegate_module {module}
{workers}
Listen 127.0.0.1:{port}
ServerName 127.0.0.1
User #65534
Group #65534
PidFile httpd.pid
DefaultRuntimeDir .
ErrorLog /dev/stderr
DocumentRoot {folder}
{directives}
"""


def configure(folder: Path, port: int, mpm: str, modules: Iterable[str], directives: str) -> None:
    """Writes httpd.conf. Under root, the children run as nobody."""
    folder.chmod(0o755)
    loaded = "\n".join(f"LoadModule {name}_module {STOCK_MODULES}/mod_{name}.so"
                       for name in (f"mpm_{mpm}", "authz_core", *modules))
    (folder / "httpd.conf").write_text(CONFIGURATION.format(
        modules=loaded, module=program("APACHE_MODULE"), workers=SIXTEEN_WORKERS[mpm], port=port,
        folder=folder, directives=directives))


def _command(folder: Path) -> list[str]:
    # Apache signals its whole process group when it stops.
    return ["setsid", program("APACHE_PROGRAM"), "-d", str(folder), "-f", "httpd.conf"]


def run(folder: Path, *arguments: str) -> "subprocess.CompletedProcess[str]":
    return subprocess.run([*_command(folder), *arguments], capture_output=True, text=True,
                          timeout=DEADLINE)


class Httpd(Process):
    """Listening once constructed."""

    READY = "resuming normal operations"

    def __init__(self, folder: Path) -> None:
        super().__init__([*_command(folder), "-DFOREGROUND"])
        self.wait_for_line(self.READY)

    def children(self) -> set[int]:
        pid = self._child.pid
        return {int(each) for each in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()}

    def restart_gracefully(self) -> None:
        """The old children may still be finishing their requests when it returns."""
        starts = self.output.count(self.READY)
        self.send_signal(signal.SIGUSR1)
        self.wait_for_line(self.READY, starts + 1)

    def __exit__(self, *_: object) -> None:
        self.stop()  # SIGKILL would leave the children running.
