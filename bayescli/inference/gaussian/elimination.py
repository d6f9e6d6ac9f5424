"""Sparse least squares by Givens rotations (George and Heath, 1980): the one place where a Gaussian is conditioned.

A row is a linear function of the unknowns which, with a constant added, is standard normal noise, or else is exactly 0.
Rotating the rows until they are triangular leaves each unknown as a function of later ones and of one noise. No matrix
is inverted or squared, and a chain costs time in proportion to its length.

The same code runs on floats and on arrays of cases. Only where there are exact rows must the coefficients be floats.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from copy import copy
from functools import lru_cache
from typing import TYPE_CHECKING, Generic, TypeVar

from bayescli import limits
from bayescli.engine.ordering import eliminate, greedy, neighbours
from bayescli.errors import LimitError

if TYPE_CHECKING:
    from numpy import float64
    from numpy.typing import NDArray

Real = TypeVar("Real", float, "NDArray[float64]")

ROUNDING = 1e-14  # a sum this small, beside one of its terms, is what rounding has left of 0


class Factorisation(Generic[Real]):
    """The QR factorisation of `rows`, each of which maps unknowns to coefficients. `exact` lists those with no noise.

    `pivots` gives each unknown's triangular row, in the order of back-substitution. The `redundant` rows are left with
    no unknown: they say how well the evidence fits. `fronts` has the later unknowns that each row may hold.
    """

    def __init__(self, rows: Sequence[Mapping[int, Real]], exact: Collection[int] = ()) -> None:
        self.rows: list[dict[int, Real]] = [dict(row) for row in rows]
        self.exact: Collection[int] = exact
        self.fronts = _minimum_degree(tuple([tuple(row) for row in rows]))
        self.ranks = {unknown: rank for rank, unknown in enumerate(self.fronts)}
        self.redundant: list[int] = []
        # Each step rotated two rows, by a cosine and a sine. Where only the upper is exact, it stayed as it was.
        self._steps: list[tuple[int, int, Real, Real]] = []
        rank = self.ranks.__getitem__
        pivots: dict[int, int] = {}
        # In this order, what is left of a row soon finds a free place or runs out of unknowns.
        for index in sorted(range(len(rows)), key=lambda index: min(map(rank, rows[index]), default=0)):
            while self.rows[index]:
                unknown = min(self.rows[index], key=rank)
                if pivots.setdefault(unknown, index) == index:
                    break
                if index in exact and pivots[unknown] not in exact:
                    pivots[unknown], index = index, pivots[unknown]
                self._eliminate(unknown, pivots[unknown], index)
            else:
                self.redundant.append(index)
        if len(pivots) < len(self.ranks):
            raise beyond_doubles()
        self.pivots = {unknown: pivots[unknown] for unknown in reversed(self.ranks)}

    def mapped(self, pick: Callable[[Real], Real]) -> "Factorisation[Real]":
        """A copy with a function applied to each array of cases, such as one that repeats some of them."""
        other = copy(self)
        other.rows = [{unknown: pick(coefficient) for unknown, coefficient in row.items()} for row in self.rows]
        other._steps = [(upper, lower, pick(a), pick(b)) for upper, lower, a, b in self._steps]
        return other

    def rotate(self, constants: Sequence[Real]) -> list[Real]:
        """The constants of the triangular rows, from those of the rows as given."""
        rotated = list(constants)
        for upper, lower, cosine, sine in self._steps:
            x, y = rotated[upper], rotated[lower]
            rotated[lower] = add(cosine * y, -sine * x)
            if (upper in self.exact) == (lower in self.exact):
                rotated[upper] = add(cosine * x, sine * y)
        return rotated

    def bounds(self, errors: Sequence[float]) -> list[float]:
        """How far each exact row's constant can move, if those of the rows as given are off by at most these errors."""
        found = list(errors)
        for upper, lower, cosine, sine in self._steps:
            if lower in self.exact:
                x, y, c, s = found[upper], found[lower], abs(float(cosine)), abs(float(sine))
                found[upper], found[lower] = c * x + s * y, s * x + c * y
        return found

    def solve(self, rotated: Sequence[Real]) -> dict[int, Real]:
        """Back-substitution: the unknowns at which each triangular row, plus its constant, is 0."""
        values: dict[int, Real] = {}
        for unknown, index in self.pivots.items():
            row, total = self.rows[index], rotated[index]
            for other, coefficient in row.items():
                if other != unknown:
                    total = add(total, coefficient * values[other])
            values[unknown] = -total / row[unknown]
        return values

    def _eliminate(self, unknown: int, upper: int, lower: int) -> None:
        """Takes an unknown out of the lower row, and leaves the two rows' noises independent."""
        first, second = self.rows[upper], self.rows[lower]
        x, y = first[unknown], second.pop(unknown)
        if upper in self.exact and lower not in self.exact:  # substitution, which adds no noise
            add_multiple(second, -y / x, first)
            second.pop(unknown, None)
            self._steps.append((upper, lower, x / x, y / x))
            return
        cosine, sine = _givens(x, y)
        del first[unknown]
        self.rows[upper], self.rows[lower] = {}, {}
        for row, into_upper, into_lower in ((first, cosine, -sine), (second, sine, cosine)):
            if row:
                add_multiple(self.rows[upper], into_upper, row)
                add_multiple(self.rows[lower], into_lower, row)
        self.rows[upper][unknown] = cosine * x + sine * y
        self._steps.append((upper, lower, cosine, sine))


