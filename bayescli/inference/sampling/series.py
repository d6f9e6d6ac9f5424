"""Draws series from a dynamic network: their first steps from the unrolled network, and the rest one by one."""

from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from math import log, sqrt
from random import Random

import numpy as np

from bayescli.arrays import Array
from bayescli.data.columns import Cells, TypedCell
from bayescli.data.writing import CaseTable
from bayescli.engine.pool import Resources
from bayescli.errors import InputError
from bayescli.inference.sampling.forward import require_finite
from bayescli.inference.sampling.rejection import RejectionSampler, case_table
from bayescli.model.cpds import Linear, Logistic, Normal, Table
from bayescli.model.dynamic import Dynamic, Timeline
from bayescli.model.events import variables_in
from bayescli.model.network import Network
from bayescli.model.questions import Evidence

SERIES = "series"  # the column that numbers them
_CHUNK = 2**16  # rows
_MANY_SERIES, _FEW_VARIABLES = 100, 10_000  # with these, it is quickest to draw every step of many series at once


def steps_to_unroll(template: Dynamic, steps: int, count: int, last_named: int) -> int:
    """How many of the steps to draw from the unrolled network: at least those with evidence, or with `initial`."""
    if count >= _MANY_SERIES and steps * len(template.variables) <= _FEW_VARIABLES:
        return steps
    return min(steps, max(last_named + 1, *template.lags))


def sample_series(
    start: Network,
    steps: int,
    count: int | None,
    shown: Sequence[int],
    evidence: Evidence,
    seed: int | None,
    resources: Resources,
) -> Iterator[CaseTable]:
    """Forward sampling of `count` numbered series, or of one with no number, with a row for each step.

    `start` is the first steps unrolled, with all the evidence. `shown` are variables of its template.
    """
    timeline = start.variables
    assert isinstance(timeline, Timeline)
    template, begun, total = timeline.template, len(timeline.steps), 1 if count is None else count
    variables = [template.variables[variable] for variable in shown]
    if count is not None and any(variable.name == SERIES for variable in variables):
        raise InputError("usage", f"a variable is called `{SERIES}`, like the column that -n adds", "rename it")
    sampler = RejectionSampler(start, evidence, range(len(timeline)), total, resources)
    transition, random = template.transition.as_network(), Random(seed)
    draws = {v: _draw(transition, v, random) for v in transition.topological_order() if v in timeline.changing}
    carried = [timeline.index_of(v, begun - (v in timeline.changing)) for v in range(len(transition.variables))]

    def table(first: int, values: Sequence[Array]) -> CaseTable:
        """The rows of some series from the one numbered `first`. Each variable's values are by [series, step]."""
        pairs = zip(variables, values, strict=True)
        columns = [x.ravel().astype(int) if v.states else require_finite(x.ravel(), v.name) for v, x in pairs]
        rows, (series, length) = case_table(variables, columns), values[0].shape
        numbers = Cells(np.arange(series).repeat(length), [TypedCell(first + each) for each in range(series)])
        return rows if count is None else CaseTable([SERIES, *rows.names], [numbers, *rows.columns])

    def tables() -> Iterator[CaseTable]:
        first = 1
        if not total:
            yield table(first, [np.zeros((0, 0))] * len(shown))
        for number, size in sampler.batches():
            drawn = sampler.draw(seed, number, size)
            heads = [np.stack([drawn[timeline.index_of(v, step)] for step in range(begun)], axis=1) for v in shown]
            if begun == steps:
                yield table(first, heads)
            else:
                for series in range(size):
                    yield table(first + series, [head[series : series + 1] for head in heads])
                    for rows in _continued(template, draws, [drawn[v][series].item() for v in carried], steps - begun):
                        yield table(first + series, [rows[None, :, variable] for variable in shown])
            first += size

    return tables()


Draw = Callable[[list[float]], float]  # from the values of the transition network's variables


def _continued(template: Dynamic, draws: dict[int, Draw], values: list[float], steps: int) -> Iterator[Array]:
    """Further steps of one series, in chunks by [step, variable], from the values that hold its past."""
    count = len(template.variables)
    sources = [variable if lag == 1 else index - 1 for index, (variable, lag) in enumerate(template.past, count)]
    for first in range(0, steps, _CHUNK):
        flat: list[float] = []
        for _ in range(min(_CHUNK, steps - first)):
            for variable, draw in draws.items():
                values[variable] = draw(values)
            flat += values[:count]
            values[count:] = [values[source] for source in sources]
        yield np.array(flat, float).reshape(-1, count)


def _draw(network: Network, variable: int, random: Random) -> Draw:
    """A function that draws one value of a variable. It remembers the rows that it has looked up."""
    cpd, true = network.cpds[variable], network.variables[variable].true_state or 0
    keys = network.parents[variable] if isinstance(cpd, Table) else variables_in(*cpd.conditions)
    uniform = random.random

    def value(line: Linear, values: list[float]) -> float:
        total = line.constant
        for parent, weight in line.weights:
            total += weight * values[parent]
        return total

    @lru_cache(maxsize=2**16)
    def row(*states: float) -> Draw:
        outcome = network.outcome(variable, dict(zip(keys, states, strict=True)))
        if isinstance(outcome, Normal):
            mean, deviation = outcome.mean, sqrt(outcome.variance)
            return lambda values: random.gauss(value(mean, values), deviation)
        if isinstance(outcome, Logistic):
            score = outcome.score
            return lambda values: true if log(1 / (uniform() or 0.5) - 1) < value(score, values) else 1 - true
        sums = list(accumulate(map(float, outcome)))
        shares = [part / sums[-1] for part in sums]
        return lambda values: bisect(shares, uniform())

    return lambda values: row(*[values[key] for key in keys])(values)
