"""Answers under `--samples`: estimates with standard errors, or exact numbers where samples would be in doubt."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from math import hypot, prod
from typing import cast

import numpy as np

from bayescli import limits
from bayescli.arrays import Floats, flat_index
from bayescli.engine.draws import Samples
from bayescli.engine.pool import PlannerSettings, Resources
from bayescli.errors import ImpossibleEvidenceError, LimitError
from bayescli.inference.densities import where_holds
from bayescli.inference.exact import ExactSolver
from bayescli.inference.sampling.forward import tolerant
from bayescli.inference.sampling.gaussians import LOG_POINT_MASS
from bayescli.inference.sampling.importance import ENOUGH_SAMPLES, ImportanceSampler, Statistic, Sums, require_enough
from bayescli.inference.sampling.means import moments
from bayescli.inference.sampling.proposals import PlanProposal, Plans, Settings, importance_sampler
from bayescli.inference.solver import Estimate, JointTable, Scenario, Solver
from bayescli.model.events import FALSE, TRUE, Event, assignment, conjunction, negate, variables_in
from bayescli.model.logic import SatSolver, ThresholdCells, assignment_at, assignments
from bayescli.model.network import Network
from bayescli.model.questions import Evidence, Question
from bayescli.numeric import NEAR_ONE, WIDE, Number, complement, narrow, total
from bayescli.tuples import NamedTuple

_DEFAULTS = Settings()
_ENOUGH_HITS = 20  # effective samples in a cell, for its error to be taken from them
_DISAGREEMENT = 15  # standard errors; those of a cell with few hits are rough
_RARE_EFFORT = 2000  # runs for rare cells, times the variables in the network; but there may always be a few


class Sampler(Solver):
    """Estimates by importance sampling.

    Where the exact answer is quick it is given instead, with an error of 0, if continuous variables bear on the
    question, a state is too rare to count, or the proposal may have blind spots.
    """

    network: Network

    def __init__(
        self, network: Network, resources: Resources, samples: int, seed: int | None, settings: Settings = _DEFAULTS
    ) -> None:
        self.network, self.settings = network, settings
        self._resources, self._samples, self._seed = resources, samples, seed
        quick = PlannerSettings(most_entries=min(settings.exact_entries, resources.memory_limit() / 4))
        self.exact = ExactSolver(network, resources._replace(planning=quick))  # raises `LimitError` if it is not quick
        self._may_be_exact = settings.exact_entries >= 0 and samples >= ENOUGH_SAMPLES

    def on(self, network: Network) -> Sampler:
        return Sampler(network, self._resources, self._samples, self._seed, self.settings)

    def value(self, question: Question) -> Estimate:
        counts = _Counts(self, [_Cells((), (), question.target)], question.evidence)
        if self._may_be_exact and (question.function != "P" or counts.doubtful(0)):
            with suppress(LimitError):
                return Estimate(self.exact.value(question))
        if question.function == "P":
            return counts.estimates([0])[0][0]
        return self._moments(question.open, question.evidence, [question.function])[0][0]

    def table(self, question: Question) -> JointTable:
        variables, sizes = question.open, self.network.variables.sizes
        table = _Cells(variables, tuple([sizes[variable] for variable in variables]), question.target)
        if (size := prod(table.sizes)) > limits.ESTIMATED_ROWS:
            message = f"this table has {size:,} rows; the limit for estimates is {limits.ESTIMATED_ROWS:,}"
            raise LimitError("table-size", message, "leave fewer variables open")
        counts = _Counts(self, [table], question.evidence)
        if self._may_be_exact and counts.doubtful(0):
            with suppress(LimitError):
                rows = [(states, Estimate(cast(Number, p))) for states, p in self.exact.table(question).rows]
                return JointTable(variables, rows, ("P", "SE"))
        cells = zip(assignments(variables, sizes), counts.estimates([0])[0][:size], strict=True)
        return JointTable(variables, [cell for cell in cells if table.can_hold(cell[0])], ("P", "SE"))

    def marginals(self, variables: Sequence[int], evidence: Evidence) -> list[Sequence[Estimate]]:
        sizes = self.network.variables.sizes
        discrete, continuous = [v for v in variables if sizes[v]], [v for v in variables if not sizes[v]]
        counts = _Counts(self, [_Cells((variable,), (sizes[variable],)) for variable in discrete], evidence)
        results: dict[int, Sequence[Estimate]] = {}
        doubtful = continuous + [variable for index, variable in enumerate(discrete) if counts.doubtful(index)]
        if self._may_be_exact and doubtful:
            with suppress(LimitError):
                for variable, values in zip(doubtful, self.exact.marginals(doubtful, evidence), strict=True):
                    results[variable] = list(map(Estimate, values))
        if continuous and not results:
            results.update(zip(continuous, self._moments(continuous, evidence, ["E", "SD"]), strict=True))
        if left := [index for index, variable in enumerate(discrete) if variable not in results]:
            for index, cells in zip(left, counts.estimates(left), strict=True):
                results[discrete[index]] = cells[:-1]
        return [results[variable] for variable in variables]

    def sampler(self, evidence: Evidence, variables: Collection[int]) -> ImportanceSampler:
        return importance_sampler(self.network, evidence, variables, self._resources, self.settings)

    def run(self, sampler: ImportanceSampler, statistics: Sequence[Statistic], purpose: int = 0) -> Sums:
        """The same seed and question give the same sums. Runs with different purposes are independent."""
        return sampler.run(statistics, self._samples, self._seed, purpose, self._resources)

    def _moments(self, variables: Sequence[int], evidence: Evidence, functions: Sequence[str]) -> list[list[Estimate]]:
        sampler = self.sampler(evidence, variables)
        statistics = moments(Scenario.of(self.network, evidence), variables, sampler)
        sums = require_enough(self.run(sampler, statistics))
        pairs = zip(statistics, sums.statistics, strict=True)
        return [[statistic.estimate(function, powers, sums) for function in functions] for statistic, powers in pairs]


class _Cells(NamedTuple):
    """The statistic with a cell for each assignment to some variables where an event holds, and last for elsewhere."""

    variables: tuple[int, ...]
    sizes: tuple[int, ...]
    event: Event = TRUE

    def sums(self, values: Samples, weights: Floats) -> Floats:
        last, cells = prod(self.sizes), flat_index(values, self.variables, self.sizes)
        if self.event != TRUE:
            cells = np.where(where_holds(tolerant(self.event), values), cells, last)
        return np.array([np.bincount(np.broadcast_to(cells, len(row)), row, last + 1) for row in weights])

    def can_hold(self, states: Sequence[int]) -> bool:
        if self.event == TRUE:
            return True
        both = conjunction((ThresholdCells([self.event]).discrete(self.event), assignment(self.variables, states)))
        return SatSolver().example(both) is not None


class _Counts:
    """The probabilities in some tables, all from one run, which is made only when it is needed."""

    def __init__(self, solver: Sampler, tables: Sequence[_Cells], evidence: Evidence) -> None:
        self._solver, self._tables, self._evidence = solver, tables, evidence
        self._named = [variable for table in tables for variable in (*table.variables, *variables_in(table.event))]
        self._hybrid = solver.exact.hybrid and solver.exact.hybrid.bears_on(self._named, evidence)

    def doubtful(self, index: int) -> bool:
        """Whether an exact answer should be preferred for this table."""
        if self._hybrid:
            return True
        plan, most = self._sampler.proposal, self._solver.settings.exact_entries
        has_blind_spots = isinstance(plan, PlanProposal) and not plan.exact and plan.whole_entries <= most
        return has_blind_spots or not self._sums.enough or bool(self._rare(index))

    def estimates(self, indices: Sequence[int]) -> list[list[Estimate]]:
        """Every cell of these tables. Rare cells get a run each if they are few, and otherwise keep a wide error."""
        sums, events = require_enough(self._sums), self._rare_events(indices)
        runs = sum(event != FALSE for each in events for event in each.values())
        few = runs <= max(4, min(_RARE_EFFORT // len(self._solver.network.variables), 64))
        results = []
        for index, rare in zip(indices, events, strict=True):
            weights, squares = sums.statistics[index]
            shares = weights / sums.weight
            variances = squares * (1 - shares) ** 2 + np.maximum(sums.squared - squares, 0) * shares**2
            errors = np.hypot(np.sqrt(variances) / sums.weight, sums.unseen)
            cells = list(map(Estimate, shares.tolist(), errors.tolist()))
            for cell, event in rare.items():
                if event == FALSE:
                    cells[cell] = Estimate(0.0)
                elif few:
                    cells[cell] = self._apart(event, cells[cell])
            results.append(_completed(cells, rare))
        return results

    @cached_property
    def _sampler(self) -> ImportanceSampler:
        return self._solver.sampler(self._evidence, self._named)

    @cached_property
    def _sums(self) -> Sums:
        return self._solver.run(self._sampler, self._tables)

    def _rare(self, index: int) -> list[int]:
        """The cells with too few hits. Light samples count only for their share, as they say nothing of a heavy one."""
        weights, squares = self._sums.statistics[index]
        hits = weights * self._sums.effective / self._sums.weight
        rare = (weights**2 < _ENOUGH_HITS * squares) | (hits < _ENOUGH_HITS)
        rare[-1] &= self._tables[index].event != TRUE
        return list(np.flatnonzero(rare).tolist())

    def _rare_events(self, indices: Sequence[int]) -> list[dict[int, Event]]:
        """For each table, what its rare cells count: FALSE where domain pruning shows that it cannot occur."""
        network, allowed = self._solver.network, {}
        if variables := [v for index in indices if self._rare(index) for v in self._tables[index].variables]:
            left = Plans(Scenario.of(network, self._evidence), variables).restriction
            allowed = {**left.narrowed, **{variable: (state,) for variable, state in left.fixed.items()}}

        def event(table: _Cells, cell: int) -> Event:
            if cell == prod(table.sizes):
                return negate(table.event, network.variables.sizes)
            states = assignment_at(cell, table.variables, network.variables.sizes)
            if any(state not in allowed.get(v, (state,)) for v, state in zip(table.variables, states, strict=True)):
                return FALSE
            return conjunction((table.event, assignment(table.variables, states)))

        return [{cell: event(self._tables[index], cell) for cell in self._rare(index)} for index in indices]

    def _apart(self, event: Event, counted: Estimate) -> Estimate:
        """P(event, evidence) / P(evidence), the first from a run that takes the event as evidence too.

        That run may find much that the main one missed, and then no cell can be trusted.
        """
        try:
            part = require_enough(self._solver.run(self._solver.sampler(self._evidence.given(event), ()), (), 1))
        except ImpossibleEvidenceError:
            return Estimate(0.0)
        except LimitError:
            if not self._tables[0].variables:  # the count would be the whole answer, and it says next to nothing
                raise
            return counted
        log_share = min(part.log_mean - self._sums.log_mean, 0.0)
        share = WIDE.exp(Decimal(log_share))
        if log_share < -LOG_POINT_MASS / 2:  # it may be a density against a point mass, which is truly 0
            return Estimate(0.0, narrow(share))
        error = WIDE.multiply(share, Decimal(hypot(part.relative_error, self._sums.relative_error)))
        if float(share) - float(counted.value) > _DISAGREEMENT * hypot(counted.error, error):
            message = "the samples miss a part of the posterior that a closer look finds, so there is no estimate"
            raise LimitError("few-samples", message, "raise --samples, or give fewer findings")
        return Estimate(narrow(share), narrow(error))


def _completed(cells: list[Estimate], rare: Collection[int]) -> list[Estimate]:
    """Where only one cell was hit often, it is known from the others, and no better than they are."""
    common = {cell for cell, estimate in enumerate(cells) if estimate.value}.difference(rare)
    if len(common) == 1:
        (cell,) = common
        rest = total([0.0, *(cells[other].value for other in rare)])
        error = total([0.0, *(cells[other].error for other in rare)])
        value = complement(rest) if 0 < rest < 1 - NEAR_ONE else 1 - float(rest)
        cells[cell] = Estimate(value, min(error, cells[cell].error))
    return cells
