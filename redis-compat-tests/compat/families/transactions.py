"""MULTI blocks around the other families' commands, and WATCH."""

from ..checks import Exec, Queued
from ..family import Family, Step, step

family = Family()


def _queueable(generator):
    """Steps of another rule, or none if they cannot be judged inside a transaction."""
    steps = generator.next_steps()
    return steps if all(each.check.can_queue for each in steps) else []


@family.sequence(weight=4)
def _transaction(d, generator):
    if generator.in_transaction:
        return [d.one(step("PING"), step("UNWATCH"), step("WATCH", d.key()), step("NOSUCH", 1))]
    generator.in_transaction = True
    before = []
    if d.chance(0.4):
        before = [step("WATCH", d.several(d.key, 8))]
        before += [each for _ in range(d.randrange(6)) for each in _queueable(generator)]
    body = [each for _ in range(d.randrange(8)) for each in _queueable(generator)]
    generator.in_transaction = False

    body = [Step(command, Queued(check)) for command, check in body]
    end = step("EXEC", check=Exec([each.check for each in body]))
    return [*before, step("MULTI"), *body, end if d.chance(0.9) else step("DISCARD")]
