"""Runs cairn-bench on the load core."""

import json
import subprocess
from contextlib import contextmanager
from dataclasses import asdict

from . import system
from .model import Failure


@contextmanager
def started(server, load, seconds=None):
    """Yields the running generator. `seconds` applies to a load without a request count."""
    environment = server.environment
    flags = asdict(load) | server.load_flags | {"duration": seconds or environment.seconds, "json": True}
    words = [f"--{flag}={value}" for flag, values in flags.items()
             for value in (values if isinstance(values, tuple) else (values,)) if value != ""]
    command = system.pinned(environment.load_core, [environment.build / "cairn-bench", *words])
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def figures(process):
    output, complaint = process.communicate()
    if process.returncode != 0:
        raise Failure(complaint.strip() or f"cairn-bench ended with status {process.returncode}")
    return json.loads(output)


def run(server, load, seconds=None):
    with started(server, load, seconds) as process:
        return figures(process)
