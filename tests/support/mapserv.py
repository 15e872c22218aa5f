"""tilegate-mapserv behind a real nginx.

    with Mapserv(folder, mapfile, policy_file) as server:
        server.get("/ows?SERVICE=WMS&REQUEST=GetCapabilities")

It needs TILEGATE_MAPSERV and NGINX_PROGRAM in the environment, and for CGI also FCGIWRAP.
"""

import http.client
import socket
from contextlib import ExitStack
from pathlib import Path
from typing import Mapping, Optional

from support.processes import DEADLINE, Process, free_port, program, wait_until
from support.tile_server import Response, read_response

NGINX_CONFIGURATION = r"""
daemon off;
master_process off;
pid nginx.pid;
error_log stderr notice;
events {{}}
http {{
    client_body_temp_path temporary; proxy_temp_path temporary; fastcgi_temp_path temporary;
    scgi_temp_path temporary; uwsgi_temp_path temporary;
    client_max_body_size 8m;
    access_log access.log {log_name};
    server {{
        listen 127.0.0.1:{port};
        server_name 127.0.0.1;
        location / {{
            fastcgi_split_path_info ^(.*?/ows)(/.*)$;
            include /etc/nginx/fastcgi_params;
            fastcgi_param PATH_INFO $fastcgi_path_info;
            fastcgi_param SCRIPT_FILENAME {script};
            fastcgi_param TILEGATE_SERVE_METRICS $is_scrape;
            {directives}
            fastcgi_pass 127.0.0.1:{upstream};
        }}
    }}
    map $uri $is_scrape {{ /metrics on; }}
}}
"""


class Mapserv:
    """Serves `mapfile` at every path once constructed, and the metrics at /metrics. What follows
    /ows is the PATH_INFO, so the OGC API is at /ows/main/ogcapi. It keeps its files in `folder`.

    `store_url` defaults to a file. `environment` is the processes' own, `config` goes in the ENV
    block of MapServer's configuration, and `directives` in nginx's location. `script` is a program
    to run instead, such as the stock mapserv.
    """

    def __init__(self, folder: Path, mapfile: Path, policy_file: Path, store_url: str = "", *,
                 processes: int = 3, cgi: bool = False, log_format: str = "", directives: str = "",
                 environment: Optional[Mapping[str, str]] = None,
                 config: Optional[Mapping[str, str]] = None, script: str = "") -> None:
        script = script or program("TILEGATE_MAPSERV")
        self.access_log = folder / "access.log"
        settings = "".join(f'{name} "{value}"\n' for name, value in
                           {"MS_MAPFILE": str(mapfile), **(config or {})}.items())
        config_file = folder / "mapserver.conf"
        config_file.write_text(f'CONFIG\nENV\n{settings}END\nMAPS\n"main" "{mapfile}"\nEND\nEND\n')
        variables = {
            "MAPSERVER_CONFIG_FILE": config_file, "TILEGATE_POLICY": policy_file, "TMPDIR": folder,
            "TILEGATE_STORE": store_url or f"file:{folder}/counters?deadline=30s",
            **(environment or {})}
        command = ["env", *(f"{name}={value}" for name, value in variables.items()),
                   program("FCGIWRAP") if cgi else script]

        with ExitStack() as stack, socket.create_server(("127.0.0.1", 0)) as listener:
            self.processes = [stack.enter_context(Process(command, listener.fileno()))
                              for _ in range(processes)]
            self.port = free_port()
            self.url = f"http://127.0.0.1:{self.port}"
            text = NGINX_CONFIGURATION.format(
                port=self.port, upstream=listener.getsockname()[1], script=script,
                directives=directives, log_name="own" if log_format else "combined")
            if log_format:
                text = text.replace("access_log", f"log_format own '{log_format}'; access_log", 1)
            (folder / "nginx.conf").write_text(text)
            self.nginx = stack.enter_context(Process(
                [program("NGINX_PROGRAM"), "-p", str(folder), "-c", "nginx.conf", "-e", "stderr"]))
            self.nginx.wait_for_line("getrlimit")  # Its port is open by then.
            self._stack = stack.pop_all()

    def get(self, target: str, headers: Optional[Mapping[str, str]] = None, method: str = "GET",
            body: Optional[bytes] = None) -> Response:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=DEADLINE)
        connection.request(method, target, body, headers or {})
        return read_response(connection)

    def logged(self, count: int) -> list[str]:
        """The access log, once it has that many lines."""
        def lines() -> Optional[list[str]]:
            found = self.access_log.read_text().splitlines()
            return found if len(found) >= count else None
        return wait_until(lines, "the access log")

    def __enter__(self) -> "Mapserv":
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()
