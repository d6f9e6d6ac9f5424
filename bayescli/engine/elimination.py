"""Variable elimination, as bucket elimination (Dechter, 1999), and its gradients by a backward pass.

To eliminate a variable, take the factors that have it (its *bucket*), multiply them, sum it out, and put the result
back among the factors. `make_plan` does that on scopes alone, and records a binary tree of pairwise products. `forward`
runs the tree on numbers, and gives Z, the sum of the product of all the factors.

Z is linear in each factor f, so f * dZ/df is the unnormalised posterior over f's scope (Darwiche, 2003). `backward` is
reverse-mode differentiation of the tree: one pass gives every marginal, as a junction tree does, and also sensitivities
and the expected counts of EM.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import reduce
from itertools import combinations
from math import prod
from typing import Generic

from bayescli.engine.kernel import Kernel, Potential, V
from bayescli.engine.problem import Factor, Restriction, Scope
from bayescli.numeric import Number
from bayescli.tuples import NamedTuple

Tables = dict[int, Potential[V]]  # by their numbers in a plan
Ticks = Iterator[None] | None  # is advanced after each step, to report progress

_WORTH_PAIRING = 4096  # entries in a bucket's product, from which it pays to choose the pairs with care
_MOST_PAIRED = 11  # tables in a bucket, past which trying every pair takes too long
_ONE = Factor((), (), (1,))


class Plan(NamedTuple):
    """A tree of pairwise products. Its tables are numbered: the factors, the `ones`, then the result of each step.

    A step multiplies two tables and removes the variables that are not in its own scope, all of which both tables
    have. Steps from `first_max` on remove them by taking the maximum, not the sum.
    """

    scopes: list[set[int]]  # of every table
    ones: list[Scope]  # tables of ones, over one variable or none
    steps: list[tuple[int, int]]
    first_max: int

    @property
    def leaves(self) -> int:
        return len(self.scopes) - len(self.steps)

    @property
    def root(self) -> int:
        return len(self.scopes) - 1


def make_plan(
    scopes: list[set[int]], sizes: Sequence[int], summed: Sequence[int], maximised: Sequence[int], keep: Collection[int]
) -> Plan:
    """Bucket elimination of `summed` and then `maximised`, in those orders: a plan for one table over `keep`."""
    buckets: dict[int, set[int]] = {variable: set() for variable in (*summed, *maximised, *keep)}
    for table, scope in enumerate(scopes):
        for variable in scope:
            buckets[variable].add(table)

    # A variable goes when its last two tables meet, so one that might have no partner then is given a table of ones.
    # The sums may leave a maximised variable in a single table, so after any sum each of those is given one.
    unpaired = [v for v in summed if len(buckets[v]) < 2] + [v for v in maximised if summed or len(buckets[v]) < 2]
    for table, variable in enumerate(unpaired, len(scopes)):
        buckets[variable].add(table)
    ones: list[Scope] = [(variable,) for variable in unpaired] if scopes else [()]
    scopes = scopes + [set(scope) for scope in ones]
    steps: list[tuple[int, int]] = []
    size = sizes.__getitem__

    def entries(table: int) -> int:
        return prod(map(size, scopes[table]))

    def multiply(a: int, b: int) -> int:
        """Records a product, from which go the variables that no other table has, unless they are staying."""
        result, scope, pair = len(scopes), scopes[a] | scopes[b], {a, b}
        for variable in tuple(scope):
            bucket = buckets[variable]
            bucket -= pair
            if bucket or variable in staying:
                bucket.add(result)
            else:
                scope.remove(variable)
        steps.append((a, b))
        scopes.append(scope)
        return result

    def multiply_all(tables: Collection[int]) -> None:
        """The smallest first; or, among a few large tables, always the pair with the smallest product."""
        if len(tables) == 2:
            multiply(*tables)
            return
        ranked = sorted(tables, key=entries)
        while 2 < len(ranked) <= _MOST_PAIRED and entries(ranked[-1]) * entries(ranked[-2]) > _WORTH_PAIRING:
            a, b = min(combinations(ranked, 2), key=lambda pair: prod(map(size, scopes[pair[0]] | scopes[pair[1]])))
            ranked = sorted([*(table for table in ranked if table != a and table != b), multiply(a, b)], key=entries)
        if ranked:
            reduce(multiply, ranked)

    staying = {*keep, *maximised}  # what `multiply` may not remove: no maximum is taken until every sum is done
    for variable in summed:
        multiply_all(buckets[variable])
    first_max, staying = len(steps), set(keep)
    for variable in maximised:
        multiply_all(buckets[variable])
    unused = set(range(len(scopes))).difference(*steps)  # constants, and tables over `keep`
    multiply_all(unused)
    return Plan(scopes, ones, steps, first_max if maximised else len(steps))


def forward(
    plan: Plan, kernel: Kernel[V], leaves: Iterable[Potential[V]], retain: bool = False, ticks: Ticks = None
) -> Tables[V]:
    """The forward pass: the plan's result, at `plan.root`, and with `retain` every other table too."""
    tables = dict(enumerate(leaves))
    take = tables.__getitem__ if retain else tables.pop
    contract, scopes, first_max = kernel.contract, plan.scopes, plan.leaves + plan.first_max
    for result, (a, b) in enumerate(plan.steps, plan.leaves):
        tables[result] = contract(take(a), take(b), scopes[result], result >= first_max)
        if ticks:
            next(ticks, None)
    return tables


