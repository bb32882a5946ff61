"""Sorted set commands. Those that go by name have keys of their own, where all scores are equal."""

from .. import normalise
from ..checks import Check, Sample, Scan
from ..draw import Key
from ..family import Family, step

_SCORED = Check(normalise.unsigned_zeros)

family = Family("zset")
family.dump = lambda redis, key: [step("ZRANGE", key, 0, -1, "WITHSCORES", check=_SCORED)]


def _command(names, arguments, weight=1, damage=True):
    family.command(names, arguments, weight, _SCORED, damage)


def _range(d, k):
    return [k, [d.one("-inf", "+inf", d.real(), f"({d.integer()}") for _ in range(2)]]


def _ranks(d, k):
    return [k, d.index(k), d.index(k)]


def _limit(d, k):
    return d.maybe("LIMIT", d.count(k), d.count(k))


def _keys(d):
    keys = d.several(lambda: d.key(d.one("zset", "zset", "zset", "set")), 3)
    return [len(keys), keys]


def _add(d, k):
    members = d.items(k)
    score = d.real if len(members) < 10 else lambda: d.randrange(100)
    flags = [d.maybe(flag, probability=0.1) for flag in ("NX", "XX", "GT", "LT", "CH", "INCR")]
    return [k, flags, [[score(), member] for member in members]]


def _combine(d, _):
    count, keys = _keys(d)
    weights = d.maybe("WEIGHTS", [d.one(d.real(), 0, 2, -1, "inf") for _ in keys])
    aggregate = d.maybe("AGGREGATE", d.one("SUM", "MIN", "MAX", "COUNT"))
    return [count, keys, d.shuffled(weights, aggregate)]


def _any_range(d, k):
    by_score = [_range(d, k), d.shuffled("BYSCORE", d.maybe("REV"), _limit(d, k))]
    return d.one(by_score, [_ranks(d, k), d.maybe("REV")])


def _pop_many(d, k):
    return [_keys(d), d.one("MIN", "MAX"), d.maybe("COUNT", d.count(k))]


def _scored(arguments):
    return lambda d, k: [arguments(d, k), d.maybe("WITHSCORES")]


_command("ZADD", _add, weight=12)
_command("ZINCRBY", lambda d, k: [k, d.real(), d.item(k)])
_command("ZCARD", lambda d, k: [k])
_command("ZSCORE", lambda d, k: [k, d.item(k)])
_command("ZREM ZMSCORE", lambda d, k: [k, d.items(k)])
_command("ZRANK ZREVRANK", lambda d, k: [k, d.item(k), d.maybe("WITHSCORE")])
_command("ZRANGE", _scored(_any_range), weight=2)
_command("ZREVRANGE", _scored(_ranks))
_command("ZRANGEBYSCORE ZREVRANGEBYSCORE", _scored(lambda d, k: [_range(d, k), _limit(d, k)]))
_command("ZCOUNT ZREMRANGEBYSCORE", _range, weight=0.5)
_command("ZREMRANGEBYRANK", _ranks, weight=0.5)
_command("ZRANGESTORE", lambda d, k: [d.key("zset"), _any_range(d, k)], weight=0.5)
_command("ZPOPMIN ZPOPMAX", lambda d, k: [k, d.maybe(d.count(k))], weight=0.5)
_command("ZMPOP", _pop_many, weight=0.5)
_command("BZMPOP", lambda d, k: [d.timeout(), _pop_many(d, k)], weight=0.2, damage=False)
_command("BZPOPMIN BZPOPMAX", lambda d, k: [_keys(d)[1], d.timeout()], weight=0.2, damage=False)
_command("ZUNION ZINTER", _scored(_combine), weight=0.5)
_command("ZUNIONSTORE ZINTERSTORE", lambda d, k: [k, _combine(d, k)], weight=0.4)
_command("ZDIFF", _scored(lambda d, k: _keys(d)), weight=0.5)
_command("ZDIFFSTORE", lambda d, k: [k, _keys(d)], weight=0.4)
_command("ZINTERCARD", lambda d, k: [_keys(d), d.maybe("LIMIT", d.count(k))], weight=0.5)


class _Members(Sample):
    def questions(self, command, reply):
        return [step("ZRANGE", command[1], 0, -1).command, command]


class _ScoredScan(Scan):
    """Redis gives the scores of a large set with 17 digits here, so they count as numbers."""

    def __init__(self):
        super().__init__(cursor_at=2, width=2)
        self.normaliser = lambda reply: normalise.by_value(normalise.unordered_pairs(reply))


family.command(
    "ZRANDMEMBER",
    lambda d, k: [k, d.maybe(d.small_integer(-30, 300), probability=0.8)],
    weight=0.5,
    check=_Members(),
    damage=False,
)
family.command("ZSCAN", lambda d, k: [k, 0, d.scan_options()], 0.3, _ScoredScan(), damage=False)


def _by_name(names, arguments, weight):
    _command(names, lambda d, _: arguments(d, Key(b"names:%d" % d.randrange(3))), weight, False)


def _name_range(d, k):
    bounds = [d.one(b"[", b"[", b"(", b"(", b"x") + d.item(k) for _ in range(2)]
    return [k, [d.one("-", "+") if d.chance(0.3) else bound for bound in bounds]]


_by_name("ZADD", lambda d, k: [k, [[7, member] for member in d.items(k)]], 3)
_by_name("ZRANGEBYLEX ZREVRANGEBYLEX", lambda d, k: [_name_range(d, k), _limit(d, k)], 0.5)
_by_name("ZRANGE", lambda d, k: [_name_range(d, k), "BYLEX", d.maybe("REV"), _limit(d, k)], 0.5)
_by_name("ZLEXCOUNT ZREMRANGEBYLEX", _name_range, 0.3)
