"""The commands and the shorthand that suites are written in."""

from .model import Load, Row, Target

GET = "GET key:{key}"
SET = "SET key:{key} {value}"
SET_TTL = SET + " EX 86400"
HSET_SMALL = "HSET key:{key} " + " ".join(f"field{n} {{value}}" for n in range(10))
HSET_LARGE = "HSET hash f:{item} {value}"
HSET_TTL = "HSETEX hash EX 86400 FIELDS 1 f:{item} {value}"
SADD_LARGE = "SADD set m:{item}"
ZADD_LARGE = "ZADD zset {item} m:{item}"


def at_least(ratio):
    return Target(ratio, at_least=True)


def at_most(ratio):
    return Target(ratio, at_least=False)


def limit(figure):
    return Target(figure, at_least=False, absolute=True)


def on_peers(*cases, peers=("redis", "valkey")):
    return tuple((peer, case) for case in cases for peer in peers)


def compare(name, case, target, **options):
    return Row(name, case, on_peers(case), target, **options)


def scaled(count, scale, floor=1):
    return max(floor, round(count * scale))


def fill(command, keys=1, items=1, **options):
    """Sends the command once for every key and item."""
    return Load(command, keys, items, requests=keys * items, order="sequential", connections=8, **options)
