"""The command line. Tables go to standard output and progress to standard error."""

import argparse
import os
import platform
import re
import resource
import signal
import subprocess
import sys
from pathlib import Path

from . import scaling, schedule, server, system, table
from .model import Environment, Failure
from .suites import SUITES

ROOT = Path(__file__).resolve().parents[3]


def _some_of(choices):
    def parse(text):
        names = list(choices) if text == "all" else text.split(",")
        if not set(names) <= set(choices):
            raise argparse.ArgumentTypeError(f"choose from {', '.join(choices)} or all")
        return names
    return parse


def _positive(kind):
    def number(text):
        if not 0 < kind(text) < float("inf"):
            raise argparse.ArgumentTypeError("must be above zero")
        return kind(text)
    return number


def _pattern(text):
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def _parse_arguments():
    parser = argparse.ArgumentParser(description="Compares Cairn with its peers.")
    add = parser.add_argument
    add("--build", type=Path, default=ROOT / "build", help="holds the programs and, during a run, the data")
    add("--peers", type=Path, default=ROOT / ".peers", help="holds NAME/bin; missing peers go there")
    add("--quick", action="store_true", help="the core suite, once, for a second a row")
    add("--suite", type=_some_of(SUITES), help=f"some of {','.join(SUITES)} (default: all but churn)")
    add("--only", type=_pattern, default="", metavar="REGEX", help="only the rows whose name matches")
    add("--servers", type=_some_of(server.NAMES), default="all", help=f"some of {','.join(server.NAMES)}")
    add("--repeats", type=_positive(int), help="runs to take the median of (default: 3)")
    add("--seconds", type=_positive(float), help="length of a timed run (default: 3)")
    add("--scale", type=_positive(float), default=1, help="factor on the amounts of data")
    add("--io-backend", choices=("auto", "io_uring", "epoll"), default="auto", help="passed to Cairn")
    add("--cgroup", type=Path, help="a cgroup directory that delegates memory (default: this process's)")
    arguments = parser.parse_args()
    arguments.suite = arguments.suite or (["core"] if arguments.quick else [name for name in SUITES if name != "churn"])
    arguments.repeats = arguments.repeats or (1 if arguments.quick else 3)
    arguments.seconds = arguments.seconds or (1 if arguments.quick else 3)
    return arguments


def _environment(arguments):
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        raise Failure("two cores are needed: one for the server and one for the load")
    build = arguments.build.resolve()
    if not (build / "cairn-bench").exists():
        raise Failure(f"{build / 'cairn-bench'} is missing: run make build")
    if system.file_system(build) in ("tmpfs", "ramfs"):
        raise Failure(f"{build} is in memory, where a sync costs nothing: build on a disk")
    cgroup = arguments.cgroup or system.own_cgroup()
    if cgroup and not system.can_limit_memory(cgroup):
        if arguments.cgroup:
            raise Failure(f"{cgroup} is not a writable cgroup that delegates the memory controller")
        cgroup = None
    return Environment(build, arguments.peers.resolve(), cores[0], cores[1], arguments.seconds,
                       arguments.io_backend, cgroup)


def _find_programs(names, environment):
    missing = [name for name in names if not server.program(name, environment).exists()]
    if "cairn" in missing:
        raise Failure(f"{server.program('cairn', environment)} is missing: run make build")
    if missing:
        command = [ROOT / "tools/scripts/install-peers", environment.peers, *missing]
        if subprocess.run(command, stdout=sys.stderr, check=False).returncode != 0:
            raise Failure(f"could not install {', '.join(missing)}")


def _measure(rows, arguments, environment):
    # The peers take no more connections than their limit of open files allows.
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    # This process samples the server, so it keeps off the server's core.
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores - {environment.server_core})
    try:
        return schedule.measure(rows, arguments.servers, arguments.repeats, environment)
    finally:
        os.sched_setaffinity(0, cores)


def _run(arguments):
    environment = _environment(arguments)
    suites = {name: SUITES[name](arguments.scale) for name in arguments.suite}
    chosen = {name: [row for row in suite.rows if arguments.only.search(row.name)]
              for name, suite in suites.items()}
    needed = {name for rows in chosen.values() for row in rows for name, _ in row.runs()}
    needed &= set(arguments.servers)
    in_process = "core" in suites and "cairn" in arguments.servers and arguments.only.search(scaling.NAME)
    if not needed and not in_process:
        raise Failure("no row matches")
    _find_programs(sorted(needed), environment)

    print(f"Linux {platform.release()} on {platform.machine()}, {system.file_system(environment.build)}; "
          f"median of {arguments.repeats} x {arguments.seconds:g} s at scale {arguments.scale:g}. "
          "A throughput cell gives commands a second, server CPU a command and p99 latency.", flush=True)
    failed = False
    for name, rows in chosen.items():
        if rows:
            results = _measure(rows, arguments, environment)
            failed |= bool(results.failures)
            text = table.report(suites[name], rows, results, arguments.servers, bool(environment.cgroup))
            versions = {sample.get("server") for samples in results.samples.values() for sample in samples}
            tested = ", ".join(sorted(versions - {None}))
            print(f"\n## {name}" + (f" ({tested})" if tested else "") + f"\n\n{text}", flush=True)
        if name == "core" and in_process:
            print("\n" + scaling.report(environment.build, arguments.repeats), flush=True)
    return 1 if failed else 0


def main():
    """Returns 1 if a measurement could not be taken. A missed target is a result, not a failure."""
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)  # Unwinding stops the servers.
    try:
        return _run(_parse_arguments())
    except (Failure, OSError) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
