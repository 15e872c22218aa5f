"""The Debian packages, unpacked into a folder."""

import http.client
import os
import re
import shlex
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from package_case import PackageCase
from support.manual import ROOT
from support.processes import DEADLINE, Process, free_port, program
from support.tile_server import TileServer, read_response
from support.upstream import Upstream

NGINX = "libnginx-mod-http-tilegate"
APACHE = "libapache2-mod-tilegate"


class Debian(PackageCase):
    @classmethod
    def setUpClass(cls):
        cls.built = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        subprocess.run([program("CPACK"), "--config", f"{program('BUILD')}/CPackConfig.cmake",
                        "-B", cls.built], check=True)
        cls.packages = {each.name.partition("_")[0]: each for each in cls.built.glob("*.deb")}

    def unpack(self, *names):
        """Returns their /usr."""
        for name in names:
            self.call("dpkg-deb", "--extract", self.packages[name], "root")
        return self.folder / "root" / "usr"

    def depends(self, name):
        return self.call("dpkg-deb", "--field", self.packages[name], "Depends").strip()

    def test_each_file_is_in_the_one_package_where_it_belongs(self):
        places = {
            "libtilegate1": r"usr/lib/(.*/)?libtilegate\.so\.1.*",
            "libtilegate-dev": r"usr/include/.*|usr/lib/.*\.(a|o|so|pc|cmake)",
            "tilegate": r"usr/((bin|lib/systemd/system)/tilegate(?!-console)|share/tilegate/).*",
            "tilegate-console": r"usr/(bin|lib/systemd/system)/tilegate-console.*",
            NGINX: r"usr/(lib|share)/nginx/.*",
            APACHE: r"(etc|usr/lib)/apache2/.*"}
        self.assertLessEqual(set(places) - {"tilegate-console"}, set(self.packages))
        seen = []
        for name, package in self.packages.items():
            listing = self.call("dpkg-deb", "--contents", package)
            files = re.findall(r"^[-l].*? \./(\S+)", listing, re.MULTILINE)
            self.assertIn(f"usr/share/doc/{name}/copyright", files)
            for file in files:
                self.assertRegex(file, f"^({places[name]}|usr/share/doc/{name}/.*)$", name)
            seen += files
        self.assertCountEqual(seen, set(seen))

    def test_the_library_works(self):
        usr = self.unpack("libtilegate1", "libtilegate-dev")
        self.assertIn("libtilegate1 (= ", self.depends("libtilegate-dev"))
        self.copy_minimal_example()
        self.expect_minimal_example_to_run(f"-DCMAKE_PREFIX_PATH={usr}")

    def test_the_programs_work(self):
        usr = self.unpack("tilegate")
        self.assertRegex(self.depends("tilegate"), "libabsl.*libgdal")
        self.call(usr / "bin" / "tilegate", "init")
        self.assertIn("Premium", self.call(usr / "bin" / "tilegate", "check", "policy.yaml"))

        with mock.patch.dict(os.environ, TILEGATE_TILE_SERVER=f"{usr}/bin/tilegate-tile-server"):
            server = self.enterContext(TileServer(usr / "share" / "tilegate" / "demo-policy.yaml"))
        tile = server.get("/tiles/0/0/0.png")
        self.assertEqual((tile.body[:4], tile.headers["X-RateLimit-Cost"]), (b"\x89PNG", "64"))
        self.assertIn(b"Leaflet", server.get("/page/leaflet.js").body)

    def test_the_command_of_the_rate_limit_services_unit_starts_it(self):
        usr = self.unpack("tilegate")
        self.call(usr / "bin" / "tilegate", "init")
        unit = self.relocate((usr / "lib/systemd/system/tilegate-rls.service").read_text())
        settings = dict(re.findall(r"^(\w+)=(.*)", unit, re.MULTILINE))
        command = settings["ExecStart"].replace("$OPTIONS", "--listen 127.0.0.1:0")
        with Process(shlex.split(f"env {settings['Environment']} {command}")) as service:
            service.wait_for_line("Listening on")
            self.assertEqual(service.stop(), 0)
        self.assertTrue((self.folder / "counters").exists() and (self.folder / "audit").exists())

    def test_each_module_depends_on_an_interface_that_the_installed_server_provides(self):
        for name, server, interface in ((NGINX, "nginx", r"nginx-abi-[\w.-]+"),
                                        (APACHE, "apache2-bin", r"apache2-api-\d+")):
            [needed] = re.findall(interface, self.depends(name))
            provided = self.call("dpkg-query", "--show", "--showformat=${Provides}", server)
            self.assertIn(needed, provided.split(", "))
            self.assertNotIn("gdal", self.depends(name))

    def test_apache_loads_the_module_by_the_packages_line(self):
        self.unpack(APACHE)
        line = (self.folder / "root/etc/apache2/mods-available/tilegate.load").read_text()
        (self.folder / "httpd.conf").write_text(
            "LoadModule mpm_event_module /usr/lib/apache2/modules/mod_mpm_event.so\n"
            f"ErrorLog /dev/null\n{self.relocate(line)}")
        self.assertIn("tilegate_module", self.call(program("APACHE_PROGRAM"), "-d", self.folder,
                                                   "-f", "httpd.conf", "-M"))

    def test_the_nginx_module_is_enabled_unless_the_administrator_has_disabled_it(self):
        self.call("dpkg-deb", "--control", self.packages[NGINX], "control")
        enabled = self.folder / "etc/nginx/modules-enabled"
        enabled.mkdir(parents=True)

        def links_after(script, *arguments):
            self.call(f"control/{script}", *arguments, DPKG_ROOT=str(self.folder))
            return list(enabled.glob("*.conf"))

        [link] = links_after("postinst", "configure", "")
        self.assertTrue((self.unpack(NGINX) / link.readlink().relative_to("/usr")).exists())
        self.assertEqual(links_after("postrm", "remove"), [])
        self.assertEqual(links_after("postinst", "configure", "0.1.0"), [link])
        link.unlink()
        self.assertEqual(links_after("postinst", "configure", "0.1.0"), [])

    def test_the_containers_site_meters_a_map_server(self):
        usr = self.unpack("tilegate", NGINX)
        self.call(usr / "bin" / "tilegate", "init")
        self.folder.chmod(0o755)
        (self.folder / "modules").symlink_to(usr / "lib/nginx/modules")
        upstream, port = self.enterContext(Upstream()), free_port()
        site = self.relocate((ROOT / "examples/docker/site.conf").read_text())
        site = site.replace("maps:8080", f"127.0.0.1:{upstream.server_port}")
        site = site.replace("listen 8080", f"listen 127.0.0.1:{port}")
        scratch = "".join(f"{use}_temp_path temporary;"
                          for use in ("client_body", "proxy", "fastcgi", "scgi", "uwsgi"))
        (self.folder / "nginx.conf").write_text(
            f"include {usr}/share/nginx/modules-available/*.conf; daemon off; pid nginx.pid;"
            f"error_log stderr notice; events {{}} http {{ access_log off; {scratch}\n{site}}}")
        nginx = Process([program("NGINX_PROGRAM"), "-p", str(self.folder), "-c", "nginx.conf",
                         "-e", "stderr"])
        self.addCleanup(nginx.stop, signal.SIGQUIT)
        nginx.wait_for_line("start worker process ")
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=DEADLINE)
        connection.request("GET", "/tiles/3/4/2.png")
        tile = read_response(connection)
        self.assertEqual((tile.body, tile.headers["X-RateLimit-Cost"]), (b"a map", "64"))

    def relocate(self, text):
        """Moves the system's paths into the test's folder."""
        text = re.sub("/etc/tilegate|/var/lib/tilegate|/var/log/nginx", str(self.folder), text)
        text = text.replace("/counters", "/counters?capacity=1024&anonymous_capacity=1024")
        return text.replace("/usr/", f"{self.folder}/root/usr/")


if __name__ == "__main__":
    unittest.main()
