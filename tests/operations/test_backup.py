"""cairn-admin's backups of a live server, and what is restored from them."""

import os
import re
import shutil
import time
import unittest
from datetime import datetime, timezone

from peers import REDIS, PeerTest, call, needs_redis, write_at_random


class BackupTest(PeerTest):
    def setUp(self):
        super().setUp()
        self.backup = self.folder / "backup"
        self.restored = 0

    def restore(self, *flags):
        """Starts the server on a store that is restored so."""
        self.restored += 1
        target = self.folder / f"restored-{self.restored}"
        self.admin("restore", self.backup, target, "--memory-mb", 1, *flags)
        self.start("--dir", target)

    def kinds(self):
        return [path.suffix for path in sorted(self.backup.glob("0*"))]

    def churn(self):
        """Enough that a checkpoint lets go of the log before it."""
        for _ in range(20):
            call(self, "SET", "large", os.urandom(30_000))
        call(self, "SAVE")

    @needs_redis
    def test_full_and_incremental_backups_hold_every_type_and_tenant(self):
        self.start("--maxmemory", "1mb", "--log-retention", 3600)
        call(self, "NS.CREATE", "shop", "MAXKEYS", 5)
        call(self, "ACL", "SETUSER", "clerk", "on", ">secret", "~*", "+@all", "namespace:shop")
        for seed in range(3):
            write_at_random(self, seed, commands=1500)
            call(self, "SAVE")
            self.admin("backup", self.backup)
        self.assertIn("Nothing has changed", self.admin("backup", self.backup))
        self.assertEqual(self.kinds(), [".full", ".incremental", ".incremental"])
        self.assertIn("The backup is whole", self.admin("verify", self.backup))
        redis = self.receiving_redis("--dir", str(self.folder / "data"))
        self.restore()
        self.assert_same(self, redis)
        clerk = self.connect()
        clerk("AUTH", "clerk", "secret")
        self.assertIn("QUOTA", clerk("MSET", [(key, 1) for key in range(6)]))

    def test_a_flag_that_would_be_ignored_is_refused(self):
        self.start()
        self.assertIn("--namespace is only for export", self.admin("backup", self.backup, "--namespace", "shop", status=2))
        self.admin("backup", self.backup)
        self.admin("restore", self.backup, self.folder / "new", "--until", "", status=2)

    def test_a_mistaken_flush_is_undone_by_time_or_by_version(self):
        self.start("--log-retention", 3600)
        call(self, "SET", "early", 1)
        self.admin("backup", self.backup)
        call(self, "SET", "late", 1)
        version = int(call(self, "VERSION", "late"))
        time.sleep(0.01)
        moment = datetime.now(timezone.utc).isoformat()
        time.sleep(0.01)
        call(self, "FLUSHALL")
        self.churn()
        self.start("--log-retention", 3600)
        self.churn()
        latest = int(call(self, "VERSION", "large"))
        self.admin("backup", self.backup, "--full")
        self.assertEqual(self.kinds(), [".full", ".incremental", ".full"])

        suggested = re.search(r"a flush at .* --until (\d+)", self.admin("verify", self.backup))[1]
        for until, keys in ((moment, ["early", "late"]), (suggested, ["early", "late"]), (version, ["early", "late"]), (version - 1, ["early"])):
            self.restore("--until", until)
            self.assertEqual(sorted(call(self, "KEYS", "*")), keys)
        call(self, "SET", "new", 1)
        self.assertGreater(int(call(self, "VERSION", "new")), latest)
        self.restore()
        self.assertEqual(call(self, "KEYS", "*"), ["large"])
        self.assertIn("no full backup is that old", self.admin("restore", self.backup, self.folder / "none", "--until", "2001-01-01 00:00", status=2))

    def test_a_full_backup_after_a_flush_is_later_than_the_flush(self):
        self.start("--log-retention", 3600)
        call(self, "SET", "kept", 1)
        self.admin("backup", self.backup)
        call(self, "FLUSHALL")
        self.admin("backup", self.backup, "--full")
        self.restore("--until", re.search(r"a flush at .* --until (\d+)", self.admin("verify", self.backup))[1])
        self.assertEqual(call(self, "KEYS", "*"), ["kept"])

    def test_a_backup_is_full_when_the_log_has_gone(self):
        self.start()
        call(self, "SET", "first", 1)
        self.admin("backup", self.backup)
        self.churn()
        self.assertIn("log-retention", self.admin("backup", self.backup))
        self.assertEqual(self.kinds(), [".full", ".full"])
        between = int(call(self, "VERSION", "large")) - 1
        refusal = self.admin("restore", self.backup, self.folder / "none", "--until", between, status=2)
        self.restore("--until", re.search(r"lacks the log .* --until (\d+)", refusal)[1])
        self.assertEqual(call(self, "KEYS", "*"), ["first"])

    def test_damage_and_a_missing_file_are_found_and_no_half_store_starts(self):
        self.start()
        for number in range(3):
            call(self, "SET", number, f"value-{number}")
            self.admin("backup", self.backup)
        self.stop()
        second = self.backup / "00000002.incremental"
        second.write_bytes(second.read_bytes().replace(b"value-1", b"value-X"))
        self.assertIn(f"{second} is damaged", self.admin("verify", self.backup, status=1))
        self.assertIn("is damaged", self.admin("restore", self.backup, self.folder / "half", status=2))
        self.assertIn("did not finish", self.refusal("--dir", self.folder / "half"))
        second.unlink()
        self.assertIn("is missing", self.admin("verify", self.backup, status=1))

    def test_a_damaged_file_stops_neither_the_next_backup_nor_its_restore(self):
        self.start()
        call(self, "SET", "kept", 1)
        self.admin("backup", self.backup)
        os.truncate(self.backup / "00000001.full", 100)
        self.assertIn("is damaged", self.admin("backup", self.backup))
        self.assertIn("is damaged", self.admin("verify", self.backup, status=1))
        self.restore()
        self.assertEqual(call(self, "GET", "kept"), "1")

    def test_nothing_is_overwritten(self):
        self.start("--requirepass", "secret")
        self.assertIn("NOAUTH", self.admin("backup", self.backup, status=2))
        with_password = {"env": {**os.environ, "REDISCLI_AUTH": "secret"}}
        self.admin("backup", self.backup, **with_password)
        self.assertIn("a server's directory", self.admin("backup", self.folder / "data", status=2, **with_password))
        self.assertIn("is not empty", self.admin("restore", self.backup, self.folder / "data", status=2))

    def test_a_copy_of_a_stopped_servers_directory_is_a_backup(self):
        self.start()
        call(self, "SET", "kept", 1)
        self.stop()
        shutil.copytree(self.folder / "data", self.folder / "copy")
        self.start("--dir", self.folder / "copy")
        self.assertEqual(call(self, "GET", "kept"), "1")


if __name__ == "__main__":
    unittest.main()
