"""Linear programming over distributions: the revised simplex method, in integers so that nothing is rounded.

There is a column for each world, far more than there are constraints, so columns are never stored. `best_world` prices
them all at once, and `Polytope` generates the one that enters the basis.
"""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from math import gcd
from operator import mul
from struct import unpack

Form = Sequence[tuple[int, int]]  # a sum of terms: a whole coefficient, times the probability of a set of worlds

_DIGITS = bytes.maketrans(b"01", b"\0\1")


def coefficient(form: Form, world: int) -> int:
    """A form's coefficient at one world. A set of worlds is an integer with a bit for each."""
    return sum([factor for factor, worlds in form if worlds >> world & 1])


def form_of(coefficients: Sequence[int]) -> Form:
    """The form with a coefficient of 0 or more for each world, in a term for each binary digit."""
    digits = range(max(coefficients).bit_length())
    return [(1 << k, int("".join(["01"[c >> k & 1] for c in reversed(coefficients)]), 2)) for k in digits]


def best_world(terms: Iterable[tuple[int, int]], count: int) -> int | None:
    """Of `count` worlds, one at which a form is positive, and highest or nearly so.

    The form is added up at every world at once, each having 32 bits of one long integer. That is about as quick as
    numpy, which would take longer to import than an exercise takes to answer. The sums are made from the top digits
    down, rounding down, so the first positive one is truly positive.
    """
    factors: dict[int, int] = {}
    for factor, worlds in terms:
        factors[worlds] = factors.get(worlds, 0) + factor
    width = 31 - len(factors).bit_length()
    shift = max(map(int.bit_length, factors.values()))
    sums: Sequence[int] = ()
    zero = 0  # what stands for 0 in `sums`, whose parts are offset to keep them from being negative
    while shift:
        step = min(width, shift)
        shift -= step
        total = sum((f >> shift) * _lanes(worlds, count) for worlds, f in factors.items() if f >> shift)
        total += _lanes((1 << count) - 1, count) << 31
        part = unpack(f"<{count}I", total.to_bytes(4 * count, "little"))
        sums = [(high << step) + low for high, low in zip(sums, part, strict=True)] if sums else part
        zero = (zero << step) + 2**31
        if (highest := max(sums)) > zero:
            return sums.index(highest)
        factors = {worlds: factor & ((1 << shift) - 1) for worlds, factor in factors.items()}
    return None


@lru_cache(maxsize=400)  # enough for two sets from each of the most facts that are allowed, and a question
def _lanes(worlds: int, count: int) -> int:
    """A set of worlds, with each of its bits spread out to 32."""
    lanes = bytearray(4 * count)
    lanes[3::4] = f"{worlds:0{count}b}".encode().translate(_DIGITS)
    return int.from_bytes(lanes, "big")


_PRIME, _GENERATOR = 2**31 - 1, 48271


