"""A generated network of 300 variables, with default settings, against a frontier algorithm in plain numpy."""

from contextlib import nullcontext
from random import Random

import numpy as np
import pytest

from bayescli.engine.arrays import ARRAYS
from bayescli.engine.batches import DenseProgram, compile_program
from bayescli.engine.case_by_case import CaseByCaseProgram
from bayescli.engine.engine import Engine
from bayescli.engine.findings import Findings, pattern_of
from bayescli.engine.planner import Goal
from bayescli.engine.pool import PlannerSettings, Resources
from bayescli.engine.problem import Factor, Problem
from bayescli.engine.sparse_program import SparseProgram

COUNT = 300
KNOT = range(140, 175)  # these have many parents from far back, which makes the treewidth about 15


@pytest.fixture(scope="module")
def tables():
    """Each variable's family, itself last, and its CPT. Some entries are zero."""
    random, numbers = Random(5), np.random.default_rng(5)
    sizes = [2 if 120 < variable < 180 else random.randint(2, 4) for variable in range(COUNT)]
    found = []
    for variable in range(COUNT):
        reach, most = (16, 6) if variable in KNOT else (4, 2)
        earlier = range(max(0, variable - reach), variable)
        family = (*random.sample(earlier, min(most, len(earlier))), variable)
        table = numbers.random([sizes[member] for member in family])
        table[..., -1] *= numbers.random(table.shape[:-1]) > 0.1
        found.append((family, table / table.sum(axis=-1, keepdims=True)))
    return found


def problem_of(tables, evidence):
    factors = [Factor(family, table.shape, table.ravel().tolist()) for family, table in tables]
    return Problem(factors, [table.shape[-1] for _, table in tables], evidence)


def frontier(tables, evidence, combine=np.sum):
    """The probability of the evidence, or of its best completion, by a table over the variables still needed."""
    last_use = {member: family[-1] for family, _ in tables for member in family}
    joint, axes = np.ones(()), []
    for family, table in tables:
        variable = family[-1]
        if variable in evidence:
            table = table * (np.arange(table.shape[-1]) == evidence[variable])
        axes.append(variable)
        labels = list(range(len(axes)))
        joint = np.einsum(joint, labels[:-1], table, [axes.index(member) for member in family], labels)
        joint = combine(joint, axis=tuple(axis for axis in labels if last_use[axes[axis]] == variable))
        axes = [member for member in axes if last_use[member] > variable]
    return float(joint)


EVIDENCE = {variable: 0 for variable in range(3, COUNT, 7) if not 120 < variable < 180}


@pytest.mark.parametrize("memory", [None, 1_500_000], ids=["whole", "sliced"])
def test_marginals_and_the_best_assignment(tables, memory):
    slices = []

    def progress(label, total):
        slices.append(total or 1)
        return nullcontext(lambda amount: None)

    engine, problem = Engine(Resources(memory, progress=progress), exact=False), problem_of(tables, EVIDENCE)
    likelihood = frontier(tables, EVIDENCE)
    total, marginals = engine.marginals(problem, range(COUNT))
    for variable in (0, 77, 150, 163, 299):
        wanted = frontier(tables, EVIDENCE | {variable: 1}) / likelihood
        assert marginals[variable][1] / total == pytest.approx(wanted, rel=1e-11)
    assert engine.solve(problem, Goal(passes=3), lambda run: run.kernel, lambda results: next(results)[1]) is ARRAYS
    assert engine.table(problem) == pytest.approx([likelihood], rel=1e-11, abs=0)

    (best, assignment), (second, other) = engine.most_probable(problem, range(COUNT), 2)
    assert best == pytest.approx(frontier(tables, EVIDENCE, np.max), rel=1e-11, abs=0)
    for value, states in ((best, assignment), (second, other)):
        entries = [table[tuple(states[member] for member in family)] for family, table in tables]
        assert value == pytest.approx(np.prod(entries), rel=1e-11, abs=0)
    assert (max(slices, default=1) > 1) == bool(memory)


@pytest.mark.parametrize(
    ("planning", "kind"),
    [
        (PlannerSettings(tables="dense"), DenseProgram),
        (PlannerSettings(tables="dense", kernel="wide"), DenseProgram),
        (PlannerSettings(tables="sparse"), SparseProgram),
        (PlannerSettings(batch_entries=0), CaseByCaseProgram),
    ],
    ids=["doubles", "wide", "sparse", "one by one"],
)
def test_cases_with_missing_values(tables, planning, kind):
    random, problem = Random(1), problem_of(tables, {})
    cases = [EVIDENCE | {v: 0 for v in range(0, COUNT, 4) if random.random() < 0.5} for _ in range(3)]
    findings = Findings(3, {v: np.array([case.get(v, -1) for case in cases]) for v in set().union(*cases)})
    engine = Engine(Resources(planning=planning), exact=False)
    program = compile_program(problem, (), pattern_of(findings, problem, ()), True, engine)
    assert isinstance(program, kind)
    expected = program.expected(findings, np.ones(3))
    likelihoods = np.array([frontier(tables, case) for case in cases])
    np.testing.assert_allclose(expected.log_totals, np.log(likelihoods), rtol=1e-12)
    wanted = (np.array([frontier(tables, case | {151: 1}) for case in cases]) / likelihoods).sum()
    assert expected.counts[151][..., 1].sum() == pytest.approx(wanted, rel=1e-11)


@pytest.mark.parametrize("other", [0.11, 0.9], ids=["balanced", "lopsided"])
def test_cases_whose_likelihoods_are_thousands_of_digits_apart(other):
    """A cause with 1,500 effects, all seen in the first case and none in the second."""
    effects, prior = range(1, 1501), np.array([0.25, 0.75])
    cpt = np.array([[0.1, 0.9], [other, 1 - other]])
    problem = problem_of([((0,), prior), *(((0, effect), cpt) for effect in effects)], {})
    findings = Findings(2, dict.fromkeys(effects, np.array([0, -1])))
    program = compile_program(problem, (), pattern_of(findings, problem, ()), True, Engine(Resources(), exact=False))
    expected = program.expected(findings, np.array([3.0, 1e-200]))
    logs = np.log(prior) + len(effects) * np.log(cpt[:, 0])
    log_total = np.logaddexp(*logs)
    np.testing.assert_allclose(expected.log_totals, [log_total, 0], atol=1e-9)
    np.testing.assert_allclose(expected.counts[0], 3 * np.exp(logs - log_total) + 1e-200 * prior, rtol=1e-9)
