"""Starts one server on a free loopback port and a fresh directory, and leaves nothing behind."""

import os
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from . import system
from .model import MB, Failure

PROGRAMS = {"redis": "redis-server", "valkey": "valkey-server", "kvrocks": "kvrocks"}
NAMES = ("cairn", *PROGRAMS)
PATIENCE_SECONDS = 300


class ErrorReply(Failure):
    pass


def program(name, environment):
    if name == "cairn":
        return environment.build / "cairn-server"
    return environment.peers / name / "bin" / PROGRAMS[name]


def _kvrocks_flags(setup):
    flags = {"workers": 1, "rocksdb.write_options.sync": "yes" if setup.fsync == "always" else "no"}
    if setup.maxmemory:
        # Half for the block cache and a quarter for its four write buffers leaves room for the rest.
        flags["rocksdb.block_cache_size"] = setup.maxmemory // 2 // MB
        flags["rocksdb.write_buffer_size"] = max(1, setup.maxmemory // 16 // MB)
    return flags


def _flags(name, setup, environment):
    if name == "kvrocks":
        return _kvrocks_flags(setup)
    flags = {"save": "", "appendonly": "yes" if setup.fsync else "no", "repl-diskless-sync-delay": 0}
    if setup.fsync:
        flags["appendfsync"] = setup.fsync
    if setup.maxmemory:
        flags |= {"maxmemory": setup.maxmemory, "maxmemory-policy": setup.policy}
    if name == "cairn":
        flags |= {"threads": 1, "io-backend": setup.io_backend or environment.io_backend}
    elif not setup.auto_rewrite:
        flags["auto-aof-rewrite-percentage"] = 0
    return flags


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _make_certificate(folder):
    certificate, key = folder / "server.crt", folder / "server.key"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=bench".split()
    subprocess.run([*request, "-out", certificate, "-keyout", key], check=True, capture_output=True)
    return certificate, key


class Server:
    def __init__(self, name, setup, environment, folder, prefix):
        self.name = name
        self.environment = environment
        self.port = _free_port()
        self.directory = folder / "data"
        self.directory.mkdir()
        self._log = folder / "log"
        self._process = None
        flags = {"bind": "127.0.0.1", "port": self.port, "dir": self.directory}
        flags |= _flags(name, setup, environment)
        self.load_flags = {"port": self.port}
        if setup.tls:
            certificate, key = _make_certificate(folder)
            self.load_flags = {"port": _free_port(), "tls_ca": certificate}
            flags |= {"tls-port": self.load_flags["port"], "tls-cert-file": certificate, "tls-key-file": key,
                      "tls-auth-clients": "no"}
        words = [word for flag, value in flags.items() for word in (f"--{flag}", value)]
        self._command = prefix + system.pinned(environment.server_core, [program(name, environment), *words])

    @property
    def pid(self):
        return self._process.pid

    def start(self):
        """Returns once the server serves its data."""
        with self._log.open("a") as log:
            self._process = subprocess.Popen(self._command, stdout=log, stderr=log, start_new_session=True)
        self.call_until_accepted("EXISTS key", busy="LOADING")

    def kill(self):
        if self._process is None:
            return
        with suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)  # The group holds any child that it forked.
        self._process.wait()
        self._process = None

    def call(self, command):
        """Sends an inline command whose reply is one line or one bulk string."""
        with socket.create_connection(("127.0.0.1", self.port), PATIENCE_SECONDS) as connection:
            connection.sendall(command.encode() + b"\r\n")
            with connection.makefile("rb") as replies:
                line = replies.readline().decode().rstrip()
                if not line:
                    raise ConnectionResetError(f"{command} got no reply")
                if line[0] == "-":
                    raise ErrorReply(f"{command}: {line[1:]}")
                return replies.read(int(line[1:])).decode() if line[0] == "$" else line[1:]

    def call_until_accepted(self, command, busy):
        """Retries while the server is not listening or gives an error that contains `busy`."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            try:
                return self.call(command)
            except (ConnectionError, ErrorReply) as error:
                if isinstance(error, ErrorReply) and busy not in str(error):
                    raise
            time.sleep(0.005)
        tail = " / ".join(self._log.read_text(errors="replace").splitlines()[-3:])
        raise Failure(f"the server did not accept {command}; its log ends: {tail}")

    def info(self, section):
        return dict(line.split(":", 1) for line in self.call(f"INFO {section}").splitlines() if ":" in line)


@contextmanager
def running(name, setup, environment):
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="bench-", dir=environment.build))
        prefix = []
        if setup.memory_limit and environment.cgroup:
            prefix = stack.enter_context(system.memory_limit(environment.cgroup, setup.memory_limit))
        server = Server(name, setup, environment, Path(folder), prefix)
        stack.callback(server.kill)
        server.start()
        yield server
