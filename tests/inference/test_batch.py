import pickle
from itertools import combinations
from math import exp, log, pi, sqrt
from random import Random

import numpy as np
import pytest
from oracles.closed_forms import density
from oracles.enumeration import RandomNetwork, network_from

import bayescli
from bayescli.arrays import distinct
from bayescli.engine.pool import PlannerSettings
from bayescli.inference.batch import Batch, has_batch_form

PATHS = {
    "doubles": PlannerSettings(tables="dense"),
    "sorted": PlannerSettings(tables="dense", replanning_entries=0),
    "wide": PlannerSettings(tables="dense", kernel="wide"),
    "sparse": PlannerSettings(tables="sparse"),
    "one by one": PlannerSettings(batch_entries=-1),
}


@pytest.fixture(params=PATHS)
def path(request, monkeypatch):
    monkeypatch.setattr("bayescli.inference.batch.BATCH_PLANNING", PATHS[request.param])
    return request.param


def random_columns(model, random, count):
    columns = {}
    for variable, size in enumerate(model.sizes):
        if random.random() < 0.7:
            blanks = random.choice([0, 0, 0.3, 1])
            codes = [-1 if random.random() < blanks else random.randrange(size) for _ in range(count)]
            columns[variable] = np.array(codes, random.choice([np.int8, np.int32]))
    return columns


def worlds_by_case(model, columns, count):
    """All the worlds, and for each case the probability of those that agree with it."""
    joint = model.joint()
    worlds, weights = np.array(list(joint)), np.tile(np.array(list(joint.values()), float), (count, 1))
    for variable, codes in columns.items():
        weights *= (codes[:, None] < 0) | (codes[:, None] == worlds[:, variable])
    return worlds, weights


def test_posteriors_equal_enumeration(path):
    for seed in range(120):
        random = Random(seed)
        model, count = RandomNetwork(random, most=7), random.choice([1, 9, 9 if path == "one by one" else 300])
        columns, target = random_columns(model, random, count), random.randrange(len(model.sizes))
        found = Batch(model.network(), target).posteriors(columns, count)
        worlds, weights = worlds_by_case(model, columns, count)
        parts = np.array([weights[:, worlds[:, target] == s].sum(axis=1) for s in range(model.sizes[target])])
        with np.errstate(all="ignore"):
            np.testing.assert_allclose(found.probabilities, parts / parts.sum(axis=0), rtol=1e-12)
            np.testing.assert_allclose(found.log_likelihoods, np.log(parts.sum(axis=0)), atol=1e-12)


def test_cases_that_are_solved_apart_equal_enumeration(monkeypatch):
    monkeypatch.setattr(Batch, "_is_quicker_apart", lambda self, observed, findings: bool(findings.codes))
    test_posteriors_equal_enumeration("one by one")
    test_posteriors_equal_enumeration("doubles")


def test_cases_with_few_findings_leave_out_their_barren_variables():
    """Each pair of 30 coins has a child that tells whether they agree. All together have a treewidth of 29."""
    coins = [f"C{index}" for index in range(30)]
    pairs = {f"{a}{b}": (a, b) for a, b in combinations(coins, 2)}
    cpts = {name: {f"{a}, {b}": 1, f"~{a}, ~{b}": 1, "else": 0} for name, (a, b) in pairs.items()}
    arcs = [f"{coin} -> {name}" for name, pair in pairs.items() for coin in pair]
    model = bayescli.from_dict({"variables": [*coins, *pairs], "arcs": arcs, "cpts": dict.fromkeys(coins, 0.3) | cpts})
    cases = {name: [True if name == other else None for other in pairs] for name in pairs}
    expected = [0.09 / (0.09 + 0.49) if "C0" in pair else 0.3 for pair in pairs.values()]
    assert model.predict(cases, target="C0")["P(C0=true)"].to_pylist() == pytest.approx(expected)


