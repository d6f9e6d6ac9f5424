"""Estimates a Boolean child of continuous parents: in each row, ridge logistic regression by Newton's method."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import add
from typing import cast

import numpy as np

from bayescli.arrays import Bools, Floats
from bayescli.inference.densities import Columns, linear
from bayescli.learning.discrete import DiscreteEstimator, normalised, weighted_logs
from bayescli.learning.estimator import Note
from bayescli.learning.statistics import Cases, SpillBuffer, merged, moments, totals
from bayescli.model.cpds import Cpd, Linear, Logistic, Outcome
from bayescli.tuples import NamedTuple

_ROW = -1  # the column that says which row holds
_MOST_STEPS = 60
_SETTLED = 1e-12  # gain in log-likelihood for each case
_SEPARATED = 1e-7  # loss for each case
_MOST_PRECISION = 10.0


class _Basis(NamedTuple):
    """The principal components of the standardised parents. A score is a point: its mean, then a slope for each."""

    parents: Sequence[int]
    means: Floats
    axes: Floats  # components x parents: takes the centred parents to components of variance 1
    precisions: Floats  # of the prior on each coordinate of a point, for a prior of 1

    def inputs(self, cases: Cases) -> Floats:
        centred = np.array([cases.columns[parent] for parent in self.parents]).reshape(-1, len(cases.weights))
        return np.vstack([np.ones(len(cases.weights)), self.axes @ (centred - self.means[:, None])])

    def score(self, point: Floats) -> Linear:
        slopes = point[1:] @ self.axes
        return Linear(float(point[0] - slopes @ self.means), tuple(zip(self.parents, slopes.tolist(), strict=True)))

    def point(self, score: Linear) -> Floats:
        slopes = np.array([dict(score.weights).get(parent, 0.0) for parent in self.parents])
        return np.append(score.constant + slopes @ self.means, np.linalg.lstsq(self.axes.T, slopes, rcond=0)[0])

    def log_prior(self, point: Floats) -> float:
        """For a prior of 1: a case of each state at the parents' means, and a normal on the slopes."""
        return -float(np.logaddexp(0, point[0]) + np.logaddexp(0, -point[0]) + self.precisions @ point**2 / 2)


