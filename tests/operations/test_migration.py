"""Moving in from Redis and Valkey, and out again: payloads, files and a live stream."""

import shutil
import subprocess
import threading
import unittest
from pathlib import Path

from harness import eventually
from peers import LIBRARY, REDIS, VALKEY, PeerTest, call, info, needs_redis, needs_valkey, write_at_random


def copy_by_payloads(source, target):
    with source.connect() as giver, target.connect() as taker:
        for database in range(16):
            giver.call("SELECT", database)
            taker.call("SELECT", database)
            for key in [name.value for name in giver.call("KEYS", "*").value]:
                deadline = max(int(giver.call("PEXPIRETIME", key).value), 0)
                reply = taker.call("RESTORE", key, deadline, giver.call("DUMP", key).value, "ABSTTL")
                assert not reply.is_error, (key, reply)
        assert not taker.call("FUNCTION", "RESTORE", giver.call("FUNCTION", "DUMP").value).is_error


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.name.startswith(("dump", "appendonly.aof"))}


@needs_redis
class MigrationTest(PeerTest):
    def filled_redis(self, *flags, seed=1):
        redis = self.peer(REDIS, "--save", "", *flags)
        write_at_random(redis, seed)
        return redis

    def import_from(self, peer, *flags):
        shutil.copytree(peer.directory, self.folder / "data")
        self.start(*flags)

    def redis_from(self, path):
        return self.receiving_redis("--dir", str(path.parent), "--dbfilename", path.name)

    def follow(self, peer):
        call(self, "REPLICAOF", "127.0.0.1", peer.port)
        self.catch_up(peer)

    def catch_up(self, peer):
        eventually(lambda: info(self, "master_link_halted") or info(self, "slave_repl_offset") == info(peer, "master_repl_offset") and info(self, "master_link_status") == "up")
        self.assertIsNone(info(self, "master_link_halted"))

    def test_payloads_go_both_ways_in_packed_and_in_plain_encodings(self):
        plain_encodings = [word for kind in ("hash", "set", "zset") for word in (f"--{kind}-max-listpack-entries", "0")]
        self.start()
        for seed, flags in enumerate(([], [*plain_encodings, "--set-max-intset-entries", "0", "--list-compress-depth", "1"])):
            redis = self.filled_redis(*flags, seed=seed)
            call(self, "FLUSHALL")
            call(self, "FUNCTION", "FLUSH")
            copy_by_payloads(redis, self)
            self.assert_same(self, redis)
            back = self.receiving_redis("--sanitize-dump-payload", "yes", *flags)
            copy_by_payloads(self, back)
            self.assert_same(self, back)

    def test_migrate_moves_only_the_keys_that_the_target_took(self):
        redis = self.peer(REDIS, "--save", "", "--requirepass", "secret")
        self.start()
        call(self, "MSET", "a", 1, "b", 2)
        call(self, "EXPIRE", "a", 1000)
        migrate = ("MIGRATE", "127.0.0.1", redis.port, "", 3, 5000)
        with redis.connect() as client:
            client.pipeline([[b"AUTH", b"secret"], [b"SELECT", b"3"], [b"SET", b"b", b"taken"]])
            self.assertIn("WRONGPASS", call(self, *migrate, "AUTH", "wrong", "KEYS", "a", "b"))
            self.assertIn("BUSYKEY", call(self, *migrate, "AUTH", "secret", "KEYS", "a", "b", "missing"))
            self.assertEqual(call(self, "MGET", "a", "b"), [None, "2"])
            self.assertGreater(int(client.call("TTL", "a").value), 900)
        self.assertEqual(call(self, *migrate, "KEYS", "missing"), "NOKEY")

    def test_an_rdb_file_is_imported_beyond_memory_and_left_as_it_was(self):
        redis = self.filled_redis()
        call(redis, "SAVE")
        self.import_from(redis, "--maxmemory", "1mb")
        self.assert_same(self, redis)
        self.assertEqual(contents(self.folder / "data"), contents(redis.directory))

    def test_append_only_files_are_imported_with_either_kind_of_base(self):
        for seed, preamble in enumerate(("yes", "no")):
            redis = self.filled_redis("--appendonly", "yes", "--aof-use-rdb-preamble", preamble, "--aof-timestamp-enabled", "yes", seed=seed)
            call(redis, "SAVE")
            call(redis, "BGREWRITEAOF")
            eventually(lambda: info(redis, "aof_rewrite_in_progress") == "0")
            write_at_random(redis, seed + 10)
            call(redis, "WAITAOF", 1, 0, 0)
            self.import_from(redis)
            redis.restart()  # Its log leaves out some consumers that have read nothing.
            self.assert_same(self, redis)
            self.stop()
            shutil.rmtree(self.folder / "data")

    def test_redis_loads_what_save_redis_cli_and_export_write(self):
        self.start("--maxmemory", "1mb")
        write_at_random(self, 3)
        call(self, "SAVE")
        command = [Path(REDIS).with_name("redis-cli"), "-p", str(self.port), "--rdb", self.folder / "cli.rdb"]
        subprocess.run(command, check=True, capture_output=True, timeout=60)
        self.admin("export", self.folder / "admin.rdb")
        for name in ("data/dump.rdb", "cli.rdb", "admin.rdb"):
            self.assert_same(self, self.redis_from(self.folder / name))

    def test_an_export_of_a_namespace_is_one_instant_while_writes_go_on(self):
        self.start()
        call(self, "NS.CREATE", "bank")
        call(self, "SET", "outside", 1)
        writer = self.connect()
        writer("NS.USE", "bank")
        writer("MSET", [(account, 100) for account in range(5000)])
        exported = threading.Event()

        def transfer():
            account = 0
            while not exported.is_set():
                account += 7
                writer.pipeline([[b"MULTI"], [b"DECR", b"%d" % (account % 5000)], [b"INCR", b"%d" % (account * 13 % 5000)], [b"EXEC"]])

        thread = threading.Thread(target=transfer)
        thread.start()
        try:
            self.admin("export", self.folder / "bank.rdb", "--namespace", "bank")
        finally:
            exported.set()
            thread.join()
        redis = self.redis_from(self.folder / "bank.rdb")
        self.assertEqual(sum(map(int, call(redis, "MGET", list(range(5000))))), 500_000)
        self.assertEqual(call(redis, "DBSIZE"), "5000")
        self.assertIn("no such namespace", self.admin("export", self.folder / "none.rdb", "--namespace", "none", status=2))

    def test_a_live_redis_is_followed_through_a_restart_and_then_left(self):
        for seed, diskless in enumerate(("yes", "no")):
            redis = self.filled_redis("--repl-diskless-sync", diskless, "--repl-backlog-size", "64mb", seed=seed)
            # The stream leaves out some consumers that have read nothing, so the model is a replica too.
            model = self.peer(REDIS, "--save", "", "--replicaof", "127.0.0.1", str(redis.port))
            eventually(lambda: info(model, "master_link_status") == "up")
            self.start()
            call(self, "SET", "replaced", 1)
            self.follow(redis)
            write_at_random(redis, seed + 10)
            self.assertEqual(call(redis, "WAIT", 2, 30_000), "2")
            self.process.kill()
            write_at_random(redis, seed + 20, commands=500)
            self.process.wait()
            self.start("--replicaof", "127.0.0.1", redis.port)
            self.catch_up(redis)
            self.assertEqual((info(redis, "sync_full"), info(redis, "sync_partial_ok")), ("2", "1"))
            self.assertIn("READONLY", call(self, "SET", "a", 1))
            eventually(lambda: info(model, "slave_repl_offset") == info(redis, "master_repl_offset"))
            for replica in (self, model):
                call(replica, "REPLICAOF", "NO", "ONE")
            self.assert_same(self, model)
            self.assertEqual(call(self, "SET", "a", 1), "OK")

    def test_idempotent_messages_are_added_exactly_when_redis_added_them(self):
        redis = self.peer(REDIS, "--save", "")
        call(redis, "XADD", "stream", "IDMPAUTO", "producer", "*", "a", 1)
        self.start()
        self.follow(redis)
        for message in 2 * (("IDMPAUTO", "producer"), ("IDMP", "producer", "one")):
            call(redis, "XADD", "stream", *message, "*", "a", 1)
        self.catch_up(redis)
        self.assertEqual(call(self, "XRANGE", "stream", "-", "+"), call(redis, "XRANGE", "stream", "-", "+"))

    def test_a_command_that_cannot_be_applied_stops_replication(self):
        redis = self.peer(REDIS, "--save", "")
        self.start()
        self.follow(redis)
        for command in (("SET", "before", 1), ("ARSET", "array", 0, "x"), ("SET", "after", 1)):
            call(redis, *command)
        self.assertIn('cannot apply "ARSET" "array"', eventually(lambda: info(self, "master_link_halted")))
        self.assertEqual(call(self, "MGET", "before", "after"), ["1", None])
        self.assertEqual(info(self, "master_link_status"), "down")
        self.assertIn("Replication has stopped", self.output())

    def test_redis_is_refused_as_a_replica(self):
        self.start()
        redis = self.peer(REDIS, "--save", "", "--replicaof", "127.0.0.1", str(self.port))
        eventually(lambda: "only Cairn can be a replica" in redis.log_tail())
        self.assertEqual(info(redis, "master_link_status"), "down")

    @needs_valkey
    def test_valkey_is_imported_and_followed_and_loads_a_plain_export(self):
        valkey = self.peer(VALKEY, "--save", "")
        write_at_random(valkey, 5, commands=1000, batch=1)
        call(valkey, "HSETEX", "brief", "EX", 1000, "FIELDS", 1, "field", 1)
        call(valkey, "SAVE")
        self.import_from(valkey)
        self.assertGreater(int(call(self, "HTTL", "brief", "FIELDS", 1, "field")[0]), 900)
        self.follow(valkey)
        write_at_random(valkey, 6, commands=1000, batch=1)
        self.catch_up(valkey)
        self.assertEqual(call(self, "INFO", "keyspace").count("keys="), call(valkey, "INFO", "keyspace").count("keys="))
        self.assertEqual(call(self, "DBSIZE"), call(valkey, "DBSIZE"))

        for command in (("REPLICAOF", "NO", "ONE"), ("FLUSHALL",), ("XADD", "stream", "1-1", "a", 1), ("FUNCTION", "LOAD", "REPLACE", LIBRARY), ("SAVE",)):
            call(self, *command)
        back = self.peer(VALKEY, "--save", "", "--dir", str(self.folder / "data"))
        self.assertEqual((call(back, "XLEN", "stream"), call(back, "FCALL", "tax", 0)), ("1", "19"))


if __name__ == "__main__":
    unittest.main()
