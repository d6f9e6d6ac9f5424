"""What a word means in an event when it is no variable's name: a bare state, `+r` or `-r`, or an initial."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from bayescli.errors import InputError, listing
from bayescli.language.syntax import Atom, Connective, Word
from bayescli.language.words import COMPLEMENTS, format_name, format_state, split_step
from bayescli.model.names import fold_name
from bayescli.model.variables import Variables
from bayescli.tuples import NamedTuple


class Reading(NamedTuple):
    """A variable, and the state that the word gives it, if any."""

    variable: int
    state: int | None = None


def read_shorthand(word: Word, variables: Variables, among: Sequence[int] | None, initials: bool) -> Reading | None:
    """The one reading of a word, or None if it has none. A word with several is refused, with each spelt out.

    A bare state is looked for `among` some variables, as a row's key names parents. If that is None it is looked for in
    all, and must not be a number.
    """
    text = word.text.replace("−", "-")
    owners = range(len(variables)) if among is None else among
    readings = [] if among is None and text.removeprefix("-")[:1].isdigit() else _bare_states(text, variables, owners)
    if text[:1] in ("+", "-") and not readings:
        return _signed(text, word, variables, initials)
    if among is None and readings and variables[readings[0].variable].true_state is not None:
        # Every Boolean variable answers to `yes` and `no`, whatever its own states are called.
        readings = [Reading(v, state) for v in owners if (state := variables[v].find_state(text)) is not None]
    if initials and (started := with_initial(word, variables)):
        # `T` and `F` are states of every Boolean variable in many tables, and so name none of them.
        if len(readings) > 1 and all(variables[reading.variable].true_state is not None for reading in readings):
            readings = []
        readings += map(Reading, started)
    return only_reading(word, readings, variables)


def with_initial(word: Word, variables: Variables) -> list[int]:
    """The variables whose names start with a word, if it is a single letter. A letter never stands for a step."""
    if len(word.text) != 1 or not word.text.isalpha() or word.quoted:
        return []
    started = [index for index, variable in enumerate(variables) if fold_name(variable.name[0]) == fold_name(word.text)]
    return [] if len(started) == 1 and split_step(variables[started[0]].name)[1] else started


def only_reading(word: Word, readings: Sequence[Reading], variables: Variables) -> Reading | None:
    """The reading, if there is one. Several are refused."""
    if len(readings) < 2:
        return readings[0] if readings else None
    spelt = []
    for index, state in readings:
        variable = variables[index]
        suffix = "" if state is None else f"={format_state(variable.states[state])}"
        spelt.append(f"`{format_name(variable.name)}{suffix}`")
    message = f"`{word.text}` could be any of {listing(spelt)}"
    raise InputError("ambiguous", message, "write the one that you mean in full", word.start, word.end)


def refuse_two_readings(node: Connective, variables: Variables) -> None:
    """Refuses `~AB`, whose sign could be one letter's, and `not guilty` or `cold or flu` where that is also a state."""
    words = [(part.states or (part.name,))[-1] for part in node.parts if isinstance(part, Atom)]
    first = words[0]
    if node.operator in ("not", "^c") and (first.start == node.start or first.end == node.end):
        refuse_negated_product(first._replace(text=first.text.rstrip("".join(COMPLEMENTS))), variables)
    for pair in pairwise(node.parts):
        if isinstance(pair[1], Atom) and pair[1].raised:  # as in `AB^C` and `A^CB`
            for word in (part.name for part in pair if isinstance(part, Atom)):
                refuse_negated_product(word, variables)
    phrase, start = f" {node.operator} ".join(word.text for word in words), first.start
    if node.operator == "not":
        phrase, start = f"not {phrase}", node.start
    if len(phrase) != node.end - start or len(words) < len(node.parts):  # it has signs, brackets or quotes
        return
    for index, _ in _bare_states(phrase, variables, range(len(variables))):
        variable = variables[index]
        if len(variable.states) > 2 or variable.find_state(first.text) is None:
            signs = phrase.replace("not ", "~").replace(" or ", " v ").replace(" and ", " ^ ")
            message = f"`{phrase}` could be one state of `{variable.name}`, or use the word `{node.operator}` as a sign"
            remedy = f"write `{format_state(phrase)}` for the state, or else `{signs}`"
            raise InputError("ambiguous", message, remedy, start, node.end)


def refuse_negated_product(word: Word, variables: Variables) -> None:
    """Refuses a sign for not beside letters that are run together."""
    if variables.names.find(word.text) is None and (letters := variables.run_together(word.text)):
        message = f"the sign for not could belong to one letter of `{word.text}`, or to all"
        remedy = f"write `{', '.join(letters)}` with `~` before the letter, or `~({word.text})` for all"
        raise InputError("ambiguous", message, remedy, word.start, word.end)


def _bare_states(text: str, variables: Variables, owners: Sequence[int]) -> list[Reading]:
    """The states of that name; or if there are none, of that name in any letter case."""
    found = [Reading(owner, variables[owner].domain.names.find(text)) for owner in owners]
    found = [reading for reading in found if reading.state is not None]
    return [reading for reading in found if text in variables[reading.variable].states] or found


def _signed(text: str, word: Word, variables: Variables, initials: bool) -> Reading | None:
    """`+r` and `-r`, for a Boolean variable R."""
    named = variables.names.find(text[1:])
    started = with_initial(word._replace(text=text[1:]), variables) if initials else []
    reading = only_reading(word, list(map(Reading, started if named is None else [named])), variables)
    if reading is None or (true := variables[reading.variable].true_state) is None:
        return None
    return Reading(reading.variable, true if text[0] == "+" else 1 - true)
