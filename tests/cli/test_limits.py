"""Input past a limit is refused by name, within a cap on memory and on processor time."""

import json
import os
import resource
import subprocess
import unittest

from cli_test_case import PROGRAM, CliTestCase, json_lines, parse_lines

MEBIBYTE = 1 << 20
SANITIZED = "-fsanitize" in os.environ["CXXFLAGS"]
WITH_LIBYAML = os.environ["WITH_LIBYAML"] == "1"
GET_MAP = "/ows?SERVICE=WMS&REQUEST=GetMap&WIDTH=1&HEIGHT=1&BBOX=0,0,1,1&SRS=EPSG:4326&LAYERS="


def chain_of_aliases(first, wrap):
    return f"x-0: &a0 {first}\n" + "".join(
        f"x-{i + 1}: &a{i + 1} {wrap % ', '.join([f'*a{i}'] * 10)}\n" for i in range(25))


class Limits(CliTestCase):
    def capped(self, mebibytes, *arguments):
        def cap():
            resource.setrlimit(resource.RLIMIT_DATA, (mebibytes * MEBIBYTE,) * 2)
            resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

        # A sanitizer maps terabytes for itself.
        return subprocess.run([PROGRAM, *arguments], cwd=self.folder, capture_output=True,
                              text=True, preexec_fn=None if SANITIZED else cap)

    def test_policies(self):
        for policy, cause in [
                ("# " + "x" * 65 * MEBIBYTE, "larger than 64 MiB"),
                ("x-a:\n" + "- " * 1_000_000, "more than 32 deep"),
                ("x-a: " + "[" * 100_000, "more than 32 deep"),
                # libyaml finds the first of these faults, and yaml-cpp the second.
                ("x-a: " + "[" * 20_000_000,
                 "more than 32 deep" if WITH_LIBYAML else "more than 200000 brackets"),
                ("x-a:\n  [" + "a," * 10_000_000 + "]", "more than 200000 brackets"),
                (chain_of_aliases("a", "[%s]"), "more than 10000000 values"),
                (chain_of_aliases("x" * MEBIBYTE, "[%s]"), "more than 10000000 values"),
                (chain_of_aliases("{a: 1}", "{<<: [%s]}"), "more than 10000000 values")]:
            with self.subTest(policy=policy[:20]):
                result = self.capped(256, "check", self.write("large.yaml", policy))
                self.assertEqual(result.returncode, 1)
                self.assertRegex(result.stderr, cause)

    def test_a_large_policy_in_json_or_with_a_long_comment_is_within_them(self):
        large = json.dumps({"x-a": [1] * 1_000_000, "unmatched": "allow"})
        for policy in (large, "\n " + large, "  # - {a: 1, b: 2}\n" * 100_000 + "unmatched: allow"):
            result = self.capped(256, "check", self.write("large.yaml", policy))
            self.assertEqual(result.returncode, 0, result.stderr)

    def test_an_error_in_json_has_its_own_column(self):
        places = {'{"timezone": "Mars"}': "1:14", '\ufeff\n  {"limt": 1,\n}': "2:4"}
        for policy, place in places.items():
            self.assertIn(f"bad.json:{place}: ",
                          self.tilegate("check", "--strict", self.write("bad.json", policy),
                                        status=1).stderr)

    def test_requests(self):
        xml = {"method": "POST", "target": "/ows", "headers": {"content-type": "text/xml"}}
        cases = [({"target": "/ows?" + "a" * 70_000}, "65536"),
                 ({"target": "/ows?" + "a=1&" * 15_000}, "256"),
                 ({"target": GET_MAP + "a," * 30_000}, "1000"),
                 ({**xml, "body": "<a>" * 30_000 + "</a>" * 30_000}, "64"),
                 ({**xml, "body": "<a>" * 100_000 + "</a>" * 100_000}, "80000"),
                 ({**xml, "body": "a" * 2 * MEBIBYTE}, "1048576")]
        trace = self.write("trace.jsonl", json_lines(request for request, _ in cases))
        # Of this, the program's memory store reserves 366 MiB that it does not touch.
        result = self.capped(512, "price", "--policy", "policy.yaml", "--requests", trace)
        for (_, limit), line in zip(cases, parse_lines(result.stdout), strict=True):
            self.assertEqual(line["error"], "bad_request")
            self.assertIn(limit, line["detail"])


if __name__ == "__main__":
    unittest.main()
