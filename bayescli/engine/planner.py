"""From a problem to a plan and a kernel, with as little planning as the predicted run time warrants.

The first try is a min-weight order on what the evidence leaves connected to the question, which settles most queries.
If that order would take longer to run than to improve, domains are pruned and better orders are searched for.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence
from itertools import chain
from math import inf, prod
from typing import Any

from bayescli.engine.elimination import Plan, make_plan
from bayescli.engine.kernel import FRACTIONS, LISTS, Kernel
from bayescli.engine.ordering import improve, min_weight, neighbours
from bayescli.engine.pool import PlannerSettings
from bayescli.engine.problem import Factor, Problem, Restriction
from bayescli.tuples import NamedTuple

ARRAY_SECONDS = 1e-9  # for each entry of an order's cost
_ARRAY_STEP_SECONDS = 3e-6  # that a step takes longer on numpy than on lists, however small it is
_WORTH_CUTTING = 8  # factors
_GIVE_UP = 1e60  # entries
_CACHED_TABLES = 200_000  # over all the plans that are kept for reuse


class Goal(NamedTuple):
    """What is wanted of a problem, as far as that bears on the plan."""

    keep: tuple[int, ...] = ()
    maximised: frozenset[int] = frozenset()
    passes: int = 1  # the work, as a multiple of one forward pass; with more than one, every table is retained
    every_state: bool = False  # gradients are wanted even for states that cannot occur, so domains are not pruned
    up_to_scale: Collection[int] | None = None  # only the proportions among these variables' states matter
    short_search: bool = False  # the plan may never be run, so little time goes on searching for a better order


class Prepared(NamedTuple):
    """A problem once it is pruned and planned."""

    plan: Plan | None  # None if the cost is past all reach
    factors: Sequence[Factor]  # those that are relevant
    restriction: Restriction | None  # None if the product is zero everywhere
    cost: float  # entries, for all passes


def _may_be_disconnected(problem: Problem) -> bool:
    """Whether relevance pruning could pay at once. Evidence cuts a problem where several factors share it."""
    if len(problem.factors) < _WORTH_CUTTING:
        return False
    mentions = chain.from_iterable([factor.scope for factor in problem.factors])
    return sum(map(problem.fixed.__contains__, mentions)) > len(problem.fixed)


class Planner:
    """Makes plans, and keeps them for later problems of the same shape. With `exact`, they will run on Fractions."""

    def __init__(self, exact: bool, settings: PlannerSettings) -> None:
        self.exact, self.settings = exact, settings
        self._plans: dict[Hashable, tuple[Plan | None, float]] = {}
        self._cached_tables = 0
        self._last: tuple[Problem, Goal, Prepared] | None = None
        # Rent or buy: once the runs on lists have lost as much time as importing numpy takes, it is imported.
        self._import_seconds = settings.numpy_import_seconds

    def prepare(self, problem: Problem, goal: Goal) -> Prepared:
        """The plan for a goal. Whoever looks at the cost first and then runs the same problem pays for this once."""
        if self._last:
            last_problem, last_goal, prepared = self._last
            if last_problem is problem and last_goal == goal:
                return prepared
        relevant = problem
        if goal.up_to_scale is not None and _may_be_disconnected(problem):
            from bayescli.engine.pruning import prune_irrelevant

            relevant = problem._replace(factors=prune_irrelevant(problem, goal.up_to_scale))
        plan, cost = self._plan(relevant, goal, search=False)
        prepared = Prepared(plan, relevant.factors, Restriction(problem.fixed), cost)
        if plan is None:
            prepared = self._prune_and_search(relevant, goal)
        self._last = problem, goal, prepared
        return prepared

    def kernel(self, cost: float, steps: int, wide: bool, memory: int | None) -> Kernel[Any]:
        """The kernel that will be done soonest. `wide` asks for an exponent in every entry."""
        if self.exact:
            return FRACTIONS
        choice = "wide" if wide else self.settings.kernel
        if choice is None:
            lost_on_lists = max(0.0, cost * LISTS.seconds_per_entry - steps * _ARRAY_STEP_SECONDS)
            # Lists take ten times the room, so under a tight limit they would need far more slices.
            cramped = memory is not None and cost * LISTS.bytes_per_entry > memory
            choice = "arrays" if cramped or lost_on_lists > self._import_seconds else "lists"
            self._import_seconds -= lost_on_lists
        if choice == "lists":
            return LISTS
        from bayescli.engine.arrays import ARRAYS, WIDE_ARRAYS

        self._import_seconds = 0.0
        return WIDE_ARRAYS if choice == "wide" else ARRAYS

    def seconds(self, cost: float) -> float:
        """The predicted run time, on the kernel that would be chosen."""
        if self.exact:
            return cost * FRACTIONS.seconds_per_entry
        return min(cost * LISTS.seconds_per_entry, self._import_seconds + cost * ARRAY_SECONDS)

    def _prune_and_search(self, problem: Problem, goal: Goal) -> Prepared:
        """The second try: domain pruning, relevance pruning on what that fixes, and a search for a good order."""
        from bayescli.engine.pruning import prune_domains, prune_irrelevant

        restriction = Restriction(problem.fixed) if goal.every_state else prune_domains(problem)
        if restriction is None:
            return Prepared(None, problem.factors, None, 0)
        factors = problem.factors
        if goal.up_to_scale is not None:
            factors = prune_irrelevant(problem._replace(fixed=restriction.fixed), goal.up_to_scale)
        pruned = Problem(factors, restriction.domain_sizes(problem.sizes), restriction.fixed, problem.auxiliary)
        plan, cost = self._plan(pruned, goal, search=True)
        return Prepared(plan, factors, restriction, cost)

    def _worth_improving(self, factors: Sequence[Factor]) -> float:
        """The cost, in entries, from which pruning and searching could pay for themselves."""
        if self.settings.always_prune:
            return 0
        seconds = 2e-4 + 2e-5 * len(factors) + 1.5e-8 * sum([len(factor.values) for factor in factors])
        if self.exact:
            return seconds / FRACTIONS.seconds_per_entry
        if seconds > self._import_seconds:
            return seconds / ARRAY_SECONDS
        return (seconds + 2e-3) / LISTS.seconds_per_entry

    def _plan(self, problem: Problem, goal: Goal, search: bool) -> tuple[Plan | None, float]:
        """A plan and its cost. Without `search`, there is one only if the first order is not worth improving."""
        sizes, fixed = problem.sizes, problem.fixed
        whole_scopes = tuple([factor.scope for factor in problem.factors])
        # Pruning changes any size. Before it, only auxiliary variables differ, as each problem numbers its own.
        varying_sizes = tuple(sizes if search else map(sizes.__getitem__, problem.auxiliary))
        key = (
            whole_scopes,
            frozenset(fixed),
            varying_sizes,
            goal.keep,
            goal.maximised,
            goal.passes,
            goal.short_search,
            search,
        )
        if key in self._plans:
            return self._plans[key]

        scopes = [set(scope).difference(fixed) for scope in whole_scopes]
        graph = neighbours(scopes)
        keep = [variable for variable in goal.keep if variable not in fixed]
        summed = graph.keys() - goal.maximised - set(keep)
        stages = [summed, graph.keys() & goal.maximised]
        worth_improving = self._worth_improving(problem.factors) / goal.passes
        order = min_weight(graph, sizes, stages, _GIVE_UP if search else worth_improving)
        if search and order.cost > worth_improving:
            graph = neighbours(scopes)
            most = 0.1 + 1e-4 * len(graph) if goal.short_search else inf
            order = improve(
                order, graph, sizes, stages, problem.auxiliary, lambda cost: min(self.seconds(cost * goal.passes), most)
            )
        plan = None
        if order.variables is not None:
            plan = make_plan(scopes, sizes, order.variables[: len(summed)], order.variables[len(summed) :], keep)

        if self._cached_tables > _CACHED_TABLES:
            self._plans.clear()
            self._cached_tables = 0
        self._cached_tables += len(scopes) + 1
        result = self._plans[key] = plan, order.cost * goal.passes + prod([sizes[variable] for variable in keep])
        return result
