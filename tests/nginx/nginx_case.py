"""A real nginx with the module, in front of an upstream that the test directs."""

import http.client
import re
import signal
import subprocess

from support import scenario
from support.processes import DEADLINE, Process, free_port, program, wait_until
from support.upstream import Upstream

ROOMY = {"X-Api-Key": scenario.KEYS["roomy"]}

CONFIGURATION = """
load_module {module};
pid nginx.pid;
error_log stderr info;
thread_pool default threads=1;
events {{}}
http {{
    {directives}
    client_body_temp_path temporary; proxy_temp_path temporary; fastcgi_temp_path temporary;
    scgi_temp_path temporary; uwsgi_temp_path temporary;
    log_format test "{log_format}";
    access_log access.log test;
    upstream maps {{ server 127.0.0.1:{upstream} max_fails=0; }}
    {http}
    server {{
        listen 127.0.0.1:{port} {listen};
        root .;
        tilegate on;
        location = /free {{ tilegate off; proxy_pass http://maps; }}
        location = /metrics {{ tilegate_metrics; }}
        {server}
    }}
}}
worker_processes {workers};
{main}
"""


class NginxCase(scenario.HostCase):
    """A test edits `settings` before it starts nginx. Under root, the workers run as nobody."""

    expected_alerts = 0

    def setUp(self):
        super().setUp()
        self.folder.chmod(0o755)
        self.upstream = self.enterContext(Upstream())
        self.port = free_port()
        self.command = [program("NGINX_PROGRAM"), "-p", str(self.folder), "-c", "nginx.conf",
                        "-e", "stderr"]
        self.settings = {
            "workers": 2, "main": "", "http": "", "listen": "",
            "server": "location / { proxy_pass http://maps; }",
            "log_format": "$status $tilegate_outcome $tilegate_billed"}

    def configure(self, store_url):
        directives = f"tilegate_policy {self.policy_file.name}; tilegate_store {store_url};"
        (self.folder / "nginx.conf").write_text(CONFIGURATION.format(
            **{"directives": directives, **self.settings}, module=program("NGINX_MODULE"),
            port=self.port, upstream=self.upstream.server_port))

    def start_host(self, policy_file, store_url):
        self.configure(store_url)
        self.launch()
        return self.port

    def launch(self):
        self.nginx = Process([*self.command, "-g", "daemon off;"])
        self.addCleanup(self.stop)
        self.nginx.wait_for_line("start worker process ", self.settings["workers"])

    def stop(self):
        """Every test ends by checking that no worker crashed or left a request behind."""
        self.assertEqual(self.nginx.stop(signal.SIGQUIT), 0)
        alerts = re.findall(r".*\[(?:alert|crit)\].*", self.nginx.output)
        self.assertEqual(len(alerts), self.expected_alerts, alerts)

    def run_nginx(self, *arguments):
        return subprocess.run([*self.command, *arguments], capture_output=True, text=True,
                              timeout=DEADLINE)

    def reload(self):
        """Waits until only new workers are left."""
        ended = self.nginx.output.count("exited with code")
        self.assertEqual(self.run_nginx("-s", "reload").returncode, 0)
        self.nginx.wait_for_line("exited with code", ended + self.settings["workers"])

    def begin(self, target=scenario.get_map()):
        """Sends a request, and leaves its response unread."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=DEADLINE)
        self.addCleanup(connection.close)
        connection.request("GET", target, headers=ROOMY)
        return connection

    def logged(self, count):
        """The access log, once it has that many lines."""
        def lines():
            found = (self.folder / "access.log").read_text().splitlines()
            return len(found) >= count and found
        return wait_until(lines, "the access log")

    def balance(self):
        """The units that are gone from the consumer roomy's bucket and quota."""
        limits = self.send("/.well-known/tilegate", ROOMY).json()["domains"]["map"]["limits"]
        return limits["bucket"]["used"], limits["quotas"][0]["used"]
