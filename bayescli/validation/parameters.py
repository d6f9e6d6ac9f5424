"""Reads a file's parameters, each of which may be defined by others."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction

from bayescli import graph
from bayescli.errors import InputError, Source, suggest
from bayescli.language.arithmetic import leaves
from bayescli.language.parser import parse_expression
from bayescli.language.syntax import Word
from bayescli.model.binding import Scope
from bayescli.model.names import Names
from bayescli.model.variables import TRUTH, Variables
from bayescli.validation.draft import Draft, problem


def expressions_of(draft: Draft, settings: Mapping[str, str]) -> dict[str, str]:
    """Each parameter's expression: its setting if it has one, and else the file's."""
    expressions, names = dict(draft.parameters), list(draft.parameters)
    lookup = Names(names)
    for name, text in settings.items():
        if (index := lookup.find(name)) is None:
            draft.problems.raise_errors()
            remedy = suggest(name, names, "parameters")
            raise InputError("unknown-parameter", f"{draft.source.name} has no parameter `{name}` to set", remedy)
        expressions[names[index]] = text
    return expressions


def evaluate(expressions: Mapping[str, str], draft: Draft, variables: Variables, exact: bool) -> dict[str, Fraction]:
    """The parameters' values, found in topological order. One that is faulty is lost, with those that use it."""
    problems, names, lookup = draft.problems, list(expressions), Names(expressions)
    values: dict[str, Fraction] = {}
    scope = Scope(variables, values, exact=exact)

    def value(text: str) -> Fraction:
        return scope.number(parse_expression(text))

    inputs = [problems.parse(text, lambda text: _inputs(text, lookup)) or [] for text in expressions.values()]
    order, cycles = graph.topological_sort(inputs)
    for cycle in cycles:
        path = " -> ".join(names[index] for index in [*cycle, cycle[0]])
        problems.report("cycle", f"parameters depend on each other: {path}", "give one a number", names[cycle[0]])
        problems.lost_names.update(names[index] for index in cycle)
    taken = {word for variable in variables for word in (variable.name, *variable.states)}
    for index in order:
        name, text = names[index], expressions[names[index]]
        problems.attempt(name, _check_name, name, taken)
        if any(names[other] in problems.lost_names for other in inputs[index]):
            problems.lost_names.add(name)
        elif text is not draft.parameters[name]:
            try:
                values[name] = value(text)
            except InputError as error:  # a fault in a setting is not the file's, and is shown in its own text
                raise error.within(Source(text)) from None
        elif (result := problems.attempt(name, problems.inside, text, value)) is not None:
            values[name] = result
        else:
            problems.lost_names.add(name)
    return {str(name): values[name] for name in names if name in values}


def _inputs(text: str, parameters: Names) -> list[int]:
    """The parameters that an expression names."""
    try:
        found = [parameters.find(leaf.text) for leaf in leaves(parse_expression(text)) if isinstance(leaf, Word)]
    except InputError:  # it is reported when the value is worked out
        return []
    return [index for index in found if index is not None]


def _check_name(name: str, taken: set[str]) -> None:
    if name in taken or (len(name) > 1 and name.lower() in TRUTH):
        clash = "the name of a variable or a state" if name in taken else "a spelling of true or false"
        raise problem("parameter-name", f"the parameter `{name}` is also {clash}", "rename the parameter", name)
    if not name.isidentifier():
        remedy = "use letters, digits and _, starting with a letter"
        raise problem("parameter-name", f"`{name}` cannot be used in arithmetic", remedy, name)
