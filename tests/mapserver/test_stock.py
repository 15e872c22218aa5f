"""What is allowed is answered as the stock mapserv answers it."""

import re
import unittest

from mapserver_case import ACME, CAPABILITIES, ITEMS, WCS, WFS, MapserverCase, Site, get_map
from support.scenario import LIMITER_HEADERS

FORM = {"Content-Type": "application/x-www-form-urlencoded"}
GET_FEATURE = b"""<GetFeature service="WFS" version="1.1.0" maxFeatures="3"
  xmlns="http://www.opengis.net/wfs"><Query typeName="places"/></GetFeature>"""

# Both servers must name themselves alike in what they write.
ONE_NAME = "fastcgi_param HTTP_X_FORWARDED_HOST maps.example; " \
           "fastcgi_param HTTP_X_FORWARDED_PORT 80;"
ADDRESS = '"oga_onlineresource" "http://maps.example/ows/main/ogcapi"'

REQUESTS = [
    (b"\x89PNG", get_map("base", 700)),
    (b"\x89PNG", get_map("relief")),
    (b"\x89PNG", "/ows?mode=map&layers=all"),
    (b"\x89PNG", "/ows?mode=tile&tilemode=gmap&tile=4+2+3&layers=countries"),
    (b"\x89PNG", "/ows?SERVICE=WMS&VERSION=1.1.1&REQUEST=GetLegendGraphic&LAYER=countries"
                 "&FORMAT=image/png"),
    (b"\x89PNG", "/ows", FORM, "POST", get_map().partition("?")[2].encode()),
    (b"WMS_Capabilities", CAPABILITIES),
    (b"WMS_Capabilities", CAPABILITIES + "&map=main"),
    (b"places.999", f"/ows?{WFS}"),
    (b"FeatureCollection", f"/ows?{WFS}&COUNT=5&OUTPUTFORMAT=geojson"),
    (b"places.2", "/ows", {"Content-Type": "text/xml"}, "POST", GET_FEATURE),
    (b"II*", f"/ows?{WCS}"),
    (b"FeatureCollection", ITEMS),
    (b"Invalid collection", ITEMS.replace("places", "nowhere")),
    (b"LayerNotDefined", get_map("nowhere")),
    (b"msCGILoadMap", get_map() + "&map=/nowhere.map"),
    (b"No query information", "/ows"),
]


def lasting_part(response):
    """All but the limiter's headers and the time of day."""
    headers = [(name, value) for name, value in response.headers.items()
               if not name.lower().startswith((*LIMITER_HEADERS, "date"))]
    return response.status, headers, re.sub(rb'timeStamp="[^"]*"', b"", response.body)


class UnderFastCgi(MapserverCase):
    cgi = False

    def test_status_headers_and_body_are_the_same(self):
        site = Site(self.enterContext, metadata=ADDRESS)
        self.server = site.start(cgi=self.cgi, directives=ONE_NAME)
        stock = site.start_stock(cgi=self.cgi, directives=ONE_NAME)
        for sign, target, *more in REQUESTS:
            with self.subTest(target=target):
                headers, method, body = more or ({}, "GET", None)
                ours = self.ask(target, headers, method=method, body=body)
                self.assertIn(sign, ours.body)
                self.assertIn("X-Quota-Cost", ours.headers)
                self.assertEqual(lasting_part(ours),
                                 lasting_part(stock.get(target, {**ACME, **headers}, method, body)))

    def test_the_mapfiles_max_age_is_kept_but_private(self):
        site = Site(self.enterContext, metadata='"wms_http_max_age" "60"')
        self.server = site.start(cgi=self.cgi)
        self.assertEqual(self.ask(get_map()).headers.get_all("Cache-Control"),
                         ["private, max-age=60"])


class UnderCgi(UnderFastCgi):
    cgi = True


if __name__ == "__main__":
    unittest.main()
