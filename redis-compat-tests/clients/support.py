"""What the checks in Python share."""

import contextlib
import os
import subprocess
import time

PORT = int(os.environ["PORT"])
URL = f"redis://127.0.0.1:{PORT}"
PATIENCE_SECONDS = 60


def expect(actual, expected):
    if actual != expected:
        raise AssertionError(f"expected {expected!r}, received {actual!r}")


def eventually(condition):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"not true after {PATIENCE_SECONDS} seconds")
        time.sleep(0.02)
    return value


@contextlib.contextmanager
def running(*command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