class LogisticEstimator(DiscreteEstimator[SpillBuffer]):
    """No sums are sufficient here, so the statistics are the cases. A row that is a plain distribution stays one."""

    method = "by logistic regression"

    def statistics(self, cases: Cases) -> SpillBuffer:
        needed = {v: column for v, column in cases.columns.items() if v == self.variable or not self.variables.sizes[v]}
        return SpillBuffer(Cases({**needed, _ROW: self.row_indices(cases)}, cases.weights))

    def row_weights(self, statistics: SpillBuffer) -> Floats:
        return np.asarray(self._counts(statistics).sum(axis=1))

    def entries(self, cpd: Cpd) -> Floats:
        """A logistic row has ones, so that it rules nothing out, and adds nothing to a sum of logarithms."""
        return np.array([(1.0, 1.0) if isinstance(row, Logistic) else row for row in cpd.rows], float)

    def ruled_out(self, statistics: SpillBuffer) -> Floats:
        return np.asarray((self._counts(statistics) * (self.given == 0)).sum(axis=1))

    def mode(self, statistics: SpillBuffer, current: Cpd, kept: Bools, pseudo_counts: Floats) -> Floats:
        return normalised(self._counts(statistics) + pseudo_counts)

    def best_rows(self, statistics: SpillBuffer, current: Cpd, kept: Bools) -> list[Outcome]:
        rows = super().best_rows(statistics, current, kept)
        for row, cases in self._curves(statistics):
            rows[row] = Logistic(self._newton(cases, self._basis(cases, row))) if cases else current.rows[row]
        return rows

    def log_likelihood(self, statistics: SpillBuffer, cpd: Cpd) -> float:
        losses = (self._loss(cases, _score(cpd, row)) for row, cases in self._curves(statistics))
        return weighted_logs(self._counts(statistics), self.entries(cpd)) - sum(losses)

    def log_priors(self, statistics: SpillBuffer, cpds: Sequence[Cpd], kept: Bools) -> Floats:
        logs = super().log_priors(statistics, cpds, kept)
        for row, cases in self._curves(statistics):
            if cases and not kept[row]:
                basis = self._basis(cases, row)
                logs += [self.prior * basis.log_prior(basis.point(_score(cpd, row))) for cpd in cpds]
        return logs

    def notes(self, statistics: SpillBuffer, cpd: Cpd, kept: Bools) -> Iterator[Note]:
        yield from super().notes(statistics, cpd, kept)
        if not self.prior:
            is_step, weights = np.zeros(len(kept), bool), self.row_weights(statistics)
            for row, cases in self._curves(statistics):
                is_step[row] = self._loss(cases, _score(cpd, row)) < _SEPARATED * weights[row]
            fate = "follows from its parents in every case, so its curve is as steep as a step"
            yield from self.note(is_step, "curves as steep as a step", fate)

    def _curves(self, statistics: SpillBuffer) -> Iterator[tuple[int, SpillBuffer]]:
        """Each logistic row, with its cases."""
        for row, outcome in enumerate(self.cpd.rows):
            if isinstance(outcome, Logistic):
                yield row, merged(cases.pick(cases.columns[_ROW] == row) for cases in statistics)

    def _counts(self, statistics: SpillBuffer) -> Floats:
        counts = np.zeros(2 * len(self.cpd.rows))
        for columns, weights in statistics:
            counts += totals(2 * columns[_ROW] + columns[self.variable], weights, len(counts))
        return counts.reshape(-1, 2)

    def _signs(self, columns: Columns) -> Floats:
        return np.where(columns[self.variable] == self.variables[self.variable].true_state, 1.0, -1.0)

    def _loss(self, cases: SpillBuffer, score: Linear) -> float:
        """The log loss of a score."""
        margins = ((weights, self._signs(columns) * linear(score, columns)) for columns, weights in cases)
        return float(sum(weights @ np.logaddexp(0, -margin) for weights, margin in margins))

    def _basis(self, cases: SpillBuffer, row: int) -> _Basis:
        """The principal components of a row's regressors, in which Newton's method is well conditioned."""
        parents = self.regressors(_score(self.cpd, row))
        if not parents:
            return _Basis(parents, np.zeros(0), np.zeros((0, 0)), np.zeros(1))
        found = reduce(add, (moments([columns[v] for v in parents], weights) for columns, weights in cases))
        means, root = found.means[0], found.covariance_root(0)
        deviations = np.linalg.norm(root, axis=0)
        deviations[deviations <= 1e-14 * abs(means)] = np.inf  # a parent that never changes explains nothing
        _, spreads, directions = np.linalg.svd(root / deviations)
        spreads, directions = spreads[spreads > 1e-12], directions[spreads > 1e-12]
        # A standard normal on each standardised slope has the precision 1 / spread^2 along a component. Unbounded,
        # that would forbid any effect of a small difference between large parents, such as an end less a start.
        precisions = np.minimum(spreads**-2, _MOST_PRECISION)
        return _Basis(parents, means, directions / deviations / spreads[:, None], np.append(0.0, precisions))

    def _newton(self, cases: SpillBuffer, basis: _Basis) -> Linear:
        """Newton's method with step halving, which returns the score of highest posterior density."""

        def objective(point: Floats) -> float:
            return self.prior * basis.log_prior(point) - self._loss(cases, basis.score(point))

        point, total = np.zeros(len(basis.precisions)), sum(weights.sum() for _, weights in cases)
        best = objective(point)
        for _ in range(_MOST_STEPS):
            gradient, curvature = -self.prior * basis.precisions * point, self.prior * np.diag(basis.precisions)
            lean = np.tanh(point[0] / 2)  # the prior's two cases at the means
            gradient[0], curvature[0, 0] = -self.prior * lean, self.prior * (1 - lean**2) / 2
            for batch in cases:
                inputs, signs = basis.inputs(batch), self._signs(batch.columns)
                misses = np.exp(-np.logaddexp(0, signs * (point @ inputs)))
                gradient += inputs @ (batch.weights * signs * misses)
                curvature += (inputs * (batch.weights * misses * (1 - misses))) @ inputs.T
            step = np.linalg.lstsq(curvature, gradient, rcond=1e-13)[0]
            if gradient @ step < _SETTLED * total:
                return basis.score(point + step)
            while (value := objective(point + step)) < best:
                step /= 2
            point, best = point + step, value
        return basis.score(point)


def _score(cpd: Cpd, row: int) -> Linear:
    return cast(Logistic, cpd.rows[row]).score
