"""The posterior of a linear Gaussian network: its moments, its draws, and the density of its evidence.

It is solved in doubles, with one step of iterative refinement (Wilkinson, 1963): the residuals of the first solution
are taken in decimals, from the numbers as they were written, and solved for again. That is what keeps nine digits for
an sd of 1e-7 beside a mean of 500, or of a millisecond beside an epoch time.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from fractions import Fraction
from functools import cached_property, lru_cache
from heapq import heapify, heappop, heappush
from itertools import count, islice
from math import fsum, isfinite, log, pi, sqrt

from bayescli.inference.gaussian.elimination import ROUNDING, Factorisation, Real, add_multiple, beyond_doubles
from bayescli.model.cpds import Linear, Normal
from bayescli.numeric import WIDE, widen
from bayescli.tuples import NamedTuple

Terms = dict[int, float]  # a sparse vector: a multiple of each variable, or of each noise
Known = Mapping[int, Decimal]  # the values of the variables that are measured or set

ZERO, INFINITY = Decimal(0), Decimal("Infinity")
LOG_ROOT_TWO_PI = log(2 * pi) / 2
FARTHEST = 1e16  # a mean, in standard deviations, beside which a refined one still has nine digits of the noise
REFINED = Context(prec=26, Emin=MIN_EMIN, Emax=MAX_EMAX)  # the digits of a mean that refinement leaves right

_PRINTED_DIGITS = 11  # that a measurement is taken to have at least, so that ones printed to twelve digits agree
_WIDEST = 24  # terms in an equation
CANCELLED = 1e-5  # a result this small, beside the numbers that it is made from, has lost digits
_LEAST_SD = 1e-150  # whose square is still a double


class Equation(NamedTuple):
    """`terms` plus `constant` is normal with mean 0. If its variance is 0, it may miss by `slack`, for rounding."""

    terms: Terms
    constant: Decimal
    variance: float
    slack: float = 0.0


def equation(variable: int, normal: Normal, known: Known) -> Equation:
    """What a variable's distribution says of the unknowns: its mean, less the variable itself, is noise."""
    gap = Linear(normal.mean.constant, (*normal.mean.weights, (variable, -1.0)))
    terms, constant, measured = substitute(gap, known)
    if normal.variance:
        return Equation(terms, constant, normal.variance)
    slack = _last_digit(written(gap.constant), measured=False)
    for other, weight in measured.items():
        slack += abs(weight) * _last_digit(known[other], measured=True)
        slack += abs(float(known[other])) * _last_digit(written(weight), measured=False)
    return Equation(terms, constant, 0.0, slack)


def substitute(linear: Linear, known: Known) -> tuple[Terms, Decimal, Terms]:
    """A linear function with known values put in: the terms that are left, the constant, and the terms that went."""
    terms, constant, measured = {}, written(linear.constant), {}
    for variable, weight in linear.weights:
        if variable in known:
            constant, measured[variable] = WIDE.fma(written(weight), known[variable], constant), weight
        elif weight:
            terms[variable] = weight
    return terms, constant, measured


@lru_cache(maxsize=2**15)
def written(value: float) -> Decimal:
    """The number that a float was most likely written as, so that 0.1 + 0.2 is 0.3, and 3 * 1/3 is 1."""
    if float(f"{value:.15g}") != value and float(simple := Fraction(value).limit_denominator(10**5)) == value:
        return widen(simple)
    return Decimal(repr(value))


def _last_digit(value: Decimal, measured: bool) -> float:
    """How far rounding may have moved a number: less than a unit in its last digit. A model's short ones are exact."""
    digits, in_doubles = len(value.normalize(WIDE).as_tuple().digits), ROUNDING * abs(float(value))
    if not value or (digits < _PRINTED_DIGITS and not measured):
        return in_doubles
    return max(in_doubles, 0.9 * 10.0 ** (value.adjusted() + 1 - max(digits, _PRINTED_DIGITS)))


def evaluate(terms: Terms, constant: Decimal, values: Known) -> Decimal:
    """A linear function at some values, in decimals; 0 where it cancels to within their rounding."""
    total = constant
    for variable, weight in terms.items():
        part = written(weight) * values[variable]
        total += part
        if total.adjusted() < part.adjusted() - 30 and part:
            total = ZERO
    return total