def backward(
    plan: Plan,
    kernel: Kernel[V],
    tables: Tables[V],
    wanted: Iterable[int],
    seed: Potential[V] | None = None,
    ticks: Ticks = None,
) -> Tables[V]:
    """The backward pass: the gradient of Z by each of the `wanted` leaves. It drops from `tables` all but the leaves.

    If r = sum(a * b), then dZ/da = sum(dZ/dr * b), summed over the variables that `a` lacks. Z is the plan's result,
    a single number; or the sum of the result times `seed`, if that is given.
    """
    steps = list(enumerate(plan.steps, plan.leaves))
    needed = set(wanted)  # and every table on the way from one of them to the root
    for result, (a, b) in steps:
        if a in needed or b in needed:
            needed.add(result)
    gradients = {plan.root: seed or kernel.table(_ONE)}
    for result, (a, b) in reversed(steps):
        del tables[result]
        if result in needed:
            gradient = gradients.pop(result)
            if a in needed:
                gradients[a] = kernel.contract(gradient, tables[b], plan.scopes[a])
            if b in needed:
                gradients[b] = kernel.contract(gradient, tables[a], plan.scopes[b])
        if ticks:
            next(ticks, None)
    return gradients


class SliceResult(NamedTuple):
    """What one run gives of a table: the numbers over what its restriction leaves of the scope."""

    scope: Scope
    values: list[Number]


class Run(NamedTuple, Generic[V]):
    """A plan with all that it takes to carry it out. It can be sent to another process.

    The `restriction` holds the states that evidence, or a slice of a large job, leaves to each variable. The `kernel`
    does the arithmetic, on lists or on arrays.
    """

    plan: Plan
    factors: Sequence[Factor]
    sizes: Sequence[int]
    restriction: Restriction
    kernel: Kernel[V]
    ticks: Ticks = None

    def leaves(self) -> list[Potential[V]]:
        """The factors and the plan's tables of ones, reduced by the restriction."""
        factors = list(self.factors)
        for scope in self.plan.ones:
            shape = tuple([self.sizes[variable] for variable in scope])
            factors.append(Factor(scope, shape, (1,) * prod(shape)))
        kernel, restriction = self.kernel, self.restriction
        return [kernel.restrict(kernel.table(factor), restriction) for factor in factors]

    def read(self, *tables: Potential[V]) -> list[SliceResult]:
        return [SliceResult(table.scope, self.kernel.read(table)) for table in tables]


def sum_product(run: Run[V]) -> list[SliceResult]:
    """Sum-product variable elimination: the one table that the plan leaves."""
    return run.read(forward(run.plan, run.kernel, run.leaves(), ticks=run.ticks)[run.plan.root])


def derivatives(factors: Sequence[int], run: Run[V]) -> list[SliceResult]:
    """Z, and then its gradient by each of the factors at these indices."""
    tables = forward(run.plan, run.kernel, run.leaves(), retain=True, ticks=run.ticks)
    total = tables[run.plan.root]
    gradients = backward(run.plan, run.kernel, tables, factors, ticks=run.ticks)
    return run.read(total, *(gradients[factor] for factor in factors))


def marginals(variables: Sequence[int], run: Run[V]) -> list[SliceResult]:
    """Z, and then each variable's unnormalised marginal: f * dZ/df summed down to it, for a factor f that has it."""
    leaves = run.leaves()
    home: dict[int, int] = {}  # for each variable that is not fixed, the leaf with the fewest variables that has it
    for leaf in sorted(range(len(leaves)), key=lambda leaf: -len(leaves[leaf].scope)):
        home.update(dict.fromkeys(leaves[leaf].scope, leaf))
    tables = forward(run.plan, run.kernel, leaves, retain=True, ticks=run.ticks)
    total = tables[run.plan.root]
    wanted = [home[variable] for variable in variables if variable not in run.restriction.fixed]
    gradients = backward(run.plan, run.kernel, tables, wanted, ticks=run.ticks)

    def marginal(variable: int) -> Potential[V]:
        if variable in run.restriction.fixed:
            return total
        return run.kernel.contract(leaves[home[variable]], gradients[home[variable]], (variable,))

    return run.read(total, *map(marginal, variables))
