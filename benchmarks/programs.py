"""The measurements that run whole programs. benchmarks/run starts it."""

import argparse
import tempfile
from pathlib import Path

import apache_cost
import compile_time
import console_scale
import fairness
import large_policy
import nginx_cost

MEASUREMENTS = {
    "nginx, CPU a request / limit_req": nginx_cost.measure,
    "nginx's floor, CPU a request / limit_req": nginx_cost.measure_floor,
    "history: nginx's CPU a request, on / off": nginx_cost.measure_history,
    "nginx, throughput / that with a frozen lock holder": nginx_cost.measure_frozen,
    "Apache, CPU a request / that without the module": apache_cost.measure,
    **fairness.MEASUREMENTS,
    **large_policy.MEASUREMENTS,
    **console_scale.MEASUREMENTS,
    **compile_time.MEASUREMENTS,
}

parser = argparse.ArgumentParser()
parser.add_argument("--quick", action="store_true")
parser.add_argument("--json", action="store_true")
parser.add_argument("wanted", nargs="?", default="")
arguments = parser.parse_args()
for name, measure in MEASUREMENTS.items():
    if arguments.wanted in name:
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder), arguments.quick).show(name, arguments.json)