class Gaussian:
    """The unknowns given some equations. Each unknown has one of its own, after its parents'; the rest are evidence.

    `log_density` is that of the evidence, or minus infinity if it is impossible. It leaves out the `point_masses`: the
    findings that the others determine, each of which would make the density infinite. It needs the `WIDE` context.
    """

    def __init__(self, equations: Sequence[Equation]) -> None:
        equations = list(_with_partial_sums(equations))
        self._sds = [sqrt(each.variance) or 1.0 for each in equations]
        self._factors = factors = _factorise(tuple([(tuple(each.terms.items()), each.variance) for each in equations]))
        determined = [index for index in factors.redundant if index in factors.exact]
        self.point_masses = len(determined)
        self.means: dict[int, Decimal] = {}
        self.log_density = -INFINITY
        if not determined or self._agree(equations, determined):
            self.means = self._refined(equations) if factors.pivots else {}
            self.log_density = self._log_density(equations) if factors.redundant else ZERO

    def deviations(self, noise: Mapping[int, Real]) -> dict[int, Real | float]:
        """Ancestral sampling: each unknown less its mean, at these values of the noises. Any that is missing is 0.

        The noises are independent and standard normal, and each is named for an unknown. At the loadings of a
        function, this gives every unknown's covariance with that function.
        """
        found: dict[int, Real | float] = {}
        for unknown, (weights, sd) in self._conditionals.items():
            total: Real | float = sd * noise[unknown] if unknown in noise else 0.0
            for other, weight in weights.items():
                total = total + weight * found[other]
            found[unknown] = total
        return found

    def loadings(self, terms: Terms) -> Terms:
        """Forward substitution: a linear function of the unknowns, less its mean, as multiples of the noises."""
        ranks, pending = self._factors.ranks, dict(terms)
        found: Terms = {}
        heap = [(ranks[unknown], unknown) for unknown in pending]
        heapify(heap)
        while heap:
            unknown = heappop(heap)[1]
            if multiple := pending.pop(unknown, None):
                weights, sd = self._conditionals[unknown]
                if not found and abs(multiple) * (sd or 1.0) < _LEAST_SD:
                    raise beyond_doubles()
                if sd:
                    found[unknown] = multiple * sd
                for other in weights.keys() - pending.keys():
                    heappush(heap, (ranks[other], other))
                add_multiple(pending, multiple, weights)
        _require_finite(dot(found, found))
        return found

    def variances(self, unknowns: Collection[int]) -> Terms:
        """Takahashi's recursion, which needs covariances only among unknowns that elimination brought together."""
        if len(unknowns) <= 2:
            return {unknown: self._sum_of_squares(unknown) for unknown in unknowns}
        table: dict[int, Terms] = {unknown: {} for unknown in self._conditionals}
        scales: Terms = {}  # of the numbers that each unknown's covariances were made from
        for unknown, (weights, sd) in self._conditionals.items():
            row = table[unknown]
            for other in self._factors.fronts[unknown]:
                row[other] = table[other][unknown] = dot(weights, table[other])
            row[unknown] = scales[unknown] = _require_finite(sd * sd + dot(weights, row))
            scale = max([weight * weight * scales[other] for other, weight in weights.items()], default=0.0)
            if row[unknown] < max(CANCELLED * scale, _LEAST_SD**2) and scale:
                row[unknown], scales[unknown] = self._sum_of_squares(unknown), scale
        return {unknown: table[unknown][unknown] for unknown in unknowns}

    def _sum_of_squares(self, unknown: int) -> float:
        """A variance in a form in which nothing cancels."""
        loadings = self.loadings({unknown: 1.0})
        return dot(loadings, loadings)

    @cached_property
    def _conditionals(self) -> dict[int, tuple[Terms, float]]:
        """Each unknown, less its mean, as multiples of those before it here and of its own noise."""
        found = {}
        for unknown, index in self._factors.pivots.items():
            row = self._factors.rows[index]
            weights = {other: -coefficient / row[unknown] for other, coefficient in row.items() if other != unknown}
            found[unknown] = weights, 0.0 if index in self._factors.exact else 1 / abs(row[unknown])
        return found

    def _rotated(self, constants: Sequence[Decimal]) -> list[float]:
        rotated = self._factors.rotate([float(each) / sd for each, sd in zip(constants, self._sds, strict=True)])
        _require_finite(sum(rotated))
        return rotated

    def _agree(self, equations: Sequence[Equation], determined: list[int]) -> bool:
        """Whether the findings that the others determine have the values that they must."""
        misfits = self._rotated([each.constant for each in equations])
        slacks = self._factors.bounds([each.slack for each in equations])
        return all(abs(misfits[index]) <= slacks[index] for index in determined)

    def _refined(self, equations: Sequence[Equation]) -> dict[int, Decimal]:
        """One step of iterative refinement: a rough solution, plus the solution for its residuals."""
        solution = self._factors.solve(self._rotated([each.constant for each in equations]))
        self._require_resolved(solution)
        means = {unknown: Decimal(repr(value)) for unknown, value in solution.items()}
        rotated = self._rotated([evaluate(each.terms, each.constant, means) for each in equations])
        for unknown, correction in self._factors.solve(rotated).items():
            cancels = abs(solution[unknown] + correction) < ROUNDING * abs(correction)
            means[unknown] = ZERO if cancels else REFINED.add(means[unknown], Decimal(repr(correction)))
        return means

    def _require_resolved(self, solution: Terms) -> None:
        """A noise may be lost in the rounding of the means only if no evidence or difference brings it out."""
        _require_finite(sum(solution.values()))
        factors, lost, matters = self._factors, False, bool(self._factors.redundant)
        for unknown, index in factors.pivots.items():
            row = factors.rows[index]
            size = max([abs(coefficient * solution[other]) for other, coefficient in row.items()])
            lost |= size > FARTHEST and index not in factors.exact
            matters |= abs(row[unknown] * solution[unknown]) < CANCELLED * size
        if lost and matters:
            raise beyond_doubles()

    def _log_density(self, equations: Sequence[Equation]) -> Decimal:
        """The joint density at the means, over the posterior density there.

        The squares are summed in decimals, since far-out cases are told apart by the last digits of that sum.
        """
        factors, squares = self._factors, ZERO
        for each in equations:
            if each.variance:
                residual = evaluate(each.terms, each.constant, self.means)
                squares += residual * residual / written(each.variance)
        logs = [log(sd) for sd in self._sds]
        logs += [log(abs(factors.rows[index][unknown])) for unknown, index in factors.pivots.items()]
        logs += [LOG_ROOT_TWO_PI for index in factors.redundant if index not in factors.exact]
        return -squares / 2 - Decimal(fsum(logs))


