"""Assignments in table order, and which satisfy an event: by truth table where they are few, and else by DPLL."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import product

from bayescli import limits
from bayescli.errors import LimitError
from bayescli.model.events import (
    FALSE,
    RELATIONS,
    TRUE,
    Event,
    Is,
    Junction,
    Sizes,
    Threshold,
    Values,
    WeightedSum,
    assignment,
    atoms,
    conjunction,
    conjuncts,
    format_event,
    junction,
    map_atoms,
)
from bayescli.model.variables import Variables


def assignments(variables: Sequence[int], sizes: Sizes) -> Iterator[tuple[int, ...]]:
    """Every assignment of states, the last variable changing fastest."""
    return product(*(range(sizes[variable]) for variable in variables))


def assignment_at(index: int, variables: Sequence[int], sizes: Sizes) -> list[int]:
    """The assignment at an index of `assignments`."""
    states = []
    for variable in reversed(variables):
        index, state = divmod(index, sizes[variable])
        states.append(state)
    return states[::-1]


def index_of(values: Values, variables: Sequence[int], sizes: Sizes) -> int:
    """The index in `assignments` of the assignment that `values` gives the variables."""
    index = 0
    for variable in variables:
        index = index * sizes[variable] + values[variable]
    return index


def format_configuration(index: int, variables: Sequence[int], declared: Variables) -> str:
    """The assignment at an index of `assignments`, in the query language. Empty if there are no variables."""
    states = assignment_at(index, variables, declared.sizes)
    return format_event(assignment(variables, states), declared) if variables else ""


class TruthTables:
    """Truth tables of discrete events over some variables, as bitsets: bit i is for assignment i of `assignments`."""

    def __init__(self, variables: Sequence[int], sizes: Sizes) -> None:
        self._axes = {}
        self.count = 1
        for variable in reversed(variables):
            self._axes[variable] = self.count, sizes[variable]
            self.count *= sizes[variable]
        self.everything = (1 << self.count) - 1

    def of(self, event: Event) -> int:
        """An event's truth table."""
        if isinstance(event, Is):
            return _atom_table(self.count, *self._axes[event.variable], event.states)
        if isinstance(event, WeightedSum):
            return self._of_sum(event)
        assert isinstance(event, Junction)
        bits = self.everything if event.is_and else 0
        for part in event.parts:
            bits = bits & self.of(part) if event.is_and else bits | self.of(part)
        return bits

    def _of_sum(self, event: WeightedSum) -> int:
        """Keeps a truth table for each partial sum."""
        sums = {Fraction(0): self.everything}
        for part, weight in zip(map(self.of, event.parts), event.weights, strict=True):
            before, sums = sums, {}
            for total, bits in before.items():
                for after, where in ((total, bits & ~part), (total + weight, bits & part)):
                    if where:
                        sums[after] = sums.get(after, 0) | where
            if len(sums) * self.count > 8 * limits.FILE_BYTES:
                raise LimitError("logic-size", "this sum takes too many values to check", "use rounder multiples")
        return sum(bits for total, bits in sums.items() if RELATIONS[event.relation](total, event.bound))

    def indices(self, event: Event) -> Iterable[int]:
        """The indices of the assignments in which an event holds, in order.

        A conjunction of atoms is expanded directly, in time that grows with the result and not with the table.
        """
        states: dict[int, frozenset[int]] = {}
        for part in conjuncts(event):
            if not isinstance(part, Is) or part.variable in states:
                return set_bits(self.of(event))
            states[part.variable] = part.states
        base, indices = 0, [0]
        for variable, (stride, size) in self._axes.items():
            allowed = states.get(variable, range(size))
            if len(allowed) == 1:
                base += min(allowed) * stride
            else:
                indices = [state * stride + index for state in sorted(allowed) for index in indices]
        return [base + index for index in indices]


def set_bits(bits: int) -> Iterator[int]:
    """The positions of the ones in a bitset, lowest first."""
    digits = bin(bits)[:1:-1]
    index = -1
    while (index := digits.find("1", index + 1)) >= 0:
        yield index


@lru_cache(maxsize=256)
def _atom_table(count: int, stride: int, size: int, states: frozenset[int]) -> int:
    """The truth table of one atom, whose variable changes state every `stride` of `count` assignments."""
    bits = sum(((1 << stride) - 1) << (state * stride) for state in states)
    width = stride * size
    while width < count:
        bits |= bits << width
        width *= 2
    return bits & ((1 << count) - 1)


