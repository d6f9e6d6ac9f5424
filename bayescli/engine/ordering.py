"""Elimination orders: the min-weight and min-fill heuristics, and a randomised search among them.

Two variables are neighbours in the *interaction graph* if some factor has both. Eliminating a variable multiplies the
factors that have it, which makes a table over it and its neighbours, and so joins those neighbours into a clique. The
largest clique, less one, is the order's induced width; the least width of any order is the graph's treewidth. Finding
that order is NP-hard, so orders are built greedily (Koller and Friedman, 2009, section 9.4.3).

The cost of an order here is the number of entries in all its cliques. `stages` constrains an order: every variable of
one stage goes before any of the next, as marginal MAP requires.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from heapq import heapify, heappop, heappush
from math import inf, prod

from bayescli.tuples import NamedTuple

Graph = dict[int, set[int]]  # each variable's neighbours, itself among them
Stages = Sequence[Collection[int]]

_HUB = 200  # neighbours, from which a clique's weight is a huge integer that is not worth keeping up to date
_SEARCH_SECONDS = 2.5  # at most
_OPERATION_SECONDS = 1e-6
_HOPELESS = 1e15  # entries; no amount of retrying brings such an order within reach
_PATIENCE = 12  # restarts with no gain, after which more seldom pay; a long run earns a few more for each second
_NOISES = (0.5, 1.5, 0.2)  # tried in turn


class Order(NamedTuple):
    """An elimination order and its cost. `variables` is None if the heuristic gave up when that passed its bound."""

    cost: float
    variables: list[int] | None


def neighbours(scopes: Iterable[Collection[int]]) -> Graph:
    """The interaction graph of factors with these scopes. For a Bayesian network it is the moral graph."""
    graph: Graph = {}
    for scope in scopes:
        for variable in scope:
            if variable in graph:
                graph[variable].update(scope)
            else:
                graph[variable] = set(scope)
    return graph


def eliminate(graph: Graph, variable: int) -> set[int]:
    """Removes a variable from the graph and joins its neighbours by fill-in edges. Returns those neighbours."""
    clique = graph.pop(variable)
    clique.remove(variable)
    for other in clique:
        around = graph[other]
        around |= clique
        around.remove(variable)
    return clique


def min_weight(graph: Graph, sizes: Sequence[int], stages: Stages, bound: float = inf) -> Order:
    """The min-weight order: always the variable whose clique has the fewest entries. Uses up the graph."""
    size = sizes.__getitem__

    def weight(variable: int) -> float:
        clique = graph[variable]
        return prod(map(size, clique)) if len(clique) < _HUB else bound

    return greedy(stages, bound, weight, weight, partial(eliminate, graph))


def greedy(
    stages: Stages,
    bound: float,
    score: Callable[[int], float],
    entries: Callable[[int], float],
    remove: Callable[[int], Iterable[int]],
) -> Order:
    """Greedy elimination, the lowest `score` first. `remove` eliminates one, and says whose scores may have changed."""
    order, cost = [], 0.0
    for stage in stages:
        scores = {variable: score(variable) for variable in stage}
        heap = [(value, variable) for variable, value in scores.items()]
        heapify(heap)
        while scores:
            value, variable = heappop(heap)
            if scores.get(variable) != value:
                continue  # an outdated score
            cost += min(value if entries is score else entries(variable), bound)
            if cost >= bound:
                return Order(cost, None)
            order.append(variable)
            del scores[variable]
            for other in remove(variable):
                if other in scores and (value := score(other)) != scores[other]:
                    scores[other] = value
                    heappush(heap, (value, other))
    return Order(cost, order)


class MinFill:
    """One run of the min-fill heuristic: always the variable whose elimination adds the fewest fill-in edges.

    In weighted min-fill an edge counts as the product of the `weights` of its ends. Each variable's fill is kept up
    to date edge by edge. The graph is used up.
    """

    def __init__(self, graph: Graph, weights: Sequence[int]) -> None:
        self.graph, self.weights = graph, weights
        weight = weights.__getitem__
        self.fills = {}
        for variable, clique in graph.items():
            whole = sum(map(weight, clique))
            missing = [weights[other] * (whole - sum(map(weight, clique & graph[other]))) for other in clique]
            self.fills[variable] = sum(missing) // 2
        # Time is told by counting operations, so that a plan does not vary from one run to the next.
        self.seconds = _OPERATION_SECONDS * (100 + sum(map(len, graph.values())))

    def order(self, sizes: Sequence[int], stages: Stages, bound: float, noise: float = 0.0, seed: int = 0) -> Order:
        """The order, with each variable's score raised by a random share of up to `noise`."""
        graph, fills = self.graph, self.fills
        handicaps = {variable: 1 + noise * (hash((seed, variable)) % 1009) / 1009 for variable in graph}

        def score(variable: int) -> float:
            return (fills[variable] + len(graph[variable]) / 64) * handicaps[variable]  # ties go to the lower degree

        def entries(variable: int) -> float:
            return prod(map(sizes.__getitem__, graph[variable])) if self.seconds < _SEARCH_SECONDS else inf

        return greedy(stages, bound, score, entries, self._eliminate)

    def _eliminate(self, variable: int) -> set[int]:
        graph, weights, fills = self.graph, self.weights, self.fills
        weight = weights.__getitem__
        clique = graph.pop(variable)
        changed, operations = set(clique), 2 * len(clique)
        for a in clique - {variable}:
            around = graph[a]
            for b in clique - around:
                # The new edge a-b is no longer missing for their common neighbours, but each gains a neighbour.
                common = around & graph[b]
                edge = weights[a] * weights[b]
                for other in common:
                    fills[other] -= edge
                fills[a] += weights[b] * (sum(map(weight, around - common)) - weights[a])
                fills[b] += weights[a] * (sum(map(weight, graph[b] - common)) - weights[b])
                around.add(b)
                graph[b].add(a)
                changed |= common
                operations += 1 + len(around) // 8
        for other in clique - {variable}:
            fills[other] -= weights[variable] * sum(map(weight, graph[other] - clique))
            graph[other].remove(variable)
        self.seconds += _OPERATION_SECONDS * (operations + len(changed) // 2)
        return changed


def sweep(
    graph: Graph, sizes: Sequence[int], stages: Stages, bound: float, auxiliary: Mapping[int, tuple[int, ...]]
) -> Order:
    """The order of a sweep through the variables as numbered, each going once its neighbours have been passed.

    This suits grids, models over time, and many gates over the same parents, where greedy choices go astray. An
    auxiliary variable is passed with the last of its inputs. Uses up the graph.
    """
    rank = {variable: variable for variable in range(len(sizes))}
    for variable, inputs in auxiliary.items():
        rank[variable] = max([rank[each] for each in inputs], default=0)
    passed_at = {v: max([rank[other] for other in clique]) * len(sizes) + rank[v] for v, clique in graph.items()}

    def entries(variable: int) -> float:
        return prod(map(sizes.__getitem__, graph[variable]))

    return greedy(stages, bound, passed_at.__getitem__, entries, partial(eliminate, graph))


def improve(
    best: Order,
    graph: Graph,
    sizes: Sequence[int],
    stages: Stages,
    auxiliary: Mapping[int, tuple[int, ...]],
    seconds: Callable[[float], float],
) -> Order:
    """The cheapest of `best`, a sweep, and min-fill with random restarts (Kask and others, 2011).

    `seconds` predicts the run time from a cost. The search stops once it has taken as long as halving the cost would
    save, which is next to nothing where most of the time is the import of numpy; or once restarts have stopped gaining.
    """

    def fresh_graph() -> Graph:
        return {variable: set(clique) for variable, clique in graph.items()}

    def cheaper(found: Order) -> Order:
        return best if found.variables is None else found

    attempt_seconds = 2e-5 * len(graph)
    if seconds(best.cost) > 3 * attempt_seconds:
        best = cheaper(sweep(fresh_graph(), sizes, stages, best.cost, auxiliary))
    if seconds(best.cost) < 1.5 * attempt_seconds:
        return best
    spent, attempt, last_gain = 0.0, 0, 0
    while attempt == 0 or spent + attempt_seconds < min(_SEARCH_SECONDS, seconds(best.cost) - seconds(best.cost / 2)):
        if attempt >= 2 and best.cost > _HOPELESS:
            break
        if attempt > 2 * last_gain + _PATIENCE + 4 * seconds(best.cost):
            break
        # Attempts come in pairs, weighted and then plain. The first pair has no noise.
        pair, plain = divmod(attempt, 2)
        heuristic = MinFill(fresh_graph(), [1] * len(sizes) if plain else sizes)
        noise = _NOISES[(pair - 1) % len(_NOISES)] if pair else 0.0
        found = heuristic.order(sizes, stages, best.cost, noise, attempt)
        if found.cost < 0.9 * best.cost:
            last_gain = attempt
        best = cheaper(found)
        attempt_seconds = heuristic.seconds
        spent += attempt_seconds
        attempt += 1
    return best
