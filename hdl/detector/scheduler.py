"""Turns statements such as `x = a * b + c` into the datapath's steps, when the gateware is built.

The datapath has no interlocks, since they would cost logic. This places each statement on the first clocks on which
its operands have been stored and the RAM's ports are free.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from types import SimpleNamespace

from ffp.detector.job import FACTOR_BITS, VALUE_BITS
from hdl.detector.steps import (
    GROUP_BITS,
    JOB_FIELDS,
    PLACE_BITS,
    PRODUCT_LATENCY,
    RAM_LATENCY,
    STEP,
    STEP_NUMBER_BITS,
    SUM_LATENCY,
    Transfer,
)

_ONE = 1 << FACTOR_BITS


class Sum:
    """A sum of products, which the datapath works out exactly and then rounds down to an integer.

    Sums can be added, subtracted and scaled by numbers. In a product of two variables, the second is a factor with
    FACTOR_BITS fractional bits, and the product can only be added.
    """

    def __init__(self, terms: Iterable["tuple[Variable | int, Variable | int]"]) -> None:
        self.terms = tuple(terms)

    @staticmethod
    def of(value: "Sum | float") -> "Sum":
        if isinstance(value, Sum):
            return value
        return Sum([(int(value), _ONE) if value == int(value) else (1, _whole(value * _ONE))])

    def __add__(self, other: "Sum | float") -> "Sum":
        return self if other == 0 else Sum(self.terms + Sum.of(other).terms)

    def __sub__(self, other: "Sum | float") -> "Sum":
        return self + other * -1

    def __mul__(self, scale: "Variable | float") -> "Sum":
        if isinstance(scale, Variable):
            if not isinstance(self, Variable):
                raise TypeError("only a variable can be multiplied by a variable")
            return Sum([(self, scale)])
        terms = []
        for value, factor in self.terms:
            if isinstance(factor, Variable):
                raise TypeError("a product of two variables cannot be scaled or subtracted")
            terms.append((value, _whole(factor * scale)))
        return Sum(terms)


class Variable(Sum):
    def __init__(self, place: int) -> None:
        self.place = place
        super().__init__([(self, _ONE)])


class Group(SimpleNamespace):
    """Variables at consecutive places, which a transfer can move together."""

    def __len__(self) -> int:
        return len(vars(self))


@dataclass(frozen=True)
class Schedule:
    steps: list[int]  # packed as STEP
    values: list[int]  # the RAM's content at power-up, which holds the constants


class Scheduler:
    """Takes statements in the order in which they are to happen. Declare all groups before any other variable."""

    def __init__(self) -> None:
        self._steps: dict[int, dict[str, int]] = defaultdict(lambda: dict.fromkeys(STEP.widths, 0))
        self._free_places = list(range(1 << PLACE_BITS))
        self._constants: dict[int, int] = {}
        self._labels: dict[str, int] = {}
        self._jumps: dict[int, str] = {}
        self._stored_at: dict[int, int] = {}  # by place, the step that last stored it
        self._next_read = self._next_action = self._next_jump = self._end = 0  # the earliest step for each

    def group(self, names: Iterable[str]) -> Group:
        first = next(place for place in self._free_places if place % (1 << GROUP_BITS) == 0)
        places = {name: place for place, name in enumerate(names, first)}
        for place in places.values():
            self._free_places.remove(place)
        return Group(**{name: Variable(place) for name, place in places.items()})

    def variables(self, count: int) -> list[Variable]:
        return [Variable(self._free_places.pop()) for _ in range(count)]

    def set(self, variable: Variable, value: Sum | float) -> None:
        self._stored_at[variable.place] = self._act(self._add_up(value), store=1, left=variable.place)

    def set_job(self, field: str, value: Sum) -> None:
        self._act(self._add_up(value), set_job=1, target=JOB_FIELDS.index(field))

    def jump_if_less(self, value: Sum, bound: Sum | float, label: str) -> None:
        self._jump(self._add_up(value - bound), label, if_negative=1)

    def jump_if_at_least(self, value: Sum, bound: Sum | float, label: str) -> None:
        self._jump(self._add_up(value - bound), label, if_not_negative=1)

    def jump(self, label: str) -> None:
        """It is placed early, so that the statements before it end on the steps that still follow a jump."""
        step = max(self._end - 1 - RAM_LATENCY, self._next_jump)
        while self._steps[step]["set_job"]:  # which needs `target` too
            step += 1
        self._jump(step, label, if_negative=1, if_not_negative=1)

    def label(self, name: str) -> None:
        """Starts with an empty pipeline, so that it does not matter where a jump comes from."""
        self._labels[name] = self._next_read = self._end
        self._next_jump = max(self._next_jump, self._end)

    def transfer(
        self,
        kind: Transfer,
        group: Group,
        *,
        last: Variable | int | None = None,
        address: Sum | float | None = None,
        least_score: Variable | int = 0,
    ) -> None:
        """Moves items `last` down to 0, by default the whole group, and waits. `address` is that of item `last`."""
        places = self._place(least_score), self._place(len(group) - 1 if last is None else last)
        earliest = self._next_action if address is None else self._add_up(address)
        step = self._read(places, earliest - RAM_LATENCY) + RAM_LATENCY
        self._act(step, transfer=kind, left=next(iter(vars(group).values())).place)
        self._labels[f"wait at {step + 1}"] = self._next_read = step + 1
        self._jump(step + 1, f"wait at {step + 1}", if_transferring=1)

    def finish(self) -> Schedule:
        """Ends the job, and gives the whole schedule."""
        self._act(self._next_action, finish=1)
        if self._end + RAM_LATENCY >= 1 << STEP_NUMBER_BITS:
            raise ValueError(f"the schedule takes {self._end} steps, which is more than its ROM holds")
        for step, label in self._jumps.items():
            self._steps[step]["target"] = self._labels[label]
        values = [0] * (1 << PLACE_BITS)
        for constant, place in self._constants.items():
            values[place] = constant % (1 << VALUE_BITS)
        return Schedule([STEP.pack(**self._steps[step]) for step in range(self._end)], values)

    def _place(self, operand: Variable | int) -> int:
        if isinstance(operand, Variable):
            return operand.place
        if not -(1 << VALUE_BITS - 1) <= operand < 1 << VALUE_BITS - 1:
            raise ValueError(f"the constant {operand} does not fit {VALUE_BITS} bits")
        if operand not in self._constants:
            self._constants[operand] = self._free_places.pop()
        return self._constants[operand]

    def _readable_at(self, places: tuple[int, int]) -> int:
        return max(self._stored_at.get(place, -1) for place in places) + 1

    def _read(self, places: tuple[int, int], earliest: int) -> int:
        step = max(earliest, self._next_read, self._readable_at(places))
        while self._steps[step]["store"]:  # a store takes the first port
            step += 1
        self._steps[step] |= {"left": places[0], "right": places[1]}
        self._next_read = step + 1
        return step

    def _add_up(self, value: Sum | float) -> int:
        """Places the terms, and gives the step on which their sum is ready."""
        terms = sorted(((self._place(a), self._place(b)) for a, b in Sum.of(value).terms), key=self._readable_at)
        for number, places in enumerate(terms):
            step = self._read(places, self._next_action - SUM_LATENCY if number == len(terms) - 1 else 0)
            self._steps[step + PRODUCT_LATENCY] |= {"add": 1, "restart": int(number == 0)}
        return step + SUM_LATENCY

    def _act(self, step: int, **fields: int) -> int:
        self._steps[step] |= fields
        self._next_action, self._end = max(self._next_action, step + 1), max(self._end, step + 1)
        return step

    def _jump(self, step: int, label: str, **conditions: int) -> None:
        """The steps that follow a jump happen whether it is taken or not, so later statements only read on them."""
        self._jumps[self._act(step, **conditions)] = label
        self._next_jump = step + RAM_LATENCY + 1
        self._next_action = max(self._next_action, self._next_jump)


def _whole(factor: float) -> int:
    if factor != int(factor):
        raise ValueError(f"a factor has {FACTOR_BITS} fractional bits, so it cannot be {factor / _ONE}")
    return int(factor)
