"""`bayes sample` draws from the posterior, exactly and repeatably."""

import csv
import json
from collections import Counter
from decimal import Decimal
from math import sqrt
from random import Random
from statistics import correlation, fmean, stdev

import numpy as np
import pytest
from oracles.closed_forms import POWER_GIVEN_OUTAGE, PUMPS, SHOP, buys, grid, lopsided, queue, shop_mean, tail
from oracles.enumeration import RandomNetwork

from bayescli.engine.draws import cumulative, pick
from bayescli.inference.gaussian.quadrature import Weighting, integrate
from bayescli.inference.sampling.gaussians import truncated


@pytest.fixture
def sample(bayes, folder):
    """The columns drawn from the text of a model."""

    def draw(text, *options, count=20_000):
        (folder / "model.yaml").write_text(text)
        result = bayes("sample", "model.yaml", "-n", count, "--seed", 1, *options)
        assert (result.status, result.err) == (0, "")
        header, *rows = csv.reader(result.out.splitlines())
        assert len(rows) == count
        return dict(zip(header, zip(*rows, strict=True), strict=True))

    return draw


def assert_share(hits, count, truth):
    assert abs(hits - count * truth) <= 4.5 * sqrt(count * truth * (1 - truth)) + 2 * (0 < truth < 1)


def assert_mean(column, truth):
    numbers = list(map(float, column))
    assert abs(fmean(numbers) - truth) <= 4.5 * stdev(numbers) / sqrt(len(numbers))


@pytest.mark.parametrize("options", [(), ("--memory", "1")], ids=["from a plan", "by rejection"])
def test_every_world_comes_as_often_as_enumeration_says(sample, bayes, options):
    for seed in range(50):
        random = RandomNetwork(Random(seed))
        evidence, names = random.evidence(), ",".join(f"V{v}" for v in range(len(random.sizes)))
        if not (whole := random.probability(evidence)):
            assert bayes("sample", "-", "-n", 1, "-e", evidence.text, "--over", names, stdin=random.text()).status == 3
            continue
        columns = sample(random.text(), "-e", evidence.text, "--over", names, *options, count=3000)
        counts = Counter(zip(*columns.values(), strict=True))
        for world, p in random.joint().items():
            assert_share(counts[tuple(f"s{state}" for state in world)], 3000, p * evidence.holds(world) / whole)


def test_rare_evidence(sample):
    columns = sample(PUMPS, "-e", "Outage")
    assert list(columns) == ["PumpA", "PumpB", "Power"]
    assert all(a == b == "true" or power == "true" for a, b, power in zip(*columns.values(), strict=True))
    assert_share(columns["Power"].count("true"), 20_000, POWER_GIVEN_OUTAGE)


def test_lopsided_evidence(sample):
    text, evidence = lopsided(200)
    columns = sample(text, "-e", evidence)
    assert columns["H"] == columns["Copy"]
    assert_share(columns["H"].count("true"), 20_000, 0.3)


def test_buckets_too_large_to_tabulate(sample, bayes):
    evidence = ", ".join(f"{'~' * (place % 3 == 0)}X{place}" for place in range(156, 169))
    columns = sample(grid(13), "-e", evidence, "--over", "X130,X145")
    truth = float(bayes("query", "model.yaml", f"P(X130, X145 | {evidence})").out)
    assert_share(list(zip(*columns.values(), strict=True)).count(("true", "true")), 20_000, truth)


@pytest.mark.parametrize(
    ("evidence", "weight"),
    [
        ("true", lambda c: 1),
        ("Buys", buys),
        ("~Buys, Queue", lambda c: (1 - buys(c)) * queue(c)),
        ("Cost > 20", lambda c: c > 20),
        ("Buys, Cost > 15", lambda c: buys(c) * (c > 15)),
        ("Cost < -5 v Cost > 16.5", lambda c: c < -5 or c > 16.5),
    ],
)
def test_continuous_variables_against_quadrature(sample, evidence, weight):
    columns = sample(SHOP, "-e", evidence)
    assert all(weight(float(cost)) for cost in columns["Cost"])
    assert_mean(columns["Cost"], shop_mean(lambda s, c: c, weight))
    assert_mean([float(cost) ** 2 for cost in columns["Cost"]], shop_mean(lambda s, c: c * c, weight))
    assert_share(columns["Subsidy"].count("true"), 20_000, shop_mean(lambda s, c: s, weight))


