"""The guide's blocks, and the example's configuration."""

import os
import shutil
import unittest
from unittest import mock

from apache_case import MAP
from manual_case import DOCS, PNG, ManualCase
from support import httpd, manual
from support.processes import free_port, program

[POLICY] = manual.blocks(DOCS / "guides/apache.md", "yaml")
[PROXY, MAPSERV] = manual.blocks(DOCS / "guides/apache.md", "apache")


class Guide(ManualCase):
    def test_the_bucket_holds_25_tiles(self):
        self.start_page(POLICY.replace("rate: 10,", "rate: 1/day,"), PROXY)
        self.assertEqual([self.send("/tiles/3/4/2.png", {}).status for _ in range(26)],
                         [200] * 25 + [429])
        self.assertEqual(self.upstream.targets, ["/tiles/3/4/2.png"] * 25)

    def test_mapserv_draws_what_is_asked_for_in_a_query_or_a_form(self):
        self.modules += ["alias", "cgid", "env"]
        self.start_page(POLICY + "      - {name: ows, url_path: /ows, protocol: ows}\n",
                        f"ScriptSock {self.folder}/cgid\n{PROXY}{MAPSERV}")
        form = {"Content-Type": "application/x-www-form-urlencoded"}
        asked = self.send(MAP, {})
        posted = self.send("/ows", form, "POST", MAP.partition("?")[2].encode())
        self.assertEqual((asked.body[:4], posted.body), (PNG, asked.body))
        self.assertEqual(int(posted.headers["X-Quota-Used"]),
                         2 * int(asked.headers["X-Quota-Cost"]))


class Example(ManualCase):
    def test_a_tile_is_cheaper_from_the_cache(self):
        example = manual.ROOT / "examples" / "apache"
        shutil.copy(example / "policy.yaml", self.folder)
        text = (example / "httpd.conf").read_text()
        for old, new in ((":8080", f":{self.port}"), (":8081", f":{free_port()}"),
                         ("modules/mod_tilegate.so", program("APACHE_MODULE"))):
            text = text.replace(old, new)
        (self.folder / "httpd.conf").write_text(text)
        (self.folder / "tile.txt").write_text("a tile")
        os.utime(self.folder / "tile.txt", (1, 1))
        (self.folder / "cache").mkdir()
        (self.folder / "cache").chmod(0o777)
        self.folder.chmod(0o755)
        with mock.patch.dict(os.environ, PREFIX=str(self.folder)), httpd.Httpd(self.folder):
            for count in (1, 2):
                self.assertEqual(self.send("/tiles/3/4/2.png", {"X-Api-Key": "demo"}).status, 200)
                lines = self.logged(count)
        self.assertEqual(lines, [
            f"127.0.0.1 /tiles/3/4/2.png 200 demo allowed {billed}" for billed in (1, 64)])


if __name__ == "__main__":
    unittest.main()
