"""Celery, with the server as its broker and its store of results."""

import sys
import time

from celery import Celery, chord

from support import PATIENCE_SECONDS, URL, expect, running

app = Celery("check_celery", broker=f"{URL}/1", backend=f"{URL}/2")


@app.task
def add(a, b):
    return a + b


@app.task
def total(numbers):
    return sum(numbers)


@app.task
def clock():
    return time.time()


@app.task(bind=True)
def flaky(self):
    if self.request.retries < 2:
        raise self.retry(countdown=0)
    return self.request.retries


def outcome(result):
    return result.get(timeout=PATIENCE_SECONDS, propagate=False)


if __name__ == "__main__":
    flags = "--concurrency 2 --without-mingle --without-gossip".split()
    with running(sys.executable, "-m", "celery", "--app", "check_celery", "worker", *flags):
        expect(outcome((add.s(1, 2) | add.s(10)).delay()), 13)
        expect(outcome(chord(add.s(n, n) for n in range(20))(total.s())), 380)
        expect(outcome(flaky.delay()), 2)
        expect(type(outcome(add.delay(1, "one"))), TypeError)
        asked = time.time()
        expect(outcome(clock.apply_async(countdown=0.5)) >= asked + 0.5, True)
        # Control messages travel by pub/sub.
        expect(len(app.control.ping(timeout=PATIENCE_SECONDS, limit=1)), 1)
