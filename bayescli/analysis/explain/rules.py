"""The rules of probability, each a function from a term to a step. First those of every distribution, then of CPDs.

Whoever applies a rule sees to it that no new condition is impossible.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import chain, compress
from math import erfc, exp, inf, pi, sqrt

from bayescli.analysis.explain import terms
from bayescli.analysis.explain.terms import ONE, Constant, Expression, Formula, Term, minus, over, product, total
from bayescli.errors import listing
from bayescli.language.words import format_name
from bayescli.model import events
from bayescli.model.cpds import NoisyMax, Normal, Rows, Table
from bayescli.model.events import FALSE, TRUE, Event, Is, Junction, Threshold, format_event
from bayescli.model.logic import assignments
from bayescli.model.network import Network
from bayescli.model.questions import Finding, Likelihood
from bayescli.model.variables import Variables
from bayescli.numeric import format_for_people, format_number
from bayescli.tuples import NamedTuple

_MAX_Z_SCORE = 37  # beyond which the normal density underflows a double


class Step(NamedTuple):
    """The goal equals `expression`, by `rule`."""

    rule: str
    expression: Expression
    reasons: tuple[str, ...] = ()  # sentences that say why the rule applies
    # Calculation that leads up to it. An item of several lines is a title over a table, with tabs between its cells.
    working: tuple[str, ...] = ()
    zeros: tuple[Term, ...] = ()  # terms whose being 0 lets the expression leave something out


def names(chosen: Iterable[int], variables: Variables) -> str:
    """The names of some variables, or of the first few."""
    return listing((format_name(variables[variable].name) for variable in chosen), 4)


def conditional_probability(term: Term, moved: Sequence[Finding]) -> Step:
    """P(A | B, C) = P(A, B | C) / P(B | C), where B is `moved`."""
    rest = terms.without(term.given, moved)
    return Step("conditional probability", over(term.of((*term.target, *moved), rest), term.of(moved, rest)))


def bayes(term: Term, effects: Sequence[Finding]) -> Step:
    """P(A | B, C) = P(B | A, C) P(A | C) / P(B | C), where B is `effects`."""
    prior = term.of(term.target, terms.without(term.given, effects))
    return Step("Bayes' rule", over(product([prior.of(effects).also_given(term.target), prior]), prior.of(effects)))


def chain_factors(term: Term, groups: Sequence[Sequence[Finding]]) -> list[Term]:
    """The factors of the chain rule: each group of the target's events, given the groups before it."""
    return [term.of(group).also_given(chain(*groups[:index])) for index, group in enumerate(groups)]


def total_probability(rule: str, term: Term, partition: Iterable[Event]) -> Step:
    """P(A) = Σ P(A | B) P(B), over events B that exclude each other and cover everything that is possible."""
    return Step(rule, total(product([term.also_given([part]), term.of([part])]) for part in partition))


def complement(term: Term, sizes: Sequence[int]) -> Step:
    """P(A) = 1 - P(~A)."""
    return Step("complement", minus(ONE, term.opposite(sizes)))


def sum_over_cases(term: Term, choice: Event, sizes: Sequence[int]) -> Step:
    """P(X in {a, b}) = P(X=a) + P(X=b), and likewise for the cases of a sum such as `D1 + D2 = 11`."""
    rest, named = terms.without(term.target, [choice]), terms.variables_of([choice])
    held = [
        states for states in assignments(named, sizes) if events.holds(choice, dict(zip(named, states, strict=True)))
    ]
    reason = "These are the cases in which it holds." if named[1:] else "The states of a variable exclude each other."
    return Step("sum rule", total(term.of((*rest, events.assignment(named, states))) for states in held), (reason,))


def inclusion_exclusion(term: Term, choice: Junction, sizes: Sequence[int]) -> Step:
    """P(A v B) = P(A) + P(B) - P(A, B), where A is the first part of `choice` and B is the others."""
    rest = terms.without(term.target, [choice])
    first, second = choice.parts[0], events.disjunction(choice.parts[1:])
    either, both = (term.of((*rest, first)), term.of((*rest, second))), term.of((*rest, first, second))
    if terms.simplify(both, sizes).target == (FALSE,):
        return Step("sum rule", total(either), ("The two events exclude each other.",))
    return Step("inclusion-exclusion", Formula((*either, both), ("+", "-")))


