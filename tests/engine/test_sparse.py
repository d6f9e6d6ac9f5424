"""Sparse tables against enumeration, on constraints so tight that arc consistency and a greedy search often fail."""

from itertools import product

import numpy as np
import pytest

from bayescli.engine.batches import compile_program
from bayescli.engine.engine import Engine
from bayescli.engine.findings import Findings, pattern_of
from bayescli.engine.pool import PlannerSettings, Resources
from bayescli.engine.problem import Factor, Problem
from bayescli.engine.sparse_program import SparseProgram

COUNT = 70


def colouring(seed):
    """A graph to colour, with a target that is tied to it loosely or not at all; and cases that fix a few colours."""
    random, sizes = np.random.default_rng(seed), [2, *[3] * 7]
    pairs = [(a, b) for a in range(1, 8) for b in range(1, a) if random.random() < 0.45]
    tables = [(pair, random.random((3, 3)) * (1 - np.eye(3))) for pair in pairs]
    tables += [((variable,), random.random(size)) for variable, size in enumerate(sizes)]
    if seed % 2:
        tables.append(((0, 1), random.random((2, 3))))
    problem = Problem([Factor(scope, table.shape, table.ravel().tolist()) for scope, table in tables], sizes, {})
    codes = {v: np.where(random.random(COUNT) < 0.25, random.integers(3, size=COUNT), -1) for v in range(1, 8)}
    soft = random.random((3, 3, COUNT)) * (random.random((3, 3, COUNT)) > 0.1)
    with np.errstate(divide="ignore"):
        findings = Findings(COUNT, codes, [((2, 5), np.log(soft))])

    worlds = np.array(list(product(*map(range, sizes)))).T
    weights = np.prod([table[tuple(worlds[list(scope)])] for scope, table in tables], axis=0)[:, None]
    weights = weights * soft[worlds[2], worlds[5]]
    for variable, column in codes.items():
        weights *= (column < 0) | (column == worlds[variable][:, None])
    return problem, findings, worlds, weights


def program_for(problem, keep, findings, most_rows):
    engine = Engine(Resources(planning=PlannerSettings(tables="sparse")), exact=False)
    program = compile_program(problem, keep, pattern_of(findings, problem, keep), not keep, engine)
    assert isinstance(program, SparseProgram)
    return program._replace(sparse=program.sparse._replace(most_rows=most_rows))


@pytest.mark.parametrize(("most_rows", "seeds"), [(10**6, 40), (60, 3)], ids=["roomy", "cramped"])
def test_a_conflict_is_found_wherever_it_lies(most_rows, seeds):
    for seed in range(seeds):
        problem, findings, worlds, weights = colouring(seed)
        found = program_for(problem, (0,), findings, most_rows).posteriors(findings, up_to_scale=True)
        with np.errstate(invalid="ignore"):
            wanted = weights[worlds[0] == 1].sum(axis=0) / weights.sum(axis=0)
        np.testing.assert_allclose(found.probabilities[1], wanted, rtol=1e-12)


@pytest.mark.parametrize(("most_rows", "seeds"), [(10**6, 20), (150, 3)], ids=["roomy", "cramped"])
def test_expected_counts_equal_enumeration(most_rows, seeds):
    for seed in range(seeds):
        problem, findings, worlds, weights = colouring(seed)
        times, totals = np.arange(1.0, COUNT + 1), weights.sum(axis=0)
        found = program_for(problem, (), findings, most_rows).expected(findings, times)
        np.testing.assert_allclose(np.exp(found.log_totals), totals, rtol=1e-12)
        mass, shares = weights * times / np.where(totals, totals, 1), np.zeros((3, 3, COUNT))
        np.add.at(shares, (worlds[2], worlds[5]), mass)
        np.testing.assert_allclose(found.shares[0], shares, rtol=1e-11)
        for factor, counts in zip(problem.factors, found.counts, strict=True):
            wanted = np.zeros(factor.shape)
            np.add.at(wanted, tuple(worlds[list(factor.scope)]), mass.sum(axis=1))
            np.testing.assert_allclose(counts, wanted, rtol=1e-11)
