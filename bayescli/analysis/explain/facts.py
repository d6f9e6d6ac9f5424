"""Derivations from bare facts: by the rules where a short search finds a way, and otherwise from linear equations.

The search is breadth first in the AND-OR graph of rules, from a term down to stated facts. It tells terms apart by what
they mean, not by how they are written.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cache

from bayescli.analysis.explain import rules, terms
from bayescli.analysis.explain.equations import equation_lines
from bayescli.analysis.explain.prover import Prover
from bayescli.analysis.explain.rules import Step
from bayescli.analysis.explain.terms import Expression, Term, minus, over, product, terms_in, variables_of
from bayescli.errors import InputError
from bayescli.inference.facts import FactSolver, scope_of
from bayescli.inference.solver import Bounds, Solver
from bayescli.model.events import Event, Is, Junction, conjunction, disjunction, negate
from bayescli.model.network import Constraint, Fact, Independence
from bayescli.model.questions import Likelihood
from bayescli.numeric import format_for_people
from bayescli.tuples import NamedTuple

_MAX_CANDIDATES = 3000  # steps that one search tries
_MAX_STATES = 8  # of a variable that is summed out

# What a term means, as two truth tables: where its target and its conditions hold, and where its conditions do.
_Meaning = tuple[int, int]
_P = Term(())  # `_P.of(target, given)` makes a term


class _Proof(NamedTuple):
    """The cheapest way so far to a term's value, by its first step. A stated fact takes none."""

    cost: int
    value: Fraction
    step: Step | None = None


