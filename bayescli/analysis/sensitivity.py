"""One-way sensitivity analysis: how an answer depends on each number in a model, the most telling first.

`gradients` runs the backward passes, `covariation` makes a derivative and a range of them for each entry, and
`parameters` applies the chain rule. An influence diagram is taken under its best policy, which a small change leaves
the best; `flips` finds how large a change does not.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from decimal import localcontext
from fractions import Fraction
from itertools import chain, repeat
from math import isclose, nan

import numpy as np

from bayescli import graph, limits
from bayescli.analysis import entries
from bayescli.analysis.covariation import DERIVATIVE, HIGH, LOW, PARTIAL, VALUE, Convert, arithmetic_for, covary
from bayescli.analysis.flips import Flip, Flips, find_flips
from bayescli.analysis.gradients import Weight, expectation_ratio, probability_ratio
from bayescli.analysis.parameters import Parameters, Position, Rates, chain_rule
from bayescli.arrays import Array, Indices
from bayescli.errors import BayesError, InputError, Source, listing
from bayescli.inference.answers import scope_of
from bayescli.inference.decisions import DecisionSolver, Strategy
from bayescli.inference.exact import ExactSolver
from bayescli.inference.partial import PartialSolver
from bayescli.inference.solver import Scenario, Solver
from bayescli.language import syntax
from bayescli.language.parser import parse_conditions, parse_query
from bayescli.model.events import variables_in
from bayescli.model.network import Completion, Definition, Joint, Network, TypedOutcome
from bayescli.model.quantities import LinearForm
from bayescli.model.questions import NO_EVIDENCE, Evidence, Question, bind_evidence, bind_question
from bayescli.numeric import WIDE, Number, format_number, widen
from bayescli.tuples import NamedTuple
from bayescli.validation.typed import parameters_in, typed_rows


class Entry(NamedTuple):
    """How an answer depends on one entry of a CPD; or on a utility or a named parameter, which has no range."""

    name: str
    value: Number
    derivative: Number
    low: Number | None  # the least and the most that the answer can be, as the entry goes from 0 to 1
    high: Number | None
    elasticity: Number | None  # derivative × value / answer, unless the answer is 0
    swing: Number  # the change in the answer, at this slope, as the value or a probability's odds rise by a tenth
    flips_below: Flip | None = None  # the nearest values at which the best policy changes
    flips_above: Flip | None = None


class Sensitivity(NamedTuple):
    """An answer, and how it depends on every number in the model, the greatest swing first."""

    query: str
    answer: Number
    names: list[str]
    columns: Array  # of shape (6, entries): an Entry's numbers, with NaN for None
    total: int  # of entries, before any were cut off
    notes: tuple[str, ...]
    unranked: Sequence[str] = ()  # the parameters that have no derivative here
    aliases: Mapping[str, str] = {}  # for a parameter that is just another name for one entry, that entry
    flips: Sequence[Flips] = ()  # of the first entries, if there is a policy to change

    def entries(self, top: int | None = None) -> list[Entry]:
        """The first `top` entries, or all of them."""
        part = self.columns[:, :top].T
        rows = zip(self.names, np.where(part == part, part, np.array(None)).tolist(), strict=False)
        flips = chain(self.flips, repeat((None, None)))
        return [Entry._make((name, *numbers, *next(flips))) for name, numbers in rows]

    def assumptions(self, top: int) -> list[Entry]:
        """The first `top` entries for people to read, in which one number is not listed under two names.

        Those are a parameter and the entry that it alone sets, and the two entries in a row of two.
        """
        found, seen, aliased = [], set(), set(self.aliases.values())
        for entry in self.entries(3 * top):
            row = re.sub(r"^([^|=]*)=[^|]*", r"\1", entry.name)  # the name without the state
            value, slope = widen(entry.value), widen(entry.derivative)
            if entry.name not in aliased and (row, format_number(1 - value, 9), format_number(-slope, 9)) not in seen:
                found.append(entry)
            seen.add((row, format_number(value, 9), format_number(slope, 9)))
        return found[:top]

    def nearest_flips(self) -> list[tuple[Entry, Flip]]:
        """Each flip with its entry, those that need the least relative change first."""

        def distance(pair: tuple[Entry, Flip]) -> float:
            now, then = float(pair[0].value), pair[1].value
            return round(abs(then - now) / (max(abs(now), abs(then)) or 1), 9)

        entries = self.assumptions(len(self.flips))
        return sorted(((e, flip) for e in entries for flip in (e.flips_below, e.flips_above) if flip), key=distance)


def sensitivity(
    solver: Solver, query: str, evidence: Evidence, evidence_texts: Sequence[str] = (), top: int | None = None
) -> Sensitivity:
    """The derivative and the range of a probability or an expectation, by the first `top` entries and parameters.

    `evidence_texts` are what the evidence was read from. A parameter that they or the query name moves the question
    itself, so a derivative through the CPDs alone would be false, and it is not ranked.
    """
    question = _read_question(solver.network, query, evidence)
    if isinstance(solver, PartialSolver):
        solver = solver.over(_asked(question), question.evidence)
    network, evidence = solver.network, question.evidence
    assert isinstance(network, Network)
    with localcontext(WIDE):
        answer, blocks, convert = _differentiate(network, solver, question)
        rates = _rates(network, question, blocks, query, evidence_texts) if network.parameters else {}
        derivatives = {name: slope for name in rates if not (slope := chain_rule(rates[name], blocks)).is_nan()}
        named = [(widen(network.parameters[name]), slope, nan, nan) for name, slope in derivatives.items()]
        listed = {variable: _listed(network, variable, block.shape[1]) for variable, block in blocks.items()}
        parts = [blocks[variable][:PARTIAL, own.start :: own.step] for variable, own in listed.items()]
        columns = np.concatenate([convert(named).reshape(-1, 4).T, *parts], axis=1)
        value, derivative, low, _ = columns
        elasticity = derivative * value / convert([answer if answer else nan])
        swing = derivative * np.where(low == low, value * (1 - value), abs(value)) / 10
        order = _ranking(swing, derivative)
    shown = order[:top]
    names = _names(network, list(derivatives), listed, shown)
    aliases = {name: alias for name in derivatives for alias in _sole_entry(network, name, rates[name], listed)}
    unranked = [name for name in network.parameters if name not in derivatives]
    notes = list(_notes(network, question, unranked, len(order) < len(value)))
    columns = np.vstack([columns, elasticity, swing]).take(shown, axis=1)
    result = Sensitivity(query, answer, names, columns, len(order), tuple(notes), unranked, aliases)
    if not isinstance(solver, DecisionSolver) or not solver.strategy(evidence).open:
        return result
    if question.function in ("P", "E"):
        return result._replace(notes=(*notes, "The ranges keep to the policy that is best now."))
    places: list[str | Position] = [*derivatives, *((v, index) for v, own in listed.items() for index in own)]
    searched = shown[: top or max(limits.FLIP_SEARCH // len(network.variables), 1)]
    return _with_flips(result, solver, evidence, [places[index] for index in searched])


def _read_question(network: Definition, text: str, evidence: Evidence) -> Question:
    """The query bound to the model, with a quantity unless it is a probability. Anything but one number is refused."""
    try:
        query = parse_query(text)
        if not isinstance(query, syntax.Call) or query.function not in ("P", "E", "EU", "MEU"):
            remedy = "ask about one `P`, `E`, `EU` or `MEU` at a time"
            message = "sensitivity takes a single probability or expectation"
            raise InputError("sensitivity", message, remedy, 0, len(text))
        question = bind_question(query, scope_of(network)._replace(revise=None), evidence)
        if question.open and question.function == "P":
            example = entries.state_labels(network.variables[question.open[0]])[0]
            remedy = f"give each variable a state, such as `{example}`"
            raise InputError("table", "this is a table, and sensitivity takes a number", remedy, 0, len(text))
    except BayesError as error:
        raise error.within(Source(text)) from None
    if question.function == "P" or question.quantity:
        return question
    summed = question.open or network.variables.with_role("utility")
    quantity = LinearForm(Fraction(0), tuple((variable, Fraction(1)) for variable in summed))
    return question._replace(quantity=quantity, evidence=question.evidence.given(question.target))


def _asked(question: Question) -> Sequence[int]:
    return question.quantity.variables if question.quantity else variables_in(question.target)


def _compared_utilities(network: Network, question: Question) -> set[int]:
    """The utilities that are observed, or are asked about but not simply added. They move the answer by jumps."""
    asked = () if isinstance(question.quantity, LinearForm) else _asked(question)
    return {*question.evidence.variables(), *asked}.intersection(network.variables.with_role("utility"))


def _differentiate(network: Network, solver: Solver, question: Question) -> tuple[Number, dict[int, Array], Convert]:
    """The answer, a block of `covariation` for each variable with entries to vary, and the arithmetic of those."""
    quantity, evidence, exact = question.quantity, question.evidence, solver.following(question.evidence)
    assert isinstance(exact, ExactSolver)
    added = set(network.variables.with_role("utility")) - _compared_utilities(network, question)
    if quantity:
        ratio = expectation_ratio(exact, quantity, evidence, network, added)
    else:
        ratio = probability_ratio(exact, question.target, evidence)
    convert = arithmetic_for(ratio)
    blocks = covary(dict(_tables(network)), ratio, convert)
    if isinstance(quantity, LinearForm):
        terms = ((variable, coefficient) for variable, coefficient in quantity.coefficients if variable in added)
        blocks |= {v: _utility_block(network, v, coefficient, ratio.weights[0], convert) for v, coefficient in terms}
    if isinstance(solver, DecisionSolver) and _has_unreached_rows(solver.strategy(evidence)):
        observed = graph.ancestors(network.parents, network.variables.with_role("decision"))
        for variable in observed.intersection(blocks, ratio.weights[0].gradients):
            _leave_out_certainties(blocks[variable], convert([nan]))
    return ratio.answer, blocks, convert


def _tables(network: Network) -> Iterator[tuple[int, Array]]:
    """Each variable that has probabilities to vary, and their rows. A joint table is one long row."""
    if isinstance(network, Joint):
        if len(cells := entries.joint_entries(network)) > 1:
            yield len(network.variables) - 1, np.array([cells])
        return
    missing = network.missing if isinstance(network, Completion) else ()
    for index, (variable, cpd) in enumerate(zip(network.variables, network.cpds, strict=True)):
        is_given = variable.role == "chance" and index not in missing
        if is_given and len(variable.states) > 1 and set(map(type, cpd.rows)) == {tuple}:
            yield index, np.fromiter(chain.from_iterable(cpd.rows), float).reshape(len(cpd.rows), -1)


def _utility_block(network: Network, variable: int, coefficient: Fraction, weight: Weight, convert: Convert) -> Array:
    """The answer moves with each row of a utility by the chance of that row. A utility has no range."""
    slopes = convert(weight.gradients[variable][::2]) / convert([weight.value]) * convert([float(coefficient)])
    values, no_range = convert(np.array(entries.values_in(network, variable), float)), slopes * convert([nan])
    return np.array([values, slopes, no_range, no_range, slopes, abs(slopes)])


def _has_unreached_rows(strategy: Strategy) -> bool:
    """Whether a policy may have a row for a situation that cannot arise, in which its choice is arbitrary."""
    return any(set(options) == {strategy.nothing} for policy in strategy.policies for options in policy.options)


def _leave_out_certainties(block: Array, unknown: Array) -> None:
    """A change to an entry of 0 or 1 could bring such a situation about, so its derivative is not known."""
    block[DERIVATIVE, (block[VALUE] == 0) | (block[VALUE] == 1)] = unknown
    block[PARTIAL, block[VALUE] == 0] = unknown


def _rates(
    network: Network, question: Question, varied: Collection[int], query: str, findings: Sequence[str]
) -> dict[str, Rates]:
    """How each parameter moves the entries, but those that also move the question, a normal, a logistic or a bound."""
    evidence, compared = question.evidence, _compared_utilities(network, question)
    relevant = Scenario.of(network, evidence).relevant(_asked(question))
    relevant -= {action.variable for action in evidence.actions}
    texts: list[TypedOutcome] = list(_parameters_asked(network, query, findings))
    for variable in relevant:
        if variable in compared or set(map(type, network.cpds[variable].rows)) != {tuple}:
            texts += [row.outcome for row in typed_rows(network, variable)]
        if any(network.variables[parent].continuous for parent in network.parents[variable]):
            texts += [row.key for row in typed_rows(network, variable)]  # which hold the thresholds
    left_out = parameters_in(network, texts)
    parameters = Parameters(network, relevant.intersection(varied) if network.has_arcs else varied)
    return {name: parameters.rates(name) for name in network.parameters if name not in left_out}


def _sole_entry(network: Network, parameter: str, rates: Rates, listed: Mapping[int, range]) -> Iterator[str]:
    """The name of the entry that is the parameter or its negative, if that moves nothing else but its complement."""
    for (variable, index), rate in rates.items():
        rows, own = network.cpds[variable].rows, listed[variable]
        if network.has_arcs and len(rates) == len(rows[0]) <= 2 and abs(rate) == 1 and index in own:
            row, state = divmod(index, len(rates))
            if isclose(rows[row][state], rate * network.parameters[parameter]):
                yield entries.names_in(network, variable)[own.index(index)]


def _parameters_asked(network: Definition, query: str, findings: Sequence[str]) -> set[str]:
    """The parameters that a valid query and its findings name, in a threshold, a measurement or a likelihood."""
    named: set[str] = set()
    scope, call = scope_of(network)._replace(used=named), parse_query(query)
    assert isinstance(call, syntax.Call)
    bind_question(call, scope, NO_EVIDENCE)
    for text in filter(str.strip, findings):
        bind_evidence(parse_conditions(text), scope)
    return named


def _listed(network: Network, variable: int, count: int) -> range:
    """Those of a variable's entries that are listed: of a Boolean one, the chances of true alone."""
    own = network.variables[variable]
    if own.true_state is not None and own.role == "chance" and network.has_arcs:
        return range(own.true_state, count, 2)
    return range(count)


