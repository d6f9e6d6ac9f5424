"""Solves an influence diagram by backward induction, with variable elimination for each expectation.

The last decision is taken first. The utilities that it can change are averaged given each option and its requisite
observations, and the best averages take their place as one new utility (Shachter, 1986; Tatman and Shachter, 1990). So
a policy is a table over what matters, and not over the whole history.

The engine multiplies numbers from 0 to 1, so a utility is kept as two tables: its gains and its losses. Neither is
subtracted from the other until the end, which keeps the digits of a rare, large loss.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from math import frexp, inf, prod
from typing import Any

from bayescli import graph, limits
from bayescli.engine.engine import Engine
from bayescli.engine.planner import Goal
from bayescli.engine.pool import Resources
from bayescli.engine.problem import Problem
from bayescli.errors import InputError, LimitError, listing
from bayescli.inference.exact import ExactSolver
from bayescli.inference.factors import Factors, TableCache
from bayescli.inference.solver import JointTable, Scenario, Solver, Value
from bayescli.model.cpds import Distribution, Table
from bayescli.model.decisions import decisions_in_order, first_reached, require_order
from bayescli.model.events import Is, holds
from bayescli.model.network import Diagram, Network
from bayescli.model.questions import Evidence, Question
from bayescli.numeric import Number, Numbers, ratio
from bayescli.tuples import NamedTuple

_QUICK = 0.2  # predicted seconds
_ROUNDING = 1e-13  # amounts that differ by a smaller share of their gains and losses are equal


class Amount(NamedTuple):
    """A utility, or an expected one, as a gain less a loss. Both are floats, or both fractions."""

    gain: Any
    loss: Any

    @property
    def net(self) -> Number:
        """The difference, which is 0 if it is no more than rounding."""
        return _difference(self.gain, self.loss)

    def plus(self, other: Amount) -> Amount:
        return Amount(self.gain + other.gain, self.loss + other.loss)

    def over(self, other: Amount) -> Number:
        """By how much it exceeds another."""
        return _difference(self.gain + other.loss, self.loss + other.gain)


def _difference(gain: Any, loss: Any) -> Number:
    net: Number = gain - loss
    return 0.0 if isinstance(net, float) and abs(net) <= _ROUNDING * (gain + loss) else net


class Utility(NamedTuple):
    """A term of the total utility: an amount for each assignment to `scope`, the last variable changing fastest."""

    scope: tuple[int, ...]
    amounts: Sequence[Amount]


class Policy(NamedTuple):
    """A decision's best option for each assignment to its requisite observations, `given`.

    `options` has, for each assignment, what each option is expected to bring of the utilities that it can change.
    """

    decision: int
    given: tuple[int, ...]
    choices: list[int]
    options: Sequence[Sequence[Amount]]


class UtilityProblem(NamedTuple):
    """A problem with utilities in it, what `add_utilities` returned, and where in its factors each CPD lies."""

    problem: Problem
    part: int
    scale: Any
    places: dict[int, range]


class Strategy:
    """The best policies under some evidence, first decision first, and the expected total utility that they bring.

    The variables in `revealed` are observed before the first open decision, whatever the arcs say.
    """

    def __init__(self, solver: DecisionSolver, evidence: Evidence, revealed: Collection[int] = ()) -> None:
        self._solver = solver
        self._variables = variables = solver.network.variables
        self._one = Fraction(1) if solver.network.exact else 1.0
        self.nothing = Amount(0 * self._one, 0 * self._one)
        self._base, self.evidence = self._without_policies(evidence)
        self._fixed = self.evidence.fixed()
        self.open = [decision for decision in solver.order if decision not in self._fixed]
        self._require_known([*self.evidence.variables(), *revealed])
        if self.evidence.findings:
            ExactSolver(self._base, solver.resources).weight(self.evidence)  # refuses evidence that is impossible
        # A finding that fixes no variable is a virtual node: an observed child of the variables that it names.
        soft = [finding for finding in self.evidence.findings if not Evidence((finding,)).fixed()]
        virtual = dict(enumerate(soft, len(variables)))
        virtual_parents = [Evidence((finding,)).variables() for finding in soft]
        self._findings = {v: Is(v, frozenset((state,))) for v, state in self._fixed.items()} | virtual
        if known := [*self._findings, *revealed]:
            require_order(solver.network, [*solver.network.parents, *virtual_parents], known)
        self._parents = [*self._base.parents, *virtual_parents]
        self._children = graph.reverse(self._parents)
        # What is known grows in stages: the findings, what is revealed, and then each decision with its parents.
        news = [list(self._findings), revealed, *((each, *solver.network.parents[each]) for each in solver.order)]
        self._known_at = {variable: stage for stage in reversed(range(len(news))) for variable in news[stage]}
        self._informed_at = first_reached(self._parents, news)  # when it, or a descendant, is first known
        self.policies, self.total = self._backward_induction()

    @cached_property
    def network(self) -> Network:
        """The plain network in which each decision follows its policy. Ask it with the same evidence."""
        parents, cpds, sizes = list(self._base.parents), list(self._base.cpds), self._variables.sizes
        for decision, given, choices, _ in self.policies:
            rows = [self._certain(state, sizes[decision]) for state in range(sizes[decision])]
            parents[decision], cpds[decision] = given, Table([rows[choice] for choice in choices])
        return self._with_outcomes(self._base.replace(parents=parents, cpds=cpds), self._variables.with_role("utility"))

    @cached_property
    def exact(self) -> ExactSolver:
        """The solver of that network."""
        return ExactSolver(self.network, self._solver.resources)

    def influenced(self) -> set[int]:
        """The open decisions, and all that they could influence."""
        return graph.ancestors(graph.reverse(self._base.parents), self.open)

    def _without_policies(self, evidence: Evidence) -> tuple[Network, Evidence]:
        """The network in which no decision has parents: one that is made is certain, and the others are uniform."""
        diagram, variables = self._solver.network, self._variables
        for action in evidence.actions:
            if variables[action.variable].role == "utility":
                message = f"`{variables[action.variable].name}` is a utility, which `do` cannot set"
                raise InputError("intervention", message, "set its parents, or a parameter")
        network, evidence, _ = Scenario.of(diagram.recast(Network), evidence)
        parents, cpds, made = list(network.parents), list(network.cpds), evidence.fixed()
        choices = made.keys() & self._solver.order
        for finding in evidence.findings:
            if isinstance(finding, Is) and finding.variable in choices and not holds(finding, made):
                raise InputError("repeated", f"`{variables[finding.variable].name}` is decided in two ways", "keep one")
        for decision in self._solver.order:
            size = variables.sizes[decision]
            row = self._certain(made[decision], size) if decision in made else (self._one / size,) * size
            parents[decision], cpds[decision] = (), Table([row])
        observed = set(evidence.variables()).intersection(variables.with_role("utility"))
        return self._with_outcomes(network.replace(parents=parents, cpds=cpds), observed), evidence

    def _certain(self, state: int, size: int) -> Distribution:
        zero = (0 * self._one,)
        return zero * state + (self._one,) + zero * (size - state - 1)

    def _with_outcomes(self, network: Network, utilities: Collection[int]) -> Network:
        """The network with some utilities as chance variables, each certain of its value given its parents."""
        cpds = list(network.cpds)
        for utility in utilities:
            cpd, name = self._solver.network.cpds[utility], self._variables[utility].name
            values = sorted({row[0] for row in cpd.rows})
            if len(values) * len(cpd.rows) > limits.TABLE_ENTRIES:
                message = f"the distribution of `{name}` needs over the limit of {limits.TABLE_ENTRIES:,} entries"
                raise LimitError("table-size", message, "split it into several utilities, which add up")
            rows = {value: self._certain(state, len(values)) for state, value in enumerate(values)}
            cpds[utility] = cpd.with_rows([rows[row[0]] for row in cpd.rows])
        return network.replace(cpds=cpds)

    def _require_known(self, observed: Sequence[int]) -> None:
        """Refuses what cannot be known before the open decisions, since one of them could influence it."""
        for each in map(self._variables.__getitem__, sorted(graph.ancestors(self._base.parents, observed))):
            if each.continuous:
                message = f"`{each.name}` is continuous, so the decisions cannot take it into account"
                raise InputError("continuous", message, "give it states or `bins`, or leave it out of what is known")
        for variable in filter(self.influenced().__contains__, observed):
            name, above = self._variables[variable].name, graph.ancestors(self._base.parents, [variable])
            if variable in self.open:
                message = f"`{name}` is a decision, so it is chosen and not observed"
                raise InputError("open-decision", message, "give it one option, or leave it open")
            causes = self._variables.listed(decision for decision in self.open if decision in above)
            message = f"`{name}` cannot be known yet: it depends on {causes}, still to be decided"
            raise InputError("open-decision", message, f"add the choice of {causes} to the evidence")

    def _backward_induction(self) -> tuple[list[Policy], Amount]:
        """The policies and the expected total. Each term waits in the bucket of the last decision that changes it."""
        turns = first_reached(self._children, ([decision] for decision in reversed(self.open)))
        buckets: list[list[Utility]] = [[] for _ in range(len(self.open) + 1)]  # no decision changes those in the last
        policies = []

        def place(term: Utility) -> None:
            buckets[min((turns[v] for v in term.scope if v in turns), default=-1)].append(term)

        for term in self._solver.utilities:
            place(term)
        for decision, terms in zip(reversed(self.open), buckets, strict=False):
            given, amounts = self._expectations(terms, self._known_at[decision], (decision,))
            size = self._variables.sizes[decision]
            options = [amounts[row : row + size] for row in range(0, len(amounts), size)]
            choices = list(map(_best, options))
            policies.append(Policy(decision, given, choices, options))
            place(Utility(given, [row[choice] for row, choice in zip(options, choices, strict=True)]))
        _, (total,) = self._expectations(buckets[-1], 0, ())
        return policies[::-1], total

    def _requisite(self, scope: set[int], stage: int) -> tuple[set[int], set[int]]:
        """The requisite observations and the requisite CPDs (Shachter, 1998) of some variables at a stage.

        It searches the moral graph of the ancestors, and stops at what is known, so it never visits the rest.
        """
        observations, cpds, reached, pending = set(), set(), set(scope), list(scope)
        for variable in pending:
            if self._known_at.get(variable, inf) <= stage:
                observations.add(variable)
                continue
            informed = [child for child in self._children[variable] if self._informed_at.get(child, inf) <= stage]
            cpds.update([variable, *informed])
            fresh = {member for child in (variable, *informed) for member in (child, *self._parents[child])} - reached
            reached |= fresh
            pending += fresh
        return observations, cpds

    def _expectations(
        self, terms: Sequence[Utility], stage: int, deciding: tuple[int, ...]
    ) -> tuple[tuple[int, ...], list[Amount]]:
        """The requisite observations at a stage, and the terms' expected sum given them and `deciding`."""
        observations, needed = self._requisite({variable for term in terms for variable in term.scope}, stage)
        given = tuple(sorted(v for v in observations if v not in self._findings and v not in deciding))
        keep, sizes = (*given, *deciding), self._variables.sizes
        if (count := prod(sizes[variable] for variable in keep)) > limits.POLICY_ENTRIES:
            names = [f"`{self._variables[variable].name}`" for variable in keep]
            message = f"the policy for {names[-1]} would have more than the limit of {limits.POLICY_ENTRIES:,} entries"
            raise LimitError("table-size", message, f"it turns on {listing(names[:-1])}; let it observe fewer")

        # An observation whose own CPD is not requisite is only a condition, and the past behind it is cut off.
        parents, cpds = list(self._base.parents), list(self._base.cpds)
        for variable in observations - needed:
            parents[variable], cpds[variable] = (), Table([(self._one,) * sizes[variable]])
        findings = tuple(self._findings[node] for node in sorted(observations) if node in self._findings)
        scenario = Scenario(self._base.replace(parents=parents, cpds=cpds), Evidence(findings), {})
        return given, self._solver.expectations(scenario, terms, keep) or [self.nothing] * count


