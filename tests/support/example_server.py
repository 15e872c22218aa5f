"""What the C and the cpp-httplib example have in common, beyond the scenario."""

import json
from pathlib import Path
from typing import Mapping

from support import scenario
from support.processes import Process, program, wait_until

KEY = {"X-Api-Key": scenario.KEYS["roomy"]}
FORM = {"Content-Type": "application/x-www-form-urlencoded", **KEY}
PREFLIGHT = {"Origin": "https://maps.example", "Access-Control-Request-Method": "GET"}


class ExampleScenario(scenario.Scenario):
    """Runs the program that EXAMPLE_SERVER names, and reads the policy in EXAMPLE_POLICY."""

    def start_host(self, policy_file: Path, store_url: str) -> int:
        self.server = self.enterContext(Process(
            [program("EXAMPLE_SERVER"), str(policy_file), store_url, "0", f"{self.folder}/audit"]))
        return int(self.server.wait_for_line("Listening on ").rpartition(":")[2])

    def prompt_reload(self) -> None:
        """Does nothing for a server that watches its policy."""

    def post_map(self, pixels: int, headers: Mapping[str, str]) -> int:
        path, _, form = scenario.get_map(pixels).partition("?")
        return self.send(path, headers, "POST", form.encode()).status

    def test_its_own_policy_serves_tiles_at_once_until_the_bucket_is_empty(self) -> None:
        self.port = self.start_host(Path(program("EXAMPLE_POLICY")), "memory:")
        tile = self.send("/tiles/3/4/2.svg", {})
        self.assertEqual((tile.headers["Content-Type"], tile.headers["X-RateLimit-Remaining"]),
                         ("image/svg+xml", "1536"))
        wait_until(lambda: "Server-Timing" in self.send("/tiles/3/4/2.svg", {}).headers, "a wait")
        self.assertNotIn("warning", self.server.output)

    def test_a_posted_form_is_priced(self) -> None:
        self.start()
        self.assertEqual([self.post_map(pixels, FORM) for pixels in (512, 1024)], [200, 422])
        self.check_roomy(self.ask("roomy"), used=8)

    def test_a_preflight_is_free_and_draws_nothing(self) -> None:
        for cors, allowed in (([], None), (["*"], "*")):
            self.start({**scenario.policy(), "cors": cors})
            response = self.send(scenario.get_map(), PREFLIGHT, "OPTIONS")
            self.assertEqual((response.status, response.headers["Content-Type"],
                              response.headers["Access-Control-Allow-Origin"]),
                             (204, None, allowed))

    def test_prices_metrics_and_the_audit_trail_show_what_happened(self) -> None:
        self.start()
        self.assertEqual([self.ask("thrifty").status for _ in range(3)], [200, 200, 429])
        prices = self.send("/.well-known/tilegate", {"X-Api-Key": scenario.KEYS["thrifty"]}).json()
        self.assertEqual(prices["domains"]["map"]["limits"]["quotas"][0]["used"], 8)
        self.assertRegex(self.send("/metrics", {}).body.decode(),
                         r'tilegate_decisions_total\{.*outcome="allowed".*\} 2\n')
        record = wait_until(lambda: "".join(
            day.read_text() for day in self.folder.glob("audit/tenants/thrifty/*.jsonl")), "audit")
        self.assertEqual([json.loads(record)[name] for name in ("outcome", "address")],
                         ["quota_exhausted", "127.0.0.1"])

    def test_a_reload_keeps_the_counts_and_a_bad_one_changes_nothing(self) -> None:
        self.start()
        self.check_roomy(self.ask("roomy"), used=4)
        self.policy_file.write_text(json.dumps({**scenario.policy(), "timezone": "Atlantis"}))
        self.prompt_reload()
        self.server.wait_for_line("Atlantis")
        self.check_roomy(self.ask("roomy"), used=8)

        changed = scenario.policy()
        changed["quota_tier"][0]["limit"] = 500
        self.policy_file.write_text(json.dumps(changed))
        self.prompt_reload()
        self.server.wait_for_line("Reloaded")
        self.assertEqual(self.ask("roomy").headers["X-Quota-Remaining"], "488")

    def test_a_policy_that_is_missing_is_named(self) -> None:
        with Process([program("EXAMPLE_SERVER"), str(self.policy_file), "memory:", "0"]) as server:
            self.assertEqual(server.wait(), 1)
            self.assertIn(str(self.policy_file), server.output)
