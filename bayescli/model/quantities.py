"""Quantities: arithmetic on variables that have values, and the events that compare one with 0."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from math import prod
from typing import NoReturn

from bayescli import limits
from bayescli.errors import InputError, LimitError
from bayescli.language import syntax
from bayescli.language.arithmetic import evaluate, leaves
from bayescli.model.events import FALSE, RELATIONS, TRUE, Event, Is, WeightedSum, conjunction, disjunction
from bayescli.model.logic import assignments
from bayescli.model.variables import Variables
from bayescli.tuples import NamedTuple

_CONSTANT = -1  # the key of a linear function's constant, among those of its variables
NOT_LINEAR = "not-linear"


class LinearForm(NamedTuple):
    """The constant, plus each coefficient times its variable's value. No coefficient is 0."""

    constant: Fraction
    coefficients: tuple[tuple[int, Fraction], ...]

    @property
    def variables(self) -> tuple[int, ...]:
        return tuple(variable for variable, _ in self.coefficients)


class Tabulated(NamedTuple):
    """Any function of a few discrete variables: its value at each of their assignments, the last changing fastest."""

    variables: tuple[int, ...]
    values: tuple[Fraction, ...]


Quantity = LinearForm | Tabulated
Resolve = Callable[[syntax.Word | syntax.Call], int | Fraction]  # gives a variable's index, or a number


def linear_form(node: syntax.Expression, resolve: Resolve) -> LinearForm:
    """The linear function that an expression means, found by evaluating it with `_Terms` for the variables."""

    def term(leaf: syntax.Word | syntax.Call) -> _Terms | Fraction:
        found = resolve(leaf)
        return found if isinstance(found, Fraction) else _Terms({found: Fraction(1)})

    weights = _Terms.of(evaluate(node, term)).weights
    constant = weights.pop(_CONSTANT, Fraction(0))
    return LinearForm(constant, tuple((variable, weight) for variable, weight in weights.items() if weight))


def quantity_of(node: syntax.Expression, resolve: Resolve, variables: Variables) -> Quantity:
    """The quantity that an expression means. One that is not linear is tabulated, by enumeration."""
    try:
        return linear_form(node, resolve)
    except InputError as error:
        if error.diagnostics[0].code != NOT_LINEAR:
            raise
    meanings = {leaf: resolve(leaf) for leaf in leaves(node)}
    named = tuple(dict.fromkeys(found for found in meanings.values() if isinstance(found, int)))
    if any(variables[variable].continuous for variable in named):
        remedy = "add up numbers and multiples of variables, as in `3 - 0.5 * X`"
        raise InputError(NOT_LINEAR, "with a continuous variable, this must be linear", remedy, node.start, node.end)
    if prod(variables.sizes[variable] for variable in named) > limits.TABULATED_CASES:
        message = f"this is not linear, and its variables have more than the limit of {limits.TABULATED_CASES:,} cases"
        raise LimitError("table-size", message, "use fewer variables, or only sums and multiples", node.start, node.end)

    def value(states: Mapping[int, int]) -> Fraction:
        def number(leaf: syntax.Word | syntax.Call) -> Fraction:
            found = meanings[leaf]
            return found if isinstance(found, Fraction) else variables[found].values[states[found]]

        return Fraction(evaluate(node, number))

    rows = (dict(zip(named, states, strict=True)) for states in assignments(named, variables.sizes))
    return Tabulated(named, tuple(map(value, rows)))


def against_zero(quantity: Quantity, relation: str, variables: Variables) -> Event:
    """The event that a quantity of discrete variables stands in a relation to 0."""
    holds, named = RELATIONS[relation], quantity.variables
    if isinstance(quantity, Tabulated):
        return _decision_tree(named, tuple(holds(value, 0) for value in quantity.values), variables.sizes)
    bound = -quantity.constant
    if not named:
        return TRUE if holds(0, bound) else FALSE
    terms = [
        (variable, state, coefficient * value)
        for variable, coefficient in quantity.coefficients
        for state, value in enumerate(variables[variable].values)
    ]
    if len(named) == 1:
        return Is(named[0], frozenset(state for _, state, weight in terms if holds(weight, bound)))
    parts = tuple(Is(variable, frozenset((state,))) for variable, state, _ in terms)
    return WeightedSum(parts, tuple(weight for _, _, weight in terms), relation, bound)


def _decision_tree(named: Sequence[int], truths: tuple[bool, ...], sizes: Sequence[int]) -> Event:
    """Shannon expansion: the event with this truth table. States that leave the same table share a branch."""
    if all(truths) or not any(truths):
        return TRUE if truths[0] else FALSE
    first, step = named[0], len(truths) // sizes[named[0]]
    branches: dict[tuple[bool, ...], set[int]] = {}
    for state in range(sizes[first]):
        branches.setdefault(truths[state * step : (state + 1) * step], set()).add(state)
    rests = [
        (Is(first, frozenset(states)), _decision_tree(named[1:], rest, sizes)) for rest, states in branches.items()
    ]
    return disjunction(map(conjunction, rests))


class _Terms:
    """A linear function of variables, with the arithmetic that keeps it linear."""

    def __init__(self, weights: dict[int, Fraction]) -> None:
        self.weights = weights

    @staticmethod
    def of(value: _Terms | Fraction) -> _Terms:
        return value if isinstance(value, _Terms) else _Terms({_CONSTANT: value})

    def __add__(self, other: _Terms | Fraction) -> _Terms:
        # Each value is used once, so a long sum can grow in place.
        for key, weight in self.of(other).weights.items():
            self.weights[key] = self.weights[key] + weight if key in self.weights else weight
        return self

    def __mul__(self, other: _Terms | Fraction) -> _Terms:
        if isinstance(other, _Terms):
            self._refuse()
        return _Terms({key: weight * other for key, weight in self.weights.items()})

    def __sub__(self, other: _Terms | Fraction) -> _Terms:
        return self + other * Fraction(-1)

    def __rsub__(self, other: Fraction) -> _Terms:
        return self * Fraction(-1) + other

    def __truediv__(self, other: _Terms | Fraction) -> _Terms:
        return self * (Fraction(1) / other)

    def _refuse(self, other: object = None) -> NoReturn:
        remedy = "add up numbers and multiples of parents, as in `3 - 0.5 * X`"
        raise InputError(NOT_LINEAR, "this is not linear in the parents", remedy)

    __radd__ = __add__
    __rmul__ = __mul__
    __pow__ = __rpow__ = __rtruediv__ = as_integer_ratio = _refuse  # the last is how a function reads its argument
