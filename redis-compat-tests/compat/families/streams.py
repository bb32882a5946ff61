"""Stream commands. No id comes from the clock, and an idle time is either none or too long."""

from ..checks import Check
from ..family import Family, step
from ..resp import Reply

_NEVER_IDLE = 10**15
_ODD_IDS = ["0", "1", "2", "0-0", "1-", "-1", "x", "+", "-", "1-1-1", "01-+2", f"1-{2**64}"]
_HIDDEN = Reply(":", b"0")
_UNSTEADY_FIELDS = b"radix-tree-keys radix-tree-nodes seen-time active-time idle inactive".split()


def _hide_times(reply: Reply) -> Reply:
    """Hides XINFO's clock and tree fields, and the time before a count of deliveries."""
    if not reply.is_aggregate:
        return reply
    items = [_hide_times(item) for item in reply.value]
    for i in range(1, len(items)):
        if items[i].kind == ":" and items[i - 1].value in _UNSTEADY_FIELDS:
            items[i] = _HIDDEN
    if [item.kind for item in items[-2:]] == [":", ":"]:
        items[-2] = _HIDDEN
    return Reply(reply.kind, items)


_TIMELESS = Check(_hide_times)
# For changes that break a WATCH in Cairn and not in Redis, which are kept away from transactions.
_UNWATCHED = Check(_hide_times)
_UNWATCHED.can_queue = False

family = Family("stream")
family.dump = lambda redis, key: [step("XINFO", "STREAM", key, "FULL", "COUNT", 0, check=_TIMELESS)]


def _id(d, k):
    if d.chance(0.03):
        return d.choice(_ODD_IDS)
    return f"1-{d.randrange(400 if d.grows(k) and d.chance(0.5) else 12)}"


def _ids(d, k):
    return d.several(lambda: _id(d, k))


def _counted_ids(d, k):
    ids = _ids(d, k)
    return ["IDS", len(ids), ids]


def _bound(d, k, end):
    return d.one(end, end, _id(d, k), "(" + _id(d, k))


def _group(d):
    return d.one("g", "g", "g", "g", "g2", "")


def _consumer(d):
    return d.one("c", "c", "c2", b"\xff")


def _references(d):
    return d.maybe(d.one("KEEPREF", "DELREF", "ACKED"), probability=0.6)


def _trim(d, k):
    by_length = ["MAXLEN", d.maybe("="), d.integer(0, 400 if d.grows(k) else 12)]
    references = _references(d)
    # Where MAXLEN with ACKED stops depends on Redis's nodes.
    by_id = references == ["ACKED"] or d.chance(0.4)
    return d.shuffled(["MINID", _id(d, k)] if by_id else by_length, references)


def _add(d, k):
    pairs = d.several(lambda: [d.one("f", "g", ""), d.one("v", 7, "", "x" * 300)], 2)
    options = [d.maybe("NOMKSTREAM", probability=0.1), d.maybe(_trim(d, k), probability=0.15)]
    return [k, options, "1-*" if d.chance(0.8) else _id(d, k), pairs]


def _sources(d, *special):
    keys = d.several(lambda: d.key("stream"), d.one(1, 1, 3))
    return ["STREAMS", keys, [d.one(_id(d, key), *special) for key in keys]]


def _read_group(d, k):
    claim = ["CLAIM", d.one(0, _NEVER_IDLE)]
    options = [d.maybe("COUNT", d.count(k)), d.maybe(d.one("NOACK", claim, ["BLOCK", 1]))]
    return ["GROUP", _group(d), _consumer(d), options, _sources(d, ">", ">", ">", "0")]


def _place(d, k):
    return [k, _group(d), d.one("0", "$", _id(d, k)), d.maybe("ENTRIESREAD", d.integer(-2, 9))]


def _claimant(d, k):
    return [k, _group(d), _consumer(d), d.one(0, 0, _NEVER_IDLE)]


def _claim(d, k):
    counts = [d.maybe("RETRYCOUNT", d.randint(-1, 5)), d.maybe("LASTID", _id(d, k))]
    return [_claimant(d, k), _ids(d, k), d.shuffled(d.maybe("FORCE"), d.maybe("JUSTID"), *counts)]


def _auto_claim(d, k):
    count = d.maybe("COUNT", d.small_integer(-1, 5))
    return [_claimant(d, k), _bound(d, k, "-"), count, d.maybe("JUSTID")]


def _release(d, k):
    options = [d.maybe("RETRYCOUNT", d.randint(-1, 5)), d.maybe("FORCE")]
    return [k, _group(d), d.one("SILENT", "FAIL", "FATAL"), _counted_ids(d, k), options]


def _pending(d, k):
    span = [_bound(d, k, "-"), _bound(d, k, "+"), d.count(k), d.maybe(_consumer(d))]
    return [k, _group(d), d.maybe(d.maybe("IDLE", d.one(0, _NEVER_IDLE)), span, probability=0.7)]


def _range(start, end):
    return lambda d, k: [k, _bound(d, k, start), _bound(d, k, end), d.maybe("COUNT", d.count(k))]


def _delete(d, k):
    return [k, _references(d), _counted_ids(d, k)]


def _acknowledge_and_delete(d, k):
    return [k, _group(d), _references(d), _counted_ids(d, k)]


def _set_id(d, k):
    added = d.maybe("ENTRIESADDED", d.randint(-1, 500))
    return [k, _id(d, k), added, d.maybe("MAXDELETEDID", _id(d, k))]


def _manage(d, k):
    member = [d.one("CREATECONSUMER", "DELCONSUMER"), k, _group(d), _consumer(d)]
    create = ["CREATE", _place(d, k), d.maybe("MKSTREAM")]
    return d.one(create, create, create, member, ["SETID", _place(d, k)], ["DESTROY", k, _group(d)])


def _describe(d, k):
    whole = ["STREAM", k, d.maybe("FULL", d.maybe("COUNT", d.count(k)))]
    return d.one(whole, ["GROUPS", k], ["CONSUMERS", k, _group(d)])


@family.sequence(0.3)
def _fill(d, _):
    key = d.key("stream")
    return [step("XADD", key, "1-*", "n", n) for n in range(150 if d.grows(key) else 5)]


family.command("XADD", _add, weight=8)
family.command("XLEN")
family.command("XRANGE", _range("-", "+"))
family.command("XREVRANGE", _range("+", "-"))
family.command("XDEL", lambda d, k: [k, _ids(d, k)], weight=0.5)
family.command("XDELEX", _delete, weight=0.5, check=_UNWATCHED)
family.command("XACKDEL", _acknowledge_and_delete, check=_UNWATCHED)
family.command("XTRIM", lambda d, k: [k, _trim(d, k)])
family.command("XSETID", _set_id, weight=0.3, check=_UNWATCHED)
family.command("XREAD", lambda d, k: [d.maybe("COUNT", d.count(k)), _sources(d, "$", "+")])
family.command("XREADGROUP", _read_group, weight=5, check=_UNWATCHED, damage=False)
family.command("XACK", lambda d, k: [k, _group(d), _ids(d, k)], check=_UNWATCHED)
family.command("XNACK", _release, check=_UNWATCHED)
family.command("XPENDING", _pending, weight=2, check=_TIMELESS, damage=False)
family.command("XCLAIM", _claim, check=_UNWATCHED, damage=False)
family.command("XAUTOCLAIM", _auto_claim, check=_UNWATCHED, damage=False)
family.command("XGROUP", _manage, weight=3, check=_UNWATCHED)
family.command("XINFO", _describe, weight=2, check=_TIMELESS)
