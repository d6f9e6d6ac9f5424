"""What the arcs of a directed acyclic graph say of independence: d-separation, and Markov blankets and boundaries.

A path is *open* if no chain or fork on it is given, and each collider on it is given or has a descendant that is.
Two sets of nodes are d-separated if no open path joins them.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice

from bayescli.graph import Graph, ancestors, neighbours, reverse
from bayescli.tuples import NamedTuple


class BlockedPath(NamedTuple):
    """A path, the first node that blocks it, and whether that is a "chain", a "fork" or a "collider"."""

    path: tuple[int, ...]
    node: int
    kind: str


class _Visit(NamedTuple):
    node: int
    from_parent: bool


def d_connected(parents: Graph, xs: Iterable[int], given: Iterable[int] = (), children: Graph = ()) -> set[int]:
    """The nodes that Bayes-ball visits from `xs`. Those of them that are given are the requisite observations.

    A caller with many questions about one graph can save time by passing its `children`.
    """
    return {visit.node for visit in _bayes_ball(parents, children or reverse(parents), xs, set(given))}


def open_path(
    parents: Graph, xs: Iterable[int], ys: Iterable[int], given: Iterable[int] = ()
) -> tuple[int, ...] | None:
    """A shortest open path from `xs` to `ys`, by Bayes-ball; or None if they are d-separated."""
    observed = set(given)
    goals = set(ys) - observed
    came_from = _bayes_ball(parents, reverse(parents), xs, observed)
    visit = next((visit for visit in came_from if visit.node in goals), None)
    path = []
    while visit:
        path.append(visit.node)
        visit = came_from[visit]
    return tuple(reversed(path)) or None


def _bayes_ball(parents: Graph, children: Graph, xs: Iterable[int], given: set[int]) -> dict[_Visit, _Visit | None]:
    """Bayes-ball, breadth first: every visit that the ball makes from `xs`, nearest first, with the visit before it.

    This is algorithm 3.1 of Koller and Friedman (2009). The ball bounces at a collider with a given descendant, where
    that of Shachter (1998) would go down to the descendant and back, so the visits trace paths that repeat no node.
    """
    open_colliders = ancestors(parents, given)
    came_from: dict[_Visit, _Visit | None] = {_Visit(x, from_parent=False): None for x in xs if x not in given}
    queue = list(came_from)
    for visit in queue:
        node, onward = visit.node, []
        # The ball passes through a chain or a fork that is not given, and bounces back from an open collider.
        if node not in given:
            onward += [_Visit(child, from_parent=True) for child in children[node]]
        is_collider = visit.from_parent  # if the ball goes on to another parent
        if (is_collider and node in open_colliders) or (not is_collider and node not in given):
            onward += [_Visit(parent, from_parent=False) for parent in parents[node]]
        for step in onward:
            if step not in came_from:
                came_from[step] = visit
                queue.append(step)
    return came_from


def blocked_paths(
    parents: Graph, xs: Collection[int], ys: Collection[int], given: Collection[int] = (), most: int = 8
) -> tuple[list[BlockedPath], bool]:
    """Up to `most` paths between d-separated sets with what blocks each, shortest first; and whether those are all."""
    observed = set(given)
    open_colliders = ancestors(parents, observed)
    paths, found = list(islice(_simple_paths(parents, set(xs) - observed, set(ys) - observed), most + 1)), []
    for path in sorted(paths[:most], key=len):
        for node, kind in junctions(parents, path):
            if (node not in open_colliders) if kind == "collider" else (node in observed):
                found.append(BlockedPath(path, node, kind))
                break
    return found, len(paths) <= most


def junctions(parents: Graph, path: Sequence[int]) -> Iterator[tuple[int, str]]:
    """Each inner node of a path, and whether its two arcs make it a "fork", a "chain" or a "collider"."""
    for before, node, after in zip(path, path[1:], path[2:], strict=False):
        arrowheads = sum(other in parents[node] for other in (before, after))
        yield node, ("fork", "chain", "collider")[arrowheads]


def _simple_paths(parents: Graph, xs: set[int], ys: set[int]) -> Iterator[tuple[int, ...]]:
    """The paths that touch each set only at an end, by a depth-first search that heads for `ys` first.

    A node that led nowhere stays barred until the search backs out of a node that did lead somewhere, as in Johnson's
    algorithm for circuits (1975). So each path takes about one walk of the graph.
    """
    around = neighbours(parents)
    # Breadth first from `ys`, to rank the choices and leave out the nodes that cannot reach them.
    distances, queue = dict.fromkeys(ys, 0), sorted(ys)
    for node in queue:
        if node not in xs:
            fresh = [other for other in around[node] if other not in distances]
            distances.update(dict.fromkeys(fresh, distances[node] + 1))
            queue += fresh
    path: dict[int, None] = {}  # an ordered set
    choices = [iter(sorted(xs & distances.keys(), key=distances.__getitem__))]  # untried nodes, at each depth
    dead_ends: set[int] = set()
    fruitful = 0  # how many of the path's first nodes have led to `ys`
    while choices:
        following = next(choices[-1], None)
        if following is None:
            choices.pop()
            if len(path) > fruitful:
                dead_ends.add(path.popitem()[0])
            elif path:
                path.popitem()
                fruitful = len(path)
                dead_ends.clear()
        elif following in ys:
            fruitful = len(path)
            yield (*path, following)
        elif following not in dead_ends:
            path[following] = None
            onward = [other for other in around[following] if other not in path and other not in xs]
            choices.append(iter(sorted(distances.keys() & onward, key=distances.__getitem__)))


def markov_blanket(parents: Graph, node: int) -> dict[int, str]:
    """The Markov blanket in the nodes' order, each as a "parent", a "child" or a "co-parent" (of a child)."""
    children = [child for child, family in enumerate(parents) if node in family]
    roles = {other: "co-parent" for child in children for other in parents[child] if other != node}
    roles |= dict.fromkeys(children, "child") | dict.fromkeys(parents[node], "parent")
    return dict(sorted(roles.items()))


