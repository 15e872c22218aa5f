"""A small atlas with every kind of layer, and the means to serve it."""

import hashlib
import json
import tempfile
import unittest
from pathlib import Path

from osgeo import gdal, ogr

from support.mapserv import Mapserv
from support.processes import program

gdal.UseExceptions()

KEY = "key-of-acme"
ACME = {"X-Api-Key": KEY}
PLACES = 1000
WMS = "SERVICE=WMS&VERSION=1.3.0&REQUEST=GetMap&STYLES=&CRS=EPSG:4326&FORMAT=image/png"
WFS = "SERVICE=WFS&VERSION=2.0.0&REQUEST=GetFeature&TYPENAMES=places"
WCS = "SERVICE=WCS&VERSION=2.0.1&REQUEST=GetCoverage&COVERAGEID=relief&FORMAT=image/tiff"
ITEMS = "/ows/main/ogcapi/collections/places/items?f=json"
CAPABILITIES = "/ows?SERVICE=WMS&VERSION=1.3.0&REQUEST=GetCapabilities"


def get_map(layers="countries", pixels=256):
    return f"/ows?{WMS}&BBOX=40,0,60,20&LAYERS={layers}&WIDTH={pixels}&HEIGHT={pixels}"


def policy(**cost):
    """A layer costs 1 for each 256 x 256 pixels, or each 10 features. Nothing refills."""
    return {
        "quota_tier": [{"name": "Pro", "rate": "1/day", "burst": 10**9, "limit": 10**9,
                        "limit_unit": "year"}],
        "security": [{"name": "acme", "quota_tier": "Pro",
                      "api_key_sha256": [hashlib.sha256(KEY.encode()).hexdigest()]}],
        "domains": [{"name": "map",
                     "cost": {"zoom_weights": "flat", "features_per_unit": 10, **cost},
                     "channels": [{"name": "keyed", "url_path": "/k/{key}/**", "protocol": "ows"},
                                  {"name": "ows", "url_path": "/ows/**", "protocol": "ows"}]}]}


def write_shapes(path, shapes):
    source = ogr.GetDriverByName("ESRI Shapefile").CreateDataSource(str(path))
    layer = source.CreateLayer(path.stem)
    layer.CreateField(ogr.FieldDefn("id", ogr.OFTInteger))
    for number, shape in enumerate(shapes):
        feature = ogr.Feature(layer.GetLayerDefn())
        feature["id"] = number
        feature.SetGeometry(ogr.CreateGeometryFromWkt(shape))
        layer.CreateFeature(feature)


def write_mapfile(path, metadata="", layers=""):
    text = Path(__file__).with_name("atlas.map").read_text()
    path.write_text(text.replace("# More metadata", metadata).replace("# More layers", layers))
    return path


def write_atlas(folder, metadata="", layers=""):
    """The places are a grid from 0 to 19.5 east and 40 to 52 north. The relief has 1024 x 1024
    pixels of 100 m."""
    write_shapes(folder / "countries.shp", ["POLYGON ((2 42, 18 42, 10 58, 2 42))"])
    write_shapes(folder / "places.shp",
                 [f"POINT ({i % 40 / 2} {40 + i // 40 / 2})" for i in range(PLACES)])
    relief = gdal.GetDriverByName("GTiff").Create(str(folder / "relief.tif"), 1024, 1024)
    relief.SetGeoTransform((0, 100, 0, 102_400, 0, -100))
    relief.SetProjection("EPSG:3857")
    relief.GetRasterBand(1).Fill(7)
    return write_mapfile(folder / "atlas.map", metadata, layers)


def cost(response):
    return int(response.headers["X-Quota-Cost"])


class Site:
    """An atlas in a folder of its own. `enter` is a test's or a class's `enterContext`."""

    def __init__(self, enter, metadata="", layers=""):
        self.enter = enter
        self.folder = Path(enter(tempfile.TemporaryDirectory()))
        self.mapfile = write_atlas(self.folder, metadata, layers)
        self.policy_file = self.folder / "policy.json"
        self.write_policy(policy())

    def write_policy(self, content):
        draft = self.folder / "draft"
        draft.write_text(json.dumps(content))
        draft.replace(self.policy_file)

    def start(self, store_url="", **options):
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        store_url = store_url or (
            f"file:{self.folder}/counters?capacity=1024&anonymous_capacity=1024&deadline=30s")
        return self.enter(Mapserv(folder, self.mapfile, self.policy_file, store_url, **options))

    def start_stock(self, **options):
        return self.start(script=program("STOCK_MAPSERV"), processes=1, **options)


class MapserverCase(unittest.TestCase):
    """Its tests set `server`."""

    def ask(self, target, headers=None, **more):
        return self.server.get(target, {**ACME, **(headers or {})}, **more)

    def balance(self):
        """The units that are gone from the bucket and from the quota."""
        limits = self.ask("/.well-known/tilegate").json()["domains"]["map"]["limits"]
        return limits["bucket"]["used"], limits["quotas"][0]["used"]
