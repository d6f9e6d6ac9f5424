"""Branch and bound against enumeration and closed forms. The beam starts at one row, so that it has to grow."""

from fractions import Fraction
from itertools import product
from math import prod
from random import Random

import pytest
from oracles.enumeration import RandomNetwork, RandomNoisy

import bayescli
from bayescli.engine.engine import Engine
from bayescli.engine.pool import PlannerSettings, Resources
from bayescli.errors import Source
from bayescli.inference.answers import read_evidence
from bayescli.inference.exact import ExactSolver
from bayescli.inference.mpe import most_probable

pytestmark = pytest.mark.filterwarnings("ignore::bayescli.errors.BayesWarning")


@pytest.fixture(autouse=True)
def no_elimination(monkeypatch):
    """A search that gave up would be covered for by elimination."""
    solve = Engine.solve

    def sums_only(self, problem, goal, *rest):
        assert not goal.maximised
        return solve(self, problem, goal, *rest)

    monkeypatch.setattr(Engine, "solve", sums_only)


def check(network, evidence, worlds, count, prune):
    planning = PlannerSettings(search_seconds=0, first_beam=1, always_prune=prune)
    solver, whole = ExactSolver(network, Resources(planning=planning)), sum(worlds.values())
    variables = tuple(range(len(network.variables)))
    rows = most_probable(solver, variables, read_evidence(network, Source(evidence)), count).rows
    best = [float(p / whole) for p in sorted(filter(None, worlds.values()), reverse=True)[:count]]
    assert len(dict(rows)) == len(rows)
    assert [value for _, value in rows] == pytest.approx(best, rel=1e-9, abs=0)
    assert [float(worlds[world] / whole) for world, _ in rows] == pytest.approx(best, rel=1e-9, abs=0)


@pytest.mark.parametrize("kind", [RandomNetwork, RandomNoisy])
def test_random_networks_with_compound_evidence(kind):
    for seed in range(80):
        truth = kind(Random(seed))
        given = truth.evidence()
        worlds = {world: p for world, p in truth.joint().items() if given.holds(world)}
        if any(worlds.values()):
            check(truth.network(False), given.text, worlds, (1, 2, 7, 500)[seed % 4], seed % 3 == 0)


@pytest.mark.parametrize("seed", range(24))
def test_dense_networks_with_zeros_ties_and_near_ties(seed):
    random, names = Random(seed), [f"V{i}" for i in range(11)]
    chances = [[0, 0.5, 1], [0.25, 0.5, 0.75], [0.5, 0.50000001, 0.49999998, 0], [0.1, 0.37, 0.6, 0.85, 1]][seed % 4]
    parents = [sorted(random.sample(range(i), min(i, 3))) for i in range(len(names))]
    tables = [{case: random.choice(chances) for case in product((0, 1), repeat=len(each))} for each in parents]

    def key(variables, case):
        return ", ".join("~" * state + names[variable] for variable, state in zip(variables, case, strict=True))

    cpts = {names[v]: {key(parents[v], case): p for case, p in tables[v].items()} for v in range(1, len(names))}
    arcs = [f"{names[parent]} -> {name}" for name, each in zip(names, parents, strict=True) for parent in each]
    model = bayescli.from_dict({"variables": names, "arcs": arcs, "cpts": {"V0": tables[0][()], **cpts}})
    worlds = {
        world: prod(abs(world[v] - table[tuple(world[u] for u in parents[v])]) for v, table in enumerate(tables))
        for world in product((0, 1), repeat=len(names))
    }
    check(model.definition, "V0 v ~V0", worlds, (1, 5, 20)[seed % 3], seed > 11)


def noisy_or(priors, strengths, leak):
    causes = [f"C{i}" for i in range(len(priors))]
    effect = {"noisy_or": dict(zip(causes, strengths, strict=True)), "leak": leak}
    cpts = {**dict(zip(causes, priors, strict=True)), "Y": effect}
    return bayescli.from_dict({"variables": [*causes, "Y"], "arcs": [f"{', '.join(causes)} -> Y"], "cpts": cpts})


@pytest.mark.parametrize("seed", range(12))
def test_weak_rare_and_certain_causes(seed):
    random, leak = Random(seed), (0, 1e-3)[seed % 2]
    priors = [random.uniform(0.2, 0.55) for _ in range(9)]
    strengths = [random.random() * (0.05, 1e-14, 0.6)[seed % 3] for _ in priors]
    if seed % 4 == 0:
        priors[3], strengths[3] = 0.001, 1
    worlds = {}
    for world in product((0, 1), repeat=len(priors)):
        absent = prod(1 - Fraction(q) for q, off in zip([leak, *strengths], (0, *world), strict=True) if not off)
        worlds[*world, 0] = prod(abs(off - p) for off, p in zip(world, priors, strict=True)) * (1 - absent)
    check(noisy_or(priors, strengths, leak).definition, "Y", worlds, 1 + seed // 2, False)


def test_hundreds_of_equal_causes():
    count, prior, strength = 300, 0.45, 0.01
    weights = [prior**on * (1 - prior) ** (count - on) * (1 - (1 - strength) ** on) for on in range(count + 1)]
    best = max(weights) / (1 - (1 - prior * strength) ** count)
    rows = list(noisy_or([prior] * count, [strength] * count, 0).mpe("Y", top=3))
    assert [value for _, value in rows] == pytest.approx([best] * 3, rel=1e-9, abs=0)
    assert {states.count("true") for states, _ in rows} == {weights.index(max(weights))}


def test_hundreds_of_weak_causes():
    """With equal strengths, the best row that has so many causes has the likeliest ones."""
    random = Random(0)
    priors = [random.uniform(0.2, 0.49) for _ in range(300)]
    ranked = sorted(priors, reverse=True)
    weights = [prod(ranked[:on]) * prod(1 - p for p in ranked[on:]) * (1 - 0.99**on) for on in range(301)]
    [(_, value)] = noisy_or(priors, [0.01] * 300, 0).mpe("Y")
    assert value == pytest.approx(max(weights) / (1 - prod(1 - 0.01 * p for p in priors)), rel=1e-9, abs=0)
