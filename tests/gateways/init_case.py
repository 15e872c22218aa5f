"""Does what `tilegate init --host` tells its user to do."""

import json
import os
import re
import subprocess
from pathlib import Path

from gateway_case import in_folder
from support import scenario
from support.processes import DEADLINE, Process, free_port, program, wait_for_port, wait_until
from support.upstream import Upstream

HUGE_MAP = ("/cgi-bin/maps?SERVICE=WMS&VERSION=1.3.0&REQUEST=GetMap&LAYERS=a&CRS=EPSG:4326"
            "&BBOX=-90,-180,90,180&WIDTH=4096&HEIGHT=4096&FORMAT=image%2Fpng")


class InitCase(scenario.HostCase):
    def shell(self, command):
        return in_folder(self.folder, f"PATH={self.path}", "bash", "-c", command)

    def output_of(self, command):
        result = subprocess.run(self.shell(command), capture_output=True, text=True,
                                timeout=DEADLINE)
        return result.stdout + result.stderr

    def check_host(self, host, variable):
        self.folder.chmod(0o755)  # Under root, the workers run as another user.
        self.path = ":".join([*(str(Path(program(name)).parent) for name in
                                ("TILEGATE_CLI", variable)), os.environ["PATH"]])
        upstream, self.port, service = self.enterContext(Upstream()), free_port(), free_port()
        advice = self.output_of(
            f"tilegate init --host {host} --upstream http://127.0.0.1:{upstream.server_port} "
            f"--listen 127.0.0.1:{self.port} --forward-auth-port {service}")
        *start, search, replay = re.findall(r"^    (.*)", advice, re.MULTILINE)
        self.assertIn(len(start), (1, 2), advice)
        for command in start:
            # Apache signals its whole process group when it stops.
            server = Process(self.shell(f"exec setsid {command.removesuffix('&')}"))
            self.addCleanup(server.stop)
            wait_for_port(service if command.endswith("&") else self.port)

        wait_until(lambda: self.send("/", {}).status == 200, "its routes")
        targets = ["/osm/3/1/2.png", "/a%2Fb/style.css", *[HUGE_MAP] * 100]
        self.assertEqual({self.send(target, {}).body for target in targets}, {b"a map"})
        self.assertEqual(upstream.targets[1:], targets)

        found = wait_until(lambda: re.search(r"^\{.*\n", self.output_of(search)), "a refusal")
        record = json.loads(found[0])
        explanation = self.output_of(
            replay.replace("ADDRESS", record["address"]).replace("TIME", record["time"]))
        self.assertIn(record["outcome"], explanation)

        policy = self.folder / "policy.yaml"
        enforce = re.search(r"`(enforce_percent.*)`", advice)[1]
        policy.write_text(policy.read_text().replace("enforce_percent: 0", enforce))
        wait_until(lambda: self.send(HUGE_MAP, {}).status == 429, "the limits to be enforced")
