"""Writes our own format, as a person would: rows keyed by name wherever there are few enough to read.

Each CPD keeps its form, and its text where it was typed. `retyped` and `with_typed` keep that text true to the
values after a fit or a change of structure.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import product, zip_longest
from math import fsum, sqrt
from typing import cast

from bayescli.errors import printable
from bayescli.formats.spelling import decimal, exact, linear, row_texts
from bayescli.formats.yaml_quoting import entry, inline, scalar, sequence
from bayescli.language.words import format_name, format_state, quote
from bayescli.model.cpds import Distribution, Linear, Logistic, NoisyMax, Normal, Outcome, Rows, Table
from bayescli.model.dynamic import Dynamic
from bayescli.model.events import TRUE, Event, Is, Junction, WeightedSum, format_event
from bayescli.model.network import AsTyped, Definition, Facts, Joint, Network, Partial, TypedCpd, TypedOutcome, TypedRow
from bayescli.model.variables import BOOLEAN_STATES, Binned, Variable, format_edge
from bayescli.validation.cpts import noisy_ranking
from bayescli.validation.typed import parameters_in, typed_rows

# Past these, nobody reads the rows one by one, and `given` with `table` loads many times faster.
_MOST_KEYED_IN_TABLE = 32
_MOST_KEYED_IN_FILE = 500
_MOST_REPEATED = 16  # rows of a joint table with one value, before `else` stands for them
_KEYWORDS = ("given", "table", "noisy_or", "noisy_max", "leak")
_PLAIN_NUMBER = re.compile(r"[0-9]+(/[0-9]+|(\.[0-9]+)?(e-[0-9]{1,3})?)")


def write(network: Definition) -> str:
    """Parameters, keys and numbers are written as they were typed, wherever the network holds that."""
    sections = [_heading(network), _causal(network), _parameters(network), _variables(network)]
    if network.has_arcs:
        sections.append(_section("arcs", _arcs(network.transition if isinstance(network, Dynamic) else network)))
    if isinstance(network, Dynamic):
        sections += _cpts_in_time(network)
    elif isinstance(network, Network) and network.has_arcs:
        writer = CptWriter(network)
        sections.append(_section("cpts", writer.lines(network.variables.with_role("chance"))))
        sections.append(_section("utilities", writer.lines(network.variables.with_role("utility"))))
    elif isinstance(network, Partial):
        sections.append(_section("cpts", CptWriter(network.completed()).lines(list(network.tables))))
    elif isinstance(network, Joint):
        sections.append(_section("joint", _joint(network)))
    elif isinstance(network, Facts):
        statements = dict.fromkeys(fact.statement for fact in network.facts)
        sections.append(_section("facts", _items([statement.text for statement in statements])) or ["facts: []"])
    sections.append(_section("checks", _items([check.text for check in network.checks])))
    sections += [_scenarios(network), _section("outputs", _items(list(network.outputs)))]
    return "\n\n".join(["\n".join(lines) for lines in sections if lines]) + "\n"


def _scenarios(network: Definition) -> list[str]:
    lines = []
    for name, settings, evidence, description, _ in network.scenarios:
        parts = {"description": description, "set": settings, "evidence": ", ".join(evidence)}
        lines += entry(name, [f"{key}: {inline(part)}" for key, part in parts.items() if part])
    return _section("scenarios", lines)


def _cpts_in_time(template: Dynamic) -> list[list[str]]:
    """The sections `initial` and `cpts`, if there are probabilities."""
    if not isinstance(template.transition, Network):
        return []
    everything = range(len(template.variables))
    initial = CptWriter(template.initial.as_network()).lines([v for v in everything if template.lags[v]])
    return [_section("initial", initial), _section("cpts", CptWriter(template.transition).lines(everything))]


def _section(key: str, lines: list[str]) -> list[str]:
    return [f"{key}:", "  " + "\n  ".join(lines)] if lines else []


def _items(texts: list[str]) -> list[str]:
    return [f"- {scalar(text)}" for text in texts]


def _heading(network: Definition) -> list[str]:
    lines = entry("name", scalar(network.name)) if network.name else []
    text = network.description
    paragraphs = text.removesuffix("\n").split("\n")
    if "\n" in text and text[0] not in " \n" and paragraphs[-1].strip() and all(map(str.isprintable, paragraphs)):
        header = "|" if text.endswith("\n") else "|-"
        return [*lines, f"description: {header}", *(line and f"  {line}" for line in paragraphs)]
    return lines + (entry("description", scalar(text)) if text else [])


def _causal(network: Definition) -> list[str]:
    if network.causal:
        return []
    return ["# `do()` is refused until you vouch that the arcs are causes, by removing the next line.", "causal: false"]


def _parameters(network: Definition) -> list[str]:
    typed = network.typed.parameters
    lines = [f"{scalar(name)}: {inline(typed.get(name) or exact(value))}" for name, value in network.parameters.items()]
    return _section("parameters", lines)


def _variables(network: Definition) -> list[str]:
    static = network.static if isinstance(network, Dynamic) else frozenset()
    if not static and all(variable == Variable(variable.name) for variable in network.variables):
        names = sequence(variable.name for variable in network.variables)
        if len(names) <= 100:
            return [f"variables: {names}"]
    entries = (entry(v.name, _declaration(v, index in static)) for index, v in enumerate(network.variables))
    return _section("variables", [line for lines in entries for line in lines])


def _declaration(variable: Variable, static: bool) -> str | list[str]:
    states, description, position = variable.states, variable.description, variable.position
    if position is None and not static and states == BOOLEAN_STATES and variable.role == "chance":
        return description and scalar(description)
    lines = [] if states == BOOLEAN_STATES else [f"states: {sequence(states)}" if states else "type: continuous"]
    if isinstance(variable.domain, Binned):
        edges = variable.domain.edges
        lines = [f"bins: [{', '.join(map(format_edge, edges))}]", *(lines if states != Binned(edges).states else ())]
    elif variable.ordered:
        lines.append("ordered: true")
    if variable.role != "chance":
        lines = [f"type: {variable.role}", *(lines if variable.role == "decision" else ())]
    if position is None and not static and not description:
        return sequence(states) if len(lines) == 1 and lines[0].startswith("states") else f"{{{', '.join(lines)}}}"
    if static:
        lines.append("static: true")
    if description:
        lines.append(f"description: {scalar(description)}")
    if position is not None:
        lines.append(f"position: [{', '.join(decimal(round(place, 6)) for place in position)}]")
    return lines


def _arcs(network: Definition) -> list[str]:
    names = [_in_arc(variable.name) for variable in network.variables]
    if comments := network.typed.arc_comments:
        arcs = [(parent, child) for child, parents in enumerate(network.parents) for parent in parents]
        items = zip(arcs, _items([f"{names[parent]} -> {names[child]}" for parent, child in arcs]), strict=True)
        return [f"{item}  # {comments[arc]}" if arc in comments else item for arc, item in items]
    families = ((names[child], parents) for child, parents in enumerate(network.parents) if parents)
    return _items([f"{', '.join([names[parent] for parent in parents])} -> {name}" for name, parents in families])


def _in_arc(name: str) -> str:
    breaks = name != name.strip() or any(sign in name for sign in (",", "->", "→", '"', "'"))
    return quote(name) if breaks else name


def _joint(network: Joint) -> list[str]:
    rows = network.typed.joint or CptWriter(network).joint_rows()
    return [line for key, text in rows.items() for line in entry(key, inline(text))]


class CptWriter:
    """Turns one network's CPDs into text."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.variables = network.variables
        self._small = sum(len(cpd.rows) for cpd in network.cpds if isinstance(cpd, Table)) <= _MOST_KEYED_IN_FILE

    def lines(self, children: Sequence[int] | None = None) -> list[str]:
        children = range(len(self.variables)) if children is None else children
        return [line for child in children for line in entry(self.variables[child].name, self._cpt(child))]

    def rows(self, child: int, changes: Sequence[Outcome | None] = ()) -> list[TypedRow]:
        """The text of each row of a CPD: of its change if it has one, else as typed, else of its values."""
        typed, values = self._typed_rows(child), self.network.cpds[child].rows
        keys = [row.key for row in typed] or self._keys(child)
        rows = []
        for index, (key, change) in enumerate(zip_longest(keys, changes)):
            if typed and change is None:
                rows.append(typed[index])
            else:
                rows.append(TypedRow(key, self._outcome(child, change or values[index])))
        return rows

    def joint_rows(self) -> dict[str, str]:
        """A joint table: the chain rule, multiplied out again."""
        everything = range(len(self.variables))
        weights: list[Fraction | float] = [Fraction(1)]
        for variable in everything:
            rows = zip(weights, self.network.table(variable), strict=True)
            weights = [weight * probability for weight, row in rows for probability in row]
        counts = Counter(weights)
        # The last digit of a product of floats is noise, and would turn 0.2 into 0.20000000000000004.
        texts = {weight: exact(float(f"{weight:.15g}") if isinstance(weight, float) else weight) for weight in counts}
        commonest, repeats = counts.most_common(1)[0]
        rest: Fraction | float | None = commonest
        if repeats <= _MOST_REPEATED:
            rest = 0 if counts[0] > 2 else None
        keyed = zip(self._assignment_keys(everything), weights, strict=True)
        listed = {key: texts[weight] for key, weight in keyed if weight != rest}
        return listed if rest is None else {**listed, "else": texts[rest]}

    def _typed_rows(self, child: int) -> list[TypedRow]:
        """A CPD's rows as typed; but none from a program that rounds, since our own format would refuse its sums."""
        return [] if self.network.typed.rounded else typed_rows(self.network, child)

    def _outcome(self, child: int, outcome: Outcome) -> TypedOutcome:
        if isinstance(outcome, Logistic):
            return {"logistic": self._linear(outcome.score)}
        if isinstance(outcome, Normal):
            sd, variance = f"{sqrt(outcome.variance):.12g}", decimal(outcome.variance)
            if float(Fraction(sd) ** 2) != outcome.variance:
                sd = decimal(sqrt(outcome.variance))
            spread = {"variance": variance} if len(variance) < 12 < len(sd) else {"sd": sd}
            return {"mean": self._linear(outcome.mean), **spread}
        if isinstance(self.network.cpds[child], Table) and self.network.parents[child]:
            return tuple(map(exact, outcome))
        return _distribution(self.variables[child], outcome)

    def _keys(self, child: int) -> list[str]:
        """The key of each row, which is empty in a table and for a lone distribution."""
        cpd = self.network.cpds[child]
        if isinstance(cpd, Table):
            return [""] * len(cpd.rows)
        if isinstance(cpd, NoisyMax):
            causes: list[str] = []
            for cause, _ in cpd.causes:
                key = self._event(cause)
                while key in causes:  # one event may be two causes, but a key cannot be repeated
                    key = f"({key})"
                causes.append(key)
            return [*causes, "leak"]
        if cpd.keys == (TRUE,):
            return ["else" if any(self.variables.sizes[parent] for parent in self.network.parents[child]) else ""]
        if cpd.has_else:
            return [*map(self._event, cpd.keys[:-1]), "else"]
        return list(map(self._event, cpd.keys))

    def _assignment_keys(self, variables: Sequence[int]) -> Iterator[str]:
        """A key for each assignment to some variables, the last changing fastest."""
        sizes = self.variables.sizes
        atoms = [[self._event(Is(v, frozenset((state,)))) for state in range(sizes[v])] for v in variables]
        return map(", ".join, product(*atoms))

    def _cpt(self, child: int) -> str | list[str]:
        cpd, variable = self.network.cpds[child], self.variables[child]
        if isinstance(cpd, NoisyMax) and cpd.ranking == noisy_ranking(variable):
            *causes, leak = self.rows(child)
            lines = entry("noisy_max" if variable.true_state is None else "noisy_or", _keyed(causes) or "{}")
            is_implied = not any(cpd.leak[state] for state in cpd.ranking[1:])
            is_named = isinstance(leak.outcome, str) and variable.find_state(leak.outcome) is not None
            return lines if is_implied and is_named else lines + _keyed([leak])
        if isinstance(cpd, Rows) or not self.network.parents[child]:
            rows = self.rows(child)
            return _keyed(rows) if rows[0].key else inline(rows[0].outcome)
        return self._table(child)

    def _table(self, child: int) -> list[str]:
        """Keyed rows where they are few, and plain numbers; else `given` with `table`."""
        variable, parents = self.variables[child], self.network.parents[child]
        values, typed = self.network.table(child), [row.outcome for row in self._typed_rows(child)]
        if self._small and len(values) <= _MOST_KEYED_IN_TABLE and all(map(_is_plain_distribution, typed)):
            values = [tuple(map(Fraction, row)) for row in typed] or values
            outcomes = [_distribution(variable, row) for row in values]
            return _keyed(list(map(TypedRow, self._assignment_keys(parents), outcomes)))
        given = f"given: {sequence(self.variables[parent].name for parent in parents)}"
        if re.search(r"[\s#,]", "".join(map("".join, typed))):  # these would end a number in a block of text
            return [given, "table:", *[f"  - {inline(row)}" for row in typed]]
        texts = list(map(" ".join, typed)) or row_texts(values, " ", exact)
        if self._small:
            width, keys = max(map(len, texts)), self._assignment_keys(parents)
            texts = [f"{text:{width}}  # {printable(key)}" for text, key in zip(texts, keys, strict=True)]
        return [given, "table: |", *["  " + text for text in texts]]

    def _linear(self, function: Linear) -> str:
        return linear(function, {parent: self._operand(parent) for parent, _ in function.weights})

    def _operand(self, variable: int) -> str:
        return format_name(self.variables[variable].name, in_event=False)

    def _event(self, event: Event, conjunction: str = ", ") -> str:
        """As `format_event` has it, but with exact bounds, and never one of the format's keywords."""
        if isinstance(event, Junction) and event.parts:
            parts = (f"({self._event(p, ' ^ ')})" if isinstance(p, Junction) else self._event(p) for p in event.parts)
            return (conjunction if event.is_and else " v ").join(parts)
        if isinstance(event, WeightedSum):
            return format_event(event, self.variables)
        if not isinstance(event, Is | Junction):
            return f"{self._operand(event.variable)} {event.relation} {exact(event.bound)}"
        if isinstance(event, Is) and not event.states:  # a key must name a parent, which `false` would not
            every = frozenset(range(self.variables.sizes[event.variable]))
            return f"~({self._event(event._replace(states=every))})"
        text = format_event(event, self.variables)
        if text in _KEYWORDS and isinstance(event, Is):
            return f"{text}={format_state(self.variables[event.variable].states[min(event.states)])}"
        return text


