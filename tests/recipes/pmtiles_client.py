"""`write FILE` makes an archive. `read URL` prints the cost of each request for a tile, and then
the tile's size."""

import sys
from urllib.request import ProxyHandler, Request, build_opener

from pmtiles.reader import Reader
from pmtiles.tile import Compression, TileType
from pmtiles.writer import write

command, place = sys.argv[1:]


def get_bytes(offset, length):
    request = Request(place, headers={"Range": f"bytes={offset}-{offset + length - 1}"})
    with build_opener(ProxyHandler({})).open(request) as response:
        print(response.headers["X-RateLimit-Cost"])
        return response.read()


if command == "write":
    with write(place) as archive:
        for number in range(5):
            archive.write_tile(number, bytes([number]) * 100_000)
        archive.finalize({"tile_type": TileType.PNG, "tile_compression": Compression.NONE,
                          "min_lon_e7": 0, "min_lat_e7": 0, "max_lon_e7": 1, "max_lat_e7": 1,
                          "center_zoom": 0, "center_lon_e7": 0, "center_lat_e7": 0}, {})
else:
    print(len(Reader(get_bytes).get(1, 1, 0)))
