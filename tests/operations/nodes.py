"""Several servers in one test. Each is a process with a folder and a configuration file of its own."""

import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import SERVER, Session, WireError, eventually, free_port


class Node:
    """Cairn, Redis or Sentinel. `prefix` is a command that runs it somewhere."""

    def __init__(self, folder, program, lines, host="127.0.0.1", port=None, prefix=()):
        folder.mkdir()
        self.folder, self.host, self.port = folder, host, port or free_port()
        self.file = folder / "redis.conf"
        self.file.write_text("\n".join((f"port {self.port}", f"bind {host}", f"dir {folder}", *lines)) + "\n")
        self._command = [*prefix, program, self.file]
        self.process = None

    def __repr__(self):
        return self.folder.name

    def start(self):
        with (self.folder / "output").open("a") as output:
            self.process = subprocess.Popen(self._command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        eventually(self._is_ready)

    def _is_ready(self):
        assert self.process.poll() is None, self.output()
        try:
            return not self("PING").startswith("-LOADING")
        except WireError:
            return False

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def pause(self):
        self.process.send_signal(signal.SIGSTOP)

    def resume(self):
        self.process.send_signal(signal.SIGCONT)

    def output(self):
        return (self.folder / "output").read_text(errors="replace")

    def connect(self, protocol=2, **options):
        return Session(self.port, protocol, host=self.host, **options)

    def __call__(self, *words):
        with self.connect() as session:
            return session(*words)

    def info(self, section="replication"):
        return dict(line.split(":", 1) for line in self("INFO", section).splitlines() if ":" in line)

    def follows(self, primary):
        info = self.info()
        return (info.get("master_host"), info.get("master_link_status")) == (primary.host, "up")

    def online_replicas(self):
        return sum("state=online" in value for value in self.info().values())

    def await_all_of(self, primary):
        """Of Cairn, once the primary takes no more writes."""
        eventually(lambda: self.follows(primary) and self.info()["slave_repl_offset"] == primary.info()["master_repl_offset"])


class NodesTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="cairn-nodes-")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def node(self, name, program, *lines, **place):
        node = Node(self.folder / name, program, lines, **place)
        self.addCleanup(node.kill)
        node.start()
        return node

    def cairn(self, name, *lines, **place):
        return self.node(name, SERVER, "segment-min-size 64kb", "threads 2", *lines, **place)

    def connect(self, node, **options):
        session = node.connect(**options)
        self.addCleanup(session.close)
        return session
