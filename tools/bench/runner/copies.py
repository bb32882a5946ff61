"""Ways to measure data on the move: into a server, into a backup and to a replica."""

import functools
import os
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Optional

from . import generator, system
from .measures import Throughput, await_idle
from .model import Failure, Load, Setup
from .server import PATIENCE_SECONDS, running


def _time_until(is_done, what):
    start = time.monotonic()
    while not is_done():
        if time.monotonic() - start > PATIENCE_SECONDS:
            raise Failure(f"{what} did not end")
        time.sleep(0.01)
    return time.monotonic() - start


def _require_keys(server, expected):
    keys = int(server.call("DBSIZE"))
    if keys != expected:
        raise Failure(f"{keys} of {expected} keys arrived")


@functools.cache
def _dump_by_redis(loads, environment):
    """A folder that holds dump.rdb until this program ends."""
    folder = tempfile.TemporaryDirectory(prefix="bench-", dir=environment.build)
    with running("redis", Setup(), environment) as redis:
        for load in loads:
            generator.run(redis, load)
        redis.call("SAVE")
        shutil.move(redis.directory / "dump.rdb", folder.name)
    return folder


@dataclass(frozen=True)
class Import:
    """From starting beside a dump.rdb that Redis wrote until serving it."""

    loads: tuple[Load, ...]

    def __call__(self, server):
        server.kill()
        shutil.rmtree(server.directory)
        shutil.copytree(_dump_by_redis(self.loads, server.environment).name, server.directory)
        os.sync()
        start = time.monotonic()
        server.start()
        seconds = time.monotonic() - start
        _require_keys(server, sum(load.keys for load in self.loads))
        return {"seconds": seconds}


@dataclass(frozen=True)
class BesideBackups:
    """Throughput while full backups follow each other. cairn-admin shares the server's core."""

    load: Load

    def __call__(self, server):
        done = threading.Event()
        with ThreadPoolExecutor(1) as thread:
            backups = thread.submit(self._back_up, server, done)
            try:
                figures = Throughput(self.load)(server)
            finally:
                done.set()
            backups.result()
        return figures

    @staticmethod
    def _back_up(server, done):
        environment = server.environment
        while not done.is_set():
            with tempfile.TemporaryDirectory(prefix="bench-", dir=environment.build) as folder:
                command = [environment.build / "cairn-admin", "--port", server.port, "backup", Path(folder) / "backup"]
                ended = subprocess.run(system.pinned(environment.server_core, command), capture_output=True, text=True)
                if ended.returncode != 0:
                    raise Failure(ended.stderr.strip())


@contextmanager
def _second_server(primary, setup):
    await_idle(primary)
    environment = primary.environment
    with running(primary.name, setup, replace(environment, server_core=environment.load_core)) as server:
        yield server


def _synchronise(replica, primary, meanwhile=lambda: None):
    def is_up():
        meanwhile()
        return replica.info("replication")["master_link_status"] == "up"

    replica.call(f"REPLICAOF 127.0.0.1 {primary.port}")
    seconds = _time_until(is_up, "the first sync")
    _require_keys(replica, int(primary.call("DBSIZE")))
    return seconds


@dataclass(frozen=True)
class FirstSync:
    """From REPLICAOF until the replica serves the data. It runs on the load's core."""

    replica: Setup
    load: Optional[Load] = None

    def __call__(self, server):
        with _second_server(server, self.replica) as replica, ExitStack() as stack:
            resident = [system.resident_bytes(server.pid)]
            if self.load:
                stack.enter_context(generator.started(server, self.load, PATIENCE_SECONDS))
                seconds = _synchronise(replica, server, lambda: resident.append(system.resident_bytes(server.pid)))
            else:
                seconds = _synchronise(replica, server)
        return {"seconds": seconds, "growth": max(resident) / resident[0] - 1}


@dataclass(frozen=True)
class CatchUp:
    """The time that a primary takes for a load, over the time that its paused replica then takes."""

    replica: Setup
    load: Load

    def __call__(self, server):
        with _second_server(server, self.replica) as replica:
            _synchronise(replica, server)
            os.kill(replica.pid, signal.SIGSTOP)
            taken = generator.run(server, self.load)["seconds"]
            server.call("SET last write")
            os.kill(replica.pid, signal.SIGCONT)
            applied = _time_until(lambda: replica.call("EXISTS last") == "1", "catching up")
            server.call("DEL last")
        return {"times_primary": taken / applied}
