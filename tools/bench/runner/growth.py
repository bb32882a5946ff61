"""Very many keys and items, and long churn: what a command costs, how long a worker is held, and memory."""

import random
import time
from dataclasses import dataclass

from . import generator, system
from .measures import Throughput, settled
from .model import MB, Case, Failure, Load, Row, Setup, Suite
from .rows import GET, HSET_LARGE, HSET_SMALL, SADD_LARGE, SET, ZADD_LARGE, fill, limit, scaled

HELD = limit(5000)
HOT = 1000  # So few keys or items stay in the processor's cache.


def _longest_turn(server):
    return {"max_us": int(server.info("stats")["longest_turn_cpu_usec"])}


@dataclass(frozen=True)
class TurnsDuring:
    load: Load

    def __call__(self, server):
        server.call("CONFIG RESETSTAT")
        generator.run(server, self.load)
        return _longest_turn(server)


@dataclass(frozen=True)
class TurnsUntilEmpty:
    """From `command` until the data's memory has been freed."""

    command: str

    def __call__(self, server):
        server.call("CONFIG RESETSTAT")
        server.call(self.command)
        for _ in range(600):
            time.sleep(0.5)
            if int(server.info("memory")["used_memory"]) < 16 * MB and server.call("DBSIZE") == "0":
                return _longest_turn(server)
        raise Failure("the data was not freed")


@dataclass(frozen=True)
class MassExpiry:
    """Loads keys that all end in the same millisecond."""

    keys: int

    def __call__(self, server):
        deadline = time.time() + 2 + self.keys / 450_000
        generator.run(server, fill(f"{SET} PXAT {int(deadline * 1000)}", self.keys))
        if time.time() > deadline:
            raise Failure("the keys were not loaded before their deadline")
        return TurnsUntilEmpty("PING")(server)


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

    def add(name, millions, load_of, commands, ending):
        small, large = (load_of(scaled(count * 1_000_000, scale)) for count in (1, millions))
        what = f"{millions} M {name}"
        for command in commands:
            for which, most in (("any", large.requests), (f"{HOT:,}", HOT)):
                before, after = (Case(Setup(preload=(data,)), Throughput(
                    Load(command, min(data.keys, most), min(data.items, most), data.value_size)))
                    for data in (small, large))
                rows.append(Row(f"{command.split()[0]} of {which} of {what}, against 1 M", after, (("cairn", before),),
                                figure="cpu_ns"))
        rows.append(Row(f"longest turn: {ending.split()[0]} of {what}",
                        Case(Setup(preload=(large,)), TurnsUntilEmpty(ending)), (), HELD, "max_us"))
        rows.append(Row(f"longest turn: growing to {what}", Case(Setup(), TurnsDuring(large)), (),
                        HELD, "max_us"))

    add("keys", 50, lambda keys: fill(SET, keys), (GET, SET), "FLUSHALL")
    add("hash fields", 10, lambda count: fill(HSET_LARGE, 1, count, value_size=16), ("HGET hash f:{item}", HSET_LARGE),
        "DEL hash")
    add("set members", 10, lambda count: fill(SADD_LARGE, 1, count), ("SISMEMBER set m:{item}",), "DEL set")
    add("sorted set members", 10, lambda count: fill(ZADD_LARGE, 1, count),
        ("ZSCORE zset m:{item}", "ZINCRBY zset 1000 m:{item}"), "DEL zset")
    expiry = Case(Setup(), MassExpiry(scaled(50_000_000, scale)))
    return Suite((*rows, Row("longest turn: 50 M keys expire at once", expiry, (), HELD, "max_us")))


def churn(scale):
    case = Case(Setup(), Churn(1_000_000, scaled(360, scale)))
    return Suite((Row("resident memory after an hour of churn, over a fresh load", case, (), limit(1.3), "times_fresh"),))
