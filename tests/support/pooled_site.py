"""nginx with the module in front of a renderer, and clients that run in one asyncio loop.

It needs NGINX_PROGRAM and NGINX_MODULE in the environment.
"""

import asyncio
import json
import re
import signal
import socket
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Mapping
from urllib.parse import parse_qs, urlsplit

from support.processes import Process, free_port, program

CONFIGURATION = """
load_module {module};
daemon off;
pid nginx.pid;
error_log stderr notice;
worker_processes {workers};
thread_pool default threads=1;
events {{ worker_connections 4096; }}
http {{
    tilegate_policy policy.json;
    tilegate_store "{store}";
    client_body_temp_path temporary; proxy_temp_path temporary; fastcgi_temp_path temporary;
    scgi_temp_path temporary; uwsgi_temp_path temporary;
    log_format outcomes "$status $tilegate_outcome $tilegate_wait_ms $request_uri";
    access_log access.log outcomes;
    server {{
        listen 127.0.0.1:{port} reuseport backlog=4096;
        tilegate on;
        location = /metrics {{ tilegate_metrics; }}
        {locations}
    }}
}}
"""


@dataclass
class Job:
    """A request that the renderer has finished. Times are `time.monotonic`."""

    key: str
    nginx_worker: str
    began: float
    ended: float


class Renderer:
    """So many workers and a queue before them. A request takes the milliseconds in its `ms`."""

    def __init__(self, workers: int) -> None:
        self.jobs: list[Job] = []
        self.present = 0
        self.most_present = 0
        self._workers = asyncio.Semaphore(workers)
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=4096)
        self.proxy_pass = (f"proxy_pass http://127.0.0.1:{self._listener.getsockname()[1]};"
                           " proxy_set_header X-Worker $pid;")

    async def start(self) -> asyncio.Server:
        return await asyncio.start_server(self._serve, sock=self._listener, backlog=4096)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            head = (await reader.readuntil(b"\r\n\r\n")).decode()
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()
            return
        fields = dict(re.findall(r"\n([\w-]+): (.*)\r", head))
        query = parse_qs(urlsplit(head.split()[1]).query)
        self.present += 1
        self.most_present = max(self.most_present, self.present)
        try:
            async with self._workers:
                began = time.monotonic()
                await asyncio.sleep(float(query["ms"][0]) / 1000)
        except asyncio.CancelledError:  # The run has ended. Python 3.11 would print a traceback.
            return
        self.present -= 1
        self.jobs.append(Job(fields.get("X-Api-Key", ""), fields["X-Worker"], began,
                             time.monotonic()))
        redirect = "X-Accel-Redirect: /inner?ms=1\r\n" if "redirect" in query else ""
        writer.write(f"HTTP/1.0 200 OK\r\n{redirect}Content-Length: 5\r\n\r\na map".encode())
        writer.close()


class Site:
    """Ready once constructed. It keeps its files in `folder`, and trusts `X-Forwarded-For`."""

    def __init__(self, folder: Path, running: ExitStack, policy: Mapping[str, Any], locations: str,
                 store: str = "file:counters?capacity=4096&anonymous_capacity=4096",
                 workers: int = 4) -> None:
        folder.chmod(0o755)
        self.folder = folder
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.write_policy(policy)
        (folder / "nginx.conf").write_text(CONFIGURATION.format(
            module=program("NGINX_MODULE"), workers=workers, store=store, port=self.port,
            locations=locations))
        self.nginx = Process([program("NGINX_PROGRAM"), "-p", str(folder), "-c", "nginx.conf",
                              "-e", "stderr"])
        running.callback(self.nginx.stop, signal.SIGTERM)
        self.nginx.wait_for_line("start worker process ", workers)

    def write_policy(self, policy: Mapping[str, Any]) -> None:
        draft = self.folder / "draft"
        draft.write_text(json.dumps({**policy, "trusted_proxies": ["127.0.0.1"]}))
        draft.rename(self.folder / "policy.json")

    def workers(self) -> list[int]:
        """The ids of the worker processes that have not ended."""
        ended = re.findall(r"worker process (\d+) exited", self.nginx.output)
        return [int(each) for each in re.findall(r"start worker process (\d+)", self.nginx.output)
                if each not in ended]

    async def get(self, target: str, key: str = "", address: str = "") -> tuple[int, bytes]:
        """The status, which is 0 if none came, and the body. Cancelling it hangs up."""
        fields = {"X-Api-Key": key, "X-Forwarded-For": address}
        head = "".join(f"{name}: {value}\r\n" for name, value in fields.items() if value)
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
        try:
            writer.write(f"GET {target} HTTP/1.0\r\n{head}\r\n".encode())
            response = await reader.read()
        except ConnectionError:
            response = b""
        finally:
            writer.close()
        return int(response[9:12] or 0), response.partition(b"\r\n\r\n")[2]
