"""The program for cases with scattered missing values: when sparse tables pay, and how cases are put into them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from math import inf, prod
from typing import TypeVar

import numpy as np

from bayescli.arrays import Floats
from bayescli.engine.arrays import WIDE_ARRAYS, as_array
from bayescli.engine.case_by_case import CaseByCaseProgram
from bayescli.engine.domains import pack
from bayescli.engine.engine import Engine
from bayescli.engine.findings import Expected, Findings, Pattern, Posteriors, case_maxima, normalised, ones
from bayescli.engine.kernel import LOWEST_FLOOR
from bayescli.engine.planner import Goal
from bayescli.engine.problem import Factor, Problem, Restriction, Scope
from bayescli.engine.sparse import KEY_BITS, SparsePlan, SparseRun, TooLarge, allot_bits
from bayescli.tuples import NamedTuple

T = TypeVar("T")

_BLOCK_BYTES = 2**28
_SPARSE_PASSES = 6  # of a dense plan, which is all the planning that a sparse run repays
_MOST_SPARSE_CASES = 2**13  # in a block
_ROW_BYTES = 120  # for each term of a sparse product, at its peak
_CACHED_ENTRIES = 2**15  # of a dense step for one case; a larger one misses the cache, and takes twice as long
# What sparse tables cost, in entries of dense ones that take as long.
_ROW_WORK = 60  # for each row, with a margin for what a longer search and sorting would save the dense plan
_CASE_WORK = 400  # for each factor in each case
_RUN_WORK = 50_000  # for each factor in each run


def compile_sparse(
    problem: Problem, pruned: Restriction, keep: Scope, pattern: Pattern, engine: Engine
) -> SparseProgram | None:
    """A program on sparse tables, if they would cost less than dense ones."""
    settings, sizes = engine.resources.planning, pruned.domain_sizes(problem.sizes)
    if settings.tables == "dense" or not (pattern.missing or settings.tables):
        return None
    factors = [*problem.factors, *(ones(scope, problem.sizes) for scope in pattern.soft)]
    kept = tuple([variable for variable in keep if sizes[variable] > 1])
    fixed = {variable: 0 for variable in (*pruned.fixed, *pattern.always) if variable not in kept}
    goal = Goal(kept, passes=_SPARSE_PASSES, every_state=True)
    plan = engine.planner.prepare(Problem(factors, sizes, fixed, problem.auxiliary), goal).plan
    if plan is None:
        return None

    states = list(map(float, sizes))  # how many a case leaves possible, on average
    for variable in pattern.sometimes:
        states[variable] = 1 + (sizes[variable] - 1) * pattern.missing
    products = [plan.scopes[a] | plan.scopes[b] for a, b in plan.steps]
    rows = sum([prod(map(states.__getitem__, scope)) for scope in products])
    entries = [prod(map(sizes.__getitem__, scope)) for scope in products]
    dense_work = sum([2 * each if each > _CACHED_ENTRIES else each for each in entries])
    arrays = list(map(as_array, factors))
    density = sum(map(np.count_nonzero, arrays)) / max(1, sum(map(np.size, arrays)))
    work = _ROW_WORK * rows * density + len(factors) * (_CASE_WORK + _RUN_WORK / pattern.cases)
    if rows > settings.batch_entries or (work > dense_work and not settings.tables):
        return None

    memory = min(engine.resources.memory_limit(), _BLOCK_BYTES)
    sparse = allot_bits(plan, kept, problem.sizes, memory // _ROW_BYTES)
    if sparse is None:
        return None
    factors += [ones(scope, problem.sizes) for scope in plan.ones]
    with np.errstate(divide="ignore"):
        leaves = [(factor.scope, _logs(factor)[..., None]) for factor in factors]
    room = max(1, memory // max([logs.size for _, logs in leaves]))  # pruning has a bit for each entry in each case
    block = min(1 << KEY_BITS - sparse.width, room, _MOST_SPARSE_CASES)
    return SparseProgram(CaseByCaseProgram(problem, keep, engine), sparse, leaves, work, block)


def _logs(factor: Factor) -> Floats:
    if factor.floor < LOWEST_FLOOR:
        return WIDE_ARRAYS.logs(WIDE_ARRAYS.table(factor))
    return np.asarray(np.log(as_array(factor)))


class SparseProgram(NamedTuple):
    """Variable elimination on sparse tables. A block with too many rows is halved, down to a single case."""

    fallback: CaseByCaseProgram
    sparse: SparsePlan
    leaves: list[tuple[Scope, Floats]]  # logarithms, with ones in the place of the soft factors
    work: float
    block: int

    def posteriors(self, findings: Findings, up_to_scale: bool = False) -> Posteriors:
        def solve(cases: slice) -> Posteriors:
            run = self._run(findings.pick(cases), up_to_scale)
            logs = run.joint()
            tops = case_maxima(logs := np.where(run.log_totals > -inf, logs, -inf))
            return normalised(np.exp(logs - tops), logs - tops, run.log_totals + tops)

        parts = self._in_blocks(findings.count, solve, lambda case: self.fallback.posteriors(findings.pick(case)))
        return Posteriors(*(np.concatenate(field, axis=-1) for field in zip(*parts, strict=True)))

    def expected(self, findings: Findings, weights: Floats) -> Expected:
        shared = len(self.fallback.problem.factors)

        def solve(cases: slice) -> Expected:
            run = self._run(findings.pick(cases), up_to_scale=False)
            counts = run.counts(weights[cases])
            shares = counts[shared : shared + len(findings.soft)]
            return Expected(run.log_totals, [table[..., 0] for table in counts[:shared]], shares)

        def fallback(case: slice) -> Expected:
            return self.fallback.expected(findings.pick(case), weights[case])

        whole = Expected(np.zeros(0), [np.zeros(())] * shared, [logs[..., :0] for _, logs in findings.soft])
        for part in self._in_blocks(findings.count, solve, fallback):
            whole = Expected(
                np.concatenate([whole.log_totals, part.log_totals]),
                list(map(np.add, whole.counts, part.counts)),
                [np.concatenate(pair, axis=-1) for pair in zip(whole.shares, part.shares, strict=True)],
            )
        return whole

    def _in_blocks(self, count: int, solve: Callable[[slice], T], fallback: Callable[[slice], T]) -> Iterator[T]:
        """The result of each block. One that was too large shortens those that follow, which then grow back."""
        start, length = 0, min(self.block, count)
        while start < count:
            cases = slice(start, min(start + length, count))
            try:
                yield solve(cases)
            except TooLarge:
                if cases.stop - start > 1:
                    length = (cases.stop - start) // 2
                    continue
                yield fallback(cases)
            start, length = cases.stop, min(self.block, length + length // 8 + 1)

    def _run(self, findings: Findings, up_to_scale: bool) -> SparseRun:
        problem, leaves, log_scales = self.fallback.problem, list(self.leaves), np.zeros(findings.count)
        for leaf, (scope, logs) in enumerate(findings.soft, len(problem.factors)):
            tops = case_maxima(logs)
            leaves[leaf] = scope, logs - tops
            log_scales += tops
        domains, unobserved = [], np.full(findings.count, -1)
        for variable, size in enumerate(problem.sizes):
            codes, states = findings.codes.get(variable, unobserved), np.arange(size or 1)[:, None]
            allowed = (codes == states) | (codes < 0)
            domains.append(
                pack(allowed & (states == problem.fixed[variable]) if variable in problem.fixed else allowed)
            )
        run = SparseRun(self.sparse, leaves, domains, findings.count, up_to_scale)
        run.log_totals += log_scales
        return run
