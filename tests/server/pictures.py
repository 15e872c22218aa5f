"""Small datasets, and a look at what the server makes of them."""

import math
import struct

from osgeo import gdal, ogr, osr

gdal.UseExceptions()

CLEAR = (0, 0, 0, 0)
SEA = (0xcf, 0xe3, 0xee, 255)


class Picture:
    def __init__(self, file):
        gdal.FileFromMemBuffer("/vsimem/picture", file)
        dataset = gdal.Open("/vsimem/picture")
        self.format = dataset.GetDriver().ShortName
        self.size = (dataset.RasterXSize, dataset.RasterYSize)
        self._bands = [dataset.GetRasterBand(i + 1).ReadRaster()
                       for i in range(dataset.RasterCount)]

    def at(self, x, y):
        return tuple(band[int(y) * self.size[0] + int(x)] for band in self._bands)


def is_land(colour):
    """The sample map's sea and graticule are bluish, and none of its land is."""
    return colour[3] == 255 and colour[2] - colour[0] < 10


def colour_at(server, lon, lat, z):
    """The pixel of the tile that holds a place."""
    x = (lon + 180) / 360 * 2**z
    y = (1 - math.asinh(math.tan(math.radians(lat))) / math.pi) / 2 * 2**z
    response = server.get(f"/tiles/{z}/{int(x)}/{int(y)}.png")
    assert response.status == 200, (response, server.output)
    return Picture(response.body).at(x % 1 * 256, y % 1 * 256)


def crs(code):
    reference = osr.SpatialReference()
    reference.ImportFromEPSG(code)
    reference.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
    return reference


def lon_lat(code, x, y):
    return osr.CoordinateTransformation(crs(code), crs(4326)).TransformPoint(x, y)[:2]


def write_vector(path, code, *geometries):
    """A GeoPackage of geometries given as WKT."""
    dataset = ogr.GetDriverByName("GPKG").CreateDataSource(str(path))
    layer = dataset.CreateLayer("shapes", crs(code) if code else None)
    for text in geometries:
        feature = ogr.Feature(layer.GetLayerDefn())
        feature.SetGeometry(ogr.CreateGeometryFromWkt(text) if text else None)
        layer.CreateFeature(feature)
    return path


def write_quadrants(path, code, box, values, kind=gdal.GDT_Byte, nodata=None, table=(),
                    options=()):
    """A GeoTIFF over (west, south, east, north). `values` has a tuple of bands for each of the
    north-west, north-east, south-west and south-east quarters."""
    side = 64
    dataset = gdal.GetDriverByName("GTiff").Create(
        str(path), side, side, len(values[0]), kind, list(options))
    west, south, east, north = box
    dataset.SetGeoTransform((west, (east - west) / side, 0, north, 0, (south - north) / side))
    if code:
        dataset.SetSpatialRef(crs(code))
    if table:
        colours = gdal.ColorTable()
        for index, colour in enumerate(table):
            colours.SetColorEntry(index, colour)
        dataset.GetRasterBand(1).SetColorTable(colours)
    for index, quarters in enumerate(zip(*values)):
        band = dataset.GetRasterBand(index + 1)
        band.WriteRaster(0, 0, side, side, struct.pack("4d", *quarters), 2, 2, gdal.GDT_Float64)
        if nodata is not None:
            band.SetNoDataValue(nodata)
    return path