def _keyed(rows: Sequence[TypedRow]) -> list[str]:
    return [line for key, outcome in rows for line in entry(key, inline(outcome))]


def _is_plain_distribution(numbers: TypedOutcome) -> bool:
    """Whether a row has no expressions, and sums to 1 as nearly as a double can tell."""
    return all(map(_PLAIN_NUMBER.fullmatch, numbers)) and abs(fsum(map(Fraction, numbers)) - 1) < 1e-15


def _distribution(variable: Variable, row: Distribution) -> TypedOutcome:
    """A row in its shortest form: a Boolean's chance of being true, a certain state's name, or a list."""
    if variable.role == "utility":
        return exact(row[0])
    if (true := variable.true_state) is not None:
        chance, rest = exact(row[true]), row[1 - true]
        # Near 1, a double has too few digits left to say what the other state gets.
        enough = abs(float(1 - Fraction(chance)) - float(rest)) < 2e-14 * float(rest)
        return chance if enough or not rest else f"1 - {exact(rest)}"
    if row.count(0) == len(row) - 1 and (state := variable.states[row.index(max(row))]).isidentifier():
        return state
    return list(map(exact, row))


def with_typed(network: Network, cpts: Mapping[int, TypedCpd] = {}, joint: Mapping[str, str] = {}) -> Network:
    """The network with just this text behind its CPDs, less the parameters that only its old text used."""
    old = network.typed
    network = network.replace(typed=AsTyped(old.parameters, cpts, joint, subnormal=old.subnormal))
    if not network.parameters:
        return network
    rows = [text for variable in cpts for row in typed_rows(network, variable) for text in row]
    questions = [*(check.text for check in network.checks), *network.outputs]
    questions += [text for each in network.scenarios for text in (*each.settings.values(), *each.evidence)]
    used = parameters_in(network, [*rows, *joint.values(), *questions])
    idle = network.parameters.keys() - parameters_in(network, old.used)
    kept = used | parameters_in(network, idle)
    parameters = {name: value for name, value in network.parameters.items() if name in kept}
    expressions = {name: text for name, text in old.parameters.items() if name in kept}
    typed = network.typed._replace(parameters=expressions, used=frozenset(used))
    return network.replace(parameters=parameters, typed=typed)


def retyped(network: Network, changes: Mapping[int, Sequence[Outcome | None]]) -> Network:
    """The network with text for the CPDs that have changed, though not in form.

    `changes` has each new row, in fractions where those are known; or None for a row that keeps its text.
    """
    if isinstance(network, Joint):
        cpds = [
            Table(cast(Sequence[Outcome], changes[v])) if v in changes else cpd for v, cpd in enumerate(network.cpds)
        ]
        return with_typed(network, joint=CptWriter(network.replace(cpds=cpds)).joint_rows())
    writer = CptWriter(network)
    cpts = {} if network.typed.rounded else dict(network.typed.cpts)
    for variable, rows in changes.items():
        keys, outcomes = zip(*writer.rows(variable, rows), strict=True)
        is_table = isinstance(network.cpds[variable], Table) and network.parents[variable]
        cpts[variable] = TypedCpd((), list(map(tuple, outcomes))) if is_table else TypedCpd(keys, outcomes)
    return with_typed(network, cpts)
