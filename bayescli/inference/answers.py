"""From text to answers: chooses a solver, binds a query and its evidence to the model, and evaluates it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from functools import partial

from bayescli import limits
from bayescli.engine.pool import Resources
from bayescli.errors import BayesError, InputError, LimitError, Source
from bayescli.inference.exact import ExactSolver
from bayescli.inference.solver import Bounds, Estimate, JointTable, Solver, Value
from bayescli.language import syntax
from bayescli.language.arithmetic import compare, evaluate, leaves
from bayescli.language.parser import parse_conditions, parse_event, parse_names, parse_query
from bayescli.model.binding import Scope
from bayescli.model.events import Event
from bayescli.model.network import Definition, Diagram, Facts, Partial
from bayescli.model.questions import NO_EVIDENCE, Evidence, Question, bind_evidence, bind_question, open_conditions
from bayescli.numeric import format_number, narrow

Answer = Value | bool | JointTable


def solver_for(
    network: Definition, resources: Resources = Resources(), samples: int | None = None, seed: int | None = None
) -> Solver:
    """Chooses the solver: importance sampling if `samples` is given, linear programming for facts, else elimination."""
    if isinstance(network, Partial):
        from bayescli.inference.partial import PartialSolver

        return PartialSolver(network, solver_for(network.completed(), resources, samples, seed))
    if samples:
        from bayescli.inference.sampling.estimates import Sampler

        if network.exact:
            raise InputError("usage", "an estimate cannot be exact", "leave out --exact or --samples")
        return Sampler(network.as_network(), resources, samples, seed)
    if isinstance(network, Facts):
        from bayescli.inference.facts import FactSolver

        return FactSolver(network, resources.progress)
    if isinstance(network, Diagram):
        from bayescli.inference.decisions import DecisionSolver

        return DecisionSolver(network, resources)
    return ExactSolver(network, resources)


def answer(solver: Solver, text: str, evidence: Evidence = NO_EVIDENCE) -> Answer:
    """Parses and evaluates a query. `evidence` joins the conditions of every `P`, `E` and `SD` in it."""
    try:
        query = parse_query(text)
        if isinstance(query, syntax.Call):
            return _answer_call(solver, query, evidence)
        if isinstance(query, syntax.Comparison):
            return compare(query, operand_values(solver, query.operands, evidence))
        (value,) = operand_values(solver, [query], evidence)
        return value if solver.network.exact else narrow(value)
    except BayesError as error:
        raise error.within(Source(text)) from None


def _answer_call(solver: Solver, call: syntax.Call, evidence: Evidence) -> Value | JointTable:
    scope = scope_of(solver.network)
    conditions, rest = open_conditions(call, scope)
    if conditions:
        from bayescli.inference.conditional import conditional_table

        return conditional_table(partial(_answer_call, solver, rest), call.function, conditions, scope, evidence)
    question = bind_question(call, scope, evidence)
    return solver.table(question) if _is_table(question) else value_of(solver, question)


def value_of(solver: Solver, question: Question) -> Value:
    """The answer to any question that is not a table."""
    if question.quantity is None:
        return solver.value(question)
    from bayescli.inference.moments import covariance, moment

    solver = solver.following(question.evidence)
    if question.partner is not None:
        return covariance(solver, question.function, question.quantity, question.partner, question.evidence)
    return moment(solver, question.function, question.quantity, question.evidence)


def with_jeffrey_weights(network: Definition, evidence: Evidence) -> Evidence:
    """The evidence, with weights for the probabilities that it states (Jeffrey's rule)."""
    if not evidence.has_stated_probabilities():
        return evidence
    from bayescli.inference.jeffrey import revise

    return revise(solver_for(network), evidence)


def operand_values(
    solver: Solver, operands: Sequence[syntax.Expression], evidence: Evidence, in_file: bool = False
) -> list[Fraction]:
    """The value of each expression. Names are checked before anything is computed, and no question is solved twice."""
    scope = scope_of(solver.network)._replace(in_file=in_file)
    questions: dict[syntax.Call, Question] = {}
    for leaf in (leaf for operand in operands for leaf in leaves(operand)):
        if isinstance(leaf, syntax.Word):
            scope.parameter(leaf)
        elif _is_table(questions.setdefault(leaf, bind_question(leaf, scope, evidence))):
            remedy = "give each variable a state, or ask for the table by itself"
            raise InputError("table", "this is a table, and arithmetic takes numbers", remedy, leaf.start, leaf.end)
    values: dict[Question, Value] = {}

    def resolve(leaf: syntax.Word | syntax.Call) -> Fraction:
        if isinstance(leaf, syntax.Word):
            return scope.parameter(leaf)
        question = questions[leaf]
        if question not in values:
            values[question] = value_of(solver, question)
        value = values[question]
        if isinstance(value, Bounds | Estimate):
            kind = "the facts leave this as a range" if isinstance(value, Bounds) else "this is an estimate"
            message = f"{kind}, and arithmetic and comparisons take exact numbers"
            raise InputError("inexact", message, "ask for it by itself", leaf.start, leaf.end)
        if isinstance(value, Decimal) and value and abs(value.adjusted()) > limits.OPERAND_EXPONENT:
            message = f"this is {format_number(value, 3)}, and arithmetic stops at 1e-{limits.OPERAND_EXPONENT}"
            raise LimitError("number-size", message, "ask for it by itself", leaf.start, leaf.end)
        return Fraction(value)

    return [evaluate(operand, resolve, solver.network.exact) for operand in operands]


def with_full_names(network: Definition, text: str) -> str:
    """A valid query, with each initial replaced by the name that it stands for."""
    letters = re.findall(r"\b[^\W\d]\b(?!\()", text)
    if all(letter in network.variables.names.exact for letter in letters):
        return text
    initials: dict[int, str] = {}
    scope = scope_of(network)._replace(initials=initials, revise=lambda evidence: evidence)
    for leaf in leaves(parse_query(text)):
        if isinstance(leaf, syntax.Call):
            bind_question(open_conditions(leaf, scope)[1], scope)
    return "".join(initials.get(offset, character) for offset, character in enumerate(text))


def scope_of(network: Definition) -> Scope:
    """The names that a query may use."""
    return Scope(
        network.variables, network.parameters, exact=network.exact, revise=partial(with_jeffrey_weights, network)
    )


def read_evidence(network: Definition, source: Source) -> Evidence:
    """Evidence from text such as `A, B=x, do(C)`. Errors point into `source`. A file may not use initials."""
    if not source.text.strip():
        return NO_EVIDENCE
    initials: dict[int, str] = {}
    try:
        evidence = bind_evidence(parse_conditions(source.text), scope_of(network)._replace(initials=initials))
        if source.name and initials:
            offset, name = min(initials.items())
            message, remedy = f"there is no variable `{source.text[offset]}`", f"in a file, write `{name}` in full"
            raise InputError("unknown-variable", message, remedy, offset, offset + 1)
        return evidence
    except BayesError as error:
        raise error.within(source) from None


def read_event(network: Definition, text: str) -> Event:
    """An event from text such as `A v ~B`."""
    try:
        return scope_of(network).event(parse_event(text))
    except BayesError as error:
        raise error.within(Source(text)) from None


def read_variables(network: Definition, text: str) -> tuple[int, ...]:
    """Variables from their names, separated by commas."""
    try:
        return tuple(scope_of(network).distinct(parse_names(text)))
    except BayesError as error:
        raise error.within(Source(text)) from None


def unobserved(network: Definition, evidence: Evidence) -> tuple[int, ...]:
    """The variables to which the evidence does not give one state or value."""
    fixed = evidence.fixed()
    return tuple([variable for variable in range(len(network.variables)) if variable not in fixed])


def _is_table(question: Question) -> bool:
    return question.function == "P" and bool(question.open)
