"""Derivatives by named parameters: the chain rule, through the entries of the CPDs that use them.

An entry's derivative by a parameter is a finite difference, in exact fractions, of its expression as it was typed.
"""

from collections.abc import Collection, Mapping
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction

from bayescli.analysis.covariation import MAGNITUDE, NOISE, PARTIAL
from bayescli.analysis.entries import values_in
from bayescli.arrays import Array
from bayescli.errors import BayesError, InputError
from bayescli.language.parser import parse_expression
from bayescli.model.binding import Scope
from bayescli.model.cpds import Cpd
from bayescli.model.network import Network
from bayescli.numeric import widen
from bayescli.validation.typed import parameter_finder, reread, typed_rows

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
        self._network, self._variables, find = network, variables, parameter_finder(network)
        self._users: dict[str, list[int]] = {name: [] for name in network.parameters}
        for variable in variables:
            for name in find([network.typed.joint, *(row.outcome for row in typed_rows(network, variable))]):
                self._users[name].append(variable)
        # One that is defined by another rests on more parameters than that does, so this order is topological.
        inputs = {name: find([text]) for name, text in network.typed.parameters.items()}
        self._inputs = sorted(inputs.items(), key=lambda item: len(item[1]))

    def cpds_at(self, name: str, value: Fraction) -> dict[int, Cpd]:
        """The CPDs that a parameter reaches, in fractions, when it has this value and those defined by it follow."""
        network, values, users = self._network, {**self._network.parameters, name: value}, self._users[name]
        for follower, inputs in self._inputs:
            if name in inputs:
                expression = parse_expression(network.typed.parameters[follower])
                values[follower] = Scope(network.variables, values).number(expression)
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
