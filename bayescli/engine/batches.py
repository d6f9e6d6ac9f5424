"""Variable elimination for many cases at once: the cases are one more variable, `CASE`, that is never summed out.

One plan serves all the cases of a `Pattern`, and evidence enters it in three ways:

- A variable that every case has is not eliminated. Each case looks up its own slice of the factors that have it.
- A variable with missing values gets an indicator factor: 1 at the observed state, or everywhere if it is missing.
- Soft evidence, such as the density of a measurement, is a factor with entries for each case.

That is a `DenseProgram`. Where the missing values are scattered over a large problem, most of a dense table would be
zeros, and a `SparseProgram` lists only what each case leaves possible. If a case is too much for either, a
`CaseByCaseProgram` gives it a plan of its own, which can be sliced.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from math import inf, prod
from typing import TypeVar

import numpy as np

from bayescli.arrays import Array, Floats, flat_index
from bayescli.engine.arrays import CASE, CASE_ARRAYS, LN2, WIDE_ARRAYS, ArrayKernel, arranged
from bayescli.engine.case_by_case import CaseByCaseProgram
from bayescli.engine.elimination import Run, backward, forward
from bayescli.engine.engine import Engine
from bayescli.engine.findings import Expected, Findings, Pattern, Posteriors, case_maxima, normalised, ones
from bayescli.engine.folding import Folded, fold
from bayescli.engine.kernel import LOWEST_FLOOR, OutOfRange, Potential
from bayescli.engine.planner import Goal
from bayescli.engine.pool import PlannerSettings
from bayescli.engine.problem import Factor, Problem, Restriction, Scope
from bayescli.engine.pruning import prune_domains
from bayescli.engine.slicing import measure
from bayescli.engine.sparse_program import SparseProgram, compile_sparse
from bayescli.tuples import NamedTuple

T = TypeVar("T")

BATCH_PLANNING = PlannerSettings(numpy_import_seconds=0.0)  # a batch has imported numpy already

_STEP_ENTRIES = 24_000  # in an average step of a block: enough to hide the interpreter, and few enough for the cache
_BLOCK_BYTES = 2**26
_MOST_GROUPING_VARIABLES = 6


def compile_program(problem: Problem, keep: Scope, pattern: Pattern, with_counts: bool, engine: Engine) -> Program:
    """The quickest program for the cases of a pattern. `with_counts` leaves it the memory for a backward pass."""
    restriction = prune_domains(problem) or Restriction(problem.fixed)
    return (
        compile_sparse(problem, restriction, keep, pattern, engine)
        or _compile_dense(problem, restriction, keep, pattern, with_counts, engine)
        or CaseByCaseProgram(problem, keep, engine)
    )


def _compile_dense(
    problem: Problem, pruned: Restriction, keep: Scope, pattern: Pattern, with_counts: bool, engine: Engine
) -> DenseProgram | None:
    """A program on dense tables, unless one case would cost too much."""
    always = set(pattern.always)
    restriction = Restriction(
        {variable: state for variable, state in pruned.fixed.items() if variable not in always},
        {variable: states for variable, states in pruned.narrowed.items() if variable not in always},
    )
    # A column with missing values is a variable of its own, whose first state is "missing".
    factors, sizes = list(problem.factors), list(problem.sizes)
    for variable in pattern.sometimes:
        size = sizes[variable]
        indicator = np.vstack([np.ones(size), np.eye(size)])
        factors.append(Factor((len(sizes), variable), (size + 1, size), indicator.ravel().tolist()))
        sizes.append(size + 1)
    columns = always.union(range(len(problem.sizes), len(sizes)))
    # Ones stand in for the soft factors. A last one over no variable gives the result a case axis, come what may.
    soft = range(len(factors), len(factors) + len(pattern.soft) + 1)
    factors += [ones(scope, sizes) for scope in (*pattern.soft, ())]

    domain_sizes, memory = restriction.domain_sizes(sizes), engine.resources.memory_limit()
    one_case = Problem(factors, domain_sizes, {**restriction.fixed, **dict.fromkeys(columns, 0)}, problem.auxiliary)
    passes = 3 if with_counts else 1
    goal = Goal(keep, passes=max(1, pattern.cases // 4) * passes, every_state=True)
    plan = engine.planner.prepare(one_case, goal).plan
    if plan is None:
        return None
    settings = engine.resources.planning
    whole = measure(plan, domain_sizes, retain=True)
    if whole.work > settings.batch_entries or 8 * whole.memory > memory:
        return None

    wide = settings.kernel == "wide" or any(factor.floor < LOWEST_FLOOR for factor in factors)
    kernel = WIDE_ARRAYS if wide else CASE_ARRAYS
    folded = fold(Run(plan, factors, sizes, restriction, kernel), columns, soft, pattern.cases)
    # What one case takes: the tables that have the case axis, without it.
    own = [scope - {CASE} if CASE in scope else set() for scope in folded.plan.scopes]
    cost = measure(folded.plan._replace(scopes=own), domain_sizes, with_counts)
    looked_up = sum(prod([domain_sizes[variable] for variable in scope]) for scope in own[: folded.plan.leaves])
    work = cost.work + looked_up
    room = min(memory, _BLOCK_BYTES) // (kernel.bytes_per_entry * (cost.memory + looked_up * passes))
    block = max(1, min(room, max(128, _STEP_ENTRIES * len(own) // work)))
    return DenseProgram(problem, keep, pattern, folded, restriction, kernel, work, block)


class DenseProgram(NamedTuple):
    """A problem made ready for the cases of one pattern, which it takes a block at a time."""

    problem: Problem
    keep: Scope
    pattern: Pattern
    folded: Folded
    restriction: Restriction
    kernel: ArrayKernel  # the first to try
    work: int  # entries for each case
    block: int  # cases

    def posteriors(self, findings: Findings, up_to_scale: bool = False) -> Posteriors:
        """Each case's posterior over `keep`. With `up_to_scale`, a likelihood need be right only in whether it is 0."""
        sizes, free = self.problem.sizes, [v for v in self.keep if v not in self.restriction.fixed]
        rows = self.restriction.offsets(free, self.keep, sizes)
        weights = np.zeros((prod([sizes[variable] for variable in self.keep]), findings.count))
        logs, evidence = np.full(weights.shape, -inf), _Evidence(self, findings)

        def joint(kernel: ArrayKernel, cases: slice) -> tuple[Floats, Array, Array]:
            result = forward(self.folded.plan, kernel, evidence.leaves(kernel, cases))[self.folded.plan.root]
            return _by_case(kernel, result, free)

        for cases, (values, powers, exponents) in self._in_blocks(findings.count, joint):
            weights[rows, cases] = values * np.exp2(powers)
            with np.errstate(divide="ignore"):
                logs[rows, cases] = np.log(values) + powers * LN2
            evidence.log_scales[cases] += exponents * LN2
        return normalised(weights, logs, evidence.log_scales)

    def expected(self, findings: Findings, weights: Floats) -> Expected:
        """The expected counts: f * dL/df for each factor f, where L is the cases' weighted log-likelihood."""
        evidence = _Evidence(self, findings)
        lookups, factors = self.folded.lookups, self.problem.factors
        indicators = range(len(factors), len(factors) + len(self.pattern.sometimes))
        wanted = [leaf for leaf, lookup in enumerate(lookups) if lookup.source not in indicators]
        soft = range(len(lookups), len(lookups) + len(findings.soft))

        def e_step(kernel: ArrayKernel, cases: slice) -> tuple[Floats, dict[int, Floats]]:
            leaves = evidence.leaves(kernel, cases)
            tables = forward(self.folded.plan, kernel, leaves, retain=True)
            (totals,), _, exponents = _by_case(kernel, tables[self.folded.plan.root], ())
            with np.errstate(divide="ignore", invalid="ignore"):
                log_totals = np.log(totals) + exponents * LN2
                totals, shifts = np.frexp(totals)
                inverses = np.where(totals > 0, weights[cases] / totals, 0.0)
            # dL/dZ is weight / Z for each case.
            seed = kernel.join(inverses, -(exponents + shifts), (CASE,))
            gradients = backward(self.folded.plan, kernel, tables, [*wanted, *soft], seed)
            return log_totals, {leaf: _product(kernel, leaves[leaf], gradients[leaf]) for leaf in gradients}

        sums = {leaf: np.zeros(lookups[leaf].table.shape) for leaf in wanted}
        shares = [np.zeros(table.shape) for table in evidence.soft[:-1]]
        for cases, (log_totals, found) in self._in_blocks(findings.count, e_step):
            evidence.log_scales[cases] += log_totals
            for leaf, counts in sums.items():
                if lookups[leaf].columns:
                    entries = np.arange(0, counts.size, counts.shape[-1])[:, None] + evidence.indices[leaf][cases]
                    np.add.at(counts.reshape(-1), entries.ravel(), found[leaf].ravel())
                else:
                    counts += found[leaf]
            for leaf, share in zip(soft, shares, strict=True):
                share[..., cases] = found[leaf]
        by_factor = self.folded.leaf_counts(sums)
        return Expected(
            evidence.log_scales,
            [self._whole(by_factor[leaf], factor.scope) for leaf, factor in enumerate(factors)],
            [self._unrestricted(share, scope) for share, scope in zip(shares, self.pattern.soft, strict=True)],
        )

    def worth_grouping_by(self, findings: Findings, replanning_entries: float) -> list[int]:
        """The variables by whose missing values it pays to group the cases, with a plan for each group.

        A variable that every case has is not summed over, which divides the work by its number of states. Each one
        chosen saves the most of those left, and saves more than it costs to make twice as many plans.
        """
        codes, count = findings.codes, findings.count
        planning = replanning_entries * len(self.problem.factors)
        if self.work * count < planning:
            return []
        sizes = [*self.restriction.domain_sizes(self.problem.sizes), count]  # the last is that of CASE
        saved = {v: float((codes[v] >= 0).mean()) * (1 - 1 / sizes[v]) for v in self.pattern.sometimes}
        scopes = [self.folded.plan.scopes[a] | self.folded.plan.scopes[b] for a, b in self.folded.plan.steps]
        works = [float(prod([sizes[variable] for variable in scope])) for scope in scopes]
        chosen: list[int] = []
        while len(chosen) < _MOST_GROUPING_VARIABLES:
            savings: dict[int, float] = defaultdict(float)
            for scope, work in zip(scopes, works, strict=True):
                for variable in scope & saved.keys():
                    savings[variable] += work * saved[variable]
            if not savings or savings[best := max(savings, key=savings.__getitem__)] < planning * 2 ** len(chosen):
                break
            chosen.append(best)
            left = 1 - saved.pop(best)
            works = [work * left if best in scope else work for scope, work in zip(scopes, works, strict=True)]
        return chosen

    def _in_blocks(self, count: int, solve: Callable[[ArrayKernel, slice], T]) -> Iterator[tuple[slice, T]]:
        """Each block and its result. A block whose numbers are too far apart for doubles is done again, wide."""
        for block in _blocks(0, count, self.block):
            try:
                yield block, solve(self.kernel, block)
            except OutOfRange:
                for part in _blocks(block.start, block.stop, max(1, self.block // 8)):  # as wide entries take more room
                    yield part, solve(WIDE_ARRAYS, part)

    def _whole(self, counts: Potential[Floats], scope: Scope) -> Floats:
        return self._unrestricted(arranged(counts, [v for v in scope if v in counts.scope]), scope)

    def _unrestricted(self, values: Floats, scope: Scope) -> Floats:
        """A table over the whole of a scope, with zeros for the states that the restriction leaves out."""
        restriction, sizes = self.restriction, self.problem.sizes
        if restriction.fixed.keys().isdisjoint(scope) and restriction.narrowed.keys().isdisjoint(scope):
            return values
        free, shape = [v for v in scope if v not in restriction.fixed], [sizes[variable] for variable in scope]
        cases = values.shape[len(free) :]
        whole = np.zeros((prod(shape), *cases))
        whole[restriction.offsets(free, scope, sizes)] = values.reshape(-1, *cases)
        return whole.reshape((*shape, *cases))


class _Evidence:
    """Findings, as the leaves of a program need them."""

    def __init__(self, program: DenseProgram, findings: Findings) -> None:
        pattern, sizes = program.pattern, program.problem.sizes
        self.lookups, self.kernel = program.folded.lookups, program.kernel
        codes = {v: findings.codes[v].astype(np.min_scalar_type(sizes[v])) for v in pattern.always}
        for column, variable in enumerate(pattern.sometimes, len(sizes)):
            codes[column] = findings.codes[variable].astype(np.min_scalar_type(sizes[variable])) + 1  # -1 wraps to 0
        self.indices = [flat_index(codes, lookup.columns, lookup.shape) for lookup in self.lookups]

        # Each case's soft factors are scaled so that their largest entry is 1.
        self.log_scales = np.zeros(findings.count)
        self.soft: list[Potential[Floats]] = []
        for scope, logs in (*findings.soft, ((), np.zeros(findings.count))):
            table = CASE_ARRAYS.restrict(Potential(logs, (*scope, CASE), logs.shape), program.restriction)
            top = case_maxima(table.values)
            self.soft.append(Potential(table.values - top, table.scope, table.shape))
            self.log_scales += top

    def leaves(self, kernel: ArrayKernel, cases: slice) -> list[Potential[Array]]:
        """The plan's leaves for a block. Each is a new table, since a run may rescale it."""
        leaves = []
        for lookup, indices in zip(self.lookups, self.indices, strict=True):
            table = lookup.table
            values = table.values.take(indices[cases], axis=-1, mode="wrap") if lookup.columns else table.values
            if kernel is self.kernel:
                leaves.append(Potential(values, table.scope, values.shape, 0, table.floor))
            else:
                leaves.append(kernel.join(values, np.zeros((), int), table.scope))
        return leaves + [kernel.from_logs(table.values[..., cases], table.scope) for table in self.soft]


def _by_case(kernel: ArrayKernel, table: Potential[Array], scope: Sequence[int]) -> tuple[Floats, Array, Array]:
    """A table over `scope` as a column for each case: mantissas, their powers of two, and one more for each case."""
    values = arranged(table, (*scope, CASE))
    mantissas, exponents = kernel.split(values.reshape(-1, values.shape[-1]), table.exponent)
    top = exponents.max(axis=0)
    return mantissas, exponents - top, top


def _product(kernel: ArrayKernel, a: Potential[Array], b: Potential[Array]) -> Floats:
    """The entrywise product of two tables with one scope, as plain doubles in the order of the first."""
    product = kernel.contract(a, b, a.scope)
    return np.asarray(np.ldexp(*kernel.split(arranged(product, a.scope), product.exponent)))


def _blocks(start: int, stop: int, length: int) -> Iterator[slice]:
    return (slice(first, min(first + length, stop)) for first in range(start, stop, length))


Program = DenseProgram | SparseProgram | CaseByCaseProgram
