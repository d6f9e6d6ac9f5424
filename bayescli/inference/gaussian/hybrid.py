"""Exact inference in a conditional linear Gaussian network, with thresholds and logistic nodes.

Given the discrete variables, the continuous ones are jointly normal. So `factors` splits them into independent groups,
`mixture` integrates each group out, and variable elimination does the rest. A continuous variable's posterior is a
mixture, with a component for each configuration of its group's discrete parents.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import localcontext
from fractions import Fraction
from typing import Protocol

from bayescli import graph
from bayescli.engine.engine import Engine
from bayescli.errors import ImpossibleEvidenceError
from bayescli.inference.factors import TableCache
from bayescli.inference.gaussian.factors import HybridFactors, discretise, is_logistic, partition
from bayescli.inference.gaussian.groups import Component, LinearFinding, exponentials, likelihood
from bayescli.inference.gaussian.integration import Integrated
from bayescli.inference.gaussian.mixture import Mixture, NormalPart
from bayescli.inference.gaussian.posterior import ZERO, Equation, Gaussian
from bayescli.inference.solver import Scenario
from bayescli.model.cpds import Table
from bayescli.model.events import TRUE, Event, variables_in
from bayescli.model.network import Network
from bayescli.model.questions import Evidence
from bayescli.numeric import WIDE, Number, narrow, normalise, widen

_SMALL_WORK = 2000  # equations


class DiscreteSolver(Protocol):
    network: Network
    engine: Engine

    def impossible(self, evidence: Evidence) -> ImpossibleEvidenceError: ...


class Hybrid:
    """The questions that continuous variables bear on, which the exact solver hands over."""

    def __init__(self, exact: DiscreteSolver, cache: TableCache) -> None:
        self._exact, self._cache = exact, cache
        continuous = [variable for variable, size in enumerate(exact.network.variables.sizes) if not size]
        self._downstream = graph.ancestors(graph.reverse(exact.network.parents), continuous)

    def bears_on(self, variables: Iterable[int], evidence: Evidence) -> bool:
        """Whether a continuous variable is among the ancestors of the variables or of the evidence."""
        return not (self._downstream.isdisjoint(variables) and self._downstream.isdisjoint(evidence.variables()))

    def mixture(self, variables: Sequence[int], evidence: Evidence, target: Event = TRUE) -> Mixture:
        """The discrete problem that integration leaves, which weighs the variables and the target up to scale."""
        with localcontext(WIDE):
            return Mixture(self._factors(variables, evidence, target), self._exact.engine)

    def weighed(self, variables: Sequence[int], evidence: Evidence, target: Event = TRUE) -> tuple[Mixture, Number]:
        """A mixture in which the target holds, and on its scale the weight of the evidence, which must be possible."""
        mixture = self.mixture(variables, evidence, target)
        (whole,) = mixture.weights(())
        if not whole:
            raise self._exact.impossible(evidence)
        mixture.factors.factors.append(mixture.factors.where_target(True))
        return mixture, whole

    def marginals(self, variables: Sequence[int], evidence: Evidence) -> list[list[Number]]:
        """For each variable, the probability of each state; or if it is continuous, its mean and standard deviation.

        One mixture cannot serve all. A barren logistic or threshold, one with no evidence below it, bears only on its
        descendants, and many such cannot be integrated together. So each is solved apart; or if it has just one
        unobserved parent, it follows from that parent's posterior, and a chain of them is still solved only once.
        """
        scenario = Scenario.of(self._exact.network, evidence)
        network, fixed, sizes = scenario.network, evidence.fixed(), scenario.network.variables.sizes
        sources = _barren_sources(scenario, fixed) if len(variables) > 1 else {}
        only_parents = {}
        for variable in sources.keys() & variables:
            unknown = [parent for parent in network.parents[variable] if parent not in fixed]
            if len(unknown) == 1 and unknown[0] not in sources and sizes[variable]:
                only_parents[variable] = unknown[0]
        found, parts = self._posteriors(sorted({*variables, *only_parents.values()} - sources.keys()), evidence)
        apart: dict[int, list[int]] = {}
        for variable in filter(sources.__contains__, variables):
            if (parent := only_parents.get(variable, -1)) in parts:
                found[variable] = _child_posterior(network, variable, parent, parts[parent], fixed)
            else:
                apart.setdefault(sources[variable], []).append(variable)
        for batch in apart.values():
            found |= self._posteriors(batch, evidence)[0]
        return [found[variable] for variable in variables]

    def normal_parts(self, variables: Sequence[int], evidence: Evidence) -> dict[int, list[NormalPart]]:
        """The posteriors of continuous variables as mixtures of normal ones. Any that is not is left out."""
        sources = _barren_sources(Scenario.of(self._exact.network, evidence), evidence.fixed())
        batches: dict[int | None, list[int]] = {}
        for variable in variables:
            batches.setdefault(sources.get(variable), []).append(variable)
        return {v: parts for batch in batches.values() for v, parts in self._posteriors(batch, evidence)[1].items()}

    def _factors(self, variables: Sequence[int], evidence: Evidence, target: Event = TRUE) -> HybridFactors:
        return HybridFactors(Scenario.of(self._exact.network, evidence), variables, self._cache, target).pruned()

    def _posteriors(
        self, batch: list[int], evidence: Evidence
    ) -> tuple[dict[int, list[Number]], dict[int, list[NormalPart]]]:
        """The marginals of some variables, and the parts of those that are mixtures of normals."""
        engine, sizes = self._exact.engine, self._exact.network.variables.sizes
        found: dict[int, list[Number]] = {}
        normal_parts = {}
        with localcontext(WIDE):
            for variables, factors in self._affordable(batch, self._factors(batch, evidence), evidence):
                mixture, discrete = Mixture(factors, engine), [variable for variable in variables if sizes[variable]]
                whole, tables = engine.marginals(factors.problem(), discrete)
                if not whole:
                    raise self._exact.impossible(evidence)
                found.update(zip(discrete, map(normalise, tables), strict=True))
                for variable, parts, normal in mixture.parts(variables):
                    found[variable] = _pooled(parts)
                    if normal:
                        normal_parts[variable] = parts
        return found, normal_parts

    def _affordable(
        self, variables: list[int], factors: HybridFactors, evidence: Evidence
    ) -> Iterator[tuple[list[int], HybridFactors]]:
        """Halves the variables for as long as that costs no more: together they may need far more components."""
        multiplies = any(g.configurations > 4 * max(len(m.pieces) for m in g.members) for g in factors.groups)
        if len(variables) > 1 and factors.work > _SMALL_WORK and multiplies:
            middle = len(variables) // 2
            halves = [(half, self._factors(half, evidence)) for half in (variables[:middle], variables[middle:])]
            if 10 * sum([own.work for _, own in halves]) <= 11 * factors.work:
                # The harder half goes first, so that a refusal is quick.
                for half, own in sorted(halves, key=lambda pair: -pair[1].work):
                    yield from self._affordable(half, own, evidence)
                return
        yield variables, factors


def _barren_sources(scenario: Scenario, fixed: Mapping[int, int | Fraction]) -> dict[int, int]:
    """Labels each variable at or below a barren logistic or threshold, so that equal labels mean the same such nodes.

    The label is that node, or the variable where the descendants of several meet.
    """
    network, above_evidence = scenario.network, scenario.relevant()
    sources: dict[int, int] = {}
    for variable in network.topological_order():
        cpd, parents = network.cpds[variable], network.parents[variable]
        above = {sources[parent] for parent in parents if parent in sources}
        tested = parents if is_logistic(cpd) else variables_in(*cpd.conditions)
        if variable not in above_evidence and any(network.variables[p].continuous and p not in fixed for p in tested):
            above.add(variable)
        if above:
            sources[variable] = above.pop() if len(above) == 1 else variable
    return sources


def _pooled(parts: list[NormalPart]) -> list[Number]:
    """The mean and standard deviation of a mixture, by the law of total variance."""
    _, mean, variance = max(parts)
    if len(parts) > 1:
        mean += sum([part.share * (part.mean - mean) for part in parts])
        variance = sum([part.share * (part.variance + (part.mean - mean) ** 2) for part in parts], ZERO)
        if abs(mean) * 10**15 < sum([part.share * abs(part.mean) for part in parts]):  # the shares are only floats
            mean = ZERO
    return [narrow(mean), narrow(variance.sqrt())]


def _child_posterior(
    network: Network, child: int, parent: int, parts: list[NormalPart], fixed: Mapping[int, int | Fraction]
) -> list[Number]:
    """The marginal of a barren discrete variable whose parents are all `fixed`, but for one with normal `parts`."""
    variable, cpd = network.variables[child], network.cpds[child]
    given = {other: fixed[other] for other in network.parents[child] if other != parent}
    known = {other: widen(value) for other, value in given.items() if isinstance(value, Fraction)}
    intervals = partition(cpd.conditions, known)
    assert not isinstance(cpd, Table)
    cpd = cpd.with_conditions(lambda event: discretise(event, known, intervals, {parent: parent}))
    ranges = [[LinearFinding(parent, {parent: 1.0}, ZERO, each)] for each in intervals.get(parent, ())]
    weights = [ZERO] * len(variable.states)
    with localcontext(WIDE):
        for part in parts:
            gaussian = Gaussian([Equation({parent: -1.0}, part.mean, float(part.variance))])
            for index, within in enumerate(ranges or [[]]):
                outcome = cpd.outcome({**given, parent: index})
                for state in range(len(weights)):
                    observed = likelihood(child, outcome, state, variable.true_state, known)
                    if not (found := Integrated(Component(gaussian, [*within, observed]))).rough:
                        weights[state] += part.share * widen(exponentials([found.log_weight])[0])
    return normalise(list(map(narrow, weights)))