class Polytope:
    """The distributions that meet some linear constraints, and one vertex of them, from which each search starts.

    Each basic column has a row: its value, a perturbation of that value, and its row of the inverse of the basis. All
    are multiplied by the determinant, which makes them whole and every division exact (Bareiss, 1968). A column is a
    world; or `~k`, the slack of constraint k; or None, an artificial one that has to be 0.
    """

    def __init__(self, count: int) -> None:
        self._count = count  # of worlds
        self._forms: list[Form] = [[(1, (1 << count) - 1)]]
        self._inequalities: list[int] = []
        self._basis: list[int | None] = [0]
        self._rows = [[1, 1, 1]]
        self._determinant = 1
        self._scale = 1  # a further factor of the values: the common denominator of the bounds
        self._draw = 1

    def copy(self) -> "Polytope":
        twin = Polytope(self._count)
        vars(twin).update(vars(self), _basis=list(self._basis), _rows=list(self._rows))
        return twin

    def add(self, form: Form, bound: Fraction, equal: bool) -> bool:
        """Requires `form <= bound`, or `=`. False means that no distribution is left, and the polytope is spent."""
        growth = bound.denominator // gcd(bound.denominator, self._scale)
        self._scale *= growth
        self._rows = [[row[0] * growth, *row[1:], 0] for row in self._rows]
        row = [-entry for entry in self._combined(form)]
        row[0] += int(bound * self._scale) * self._determinant
        row[-1] = self._determinant
        index = len(self._forms)
        self._forms = [*self._forms, form]
        if not equal:
            self._inequalities = [*self._inequalities, index]
        self._basis.append(None if equal or row[0] < 0 else ~index)
        self._rows.append([-entry for entry in row] if row[0] < 0 else row)
        self._perturb()
        while self._basis[index] is None and self._rows[index][0]:
            if not self._improve((), [-entry for entry in self._rows[index][2:]]):
                return False
        return True

    def allows(self, form: Form) -> bool:
        """Whether a form with no negative term can be positive. If so, it is positive at the vertex."""
        while not self._value(form):
            if not self._improve(form, self._combined(form)[2:]):
                return False
        return True

    def climb(self, part: Form, whole: Form) -> Iterator[Fraction]:
        """Values of part / whole, from that at the vertex up to the highest. `allows(whole)` must come first.

        With r the ratio so far, a step that raises `part - r * whole` above 0 raises the ratio (Dinkelbach, 1967). The
        part must lie between 0 and the whole at every world, so that such a step keeps the whole positive.
        """
        while True:
            ratio = Fraction(self._value(part), self._value(whole))
            yield ratio
            gain = [(factor * ratio.denominator, worlds) for factor, worlds in part]
            gain += [(-factor * ratio.numerator, worlds) for factor, worlds in whole]
            while not self._value(gain):
                if ratio == 1 or not self._improve(gain, self._combined(gain)[2:]):
                    return

    def _costs(self, form: Form) -> list[int]:
        """A form's coefficient at each basic column."""
        return [0 if column is None or column < 0 else coefficient(form, column) for column in self._basis]

    def _value(self, form: Form) -> int:
        """A form's value at the vertex, up to a positive factor."""
        return sum([cost * row[0] for cost, row in zip(self._costs(form), self._rows, strict=True)])

    def _combined(self, form: Form) -> list[int]:
        """The rows, weighted by a form: its value, its perturbation, and the price of each constraint."""
        costs = self._costs(form)
        return [sum(map(mul, costs, entries)) for entries in zip(*self._rows, strict=True)]

    def _improve(self, objective: Form, prices: list[int]) -> bool:
        """One simplex step: a column with a positive reduced cost enters the basis. False if there is none."""
        slack = min(self._inequalities, key=prices.__getitem__, default=None)
        if slack is not None and prices[slack] < 0:
            self._enter(~slack, [row[2 + slack] for row in self._rows])
            return True
        terms = [(factor * self._determinant, worlds) for factor, worlds in objective]
        terms += [(-price * f, worlds) for price, form in zip(prices, self._forms, strict=True) for f, worlds in form]
        world = best_world(terms, self._count)
        if world is None:
            return False
        column = [0, 0, *(coefficient(form, world) for form in self._forms)]
        self._enter(world, [sum(map(mul, row, column)) for row in self._rows])
        return True

    def _enter(self, column: int, rates: list[int]) -> None:
        """Pivots a column into the basis. `rates` says how fast each basic value falls as the column grows."""
        rows, previous = self._rows, self._determinant
        index = self._leaving(rates)
        stalled = self._basis[index] is None or not any(rows[index][:2])
        pivot = abs(rates[index])
        leaving = rows[index] if rates[index] > 0 else [-entry for entry in rows[index]]
        for other, rate in enumerate(rates):
            if other != index and (rate or pivot != previous):
                rows[other] = [(a * pivot - rate * b) // previous for a, b in zip(rows[other], leaving, strict=True)]
        rows[index], self._basis[index], self._determinant = leaving, column, pivot
        if stalled:
            self._perturb()

    def _leaving(self, rates: list[int]) -> int:
        """The ratio test: the row whose value reaches 0 first, or an artificial one that would move from 0."""
        best, value, nudge, speed = -1, 1, 0, 0  # at first, a row that never gets there
        for index, (rate, row) in enumerate(zip(rates, self._rows, strict=True)):
            if rate and not row[0] and self._basis[index] is None:
                return index
            if rate > 0 and (row[0] * speed, row[1] * speed) < (value * rate, nudge * rate):
                best, value, nudge, speed = index, row[0], row[1], rate
        return best

    def _perturb(self) -> None:
        """The perturbation method: an infinitesimal addition to each value breaks ties, and prevents cycling."""
        for index, row in enumerate(self._rows):
            self._draw = self._draw * _GENERATOR % _PRIME
            self._rows[index] = [row[0], self._draw * self._determinant, *row[2:]]
