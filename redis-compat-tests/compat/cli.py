"""What the command-line tools share."""

import argparse
import os
import shlex
import signal
import sys
from pathlib import Path
from typing import Callable, NoReturn

from .resp import WireError
from .script import ScriptError
from .server import Server, ServerError

SKIPPED = 77  # The exit status that ctest is told means "skipped".
_REDIS_VERSION = b"8.8."


def add_subject_options(parser: argparse.ArgumentParser) -> None:
    default = Path(__file__).resolve().parents[2] / "build" / "cairn-server"
    parser.add_argument("--subject", default=str(default), help="the server under test")
    parser.add_argument(
        "--subject-args", type=shlex.split, default=[], metavar='"FLAGS"', help="its extra flags"
    )


def add_redis_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--redis",
        default=os.environ.get("CAIRN_REDIS_SERVER"),
        help="redis-server 8.8 (default: $CAIRN_REDIS_SERVER)",
    )


def parse(parser: argparse.ArgumentParser) -> argparse.Namespace:
    # argparse would take a value that starts with a dash for another option.
    words = sys.argv[1:]
    if "--subject-args" in words[:-1]:
        at = words.index("--subject-args")
        words[at : at + 2] = ["=".join(words[at : at + 2])]
    return parser.parse_args(words)


def require_redis(program: str) -> None:
    if not program:
        print(
            "Skipped: this needs Redis 8.8. Run `tools/scripts/install-peers .peers redis`, "
            "then set CAIRN_REDIS_SERVER=$PWD/.peers/redis/bin/redis-server."
        )
        sys.exit(SKIPPED)
    with Server(program, ["--save", ""]) as server, server.connect() as client:
        info = client.call("INFO", "server").value
    if b"redis_version:" + _REDIS_VERSION not in info or b"cairn_version" in info:
        raise ServerError(f"{program} is not Redis 8.8")


def finish(passed: int, failed: int) -> NoReturn:
    print(f"{passed} passed, {failed} failed")
    sys.exit(1 if failed or not passed else 0)


def run(main: Callable[[], None]) -> None:
    # Leaving by an exception stops the servers and removes their directories.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        main()
    except (ScriptError, ServerError, WireError) as error:
        print(error)
        finish(0, 1)
