"""Means and standard deviations by importance sampling, where the samples can vouch for them.

A probability lies from 0 to 1, so whatever the samples missed can move it little. A mean has no such bound: a flood
and a failed pump may be too rare together to be drawn, and still make most of an expected loss. So interval arithmetic
finds how far any combination of rows could take the variable, and the error allows for the unseen share of the
posterior lying that far out, as in the empirical Bernstein bound (Maurer and Pontil, 2009).
"""

from __future__ import annotations

from collections.abc import Collection
from math import hypot, inf, sqrt

import numpy as np

from bayescli.arrays import Floats
from bayescli.engine.draws import Samples
from bayescli.errors import LimitError
from bayescli.inference.gaussian.elimination import ROUNDING
from bayescli.inference.sampling.forward import measurements
from bayescli.inference.sampling.importance import ImportanceSampler, Sums, more_samples, stream
from bayescli.inference.solver import Estimate, Scenario
from bayescli.model.cpds import Normal, Rows
from bayescli.model.events import TRUE, Junction, holds, variables_in
from bayescli.model.network import Network
from bayescli.model.questions import Evidence
from bayescli.tuples import NamedTuple

_NOISE_REACH = 3  # standard deviations
_MOST_UNSEEN = 0.25  # of the standard deviation: how far what went unseen may move an estimate that is given


class Range(NamedTuple):
    """Bounds on a continuous variable that hold whichever rows apply: on its mean, and on its standard deviation."""

    low: float
    high: float
    deviation: float = 0.0


class PowerSums(NamedTuple):
    """The statistic for the powers 0 to 4 of a variable, measured from near its mean so that no digits cancel."""

    variable: int
    name: str
    centre: float
    unit: float
    range: Range | None  # None if the posterior is log-concave, and so has no far-off part to miss

    def sums(self, values: Samples, weights: Floats) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            gaps = np.where(weights[0] > 0, (values[self.variable] - self.centre) / self.unit, 0.0)
            squares = gaps * gaps
            powers = [np.ones_like(gaps), gaps, squares, squares * gaps, squares * squares]
            return np.asarray(np.einsum("ws,ps->wp", weights, powers))

    def estimate(self, function: str, powers: Floats, sums: Sums) -> Estimate:
        """`E` or `SD`, with its error by the delta method; or a refusal."""
        if self.range == Range(self.centre, self.centre):
            return Estimate(self.centre if function == "E" else 0.0, 0.0)
        if not np.isfinite(powers).all() or self.unit == inf:
            raise self._refusal(function, "its samples differ too widely in size", "ask about a range of it with `P`")
        mean, second = (powers[0, 1:3] / sums.weight).tolist()
        variance = max(second - mean * mean, 0.0)
        deviation, reach = sqrt(variance), self._reach(self.centre + mean * self.unit) / self.unit
        if function == "E":
            value, influence = self.centre + mean * self.unit, np.array([-mean, 1.0, 0.0])
            unseen = sums.unseen * max(reach, deviation)
        else:
            value = deviation * self.unit
            influence = np.array([mean * mean - variance, -2 * mean, 1.0]) / (2 * deviation or 1.0)
            unseen = sums.unseen * max(reach * reach, variance) / (2 * deviation) if deviation else inf
        if not unseen <= _MOST_UNSEEN * deviation and reach:
            cause = f"rows that are seldom drawn together could put it {reach * self.unit:.3g} from its usual value"
            needed = sums.effective * unseen / (_MOST_UNSEEN * deviation) if deviation else inf
            raise self._refusal(function, cause, more_samples(sums, needed, "ask again given each of the rare causes"))
        if deviation * self.unit <= ROUNDING * abs(self.centre):
            raise self._refusal(function, "its spread is lost in the rounding of its value", "measure it from nearer")
        squared_error = float(powers[1] @ np.convolve(influence, influence)) / sums.weight**2
        return Estimate(value, hypot(sqrt(max(squared_error, 0.0)), unseen) * self.unit)

    def _reach(self, mean: float) -> float:
        """How far from the mean the unseen part of the posterior may lie."""
        if self.range is None:
            return 0.0
        return max(self.range.high - mean, mean - self.range.low) + _NOISE_REACH * self.range.deviation

    def _refusal(self, function: str, cause: str, remedy: str) -> LimitError:
        what = "mean" if function == "E" else "standard deviation"
        return LimitError("heavy-tail", f"samples cannot vouch for the {what} of `{self.name}`: {cause}", remedy)


def moments(scenario: Scenario, variables: Collection[int], sampler: ImportanceSampler) -> list[PowerSums]:
    """The statistic for each variable, with its centre and unit from a few samples."""
    random, count = stream(0), 256
    values, log_weights = sampler.proposal.draw(random, count)
    sampler.complete(values, random, count)
    network, evidence, relevant = scenario.network, scenario.evidence, scenario.relevant(variables)
    ranges, mixture = _ranges(network, evidence, relevant), _is_mixture(network, evidence, relevant)
    statistics = []
    for variable in variables:
        centre = float(values[variable][log_weights.argmax()])
        with np.errstate(over="ignore"):
            unit = float(np.abs(values[variable] - centre).mean()) or abs(centre) or 1.0
        bounds = ranges[variable] if mixture or not ranges[variable].deviation else None
        statistics.append(PowerSums(variable, network.variables[variable].name, centre, unit, bounds))
    return statistics


def _ranges(network: Network, evidence: Evidence, variables: Collection[int]) -> dict[int, Range]:
    """Interval arithmetic in topological order, over the rows that the findings do not plainly rule out."""
    fixed = evidence.fixed()
    ranges = {variable: Range(value, value) for variable, value in measurements(evidence).items()}
    for variable in network.topological_order():
        cpd = network.cpds[variable]
        if variable in variables and variable not in ranges and network.variables[variable].continuous:
            assert isinstance(cpd, Rows)
            rows = [
                _row_range(outcome, ranges)
                for key, outcome in zip(cpd.keys, cpd.outcomes, strict=True)
                if isinstance(outcome, Normal) and (not fixed.keys() >= set(variables_in(key)) or holds(key, fixed))
            ]
            lows, highs, deviations = zip(*rows, strict=True)
            ranges[variable] = Range(min(lows), max(highs), max(deviations))
    return ranges


def _row_range(normal: Normal, ranges: dict[int, Range]) -> Range:
    low = high = normal.mean.constant
    inherited = 0.0
    for parent, weight in normal.mean.weights:
        if weight:
            ends = weight * ranges[parent].low, weight * ranges[parent].high
            low, high = low + min(ends), high + max(ends)
            inherited += abs(weight) * ranges[parent].deviation
    return Range(low, high, hypot(inherited, sqrt(normal.variance)))


def _is_mixture(network: Network, evidence: Evidence, variables: Collection[int]) -> bool:
    """Whether any choice, of a row or among ranges, bears on the continuous variables."""
    sizes = network.variables.sizes
    families = [v for v in variables if not all(sizes[member] for member in (v, *network.parents[v]))]
    keyed = any(event != TRUE for variable in families for event in network.cpds[variable].conditions)
    return keyed or any(isinstance(finding, Junction) for finding in evidence.findings)
