"""EM's E step on independent cases, by the engine, whose backward pass gives every family's posterior at once."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import partial
from math import ceil, inf

import numpy as np

from bayescli.arrays import Floats
from bayescli.engine.batches import BATCH_PLANNING
from bayescli.engine.planner import Planner
from bayescli.engine.pool import Resources, run_with_progress
from bayescli.errors import InputError
from bayescli.inference.batch import Batch, obstacle_to_batching, with_values
from bayescli.inference.densities import missing_in, spread
from bayescli.inference.missing import Group, Imputation
from bayescli.learning.counting import Summary
from bayescli.learning.em import EStep, Estimators, Share, Terms
from bayescli.learning.estimator import AnyEstimator
from bayescli.learning.gaussian import GaussianEstimator
from bayescli.learning.statistics import Cases, SpillBuffer, merged, triangular_root
from bayescli.model.cpds import Table
from bayescli.model.network import Network

_FEWEST_TASKS = 4  # where there are enough cases
_LEAST_TASK, _MOST_TASK = 2**10, 2**13  # cases


def e_step_on_cases(
    network: Network,
    estimators: Sequence[AnyEstimator],
    free: Estimators,
    relevant: Collection[int],
    summary: Summary,
    resources: Resources,
) -> EStep:
    """Cases that need no inference were counted once, in `summary`. The rest go through the engine in every round."""
    open_cases = merged(summary.open_cases)
    _require_exact(network, relevant, open_cases)
    planner = Planner(False, BATCH_PLANNING)  # one for all rounds, which differ only in their numbers
    count = sum(len(cases.weights) for cases in open_cases)
    # Cut the same way however many cores there are, so that the sums do not depend on that.
    most = min(max(_LEAST_TASK, ceil(count / _FEWEST_TASKS)), _MOST_TASK)
    if count <= most:
        resources = resources._replace(jobs=1)

    def tasks() -> Iterator[Cases]:
        for cases in open_cases:
            size = ceil(len(cases.weights) / ceil(len(cases.weights) / most))
            yield from (cases.pick(slice(start, start + size)) for start in range(0, len(cases.weights), size))

    def shares(network: Network) -> Iterator[Share]:
        families = zip(estimators, summary.closed, network.cpds, strict=True)
        log_likelihood = sum(estimator.log_likelihood(counted, cpd) for estimator, counted, cpd in families)
        yield log_likelihood, [(variable, summary.closed[variable]) for variable in free]
        batch = Batch(_written_out(network, free), None, memory=resources.memory_per_core())
        batch.engine.planner = planner
        task = partial(_expect, batch, free)
        yield from run_with_progress("EM round", count, task, tasks(), resources, lambda cases: len(cases.weights))

    columns = with_values(next(iter(open_cases)).columns)
    return EStep(shares, free, {v: summary.complete[v] for v in free}, columns, summary.cases, summary.weight)


def _require_exact(network: Network, relevant: Collection[int], cases: SpillBuffer) -> None:
    """Refuses missing values whose posterior is not a mixture of normals."""
    complete = set(relevant)
    for columns, _ in cases:
        complete = {v for v in complete if v in columns and not missing_in(columns[v]).any()}
    if found := obstacle_to_batching(network, relevant, complete):
        message = f"EM cannot fill in the blanks, because `{network.variables[found[0]].name}` {found[1]}"
        remedy = "fill in those cells, leave out those cases, or make the continuous variable discrete"
        raise InputError("continuous", message, remedy)


def _written_out(network: Network, estimators: Estimators) -> Network:
    """The network with a plain table for each discrete family that is being fitted."""
    cpds, sizes = list(network.cpds), network.variables.sizes
    for variable in estimators:
        if all(sizes[v] for v in (variable, *network.parents[variable])) and not network.cpds[variable].is_tabular:
            cpds[variable] = Table(network.table(variable))
    return network.replace(cpds=cpds)


def _expect(batch: Batch, estimators: Estimators, cases: Cases) -> Share:
    """The E step on one batch of cases."""
    cases = cases._replace(columns=with_values(cases.columns))
    observed = tuple(cases.columns)
    # `mixed` families have a continuous member. A group is one of those, or Gaussians that blanks tie together.
    (factors, mixed), groups = batch.factors(observed), batch.groups(cases.columns)
    log_likelihood, terms = 0.0, []
    for part, findings, completed in batch.parts(cases.columns, len(cases.weights)):
        some = cases.pick(part)
        expected = batch.program(observed, findings, with_counts=True).expected(findings, some.weights)
        log_likelihood += float(some.weights @ expected.log_totals)
        if log_likelihood == -inf:
            break
        for variable, indices in factors.cpd_indices.items():
            if variable not in mixed and (estimator := estimators.get(variable)):
                counts = expected.counts[indices[0]]
                if isinstance(estimator.cpd, Table):
                    terms.append((variable, counts.reshape(-1, estimator.size)))
                else:
                    family = spread(batch.network, variable, {})
                    terms.append((variable, estimator.broadcast_statistics(family, counts[..., None])))
        for group, posteriors, shares in zip(groups, completed, expected.shares, strict=False):
            if posteriors:
                terms += _gaussian_statistics(estimators, group, posteriors, shares.reshape(len(posteriors), -1))
            elif estimator := estimators.get(variable := group.members[0]):
                family = spread(batch.network, variable, some.columns)
                terms.append((variable, estimator.broadcast_statistics(family, shares)))
    return log_likelihood, terms


def _gaussian_statistics(
    estimators: Estimators, group: Group, posteriors: Sequence[Imputation], shares: Floats
) -> Terms:
    """The expected moments of Gaussians with missing values: those of the posterior means, plus the covariance.

    There is a posterior, and a row of `shares`, for each configuration of the group's discrete parents.
    """
    terms: Terms = []
    for posterior, weights in zip(posteriors, shares, strict=True):
        # Each pattern of missing values has one covariance. Their weighted sum, as a square root, is this stack.
        roots = posterior.roots * np.sqrt(np.bincount(posterior.patterns, weights))[:, None, None]
        stack = np.concatenate(roots.transpose(0, 2, 1))
        root = triangular_root(stack[stack.any(axis=1)])
        for member in group.members:
            if isinstance(estimator := estimators.get(member), GaussianEstimator):
                filled = Cases(posterior.columns, weights)
                terms.append((member, estimator.expected_statistics(filled, group.members, root)))
    return terms