def virtual_evidence(term: Term, variables: Variables) -> Step | None:
    """Pearl's rule for the first `likelihood` among the conditions: P(A | L) = Σ w(x) P(A, x) / Σ w(x) P(x)."""
    likelihood = next((finding for finding in term.given if isinstance(finding, Likelihood)), None)
    if likelihood is None:
        return None
    rest = list(term.given)
    rest.remove(likelihood)  # only once, since the same report may have come twice
    states = [(events.assignment([likelihood.variable], [s]), w) for s, w in enumerate(likelihood.weights) if w]
    numerator = total(_scaled(weight, term.of((*term.target, state), rest)) for state, weight in states)
    denominator = total(_scaled(weight, term.of([state], rest)) for state, weight in states)
    name = names([likelihood.variable], variables)
    reason = f"Each state of {name} counts by its weight, scaled so the largest is 1."
    return Step("uncertain evidence", over(numerator, denominator), (reason,))


def _scaled(factor: Fraction, term: Term) -> Expression:
    return term if factor == 1 else product([Constant(factor, stated=True), term])


def as_written(row: Sequence[float | Fraction]) -> list[Fraction]:
    """A distribution as the fractions that it was rounded from, summing to exactly 1."""
    values = [_unrounded(value) for value in row]
    values[values.index(max(values))] += 1 - sum(values)
    return values


def _unrounded(value: float | Fraction) -> Fraction:
    """The short decimal, or the simple fraction such as 1/3, that a float stands for."""
    if not isinstance(value, float):
        return Fraction(value)
    decimal = Fraction(repr(value))
    if float(f"{value:.12g}") == value:
        return decimal
    simple = decimal.limit_denominator(10**6)
    return simple if float(simple) == value else decimal


def stated_entry(target: Is, domains: terms.Domains, network: Network) -> Fraction | None:
    """The chance of one state, if what is known of the variable's parents picks out a row that the file states."""
    cpd, sizes, row = network.cpds[target.variable], network.variables.sizes, None
    left = {parent: domains.get(parent, range(sizes[parent])) for parent in network.parents[target.variable]}
    if isinstance(cpd, Rows):
        holding = (terms.restrict(key, domains, sizes) == TRUE for key in cpd.keys)
        row = next(compress(cpd.outcomes, holding), None)
    elif isinstance(cpd, Table) and all(len(domain) == 1 for domain in left.values()):
        row = network.outcome(target.variable, {parent: min(domain) for parent, domain in left.items()})
    return as_written(row)[min(target.states)] if type(row) is tuple else None


def by_rows(term: Term, target: Is, cpd: Rows, network: Network) -> Step:
    """Total probability over a CPD's rows: Σ entry × P(key). No descendant of the target may be given."""
    name = network.variables[target.variable].name
    rule = "gate" if all(max(outcome) == 1 for outcome in cpd.outcomes) else "by rows"
    if (entry := stated_entry(target, term.domains, network)) is not None:
        return Step(rule, Constant(entry, stated=True), (f"The conditions pick out one row of {name}.",))
    parts = []
    for key, outcome in zip(cpd.keys, cpd.outcomes, strict=True):
        entry = as_written(outcome)[min(target.states)]
        if entry and (rest := terms.restrict(key, term.domains, network.variables.sizes)) != FALSE:
            parts.append(_scaled(entry, term.of([rest])))
    return Step(rule, total(parts), (f"Each row of {name} counts by the chance that its key holds.",))


def noisy_max(term: Term, target: Is, cpd: NoisyMax, causes: Sequence[Event]) -> Step:
    """P(X <= x) = Π (1 - P(the cause alone takes X above x) P(cause)), and P(X = x) as a difference of two such.

    `causes` is what the conditions leave of each cause. Those that are open must be independent, and no descendant
    of the target may be given.
    """
    effects = [as_written(effect) for effect in cpd.rows]

    def at_most(rank: int) -> Expression:
        factors = []
        for cause, effect in zip((*causes, TRUE), effects, strict=True):
            above = sum((effect[state] for state in cpd.ranking[rank + 1 :]), Fraction(0))
            if above and cause != FALSE:
                exceeds = Constant(above, stated=True) if cause == TRUE else _scaled(above, term.of([cause]))
                factors.append(minus(ONE, exceeds))
        return product(factors)

    rank = cpd.ranking.index(min(target.states))
    if len(cpd.ranking) == 2:
        rule, reason = "noisy-OR", "The effect is absent only if each cause, and any leak, fails to produce it."
    else:
        rule, reason = "noisy-MAX", "The effect stays at or below a state only if each cause, and any leak, does."
    if len(terms.without(causes, (TRUE, FALSE))) > 1:
        reason += " The causes are d-separated, so independent."
    return Step(rule, minus(at_most(rank), at_most(rank - 1)) if rank else at_most(0), (reason,))


