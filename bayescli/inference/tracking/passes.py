"""The interface algorithm (Murphy, 2002): passes along series, a block at a time, with a belief carried between blocks.

A dynamic network falls into two parts that the columns make independent: a Kalman filter for the continuous variables
that only observed ones switch, and a hidden Markov chain for all the rest.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, pairwise
from math import ceil
from typing import Any, Literal

import numpy as np

from bayescli import graph
from bayescli.arrays import Array, Floats
from bayescli.engine.pool import Resources, run_tasks
from bayescli.inference.batch import nonlinear_parents
from bayescli.inference.densities import missing_in
from bayescli.inference.tracking.chain import Chain
from bayescli.inference.tracking.kalman import Kalman
from bayescli.inference.tracking.scan import Block
from bayescli.inference.tracking.series import Series, side_by_side
from bayescli.inference.window import Window
from bayescli.model.dynamic import Lagged
from bayescli.tuples import NamedTuple

Part = Chain | Kalman
Pass = Any  # what a part finds for a block, which only that part reads

BLOCK_ENTRIES = 3 * 2**19  # in a block's messages
TASK_ROWS = 2**16  # of whole series, that are worth a worker
_HEAVY_STATE = 28  # numbers in a Kalman filter, from which a step costs too much to be run from a guess


class Job(NamedTuple):
    """What each row gets. Unless it `is_scored`, the log-likelihoods beside a best path only show impossible rows."""

    target: int
    mode: Literal["filter", "smooth", "best"] = "filter"
    ahead: int = 0  # rows of forecasts after each series
    is_scored: bool = True


def split(window: Window, rows: Series, job: Job | None = None) -> list[Part]:
    """The parts that bear on the columns of `rows`, and on a job's target. The chain comes first."""
    sizes, observed = window.template.variables.sizes, {variable for variable, _ in rows.columns}
    asked = [job.target] if job else []
    kept = [variable for variable in asked if sizes[variable]] if job and job.mode == "best" else []
    if kept:  # the best path is over every discrete variable
        asked = [variable for variable, size in enumerate(sizes) if size]
    relevant = window.template.ancestors({*observed, *asked})
    complete = {v for v in observed if sizes[v] and not missing_in(rows.columns[Lagged(v, 0)]).any()}
    linear = _linear(window, relevant, observed, set() if job and job.ahead else complete)  # a forecast is all blanks
    others = [variable for variable in relevant if variable not in linear]
    parts: list[Part] = [Chain(window, others, observed, kept)] if others else []
    return [*parts, Kalman(window, linear, observed)] if linear else parts


def _linear(window: Window, relevant: Sequence[int], observed: set[int], complete: set[int]) -> list[int]:
    """The variables for the Kalman filter: linked Gaussians whose switches are known, and that act only linearly."""
    sizes, linear = window.template.variables.sizes, []
    nonlinear = {window.sources[p].variable for v in relevant for p in nonlinear_parents(window.network, v)}
    ties = [[v, *(parent for parent, _ in window.parents(v) if not sizes[parent])] for v in relevant if not sizes[v]]
    for indices in graph.connected_groups(ties):
        members = [ties[index][0] for index in indices]
        parents = {parent for member in members for parent, _ in window.parents(member)}
        switches = {parent for parent in parents if sizes[parent]}
        is_linked = parents > switches or members[0] in window.template.static
        # With a hidden parent the chain could take no row, so the blame falls on the row that lacks a switch.
        known = complete if parents - switches <= observed else observed
        if is_linked and switches <= known and nonlinear.isdisjoint(members):
            linear += members
    return linear


def shares(rows: Series, resources: Resources) -> tuple[list[Series], Resources, int]:
    """Runs of whole series for workers to share, the resources that are worth using, and each worker's memory."""
    cuts = np.searchsorted(rows.ids, rows.ids[TASK_ROWS::TASK_ROWS])
    pieces = [rows.pick(slice(*ends)) for ends in pairwise(sorted({0, *cuts.tolist(), len(rows.ids)}))]
    resources = resources if len(pieces) > 1 else resources._replace(jobs=1, cluster=None)
    return pieces, resources, resources.memory_per_core()


