"""tilegate-rls lets a call wait for its bucket, but never past the call's deadline."""

import unittest

import envoy_model
import rls_case
from support.scenario import KEYS, get_map, policy


class Waiting(rls_case.RlsCase):
    def test_a_wait_that_would_pass_the_deadline_is_a_refusal(self):
        content = {**policy(), "max_wait": "10m"}
        content["quota_tier"][1].update(rate="4/minute", burst=4)
        self.start(content)
        self.assertEqual(self.ask("bursty").status, 200)
        question = envoy_model.describe("GET", get_map(), {"X-Api-Key": KEYS["bursty"]})
        verdict = self.stub(question.SerializeToString(), timeout=20)
        self.assertEqual(verdict.dynamic_metadata["outcome"], "rate_limited")

    def test_it_says_that_it_cannot_hold_slots(self):
        self.start({**policy(), "pool": "one", "pools": [{"name": "one", "slots": 1}]})
        self.assertEqual(self.server.output.count("cannot hold slots"), 1)


if __name__ == "__main__":
    unittest.main()
