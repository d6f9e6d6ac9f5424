"""Filtering, smoothing and the best path, held to the unrolled network and to closed forms."""

import sys
from decimal import Decimal
from itertools import product
from math import log
from random import Random
from subprocess import DEVNULL, PIPE, Popen

import numpy as np
import pyarrow as pa
import pytest
from oracles.series import RandomLinear, RandomTemplate

import bayescli
from bayescli.api.model import Model
from bayescli.errors import ImpossibleEvidenceError, InputError, LimitError
from bayescli.inference.tracking import kalman, passes
from bayescli.model.dynamic import unroll

CONTINUOUS = {"type": "continuous"}


def close(expected):
    return pytest.approx(expected, rel=1e-8, abs=1e-10)


def unrolled(model, steps):
    return Model(unroll(model.definition, steps))


def marginals(model, names, evidence):
    """Each variable's probabilities, or its mean and standard deviation."""
    variables = [model.definition.variables.named(name) for name in names]
    found = model._exact_solver.marginals(variables, model._evidence(evidence))
    return np.array(found, float)


def tracked(model, series, target, **options):
    """The numbers that `track` adds, by [row, column], and the log-likelihood."""
    with model.track_stream(series, target, **options) as stream:
        table = stream.to_arrow()
    names = [name for name in table.column_names if name.endswith(")")]
    return np.array([table[name].to_pylist() for name in names], float).T, stream.log_likelihood


@pytest.fixture(params=["whole", "in pieces"])
def pieces(request, monkeypatch):
    """Keywords for `using`. In pieces, there are many blocks and tasks, and no room to keep the forward pass."""
    if request.param == "whole":
        return {}
    monkeypatch.setattr(passes, "BLOCK_ENTRIES", 200)
    monkeypatch.setattr(passes, "TASK_ROWS", 16)
    return {"memory": 1000, "jobs": 2}


