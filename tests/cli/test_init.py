"""What `init` writes for a host and from capabilities. tests/gateways runs the hosts."""

import unittest

from cli_test_case import ROOT, CliTestCase

UPSTREAM = ["--upstream", "http://maps:8000"]


def layer(name, *within):
    return f"<Layer><Name>{name}</Name><Style><Name>s</Name></Style>{''.join(within)}</Layer>"


def wms(*layers):
    return ("<!DOCTYPE WMT_MS_Capabilities SYSTEM 'a.dtd' [<!ELEMENT a EMPTY>]>"
            "<WMT_MS_Capabilities><Service><Name>WMS</Name></Service><Capability>"
            f"<Layer>{''.join(layers)}</Layer></Capability></WMT_MS_Capabilities>")


class Init(CliTestCase):
    def init_from(self, *documents, status=0):
        options = [f"--capabilities={self.write(f'{number}.xml', document)}"
                   for number, document in enumerate(documents)]
        return self.tilegate("init", "--force", *options, status=status)

    def costs(self, *names):
        return [each["cost"] for each in self.decisions(
            {"target": f"/tiles/{name}/18/0/0.png"} for name in names)]

    def test_without_options_it_writes_the_starter_as_it_is(self):
        self.assertEqual(self.policy.read_text(),
                         (ROOT / "src/cli/starter_policy.yaml").read_text())

    def test_a_group_costs_its_layers(self):
        self.init_from(wms(layer("Town", layer("ways", layer("roads"), layer("rails")),
                                 layer("parks", layer("parks"))), layer("a"), layer("ROADS")))
        self.assertEqual(self.costs("roads", "parks", "ways", "Town", "unlisted"), [1, 1, 2, 3, 4])
        self.assertNotIn('"s"', self.policy.read_text())
        self.tilegate("check", "--strict", "policy.yaml")

    def test_a_name_of_both_a_layer_and_a_group_costs_all_layers(self):
        self.init_from(wms(layer("a", layer("a"), layer("b")), layer("c"), layer("d")))
        self.assertEqual(self.costs("a", "b"), [3, 1])

    def test_other_services_and_odd_names(self):
        self.init_from(
            "<w:WFS_Capabilities><w:FeatureType><w:Name> ms:a </w:Name></w:FeatureType>"
            "</w:WFS_Capabilities>".encode("utf-16"),
            "<?xml version='1.0' encoding='ISO-8859-1'?><Capabilities><Layer><o:Identifier>"
            "größe</o:Identifier></Layer></Capabilities>".encode("latin-1"),
            "<Capabilities><CoverageSummary><CoverageId>dem</CoverageId></CoverageSummary>"
            "</Capabilities>", wms(layer('x": {#\\\n&amp;y'), layer("<![CDATA[null]]>")))
        self.assertEqual(self.costs("a", "gr%C3%B6%C3%9Fe", "dem", "null", "x"), [1, 1, 1, 1, 5])

    def test_bad_capabilities_change_nothing(self):
        before = self.policy.read_text()
        for document, cause in (("", "is not XML"), ("<ServiceExceptionReport/>", "has the root"),
                                (wms(), "names no layer"),
                                (wms(layer("ö")).encode("latin-1"), "not UTF-8"),
                                (wms("<a>" * 99_999 + "</a>" * 99_999), "64 elements deep")):
            self.assertIn(cause, self.init_from(document, status=1).stderr)
        self.assertEqual(self.policy.read_text(), before)

    def test_each_host_gets_its_files_beside_a_policy_that_draws_no_warning(self):
        for host, name in (("nginx", "nginx.conf"), ("apache", "apache.conf"),
                           ("caddy", "Caddyfile"), ("traefik", "routes.yaml")):
            (self.folder / host).mkdir()
            advice = self.tilegate("init", f"{host}/limits.yaml", "--host", host, "--upstream",
                                   "HTTP://[::1]/ows?key=secret", "--listen", "0.0.0.0:81").stderr
            text = (self.folder / host / name).read_text()
            self.assertIn("http://[::1]:80", text)
            self.assertIn("http://localhost:81/ows\n", advice)
            self.assertNotRegex(text + advice, "secret|policy.yaml|:8088|:8000")
            self.tilegate("check", "--strict", f"{host}/limits.yaml")

    def test_no_file_is_written_if_one_exists(self):
        self.write("routes.yaml", "mine")
        result = self.tilegate("init", "new.yaml", "--host", "traefik", *UPSTREAM, status=1)
        self.assertIn("'routes.yaml' exists", result.stderr)
        self.assertEqual({file.name for file in self.folder.iterdir()},
                         {"policy.yaml", "routes.yaml"})

    def test_wrong_options_are_explained(self):
        for options, cause in (
                ([], "--upstream"), (["--upstream", "maps:80"], "http://HOST:PORT"),
                (["--upstream", "https://maps"], "without TLS"),
                (["--upstream", "http://me:secret@maps"], "no user name"),
                (["--upstream", "http://a;b"], "http://HOST:PORT"),
                (["--upstream", "http://localhost:8088"], "both have port 8088"),
                (["--upstream", "http://localhost:8089"], "both have port 8089"),
                ([*UPSTREAM, "--listen", ":80"], "--listen as HOST:PORT"),
                ([*UPSTREAM, "-"], "name the policy's file"),
                ([*UPSTREAM, "Caddyfile"], "the host's file")):
            message = self.tilegate("init", "--host", "caddy", *options, status=2).stderr
            self.assertIn(cause, message)
            self.assertNotIn("secret", message)
        self.assertIn("nginx, apache",
                      self.tilegate("init", "--host", "iis", *UPSTREAM, status=2).stderr)


if __name__ == "__main__":
    unittest.main()
