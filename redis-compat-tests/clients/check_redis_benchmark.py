"""redis-benchmark's default list, with no error or warning."""

import re
import subprocess

from redis import Redis

from support import PORT, URL, expect

REQUESTS = 500
command = ["redis-benchmark", "-h", "127.0.0.1", "-p", str(PORT), "-n", str(REQUESTS)]
ran = subprocess.run(command, capture_output=True, text=True, check=True)
expect(ran.stderr, "")
expect(re.findall(r"(?i).*(?:warn|error).*", ran.stdout), [])

titles = re.findall(r"====== (\w+).* ======", ran.stdout)
expect((titles[0], titles[-1], len(titles)), ("PING_INLINE", "XADD", 21))
expect(ran.stdout.count(f"{REQUESTS} requests completed"), len(titles))
expect(Redis.from_url(URL).info("errorstats"), {})
