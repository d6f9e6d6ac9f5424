"""Fitting gates, noisy nodes, normal variables and logistic ones."""

from math import log
from pathlib import Path

import numpy as np
import pytest
from learning.fitting import as_csv, last_log_likelihood, with_blanks
from oracles.closed_forms import SHOP
from oracles.enumeration import network_from

from bayescli.model.cpds import Logistic, NoisyMax, Normal, Rows

GATE = "variables: [A, B, C]\narcs: ['A, B -> C']\ncpts:\n  A: 0.5\n  B: 0.5\n  C: {A or B: 1, else: 0}\n"
LINE = "variables: {X: {type: continuous}, Y: {type: continuous}}\narcs: [X -> Y]\n"
CURVE = "variables: {X: {type: continuous}, B: }\narcs: [X -> B]\n"


def numbers(outcome):
    """Of a normal: the constant, the slopes and the variance. Of a logistic: the first two."""
    return [outcome[0].constant, *(weight for _, weight in outcome[0].weights), *outcome[1:]]


def test_a_logical_gate_is_kept_while_the_cases_bear_it_out(fit):
    network, said = fit(GATE, "A,B,C\n1,0,1\n0,0,0\n,0,1\n")
    assert network.cpds[2].outcomes == ((1, 0), (0, 1))
    assert "`C` is kept as in the network" in said


def test_only_the_contradicted_row_of_a_gate_is_fitted(fit):
    network, said = fit(GATE, "A,B,C\n1,0,1\n0,1,1\n1,1,0\n0,0,0\n")
    assert [row[0] for row in network.cpds[2].outcomes] == pytest.approx([3 / 5, 0])
    assert "given `A v B`, ruled out 1 of the cases" in said


def test_one_contradicted_gate_does_not_blur_another(fit):
    given = GATE.replace(", C]", ", C, D]").replace("-> C", "-> C, D") + "  D: {A and B: 1, else: 0}\n"
    network, _ = fit(given, "A,B,C,D\n1,0,0,0\n1,1,1,1\n,1,1,0\n")
    assert 0 < network.cpds[2].outcomes[0][0] < 1
    assert network.cpds[3].outcomes == ((1, 0), (0, 1))


def wide(form, count=40):
    names = [f"P{n}" for n in range(count)]
    cpd = f"{{noisy_or: {{{', '.join(f'{n}: 0.5' for n in names)}}}}}" if form == "noisy" else ""
    cpd = cpd or f"{{{' or '.join(names)}: 0.9, else: 0.2}}"
    roots = "".join(f"  {name}: 0.03\n" for name in names)
    return f"variables: [{', '.join(names)}, C]\narcs: ['{', '.join(names)} -> C']\ncpts:\n{roots}  C: {cpd}\n"


@pytest.mark.parametrize("form", ["noisy", "gate"])
def test_a_wide_node_is_fitted_in_its_own_form(bayes, fit, form):
    Path("true.yaml").write_text(wide(form))
    cases = bayes("sample", "true.yaml", "-n", 10_000, "--seed", 1).out
    start = wide(form).replace("0.5", "0.1").replace("0.9", "0.1")
    cpd = fit(start, cases)[0].cpds[-1]
    if form == "noisy":
        np.testing.assert_allclose([effect[0] for _, effect in cpd.causes], 0.5, atol=0.16)
    else:
        np.testing.assert_allclose([row[0] for row in cpd.outcomes], [0.9, 0.2], atol=0.03)
    network, said = fit(start, with_blanks("\n".join(cases.splitlines()[:200]), 0.1), "--rounds", 2)
    assert network.cpds[-1] == network_from(start).cpds[-1]
    assert "`C`: kept as in the network" in said


def test_a_noisy_or_of_one_cause_has_a_closed_form(fit):
    given = "variables: [A, B]\narcs: [A -> B]\ncpts: {A: 0.5, B: {noisy_or: {A: 1}}}"
    network, said = fit(given, "A,B\n" + "0,1\n" + "0,0\n" * 4 + "1,1\n" * 7 + "1,0\n" * 3, "--prior", 0)
    cpd = network.cpds[1]
    assert (cpd.leak[0], cpd.causes[0][1][0]) == pytest.approx((0.2, 1 - 0.3 / 0.8))
    assert "`B`: fitted as a noisy-OR" in said


@pytest.mark.parametrize("share", [0, 0.2])
def test_noisy_nodes_are_recovered(bayes, fit, gains, share):
    truth = Path("diagnosis.yaml").read_text()
    cases = with_blanks(bayes("sample", "diagnosis.yaml", "-n", 40_000, "--seed", 1).out, share)
    network, _ = fit(truth.replace("Flu: 0.9", "Flu: 0.1").replace("0.05, 0.35, 0.6", "0.9, 0.1, 0"), cases)
    for found, wanted in zip(network.cpds[4:], network_from(truth).cpds[4:], strict=True):
        assert isinstance(found, NoisyMax)
        np.testing.assert_allclose([e for _, e in found.causes], [e for _, e in wanted.causes], atol=0.06)
        np.testing.assert_allclose(found.leak, wanted.leak, atol=0.005)
    assert min(gains, default=0) > -1e-7


