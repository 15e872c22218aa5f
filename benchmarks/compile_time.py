"""What including tilegate.hpp costs, beside the headers of Abseil and fmt that it needs."""

import os
import resource
import statistics
import subprocess
from pathlib import Path

from report import Finding

INCLUDE = Path(__file__).parent.parent / "include"
DEPENDENCIES = ("absl/container/flat_hash_map.h", "absl/status/statusor.h", "absl/time/time.h",
                "fmt/format.h")


def seconds_to_include(folder: Path, *headers: str) -> float:
    source = folder / "includes.cpp"
    source.write_text("".join(f"#include <{header}>\n" for header in headers))
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([os.environ.get("CXX", "c++"), "-std=c++17", "-O2", f"-I{INCLUDE}", "-c", source,
                    "-o", folder / "includes.o"], check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(folder: Path, quick: bool) -> Finding:
    rounds = [(seconds_to_include(folder, "tilegate/tilegate.hpp"),
               seconds_to_include(folder, *DEPENDENCIES)) for _ in range(1 if quick else 5)]
    ours, peer = (statistics.median(times) for times in zip(*rounds))
    return Finding(statistics.median(a / b for a, b in rounds), f"{ours:.1f} s against {peer:.1f}")
