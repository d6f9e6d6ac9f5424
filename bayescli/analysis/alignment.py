"""Two versions of a model, put on one numbering of variables and states."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from bayescli.model.cpds import Linear, Logistic, Normal, Outcome
from bayescli.model.events import Event, Is, Junction, Threshold, map_atoms
from bayescli.model.network import Definition
from bayescli.model.variables import Variables
from bayescli.numeric import Number
from bayescli.tuples import NamedTuple


class Change(NamedTuple):
    """One difference between the versions. `old` and `new` are None where the item is not in that one."""

    kind: str
    item: str
    old: str | Number | None
    new: str | Number | None

    @property
    def action(self) -> str:
        """Whether the item was "added", "removed" or "changed"."""
        if self.old is None:
            return "added"
        return "removed" if self.new is None else "changed"


class Version(NamedTuple):
    """A network, with the shared number of each of its variables, and of each of their states."""

    network: Definition
    shared: Variables
    indices: Sequence[int]
    states: Sequence[Sequence[int]]

    def event(self, event: Event) -> Event:
        """The event in the shared numbering."""

        def renumbered(atom: Is | Threshold) -> Event:
            if isinstance(atom, Is):
                atom = atom._replace(states=frozenset(self.states[atom.variable][state] for state in atom.states))
            return atom._replace(variable=self.indices[atom.variable])

        return map_atoms(event, renumbered)

    def outcome(self, variable: int, outcome: Outcome) -> Outcome:
        """The outcome in the shared numbering. A state that this version lacks has probability 0."""
        if isinstance(outcome, Normal):
            return Normal(self._linear(outcome.mean), outcome.variance)
        if isinstance(outcome, Logistic):
            return Logistic(self._linear(outcome.score))
        if self.network.variables[variable].role == "utility":
            return outcome
        row = [0.0] * self.shared.sizes[self.indices[variable]]
        for state, p in zip(self.states[variable], outcome, strict=True):
            row[state] = p
        return tuple(row)

    def _linear(self, linear: Linear) -> Linear:
        return linear._replace(weights=tuple(sorted((self.indices[v], w) for v, w in linear.weights if w)))


def align(old: Definition, new: Definition) -> tuple[Version, Version]:
    """The shared numbering is the new one, followed by what only the old version has.

    Boolean states match by their truth. A variable is another if it turns continuous or discrete, or changes its role.
    """
    shared, indices, states = list(new.variables), [], []
    for variable in old.variables:
        index = new.variables.names.exact.get(variable.name)
        if index is None or (shared[index].continuous, shared[index].role) != (variable.continuous, variable.role):
            index = len(shared)
            shared.append(variable)
        names, partner = variable.states, shared[index]
        if variable.true_state is not None and partner.true_state is not None:
            names = partner.states if variable.true_state == partner.true_state else partner.states[::-1]
        merged = {name: state for state, name in enumerate(dict.fromkeys([*partner.states, *names]))}
        shared[index] = partner if tuple(merged) == partner.states else partner.replace(domain=tuple(merged))
        indices.append(index)
        states.append([merged[name] for name in names])
    variables = Variables(shared)
    same = [range(size) for size in new.variables.sizes]
    return Version(old, variables, indices, states), Version(new, variables, range(len(same)), same)


def canonical(event: Event) -> Hashable:
    """Equal for events that differ only in the order of their parts."""
    return (event.is_and, frozenset(map(canonical, event.parts))) if isinstance(event, Junction) else event
