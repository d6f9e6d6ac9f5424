"""The evidence of many cases, and what every program for them gives back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import inf, log2, prod

import numpy as np

from bayescli.arrays import Codes, Floats, Indices
from bayescli.engine.problem import Factor, Problem, Scope
from bayescli.tuples import NamedTuple


class Findings(NamedTuple):
    """The evidence of each of `count` cases."""

    count: int  # type: ignore[assignment]
    codes: Mapping[int, Codes]
    soft: Sequence[tuple[Scope, Floats]] = ()  # scopes, and the logarithms of factors over them, with the cases last

    def pick(self, cases: Indices | slice) -> Findings:
        codes = {variable: column[cases] for variable, column in self.codes.items()}
        count = len(range(self.count)[cases] if isinstance(cases, slice) else cases)
        return Findings(count, codes, [(scope, logs[..., cases]) for scope, logs in self.soft])


class Pattern(NamedTuple):
    """What a plan depends on: the variables that every case has, those that some have, and the soft scopes."""

    always: tuple[int, ...]
    sometimes: tuple[int, ...]
    soft: tuple[Scope, ...]
    cases: int  # about how many
    missing: float  # about what share of the values of `sometimes`


class Posteriors(NamedTuple):
    probabilities: Floats  # a row for each state that is kept, a column for each case; NaN if the case is impossible
    log_likelihoods: Floats  # of each case together with the common evidence; -inf if it is impossible
    logs: Floats  # of the probabilities, which tell a true zero from one that has underflowed


class Expected(NamedTuple):
    """What the E step of EM needs. Impossible cases count for nothing."""

    log_totals: Floats  # each case's log-likelihood
    counts: list[Floats]  # for each factor, the expected counts: the weight of the cases that falls on each entry
    shares: list[Floats]  # the same for each soft factor, case by case


def pattern_of(findings: Findings, problem: Problem, keep: Scope) -> Pattern:
    """The pattern of some findings. Its counts are rounded to powers of two, so that similar chunks share a plan."""
    soft = tuple([scope for scope, _ in findings.soft])
    needs_axis = {*keep, *problem.fixed, *(variable for scope in soft for variable in scope)}
    always = {v: None for v, column in findings.codes.items() if v not in needs_axis and column.min() >= 0}
    sometimes = [variable for variable in findings.codes if variable not in always]
    missing = sum([np.count_nonzero(findings.codes[variable] < 0) for variable in sometimes])
    share = 2.0 ** round(log2(missing / findings.count / len(sometimes))) if missing else 0.0
    return Pattern(tuple(always), tuple(sometimes), soft, 1 << findings.count.bit_length() - 1, share)


def ones(scope: Scope, sizes: Sequence[int]) -> Factor:
    """The factor over a scope that is 1 everywhere."""
    shape = tuple([sizes[variable] for variable in scope])
    return Factor(scope, shape, (1,) * prod(shape))


def case_maxima(logs: Floats) -> Floats:
    """The largest of each case's logarithms, or 0 if they are all -inf."""
    tops: Floats = logs.reshape(-1, logs.shape[-1]).max(axis=0)
    tops[tops == -inf] = 0.0
    return tops


def normalised(weights: Floats, logs: Floats, log_scales: Floats) -> Posteriors:
    """Posteriors from weights by [state, case], their logarithms, and those of the scales that were taken out."""
    totals = weights.sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        log_totals = np.log(totals)
        return Posteriors(weights / totals, log_totals + log_scales, logs - log_totals)
