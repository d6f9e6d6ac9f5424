"""Warnings about what a valid model says and its author is unlikely to have meant."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from bayescli.errors import Diagnostic
from bayescli.language import syntax
from bayescli.language.arithmetic import leaves
from bayescli.language.parser import CARET_C, parse_event, parse_expression, parse_fact
from bayescli.model.binding import Scope
from bayescli.model.cpds import Logistic, Normal, Rows
from bayescli.model.dynamic import Dynamic
from bayescli.model.events import variables_in
from bayescli.model.network import Definition, Facts, Network
from bayescli.validation.draft import placed, span
from bayescli.validation.typed import parameters_in, typed_rows


def slips(network: Definition, with_settings: bool = False) -> list[Diagnostic]:
    """Warnings of idle arcs, loose commas and unused parameters, in the file's order.

    A setting can leave a parameter unused, so `with_settings` those are not looked for.
    """
    parts = [network, network.transition, network.initial] if isinstance(network, Dynamic) else [network]
    found = [warning for part in parts for warning in (*_idle_arcs(part), *_loose_commas(part))]
    if not with_settings:
        found += _unused_parameters(network)
    return sorted(dict.fromkeys(found), key=lambda warning: warning.start)


def second_readings(network: Definition) -> list[Diagnostic]:
    """Warnings of what a question would refuse, and format 1 gives a meaning: `A^c` beside C, and `X=Y` beside Y."""
    scope, found = Scope(network.variables, network.parameters), []
    message = "`^c` here means `and C`, since there is such a variable, and not the complement"
    remedy = "write `A ^ C`, with spaces, for both; or `~A` for the complement"
    for text in (*_keys(network), *_statements(network)):
        if scope.variables.names.find("c") is not None and re.search(CARET_C, text):
            found.append(_warning(network, "complement", message, remedy, text))
        for name, letter in re.findall(r"(\w+)\s*!?=\s*([A-Za-z])\b", text):
            index = scope.variables.names.find(name)
            if index is not None and (doubt := scope.truth_or_variable(index, syntax.Word(letter, 0, 0))):
                found.append(_warning(network, "state-or-variable", f"{doubt[0]}; the state is taken", doubt[1], text))
    return list(dict.fromkeys(found))


def _warning(network: Definition, code: str, message: str, remedy: str, node: object) -> Diagnostic:
    return Diagnostic(code, message, remedy, *span(node), network.source, "warning")


def _unused_parameters(network: Definition) -> Iterator[Diagnostic]:
    used = parameters_in(network, network.typed.used)
    for name in network.typed.parameters:
        if name not in used:
            remedy = "write it in the rows that it should govern, or remove it"
            yield _warning(network, "unused-parameter", f"nothing uses the parameter `{name}`", remedy, name)


def _idle_arcs(network: Definition) -> Iterator[Diagnostic]:
    """A warning for each parent that no row of its child mentions."""
    if not isinstance(network, Network):
        return
    for child, text in network.typed.cpts.items():
        # Rows with no offsets were made by the reader of another format, and not typed by anyone.
        if not isinstance(cpd := network.cpds[child], Rows) or not text.span[1]:
            continue
        mentioned = {*variables_in(*cpd.keys), *_in_formulas(network, child)}
        for parent in network.parents[child]:
            if parent not in mentioned:
                tail, head = network.variables[parent].name, network.variables[child].name
                message = f"no row of `{head}` mentions its parent `{tail}`, which so has no effect on it"
                remedy = f"name `{tail}` in a row, or remove the arc `{tail} -> {head}`"
                yield _warning(network, "idle-arc", message, remedy, placed("", *text.span))


def _in_formulas(network: Network, child: int) -> Iterator[int | None]:
    """The variables that a mean or a logistic score names, even with a coefficient of 0."""
    for row, outcome in zip(typed_rows(network, child), network.cpds[child].rows, strict=True):
        if isinstance(outcome, Normal | Logistic) and isinstance(row.outcome, dict):
            formula = parse_expression(row.outcome["mean" if isinstance(outcome, Normal) else "logistic"])
            words = (leaf.text for leaf in leaves(formula) if isinstance(leaf, syntax.Word))
            yield from map(network.variables.names.find, words)


def _loose_commas(network: Definition) -> Iterator[Diagnostic]:
    """A comma binds looser than `or`, so `A, B or A, C` is `A, (B or A), C`. Few who repeat a name mean that."""
    lists = [(key, [parse_event(key)]) for key in _keys(network) if "," in key and _may_have_or(key)]
    for text in filter(_may_have_or, _statements(network)):
        statement = parse_fact(text)
        if isinstance(statement, syntax.IndependenceClaim):
            lists += [(text, [side]) for side in (statement.left, statement.right, statement.given) if side]
            continue
        for call in (leaf for leaf in leaves(statement) if isinstance(leaf, syntax.Call)):
            lists += [(text, list(call.targets)), (text, [c for c in call.conditions if isinstance(c, syntax.Event)])]
    for text, events in lists:
        if name := _repeated_across_comma(events):
            message = f"`{name}` stands on both sides of a comma, and a comma binds looser than `or`"
            remedy = "add brackets: `(A, B) or (A, C)` is either pair, while `A, B or A, C` means `A, (B or A), C`"
            yield _warning(network, "loose-comma", message, remedy, text)


def _may_have_or(text: str) -> bool:
    """Spares a large table's keys a second parsing."""
    return bool(re.search(r"(?i)\b(or|v)\b|[∨∪]", text))


def _repeated_across_comma(events: Sequence[syntax.Event]) -> str | None:
    """A name that is both in an `or` without brackets and in another of the events that commas join to it."""
    names = [_names(event) for event in events]
    counts = Counter(name for found in names for name in found)
    for event, found in zip(events, names, strict=True):
        if not isinstance(event, syntax.Connective):
            continue
        if event.operator == "or" and not event.bracketed:
            for folded, name in found.items():
                if counts[folded] > 1:
                    return name
        for joined in [event.parts] if event.operator == "and" else [[part] for part in event.parts]:
            if inner := _repeated_across_comma(joined):
                return inner
    return None


def _names(event: syntax.Event) -> dict[str, str]:
    """The variables that an event names, as typed, by their names in lower case."""
    if isinstance(event, syntax.Connective):
        return {folded: name for part in event.parts for folded, name in _names(part).items()}
    words = [event.name] if isinstance(event, syntax.Atom) else leaves(event)
    return {word.text.casefold(): word.text for word in words if isinstance(word, syntax.Word)}


def _keys(network: Definition) -> Iterator[str]:
    """The events that key rows, as typed."""
    if isinstance(network, Dynamic):
        yield from (*_keys(network.transition), *_keys(network.initial))
    keys = (key for text in network.typed.cpts.values() for key in text.keys)
    yield from (key for key in (*network.typed.joint, *keys) if key not in ("", "else", "leak"))


def _statements(network: Definition) -> list[str]:
    """The checks and facts, as typed."""
    facts = network.facts if isinstance(network, Facts) else ()
    return [
        placed(statement.text, statement.start, statement.end)
        for statement in (*network.checks, *(fact.statement for fact in facts))
    ]
