"""List commands. The blocking ones wait a millisecond."""

from ..family import Family, step

family = Family("list")
family.dump = lambda redis, key: [step("LRANGE", key, 0, -1)]


def _end(d):
    return d.one("LEFT", "RIGHT")


def _keys(d):
    return d.several(lambda: d.key("list"), 3)


def _move(d, k):
    return [k, d.key("list"), _end(d), _end(d)]


def _multi_pop(d, k):
    keys = _keys(d)
    return [len(keys), keys, _end(d), d.maybe("COUNT", d.count(k))]


def _position(d, k):
    rank = d.maybe("RANK", d.integer(-3, 3))
    limits = [d.maybe(name, d.count(k)) for name in ("COUNT", "MAXLEN")]
    return [k, d.item(k), d.shuffled(rank, *limits)]


def _trim(d, k):
    if d.chance(0.3):
        return [k, d.index(k), d.index(k)]
    reach = 300 if d.grows(k) else 2
    return [k, d.randint(0, reach), -1 - d.randint(0, reach)]


family.command("LPUSH RPUSH", lambda d, k: [k, d.items(k)], weight=4)
family.command("LPUSHX RPUSHX", lambda d, k: [k, d.items(k)])
family.command("LPOP RPOP", lambda d, k: [k, d.maybe(d.count(k))], weight=1.5)
family.command("LLEN")
family.command("LRANGE", lambda d, k: [k, d.index(k), d.index(k)], weight=3)
family.command("LINDEX", lambda d, k: [k, d.index(k)], weight=2)
family.command("LSET", lambda d, k: [k, d.index(k), d.item(k)], weight=2)
family.command("LINSERT", lambda d, k: [k, d.one("BEFORE", "AFTER"), d.item(k), d.item(k)], 3)
family.command("LREM", lambda d, k: [k, d.integer(-2, 2), d.item(k)], weight=2)
family.command("LTRIM", _trim)
family.command("LPOS", _position, weight=2)
family.command("LMOVE", _move)
family.command("RPOPLPUSH", lambda d, k: [k, d.key("list")])
family.command("LMPOP", _multi_pop)
family.command("BLPOP BRPOP", lambda d, k: [_keys(d), d.timeout()], 0.3, damage=False)
family.command("BLMOVE", lambda d, k: [_move(d, k), d.timeout()], 0.3, damage=False)
family.command("BRPOPLPUSH", lambda d, k: [k, d.key("list"), d.timeout()], 0.3, damage=False)
family.command("BLMPOP", lambda d, k: [d.timeout(), _multi_pop(d, k)], 0.3, damage=False)
