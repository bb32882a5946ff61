"""Bitmap commands, on the keys that the string commands use."""

from ..family import Family

family = Family()


def _key(d):
    return d.key("string")


def _offset(d, k):
    return d.integer(-1, 100_000 if d.grows(k) and d.chance(0.2) else 100)


def _range(d, k):
    words = [d.index(k), d.integer(-70, 70), d.one("BYTE", "BIT", "bit")]
    return words[: d.randint(0, 3)]


def _field(d, k):
    width = d.one(1, 2, 7, 8, 9, 31, 32, 62, 63, 64, d.randint(0, 65))
    return [f"{d.one('i', 'u')}{width}", d.one(_offset(d, k), f"#{d.randint(-1, 9)}")]


def _field_step(d, k):
    value = d.one(d.integer(-300, 300), d.randint(-(2**62), 2**62))
    overflow = d.maybe("OVERFLOW", d.one("WRAP", "SAT", "FAIL"))
    return d.one(["GET", _field(d, k)], [overflow, d.one("SET", "INCRBY"), _field(d, k), value])


def _operation(d, _):
    name = d.one("AND", "OR", "XOR", "NOT", "DIFF", "DIFF1", "andor", "ONE")
    return [name, _key(d), d.several(lambda: _key(d))]


def _command(names, arguments, weight=1):
    family.command(names, lambda d, _: arguments(d, _key(d)), weight)


_command("SETBIT", lambda d, k: [k, _offset(d, k), d.integer(0, 1)], 3)
_command("GETBIT", lambda d, k: [k, _offset(d, k)])
_command("BITCOUNT", lambda d, k: [k, _range(d, k)], 2)
_command("BITPOS", lambda d, k: [k, d.integer(0, 1), _range(d, k)], 2)
_command("BITFIELD", lambda d, k: [k, d.several(lambda: _field_step(d, k))], 3)
_command("BITFIELD_RO", lambda d, k: [k, d.one(["GET", _field(d, k)], _field_step(d, k))])
family.command("BITOP", _operation, 2)
