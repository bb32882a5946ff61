"""The search suite's measures, which run cairn-search-bench."""

import json
import subprocess
import time
from dataclasses import dataclass

from . import system
from .model import Failure


def _run(server, core, **flags):
    environment = server.environment
    program = environment.build / "cairn-search-bench"
    if not program.exists():
        raise Failure(f"{program} is missing: run make bench")
    words = [f"--{flag}={value}" for flag, value in (flags | {"seconds": environment.seconds}).items()]
    run = subprocess.run(system.pinned(core, [program, *words]), capture_output=True, text=True, check=False)
    if run.returncode != 0:
        raise Failure(run.stderr.strip() or f"{program.name} ended with status {run.returncode}")
    return json.loads(run.stdout)


def _against_server(server, count, **flags):
    before = int(server.info("memory")["used_memory"])
    figures = _run(server, server.environment.load_core, port=server.port, count=count, **flags)
    time.sleep(0.5)  # Vectors that were read for re-ranking go back to disk.
    return figures | {"bytes_each": (int(server.info("memory")["used_memory"]) - before) / count}


@dataclass(frozen=True)
class VectorSearch:
    data: str
    count: int
    layout: str = ""  # Of a named index. Without one, a vector set with default options.

    def __call__(self, server):
        return _against_server(server, self.count, data=self.data, layout=self.layout)


@dataclass(frozen=True)
class TextSearch:
    count: int

    def __call__(self, server):
        figures = _against_server(server, self.count, data="text")
        xapian = _run(server, server.environment.server_core, data="text", count=self.count,
                      xapian=server.directory.parent / "xapian")
        return figures | {"xapian_queries": xapian["queries"],
                          "times_xapian": figures["queries"] / xapian["queries"]}
