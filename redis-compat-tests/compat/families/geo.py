"""Geo commands, on keys of their own whose places cluster at many scales."""

from ..draw import Key
from ..family import Family

family = Family()

# Among them the date line, the equator, and the map's northern and southern edges.
_CENTERS = [(13.4, 52.5), (0, 0), (179.99, -20), (-70, 70), (100, -84.9), (-179.99, 84.9)]


def _command(names, arguments, weight=1.0, damage=True):
    def on_own_key(d, _):
        k = d.key() if d.chance(0.01) else Key(b"places:%d" % d.randrange(4))
        return arguments(d, Key(b"places:none") if k.startswith(b"zset") else k)

    family.command(names, on_own_key, weight, damage=damage)


def _point(d):
    longitude, latitude = d.choice(_CENTERS)
    spread = 10 ** d.uniform(-4, 2)
    longitude = (longitude + d.uniform(-spread, spread) + 180) % 360 - 180
    latitude = (latitude + d.uniform(-spread, spread) + 85) % 170 - 85
    return [f"{longitude:.7f}", f"{latitude:.7f}"]


def _member(d, k):
    return b"p%d" % d.randrange(1000 if d.grows(k) else 20)


def _unit(d):
    return d.one("m", "KM", "km", "ft", "mi")


def _length(d):
    return f"{10 ** d.uniform(-1, 5):.3f}" if d.chance(0.95) else d.one(0, -1, "x", "inf")


def _add(d, k):
    flags = [d.maybe(flag, probability=0.1) for flag in ("NX", "XX", "CH")]
    most = 200 if d.grows(k) and d.chance(0.1) else 4
    return [k, flags, d.several(lambda: [_point(d), _member(d, k)], most)]


def _options(d, *more):
    count = d.maybe("COUNT", d.integer(0, 20), d.maybe("ANY"))
    return d.shuffled(count, d.maybe(d.one("ASC", "DESC")), *more)


def _extras(d):
    return [d.maybe(word) for word in ("WITHDIST", "WITHHASH", "WITHCOORD")]


def _area(d, k):
    center = d.one(["FROMMEMBER", _member(d, k)], ["FROMLONLAT", _point(d)])
    shape = d.one(["BYRADIUS", _length(d)], ["BYBOX", _length(d), _length(d)])
    return center, [shape, _unit(d)]


def _around(center, stores):
    def arguments(d, k):
        last = [d.one("STORE", "STOREDIST"), d.result_key()] if stores else _extras(d)
        return [k, center(d, k), _length(d), _unit(d), _options(d, last)]

    return arguments


def _search_and_store(d, k):
    return [d.result_key(), k, _options(d, *_area(d, k), d.maybe("STOREDIST"))]


_command("GEOADD", _add, weight=3, damage=False)
_command("GEOPOS GEOHASH", lambda d, k: [k, d.several(lambda: _member(d, k))], 0.3, damage=False)
_command("GEODIST", lambda d, k: [k, _member(d, k), _member(d, k), d.maybe(_unit(d))], 0.5)
_command("GEOSEARCH", lambda d, k: [k, _options(d, *_area(d, k), _extras(d))], weight=2)
_command("GEOSEARCHSTORE", _search_and_store, weight=0.3, damage=False)
_command("GEORADIUS GEORADIUS_RO", _around(lambda d, k: _point(d), False), weight=0.4)
_command("GEORADIUSBYMEMBER GEORADIUSBYMEMBER_RO", _around(_member, False), weight=0.4)
_command("GEORADIUS", _around(lambda d, k: _point(d), True), weight=0.2, damage=False)
_command("GEORADIUSBYMEMBER", _around(_member, True), weight=0.2, damage=False)
