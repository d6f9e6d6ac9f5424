"""The engine's front: the questions that variable elimination answers about a product of factors."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from fractions import Fraction
from functools import partial
from itertools import product
from math import inf, prod
from typing import Any, TypeVar

from bayescli.engine import elimination
from bayescli.engine.elimination import Run, SliceResult
from bayescli.engine.kernel import OutOfRange
from bayescli.engine.planner import ARRAY_SECONDS, Goal, Planner
from bayescli.engine.pool import Resources, run_tasks
from bayescli.engine.problem import NoisyFactor, Problem, Restriction, Scope
from bayescli.errors import LimitError
from bayescli.numeric import Number, add, narrow

T = TypeVar("T")
R = TypeVar("R")

Task = Callable[[Run[Any]], T]  # runs one slice, on whichever kernel
Slices = Iterator[tuple[Restriction, T]]  # what each slice covers, and its result

_MAX_PRODUCT_SECONDS = 3e-9  # for each entry of cost: maxima have no BLAS
_MOST_CAUSES = 30  # unobserved, of one noisy factor, past which max-product elimination is not even planned
_SURELY_FITS = 1.6e8  # bytes for all of a plan's cost, below which it needs no measuring against the default memory


class Engine:
    """Plans a problem, runs it in as many slices as it takes, and gathers the results.

    Z is the sum of the product of the factors. Tables are flat lists in which the last variable changes fastest.
    """

    def __init__(self, resources: Resources, exact: bool) -> None:
        self.resources = resources
        self.planner = Planner(exact, resources.planning)
        self._zero: Number = Fraction(0) if exact else 0.0

    def table(self, problem: Problem, keep: Scope = (), up_to_scale: bool = False) -> list[Number]:
        """Sum-product variable elimination: the product, summed over all variables but `keep`."""
        goal = Goal(keep, up_to_scale=keep if up_to_scale else None)
        return self.solve(problem, goal, elimination.sum_product, partial(self._add_up, [keep], problem.sizes))[0]

    def marginals(self, problem: Problem, variables: Sequence[int]) -> tuple[Number, list[list[Number]]]:
        """Z, and how it divides among each variable's states; all up to one common scale."""
        gather = partial(self._add_up, [(), *((variable,) for variable in variables)], problem.sizes)
        goal = Goal(passes=3, up_to_scale=variables)
        (total,), *tables = self.solve(problem, goal, partial(elimination.marginals, variables), gather)
        return total, tables

    def marginals_seconds(self, problem: Problem, variables: Sequence[int]) -> float:
        """How long `marginals` is predicted to take. The planning is not done again for it."""
        return self.planner.seconds(self.planner.prepare(problem, Goal(passes=3, up_to_scale=variables)).cost)

    def derivatives(
        self, problem: Problem, factors: Sequence[int], every_state: bool = True
    ) -> tuple[Number, list[list[Number]]]:
        """Z, and its gradient by the entries of each of the factors at these indices.

        Without `every_state` it may be quicker, and give 0 at the states that cannot occur.
        """
        gather = partial(self._add_up, [(), *(problem.factors[index].scope for index in factors)], problem.sizes)
        goal = Goal(passes=3, every_state=every_state)
        (total,), *gradients = self.solve(problem, goal, partial(elimination.derivatives, factors), gather)
        return total, gradients

    def most_probable(
        self, problem: Problem, maximised: Collection[int], count: int, noisy: Sequence[NoisyFactor] = ()
    ) -> list[tuple[Number, dict[int, int]]]:
        """k-best marginal MAP: the assignments to `maximised` with the highest sums over the rest, the best first.

        If nothing is summed but the chains of `noisy` factors, branch and bound may take as long as elimination would.
        """
        from bayescli.engine.mpe import Scored, k_best

        def gather(slices: Slices[list[Scored]]) -> list[Scored]:
            best: list[Scored] = []
            for _, found in slices:
                best = sorted(best + found, key=lambda scored: scored[0], reverse=True)[:count]
            return best

        goal, best = Goal(maximised=frozenset(maximised), passes=2), None
        unsummed = goal.maximised.union(problem.fixed, *(factor.chain for factor in noisy))
        if not self.planner.exact and all(unsummed.issuperset(factor.scope) for factor in problem.factors):
            first_try = goal._replace(short_search=True)
            # Summing a chain leaves a table over all its causes, and the planner is slow to give up on a large one.
            too_wide = any(len(factor.causes.keys() - problem.fixed.keys()) > _MOST_CAUSES for factor in noisy)
            seconds = inf if too_wide else self.planner.prepare(problem, first_try).cost * _MAX_PRODUCT_SECONDS
            if seconds < self.resources.planning.search_seconds:
                goal = first_try
            else:
                from bayescli.engine.search import branch_and_bound, without_chains

                prepared = self.planner.prepare(without_chains(problem, noisy) if noisy else problem, first_try)
                best = branch_and_bound(prepared, problem.sizes, noisy, count, seconds, self.resources)
        best = best or self.solve(problem, goal, partial(k_best, count), gather)
        return [(value if self.planner.exact else narrow(value), assignment) for value, assignment in best]

    def solve(self, problem: Problem, goal: Goal, task: Task[T], gather: Callable[[Slices[T]], R]) -> R:
        """Runs `task` on each slice, and gathers the results. There are none if the product is all zeros."""
        try:
            return gather(self._slices(problem, goal, task, wide=False))
        except OutOfRange:
            return gather(self._slices(problem, goal, task, wide=True))

    def _slices(self, problem: Problem, goal: Goal, task: Task[T], wide: bool) -> Slices[T]:
        """Plans the problem and runs it, whole if it is small. `wide` asks for an exponent in every entry."""
        prepared, settings = self.planner.prepare(problem, goal), self.resources.planning
        plan, restriction, cost = prepared.plan, prepared.restriction, prepared.cost
        if restriction is None:
            return
        if cost > settings.most_entries:
            raise LimitError("too-costly", "the exact answer is not quick")
        if plan is None:
            from bayescli.engine.slicing import too_costly

            raise too_costly(cost * ARRAY_SECONDS)
        kernel = self.planner.kernel(cost, len(plan.steps) * goal.passes, wide, self.resources.memory)
        run = Run(plan, prepared.factors, problem.sizes, restriction, kernel)
        small = cost * kernel.bytes_per_entry < _SURELY_FITS and cost * kernel.seconds_per_entry < 0.5
        if small and not self.resources.memory and settings.least_slices == 1:
            yield restriction, task(run)
        else:
            yield from self._conditioned(run, goal, task)

    def _conditioned(self, run: Run[Any], goal: Goal, task: Task[T]) -> Slices[T]:
        """Cutset conditioning: a run for each assignment to the cutset, on all the cores or on the cluster."""
        from bayescli.engine.slicing import schedule

        whole, sizes = run.restriction, run.sizes
        # A maximum of sums cannot be cut along a variable that is summed.
        uncut = set(range(len(sizes))) - goal.maximised if goal.maximised else set()
        chosen = schedule(run, uncut, goal.passes, self.resources)
        domains = [whole.narrowed.get(variable) or range(sizes[variable]) for variable in chosen.cutset]

        def restrictions() -> Iterator[Restriction]:
            for states in product(*domains):
                yield whole._replace(fixed={**whole.fixed, **dict(zip(chosen.cutset, states, strict=True))})

        resources = self.resources._replace(jobs=chosen.jobs, cluster=self.resources.cluster if chosen.cutset else None)
        with resources.progress(f"Computing (predicted: {chosen.seconds:.0f} s)", chosen.slices) as advance:

            def runs() -> Iterator[Run[Any]]:
                for restriction in restrictions():
                    # A slice on a cluster can report only its end.
                    ticks = None if resources.cluster else map(advance, chosen.shares)
                    yield run._replace(restriction=restriction, ticks=ticks)

            for pair in zip(restrictions(), run_tasks(task, runs(), resources), strict=True):
                yield pair
                if resources.cluster:
                    advance(1)

    def _add_up(
        self, scopes: list[Scope], sizes: Sequence[int], slices: Slices[list[SliceResult]]
    ) -> list[list[Number]]:
        """Whole tables over `scopes`, from the parts of them that each slice gives."""

        def zeros(scope: Scope) -> list[Number]:
            return [self._zero] * prod([sizes[variable] for variable in scope])

        # A table is made only when a slice has come, since one that is too large is refused before that.
        tables: dict[int, list[Number]] = {}
        for restriction, parts in slices:
            for index, (scope, part) in enumerate(zip(scopes, parts, strict=True)):
                if index not in tables and part.scope == scope and restriction.narrowed.keys().isdisjoint(scope):
                    tables[index] = part.values
                    continue
                table = tables[index] = tables.get(index) or zeros(scope)
                for offset, value in zip(restriction.offsets(part.scope, scope, sizes), part.values, strict=True):
                    table[offset] = add(table[offset], value) if table[offset] else value
        return [tables.get(index) or zeros(scope) for index, scope in enumerate(scopes)]
