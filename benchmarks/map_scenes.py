"""Two maps of real data, and random requests for them.

The world is made with Natural Earth, which is in the public domain. The data of Helsinki is
(c) OpenStreetMap contributors, under the Open Database License.
"""

import random
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path

EDGE = 20037508.342789244  # Of Web Mercator, in metres.
MAX_FEATURES = 2000


@dataclass(frozen=True)
class Layer:
    name: str
    source: str  # The name of a file in the data.
    geometry: str
    style: str
    sql: str = ""
    first_zoom: int = 0


@dataclass(frozen=True)
class Scene:
    name: str
    extent: tuple[float, float, float, float]
    zooms: range
    layers: tuple[Layer, ...]  # People look where the last one has features.


AREA = "STYLE COLOR 225 215 200 OUTLINECOLOR 150 140 130 END"
LINE = "STYLE COLOR 90 120 200 WIDTH 1 END"
ROAD = "STYLE COLOR 120 120 120 WIDTH 3 END STYLE COLOR 255 230 150 WIDTH 1.5 END"
OSM = "Helsinki.osm.pbf"
SCENES = (
    Scene("world", (-EDGE, -7.5e6, EDGE, 12.5e6), range(3, 11), (
        Layer("provinces", "ne_10m_admin_1_states_provinces_lakes.shp", "POLYGON", AREA),
        Layer("rivers", "ne_10m_rivers_lake_centerlines.shp", "LINE", LINE),
        Layer("railways", "ne_10m_railroads.shp", "LINE", LINE, first_zoom=5),
        Layer("roads", "ne_10m_roads.shp", "LINE", ROAD, first_zoom=5),
        Layer("towns", "ne_10m_urban_areas.shp", "POLYGON", AREA))),
    Scene("helsinki", (2_774_500, 8_435_000, 2_779_000, 8_441_000), range(14, 20), (
        Layer("land", OSM, "POLYGON", AREA,
              "SELECT osm_way_id, name, landuse FROM multipolygons WHERE building IS NULL"),
        Layer("streets", OSM, "LINE", ROAD,
              "SELECT osm_id, name, highway FROM lines WHERE highway IS NOT NULL"),
        Layer("places", OSM, "POINT", 'STYLE SYMBOL "dot" SIZE 6 COLOR 200 60 60 END',
              "SELECT osm_id, name FROM points"),
        Layer("buildings", OSM, "POLYGON", AREA,
              "SELECT osm_way_id, name, building FROM multipolygons WHERE building IS NOT NULL"))))


def import_layer(layer: Layer, data: Path, folder: Path) -> None:
    """As an operator would store it: in the map's CRS, in single parts, with a spatial index."""
    subprocess.run(
        ["ogr2ogr", "-q", "-overwrite", "-t_srs", "EPSG:3857", "-spat", "-180", "-80", "180", "84",
         "-explodecollections", "-skipfailures", "-lco", "SPATIAL_INDEX=YES", "-lco",
         "ENCODING=UTF-8", *(["-sql", layer.sql] if layer.sql else []),
         folder / f"{layer.name}.shp", next(data.rglob(layer.source))],
        check=True, stderr=subprocess.DEVNULL)


def write_mapfile(scene: Scene, data: Path, folder: Path) -> Path:
    text = f"""MAP NAME "map" EXTENT {-EDGE} {-EDGE} {EDGE} {EDGE} UNITS METERS SIZE 256 256
      IMAGETYPE png PROJECTION "init=epsg:3857" END
      SYMBOL NAME "dot" TYPE ELLIPSE FILLED TRUE POINTS 1 1 END END
      WEB METADATA "ows_enable_request" "*" "ows_srs" "EPSG:3857" "ows_title" "map"
        "ows_onlineresource" "http://localhost/ows" "wfs_maxfeatures" "{MAX_FEATURES}" END END
    """
    for layer in scene.layers:
        import_layer(layer, data, folder)
        scale = 2 * EDGE / 256 / 2**(layer.first_zoom - 0.5) * 72 / 0.0254
        text += f"""LAYER NAME "{layer.name}" TYPE {layer.geometry} STATUS ON DATA "{layer.name}"
          PROJECTION "init=epsg:3857" END METADATA "gml_include_items" "all" END
          MAXSCALEDENOM {scale} CLASS {layer.style} END END
        """
    mapfile = folder / "scene.map"
    mapfile.write_text(text + "END\n")
    return mapfile


def corners(shapefile: Path) -> list[tuple[float, float]]:
    """The lower left corner of each shape."""
    shapes, index = shapefile.read_bytes(), shapefile.with_suffix(".shx").read_bytes()
    found = (struct.unpack_from("<2d", shapes, 2 * offset + 12)
             for offset, words in struct.iter_unpack(">2i", index[100:]) if words > 2)
    return [(x, y) for x, y in found]


def random_targets(scene: Scene, folder: Path, count: int) -> list[str]:
    """Half of them look at a feature, and half at any place in the scene's extent."""
    draw = random.Random(1)
    features = corners(folder / f"{scene.layers[-1].name}.shp")
    names = [layer.name for layer in scene.layers]
    west, south, east, north = scene.extent

    def target() -> str:
        anywhere = draw.uniform(west, east), draw.uniform(south, north)
        x, y = draw.choice((draw.choice(features), anywhere))
        zoom = draw.choice(scene.zooms)
        layers = draw.sample(names, draw.choice((1, 1, 2, 3, len(names))))
        side = 2 * EDGE / 2**zoom
        kind, = draw.choices(("tile", "map", "features"), (60, 25, 15))
        if kind == "tile":
            return (f"/ows?mode=tile&tilemode=gmap&layers={'+'.join(layers)}"
                    f"&tile={int((x + EDGE) / side)}+{int((EDGE - y) / side)}+{zoom}")
        width, height = draw.choice(((256, 256), (512, 512), (800, 600), (1280, 720)))
        dx, dy = side * width / 512, side * height / 512
        box = f"{x - dx:.2f},{y - dy:.2f},{x + dx:.2f},{y + dy:.2f}"
        if kind == "map":
            return (f"/ows?SERVICE=WMS&VERSION=1.3.0&REQUEST=GetMap&LAYERS={','.join(layers)}"
                    f"&STYLES=&CRS=EPSG:3857&BBOX={box}&WIDTH={width}&HEIGHT={height}"
                    "&FORMAT=image/png")
        return (f"/ows?SERVICE=WFS&VERSION=1.1.0&REQUEST=GetFeature&TYPENAME={layers[0]}"
                f"&BBOX={box},EPSG:3857&MAXFEATURES={draw.choice((10, 100, 1000))}")

    return [target() for _ in range(count)]
