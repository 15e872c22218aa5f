"""Prints a finding as tilegate-benchmarks does."""

import json
from dataclasses import dataclass
from typing import Optional


@dataclass
class Finding:
    value: float
    detail: str
    at_most: Optional[float] = None

    def show(self, name: str, as_json: bool) -> None:
        met = None if self.at_most is None else self.value <= self.at_most
        if as_json:
            line = json.dumps({"name": name, "ratio": round(self.value, 3), "target": self.at_most,
                               "met": met})
        else:
            target = "" if self.at_most is None else f"<= {self.at_most}"
            verdict = "MISSED" if met is False else ""
            line = f"{name:<52} {self.value:>7.2f} {target:<8} {verdict:<6} {self.detail}"
        print(line, flush=True)
