"""Derives `EU`, `MEU` and `VPI` by rolling back the decision tree: average over chance, and take the best option."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cache
from math import prod

from bayescli import limits
from bayescli.analysis.explain import terms
from bayescli.analysis.explain.rules import Step, names
from bayescli.analysis.explain.terms import Constant, Expression, Formula, Term, product, total, variables_of, without
from bayescli.errors import LimitError, listing
from bayescli.graph import ancestors
from bayescli.inference.decisions import DecisionSolver
from bayescli.model.events import FALSE, TRUE, Event, Is, conjunction, conjuncts, format_event
from bayescli.model.questions import Question
from bayescli.numeric import format_for_people

_MOST_GOALS = 24  # that are worked out, from the root of the tree down


class Rollback:
    """The derivation of one question, `goal`. A large tree is worked out only near its root."""

    def __init__(self, solver: DecisionSolver, question: Question) -> None:
        self._solver, self._variables, self._sizes = solver, solver.network.variables, solver.network.variables.sizes
        self.value = cache(self._value)
        whole = [Is(variable, frozenset(range(self._sizes[variable]))) for variable in question.open]
        self.goal = Term((*whole, *conjuncts(question.target)), *question.evidence, function=question.function)
        self.value(self.goal)  # refuses whatever `query` would
        self._rules = {self.goal: self._rule(self.goal)}
        queue = list(self._rules[self.goal][1])
        for goal in queue:
            if goal not in self._rules and len(self._rules) < _MOST_GOALS:
                with suppress(LimitError):
                    self._rules[goal] = self._rule(goal)
                    queue += self._rules[goal][1]

    def worked(self, goal: Term) -> Iterator[tuple[Term, tuple[Step, ...]]]:
        """The goals below this one and then itself, each with its rule and with the numbers put in."""
        rule, needs = self._rules[goal]
        for need in filter(self._rules.__contains__, needs):
            yield from self.worked(need)
        numbers = terms.substitute(rule.expression, lambda term: Constant(self.value(term)))
        reasons = () if all(map(self._rules.__contains__, needs)) else ("What is not shown is found in the same way.",)
        if isinstance(numbers, Formula) and numbers != rule.expression:
            yield goal, (rule, Step("arithmetic", numbers, reasons))
        else:
            yield goal, (rule._replace(reasons=(*rule.reasons, *reasons)),)

    def _value(self, term: Term) -> Fraction:
        if term.function == "VPI":
            return Fraction(self._solver.value(Question("VPI", tuple(variables_of(term.target)), TRUE, term.evidence)))
        return Fraction(self._solver.value(Question(term.function, (), conjunction(term.target), term.evidence)))

    def _rule(self, goal: Term) -> tuple[Step, list[Term]]:
        """The step at one node of the tree, and the goals at its branches."""
        here = Term((), goal.given if goal.function == "VPI" else goal.given + goal.target, goal.actions, "MEU")
        if goal.function == "VPI":
            revealed = variables_of(goal.target)
            reason = f"It is the MEU to expect with {names(revealed, self._variables)} known, less the MEU without."
            step = Step("value of information", terms.minus(self._average(here, revealed), here), (reason,))
        elif not (policies := self._solver.strategy(here.evidence).policies):
            reason = "With every decision made, each value of each utility is weighed by its probability."
            step = Step("expected utility", total(self._weighed_utilities(here)), (reason,))
        elif given := policies[0].given:
            decision = names([policies[0].decision], self._variables)
            reason = f"{decision} is decided knowing {names(given, self._variables)}."
            step = Step("average over outcomes", self._average(here, given), (reason,))
        else:
            return self._best_option(here, policies[0].decision, policies[0].choices[0])
        return step, [term for term in terms.terms_in(step.expression) if term.function != "P"]

    def _best_option(self, here: Term, decision: int, choice: int) -> tuple[Step, list[Term]]:
        choices = terms.assignment_events([decision], self._sizes)
        options = [here._replace(target=(each,), function="EU") for each in choices]
        values = [format_for_people(self.value(option)) for option in options]
        listed = listing(f"{v} for {format_event(c, self._variables)}" for v, c in zip(values, choices, strict=True))
        tie = " A tie goes to the first state." if values.count(values[choice]) > 1 else ""
        return Step("best option", options[choice], (f"It is the greatest of {listed}.{tie}",)), options

    def _average(self, here: Term, variables: Sequence[int]) -> Expression:
        """The MEU in each case of some variables that can occur, times its probability."""
        self._require_few(prod(self._sizes[variable] for variable in variables), variables)
        chances = [
            Term(conjuncts(case), here.given, here.actions) for case in terms.assignment_events(variables, self._sizes)
        ]
        return total(product([p, here._replace(given=here.given + p.target)]) for p in chances if self.value(p))

    def _weighed_utilities(self, here: Term) -> Iterator[Expression]:
        """With every decision made: the value in each row of each utility, times the probability of its key."""
        diagram, domains = self._solver.network, here.domains
        for utility in self._variables.with_role("utility"):
            cpd, parents = diagram.cpds[utility], diagram.parents[utility]
            keys = cpd.conditions or terms.assignment_events(parents, self._sizes)
            left = (terms.restrict(key, domains, self._sizes) for key in keys)
            rows = [(key, row[0]) for key, row in zip(left, cpd.rows, strict=True) if key != FALSE]
            self._require_few(len(rows), parents)
            for key, value in rows:
                if value and self.value(chance := self._chance(key, here)):
                    amount = Constant(value, stated=True)
                    yield product([chance, amount]) if chance.target else amount

    def _chance(self, event: Event, here: Term) -> Term:
        """An event's probability, given all but the choices that can influence neither it nor what is observed."""
        diagram, decisions = self._solver.network, self._solver.order
        causes = [() if variable in decisions else parents for variable, parents in enumerate(diagram.parents)]
        choices = [each for each in here.given if isinstance(each, Is) and each.variable in decisions]
        above = ancestors(causes, variables_of([event, *without(here.given, choices)]))
        idle = [each for each in choices if each.variable not in above]
        return Term(conjuncts(event), without(here.given, idle), here.actions)

    def _require_few(self, count: int, variables: Sequence[int]) -> None:
        if count > (limit := limits.EXPLAINED_ROWS):
            message = f"{names(variables, self._variables)} have over the limit of {limit} cases to explain"
            raise LimitError("table-size", message, "give some of them a state, as evidence")
