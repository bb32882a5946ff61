"""Real Redis and Valkey beside Cairn, filled with random data of every type and compared."""

import os
import subprocess
import unittest
from contextlib import closing
from pathlib import Path

from harness import SERVER, ServerTest, plain

from compat import family
from compat.differential import Comparison
from compat.server import PROMPT_TIMEOUTS, Server

REDIS = os.environ.get("CAIRN_REDIS_SERVER")
VALKEY = os.environ.get("CAIRN_VALKEY_SERVER")
ADMIN = str(Path(SERVER).with_name("cairn-admin"))
LIBRARY = "#!lua name=shop\nredis.register_function{function_name='tax', callback=function() return 19 end, flags={'no-writes'}}"

needs_redis = unittest.skipUnless(REDIS, "CAIRN_REDIS_SERVER is not set")
needs_valkey = unittest.skipUnless(VALKEY, "CAIRN_VALKEY_SERVER is not set")


def call(server, *words):
    with server.connect() as client:
        return plain(client.call(*words))


def info(server, field):
    lines = call(server, "INFO", "everything").splitlines()
    return dict(line.split(":", 1) for line in lines if ":" in line).get(field)


def count_keys(server):
    return sum(int(line.split("=")[1].split(",")[0]) for line in call(server, "INFO", "keyspace").splitlines() if "=" in line)


def write_at_random(server, seed, commands=3000, batch=50):
    generator = family.Generator(seed, [each for each in family.discover().values() if each.default])
    with server.connect() as client:
        while commands > 0:
            steps = [step.command for _ in range(batch) for step in generator.next_steps()]
            client.pipeline([step for step in steps if step[0].upper() not in (b"FLUSHALL", b"FLUSHDB")])
            commands -= len(steps)
        client.call("FUNCTION", "LOAD", "REPLACE", LIBRARY)


class PeerTest(ServerTest):
    """It is the server under test, for whatever takes a `Server`."""

    def peer(self, program, *flags):
        server = Server(program, [*PROMPT_TIMEOUTS, "--repl-diskless-sync-delay", "0", *flags])
        server.__enter__()
        self.addCleanup(server.__exit__)
        return server

    def receiving_redis(self, *flags):
        """Redis sorts the leading integers of a small set as it loads one, so its sets are given no order to compare."""
        return self.peer(REDIS, "--save", "", "--set-max-listpack-entries", "0", *flags)

    def assert_same(self, subject, redis):
        self.assertGreater(count_keys(redis), 20)
        with closing(Comparison(subject, redis, 0, [])) as comparison:
            self.assertFalse([report for _, report in comparison.compare_data()][:1])
        self.assertEqual(call(subject, "FCALL", "tax", 0), "19")

    def admin(self, *words, status=0, **options):
        done = subprocess.run([ADMIN, "--port", str(self.port), *map(str, words)], capture_output=True, text=True, timeout=120, **options)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done.stdout + done.stderr
