"""redis-cli's modes that do more than send one command."""

import re
import subprocess

from support import PORT, expect, running

CLI = ("redis-cli", "-h", "127.0.0.1", "-p", str(PORT))


def cli(*words, given=""):
    return subprocess.run([*CLI, *words], input=given, capture_output=True, text=True, check=True).stdout


def expect_in(output, *patterns):
    for pattern in patterns:
        if not re.search(pattern, output):
            raise AssertionError(f"no {pattern!r} in:\n{output}")


commands = [f"SET key:{n} {n}" for n in range(5000)] + [f"RPUSH long item{n}" for n in range(700)]
commands += ["SETRANGE wide 99999 x", "HSET h a 1 b 2", "SADD s a b c", "ZADD z 1 a", "XADD x * a 1"]
expect_in(cli("--pipe", given="\r\n".join(commands) + "\r\n"), "errors: 0, replies: 5705")

expect(set(cli("--scan", "--pattern", "key:*").split()), {f"key:{n}" for n in range(5000)})
expect_in(
    cli("--bigkeys"),
    'Biggest +list found "long" has 700 items',
    'Biggest string found "wide" has 100000 bytes',
    'Biggest +set found "s" has 3 members',
    'Biggest stream found "x" has 1 entries',
)
expect_in(cli("--memkeys"), r'Biggest string found "wide" has 1\d{5} bytes', r'Biggest +list found "long" has \d{4,5} bytes')

with running("stdbuf", "-oL", *CLI, "--stat", "-i", "0.05", stdout=subprocess.PIPE, text=True) as stat:
    rows = [stat.stdout.readline() for _ in range(4)]
expect_in(rows[-1], r"^5006 +[\d.]+[KM] +1 +0 +\d+ \(\+\d+\) +\d+")

# Its hints come from COMMAND DOCS.
expect_in(cli("--test_hint", "expire key "), r"^seconds \[NX\|XX\|GT\|LT\]")
