"""Draws one discrete variable for a whole batch of samples, given the variables drawn before it."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from math import prod

import numpy as np
from numpy.typing import DTypeLike

from bayescli.arrays import Array, Floats, Indices, flat_index
from bayescli.tuples import NamedTuple

Samples = dict[int, Array]  # a column for each variable: its values, or its states in the narrowest type for them
Random = np.random.Generator

_SCANNED_STATES = 12  # up to here, comparing with every state is quicker than bisecting


def state_type(size: int) -> DTypeLike:
    return np.min_scalar_type(size - 1)


def cumulative(weights: Floats) -> Floats:
    """The cumulative distribution of each column of weights by [state, configuration]. It ends in exactly 1."""
    sums = np.cumsum(weights, axis=0, dtype=float)
    shares = np.ones(sums.shape)
    np.divide(sums, sums[-1], out=shares, where=sums[-1] > 0)
    return shares


def pick(shares: Floats, columns: Indices | int, random: Random, count: int) -> Array:
    """Inverse transform sampling: a state for each sample, from its column of `cumulative`."""
    size, uniform = len(shares), random.random(count)
    if size <= _SCANNED_STATES:
        states = np.zeros(count, np.uint8)
        for row in shares[:-1]:
            states += (uniform >= row.take(columns)).view(np.uint8)
        return states
    found = np.zeros(count, np.intp)
    for power in reversed(range((size - 1).bit_length())):
        last_passed = np.minimum(found + (2**power - 1), size - 1)
        found += (uniform >= shares.take(last_passed * shares.shape[1] + columns)) * 2**power
    return found.astype(state_type(size))


class Lookup(NamedTuple):
    """A variable's distribution for each configuration of `scope`, in `cumulative` form."""

    variable: int
    scope: tuple[int, ...]
    shape: tuple[int, ...]
    shares: Floats

    def draw(self, values: Samples, random: Random, count: int) -> None:
        values[self.variable] = pick(self.shares, flat_index(values, self.scope, self.shape), random, count)


class LogFactor(NamedTuple):
    """The logarithms of a table, by [state of the variable to draw, configuration of `scope`]."""

    scope: tuple[int, ...]
    shape: tuple[int, ...]
    logs: Floats
    is_message: bool  # a mini-bucket's message, which guides the draw but is no factor of the product


class Bucket(NamedTuple):
    """A variable that is drawn in proportion to a product of tables, which is worked out only for what was drawn."""

    variable: int
    terms: Sequence[LogFactor]
    exploration: float = 0.0  # the chance of ignoring the proportions, and taking any state that is possible

    def draw(self, values: Samples, random: Random, count: int) -> None:
        """At a dead end, where no state is possible, it takes the first."""
        sums = self._shares(values, count)
        for before, row in pairwise(sums):
            row += before
        uniform = random.random(count) * sums[-1]
        values[self.variable] = (uniform >= sums[:-1]).sum(axis=0, dtype=state_type(len(sums)))

    def log_chance(self, values: Samples, count: int) -> Floats:
        """The log probability that it would draw the state that each sample has. NaN at a dead end."""
        indices = values[self.variable].astype(np.intp) * count + np.arange(count)
        return np.log(self._shares(values, count).take(indices))

    def log_factors(self, values: Samples) -> Floats | float:
        """Its part of the product itself, in each sample."""
        states, factors = values[self.variable], (term for term in self.terms if not term.is_message)
        return sum(term.logs[states, flat_index(values, term.scope, term.shape)] for term in factors)

    def _shares(self, values: Samples, count: int) -> Floats:
        logs = np.zeros((len(self.terms[0].logs), count))
        for term in self.terms:
            logs += term.logs.take(flat_index(values, term.scope, term.shape), axis=1)
        logs -= logs.max(axis=0)
        shares: Floats = np.exp(logs)
        shares *= (1 - self.exploration) / shares.sum(axis=0)
        if self.exploration:
            possible = logs > -np.inf
            shares += possible * (self.exploration / possible.sum(axis=0))
        return shares

    @np.errstate(invalid="ignore")
    def tabulated(self, most: int) -> Bucket | Lookup:
        """The same draw from one table, which is quicker, if that has at most so many entries."""
        sizes = {variable: size for term in self.terms for variable, size in zip(term.scope, term.shape, strict=True)}
        scope, shape, count = tuple(sizes), tuple(sizes.values()), prod(sizes.values())
        if count * len(self.terms[0].logs) > most:
            return self
        every = dict(zip(scope, np.indices(shape, np.uint16).reshape(len(scope), count), strict=True))
        return Lookup(self.variable, scope, shape, cumulative(self._shares(every, count)))
