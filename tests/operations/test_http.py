"""The HTTP port. The checks that need promtool or Chromium are skipped without them."""

import base64
import json
import os
import re
import shutil
import subprocess
import unittest
import urllib.error
import urllib.request
from pathlib import Path

from harness import PATIENCE_SECONDS, ServerTest, eventually, free_port, to_command

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def request(port, path, method="GET", body=None):
    """The status and the text."""
    asked = urllib.request.Request(f"http://127.0.0.1:{port}{path}", body and json.dumps(body).encode(), method=method)
    try:
        with _DIRECT.open(asked, timeout=PATIENCE_SECONDS) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        with error:
            return error.code, error.read().decode()


class HttpTest(ServerTest):
    def setUp(self):
        super().setUp()
        self.http_port = free_port()
        self.start("--http-port", self.http_port)
        self.call = self.connect()
        self.call("NS.CREATE", "shop", "MAXKEYS", 4, "MAXBYTES", 1 << 20, "RATE", 5000)
        self.call("NS.CREATE", b'<b>"odd"\n\xff')
        self.tenant = self.connect()
        self.tenant("NS.USE", "shop")
        for n in range(6):
            self.tenant("SET", f"secret-key-{n}", "secret-value")

    def get(self, path, method="GET"):
        return request(self.http_port, path, method)

    def metrics(self):
        samples = (line.rsplit(" ", 1) for line in self.get("/metrics")[1].splitlines() if line[0] != "#")
        return {name[len("cairn_") :]: float(value) for name, value in samples}


class EndpointTest(HttpTest):
    def test_metrics_have_true_values_and_outlast_a_reset(self):
        self.call("GET", "absent")
        self.call("SAVE")
        self.call("CONFIG", "RESETSTAT")
        metrics = self.metrics()
        expected = {
            'commands_total{command="set"}': 4,
            'commands_rejected_total{command="set"}': 2,
            'command_duration_seconds_bucket{command="get",le="+Inf"}': 1,
            'namespace_keys{namespace="shop"}': 4,
            'namespace_max_keys{namespace="shop"}': 4,
            'namespace_refusals_total{namespace="shop",quota="keys"}': 2,
            'namespace_bytes{namespace="shop"}': int(self.tenant("NS.INFO")[5]),
            'namespace_keys{namespace="default"}': 0,
            "keyspace_misses_total": 1,
            "clients": 2,
        }
        self.assertEqual({name: metrics.get(name) for name in expected}, expected)
        self.assertGreaterEqual(metrics["log_sync_duration_seconds_count"], 6)
        for name in ("log_sync_duration_seconds_sum", "checkpoints_total", "disk_used_bytes", "memory_used_bytes"):
            self.assertGreater(metrics[name], 0, name)
        self.assertNotIn("secret", self.get("/metrics")[1])

    def test_a_slow_command_falls_in_the_bucket_of_its_time(self):
        self.call("EVAL", "for i = 1, 1e6 do end", 0)
        metrics = self.metrics()
        bounds = [float(found[1]) for name, count in metrics.items()
                  if count and (found := re.fullmatch(r'command_duration_seconds_bucket{command="eval",le="(.*)"}', name))]
        self.assertTrue(bounds[0] / 2 <= metrics['command_duration_seconds_sum{command="eval"}'] <= bounds[0])

    @unittest.skipUnless(shutil.which("promtool"), "needs promtool")
    def test_promtool_finds_nothing(self):
        checked = subprocess.run(["promtool", "check", "metrics"], input=self.get("/metrics")[1], text=True, capture_output=True)
        self.assertEqual((checked.returncode, checked.stdout + checked.stderr), (0, ""))

    def test_it_only_reads(self):
        self.assertEqual([self.get("/healthz"), self.get("/readyz?verbose")], [(200, "ok\n"), (200, "ready\n")])
        self.assertEqual(self.get("/metrics", "HEAD"), (200, ""))
        self.assertEqual([self.get("/metrics", "POST")[0], self.get("/redis.conf")[0]], [405, 404])
        self.stop()

    def test_it_answers_during_a_long_script(self):
        self.call("CONFIG", "SET", "busy-reply-threshold", 1)
        self.tenant.send([to_command("EVAL", "while true do end", 0)])
        eventually(lambda: "has run for over" in self.output())
        self.assertEqual(self.metrics()['namespace_keys{namespace="shop"}'], 4)

    def test_it_is_not_ready_until_the_data_is_back(self):
        # The ACL file is read as the last step of recovery, and opening a pipe waits for its writer.
        self.stop()
        os.mkfifo(self.folder / "users.acl")
        self.launch("--http-port", self.http_port, "--aclfile", self.folder / "users.acl")
        eventually(lambda: "status page" in self.output())
        self.assertEqual([self.get("/healthz")[0], self.get("/readyz")[0], self.metrics()["loading"]], [200, 503, 1])

    def test_a_port_that_is_taken_stops_the_start(self):
        self.assertIn(f"port {self.http_port} is already in use",
                      self.refusal("--port", free_port(), "--save", "", "--http-port", self.http_port))


