"""The vocabulary of the suites. Everything is immutable, so rows that need the same run share it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Optional, Union

MB = 1 << 20


class Failure(Exception):
    """A measurement could not be taken."""


@dataclass(frozen=True)
class Environment:
    build: Path
    peers: Path
    server_core: int
    load_core: int
    seconds: float
    io_backend: str
    cgroup: Optional[Path]  # Where memory limits can be made, if anywhere.


@dataclass(frozen=True)
class Load:
    """One run of cairn-bench; each field is the flag of the same name, which a tuple repeats."""

    command: Union[str, tuple[str, ...]]
    keys: int = 1
    items: int = 1
    value_size: int = 32
    pipeline: int = 32
    connections: int = 50
    order: str = "uniform"
    seed: int = 42
    requests: int = 0
    warmup: int = 0
    weights: str = ""
    setup: str = ""
    on_miss: str = ""
    scan: int = 0
    probe: str = ""
    probe_setup: str = ""
    probes: int = 1
    resp3: bool = False
    allow_errors: bool = False


@dataclass(frozen=True)
class Setup:
    """A server's settings and first contents."""

    fsync: Optional[str] = None  # None turns persistence off.
    auto_rewrite: bool = False  # Whether Redis and Valkey rewrite their log by themselves.
    maxmemory: int = 0
    policy: str = "noeviction"
    memory_limit: int = 0  # For the process and its page cache together.
    tls: bool = False  # Whether the load generator speaks it.
    io_backend: Optional[str] = None  # Cairn's, in place of the environment's.
    commands: tuple[str, ...] = ()
    preload: tuple[Load, ...] = ()


@dataclass(frozen=True)
class Case:
    setup: Setup
    measure: object  # One of `measures`: called with a server, it returns figures by name.


@dataclass(frozen=True)
class Target:
    bound: float
    at_least: bool
    absolute: bool = False  # Bounds Cairn's own figure, not its ratio to the best baseline.

    def met_by(self, value):
        return value >= self.bound if self.at_least else value <= self.bound


@dataclass(frozen=True)
class Row:
    name: str
    case: Case
    baselines: tuple[tuple[str, Case], ...]  # Server and case.
    target: Optional[Target] = None
    figure: str = "ops"
    in_mean: bool = False

    def runs(self):
        return (("cairn", self.case), *self.baselines)


@dataclass(frozen=True)
class Suite:
    rows: tuple[Row, ...]
    mean_target: Optional[Target] = None  # For the geometric mean of the ratios of the rows `in_mean`.
