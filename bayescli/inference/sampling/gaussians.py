"""Samples continuous variables under evidence, given a sample of the discretised network.

Each group of continuous variables is a mixture, with a component for each configuration of the discrete variables that
bear on it. Measurements are conditioned on exactly. One range is met by a truncated normal. Several ranges, or logistic
findings, are met by shifting the normal to the mode (exponential tilting). The group's factor is then Chernoff's bound
on their probability, and the weights make up the difference.
"""

from collections.abc import Sequence
from decimal import Decimal
from math import hypot, inf

import numpy as np

from bayescli import limits
from bayescli.arrays import Floats, flat_index
from bayescli.engine.draws import Random, Samples
from bayescli.inference.gaussian.elimination import beyond_doubles
from bayescli.inference.gaussian.groups import LEAST_LOG, GaussianGroup, exponentials
from bayescli.inference.gaussian.integration import Integrated
from bayescli.inference.gaussian.posterior import ZERO, Equation

LOG_POINT_MASS = 10**6  # a value that has a probability of its own outweighs any that has only a density

_MOST_COMPONENTS = 2**14
_MOST_EQUATIONS = 2**17  # in all the components of a group, after the first
_SWEEPS = 60


def is_too_large(group: GaussianGroup) -> bool:
    """Whether it would take too long to solve every component before the first sample."""
    components, members = group.configurations, len(group.members)
    findings = sum(not isinstance(next(iter(member.pieces.values())), Equation) for member in group.members)
    too_many = components > _MOST_COMPONENTS or (components - 1) * members > _MOST_EQUATIONS
    return bool(group.unknowns) and (too_many or components * members * findings > limits.SAMPLED_GROUP)


class GroupSampler:
    """Draws a group's unknowns. `factor` bounds the weight of each component, in units of e^`log_scale`.

    Each finding is on a linear function of the noises. That lies from `lows` to `highs`; and plus `scores`, it is the
    score of a logistic event that happened. These arrays are by [component, finding]. Where a finding is only one of
    the two, or is absent, infinite numbers make the rest certain.
    """

    def __init__(self, group: GaussianGroup, sizes: Sequence[int]) -> None:
        self.scope, self._unknowns = group.scope, group.unknowns
        self._shape = [sizes[variable] for variable in group.scope]
        self._components = components = list(group.components(sizes))
        width = max(len(component.findings) for component in components)
        self._lows, self._highs, self._scores = (np.full((len(components), width), x) for x in (-inf, inf, inf))
        self._loadings = [np.zeros((width, len(component.gaussian.means))) for component in components]
        for index, component in enumerate(components):
            for place, (_, loadings, mean, interval) in enumerate(component.findings):
                self._loadings[index][place] = [loadings.get(noise, 0.0) for noise in component.gaussian.means]
                if interval:
                    self._lows[index, place], self._highs[index, place] = (cut.value - mean for cut in interval)
                else:
                    self._scores[index, place] = mean
        if (self._lows == self._highs).any():  # a range is narrower than doubles can tell
            raise beyond_doubles()
        self.exact = width <= 1 and bool((self._scores == inf).all())  # whether every weight is 1
        if self.exact:
            logs = [Integrated(component).log_weight for component in components]
        else:
            covariances = np.array([loadings @ loadings.T for loadings in self._loadings])
            self._pulls, self._log_peaks = _tangent(self._lows, self._highs, self._scores, covariances)
            bounds = self._log_peaks + np.einsum("ci,cij,cj->c", self._pulls, covariances, self._pulls) / 2
            logs = [each.log_weight + Decimal(bound) for each, bound in zip(components, bounds, strict=True)]
        logs = [log + LOG_POINT_MASS * each.gaussian.point_masses for each, log in zip(components, logs, strict=True)]
        top = max(filter(Decimal.is_finite, logs), default=ZERO)
        self.factor = exponentials([max(log - top, LEAST_LOG) if log.is_finite() else log for log in logs])
        self.log_scale = float(top)

    def draw(self, values: Samples, random: Random, count: int) -> Floats:
        """Adds the unknowns to `values`. Returns the log weights, which are at most 0."""
        log_weights = np.zeros(count)
        if not self._unknowns:
            return log_weights
        values.update({unknown: np.zeros(count) for unknown in self._unknowns})
        chosen = np.broadcast_to(flat_index(values, self.scope, self._shape), count).astype(np.uint16)
        order = np.argsort(chosen, kind="stable")
        for samples in np.split(order, np.flatnonzero(np.diff(chosen[order])) + 1):
            index = int(chosen[samples[0]])
            if not self.factor[index]:  # only a mini-bucket proposal strays here, with a weight of 0
                continue
            gaussian, where = self._components[index].gaussian, samples if len(samples) < count else slice(None)
            noise = random.standard_normal((len(gaussian.means), len(samples)))
            if not self.exact:
                log_weights[where] = self._shift(noise, index)
            elif self._components[index].findings:
                self._truncate(noise, index, random)
            deviations = gaussian.deviations(dict(zip(gaussian.means, noise, strict=True)))
            for unknown in self._unknowns:
                values[unknown][where] = float(gaussian.means[unknown]) + deviations[unknown]
        return log_weights

    def _truncate(self, noise: Floats, index: int, random: Random) -> None:
        """Redraws the noise, which is by [noise, sample], along the direction of a component's one range."""
        deviation = hypot(*self._loadings[index][0])
        direction, low, high = (each[index][0] / deviation for each in (self._loadings, self._lows, self._highs))
        wanted = truncated(low, high, random, noise.shape[1])
        noise += np.outer(direction, wanted - np.einsum("n,ns->s", direction, noise))

    def _shift(self, noise: Floats, index: int) -> Floats:
        """Moves the noise towards a component's findings, and returns the log weights."""
        pulls, loadings = self._pulls[index], self._loadings[index]
        noise += (pulls @ loadings)[:, None]
        functions = np.einsum("fn,ns->sf", loadings, noise)
        inside = ((self._lows[index] <= functions) & (functions <= self._highs[index])).all(axis=1)
        logs = (_log_sigmoid(self._scores[index] + functions) - pulls * functions).sum(axis=1)
        return np.where(inside, logs - self._log_peaks[index], -inf)


