"""The recipes, against the real servers. The script `run` starts it."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import recipe_case
from support import manual
from support.processes import DEADLINE, Process, program, wait_for_port

HERE = Path(__file__).parent

MAPPROXY = """
services: {wms: {}, wmts: {}, tms: {use_grid_names: true}}
layers: [{name: osm, title: Map, sources: [tiles]}]
caches: {tiles: {grids: [webmercator], sources: [pattern]}}
sources: {pattern: {type: debug}}
grids: {webmercator: {base: GLOBAL_WEBMERCATOR}}
"""


def formats(responses):
    """These servers may send an error with the status 200."""
    return ["error" if b"ExceptionReport" in each.body[:500] else
            each.headers.get_content_subtype().rpartition("+")[2] for each in responses]


class RealServers(recipe_case.RecipeCase):
    def start_server(self, *command, ended_by=signal.SIGTERM):
        server = Process(["env", f"HOME={self.folder}", *map(str, command)])
        self.addCleanup(server.stop, ended_by)
        wait_for_port(self.upstream_port)

    def start_fastcgi(self, name, *environment):
        self.start_server(*environment, "spawn-fcgi", "-n", "-a", "127.0.0.1", "-p",
                          self.upstream_port, "--", f"/usr/lib/cgi-bin/{name}",
                          ended_by=signal.SIGKILL)

    def copy_countries(self):
        return shutil.copy(manual.ROOT / "examples/tile_server/sample/countries-110m.json",
                           self.folder)

    def test_mapserver(self):
        self.copy_countries()
        mapfile = shutil.copy(manual.ROOT / "examples/mapserver/world.map", self.folder)
        config = self.folder / "mapserver.conf"
        config.write_text(f'CONFIG ENV MS_MAPFILE "{mapfile}" END MAPS "world" "{mapfile}" END END')
        self.start_fastcgi("mapserv", f"MAPSERVER_CONFIG_FILE={config}")
        responses = self.follow("stock-mapserver")
        self.assertEqual(formats(responses), ["xml", "png", "png", "xml", "json"])
        self.check_groups(responses[0].body, '"political": {members: ["borders", "countries"]}')

    def test_qgis_server(self):
        project = self.folder / "world.qgs"
        subprocess.run([sys.executable, HERE / "qgis_project.py", self.copy_countries(), project],
                       env={**os.environ, "HOME": str(self.folder), "QT_QPA_PLATFORM": "offscreen",
                            "XDG_RUNTIME_DIR": self.enterContext(tempfile.TemporaryDirectory())},
                       check=True, timeout=300)
        self.start_fastcgi("qgis_mapserv.fcgi", f"QGIS_PROJECT_FILE={project}",
                           "QT_QPA_PLATFORM=offscreen")
        responses = self.follow("qgis-server")
        self.assertEqual(formats(responses), ["xml", "png", "png", "xml", "xml", "json"])
        self.assertEqual([each.body.count(b"<gml:featureMember>") for each in responses[3:5]],
                         [100, 177])
        self.check_groups(responses[0].body, '"political": {members: ["countries"]}')

    def test_mapproxy(self):
        config = self.folder / "mapproxy.yaml"
        config.write_text(MAPPROXY)
        self.start_server("mapproxy-util", "serve-develop", "-b",
                          f"127.0.0.1:{self.upstream_port}", config)
        responses = self.follow("mapproxy")
        self.assertEqual(formats(responses), ["xml", "png", "xml", "png", "png", "png"])
        for capabilities in (responses[0], responses[2]):
            self.assertIn(f"//127.0.0.1:{self.port}/".encode(), capabilities.body)
            self.check_groups(capabilities.body, '"osm": {factor: 1}')

    def test_pmtiles(self):
        script = [program("PMTILES_PYTHON"), HERE / "pmtiles_client.py"]
        subprocess.run([*script, "write", self.folder / "world.pmtiles"], check=True)
        self.follow("pmtiles")
        read = subprocess.run([*script, "read", f"http://127.0.0.1:{self.port}/world.pmtiles"],
                              check=True, capture_output=True, text=True, timeout=DEADLINE)
        self.assertEqual(read.stdout.split(), ["1", "1", "2", "100000"])

    def check_groups(self, capabilities, line):
        """What `init` makes of the server's own capabilities."""
        policy = subprocess.run([program("TILEGATE_CLI"), "init", "-", "--capabilities", "-"],
                                input=capabilities, check=True, capture_output=True).stdout
        self.assertIn(line, policy.decode())


if __name__ == "__main__":
    unittest.main()
