"""The probabilities in a derivation, what logic alone can do to them, and formulas that combine them.

Arithmetic is done in fractions, so nothing underflows and a zero is really zero.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from math import inf
from operator import add, mul, sub, truediv
from typing import Any, TypeVar

from bayescli.model import events
from bayescli.model.events import FALSE, TRUE, Event, Is, Junction, Threshold, WeightedSum, conjuncts, holds
from bayescli.model.logic import assignments, simplify_sum
from bayescli.model.questions import Evidence, Finding, Likelihood
from bayescli.tuples import NamedTuple

Domains = Mapping[int, frozenset[Any]]  # the states that are left to some variables, or the one measured value
Kept = TypeVar("Kept", bound=Finding)

_OPERATIONS = {"+": add, "-": sub, "*": mul, "/": truediv}
_MAX_CONDITION_NUMBER = 50  # of a formula whose terms are printed with six digits
_NUDGE = Fraction(1, 2**20)  # a relative error of about that size


class Term(NamedTuple):
    """`P(target | given, do(actions))`, where every event of the target holds. What is given is always possible."""

    target: tuple[Event, ...]
    given: tuple[Finding, ...] = ()
    actions: tuple[Is | Threshold, ...] = ()
    function: str = "P"  # or MEU, EU or VPI; the target of VPI has every state of each variable that is revealed

    def of(self, target: Iterable[Finding], given: Iterable[Finding] | None = None) -> Term:
        """The probability of another target under the same actions, and by default the same conditions.

        Its events are in the file's order, so that equal terms look alike.
        """
        parts = tuple(part for part in _ordered(target) if not isinstance(part, Likelihood))
        return Term(parts, _ordered(self.given if given is None else given), self.actions)

    def also_given(self, findings: Iterable[Finding]) -> Term:
        return self.of(self.target, (*self.given, *findings))

    def opposite(self, sizes: Sequence[int]) -> Term:
        """The probability that the target fails."""
        return self.of([events.negate(events.conjunction(self.target), sizes)])

    @property
    def evidence(self) -> Evidence:
        return Evidence(self.given, self.actions)

    @property
    def variables(self) -> list[int]:
        """Those that are named on either side of the bar, apart from the actions."""
        return variables_of((*self.target, *self.given))

    @property
    def domains(self) -> Domains:
        """What the conditions of a simplified term leave to single variables."""
        narrowed = {part.variable: part.states for part in self.given if isinstance(part, Is)}
        return narrowed | {variable: frozenset([value]) for variable, value in self.evidence.fixed().items()}


class Constant(NamedTuple):
    """A number in a formula, and how it should be printed."""

    value: Fraction
    stated: bool = False  # the file or the query gives it, so it is not rounded if it is short
    text: str = ""  # how the query wrote it
    all_digits: bool = False  # with only six, the step would look false


class Formula(NamedTuple):
    """Operands joined from left to right by signs of one precedence."""

    operands: tuple[Expression, ...]
    signs: tuple[str, ...]


Expression = Term | Constant | Formula
ZERO, ONE = Constant(Fraction(0)), Constant(Fraction(1))


def assignment_events(variables: Sequence[int], sizes: Sequence[int]) -> list[Event]:
    """An event for each way of giving the variables their states, the last variable changing fastest."""
    return [events.assignment(variables, states) for states in assignments(variables, sizes)]


def is_point(finding: Finding) -> bool:
    """Whether a finding gives one variable a single state or value."""
    return bool(Evidence((finding,)).fixed())


def variables_of(findings: Iterable[Finding]) -> list[int]:
    """The variables that findings name, once each."""
    return list(dict.fromkeys(Evidence(tuple(findings)).variables()))


def without(findings: Iterable[Kept], others: Iterable[Finding]) -> tuple[Kept, ...]:
    left_out = set(others)
    return tuple(finding for finding in findings if finding not in left_out)


def weight_at(finding: Finding, states: Mapping[int, int]) -> Fraction:
    """A finding's likelihood at an assignment, which for an event is 1 or 0."""
    if isinstance(finding, Likelihood):
        return finding.weights[states[finding.variable]]
    return Fraction(holds(finding, states))


def restrict(event: Event, domains: Domains, sizes: Sequence[int]) -> Event:
    """The event with each atom that the domains decide replaced by true or false, and folded away."""
    if isinstance(event, Junction):
        return events.junction(event.is_and, dict.fromkeys(restrict(part, domains, sizes) for part in event.parts))
    if isinstance(event, WeightedSum):
        return _restrict_sum(event, domains, sizes)
    domain = domains.get(event.variable) or frozenset(range(sizes[event.variable]))
    if not domain:  # it is continuous, and not measured
        return event
    allowed = frozenset(value for value in domain if holds(event, {event.variable: value}))
    if not allowed:
        return FALSE
    return TRUE if allowed == domain else Is(event.variable, allowed)


