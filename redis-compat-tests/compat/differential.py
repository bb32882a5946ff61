"""Runs one seed's commands on the subject and on Redis, and reports where they differ."""

from collections import deque
from itertools import islice
from typing import Deque, Iterator, List, NamedTuple, Sequence, Set

from .checks import UNORDERED, Mismatch
from .draw import Key
from .family import Family, Generator, Step, discover, step
from .notation import format_command
from .resp import Command, WireError
from .server import Server

NO_REPLY = "no reply"

_DATABASES = 16
_BATCH = 100
_HISTORY = 3000
_SHOWN_HISTORY = 12
_AFFECT_EVERY_KEY = (b"SELECT", b"SWAPDB", b"FLUSHDB", b"FLUSHALL", b"(restart)")


class Difference(NamedTuple):
    name: str  # Differences with one name probably have one cause.
    report: str


def _keys(command: Command) -> Set[bytes]:
    return {word for word in command if isinstance(word, Key)}


class Comparison:
    """Between batches both servers hold the same data: after a difference, both are emptied."""

    def __init__(self, subject: Server, redis: Server, seed: int, families: Sequence[Family]):
        self._servers = subject, redis
        self._seed = seed
        self._protocol = 2 + seed % 2
        self._generator = Generator(seed, families)
        self._dumps = {f.key_type.encode(): f.dump for f in discover().values()}
        self._history: Deque[Command] = deque(maxlen=_HISTORY)
        self._connect()
        self.sent = 0
        self.agreed = 0

    def close(self) -> None:
        self._subject.close()
        self._redis.close()

    def run(self, commands: int, restarts: int) -> Iterator[Difference]:
        for part in range(1, restarts + 2):
            while self.sent < commands * part // (restarts + 1):
                yield from self._empty_after(self._exchange(self._next_batch()))
            yield from self._empty_after(self._dump("dump"))
            if part <= restarts:
                self._servers[0].restart()
                self._history.append([b"(restart)"])
                self.close()
                self._connect()
                yield from self._empty_after(self._dump("dump after a restart"))

    def compare_data(self) -> List[Difference]:
        return self._dump("dump")

    def _connect(self) -> None:
        self._subject, self._redis = (server.connect(protocol=self._protocol) for server in self._servers)

    def _empty_after(self, differences: List[Difference]) -> List[Difference]:
        if differences:
            self.close()
            self._connect()
            self._exchange([step("FLUSHALL")])
        return differences

    def _next_batch(self) -> List[Step]:
        batch: List[Step] = []
        while len(batch) < _BATCH and not (batch and batch[-1].check.ends_batch):
            batch += self._generator.next_steps()
        self.sent += len(batch)
        return batch

    def _dump(self, label: str) -> List[Difference]:
        for database in reversed(range(_DATABASES)):
            label_here = f"{label}, database {database}"
            steps = [step("SELECT", database), step("KEYS", "*", check=UNORDERED), step("DBSIZE")]
            self._redis.call("SELECT", database)
            for key in sorted(Key(name.value) for name in self._redis.call("KEYS", "*").value):
                steps += [step("TYPE", key), step("PEXPIRETIME", key)]
                steps += self._dumps[self._redis.call("TYPE", key).value](self._redis, key)
            differences = self._exchange(steps, label_here)
            if differences:
                return differences
        return []

    def _exchange(self, batch: List[Step], label: str = "") -> List[Difference]:
        replies = []
        try:
            self._subject.send(each.command for each in batch)
            for command, check in batch:
                replies.append(check.follow_up(self._subject, command, self._subject.read()))
        except WireError as error:
            return [self._lost(batch[len(replies) :], error)]

        questions = [s.check.questions(s.command, reply) for s, reply in zip(batch, replies)]
        answers = iter(self._redis.pipeline([each for group in questions for each in group]))
        differences = []
        suspect: Set[bytes] = set()  # Keys that may differ because of an earlier difference.
        for (command, check), reply, asked in zip(batch, replies, questions):
            given = list(islice(answers, len(asked)))
            given[-1] = check.follow_up(self._redis, command, given[-1])
            mismatch = check.judge(command, reply, given)
            if differences and (not _keys(command) or suspect & _keys(command)):
                suspect |= _keys(command)
                if mismatch:
                    break
            elif mismatch:
                differences.append(self._describe(command, mismatch, label))
                suspect |= _keys(command)
                if not _keys(command):
                    break
            else:
                self.agreed += 1
            if not label:
                self._history.append(command)
        return differences

    def _lost(self, unanswered: List[Step], error: WireError) -> Difference:
        # Replies leave in bunches, so the cause may be any command that has none yet.
        lines = [f"{self._place()}: {error}. Unanswered:"]
        lines += [f"    {format_command(each.command)}" for each in unanswered]
        lines += ["  The subject's log ends:", self._servers[0].revive()]
        return Difference(NO_REPLY, "\n".join(lines))

    def _describe(self, command: Command, mismatch: Mismatch, label: str) -> Difference:
        keys = _keys(command)
        related = [
            earlier
            for earlier in self._history
            if not keys or earlier[0] in _AFFECT_EVERY_KEY or keys & _keys(earlier)
        ]
        lines = [f"{self._place()}{', ' + label if label else ''}, after:"]
        lines += [f"    {format_command(earlier)}" for earlier in related[-_SHOWN_HISTORY:]]
        lines += [
            f"  command  {format_command(command)}",
            f"  Redis    {mismatch.expected}",
            f"  subject  {mismatch.received}",
        ]
        name = format_command(command[:1])
        return Difference(f"{name} (dump)" if label else name, "\n".join(lines))

    def _place(self) -> str:
        return f"seed {self._seed}, RESP{self._protocol}, within {self.sent} commands"
