"""Integrates the ranges and logistic findings out of one component of a mixture.

Each finding bears on one direction among the Gaussian's noises, its axis. Orthogonal axes are independent, and are
integrated one by one. Two axes that are not are integrated as a pair, and more than two are refused.
"""

from __future__ import annotations

from collections.abc import Collection
from decimal import Decimal
from math import sqrt

from bayescli.inference.gaussian.elimination import ROUNDING, add_multiple, beyond_doubles
from bayescli.inference.gaussian.groups import Component, LinearFinding
from bayescli.inference.gaussian.posterior import CANCELLED, FARTHEST, INFINITY, Terms, dot
from bayescli.inference.gaussian.quadrature import LEAST_LOG_MASS, Integral, Score, Weighting, integrate, integrate_pair

_NO_ANGLE = 1e-12  # the sine or cosine of an angle between axes that rounding may account for
_SLIVER = 1e-7  # a region this thin, beside its distance from the mean, has edges that doubles blur


class Entangled(Exception):
    """The findings on these variables depend on one another, and cannot be integrated together."""


class _Axis:
    """A unit vector among the noises, with the interval and the scores that bear on it, in standard units."""

    def __init__(self, source: int, direction: Terms) -> None:
        self.source, self.direction = source, direction
        self.low, self.high = -INFINITY, INFINITY
        self.scores: list[Score] = []

    def add(self, finding: LinearFinding, slope: float) -> None:
        """Takes a finding whose function grows at this rate along the axis."""
        if not finding.interval:
            self.scores.append((float(finding.constant), slope))
            return
        if abs(float(finding.constant)) > FARTHEST * abs(slope):
            raise beyond_doubles()
        low, high = sorted([(cut.value - finding.constant) / Decimal(slope) for cut in finding.interval])
        shared = self.low.is_finite() or self.high.is_finite()
        self.low, self.high = max(self.low, low), min(self.high, high)
        if shared and float(self.high - self.low) < ROUNDING * max(1.0, abs(float(self.low))):
            self.high = self.low  # the ranges of two variables only touch

    def weighting(self) -> Weighting:
        return Weighting(self.low, self.high, self.scores)


class Integrated:
    """A component's moments, and its `log_weight`: the log density of all its evidence.

    If it is `rough`, the weight is too far out in a tail to have its digits, and is known only to be next to none.
    """

    def __init__(self, component: Component, with_pairs: bool = True) -> None:
        self.gaussian, self.log_weight, self.normal = component.gaussian, component.log_weight, not component.findings
        self._along: list[tuple[Terms, Integral]] = []  # orthonormal directions, and the posterior along each
        blocks = _independent_axes(component.findings, with_pairs)
        if any(axis.low >= axis.high for axes in blocks for axis in axes):
            self.log_weight, blocks = -INFINITY, []
        for axis, *partner in blocks:
            self._along += _pair(axis, *partner) if partner else [(axis.direction, integrate(axis.weighting()))]
        self.log_weight += sum([Decimal(integral.log_mass) for _, integral in self._along])
        self.rough = any(integral.log_mass < LEAST_LOG_MASS for _, integral in self._along)

    def moments(self, variables: Collection[int]) -> dict[int, tuple[Decimal, float]]:
        """The mean and variance of each, by the law of total variance: given the axes, every variable is normal."""
        gaussian, found = self.gaussian, {}
        covariances = [gaussian.deviations(direction) for direction, _ in self._along]
        for variable, variance in gaussian.variances(variables).items():
            slopes = [each[variable] for each in covariances]
            shift = between = carried = 0.0
            for slope, (_, integral) in zip(reversed(slopes), reversed(self._along), strict=True):
                shift += slope * integral.mean
                between += (slope + carried) ** 2 * integral.variance
                carried = slope * integral.slope
            within = variance - sum([slope * slope for slope in slopes])
            if within + between < CANCELLED * variance:
                rest = gaussian.loadings({variable: 1.0})
                for slope, (direction, _) in zip(slopes, self._along, strict=True):
                    add_multiple(rest, -slope, direction)
                within = dot(rest, rest)
            found[variable] = gaussian.means[variable] + Decimal(shift), within + between
        return found


def _independent_axes(findings: list[LinearFinding], with_pairs: bool) -> list[list[_Axis]]:
    """The axes of the findings, in blocks of one or two that are orthogonal to all the others."""
    blocks: list[list[_Axis]] = []
    for finding in findings:
        loadings, sd = finding.terms, sqrt(dot(finding.terms, finding.terms))
        tied = [axes for axes in blocks if any(abs(dot(loadings, axis.direction)) > _NO_ANGLE * sd for axis in axes)]
        near = [axis for axes in tied for axis in axes]
        if parallel := [axis for axis in near if not _remainder(loadings, axis.direction)]:
            parallel[0].add(finding, dot(loadings, parallel[0].direction))
            continue
        if len(near) > (1 if with_pairs else 0):
            raise Entangled(*dict.fromkeys([*(axis.source for axis in near), finding.source]))
        axis = _Axis(finding.source, {noise: loading / sd for noise, loading in loadings.items()})
        axis.add(finding, sd)
        if tied:
            tied[0].append(axis)
        else:
            blocks.append([axis])
    return blocks


def _remainder(vector: Terms, direction: Terms) -> Terms:
    """The part of a vector that is orthogonal to a unit vector."""
    rest = dict(vector)
    add_multiple(rest, -dot(vector, direction), direction)
    return rest


def _pair(first: _Axis, second: _Axis) -> list[tuple[Terms, Integral]]:
    """The posterior along the first axis, and along the part of the second that is orthogonal to it."""
    correlation, rest = dot(second.direction, first.direction), _remainder(second.direction, first.direction)
    residual = sqrt(dot(rest, rest))
    if residual < _NO_ANGLE:
        raise Entangled(first.source, second.source)
    along, across = integrate_pair(first.weighting(), second.weighting(), correlation, residual)
    if along.log_mass > LEAST_LOG_MASS and max(residual, sqrt(along.variance)) < _SLIVER * abs(along.mean):
        raise Entangled(first.source, second.source)
    return [(first.direction, along), ({noise: loading / residual for noise, loading in rest.items()}, across)]
