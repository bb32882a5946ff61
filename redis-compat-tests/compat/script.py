"""The script format: requests with the replies that Redis gave. See docs/testing.md."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Dict, List, Optional, Sequence, Union

from . import normalise
from .notation import parse_words, with_resp3_nulls

DIRECTORY = Path(__file__).resolve().parent.parent / "scripts"
PROTOCOLS = (2, 3)

_NORMALISERS = {
    "unordered": normalise.unordered,
    "pairs": normalise.unordered_pairs,
    "rounded": normalise.rounded,
    "shape": normalise.shape,
    "greeting": normalise.greeting,
}
_SILENT_ACTIONS = ("sleep", "restart", "block", "write", "close")
_ACTIONS = _SILENT_ACTIONS + ("raw", "read")
_STEP = re.compile(r'((?:"(?:[^"\\]|\\.)*"|[^"])*?)(?: +=> (.*))?')
_RESP3_PREFIX = "resp3 => "
_REPLY_COLUMN = 44


class ScriptError(Exception):
    """A script is missing or malformed."""


@dataclass
class Step:
    line: int
    request: str
    connection: int = 1
    action: str = "call"
    words: List[bytes] = field(default_factory=list)
    normaliser: normalise.Normaliser = normalise.exact
    replies: Dict[int, str] = field(default_factory=dict)  # By protocol.

    def format(self) -> str:
        if not self.replies:
            return self.request
        text = f"{self.request:<{_REPLY_COLUMN}} => {self.replies[2]}"
        if self.replies[3] != with_resp3_nulls(self.replies[2]):
            text += f"\n{'resp3':>{_REPLY_COLUMN}} => {self.replies[3]}"
        return text


@dataclass
class Case:
    """Starts on an empty server, with new connections."""

    name: str
    server_args: List[str] = field(default_factory=list)
    steps: List[Step] = field(default_factory=list)


class Script:
    def __init__(self, path: Path):
        self.path = path
        self.cases: List[Case] = []
        self._lines: List[Union[str, Step]] = []
        for number, text in enumerate(path.read_text().splitlines(), 1):
            try:
                self._add_line(number, text.strip())
            except (ValueError, IndexError) as error:
                raise ScriptError(f"{path}:{number}: cannot read this line: {error}") from error

    def save(self) -> None:
        lines = (line if isinstance(line, str) else line.format() for line in self._lines)
        self.path.write_text("\n".join(lines) + "\n")

    def _add_line(self, number: int, text: str) -> None:
        if text.startswith(_RESP3_PREFIX):
            self.cases[-1].steps[-1].replies[3] = text[len(_RESP3_PREFIX) :]
            return
        line: Union[str, Step] = text
        if text.startswith("== "):
            self.cases.append(Case(text[3:]))
        elif text.startswith("server "):
            self.cases[-1].server_args = [word.decode() for word in parse_words(text)[1:]]
        elif text and not text.startswith("#"):
            line = _parse_step(number, text)
            self.cases[-1].steps.append(line)
        self._lines.append(line)


def _parse_step(number: int, text: str) -> Step:
    match = _STEP.fullmatch(text)
    if not match:
        raise ValueError("unbalanced quotes")
    request, reply = match.groups()
    step = Step(number, request, words=parse_words(request))

    def take(names) -> Optional[str]:
        name = step.words[0].decode("latin-1")
        return step.words.pop(0).decode() if name in names else None

    if step.words[0].startswith(b"@"):
        step.connection = int(step.words.pop(0)[1:])
    step.normaliser = _NORMALISERS.get(take(_NORMALISERS), normalise.exact)
    step.action = take(_ACTIONS) or "call"
    if reply is not None:
        if step.action in _SILENT_ACTIONS:
            raise ValueError(f"{step.action} has no reply")
        step.replies = {2: reply, 3: with_resp3_nulls(reply)}
    return step


def load(names: Sequence[str]) -> List[Script]:
    """Loads scripts by name or path; with no names, all of them."""
    paths = [Path(n) if n.endswith(".txt") else DIRECTORY / f"{n}.txt" for n in names]
    for path in paths:
        if not path.is_file():
            raise ScriptError(f"there is no script {path}")
    return [Script(path) for path in paths or sorted(DIRECTORY.glob("*.txt"))]
