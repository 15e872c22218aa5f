"""Prints a raster layer on A4 at 300 dpi: qgis_print.py SOURCE OUTPUT.png"""

import sys

from qgis.core import (QgsApplication, QgsLayoutExporter, QgsLayoutItemMap, QgsLayoutSize,
                       QgsPrintLayout, QgsProject, QgsRasterLayer, QgsRectangle)

application = QgsApplication([], False)
application.initQgis()
layer = QgsRasterLayer(sys.argv[1], "map", "wms")
project = QgsProject.instance()
project.addMapLayer(layer)
project.setCrs(layer.crs())

layout = QgsPrintLayout(project)
layout.initializeDefaults()
item = QgsLayoutItemMap(layout)
item.attemptResize(QgsLayoutSize(297, 210))
item.setLayers([layer])
item.zoomToExtent(QgsRectangle(-2e6, 3e6, 6e6, 9e6))
layout.addLayoutItem(item)

settings = QgsLayoutExporter.ImageExportSettings()
settings.dpi = 300
exported = QgsLayoutExporter(layout).exportToImage(sys.argv[2], settings)
sys.exit(0 if layer.isValid() and exported == QgsLayoutExporter.Success else "the print failed")
