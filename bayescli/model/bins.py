"""Numbers against a binned variable: the bin that a value picks, and the bins that a range covers."""

from __future__ import annotations

from bayescli.errors import InputError, listing
from bayescli.language.words import format_name
from bayescli.model.events import RELATIONS
from bayescli.model.variables import Binned, format_edge


def bin_of(name: str, domain: Binned, value: float, start: int = 0, end: int = 0) -> int:
    """The state that a number is in. One outside them all is an error at the offsets `start` to `end`."""
    for state in domain.search_order():
        low, high = domain.spans[state]
        if low <= value <= high:
            return state
    message = f"{format_edge(value)} is outside the bins of `{name}`"
    raise InputError("range", message, f"give it {domain.extent()}", start, end)


def bins_in_range(name: str, domain: Binned, relation: str, bound: float, start: int, end: int) -> frozenset[int]:
    """The states in which `variable relation bound` holds. A range that cuts a bin has no probability, and is refused.

    A bin includes its lower edge, unless another bin is that one point, so `X > edge` cuts it.
    """
    holds, points = RELATIONS[relation], {low for low, high in domain.spans if low == high}
    states = set()
    for state, (low, high) in enumerate(domain.spans):
        if low == high:
            inside = holds(low, bound)
        elif low < bound < high or (bound == low and low not in points and relation in (">", "<=")):
            message = f"`{format_name(name)} {relation} {format_edge(bound)}` cuts the bin `{domain.states[state]}`"
            raise InputError("range", message, _remedy(name, domain, relation, bound), start, end)
        else:
            inside = (bound <= low) == (">" in relation)
        if inside:
            states.add(state)
    return frozenset(states)


def _remedy(name: str, domain: Binned, relation: str, bound: float) -> str:
    if bound in domain.edges:
        meant = f"{format_name(name)} {'>=' if '>' in relation else '<'} {format_edge(bound)}"
        return f"a bin includes its lower edge, so write `{meant}`"
    edges = listing(map(format_edge, domain.edges))
    return f"ask about whole bins, whose edges are {edges}; or make {format_edge(bound)} an edge, in `bins` or --bins"