def _best(options: Sequence[Amount]) -> int:
    """The first of the options that none exceeds."""
    nets = [gain - loss for gain, loss in options]
    best = nets.index(max(nets))
    for earlier in range(best):
        if not options[best].over(options[earlier]):
            return earlier
    return best


def add_utilities(factors: Factors, terms: Sequence[Utility]) -> tuple[int, Any]:
    """Adds a sum of utilities as a chain of factors. Returns its last auxiliary variable, and a scale.

    In that variable's state 0 the product is as it was. In state 1 it is multiplied by the sum of the gains over the
    scale, and in state 2 by that of the losses: along the chain, exactly one term takes it out of state 0.
    """
    largest = max(max(amount) for term in terms for amount in term.amounts)
    scale = (largest or Fraction(1)) if factors.network.exact else 2.0 ** frexp(largest)[1]
    before: tuple[int, ...] = ()
    for scope, amounts in terms:
        part = factors.new_auxiliary(3, (*before, *scope))
        values = [value for gain, loss in amounts for value in (1, gain / scale, loss / scale)]
        if before:
            values += [0, 1, 0] * len(amounts) + [0, 0, 1] * len(amounts)
        factors.add((*before, *scope, part), values)
        before = (part,)
    return part, scale


def averages(weights: Numbers, gains: Numbers, losses: Numbers, scale: Any) -> Iterator[Amount]:
    """The conditional expectations, from those three parts of a table. One that has no weight is 0."""
    is_tiny = any(Decimal in map(type, part) for part in (weights, gains, losses))

    def means(sums: Numbers) -> list[Number]:
        pairs = zip(sums, weights, strict=True)
        if is_tiny:
            return [scale * float(ratio(part, weight or 1)) for part, weight in pairs]
        return [scale * (part / (weight or 1)) for part, weight in pairs]

    return map(Amount, means(gains), means(losses))


