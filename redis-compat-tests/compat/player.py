"""Plays a script's cases against a server and collects what it answers."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Dict, Iterator, List, Optional, Sequence, Tuple

from .notation import format_reply
from .resp import OK, Client, Closed, WireError
from .script import PROTOCOLS, Case, Script, Step
from .server import DURABLE, Server, ServerError

# Scripts mostly wait, for a sleep or a sync, so several play at once whatever the number of cores.
_SERVERS_AT_ONCE = 4
_SETTLE_SECONDS = 0.015


@dataclass
class Outcome:
    script: Script
    case: Case
    protocol: int
    replies: List[Tuple[Step, str]] = field(default_factory=list)
    failure: Optional[str] = None  # Why the case did not reach its end.


class _Stage:
    """The connections of one case, each opened at its first use."""

    def __init__(self, server: Server, protocol: int):
        self._server = server
        self._protocol = protocol
        self._clients: Dict[int, Client] = {}

    def close(self) -> None:
        while self._clients:
            self._clients.popitem()[1].close()

    def perform(self, step: Step) -> Optional[str]:
        if step.action == "sleep":
            time.sleep(int(step.words[0]) / 1000)
            return None
        if step.action == "restart":
            self._server.restart()
            self.close()
            return None
        if step.connection not in self._clients:
            self._clients[step.connection] = self._server.connect(self._protocol)
        return self._converse(self._clients[step.connection], step)

    def _converse(self, client: Client, step: Step) -> Optional[str]:
        if step.action == "call":
            client.send([step.words])
        elif step.action in ("raw", "write"):
            client.write(b"".join(step.words))
        elif step.action == "block":
            # Both travel in one packet: once PONG is back, the server has the command too.
            client.send([[b"PING"], step.words])
            client.read()
        elif step.action == "close":
            self._clients.pop(step.connection).close()
        if step.action in ("block", "write", "close"):
            time.sleep(_SETTLE_SECONDS)
            return None
        try:
            return format_reply(step.normaliser(client.read()))
        except Closed:
            self._clients.pop(step.connection).close()
            return "closed"


def _play_case(server: Server, outcome: Outcome) -> None:
    # A server with flags of its own may want a password first, so its case says HELLO itself.
    stage = _Stage(server, 2 if outcome.case.server_args else outcome.protocol)
    where = "before the first step"
    try:
        if not outcome.case.server_args:
            with server.connect() as client:
                if client.call("FLUSHALL") != OK:
                    raise WireError("FLUSHALL was refused")
        for step in outcome.case.steps:
            where = f"line {step.line}: {step.request}"
            reply = stage.perform(step)
            if reply is not None:
                outcome.replies.append((step, reply))
    except WireError as error:
        outcome.failure = f"{where}: {error}. The server's log ends:\n{server.revive()}"
    finally:
        stage.close()


def _play_together(program: str, args: Sequence[str], outcomes: List[Outcome]) -> None:
    """Plays cases on one server. If that fails, so do the current case and those after it."""
    current = 0
    try:
        with Server(program, args) as server:
            for current, outcome in enumerate(outcomes):
                _play_case(server, outcome)
            server.stop()
    except ServerError as error:
        outcomes[current].failure = str(error)
        for outcome in outcomes[current + 1 :]:
            outcome.failure = "not run: the server failed"


def play(program: str, args: Sequence[str], scripts: Sequence[Script]) -> Iterator[Outcome]:
    """Plays every case in both protocols."""

    def play_script(script: Script, protocol: int) -> List[Outcome]:
        outcomes = [Outcome(script, case, protocol) for case in script.cases]
        shared = [outcome for outcome in outcomes if not outcome.case.server_args]
        groups = [shared] + [[outcome] for outcome in outcomes if outcome.case.server_args]
        for group in filter(None, groups):
            _play_together(program, [*DURABLE, *args, *group[0].case.server_args], group)
        return outcomes

    with ThreadPoolExecutor(_SERVERS_AT_ONCE) as pool:
        for job in [pool.submit(play_script, s, p) for s in scripts for p in PROTOCOLS]:
            yield from job.result()
