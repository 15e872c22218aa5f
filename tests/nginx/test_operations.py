"""Starting, testing and reloading nginx; metrics, the audit trail and the example."""

import json
import shutil
import signal
import subprocess
import unittest
from pathlib import Path

from nginx_case import NginxCase
from support import scenario
from support.processes import free_port, program, wait_until

BAD_POLICY = "quota_tier:\n  - {name: Gold, rate: fast}\nsecurty: []\n"


class ConfigurationTest(NginxCase):
    def verdict(self, store_url="file:counters?capacity=64&anonymous_capacity=64", policy=None):
        self.policy_file.write_text(policy or json.dumps(scenario.policy()))
        self.configure(store_url)
        tested = self.run_nginx("-t")
        return tested.returncode, tested.stderr

    def check_fails(self, verdict, *patterns):
        self.assertEqual(verdict[0], 1)
        for pattern in patterns:
            self.assertRegex(verdict[1], pattern)

    def test_a_good_one_passes_and_is_not_recorded_as_in_force(self):
        self.settings["http"] = "tilegate_audit audit;"
        status, said = self.verdict()
        self.assertEqual(status, 0, said)
        self.assertNotIn("private to a process", said)
        self.assertEqual(list((self.folder / "audit").iterdir()), [])
        self.assertTrue((self.folder / "counters").exists())

    def test_a_bad_policy_fails_with_each_error(self):
        self.policy_file = self.folder / "policy.yaml"
        self.check_fails(self.verdict(policy=BAD_POLICY), r"policy.yaml:2:\d+: error: .*fast",
                         r"policy.yaml:3:1: error: .*securty")

    def test_a_bad_store_fails_without_showing_its_password(self):
        verdict = self.verdict("redis://:hunter2@127.0.0.1:1?dedline=1s")
        self.check_fails(verdict, "dedline")
        self.assertNotIn("hunter2", verdict[1])

    def test_an_unusable_audit_folder_fails(self):
        self.settings["http"] = "tilegate_audit nginx.conf;"
        self.check_fails(self.verdict(), "audit folder")

    def test_a_missing_directive_is_named(self):
        for self.settings["directives"], missing in (
                ("", "tilegate_policy"), ("tilegate_policy policy.json;", "tilegate_store")):
            self.check_fails(self.verdict(), missing)

    def test_a_store_that_workers_do_not_share_is_warned_of(self):
        status, said = self.verdict("memory:")
        self.assertEqual(status, 0)
        self.assertRegex(said, r"\[warn\].*each process grants the whole allowance")

    def test_the_module_exports_only_what_nginx_looks_up(self):
        names = subprocess.check_output(
            ["nm", "--dynamic", "--defined-only", "--format=just-symbols", program("NGINX_MODULE")])
        self.assertEqual(names.split(), [b"ngx_module_names", b"ngx_module_order", b"ngx_modules"])


class Running(NginxCase):
    def edit_policy(self, text):
        draft = self.folder / "draft"
        draft.write_text(text)
        draft.replace(self.policy_file)

    def raise_the_quota(self):
        policy = scenario.policy()
        policy["quota_tier"][0]["limit"] = 2000
        self.edit_policy(json.dumps(policy))

    def quota(self):
        sent = self.ask("roomy").headers
        return sent["X-Quota-Used"], sent["X-Quota-Limit"]

    def test_workers_share_a_file_store(self):
        self.settings.update(workers=3, listen="reuseport", log_format="$pid")
        self.start()
        self.assertEqual([self.ask("roomy").status for _ in range(40)], [200] * 25 + [429] * 15)
        self.assertGreater(len(set(self.logged(40))), 1)

    def test_a_reload_brings_the_new_policy_and_keeps_counts_and_metrics(self):
        self.settings["http"] = "tilegate_watch_policy off; tilegate_metrics_file metrics;"
        self.start()
        self.assertEqual(self.quota(), ("4", "1000"))
        self.raise_the_quota()
        self.reload()
        self.assertEqual(self.quota(), ("8", "2000"))
        scrape = self.send("/metrics", {})
        self.assertEqual(scrape.headers["Content-Type"], "text/plain; version=0.0.4; charset=utf-8")
        self.assertRegex(scrape.body, rb'tilegate_decisions_total\{.*"roomy".*\} 2\n')
        self.assertRegex(scrape.body, rb'spatial_quota_used\{.*"roomy".*\} 8\n')
        self.assertEqual(self.send("/metrics", {}, "POST").status, 405)

    def test_every_worker_follows_an_edit(self):
        self.start()
        self.assertEqual(self.quota(), ("4", "1000"))
        self.raise_the_quota()
        self.nginx.wait_for_line("tilegate: Reloaded the policy", 2)
        self.assertEqual(self.quota(), ("8", "2000"))

    def test_a_bad_edit_stops_neither_the_service_nor_its_signals(self):
        self.start()
        self.edit_policy(BAD_POLICY)
        self.nginx.wait_for_line("The old policy stays in force", 2)
        self.assertEqual(self.run_nginx("-s", "reload").returncode, 0)
        self.nginx.wait_for_line("[emerg]")
        self.assertEqual(self.quota(), ("4", "1000"))

    def test_workers_write_the_audit_trail(self):
        self.settings["http"] = "tilegate_audit logs/audit;"
        self.start()
        self.assertEqual([self.ask("bursty").status for _ in range(3)], [200, 200, 429])
        self.assertEqual(self.nginx.stop(signal.SIGQUIT), 0)
        [day] = (self.folder / "logs/audit/tenants/bursty").iterdir()
        self.assertEqual(json.loads(day.read_text())["outcome"], "rate_limited")

    def test_the_example(self):
        example = Path(__file__).parents[2] / "examples/nginx"
        shutil.copyfile(example / "policy.yaml", self.folder / "policy.yaml")
        (self.folder / "modules").symlink_to(Path(program("NGINX_MODULE")).parent)
        ports = {":8080": self.port,
                 ":8081": wait_until(lambda: (port := free_port()) != self.port and port, "a port")}
        configuration = (example / "nginx.conf").read_text()
        for usual, port in ports.items():
            configuration = configuration.replace(usual, f":{port}")
        (self.folder / "nginx.conf").write_text(configuration)
        self.launch()
        for count, cost in enumerate(("64", "1"), 1):
            tile = self.send("/tiles/3/4/2.png?key=demo", {})
            self.assertEqual((tile.body, tile.headers["X-Quota-Cost"]),
                             (b"This is /tiles/3/4/2.png\n", cost))
            line = self.logged(count)[-1]
        self.assertEqual(line, "127.0.0.1 /tiles/3/4/2.png 200 HIT demo allowed 1")
        self.assertIn(b'tenant="demo"', self.send("/metrics", {}).body)
        self.assertNotRegex(self.nginx.output, r"\[(warn|error)\]")


if __name__ == "__main__":
    unittest.main()
