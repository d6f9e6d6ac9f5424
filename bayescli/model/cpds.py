"""Conditional probability distributions (CPDs): tables, rows keyed by events, and noisy-MAX.

Every form answers the same questions, so that few callers need to know which they hold:

- `rows`: its outcomes as they are written, and `with_rows`: a copy with others;
- `conditions`: the events over its parents that it turns on, and `with_conditions`: a copy with others;
- `is_tabular`: whether its full table is at hand, and `table`: that table;
- `row_label`: a row's name in the query language;
- `free_parameters`: how many of its numbers can be chosen freely.

Probabilities are floats, or fractions in a network loaded exactly.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Self

from bayescli.model.events import TRUE, Event, Sizes, Values, format_event, holds
from bayescli.model.logic import assignments, format_configuration
from bayescli.model.variables import Variables
from bayescli.tuples import NamedTuple

Distribution = tuple[Any, ...]  # a probability for each state, summing to 1: all floats, or all fractions


class Linear(NamedTuple):
    """A linear function of continuous parents: the constant, plus each weight times its variable."""

    constant: float
    weights: tuple[tuple[int, float], ...] = ()


class Normal(NamedTuple):
    """A linear Gaussian: the variable is normal, with a mean that is linear in its continuous parents."""

    mean: Linear
    variance: float  # 0 makes the variable a function of its parents


class Logistic(NamedTuple):
    """Logistic regression: a Boolean variable is true with probability 1 / (1 + exp(-score))."""

    score: Linear


Outcome = Distribution | Normal | Logistic  # what a row of a CPD says of its variable
STANDARD_NORMAL = Normal(Linear(0.0), 1.0)


class Table(NamedTuple):
    """A conditional probability table: a row for each parent configuration, the last parent changing fastest."""

    rows: Sequence[Distribution]

    @property
    def conditions(self) -> Sequence[Event]:
        return ()

    @property
    def is_tabular(self) -> bool:
        return True

    def with_rows(self, rows: Sequence[Outcome]) -> Table:
        return Table(rows)

    def with_conditions(self, change: Callable[[Event], Event]) -> Self:
        return self

    def table(self, parents: Sequence[int], sizes: Sizes) -> Sequence[Distribution]:
        return self.rows

    def row_label(self, row: int, parents: Sequence[int], variables: Variables) -> str:
        return format_configuration(row, parents, variables)

    def free_parameters(self) -> int:
        return len(self.rows) * (len(self.rows[0]) - 1)


class Rows(NamedTuple):
    """Outcomes keyed by events over the parents, exactly one of which holds in every parent configuration.

    With `has_else` the last key is what the others leave. A lone outcome has the key TRUE. Where all the parents are
    discrete and their configurations few, `choices` says which row holds in each, so that it can serve as a table.
    Otherwise `inference.factors` tests the keys through auxiliary variables.
    """

    keys: tuple[Event, ...]
    outcomes: tuple[Outcome, ...]
    has_else: bool = False
    choices: Sequence[int] | None = None

    @property
    def rows(self) -> Sequence[Outcome]:
        return self.outcomes

    @property
    def conditions(self) -> Sequence[Event]:
        return self.keys

    @property
    def is_tabular(self) -> bool:
        return self.choices is not None

    def with_rows(self, rows: Sequence[Outcome]) -> Self:
        return self._replace(outcomes=tuple(rows))

    def with_conditions(self, change: Callable[[Event], Event]) -> Self:
        """The new keys may divide the configurations differently, so `choices` is dropped."""
        return self._replace(keys=tuple(map(change, self.keys)), choices=None)

    def row_index(self, values: Values) -> int:
        """Which row holds, given a state or a number for each variable that the keys name."""
        return next(row for row, key in enumerate(self.keys) if holds(key, values))

    def outcome(self, values: Values) -> Outcome:
        return self.outcomes[self.row_index(values)]

    def table(self, parents: Sequence[int], sizes: Sizes) -> Sequence[Distribution]:
        if self.choices is None:
            return _tabulate(self, parents, sizes)
        return [self.outcomes[choice] for choice in self.choices]

    def row_label(self, row: int, parents: Sequence[int], variables: Variables) -> str:
        if self.has_else and row == len(self.keys) - 1:
            return "else"
        return "" if self.keys[row] == TRUE else format_event(self.keys[row], variables)

    def free_parameters(self) -> int:
        return sum(map(_free_parameters, self.outcomes))


class NoisyMax(NamedTuple):
    """Noisy-MAX: each cause that holds, and the leak, draws a state independently, and the highest wins.

    Noisy-OR is the Boolean case. `ranking` lists the states from least to most. The distributions are in the
    variable's own order of states. See Díez and Galán, "Efficient computation for the noisy MAX" (2003).
    """

    causes: tuple[tuple[Event, Distribution], ...]
    leak: Distribution
    ranking: tuple[int, ...]

    @property
    def rows(self) -> Sequence[Distribution]:
        """The effect of each cause, then the leak."""
        return [*(effect for _, effect in self.causes), self.leak]

    @property
    def conditions(self) -> Sequence[Event]:
        return [cause for cause, _ in self.causes]

    @property
    def is_tabular(self) -> bool:
        return False

    def with_rows(self, rows: Sequence[Outcome]) -> Self:
        return self._replace(causes=tuple(zip(self.conditions, rows[:-1], strict=True)), leak=rows[-1])

    def with_conditions(self, change: Callable[[Event], Event]) -> Self:
        return self._replace(causes=tuple((change(cause), effect) for cause, effect in self.causes))

    def outcome(self, values: Values) -> Distribution:
        """The variable's distribution, given a state or a number for each variable that the causes name."""
        highest = self.leak
        for cause, effect in self.causes:
            if holds(cause, values):
                highest = self.higher(highest, effect)
        return highest

    def higher(self, first: Distribution, second: Distribution) -> Distribution:
        """The distribution of the maximum of two independent draws, found with no subtraction to lose digits in.

        P(max = s) = P(first = s) P(second <= s) + P(first < s) P(second = s).
        """
        result = list(first)
        first_below = second_up_to = 0
        for state in self.ranking:
            second_up_to += second[state]
            result[state] = first[state] * second_up_to + first_below * second[state]
            first_below += first[state]
        return tuple(result)

    def table(self, parents: Sequence[int], sizes: Sizes) -> Sequence[Distribution]:
        return _tabulate(self, parents, sizes)

    def row_label(self, row: int, parents: Sequence[int], variables: Variables) -> str:
        return "leak" if row == len(self.causes) else format_event(self.causes[row][0], variables)

    def free_parameters(self) -> int:
        """A leak that always gives the least state is no leak, and is not counted."""
        draws = len(self.causes) if self.leak[self.ranking[0]] == 1 else len(self.causes) + 1
        return draws * (len(self.leak) - 1)


Cpd = Table | Rows | NoisyMax


def unconditional(outcome: Outcome) -> Rows:
    """The CPD with one row, which holds whatever the states of the parents."""
    return Rows((TRUE,), (outcome,))


def _tabulate(cpd: Rows | NoisyMax, parents: Sequence[int], sizes: Sizes) -> list[Distribution]:
    return [cpd.outcome(dict(zip(parents, states, strict=True))) for states in assignments(parents, sizes)]


def _free_parameters(outcome: Outcome) -> int:
    if isinstance(outcome, Normal):
        return len(outcome.mean.weights) + 2  # and the constant and the variance
    if isinstance(outcome, Logistic):
        return len(outcome.score.weights) + 1  # and the constant
    return len(outcome) - 1
