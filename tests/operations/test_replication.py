"""A primary and its replica as processes: what follows, over which links, and how it compares with a pair of Redis."""

import os
import re
import select
import shlex
import socket
import unittest
from pathlib import Path

from harness import PATIENCE_SECONDS, eventually, free_port, plain, to_command
from nodes import NodesTest
from peers import LIBRARY, REDIS, needs_redis, write_at_random
from test_tls import KEYS, identity, setUpModule  # noqa: F401


class PairTest(NodesTest):
    def attach(self, replica, primary):
        self.assertEqual(replica("REPLICAOF", primary.host, primary.port), "OK")
        eventually(lambda: replica.follows(primary) and primary.online_replicas())


class FollowingTest(PairTest):
    QUESTIONS = (("VSEARCH", "NS", "docs", "K", 3, "VALUES", 1, 0), ("TSEARCH", "NS", "docs", "TEXT", "stone"),
                 ("HSEARCH", "NS", "docs", "K", 2, "TEXT", "7", "VALUES", 1, 0), ("INDEX.LIST",),
                 ("VSIM", "points", "VALUES", 2, 1, 0, "COUNT", 3), ("VERSION", "doc:3"), ("FCALL_RO", "tax", 0),
                 ("KRANGE", "-", "+"))

    def tenant(self, node, name):
        session = self.connect(node)
        self.assertEqual(session("AUTH", name, "secret"), "OK")
        return session

    def add_records(self, session, numbers):
        for n in numbers:
            for command in (("SET", f"doc:{n}", n), ("VSET", f"doc:{n}", "NS", "docs", 10, n),
                            ("TSET", f"doc:{n}", "NS", "docs", "TEXT", "stone " * (n + 1), n), ("VADD", "points", "VALUES", 2, 10, n, n)):
                self.assertIn(session(*command), ("OK", "1"))

    def add_tenant(self, node, name):
        self.assertEqual(node("NS.CREATE", name, "ORDERED"), "OK")
        self.assertEqual(node("ACL", "SETUSER", name, "on", ">secret", "~*", "&*", "+@all", f"namespace:{name}"), "OK")
        session = self.tenant(node, name)
        self.assertEqual(session("FUNCTION", "LOAD", LIBRARY), "shop")
        self.add_records(session, range(2, 9))

    def answers(self, node, name):
        session = self.tenant(node, name)
        answers = [session(*question) for question in self.QUESTIONS]
        self.assertTrue(all(answer and str(answer)[0] != "-" for answer in answers), answers)
        return answers

    def assert_follows(self, replica, primary, *names):
        replica.await_all_of(primary)
        for name in names:
            self.assertEqual(self.answers(replica, name), self.answers(primary, name))

    def test_tenants_functions_versions_and_search_follow_and_outlast_a_promotion(self):
        primary, replica = self.cairn("primary"), self.cairn("replica")
        self.add_tenant(primary, "early")
        self.add_tenant(replica, "stale")
        self.attach(replica, primary)
        self.assert_follows(replica, primary, "early")
        self.assertRegex(replica("AUTH", "stale", "secret"), "^-WRONGPASS")

        self.add_tenant(primary, "late")
        early = self.tenant(primary, "early")
        self.add_records(early, [1])
        self.assertEqual([early("DEL", "doc:2"), early("VREM", "points", 2), early("TDEL", "doc:8", "NS", "docs")], ["1"] * 3)
        self.assert_follows(replica, primary, "early", "late")
        self.assertEqual(self.answers(replica, "early")[0][::2], ["doc:1", "doc:3", "doc:4"])

        # Sentinel rewrites the file at each change of role.
        self.assertEqual(replica("CONFIG", "REWRITE"), "OK")
        replica.kill()
        replica.start()
        primary("ACL", "SETUSER", "late", "-get")
        self.assert_follows(replica, primary, "early", "late")
        self.assertRegex(self.tenant(replica, "late")("GET", "doc:3"), "^-NOPERM")

        self.assertEqual(replica("REPLICAOF", "NO", "ONE"), "OK")
        self.add_records(self.tenant(replica, "early"), [0])
        self.assertEqual(self.answers(replica, "early")[0][::2], ["doc:0", "doc:1", "doc:3"])
        # The old primary has gone its own way, so a snapshot replaces indexes that are in use.
        self.add_records(early, [20])
        self.attach(primary, replica)
        self.assert_follows(primary, replica, "early", "late")
        self.assertEqual(replica.info("stats")["sync_full"], "1")

    def test_masterauth_masteruser_and_tls(self):
        def secure(name, *lines):
            port = free_port()
            return port, self.cairn(name, f"tls-port {port}", "%s %s\n%s %s" % identity("server"), "tls-replication yes", *lines)

        port, primary = secure("primary", f"tls-ca-cert-file {KEYS}/ca.crt", "requirepass sesame")
        own_port, replica = secure("replica", f"tls-ca-cert-file {KEYS}/stranger.crt", f"replicaof 127.0.0.1 {port}")
        operator = self.connect(primary)
        operator("AUTH", "sesame")
        operator("ACL", "SETUSER", "follower", "on", ">secret", "+psync", "+replconf")
        value = os.urandom(1 << 20).hex()
        operator("SET", "first", value)

        for settings, complaint in (((), "certificate"), (("tls-ca-cert-file", f"{KEYS}/ca.crt"), "NOAUTH"), (("masterauth", "secret"), "WRONGPASS")):
            self.assertEqual(replica("CONFIG", "SET", "repl-timeout", 60, *settings), "OK")
            eventually(lambda: complaint in replica.info().get("master_link_error", ""))
            self.assertEqual(replica("DBSIZE"), "0")
        replica("CONFIG", "SET", "masteruser", "follower")
        eventually(lambda: replica("GET", "first") == value)
        operator("SET", "second", value)
        self.assertEqual(operator("WAIT", 1, 0), "1")
        self.assertEqual(replica("GET", "second"), value)
        self.assertEqual(operator("ROLE")[2][0][1], str(own_port))

        replica("CONFIG", "SET", "masteruser", "", "masterauth", "sesame")
        self.assertEqual(operator("CLIENT", "KILL", "TYPE", "replica"), "1")
        operator("SET", "third", 3)
        eventually(lambda: replica("GET", "third") == "3")
        self.assertNotIn("sesame", replica.output() + replica("INFO", "everything"))

    def test_under_replica_acks_every_kind_of_command_is_answered(self):
        primary, replica = self.cairn("primary", "replica-acks 1"), self.cairn("replica")
        self.attach(replica, primary)
        write_at_random(primary, seed=1, commands=500)
        session = self.connect(primary)
        for command in ("SAVE", "DBSIZE", "BGREWRITEAOF", "KEYS *", "SET a 1", "WAITAOF 1 1 0", "SAVE", "GET a", "WAIT 1 0",
                        "FLUSHALL", "FLUSHALL", "SWAPDB 0 1", "NS.CREATE n", "NS.DROP n", "SCRIPT FLUSH", "FUNCTION FLUSH"):
            self.assertNotRegex(str(session(*command.split())), "^-", command)


