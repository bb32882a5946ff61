"""Takes each measurement that the rows need, interleaving the servers so that drift touches all alike."""

import statistics
import sys
from collections import defaultdict

from . import generator
from .model import Failure
from .server import running


class Results:
    def __init__(self):
        self.samples = defaultdict(list)  # By server and case.
        self.failures = {}  # Likewise.

    def median(self, run, figure):
        values = [sample[figure] for sample in self.samples.get(run, ()) if figure in sample]
        return statistics.median(values) if values and run not in self.failures else None


def _sessions(rows, servers):
    """Cases by data set and then server. Only cases with one preloaded setup share a started server."""
    sessions = defaultdict(lambda: defaultdict(list))
    for row in rows:
        for name, case in row.runs():
            data_set = case.setup if case.setup.preload else case
            if name in servers and case not in sessions[data_set][name]:
                sessions[data_set][name].append(case)
    return [list(by_server.items()) for by_server in sessions.values()]


def _run_session(name, cases, environment, results):
    setup = cases[0].setup
    waiting = list(cases)
    try:
        with running(name, setup, environment) as server:
            for command in setup.commands:
                server.call(command)
            for load in setup.preload:
                generator.run(server, load)
            for case in cases:
                waiting.remove(case)
                try:
                    results.samples[name, case].append(case.measure(server))
                except (Failure, OSError) as error:
                    results.failures[name, case] = str(error)
    except (Failure, OSError) as error:
        results.failures |= {(name, case): str(error) for case in waiting or cases}


def measure(rows, servers, repeats, environment):
    results = Results()
    groups = _sessions(rows, servers)
    for number, sessions in enumerate(groups, 1):
        for repeat in range(repeats):
            print(f"data set {number} of {len(groups)}, repeat {repeat + 1} of {repeats}", file=sys.stderr)
            first = repeat % len(sessions)
            for name, cases in sessions[first:] + sessions[:first]:
                healthy = [case for case in cases if (name, case) not in results.failures]
                if healthy:
                    _run_session(name, healthy, environment, results)
    return results
