"""Set commands."""

from .. import normalise
from ..checks import UNORDERED, CollectionScan, OrderedWhileSmall, RandomPop, Sample
from ..family import Family, step

_MEMBERS = OrderedWhileSmall(normalise.unordered)

family = Family("set")
family.dump = lambda redis, key: [step("SMEMBERS", key, check=_MEMBERS)]


def _keys(d):
    return d.several(lambda: d.key("set"), 3)


def _intersection_size(d, k):
    keys = _keys(d)
    return [len(keys), keys, d.maybe("LIMIT", d.count(k))]


family.command("SADD", lambda d, k: [k, d.items(k)], weight=8)
family.command("SREM SMISMEMBER", lambda d, k: [k, d.items(k)], weight=2)
family.command("SISMEMBER", lambda d, k: [k, d.item(k)])
family.command("SCARD")
family.command("SMEMBERS", check=_MEMBERS, weight=3)
family.command("SMOVE", lambda d, k: [k, d.key("set"), d.item(k)], weight=2)
family.command("SINTER SUNION SDIFF", lambda d, k: _keys(d), check=UNORDERED, weight=0.7)
family.command("SINTERCARD", _intersection_size)
family.command(
    "SINTERSTORE SUNIONSTORE SDIFFSTORE", lambda d, k: [d.result_key(), _keys(d)], damage=False
)
family.command("SPOP", lambda d, k: [k, d.maybe(d.count(k))], check=RandomPop("SMEMBERS", "SREM"))
family.command(
    "SRANDMEMBER",
    lambda d, k: [k, d.maybe(d.small_integer(-30, 300), probability=0.8)],
    check=Sample("SMEMBERS"),
    damage=False,
)
family.command(
    "SSCAN", lambda d, k: [k, 0, d.scan_options()], 0.4, check=CollectionScan(), damage=False
)
