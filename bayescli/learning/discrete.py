"""Estimates rows of probabilities under a Dirichlet prior: what tables, noisy nodes and logistic nodes share."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cache, cached_property
from math import isclose, lcm
from typing import Any

import numpy as np

from bayescli.arrays import Bools, Floats
from bayescli.inference.densities import Columns
from bayescli.learning.estimator import UNSEEN, Estimator, Note, Statistics
from bayescli.learning.statistics import Cases, totals
from bayescli.model.cpds import Cpd, Linear, Logistic, Outcome

RULED_OUT = "rows that ruled out some cases"

_SWAMPED = 10  # times, by which the prior alone may not raise a given probability
_SIMPLE = 10**6  # the largest denominator of a pseudo-count, in a row that is written as fractions
_NEGLIGIBLE = 1e-40  # a probability on its way to zero, which would only send its cases down the slow, wide path


class DiscreteEstimator(Estimator[Statistics]):
    """The prior adds a pseudo-count to each entry of each row.

    An entry is *rare* if its pseudo-count alone would make it many times what both the network and the cases make it,
    as with a given 0 or 1e-6 that no case shows. It gets no pseudo-count, and does not fall below its given value.
    """

    experience: float | None = None  # if set, the pseudo-counts are the given rows, each as so many cases

    @abstractmethod
    def mode(self, statistics: Statistics, current: Cpd, kept: Bools, pseudo_counts: Floats) -> Floats:
        """The rows of highest posterior density, under these pseudo-counts."""

    @abstractmethod
    def ruled_out(self, statistics: Statistics) -> Floats:
        """For each given row, the cases to which it gives no chance."""

    def entries(self, cpd: Cpd) -> Floats:
        """A CPD's probabilities, as rows by states."""
        return np.array(cpd.rows, float)

    @cached_property
    def given(self) -> Floats:
        return self.entries(self.cpd)

    def prior_for(self, statistics: Statistics, current: Cpd, kept: Bools) -> tuple[Floats, Bools]:
        """Each entry's pseudo-count, and which entries are rare.

        One that has grown in the `current` CPD is rare no longer, or EM could go back and forth for ever.
        """
        is_free, is_rare = ~kept[:, None], np.zeros(self.given.shape, bool)
        if self.experience is not None:
            return self.experience * self.given * is_free, is_rare
        if self.is_given and self.prior:
            least = self.prior / _SWAMPED / (self.row_weights(statistics)[:, None] + self.size * self.prior)
            is_rare = is_free & (self.given < least)
            if is_rare.any():
                frequencies = self.mode(statistics, current, kept, np.zeros(is_rare.shape))
                is_rare &= np.maximum(frequencies, self.entries(current)) < least
        return np.where(is_free & ~is_rare, self.prior, 0.0), is_rare

    def kept_rows(self, statistics: Statistics, least: float = 0.0) -> Bools:
        is_certain, is_borne_out = np.count_nonzero(self.given, axis=1) == 1, self.is_borne_out(statistics, least)
        kept: Bools = (is_certain | self.is_unreached(statistics, least)) & is_borne_out
        if not least:  # under EM, a rare entry must be free to grow
            kept |= (self.prior_for(statistics, self.cpd, kept)[1].sum(axis=1) == self.size - 1) & is_borne_out
        return kept

    def is_borne_out(self, statistics: Statistics, least: float) -> Bools:
        """Which given rows rule out no case."""
        return self.ruled_out(statistics) <= least * 1e-6  # expected counts are never quite 0

    def is_unreached(self, statistics: Statistics, least: float) -> Bools:
        return self.row_weights(statistics) <= least

    def best_rows(self, statistics: Statistics, current: Cpd, kept: Bools) -> list[Outcome]:
        pseudo_counts, is_rare = self.prior_for(statistics, current, kept)
        rows = self.mode(statistics, current, kept, pseudo_counts)
        if (is_held := is_rare & (rows < self.given + 1e-12)).any():
            held, rest = self.given * is_held, rows * ~is_held
            scaled = held + normalised(rest) * (1 - held.sum(axis=1, keepdims=True))
            rows = np.where(held.any(axis=1, keepdims=True), scaled, rest)
        return list(map(tuple, rows.tolist()))

    def log_priors(self, statistics: Statistics, cpds: Sequence[Cpd], kept: Bools) -> Floats:
        pseudo_counts, _ = self.prior_for(statistics, cpds[0], kept)
        return np.array([weighted_logs(pseudo_counts, self.entries(cpd)) for cpd in cpds])

    def random_start(self, random: np.random.Generator, columns: Columns) -> Cpd:
        def draw(row: Outcome) -> Outcome:
            if isinstance(row, Logistic):
                return Logistic(Linear(random.normal()))
            return tuple(random.dirichlet([2.0] * self.size).tolist())

        return self.cpd.with_rows(list(map(draw, self.cpd.rows)))

    def notes(self, statistics: Statistics, cpd: Cpd, kept: Bools) -> Iterator[Note]:
        yield from super().notes(statistics, cpd, kept)
        fate = "keeps a probability that is 0 or tiny, since no case shows it to be larger"
        _, is_rare = self.prior_for(statistics, cpd, kept)
        yield from self.note(np.asarray(is_rare.any(axis=1)), "tiny probabilities that are kept", fate)


