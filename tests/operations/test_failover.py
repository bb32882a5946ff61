"""Three nodes and three stock Sentinels, each on a host of its own, under writes and faults.

FAILOVER_ROUNDS sets how many faults there are, and FAILOVER_SEED which.
"""

import itertools
import os
import random
import subprocess
import sys
import threading
import time
import unittest
from collections import Counter, defaultdict
from pathlib import Path

from harness import WireError, eventually, to_command
from network import Network
from nodes import NodesTest
from peers import REDIS, needs_redis

ROUNDS = int(os.environ.get("FAILOVER_ROUNDS", 3))
SEED = int(os.environ.get("FAILOVER_SEED", 1))
PORT = 6379
# Sentinel's periods, at a fifth of their length or less. As docs/replication.md asks, it takes longer to
# declare a primary down than it trusts an offset, which is five pings.
PERIODS = ("ping-period", 200, "info-period", 200, "ask-period", 100, "publish-period", 150)
DOWN_AFTER_MILLIS = 1300

LIBRARY_CLIENT = """
import sys, redis.sentinel
primary = redis.sentinel.Sentinel([(host, 26379) for host in sys.argv[1:]], socket_timeout=5).master_for("cairn")
for line in sys.stdin:
    try:
        print(primary.incr("visits"), flush=True)
    except redis.RedisError:
        print(flush=True)
"""


def setUpModule():
    global network
    network = Network()
    unittest.addModuleCleanup(network.close)


class Writer(threading.Thread):
    """Asks a Sentinel for the primary, and stays with that until it fails. No partition keeps it from a deposed one."""

    def __init__(self, test, name):
        super().__init__(name=name, daemon=True)
        self.test = test
        self.turn = threading.Lock()
        self.acknowledged = defaultdict(list)  # By round.
        self.numbers = itertools.count()
        self.random = random.Random(f"{SEED} {name}")

    def run(self):
        while not self.test.ended:
            try:
                with self.test.primary_by(self.random.choice(self.test.sentinels)).connect(timeout=2) as session:
                    while not self.test.ended and self.write(session):
                        time.sleep(0.005)
            except (WireError, OSError):
                pass
            time.sleep(0.05)

    def write(self, session):
        with self.turn:
            number, entry = self.test.round, f"{self.name}{next(self.numbers)}"
            commands = (("MULTI",), ("RPUSH", f"ledger:{number}", entry), ("INCR", f"count:{number}"),
                        ("SET", f"value:{self.random.randrange(20)}", entry * self.random.randrange(400)), ("EXEC",))
            reply = session.pipeline([to_command(*command) for command in commands])[-1]
            if reply.is_aggregate:
                self.acknowledged[number].append(entry)
            return reply.is_aggregate


