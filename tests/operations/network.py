"""Hosts in network namespaces, on a bridge in one more. None of them is connected to the machine's own network."""

import ctypes
import os
import shutil
import subprocess
import unittest
from pathlib import Path

_CLONE_NEWUSER, _CLONE_NEWNET = 0x10000000, 0x40000000
_IP = shutil.which("ip", path=os.environ["PATH"] + ":/usr/sbin:/sbin")


def _ip(*commands, prefix=()):
    subprocess.run([*prefix, _IP, "-batch", "-"], input="\n".join(commands) + "\n", text=True, check=True)


class Host:
    def __init__(self, number):
        self.address = f"192.0.2.{number}"
        # It keeps the namespace until its input ends, as it does however this process ends.
        self._keeper = subprocess.Popen(["unshare", "--net", "sh", "-c", "echo; exec cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._keeper.stdout.readline(), "unshare failed"
        self.prefix = ("nsenter", f"--net=/proc/{self._keeper.pid}/ns/net")
        _ip(f"link add host{number} type veth peer name eth0 netns {self._keeper.pid}", f"link set host{number} master hub up")
        _ip("link set lo up", f"address add {self.address}/24 dev eth0", "link set eth0 up", prefix=self.prefix)

    def close(self):
        self._keeper.communicate()


class Network:
    """Moves this process, which must have one thread, to the bridge for good. From there it reaches every host."""

    def __init__(self):
        if not (_IP and shutil.which("unshare") and shutil.which("nsenter")):
            raise unittest.SkipTest("ip, unshare or nsenter is missing")
        user, group = os.geteuid(), os.getegid()
        if ctypes.CDLL(None, use_errno=True).unshare(_CLONE_NEWNET | (_CLONE_NEWUSER if user else 0)) != 0:
            raise unittest.SkipTest(f"cannot make a network namespace: {os.strerror(ctypes.get_errno())}")
        try:
            for name, text in (("setgroups", "deny"), ("uid_map", f"0 {user} 1"), ("gid_map", f"0 {group} 1")) if user else ():
                Path("/proc/self", name).write_text(text)
            _ip("link set lo up", "link add hub type bridge", "address add 192.0.2.254/24 dev hub", "link set hub up")
        except (OSError, subprocess.CalledProcessError) as error:
            raise unittest.SkipTest(f"cannot make a bridge in a network namespace: {error}") from error
        self._hosts = {}
        self._cuts = set()

    def add_host(self):
        """Returns the arguments that put a `Node` there."""
        host = Host(len(self._hosts) + 1)
        self._hosts[host.address] = host
        return {"host": host.address, "prefix": host.prefix}

    def cut(self, one, others):
        """What they send each other vanishes, and neither is told."""
        for cut in {pair for other in others for pair in ((one, other), (other, one))} - self._cuts:
            _ip(f"neighbour replace {cut[1]} lladdr 02:00:00:00:00:00 dev eth0 nud permanent", prefix=self._hosts[cut[0]].prefix)
            self._cuts.add(cut)

    def heal(self):
        while self._cuts:
            sender, receiver = self._cuts.pop()
            _ip(f"neighbour delete {receiver} dev eth0", prefix=self._hosts[sender].prefix)

    def close(self):
        for host in self._hosts.values():
            host.close()
