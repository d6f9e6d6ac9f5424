"""Evidence, and the questions asked under it, bound to a model."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from bayescli.errors import InputError, listing
from bayescli.language import syntax
from bayescli.language.words import format_name, format_state
from bayescli.model.binding import Scope
from bayescli.model.events import (
    TRUE,
    Event,
    Is,
    Junction,
    Threshold,
    WeightedSum,
    conjunction,
    conjuncts,
    format_event,
    variables_in,
)
from bayescli.model.variables import Variables
from bayescli.numeric import format_fraction, format_number
from bayescli.tuples import NamedTuple

if TYPE_CHECKING:
    from bayescli.model.quantities import Quantity


class Likelihood(NamedTuple):
    """Virtual evidence: the likelihood of a report under each state, scaled so that the largest is 1.

    For Jeffrey's rule, `stated` has sets of states with their new probabilities. There are no weights until
    `Scope.revise` has fitted them.
    """

    variable: int
    weights: tuple[Fraction, ...]
    stated: tuple[tuple[frozenset[int], Fraction], ...] = ()


Finding = Event | Likelihood


class Evidence(NamedTuple):
    """What follows the bar: findings that are observed, and actions that `do` imposes.

    No finding is itself a conjunction. An action sets one variable to one state or value.
    """

    findings: tuple[Finding, ...] = ()
    actions: tuple[Is | Threshold, ...] = ()

    def joined(self, other: Evidence) -> Evidence:
        return Evidence(self.findings + other.findings, self.actions + other.actions)

    def given(self, event: Event) -> Evidence:
        """This evidence, with an event observed too."""
        return Evidence(self.findings + conjuncts(event), self.actions)

    def variables(self) -> list[int]:
        """The variables that the findings name, perhaps with repeats."""
        named = []
        for finding in self.findings:
            named += variables_in(finding) if isinstance(finding, Junction | WeightedSum) else [finding.variable]
        return named

    def has_stated_probabilities(self) -> bool:
        return any(isinstance(finding, Likelihood) and finding.stated for finding in self.findings)

    def fixed(self) -> dict[int, Any]:
        """The state or value of each variable that a finding or an action gives just one."""
        points: Iterable[Any] = filter(_is_point, self.findings + self.actions)
        return {point.variable: min(point.states) if isinstance(point, Is) else point.bound for point in points}


NO_EVIDENCE = Evidence()
DECISION_FUNCTIONS = ("MEU", "EU", "VPI")


class Question(NamedTuple):
    """`P(open, target | evidence)`: a table over the `open` variables, or one number if there are none.

    With the function `E` or `SD`, it is the mean or standard deviation of the one continuous variable in `open`.
    Any other moment is of a `quantity`, with a `partner` for `Cov` and `Corr`, and is answered by `inference.moments`.
    """

    function: str
    open: tuple[int, ...]
    target: Event
    evidence: Evidence
    quantity: Quantity | None = None
    partner: Quantity | None = None


def bind_question(node: syntax.Call, scope: Scope, evidence: Evidence = NO_EVIDENCE) -> Question:
    """The question that a call asks. `evidence` is added to its own conditions."""
    if node.conditions:
        evidence = bind_evidence(node.conditions, scope).joined(evidence)
    if evidence.has_stated_probabilities():
        evidence = _as_likelihoods(evidence, scope)
    if node.function in DECISION_FUNCTIONS:
        return _decision_question(node, scope, evidence)
    if node.quantity is not None and node.partner is not None:
        _refuse_and_as_power(node.quantity, scope)
        _refuse_and_as_power(node.partner, scope)
        return Question(node.function, (), TRUE, evidence, scope.quantity(node.quantity), scope.quantity(node.partner))
    if node.quantity is not None:
        return _moment_question(node.function, node.quantity, scope, evidence)
    scope.refuse_stray_commas(node.targets)
    words, events = [], []
    for part in node.targets:
        for target in scope.conjuncts(part):
            if isinstance(target, syntax.Atom) and is_open(target, scope):
                words.append(target.name)
            else:
                events.append(scope.event(target))
    return Question("P", tuple(scope.distinct(words)), conjunction(events), evidence)


def _decision_question(node: syntax.Call, scope: Scope, evidence: Evidence) -> Question:
    """`MEU`; `EU`, whose target is the choices that are made; or `VPI`, with the variables to be revealed open."""
    if scope.variables.all_chance:
        message = f"`{node.function}` needs decisions and utilities, and this file has none"
        raise InputError("no-decisions", message, "`bayes example stall` shows a file with both", node.start, node.end)
    targets = [target for part in node.targets for target in syntax.conjuncts(part)]
    if node.function == "VPI":
        words = [target.name for target in targets if isinstance(target, syntax.Atom) and target.relation in ("", "*")]
        if len(words) < len(targets):
            raise InputError(
                "usage", "`VPI` takes variables, not events", "write it like `VPI(X)`", node.start, node.end
            )
        return Question("VPI", tuple(scope.distinct(words)), TRUE, evidence)
    choices = [scope.event(target) for target in targets]
    for target, choice in zip(targets, choices, strict=True):
        if not isinstance(choice, Is) or scope.variables[choice.variable].role != "decision":
            remedy = "what is observed goes after the bar, or in `MEU(...)`"
            raise InputError("usage", "`EU` takes the options of decisions", remedy, target.start, target.end)
    return Question(node.function, (), conjunction(choices), evidence)


def bind_evidence(conditions: Sequence[syntax.Condition], scope: Scope) -> Evidence:
    """The findings and actions that a list of conditions means."""
    scope.refuse_stray_commas(conditions)
    findings: list[Finding] = []
    actions: list[Is | Threshold] = []
    for node in conditions:
        if isinstance(node, syntax.Intervention):
            for setting in node.settings:
                for action in conjuncts(scope.event(setting, points=True)):
                    if not isinstance(action, Is | Threshold) or not _is_point(action):
                        message, remedy = "`do` sets each variable to one value", "write it like `do(X=x, ~Y)`"
                        raise InputError("intervention", message, remedy, setting.start, setting.end)
                    actions.append(action)
        elif isinstance(node, syntax.LikelihoodClause):
            findings.append(_likelihood(node, scope))
        elif isinstance(node, syntax.StatedProbability):
            findings.append(_stated_probability(node, scope))
        else:
            findings += conjuncts(scope.event(node, points=True))
    return Evidence(tuple(findings), tuple(actions))


def format_finding(finding: Finding, variables: Variables) -> str:
    """A finding in the query language."""
    if not isinstance(finding, Likelihood):
        return format_event(finding, variables)
    if finding.stated:
        events = [(format_event(Is(finding.variable, states), variables), p) for states, p in finding.stated]
        return ", ".join(f"P({event})={_format_weight(p)}" for event, p in events)
    name, states = variables[finding.variable].name, variables[finding.variable].states
    weights = (f"{format_state(s)}={_format_weight(w)}" for s, w in zip(states, finding.weights, strict=True))
    return f"likelihood({format_name(name)}: {', '.join(weights)})"


def format_evidence(evidence: Evidence, variables: Variables) -> str:
    """Evidence as it is written after the bar."""
    actions = [f"do({format_event(action, variables)})" for action in evidence.actions]
    return ", ".join([*(format_finding(finding, variables) for finding in evidence.findings), *actions])


def _format_weight(weight: Fraction) -> str:
    """Scaling turns 1 and 3 into thirds, which a decimal would round."""
    text = format_number(weight)
    return format_fraction(weight) if weight.denominator < 10**6 and Fraction(text) != weight else text


def _is_point(part: Finding) -> bool:
    """Whether a finding gives its variable exactly one state or value."""
    if isinstance(part, Is):
        return len(part.states) == 1
    return isinstance(part, Threshold) and part.relation == "="


def is_open(node: syntax.Atom, scope: Scope) -> bool:
    """Whether an atom asks for every state of its variable: `X=*`, or the bare name of one that is not Boolean."""
    index = None if node.states else scope.find(node.name, bare=not node.relation)
    if index is None or scope.variables[index].continuous:
        return False
    return node.relation == "*" or scope.variables[index].true_state is None


def open_conditions(call: syntax.Call, scope: Scope) -> tuple[list[syntax.Atom], syntax.Call]:
    """The variables for each of whose states a call is to be answered, as in `P(A | X=*)`, and the call without them.

    The decisions in `EU(D=*)` are among them, since evidence on a decision makes it.
    """
    atoms = [node for node in call.conditions if isinstance(node, syntax.Atom) and is_open(node, scope)]
    if call.function == "EU":
        targets = [node for node in call.targets if isinstance(node, syntax.Atom) and is_open(node, scope)]
        atoms += [node for node in targets if scope.variables[scope.distinct([node.name])[0]].role == "decision"]
    if not atoms:
        return [], call
    rest = call._replace(
        targets=tuple(node for node in call.targets if node not in atoms),
        conditions=tuple(node for node in call.conditions if node not in atoms),
    )
    return atoms, rest


def _moment_question(function: str, node: syntax.Expression, scope: Scope, evidence: Evidence) -> Question:
    """`E`, `SD` or `Var` of arithmetic on variables."""
    _refuse_and_as_power(node, scope)
    index = scope.variables.names.find(node.text) if isinstance(node, syntax.Word) else None
    if function != "Var" and index is not None and scope.variables[index].continuous:
        return Question(function, (index,), TRUE, evidence)
    return Question(function, (), TRUE, evidence, scope.quantity(node))


def _refuse_and_as_power(node: syntax.Expression, scope: Scope) -> None:
    """`E(A ^ B)` of Boolean variables could be about a power or about an event."""
    if not isinstance(node, syntax.Operation):
        return
    last = node.operands[-1]
    exponent = (
        scope.variables.names.find(last.text) if node.operators == ("^",) and isinstance(last, syntax.Word) else None
    )
    if exponent is not None and scope.variables[exponent].true_state is not None:
        remedy = "for both, write `A * B`; for the power, `A^(1 * B)`"
        raise InputError("ambiguous", "this `^` could be `and` or a power", remedy, node.start, node.end)
    for operand in node.operands:
        _refuse_and_as_power(operand, scope)


def _stated_probability(node: syntax.StatedProbability, scope: Scope) -> Likelihood:
    """The finding `P(event)=p`, whose weights are still to be fitted."""
    event, value = scope.event(node.event), scope.probability(node.value)
    if not isinstance(event, Is):
        message = "a finding can state the probability only of states of one discrete variable"
        raise InputError("jeffrey", message, "add a variable for this event to the model", node.start, node.end)
    return Likelihood(event.variable, (), ((event.states, value),))


def _as_likelihoods(evidence: Evidence, scope: Scope) -> Evidence:
    """The evidence with the likelihoods that give its stated probabilities, in their place."""
    if scope.revise is None:
        raise stated_probability_error()
    findings = scope.revise(evidence).findings
    return evidence._replace(
        findings=tuple(f._replace(stated=()) if isinstance(f, Likelihood) else f for f in findings)
    )


def stated_probability_error() -> InputError:
    remedy = "ask with `bayes query`, or weigh the states with `likelihood(X: a=3, b=1)`"
    return InputError("jeffrey", "a finding such as `P(A)=0.8` cannot stand here", remedy)


def _likelihood(node: syntax.LikelihoodClause, scope: Scope) -> Likelihood:
    """Virtual evidence from `likelihood(X: a=3, b=1)`, which must weigh every state once."""
    variable = scope.variables[index := scope.variable(node.name)]
    if variable.continuous:
        message = f"`{variable.name}` is continuous, so it has no states to weigh"
        raise InputError("likelihood", message, "give it a value or a range", node.name.start, node.name.end)
    weights: dict[int, Fraction] = {}
    for word, weight in node.weights:
        state, value = variable.state(word.text, word.start, word.end), scope.number(weight)
        if state in weights:
            raise InputError("repeated", f"`{word.text}` has two weights", "keep one", word.start, word.end)
        if value < 0:
            raise InputError("likelihood", "a weight cannot be negative", "use 0 or more", weight.start, weight.end)
        weights[state] = value
    if missing := [name for state, name in enumerate(variable.states) if state not in weights]:
        remedy = "list every state; a weight of 0 rules one out"
        raise InputError("likelihood", f"there is no weight for {listing(missing)}", remedy, node.start, node.end)
    largest = max(weights.values()) or 1
    return Likelihood(index, tuple(weights[state] / largest for state in range(len(weights))))