def no_beliefs(part: Part, rows: Series) -> Floats:
    """Room for the beliefs of series that start in these rows."""
    return np.zeros((part.size, rows.ids[-1] - rows.ids[0] + 1))


def one_way(
    part: Part, rows: Series, forward: Callable[[Block, Floats], tuple[Pass, Floats]], beliefs: Floats
) -> Iterator[tuple[slice, Block, Pass, Floats]]:
    """A forward pass: each block, its result, and what it started from. It updates the `beliefs` of these series."""
    step = ceil(len(rows.ids) / ceil(len(rows.ids) * part.width / BLOCK_ENTRIES))
    is_cut = isinstance(part, Chain) or len(part.slots) < _HEAVY_STATE
    for start in range(0, len(rows.ids), step):
        block = Block(rows.pick(some := slice(start, start + step)), part.window.depth, part.width, is_cut)
        before = beliefs[:, (own := block.ids - rows.ids[0])]
        known, beliefs[:, own] = forward(block, before)
        yield some, block, known, before


def both_ways(
    part: Part,
    rows: Series,
    forward: Callable[[Block, Floats], tuple[Pass, Floats]],
    backward: Callable[[Block, Pass, Array | None], tuple[Pass, Array]],
    beliefs: Floats,
    memory: int,
) -> Iterator[tuple[slice, Block, Pass]]:
    """A forward and a backward pass over whole series, which gives each block from the last to the first.

    The forward results that `memory` has no room for are worked out again on the way back.
    """
    room, later = memory // (40 * BLOCK_ENTRIES), None
    passed = enumerate(one_way(part, rows, forward, beliefs))
    kept = [(some, block, known if count < room else None, before) for count, (some, block, known, before) in passed]
    while kept:
        some, block, known, before = kept.pop()
        result, earlier = backward(block, forward(block, before)[0] if known is None else known, later)
        later = earlier if rows.steps[some.start] else None
        yield some, block, result


def follow(
    parts: Sequence[Part], rows: Series, beliefs: Sequence[Floats], job: Job, resources: Resources
) -> tuple[Array, Floats]:
    """For rows that are in order, the target's posterior or its state on the best path; and their log-likelihoods.

    Each part's `beliefs`, by [entry, series], are updated to the last rows. Only a filter can go on from them.
    """
    pieces, resources, memory = shares(rows, resources)
    views = [[each[:, piece.ids[0] : piece.ids[-1] + 1] for each in beliefs] for piece in pieces]
    results = run_tasks(partial(_follow, parts, job, memory), zip(pieces, views, strict=True), resources)
    values, logs, ends = zip(*results, strict=True)
    for view, end in zip(chain(*views), chain(*ends), strict=True):
        view[:] = end
    return side_by_side(values), side_by_side(logs)


@np.errstate(all="ignore")  # log 0 is -inf, and an impossible row makes NaN of those after it
def _follow(
    parts: Sequence[Part], job: Job, memory: int, item: tuple[Series, Sequence[Floats]]
) -> tuple[Array, Floats, list[Floats]]:
    """A worker's task, which also gives the new beliefs."""
    rows, beliefs = item[0], [each.copy() for each in item[1]]
    size, logs = parts[0].window.template.variables.sizes[job.target], np.zeros(len(rows.ids))
    is_path = job.mode == "best" and size > 0
    values: Array = np.empty((1, len(logs)), np.int32) if is_path else np.empty((size or 2, len(logs)))
    for part, own in zip(parts, beliefs, strict=True):
        if is_path and isinstance(part, Chain):
            states = np.append(part.states[Lagged(job.target, 0)], -1)
            for some, block, path in both_ways(part, rows, part.best_scores, part.best_path, own, memory):
                values[0, some] = states.take(block.in_order(path))
            if not job.is_scored and values.min() >= 0:
                continue
        is_asked = job.target in part.variables and not is_path
        if is_asked and job.mode != "filter":
            passes = both_ways(part, rows, part.forward, part.backward, own, memory)
        else:
            passes = (each[:3] for each in one_way(part, rows, part.forward, own))
        for some, block, known in passes:
            logs[some] += block.in_order(known.log_likelihoods)
            if is_asked:
                values[:, some] = block.in_order(part.posterior(block, known, job.target))
    return values, logs, beliefs
