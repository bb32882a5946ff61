"""TLS against Python's ssl module, on both I/O back ends."""

import os
import socket
import ssl
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import PATIENCE_SECONDS, ServerTest, WireError, eventually, free_port, to_command

_KEYS = tempfile.TemporaryDirectory(prefix="cairn-keys-")
KEYS = Path(_KEYS.name)


def setUpModule():
    unittest.addModuleCleanup(_KEYS.cleanup)
    signed = f"-CA {KEYS}/ca.crt -CAkey {KEYS}/ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1"
    for name, options in (("ca", "-noenc"), ("stranger", "-noenc"), ("locked", f"-passout pass:sesame {signed}"),
                          *((name, f"-noenc {signed}") for name in ("server", "renewed", "ada", "nobody"))):
        command = f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN={name} {options}"
        subprocess.run([*command.split(), "-out", KEYS / f"{name}.crt", "-keyout", KEYS / f"{name}.key"],
                       check=True, capture_output=True)


def identity(name):
    return ("tls-cert-file", f"{KEYS}/{name}.crt", "tls-key-file", f"{KEYS}/{name}.key")


def client_context(name="ada", newest=ssl.TLSVersion.MAXIMUM_SUPPORTED):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(KEYS / "ca.crt")
    context.maximum_version = newest
    if name:
        context.load_cert_chain(KEYS / f"{name}.crt", KEYS / f"{name}.key")
    return context


class TlsTest(ServerTest):
    backend = "auto"

    def setUp(self):
        self.tls_port = free_port()
        super().setUp()

    def configure(self, *lines):
        super().configure(f"tls-port {self.tls_port}", "%s %s\n%s %s" % identity("server"),
                          f"tls-ca-cert-file {KEYS}/ca.crt", f"io-backend {self.backend}", *lines)

    def secure(self, context=None, **options):
        context = context or client_context()
        return self.connect(self.tls_port, wrap=lambda raw: context.wrap_socket(
            raw, server_hostname="127.0.0.1", suppress_ragged_eofs=False, **options))

    def assertRefused(self, context):
        with self.assertRaises((OSError, WireError)):
            self.secure(context)("PING")


class TrafficTest(TlsTest):
    def test_pipelines_and_large_values_in_both_versions(self):
        self.start()
        value = os.urandom(3 << 20)
        for version in (ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3):
            session = self.secure(client_context(newest=version))
            self.assertEqual(session.socket.version(), version.name.replace("_", "."))
            self.assertEqual(session("MSET", "large", value, "medium", value[:20000], "n", 0), "OK")
            replies = session.pipeline([to_command("INCR", "n"), to_command("GET", "large"), to_command("GET", "medium")] * 4
                                       + [to_command("INCR", "n")] * 5000)
            self.assertEqual([reply.value for reply in replies[:3]], [b"1", value, value[:20000]])
            self.assertEqual([reply.value for reply in replies[9:12]], [b"4", value, value[:20000]])
            self.assertEqual([int(reply.value) for reply in replies[12:]], list(range(5, 5005)))
        self.stop()

    def test_messages_and_blocking_reach_across_ports(self):
        self.start()
        listener, waiter, other = self.secure(), self.secure(), self.connect()
        listener("SUBSCRIBE", "news")
        waiter.send([to_command("BLPOP", "jobs", 0)])
        self.assertEqual([other("PUBLISH", "news", "rain"), other("RPUSH", "jobs", "one")], ["1", "1"])
        self.assertEqual([listener.read().value[2].value, waiter.read().value[1].value], [b"rain", b"one"])

    def test_requests_that_arrive_during_a_long_script_keep_their_order(self):
        self.start()
        session = self.secure()
        spin = "repeat until redis.call('INCR', 'n') > 20000 return ARGV[1]"
        session.send([to_command("EVAL", spin, 0, "kept")])
        for n in range(50):
            session.send([to_command("ECHO", n)])
        self.assertEqual([session.read().value for _ in range(51)], [b"kept", *(b"%d" % n for n in range(50))])

    def test_quit_ends_the_session_in_order(self):
        self.start()
        session = self.secure()
        self.assertEqual(session("QUIT"), "OK")
        self.assertEqual(session.socket.recv(1), b"")

    def test_clients_that_do_not_speak_tls_or_that_vanish_are_dropped(self):
        self.start()
        for sent in (b"", b"PING\r\n", b"\x16\x03\x01\x02\x00half a greeting"):
            with socket.create_connection(("127.0.0.1", self.tls_port), PATIENCE_SECONDS) as raw:
                raw.sendall(sent)
                raw.shutdown(socket.SHUT_WR)
                self.assertNotIn(b"PONG", raw.makefile("rb").read())
        session = self.secure()
        session("SETRANGE", "large", 20 << 20, "x")
        session.send([to_command("GET", "large")])
        session.close()
        call = self.secure()
        eventually(lambda: "connected_clients:1\r" in call("INFO", "clients"))
        self.stop()


