"""What compiling against the core costs.

With RELEASED_BUILD set to the build folder of an earlier release, the example is compiled on that
too.
"""

import os
import resource
import statistics
import subprocess
from pathlib import Path

from report import Finding

ROOT = Path(__file__).parent.parent
DEPENDENCIES = ("absl/container/flat_hash_map.h", "absl/status/statusor.h", "absl/time/time.h",
                "fmt/format.h")


def seconds_to_compile(folder: Path, source: Path, root: Path = ROOT) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([os.environ.get("CXX", "c++"), "-std=c++17", "-O2", f"-I{root}/include", "-c",
                    source, "-o", folder / "compiled.o"], check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def seconds_to_include(folder: Path, *headers: str) -> float:
    source = folder / "includes.cpp"
    source.write_text("".join(f"#include <{header}>\n" for header in headers))
    return seconds_to_compile(folder, source)


def compared(rounds: list[tuple[float, float]]) -> Finding:
    ours, peer = (statistics.median(times) for times in zip(*rounds))
    return Finding(statistics.median(a / b for a, b in rounds), f"{ours:.1f} s against {peer:.1f}")


def measure(folder: Path, quick: bool) -> Finding:
    return compared([(seconds_to_include(folder, "tilegate/tilegate.hpp"),
                      seconds_to_include(folder, *DEPENDENCIES)) for _ in range(1 if quick else 5)])


def measure_example(folder: Path, quick: bool) -> Finding:
    example = ROOT / "examples/minimal/main.cpp"
    released = Path(os.environ["RELEASED_BUILD"]) / "source"
    return compared([(seconds_to_compile(folder, example),
                      seconds_to_compile(folder, example, released))
                     for _ in range(1 if quick else 3)])


MEASUREMENTS = {"compiling tilegate.hpp / its dependencies": measure}
if "RELEASED_BUILD" in os.environ:
    MEASUREMENTS["compiling the minimal example / the same on the release"] = measure_example
