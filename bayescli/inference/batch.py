"""Variable elimination for many cases at once, each with its own missing values. Prediction and EM run on this.

The factors of discrete families are shared by all the cases. A family with a continuous member becomes soft evidence: a
table for each case, over the family's discrete variables.
"""

import threading
from collections.abc import Collection, Iterator
from itertools import accumulate
from math import log, prod
from typing import TypeVar

import numpy as np

from bayescli.arrays import Floats, Indices, distinct
from bayescli.engine.batches import BATCH_PLANNING, DenseProgram, Program, compile_program
from bayescli.engine.case_by_case import CaseByCaseProgram
from bayescli.engine.engine import Engine
from bayescli.engine.findings import Findings, Pattern, Posteriors, pattern_of
from bayescli.engine.planner import Goal
from bayescli.engine.pool import Resources
from bayescli.inference.densities import Columns, log_table, missing_in
from bayescli.inference.factors import Factors, TableCache
from bayescli.inference.missing import Group, Imputation, groups_of, imputations
from bayescli.inference.solver import Scenario
from bayescli.model.cpds import Normal, Table
from bayescli.model.events import variables_in
from bayescli.model.network import Definition, Network
from bayescli.model.questions import NO_EVIDENCE, Evidence

Key = TypeVar("Key")
Kept = TypeVar("Kept")

_GROUP_ENTRIES = 2**16
_MOST_STATES = 200
_SOFT_ENTRIES = 2**22  # in all the per-case tables that are in hand at once
_WORTH_DEDUPLICATING = 300  # entries of work for a case, from which it pays to look for repeats
_KEPT_PROGRAMS = 256
_MOSTLY_MISSING = 0.8  # the share of the cells from which cases may do better apart
_TRIAL_CASES = 5  # that are planned apart, to see what that would cost
_FACTOR_ENTRIES = 40_000  # of work that take as long as a factor does in a single query, however small it is
_SPARSE_SLACK = 4  # how far a sparse program may beat its prediction, as zeros rule out states
_WORTH_COMPILING = 8  # cases with the same values missing


def has_batch_form(
    network: Network,
    target: int | None,
    observed: Collection[int],
    evidence: Evidence = NO_EVIDENCE,
    complete: Collection[int] = (),
) -> bool:
    """Whether a `Batch` can take cases with the columns `observed`, of which those in `complete` lack no value.

    Any discrete model can. No continuous variable may be the target or be named by the common evidence, and none
    that bears on the answer may be an `obstacle_to_batching`.
    """
    scenario = Scenario.of(network, evidence)
    targets = [] if target is None else [target]
    if any(network.variables[variable].continuous for variable in (*targets, *scenario.evidence.variables())):
        return False
    return obstacle_to_batching(scenario.network, scenario.relevant([*targets, *observed]), complete) is None


def obstacle_to_batching(
    network: Network, relevant: Collection[int], complete: Collection[int]
) -> tuple[int, str] | None:
    """A variable whose CPD cannot be made into a table for each case, and why."""
    mixed = [variable for variable in sorted(relevant) if is_mixed(network, variable)]
    for group in groups_of(network, mixed, complete):
        for member in group.members:
            if any(isinstance(row, Normal) and not row.variance for row in network.cpds[member].rows):
                return member, "is an exact function of its parents"
            if len(group.members) > 1 and nonlinear_parents(network, member):
                return member, "is logistic or has thresholds, and is tied to a continuous variable with blanks"
        if prod(group.shape) + 4 * (len(group.members) - 1) ** 2 > _GROUP_ENTRIES:
            return group.members[0], "is tied to too many discrete parents and continuous variables with blanks"
    return None


def nonlinear_parents(network: Network, variable: int) -> list[int]:
    """The continuous parents that act through a logistic or a threshold."""
    sizes = network.variables.sizes
    parents = network.parents[variable] if sizes[variable] else variables_in(*network.cpds[variable].conditions)
    return [parent for parent in parents if not sizes[parent]]


def is_mixed(network: Definition, variable: int) -> bool:
    """Whether a variable or one of its parents is continuous."""
    return not all(network.variables.sizes[member] for member in (variable, *network.parents[variable]))