class SatSolver:
    """DPLL search for an assignment that satisfies a discrete event. All the searches of one object share a budget."""

    def __init__(self) -> None:
        self._steps = 0

    def example(self, event: Event) -> dict[int, int] | None:
        """A partial assignment that makes the event true whatever the other variables are, or None if none does.

        Atoms that must hold narrow their variables' domains (unit propagation). When none is left, the search branches
        on the widest disjunction.
        """
        pending: list[tuple[Event, dict[int, frozenset[int]]]] = [(event, {})]
        while pending:
            event, domains = pending.pop()
            parts = conjuncts(self._simplify(event, domains))
            if not parts:
                return {variable: min(states) for variable, states in domains.items()}
            choices = [part for part in parts if not isinstance(part, Is | Threshold)]
            if len(choices) < len(parts):
                domains = dict(domains)
                for part in parts:
                    if isinstance(part, Is):
                        domains[part.variable] = part.states & domains.get(part.variable, part.states)
                if all(domains.values()):
                    pending.append((Junction(True, tuple(choices)), domains))
            else:
                widest = max(choices, key=lambda choice: len(choice.parts))
                rest = Junction(True, tuple(choice for choice in choices if choice is not widest))
                options = widest.parts if isinstance(widest, Junction) else _branches(widest)
                pending += [(Junction(True, (option, rest)), domains) for option in reversed(options)]
        return None

    def _simplify(self, event: Event, domains: Mapping[int, frozenset[int]]) -> Event:
        """The event with each atom that the domains decide replaced by true or false."""
        self._steps += 1
        if self._steps > limits.LOGIC_STEPS:
            message = f"checking these rows takes more than the limit of {limits.LOGIC_STEPS:,} steps"
            raise LimitError("logic-size", message, "split the gate into smaller ones, each a variable of its own")
        if isinstance(event, Junction):
            return junction(event.is_and, (self._simplify(part, domains) for part in event.parts))
        if isinstance(event, WeightedSum):
            return simplify_sum(event._replace(parts=tuple(self._simplify(part, domains) for part in event.parts)))
        assert isinstance(event, Is)
        domain = domains.get(event.variable)
        if domain is None:
            return event if event.states else FALSE
        if domain <= event.states:
            return TRUE
        return FALSE if domain.isdisjoint(event.states) else event


def _branches(event: Event) -> list[Event]:
    """A sum, with each state that its first variable may still have."""
    assert isinstance(event, WeightedSum)
    states = list(atoms(event))
    return [Junction(True, (state, event)) for state in states if state.variable == states[0].variable]


def simplify_sum(event: Event) -> Event:
    """The sum without its parts that are true or false; or true or false itself, if the rest cannot change that."""
    assert isinstance(event, WeightedSum)
    terms = list(zip(event.parts, event.weights, strict=True))
    bound = event.bound - sum(weight for part, weight in terms if part == TRUE)
    terms = [(part, weight) for part, weight in terms if isinstance(part, Is)]
    low, high = sum(weight for _, weight in terms if weight < 0), sum(weight for _, weight in terms if weight > 0)
    outcomes = {RELATIONS[event.relation](total, bound) for total in (low, high, min(max(bound, low), high))}
    if len(outcomes) == 1:
        return TRUE if outcomes.pop() else FALSE
    return WeightedSum(tuple(part for part, _ in terms), tuple(weight for _, weight in terms), event.relation, bound)


class ThresholdCells:
    """Makes events on continuous variables discrete, by cutting each variable's line at the bounds that they name.

    With n bounds a variable has 2n + 1 cells: the odd ones are the bounds, and the even ones lie around them.
    """

    def __init__(self, events: Sequence[Event]) -> None:
        bounds: dict[int, set[Fraction]] = {}
        for event in events:
            for atom in atoms(event):
                if isinstance(atom, Threshold):
                    bounds.setdefault(atom.variable, set()).add(atom.bound)
        self.bounds = {variable: sorted(values) for variable, values in bounds.items()}
        self._points = {v: {bound: 2 * n + 1 for n, bound in enumerate(self.bounds[v])} for v in bounds}
        self.sizes = {variable: 2 * len(values) + 1 for variable, values in bounds.items()}

    def discrete(self, event: Event) -> Event:
        """The event with each threshold replaced by the set of cells in which it holds."""
        return map_atoms(event, self._discrete_atom)

    def _discrete_atom(self, event: Is | Threshold) -> Is:
        if isinstance(event, Is):
            return event
        point = self._points[event.variable][event.bound]
        cells = range(self.sizes[event.variable])
        return Is(event.variable, frozenset(cell for cell in cells if RELATIONS[event.relation](cell, point)))

    def event(self, variable: int, cell: int) -> Event:
        """The event that a variable, continuous or not, is in a cell or state."""
        if variable not in self.bounds:
            return Is(variable, frozenset((cell,)))
        bounds, index = self.bounds[variable], cell // 2
        if cell % 2:
            return Threshold(variable, "=", bounds[index])
        above = [Threshold(variable, ">", bound) for bound in bounds[max(index - 1, 0) : index]]
        return conjunction(above + [Threshold(variable, "<", bound) for bound in bounds[index : index + 1]])