def markov_boundaries(parents: Graph, order: Iterable[int]) -> Iterator[tuple[set[int], bool]]:
    """For each node, its Markov boundary among the earlier ones; and whether its CPD is its distribution given them.

    The boundary is the smallest set of earlier nodes that d-separates it from the other earlier ones. Its CPD serves
    if its parents come before it and no descendant does. The search keeps to the moral graph of the ancestors so far,
    and stops at earlier nodes. It ends once it has the whole frontier, the earlier nodes that are next to later ones.
    So an order that follows the arcs takes linear time, and so does one that goes back along a chain.
    """
    earlier: set[int] = set()
    ancestral: set[int] = set()
    children: list[list[int]] = [[] for _ in parents]  # within the ancestral graph
    unfinished: list[list[set[int]]] = [[] for _ in parents]  # each node's families that may have a later member
    frontier: set[int] = set()
    for node in order:
        keeps_cpd = node not in ancestral and earlier.issuperset(parents[node])
        # Add the node and its ancestors to the ancestral graph.
        queue = [node]
        for ancestor in queue:
            if ancestor not in ancestral:
                ancestral.add(ancestor)
                queue += parents[ancestor]
                for parent in parents[ancestor]:
                    children[parent].append(ancestor)
                family = {ancestor, *parents[ancestor]}
                frontier |= family & earlier
                for member in family:
                    unfinished[member].append(family)
        boundary: set[int] = set()
        # Search its moral graph, where a node's neighbours are its own family and those of its children.
        reached, queue = {node}, [node]
        for inner in queue:
            if len(boundary) == len(frontier):
                break
            for child in (inner, *children[inner]):
                fresh = {child, *parents[child]} - reached
                reached |= fresh
                boundary |= fresh & earlier
                queue += fresh - earlier
        yield boundary, keeps_cpd
        earlier.add(node)
        frontier.add(node)
        for member in (node, *boundary):
            families = unfinished[member]
            while families and families[-1] <= earlier:
                families.pop()
            if not families:
                frontier.remove(member)
