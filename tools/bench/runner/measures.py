"""Ways to measure a running server. Each is called with it and returns figures by name."""

import time
from dataclasses import dataclass, replace

from . import generator, system
from .model import MB, Failure, Load

KEY_SIZE = 16


def _data_bytes(load):
    return load.keys * (KEY_SIZE + load.value_size)


def _warm_up(server, load):
    # Another seed, or the measured run would begin with the very keys that were just cached.
    generator.run(server, replace(load, seed=load.seed + 1000), server.environment.seconds / 5)


def with_cpu(server, run):
    """The figures of `run`, and the server's CPU time for each of its commands."""
    before = system.cpu_seconds(server.pid)
    figures = run()
    return figures | {"cpu_ns": (system.cpu_seconds(server.pid) - before) / figures["commands"] * 1e9}


def _timed(server, load):
    figures = with_cpu(server, lambda: generator.run(server, load))
    return figures | {"queries": figures["requests"] / figures["seconds"]}


def _require_hits(figures):
    if figures["nulls"]:
        raise Failure(f"{figures['nulls']} replies were null, though every key was loaded")
    return figures


def settled(read):
    """The value of `read` once it has moved less than 1% in three seconds, or after half a minute."""
    value = read()
    for _ in range(10):
        time.sleep(3)
        previous, value = value, read()
        if abs(value - previous) <= previous / 100:
            break
    return value


def _is_saving(server):
    info = server.info("persistence")
    return "1" in (info.get(flag) for flag in
                   ("rdb_bgsave_in_progress", "aof_rewrite_in_progress", "aof_rewrite_scheduled"))


def await_idle(server):
    for _ in range(1200):
        if not _is_saving(server):
            return
        time.sleep(0.1)
    raise Failure("the server was still saving two minutes after loading")


@dataclass(frozen=True)
class Throughput:
    load: Load

    def __call__(self, server):
        _warm_up(server, self.load)
        return _require_hits(_timed(server, self.load))


@dataclass(frozen=True)
class Deliveries(Throughput):
    """Each command sends a message to every probe."""

    def __call__(self, server):
        figures = super().__call__(server)
        in_flight = 4 * self.load.connections * self.load.pipeline + figures["commands"] // 100  # When the load ends.
        if figures["probe"]["pushes"] < (figures["commands"] - in_flight) * self.load.probes:
            raise Failure("the subscribers did not get their messages")
        return figures


@dataclass(frozen=True)
class ProbeLatency:
    load: Load

    def __call__(self, server):
        _warm_up(server, self.load)
        return _require_hits(generator.run(server, self.load)["probe"])


@dataclass(frozen=True)
class Batch:
    """A counted number of requests, for a load that changes the size of the data or expects misses."""

    load: Load

    def __call__(self, server):
        return _timed(server, self.load)


@dataclass(frozen=True)
class Footprint:
    """Resident bytes that a load adds to an empty server, for each item or else each key accepted."""

    load: Load
    items: int = 0

    def __call__(self, server):
        empty = system.resident_bytes(server.pid)
        generator.run(server, self.load)
        added = settled(lambda: system.resident_bytes(server.pid)) - empty
        items = self.items or int(server.call("DBSIZE"))
        if items == 0:
            raise Failure("the server accepted no key")
        return {"bytes_each": added / items}


@dataclass(frozen=True)
class BytesWritten:
    load: Load

    def __call__(self, server):
        before = system.bytes_written(server.pid)
        generator.run(server, self.load)
        written = settled(lambda: system.bytes_written(server.pid)) - before
        return {"times_data": written / _data_bytes(self.load)}


@dataclass(frozen=True)
class ColdReads:
    load: Load
    maxmemory: int

    def __call__(self, server):
        settled(lambda: system.bytes_written(server.pid))  # Compaction would compete for the disk.
        _warm_up(server, self.load)
        bytes_before, reads_before = system.bytes_read(server.pid), system.device_reads(server.directory)
        figures = _require_hits(_timed(server, self.load))
        figures["bytes_each"] = (system.bytes_read(server.pid) - bytes_before) / figures["commands"]
        if reads_before is not None:
            reads = system.device_reads(server.directory) - reads_before
            figures["reads_each"] = reads / figures["commands"]
        return figures | {"times_maxmemory": system.peak_resident_bytes(server.pid) / self.maxmemory}


@dataclass(frozen=True)
class OverwriteAndCrash:
    """Overwrites without pause across a BGSAVE and a BGREWRITEAOF, then restarts after kill -9."""

    load: Load

    def __call__(self, server):
        await_idle(server)
        resident = system.resident_bytes(server.pid)
        figures, peak_resident, peak_disk = self._overwrite(server)
        return figures | {
            "growth": peak_resident / resident - 1,
            "times_data": max(0, peak_disk - 256 * MB) / _data_bytes(self.load),
            "restart_seconds": self._crash(server),
        }

    def _overwrite(self, server):
        # Each with the error that it gets when an automatic rewrite has just begun.
        steps = [("BGSAVE", "child process"), ("BGREWRITEAOF", "in progress")]
        finished = False
        peak_resident = peak_disk = 0
        with generator.started(server, self.load, 10 * server.environment.seconds) as process:
            while process.poll() is None:
                time.sleep(0.25)
                peak_resident = max(peak_resident, system.resident_bytes(server.pid))
                peak_disk = max(peak_disk, system.disk_bytes(server.directory))
                if not finished and not _is_saving(server):
                    finished = not steps
                    if steps:
                        server.call_until_accepted(*steps.pop(0))
            figures = generator.figures(process)
        if not finished:
            raise Failure("the load ended before BGSAVE and BGREWRITEAOF did; raise --seconds")
        return figures, peak_resident, peak_disk

    def _crash(self, server):
        server.kill()
        start = time.monotonic()
        server.start()
        seconds = time.monotonic() - start
        keys = int(server.call("DBSIZE"))
        if keys != self.load.keys:
            raise Failure(f"{keys} of {self.load.keys} keys came back after kill -9")
        return seconds