@needs_redis
class FailoverTest(NodesTest):
    def setUp(self):
        super().setUp()
        self.addCleanup(network.heal)
        self.random = random.Random(SEED)
        self.nodes = []
        for name in "abc":
            role = [f"replicaof {self.nodes[0].host} {PORT}"] if self.nodes else []
            self.nodes.append(self.cairn(name, "protected-mode no", "replica-acks 1", "replica-acks-timeout 1000", "repl-timeout 3",
                                         "checkpoint-min-log-size 256kb", *role, port=PORT, **network.add_host()))
        eventually(lambda: self.nodes[0].online_replicas() == 2)
        self.sentinels = [
            self.node(f"sentinel-{name}", Path(REDIS).with_name("redis-sentinel"), f"sentinel monitor cairn {self.nodes[0].host} {PORT} 2",
                      f"sentinel down-after-milliseconds cairn {DOWN_AFTER_MILLIS}", "sentinel failover-timeout cairn 4000",
                      port=26379, **network.add_host())
            for name in "xyz"]
        for sentinel in self.sentinels:
            self.assertEqual(sentinel("SENTINEL", "DEBUG", *PERIODS), "OK")
        self.settle()

    def primary_by(self, sentinel):
        host, _ = sentinel("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "cairn")
        return next(node for node in self.nodes if node.host == host)

    def views(self, *question):
        """What all Sentinels say of the primary, its replicas or each other."""
        answers = [sentinel("SENTINEL", *question) for sentinel in self.sentinels]
        return [dict(zip(view[::2], view[1::2])) for answer in answers for view in answer]

    def others(self, node):
        return [other for other in self.nodes if other is not node]

    def wait(self, condition):
        def holds():
            time.sleep(0.05)
            try:
                return condition()
            except WireError:  # Sentinel closes a node's clients when it changes its role.
                return False

        try:
            return eventually(holds)
        except TimeoutError:
            self.fail("".join(f"\n== {each}\n{each.output()[-2500:]}" for each in self.nodes + self.sentinels))

    def settle(self):
        """Waits until everyone is well and agrees on the primary."""
        def agreed():
            primary = self.primary_by(self.sentinels[0])
            return ([(view["ip"], view["flags"]) for view in self.views("MASTERS")] == [(primary.host, "master")] * 3
                    and [view["flags"] for view in self.views("SENTINELS", "cairn")] == ["sentinel"] * 6
                    and [(view["flags"], view["master-link-status"]) for view in self.views("REPLICAS", "cairn")] == [("slave", "ok")] * 6
                    and all(node.follows(primary) for node in self.others(primary)) and primary.online_replicas() == 2 and primary)

        self.primary = self.wait(agreed)

    def await_failover(self):
        """Until one replica has been promoted and the other follows it."""
        first, second = self.others(self.primary)
        self.wait(lambda: first.follows(second) or second.follows(first))

    def await_writes(self, count=20):
        def total():
            return sum(len(writer.acknowledged[self.round]) for writer in self.writers)

        wanted = total() + count
        self.wait(lambda: total() >= wanted)

    def kill(self, node):
        node.kill()
        return node.start

    def pause(self, node):
        node.pause()
        return node.resume

    def isolate(self, node):
        network.cut(node.host, [other.host for other in self.others(node) + self.sentinels])
        return network.heal

    def lose_primary(self, fault):
        mend = fault(self.primary)
        self.await_failover()
        time.sleep(self.random.choice((0, 0.5)))
        mend()

    def lose_primary_while_a_replica_lags(self, fault):
        network.cut(self.primary.host, [self.random.choice(self.others(self.primary)).host])
        self.await_writes()
        self.lose_primary(fault)
        network.heal()

    def lose_primary_briefly(self, fault):
        mend = fault(self.primary)
        time.sleep(self.random.uniform(0, 0.2))
        mend()

    def lose_replica(self, fault):
        mend = fault(self.random.choice(self.others(self.primary)))
        self.await_writes(self.random.choice((20, 400)))
        mend()

    def plan(self):
        """Every pair of a case and a fault, again and again. The first three have every fault, and a failover each."""
        faults = [self.kill, self.pause, self.isolate]
        cases = (self.lose_primary, self.lose_primary_while_a_replica_lags, self.lose_primary_briefly, self.lose_replica)
        yield from zip((cases[1], cases[0], cases[0]), faults)
        while True:
            yield from self.random.sample(list(itertools.product(cases, faults)), 12)

    def contents(self, node):
        with node.connect() as session:
            keys = sorted(session("KEYS", "*"))
            return keys, session.pipeline([to_command(verb, key) for key in keys for verb in ("DUMP", "VERSION")])

    def check(self, rounds):
        for writer in self.writers:
            writer.turn.acquire()
        try:
            for node in self.others(self.primary):
                node.await_all_of(self.primary)
                self.assertTrue(self.contents(node) == self.contents(self.primary), f"{node} differs from {self.primary}")
            for number in rounds:
                ledger = self.primary("LRANGE", f"ledger:{number}", 0, -1)
                self.assertEqual(self.primary("GET", f"count:{number}"), str(len(set(ledger))))
                lost = {entry for writer in self.writers for entry in writer.acknowledged[number]} - set(ledger)
                self.assertFalse(lost, f"acknowledged in round {number} of seed {SEED}, and lost")
        finally:
            for writer in self.writers:
                writer.turn.release()

    def stop_writers(self):
        self.ended = True
        for writer in self.writers:
            writer.join()

    def promotions(self):
        return sum(sentinel.output().count("+promoted-slave") for sentinel in self.sentinels)

    def test_nothing_acknowledged_is_lost_and_the_nodes_end_identical(self):
        self.round, self.ended = 0, False
        self.writers = [Writer(self, name) for name in "pqr"]
        for writer in self.writers:
            writer.start()
        self.addCleanup(self.stop_writers)
        tally, covered = Counter(), []
        for self.round, (case, fault) in zip(range(ROUNDS), self.plan()):
            before = self.promotions()
            self.await_writes()
            case(fault)
            self.settle()
            self.await_writes()
            failovers = self.promotions() - before
            # On a starved machine, Sentinel may depose a primary that still reaches its replicas.
            is_covered = failovers <= (case in (self.lose_primary, self.lose_primary_while_a_replica_lags))
            covered += [self.round] * is_covered
            self.check([self.round] * is_covered)
            tally.update({"failovers": failovers, "rounds with an unplanned failover": not is_covered})
            print(f"round {self.round}: {case.__name__}, {fault.__name__}; {self.primary} is the primary", flush=True)
        self.check(covered)
        self.assertGreater(len(covered), ROUNDS // 2)
        tally["acknowledged writes"] = sum(len(entries) for writer in self.writers for entries in writer.acknowledged.values())
        tally["snapshots"] = sum(node.output().count("gets a snapshot") for node in self.nodes)
        tally["resumptions"] = sum(node.output().count("resumes from the log") for node in self.nodes)
        print(", ".join(f"{count:d} {what}" for what, count in tally.items()))

    def test_redis_py_follows_a_failover(self):
        pythons = [python for python in (sys.executable, "/usr/bin/python3")
                   if os.path.exists(python) and subprocess.run([python, "-c", "import redis.sentinel"], capture_output=True).returncode == 0]
        if not pythons:
            self.skipTest("redis-py (python3-redis) is missing")
        command = [pythons[0], "-c", LIBRARY_CLIENT, *(sentinel.host for sentinel in self.sentinels)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as client:
            def visit():
                print(file=client.stdin, flush=True)
                return client.stdout.readline().strip()

            self.assertEqual([visit(), visit()], ["1", "2"])
            self.primary.kill()
            visits = self.wait(visit)
        self.assertGreater(int(visits), 2)
        self.assertEqual({node("GET", "visits") for node in self.others(self.primary)}, {visits})


if __name__ == "__main__":
    unittest.main()
