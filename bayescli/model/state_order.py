"""Guesses the order of states from their names. Only warnings and remedies rely on it, and never an answer."""

from __future__ import annotations

from collections.abc import Sequence

from bayescli.errors import listing
from bayescli.language import syntax
from bayescli.language.words import format_name, format_state
from bayescli.model.events import MIRRORED, RELATIONS
from bayescli.model.variables import Variable, state_values

# Common names of states by severity, from which `direction` guesses. Any other name counts as the middle degree.
_IN_ORDER = ("working", "works", "intact", "operational", "functional", "fine", "sound", "nominal", "green")
_OUT_OF_ORDER = ("failed", "failure", "fail", "broken", "faulty", "defective", "damaged", "dead", "red")
_DEGREES = (
    ("none", "no", "nil", "zero", "never", "absent", "negligible"),
    ("normal", "ok", "healthy", "safe", "low", "mild", "minor", "slight", "small", *_IN_ORDER),
    ("medium", "moderate"),
    ("high", "severe", "major", "serious", "large", *_OUT_OF_ORDER),
    ("critical", "extreme", "fatal", "catastrophic"),
)
_DEGREE = {word: degree for degree, words in enumerate(_DEGREES) for word in words}
_MIDDLE = 2


def direction(states: Sequence[str]) -> int:
    """1 if the names of states run from least to most, -1 if from most to least, and 0 if they do not say."""
    if values := state_values(states):
        rise = values[-1] - values[0]
    else:
        rise = _DEGREE.get(states[-1].lower(), _MIDDLE) - _DEGREE.get(states[0].lower(), _MIDDLE)
    return (rise > 0) - (rise < 0)


def range_remedy(variable: Variable, node: syntax.Comparison, position: int) -> str:
    """What to write for an inequality on unordered states. The variable is its operand at `position`."""
    remedy = f"name the states that you mean after `in`, between {{ }}; they are {listing(variable.states)}"
    if states := _states_in_range(variable, node, position):
        example = f"{format_name(variable.name)} in {{{', '.join(map(format_state, states))}}}"
        order = listing(_ascending(variable))
        caveat = "" if state_values(variable.states) else f"if they rise in the order {order}, "
        remedy = f"list the states: {caveat}write `{example}`"
    return remedy + "; or declare them from least to most, with `ordered: true`"


def _ascending(variable: Variable) -> tuple[str, ...]:
    return variable.states[::-1] if direction(variable.states) < 0 else variable.states


def _states_in_range(variable: Variable, node: syntax.Comparison, position: int) -> list[str]:
    """The states that an inequality seems to mean, or none. The variable is its operand at `position`."""
    values = state_values(variable.states)
    states = variable.states if values else _ascending(variable)
    ranks = dict(zip(states, values or range(len(states)), strict=True))
    bounds = [(node.operands[position + 1], node.relations[position])] if position < len(node.relations) else []
    if position:
        bounds.append((node.operands[position - 1], MIRRORED[node.relations[position - 1]]))
    for operand, relation in bounds:
        if not isinstance(operand, syntax.Word | syntax.Literal):
            return []
        if values and (number := state_values([operand.text])):
            bound = number[0]
        elif variable.true_state is None and (state := variable.find_state(operand.text)) is not None:
            bound = ranks[variable.states[state]]
        else:
            return []
        states = tuple(state for state in states if RELATIONS[relation](ranks[state], bound))
    return list(states)
