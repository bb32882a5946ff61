"""Random arguments. Names come from small pools, so that commands keep meeting each other's data.

No number drawn here is near the present when read as a Unix time, in seconds or in milliseconds.
"""

import random
from typing import Callable, List, Sequence

from .checks import RESULT_PREFIX

FAR_SECONDS = 4_102_444_800  # The year 2100.
LONG_SECONDS = 500_000  # A time to live that stays the same when rounded to one digit.

_EXTREME = [2**63 - 1, -(2**63), 2**63 - 2, 1 - 2**63, 2**32, -(2**31), 2**53 + 1]
_NOT_INTEGERS = ["", "x", "1.5", " 1", "1 ", "+1", "01", "-0", "1e3", "0x10", 2**63, b"1\x00"]
_FLOATS = ["0.1", "-0.25", "3.0", "1e3", "-2.5E-3", ".5", "1e17", "1234567.891", "-0"]
_ODD_FLOATS = ["inf", "-inf", "nan", "1e400", "1e5000", "0x1p4", "1e", "1,5"]
_ODD_STRINGS = [b"", b"\x00", b"a\x00b", b"\r\n", b"\xff\xfe", b" ", b"007", b"-0", b"*"]
_PATTERNS = ["*", "*1", "m1*", "m?", "*:[0-2]", "[^m]*", "s*", "?", "m[3-1]*", "\\*", "", "[", "m1"]
_LARGE_POOL = 6000


class Key(bytes):
    """An argument that names a key."""