def by_normal(findings: Sequence[Threshold], rest: Term, network: Network) -> Step | None:
    """Weighs each row of a continuous variable's CPD by the normal density at a measurement, or the mass in a range.

    `findings` are one measurement after the bar, or the bounds of a range before it. `rest` is the term without
    them, and names neither the variable nor a descendant. There is no step unless every row is one known normal.
    """
    variables, cpd = network.variables, network.cpds[findings[0].variable]
    measured, values = terms.is_point(findings[0]), rest.evidence.fixed()
    assert isinstance(cpd, Rows)
    weights: dict[Event, Fraction] = {}
    reasons = []
    for whole_key, normal in zip(cpd.keys, cpd.outcomes, strict=True):
        assert isinstance(normal, Normal)
        key = terms.restrict(whole_key, rest.domains, variables.sizes)
        if key == FALSE:
            continue
        discrete_key = all(variables.sizes[variable] for variable in terms.variables_of([key]))
        if not normal.variance or not discrete_key or any(parent not in values for parent, _ in normal.mean.weights):
            return None
        mean = _unrounded(normal.mean.constant) + sum(_unrounded(w) * values[v] for v, w in normal.mean.weights)
        sd = sqrt(normal.variance)
        scores = [(finding.bound - mean) / Fraction(sd) for finding in findings]
        if max(map(abs, scores)) > _MAX_Z_SCORE:
            return None
        if measured:
            weights[key] = Fraction(exp(-(scores[0] ** 2) / 2)) / Fraction(sd * sqrt(2 * pi))
            result = f"its density at {format_number(findings[0].bound)} is {format_number(weights[key], 6)}"
        else:
            weights[key] = _normal_mass(findings, scores)
            event = format_event(events.conjunction(findings), variables)
            listed = " and ".join(f"z = {format_number(score, 6)}" for score in scores)
            result = f"the chance of ({event}), with {listed}, is {format_for_people(weights[key])}"
        where = "Here" if key == TRUE else f"Where {format_event(key, variables)},"
        moments = f"mean {format_number(mean, 6)} and sd {format_number(sd, 6)}"
        reasons.append(f"{where} {names([findings[0].variable], variables)} is normal with {moments}, so {result}.")

    def weighted(target: tuple[Event, ...]) -> Expression:
        parts = []
        for key, weight in weights.items():
            term = terms.simplify(rest.of((*target, key)), variables.sizes)
            if term.target != (FALSE,):
                parts.append(product([Constant(weight), term]) if term.target else Constant(weight))
        return total(parts)

    if measured:
        return Step("Bayes' rule, densities", over(weighted(rest.target), weighted(())), tuple(reasons))
    return Step("normal distribution", weighted(rest.target), tuple(reasons))


def _normal_mass(bounds: Sequence[Threshold], scores: Sequence[Fraction]) -> Fraction:
    """The normal mass within bounds, given their z-scores. It comes from the tails, which keep their digits."""

    def above(z: float | Fraction) -> Fraction:
        return Fraction(erfc(z / sqrt(2)) / 2)

    low = max((z for bound, z in zip(bounds, scores, strict=True) if ">" in bound.relation), default=-inf)
    high = min((z for bound, z in zip(bounds, scores, strict=True) if "<" in bound.relation), default=inf)
    if low >= high:
        return Fraction(0)
    if high < 0:
        low, high = -high, -low
    if high - low < 1e-4:  # the tails would cancel, so this is Simpson's rule
        density = sum(exp(-z * z / 2) * w for z, w in ((low, 1), ((low + high) / 2, 4), (high, 1))) / 6
        return Fraction(density / sqrt(2 * pi)) * Fraction(high - low)
    return above(low) - above(high) if low > 0 else 1 - above(-low) - above(high)
