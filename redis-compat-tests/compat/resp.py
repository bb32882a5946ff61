"""A RESP2 and RESP3 client that loses nothing.

A Reply keeps its type byte and the raw bytes of its payload, and framing that is not canonical is
refused, so two replies are equal exactly when their bytes on the wire were.
"""

import socket
from typing import Iterable, List, NamedTuple, Sequence, Union

Command = Sequence[bytes]

TIMEOUT_SECONDS = 20
LINES = "+-:,_#("
BLOBS = "$=!"
AGGREGATES = "*~%>"


class Reply(NamedTuple):
    kind: str
    # A map holds its keys and values alternately. None is a length of -1.
    value: Union[bytes, List["Reply"], None]

    @property
    def is_error(self) -> bool:
        return self.kind == "-"

    @property
    def is_aggregate(self) -> bool:
        return isinstance(self.value, list)


OK = Reply("+", b"OK")
QUEUED = Reply("+", b"QUEUED")


class WireError(Exception):
    """The server fell silent, went away or sent something that is not RESP."""


class Closed(WireError):
    """The server closed the connection."""


def to_command(*words) -> List[bytes]:
    """Turns strings, numbers, bytes and nested lists of them into a flat command."""
    command = []
    for word in words:
        if isinstance(word, (list, tuple)):
            command += to_command(*word)
        else:
            command.append(word if isinstance(word, bytes) else str(word).encode())
    return command


def encode(command: Command) -> bytes:
    return b"*%d\r\n" % len(command) + b"".join(b"$%d\r\n%b\r\n" % (len(a), a) for a in command)


class Client:
    """One connection. `wrap` may put TLS on it."""

    def __init__(self, port: int, protocol: int = 2, wrap=lambda plain: plain, host="127.0.0.1", timeout=TIMEOUT_SECONDS):
        try:
            self.socket = socket.create_connection((host, port), timeout)
        except OSError as error:
            raise Closed(f"cannot connect: {error}") from error
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket = wrap(self.socket)
        self._input = self.socket.makefile("rb")
        if protocol == 3:
            greeting = self.call("HELLO", 3)
            if greeting.kind != "%":
                raise WireError(f"HELLO 3 was answered with {greeting}")

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_) -> None:
        self.close()

    def close(self) -> None:
        self._input.close()
        self.socket.close()

    def call(self, *words) -> Reply:
        return self.pipeline([to_command(*words)])[0]

    def pipeline(self, commands: Sequence[Command]) -> List[Reply]:
        self.send(commands)
        return [self.read() for _ in commands]

    def send(self, commands: Iterable[Command]) -> None:
        self.write(b"".join(map(encode, commands)))

    def write(self, data: bytes) -> None:
        try:
            self.socket.sendall(data)
        except socket.timeout as error:
            raise WireError("the server stopped reading") from error
        except ConnectionError:
            pass  # What the server said before it closed is still there to be read.

    def read(self) -> Reply:
        try:
            return self._parse()
        except socket.timeout as error:
            raise WireError(f"no reply in {self.socket.gettimeout():g} seconds") from error
        except ConnectionError as error:
            raise Closed("connection reset") from error

    def _parse(self) -> Reply:
        line = self._input.readline()
        if not line:
            raise Closed("connection closed")
        kind, text = chr(line[0]), line[1:-2]
        if not line.endswith(b"\r\n") or kind not in LINES + BLOBS + AGGREGATES:
            raise WireError(f"not a reply: {line[:80]!r}")
        if kind in LINES:
            return Reply(kind, text)
        if text == b"-1" and kind in "$*":
            return Reply(kind, None)
        if not text.isdigit() or b"%d" % int(text) != text:
            raise WireError(f"bad length: {line[:80]!r}")
        length = int(text)
        if kind in AGGREGATES:
            return Reply(kind, [self._parse() for _ in range(length * (2 if kind == "%" else 1))])
        blob = self._input.read(length + 2)
        if blob[length:] != b"\r\n":
            raise WireError(f"a string of {length} bytes does not end in CRLF")
        return Reply(kind, blob[:length])
