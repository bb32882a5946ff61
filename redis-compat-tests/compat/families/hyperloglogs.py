"""HyperLogLog commands. Sketches are strings, so their bytes are compared too."""

from ..family import Family

family = Family()


def _key(d):
    return d.key("sketch" if d.chance(0.95) else "")


def _keys(d, _):
    return d.several(lambda: _key(d), 3)


def _add(d, _):
    most = d.one(3, 3, 3, 30, 300)
    return [_key(d), [d.randbytes(d.randint(0, 20)) for _ in range(d.randint(0, most))]]


family.command("PFADD", _add, weight=4)
family.command("PFCOUNT", _keys, weight=2)
family.command("PFMERGE", _keys, weight=0.5)
family.command("GET", lambda d, _: [_key(d)])
family.command("DEL", lambda d, _: [_key(d)], weight=0.5)
