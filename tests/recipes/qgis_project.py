"""Writes a project with a layer in a group, and a layout: qgis_project.py DATA OUTPUT.qgs"""

import sys

from qgis.core import (QgsApplication, QgsCoordinateReferenceSystem, QgsLayoutItemMap,
                       QgsLayoutSize, QgsPrintLayout, QgsProject, QgsVectorLayer)

application = QgsApplication([], False)
application.initQgis()
layer = QgsVectorLayer(f"{sys.argv[1]}|layername=countries", "countries", "ogr")
layer.setCrs(QgsCoordinateReferenceSystem("EPSG:4326"))
project = QgsProject.instance()
project.setCrs(layer.crs())
project.addMapLayer(layer, False)
project.layerTreeRoot().addGroup("political").addLayer(layer)
project.writeEntry("WFSLayers", "/", [layer.id()])

layout = QgsPrintLayout(project)
layout.initializeDefaults()
layout.setName("plan_a4")
item = QgsLayoutItemMap(layout)
item.attemptResize(QgsLayoutSize(297, 210))
item.zoomToExtent(layer.extent())
layout.addLayoutItem(item)
project.layoutManager().addLayout(layout)
sys.exit(0 if layer.isValid() and project.write(sys.argv[2]) else "the project was not written")
