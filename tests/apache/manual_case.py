"""Apache on the blocks of a page of the manual, with its paths moved into the test's folder."""

from apache_case import ApacheCase
from support import httpd, manual
from support.processes import program
from support.stock_mapserver import write_configuration

DOCS = manual.ROOT / "docs"
PNG = b"\x89PNG"


class ManualCase(ApacheCase):
    def start_page(self, policy, directives):
        (self.folder / "tilegate.yaml").write_text(policy)
        for old, new in (("tilegate-counters", "counters?capacity=1024&anonymous_capacity=1024"),
                         ("/var/lib/apache2", self.folder), ("/etc/mapcache", self.folder),
                         ("/etc/mapserver.conf", write_configuration(self.folder)),
                         ("/usr/bin/mapserv", program("STOCK_MAPSERV")),
                         ("http://127.0.0.1:8081", self.backend)):
            directives = directives.replace(old, str(new))
        httpd.configure(self.folder, self.port, self.mpm, self.modules, directives)
        self.server = httpd.Httpd(self.folder)
        self.addCleanup(self.stop, self.server)
