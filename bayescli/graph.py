"""Algorithms on a directed graph, given as each node's parents. None of them recurses."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence

Graph = Sequence[Sequence[int]]


def reverse(graph: Graph) -> list[list[int]]:
    """Each node's children."""
    children: list[list[int]] = [[] for _ in graph]
    for child, parents in enumerate(graph):
        for parent in parents:
            children[parent].append(child)
    return children


def ancestors(graph: Graph, nodes: Iterable[int]) -> set[int]:
    """The nodes and their ancestors; on a reversed graph, their descendants."""
    found = set(nodes)
    pending = list(found)
    for node in pending:
        for parent in graph[node]:
            if parent not in found:
                found.add(parent)
                pending.append(parent)
    return found


def neighbours(graph: Graph) -> list[list[int]]:
    """Each node's parents and children."""
    return [[*above, *below] for above, below in zip(graph, reverse(graph), strict=True)]


def connected_components(graph: Graph) -> dict[int, int]:
    """The weakly connected components: for each node, the lowest-numbered node of its component."""
    around = neighbours(graph)
    firsts: dict[int, int] = {}
    for node in range(len(graph)):
        if node not in firsts:
            firsts.update(dict.fromkeys(ancestors(around, (node,)), node))
    return firsts


def connected_groups(scopes: Sequence[Iterable[Hashable]]) -> list[list[int]]:
    """The connected components of a hypergraph: the indices of the scopes, grouped where they share a member.

    Each group is in ascending order, and the groups are in the order of their first scopes.
    """
    first_holder: dict[Hashable, int] = {}
    ties = [[first_holder.setdefault(member, index) for member in scope] for index, scope in enumerate(scopes)]
    firsts = connected_components(ties)
    groups: dict[int, list[int]] = {}
    for index in range(len(scopes)):
        groups.setdefault(firsts[index], []).append(index)
    return list(groups.values())


def topological_sort(graph: Graph) -> tuple[list[int], list[list[int]]]:
    """Topological sort by depth-first search: the nodes with parents first, and the cycles that prevent that.

    Ties keep the nodes' own order. The cycles share no node, and each is listed along its arcs.
    """
    order: list[int] = []
    cycles: list[list[int]] = []
    depths: dict[int, int] = {}  # of the nodes on the path; -1 once done
    in_cycle: set[int] = set()
    for root in range(len(graph)):
        if root in depths:
            continue
        depths[root] = 0
        path, unvisited = [root], [iter(graph[root])]
        while path:
            for parent in unvisited[-1]:
                depth = depths.get(parent)
                if depth is None:
                    depths[parent] = len(path)
                    path.append(parent)
                    unvisited.append(iter(graph[parent]))
                    break
                if depth >= 0 and path[-1] not in in_cycle and in_cycle.isdisjoint(path[depth:]):
                    cycles.append([parent, *path[:depth:-1]])
                    in_cycle.update(cycles[-1])
            else:
                unvisited.pop()
                depths[path[-1]] = -1
                order.append(path.pop())
    return order, cycles


def reversible_arcs(graph: Graph) -> set[tuple[int, int]]:
    """Chickering's (1995) labelling: the arcs, as (parent, child), that some Markov equivalent graph has reversed."""
    order, _ = topological_sort(graph)
    positions = {node: position for position, node in enumerate(order)}
    reversible: set[tuple[int, int]] = set()
    for child in order:
        if parents := set(graph[child]):
            last = max(parents, key=positions.__getitem__)
            compelled = {each for each in graph[last] if (each, last) not in reversible}
            if compelled <= parents <= {last, *graph[last]}:
                reversible.update((parent, child) for parent in parents - compelled)
    return reversible