def test_expected_counts_equal_enumeration(path):
    for seed in range(120):
        random = Random(seed)
        model, count = RandomNetwork(random, most=7), random.choice([1, 9, 9 if path == "one by one" else 300])
        columns = {v: np.full(count, -1) for v in range(len(model.sizes))} | random_columns(model, random, count)
        network, times = model.network(), np.arange(1.0, count + 1)
        batch = Batch(network, None)
        ((_, findings, _),) = batch.parts(columns, count)
        found = batch.program(tuple(columns), findings, with_counts=True).expected(findings, times)
        worlds, weights = worlds_by_case(model, columns, count)
        totals = weights.sum(axis=1)
        mass = (times / np.where(totals, totals, 1)) @ weights
        np.testing.assert_allclose(np.exp(found.log_totals), totals, rtol=1e-12)
        for variable, parents in enumerate(network.parents):
            family = [*parents, variable]
            wanted = np.zeros([model.sizes[member] for member in family])
            np.add.at(wanted, tuple(worlds[:, family].T), mass)
            np.testing.assert_allclose(found.counts[variable].ravel(), wanted.ravel(), rtol=1e-11)


def lopsided(findings):
    names = [f"F{n}" for n in range(findings)]
    cpts = "".join(f"  {name}: {{C: 0.9, ~C: 0.01}}\n" for name in names)
    listed = ", ".join(names)
    return network_from(
        f"variables: [C, {listed}, Veto]\narcs:\n  - C -> {listed}, Veto\ncpts:\n  C: 0.5\n{cpts}"
        "  Veto: {C: 0, ~C: 0.5}\n"
    )


def test_a_thousand_findings_however_lopsided():
    # Case 0 favours C and then rules it out; case 1 only favours it; case 2 is nearly blank; case 3 is balanced.
    columns = {n: np.array([0, 0, -1, int(n % 3 > 0)]) for n in range(1, 1000)}
    columns[1000] = np.array([0, -1, 1, -1])
    batch = Batch(lopsided(999), 0)
    found = batch.posteriors(columns, 4)
    odds = 333 * log(0.9 / 0.01) + 666 * log(0.1 / 0.99)
    np.testing.assert_allclose(found.probabilities[0], [0, 1, 2 / 3, 1 / (1 + exp(-odds))], rtol=1e-9)
    wanted = [log(0.25) + 999 * log(0.01), log(0.5) + 999 * log(0.9), log(0.75)]
    np.testing.assert_allclose(found.log_likelihoods[:3], wanted, rtol=1e-12)

    counting = Batch(batch.network, None)
    ((_, findings, _),) = counting.parts(columns, 4)
    counts = counting.program(tuple(columns), findings, with_counts=True).expected(findings, np.ones(4)).counts
    np.testing.assert_allclose(counts[0], found.probabilities.sum(axis=1), rtol=1e-9)
    np.testing.assert_allclose([table.sum() for table in counts], 4, rtol=1e-9)


MIXED = """
variables: {C: , X: {type: continuous}, Y: {type: continuous}, Buy: }
arcs: [C -> X, C -> Y, Y -> Buy]
cpts:
  C: 0.3
  X: {C: {mean: 0, sd: 1}, ~C: {mean: 2, sd: 3}}
  Y: {C: {mean: 5, sd: 1}, ~C: {mean: 0, sd: 1}}
  Buy: {logistic: 1 - Y}
"""


def test_continuous_columns_are_likelihoods(path):
    columns = {1: np.array([1.0, np.nan, 300.0]), 2: np.array([2.0, 3.0, 2.5]), 3: np.array([0, -1, 1])}
    found = pickle.loads(pickle.dumps(Batch(network_from(MIXED), 0))).posteriors(columns, 3)
    yes = np.array([0.3 * density(1, 0, 1) * density(2, 5, 1), 0.3 * density(3, 5, 1)])
    no = np.array([0.7 * density(1, 2, 3) * density(2, 0, 1), 0.7 * density(3, 0, 1)])
    np.testing.assert_allclose(found.probabilities[0], [*(yes / (yes + no)), 0], rtol=1e-12)
    far = log(0.7 * density(2.5, 0, 1) / 3 / sqrt(2 * pi) / (1 + exp(-1.5))) - (298 / 3) ** 2 / 2
    np.testing.assert_allclose(found.log_likelihoods, [*np.log((yes + no) * [1 / (1 + exp(1)), 1]), far], rtol=1e-12)


