"""Stock MapServer as FastCGI workers, on the example's map. It needs STOCK_MAPSERV."""

import shutil
import socket
from contextlib import ExitStack
from pathlib import Path

from support.processes import Process, program

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def write_configuration(folder: Path) -> Path:
    """Returns the file for MAPSERVER_CONFIG_FILE."""
    shutil.copy(EXAMPLES / "tile_server/sample/countries-110m.json", folder)
    mapfile = shutil.copy(EXAMPLES / "mapserver/world.map", folder)
    config = folder / "mapserver.conf"
    config.write_text(f'CONFIG\nENV\nMS_MAPFILE "{mapfile}"\nEND\nEND\n')
    return config


def start_mapserver(folder: Path, running: ExitStack, workers: int) -> str:
    """Returns the nginx directives that pass a request to it."""
    config = write_configuration(folder)
    with socket.create_server(("127.0.0.1", 0), backlog=4096) as listener:
        for _ in range(workers):
            running.enter_context(Process(
                ["env", f"MAPSERVER_CONFIG_FILE={config}", program("STOCK_MAPSERV")],
                listener.fileno()))
        return ("include /etc/nginx/fastcgi_params; fastcgi_param SERVER_NAME 127.0.0.1;"
                f" fastcgi_pass 127.0.0.1:{listener.getsockname()[1]};")
