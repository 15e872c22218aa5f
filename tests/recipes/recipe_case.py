"""Follows a page of docs/recipes, with other ports."""

import re
import subprocess

from support import manual, scenario
from support.processes import Process, free_port, program, wait_for_port


class RecipeCase(scenario.HostCase):
    def setUp(self):
        super().setUp()
        self.folder.chmod(0o755)  # Under root, nginx's workers run as another user.
        self.port, self.upstream_port = free_port(), free_port()

    def follow(self, name):
        """Returns the response to each request in the page's table, whose prices it checks."""
        page = manual.ROOT / "docs" / "recipes" / f"{name}.md"
        policy, configuration = self.folder / "policy.yaml", self.folder / "nginx.conf"
        subprocess.run([program("TILEGATE_CLI"), "init", policy, "--host", "nginx", "--upstream",
                        f"http://127.0.0.1:{self.upstream_port}", "--listen",
                        f"127.0.0.1:{self.port}"], check=True, capture_output=True)
        [domains] = manual.blocks(page, "yaml")
        policy.write_text(policy.read_text().partition("\ndomains:\n")[0] + "\n" + domains)
        for location in manual.blocks(page, "nginx"):
            location = location.replace(":9000", f":{self.upstream_port}")
            configuration.write_text(re.sub(
                r"location / \{[^}]*\}", location.replace("/srv/maps", str(self.folder)),
                configuration.read_text()))
        nginx = Process(
            [program("NGINX_PROGRAM"), "-p", str(self.folder), "-c", "nginx.conf", "-e", "stderr"])
        self.addCleanup(nginx.stop)
        wait_for_port(self.port)

        rows = re.findall(r"^\| `(/.*?)` \|(?: `(.*)` \|| \|)? (\d+) \|$", page.read_text(),
                          re.MULTILINE)
        self.assertEqual(len(rows), page.read_text().count("\n| `/"))
        responses = [self.send(target, {"Range": part} if part else {}) for target, part, _ in rows]
        self.assertEqual(
            [(each.status, each.headers["X-RateLimit-Cost"]) for each in responses],
            [(206 if part else 200, cost) for _, part, cost in rows], nginx.output)
        return responses