class DecisionSolver(Solver):
    """Answers `MEU`, `EU` and `VPI`, and any other question with the open decisions following the best policies."""

    network: Diagram

    def __init__(self, diagram: Diagram, resources: Resources = Resources()) -> None:
        self.network, self.resources = diagram, resources
        self.order = decisions_in_order(diagram)
        self.engine = Engine(resources, diagram.exact)
        self._tables: TableCache = {}
        self._last: tuple[Evidence, Strategy] | None = None
        self.followed: Evidence | None = None  # that of the last answer to rest on the policies, and so on their ties

    @cached_property
    def utilities(self) -> list[Utility]:
        """The diagram's own terms, in topological order."""
        diagram, terms = self.network, []
        number = Fraction if diagram.exact else float
        for variable in diagram.topological_order():
            if diagram.variables[variable].role == "utility":
                values = [number(value) for (value,) in diagram.table(variable)]
                amounts = [Amount(value, number(0)) if value > 0 else Amount(number(0), abs(value)) for value in values]
                terms.append(Utility(diagram.parents[variable], amounts))
        return terms

    def chains(
        self, scenario: Scenario, wanted: Sequence[int], terms: Sequence[Utility], keep: tuple[int, ...] = ()
    ) -> Iterator[UtilityProblem]:
        """Problems over the `wanted` variables, whose chains have all the terms between them.

        That is one problem if it is quick. Otherwise they are halved, since a chain can raise the treewidth.
        """
        if not terms:
            return
        factors = Factors(scenario, [*wanted, *(variable for term in terms for variable in term.scope)], self._tables)
        part, scale = add_utilities(factors, terms)
        problem, planner = factors.problem(), self.engine.planner
        if len(terms) == 1 or planner.seconds(planner.prepare(problem, Goal((*keep, part))).cost) < _QUICK:
            yield UtilityProblem(problem, part, scale, factors.cpd_indices)
        else:
            for half in (terms[: len(terms) // 2], terms[len(terms) // 2 :]):
                yield from self.chains(scenario, wanted, half, keep)

    def expectations(self, scenario: Scenario, terms: Sequence[Utility], given: Sequence[int] = ()) -> list[Amount]:
        """The terms' expected sum for each assignment to some variables; or nothing, if there are no terms."""
        sums: list[Amount] = []
        axes = tuple(variable for variable in given if self.network.variables.sizes[variable] > 1)
        for problem, part, scale, _ in self.chains(scenario, given, terms, axes):
            table = self.engine.table(problem, (*axes, part))
            found = averages(table[0::3], table[1::3], table[2::3], scale)
            sums = list(map(Amount.plus, sums, found) if sums else found)
        return sums

    def strategy(self, evidence: Evidence) -> Strategy:
        """The best policies. A run of questions under the same evidence solves the diagram once."""
        if self._last is None or self._last[0] != evidence:
            self._last = evidence, Strategy(self, evidence)
        return self._last[1]

    def following(self, evidence: Evidence) -> ExactSolver:
        exact = self.strategy(evidence).exact
        self.followed = evidence
        return exact

    def value(self, question: Question) -> Number:
        evidence = question.evidence
        if question.function in ("MEU", "EU"):
            return self.strategy(evidence.given(question.target)).total.net
        if question.function == "VPI":
            return Strategy(self, evidence, question.open).total.over(self.strategy(evidence).total)
        return self.following(evidence).value(question)

    def table(self, question: Question) -> JointTable:
        return self.following(question.evidence).table(question)

    def marginals(self, variables: Sequence[int], evidence: Evidence) -> Sequence[Sequence[Value]]:
        return self.following(evidence).marginals(variables, evidence)
