"""Estimates a noisy-OR or noisy-MAX by Newton's method.

Among the cases that stay at or below some state, reaching it is a noisy-OR with parameters of its own. So each state is
fitted by itself, in the rates -log(1 - p), in which the log-likelihood is concave.
The leak is a cause that always holds.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from bayescli.arrays import Bools, Floats
from bayescli.inference.densities import where_holds
from bayescli.learning.discrete import DiscreteEstimator, weighted_logs
from bayescli.learning.estimator import UNSEEN
from bayescli.learning.statistics import Cases, SpillBuffer, merged
from bayescli.model.cpds import Cpd, NoisyMax
from bayescli.tuples import NamedTuple

_RANK = -1  # the column of the variable's own state, counted from its least; the others say which causes hold
_MOST_STEPS = 200
_SETTLED = 1e-15  # gain in log-likelihood for each case
_HIGHEST_RATE = 700.0


class _Level(NamedTuple):
    """The cases that stay at or below one rank."""

    hits: SpillBuffer  # those that reach it
    misses: Floats  # for each cause, the weight of the others in which it holds

    def log_likelihood(self, rates: Floats) -> float:
        reached = sum(weighted_logs(cases.weights, -np.expm1(-rates @ _holding(cases))) for cases in self.hits)
        return float(reached - rates @ self.misses)

    def best_rates(self, rates: Floats, free: Bools) -> Floats:
        """Newton's method on the free rates, with steps that shrink towards zero instead of crossing it."""
        best = self.log_likelihood(rates)
        least_gain = _SETTLED * (self.misses[-1] + sum(cases.weights.sum() for cases in self.hits))
        for _ in range(_MOST_STEPS):
            gradient, curvature = -self.misses[free], np.zeros((free.sum(), free.sum()))
            for cases in self.hits:
                holding = _holding(cases)
                odds = 1 / np.expm1(np.minimum(rates @ holding, _HIGHEST_RATE))
                gradient += holding[free] @ (cases.weights * odds)
                scaled = holding[free] * np.sqrt(cases.weights * odds * (1 + odds))
                curvature += scaled @ scaled.T
            curvature += np.diag(np.maximum(-gradient, 0) / rates[free] + 1e-300)
            units, step = np.sqrt(curvature.diagonal()), np.zeros(len(rates))
            step[free] = np.linalg.lstsq(curvature / units / units[:, None], gradient / units, rcond=1e-12)[0] / units
            while (value := self.log_likelihood(new := np.clip(rates + step, rates / 100, _HIGHEST_RATE))) < best:
                step /= 2
            if value - best <= least_gain:
                return new
            rates, best = new, value
        return rates


class NoisyEstimator(DiscreteEstimator[SpillBuffer]):
    """The statistics are the distinct cases: which causes hold in each, and the rank of its state."""

    @cached_property
    def method(self) -> str:  # type: ignore[override]
        return "as a noisy-MAX" if self.variables[self.variable].true_state is None else "as a noisy-OR"

    @cached_property
    def ranking(self) -> list[int]:
        assert isinstance(self.cpd, NoisyMax)
        return list(self.cpd.ranking)

    def statistics(self, cases: Cases) -> SpillBuffer:
        holding = [where_holds(cause, cases.columns) for cause in self.cpd.conditions] + [True]
        columns = {cause: np.broadcast_to(held, cases.weights.shape) for cause, held in enumerate(holding)}
        columns[_RANK] = np.argsort(self.ranking).astype(np.int16)[cases.columns[self.variable]]
        return SpillBuffer(Cases(columns, cases.weights).without_repeats())

    def row_weights(self, statistics: SpillBuffer) -> Floats:
        return sum((_holding(cases) @ cases.weights for cases in statistics), np.zeros(len(self.cpd.rows)))

    def ruled_out(self, statistics: SpillBuffer) -> Floats:
        """A case contradicts a cause that must exceed its state, and every cause that holds if none can give it."""
        effects = self._effects(self.cpd)
        contrary, lowest = np.zeros(len(effects)), (effects > 0).argmax(axis=1)
        for cases in statistics:
            holding, ranks = _holding(cases), cases.columns[_RANK]
            is_unexplained = ~(holding & (effects > 0)[:, ranks]).any(axis=0)
            contrary += (holding & (is_unexplained | (lowest[:, None] > ranks))) @ cases.weights
        return contrary

    def mode(self, statistics: SpillBuffer, current: Cpd, kept: Bools, pseudo_counts: Floats) -> Floats:
        starts = self._rates(current)
        starts[:, ~kept] = starts[:, ~kept].clip(1e-3, 3.0)
        effects = np.ones((len(kept), 1))
        for rank, level in enumerate(self._levels(statistics, pseudo_counts[:, self.ranking]), 1):
            seen = level.misses + self.row_weights(level.hits) >= UNSEEN
            rates = np.where(seen, level.best_rates(starts[rank - 1], ~kept), np.log1p(1 / rank))
            effects = np.column_stack([effects * np.exp(-rates)[:, None], -np.expm1(-rates)])
        return effects[:, np.argsort(self.ranking)]

    def log_likelihood(self, statistics: SpillBuffer, cpd: Cpd) -> float:
        levels = self._levels(statistics, np.zeros((len(cpd.rows), self.size)))
        return sum(map(_Level.log_likelihood, levels, self._rates(cpd)))

    def _levels(self, statistics: SpillBuffer, priors: Floats) -> Iterator[_Level]:
        """From the second rank up. In each of a cause's imaginary cases it acts alone, without even the leak."""
        batches, misses = merged(statistics), np.zeros(len(priors))
        alone = dict(enumerate(np.eye(len(priors), dtype=bool)))
        for rank, counts in enumerate(priors.T):
            hits = SpillBuffer(Cases({**alone, _RANK: np.full(len(priors), rank)}, counts).pick(counts > 0))
            for cases in batches:
                hits += SpillBuffer(cases.pick(cases.columns[_RANK] == rank))
            if rank:
                yield _Level(hits, misses)
            misses = misses + self.row_weights(hits)

    def _rates(self, cpd: Cpd) -> Floats:
        """For each rank from the second up, each cause's rate."""
        effects = self._effects(cpd).T
        below = effects.cumsum(axis=0)[:-1]
        with np.errstate(all="ignore"):
            return np.where(below > 0, np.log1p(effects[1:] / below), _HIGHEST_RATE).clip(max=_HIGHEST_RATE)

    def _effects(self, cpd: Cpd) -> Floats:
        """For each cause, its distribution from the least state to the most."""
        return self.entries(cpd)[:, self.ranking]


def _holding(cases: Cases) -> Bools:
    """Causes by cases: whether the one holds in the other."""
    return np.array([column for cause, column in cases.columns.items() if cause != _RANK])
