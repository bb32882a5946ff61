"""A family is a module in `families/` that defines `family = Family(...)` and adds rules."""

import importlib
import pkgutil
from typing import Callable, Dict, List, NamedTuple, Sequence, Union

from .checks import EXACT, Check
from .draw import FAR_SECONDS, Draw, Key
from .resp import Client, Command, to_command

_DAMAGE_RATE = 0.08


class Step(NamedTuple):
    command: Command
    check: Check = EXACT


def step(*words, check: Check = EXACT) -> Step:
    return Step(to_command(*words), check)


def fix_deadline(key: Key) -> Step:
    """Replaces a deadline that came from the server's clock, if there is one."""
    return step("PEXPIREAT", key, FAR_SECONDS * 1000, "XX")


class Rule(NamedTuple):
    weight: float
    # Makes steps that are sent together. The second argument is the source of other rules' steps.
    make: Callable[[Draw, "Generator"], List[Step]]


class Family:
    def __init__(self, key_type: str = "", default: bool = True):
        """`key_type` is what TYPE calls this family's keys; `default` puts it in a plain run."""
        self.key_type = key_type
        self.default = default
        self.rules: List[Rule] = []
        # Steps that read all of one key, given a connection to Redis.
        self.dump: Callable[[Client, Key], List[Step]] = lambda redis, key: []

    def command(
        self,
        names: str,
        arguments: Callable[[Draw, Key], Union[list, tuple]] = lambda draw, key: [key],
        weight: float = 1,
        check: Check = EXACT,
        damage: bool = True,
    ) -> None:
        """Adds commands whose arguments are made from a key of this family's type.

        Turn `damage` off where a mangled command could block, read the clock, fill the memory or
        defeat its check.
        """

        def make(draw: Draw, _) -> List[Step]:
            words = to_command(arguments(draw, draw.key(self.key_type)))
            if damage and draw.chance(_DAMAGE_RATE):
                words = draw.damage(words)
            return [step(draw.choice(names.split()), words, check=check)]

        self.rules.append(Rule(weight * len(names.split()), make))

    def sequence(self, weight: float = 1):
        """Decorates a function that makes several steps."""
        return lambda make: self.rules.append(Rule(weight, make))


def discover() -> Dict[str, Family]:
    package = importlib.import_module(".families", __package__)
    return {
        module.name: importlib.import_module(f"{package.__name__}.{module.name}").family
        for module in pkgutil.iter_modules(package.__path__)
    }


class Generator:
    """An endless sequence of steps that depends only on the seed and the families."""

    def __init__(self, seed: int, families: Sequence[Family]):
        self._draw = Draw(seed)
        self._draw.types = [f.key_type for f in families if f.key_type] or ["string"]
        self._rules = [rule for family in families for rule in family.rules]
        self._weights = [rule.weight for rule in self._rules]
        self.in_transaction = False

    def next_steps(self) -> List[Step]:
        rule = self._draw.choices(self._rules, self._weights)[0]
        return rule.make(self._draw, self)