def test_a_noisy_cause_may_be_a_threshold(path):
    network = network_from(
        "variables: {A: , X: {type: continuous}, B: }\narcs: ['A, X -> B']\n"
        "cpts: {A: 0.4, X: {mean: 0, sd: 1}, B: {noisy_or: {X > 1: 0.7, A: 0.3}, leak: 0.1}}"
    )
    assert has_batch_form(network, 0, [1, 2], complete=[1])
    assert not has_batch_form(network, 0, [1, 2])
    found = Batch(network, 0).posteriors({1: np.array([0.0, 2.0]), 2: np.array([0, 0])}, 2)
    yes, no = 0.4 * (1 - np.array([0.9, 0.27]) * 0.7), 0.6 * (1 - np.array([0.9, 0.27]))
    np.testing.assert_allclose(found.probabilities[0], yes / (yes + no))


def test_blank_continuous_parents_are_integrated_out(path):
    network = network_from(
        "variables: {C: , X: {type: continuous}, Y: {type: continuous}}\narcs: [C -> X -> Y]\n"
        "cpts: {C: 0.3, X: {C: {mean: 0, sd: 1}, ~C: {mean: 2, sd: 3}}, Y: {mean: 1 + 2 * X, sd: 1}}"
    )
    found = Batch(network, 0).posteriors({1: np.array([np.nan, 1.0, np.nan]), 2: np.array([4.0, 4.0, np.nan])}, 3)
    yes = 0.3 * np.array([density(4, 1, sqrt(5)), density(1, 0, 1) * density(4, 3, 1), 1])
    no = 0.7 * np.array([density(4, 5, sqrt(37)), density(1, 2, 3) * density(4, 3, 1), 1])
    np.testing.assert_allclose(found.probabilities[0], yes / (yes + no))
    np.testing.assert_allclose(found.log_likelihoods, np.log(yes + no), atol=1e-12)


def test_which_models_have_a_batch_form():
    network = network_from(MIXED)
    assert has_batch_form(network, 0, [1, 2])
    assert has_batch_form(network, 0, [2, 3], complete=[2])
    assert not has_batch_form(network, 0, [2, 3])
    assert not has_batch_form(network, 1, [0])


def test_repeats_are_found_across_many_columns():
    random = np.random.default_rng(0)
    cases = random.integers(-1, 5, (40, 90))[random.integers(0, 40, 500)]
    first, kinds = distinct(list(cases.T))
    assert len(first) == 40
    assert (cases[first][kinds] == cases).all()


def test_posteriors_up_to_scale_catch_every_impossible_case(path):
    impossible = 0
    for seed in range(120):
        random = Random(seed)
        model, count = RandomNetwork(random, most=7), 9 if path == "one by one" else 70
        columns, target = random_columns(model, random, count), random.randrange(len(model.sizes))
        found = Batch(model.network(), target).posteriors(columns, count, up_to_scale=True)
        worlds, weights = worlds_by_case(model, columns, count)
        parts = np.array([weights[:, worlds[:, target] == s].sum(axis=1) for s in range(model.sizes[target])])
        with np.errstate(all="ignore"):
            np.testing.assert_allclose(found.probabilities, parts / parts.sum(axis=0), rtol=1e-12)
            np.testing.assert_allclose(found.logs, np.log(parts / parts.sum(axis=0)), atol=1e-12)
        np.testing.assert_array_equal(found.log_likelihoods == -np.inf, ~parts.any(axis=0))
        impossible += (~parts.any(axis=0)).sum()
    assert impossible > 20
