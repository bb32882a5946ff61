"""SORT, on keys of its own, so that most elements are numbers and most patterns find something."""

from ..draw import Key
from ..family import Family, step

family = Family()

_PATTERNS = ["weight:*", "record:*->rank", "record:*->none", "record:*", "weight:*->", "#", "fixed"]


def _source(d, kind):
    return Key(b"sorted-%b:%d" % (kind, d.randrange(3)))


@family.sequence(weight=3)
def _fill(d, _):
    element = d.randrange(30)
    weight = d.real() if d.chance(0.02) else d.randint(-9, 9)
    return [
        d.one(
            step("RPUSH", _source(d, b"list"), element if d.chance(0.98) else d.real()),
            step("SADD", _source(d, b"set"), element),
            step("ZADD", _source(d, b"zset"), d.randrange(9), element),
            step("SET", Key(b"weight:%d" % element), weight),
            step("HSET", Key(b"record:%d" % element), "rank", weight),
        )
    ]


def _options(d, k):
    by = d.maybe("BY", d.choice(_PATTERNS))
    # Redis leaves the order of equal strings open, so only the elements are compared as strings.
    alpha = d.maybe("ALPHA") if not by and not k.startswith(b"sorted-list") else []
    gets = d.maybe(d.several(lambda: ["GET", d.choice(_PATTERNS)], 2))
    limit = d.maybe("LIMIT", d.count(k), d.count(k))
    return d.shuffled(by, alpha, gets, limit, d.maybe(d.one("ASC", "DESC")))


def _sort(d, _):
    k = _source(d, d.one(b"list", b"set", b"zset"))
    return [k, _options(d, k)]


family.command("SORT SORT_RO", _sort)
family.command("SORT", lambda d, k: [_sort(d, k), "STORE", d.result_key()], 0.5, damage=False)
