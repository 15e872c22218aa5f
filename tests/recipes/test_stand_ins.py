"""The recipes whose servers neither Debian nor conda-forge has."""

import unittest

import recipe_case
from support.upstream import Upstream


class StandIns(recipe_case.RecipeCase):
    def setUp(self):
        super().setUp()
        self.upstream_port = self.enterContext(Upstream()).server_port

    def test_geoserver(self):
        self.assertEqual({each.body for each in self.follow("geoserver")}, {b"a map"})
        for path in ("/geoserver/web/", "/geoserver/rest/layers"):
            self.assertEqual(self.send(path, {}).status, 404)

    def test_martin(self):
        self.assertEqual({each.body for each in self.follow("martin")}, {b"a map"})


if __name__ == "__main__":
    unittest.main()