@unittest.skipUnless(shutil.which("chromium") and shutil.which("chromedriver"), "needs chromium and chromedriver")
class PageTest(HttpTest):
    def open_browser(self):
        self.driver_port, self.prefix = free_port(), ""
        driver = subprocess.Popen(["chromedriver", f"--port={self.driver_port}"], stdout=subprocess.PIPE, text=True)
        self.addCleanup(driver.communicate)
        self.addCleanup(driver.terminate)
        next(line for line in driver.stdout if "successfully" in line)
        flags = ("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
                 "--disable-component-update --disable-sync --window-size=1200,1000").split()
        flags += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", f"--user-data-dir={self.folder}/browser"]
        flags += ["--no-sandbox"] if os.geteuid() == 0 else []
        options = {"goog:chromeOptions": {"binary": shutil.which("chromium"), "args": flags}}
        self.prefix = "/session/" + self.drive("/session", {"capabilities": {"alwaysMatch": options}})["sessionId"]
        self.addCleanup(self.drive, "", method="DELETE")

    def drive(self, path, body=None, method=None):
        status, text = request(self.driver_port, self.prefix + path, method or ("POST" if body else "GET"), body)
        self.assertEqual(status, 200, text)
        return json.loads(text)["value"]

    def evaluate(self, expression):
        return self.drive("/execute/sync", {"script": f"return {expression}", "args": []})

    def text(self, selector):
        return self.evaluate(f"document.querySelector('{selector}').innerText")

    def test_charts_follow_the_load_and_tenants_show_their_quotas(self):
        self.open_browser()
        page = f"http://127.0.0.1:{self.http_port}/"
        self.drive("/url", {"url": page})

        def every_line_has_grown():
            self.call.pipeline([to_command("INCR", f"counter:{n}") for n in range(200)])
            self.tenant("SET", "one-too-many", 1)
            return self.evaluate("[...document.querySelectorAll('path')].filter((line) => line.getTotalLength() > 0).length") == 9

        eventually(every_line_has_grown)
        self.assertEqual(self.text("#state"), "Ready")
        self.assertRegex(self.text("#throughput .legend"), r"commands [1-9]")
        self.assertRegex(self.text("#latency .legend"), r"median [\d.]+ [nµm]s")
        self.assertRegex(self.text("#space .legend"), r"memory [\d.]+ [KM]B\s+disk [\d.]+ [KM]B")
        self.assertRegex(self.text("tbody tr"), r"^shop\s+4 of 4\s+\d+ B of 1 MB\s+at most 5 k\s+\d+")
        self.assertIn(r'<b>\"odd\"\n\xff', self.text("tbody"))
        self.assertNotRegex(self.text("body"), "secret|counter|NaN|undefined")
        self.assertEqual(set(self.evaluate("performance.getEntriesByType('resource').map((one) => one.name)")), {page + "metrics"})
        self.assertEqual(self.drive("/se/log", {"type": "browser"}), [])
        if path := os.environ.get("CAIRN_SCREENSHOT"):
            Path(path).write_bytes(base64.b64decode(self.drive("/screenshot")))

        self.stop()
        eventually(lambda: self.text("#state") == "Not answering")
        self.start("--http-port", self.http_port)
        eventually(lambda: self.text("#state") == "Ready")


if __name__ == "__main__":
    unittest.main()
