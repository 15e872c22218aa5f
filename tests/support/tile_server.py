"""The tile server, and requests to it."""

import hashlib
import http.client
import json
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from email.message import Message
from pathlib import Path
from typing import Any, Mapping, Optional, Sequence

from support.processes import DEADLINE, Process, program


@dataclass
class Response:
    status: int
    headers: Message
    body: bytes

    def json(self) -> Any:
        return json.loads(self.body)


def consumer(name: str, **allowance: object) -> dict[str, object]:
    """An entry of a policy's `security`, whose API key is its name."""
    return {"name": name, "api_key_sha256": [hashlib.sha256(name.encode()).hexdigest()],
            "rate_limiting": allowance}


def policy(*consumers: Mapping[str, object], **settings: object) -> dict[str, object]:
    """A policy for the server's tiles and WMS. A tile costs 1 unless `cost` is given."""
    channels = [{"name": "tiles", "url_path": "/tiles/{z}/{x}/{y}{scale}.png"},
                {"name": "wms", "url_path": "/wms", "protocol": "ows"}]
    return {"security": consumers, "cost": {"zoom_weights": "flat"},
            "domains": [{"name": "map", "channels": channels}], **settings}


class TileServer(Process):
    """Listening on a port of its own once constructed."""

    def __init__(self, policy_file: Path, *arguments: str) -> None:
        super().__init__([program("TILEGATE_TILE_SERVER"), "--policy", str(policy_file),
                          "--listen", "127.0.0.1:0", *arguments])
        self.url = self.wait_for_line("Listening on ").split()[-1].rstrip("/")
        self.port = int(self.url.rpartition(":")[2])

    def connect(self) -> http.client.HTTPConnection:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=DEADLINE)
        connection.connect()
        return connection

    def get(self, target: str, key: Optional[str] = None, method: str = "GET",
            headers: Optional[Mapping[str, str]] = None) -> Response:
        connection = self.connect()
        connection.request(method, target,
                           headers={**({"X-Api-Key": key} if key else {}), **(headers or {})})
        return read_response(connection)

    def reload(self) -> None:
        """Waits until a good policy is in force."""
        earlier = self.output.count("Reloaded")
        self.send_signal(signal.SIGHUP)
        self.wait_for_line("Reloaded", earlier + 1)


def read_response(connection: http.client.HTTPConnection) -> Response:
    """Closes the connection."""
    try:
        response = connection.getresponse()
        return Response(response.status, response.headers, response.read())
    finally:
        connection.close()


def get_at_once(servers: Sequence[TileServer], target: str, count: int) -> list[Response]:
    """Opens `count` connections, spread over the servers, and then asks on all together."""
    connections = [servers[i % len(servers)].connect() for i in range(count)]
    start = threading.Barrier(count)

    def ask(connection: http.client.HTTPConnection) -> Response:
        start.wait(DEADLINE)
        connection.request("GET", target)
        return read_response(connection)

    with ThreadPoolExecutor(count) as threads:
        return list(threads.map(ask, connections))
