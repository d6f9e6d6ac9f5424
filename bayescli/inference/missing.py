"""Integrates missing continuous values out of a batch, for each configuration of their discrete parents.

Given those parents, the log density of a group is minus half a sum of squared residuals, which are linear in the
missing values. So the posterior mean is a least-squares solution. Cases with the same *pattern* of missing values
share one QR factorisation.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from math import sqrt
from typing import cast

import numpy as np
from numpy.typing import NDArray

from bayescli import graph
from bayescli.arrays import Array, Floats, distinct
from bayescli.inference.compensated import lost_in_reading
from bayescli.inference.densities import Columns, discrete_family, log_normal, residuals
from bayescli.inference.gaussian.elimination import Factorisation, beyond_doubles
from bayescli.inference.gaussian.posterior import LOG_ROOT_TWO_PI
from bayescli.model.cpds import Normal
from bayescli.model.logic import assignments
from bayescli.model.network import Network
from bayescli.tuples import NamedTuple

_WORTH_REFINING = 1e4  # standard deviations


class Group(NamedTuple):
    """Variables whose CPDs make one table for each case, over `scope`. Missing parents tie several together."""

    members: tuple[int, ...]
    scope: tuple[int, ...]
    shape: tuple[int, ...]  # the number of states of each variable in the scope


class Imputation(NamedTuple):
    """A group's posterior in each case, for one configuration of its discrete parents."""

    columns: dict[int, Array]  # those parents' states, and the continuous columns with means in place of missing values
    log_densities: Floats  # of the values that are there
    patterns: NDArray[np.intp]  # of each case, by which values are missing
    remainders: Floats  # by [member, case], what rounding has left out of the means
    factors: Factorisation[Floats]  # of every pattern at once
    free: Floats  # by [member, pattern], 1 where the member is missing and else 0

    @property
    def roots(self) -> Floats:
        """For each pattern, a matrix R such that R R' is the members' covariance; its columns solve for each noise."""
        noises = np.zeros((len(self.factors.rows), len(self.free), 1))
        noises[list(self.factors.pivots.values()), range(len(self.free))] = 1
        draws = self.factors.solve(list(noises))
        return np.array([draws[member] * own for member, own in enumerate(self.free)]).transpose(2, 0, 1)


def groups_of(network: Network, mixed: Sequence[int], complete: Collection[int]) -> list[Group]:
    """The connected components of some variables, along the arcs from continuous ones that are not `complete`."""
    sizes, mixed = network.variables.sizes, sorted(mixed)
    ties = [[v, *(p for p in network.parents[v] if not sizes[p] and p not in complete)] for v in mixed]
    groups = []
    for indices in graph.connected_groups(ties):
        members = tuple(mixed[index] for index in indices)
        scope = tuple(dict.fromkeys(v for member in members for v in discrete_family(network, member)))
        groups.append(Group(members, scope, tuple(sizes[variable] for variable in scope)))
    return groups


def imputations(network: Network, group: Group, columns: Columns, count: int) -> Iterator[Imputation]:
    """Gaussian conditioning of every case, for each configuration of the group's scope, the last changing fastest."""
    members, sizes = group.members, network.variables.sizes
    parents = dict.fromkeys(parent for member in members for parent in network.parents[member])
    values = np.array([columns.get(member, np.full(count, np.nan)) for member in members])
    missing = np.isnan(values)
    first, patterns = distinct(list(missing))
    free = missing[:, first].astype(float)
    start = np.where(missing, 0.0, values)
    outside = {parent: columns[parent] for parent in parents if not sizes[parent] and parent not in members}
    for configuration in assignments(group.scope, sizes):
        states = {parent: 0 for parent in parents if sizes[parent]} | dict(zip(group.scope, configuration, strict=True))
        normals = {member: cast(Normal, network.outcome(member, states)) for member in members}
        jacobian = _jacobian(normals)
        factors = _factorise(jacobian, free)
        of_cases = factors.mapped(lambda of_patterns: of_patterns.take(patterns))
        errors = _residuals(normals, start, outside)
        step = _least_squares(of_cases, errors) * missing
        means, remainders = start + step, np.broadcast_to(0.0, start.shape)
        if np.abs(errors).max() > _WORTH_REFINING:  # iterative refinement
            errors = _residuals(normals, means, outside)
            step = _least_squares(of_cases, errors) * missing
            remainders = step + lost_in_reading(means)
            _require_resolved(errors, errors + jacobian @ step)
        errors += jacobian @ step
        logs = _log_normalisers(factors, free)[patterns] + sum(map(log_normal, errors, normals.values()))
        filled: dict[int, Array] = {variable: np.broadcast_to(state, count) for variable, state in states.items()}
        filled |= outside | dict(zip(members, means, strict=True))
        yield Imputation(filled, logs, patterns, remainders, factors, free)


def _residuals(normals: Mapping[int, Normal], values: Floats, outside: Columns) -> Floats:
    """By [member, case], how many standard deviations each value lies above its conditional mean."""
    columns = {**outside, **dict(zip(normals, values, strict=True))}
    return np.array([residuals(member, normal, columns) for member, normal in normals.items()])


def _require_resolved(before: Floats, after: Floats) -> None:
    """Refuses residuals that were mostly the rounding of the means, which one step of refinement cannot make good."""
    if (np.abs(before).max(axis=0) > _WORTH_REFINING * (1 + np.abs(after).max(axis=0))).any():
        raise beyond_doubles()


def _jacobian(normals: Mapping[int, Normal]) -> Floats:
    """The Jacobian: the derivative of each member's residual by each member."""
    positions, jacobian = {member: position for position, member in enumerate(normals)}, np.eye(len(normals))
    for row, (mean, variance) in zip(jacobian, normals.values(), strict=True):
        for parent, weight in mean.weights:
            if parent in positions:
                row[positions[parent]] -= weight
        row /= sqrt(variance)
    return jacobian


def _factorise(jacobian: Floats, free: Floats) -> Factorisation[Floats]:
    """QR factorisation for every pattern at once. `free` is 1 where a [member, pattern] is missing."""
    rows = [{member: free[member] * row[member] for member in np.flatnonzero(row).tolist()} for row in jacobian]
    rows += [{member: 1 - own} for member, own in enumerate(free)]  # these hold the values that are there in place
    return Factorisation(rows)


def _least_squares(factors: Factorisation[Floats], errors: Floats) -> Floats:
    """The step of each member that makes these residuals least."""
    step = factors.solve(factors.rotate([*errors, *np.zeros_like(errors)]))
    return np.array([step[member] for member in range(len(errors))])


def _log_normalisers(factors: Factorisation[Floats], free: Floats) -> Floats:
    """For each pattern, minus the logarithm of the posterior density at the means."""
    diagonal = np.abs([factors.rows[index][member] for member, index in factors.pivots.items()])
    return np.asarray((free * LOG_ROOT_TWO_PI - np.log(diagonal)).sum(axis=0))