def test_an_observed_sum_ties_its_terms(sample):
    text = """
    variables: {X: {type: continuous}, Y: {type: continuous}, Sum: {type: continuous}}
    arcs: ["X, Y -> Sum"]
    cpts: {X: {mean: 0, sd: 1}, Y: {mean: 0, sd: 2}, Sum: {mean: X + Y, sd: 0}}
    """
    columns = sample(text, "-e", "Sum=100")
    xs, ys = ([float(cell) for cell in column] for column in columns.values())
    assert correlation(xs, ys) == pytest.approx(-1)
    assert_mean(xs, 20)
    assert stdev(xs) == pytest.approx(sqrt(0.8), rel=0.03)


def test_two_rare_ranges_on_correlated_variables(sample):
    text = """
    variables: {X: {type: continuous}, Y: {type: continuous}}
    arcs: [X -> Y]
    cpts: {X: {mean: 0, sd: 1}, Y: {mean: X, sd: 1}}
    """
    xs = [step / 100 + 0.005 for step in range(600, 1400)]
    weights = [np.exp(-x * x / 2) * tail(12 - x) for x in xs]
    assert_mean(sample(text, "-e", "X > 6, Y > 12", count=5000)["X"], np.average(xs, weights=weights))


@pytest.mark.parametrize(
    ("low", "high"), [(-np.inf, np.inf), (-0.3, 0.9), (0.2, 5), (2, 2.5), (-np.inf, -6), (-3, 0.1)]
)
def test_truncated_normals(low, high):
    def mass(a, b):
        return tail(a) - tail(b) if a > 0 else tail(-b) - tail(-a)

    drawn = truncated(low, high, np.random.default_rng(0), 20_000)
    assert low <= drawn.min() <= drawn.max() <= high
    assert np.exp(integrate(Weighting(Decimal(low), Decimal(high))).log_mass) == pytest.approx(
        mass(low, high), rel=1e-12
    )
    for share in (0.1, 0.5, 0.9):
        assert mass(low, np.quantile(drawn, share)) / mass(low, high) == pytest.approx(share, abs=0.015)


@pytest.mark.parametrize("size", [1, 2, 12, 13, 16, 17, 300])
def test_picking_among_many_states(size):
    random = np.random.default_rng(size)
    weights = random.integers(0, 3, (size, 2)) + np.eye(size, 1)
    cases = random.integers(0, 2, 40_000)
    states = pick(cumulative(weights), cases, random, len(cases))
    for case, column in enumerate(weights.T):
        for hits, weight in zip(np.bincount(states[cases == case], minlength=size), column, strict=True):
            assert_share(hits, (cases == case).sum(), weight / column.sum())


@pytest.mark.parametrize("evidence", ["true", "Buys, Harvest > 6"])
def test_one_seed_gives_the_same_bytes_whatever_the_jobs(bayes, evidence):
    def run(*options):
        return bayes("sample", "-", "-n", 40_000, "-e", evidence, *options, stdin=SHOP).out

    first = run("--seed", 5, "--jobs", 1)
    assert (first == run("--seed", 5, "--jobs", 3), first == run("--seed", 6)) == (True, False)


def test_formats_and_files(bayes, folder):
    def run(*options):
        return bayes("sample", "home.yaml", "-n", 4, "--seed", 2, "--over", "B,O", *options).out

    rows = list(csv.DictReader(run().splitlines()))
    assert [json.loads(line) for line in run("--format", "json").splitlines()] == rows
    assert run("-o", "cases.tsv") == ""
    assert (folder / "cases.tsv").read_text() == run().replace(",", "\t")
    assert bayes("sample", "home.yaml", "-n", 0, "--over", "B,O").out == "B,O\n"


def test_evidence_out_of_reach_is_refused_before_anything_is_written(bayes, folder):
    (folder / "cases.csv").write_text("kept")
    evidence = ", ".join(f"{'~' * (place % 2)}X{place}" for place in range(20, 36))
    result = bayes("sample", "-", "-n", 9, "-e", evidence, "--memory", "1", "-o", "cases.csv", stdin=grid(6))
    assert result.status == 4
    assert "--samples" in result.err
    assert (folder / "cases.csv").read_text() == "kept"


def test_a_range_narrower_than_doubles_is_refused_and_not_called_impossible(bayes):
    text = "variables: {X: {type: continuous}}\ncpts: {X: {mean: 0, sd: 1}}"
    assert bayes("sample", "-", "-n", 1, "-e", "1 < X < 1 + 1e-20", stdin=text).status == 4


@pytest.mark.parametrize("z", [100, 4000])
def test_the_mass_of_a_far_tail_follows_mills_ratio(z):
    found = integrate(Weighting(Decimal(z), Decimal("Infinity"))).log_mass
    assert found + z * z / 2 == pytest.approx(-np.log(z * sqrt(2 * np.pi)) - 1 / z**2, abs=1e-7)