@lru_cache(maxsize=8)
def _factorise(shapes: tuple[tuple[tuple[tuple[int, float], ...], float], ...]) -> Factorisation[float]:
    """Of equations' terms and variances. The components of a mixture often differ only in their constants."""
    rows = [{v: weight / (sqrt(variance) or 1.0) for v, weight in terms} for terms, variance in shapes]
    return Factorisation(rows, {index for index, (_, variance) in enumerate(shapes) if not variance})


def dot(first: Terms, second: Terms) -> float:
    total = 0.0
    for key, value in first.items():
        total += value * second.get(key, 0.0)
    return total


def _require_finite(value: float) -> float:
    if not isfinite(value):
        raise beyond_doubles()
    return value


def _with_partial_sums(equations: Sequence[Equation]) -> Iterator[Equation]:
    """A long sum would tie all its terms together, so it becomes a chain of partial sums, numbered below zero."""
    partial_sums = count(-1, -1)
    for each in equations:
        if len(each.terms) <= _WIDEST:
            yield each
            continue
        pending = iter(sorted(each.terms.items()))
        so_far: Terms = {}
        while part := dict(islice(pending, 3)):
            auxiliary = next(partial_sums)
            yield Equation({**so_far, **part, auxiliary: -1.0}, ZERO, 0.0)
            so_far = {auxiliary: 1.0}
        yield each._replace(terms=so_far)
