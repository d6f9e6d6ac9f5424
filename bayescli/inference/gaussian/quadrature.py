"""Adaptive Gauss-Legendre quadrature of a standard normal variable, cut to an interval and weighted by logistic curves.

Such a density is log-concave, so it has one peak and falls away ever faster. That still holds once a second, correlated
variable of the kind is integrated out (Prekopa, 1973), so one rule serves for one variable and for a pair.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import cache
from itertools import pairwise
from math import cos, erfc, exp, isfinite, log, log1p, pi, sqrt

from bayescli.inference.gaussian.posterior import LOG_ROOT_TWO_PI, ZERO
from bayescli.tuples import NamedTuple

Score = tuple[float, float]  # of a logistic function: its value where the variable is 0, and its slope
Points = list[tuple[float, float]]  # of a quadrature rule, each with its weight
LogDensity = Callable[[float], float]

LEAST_LOG_MASS = -1e6  # below this, the logarithm in a double no longer gives nine digits of the mass

_NEGLIGIBLE = -46.0  # the logarithm of a density, beside that at the peak
_TOLERANCE = 1e-12
_POINTS = 16
_KNEES = (-36, -6, 0, 6, 36)  # scores between which a logistic function is smooth enough for one panel
_LARGEST = 1e100  # standard deviations; whatever is farther is as good as infinite


class Weighting(NamedTuple):
    """The ends may be infinite. They are decimals so that a narrow interval keeps its width."""

    low: Decimal
    high: Decimal
    scores: Sequence[Score] = ()


class Integral(NamedTuple):
    """Below `LEAST_LOG_MASS`, all its numbers are only rough."""

    log_mass: float
    mean: float
    variance: float
    slope: float = 0.0  # of its regression on an earlier variable, about which line `variance` is taken


def integrate(weighting: Weighting) -> Integral:
    """The mass, mean and variance of a standard normal variable under a weighting, whose interval is not empty."""
    low, high = weighting.low, weighting.high
    if not weighting.scores and low < 4 and high > -4 and high - low > 1:  # here the closed form keeps its digits
        return _truncated(max(float(low), -40.0), min(float(high), 40.0))
    log_mass, origin, points = _rule(weighting)
    mean, variance = _mean_and_variance(points)
    return Integral(log_mass, origin + mean, variance)


def integrate_pair(first: Weighting, second: Weighting, correlation: float, residual: float) -> list[Integral]:
    """Nested quadrature, where the second variable is `correlation` times the first plus `residual` times a third.

    It returns the moments of the first, with all the mass, and those of the third.
    """

    @cache
    def inner(at: float) -> Integral:
        centre = correlation * at
        low, high = ((end - Decimal(centre)) / Decimal(residual) for end in (second.low, second.high))
        return integrate(Weighting(low, high, [(a + b * centre, b * residual) for a, b in second.scores]))

    # Seen from the first variable, the second's ends and scores are steps, which the residual blurs.
    steps = [(-float(end) / residual, correlation / residual) for end in (second.low, second.high) if isfinite(end)]
    for offset, slope in second.scores:
        blur = max(1.0, abs(slope) * residual)
        steps.append((offset / blur, slope * correlation / blur))
    log_mass, origin, points = _rule(first, lambda at: inner(at).log_mass, steps)
    mean, variance = _mean_and_variance(points)
    rows = [(weight, at - mean, inner(origin + at)) for at, weight in points]
    third_mean = sum([weight * third.mean for weight, _, third in rows])
    slope = sum([weight * gap * (third.mean - third_mean) for weight, gap, third in rows]) / (variance or 1.0)
    about_line = sum([w * (third.variance + (third.mean - third_mean - slope * gap) ** 2) for w, gap, third in rows])
    return [Integral(log_mass, origin + mean, variance), Integral(0.0, third_mean, about_line, slope)]


def log_logistic(score: float) -> float:
    return -log1p(exp(-score)) if score > 0 else score - log1p(exp(score))


def _truncated(low: float, high: float) -> Integral:
    """The closed form of the truncated normal distribution."""
    near, far = (low, high) if low + high > 0 else (-high, -low)
    mass = (erfc(near / sqrt(2)) - erfc(far / sqrt(2))) / 2
    left, right = (exp(-end * end / 2) / sqrt(2 * pi) / mass for end in (low, high))
    mean = left - right
    return Integral(log(mass), mean, 1 + low * left - high * right - mean * mean)


def _mean_and_variance(points: Points) -> tuple[float, float]:
    mean = sum([weight * at for at, weight in points])
    variance = sum([weight * (at - mean) ** 2 for at, weight in points])
    return mean if mean * mean > 1e-28 * variance else 0.0, variance  # less is what rounding leaves of a symmetry


def _rule(
    weighting: Weighting, log_factor: LogDensity | None = None, steps: Sequence[Score] = ()
) -> tuple[float, float, Points]:
    """The logarithm of the mass, an origin, and points measured from there whose weights sum to 1.

    `log_factor` is one more concave term of the log density, which bends sharply only at the zeros of `steps`.
    """
    nearest = min(max(ZERO, weighting.low), weighting.high)
    low, high = float(weighting.low - nearest), float(weighting.high - nearest)
    origin = max(-_LARGEST, min(float(nearest), _LARGEST))
    scores = [(offset + slope * origin, slope) for offset, slope in weighting.scores]

    def height(at: float) -> float:
        total = -(origin + at / 2) * at
        for offset, slope in scores:
            total += log_logistic(offset + slope * at)
        return total + log_factor(origin + at) if log_factor else total

    peak = _peak(height, low, high)
    top = height(peak)
    log_peak = top - origin * origin / 2 - LOG_ROOT_TWO_PI
    if log_peak < 2 * LEAST_LOG_MASS and (scores or log_factor):  # rounding has made the heights too uneven
        return log_peak, origin, [(peak, 1.0)]

    def shape(at: float) -> float:
        return height(at) - top

    low, high = _reach(shape, peak, low), _reach(shape, peak, high)
    edges = {low, peak, high}
    for offset, slope in (*scores, *((offset + slope * origin, slope) for offset, slope in steps)):
        if abs(slope) * (high - low) > 200:
            edges.update(knee for score in _KNEES if low < (knee := (score - offset) / slope) < high)
    points = _adaptive(shape, sorted(edges), _TOLERANCE * max(1.0, -top / 1000))  # large heights are rounded more
    mass = sum([weight for _, weight in points])
    return log_peak + log(mass), origin, [(at, weight / mass) for at, weight in points]


def _peak(height: LogDensity, low: float, high: float) -> float:
    """Interval halving: a place where a concave log density, which is below -x^2 / 2, is near its highest."""
    radius = 1 + sqrt(2 * min(abs(height(0.0)), _LARGEST**2))
    low, high = max(low, -radius), min(high, radius)
    while True:
        points = [low, *(low + (high - low) * quarter / 4 for quarter in (1, 2, 3)), high]
        heights = list(map(height, points))
        best = heights.index(max(heights))
        if heights[best] - min(heights) < 5 or len(set(points)) < 5:
            return points[best]
        low, high = points[max(best - 1, 0)], points[min(best + 1, 4)]


def _reach(shape: LogDensity, peak: float, end: float) -> float:
    """How far from the peak towards an end the density matters, to within a factor of two."""
    whole = end - peak
    step = max(-10.0, min(whole, 10.0))
    while abs(step) < abs(whole) and shape(peak + step) > _NEGLIGIBLE:
        step = whole if abs(2 * step) > abs(whole) else 2 * step
    while shape(peak + step / 2) < _NEGLIGIBLE:
        step /= 2
    return peak + step


def _adaptive(shape: LogDensity, edges: list[float], tolerance: float) -> Points:
    """The points of panels between the edges, each of which is halved until that changes nothing."""

    def panel(left: float, right: float) -> tuple[float, Points]:
        middle, half = (left + right) / 2, (right - left) / 2
        points = [(at := middle + half * node, half * w * exp(shape(at))) for node, w in _gauss_legendre(_POINTS)]
        return sum([weight for _, weight in points]), points

    pending = [(left, right, panel(left, right)[0]) for left, right in pairwise(edges)]
    allowed = tolerance * sum([mass for _, _, mass in pending])
    points: Points = []
    while pending:
        left, right, whole = pending.pop()
        middle = (left + right) / 2
        (first, before), (second, after) = panel(left, middle), panel(middle, right)
        if abs(first + second - whole) > allowed:
            pending += (left, middle, first), (middle, right, second)
        else:
            points += before + after
    return points


@cache
def _gauss_legendre(count: int) -> Points:
    """The rule on [-1, 1] with an even count of points, in order: Legendre polynomial roots, by Newton's method."""
    points: Points = []
    for root in range(count // 2):
        node = cos(pi * (root + 0.75) / (count + 0.5))
        for _ in range(5):
            lower, value = 1.0, node
            for degree in range(2, count + 1):
                lower, value = value, ((2 * degree - 1) * node * value - (degree - 1) * lower) / degree
            slope = count * (node * value - lower) / (node * node - 1)
            node -= value / slope
        weight = 2 / ((1 - node * node) * slope * slope)
        points += (-node, weight), (node, weight)
    return sorted(points)
