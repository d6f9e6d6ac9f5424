"""Scores, cross-validation and the choice of bins, against their formulas."""

import io
import json
import random
from itertools import product
from math import inf, log, pi, sqrt

import numpy as np
import pytest

import bayescli
from bayescli.learning.discretisation import choose_edges
from bayescli.render.evaluation import write_evaluation
from bayescli.render.output import Output

pytestmark = pytest.mark.filterwarnings("ignore:.*(worse than|never seen)")

ROWS = {"a": [0.7, 0.2, 0.1], "b": [0.1, 0.3, 0.6]}
CHANCES = {"x": 0.9, "y": 0.5, "z": 0.15}
CHAIN = {
    "variables": {"A": ["a", "b"], "B": ["x", "y", "z"], "C": ["no", "yes"]},
    "arcs": ["A -> B -> C"],
    "cpts": {
        "A": [0.4, 0.6],
        "B": {f"A={a}": row for a, row in ROWS.items()},
        "C": {f"B={b}": chance for b, chance in CHANCES.items()},
    },
}
STATES = CHAIN["variables"]


def chance(case):
    """By enumeration, with None for a blank."""
    total = 0
    for a, b, c in product(*([case[name]] if case[name] else STATES[name] for name in "ABC")):
        total += (0.4 if a == "a" else 0.6) * ROWS[a]["xyz".index(b)] * (CHANCES[b] if c == "yes" else 1 - CHANCES[b])
    return total


def frame(cases):
    return {name: [case[name] for case in cases] for name in cases[0]}


@pytest.mark.parametrize("target", "ABC")
@pytest.mark.parametrize("seed", range(3))
def test_scores_follow_their_formulas(target, seed):
    draw, states = random.Random(seed), STATES[target]
    cases = [{name: draw.choice([*own, *own, None]) for name, own in STATES.items()} for _ in range(40)]
    weights = [draw.randint(1, 3) for _ in cases]
    result = bayescli.from_dict(CHAIN).evaluate(frame(cases) | {"w": weights}, target, weight="w")

    cases = [case for case, weight in zip(cases, weights, strict=True) for _ in range(weight)]
    known = [case for case in cases if case[target]]
    given = np.array([[chance(c | {target: s}) / chance(c | {target: None}) for s in states] for c in known])
    truths = np.array([[case[target] == state for state in states] for case in known])
    rates, likelihood = truths.mean(axis=0), sum(log(chance(case)) for case in cases)
    predicted = given.round(12).argmax(axis=1)
    expected = {
        "cases": len(cases),
        "log_likelihood": likelihood,
        "bic": likelihood - 8 / 2 * log(len(cases)),
        "accuracy": np.mean(predicted == truths.argmax(axis=1)),
        "log_loss": -np.log(given[truths]).mean(),
        "brier": ((given - truths) ** 2).sum(axis=1).mean(),
        "baseline_accuracy": rates.max(),
        "baseline_log_loss": -rates @ np.log(rates),
    }
    if len(states) == 2:
        second = given[:, 1].round(12)
        pairs = product(second[truths[:, 1]], second[truths[:, 0]])
        expected["auc"] = np.mean([(hit > miss) + (hit == miss) / 2 for hit, miss in pairs])
        expected["brier"] = np.mean((second - truths[:, 1]) ** 2)
        assert sum(row.cases * row.observed for row in result.calibration) == pytest.approx(truths[:, 1].sum())
        assert sum(row.cases * row.predicted for row in result.calibration) == pytest.approx(second.sum())
    assert result.scores == pytest.approx(expected)
    for (row, truth), (column, guess) in product(enumerate(states), repeat=2):
        assert result.confusion[truth][guess] == np.sum(truths[:, row] & (predicted == column))


def test_a_continuous_target_is_scored_beside_its_mean(folder):
    scores = bayescli.load("harvest.yaml").evaluate({"Rain": [100.0, 200.0], "Crop": [28.0, 34.0]}, "Crop").scores
    assert (scores["rmse"], scores["baseline_rmse"]) == pytest.approx((sqrt((9 + 1) / 2), 3))


def test_a_density_counts_in_the_likelihood(model):
    normal = model("variables: {X: {type: continuous}}\ncpts: {X: {mean: 1, sd: 2}}")
    assert normal.evaluate({"X": [3.0, None]}).scores["log_likelihood"] == pytest.approx(-0.5 - log(8 * pi) / 2)


@pytest.mark.parametrize("keys", [("variables", "arcs"), ("variables", "arcs", "cpts")])
def test_leave_one_out_uses_none_of_the_given_numbers(keys):
    pairs = [("a", "x")] * 4 + [("a", "y")] * 2 + [("b", "z")]  # the last row of B is unseen without its case
    expected = 0
    for a, b in pairs:
        others = sum(first == a for first, _ in pairs) - 1
        expected += log((others + 1) / (6 + 2)) + log(pairs.count((a, b)) / (others + 3))
    given = bayescli.from_dict({key: CHAIN[key] for key in keys})
    scores = given.evaluate(dict(zip("AB", zip(*pairs, strict=True), strict=True)), folds=7).scores
    assert scores["log_likelihood"] == pytest.approx(expected)


