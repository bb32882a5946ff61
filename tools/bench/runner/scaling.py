"""The one measurement without sockets: two workers against one, inside cairn-scaling-bench."""

import json
import statistics
import subprocess

from . import table
from .model import Failure, Target

NAME = "in process, 2 workers against 1"
TARGET = Target(1.7, at_least=True)


def report(build, repeats):
    program = build / "cairn-scaling-bench"
    if not program.exists():
        return f"Skipped \"{NAME}\": {program.name} is not built."
    samples = []
    for _ in range(repeats):
        run = subprocess.run([program, "--json"], stdout=subprocess.PIPE, text=True, check=False)
        if run.returncode != 0:
            raise Failure(f"{program.name} ended with status {run.returncode}")
        samples.append(json.loads(run.stdout))
    lines = []
    for command in ("get", "set"):
        one, two = (statistics.median(sample[command][workers] for sample in samples) for workers in "12")
        lines.append([command.upper(), table.rate(one), table.rate(two), *table.judged(two / one, TARGET)])
    return table.markdown(["in process", "1 worker", "2 workers", "ratio", "target", "met"], lines)