def add(left: Real, right: Real) -> Real:
    """The sum; or of floats, 0 where it cancels to within rounding, so that redundant exact rows come to nothing."""
    total = left + right
    if isinstance(total, float) and abs(total) <= ROUNDING * abs(left):
        return 0.0
    return total


def add_multiple(terms: dict[int, Real], multiple: Real, other: Mapping[int, Real]) -> None:
    """Adds a multiple of one sparse vector to another, in place, and drops the floats that become 0."""
    for key, coefficient in other.items():
        total = add(terms[key], multiple * coefficient) if key in terms else multiple * coefficient
        if isinstance(total, float) and not total:
            terms.pop(key, None)
        else:
            terms[key] = total


def beyond_doubles() -> LimitError:
    message = "the continuous values and standard deviations here differ too much in size for nine digits to be kept"
    return LimitError("precision", message, "check the units, and write `sd: 0` for a spread that is next to none")


def _givens(x: Real, y: Real) -> tuple[Real, Real]:
    """The cosine and sine of the rotation that takes (x, y) to the first axis. It leaves (0, 0) as it is."""
    x = x + (x == 0) * (y == 0)
    scale = abs(x) + abs(y)  # so that the squares neither overflow nor underflow
    x, y = x / scale, y / scale
    length = (x * x + y * y) ** 0.5
    return x / length, y / length


@lru_cache(maxsize=16)
def _minimum_degree(scopes: tuple[tuple[int, ...], ...]) -> dict[int, set[int]]:
    """The unknowns in minimum-degree order, and among equals the latest first; each with its neighbours at its turn."""
    graph, fronts = neighbours(scopes), {}
    lateness = {unknown: position / len(graph) for position, unknown in enumerate(graph)}

    def remove(unknown: int) -> set[int]:
        fronts[unknown] = eliminate(graph, unknown)
        return fronts[unknown]

    greedy([graph], limits.GAUSSIAN_STEPS, lambda u: len(graph[u]) - lateness[u], lambda u: len(graph[u]) ** 2, remove)
    if graph:
        message = f"these continuous variables take more than the limit of {limits.GAUSSIAN_STEPS:,} steps"
        raise LimitError("continuous-size", message, "ask about fewer of them, or give fewer findings")
    return fronts
