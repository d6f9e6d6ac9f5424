"""Expectation maximisation (Dempster, Laird and Rubin, 1977), for a maximum a posteriori network.

Until the posterior density stops rising:

    E step: find the sufficient statistics that are expected under the current network, given what is observed;
    M step: estimate each CPD from those, as if they had been counted.

A *family* is a variable and its parents. A row of a given CPD that no case reaches is *kept*: it stays as it was given.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from math import inf, isfinite
from typing import Any

import numpy as np

from bayescli import graph
from bayescli.arrays import Bools
from bayescli.errors import ImpossibleEvidenceError, counted
from bayescli.inference.densities import Columns
from bayescli.learning.discrete import DiscreteEstimator
from bayescli.learning.estimator import AnyEstimator, FitOptions, Say
from bayescli.learning.statistics import Cases
from bayescli.model.cpds import Cpd, Logistic, NoisyMax, Normal
from bayescli.model.network import Network
from bayescli.tuples import NamedTuple

Estimators = Mapping[int, AnyEstimator]
Terms = list[tuple[int, Any]]  # variables, each with a term of its statistics; one may have several, or none
Share = tuple[float, Terms]  # the log-likelihood of some of the cases, and their expected statistics
Kept = Mapping[int, Bools]  # by variable, the rows that stay as the network gives them

# Shares of the uniform distribution to mix into a CPD: to start EM with no zeros, and to find those that matter.
_START_BLEND, _PROBE_BLEND = 0.01, 1e-15


class Expectation(NamedTuple):
    """The log-likelihood of all the cases under a network, and the statistics that are expected under it."""

    network: Network
    log_likelihood: float
    statistics: Mapping[int, Any]  # of no use where some case is impossible


class EStep(NamedTuple):
    """All that EM knows of the data, be they independent cases or series. Calling it gives an `Expectation`."""

    shares: Callable[[Network], Iterable[Share]]  # that add up to the whole
    free: Estimators  # of the variables that are being fitted
    complete: Mapping[int, Any]  # for each of those, the statistics of the cases that have its whole family
    columns: Columns  # of some of the cases, for a random start
    cases: int
    weight: float

    def __call__(self, network: Network) -> Expectation:
        log_likelihood, statistics = 0.0, dict[int, Any]()
        for share, terms in self.shares(network):
            log_likelihood += share
            for variable, term in terms:
                statistics[variable] = statistics[variable] + term if variable in statistics else term
        for variable in self.free.keys() - statistics.keys():
            statistics[variable] = self.free[variable].complete_statistics(Cases({}, np.zeros(0)))
        return Expectation(network, log_likelihood, statistics)


class Round(NamedTuple):
    """Where EM stands after a round."""

    expectation: Expectation
    kept: Kept
    objective: float = -inf  # the log-likelihood plus the log-prior
    gain: float = inf  # in the objective, which is negative only by rounding


def run_em(e_step: EStep, network: Network, latent: Collection[int], options: FitOptions, say: Say) -> Round:
    """Runs EM until a round gains less than the tolerance, or the rounds run out, and returns the last round."""
    label = "log-likelihood with the prior" if options.prior else "log-likelihood"
    last = _feasible_start(e_step, *_start(e_step, network, latent, options.seed, say), say)
    for number in range(1, options.rounds + 1):
        last = em_round(e_step, last)
        has_converged = last.gain <= options.tolerance * e_step.weight
        is_round_number = len(str(number).rstrip("0")) == 1  # 1 to 10, 20, 30 and so on
        if is_round_number or has_converged or number == options.rounds:
            say(f"round {number}: {label} {last.objective:.12g}")
        if has_converged:
            say(f"EM converged in {counted(number, 'round')}")
            return last
    remedy = "raise --rounds, or fit again from the result"
    say(f"EM stopped at round {options.rounds} while still gaining; {remedy}", warning=True)
    return last


def em_round(e_step: EStep, last: Round) -> Round:
    """One round of EM: the M step on the last expected statistics, then the E step under the new network."""
    old, kept = last.expectation, _still_kept(e_step, last.expectation, last.kept)
    new = e_step(m_step(e_step.free, old, kept))
    posteriors = np.array([old.log_likelihood, new.log_likelihood])
    for v, estimator in e_step.free.items():
        posteriors += estimator.log_priors(old.statistics[v], [old.network.cpds[v], new.network.cpds[v]], kept[v])
    before, after = posteriors.tolist()
    # A row that cases come to reach adds a term of the prior. It counts from its value then, so that rounds compare.
    offset = last.objective - before
    return Round(new, kept, after + (offset if isfinite(offset) else 0.0), after - before)


def m_step(estimators: Estimators, expectation: Expectation, kept: Kept) -> Network:
    """The M step: the network with each CPD estimated from its expected statistics, as if they had been counted."""
    cpds = list(expectation.network.cpds)
    for variable, estimator in estimators.items():
        cpds[variable] = estimator.estimate(expectation.statistics[variable], cpds[variable], kept[variable])
    return expectation.network.replace(cpds=cpds)


def _half_a_case(e_step: EStep) -> float:
    return min(1.0, e_step.weight / e_step.cases) / 2


def _still_kept(e_step: EStep, expectation: Expectation, kept: Kept) -> Kept:
    """The kept rows that less than half a case is expected to reach. On so little, the prior would wipe them out."""
    half = _half_a_case(e_step)
    return {
        variable: rows & e_step.free[variable].kept_rows(expectation.statistics[variable], half) if rows.any() else rows
        for variable, rows in kept.items()
    }


def _start(e_step: EStep, network: Network, latent: Collection[int], seed: int, say: Say) -> tuple[Network, Kept]:
    """EM's first network, and its kept rows: the given CPDs, or for a structure those of the complete families.

    Where neither tells the states of a latent variable apart EM never would, so its children start at random.
    """
    cpds, random, children = list(network.cpds), np.random.default_rng(seed), graph.reverse(network.parents)
    symmetric: set[int] = set()  # the children of such variables
    for variable in latent:
        if all(_ignores_parents(cpds[child]) for child in children[variable]):
            symmetric.update(child for child in children[variable] if child in e_step.free)
    kept = {}
    for variable, estimator in e_step.free.items():
        statistics = e_step.complete[variable]
        kept[variable] = estimator.kept_rows(statistics)
        if variable in symmetric or not (estimator.is_given or estimator.row_weights(statistics).any()):
            cpds[variable] = estimator.random_start(random, e_step.columns)
            kept[variable] = np.zeros_like(kept[variable])
        elif not estimator.is_given:
            estimate = estimator.estimate(statistics, estimator.fallback(statistics), kept[variable])
            cpds[variable] = _blended(estimate, _START_BLEND, kept[variable])
    if symmetric:
        names = network.variables.listed(sorted(symmetric))
        say(f"EM starts from random tables for {names}; another --seed may fit better", warning=True)
    return network.replace(cpds=cpds), kept


def _feasible_start(e_step: EStep, network: Network, kept: Kept, say: Say) -> Round:
    """The first E step. EM can learn nothing from a case that its start rules out, so the zeros to blame give way."""

    def blend(share: float, kept: Kept) -> Network:
        cpds = [_blended(cpd, share, kept[v]) if v in kept else cpd for v, cpd in enumerate(network.cpds)]
        return network.replace(cpds=cpds)

    first = e_step(network)
    if first.log_likelihood == -inf:
        # With every zero made tiny, only the cases that were ruled out put any weight on those entries.
        nothing = {variable: np.zeros_like(rows) for variable, rows in kept.items()}
        probe = e_step(blend(_PROBE_BLEND, nothing))
        if probe.log_likelihood == -inf:
            message = "some cases are impossible under the tables that are kept as they are"
            remedy = "find those cases with `bayes predict`, or fit those tables too"
            raise ImpossibleEvidenceError("impossible", message, remedy)
        say("the network's own tables rule out some cases, so EM starts from a blend with uniform ones", warning=True)
        kept = _still_kept(e_step, probe, kept)
        blameless = {
            variable: estimator.is_borne_out(probe.statistics[variable], _half_a_case(e_step))
            for variable, estimator in e_step.free.items()
            if isinstance(estimator, DiscreteEstimator)
        }
        first = e_step(blend(_START_BLEND, blameless))
        if first.log_likelihood == -inf:  # for a case whose weight is too small to show in the probe
            first, kept = e_step(blend(_START_BLEND, nothing)), nothing
    return Round(first, kept)


def _blended(cpd: Cpd, share: float, kept: Bools) -> Cpd:
    """The CPD with a share of the uniform distribution in each row that is not kept, so that it rules nothing out."""
    rows = list(cpd.rows)
    for index in np.flatnonzero(~kept):
        if not isinstance(row := rows[index], Normal | Logistic):
            rows[index] = tuple((np.array(row, float) * (1 - share) + share / len(row)).tolist())
    return cpd.with_rows(rows)


def _ignores_parents(cpd: Cpd) -> bool:
    """Whether a CPD has several rows, all the same."""
    rows = cpd.rows
    return not isinstance(cpd, NoisyMax) and len(rows) > 1 and len(set(rows)) == 1
