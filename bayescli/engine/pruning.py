"""Domain pruning and relevance pruning, which shrink a problem before it is planned in earnest.

A factor's support is held as the bits of an integer, so that all the entries with one state are tested or cleared in
one operation.
"""

from collections import deque
from collections.abc import Iterable, Sequence
from functools import lru_cache

from bayescli.engine.problem import Factor, Problem, Restriction, Shape


class ArcConsistency:
    """The zeros of a problem as constraints: which entries and which states are still possible."""

    def __init__(self, problem: Problem) -> None:
        fixed = problem.fixed
        self.support: dict[Factor, int] = {}  # of each factor that has a zero where it agrees with the fixed variables
        self.holders: dict[int, list[tuple[Factor, int, int]]] = {}  # with the variable's stride and mask in each
        for factor in filter(Factor.has_zeros, problem.factors):
            agreeing, free = (1 << len(factor.values)) - 1, []
            for variable, (stride, mask) in zip(factor.scope, _first_state_masks(factor.shape), strict=True):
                if variable in fixed:
                    agreeing &= mask << stride * fixed[variable]
                else:
                    free.append((variable, (factor, stride, mask)))
            if (support := factor.support() & agreeing) != agreeing:
                self.support[factor] = support
                for variable, holder in free:
                    self.holders.setdefault(variable, []).append(holder)
        self.domains = {variable: tuple(range(problem.sizes[variable])) for variable in self.holders}

    def propagate(self, factors: Iterable[Factor]) -> None:
        """Arc consistency (AC-3), from these factors on.

        A state goes when some factor has only zeros for it. Its entries in the other factors then count as zeros,
        which may rule out more. A factor that is left with no entry is *violated*, and prunes nothing.
        """
        queue = deque(factors)
        queued = set(queue)
        while queue:
            factor = queue.popleft()
            if not (bits := self.support[factor]):
                continue
            for variable, (stride, mask) in zip(factor.scope, _first_state_masks(factor.shape), strict=True):
                domain = self.domains.get(variable, ())
                if len(domain) < 2:
                    continue
                if len(left := [state for state in domain if bits >> stride * state & mask]) < len(domain):
                    woken = [other for other in self.narrow(variable, left) if other not in queued]
                    queue += woken
                    queued.update(woken)
            queued.remove(factor)

    def violated(self) -> list[Factor]:
        return [factor for factor, support in self.support.items() if not support]

    def narrow(self, variable: int, states: Sequence[int]) -> list[Factor]:
        """Leaves a variable only these states, and returns the factors that lose entries by it."""
        self.domains[variable] = tuple(states)
        changed = []
        for factor, stride, mask in self.holders[variable]:
            allowed = 0
            for state in states:
                allowed |= mask << stride * state
            if (support := self.support[factor] & allowed) != self.support[factor]:
                self.support[factor] = support
                changed.append(factor)
        return changed


def prune_domains(problem: Problem) -> Restriction | None:
    """Domain pruning by arc consistency: the states that the zeros leave possible, or None if there are none."""
    constraints = ArcConsistency(problem)
    constraints.propagate(constraints.support)
    if constraints.violated():
        return None
    domains = constraints.domains
    fixed = {**problem.fixed, **{variable: states[0] for variable, states in domains.items() if len(states) == 1}}
    return Restriction(fixed, {v: states for v, states in domains.items() if 1 < len(states) < problem.sizes[v]})


def _doubtful(problem: Problem) -> list[Factor]:
    """The factors that are zero at the assignment found by a greedy search. A component with none has a positive term.

    Each variable in turn takes its first possible state, and arc consistency follows.
    """
    constraints = ArcConsistency(problem)
    constraints.propagate(constraints.support)
    for variable, domain in constraints.domains.items():
        if len(domain) > 1:
            constraints.propagate(constraints.narrow(variable, domain[:1]))
    return constraints.violated()


def prune_irrelevant(problem: Problem, variables: Iterable[int]) -> list[Factor]:
    """Relevance pruning: the factors that the distribution of `variables` depends on.

    Fixed variables cut the problem into connected components, and one without any of `variables` only scales the
    answer. But a scale of 0 is impossible evidence, so a component stays unless a positive term is found in it.
    """
    holders: dict[int, list[Factor]] = {}
    for factor in problem.factors:
        for variable in factor.scope:
            if variable not in problem.fixed:
                holders.setdefault(variable, []).append(factor)
    kept: set[Factor] = set()

    def keep_components(pending: list[int]) -> None:
        while pending:
            for factor in holders.pop(pending.pop(), ()):
                if factor not in kept:
                    kept.add(factor)
                    pending += factor.scope

    keep_components(list(variables))
    doubtful = _doubtful(problem._replace(factors=[factor for factor in problem.factors if factor not in kept]))
    keep_components([variable for factor in doubtful for variable in factor.scope])
    kept.update(doubtful)
    return [factor for factor in problem.factors if factor in kept]


@lru_cache(maxsize=1024)
def _first_state_masks(shape: Shape) -> list[tuple[int, int]]:
    """For each axis, its stride, and a bit for each entry in which it has its first state."""
    axes: list[tuple[int, int]] = []
    stride = 1
    for size in reversed(shape):
        axes = [(step, sum([mask << stride * state for state in range(size)])) for step, mask in axes]
        axes.insert(0, (stride, (1 << stride) - 1))
        stride *= size
    return axes
