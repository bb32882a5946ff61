"""Several servers behind twemproxy, configured as the docs say, and one that answers as a cluster."""

import os
import re
import shutil
import subprocess
import unittest
from pathlib import Path

from harness import ROOT, Session, WireError, eventually, free_port, to_command
from nodes import NodesTest
from peers import REDIS, needs_redis

NUTCRACKER = shutil.which("nutcracker", path=os.environ["PATH"] + ":/usr/sbin")


@unittest.skipUnless(NUTCRACKER, "nutcracker is missing")
class TwemproxyTest(NodesTest):
    def setUp(self):
        super().setUp()
        self.shards = [self.cairn("first"), self.cairn("second")]
        self.port = free_port()
        # Only the addresses differ from the page's: the proxy's comes first.
        documented = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/replication.md").read_text(), re.S)[1]
        ports = [self.port, *(shard.port for shard in self.shards)]
        (self.folder / "proxy.yml").write_text(re.sub(r"(\d+\.){3}\d+:\d+", lambda _: f"127.0.0.1:{ports.pop(0)}", documented))
        self.assertEqual(ports, [])
        proxy = subprocess.Popen([NUTCRACKER, "-c", self.folder / "proxy.yml", "-o", self.folder / "proxy.log",
                                  "-a", "127.0.0.1", "-s", str(free_port())])
        self.addCleanup(proxy.wait)
        self.addCleanup(proxy.kill)
        self.proxy = eventually(self.reach_proxy)
        self.addCleanup(self.proxy.close)

    def reach_proxy(self):
        try:
            return Session(self.port)
        except WireError:
            return None

    def test_the_shards_share_one_keyspace(self):
        keys = [f"{n}:key" for n in range(300)]
        self.assertEqual(self.proxy("MSET", [(key, key.upper()) for key in keys]), "OK")
        self.assertEqual(self.proxy("MGET", keys), [key.upper() for key in keys])
        first, second = (shard("KEYS", "*") for shard in self.shards)
        self.assertCountEqual(first + second, keys)
        self.assertGreater(min(len(first), len(second)), 50)
        replies = self.proxy.pipeline([to_command("APPEND", key, "!") for key in keys])
        self.assertEqual([int(reply.value) for reply in replies], [len(key) + 1 for key in keys])
        self.assertEqual(self.proxy("DEL", keys), "300")

    def test_tagged_keys_stay_together_and_scripts_reach_cairns_own_commands(self):
        for user in range(20):
            self.proxy("SADD", f"{{{user}}}:likes", "tea", "rain")
            self.proxy("SADD", f"{{{user}}}:has", "tea")
            self.assertEqual(self.proxy("SINTER", f"{{{user}}}:likes", f"{{{user}}}:has"), ["tea"])
        version = self.proxy("EVAL", "return redis.call('VERSION', KEYS[1])", 1, "{7}:has")
        home = next(shard for shard in self.shards if shard("EXISTS", "{7}:has") == "1")
        self.assertEqual(version, home("VERSION", "{7}:has"))

    def test_a_shard_that_is_down_takes_only_its_own_keys_along(self):
        self.proxy("MSET", [(f"{n}:key", n) for n in range(50)])
        kept, missed = (shard("RANDOMKEY") for shard in self.shards)
        self.shards[1].kill()
        self.assertRegex(self.proxy("GET", missed), "^-ERR")
        self.assertEqual(self.proxy("GET", kept) + ":key", kept)
        self.shards[1].start()
        eventually(lambda: self.proxy("GET", missed) + ":key" == missed)


@needs_redis
class EmulatedClusterTest(NodesTest):
    def setUp(self):
        super().setUp()
        self.server = self.cairn("cairn", "cluster-enabled emulated")

    def cli(self, *words):
        command = [Path(REDIS).with_name("redis-cli"), *map(str, words)]
        return subprocess.run(command, capture_output=True, text=True, check=True, timeout=60).stdout

    def test_redis_cli_takes_it_for_a_cluster(self):
        self.assertEqual(self.cli("-c", "-p", self.server.port, "MSET", "a", 1, "b", 2), "OK\n")
        self.assertEqual(self.cli("-c", "-p", self.server.port, "GET", "b"), "2\n")
        report = self.cli("--cluster", "check", f"127.0.0.1:{self.server.port}")
        self.assertIn("2 keys in 1 masters", report)
        self.assertIn("All 16384 slots covered", report)

    def test_slots_are_those_of_redis(self):
        redis = self.node("redis", REDIS, "cluster-enabled yes", f"cluster-port {free_port()}")
        keys = ["", "a", "{}", "{a}b", "a{b}{c}", "{{a}}", "a{}{b}", "}{", b"\xff\x00{", *(f"key:{n}" for n in range(200))]
        questions = [to_command("CLUSTER", "KEYSLOT", key) for key in keys]
        self.assertEqual(self.connect(self.server).pipeline(questions), self.connect(redis).pipeline(questions))


if __name__ == "__main__":
    unittest.main()