def _tangent(lows: Floats, highs: Floats, scores: Floats, covariances: Floats) -> tuple[Floats, Floats]:
    """The slopes and the intercept of a tangent to each component's log likelihood, near the posterior mode.

    The log likelihood is concave, so it lies below its tangent at any point. Coordinate descent moves that point
    towards the mode, where the bound is tightest; but the bound holds wherever the descent stops.
    """
    variances = np.diagonal(covariances, axis1=1, axis2=2)
    pulls, intercepts = np.zeros((2, *variances.shape))
    for _ in range(_SWEEPS):
        before = pulls.copy()
        for index, variance in enumerate(variances.T):
            pulls[:, index] = 0
            shifted = (covariances[:, index] * pulls).sum(axis=1)  # where the other pulls take this function
            nearest = np.clip(shifted, lows[:, index], highs[:, index])
            pulls[:, index] = (nearest - shifted) / np.where(variance > 0, variance, inf)
            intercepts[:, index] = -pulls[:, index] * nearest
            scored = scores[:, index] < inf
            mode = _logistic_mode((scores[:, index] + shifted)[scored], variance[scored])
            pulls[scored, index] = np.exp(_log_sigmoid(-mode))
            intercepts[scored, index] = _log_sigmoid(mode) - pulls[scored, index] * (mode - scores[scored, index])
        if ((pulls - before) ** 2 * variances).max() < 1e-6:
            break
    return pulls, intercepts.sum(axis=1)


def _logistic_mode(mean: Floats, variance: Floats) -> Floats:
    """The most probable value of a normal score, given that its event happened; by bisection."""
    score, step = mean + variance / 2, variance / 4
    while (step > 1e-4).any():
        score = score + np.where(score - mean < variance * np.exp(_log_sigmoid(-score)), step, -step)
        step = step / 2
    return score


def _log_sigmoid(scores: Floats) -> Floats:
    return np.asarray(-np.logaddexp(0.0, -scores))


def truncated(low: float, high: float, random: Random, count: int) -> Floats:
    """Standard normal draws from an interval, by rejection from a normal or an exponential (Robert, 1995)."""
    if high < -low:
        return -truncated(-high, -low, random, count)
    drawn, rate = np.empty(0), max(low, 1.0)
    while (missing := count - len(drawn)) > 0:
        if low < -1:
            tried = random.standard_normal(missing)
            kept = (low <= tried) & (tried <= high)
        else:
            tried = low - np.log1p(random.random(missing) * np.expm1(-rate * (high - low))) / rate
            kept = random.standard_exponential(missing) > (tried - rate) ** 2 / 2
        drawn = np.append(drawn, tried[kept])
    return drawn
