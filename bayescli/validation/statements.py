"""Reads what a file says in the query language: its checks and its facts."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import combinations, pairwise
from math import comb, prod

from bayescli import limits
from bayescli.errors import InputError, LimitError
from bayescli.language import syntax
from bayescli.language.arithmetic import leaves
from bayescli.language.parser import parse_event, parse_events, parse_fact, parse_query
from bayescli.model.binding import Scope
from bayescli.model.events import MIRRORED, TRUE, assignment, conjunction, disjunction
from bayescli.model.logic import assignments
from bayescli.model.network import Constraint, Definition, Fact, Facts, Independence, Statement
from bayescli.model.questions import bind_question
from bayescli.validation.draft import Draft, Problems, excerpt, span

_OF_VARIABLES = r"(?!.*(?:P\(|independent\s+of))(.+?)(?:⊥+|⫫|⟂|_\|\|?_)([^|∣]+)(?:[|∣](.+))?"
_OF_EVENTS = (
    r"(?i)(?:(?:the\s+)?events\s+(?!(?:and|or|v|in)\b)(?=\w))?(.+?)(?:\s+and\s+(.+?))?"
    r"\s+(?:are|form(?=\s+a\s))\s+(?:mutually\s+|(?P<pairwise>pairwise\s+))?"
    r"(?:(?P<exclusive>(?:exclusive|disjoint)(?:\s+and\s+exhaustive)?|a\s+partition)(?:\s+events)?"
    r"|(?:conditionally\s+(?=.*given))?independent(?:\s+events)?(?:,?\s+given\s+(?P<given>.+?))?)\.?"
)


def read_statements(draft: Draft, network: Definition, scope: Scope, problems: Problems) -> Definition:
    """The model with its checks; or, if the draft has facts, the `Facts` that it defines."""
    for text in uncut(draft.checks, problems):
        problems.parse(text, lambda check: _bind_check(check, scope))
    network = network.replace(checks=tuple(Statement(str(text), *span(text)) for text in draft.checks))
    if draft.facts is None:
        return network
    problems.attempt(draft.facts, network.require_discrete, range(len(network.variables)), "a file of facts")
    texts = each_fact(draft.facts, problems)
    facts = [problems.parse(text, lambda fact: _facts(fact, scope)) for text in texts]
    return network.recast(Facts, facts=tuple(fact for found in facts for fact in found or ()))


def each_fact(lines: Iterable[str], problems: Problems) -> Iterator[str]:
    """The facts one by one, where a line may have several: `P(A) = 0.5, P(B) = 0.4`."""
    for line in uncut(lines, problems):
        parts = re.split(r"(?<=[\d%])\s*(?:[,;]|,?\s*and\s)\s*(?=[Pp]r?\()", line)
        yield from [line] if len(parts) == 1 else (excerpt(part, line) for part in parts)


def uncut(texts: Iterable[str], problems: Problems) -> Iterator[str]:
    """The statements that are whole. Between square brackets YAML cuts one at its commas, which is reported once."""
    depth = 0
    for text in texts:
        opened, end = text.count("(") - text.count(")"), span(text)[1]
        if depth > 0:
            depth += opened
        elif opened > 0 and problems.source.text.startswith(",", end):
            remedy = "put it in single quotes, or on a line of its own after `- `"
            problems.report("comma", "in a list between `[` and `]`, a comma ends the item", remedy, text)
            depth = opened
        else:
            yield text


def _bind_check(text: str, scope: Scope) -> None:
    """Refuses a check that is not a comparison of numbers, or that names what the model lacks."""
    query = parse_query(text)
    if not isinstance(query, syntax.Comparison):
        raise InputError("check", "a check is a comparison", f"write it like `{text} < 0.5`")
    require_numbers(query, scope, "check", "a check compares numbers")


def require_numbers(query: syntax.Query, scope: Scope, code: str, reason: str) -> None:
    """Refuses a query that names what the model lacks; or, for this reason, one that has a table in it."""
    for leaf in leaves(query):
        if isinstance(leaf, syntax.Word):
            scope.parameter(leaf)
        elif bind_question(leaf, scope).open and leaf.function == "P":
            raise InputError(code, f"this is a table, and {reason}", "give each variable a state", leaf.start, leaf.end)


def _facts(text: str, scope: Scope) -> list[Fact]:
    """The facts that a statement makes: one, or two for a probability between bounds."""
    statement = Statement(str(text), *span(text))
    if found := re.fullmatch(_OF_VARIABLES, text):
        return _independent_variables(found, scope, statement)
    if found := re.fullmatch(_OF_EVENTS, text):
        return _related_events(found, scope, statement)
    if not re.search(r"(?i)\(|\sindependent\s+of\s", text):  # a sentence, whose faults of syntax would mislead
        raise _unknown_form()
    node = parse_fact(text)
    if isinstance(node, syntax.IndependenceClaim):
        given = scope.event(node.given) if node.given else TRUE
        return [Independence(scope.event(node.left), scope.event(node.right), given, statement)]
    if not isinstance(node, syntax.Comparison):
        raise _unknown_form()
    *calls, number = node.operands
    if set(node.relations) == {"="} and all(isinstance(call, syntax.Call) for call in calls):
        return [_constraint(call, number, "=", scope, statement) for call in calls]
    links = zip(pairwise(node.operands), node.relations, strict=True)
    return [_constraint(*sides, relation, scope, statement) for sides, relation in links]


def _part(found: re.Match[str], group: int | str) -> syntax.Event:
    """The event in one part of a sentence, with its offsets in the whole."""
    return parse_event(" " * found.start(group) + found[group])


def _related_events(found: re.Match[str], scope: Scope, statement: Statement) -> list[Fact]:
    """The facts of a sentence that lists some events, and says that they are exclusive or independent."""
    if re.search(r"(?i),|\sand\s", re.sub(r"\(.*?\)|\{.*?\}", "", found[2] or "")):
        raise InputError("fact", "this could list events, or join them", "list them as `A, B and C`; join as `A ^ B`")
    listed = parse_events(" " * found.start(1) + found[1].rstrip(","))
    if found[2]:
        listed.append(_part(found, 2))
    if len(events := [*map(scope.event, listed)]) < 2:
        raise _unknown_form()
    in_pairs = found["exclusive"] or found["pairwise"]
    if (comb(len(events), 2) if in_pairs else 2 ** len(events)) > limits.LINKED_FACTS:
        message = f"this makes more than the limit of {limits.LINKED_FACTS} facts"
        remedy = "under `cpts`, exclusive events are states of one variable, and independent ones have no arcs"
        raise LimitError("facts-size", message, remedy)
    if found["exclusive"]:
        totals = [(conjunction(pair), 0) for pair in combinations(events, 2)]
        if found["exclusive"].lower().endswith(("exhaustive", "partition")):
            totals.append((disjunction(events), 1))
        return [Constraint(event, TRUE, "=", Fraction(total), statement) for event, total in totals]
    given = scope.event(_part(found, "given")) if found["given"] else TRUE
    largest = 2 if found["pairwise"] else len(events)
    groups = (group for size in range(2, largest + 1) for group in combinations(events, size))
    return [Independence(conjunction(group[:-1]), group[-1], given, statement) for group in groups]


def _independent_variables(found: re.Match[str], scope: Scope, statement: Statement) -> list[Fact]:
    """`A ⊥ B | C` as independences of events, one for each combination of states. A condition may name one state."""
    sizes = scope.variables.sizes
    sides: list[list[int]] = [[], [], []]
    context = []
    for group, side in enumerate(sides, 1):
        for part in syntax.conjuncts(_part(found, group)) if found[group] else ():
            if isinstance(part, syntax.Atom) and not part.relation:
                side.append(scope.variables.named(part.name.text, part.start, part.end))
            elif group == 3:
                context.append(scope.event(part))
            else:
                remedy = "for two events, write `A=a independent of B=b`"
                raise InputError("fact", "`⊥` stands between variables", remedy, part.start, part.end)
    if prod(sizes[variable] for side in sides for variable in side) > limits.FACT_WORLDS:
        message = f"these variables have more than the limit of {limits.FACT_WORLDS:,} joint cases"
        raise LimitError("facts-size", message, "describe the model with `arcs` and `cpts`")
    left, right, given = ([assignment(side, states) for states in assignments(side, sizes)] for side in sides)
    # Of two cases, the second is independent of whatever the first is.
    left, right = (events[:1] if len(events) == 2 else events for events in (left, right))
    return [Independence(a, b, conjunction((c, *context)), statement) for c in given for a in left for b in right]


def _constraint(
    call: syntax.Expression, number: syntax.Expression, relation: str, scope: Scope, statement: Statement
) -> Constraint:
    """The constraint `P(...) relation number`, written either way round."""
    if relation not in ("=", "<=", ">="):
        raise InputError("fact", f"a fact cannot use `{relation}`", "write `=`, `<=` or `>=`")
    if isinstance(number, syntax.Call):
        call, number, relation = number, call, MIRRORED[relation]
    if not isinstance(call, syntax.Call) or call.function != "P":
        raise _unknown_form()
    conditions = [c for c in call.conditions if isinstance(c, syntax.Event)]
    if len(conditions) < len(call.conditions) or any(isinstance(leaf, syntax.Call) for leaf in leaves(number)):
        raise _unknown_form()
    value = scope.probability(number)
    event, given = (conjunction(map(scope.event, part)) for part in (call.targets, conditions))
    return Constraint(event, given, relation, value, statement)


def _unknown_form() -> InputError:
    remedy = "write `P(A | B) = 0.3` (or <=, >=), `P(A ^ B) = 0` for events that exclude each other, "
    remedy += "`A independent of B`, `A independent of B given C`, or for variables `A ⊥ B | C`"
    return InputError("fact", "this is not one of the forms that a fact can take", remedy)