class Draw(random.Random):
    def __init__(self, seed: int):
        super().__init__(seed)
        self.types: List[str] = []  # Of the keys that the chosen families make.
        self._oversized = [self.randbytes(self.randint(10_000, 100_000)) for _ in range(4)]

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def one(self, *choices):
        return self.choice(choices)

    def maybe(self, *words, probability: float = 0.4) -> list:
        return list(words) if self.chance(probability) else []

    def shuffled(self, *groups) -> list:
        return self.sample(groups, len(groups))

    def several(self, make: Callable[[], object], most: int = 4) -> list:
        return [make() for _ in range(self.randint(1, most))]

    def key(self, kind: str = "") -> Key:
        """Usually a key meant for this type. Keys 0 and 1 of a type are the ones that grow."""
        if self.chance(0.02):
            return self.one(self.result_key(), Key(b""), Key(b"\x00\r\n\xff"), Key(b"k" * 300))
        if not kind or self.chance(0.03):
            kind = self.choice(self.types)
        return Key(b"%b:%d" % (kind.encode(), self.randrange(8)))

    def result_key(self) -> Key:
        return Key(RESULT_PREFIX + b"%d" % self.randrange(3))

    def key_pair(self) -> List[Key]:
        """A source and a destination for moving a whole value."""
        source = self.key()
        if source.startswith(RESULT_PREFIX):
            return [source, self.result_key()]
        kind, colon, _ = source.partition(b":")
        return [source, self.key(kind.decode() if colon else "")]

    @staticmethod
    def grows(key: Key) -> bool:
        return key.endswith((b":0", b":1"))

    def item(self, key: Key) -> bytes:
        """An element, member or field for this key. Keys 2 and 3 hold mostly integers."""
        if self.grows(key):
            if self.chance(0.03):
                return self.choice(self._oversized)
            if self.chance(0.5):
                return b"m%d" % self.randrange(_LARGE_POOL)
        if self.chance(0.98 if key.endswith((b":2", b":3")) else 0.2):
            return b"%d" % (self.choice(_EXTREME) if self.chance(0.05) else self.randint(-5, 20))
        if self.chance(0.1):
            return self.choice(_ODD_STRINGS)
        if self.chance(0.01):
            return b"x" * self.one(64, 64, 64, 65)
        return b"m%d" % self.randrange(12)

    def items(self, key: Key) -> List[bytes]:
        """A few; at times thousands, or enough to come near the limit of a compact encoding."""
        if self.grows(key) and self.chance(0.04):
            count = self.one(self.randint(100, 140), self.randint(480, 540), self.randint(1, 3000))
            form = self.one(b"m%d", b"m%d", b"%d")
            return [form % n for n in self.sample(range(_LARGE_POOL), count)]
        return self.several(lambda: self.item(key))

    def value(self, key: Key):
        if self.grows(key) and self.chance(0.1):
            return self.one(self.randbytes(self.randint(60, 5000)), self.choice(self._oversized))
        return self.one(self.integer, self.real, self._short_string, self._short_string)()

    def _short_string(self) -> bytes:
        if self.chance(0.2):
            return self.choice(_ODD_STRINGS)
        return bytes(self.choices(b"abc", k=self.randint(1, 20)))

    def integer(self, low: int = -20, high: int = 20):
        """Usually within the bounds; otherwise extreme, or not an integer at all."""
        if self.chance(0.93):
            return self.randint(low, high)
        return self.choice(self.one(_EXTREME, _NOT_INTEGERS))

    def small_integer(self, low: int, high: int):
        """Like integer, for where an extreme one would ask for gigabytes."""
        return self.randint(low, high) if self.chance(0.95) else self.choice(_NOT_INTEGERS)

    def count(self, key: Key):
        return self.integer(-1, 700 if self.grows(key) and self.chance(0.2) else 5)

    def index(self, key: Key):
        reach = _LARGE_POOL // 2 if self.grows(key) and self.chance(0.5) else 8
        return self.integer(-reach, reach)

    def real(self):
        if self.chance(0.05):
            return self.choice(_ODD_FLOATS)
        return self.one(self.choice(_FLOATS), self.integer(), f"{self.uniform(-99, 99):.3f}")

    def database(self):
        return self.one(0, 0, 0, 0, 1, 1, 15) if self.chance(0.9) else self.integer(-1, 16)

    def pattern(self) -> str:
        return self.choice(_PATTERNS)

    def scan_options(self) -> list:
        count = self.one(self.randint(20, 1000), 10_000, 0, "x") if self.chance(0.2) else 200
        return self.shuffled(self.maybe("MATCH", self.pattern()), ["COUNT", count])

    def deadline(self, per_second: int):
        """An absolute time: far ahead, long past or invalid."""
        if self.chance(0.15):
            return self.integer(-1, 1000)
        return (FAR_SECONDS + self.randrange(4)) * per_second + self.randrange(per_second)

    def lifetime(self, per_second: int):
        """A relative time. The servers' clocks differ, so a fixed deadline must follow it."""
        if self.chance(0.15):
            return self.one(0, -1, "x", 2**63 - 1, -(2**63))
        return LONG_SECONDS * per_second

    def deadline_option(self, *others: str) -> list:
        options = [["EXAT", self.deadline(1)], ["PXAT", self.deadline(1000)], list(others)]
        return self.maybe(self.choice(options), probability=0.5)

    def lifetime_option(self) -> list:
        return self.one(["EX", self.lifetime(1)], ["PX", self.lifetime(1000)])

    def condition(self) -> list:
        return self.maybe(self.one("NX", "XX", "GT", "LT"))

    def timeout(self) -> str:
        return "0.001" if self.chance(0.9) else self.one("-1", "x", "", "inf", "1e100")

    def damage(self, arguments: Sequence[bytes]) -> list:
        """Drops, repeats, swaps, replaces or cuts off arguments."""
        words = list(arguments)
        if not words:
            return [self._junk()]
        at, other = self.randrange(len(words)), self.randrange(len(words))
        way = self.randrange(6)
        if way == 0:
            del words[at]
        elif way == 1:
            del words[at:]
        elif way == 2:
            words += words[at:][:2]
        elif way == 3:
            words[at], words[other] = words[other], words[at]
        elif way == 4:
            words[at] = self._junk()
        else:
            words.insert(at + 1, self._junk())
        return words

    def _junk(self):
        keywords = ["NX", "xx", "GT", "GET", "COUNT", "FIELDS", "KEEPTTL", "PERSIST", "BOGUS"]
        return self.choice(self.one(keywords, _EXTREME, _NOT_INTEGERS, range(-1, 4)))
