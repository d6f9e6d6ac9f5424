"""A network's derivation as a teacher would write it: Bayes' rule against the arcs, and summing out along them."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from math import prod

from bayescli import limits
from bayescli.analysis.explain import rules, terms
from bayescli.analysis.explain.independence import DSeparation
from bayescli.analysis.explain.prover import Lemma, Prover
from bayescli.analysis.explain.rules import Step
from bayescli.analysis.explain.terms import Expression, Term, is_point, product, terms_in, variables_of, without
from bayescli.graph import ancestors, reverse
from bayescli.inference.exact import ExactSolver
from bayescli.model.cpds import NoisyMax, Rows
from bayescli.model.dynamic import Timeline
from bayescli.model.events import FALSE, TRUE, Event, Is, Junction, Threshold
from bayescli.model.network import Completion
from bayescli.model.questions import Finding

# A derivation may have so many lemmas, and name so many events for each. That is about two pages.
_MAX_LEMMAS, _EVENTS_PER_LEMMA = 20, 10
_LEMMAS_PER_ROW = 4  # that each further row of a table adds
_MAX_LEMMAS_IN_TIME = 80  # for a filter, whose steps repeat one pattern
_MAX_HIDDEN = 64  # variables to sum out, past which none is tried
_MAX_DEPTH = 50  # of lemmas that wait for each other
_MAX_SUMMANDS = 16  # in one sum
_MAX_STRATA = 8  # of a back-door adjustment
_MAX_FACTORS = 64  # in one product
_MAX_FULL_CHAIN = 8  # factors that are written with all their conditions before independence shortens them


class NotByHand(Exception):
    """The derivation would run to pages, needs an integral, or would show the stand-in for a missing table."""


def _require(feasible: bool) -> None:
    if not feasible:
        raise NotByHand


class HandProver(Prover):
    """`prove` raises `NotByHand` where variable elimination has to take over."""

    def __init__(self, solver: ExactSolver) -> None:
        super().__init__(solver.network.variables)
        self._network, self._separation = solver.network, DSeparation(solver)
        self._parents, self._children = self._separation.parents, reverse(self._separation.parents)
        self._rank = {variable: index for index, variable in enumerate(self._network.topological_order())}
        self._missing = self._network.missing if isinstance(self._network, Completion) else frozenset()
        self._times = self.variables.positions() if isinstance(self.variables, Timeline) else {}
        self._budget = self._depth = 0

    def prove(self, goals: Sequence[Term], shown: dict[Term, Lemma]) -> Prover:
        first = terms.simplify(goals[0], self.sizes)
        above = ancestors(self._parents, first.variables).difference(first.variables)
        _require(len(above & self._separation.d_connected(first)) <= _MAX_HIDDEN)
        allowed = (_MAX_LEMMAS_IN_TIME if self._times else _MAX_LEMMAS) + _LEMMAS_PER_ROW * (len(goals) - 1)
        self._budget = 2 * allowed  # some lemmas only help to choose a rule, and are never shown
        used = [lemma for _, lemma in super().prove(goals, shown).in_order(goals, dict(shown))]
        written = [term for lemma in used for step in lemma.steps for term in terms_in(step.expression)]
        _require(len(used) <= allowed)
        _require(bool(self._times) or sum(len(t.target + t.given) for t in written) <= _EVENTS_PER_LEMMA * allowed)
        return self

    def derive(self, term: Term, first: Step | None = None) -> None:
        self._budget -= 1
        self._depth += 1
        _require(self._budget >= 0 and self._depth <= _MAX_DEPTH)
        _require(first is not None or len(term.target) <= _MAX_FACTORS)
        super().derive(term, first)
        self._depth -= 1

    def look_up(self, term: Term) -> Fraction | None:
        """An entry of a CPD: one state of one variable, given nothing but its parents."""
        target = term.target[0] if len(term.target) == 1 else None
        if not isinstance(target, Is) or not is_point(target):
            return None
        parents, domains = set(self._network.parents[target.variable]), term.domains
        if len(domains) != len(term.given + term.actions) or not parents.issuperset(variables_of(term.given)):
            return None
        if term.actions and (parents - domains.keys() or self._separation.shortest(term) != term):
            return None  # it may yet be rid of its `do`
        _require(target.variable not in self._missing)
        return rules.stated_entry(target, domains, self._network)

    def independence(self, term: Term) -> tuple[Expression, Iterable[str]]:
        factors = self._separation.factorise(term)
        return product(map(self._separation.shortest, factors)), self._separation.why_shortest(factors)

    def rule(self, term: Term) -> Step:
        """Clears the conditions of all but non-descendants in one state, and then takes the target apart."""
        if step := self._by_normal(term):
            return step
        _require(self._count(variables_of(filter(is_point, term.given))) > 0)
        if step := rules.virtual_evidence(term, self.variables):
            return step
        if term.opposite(self.sizes) in self.lemmas and (step := self._by_complement(term)):
            return step
        is_assignment = all(map(is_point, term.target))
        descendants = ancestors(self._children, variables_of(term.target))
        effects = [finding for finding in term.given if not descendants.isdisjoint(variables_of([finding]))]
        if is_assignment and effects and (len(term.target) == 1 or not self._leads_to(effects, term.target)):
            return self._by_class_scores(term) or self._by_bayes(term, effects)
        if compound := [finding for finding in term.given if not is_point(finding)]:
            return rules.conditional_probability(term, compound)
        if step := self._by_adjustment(term):
            return step
        if not is_assignment:
            return self._disjunction(term, diagnostic=bool(effects))
        if len(term.target) > 1:
            return self._conjunction(term, diagnostic=bool(effects))
        assert isinstance(term.target[0], Is)
        return self._from_parents(term, term.target[0])

    def _by_normal(self, term: Term) -> Step | None:
        """Takes out a measurement after the bar, or a range before it, if nothing else at or below it is named."""
        measured = [finding for finding in term.given if isinstance(finding, Threshold) and is_point(finding)]
        options = [([finding], term.of(term.target, without(term.given, [finding]))) for finding in measured]
        bounds = [event for event in term.target if isinstance(event, Threshold) and not is_point(event)]
        for variable in variables_of(bounds):
            interval = [bound for bound in bounds if bound.variable == variable]
            options.append((interval, term.of(without(term.target, interval))))
        for findings, rest in options:
            _require(findings[0].variable not in self._missing)
            is_leaf = not self._leads_to(findings, rest.target + rest.given)
            if is_leaf and (step := rules.by_normal(findings, rest, self._network)):
                return step
        return None

    def _by_adjustment(self, term: Term) -> Step | None:
        """Back-door adjustment (Pearl, Causality, 3.2.2): sums out the actions' parents that lie on open back doors."""
        if not term.actions or not all(isinstance(action, Is) for action in term.actions):
            return None
        parents = {parent for action in term.actions for parent in self._parents[action.variable]}
        strata = sorted(parents & self._separation.back_doors(term) - {*term.variables, *term.domains})
        return self._sum_out("adjusting for", term, strata) if 1 < self._count(strata) <= _MAX_STRATA else None

    def _by_bayes(self, term: Term, effects: Sequence[Finding]) -> Step:
        """Bayes' rule. Its denominator is summed over the target's variables, so that it reuses the numerator."""
        step = rules.bayes(term, effects)
        _, prior, marginal = terms_in(step.expression)
        if not self.shortened_value(prior):
            return Step("impossible event", prior, ("What cannot happen stays impossible, whatever is observed.",))
        causes = variables_of(term.target)
        if not self.known(marginal) and self.shortened(marginal) == marginal and self._count(causes) <= _MAX_SUMMANDS:
            self.derive(marginal, self._sum_out("normalising over", marginal, causes))
        is_update = self._latest(variables_of(term.given)) == self._latest(causes) >= 0
        return step._replace(rule=f"update, by {step.rule}") if is_update else step

    def _by_class_scores(self, term: Term) -> Step | None:
        """Naive Bayes: for a root that is the only parent of several findings, its class's share of all the scores."""
        label, *others = variables_of(term.target)
        features = variables_of(term.given)
        is_naive = len(features) > 1 and all(self._parents[feature] == [label] for feature in features)
        if others or term.actions or self._parents[label] or not is_naive or not all(map(is_point, term.given)):
            return None
        _require(self.sizes[label] <= _MAX_SUMMANDS and len(features) <= _MAX_FACTORS)
        reason = f"The findings are independent given {rules.names([label], self.variables)}, their only parent."
        scores = {}
        for state in terms.assignment_events([label], self.sizes):
            prior = Term((state,))
            scores[state] = prior.of((state, *term.given))
            factors = [prior.of([finding], [state]) for finding in term.given] if self.value(prior) else []
            if scores[state] not in self.lemmas:
                self.derive(scores[state], Step("class score", product([prior, *factors]), (reason,)))
        return Step("naive Bayes", terms.over(scores[term.target[0]], terms.total(scores.values())))

    def _by_complement(self, term: Term) -> Step | None:
        step = rules.complement(term, self.sizes)
        return None if terms.cancels(step.expression, self.shortened_value) else step

    def _disjunction(self, term: Term, diagnostic: bool) -> Step:
        """For a target with an or in it, a sum such as `D1 + D2 = 11`, or several states of one variable."""
        _require(not any(isinstance(event, Threshold) for event in term.target))
        points = [event for event in term.target if is_point(event)]
        choices = [event for event in term.target if not is_point(event)]
        if points and not self._leads_to(choices, points):
            return self._chain_rule(term, [points, choices])
        if isinstance(choice := choices[0], Junction):
            step, count = rules.inclusion_exclusion(term, choice, self.sizes), len(choice.parts)
            # Against the arcs, the opposite needs Bayes' rule once, and inclusion-exclusion needs it three times.
            opposite_is_shorter = count > 2 or (diagnostic and all(map(is_point, choice.parts)))
        else:
            _require((cases := self._count(variables_of([choice]))) <= limits.TABULATED_CASES)
            step = rules.sum_over_cases(term, choice, self.sizes)
            count = len(list(terms_in(step.expression)))
            opposite_is_shorter = count == cases - 1 or cases - count <= _MAX_SUMMANDS < count
        if opposite_is_shorter and len(term.target) == 1 and (complement := self._by_complement(term)):
            return complement
        _require(count <= _MAX_SUMMANDS)
        return step

    def _conjunction(self, term: Term, diagnostic: bool) -> Step:
        """For several variables: the chain rule in topological order, up to those that share a latent cause."""
        events = sorted(term.target, key=lambda event: self._rank[variables_of([event])[0]])
        singly = [[event] for event in events]
        if diagnostic:
            return self._chain_rule(term, singly)
        known = {*term.domains, *variables_of(events)}
        latent_parents = [[parent for parent in family if parent not in known] for family in self._parents]
        latent = [ancestors(latent_parents, latent_parents[variable]) for variable in variables_of(events)]
        for index, causes in enumerate(latent):
            if shared := causes.intersection(cause for later in latent[index + 1 :] for cause in later):
                if index == 0:
                    return self._sum_out("summing out", term, [max(shared, key=self._rank.__getitem__)])
                return self._chain_rule(term, [*singly[:index], events[index:]])
        return self._chain_rule(term, singly)

    def _chain_rule(self, term: Term, groups: Sequence[Sequence[Event]]) -> Step:
        factors, reasons = rules.chain_factors(term, groups), []
        for index, factor in enumerate(factors[:-1]):
            if not self.shortened_value(factor):
                factors = factors[: index + 1]
                reasons.append("The last of these factors is 0, so the rest are not needed.")
                break
        if len(factors) <= _MAX_FULL_CHAIN:
            return Step("chain rule" if len(groups) > 2 else "product rule", product(factors), tuple(reasons))
        reasons.append("Each factor keeps only the earlier events that it is not d-separated from.")
        return Step("chain rule, independence", product(map(self.shortened, factors)), tuple(reasons))

    def _from_parents(self, term: Term, target: Is) -> Step:
        """For one state of a variable, with no descendant given: its CPD's own formula, or a sum over its parents."""
        cpd, parents, domains = self._network.cpds[target.variable], self._parents[target.variable], term.domains
        _require(target.variable not in self._missing and self._count(parents) > 0)
        unknown = sorted(set(parents).difference(domains))
        if isinstance(cpd, NoisyMax):
            _require(len(cpd.causes) <= _MAX_FACTORS)
            causes = [terms.restrict(cause, domains, self.sizes) for cause in cpd.conditions]
            undecided = tuple(cause for cause in causes if cause not in (TRUE, FALSE))
            if len(self._separation.factorise(term._replace(target=undecided))) >= len(undecided):
                step = rules.noisy_max(term, target, cpd, causes)
                if not terms.cancels(step.expression, self.shortened_value):
                    return step
        if isinstance(cpd, Rows):
            fewer_rows = len(unknown) > 1 and len(cpd.keys) < self._count(unknown)
            if fewer_rows or rules.stated_entry(target, domains, self._network) is not None:
                return rules.by_rows(term, target, cpd, self._network)
        is_prediction = any(0 <= self._latest([parent]) < self._latest([target.variable]) for parent in unknown)
        return self._sum_out("predict, by summing out" if is_prediction else "summing out", term, unknown)

    def _sum_out(self, rule: str, term: Term, variables: Sequence[int]) -> Step:
        """Total probability over the assignments of some variables, leaving out those that cannot be conditions."""
        _require(0 < self._count(variables) <= _MAX_SUMMANDS)
        partition = terms.assignment_events(variables, self.sizes)
        possible = [part for part in partition if self.shortened_value(term.of([part]))]
        step = rules.total_probability(f"{rule} {rules.names(variables, self.variables)}", term, possible)
        if zeros := tuple(term.of([part]) for part in without(partition, possible)):
            return step._replace(reasons=("Cases of probability 0 are left out.",), zeros=zeros)
        return step

    def _count(self, variables: Iterable[int]) -> int:
        """How many assignments the variables have, or 0 if one is continuous."""
        return prod(self.sizes[variable] for variable in variables)

    def _leads_to(self, causes: Iterable[Finding], effects: Iterable[Finding]) -> bool:
        """Whether a variable of the effects is one of the causes, or a descendant of one."""
        return not ancestors(self._children, variables_of(causes)).isdisjoint(variables_of(effects))

    def _latest(self, variables: Iterable[int]) -> int:
        """The last step of a dynamic network that one of the variables is in, or -1 if none changes with time."""
        return max(self._times.get(variable, -1) for variable in variables)
