"""The sufficient statistics of every CPD in some cases, beside the cases that are set aside for EM."""

from __future__ import annotations

from collections.abc import Sequence
from operator import add
from typing import Any

import numpy as np

from bayescli.arrays import Codes
from bayescli.inference.densities import missing_in
from bayescli.learning.estimator import AnyEstimator
from bayescli.learning.statistics import Cases, SpillBuffer
from bayescli.tuples import NamedTuple


class Summary(NamedTuple):
    """The sufficient statistics of some cases, and the cases that need the E step.

    A case is *open* if a variable is observed in it and one of that variable's parents is missing. In any other
    case the missing values have nothing observed below them, so they sum out and counting is exact.
    """

    cases: int
    weight: float
    observed: Codes  # for each variable, how many cases have it
    complete: list[Any]  # for each variable, the statistics of the cases that have its whole family
    closed: list[Any]  # the same, of the cases that are not open
    open_cases: SpillBuffer
    open_count: int

    def joined(self, other: Summary) -> Summary:
        complete = closed = list(map(add, self.complete, other.complete))
        if self.open_cases or other.open_cases:
            closed = list(map(add, self.closed, other.closed))
        return Summary(
            self.cases + other.cases,
            self.weight + other.weight,
            self.observed + other.observed,
            complete,
            closed,
            self.open_cases + other.open_cases,
            self.open_count + other.open_count,
        )


def summary_of(estimators: Sequence[AnyEstimator], cases: Cases) -> Summary:
    """The summary of cases that are in memory."""
    count, columns = len(cases.weights), cases.columns
    missing = {variable: gaps for variable, column in columns.items() if (gaps := missing_in(column)).any()}
    observed, is_open = np.zeros(len(estimators), int), np.zeros(count, bool)
    for variable in columns:
        is_observed = ~missing[variable] if variable in missing else np.ones(count, bool)
        observed[variable] = np.count_nonzero(is_observed)
        for parent in estimators[variable].parents:
            if parent in missing or parent not in columns:
                is_open |= is_observed & missing.get(parent, True)
    complete = closed = [estimator.complete_statistics(cases, missing) for estimator in estimators]
    if is_open.any():
        rest = cases.pick(np.flatnonzero(~is_open))
        closed = [estimator.complete_statistics(rest) for estimator in estimators]
    open_cases = SpillBuffer(cases.pick(np.flatnonzero(is_open)).without_repeats())
    return Summary(count, float(cases.weights.sum()), observed, complete, closed, open_cases, int(is_open.sum()))