class SlowReplicaTest(PairTest):
    VALUE_BYTES = 256 << 10

    def write(self, node, keys):
        with node.connect() as session:
            for key in keys:
                self.assertEqual(session("SET", key, os.urandom(self.VALUE_BYTES)), "OK")

    def test_a_stopped_replica_costs_the_primary_no_time_and_little_room(self):
        primary, replica = self.cairn("primary", "checkpoint-min-log-size 1mb"), self.cairn("replica")
        self.attach(replica, primary)
        replica.pause()
        self.write(primary, ["large"] * 60)
        before = int(primary.info("memory")["used_memory"])
        self.write(primary, ["large"] * 400)
        written = 400 * self.VALUE_BYTES
        self.assertEqual(primary.info()["connected_slaves"], "1")
        self.assertLess(int(primary.info("memory")["used_memory"]) - before, written / 8)
        self.assertLess(int(re.search(r"omem=(\d+)", primary("CLIENT", "LIST", "TYPE", "replica"))[1]), written / 8)
        eventually(lambda: disk_bytes(primary) < written / 3)

        replica.resume()
        replica.await_all_of(primary)
        self.assertEqual(replica("DIGEST", "large"), primary("DIGEST", "large"))

    def test_old_data_is_served_until_the_snapshot_is_whole(self):
        primary, replica = self.cairn("primary"), self.cairn("replica")
        self.write(primary, range(20))
        replica("SET", "old", 1)
        with socket.create_server(("127.0.0.1", 0)) as relay:
            relay.settimeout(PATIENCE_SECONDS)
            replica("REPLICAOF", *relay.getsockname())
            with relay.accept()[0] as down, socket.create_connection((primary.host, primary.port)) as up:
                carry(up, down, 10 * self.VALUE_BYTES)
                eventually(lambda: replica.info()["slave_repl_offset"] == "0")
                self.assertEqual((replica.info()["master_sync_in_progress"], replica("KEYS", "*")), ("1", ["old"]))
                self.assertEqual(replica("CONFIG", "REWRITE"), "OK")
                replica.kill()
            replica.start()
            self.assertEqual(replica("KEYS", "*"), ["old"])
        replica("REPLICAOF", primary.host, primary.port)
        sizes = set()
        eventually(lambda: sizes.add(replica("DBSIZE")) or "20" in sizes)
        self.assertLessEqual(sizes, {"1", "20"})
        self.assertIsNone(replica("GET", "old"))