@pytest.mark.parametrize("prior", [0, 1])
def test_no_small_change_improves_a_fitted_noisy_max(fit, prior):
    given = "variables: {A: , B: , Y: [low, mid, top]}\narcs: ['A, B -> Y']\n"
    given += "cpts: {A: 0.5, B: 0.5, Y: {noisy_max: {A: &r [0.1, 0.1, 0.8], B: *r, A and B: *r}, leak: *r}}"

    def score(effects, a, b, y):
        holds = np.array([a, b, a & b, np.ones_like(a)])[:, :, None]
        chances = np.diff(np.where(holds, effects.cumsum(axis=1)[:, None], 1).prod(axis=0), prepend=0)
        return np.log(chances[np.arange(len(y)), y]).sum() + (np.log(effects).sum() if prior else 0)

    for seed in range(15):
        random = np.random.default_rng(seed)
        count = random.choice([3, 12, 200])
        (a, b), y = random.integers(0, 2, (2, count)), random.choice(3, count, p=random.dirichlet([1] * 3))
        a[0] = b[0] = 1  # a cause that never holds is not fitted
        cases = as_csv(A=a, B=b, Y=np.array(["low", "mid", "top"])[y])
        cpd = fit(given, cases, "--prior", prior)[0].cpds[2]
        effects = np.array([*(effect for _, effect in cpd.causes), cpd.leak])
        for cause, state in np.ndindex(4, 3):
            moved = effects.copy()
            moved[cause] += 1e-4 * (np.eye(3)[state] - moved[cause])
            assert score(moved, a, b, y) < score(effects, a, b, y) + 1e-9


def test_a_noisy_max_from_another_format_stays_one(bayes):
    assert bayes("convert", "diagnosis.yaml", "diagnosis.xdsl").status == 0
    cases = bayes("sample", "diagnosis.yaml", "-n", 100, "--seed", 1).out
    assert isinstance(network_from(bayes("fit", "-", "--network", "diagnosis.xdsl", stdin=cases).out).cpds[7], NoisyMax)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_regression_is_least_squares_in_each_row(fit, offset):
    random = np.random.default_rng(0)
    group, (x, z, noise) = random.integers(0, 2, 200), random.normal(size=(3, 200)).round(2)
    y = 3 * group + (1 + group) * x - z + noise
    kinds = ", ".join(f"{name}: {{type: continuous}}" for name in "XZY")
    network, _ = fit(f"variables: {{G: , {kinds}}}\narcs: ['G, X, Z -> Y']", as_csv(G=group, X=x + offset, Z=z, Y=y))
    assert numbers(network.cpds[1].outcomes[0]) == pytest.approx([x.mean() + offset, x.var()])
    for outcome, rows in zip(network.cpds[3].outcomes, (group == 1, group == 0), strict=True):
        (constant, *slopes), (squares,), *_ = np.linalg.lstsq(np.c_[np.ones(200), x, z][rows], y[rows], rcond=None)
        assert numbers(outcome) == pytest.approx([constant - slopes[0] * offset, *slopes, squares / rows.sum()])


def test_blank_continuous_parents_reach_the_known_maximum(fit, gains):
    # With Y always there, the likelihood splits into that of Y, and that of X given Y in the complete cases.
    random = np.random.default_rng(0)
    x = random.normal(3, 2, 300)
    y = 1 + x / 2 + random.normal(size=300)
    seen = y < 3
    slope, constant = np.polyfit(y[seen], x[seen], 1)
    rest = (x - constant - slope * y)[seen].var()
    mean, variance, covariance = constant + slope * y.mean(), rest + slope**2 * y.var(), slope * y.var()
    network, said = fit(LINE, as_csv(X=np.where(seen, x, np.nan), Y=y), "--prior", 0, "--tolerance", 1e-15)
    assert numbers(network.cpds[0].outcomes[0]) == pytest.approx([mean, variance], rel=1e-5)
    line = [y.mean() - covariance / variance * mean, covariance / variance, y.var() - covariance**2 / variance]
    assert numbers(network.cpds[1].outcomes[0]) == pytest.approx(line, rel=1e-5)
    peak = -(300 * log(2 * np.pi * np.e * y.var()) + seen.sum() * log(2 * np.pi * np.e * rest)) / 2
    assert last_log_likelihood(said) == pytest.approx(peak)
    assert min(gains) > -1e-9


