"""A test case that runs cairn-server as an operator would: a process, a folder and a configuration file."""

import os
import socket
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "redis-compat-tests"))

from compat.resp import Client, WireError, to_command  # noqa: E402, F401

SERVER = os.environ.get("CAIRN_SERVER", str(ROOT / "build/cairn-server"))
PATIENCE_SECONDS = 60


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(condition):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"not true after {PATIENCE_SECONDS} seconds")
        time.sleep(0.005)
    return value


def plain(reply):
    """A reply as text or a list. An error begins with a dash."""
    if reply.is_aggregate:
        return [plain(item) for item in reply.value]
    return reply.value and ("-" if reply.is_error else "") + reply.value.decode()


class Session(Client):
    def __call__(self, *words):
        return plain(self.call(*words))


class ServerTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="cairn-operations-")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.file = self.folder / "redis.conf"
        self.port = free_port()
        self.process = None
        self.configure()

    def configure(self, *lines):
        usual = (f"port {self.port}", "bind 127.0.0.1", f"dir {self.folder}/data", "segment-min-size 64kb", "threads 2")
        self.file.write_text("\n".join((*usual, *lines)) + "\n")

    def launch(self, *flags, **options):
        with (self.folder / "output").open("w") as output:
            self.process = subprocess.Popen([SERVER, self.file, *map(str, flags)], stdout=output, stderr=output, **options)
        self.addCleanup(self.process.wait)
        self.addCleanup(self.process.kill)

    def start(self, *flags, **options):
        """Stops the server if it runs, and returns once a new one is ready."""
        if self.process and self.process.poll() is None:
            self.stop()
        self.launch(*flags, **options)
        eventually(lambda: "is ready" in self.output() or self.process.poll() is not None)
        self.assertIsNone(self.process.poll(), self.output())

    def stop(self):
        self.process.terminate()
        self.assertEqual(self.process.wait(PATIENCE_SECONDS), 0, self.output())

    def refusal(self, *flags):
        """What a start that fails says."""
        self.launch(*flags)
        self.assertEqual(self.process.wait(PATIENCE_SECONDS), 1, self.output())
        return self.output()

    def output(self):
        return (self.folder / "output").read_text()

    def connect(self, port=None, **options):
        session = Session(port or self.port, **options)
        self.addCleanup(session.close)
        return session
