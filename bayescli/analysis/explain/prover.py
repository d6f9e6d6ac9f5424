"""Backward chaining: a term is rewritten by rules until only the file's numbers are left. Each is derived once."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from math import prod

from bayescli.analysis.explain import rules, terms
from bayescli.analysis.explain.rules import Step
from bayescli.analysis.explain.terms import Constant, Expression, Term, evaluate, substitute, terms_in
from bayescli.inference.exact import ExactSolver
from bayescli.model.events import FALSE, assignment, conjunction
from bayescli.model.logic import TruthTables, assignment_at, set_bits
from bayescli.model.variables import Variables
from bayescli.numeric import NEAR_ONE
from bayescli.tuples import NamedTuple

_MAX_REASONS = 6  # for one step
_MAX_ROWS = 32  # of a joint table, that are written out in one sum


class Lemma(NamedTuple):
    """A derived term: steps in symbols, and then one with the numbers put in. `needs` gave those numbers."""

    steps: tuple[Step, ...]
    value: Fraction
    needs: tuple[Term, ...]


class Prover:
    """Derives terms on demand. A subclass must give `rule`, and may give `look_up` and `independence`."""

    look_up_rule = "table look-up"  # what a step is called that puts in only numbers from the file

    def __init__(self, variables: Variables) -> None:
        self.variables, self.sizes = variables, variables.sizes
        self.lemmas: dict[Term, Lemma] = {}

    def rule(self, term: Term) -> Step:
        """The next step for a term that neither logic nor independence can shorten."""
        raise NotImplementedError

    def look_up(self, term: Term) -> Fraction | None:
        """The term's value, if the file states it."""
        return None

    def independence(self, term: Term) -> tuple[Expression, Iterable[str]]:
        """The term as independence shortens or splits it, and the reasons, which are read only if they are shown."""
        return term, ()

    def prove(self, goals: Sequence[Term], shown: dict[Term, Lemma]) -> Prover:
        """Derives goals that share their conditions, building on lemmas that are already shown. Returns itself."""
        self.lemmas.update(shown)
        for goal in goals:
            self.value(goal)
        return self

    def in_order(self, goals: Iterable[Term], shown: dict[Term, Lemma]) -> Iterator[tuple[Term, Lemma]]:
        """The lemmas for some goals, each after those that it needs. Skips those in `shown`, and adds to it."""
        for goal in goals:
            if goal in self.lemmas and goal not in shown:
                lemma = self.lemmas[goal]
                shown.update({form: lemma for form, its in self.lemmas.items() if its is lemma})
                yield from self.in_order(lemma.needs, shown)
                yield goal, lemma

    def value(self, term: Term) -> Fraction:
        """The term's value, which is derived unless it is known."""
        if term not in self.lemmas:
            if (stated := self.look_up(term)) is not None:
                return stated
            self.derive(term)
        return self.lemmas[term].value

    def derive(self, term: Term, first: Step | None = None) -> None:
        """Adds a lemma for the term, and for each that it needs. The `first` step may be chosen for it."""
        steps, forms = [first, *self._shortening(first.expression)] if first else self._shortening(term), [term]
        # As long as the goal equals one new probability, the same run of steps goes on with that.
        while isinstance(last := steps[-1].expression if steps else term, Term) and not self.known(last):
            forms.append(last)
            step = self.rule(last)
            steps += [step, *self._shortening(step.expression)]
        value = evaluate(last, self.value)
        if needs := set(terms_in(last)):
            stated = needs - self.lemmas.keys()
            all_digits = terms.cancels(last, self.value) or (NEAR_ONE < value < 1 and terms.is_ratio(last))
            numbers = substitute(last, lambda need: Constant(self.value(need), need in stated, all_digits=all_digits))
            steps.append(Step(self.look_up_rule if stated == needs else "substitution", numbers))
        zeros = [need for step in steps for zero in step.zeros for need in terms_in(self.shortened(zero))]
        self.lemmas.update(dict.fromkeys(forms, Lemma(tuple(steps), value, (*zeros, *terms_in(last)))))

    def known(self, term: Term) -> bool:
        return term in self.lemmas or self.look_up(term) is not None

    def shortened(self, term: Term) -> Expression:
        """The term after logic and independence."""
        return substitute(self._by_logic(term), self._by_independence)

    def shortened_value(self, term: Term) -> Fraction:
        """The term's value, derived as it will be once it is shortened within a longer expression."""
        return evaluate(self.shortened(term), self.value)

    def _by_logic(self, term: Term) -> Expression:
        simple = term if term in self.lemmas else terms.simplify(term, self.sizes)
        if simple.target == (FALSE,):
            return terms.ZERO
        return simple if simple.target else terms.ONE

    def _by_independence(self, term: Term) -> Expression:
        return term if self.known(term) else self.independence(term)[0]

    def _shortening(self, expression: Expression) -> list[Step]:
        """A step for logic and one for independence, each applied to every term at once, if it changes any."""
        steps = []
        if (simple := substitute(expression, self._by_logic)) != expression:
            steps.append(Step("logic", simple))
        if (short := substitute(simple, self._by_independence)) != simple:
            reasons = (why for term in terms_in(simple) if not self.known(term) for why in self.independence(term)[1])
            steps.append(Step("independence", short, _first_few(reasons)))
        return steps


def _first_few(reasons: Iterable[str]) -> tuple[str, ...]:
    found: dict[str, None] = {}
    for reason in reasons:
        if reason not in found and len(found) == _MAX_REASONS:
            return (*found, "And likewise for the rest.")
        found[reason] = None
    return tuple(found)


class JointProver(Prover):
    """Inference by enumeration in a joint table: the definition of conditional probability, and sums of rows."""

    def __init__(self, solver: ExactSolver) -> None:
        super().__init__(solver.network.variables)
        self._solver = solver
        self._varying = [variable for variable, size in enumerate(self.sizes) if size > 1]

    def look_up(self, term: Term) -> Fraction | None:
        states = term.of((), term.target).evidence.fixed()
        if term.given or len(states) != len(term.target) or not states.keys() >= set(self._varying):
            return None
        # The table is held as the chain rule, so a row is the product of an entry for each variable.
        values = [states.get(variable, 0) for variable in range(len(self.sizes))]
        entries = (rules.as_written(self._solver.network.outcome(v, values))[values[v]] for v in self._varying)
        return prod(entries, start=Fraction(1))

    def rule(self, term: Term) -> Step:
        if term.given:
            return rules.virtual_evidence(term, self.variables) or rules.conditional_probability(term, term.given)
        event = conjunction(term.target)
        rows = TruthTables(range(len(self.sizes)), self.sizes).of(event)
        if rows.bit_count() > _MAX_ROWS:
            value = Fraction(self._solver.probability(event, term.evidence))
            return Step(f"summing {rows.bit_count():,} rows", Constant(value))
        others = rules.names((v for v in self._varying if v not in term.variables), self.variables)
        rule = f"summing out {others}" if all(map(terms.is_point, term.target)) else "summing rows"
        events = (assignment(self._varying, assignment_at(row, self._varying, self.sizes)) for row in set_bits(rows))
        return Step(rule, terms.total(term.of([event]) for event in events))
