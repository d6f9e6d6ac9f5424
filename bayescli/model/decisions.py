"""What the arcs of an influence diagram say of its decisions: their order, and what is known at each."""

from collections.abc import Collection, Iterable

from bayescli import graph
from bayescli.dseparation import d_connected
from bayescli.errors import InputError
from bayescli.model.network import Definition, Parents


def decisions_in_order(diagram: Definition) -> list[int]:
    """The decisions, each after those from which a path leads to it."""
    return [variable for variable in diagram.topological_order() if diagram.variables[variable].role == "decision"]


def first_reached(arcs: graph.Graph, groups: Iterable[Iterable[int]]) -> dict[int, int]:
    """For each node that the arcs lead to from some groups of nodes, the index of the first such group."""
    found: dict[int, int] = {}
    for index, group in enumerate(groups):
        pending = list(group)
        for node in pending:
            if node not in found:
                found[node] = index
                pending += arcs[node]
    return found


def without_forgetting(diagram: Definition) -> list[Parents]:
    """The parents of each variable, where a decision also has every earlier decision and all that those knew."""
    parents, decisions = list(diagram.parents), set(diagram.variables.with_role("decision"))
    for decision in decisions:
        made = graph.ancestors(diagram.parents, [decision]) & decisions
        parents[decision] = tuple(sorted(made.union(*(diagram.parents[earlier] for earlier in made)) - {decision}))
    return parents


def require_order(diagram: Definition, parents: graph.Graph, known: Collection[int] = ()) -> None:
    """Refuses two decisions that no path orders, unless the order cannot matter.

    It cannot if both are made on the same observations, or if all that one would learn from the other is d-separated
    from its utilities. `parents` is the diagram's graph, perhaps with more nodes, and `known` is known from the start.
    """
    variables, decisions, children = diagram.variables, decisions_in_order(diagram), graph.reverse(parents)
    leads_to = first_reached(parents, ([decision] for decision in decisions))
    if all(turn in map(leads_to.get, children[earlier]) for turn, earlier in enumerate(decisions[:-1], 1)):
        return
    remembered, utilities = without_forgetting(diagram), set(variables.with_role("utility"))
    seen = {decision: {decision, *remembered[decision], *known} for decision in decisions}
    observers = graph.reverse([list(seen.get(variable, ())) for variable in range(len(parents))])
    for first in (decision for decision in decisions if decision not in known):
        bearing = d_connected(parents, graph.ancestors(children, [first]) & utilities, seen[first], children)
        for second in sorted({each for variable in bearing - seen[first] for each in observers[variable]}):
            if first not in seen[second] and not (seen[first] ^ seen[second]).issubset(decisions):
                one, other = (variables[each].name for each in decisions if each in (first, second))
                message = f"the arcs do not say whether `{one}` or `{other}` is decided first, and that could matter"
                remedy = f"add the arc `{one} -> {other}`, or `{other} -> {one}`"
                raise InputError("decision-order", message, remedy)
