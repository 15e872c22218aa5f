"""tilegate-console, and requests to it."""

import hashlib
import http.client
import json
from pathlib import Path
from typing import Mapping, Optional

from support.processes import DEADLINE, Process, program
from support.tile_server import Response, read_response

ADMIN = "token-of-alice"
VIEWER = "token-of-victor"


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def write_tokens(folder: Path) -> None:
    (folder / "tokens").write_text(
        f"alice admin {digest(ADMIN)}\nvictor viewer {digest(VIEWER)}\n")


def command(folder: Path, *arguments: str, store: str = "") -> list[str]:
    """Works on `policy.yaml`, `tokens` and `audit` in the folder, and by default on `counters`."""
    return [program("TILEGATE_CONSOLE"), "--policy", str(folder / "policy.yaml"),
            "--store", store or store_url(folder), "--audit", str(folder / "audit"),
            "--token-file", str(folder / "tokens"), "--listen", "127.0.0.1:0",
            "--customer-listen", "127.0.0.1:0", *arguments]


def store_url(folder: Path) -> str:
    return f"file:{folder}/counters?history=on"


class Console(Process):
    """Listening on two ports of its own once constructed."""

    def __init__(self, folder: Path, *arguments: str, store: str = "") -> None:
        super().__init__(command(folder, *arguments, store=store))
        self.url = self.wait_for_line("Listening on ").split()[-1]
        self.customer_url = self.wait_for_line("Customers' page on ").split()[-1]

    @property
    def pid(self) -> int:
        return self._child.pid

    def call(self, method: str, path: str, body: object = None, token: Optional[str] = ADMIN,
             headers: Optional[Mapping[str, str]] = None, as_customer: bool = False) -> Response:
        """`path` is below /api/v1. A body that is not bytes is sent as JSON."""
        url = self.customer_url if as_customer else self.url
        connection = http.client.HTTPConnection(url.split("/")[2], timeout=DEADLINE)
        sent = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        signed = {"Authorization": f"Bearer {token}"} if token else {}
        connection.request(method, f"/api/v1{path}", sent, {**signed, **(headers or {})})
        return read_response(connection)
