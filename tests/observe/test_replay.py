"""tilegate replay, on what a real server recorded."""

import json
import unittest

from operations_test_case import TILE, OperationsCase, trace_id, traced
from support.tile_server import consumer, policy

SUSPENDED = policy(consumer("acme", limit=0, limit_unit="day"))


class Replay(OperationsCase):
    def refuse_once(self):
        self.serve(SUSPENDED).get(TILE, "acme", headers=traced(1))
        self.await_refusals(1)
        return next(self.audit.glob("tenants/acme/*.jsonl"))

    def test_decides_each_kind_of_refusal_again(self):
        content = policy(
            consumer("spent", limit=1, limit_unit="year", scope="account"),
            consumer("small", rate=1, burst=2), consumer("barred", disallowed=True),
            consumer("gone") | {"is_active": False}, consumer("rich", rate=99, burst=99),
            anonymous={"rate": "1/day", "burst": 1})
        content["domains"][0]["channels"][1]["rate_limiting"] = {"rate": "1/day", "burst": 4}
        server = self.serve(content)
        wms = "/wms?REQUEST=GetMap&LAYERS=map&SRS=EPSG:4326&BBOX=0,0,9,9&WIDTH=512&HEIGHT=512"
        for target, key in [(TILE, "spent"), (TILE, None), (wms, "rich")]:
            server.get(target, key)
        cases = [(TILE, "spent", "quota_exhausted", "quota of 1 a year across domains had 0 left"),
                 (TILE, None, "rate_limited", "the caller's bucket held 0 of 1"),
                 (wms, "rich", "rate_limited", "the channel's bucket held 0 of 4"),
                 (wms, "small", "too_expensive", "cost 4, and the most allowed was 2"),
                 (TILE, "barred", "disallowed", "A rule forbids"),
                 (TILE, "gone", "unauthenticated", "not active")]
        for number, (target, key, outcome, why) in enumerate(cases, 1):
            response = server.get(target, key, headers=traced(number))
            self.await_refusals(number)
            [replay] = self.json_lines("replay", trace_id(number))
            wait = response.headers["Retry-After"]
            self.assertHolds(replay["replayed"], outcome=outcome, agrees=True,
                             retry_after=wait and int(wait))
            self.assertIn(why, replay["explanation"])
            self.assertIn(why, self.tilegate("replay", trace_id(number)).stdout)

    def test_says_what_it_cannot_decide_again(self):
        self.serve(SUSPENDED).get(TILE, "a wrong key", headers=traced(1))
        self.await_refusals(1)
        [replay] = self.json_lines("replay", trace_id(1))
        self.assertHolds(replay, replayed=None, explanation="The API key is not known.")

    def test_explains_a_would_be_refusal(self):
        server = self.serve(SUSPENDED | {"enforce_percent": 0})
        self.assertEqual(server.get(TILE, "acme", headers=traced(1)).status, 200)
        self.await_refusals(1)
        self.assertIn("quota_exhausted, not enforced, cost 1: the same",
                      self.tilegate("replay", trace_id(1)).stdout)

    def test_explains_a_503(self):
        self.use_redis().kill()
        server = self.serve(SUSPENDED | {"on_store_failure": "closed"})
        self.assertEqual(server.get(TILE, "acme", headers=traced(1)).status, 503)
        self.await_refusals(1)
        [replay] = self.json_lines("replay", trace_id(1))
        self.assertHolds(replay["replayed"], outcome="store_unavailable", agrees=True)

    def test_finds_by_span_by_time_and_in_a_fold(self):
        renamed = consumer("acme", limit=0, limit_unit="day") | {"id": "customer/17"}
        server = self.serve(policy(renamed))
        for span in (1, 2):
            server.get(TILE, "acme", headers=traced(1, span))
        for number in range(2, 301):
            server.get(TILE, "acme", headers=traced(number))
        self.await_refusals(301)

        first, second = self.json_lines("replay", trace_id(1).upper())
        self.assertEqual(self.json_lines("replay", traced(1, 2)["traceparent"]), [second])
        for caller in (["--tenant", "acme"], ["--consumer", "customer/17"], ["--ip", "127.0.0.1"]):
            self.assertEqual(self.json_lines("replay", *caller, "--at", first["time"]), [first])
        fold = max(self.records("refusal"), key=lambda record: record["count"])
        [found] = self.json_lines("replay", fold["folded_trace_ids"][-1])
        self.assertHolds(found, folded=True, count=fold["count"])

    def test_notices_an_altered_record(self):
        day = self.refuse_once()
        day.write_text(json.dumps(json.loads(day.read_text()) | {"cost": 7}) + "\n")
        self.assertIn("NOT what was recorded",
                      self.tilegate("replay", trace_id(1), status=1).stdout)

    def test_notices_an_altered_policy(self):
        self.refuse_once()
        copy = self.audit / "policies" / "current"
        copy.write_text(copy.read_text().replace('"limit": 0', '"limit": 5'))
        self.assertIn("has been altered", self.tilegate("replay", trace_id(1), status=1).stderr)

    def test_skips_a_torn_line_and_refuses_a_newer_format(self):
        day = self.refuse_once()
        line = day.read_text()
        day.write_text(line[:-20] + "\n" + line)
        self.assertIn("skipped 1 line", self.tilegate("replay", trace_id(1)).stderr)
        day.write_text(line.replace('"format":1', '"format":2'))
        self.assertIn("newer tilegate", self.tilegate("replay", trace_id(1), status=1).stderr)

    def test_says_why_it_found_nothing(self):
        self.refuse_once()
        for arguments, status, message in [
                ([trace_id(2)], 1, "no refusal has this trace id"),
                (["--consumer", "acme", "--at", "2020-01-01T00:00:00Z"], 1, "within an hour"),
                (["--audit", self.folder, trace_id(1)], 1, "is no audit folder"),
                (["12345"], 2, "32 hexadecimal digits"),
                (["--consumer", "acme"], 2, "--at"),
                (["--consumer", "acme", "--at", "noon"], 2, "with its zone")]:
            self.assertIn(message, self.tilegate("replay", *arguments, status=status).stderr)


if __name__ == "__main__":
    unittest.main()
