"""Estimates a linear Gaussian CPD: in each row, least squares on the continuous parents, by QR."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from math import log, pi
from typing import cast

import numpy as np

from bayescli.arrays import Bools, Floats
from bayescli.errors import InputError
from bayescli.inference.densities import Columns
from bayescli.learning.estimator import UNSEEN, Estimator, Note
from bayescli.learning.statistics import Cases, Moments, moments, triangular_root
from bayescli.model.cpds import Cpd, Linear, Normal

_VARIANCE_FLOOR = 1e-9  # of the variable's whole variance, for a row whose many cases show no spread
_ROUNDING = 1e-14  # of a value's size: differences below this are noise


class GaussianEstimator(Estimator[Moments]):
    """The statistics are, for each row, the moments of the continuous parents and then of the variable itself."""

    unseen_fate = "fitted to all the cases"

    @cached_property
    def columns(self) -> list[int]:
        return [*(parent for parent in self.parents if not self.variables.sizes[parent]), self.variable]

    def statistics(self, cases: Cases) -> Moments:
        columns = [cases.columns[variable] for variable in self.columns]
        with np.errstate(all="ignore"):
            found = moments(columns, cases.weights, self.row_indices(cases), len(self.cpd.rows))
            if np.isfinite(found.roots).all() and np.isfinite(found.means**2).all():
                return found
        message = f"the values of `{self.name}` or its parents are too large to square"
        raise InputError("number", message, "write them in larger units")

    def expected_statistics(self, cases: Cases, variables: Sequence[int], root: Floats) -> Moments:
        """The statistics of cases of one row that hold posterior means in place of missing values.

        `root` has a column for each of `variables`. Its transpose times itself is their scatter about those means.
        """
        found, row = self.statistics(cases), self.row_indices(cases.pick(slice(1)))[0]
        own = [root[:, variables.index(v)] if v in variables else np.zeros(len(root)) for v in self.columns]
        found.roots[row] = triangular_root(np.concatenate([found.roots[row], np.transpose(own)]))
        return found

    def row_weights(self, statistics: Moments) -> Floats:
        return statistics.weights

    def kept_rows(self, statistics: Moments, least: float = 0.0) -> Bools:
        """Here a certain row is one with no variance. A row is also kept if it has too few cases to show a spread."""
        kept, floor = statistics.weights <= least, _variance_floor(statistics)
        for row, own in enumerate(_normals(self.cpd)):
            if not own.variance:
                kept[row] = self._mean_square_error(statistics, row, own.mean) <= floor
            elif not kept[row] and statistics.weights[row] <= len(self.regressors(own.mean)) + 1 + UNSEEN:
                kept[row] = not self._least_squares(statistics, row, own.mean).variance
        return kept

    def best_rows(self, statistics: Moments, current: Cpd, kept: Bools) -> list[Normal]:
        rows, floor = list(_normals(current)), _variance_floor(statistics)
        for row in np.flatnonzero(~kept & (statistics.weights > 0)).tolist():
            mean, variance = self._least_squares(statistics, row, _normals(self.cpd)[row].mean)
            if not variance:
                # One that EM has brought below the floor stays there, since raising it would lose likelihood.
                variance = floor if current is self.cpd else min(floor, rows[row].variance or floor)
            rows[row] = Normal(mean, variance)
        return rows

    def fallback(self, statistics: Moments) -> Cpd:
        """With no row to keep: the line and variance of all the cases, moved to pass through the row's own."""
        if self.is_given:
            return self.cpd
        line, variance = self._least_squares(statistics.pooled(), 0, Linear(0.0))
        constants = np.where(statistics.weights > 0, statistics.means @ self._coefficients(line), line.constant)
        variance = variance or _variance_floor(statistics)
        return self.cpd.with_rows([Normal(Linear(constant, line.weights), variance) for constant in constants.tolist()])

    def log_likelihood(self, statistics: Moments, cpd: Cpd) -> float:
        total = 0.0
        for row, (mean, variance) in enumerate(_normals(cpd)):
            if variance:
                error = self._mean_square_error(statistics, row, mean)
                total -= float(statistics.weights[row]) * (error / variance + log(2 * pi * variance)) / 2
        return total

    def random_start(self, random: "np.random.Generator", columns: Columns) -> Cpd:
        """The rows' means are spread over the values' quantiles, and lean on every latent parent."""
        values = columns.get(self.variable, np.zeros(0))
        values = random.normal(size=100) if np.isnan(values).all() else values[~np.isnan(values)]
        variance, count = float(values.var()) or 1.0, len(self.cpd.rows)
        latent = [parent for parent in self.columns[:-1] if parent not in columns]
        rows = []
        for mean in np.quantile(values, (random.permutation(count) + random.uniform(0.3, 0.7)) / count).tolist():
            slopes = tuple([(parent, random.uniform(0.5, 1) * variance**0.5) for parent in latent])
            rows.append(Normal(Linear(mean, slopes), variance))
        return self.cpd.with_rows(rows)

    def notes(self, statistics: Moments, cpd: Cpd, kept: Bools) -> Iterator[Note]:
        yield from super().notes(statistics, cpd, kept)
        if not self.is_given:
            fate = "has too few cases to show a spread, so it takes that of all the cases"
            yield from self.note(kept & (statistics.weights >= UNSEEN), "rows with too few cases", fate)
        floor = _variance_floor(statistics)
        is_narrow = ~kept & np.array([row.variance < 1.001 * floor for row in _normals(cpd)])
        fate = f"shows next to no spread in the cases, so its variance is at most {floor:.3g}"
        yield from self.note(is_narrow, "rows with next to no spread", fate)

    def _least_squares(self, statistics: Moments, row: int, old: Linear) -> Normal:
        """The best line through a row's cases, and their variance about it: 0 where that is only rounding.

        Slopes that the cases leave open, as for a parent that never changes, stay as in the `old` line.
        """
        regressors = self.regressors(old)
        indices = [self.columns.index(variable) for variable in regressors]
        means, root = statistics.means[row], statistics.covariance_root(row)
        sizes = np.hypot(means, np.linalg.norm(root, axis=0)) + 1e-300
        # In units of each parent's own size, a singular value below the rounding is a direction with no information.
        left, singular, right = np.linalg.svd(root[:, indices] / sizes[indices], full_matrices=False)
        informative, coefficients = singular > _ROUNDING, self._coefficients(old)
        steps = (root @ coefficients) @ left[:, informative] / singular[informative]
        coefficients[indices] -= steps @ right[informative] / sizes[indices]
        slopes = tuple(zip(regressors, (-coefficients[indices]).tolist(), strict=True))
        deviation = float(np.linalg.norm(root @ coefficients))
        is_rounding = deviation <= _ROUNDING * (abs(coefficients) @ sizes)
        return Normal(Linear(float(means @ coefficients), slopes), 0.0 if is_rounding else deviation**2)

    def _mean_square_error(self, statistics: Moments, row: int, line: Linear) -> float:
        if not statistics.weights[row]:
            return 0.0
        coefficients = self._coefficients(line)
        about_mean = statistics.covariance_root(row) @ coefficients
        return float(about_mean @ about_mean + (statistics.means[row] @ coefficients - line.constant) ** 2)

    def _coefficients(self, line: Linear) -> Floats:
        """What to multiply the columns by, to get the variable less the line's slopes times its parents."""
        slopes = dict(line.weights)
        return np.array([*(-slopes.get(parent, 0.0) for parent in self.columns[:-1]), 1.0])


def _normals(cpd: Cpd) -> Sequence[Normal]:
    return cast(Sequence[Normal], cpd.rows)


def _variance_floor(statistics: Moments) -> float:
    """A small share of the variable's whole variance; or if it never changes, of its square."""
    pooled = statistics.pooled()
    deviation, size = np.linalg.norm(pooled.covariance_root(0)[:, -1]), abs(pooled.means[0, -1])
    return _VARIANCE_FLOOR * float(deviation if deviation > _ROUNDING * size else size or 1.0) ** 2
