"""Derivatives by named parameters: the chain rule, through the entries of the CPDs that use them.

An entry's derivative by a parameter is a finite difference, in exact fractions, of its expression as it was typed.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction

from bayescli import graph
from bayescli.analysis.covariation import MAGNITUDE, NOISE, PARTIAL
from bayescli.analysis.entries import values_in
from bayescli.arrays import Array
from bayescli.errors import BayesError, InputError
from bayescli.language.parser import parse_expression
from bayescli.language.words import LETTER
from bayescli.model.binding import Scope
from bayescli.model.cpds import Cpd
from bayescli.model.network import Network, TypedOutcome
from bayescli.model.variables import Names
from bayescli.numeric import widen
from bayescli.validation.typed import reread, typed_rows

# Fractions lose nothing to rounding, so the step can lie far below the digits that are printed.
_STEP = Fraction(1, 10**17)

Position = tuple[int, int]  # of an entry: its variable, and its index among that one's `values_in`
Rates = dict[Position, Fraction]


def chain_rule(rates: Rates, blocks: Mapping[int, Array]) -> Decimal:
    """An answer's derivative by a parameter, from those by the entries. It is NaN if one that moves has none."""
    total = magnitude = Decimal(0)
    for (variable, index), rate in rates.items():
        total += Decimal(blocks[variable][PARTIAL, index]) * widen(rate)
        magnitude += Decimal(blocks[variable][MAGNITUDE, index]) * abs(widen(rate))
    return total if total.is_nan() or abs(total) > Decimal(NOISE) * magnitude else Decimal(0)


class Parameters:
    """Reads some variables' CPDs again with one parameter changed, and only those that it reaches."""

    def __init__(self, network: Network, variables: Collection[int]) -> None:
        self._network, self._variables = network, variables
        self._names = list(network.parameters)
        self._lookup = Names(self._names)
        inputs = [self._named_in([network.typed.parameters[name]]) for name in self._names]
        self._order, self._dependants = graph.topological_sort(inputs)[0], graph.reverse(inputs)
        self._users: list[list[int]] = [[] for _ in self._names]
        for variable in variables:
            texts = [network.typed.joint, *(row.outcome for row in typed_rows(network, variable))]
            for parameter in self._named_in(texts):
                self._users[parameter].append(variable)

    def cpds_at(self, name: str, value: Fraction) -> dict[int, Cpd]:
        """The CPDs that a parameter reaches, in fractions, when it has this value and those defined by it follow."""
        network, values = self._network, {**self._network.parameters, name: value}
        moved = graph.ancestors(self._dependants, [self._names.index(name)])
        _, *followers = (self._names[parameter] for parameter in self._order if parameter in moved)
        for follower in followers:
            expression = parse_expression(network.typed.parameters[follower])
            values[follower] = Scope(network.variables, values).number(expression)
        users = {variable for parameter in moved for variable in self._users[parameter]}
        return reread(network, values, users) if users else {}

    def rates(self, name: str) -> Rates:
        """The derivatives of the entries by a parameter, but those that are 0."""
        value = self._network.parameters[name]
        before = self._entries(name, value)

        def quotients(step: Fraction) -> Rates:
            after = self._entries(name, value + step)
            return {entry: (after[entry] - old) / step for entry, old in before.items() if after[entry] != old}

        # At the edge of its range a parameter can move only one way: the other is an error, or is rounded away.
        size, sides = _STEP * (abs(value) or 1), {}
        for step in (size, -size):
            with suppress(BayesError):
                sides[step] = quotients(step)
        if not sides:
            message = f"`{name}` has no derivative, since any change to it makes the file invalid"
            raise InputError("parameter", message, "write its rows so that they sum to 1 for other values too")
        step, rates = max(sides.items(), key=lambda side: len(side[1]))
        # A quotient that depends on the step is on its way to 0, as for p^2 at 0; or to infinity, as for p^0.5.
        nearer = rates | quotients(step / 1000)
        if any(abs(nearer[entry]) > 2 * abs(rate) for entry, rate in rates.items()):
            message = f"the derivative by `{name}` is infinite at this value"
            raise InputError("parameter", message, f"ask about another, with --set {name}=VALUE")
        return {entry: rate for entry, rate in rates.items() if 2 * abs(nearer[entry]) > abs(rate)}

    def _entries(self, name: str, value: Fraction) -> dict[Position, Fraction]:
        cpds = self.cpds_at(name, value)
        network = self._network.replace(cpds=cpds)  # which is asked about no others
        return {(v, i): p for v in cpds if v in self._variables for i, p in enumerate(values_in(network, v))}

    def _named_in(self, outcomes: Iterable[TypedOutcome]) -> list[int]:
        words = []
        for outcome in outcomes:
            parts = outcome.values() if isinstance(outcome, Mapping) else outcome
            text = outcome if isinstance(outcome, str) else " ".join(parts)
            words += re.findall(f"{LETTER}+", text) + re.findall(r"\w+", text)  # the second finds p in `2×p`
        return [parameter for parameter in set(map(self._lookup.find, words)) if parameter is not None]
