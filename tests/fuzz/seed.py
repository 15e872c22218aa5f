"""Writes the project's policies and recorded requests into a folder, for the fuzzer to start on."""

import json
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def keep(target: str, name: object, text: str) -> None:
    folder = Path(sys.argv[1]) / target
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"seed-{name}").write_text(text, encoding="utf-8")


policies = [*ROOT.glob("examples/*/policy.yaml"), *ROOT.glob("tests/data/*.yaml"),
            ROOT / "src/cli/starter_policy.yaml"]
for number, policy in enumerate(policies):
    keep("policy", number, policy.read_text(encoding="utf-8"))

recorded = (ROOT / "tests/data/requests.jsonl").read_text(encoding="utf-8")
for number, line in enumerate(recorded.splitlines()):
    request = json.loads(line)
    headers = "".join(f"{name}:{value}\n" for name, value in request.get("headers", {}).items())
    keep("request", number,
         f"{request['method']} {request['target']}\n{headers}\n{request.get('body', '')}")

hostile = (ROOT / "tests/data/hostile-requests.txt").read_text(encoding="utf-8")
for number, line in enumerate(hostile.splitlines()):
    if line and not line.startswith("#"):
        _, path, text = (field.strip() for field in line.split("|"))
        keep("request", f"hostile-{number}",
             f"POST {path}\n\n{text}" if text.startswith("<") else f"GET {path}?{text}\n\n")