class EpollTrafficTest(TrafficTest):
    backend = "epoll"


class CertificateTest(TlsTest):
    def test_who_is_let_in(self):
        self.start()
        call = self.secure()
        self.assertRefused(client_context("stranger"))
        self.assertRefused(client_context(None))
        self.assertIn("self-signed certificate", self.output())
        call("CONFIG", "SET", "tls-auth-clients", "optional", "tls-protocols", "TLSv1.3")
        self.assertEqual(self.secure(client_context(None))("PING"), "PONG")
        self.assertRefused(client_context("stranger"))
        self.assertRefused(client_context(newest=ssl.TLSVersion.TLSv1_2))

    def test_a_certificate_can_name_the_user(self):
        self.configure("tls-auth-clients-user CN", "requirepass secret", "user ada on +@all ~*", "user nobody off")
        self.start()
        self.assertEqual(self.secure()("ACL", "WHOAMI"), "ada")
        for name in ("nobody", "renewed"):
            self.assertRegex(self.secure(client_context(name))("GET", "k"), "^-NOAUTH")
        call = self.secure()
        call("NS.CREATE", "shop")
        call("SET", "k", "not for a tenant")
        call("ACL", "SETUSER", "renewed", "on", "+@all", "~*", "namespace:shop")
        self.assertIsNone(self.secure(client_context("renewed"))("GET", "k"))

    def test_a_certificate_is_replaced_without_dropping_anyone(self):
        self.start()
        call = self.secure()
        self.assertRegex(call("CONFIG", "SET", *identity("renewed")[:2]), "Unable to update TLS configuration")
        self.assertEqual(self.secure().socket.getpeercert()["subject"][0][0][1], "server")
        self.assertEqual(call("CONFIG", "SET", *identity("renewed")), "OK")
        self.assertEqual(self.secure().socket.getpeercert()["subject"][0][0][1], "renewed")
        self.assertEqual(call("PING"), "PONG")

    def test_sessions_are_resumed_unless_that_is_off(self):
        self.start()
        for caching in ("yes", "no"):
            self.connect()("CONFIG", "SET", "tls-session-caching", caching)
            context = client_context()
            first = self.secure(context)
            first("PING")
            self.assertEqual(self.secure(context, session=first.socket.session).socket.session_reused, caching == "yes")

    def test_migrate_connects_with_the_client_certificate(self):
        self.configure("tls-auth-clients-user CN", "user default off", "user ada on +@all ~*")
        self.start()
        target, target_port = self.secure(), self.tls_port
        self.process, self.port = None, free_port()
        self.start("--port", self.port, "--tls-port", 0, "--save", "", "--user", "default", "on", "nopass", "+@all", "~*",
                   "--tls-client-cert-file", KEYS / "ada.crt", "--tls-client-key-file", KEYS / "ada.key")
        source, value = self.connect(), os.urandom(300_000)
        source("MSET", "large", value, "small", "v")
        migrate = ("MIGRATE", "127.0.0.1", target_port, "", 0, 1000 * PATIENCE_SECONDS, "KEYS", "large", "small")
        self.assertRegex(source(*migrate), "^-IOERR")
        self.assertEqual([source("CONFIG", "SET", "tls-cluster", "yes"), source(*migrate), source("DBSIZE")], ["OK", "OK", "0"])
        self.assertEqual([reply.value for reply in target.call("MGET", "large", "small").value], [value, b"v"])

    def test_a_key_may_have_a_passphrase(self):
        self.configure("%s %s\n%s %s" % identity("locked"))
        self.assertIn("cannot use the key", self.refusal())
        self.start("--tls-key-file-pass", "sesame", "--port", 0)
        self.assertEqual(self.secure()("PING"), "PONG")

    def test_a_set_up_that_cannot_work_stops_the_start(self):
        self.assertIn("need tls-ca-cert-file", self.refusal("--tls-ca-cert-file", ""))
        self.assertIn("'/absent.crt': No such file", self.refusal("--tls-cert-file", "/absent.crt"))
        self.assertIn("cannot use the ciphers", self.refusal("--tls-ciphers", "nonsense"))
        self.assertIn("the protocols must be", self.refusal("--tls-protocols", "SSLv3"))
        self.assertIn("are the same", self.refusal("--port", self.tls_port))


if __name__ == "__main__":
    unittest.main()
