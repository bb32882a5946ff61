"""RQ: results, dependencies, a retry, a failure and a scheduled job."""

import sys
from datetime import timedelta

from redis import Redis
from rq import Queue, Retry, Worker

from support import URL, eventually, expect, running

connection = Redis.from_url(URL)


def flaky():
    if connection.incr("attempts") < 3:
        raise RuntimeError("not yet")
    return "done"


def note(word):
    return connection.rpush("notes", word)


if __name__ == "__main__":
    queue = Queue(connection=connection)
    first = queue.enqueue("check_rq.note", "first")
    second = queue.enqueue("check_rq.note", "second", depends_on=first, at_front=True)
    retried = queue.enqueue("check_rq.flaky", retry=Retry(max=2))
    failing = queue.enqueue("math.sqrt", -1)
    later = queue.enqueue_in(timedelta(seconds=1), "math.factorial", 10)
    expect((second.get_status(), later.get_status()), ("deferred", "scheduled"))

    with running(sys.executable, "-m", "rq.cli", "worker", "--url", URL, "--with-scheduler"):
        eventually(lambda: queue.finished_job_registry.count == 4 and failing.is_failed)
        expect(Worker.count(connection=connection), 1)
    expect(connection.lrange("notes", 0, -1), [b"first", b"second"])
    expect((retried.return_value(), later.return_value()), ("done", 3628800))
    expect("ValueError" in failing.latest_result().exc_string, True)
    expect(queue.failed_job_registry.get_job_ids(), [failing.id])