def carry(up, down, size):
    """Passes bytes both ways until so many have gone down."""
    while size > 0:
        sender = select.select([up, down], [], [], PATIENCE_SECONDS)[0][0]
        data = sender.recv(1 << 16)
        assert data, "the connection was closed"
        (down if sender is up else up).sendall(data)
        size -= len(data) if sender is up else 0


def disk_bytes(node):
    """Deleted files that it keeps open count too."""
    sizes = {}
    for path in (*node.folder.rglob("*"), *Path(f"/proc/{node.process.pid}/fd").iterdir()):
        try:
            status = path.stat()
            sizes[status.st_ino] = status.st_blocks * 512
        except FileNotFoundError:
            pass
    return sum(sizes.values())


@needs_redis
class LikeRedisTest(PairTest):
    """Each test tells a story to a pair of Cairn and to a pair of Redis, and the answers must be the same."""

    def compare(self, story):
        transcripts = []
        for make in (self.cairn, lambda name, *lines: self.node("redis-" + name, REDIS, "repl-diskless-sync-delay 0", "hz 100", *lines)):
            self.primary, self.replica = (make(name, "appendonly yes", "appendfsync always") for name in ("primary", "replica"))
            self.attach(self.replica, self.primary)
            self.sessions = {node: self.connect(node) for node in (self.primary, self.replica)}
            self.transcript = []
            # Redis streams nothing until the replica's first acknowledgement, and counts no sync until it has rewritten its AOF.
            self.ask(self.primary, "SET first 1", "WAITAOF 1 1 0")
            story()
            transcripts.append(self.transcript)
        self.maxDiff = None
        self.assertEqual(*transcripts)

    def note(self, label, answer):
        text = str(answer).replace(str(self.primary.port), "PRIMARY").replace(str(self.replica.port), "REPLICA")
        self.transcript.append((label, text))

    def ask(self, node, *lines):
        for line in lines:
            reply = self.sessions[node].call(shlex.split(line.format(primary=self.primary.port, replica=self.replica.port)))
            # Redis goes on about writable replicas, which Cairn does not have.
            self.note(line, f"{reply.kind} {plain(reply)}".split(" Please also note")[0])

    def describe(self, node):
        """Without offsets, which count other things, and times."""
        role = node("ROLE")
        self.note("ROLE", role[:4] if role[0] == "slave" else [role[0], [each[:2] for each in role[2]]])
        info = node.info()
        for field in ("role", "connected_slaves", "master_host", "master_port", "master_link_status", "master_sync_in_progress", "slave_priority",
                      "slave_read_only", "replica_announced", "master_failover_state", "min_slaves_good_slaves", "slave0"):
            self.note(field, re.sub(r"(offset|lag)=\d+|,io-thread=0", r"\1", info.get(field, "absent")))
        for field in ("master_replid", "master_repl_offset", "slave_repl_offset", "master_last_io_seconds_ago", "master_link_down_since_seconds"):
            self.note(field, field in info)
        hello = node("HELLO")
        self.note("HELLO", hello[hello.index("role") + 1])

    def test_roles_and_refusals(self):
        def story():
            for node in (self.primary, self.replica):
                self.describe(node)
            self.ask(self.replica, "GET first", "SET a 1", "FLUSHALL", "BLPOP q 1", "GETEX first", "SORT q", "SORT_RO q", "PUBLISH c m", "PFCOUNT p",
                     "EVAL 'return 1' 0", "EVAL 'return redis.pcall(unpack(ARGV))' 0 SET a 1", "FUNCTION FLUSH", "SCRIPT FLUSH",
                     "MULTI", "SET a 1", "EXEC", "WAIT 0 0", "WAITAOF 0 0 0", "FAILOVER", "FAILOVER ABORT",
                     "REPLICAOF 127.0.0.1 {primary}", "REPLICAOF 127.0.0.1 x", "REPLICAOF 127.0.0.1 70000", "REPLICAOF NO")
            self.ask(self.primary, "REPLICAOF NO ONE", "REPLCONF a", "REPLCONF a b", "REPLCONF listening-port x", "CLUSTER INFO", "READONLY")
            self.primary.kill()
            eventually(lambda: not self.replica.follows(self.primary))
            self.ask(self.replica, "GET first", "CONFIG SET replica-serve-stale-data no", "GET first", "SET a 1", "PING", "ECHO a", "SELECT 0",
                     "PUBLISH c m", "DBSIZE", "REPLICAOF NO ONE", "INCR first", "FAILOVER")
            self.describe(self.replica)

        self.compare(story)

    def test_waiting_for_replicas(self):
        def story():
            self.ask(self.primary, "SET a 1", "WAIT 1 0", "WAIT 2 50", "WAIT 0 0", "WAIT -1 0", "WAITAOF 1 1 0", "WAITAOF 0 2 50",
                     "WAIT x 0", "WAIT 1 -1", "WAIT 1 x", "WAITAOF 2 0 0", "WAITAOF 0 -1 0", "WAITAOF 0 0 -1", "WAITAOF x 0 0",
                     "CONFIG SET min-replicas-to-write 1", "SET a 2", "WAIT 1 0")
            self.describe(self.primary)
            self.replica.pause()
            self.ask(self.primary, "SET a 3", "WAIT 1 50", "WAITAOF 1 1 50", "MULTI", "WAIT 1 0", "EXEC", "CONFIG SET min-replicas-max-lag 1")
            eventually(lambda: self.primary.info()["min_slaves_good_slaves"] == "0" and self.primary("DEL", "none") != "0")
            self.ask(self.primary, "SET a 4", "DEL a", "GET a", "PUBLISH c m", "EVAL 'return 1' 0", "EVAL 'return redis.pcall(unpack(ARGV))' 0 DEL a",
                     "MULTI", "SET a 4", "EXEC", "CONFIG SET min-replicas-max-lag 0", "SET a 5")
            self.replica.resume()
            self.ask(self.primary, "WAIT 1 0")

        self.compare(story)

    def test_failover(self):
        def story():
            self.ask(self.primary, "FAILOVER ABORT", "FAILOVER x", "FAILOVER TIMEOUT 0", "FAILOVER TIMEOUT x", "FAILOVER FORCE", "FAILOVER TO 127.0.0.1",
                     "FAILOVER TO 127.0.0.1 {primary}", "FAILOVER TO 127.0.0.1 x", "FAILOVER TO 127.0.0.1 {replica} FORCE", "FAILOVER TIMEOUT 5 ABORT")
            self.replica.pause()
            self.ask(self.primary, "SET a 1", "FAILOVER", "FAILOVER", "REPLICAOF NO ONE", "GET a")
            self.describe(self.primary)
            self.ask(self.primary, "FAILOVER ABORT", "INCR a", "FAILOVER TIMEOUT 50", "INCR a", "FAILOVER TO 127.0.0.1 {replica} TIMEOUT 60000")
            self.sessions[self.primary].send([to_command("INCR", "a")])
            self.replica.resume()
            self.note("the write that was held", plain(self.sessions[self.primary].read()))
            eventually(lambda: self.primary.follows(self.replica) and self.replica.online_replicas())
            self.ask(self.replica, "INCR a", "WAIT 1 0")
            self.ask(self.primary, "GET a")
            for node in (self.primary, self.replica):
                self.describe(node)

        self.compare(story)


if __name__ == "__main__":
    unittest.main()