class Batch:
    """Posteriors of one target, or with None only likelihoods, for a model that `has_batch_form`.

    `evidence` is common to all the cases, and `memory` is the bytes that one call may use. Threads may share a batch,
    and it can be pickled.
    """

    def __init__(
        self, network: Network, target: int | None, evidence: Evidence = NO_EVIDENCE, memory: int | None = None
    ) -> None:
        network.as_network()
        self._arguments = network.replace(source=None, warnings=()), target, evidence, memory
        self._scenario = Scenario.of(network, evidence)
        self.network = self._scenario.network
        self.keep = () if target is None else (target,)
        self.engine = Engine(Resources(memory, jobs=1, planning=BATCH_PLANNING), exact=False)
        self._tables: TableCache = {}
        self._factors: dict[tuple[int, ...], tuple[Factors, list[int]]] = {}
        self._programs: dict[tuple[Pattern, tuple[int, ...], bool], Program] = {}
        self._compiling = threading.Lock()  # so that threads do not each make the same plan

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), self._arguments

    def posteriors(self, columns: Columns, count: int, up_to_scale: bool = False) -> Posteriors:
        """The target's posterior in each case. Every column is evidence, so leave out the target's own.

        With `up_to_scale` a likelihood is right only in whether it is zero, which can spare most of the work.
        """
        states = prod([self.network.variables.sizes[variable] for variable in self.keep])
        result = Posteriors(np.empty((states, count)), np.empty(count), np.empty((states, count)))
        columns = with_values(columns) if count else {}
        for part, findings, _ in self.parts(columns, count):
            for cases, program, some in self._grouped(tuple(columns), findings):
                inverse: Indices | slice = slice(None)
                if some.codes and not some.soft and program.work > _WORTH_DEDUPLICATING + 4 * len(columns):
                    first, inverse = distinct(list(some.codes.values()))
                    some = some.pick(first)
                for whole, found in zip(result, program.posteriors(some, up_to_scale), strict=True):
                    whole[..., part][..., cases] = found[..., inverse]
        return result

    def _grouped(
        self, observed: tuple[int, ...], findings: Findings
    ) -> Iterator[tuple[Indices | slice, Program, Findings]]:
        """The cases in groups, each with a program: by the missing values of the variables that cost the most."""
        if self._is_quicker_apart(observed, findings):
            for cases in by_missingness(findings.codes, list(findings.codes)):
                some = _of_one_pattern(findings, cases)
                own = tuple(some.codes)
                if len(cases) < _WORTH_COMPILING:
                    yield cases, CaseByCaseProgram(self.factors(own)[0].problem(), self.keep, self.engine), some
                else:
                    yield cases, self.program(own, some), some
            return
        program, chosen = self.program(observed, findings), []
        if isinstance(program, DenseProgram) and not findings.soft:
            chosen = program.worth_grouping_by(findings, self.engine.resources.planning.replanning_entries)
        if not chosen:
            yield slice(None), program, findings
            return
        for cases in by_missingness(findings.codes, chosen):
            some = findings.pick(cases)
            codes = {v: column for v, column in some.codes.items() if v not in chosen or column[0] >= 0}
            some = some._replace(codes=codes)
            yield cases, self.program(tuple([v for v in observed if v in codes or v not in chosen]), some), some

    def _is_quicker_apart(self, observed: tuple[int, ...], findings: Findings) -> bool:
        """Whether it pays to give each case a plan for its own findings, without the variables that those leave barren.

        Dense tables repay grouping the cases instead, unless nearly all their values are missing.
        """
        missing = sum([np.count_nonzero(column < 0) for column in findings.codes.values()])
        if findings.soft or not missing or self.engine.resources.planning.tables:
            return False
        if missing > _MOSTLY_MISSING * findings.count * len(findings.codes):
            together = self._work(observed, findings)
        elif isinstance(program := self.program(observed, findings), DenseProgram):
            return False
        else:
            together = program.work / _SPARSE_SLACK
        if together < _FACTOR_ENTRIES * (len(findings.codes) - missing / findings.count):  # each finding has a factor
            return False
        spread = np.linspace(0, findings.count - 1, _TRIAL_CASES).astype(int)
        trials = (_of_one_pattern(findings, case) for case in spread[:, None])
        totals = accumulate(self._work(tuple(trial.codes), trial) for trial in trials)
        return all(total < together * _TRIAL_CASES for total in totals)

    def _work(self, observed: tuple[int, ...], findings: Findings) -> float:
        """The predicted work for each case, in entries, with its share of a run's fixed overhead."""
        problem = self.factors(observed)[0].problem()
        known = {v: int(column[0]) for v, column in findings.codes.items() if column.min() >= 0}
        problem = problem._replace(fixed={**known, **problem.fixed})
        prepared = self.engine.planner.prepare(problem, Goal(self.keep, passes=findings.count, short_search=True))
        return (prepared.cost + _FACTOR_ENTRIES * len(problem.factors)) / findings.count

    def factors(self, observed: tuple[int, ...]) -> tuple[Factors, list[int]]:
        """The factors that all cases share, and the variables whose CPD each case has its own table for."""
        if found := self._factors.get(observed):
            return found
        network, sizes = self.network, self.network.variables.sizes
        relevant = sorted(self._scenario.relevant([*self.keep, *observed]))
        mixed = [variable for variable in relevant if is_mixed(network, variable)]
        parents, cpds = list(network.parents), list(network.cpds)
        for variable in mixed:
            if size := sizes[variable]:  # a stand-in, which `parts` divides out again
                parents[variable], cpds[variable] = (), Table([(1 / size,) * size])
        discrete = self._scenario._replace(network=network.replace(parents=parents, cpds=cpds))
        found = Factors(discrete, [v for v in relevant if sizes[v]], self._tables), mixed
        _remember(self._factors, observed, found)
        return found

    def groups(self, columns: Columns) -> list[Group]:
        """The groups of continuous variables and their children. Each gives one soft finding, in this order."""
        sizes = self.network.variables.sizes
        complete = {v for v, column in columns.items() if not sizes[v] and not np.isnan(column).any()}
        return groups_of(self.network, self.factors(tuple(columns))[1], complete)

    def parts(self, columns: Columns, count: int) -> Iterator[tuple[slice, Findings, list[list[Imputation]]]]:
        """The cases in the engine's terms, in as many parts as memory requires.

        Each part comes with each group's imputations, from which its table was made. A lone variable has none.
        """
        network, sizes, groups = self.network, self.network.variables.sizes, self.groups(columns)
        # A lookup for a column with missing values has a row for each state, each as long as there are states.
        long = [v for v, column in columns.items() if sizes[v] > _MOST_STATES and column.min() < 0]
        entries = sum(sizes[variable] for variable in long)
        entries += sum(len(group.members) * (prod(group.shape) + 4 * len(group.members) - 4) for group in groups)
        step = max(1, _SOFT_ENTRIES // entries if entries else count)
        for start in range(0, count, step):
            part = slice(start, min(start + step, count))
            size, some = part.stop - start, {variable: column[part] for variable, column in columns.items()}
            soft, imputed = [], []
            for group in groups:
                if len(group.members) == 1:
                    (member,), own = group.members, []
                    logs = log_table(network, member, some, size) + log(sizes[member] or 1)
                else:
                    own = list(imputations(network, group, some, size))
                    logs = np.reshape([imputation.log_densities for imputation in own], (*group.shape, size))
                soft.append((group.scope, logs))
                imputed.append(own)
            for v in long:
                soft.append(((v,), np.where((some[v] == np.arange(sizes[v])[:, None]) | (some[v] < 0), 0.0, -np.inf)))
            yield part, Findings(size, {v: some[v] for v in some if sizes[v] > 1 and v not in long}, soft), imputed

    def program(self, observed: tuple[int, ...], findings: Findings, with_counts: bool = False) -> Program:
        """The compiled plan for findings of this pattern. `with_counts` asks that it give expected counts too."""
        problem = self.factors(observed)[0].problem()
        pattern = pattern_of(findings, problem, self.keep)
        with self._compiling:
            found = self._programs.get((pattern, observed, with_counts))
            if found is None:
                found = compile_program(problem, self.keep, pattern, with_counts, self.engine)
                _remember(self._programs, (pattern, observed, with_counts), found)
        return found


def with_values(columns: Columns) -> Columns:
    """The columns that are not wholly missing."""
    return {variable: column for variable, column in columns.items() if not missing_in(column).all()}


def by_missingness(columns: Columns, variables: list[int]) -> list[Indices]:
    """The cases in groups, by which of these variables are missing."""
    patterns = distinct([missing_in(columns[variable]).view(np.int8) for variable in variables])[1]
    return np.split(patterns.argsort(kind="stable"), np.bincount(patterns).cumsum()[:-1])


def _of_one_pattern(findings: Findings, cases: Indices) -> Findings:
    """Some cases that have the same values missing, without those columns."""
    return Findings(len(cases), {v: column[cases] for v, column in findings.codes.items() if column[cases[0]] >= 0})


def _remember(cache: dict[Key, Kept], key: Key, value: Kept) -> None:
    """Stores a value in a cache that is emptied when it is full."""
    if len(cache) >= _KEPT_PROGRAMS:
        cache.clear()
    cache[key] = value


def batch_moments(batch: Batch, target: int, columns: Columns, count: int) -> Floats:
    """The law of total variance: a row of means and a row of standard deviations, with NaN for an impossible case.

    Given its group's discrete parents the target is normal, so its posterior is a mixture over their configurations.
    The batch has no target of its own, and takes this one as missing in every case.
    """
    columns, results = {**columns, target: np.full(count, np.nan)}, np.empty((2, count))
    position, group = next((n, group) for n, group in enumerate(batch.groups(columns)) if target in group.members)
    member = group.members.index(target)
    for part, findings, imputed in batch.parts(columns, count):
        expected = batch.program(tuple(columns), findings, with_counts=True).expected(findings, np.ones(findings.count))
        shares = expected.shares[position].reshape(-1, findings.count)
        some = {variable: column[part] for variable, column in columns.items()}
        means, remainders, variances = np.empty((3, *shares.shape))
        for index, normal in enumerate(imputed[position] or imputations(batch.network, group, some, findings.count)):
            means[index], remainders[index] = normal.columns[target], normal.remainders[member]
            variances[index] = (normal.roots[:, member] ** 2).sum(axis=1)[normal.patterns]
        with np.errstate(invalid="ignore", divide="ignore"):
            shares = shares / shares.sum(axis=0)
            # Measured from the likeliest part, equal means leave no spread, however large they are.
            centre = means[shares.argmax(axis=0), np.arange(findings.count)]
            gaps = means - centre + remainders
            shift = (shares * gaps).sum(axis=0)
            results[:, part] = centre + shift, np.sqrt((shares * (variances + (gaps - shift) ** 2)).sum(axis=0))
    return results
