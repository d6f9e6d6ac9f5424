"""Events over a model's variables, in negation normal form: `not` is pushed down into the atoms."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache
from math import lcm
from typing import Any

from bayescli.language.words import format_name, format_state
from bayescli.model.variables import Binned, Variables
from bayescli.numeric import format_fraction, format_number
from bayescli.tuples import NamedTuple

RELATIONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "!=": operator.ne,
}
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}  # with the two sides swapped
_OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "=": "!=", "!=": "="}

Sizes = Mapping[int, int] | Sequence[int]  # each variable's number of states
Values = Mapping[int, Any] | Sequence[Any]  # each variable's state, or its number if it is continuous


class Is(NamedTuple):
    """A discrete variable is in one of these states."""

    variable: int
    states: frozenset[int]


class Threshold(NamedTuple):
    """A continuous variable against a number. The relation `=` occurs only as a whole finding or intervention."""

    variable: int
    relation: str
    bound: Fraction


class Junction(NamedTuple):
    """A conjunction of the parts if `is_and`, and otherwise a disjunction. With no parts they are true and false."""

    is_and: bool
    parts: tuple[Event, ...]


class WeightedSum(NamedTuple):
    """The weights of the parts that hold, added up, against a bound. `2*X + Y >= 3` has a part for each state."""

    parts: tuple[Event, ...]
    weights: tuple[Fraction, ...]
    relation: str
    bound: Fraction

    def in_whole_numbers(self) -> tuple[list[int], int]:
        """The weights and the bound, times their least common denominator."""
        scale = lcm(self.bound.denominator, *(weight.denominator for weight in self.weights))
        return [weight.numerator * (scale // weight.denominator) for weight in self.weights], int(self.bound * scale)


Event = Is | Threshold | Junction | WeightedSum
TRUE = Junction(True, ())
FALSE = Junction(False, ())


def junction(is_and: bool, events: Iterable[Event]) -> Event:
    """The conjunction or disjunction of events: flattened, and with true and false folded away."""
    parts: list[Event] = []
    for event in events:
        if not isinstance(event, Junction):
            parts.append(event)
        elif event.is_and == is_and:
            parts += event.parts
        elif event.parts:
            parts.append(event)
        else:
            return event
    return parts[0] if len(parts) == 1 else Junction(is_and, tuple(parts))


def conjunction(events: Iterable[Event]) -> Event:
    return junction(True, events)


def disjunction(events: Iterable[Event]) -> Event:
    return junction(False, events)


def conjuncts(event: Event) -> tuple[Event, ...]:
    """The parts of a conjunction, or else the event alone."""
    return event.parts if isinstance(event, Junction) and event.is_and else (event,)


def assignment(variables: Iterable[int], states: Iterable[int]) -> Event:
    """The event that each variable is in its state."""
    return conjunction((Is(v, frozenset((s,))) for v, s in zip(variables, states, strict=True)))


def negate(event: Event, sizes: Sizes) -> Event:
    """The complement of an event, by De Morgan's laws."""
    if isinstance(event, Is):
        return Is(event.variable, _other_states(event.states, sizes[event.variable]))
    if isinstance(event, Threshold | WeightedSum):
        return event._replace(relation=_OPPOSITES[event.relation])
    return Junction(not event.is_and, tuple([negate(part, sizes) for part in event.parts]))


@lru_cache(maxsize=4096)
def _other_states(states: frozenset[int], size: int) -> frozenset[int]:
    return frozenset(range(size)) - states


def atoms(event: Event) -> Iterator[Is | Threshold]:
    """The leaves of an event, from left to right."""
    if isinstance(event, Junction | WeightedSum):
        for part in event.parts:
            yield from atoms(part)
    else:
        yield event


def map_atoms(event: Event, change: Callable[[Is | Threshold], Event]) -> Event:
    """The event with each atom replaced, and with true and false folded away."""
    if isinstance(event, Junction):
        return junction(event.is_and, [map_atoms(part, change) for part in event.parts])
    if isinstance(event, WeightedSum):
        return event._replace(parts=tuple(map_atoms(part, change) for part in event.parts))
    return change(event)


def variables_in(*events: Event) -> list[int]:
    """The variables that events name, in the order of first mention."""
    return list(dict.fromkeys(atom.variable for event in events for atom in atoms(event)))


def holds(event: Event, values: Values) -> bool:
    """Whether an event is true, given a state or a number for each of its variables."""
    if isinstance(event, Is):
        return values[event.variable] in event.states
    if isinstance(event, Threshold):
        value = values[event.variable]
        return bool(RELATIONS[event.relation](value, float(event.bound) if isinstance(value, float) else event.bound))
    if isinstance(event, WeightedSum):
        total = sum(weight for part, weight in zip(event.parts, event.weights, strict=True) if holds(part, values))
        return bool(RELATIONS[event.relation](total, event.bound))
    return (all if event.is_and else any)(holds(part, values) for part in event.parts)


def format_event(event: Event, variables: Variables, separator: str = ", ") -> str:
    """An event in the query language."""
    if isinstance(event, Junction):
        if not event.parts:
            return "true" if event.is_and else "false"
        parts = [format_event(part, variables, " ^ ") for part in event.parts]
        bracketed = (
            f"({text})" if isinstance(p, Junction) else text for p, text in zip(event.parts, parts, strict=True)
        )
        return (separator if event.is_and else " v ").join(bracketed)
    if isinstance(event, WeightedSum):
        return _format_sum(event, variables)
    variable = variables[event.variable]
    name = format_name(variable.name)
    if isinstance(event, Threshold):
        gap = "" if event.relation == "=" else " "
        return f"{name}{gap}{event.relation}{gap}{format_number(event.bound, 17 if event.bound % 1 == 0 else 15)}"
    states = [format_state(variable.states[state]) for state in sorted(event.states)]
    if len(states) != 1:
        return f"{name} in {{{', '.join(states)}}}" if states else "false"
    if isinstance(variable.domain, Binned) and (comparison := variable.domain.as_range(min(event.states))):
        return f"{format_name(variable.name, in_event=False)} {comparison}"
    if variable.true_state is None:
        return f"{name}={states[0]}"
    return name if variable.true_state in event.states else f"~{name}"


def _format_sum(event: WeightedSum, variables: Variables) -> str:
    """The comparison that the event came from: a variable's coefficient is a state's weight over its value."""
    terms = {}
    for atom, weight in zip(atoms(event), event.weights, strict=True):
        assert isinstance(atom, Is)
        variable = variables[atom.variable]
        if not weight:
            continue
        coefficient = weight / (variable.values[min(atom.states)] if variable.values else 1)
        multiple = "" if abs(coefficient) == 1 else f"{format_fraction(abs(coefficient))}*"
        name = format_name(variable.name, in_event=False)
        terms[atom.variable] = f"{'-' if coefficient < 0 else '+'} {multiple}{name}"
    return f"{' '.join(terms.values()).removeprefix('+ ') or 0} {event.relation} {format_fraction(event.bound)}"
