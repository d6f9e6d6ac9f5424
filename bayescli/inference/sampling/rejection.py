"""Rejection sampling: exact samples from the posterior, as batches that any worker can draw."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from math import inf
from operator import itemgetter

import numpy as np

from bayescli import graph, limits
from bayescli.arrays import Array
from bayescli.data.columns import States
from bayescli.data.writing import CaseTable, Piece, record_batch
from bayescli.engine.draws import Random, Samples
from bayescli.engine.pool import Resources, run_with_progress
from bayescli.engine.slicing import format_seconds
from bayescli.errors import InputError, LimitError
from bayescli.inference.sampling.importance import ImportanceSampler, batches, stream
from bayescli.inference.sampling.proposals import Settings, importance_sampler
from bayescli.model.network import Network
from bayescli.model.questions import NO_EVIDENCE, Evidence
from bayescli.model.variables import Variable

_SETTINGS = Settings(plan_entries=inf, widths=())  # mini-buckets give the weights no bound to reject against
_SECONDS_PER_DRAW = 1e-8  # of one variable
_TRIAL_DRAWS = 2e8  # of one variable, spent at most on finding the acceptance rate
_TRIAL_KEPT = 10  # samples that a trial should keep for its rate to be believed


class RejectionSampler:
    """Keeps each sample of a proposal with the probability of its weight over the bound on the weights.

    It refuses evidence that is impossible, or under which `count` cases would take too long.
    """

    def __init__(self, network: Network, evidence: Evidence, variables: Sequence[int], count: int, on: Resources):
        self._variables, self._count = variables, count
        self._sampler = sampler = importance_sampler(network.as_network(), evidence, variables, on, _SETTINGS)
        proposed = len(graph.ancestors(network.parents, evidence.variables()))
        self._acceptance = acceptance = 1.0 if sampler.proposal.exact else _acceptance(sampler, proposed)
        seconds = count * proposed * _SECONDS_PER_DRAW / acceptance if acceptance else inf
        if acceptance < 1 and seconds >= limits.RUN_SECONDS:
            need = "too few draws can be kept to finish in any time"
            if acceptance:
                need = f"only 1 draw in {1 / acceptance:,.0f} can be kept, so {count:,} cases would take about "
                need += f"{format_seconds(seconds)}; the limit is {format_seconds(limits.RUN_SECONDS)}"
            remedy = "give fewer findings or raise --memory; for probabilities, try `bayes marginals --samples 100000`"
            raise LimitError("too-costly", f"no plan draws directly under this evidence, and {need}", remedy)

    def batches(self) -> Iterator[tuple[int, int]]:
        """The number and the size of each batch."""
        return batches(self._count, max(64, round(self._sampler.batch * min(1, 8 * self._acceptance))))

    def draw(self, seed: int | None, number: int, count: int) -> list[Array]:
        """One batch, as a column for each variable."""
        random, proposal = stream(seed, number), self._sampler.proposal
        values = proposal.draw(random, count)[0] if proposal.exact else self._accepted(random, count)
        self._sampler.complete(values, random, count)
        return [values[variable] for variable in self._variables]

    def _accepted(self, random: Random, missing: int) -> Samples:
        proposal, parts = self._sampler.proposal, []
        while missing:
            size = min(self._sampler.batch, int(1.1 * missing / self._acceptance) + 16)
            values, log_weights = proposal.draw(random, size)
            kept = np.flatnonzero(random.standard_exponential(size) > proposal.log_bound - log_weights)[:missing]
            if len(kept):
                parts.append({variable: column.take(kept) for variable, column in values.items()})
                missing -= len(kept)
        return {variable: np.concatenate([part[variable] for part in parts]) for variable in parts[0]}


def _acceptance(sampler: ImportanceSampler, variables: int) -> float:
    """The acceptance rate, from trials of growing size; 0 if it is too small to measure."""
    count = 2048
    while True:
        trial = sampler.trial(count)
        if trial.effective >= _TRIAL_KEPT or trial.weight**2 > 10 * _TRIAL_KEPT * trial.squared:
            return min(trial.effective / count, 1.0)
        count *= 8
        if count * max(variables, 50) > _TRIAL_DRAWS:
            return 0.0


def sample(
    network: Network,
    count: int,
    variables: Sequence[int],
    evidence: Evidence = NO_EVIDENCE,
    seed: int | None = None,
    resources: Resources = Resources(),
    render: Callable[[CaseTable], Piece] = record_batch,
) -> Iterator[Piece]:
    """Independent draws of some variables from the posterior, as at least one Arrow record batch.

    The call itself refuses evidence that cannot be sampled under, before any batch is asked for.
    `render` runs on the workers, so a file's text can be made in parallel too.
    """
    if not variables:
        message = "the evidence fixes every variable, so there is none to draw"
        raise InputError("usage", message, "name some with --over")
    sampler = RejectionSampler(network, evidence, variables, count, resources)
    drawn = [network.variables[variable] for variable in variables]

    def draw(batch: tuple[int, int]) -> Piece:
        return render(case_table(drawn, sampler.draw(seed, *batch)))

    if not count:
        return iter([render(case_table(drawn, [np.zeros(0, int if each.states else float) for each in drawn]))])
    return run_with_progress("Sampling", count, draw, sampler.batches(), resources, itemgetter(1))


def case_table(variables: Sequence[Variable], values: Sequence[Array]) -> CaseTable:
    """Columns of states or numbers, ready to be written."""
    drawn = zip(variables, values, strict=True)
    columns = [States(column, variable.states) if variable.states else column for variable, column in drawn]
    return CaseTable([variable.name for variable in variables], columns)