def _ranking(swings: Array, derivatives: Array) -> Indices:
    """The indices by falling swing, and with none, by falling derivative; but those whose derivative is NaN.

    Those that differ only by rounding tie, and keep their order.
    """
    moving = np.flatnonzero((derivatives == derivatives) & (derivatives != 0))
    is_steady = np.asarray(swings[moving] == 0)
    sizes = abs(np.where(is_steady, derivatives[moving], swings[moving]))
    order = np.argsort(-sizes, kind="stable")
    falling = sizes[order]
    steps = np.concatenate([[0], np.cumsum((falling[:-1] - falling[1:]) * 10**11 > falling[:-1])])[: len(order)]
    ranked = order[np.lexsort((order, steps, is_steady[order]))]
    return np.concatenate([moving[ranked], np.flatnonzero(derivatives == 0)])


def _names(network: Network, parameters: list[str], listed: Mapping[int, range], shown: Indices) -> list[str]:
    """The names at some indices of the parameters and the listed entries. A table with none of those is not named."""
    is_shown = np.zeros(len(parameters) + sum(map(len, listed.values())), bool)
    is_shown[shown] = True
    names = list(parameters)
    for variable, own in listed.items():
        is_needed = is_shown[len(names) : len(names) + len(own)].any()
        names += entries.names_in(network, variable) if is_needed else [""] * len(own)
    found: list[str] = np.fromiter(names, object, len(names))[shown].tolist()
    return found


