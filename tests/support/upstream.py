"""A backend that a test directs."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.processes import DEADLINE


class Upstream(ThreadingHTTPServer):
    """Answers with `status`, `headers` and `body`, and keeps the `targets` and `bodies` it gets."""

    class Handler(BaseHTTPRequestHandler):
        server: "Upstream"

        def do_GET(self) -> None:
            self.server.targets.append(self.path)
            self.server.bodies.append(self.rfile.read(int(self.headers["Content-Length"] or 0)))
            self.server.released.wait(DEADLINE)
            self.send_response(self.server.status)
            length = str(len(self.server.body))
            for name, value in {"Content-Length": length, **self.server.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(self.server.body)

        do_OPTIONS = do_POST = do_GET

        def log_message(self, *_: object) -> None:
            pass

    request_queue_size = 128

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.status = 200
        self.headers: dict[str, str] = {}
        self.body = b"a map"
        self.targets: list[str] = []
        self.bodies: list[bytes] = []
        self.released = threading.Event()  # Responses wait while it is clear.
        self.released.set()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, *_: object) -> None:
        """The proxy may have hung up."""

    def __exit__(self, *_: object) -> None:
        self.released.set()
        self.shutdown()
        self.server_close()
