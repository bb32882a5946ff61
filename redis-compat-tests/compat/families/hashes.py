"""Hash commands, with the deadlines of fields."""

from .. import normalise
from ..checks import ROUNDED, CollectionScan, OrderedWhileSmall, Sample
from ..draw import FAR_SECONDS, Key
from ..family import Family, step

_PAIRS = OrderedWhileSmall(normalise.unordered_pairs)

family = Family("hash")


def _dump(redis, key):
    fields = sorted(field.value for field in redis.call("HKEYS", key).value)
    return [step("HGETALL", key, check=_PAIRS), step("HPEXPIRETIME", key, _counted(fields))]


family.dump = _dump


def _counted(fields):
    return ["FIELDS", len(fields), fields]


def _fields(d, k):
    return _counted(d.items(k))


def _pairs(d, k):
    fields = d.items(k)
    return [[field, d.value(k) if len(fields) < 10 else d.randrange(1000)] for field in fields]


def _timed(names, arguments, **options):
    """Field deadlines spare half of the keys: a hash that had one no longer has a fixed order."""

    def on_timed_key(d, k):
        while k.endswith((b":1", b":3", b":6", b":7")):
            k = d.key("hash")
        return arguments(d, k)

    family.command(names, on_timed_key, **options)


def _hsetex(d, k):
    condition = d.maybe(d.one("FNX", "FXX"))
    return [k, d.shuffled(condition, d.deadline_option("KEEPTTL"), _counted(_pairs(d, k)))]


def _sample(d, k):
    return [k, d.small_integer(-30, 300)]


def _scan(d, k):
    return [k, 0, d.scan_options()]


family.command("HSET", lambda d, k: [k, _pairs(d, k)], weight=7)
family.command("HMSET", lambda d, k: [k, _pairs(d, k)])
family.command("HSETNX", lambda d, k: [k, d.item(k), d.value(k)])
family.command("HGET HEXISTS HSTRLEN", lambda d, k: [k, d.item(k)])
family.command("HMGET HDEL", lambda d, k: [k, d.items(k)], weight=2)
family.command("HLEN")
family.command("HGETALL", check=_PAIRS, weight=2)
family.command("HKEYS HVALS", check=OrderedWhileSmall(normalise.unordered), weight=0.5)
family.command("HINCRBY", lambda d, k: [k, d.item(k), d.integer()])
family.command("HINCRBYFLOAT", lambda d, k: [k, d.item(k), d.real()])
family.command("HGETDEL", lambda d, k: [k, _fields(d, k)])
family.command("HRANDFIELD", weight=0.3, check=Sample("HKEYS"), damage=False)
family.command("HRANDFIELD", _sample, weight=0.3, check=Sample("HKEYS"), damage=False)
family.command(
    "HRANDFIELD",
    lambda d, k: [_sample(d, k), "WITHVALUES"],
    weight=0.3,
    check=Sample("HGETALL", width=2),
    damage=False,
)
family.command("HSCAN", _scan, weight=0.3, check=CollectionScan(width=2), damage=False)
family.command(
    "HSCAN", lambda d, k: [_scan(d, k), "NOVALUES"], 0.1, check=CollectionScan(), damage=False
)

_timed("HEXPIREAT", lambda d, k: [k, d.deadline(1), d.condition(), _fields(d, k)], weight=2)
_timed("HPEXPIREAT", lambda d, k: [k, d.deadline(1000), d.condition(), _fields(d, k)], weight=2)
_timed("HPERSIST HEXPIRETIME HPEXPIRETIME", lambda d, k: [k, _fields(d, k)])
_timed("HTTL HPTTL", lambda d, k: [k, _fields(d, k)], weight=0.5, check=ROUNDED)
_timed("HGETEX", lambda d, k: [k, d.deadline_option("PERSIST"), _fields(d, k)], weight=2)
_timed("HSETEX", _hsetex, weight=3)


@family.sequence()
def _relative_deadline(d, _):
    k = Key(b"hash:%d" % d.one(0, 2, 4, 5))
    pairs = _pairs(d, k)
    fields = _counted([field for field, _ in pairs])
    write = d.one(
        step("HEXPIRE", k, d.lifetime(1), d.maybe(d.one("NX", "XX", "GT")), fields),
        step("HPEXPIRE", k, d.lifetime(1000), d.maybe(d.one("NX", "XX", "GT")), fields),
        step("HGETEX", k, d.lifetime_option(), fields),
        step("HSETEX", k, d.lifetime_option(), _counted(pairs)),
    )
    fix = step("HEXPIREAT", k, FAR_SECONDS, "XX", fields)
    return [write, step("HTTL", k, fields, check=ROUNDED), fix]