def test_a_mixture_is_found_with_no_column_for_its_parts(fit):
    random = np.random.default_rng(0)
    low, high = random.normal(0, 1, 300), random.normal(20, 2, 100)
    network, _ = fit("variables: {K: , X: {type: continuous}}\narcs: [K -> X]", as_csv(X=np.r_[low, high]))
    wanted = [[low.mean(), low.var()], [high.mean(), high.var()]]
    np.testing.assert_allclose(sorted(map(numbers, network.cpds[1].outcomes)), wanted, rtol=1e-6)


def test_a_part_of_a_mixture_that_shrinks_to_one_case_is_reported(fit, gains):
    given = "variables: {K: , X: {type: continuous}}\narcs: [K -> X]\n"
    given += "cpts: {K: 0.5, X: {K: {mean: 1, sd: 1}, ~K: {mean: 4, sd: 1}}}"
    _, said = fit(given, as_csv(X=[0, 0.4, 0.9, 1, 1.3, 2, 4.1]))
    assert "`~K`, shows next to no spread" in said
    assert min(gains) > -1e-6


def test_no_spread_and_no_cases_are_reported(fit):
    given = "variables: {K: [a, b, c, d], X: {type: continuous}}\narcs: [K -> X]"
    network, said = fit(given, "K,X\na,1\na,3\nb,5\nb,5\nd,6\n")
    found = [numbers(outcome) for outcome in network.cpds[1].outcomes]
    np.testing.assert_allclose(found, [[2, 1], [5, 3.2e-9], [4, 3.2], [6, 3.2]])
    assert "`K=d`, has too few cases" in said
    assert "`K=b`, shows next to no spread" in said
    assert "never seen, and fitted to all the cases: `K=c`" in said


def test_an_exact_function_is_kept_while_the_cases_bear_it_out(bayes, fit):
    given = LINE + "cpts: {X: {mean: 0, sd: 1}, Y: {mean: 2 * X, sd: 0}}"
    network, said = fit(given, "X,Y\n1,2\n2,4\n0.1,0.2\n")
    assert numbers(network.cpds[1].outcomes[0]) == [0, 2, 0]
    assert "`Y` is kept" in said
    assert numbers(fit(given, "X,Y\n0,0\n1,4\n2,2\n")[0].cpds[1].outcomes[0]) == pytest.approx([1, 1, 2])
    result = bayes("fit", "-", "--network", "given.yaml", stdin="X,Y\n1,2\n,4\n")
    assert (result.status, result.out) == (2, "")
    assert "`Y` is an exact function" in result.err


def test_logistic_regression_on_two_values_gives_their_log_odds(fit):
    network, said = fit(CURVE, "X,B\n10,1\n" + "10,0\n" * 3 + "12,1\n" * 4 + "12,0\n", "--prior", 0)
    slope = (log(4) - log(1 / 3)) / 2
    assert numbers(network.cpds[1].outcomes[0]) == pytest.approx([log(1 / 3) - 10 * slope, slope])
    assert "`B`: fitted by logistic regression" in said


def test_cases_that_a_line_separates_are_reported(fit):
    network, said = fit(CURVE, "X,B\n1,0\n2,0\n4,1\n5,1\n", "--prior", 0)
    constant, slope = numbers(network.cpds[1].outcomes[0])
    assert -constant / slope == pytest.approx(3)
    assert "as steep as a step" in said


@pytest.mark.parametrize("share", [0, 0.2])
def test_a_hybrid_network_is_recovered(bayes, fit, gains, share):
    Path("shop.yaml").write_text(SHOP)
    cases = with_blanks(bayes("sample", "shop.yaml", "-n", 3000, "--seed", 1).out, share, only=("Subsidy", "Buys"))
    start = SHOP.replace("5 - Cost", "0 * Cost").replace("11 - Harvest", "9").replace("0.9", "0.5")
    network, _ = fit(start, cases, "--tolerance", 1e-4)
    for found, wanted in zip(network.cpds[1:], network_from(SHOP).cpds[1:], strict=True):
        assert isinstance(found, Rows)
        assert found.keys == wanted.keys
        for ours, truth in zip(found.outcomes, wanted.outcomes, strict=True):
            if isinstance(truth, Normal | Logistic):
                ours, truth = numbers(ours), numbers(truth)
            assert ours == pytest.approx(truth, rel=0.1, abs=0.02)
    assert min(gains, default=0) > -1e-6


@pytest.mark.parametrize("form", ["{X > 0.7: 0.8, else: 0.1}", "{noisy_or: {X > 0.7: 0.8}}", "{logistic: X}"])
def test_a_blank_above_a_threshold_or_a_logistic_is_refused_by_name(bayes, form):
    Path("given.yaml").write_text(CURVE + f"cpts: {{X: {{mean: 0, sd: 1}}, B: {form}}}")
    result = bayes("fit", "-", "--network", "given.yaml", stdin="X,B\n0,0\n2,1\n,1\n")
    assert (result.status, result.out) == (2, "")
    assert "`B` is logistic or has thresholds" in result.err
