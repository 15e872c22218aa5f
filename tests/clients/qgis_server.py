"""A real QGIS Server reads requests as tilegate prices them. tests/clients/run starts it."""

import json
import os
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path

from qgis.core import (QgsApplication, QgsLayoutItemMap, QgsLayoutSize, QgsPrintLayout, QgsProject,
                       QgsVectorLayer)

from support.processes import program

POLICY = """
domains:
  - name: d
    cost: {zoom_weights: flat, features_per_unit: 1, max_features: 9, layers: {a: {}, b: {}}}
    channels: [{name: ows, url_path: /ows, protocol: ows%s}]
"""
FEATURES = 9
MAP = ("SERVICE=WMS&VERSION=1.1.1&REQUEST=GetMap&SRS=EPSG:4326&BBOX=-1,-1,9,9&WIDTH=256&HEIGHT=256"
       "&FORMAT=image/png")
PRINT = "SERVICE=WMS&VERSION=1.1.1&REQUEST=GetPrint&TEMPLATE=A4&SRS=EPSG:4326&LAYERS=a"


def write_project(folder):
    project = QgsProject.instance()
    for name, north in (("a", 1), ("b", 7)):
        (folder / f"{name}.json").write_text(json.dumps({"type": "FeatureCollection", "features": [
            {"type": "Feature", "properties": {"id": x},
             "geometry": {"type": "Point", "coordinates": [x, north]}} for x in range(FEATURES)]}))
        subprocess.run(["ogr2ogr", f"{name}.gpkg", f"{name}.json"], cwd=folder, check=True)
        layer = project.addMapLayer(QgsVectorLayer(str(folder / f"{name}.gpkg"), name))
    project.writeEntry("WFSLayers", "/", list(project.mapLayers()))
    project.writeEntry("WMSMaxAtlasFeatures", "/", FEATURES)
    layout = QgsPrintLayout(project)
    layout.initializeDefaults()
    layout.setName("A4")
    item = QgsLayoutItemMap(layout)
    item.attemptResize(QgsLayoutSize(297, 210))
    item.zoomToExtent(layer.extent().buffered(1))
    layout.addLayoutItem(item)
    layout.atlas().setCoverageLayer(layer)
    layout.atlas().setEnabled(True)
    project.layoutManager().addLayout(layout)
    project.write(str(folder / "project.qgs"))


class QgisServer(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        os.environ.update(HOME=str(cls.folder), XDG_RUNTIME_DIR=str(cls.folder),
                          QT_QPA_PLATFORM="offscreen")
        cls.application = QgsApplication([], False)
        cls.application.initQgis()
        write_project(cls.folder)

    def get(self, query):
        response = subprocess.run(
            ["/usr/lib/cgi-bin/qgis_mapserv.fcgi"], check=True, capture_output=True, env={
                **os.environ, "QGIS_PROJECT_FILE": str(self.folder / "project.qgs"),
                "REQUEST_METHOD": "GET", "QUERY_STRING": query, "REQUEST_URI": f"/ows?{query}",
                "SERVER_NAME": "localhost"}).stdout
        return response.partition(b"\n\n")[2]

    def cost(self, query, server=", server: qgis"):
        return json.loads(subprocess.run(
            [program("TILEGATE_CLI"), "price", "--policy", "-", f"/ows?{query}", "--json"],
            input=POLICY % server, check=True, capture_output=True, text=True).stdout)["cost"]

    def test_a_query_costs_the_features_that_it_gets(self):
        for limit, features in (("COUNT=1", FEATURES), ("RESOURCEID=a.1", FEATURES),
                                ("VERSION=2.0.0&COUNT=1", FEATURES), ("MAXFEATURES=2", 2),
                                ("FEATUREID=a.1", 1)):
            with self.subTest(limit):
                query = f"SERVICE=WFS&REQUEST=GetFeature&TYPENAME=a&{limit}"
                self.assertEqual((self.get(query).count(b"<gml:featureMember>"), self.cost(query)),
                                 (features, features))

    def test_it_serves_nothing_for_the_spelling_of_wfs_2(self):
        query = "SERVICE=WFS&REQUEST=GetFeature&TYPENAMES=a&COUNT=1"
        self.assertLessEqual(self.get(query).count(b"<gml:featureMember>"), self.cost(query, ""))

    def test_layer_is_drawn_beside_layers(self):
        both = f"{MAP}&LAYERS=a&LAYER=b"
        self.assertNotEqual(self.get(both), self.get(f"{MAP}&LAYERS=a"))
        self.assertEqual(self.get(both), self.get(f"{MAP}&LAYERS=a,b"))
        self.assertEqual((self.cost(both), self.cost(both, "")), (2, 2))

    def test_a_print_costs_its_pixels(self):
        for dpi in ("&DPI=96", ""):
            query = f"{PRINT}&FORMAT=png&map0:EXTENT=-1,-1,9,6{dpi}"
            width, height = struct.unpack(">2I", self.get(query)[16:24])
            self.assertAlmostEqual(self.cost(query), width * height / 65536, delta=1.2)

    def test_an_atlas_costs_its_pages(self):
        for features, pages in (("1,2,3", 3), ("*", FEATURES)):
            query = f"{PRINT}&FORMAT=pdf&DPI=20&ATLAS_PK={features}"
            self.assertEqual((self.get(query).count(b"/Type /Page\n"), self.cost(query)),
                             (pages, pages))

    def test_a_dxf_needs_no_size_and_costs_its_features(self):
        query = ("SERVICE=WMS&VERSION=1.3.0&REQUEST=GetMap&FORMAT=application/dxf&LAYERS=a,b"
                 "&CRS=EPSG:4326&BBOX=-1,-1,9,9")
        self.assertEqual((self.get(query).count(b"AcDbPoint"), self.cost(query)),
                         (2 * FEATURES, 2 * FEATURES))


if __name__ == "__main__":
    unittest.main()