def normalised(counts: Floats) -> Floats:
    """Each row of counts as a distribution. An empty one is uniform."""
    counts = np.where(counts.any(axis=1, keepdims=True), counts, 1.0)
    rows: Floats = counts / counts.sum(axis=1, keepdims=True)
    rows[rows < _NEGLIGIBLE] = 0.0
    return rows


def weighted_logs(weights: Floats, probabilities: Floats) -> float:
    """The sum of weights times logarithms, in which 0 log 0 is 0."""
    with np.errstate(divide="ignore"):
        return float(np.vdot(weights, np.log(np.where(weights > 0, probabilities, 1.0))))


class TableEstimator(DiscreteEstimator[Floats]):
    """Relative frequencies, smoothed by the pseudo-counts. The statistics are a count for each row and state."""

    def statistics(self, cases: Cases) -> Floats:
        entries = self.row_indices(cases) * self.size + cases.columns[self.variable]
        return totals(entries, cases.weights, len(self.cpd.rows) * self.size).reshape(-1, self.size)

    def row_weights(self, statistics: Floats) -> Floats:
        return np.asarray(statistics.sum(axis=1))

    def ruled_out(self, statistics: Floats) -> Floats:
        return self.row_weights(statistics * (self.given == 0))

    def kept_rows(self, statistics: Floats, least: float = 0.0) -> Bools:
        return super().kept_rows(statistics, least) if self.is_given else np.zeros(len(statistics), bool)

    def is_unreached(self, statistics: Floats, least: float) -> Bools:
        weights = self.row_weights(statistics)[:, None]
        # Where the variable is missing with nothing observed below it, its expected counts only echo the row.
        echo = weights * self.given
        is_echo = (abs(statistics - echo) < least / 10).all(axis=1)
        is_rising = ((statistics > 1.01 * echo) & (weights > 100 * least)).any(axis=1)  # as a tiny entry can, unnoticed
        return np.asarray((weights[:, 0] <= least) | (is_echo & ~is_rising))

    def mode(self, statistics: Floats, current: Cpd, kept: Bools, pseudo_counts: Floats) -> Floats:
        return normalised(statistics + pseudo_counts)

    def exact_rows(self, statistics: Floats, cpd: Cpd, kept: Bools) -> Sequence[Any]:
        pseudo_counts, is_rare = self.prior_for(statistics, cpd, kept)
        simple = {value: Fraction(value).limit_denominator(_SIMPLE) for value in set(pseudo_counts.ravel().tolist())}
        if (statistics % 1).any() or not all(isclose(*pair, rel_tol=1e-15) for pair in simple.items()):
            return cpd.rows
        scale = lcm(*(fraction.denominator for fraction in simple.values()))
        whole = {value: int(fraction * scale) for value, fraction in simple.items()}
        ratio, rows = cache(Fraction), list[Any](cpd.rows)  # most entries of a large table repeat another
        counts, added = statistics.tolist(), pseudo_counts.tolist()
        for row in np.flatnonzero(~kept & ~(is_rare * self.given).any(axis=1)).tolist():
            numerators = [int(n) * scale + whole[more] for n, more in zip(counts[row], added[row], strict=True)]
            total = sum(numerators)
            rows[row] = tuple([ratio(each, total) if total else ratio(1, self.size) for each in numerators])
        return rows

    def log_likelihood(self, statistics: Floats, cpd: Cpd) -> float:
        return weighted_logs(statistics, self.entries(cpd)) if statistics.any() else 0.0

    def notes(self, statistics: Floats, cpd: Cpd, kept: Bools) -> Iterator[Note]:
        yield from super().notes(statistics, cpd, kept)
        cases = self.ruled_out(statistics)
        yield from self.note(
            cases >= UNSEEN, RULED_OUT, f"ruled out {cases.sum():,.6g} of the cases, and no longer does"
        )


class JointEstimator(TableEstimator):
    """One factor in the chain rule of a joint table. That is one distribution, so no part of it is kept."""

    def notes(self, statistics: Floats, cpd: Cpd, kept: Bools) -> Iterator[Note]:
        if self.variable == len(self.variables) - 1 and (unseen := np.count_nonzero(statistics < UNSEEN)):
            yield "rows never seen", f"{unseen:,} of the {statistics.size:,} rows of the joint table never seen"