@pytest.mark.parametrize("seed", range(24))
def test_posteriors_are_those_of_the_unrolled_network(seed, pieces):
    random = Random(seed)
    template, steps = RandomTemplate(random), random.choice([1, 5, 140] if pieces else [3, 140, 400])
    model, series = bayescli.from_dict(template.mapping()), template.series(steps)
    plain, target = unrolled(model, steps + 2), random.randrange(len(template.sizes))
    names, evidence = [template.name(target, step) for step in range(steps + 2)], template.findings(series, steps)
    smoothed, log_likelihood = tracked(model.using(**pieces), series, f"V{target}", smooth=True, ahead=2)
    expected = marginals(plain, list(dict.fromkeys(names)), evidence)
    assert smoothed == close(np.broadcast_to(expected, smoothed.shape))
    (likelihood,) = plain._exact_solver.weights((), plain._evidence(evidence))
    assert log_likelihood == close(float(Decimal(likelihood).ln()))

    filtered, same = tracked(model.using(**pieces), series, f"V{target}", ahead=2)
    assert same == close(log_likelihood)
    assert filtered[-3:] == close(smoothed[-3:])
    for step in {0, min(2, steps - 1), steps // 2}:
        assert filtered[step] == close(marginals(plain, [names[step]], template.findings(series, step + 1))[0])


@pytest.mark.parametrize("seed", range(20))
def test_the_best_path_is_the_most_probable_explanation(seed, pieces):
    random = Random(seed)
    template, steps = RandomTemplate(random), random.choice([1, 4, 140])
    model, series = bayescli.from_dict(template.mapping()), template.series(steps, blanks=0)
    names = [f"V{variable}" for variable in range(len(template.sizes))]
    paths = [model.using(**pieces).track(series, name, best=True)[f"{name}_predicted"].to_pylist() for name in names]
    path = [[int(state[1:]) for state in states] for states in zip(*paths, strict=True)]
    evidence = template.findings(series, steps)
    best = unrolled(model, steps).mpe(evidence)
    states = dict(zip(best.variables, next(iter(best))[0], strict=True)) | evidence
    expected = [[int(states[template.name(v, step)][1:]) for v in range(len(names))] for step in range(steps)]
    assert template.log_probability(path) == close(template.log_probability(expected))


@pytest.mark.parametrize("options", [{}, {"smooth": True}, {"best": True}])
@pytest.mark.parametrize("seed", range(5))
def test_mixed_series_get_what_each_would_alone(seed, options, pieces):
    random = Random(seed)
    template = RandomTemplate(random)
    model, target = bayescli.from_dict(template.mapping()), f"V{template.static}"
    each = [template.series(steps) for steps in (1, 90, 2, 150, 7)]
    ids = [index for index, series in enumerate(each) for _ in next(iter(series.values()))]
    random.shuffle(ids)
    rows = [iter(zip(*series.values(), strict=True)) for series in each]
    table = pa.table(dict(zip(["id", *each[0]], zip(*((i, *next(rows[i])) for i in ids), strict=True), strict=True)))
    chunked = pa.Table.from_batches(table.to_batches(100))
    together = model.using(**pieces).track(chunked, target, by="id", **options).to_pylist()
    for index, series in enumerate(each):
        alone = model.track(series, target, **options).to_pydict()
        for name, column in alone.items():
            own = [row[name] for row in together if row["id"] == index]
            assert own == (close(column) if name.startswith("P(") else column)


@pytest.fixture(params=[False, True])
def as_if_wide(request, monkeypatch):
    """Whether a small Kalman filter takes the ways of a large one."""
    if request.param:
        monkeypatch.setattr(kalman, "_WIDE", 1)
        monkeypatch.setattr(passes, "_HEAVY_STATE", 3)


@pytest.mark.parametrize("seed", range(16))
def test_the_kalman_filter_conditions_the_joint_normal(seed, pieces, as_if_wide):
    random = Random(seed)
    steps = random.choice([2, 30] if pieces else [6, 140])
    system = RandomLinear(random, steps)
    model, target = bayescli.from_dict(system.mapping).using(**pieces), random.randrange(system.count)
    means, variances, expected = system.posterior(steps)
    smoothed, log_likelihood = tracked(model, system.series, f"X{target}", smooth=True)
    assert smoothed[:, 0] == close(means[:, target])
    assert smoothed[:, 1] ** 2 == close(variances[:, target])
    assert log_likelihood == close(expected)
    filtered, _ = tracked(model, system.series, f"X{target}")
    for step in (0, 1, steps // 2, steps - 1):
        means, variances, _ = system.posterior(step + 1)
        assert filtered[step] ** [1, 2] == close([means[step, target], variances[step, target]])


def walk(sd=1):
    return bayescli.from_dict(
        {
            "variables": {"X": CONTINUOUS, "Z": CONTINUOUS},
            "arcs": ["X[t-1] -> X -> Z"],
            "initial": {"X": {"mean": 0, "sd": sd}},
            "cpts": {"X": {"mean": "X[t-1]", "sd": 0}, "Z": {"mean": "X", "sd": 1}},
        }
    )


def test_a_vague_prior_costs_no_digits(as_if_wide):
    readings = np.random.default_rng(0).normal(50, 1, 300)
    filtered, _ = tracked(walk(sd=1e7), {"Z": readings}, "X")
    counts = np.arange(1, 301)
    assert filtered == close(np.transpose([readings.cumsum() / counts, counts**-0.5]))
    assert tracked(walk(sd=1e7), {"Z": readings}, "X", smooth=True)[0] == close(filtered[[-1] * 300])


def regimes(arcs, initial=None, **cpts):
    """A Boolean chain S, and continuous variables with these CPDs."""
    return bayescli.from_dict(
        {
            "variables": {"S": None} | dict.fromkeys(cpts, CONTINUOUS),
            "arcs": ["S[t-1] -> S", *arcs],
            "initial": {"S": 0.4} | (initial or {}),
            "cpts": {"S": {"S[t-1]": 0.8, "~S[t-1]": 0.3}} | cpts,
        }
    )


def switched(mean, other, sd=1):
    return {"S": {"mean": mean, "sd": sd}, "~S": {"mean": other, "sd": 2 * sd}}


START = {"Y": {"mean": 0, "sd": 2}}
READINGS = [0.3, 2.5, None, -1.0, 0.7]
HYBRIDS = {
    "readings": (lambda: regimes(["S -> Y"], Y=switched(2, 0)), {"Y": READINGS}),
    "a reading of the last step": (
        lambda: regimes(["S[t-1] -> Y"], START, Y={"S[t-1]": {"mean": 2, "sd": 1}, "else": {"mean": 0, "sd": 2}}),
        {"Y": READINGS},
    ),
    "switching autoregression": (
        lambda: regimes(["S, Y[t-1] -> Y"], START, Y=switched("0.5 * Y[t-1]", "1 - Y[t-1]")),
        {"Y": [0.3, 2.5, 1.2, -1.0, None]},
    ),
    "an observed switch": (
        lambda: regimes(["S, Y[t-1] -> Y -> Z"], START, Y=switched("Y[t-1]", 1), Z={"mean": "Y", "sd": 1}),
        {"Z": READINGS, "S": ["true", "false", "true", "true", "false"]},
    ),
    "a hidden switch": (
        lambda: regimes(["S, Y[t-1] -> Y -> Z"], START, Y=switched("Y[t-1]", 1), Z={"mean": "Y", "sd": 1}),
        {"Z": READINGS},
    ),
}


@pytest.mark.parametrize(("kind", "target", "smooth"), list(product(HYBRIDS, "SY", [False, True])))
def test_hybrids_agree_with_the_unrolled_network(kind, target, smooth):
    model, series = HYBRIDS[kind][0](), HYBRIDS[kind][1]
    found, _ = tracked(model, pa.Table.from_batches(pa.table(series).to_batches(2)), target, smooth=smooth)
    for step in range(5):
        evidence = {f"{name}[{t}]": own[t] for name, own in series.items() for t in range(5 if smooth else step + 1)}
        assert found[step] == close(marginals(unrolled(model, 5), [f"{target}[{step}]"], evidence)[0])


@pytest.mark.parametrize("smooth", [False, True])
def test_regimes_that_were_all_observed_can_be_forecast(smooth):
    model = HYBRIDS["switching autoregression"][0]()
    found, _ = tracked(model, {"S": [True] * 20, "Y": [1.0] * 20}, "Y", smooth=smooth, ahead=1)
    assert found[-1, 0] == close(0.8 * 0.5 + 0.2 * 0)


def test_a_long_series_with_a_hidden_switch_is_refused():
    with pytest.raises(LimitError, match="`Y` is not observed, and is a Gaussian that `S` switches"):
        HYBRIDS["a hidden switch"][0]().track({"Z": READINGS * 3}, "Y")


def coin(states=2):
    """A static coin, of which the first kind favours heads and all others tails."""
    kinds = [f"k{kind}" for kind in range(states)]
    return bayescli.from_dict(
        {
            "variables": {"Coin": {"states": kinds, "static": True}, "Head": None, "Other": None},
            "arcs": ["Coin -> Head", "Other[t-1] -> Other"],
            "initial": {"Other": 0.5},
            "cpts": {"Coin": [f"1/{states}"] * states, "Head": {"Coin=k0": 0.99, "else": 0.01}, "Other": {"else": 0.5}},
        }
    )


@pytest.mark.parametrize("states", [2, 20])
def test_odds_far_beyond_a_double_come_back(states):
    series = {"Head": [True] * 1000 + [False] * 1000}
    with coin(states).track_stream(series, "Coin", format="csv") as stream:
        rows = [line.split(",") for line in b"".join(stream.pieces).decode().splitlines()]
    assert float(Decimal(rows[999][2]).ln()) == close(-1000 * log(99))
    assert float(rows[-1][1]) == close(1 / states)
    assert stream.log_likelihood == close(1000 * log(0.99 * 0.01))
    assert tracked(coin(states), series, "Coin", smooth=True)[0] == close(np.full((2000, states), 1 / states))


def test_a_reading_that_all_but_rules_a_state_out_can_be_overturned():
    mapping = {
        "variables": {"S": None, "Y": CONTINUOUS},
        "arcs": ["S[t-1] -> S -> Y"],
        "initial": {"S": 0.5},
        "cpts": {"S": {"S[t-1]": 1, "else": 0}, "Y": {"S": {"mean": 100, "sd": 1}, "else": {"mean": 0, "sd": 1}}},
    }
    filtered, _ = tracked(bayescli.from_dict(mapping), {"Y": [0.0, 100.0, 100.0]}, "S")
    assert filtered[:, 0] == close([0, 0.5, 1])


WEAR = """variables: [Worn, Noise]
arcs: ["Worn[t-1] -> Worn -> Noise"]
initial: {Worn: 0}
cpts:
  Worn: {"Worn[t-1]": 1, else: 0.1}
  Noise: {Worn: 1, else: 0}
"""


@pytest.mark.parametrize(
    ("text", "options", "error", "message", "rows"),
    [
        ("Noise\nno\nyes\nno\nyes\n", {}, ImpossibleEvidenceError, ":4: step 2 is impossible", 2),
        ("Noise\nno\nyes\nno\nyes\n", {"smooth": True}, ImpossibleEvidenceError, ":4: step 2 is impossible", 0),
        ("Noise\n" + "no\n" * 500 + "yes\nno\n" * 99, {"best": True}, ImpossibleEvidenceError, ":503: step 501", 0),
        (
            "n,Noise\na,no\nb,yes\na,yes\na,no\n",
            {"by": "n"},
            ImpossibleEvidenceError,
            ":3: step 0 of the series `b`",
            1,
        ),
        ("Noise\nno\nmaybe\n", {}, InputError, ":3: `Noise` has no state `maybe`", 1),
        ("Noise\nno\n\nno\n", {}, InputError, ":3: this row is empty", 1),
        ("Noise\n\nno\n", {}, InputError, ":2: this row is empty", 0),
        ('n,Noise\n"a\n\nb",no\n,\nc,no\n', {}, InputError, ":5: this row is empty", 3),
        ('{"Noise": false}\n\n{"Noise": false}\n', {}, InputError, ":2: this row is empty", 1),
        ("n,Noise\na,no\n\nb,no\na,no\n", {"by": "n"}, InputError, ":3: this row is empty", 2),
        ("n,Noise\na,no\n,no\n", {"by": "n"}, InputError, ":3: the cell that names this row's series is blank", 1),
        ("Noise,Heat\n,°C\nno,21.5\n", {}, InputError, ":2: this looks like a row of units", 0),
        ("day,Noise,Heat\n,,-\nMon,no,-3\n", {"smooth": True}, InputError, ":2: this looks like a row of units", 0),
        ("series,Noise\n1,no\n2,no\n", {}, InputError, "has a column `series`", 0),
        ("Noise\nno\n", {"best": True, "ahead": 1}, InputError, "one path", 0),
    ],
)
def test_a_fault_is_named_by_its_line_after_the_rows_before_it(tmp_path, text, options, error, message, rows):
    (tmp_path / "wear.yaml").write_text(WEAR)
    (path := tmp_path / "series.csv").write_text(text)
    model, written = bayescli.load(tmp_path / "wear.yaml"), []
    with pytest.raises(error, match=message), model.track_stream(path, "Worn", format="csv", **options) as stream:
        written.extend(stream.pieces)
    assert b"".join(written).count(b"\n") == rows


def test_empty_rows_between_series_and_at_the_end_shift_nothing(tmp_path):
    (tmp_path / "wear.yaml").write_text(WEAR)
    (path := tmp_path / "series.csv").write_text("n,Noise\na,no\n# a remark\na,?\n\nb,no\n\n,\n")
    table = bayescli.load(tmp_path / "wear.yaml").track(path, "Worn", by="n", ahead=1)
    assert table["n"].to_pylist() == list("aabab")
    assert table["P(Worn=true)"].to_pylist() == close([0, 0.1, 0, 0.19, 0.1])


@pytest.mark.parametrize("first", ["Mon,,", "Mon,,20", "Mon,?,broken", "Mon,,NA"])
def test_a_first_step_with_nothing_observed_is_no_row_of_units(tmp_path, first):
    (tmp_path / "wear.yaml").write_text(WEAR)
    (path := tmp_path / "series.csv").write_text(f"day,Noise,Heat\n{first}\nTue,,21\n")
    assert bayescli.load(tmp_path / "wear.yaml").track(path, "Worn")["P(Worn=true)"].to_pylist() == close([0, 0.1])


def test_numbers_that_cannot_be_followed_are_refused():
    with pytest.raises(InputError, match="`Y` has a row with no variance"):
        regimes(["S -> Y"], Y=switched(2, 0, sd=0)).track({"Y": [2.0]}, "S")
    growth = regimes(["Y[t-1] -> Y"], START, Y={"mean": "3 * Y[t-1]", "sd": 1})
    with pytest.raises(LimitError):
        growth.track({"Y": [2.0]}, "Y", ahead=1000)


def test_a_static_number_acts_on_every_step_and_may_not_change():
    mapping = {
        "variables": {"Age": CONTINUOUS | {"static": True}, "Ill": None},
        "arcs": ["Age, Ill[t-1] -> Ill"],
        "initial": {"Ill": 0},
        "cpts": {"Age": {"mean": 50, "sd": 10}, "Ill": {"Ill[t-1]": 1, "else": {"logistic": "Age - 50"}}},
    }
    model = bayescli.from_dict(mapping)
    assert tracked(model, {"Age": [50.0] * 20}, "Ill")[0][:, 1] == close(0.5 ** np.arange(20))
    with pytest.raises(ImpossibleEvidenceError, match="step 2 is impossible"):
        model.track({"Age": [50.0, 50.0, 51.0]}, "Ill")


def test_a_probability_below_the_range_of_a_double_is_not_zero(tmp_path):
    (tmp_path / "wear.yaml").write_text(WEAR.replace("else: 0.1", "else: 1e-320"))
    _, log_likelihood = tracked(bayescli.load(tmp_path / "wear.yaml"), {"Noise": [False, True]}, "Worn")
    assert log_likelihood == close(-320 * log(10))


def test_each_row_of_a_pipe_is_answered_before_the_next_is_written(tmp_path):
    (tmp_path / "wear.yaml").write_text(WEAR)
    line = [sys.executable, "-m", "bayescli", "track", tmp_path / "wear.yaml", "-", "--target", "Worn"]
    with Popen(line, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, bufsize=0) as process:
        process.stdin.write(b"Noise\nno\n")
        assert process.stdout.readline().startswith(b"Noise,P(Worn=true)")
        assert process.stdout.readline() == b"no,0,1,false\n"
        process.stdin.write(b"?\n")
        assert process.stdout.readline() == b"?,0.1,0.9,false\n"


def aged():
    """A static number, which a hidden static kind switches."""
    return bayescli.from_dict(
        {
            "variables": {"Kind": {"static": True}, "Age": CONTINUOUS | {"static": True}, "Other": None},
            "arcs": ["Kind -> Age", "Other[t-1] -> Other"],
            "initial": {"Other": 0.5},
            "cpts": {
                "Kind": 0.5,
                "Age": {"Kind": {"mean": 10, "sd": 1}, "else": {"mean": 12, "sd": 1}},
                "Other": {"else": 0.5},
            },
        }
    )


def test_a_static_number_counts_once_in_whichever_row_it_stands():
    posterior = 1 / (1 + np.exp(-2))
    assert tracked(aged(), {"Age": [None, 10.0, None, 10.0]}, "Kind")[0][:, 0] == close([0.5, *[posterior] * 3])
    assert tracked(aged(), {"Age": [None, 10.0]}, "Kind", smooth=True)[0][:, 0] == close([posterior] * 2)
    once = pa.Table.from_batches(pa.table({"Age": [10.0] + [None] * 40}).to_batches(7))
    assert tracked(aged(), once, "Age", ahead=1)[0] == close(np.tile([10, 0], (42, 1)))
    assert tracked(aged(), {"Other": [True] * 3}, "Age")[0] == close(np.tile([11, 2**0.5], (3, 1)))
    with pytest.raises(ImpossibleEvidenceError, match="step 2 is impossible"):
        aged().track({"Age": [10.0, None, 14.0]}, "Kind")
    with pytest.raises(LimitError, match="the static `Age` first has a value here"):
        aged().track({"Age": [None] * 20 + [10.0]}, "Kind")


def test_a_static_value_stays_within_its_series():
    found, _ = tracked(aged(), {"n": list("abab"), "Age": [10.0, None, None, None]}, "Age", by="n")
    assert found[:, 0] == close([10, 11, 10, 11])


def test_a_line_without_noise_may_pass_through_zero(as_if_wide):
    mapping = {
        "variables": {"X": CONTINUOUS, "Speed": CONTINUOUS | {"static": True}},
        "arcs": ["X[t-1], Speed -> X"],
        "initial": {"X": {"mean": 0, "sd": 10}},
        "cpts": {"X": {"mean": "X[t-1] + Speed", "sd": 0}, "Speed": {"mean": 0, "sd": 1}},
    }
    found, _ = tracked(bayescli.from_dict(mapping), {"X": np.arange(-300, 50) / 10}, "Speed")
    assert found[-1] == close([0.1, 0])


def test_the_row_that_lacks_a_switch_is_the_one_named(tmp_path):
    (path := tmp_path / "series.csv").write_text("S,Z\n" + "yes,1\n" * 14 + "?,1\n")
    with pytest.raises(LimitError, match=":16: `S` is not observed, and switches the Gaussian `Y`"):
        HYBRIDS["an observed switch"][0]().track(path, "Y")


def test_forecasts_after_smoothing_are_not_held():
    with coin().track_stream({"Head": [True]}, "Coin", smooth=True, ahead=10**11) as stream:
        next(stream.pieces)
        assert next(stream.pieces)["P(Coin=k0)"][-1].as_py() == close(0.99)


@pytest.mark.parametrize("kind", HYBRIDS)
def test_smoothing_does_not_change_a_forecast(kind):
    model, series = HYBRIDS[kind][0](), HYBRIDS[kind][1]
    assert tracked(model, series, "Y", smooth=True, ahead=2)[0][-2:] == close(
        tracked(model, series, "Y", ahead=2)[0][-2:]
    )


@pytest.mark.parametrize(("before", "after"), [(1, 0), (300, 0), (63, 300), (300, 300)])
def test_a_best_path_that_is_not_scored_still_names_an_impossible_step(tmp_path, before, after, pieces):
    (tmp_path / "wear.yaml").write_text(WEAR)
    series = {"Noise": [False] * before + [True, False] + [True] * after}
    with pytest.raises(ImpossibleEvidenceError, match=f"step {before + 1} is impossible"):
        bayescli.load(tmp_path / "wear.yaml").using(**pieces).track(series, "Worn", best=True)


@pytest.mark.parametrize("states", [3, 70])
def test_a_long_best_path_is_that_of_the_textbook_recursion(states):
    random = np.random.default_rng(states)
    moves, shows = random.dirichlet(np.ones(states), states), random.dirichlet(np.ones(4), states)
    mapping = {
        "variables": {"X": range(states), "Y": range(4)},
        "arcs": ["X[t-1] -> X -> Y"],
        "initial": {"X": [f"1/{states}"] * states},
        "cpts": {"X": {"given": ["X[t-1]"], "table": moves}, "Y": {"given": ["X"], "table": shows}},
    }
    series = random.integers(4, size=2000)
    scores = np.log(shows[:, series[0]])
    for symbol in series[1:]:
        scores = (scores[:, None] + np.log(moves)).max(axis=0) + np.log(shows[:, symbol])
    path = np.array(bayescli.from_dict(mapping).track({"Y": series}, "X", best=True)["X_predicted"].to_pylist(), int)
    assert np.log(moves[path[:-1], path[1:]]).sum() + np.log(shows[path, series]).sum() == close(scores.max())


def test_a_long_lag_makes_so_many_separate_chains():
    def seasonal(lag):
        cpts = {"X": {f"X[t-{lag}]": 0.8, "else": 0.3}, "Y": {"X": 0.9, "else": 0.2}}
        mapping = {"variables": ["X", "Y"], "arcs": [f"X[t-{lag}] -> X -> Y"], "initial": {"X": 0.5}, "cpts": cpts}
        return bayescli.from_dict(mapping)

    series = np.random.default_rng(0).random(90) < 0.5
    found, _ = tracked(seasonal(9), {"Y": series}, "X", smooth=True)
    for start in (0, 4, 8):
        assert found[start::9] == close(tracked(seasonal(1), {"Y": series[start::9]}, "X", smooth=True)[0])


@pytest.mark.parametrize("lag", [12, 52])
def test_a_long_lag_makes_so_many_separate_kalman_filters(lag):
    def seasonal(lag):
        mapping = {"variables": {"X": CONTINUOUS, "Z": CONTINUOUS}, "arcs": [f"X[t-{lag}] -> X -> Z"]}
        cpts = {"X": {"mean": f"0.9 * X[t-{lag}]", "sd": 1}, "Z": {"mean": "X", "sd": 2}}
        return bayescli.from_dict(mapping | {"initial": {"X": {"mean": 0, "sd": 1e7}}, "cpts": cpts})

    readings = np.random.default_rng(0).normal(5, 3, 200)
    found, _ = tracked(seasonal(lag), {"Z": readings}, "X", smooth=True)
    for start in (0, 7):
        assert found[start::lag] == close(tracked(seasonal(1), {"Z": readings[start::lag]}, "X", smooth=True)[0])


def test_the_long_run_of_too_long_a_lag_is_refused():
    mapping = {"variables": {"Y": CONTINUOUS}, "arcs": ["Y[t-513] -> Y"], "initial": START}
    with pytest.raises(LimitError, match="limit of 512 numbers"):
        bayescli.from_dict(mapping | {"cpts": {"Y": {"mean": "Y[t-513] / 2", "sd": 1}}}).query("SD(Y[inf])")


def test_a_kalman_filter_with_too_long_a_lag_is_refused():
    with pytest.raises(LimitError, match="each step passes 365 numbers"):
        regimes(["Y[t-365] -> Y"], START, Y={"mean": "Y[t-365]", "sd": 1}).track({"Y": [1.0]}, "Y")


@pytest.mark.parametrize(
    "command", [("track", "wear.yaml", "-", "--target", "Worn"), ("fit", "-", "--network", "wear.yaml")]
)
@pytest.mark.parametrize(("label", "is_slip"), [("nroth", True), ("North", True), ("east", False), ("north2", False)])
def test_a_mistyped_label_of_a_series_is_pointed_out(bayes, folder, command, label, is_slip):
    (folder / "wear.yaml").write_text(WEAR)
    result = bayes(*command, "--by", "n", stdin=f"n,Noise\nnorth,no\nnorth,no\n{label},no\nnorth,no\n")
    assert f"2 series; the shortest is `{label}`, with 1 step" in result.err
    assert (result.status, "a slip for `north`" in result.err) == (0, is_slip)