class FactProver(Prover):
    """Making one refuses any goal that the facts do not fix."""

    look_up_rule = "the facts"

    def __init__(self, solver: Solver, goals: Sequence[Term]) -> None:
        assert isinstance(solver, FactSolver)
        super().__init__(solver.network.variables)
        self._credal = solver.under(goals[0].evidence, [variable for goal in goals for variable in goal.variables])
        for low, high in map(self._bounds, goals):
            if low != high:
                span = f"from {format_for_people(low)} to {format_for_people(high)}"
                message = f"the facts leave this anywhere {span}, so there is no one value to derive"
                raise InputError("inexact", message, "add a fact that fixes it, or get the bounds from `bayes query`")
        self._meaning, self._allows = cache(self._truth_tables), cache(self._credal.allows)
        self._equations_shown = False
        self._stated: dict[_Meaning, Term] = {}  # as the file has them
        self._proofs: dict[_Meaning, _Proof] = {}
        self._impossible: list[tuple[int, Step]] = []  # truth tables of what a fact leaves no chance
        self._suggested: dict[_Meaning, list[Step]] = {}  # by some fact, and not by the term's own form
        facts = [fact for fact in solver.network.facts if set(self._credal.among).issuperset(scope_of(fact))]
        self._scopes = [set(scope_of(fact)) for fact in facts]
        for fact in facts:
            if isinstance(fact, Constraint) and fact.relation == "=":
                self._state(fact)
        uses = [self._uses_of_independence(fact) for fact in facts if isinstance(fact, Independence)]
        for term, step in itertools.chain(*uses, *map(self._ways_to_condition, self._stated.values())):
            self._suggested.setdefault(self._meaning(term), []).append(step)

    def look_up(self, term: Term) -> Fraction | None:
        proof = self._proof(term)
        return proof.value if proof and not proof.step else None

    def independence(self, term: Term) -> tuple[Expression, Iterable[str]]:
        step = proof.step if (proof := self._proof(term)) else None
        return (step.expression, step.reasons) if step and step.rule == "independence" else (term, ())

    def rule(self, term: Term) -> Step:
        if step := rules.virtual_evidence(term, self.variables):
            if all(low == high for low, high in map(self._bounds, terms_in(step.expression))):
                return step
        elif (proof := self._search(term)) and proof.step:
            return proof.step
        value = self._bounds(term).low
        lines = tuple(equation_lines(self._credal.constraints, self._credal.among, self.variables, term, value))
        working, self._equations_shown = lines[-1:] if self._equations_shown else lines, True
        return Step("solving the equations", terms.Constant(value), working=working)

    def _state(self, fact: Constraint) -> None:
        term = _P.of([fact.event], [fact.given])
        both, condition = meaning = self._meaning(term)
        self._stated[meaning], self._proofs[meaning] = terms.simplify(term, self.sizes), _Proof(0, fact.value)
        if fact.value in (0, 1):
            step = Step("impossible event", terms.ZERO, _citation(fact))
            self._impossible.append((condition ^ both if fact.value else both, step))

    def _search(self, goal: Term) -> _Proof | None:
        """Expands terms a level at a time until the goal has a value. Bellman-Ford finds the cheapest proofs."""
        tried: list[tuple[Term, Step, list[_Meaning]]] = []
        level, seen = [goal], {self._meaning(goal): goal}
        while level and not self._proof(goal):
            expansions = ((term, step) for term in level for step in self._candidates(term))
            count = len(seen)
            for term, step in itertools.islice(expansions, _MAX_CANDIDATES - len(tried)):
                needs = {self._meaning(part): part for part in terms_in(step.expression)}
                tried.append((term, step, list(needs)))
                seen.update({meaning: part for meaning, part in needs.items() if meaning not in seen})
            while sum(itertools.starmap(self._relax, tried)):
                pass
            level = [term for term in list(seen.values())[count:] if not self._proof(term)]
        return self._proof(goal)

    def _relax(self, term: Term, step: Step, needs: list[_Meaning]) -> bool:
        """Takes a step as a term's proof if all that it needs is proved and it is the cheapest so far. Says if so."""
        if not all(need in self._proofs for need in needs):
            return False
        cost = (3 if step.rule in ("independence", "logic") else 10) + sum(self._proofs[need].cost for need in needs)
        if ((best := self._proof(term)) and best.cost <= cost) or not self._allows(term.given):
            return False
        with suppress(ZeroDivisionError):
            value = terms.evaluate(step.expression, lambda part: self._proofs[self._meaning(part)].value)
            as_stated = terms.substitute(step.expression, lambda part: self._stated.get(self._meaning(part), part))
            self._proofs[self._meaning(term)] = _Proof(cost, value, step._replace(expression=as_stated))
        return self._proof(term) is not best

    def _candidates(self, term: Term) -> Iterator[Step]:
        """Every rule that applies to a term. Of two that cost the same, the earlier is taken."""
        both, condition = self._meaning(term)
        if both in (0, condition):
            yield Step("logic", terms.ONE if both else terms.ZERO)
            return
        yield from (step for impossible, step in self._impossible if not both & ~impossible)
        yield rules.complement(term, self.sizes)
        if term.given:
            for effects in dict.fromkeys([term.given, *((finding,) for finding in term.given)]):
                yield rules.bayes(term, effects)
            yield rules.conditional_probability(term, term.given)
        for event in term.target:
            yield from self._candidates_by_event(term, event)
        yield from self._suggested.get((both, condition), ())
        for (wider, its_condition), fact in self._stated.items():
            if its_condition == condition and not both & ~wider and (wider ^ both, condition) in self._stated:
                yield Step("sum rule", minus(fact, self._stated[wider ^ both, condition]))
        related = {v for scope in self._scopes if not scope.isdisjoint(variables_of(term.target)) for v in scope}
        for variable in sorted(related.difference(term.variables)):
            if 1 < self.sizes[variable] <= _MAX_STATES:
                rule = f"summing out {rules.names([variable], self.variables)}"
                states = terms.assignment_events([variable], self.sizes)
                yield rules.total_probability(rule, term, states)
                yield Step(rule, terms.total(term.of((*term.target, state)) for state in states))

    def _candidates_by_event(self, term: Term, event: Event) -> Iterator[Step]:
        """The rules that single out one event of the target."""
        if isinstance(event, Junction):
            yield rules.inclusion_exclusion(term, event, self.sizes)
        elif isinstance(event, Is) and 1 < len(event.states) <= _MAX_STATES:
            yield rules.sum_over_cases(term, event, self.sizes)
        if rest := tuple(other for other in term.target if other != event):
            for groups in [(rest, (event,)), ((event,), rest)]:
                yield Step("product rule", product(reversed(rules.chain_factors(term, groups))))
            yield Step("sum rule", minus(term.of(rest), term.of((*rest, negate(event, self.sizes)))))
            either = term.of([disjunction((conjunction(rest), event))])
            if self._meaning(either) in self._stated:
                yield Step("inclusion-exclusion", terms.Formula((term.of([event]), term.of(rest), either), ("+", "-")))

    def _uses_of_independence(self, fact: Independence) -> Iterator[tuple[Term, Step]]:
        """Terms, each with a step that a stated independence gives it. That holds for its events' opposites too."""
        reasons = _citation(fact)
        for events in itertools.product(*((event, negate(event, self.sizes)) for event in (fact.left, fact.right))):
            first, second = (_P.of([event], [fact.given]) for event in events)
            both = first.of(events)
            yield both, Step("independence", product([first, second]), reasons)
            for own, other in ((first, second), (second, first)):
                informed = own.also_given(other.target)
                yield informed, Step("independence", own, reasons)
                yield own, Step("independence, rearranged", over(both, other), reasons)
                if self._meaning(informed) in self._stated:  # so its condition is possible
                    yield own, Step("independence", informed, reasons)

    def _ways_to_condition(self, fact: Term) -> Iterator[tuple[Term, Step]]:
        """P(B), with each step that gives it from a stated P(A | B)."""
        if fact.given:
            condition, event, both = _P.of(fact.given), _P.of(fact.target), _P.of(fact.target + fact.given)
            yield condition, Step("product rule, rearranged", over(both, fact))
            other = event.also_given(condition.opposite(self.sizes).target)
            if self._meaning(other) in self._stated:
                yield condition, Step("summing out, rearranged", over(minus(event, other), minus(fact, other)))

    def _bounds(self, term: Term) -> Bounds:
        return self._credal.bounds(conjunction(term.target), term.given)

    def _proof(self, term: Term) -> _Proof | None:
        has_likelihood = any(isinstance(finding, Likelihood) for finding in term.given)
        return None if has_likelihood else self._proofs.get(self._meaning(term))

    def _truth_tables(self, term: Term) -> _Meaning:
        condition = self._credal.truths.of(conjunction(_P.of(term.given).target))
        return condition & self._credal.truths.of(conjunction(term.target)), condition


def _citation(fact: Fact) -> tuple[str]:
    return (f"From the facts: {fact.statement.text}.",)
