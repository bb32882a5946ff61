"""Loads from other people's programs. They spend more on a command than any server does, so they set the pace."""

import csv
import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from . import system
from .measures import with_cpu
from .model import Case, Failure, Setup, Suite
from .rows import SET, at_least, compare, fill, scaled

BULLMQ = Path(__file__).resolve().parents[3] / "redis-compat-tests/clients/bench_bullmq.js"
# In its own order, since the later ones use what the earlier ones stored.
DEFAULT_TESTS = ("PING_INLINE", "PING_MBULK", "SET", "GET", "INCR", "LPUSH", "RPUSH", "LPOP", "RPOP", "SADD", "HSET",
                 "SPOP", "ZADD", "ZPOPMIN", "LRANGE_100", "LRANGE_300", "LRANGE_500", "LRANGE_600", "MSET", "XADD")


def _output(server, command):
    run = subprocess.run(system.pinned(server.environment.load_core, command), capture_output=True, text=True,
                         env=os.environ | {"PORT": str(server.port)}, check=False)
    if run.returncode != 0:
        raise Failure(run.stderr.strip() or f"{command[0]} ended with status {run.returncode}")
    return run.stdout


@dataclass(frozen=True)
class RedisBenchmark:
    test: str
    pipeline: int
    requests: int

    def __call__(self, server):
        return with_cpu(server, lambda: self._run(server))

    def _run(self, server):
        program = server.environment.peers / "redis/bin/redis-benchmark"
        text = _output(server, [program, "-p", server.port, "-t", self.test, "-P", self.pipeline, "-n", self.requests,
                                "--csv"])
        *_, last = csv.DictReader(text.splitlines())  # LRANGE first fills its list.
        return {"ops": float(last["rps"]), "p99_us": float(last["p99_latency_ms"]) * 1e3, "commands": self.requests}


@dataclass(frozen=True)
class BullMq:
    jobs: int

    def __call__(self, server):
        return with_cpu(server, lambda: json.loads(_output(server, ["node", BULLMQ, self.jobs])))


def programs(scale):
    one_server = Setup(preload=(fill(SET),))

    def stock(test, pipeline, requests, target):
        # It spends its time on parsing long replies.
        requests = scaled(requests // (20 if test.startswith("LRANGE") else 1), scale, floor=2000)
        depth = f"pipeline {pipeline}" if pipeline > 1 else "no pipeline"
        return compare(f"redis-benchmark {test}, {depth}", Case(one_server, RedisBenchmark(test, pipeline, requests)),
                       at_least(target))

    jobs = BullMq(scaled(20_000, scale, floor=100))
    return Suite((
        *(stock(test, 32, 1_000_000, 1.1) for test in DEFAULT_TESTS),
        *(stock(test, 1, 100_000, 1) for test in DEFAULT_TESTS),
        compare("BullMQ jobs", Case(Setup(), jobs), at_least(1)),
        compare("BullMQ jobs, synced", Case(Setup("always"), jobs), at_least(1)),
    ))
