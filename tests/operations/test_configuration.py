"""What a configuration file does to the process, its commands and its users."""

import contextlib
import os
import signal
import socket
import subprocess
import unittest

from harness import PATIENCE_SECONDS, SERVER, ServerTest, eventually


class ProcessTest(ServerTest):
    def test_a_daemon_has_a_pid_file_and_a_log_that_can_be_rotated(self):
        self.configure("daemonize yes", "pidfile cairn.pid", "logfile cairn.log")
        self.launch()
        self.assertEqual(self.process.wait(PATIENCE_SECONDS), 0, self.output())
        pid_file, log = self.folder / "data/cairn.pid", self.folder / "data/cairn.log"
        pid = int(pid_file.read_text())
        try:
            eventually(lambda: "is ready" in log.read_text())
            self.assertIn(f"process_id:{pid}\r", self.connect()("INFO", "server"))
            self.assertIn("already in use", self.refusal())
            self.assertEqual(int(pid_file.read_text()), pid)
            log.rename(self.folder / "rotated")
            os.kill(pid, signal.SIGHUP)
        finally:
            os.kill(pid, signal.SIGTERM)
        eventually(lambda: not pid_file.exists())
        self.assertIn("Stopped cleanly", log.read_text())

    def test_systemd_is_told_of_being_ready_and_of_stopping(self):
        self.configure("supervised systemd", "daemonize yes")
        with contextlib.closing(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)) as manager:
            manager.bind(str(self.folder / "notify"))
            manager.settimeout(PATIENCE_SECONDS)
            self.launch(env={**os.environ, "NOTIFY_SOCKET": manager.getsockname()})
            self.assertEqual(manager.recv(100), b"READY=1")
            self.assertEqual(self.connect()("SET", "k", "v"), "OK")
            self.stop()
            self.assertEqual(manager.recv(100), b"STOPPING=1")

    def test_settings_with_no_effect_are_logged_once(self):
        self.configure("hz 20", "hz 30", "activedefrag yes")
        self.start()
        self.assertEqual(self.output().count("no effect"), 1)
        self.assertIn("no effect in Cairn: activedefrag, hz\n", self.output())

    def test_the_log_level_can_be_changed(self):
        self.start()
        self.connect()("CONFIG", "SET", "loglevel", "warning")
        self.stop()
        self.assertNotIn("Stopped cleanly", self.output())

    def test_a_typo_stops_the_start(self):
        self.configure("requirepas secret")
        self.assertIn('redis.conf:6: unknown setting "requirepas"; the nearest is "requirepass"', self.refusal())

    def test_help_fits_a_screen_or_two(self):
        short, full = (subprocess.check_output([SERVER, "--help", *more], text=True) for more in ((), ("all",)))
        self.assertLess(len(short.splitlines()), 45)
        self.assertIn("--maxmemory ", short)
        self.assertIn("--scrub-interval ", full)
        self.assertNotIn("--hz", full)


class RenameTest(ServerTest):
    def test_the_old_name_is_gone_also_for_scripts(self):
        self.configure('rename-command FLUSHALL ""', "rename-command config Hidden-Config", "rename-command exec x",
                       'rename-command PFDEBUG ""')
        self.start()
        call = self.connect()
        self.assertRegex(call("FLUSHALL"), "^-ERR unknown command")
        self.assertRegex(call("CONFIG", "GET", "port"), "^-ERR unknown command")
        self.assertRegex(call("EVAL", "return redis.call('flushall')", 0), "^-ERR Unknown Redis command")
        self.assertEqual(call("hidden-CONFIG", "GET", "port"), ["port", str(self.port)])
        self.assertEqual([call("MULTI"), call("INCR", "n"), call("X")], ["OK", "QUEUED", ["1"]])
        self.assertRegex(call("y"), "^-ERR unknown command")

    def test_a_rule_names_a_command_as_it_was(self):
        self.configure("rename-command get fetch", "user default on nopass ~* +@all -get")
        self.start()
        self.assertRegex(self.connect()("FETCH", "k"), "^-NOPERM")

    def test_a_rename_that_cannot_be_made_stops_the_start(self):
        self.assertIn("rename-command: there is no such command", self.refusal("--rename-command", "flushal", ""))
        self.assertIn("rename-command: the new name is taken", self.refusal("--rename-command", "get", "set"))


class UserTest(ServerTest):
    def signs_in(self, name, password):
        return self.connect()("AUTH", name, password) == "OK"

    def test_a_line_applies_when_it_is_new_edited_or_removed(self):
        self.configure("user default off", "user ada on >one +@all ~*", "user bob on >two (+get ~b:*)")
        self.start()
        call = self.connect()
        self.assertRegex(call("GET", "k"), "^-NOAUTH")
        call("AUTH", "ada", "one")
        call("ACL", "SETUSER", "ada", "resetpass", ">changed")
        call("ACL", "SETUSER", "eve", "on", ">three")
        self.start()
        self.assertTrue(self.signs_in("ada", "changed") and self.signs_in("bob", "two"))

        self.configure("user default off", "user ada on >edited +@all ~*")
        self.start()
        self.assertTrue(self.signs_in("ada", "edited") and self.signs_in("eve", "three"))
        self.assertFalse(self.signs_in("ada", "changed") or self.signs_in("bob", "two"))

    def test_a_bad_line_stops_the_start_without_showing_a_password(self):
        self.configure("user ada on >secret +nonsense")
        self.assertIn("redis.conf:6: user: Unknown command", self.refusal())
        self.assertNotIn("secret", self.output())
        self.assertIn("not both", self.refusal("--aclfile", "users.acl"))


class RewriteTest(ServerTest):
    def test_settings_and_users_outlast_a_restart_without_files(self):
        self.configure('save ""', "# Ours", "timeout 5")
        self.file.chmod(0o640)
        self.start("--maxclients", 77)
        call = self.connect()
        call("CONFIG", "SET", "timeout", 9, "requirepass", "a b")
        call("ACL", "SETUSER", "ada", "on", ">one", '~it\'s"*', "(+get ~b:*)")
        users = call("ACL", "LIST")
        self.assertEqual(call("CONFIG", "REWRITE"), "OK")
        self.assertIn("# Ours\ntimeout 9\n", self.file.read_text())
        self.assertEqual(self.file.stat().st_mode & 0o777, 0o640)

        self.start()
        call = self.connect()
        self.assertEqual(call("AUTH", "a b"), "OK")
        self.assertEqual(call("CONFIG", "GET", "appendonly", "maxclients", "timeout"),
                         ["appendonly", "no", "maxclients", "77", "timeout", "9"])
        self.assertEqual(call("ACL", "LIST"), users)

    def test_giving_up_snapshots_does_not_give_up_the_data(self):
        self.configure("save 900 1", "appendonly no")
        self.start()
        call = self.connect()
        self.assertEqual([call("SET", "k", "v"), call("CONFIG", "SET", "save", ""), call("CONFIG", "REWRITE")], ["OK"] * 3)
        self.start()
        self.assertEqual(self.connect()("GET", "k"), "v")

    def test_a_file_that_has_gone_is_an_error(self):
        self.start()
        self.file.unlink()
        self.assertRegex(self.connect()("CONFIG", "REWRITE"), "^-ERR Rewriting config file: cannot read")


if __name__ == "__main__":
    unittest.main()
