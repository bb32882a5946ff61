"""String commands."""

from ..checks import ROUNDED
from ..family import Family, fix_deadline, step

family = Family("string")
family.dump = lambda redis, key: [step("GET", key)]

_KNOWN_VALUE = "hello"
_KNOWN_DIGEST = "9555e8555c62dcfd"


def _value(d, k):
    return _KNOWN_VALUE if d.chance(0.15) else d.value(k)


def _by_value(d, k):
    return [d.one("IFEQ", "IFNE"), d.one(_KNOWN_VALUE, d.value(k))]


def _by_digest(d):
    return [d.one("IFDEQ", "IFDNE"), d.one(_KNOWN_DIGEST, _KNOWN_DIGEST.upper(), "0" * 16)]


def _set(d, k, condition):
    return [k, _value(d, k), d.shuffled(condition, d.maybe("GET"), d.deadline_option("KEEPTTL"))]


def _pairs(d):
    return [[key, _value(d, key)] for key in d.several(lambda: d.key("string"))]


def _msetex(d, _):
    pairs = _pairs(d)
    # MSETEX stores a key that is already past its deadline; DBSIZE counts it until it is noticed.
    expiry = d.maybe(d.one(["EXAT", 4_102_444_800], ["PXAT", d.one(0, "x")], "KEEPTTL"))
    return [len(pairs), pairs, d.shuffled(d.maybe(d.one("NX", "XX")), expiry)]


def _increx(d, k):
    by, number = d.one(("BYINT", d.integer), ("BYFLOAT", d.real))
    expiry = d.deadline_option("PERSIST")
    options = d.shuffled(
        d.maybe(by, number(), probability=0.8),
        d.maybe("LBOUND", number()),
        d.maybe("UBOUND", number()),
        d.maybe("SATURATE"),
        expiry,
        d.maybe("ENX", probability=0.3 if expiry else 0.02),
    )
    return [k, options]


def _setrange(d, k):
    reach = 300_000 if d.grows(k) and d.chance(0.2) else 30
    return [k, d.small_integer(-1, reach) if d.chance(0.97) else 2**29 + 1, d.value(k)]


family.command("SET", lambda d, k: _set(d, k, d.maybe(d.one("NX", "XX", _by_value(d, k)))), 7)
# Redis answers twice to a SET with both GET and a malformed digest.
family.command("SET", lambda d, k: _set(d, k, _by_digest(d)), damage=False)
family.command("GET", weight=4)
family.command("GETDEL STRLEN DIGEST INCR DECR")
family.command("SETNX GETSET APPEND", lambda d, k: [k, _value(d, k)])
family.command("GETEX", lambda d, k: [k, d.deadline_option("PERSIST")])
family.command("DELEX", lambda d, k: [k, d.one([], _by_value(d, k), _by_digest(d))])
family.command("MGET", lambda d, k: d.several(lambda: d.key("string"), 8))
family.command("MSET MSETNX", lambda d, k: _pairs(d))
family.command("MSETEX", _msetex, damage=False)
family.command("INCRBY DECRBY", lambda d, k: [k, d.integer()])
family.command("INCRBYFLOAT", lambda d, k: [k, d.real()])
family.command("INCREX", _increx, weight=3)
family.command("GETRANGE SUBSTR", lambda d, k: [k, d.index(k), d.index(k)])
family.command("SETRANGE", _setrange, weight=2, damage=False)


@family.sequence(weight=2)
def _relative_deadline(d, _):
    k = d.key("string")
    write = d.one(
        step("SETEX", k, d.lifetime(1), d.value(k)),
        step("PSETEX", k, d.lifetime(1000), d.value(k)),
        step("SET", k, d.value(k), d.lifetime_option()),
        step("MSETEX", 1, k, d.value(k), d.lifetime_option()),
        step("GETEX", k, d.lifetime_option()),
        step("INCREX", k, d.lifetime_option(), d.maybe("ENX")),
    )
    return [write, step("TTL", k, check=ROUNDED), fix_deadline(k)]


@family.sequence()
def _lcs(d, _):
    # The cost is the product of the lengths, so both strings are set just before.
    a, b = d.key("string"), d.key("string")
    texts = ["".join(d.choices("abc", k=d.randrange(40))) for _ in range(2)]
    options = d.shuffled(
        d.maybe("LEN", probability=0.2),
        d.maybe("IDX"),
        d.maybe("WITHMATCHLEN"),
        d.maybe("MINMATCHLEN", d.integer(-1, 4)),
    )
    return [step("MSET", a, texts[0], b, texts[1]), step("LCS", a, b, options)]
