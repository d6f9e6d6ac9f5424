"""Chooses the proposal distribution for some evidence: an exact plan, likelihood weighting, or mini-buckets."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from decimal import localcontext
from math import inf

import numpy as np

from bayescli import graph
from bayescli.arrays import Floats
from bayescli.engine.draws import Random, Samples
from bayescli.engine.minibuckets import BackwardSampler, backward_sampler
from bayescli.engine.ordering import Graph, Order, improve, min_weight, neighbours
from bayescli.engine.pool import Resources
from bayescli.engine.pruning import prune_domains
from bayescli.errors import LimitError
from bayescli.inference.gaussian.factors import HybridFactors
from bayescli.inference.sampling.forward import LikelihoodWeighting, forward_steps, likelihood_weighting
from bayescli.inference.sampling.gaussians import GroupSampler, is_too_large
from bayescli.inference.sampling.importance import ImportanceSampler, Proposal
from bayescli.inference.solver import Scenario, impossible_evidence
from bayescli.model.network import Network
from bayescli.model.questions import Evidence
from bayescli.numeric import WIDE
from bayescli.tuples import NamedTuple

_CHEAP = 2e6  # entries in an exact plan that is worth running with no further thought
_GIVE_UP = 1e60  # entries
_BYTES_PER_ENTRY = 40  # of a plan, with the copies that are made of its tables
_SECONDS_PER_ENTRY = 1e-8  # tables are kept and turned into logarithms, which costs several times a plain pass
_WEIGHTING_ENOUGH = 0.1  # the effective share of samples from which nothing better than likelihood weighting is sought
_MINI_BUCKETS_ENOUGH = 0.3  # the same, for wider mini-buckets


class Settings(NamedTuple):
    """How much each strategy may cost. Sizes are in entries of tables."""

    exact_entries: float = 1e9  # an exact answer that is given in place of an estimate; below 0, none ever is
    plan_entries: float = 2**25  # a plan to sample from
    widths: tuple[int, ...] = (2**12, 2**16, 2**20)  # the largest mini-bucket, in each plan that is tried
    likelihood_weighting: bool = True


class _Refuted(Exception):
    """The evidence has been shown to be impossible."""


class PlanProposal(NamedTuple):
    """Backward sampling of the discretised network, and then each group of continuous variables given that."""

    discrete: BackwardSampler
    groups: Sequence[GroupSampler]
    known: dict[int, float]  # the continuous variables that are measured or constant
    whole_entries: float  # of the best elimination found that splits no bucket

    @property
    def exact(self) -> bool:
        return self.discrete.exact and all(group.exact for group in self.groups)

    @property
    def log_bound(self) -> float:
        return self.discrete.log_scale + sum(group.log_scale for group in self.groups) if self.discrete.exact else inf

    def draw(self, random: Random, count: int) -> tuple[Samples, Floats]:
        values, log_weights = self.discrete.draw(random, count)
        values |= {variable: np.broadcast_to(value, count) for variable, value in self.known.items()}
        for group in self.groups:
            log_weights += group.log_scale + group.draw(values, random, count)
        return values, log_weights


class Plans:
    """The elimination plans that can be sampled backward, under a scenario.

    They may be used only if every group of continuous variables was small enough to be `solved`. No group is pruned:
    to weigh one run against another, even a constant density matters. Any step may refute the evidence.
    """

    def __init__(self, scenario: Scenario, also: Sequence[int] = ()) -> None:
        factors = HybridFactors(scenario, also, {})
        self.solved = not any(map(is_too_large, factors.groups))
        with localcontext(WIDE):
            self._groups = [GroupSampler(group, factors.sizes) for group in factors.groups if self.solved]
        for group in self._groups:
            factors.add(group.scope, group.factor)
        self._problem = factors.problem()
        self._known = {variable: float(value) for variable, value in factors.known.items()}
        if (restriction := prune_domains(self._problem)) is None:
            raise _Refuted
        self.restriction, self._sizes = restriction, restriction.domain_sizes(self._problem.sizes)
        self._order = Order(inf, None)  # the best that has been found

    def exact(self, entries: float, search: bool) -> PlanProposal | None:
        """From a whole elimination, if that takes at most so many entries; without `search`, far fewer."""
        free, auxiliary = self._graph(), self._problem.auxiliary
        stages, most = [list(free)], entries if search else min(entries, _CHEAP)
        order = min_weight(free, self._sizes, stages, _GIVE_UP if search else most)
        if search:
            order = improve(order, self._graph(), self._sizes, stages, auxiliary, _SECONDS_PER_ENTRY.__mul__)
        self._order = order
        return self._proposal([order.variables], inf) if order.variables is not None and order.cost <= most else None

    def mini_buckets(self, entries: float, widths: Sequence[int]) -> Iterator[PlanProposal]:
        """From plans of growing size. Each has routes with children eliminated first, and in the best order found."""
        free = self._graph()
        parents: list[list[int]] = [[] for _ in self._sizes]
        for factor in self._problem.factors:
            if factor.scope:
                parents[factor.scope[-1]] += factor.scope[:-1]
        orders = [[variable for variable in reversed(graph.topological_sort(parents)[0]) if variable in free]]
        if self._order.variables:
            orders.append(self._order.variables)
        for width in widths:
            # Only the variables with a large bucket cost the whole width, and they are seldom over a quarter.
            if width == widths[0] or width * len(orders) * len(free) / 4 <= entries:
                yield self._proposal(orders, width)

    def _graph(self) -> Graph:
        return neighbours(set(factor.scope).difference(self.restriction.fixed) for factor in self._problem.factors)

    def _proposal(self, orders: Sequence[Sequence[int]], width: float) -> PlanProposal:
        if (discrete := backward_sampler(self._problem, self.restriction, orders, width)) is None:
            raise _Refuted
        return PlanProposal(discrete, self._groups, self._known, self._order.cost)


def importance_sampler(
    network: Network, evidence: Evidence, variables: Collection[int], resources: Resources, settings: Settings
) -> ImportanceSampler:
    """A sampler of the variables, with the best proposal that is cheap to find.

    If that shows the evidence to be impossible, the error names the fewest findings that a small plan refutes.
    """
    scenario = Scenario.of(network, evidence)
    proposed, relevant = scenario.relevant(), scenario.relevant(variables)
    widest = max([network.variables.sizes[variable] for variable in proposed], default=0)
    batch = min(2**14, max(2**8, min(2**24 // (len(relevant) or 1), 2**22 // (widest or 1))))
    sampler = ImportanceSampler(LikelihoodWeighting(), forward_steps(scenario.network, relevant - proposed), batch)
    if not scenario.evidence.findings:
        return sampler
    entries = min(resources.memory_limit() / _BYTES_PER_ENTRY, settings.plan_entries)
    try:
        with resources.progress("Choosing how to sample", None):
            proposal = _best_proposal(scenario, batch, entries, settings)
    except _Refuted:
        raise impossible_evidence(evidence, network, lambda part: _may_hold(Scenario.of(network, part))) from None
    if proposal is None:
        message = (
            "a measured variable has `sd: 0`, and too much is linked to it to sample under that: "
            "the continuous variables around it have too many findings, or too many discrete parents"
        )
        raise LimitError("group-size", message, "give a range in place of the value, or give the variable some spread")
    return sampler._replace(proposal=proposal)


def _best_proposal(scenario: Scenario, batch: int, entries: float, settings: Settings) -> Proposal | None:
    """The first that works well: a small exact plan, likelihood weighting, any exact plan, or mini-buckets."""

    def effective_share(proposal: Proposal) -> float:
        trial = ImportanceSampler(proposal, (), batch).trial()
        return trial.effective / trial.samples

    plans = Plans(scenario)
    planned = plans.exact(entries, search=False) if plans.solved else None
    if planned and planned.exact:
        return planned
    weighting = likelihood_weighting(scenario) if settings.likelihood_weighting else None
    share, weighting_share = 0.0, effective_share(weighting) if weighting and plans.solved and not planned else 0.0
    if weighting_share > _WEIGHTING_ENOUGH or not plans.solved:
        return weighting
    if planned := planned or plans.exact(entries, search=True):
        # The mean weight is the same for both, so the lower bound wastes fewer samples.
        return weighting if weighting and weighting.log_bound < planned.log_bound else planned
    for planned in plans.mini_buckets(entries, settings.widths):
        if (share := effective_share(planned)) > _MINI_BUCKETS_ENOUGH:
            break
    return planned if planned and share >= weighting_share else weighting


def _may_hold(scenario: Scenario) -> bool:
    try:
        Plans(scenario).exact(inf, search=False)
    except _Refuted:
        return False
    return True
