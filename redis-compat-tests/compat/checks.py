"""Ways to judge the subject's reply against Redis.

The subject answers first. What Redis is then asked may depend on that answer, which is how a
random choice is checked and then repeated on Redis.
"""

from typing import List, NamedTuple, Optional, Sequence

from . import normalise
from .notation import format_reply
from .resp import QUEUED, Client, Command, Reply, to_command

# Keys with this prefix may hold a set that was built in the order of a hash table.
RESULT_PREFIX = b"result:"
_MOST_SCAN_PAGES = 100_000


class Mismatch(NamedTuple):
    expected: str
    received: str


def _first_difference(expected: Reply, received: Reply, path: str = "") -> Mismatch:
    texts = format_reply(expected), format_reply(received)
    if max(map(len, texts)) > 160 or any("sha256:" in text for text in texts):
        if expected.is_aggregate and expected.kind == received.kind and received.is_aggregate:
            for i, (ours, theirs) in enumerate(zip(expected.value, received.value)):
                if ours != theirs:
                    return _first_difference(ours, theirs, f"{path}item {i}: ")
            texts = f"{len(expected.value)} items", f"{len(received.value)} items"
    return Mismatch(path + texts[0], path + texts[1])


def compare(expected: Reply, received: Reply) -> Optional[Mismatch]:
    return None if expected == received else _first_difference(expected, received)


class Check:
    """The replies are equal once normalised."""

    # Whether `normaliser` alone can judge the command, as it must inside EXEC's reply.
    can_queue = True
    # Whether `follow_up` needs the connection before any later command is sent.
    ends_batch = False

    def __init__(self, normaliser: normalise.Normaliser = normalise.exact):
        self.normaliser = normaliser

    def follow_up(self, client: Client, command: Command, reply: Reply) -> Reply:
        return reply

    def questions(self, command: Command, reply: Reply) -> List[Command]:
        """What to send to Redis, given the subject's reply."""
        return [command]

    def judge(self, command: Command, reply: Reply, answers: List[Reply]) -> Optional[Mismatch]:
        return compare(self.normaliser(answers[-1]), self.normaliser(reply))


EXACT = Check()
UNORDERED = Check(normalise.unordered)
ROUNDED = Check(normalise.rounded)


class OrderedWhileSmall(Check):
    """Order counts while Redis keeps the key compact, which it never does again once it grew."""

    def questions(self, command, reply):
        return [to_command("OBJECT", "ENCODING", command[1:2] or ""), command]

    def judge(self, command, reply, answers):
        encoding = answers[0].value
        if encoding == b"intset" or (
            encoding == b"listpack" and not b"".join(command[1:2]).startswith(RESULT_PREFIX)
        ):
            return compare(answers[-1], reply)
        return super().judge(command, reply, answers)


class Scan(Check):
    """Follows the cursor to its end on both servers, and compares what the pages add up to."""

    can_queue = False
    ends_batch = True

    def __init__(self, cursor_at: int, width: int = 1):
        super().__init__(normalise.unordered if width == 1 else normalise.unordered_pairs)
        self._cursor_at = cursor_at
        self._width = width

    def follow_up(self, client, command, reply):
        seen = {}
        for _ in range(_MOST_SCAN_PAGES):
            if not normalise.is_scan_page(reply):
                break
            cursor, page = reply.value
            seen.update((repr(group), group) for group in normalise.groups(page.value, self._width))
            if cursor.value == b"0":
                items = [item for group in seen.values() for item in group]
                return Reply(reply.kind, [cursor, Reply(page.kind, items)])
            at = self._cursor_at
            reply = client.call(command[:at], cursor.value, command[at + 1 :])
        return reply


class CollectionScan(OrderedWhileSmall, Scan):
    def __init__(self, width: int = 1):
        super().__init__(cursor_at=2, width=width)


def _leaves(reply: Reply) -> List[Reply]:
    if reply.is_aggregate:
        return [leaf for item in reply.value for leaf in _leaves(item)]
    return [] if reply.value is None or reply.kind in "-_" else [reply]


class Sample(Check):
    """A random pick: shaped like Redis's own, drawn from `listing`, distinct unless asked not."""

    can_queue = False

    def __init__(self, *listing: str, width: int = 1):
        super().__init__(normalise.shape)
        self._listing = listing
        self._width = width

    def questions(self, command, reply):
        return [to_command(self._listing, command[1:2]), command]

    def judge(self, command, reply, answers):
        wrong_shape = super().judge(command, reply, answers)
        return wrong_shape or self._judge_pick(command, reply, answers[0])

    def _judge_pick(self, command: Command, reply: Reply, listing: Reply) -> Optional[Mismatch]:
        population = set(map(tuple, normalise.groups(_leaves(listing), self._width)))
        picked = list(map(tuple, normalise.groups(_leaves(reply), self._width)))
        may_repeat = b"".join(command[2:3]).startswith(b"-")
        if population.issuperset(picked) and (may_repeat or len(set(picked)) == len(picked)):
            return None
        return Mismatch(f"a valid pick from {format_reply(listing)}", format_reply(reply))


class RandomPop(Sample):
    """A random pick that is removed: Redis is told to remove the same members."""

    def __init__(self, listing: str, remove: str):
        super().__init__(listing)
        self._remove = remove

    def questions(self, command, reply):
        popped = [leaf.value for leaf in _leaves(reply)]
        if not popped:
            return super().questions(command, reply)
        # Redis pops from a copy, to show the shape of the reply.
        key, copy = command[1], b"scratch"
        return [
            to_command(self._listing, key),
            to_command("COPY", key, copy),
            to_command(command[0], copy, command[2:]),
            to_command("DEL", copy),
            to_command(self._remove, key, popped),
        ]

    def judge(self, command, reply, answers):
        return super().judge(command, reply, answers[:3])


class Queued(Check):
    """A command between MULTI and EXEC. Remembers whether it got into the queue."""

    def __init__(self, inner: Check):
        super().__init__()
        self.inner = inner
        self.accepted = False

    def judge(self, command, reply, answers):
        self.accepted = answers[-1] == QUEUED
        return super().judge(command, reply, answers)


class Exec(Check):
    """Normalises each result as its own command would."""

    def __init__(self, queue: Sequence[Queued]):
        super().__init__(self._normalise)
        self._queue = queue

    def _normalise(self, reply: Reply) -> Reply:
        checks = [queued.inner for queued in self._queue if queued.accepted]
        if not reply.is_aggregate or len(reply.value) != len(checks):
            return reply
        return Reply(reply.kind, [c.normaliser(item) for c, item in zip(checks, reply.value)])
