"""What the engine works on: a product of factors over numbered variables, some of them fixed by evidence."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from decimal import Decimal
from math import log2
from typing import TYPE_CHECKING

from bayescli.numeric import WIDE, Numbers
from bayescli.tuples import NamedTuple

if TYPE_CHECKING:
    from bayescli.arrays import Floats

Scope = tuple[int, ...]  # the variables of a table, one for each axis
Shape = tuple[int, ...]  # their numbers of states

_BINARY_DIGITS = bytes.maketrans(b"\0\1", b"01")


class Factor:
    """A function of the variables in `scope`, as a flat table in which the last variable changes fastest.

    Entries lie between 0 and 1. They are floats and integers; or Fractions, for an exact engine; or all Decimals,
    where some are too small for a float. No variable of the scope has only one state.
    """

    __slots__ = ("_support", "array", "floor", "scope", "shape", "values")

    def __init__(self, scope: Scope, shape: Shape, values: Numbers) -> None:
        self.scope = scope
        self.shape = shape
        self.values = values
        self.array: Floats | None = None  # the values for numpy, once a kernel has needed them
        self._support: int | None = None
        least = min(filter(None, values), default=1)
        # No entry lies between 0 and 2^floor. Fractions cannot underflow, so they need no floor.
        self.floor = log2(least) if isinstance(least, float) else 0.0
        if isinstance(least, Decimal):
            self.floor = float(WIDE.log10(least)) * log2(10)
        if isinstance(values[0], Decimal) and least > 1e-300:  # only the widest kernel takes Decimals
            self.values = list(map(float, values))

    def support(self) -> int:
        """A bit for each entry that is not zero, the first entry lowest; or -1 if none is zero."""
        if self._support is None:
            self._support = -1
            if not all(self.values):
                self._support = int(bytes(map(bool, reversed(self.values))).translate(_BINARY_DIGITS), 2)
        return self._support

    def has_zeros(self) -> bool:
        return self.support() >= 0


class NoisyFactor(NamedTuple):
    """A noisy-MAX in one piece: `variable` takes the highest state that the leak or any cause produces."""

    variable: int
    ranking: Sequence[int]  # its states, the least first
    leak: Numbers
    causes: Mapping[int, Sequence[Numbers]]  # for each state of each cause, the distribution of what it produces
    chain: Sequence[int]  # the auxiliary variables that stand for it among the factors of a problem


class Problem(NamedTuple):
    """The product of `factors`, with the observed variables `fixed` at a state. `sizes` counts each one's states.

    A gate or a compound event is a chain of small factors. `auxiliary` gives, for each auxiliary variable of such a
    chain, the earlier variables that it is computed from.
    """

    factors: Sequence[Factor]
    sizes: Sequence[int]
    fixed: Mapping[int, int]
    auxiliary: Mapping[int, tuple[int, ...]] = {}


class Restriction(NamedTuple):
    """The part of a problem that a run covers: variables `fixed` at one state, and others `narrowed` to several."""

    fixed: Mapping[int, int]
    narrowed: Mapping[int, Sequence[int]] = {}

    def domain_sizes(self, sizes: Sequence[int]) -> list[int]:
        """Each variable's number of states, once narrowed."""
        result = list(sizes)
        for variable, states in self.narrowed.items():
            result[variable] = len(states)
        return result

    def offsets(self, scope: Sequence[int], within: Sequence[int], sizes: Sequence[int]) -> list[int]:
        """The index of each entry of a restricted table over `scope`, in the whole flat table over `within`."""
        strides, stride, base = {}, 1, 0
        for variable in reversed(within):
            strides[variable] = stride
            base += stride * self.fixed.get(variable, 0)
            stride *= sizes[variable]
        indices = [base]
        for variable in scope:
            steps = [state * strides[variable] for state in self.narrowed.get(variable) or range(sizes[variable])]
            indices = [index + step for index in indices for step in steps]
        return indices