def _notes(network: Network, question: Question, unranked: Sequence[str], has_certainties: bool) -> Iterator[str]:
    """What is not ranked, and why."""
    if unranked:
        kinds = "a normal, a logistic, a threshold" if network.variables.all_chance else "a comparison, a certain entry"
        yield f"Parameters of {kinds} or the question are not ranked: {listing(unranked)}."
    if question.quantity and _compared_utilities(network, question):
        yield "A utility that is observed, or is not simply added, is not ranked."
    if has_certainties:
        yield "Entries of 0 or 1 that a decision would have to react to are not ranked."


def _with_flips(
    result: Sensitivity, solver: DecisionSolver, evidence: Evidence, places: Sequence[str | Position]
) -> Sensitivity:
    """The flips of the first entries, and their ranges as the policy adapts. Later entries are left with no range."""
    columns, notes, flips = result.columns.copy(), list(result.notes), []
    number = type(columns.flat[0]) if columns.size else float
    for index, (pair, extremes) in enumerate(find_flips(solver, evidence, places, map(float, columns[VALUE]))):
        flips.append(pair)
        if extremes:
            columns[[LOW, HIGH], index] = list(map(number, extremes))
    if len(places) < len(result.names):
        columns[[LOW, HIGH], len(places) :] = number("nan")
        notes.append(f"Only the first {len(places):,} entries have ranges and flips; --top asks for more.")
    pairs = zip(columns[VALUE], flips, strict=False)
    if any(flip and isclose(flip.value, value, rel_tol=1e-9) for value, both in pairs for flip in both):
        notes.append("Two policies tie, so some derivatives hold on one side only.")
    return result._replace(columns=columns, flips=flips, notes=tuple(notes))
