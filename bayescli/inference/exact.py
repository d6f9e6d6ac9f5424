"""Exact inference by variable elimination: probabilities, joint tables and marginals.

This module chooses the factors and normalises the results; the engine does the eliminating. Where a continuous variable
bears on a question, `gaussian.hybrid` first integrates it out.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import prod

from bayescli import graph
from bayescli.engine.engine import Engine
from bayescli.engine.pool import Resources
from bayescli.engine.problem import Problem
from bayescli.errors import ImpossibleEvidenceError, LimitError
from bayescli.inference.factors import Factors, TableCache
from bayescli.inference.solver import JointTable, Scenario, Solver, impossible_evidence
from bayescli.model.events import (
    TRUE,
    Event,
    Is,
    assignment,
    negate,
    variables_in,
)
from bayescli.model.logic import assignments
from bayescli.model.network import Definition, Network
from bayescli.model.questions import Evidence, Question
from bayescli.numeric import NEAR_ONE, Number, Numbers, normalise, ratio, total

_WORTH_SPLITTING = 2.0  # predicted seconds for all marginals, past which several smaller passes are considered
_MOST_ASKED_APART = 20  # marginals, where one pass for them all does not fit in memory
_DENSE = 20  # findings of a diagnosis, and parents of each, from which it counts as dense


class ExactSolver(Solver):
    """Variable elimination in one network. It keeps factors and plans from one question to the next."""

    network: Network

    def __init__(self, network: Definition, resources: Resources = Resources(), block_rows: int = 2**13) -> None:
        self.network = network.as_network()
        self.engine = Engine(resources, network.exact)
        self._block_rows = block_rows  # of a joint table, that one elimination gives
        self._tables: TableCache = {}
        self.hybrid = None  # for the questions that continuous variables bear on
        if 0 in network.variables.sizes:
            from bayescli.inference.gaussian.hybrid import Hybrid

            self.hybrid = Hybrid(self, self._tables)

    def on(self, network: Network) -> ExactSolver:
        return ExactSolver(network, self.engine.resources)

    def factors(self, evidence: Evidence, variables: Sequence[int] = ()) -> Factors:
        """The factors of P(variables, evidence). A continuous ancestor is refused: `hybrid.mixture` takes those."""
        return Factors(Scenario.of(self.network, evidence), variables, self._tables)

    def weights(self, variables: tuple[int, ...], evidence: Evidence, up_to_scale: bool = False) -> list[Number]:
        """Variable elimination: P(variables, evidence) as a flat table, the last variable changing fastest.

        With `up_to_scale` it may be multiplied by any positive constant. Continuous ancestors are allowed only then.
        """
        if up_to_scale and self.hybrid and self.hybrid.bears_on(variables, evidence):
            self.network.require_discrete(variables, "this")
            return self.hybrid.mixture(variables, evidence).weights(variables)
        return self.engine.table(self.factors(evidence, variables).problem(), variables, up_to_scale)

    def weight(self, evidence: Evidence) -> Number:
        """P(evidence), which is refused if it is 0."""
        (weight,) = self.weights((), evidence)
        if not weight:
            raise self.impossible(evidence)
        return weight

    def distribution(self, variables: tuple[int, ...], evidence: Evidence) -> list[Number]:
        """P(variables | evidence) as a flat table."""
        weights = self.weights(variables, evidence, up_to_scale=True)
        if not any(weights):
            raise self.impossible(evidence)
        return normalise(weights)

    def probability(self, event: Event, evidence: Evidence) -> Number:
        """P(event | evidence)."""
        if self.hybrid and self.hybrid.bears_on(variables_in(event), evidence):
            mixture = self.hybrid.mixture((), evidence, event)
            auxiliary, states = mixture.factors.target
            if not any(weights := mixture.weights((auxiliary,))):
                raise self.impossible(evidence)
            return mixture.require_nonzero(_share(weights, states))
        if isinstance(event, Is):
            weights = self.weights((event.variable,), evidence, up_to_scale=True)
            if not any(weights):
                raise self.impossible(evidence)
            return _share(weights, event.states)
        # P(event, evidence) / P(evidence): entering the event as evidence is cheaper than leaving its variables open.
        whole = self.weight(evidence)
        if event == TRUE:
            return ratio(whole, whole)
        (part,) = self.weights((), evidence.given(event))
        share = ratio(part, whole)
        if share > NEAR_ONE and not self.network.exact:
            try:  # the distance from 1 keeps its digits only if it is computed directly
                (rest,) = self.weights((), evidence.given(negate(event, self.network.variables.sizes)))
            except LimitError:
                return min(share, 1.0)
            share = normalise([part, rest])[0]
        return share

    def value(self, question: Question) -> Number:
        if question.function != "P":  # `E` or `SD` of a continuous variable
            ((mean, deviation),) = self.marginals(question.open, question.evidence)
            return mean if question.function == "E" else deviation
        return self.probability(question.target, question.evidence)

    def table(self, question: Question) -> JointTable:
        """The joint table, streamed if it is large. Impossible evidence is refused before any row is asked for."""
        variables, target, evidence = question.open, question.target, question.evidence
        sizes = self.network.variables.sizes
        self.require_states(variables, "a joint table")
        if target == TRUE and prod([sizes[variable] for variable in variables]) <= self._block_rows:
            rows = zip(assignments(variables, sizes), self.distribution(variables, evidence), strict=True)
            return JointTable(variables, rows)
        from bayescli.inference.joint_stream import stream_rows

        if self.hybrid and self.hybrid.bears_on([*variables, *variables_in(target)], evidence):
            mixture, whole = self.hybrid.weighed(variables, evidence, target)
            return JointTable(variables, stream_rows(question, sizes, mixture.weights, whole, self._block_rows))

        def weigh(free: tuple[int, ...], fixed: Mapping[int, int]) -> Numbers:
            return self.weights(free, evidence.given(target).given(assignment(fixed, fixed.values())))

        return JointTable(variables, stream_rows(question, sizes, weigh, self.weight(evidence), self._block_rows))

    def marginals(self, variables: Sequence[int], evidence: Evidence) -> list[list[Number]]:
        if self.hybrid and self.hybrid.bears_on(variables, evidence):
            return self.hybrid.marginals(variables, evidence)
        return _all_marginals(self, variables, evidence)

    def require_states(self, variables: Sequence[int], job: str) -> None:
        """Refuses continuous variables for a job that lists states."""
        self.network.require_discrete(variables, job, "name the discrete ones with --over; the rest are summed out")

    def impossible(self, evidence: Evidence) -> ImpossibleEvidenceError:
        """The error for evidence of probability 0, which names the findings that conflict."""
        return impossible_evidence(evidence, self.network, self._is_possible)

    def _is_possible(self, evidence: Evidence) -> bool:
        try:
            return any(self.weights((), evidence, up_to_scale=True))
        except LimitError:  # part of the evidence can be harder than the whole
            return True


def _share(weights: Numbers, states: frozenset[int]) -> Number:
    """The part of the total weight that lies on some states."""
    zero = 0 * weights[0]  # of their own type: a float, a decimal or a fraction
    inside, outside = [zero], [zero]
    for state, weight in enumerate(weights):
        (inside if state in states else outside).append(weight)
    return normalise([total(inside), total(outside)])[0]


def _all_marginals(exact: ExactSolver, variables: Sequence[int], evidence: Evidence) -> list[list[Number]]:
    """Every variable's posterior, by one forward and one backward pass, or by several smaller ones if quicker.

    A barren variable, one with no evidence below it, connects its parents only for the sake of its own marginal. Many
    of them can raise the treewidth out of reach while a plan for each is easy, as with the untested findings of a
    diagnosis.
    """
    engine, parents = exact.engine, exact.network.parents

    def posteriors(group: Sequence[int], problem: Problem) -> list[list[Number]]:
        try:
            whole, tables = engine.marginals(problem, group)
        except LimitError as error:
            if error.diagnostics[0].code != "memory" or len(variables) > _MOST_ASKED_APART:
                raise
            # Asked one at a time, they need no tables kept for a backward pass.
            return [exact.distribution((variable,), evidence) for variable in group]
        if not whole:
            raise exact.impossible(evidence)
        return [normalise(table) for table in tables]

    if _is_dense_diagnosis(parents, variables, evidence):
        groups = _barren_groups(parents, variables, evidence)
    else:
        problem = exact.factors(evidence, variables).problem()
        seconds = engine.marginals_seconds(problem, variables)
        groups = _barren_groups(parents, variables, evidence) if seconds > _WORTH_SPLITTING else []
        if len(groups) < 2:
            return posteriors(variables, problem)
        if engine.marginals_seconds(exact.factors(evidence, groups[0]).problem(), groups[0]) * len(groups) > seconds:
            return posteriors(variables, problem)
    found: dict[int, list[Number]] = {}
    with engine.resources.progress("Computing", len(groups)) as advance:
        for group in groups:
            found.update(zip(group, posteriors(group, exact.factors(evidence, group).problem()), strict=True))
            advance(1)
    return [found[variable] for variable in variables]


def _is_dense_diagnosis(parents: graph.Graph, variables: Sequence[int], evidence: Evidence) -> bool:
    """Whether many barren variables share their many parents. The planner takes seconds to give up on those."""
    wide = {variable for variable in variables if len(parents[variable]) >= _DENSE}
    if len(wide) < _DENSE:
        return False
    wide -= graph.ancestors(parents, [*evidence.variables(), *(p for v in variables for p in parents[v])])
    causes = [parent for variable in wide for parent in parents[variable]]
    return len(wide) >= _DENSE and len(causes) > 2 * len(set(causes))


def _barren_groups(parents: graph.Graph, variables: Sequence[int], evidence: Evidence) -> list[list[int]]:
    """Each barren leaf, with those of its ancestors that no earlier group has. The largest group is first."""
    waiting = set(variables)
    observed = graph.ancestors(parents, evidence.variables())
    above = graph.ancestors(parents, (parent for variable in variables for parent in parents[variable]))
    lowest = sorted(waiting - observed - above, key=lambda variable: -len(graph.ancestors(parents, [variable])))
    groups = []
    for variable in lowest:
        groups.append(sorted(waiting & (graph.ancestors(parents, [variable]) | observed)))
        waiting.difference_update(groups[-1])
    return groups
