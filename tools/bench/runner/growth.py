"""Very many keys and items, and long churn: what a command costs, how long a worker is held, and memory."""

import random
import time
from dataclasses import dataclass, replace

from . import generator, system
from .measures import Throughput, settled
from .model import MB, Case, Failure, Load, Row, Setup, Suite
from .rows import GET, HSET_LARGE, HSET_SMALL, SADD_LARGE, SET, ZADD_LARGE, fill, limit, scaled

PING = Load("PING", pipeline=1, connections=1)
HELD = limit(5000)


@dataclass(frozen=True)
class PingDuring:
    load: Load

    def __call__(self, server):
        return generator.run(server, replace(self.load, probe="PING"))["probe"]


@dataclass(frozen=True)
class PingUntilEmpty:
    """The longest PING from just before `command`, if any, until the data's memory has been freed."""

    command: str = ""

    def __call__(self, server):
        longest = 0
        for round_number in range(100):
            with generator.started(server, PING, seconds=2) as process:
                time.sleep(0.2)
                if self.command and round_number == 0:
                    server.call(self.command)
                longest = max(longest, generator.figures(process)["max_us"])
            if int(server.info("memory")["used_memory"]) < 64 * MB and server.call("DBSIZE") == "0":
                return {"max_us": longest}
        raise Failure("the data was not freed")


@dataclass(frozen=True)
class MassExpiry:
    """Loads keys that all end in the same millisecond."""

    keys: int

    def __call__(self, server):
        deadline = time.time() + 2 + self.keys / 500_000
        generator.run(server, fill(f"{SET} PXAT {int(deadline * 1000)}", self.keys))
        if time.time() > deadline - 0.5:
            raise Failure("the keys were not loaded before their deadline")
        time.sleep(deadline - 0.5 - time.time())
        return PingUntilEmpty()(server)


@dataclass(frozen=True)
class Churn:
    """Rounds of overwrites and deletes, each with another size of value; then the same data, freshly loaded."""

    keys: int
    rounds: int
    SECONDS_A_ROUND = 10

    def __call__(self, server):
        sizes = random.Random(42)
        commands = (SET, HSET_SMALL.replace("key:", "hash:"), "DEL key:{key} hash:{key}")
        for round_number in range(self.rounds):
            ends = time.monotonic() + self.SECONDS_A_ROUND
            generator.run(server, Load(commands, self.keys, value_size=round(2 ** sizes.uniform(4, 10)),
                                       weights="80,5,15", requests=self.keys, seed=round_number))
            time.sleep(max(0, ends - time.monotonic()))
        churned = system.resident_bytes(server.pid)
        keys = server.call("DBSIZE")
        server.call("SAVE")
        server.kill()
        server.start()
        if server.call("DBSIZE") != keys:
            raise Failure("the fresh load has other keys")
        return {"times_fresh": churned / settled(lambda: system.resident_bytes(server.pid))}


def growth(scale):
    rows = []

    def add(name, sizes, load_of, commands, ending):
        small, large = (load_of(scaled(size, scale)) for size in sizes)
        what = f"{sizes[1] // 1_000_000} M {name}"
        for command in commands:
            before, after = (Case(Setup(preload=(data,)), Throughput(Load(command, data.keys, data.items, data.value_size)))
                             for data in (small, large))
            rows.append(Row(f"{command.split()[0]}, {what}, against {sizes[0] // 1_000_000} M", after,
                            (("cairn", before),), figure="cpu_ns"))
        rows.append(Row(f"longest PING: {ending.split()[0]} of {what}",
                        Case(Setup(preload=(large,)), PingUntilEmpty(ending)), (), HELD, "max_us"))
        rows.append(Row(f"longest PING: growing to {what}", Case(Setup(), PingDuring(large)), (), HELD, "max_us"))

    add("keys", (1_000_000, 50_000_000), lambda keys: fill(SET, keys), (GET, SET), "FLUSHALL")
    items = (1_000_000, 10_000_000)
    add("hash fields", items, lambda count: fill(HSET_LARGE, 1, count, value_size=16),
        ("HGET hash f:{item}", HSET_LARGE), "DEL hash")
    add("set members", items, lambda count: fill(SADD_LARGE, 1, count), ("SISMEMBER set m:{item}",), "DEL set")
    add("sorted set members", items, lambda count: fill(ZADD_LARGE, 1, count),
        ("ZSCORE zset m:{item}", "ZINCRBY zset 1000 m:{item}"), "DEL zset")
    return Suite((
        *rows,
        Row("longest PING: 50 M keys expire at once", Case(Setup(), MassExpiry(scaled(50_000_000, scale))), (), HELD,
            "max_us"),
        Row("longest PING: an idle server", Case(Setup(), PingUntilEmpty()), (), None, "max_us"),
    ))


def churn(scale):
    case = Case(Setup(), Churn(1_000_000, scaled(360, scale)))
    return Suite((Row("resident memory after an hour of churn, over a fresh load", case, (), limit(1.3), "times_fresh"),))