def test_folds_do_not_depend_on_the_order_of_cases_or_on_jobs():
    chain = bayescli.from_dict(CHAIN)
    cases = chain.sample(300, seed=1).to_pylist()
    for case in cases[::7]:
        case["B"] = None
    scores = chain.using(jobs=1).evaluate(frame(cases), "C", folds=5).scores
    assert chain.using(jobs=3).evaluate(frame(cases[::-1]), "C", folds=5).scores == pytest.approx(scores, rel=1e-12)
    assert scores["log_likelihood"] < chain.fit(frame(cases)).evaluate(frame(cases)).scores["log_likelihood"]


def test_a_table_of_counts_is_split_among_the_folds():
    counts = {"A": ["a", "b"], "n": [3000, 1000]}
    scores = bayescli.from_dict(CHAIN).evaluate(counts, "A", folds=5, weight="n").scores
    assert (scores["cases"], scores["log_loss"]) == pytest.approx((4000, scores["baseline_log_loss"]), rel=0.01)


@pytest.mark.parametrize("command", ["evaluate", "predict"])
def test_a_model_worse_than_the_base_rate_is_told_so(bayes, command):
    bayescli.from_dict(CHAIN).save("chain.yaml")

    def says_so(cases):
        return "worse than the base rate" in bayes(command, "chain.yaml", "-", "--target", "C", stdin=cases).err

    assert says_so("B,C\nx,no\nz,yes\n")
    assert not says_so("B,C\nx,yes\nz,no\n")


def test_an_impossible_case_is_never_passed_over(model, bayes):
    sure = model("variables: [A, B]\narcs: [A -> B]\ncpts: {A: 0.5, B: {A: 1, ~A: 0.5}}")
    with pytest.warns(bayescli.BayesWarning, match="no chance to 1 of"):
        result = sure.evaluate({"A": [True, False], "B": [False, True]}, "B")
    assert (result.scores["log_likelihood"], result.scores["log_loss"], result.impossible) == (-inf, inf, 1)
    printed = bayes("evaluate", "model.yaml", "-", "--format", "json", stdin="A,B\nyes,no\n")
    assert (printed.status, json.loads(printed.out)["log_likelihood"]) == (1, "-inf")


@pytest.mark.parametrize(
    ("cases", "options", "message"),
    [
        ("L\ntrue\n", "--target O", "no column of `O`"),
        ("L,O\ntrue,\n", "--target O", "no case has `O` filled in"),
        ("L\n", "", "no case to score"),
        ("L\ntrue\nperhaps\n", "", "at most 5%"),
        ("L\ntrue\nfalse\n", "--folds 3", "cases for only 2"),
        ("L\ntrue\n", "--prior 2", "add --folds"),
        ("L,count\ntrue,5\n", "", "looks like counts"),
    ],
)
def test_refusals(bayes, cases, options, message):
    result = bayes("evaluate", "home.yaml", "-", *options.split(), stdin=cases)
    assert (result.status, result.out, message in result.err) == (2, "", True)


@pytest.mark.parametrize(("network", "code"), [("pump.yaml", "dynamic"), ("stall.yaml", "decisions")])
@pytest.mark.parametrize("folds", [(), ("--folds", 2)])
def test_other_kinds_of_model_are_refused(bayes, network, code, folds):
    assert f"error[{code}]" in bayes("evaluate", network, "-", *folds, stdin="A\n1\n").err


def test_faulty_cases_are_left_out_or_taken_as_blank(bayes):
    cases = "O,L\n" + "true,true\n" * 30 + "true,perhaps\n"
    strict, lenient = (bayes("evaluate", "home.yaml", "-", "--unknown", way, stdin=cases) for way in ("fail", "blank"))
    assert (strict.status, strict.rows[0], lenient.status, lenient.rows[0]) == (1, ["cases", "30"], 0, ["cases", "31"])


def test_people_see_the_confusion_matrix_and_the_calibration_chart():
    result, text = bayescli.from_dict(CHAIN).evaluate({"B": list("xxz"), "C": ["yes", "no", "no"]}, "C"), io.StringIO()
    write_evaluation(Output(text, "text"), result)
    lines = [line.split() for line in text.getvalue().splitlines()]
    assert ["no", "1", "1"] in lines
    assert ["2", "0.900", "0.500", "·" * 15 + "●" + "─" * 11 + "│" + "·" * 3] in lines


def test_edges_fall_where_the_class_changes():
    draw = np.random.default_rng(1)
    ages = draw.integers(0, 80, 3000).astype(float)
    classes = (draw.random(3000) < np.where((ages >= 18) & (ages < 65), 0.1, 0.8)).astype(int)
    ages[:50], classes[50:100] = np.nan, -1
    assert choose_edges(ages, np.ones(3000), classes) == [18, 65]
    assert len(choose_edges(ages, np.ones(3000), draw.integers(0, 2, 3000))) == 1


@pytest.mark.parametrize("count", [2, 4, 10])
def test_bins_of_equal_frequency(count):
    values = np.random.default_rng(count).lognormal(size=1000)
    edges = choose_edges(values, np.ones(1000), count=count)
    assert np.bincount(np.digitize(values, edges)) == pytest.approx([1000 / count] * count, rel=0.1)


def test_ties_and_constants():
    assert choose_edges(np.array([0.0] * 90 + [1, 2] * 5), np.ones(100), count=5) == [1, 2]
    assert choose_edges(np.array([3.0, 3.0, np.nan]), np.ones(3)) == []
