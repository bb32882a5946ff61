"""Commands on keys of any type, their deadlines, and databases."""

from ..checks import ROUNDED, UNORDERED, Sample, Scan
from ..family import Family, fix_deadline, step

family = Family()


def _copy(d, _):
    return [d.key_pair(), d.shuffled(d.maybe("DB", d.database()), d.maybe("REPLACE"))]


def _scan(d, _):
    return [0, d.scan_options(), d.maybe("TYPE", d.choice(d.types))]


family.command("DEL UNLINK EXISTS TOUCH", lambda d, k: d.several(d.key, 3), weight=0.7)
family.command("TYPE PERSIST EXPIRETIME PEXPIRETIME")
family.command("TTL PTTL", check=ROUNDED, weight=0.5)
family.command("EXPIREAT", lambda d, k: [k, d.deadline(1), d.condition(), d.condition()])
family.command("PEXPIREAT", lambda d, k: [k, d.deadline(1000), d.condition()])
family.command("RENAME RENAMENX", lambda d, k: d.key_pair(), damage=False)
family.command("COPY", _copy, damage=False)
family.command("MOVE", lambda d, k: [k, d.database()])
family.command("KEYS", lambda d, k: [d.pattern()], check=UNORDERED, weight=0.5)
family.command("SCAN", _scan, check=Scan(cursor_at=1), weight=0.3, damage=False)
family.command("RANDOMKEY", lambda d, k: [], check=Sample("KEYS", "*"), weight=0.3, damage=False)
family.command("DBSIZE", lambda d, k: [])
family.command("SELECT", lambda d, k: [d.database()], weight=0.3)
family.command("SWAPDB", lambda d, k: [d.database(), d.database()], weight=0.05)
family.command("FLUSHDB FLUSHALL", lambda d, k: d.maybe(d.one("SYNC", "ASYNC")), weight=0.005)


@family.sequence()
def _relative_deadline(d, _):
    k = d.key()
    name, per_second = d.one(("EXPIRE", 1), ("PEXPIRE", 1000))
    expire = step(name, k, d.lifetime(per_second), d.condition())
    return [expire, step("TTL", k, check=ROUNDED), fix_deadline(k)]
