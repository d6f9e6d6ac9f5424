"""Relevance pruning against enumeration: it keeps the answer, and never hides that the evidence is impossible."""

from itertools import combinations, product
from math import prod
from random import Random

import pytest

from bayescli.engine.engine import Engine
from bayescli.engine.pool import Resources
from bayescli.engine.problem import Factor, Problem
from bayescli.engine.pruning import prune_irrelevant


def enumerated(problem, target):
    weights = [0.0] * problem.sizes[target]
    domains = [[problem.fixed[v]] if v in problem.fixed else range(size) for v, size in enumerate(problem.sizes)]
    for world in product(*domains):
        indices = (sum(world[v] * prod(f.shape[i + 1 :]) for i, v in enumerate(f.scope)) for f in problem.factors)
        weights[world[target]] += prod(f.values[index] for f, index in zip(problem.factors, indices, strict=True))
    return weights


def test_a_problem_cut_by_evidence_keeps_its_answer():
    impossible = smaller = 0
    for seed in range(300):
        random = Random(seed)
        sizes = [random.choice((2, 2, 3)) for _ in range(11)]
        factors = []
        for variable in range(len(sizes)):
            scope = (*random.sample(range(variable), min(variable, random.randint(0, 2))), variable)
            shape = tuple(sizes[v] for v in scope)
            values = [0.0 if random.random() < 0.2 else random.random() for _ in range(prod(shape))]
            factors.append(Factor(scope, shape, values))
        target, *observed = random.sample(range(len(sizes)), 6)
        problem = Problem(factors, sizes, {v: random.randrange(sizes[v]) for v in observed})
        wanted, found = enumerated(problem, target), Engine(Resources(), False).table(problem, (target,), True)
        if any(wanted):
            assert [p / sum(found) for p in found] == pytest.approx([p / sum(wanted) for p in wanted], rel=1e-12)
            smaller += len(prune_irrelevant(problem, [target])) < len(factors)
        else:
            assert not any(found)
            impossible += 1
    assert impossible > 50 and smaller > 50


@pytest.mark.parametrize(("colours", "kept"), [(2, 4), (3, 1)])
def test_a_part_that_is_cut_off_stays_unless_it_is_shown_possible(colours, kept):
    """A triangle has a colouring in three colours and none in two, though it is arc consistent in both."""
    differ = [float(a != b) for a, b in product(range(colours), repeat=2)]
    triangle = [Factor(pair, (colours, colours), differ) for pair in combinations(range(3), 2)]
    problem = Problem([*triangle, Factor((3,), (2,), [0.3, 0.7])], [colours] * 3 + [2], {})
    assert len(prune_irrelevant(problem, [3])) == kept
