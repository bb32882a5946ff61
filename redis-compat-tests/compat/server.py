"""Runs a server as a child process, on a free loopback port and in a directory of its own."""

import socket
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Sequence

from .resp import Client, Closed, WireError

DURABLE = ("--appendonly", "yes", "--appendfsync", "always")
# Redis notices a blocking command's time-out only on its timer.
PROMPT_TIMEOUTS = ("--hz", "500")

_START_SECONDS = 60
_STOP_SECONDS = 20
_PORT_ATTEMPTS = 3


class ServerError(Exception):
    """The server did not start, or did not stop cleanly."""


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    """Runs from entering the `with` block to leaving it."""

    def __init__(self, program: str, args: Sequence[str] = ()):
        self._program = program
        self._args = list(args)
        self._process = None
        self.port = 0

    def __enter__(self) -> "Server":
        self._home = tempfile.TemporaryDirectory(prefix="cairn-compat-")
        self._log = Path(self._home.name, "log")
        self._data = Path(self._home.name, "data")
        self._data.mkdir()
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_) -> None:
        self._kill()
        self._home.cleanup()

    @property
    def directory(self) -> Path:
        return self._data

    def connect(self, protocol: int = 2) -> Client:
        return Client(self.port, protocol)

    def restart(self) -> None:
        """Ends the server as kill -9 does, and starts it again on the same directory."""
        self._require_running()
        self._kill()
        self._start()

    def stop(self) -> None:
        """Asks for a clean exit, which is when a sanitizer reports leaks and races."""
        self._require_running()
        self._process.terminate()
        try:
            status = self._process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            raise self._error("ignored SIGTERM") from None
        if status != 0:
            raise self._error(f"exited with status {status} on SIGTERM")

    def revive(self) -> str:
        """Restarts a server that may have crashed or hung. Returns the end of its log."""
        try:
            self._process.wait(1)  # A crashing server is still writing its report.
        except subprocess.TimeoutExpired:
            self._kill()
        log = self.log_tail()
        self._start()
        return log

    def log_tail(self) -> str:
        return "\n".join(self._log.read_text(errors="replace").splitlines()[-40:])

    def _start(self) -> None:
        # Another process may take the port between our probe and the server's bind.
        for _ in range(_PORT_ATTEMPTS):
            self.port = _free_port()
            place = ["--port", str(self.port), "--bind", "127.0.0.1", "--dir", str(self._data)]
            with self._log.open("wb") as log:
                try:
                    self._process = subprocess.Popen(
                        [self._program, *place, *self._args],
                        stdin=subprocess.DEVNULL,
                        stdout=log,
                        stderr=log,
                    )
                except OSError as error:
                    raise ServerError(f"cannot run {self._program}: {error}") from error
            if self._wait_until_ready():
                return
        raise self._error(f"exited with status {self._process.returncode} at start")

    def _wait_until_ready(self) -> bool:
        deadline = time.monotonic() + _START_SECONDS
        while self._process.poll() is None:
            try:
                with self.connect() as client:
                    reply = client.call("PING")
                if not (reply.is_error and reply.value.startswith(b"LOADING")):
                    return True
            except Closed:
                pass
            except WireError as error:
                raise self._error(f"does not answer PING: {error}") from error
            if time.monotonic() > deadline:
                raise self._error(f"was not ready in {_START_SECONDS} seconds")
            time.sleep(0.005)
        return False

    def _require_running(self) -> None:
        if self._process.poll() is not None:
            raise self._error(f"died with status {self._process.returncode}")

    def _kill(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.wait()

    def _error(self, what: str) -> ServerError:
        return ServerError(f"{self._program} {what}. Its log ends:\n{self.log_tail()}")