def _restrict_sum(event: WeightedSum, domains: Domains, sizes: Sequence[int]) -> Event:
    """The sum with the value of each variable that has just one state left moved into its bound."""
    fixed = {variable: domain for variable, domain in domains.items() if len(domain) == 1}
    rest = simplify_sum(events.map_atoms(event, lambda atom: restrict(atom, fixed, sizes)))
    if len(named := variables_of([rest])) != 1:
        return rest
    states = frozenset(state for state in range(sizes[named[0]]) if holds(rest, {named[0]: state}))
    return restrict(Is(named[0], states), domains, sizes)


def simplify(term: Term, sizes: Sequence[int]) -> Term:
    """The same probability with nothing said twice. A certain target is empty, and an impossible one is FALSE."""
    # Likelihoods and measurements stay as they are.
    kept = tuple(f for f in term.given if isinstance(f, Likelihood) or (isinstance(f, Threshold) and is_point(f)))
    conditions = [finding for finding in without(term.given, kept) if not isinstance(finding, Likelihood)]
    given, domains = _propagate(conditions, Term((), kept, term.actions).domains, sizes)
    target, _ = _propagate(list(without(term.target, given)), domains, sizes)
    return term.of(target, [*given, *kept])


def _propagate(holding: list[Event], start: Domains, sizes: Sequence[int]) -> tuple[list[Event], Domains]:
    """Unit propagation on events that all hold.

    Returns an event for each variable that they narrow, then the disjunctions that stay open; and the domains.
    """
    domains, narrowed = dict(start), set()
    while True:
        undecided: list[Event] = []
        for event in holding:
            for part in conjuncts(restrict(event, domains, sizes)):
                part = restrict(part, domains, sizes)  # the part before it may have narrowed a domain
                if part == FALSE:
                    return [FALSE], domains
                if isinstance(part, Is):
                    domains[part.variable] = part.states
                    narrowed.add(part.variable)
                elif part != TRUE:
                    undecided.append(part)
        if undecided == holding:
            return [*(Is(variable, domains[variable]) for variable in narrowed), *dict.fromkeys(undecided)], domains
        holding = undecided


def _ordered(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Conjunctions taken apart: the findings on one variable in the file's order, and then the rest."""
    parts = (part for f in findings for part in ((f,) if isinstance(f, Likelihood) else conjuncts(f)))
    return tuple(sorted(parts, key=lambda part: part.variable if isinstance(part, Is | Threshold) else inf))


def total(operands: Iterable[Expression]) -> Expression:
    return _joined("+", tuple(operands), ZERO)


def product(operands: Iterable[Expression]) -> Expression:
    return _joined("*", tuple(operands), ONE)


def minus(left: Expression, right: Expression) -> Formula:
    return Formula((left, right), ("-",))


def over(numerator: Expression, denominator: Expression) -> Formula:
    return Formula((numerator, denominator), ("/",))


def _joined(sign: str, operands: tuple[Expression, ...], identity: Constant) -> Expression:
    if len(operands) > 1:
        return Formula(operands, (sign,) * (len(operands) - 1))
    return operands[0] if operands else identity


def is_ratio(expression: Expression) -> bool:
    return isinstance(expression, Formula) and expression.signs[-1] == "/"


def terms_in(expression: Expression) -> Iterator[Term]:
    if isinstance(expression, Term):
        yield expression
    elif isinstance(expression, Formula):
        for operand in expression.operands:
            yield from terms_in(operand)


def substitute(expression: Expression, replace: Callable[[Term], Expression]) -> Expression:
    """The expression with each of its terms replaced."""
    if isinstance(expression, Formula):
        return Formula(tuple(substitute(operand, replace) for operand in expression.operands), expression.signs)
    return replace(expression) if isinstance(expression, Term) else expression


def evaluate(expression: Expression, value: Callable[[Term], Fraction]) -> Fraction:
    """The value of an expression, given that of each term."""
    if not isinstance(expression, Formula):
        return value(expression) if isinstance(expression, Term) else expression.value
    result = evaluate(expression.operands[0], value)
    for sign, operand in zip(expression.signs, expression.operands[1:], strict=True):
        result = _OPERATIONS[sign](result, evaluate(operand, value))
    return result


def cancels(expression: Expression, value: Callable[[Term], Fraction]) -> bool:
    """Whether there is catastrophic cancellation: subtraction leaves so little that rounding a term spoils it."""
    values = {term: value(term) for term in terms_in(expression)}
    result = evaluate(expression, values.__getitem__)

    def change(term: Term) -> Fraction:
        return abs(evaluate(expression, (values | {term: values[term] * (1 + _NUDGE)}).__getitem__) - result)

    return any(change(term) > _MAX_CONDITION_NUMBER * _NUDGE * abs(result) for term in values)
