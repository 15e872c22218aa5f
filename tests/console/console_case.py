"""A console on a small policy. Every answer is held to the OpenAPI description."""

import json
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

import jsonschema

from support.console import Console, digest, store_url, write_tokens
from support.processes import program, wait_until
from support.tile_server import TileServer

POLICY = f"""\
timezone: Pacific/Auckland
quota_tier:
  - name: Gold
    rate: 2_000
    burst: 60_000
    limit: 1e6
    limit_unit: month
  - name: Trial
    limit: 30
    limit_unit: month
  - name: Spare
    limit: 5
    limit_unit: month
security:
  - name: acme
    quota_tier: Gold
    api_key_sha256:
      - {digest("key-of-acme")}
  - name: bolt
    keys:
      - name: website
        sha256: {digest("key-of-bolt")}
groups:
  - name: starters
    quota_tier: Trial
    members:
      - bolt
domains:
  - name: map
    cost:
      fixed: 9
      zoom_weights: flat
      max_features: 1
    channels:
      - name: tiles
        url_path: "/tiles/{{z}}/{{x}}/{{y}}{{scale}}.png"
      - name: wms
        url_path: /wms
        protocol: ows
"""
"""As the console would write it. A tile costs 10, so bolt gets three."""

TILE = "/tiles/14/8800/5373.png"


def as_json_schema(part):
    """OpenAPI 3.0 has `nullable` where JSON Schema has a list of types."""
    if isinstance(part, list):
        return [as_json_schema(each) for each in part]
    if not isinstance(part, dict):
        return part
    schema = {key: as_json_schema(value) for key, value in part.items()}
    return {**schema, "type": [schema["type"], "null"]} if schema.get("nullable") else schema


class ConsoleCase(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.policy = self.folder / "policy.yaml"
        self.policy.write_text(POLICY)
        write_tokens(self.folder)
        self.store = store_url(self.folder)
        self.succeeded = set()

    def start(self, *arguments):
        self.console = self.enterContext(Console(self.folder, *arguments, store=self.store))
        self.description = self.console.call("GET", "/openapi.json").json()

    def start_server(self):
        self.server = self.enterContext(TileServer(
            self.policy, "--store", self.store, "--audit", str(self.folder / "audit")))

    def operations(self):
        return [(method.upper(), path, operation)
                for path, item in self.description["paths"].items()
                for method, operation in item.items() if method != "parameters"]

    def call(self, method, path, body=None, status=200, **options):
        response = self.console.call(method, path, body, **options)
        self.assertEqual(response.status, status, f"{method} {path}: {response.body[:500]}")
        described = self.description["components"]["responses"]["Problem"]
        if status < 400:
            [operation] = [each for its_method, pattern, each in self.operations()
                           if its_method == method and re.fullmatch(
                               re.sub("{.*?}", "[^/]+", pattern), path.partition("?")[0])]
            self.succeeded.add(operation["operationId"])
            described = operation["responses"][str(status)]
        kind = response.headers.get_content_type()
        schema = {**described["content"][kind]["schema"],
                  "components": self.description["components"]}
        jsonschema.Draft7Validator(as_json_schema(schema)).validate(
            response.json() if kind.endswith("json") else response.body.decode())
        return response

    def get(self, path, **options):
        return self.call("GET", path, **options).json()

    def refused(self, method, path, body, status, **options):
        """Also checks that the policy stays as it is."""
        before = self.policy.read_bytes()
        response = self.call(method, path, body, status, **options)
        self.assertEqual(self.policy.read_bytes(), before)
        return response.json()

    def tile_status(self, key, **options):
        return self.server.get(TILE, key, **options).status

    def wait_for_status(self, key, status, **options):
        wait_until(lambda: self.tile_status(key, **options) == status, f"a {status}")

    def tilegate(self, *arguments):
        return subprocess.run([program("TILEGATE"), *arguments], check=True, text=True,
                              capture_output=True).stdout

    def audit_records(self, event):
        records = (json.loads(line) for file in sorted(self.folder.glob("audit/**/*.jsonl"))
                   for line in file.read_text().splitlines())
        return [each for each in records if each["event"] == event]
