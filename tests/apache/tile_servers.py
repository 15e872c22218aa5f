"""The recipes for mod_tile and MapCache. tests/apache/recipes starts it."""

import unittest

from manual_case import DOCS, PNG, ManualCase
from support import manual
from support.processes import Process, wait_until

RENDERD = """
[renderd]
socketname={folder}/renderd.sock
pid_file={folder}/renderd.pid
num_threads=1
tile_dir={folder}/tiles
[mapnik]
plugins_dir={folder}/tiles
font_dir={folder}/tiles
[osm]
URI=/osm/
XML={folder}/style.xml
TILEDIR={folder}/tiles
"""
STYLE = '<Map background-color="steelblue" srs="+proj=merc +a=6378137 +b=6378137 +units=m"/>'
MOD_TILE = """
LoadTileConfigFile {folder}/renderd.conf
ModTileRenderdSocketName {folder}/renderd.sock
ModTileMissingRequestTimeout 60
ModTileMaxLoadMissing 1000
"""

MAPCACHE = """<mapcache>
  <cache name="disk" type="disk"><base>{folder}/tiles</base></cache>
  <source name="world" type="wms">
    <getmap><params><FORMAT>image/png</FORMAT><LAYERS>countries</LAYERS></params></getmap>
    <http><url>http://127.0.0.1:{port}/source?</url></http>
  </source>
  <tileset name="world"><source>world</source><cache>disk</cache><grid>GoogleMapsCompatible</grid>
    <format>PNG</format></tileset>
  <default_format>PNG</default_format>
  <service type="wms" enabled="true"><format>PNG</format></service>
  <service type="wmts" enabled="true"/><service type="tms" enabled="true"/>
  <locker type="disk"><directory>{folder}/tiles</directory></locker>
</mapcache>"""
SOURCE = """
ScriptAlias /source /usr/bin/mapserv
SetEnv MAPSERVER_CONFIG_FILE /etc/mapserver.conf
"""


class RecipeCase(ManualCase):
    def setUp(self):
        super().setUp()
        self.tiles = self.folder / "tiles"
        self.tiles.mkdir()
        self.tiles.chmod(0o777)

    def start_recipe(self, name, directives, more_policy=""):
        page = DOCS / "recipes" / name
        self.start_page(manual.blocks(page, "yaml")[0] + more_policy,
                        manual.blocks(page, "apache")[0] + directives)

    def get(self, target, **headers):
        """The status, the start of the body, and the quota that has been used."""
        response = self.send(target, headers)
        return response.status, response.body[:4], response.headers["X-Quota-Used"]


class ModTile(RecipeCase):
    def setUp(self):
        super().setUp()
        (self.folder / "renderd.conf").write_text(RENDERD.format(folder=self.folder))
        (self.folder / "style.xml").write_text(STYLE)
        self.renderd = self.enterContext(
            Process(["renderd", "--foreground", "--config", str(self.folder / "renderd.conf")]))
        wait_until((self.folder / "renderd.sock").exists, "renderd's socket")
        self.modules = ["tile"]
        self.start_recipe("mod-tile.md", MOD_TILE.format(folder=self.folder),
                          "pools: [{name: renderd, slots: 4}]\npool: renderd\n")

    def test_a_tile_is_dear_when_it_is_rendered_and_cheap_afterwards(self):
        self.assertEqual([self.get("/osm/3/4/2.png") for _ in range(2)],
                         [(200, PNG, "64"), (200, PNG, "65")])
        self.assertRegex(self.send("/osm/3/4/2.png", {}).headers["Cache-Control"],
                         r"^private, max-age=\d+$")

    def test_a_refusal_or_a_preflight_renders_nothing(self):
        self.assertEqual(self.send("/osm/1/0/0.png", {"X-Api-Key": "wrong"}).status, 401)
        self.assertEqual(self.send("/osm/2/0/0.png/dirty", {}).json()["error"], "no_route")
        preflight = {"Origin": "https://maps.example", "Access-Control-Request-Method": "GET"}
        self.assertEqual(self.send("/osm/4/0/0.png", preflight, "OPTIONS").body, b"")
        self.assertEqual(self.get("/osm/3/4/2.png"), (200, PNG, "64"))
        self.assertEqual([zoom.name for zoom in self.tiles.glob("osm/*")], ["3"])

    def test_a_tile_that_cannot_be_had_is_not_billed(self):
        self.renderd.kill()
        self.assertEqual(self.get("/osm/3/4/2.png")[::2], (404, "0"))
        self.assertEqual(self.get("/osm/3/8/2.png")[::2], (404, None))


class ModTileUnderPrefork(ModTile):
    mpm = "prefork"


class MapCache(RecipeCase):
    def start_mapcache(self, source):
        (self.folder / "mapcache.xml").write_text(
            MAPCACHE.format(folder=self.folder, port=self.port))
        self.modules = ["alias", "cgi", "env", "mapcache"]
        self.start_recipe("mapcache.md", source)

    def test_each_service_is_priced(self):
        self.start_mapcache(SOURCE)
        self.assertEqual([self.get(f"/mapcache{target}") for target in (
            "/tms/1.0.0/world@GoogleMapsCompatible/3/4/5.png",
            "/wmts/1.0.0/world/default/GoogleMapsCompatible/3/2/4.png",
            "/wmts?SERVICE=WMTS&VERSION=1.0.0&REQUEST=GetTile&LAYER=world&STYLE=default"
            "&TILEMATRIXSET=GoogleMapsCompatible&TILEMATRIX=3&TILEROW=2&TILECOL=4&FORMAT=image/png",
            "?SERVICE=WMS&VERSION=1.1.1&REQUEST=GetMap&LAYERS=world&STYLES=&SRS=EPSG:3857"
            "&BBOX=0,0,5009377,5009377&WIDTH=256&HEIGHT=256&FORMAT=image/png")],
            [(200, PNG, str(64 * count)) for count in (1, 2, 3, 4)])
        self.assertIn(b"<Capabilities",
                      self.send("/mapcache/wmts/1.0.0/WMTSCapabilities.xml", {}).body)

    def test_a_refusal_renders_nothing_and_a_failed_source_is_not_billed(self):
        self.start_mapcache("")
        tile = "/mapcache/tms/1.0.0/world@GoogleMapsCompatible/3/4/5.png"
        self.assertEqual(self.send(tile, {"X-Api-Key": "wrong"}).status, 401)
        self.assertNotIn("/source", self.server.output)
        self.assertEqual(self.get(tile)[::2], (502, "0"))


class MapCacheUnderPrefork(MapCache):
    mpm = "prefork"


if __name__ == "__main__":
    unittest.main()
