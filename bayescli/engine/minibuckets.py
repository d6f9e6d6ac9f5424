"""The mini-bucket proposal: backward sampling through a variable elimination whose tables are of bounded size.

Variables are eliminated in order. Where the tables that hold one are too large to multiply, they are split into
mini-buckets (Dechter and Rish, 2003), and each sums the variable out against a guess at what the others say of it.
The guesses are the fixed point of belief propagation (Choi and Darwiche, 2006). Samples are then drawn from the last
variable back to the first. If nothing was split, they follow the product exactly.

A split plan all but misses a rare state whose effects reach several mini-buckets, as each of them counts its rarity.
Even weights would then hide a wrong answer. So the samples are shared among routes with different blind spots, some of
which count the rarity less, and each sample is weighed against them all (Veach and Guibas, 1995).
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import count, cycle
from math import inf, prod

import numpy as np

from bayescli.arrays import Array, Floats
from bayescli.engine.arrays import ARRAYS, WIDE_ARRAYS, ArrayKernel
from bayescli.engine.draws import Bucket, LogFactor, Lookup, Random, Samples, state_type
from bayescli.engine.elimination import Plan, Run, Tables, backward, forward
from bayescli.engine.kernel import OutOfRange, Potential
from bayescli.engine.problem import Factor, Problem, Restriction
from bayescli.tuples import NamedTuple

_ROUNDS = 8  # of belief propagation, at most
_SETTLED = 0.02  # the change in a guess below which another round is not worth its time
_LEAST_GUESS = -20.0  # as a logarithm; propagation around loops is overconfident
# Of the guesses on each order's cautious route. 1 finds the rarest causes, but wastes samples on what cannot occur.
_FLATTENINGS = (1.0, 0.4)
_EXPLORING_STEPS = 1.0  # steps of such a route, in the average sample
_TABULATED = 2**12  # entries


class BackwardSampler(NamedTuple):
    """Draws every variable of a problem. Weighted as `draw` says, the samples follow the product of its tables."""

    routes: Sequence[Sequence[Bucket | Lookup]]  # a lone route is exact, and only that may have lookups
    restriction: Restriction
    log_scale: float  # the part of the weight that all samples share: if exact, the sum of the product

    @property
    def exact(self) -> bool:
        return len(self.routes) == 1

    def draw(self, random: Random, count: int) -> tuple[Samples, Floats]:
        """The samples, and the logarithms of their weights."""
        sizes = [len(range(route, count, len(self.routes))) for route in range(len(self.routes))]
        parts: list[Samples] = [{} for _ in sizes]
        weights = np.full(count, self.log_scale, float)
        with np.errstate(invalid="ignore", divide="ignore"):
            for route, part, size in zip(self.routes, parts, sizes, strict=True):
                for step in route:
                    step.draw(part, random, size)
            values = {variable: np.concatenate([part[variable] for part in parts]) for variable in parts[0]}
            if not self.exact:
                weights += self._balance_heuristic(values, sizes)
        for variable, states in self.restriction.narrowed.items():
            if variable in values:
                values[variable] = np.array(states, state_type(max(states) + 1)).take(values[variable])
        for variable, state in self.restriction.fixed.items():
            values[variable] = np.full(count, state, state_type(state + 1))
        return values, np.where(np.isnan(weights), -inf, weights)

    def _balance_heuristic(self, values: Samples, sizes: Sequence[int]) -> Floats:
        """The log of the product in each sample, over its probability under the mixture of the routes."""
        count = sum(sizes)
        routes = [[step for step in route if isinstance(step, Bucket)] for route in self.routes]
        chances = [sum((step.log_chance(values, count) for step in route), np.zeros(count)) for route in routes]
        mixed: Floats = np.logaddexp.reduce(np.fmax(chances, -inf) + np.log(np.divide(sizes, count))[:, None])
        return sum(step.log_factors(values) for step in routes[0]) - mixed


class _MiniBucket(NamedTuple):
    """Some tables of a bucket. They are numbered: the factors, then the message of each mini-bucket."""

    message: int  # what is left once the bucket's variable is summed out
    tables: list[int]
    scope: set[int]


_Buckets = dict[int, list[_MiniBucket]]  # by variable, in the order of elimination


def backward_sampler(
    problem: Problem, restriction: Restriction, orders: Sequence[Sequence[int]], width: float
) -> BackwardSampler | None:
    """Mini-bucket elimination in each order, as a sampler; or None if the product is found to be all zeros.

    No table has over `width` entries, unless one factor has. Each order gives two routes, the second more cautious.
    """
    scopes = [set(factor.scope).difference(restriction.fixed) for factor in problem.factors]
    routes: list[list[Bucket]] = []
    for order, flattening in zip(orders, cycle(_FLATTENINGS)):
        buckets = _partition(scopes, restriction.domain_sizes(problem.sizes), order, width)
        plan, numbers = _plan(scopes, buckets)
        split = [[mini.message for mini in minis] for minis in buckets.values() if len(minis) > 1]
        run = Run(plan, problem.factors, problem.sizes, restriction, ARRAYS)
        try:
            kernel, (believed, cautious) = ARRAYS, _propagate(run, ARRAYS, split, flattening)
        except OutOfRange:
            kernel, (believed, cautious) = WIDE_ARRAYS, _propagate(run, WIDE_ARRAYS, split, flattening)
        if (log_total := float(kernel.logs(believed[plan.root]))) == -inf:
            return None
        for tables, exploration in ((believed, 0.0), (cautious, _EXPLORING_STEPS / (len(buckets) + 1))):
            route = []
            for variable, minis in reversed(buckets.items()):
                held = [table for mini in minis for table in mini.tables]
                terms = [_term(kernel, tables[numbers[table]], variable, table >= len(scopes)) for table in held]
                route.append(Bucket(variable, terms, exploration))
            if not split:
                return BackwardSampler([[step.tabulated(_TABULATED) for step in route]], restriction, log_total)
            routes.append(route)
    constant = sum(float(kernel.logs(believed[factor])) for factor, scope in enumerate(scopes) if not scope)
    return BackwardSampler(routes, restriction, constant)


def _partition(factors: list[set[int]], sizes: Sequence[int], order: Sequence[int], width: float) -> _Buckets:
    """Each table of a bucket, the largest first, joins the mini-bucket with room for it that it shares most with."""
    rank, messages = {variable: index for index, variable in enumerate(order)}, count(len(factors))
    waiting: dict[int, list[tuple[int, set[int]]]] = {variable: [] for variable in order}
    buckets: _Buckets = {variable: [] for variable in order}

    def entries(scope: set[int]) -> int:
        return prod(map(sizes.__getitem__, scope))

    def hand_on(tables: Iterable[tuple[int, set[int]]]) -> None:
        for table, scope in tables:
            if scope:
                waiting[min(scope, key=rank.__getitem__)].append((table, scope))

    hand_on(enumerate(factors))
    for variable, minis in buckets.items():
        for table, scope in sorted(waiting.pop(variable), key=lambda held: -entries(held[1])):
            roomy = [mini for mini in minis[-32:] if scope <= mini.scope or entries(mini.scope | scope) <= width]
            if not roomy:
                minis.append(_MiniBucket(next(messages), [], set()))
            home = max(roomy, key=lambda mini: len(mini.scope & scope), default=minis[-1])
            home.tables.append(table)
            home.scope.update(scope)
        hand_on((mini.message, mini.scope - {variable}) for mini in minis)
    return buckets


def _plan(factors: list[set[int]], buckets: _Buckets) -> tuple[Plan, list[int]]:
    """The plan, and its number for each table of the partition.

    Each mini-bucket starts from a table of ones that stands for its guess. That leaf has the number of its message.
    """
    ones: list[tuple[int, ...]] = [*((variable,) for variable, minis in buckets.items() for _ in minis), ()]
    scopes, numbers = factors + [set(scope) for scope in ones], list(range(len(factors)))
    steps: list[tuple[int, int]] = []

    def join_all(result: int, tables: Sequence[int]) -> int:
        for table in tables:
            steps.append((result, table))
            scopes.append(scopes[result] | scopes[table])
            result = len(scopes) - 1
        return result

    for variable, minis in buckets.items():
        for mini in minis:
            numbers.append(join_all(mini.message, [numbers[table] for table in reversed(mini.tables)]))
            scopes[-1].remove(variable)
    join_all(len(numbers), [number for number in numbers if not scopes[number]])
    return Plan(scopes, ones, steps, len(steps)), numbers


def _propagate(
    run: Run[Array], kernel: ArrayKernel, split: list[list[int]], flattening: float
) -> tuple[Tables[Array], Tables[Array]]:
    """Belief propagation among mini-buckets: every table of the plan at its fixed point, and under flatter guesses.

    `split` has, for each variable with several mini-buckets, the leaves that hold their guesses. The gradient by such
    a leaf is that mini-bucket's own opinion of the variable.
    """
    plan, leaves = run.plan, run._replace(kernel=kernel).leaves()
    tables = forward(plan, kernel, leaves, retain=True)
    if not split:
        return tables, tables

    def guessing(guesses: list[Floats]) -> Tables[Array]:
        for group, rows in zip(split, guesses, strict=True):
            for leaf, row in zip(group, rows.tolist(), strict=True):
                leaves[leaf] = kernel.table(Factor(leaves[leaf].scope, leaves[leaf].shape, row))
        return forward(plan, kernel, leaves, retain=True)

    guesses: list[Floats] = []
    for _ in range(_ROUNDS):
        if kernel.logs(tables[plan.root]) == -inf:
            return tables, tables
        gradients = backward(plan, kernel, tables, [leaf for group in split for leaf in group])
        opinions = [np.array([kernel.logs(gradients[leaf]) for leaf in group]) for group in split]
        old, guesses = guesses, [_guesses(logs, 0.0) for logs in opinions]
        if old:  # going only part of the way stops the guesses from swinging back and forth
            guesses = [np.where(b > 0, 0.75 * b + 0.25 * a, 0.0) for a, b in zip(old, guesses, strict=True)]
        tables = guessing(guesses)
        if old and max(np.abs(b - a).max() for a, b in zip(old, guesses, strict=True)) < _SETTLED:
            break
    return tables, guessing([_guesses(logs, flattening) for logs in opinions])


def _guesses(opinions: Floats, flattening: float) -> Floats:
    """For each mini-bucket's row of logarithms, the product of the other rows, scaled so that its largest entry is 1.

    With a `flattening` of 1 the belief that they all share would be counted once among them, and with 0 once by each.
    """
    belief = opinions.sum(axis=0)
    possible = belief > -inf
    logs = np.where(possible, belief * (1 - flattening * (1 - 1 / len(opinions))), -inf)
    logs = logs - np.where(possible, opinions, 0.0)
    logs -= np.nan_to_num(logs.max(axis=1, keepdims=True), neginf=0.0)
    return np.where(possible, np.exp(np.maximum(logs, _LEAST_GUESS)), 0.0)


def _term(kernel: ArrayKernel, table: Potential[Array], variable: int, is_message: bool) -> LogFactor:
    """A table as a term of the bucket of `variable`."""
    axis, scope, shape = table.scope.index(variable), list(table.scope), list(table.shape)
    del scope[axis]
    logs = np.ascontiguousarray(np.moveaxis(kernel.logs(table), axis, 0)).reshape(shape.pop(axis), -1)
    return LogFactor(tuple(scope), tuple(shape), logs, is_message)
