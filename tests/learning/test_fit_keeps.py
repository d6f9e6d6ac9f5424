"""What `fit` must leave alone, compute stably, and weigh, through the command line."""

from pathlib import Path

import numpy as np
import pytest
import yaml
from learning.fitting import as_csv, with_blanks
from oracles.enumeration import network_from

import bayescli

RISK = """\
parameters: {rare: 1/1000, worse: 2 * rare, cost: 8e7, limit: 3, usual: 0.2, spare: 7}
variables: {Rupture: , Wind: , Leak: , Alarm: , Loss: {type: continuous}, Claim: , Audit: , Grade: [a, b, c]}
arcs: ['Rupture -> Leak, Loss, Grade', 'Rupture, Wind -> Alarm', 'Rupture, Loss -> Claim', Loss -> Audit]
cpts:
  Rupture: 0.0001
  Wind: usual
  Leak: {Rupture: 1 - worse, else: 0.1}
  Alarm: {noisy_or: {Rupture: 5/7, Wind: 0.3}}
  Loss: {Rupture: {mean: cost, sd: cost / 10}, ~Rupture: {mean: 0, sd: 1}}
  Claim: {Rupture: {logistic: Loss / cost}, else: 0.5}
  Audit: {Loss > 1000 * limit: 99%, else: 0.5}
  Grade:
    given: [Rupture]
    table: [[1 - 3 * rare, rare, worse], [1/3, 1/3, 1/3]]
"""
AB = "variables: [A, B]\narcs: [A -> B]\n"
SUM = "variables: {X: {type: continuous}, Y: {type: continuous}, Z: {type: continuous}}\narcs: ['X, Y -> Z']\n"


@pytest.fixture
def written(bayes):
    def call(network, cases, *options):
        Path("given.yaml").write_text(network)
        result = bayes("fit", "-", "--network", "given.yaml", *options, stdin=cases)
        assert result.status == 0, result.err
        return result.out

    return call


@pytest.mark.parametrize("share", [0, 0.1])
def test_a_row_of_any_form_that_no_case_reaches_stays_as_typed(bayes, written, share):
    Path("risk.yaml").write_text(RISK)
    cases = bayes("sample", "risk.yaml", "-n", 200, "--seed", 1).out
    text = written(RISK, with_blanks(cases, share, only=("Rupture", "Wind", "Leak", "Grade")))
    for typed in ("1 - worse", "5/7", "{mean: cost, sd: cost / 10}", "Loss / cost", "Loss > 1000 * limit: 99%"):
        assert typed in text
    for typed in ("[1 - 3 * rare, rare, worse]", "rare: 1/1000", "worse: 2 * rare", "spare: 7"):
        assert typed in text
    assert "usual" not in text
    assert "leak" not in text
    for before, after in zip(network_from(RISK).cpds[2:], network_from(text).cpds[2:], strict=True):
        assert after.rows[0] == before.rows[0]
        assert after.rows[1] != before.rows[1]


def test_a_row_that_only_cases_without_its_variable_reach_stays(fit):
    given = "variables: [A, B, C]\narcs: [A -> B, B -> C]\ncpts: {A: 0.5, B: {A: 0.5, ~A: 0.5}, C: {B: 0.9, ~B: 0.01}}"
    network, _ = fit(given, "A,B,C\n1,1,1\n0,1,1\n1,,1\n" + ",0,\n" * 5)
    assert network.table(2)[1][0] == 0.01


@pytest.mark.parametrize("blank", ["", ",1\n"])
@pytest.mark.parametrize("form", ["{A: 1, ~A: 0.3}", "{given: A, table: [[1, 0], [0.3, 0.7]]}"])
def test_a_certain_row_stays_until_a_case_contradicts_it(fit, form, blank):
    given = AB + f"cpts: {{A: 0.5, B: {form}}}"
    assert fit(given, "A,B\n1,1\n1,1\n0,0\n" + blank)[0].table(1)[0] == (1, 0)
    assert 0.5 < fit(given, "A,B\n1,1\n1,1\n1,0\n0,0\n" + blank)[0].table(1)[0][0] < 0.7


def test_a_contradiction_that_only_inference_shows_frees_only_the_rows_to_blame(fit):
    given = "variables: [A, B, C, D]\narcs: ['A -> B, D', B -> C]\n"
    given += "cpts: {A: 0.5, B: {A: 1, ~A: 0}, C: {B: 1, ~B: 0}, D: {A: 1, ~A: 0}}"
    network, _ = fit(given, "A,B,C,D\n1,,0,1\n1,1,1,1\n0,0,0,0\n")
    assert network.table(1)[0][0] < 1
    assert network.table(1)[1] == (0, 1)
    assert list(network.table(3)) == [(1, 0), (0, 1)]


def test_a_certain_cause_and_an_absent_leak_stay_until_contradicted(fit):
    given = "variables: [A, B, C]\narcs: ['A, B -> C']\ncpts: {A: 0.5, B: 0.5, C: {noisy_or: {A: 1, B: 0.5}}}"
    cases = "A,B,C\n1,0,1\n0,0,0\n0,1,1\n0,1,1\n0,1,0\n"
    assert [row[0] for row in fit(given, cases)[0].cpds[2].rows] == pytest.approx([1, 3 / 5, 0])
    certain, _, leak = (row[0] for row in fit(given, cases + "0,0,1\n")[0].cpds[2].rows)
    assert certain == 1
    assert leak > 0.1


def test_one_case_does_not_wipe_out_a_spread_nor_a_constant_parent_its_slope(fit):
    given = SUM + "cpts: {X: {mean: 0, sd: 1}, Y: {mean: 0, sd: 1}, Z: {mean: 3 * X + 7 * Y, sd: 2}}"
    assert fit(given, "X,Y,Z\n1,2,3\n")[0].cpds == network_from(given).cpds
    mean, variance = fit(given, "X,Y,Z\n0,1,0\n0,1,2\n1,1,2\n1,1,4\n")[0].cpds[2].outcomes[0]
    assert [mean.constant, *dict(mean.weights).values(), variance] == pytest.approx([-6, 2, 7, 1])


def test_over_keeps_parameters_that_can_still_be_set(bayes, written):
    given = "parameters: {drip: 1/20}\n" + AB + "cpts: {A: 0.1, B: {A: 0.9, ~A: drip}}"
    text = written(given, "A,B\n1,1\n0,1\n", "--over", "A")
    assert bayes("query", "-", "P(B | ~A)", "--set", "drip=0.2", stdin=text).out == "0.2\n"


@pytest.mark.parametrize(
    "given", [AB, AB + "cpts: {A: 0.5, B: {A: 0.5, else: 0.5}}", "variables: [A, B]\njoint: {else: 1/4}"]
)
def test_ratios_of_counts_are_written_as_fractions(bayes, written, given):
    text = written(given, "A,B\n" + "1,1\n" * 2 + "1,0\n" * 7 + "0,0\n" * 5, "--prior", 0)
    assert bayes("query", "-", "P(A)", "P(B | A)", "--exact", stdin=text).out.split() == ["9/14", "2/9"]


@pytest.mark.parametrize("chunk", [2**22, 5000])
@pytest.mark.parametrize("start", [1_700_000_000, 1_700_000_000_000])
def test_least_squares_on_start_and_end_times(fit, monkeypatch, start, chunk):
    monkeypatch.setattr("bayescli.data.dataset.CHUNK_BYTES", chunk)
    random = np.random.default_rng(0)
    x, duration = start + random.integers(0, start // 50, 2000), random.integers(1, 11, 2000)
    z = 0.05 * duration + random.normal(0, 0.02, 2000)
    mean, variance = fit(SUM, as_csv(X=x, Y=x + duration, Z=z))[0].cpds[2].outcomes[0]
    # The same regression in coordinates that are well conditioned.
    (*_, slope), (squares,), *_ = np.linalg.lstsq(np.c_[np.ones(2000), x / start - 1, duration], z, rcond=None)
    assert [dict(mean.weights)[1], variance] == pytest.approx([slope, squares / 2000], rel=1e-4)


def test_a_small_spread_about_a_steep_line(fit):
    random = np.random.default_rng(0)
    x, y, noise = random.normal(size=(3, 500))
    (_, variance) = fit(SUM, as_csv(X=x * 1e9, Y=y, Z=x * 3e9 + noise / 2))[0].cpds[2].outcomes[0]
    assert variance == pytest.approx(np.linalg.lstsq(np.c_[np.ones(500), x, y], noise / 2)[1][0] / 500, rel=1e-5)


@pytest.mark.parametrize("unit", [1, 1e-6])
@pytest.mark.parametrize("prior", [0.5, 1])
def test_the_prior_holds_a_logistic_back_in_any_units(fit, prior, unit):
    x, b = np.array([1, 2, 4, 5, 9.0]), np.array([0, 0, 1, 1, 1])
    given = "variables: {X: {type: continuous}, B: }\narcs: [X -> B]"
    score = fit(given, as_csv(X=x * unit, B=b), "--prior", prior)[0].cpds[1].outcomes[0].score
    slope = score.weights[0][1] * unit
    errors, at_mean = b - 1 / (1 + np.exp(-score.constant - slope * x)), score.constant + slope * x.mean()
    # The gradient of the log-posterior is zero.
    assert errors.sum() == pytest.approx(prior * np.tanh(at_mean / 2))
    assert errors @ (x - x.mean()) == pytest.approx(prior * slope * x.var())


def test_a_logistic_on_start_and_end_times_finds_the_duration(fit):
    random = np.random.default_rng(0)
    x, duration = 1_700_000_000 + random.integers(0, 10**7, 4000), random.integers(1, 11, 4000)
    z = random.random(4000) < 1 / (1 + np.exp(2.5 - duration / 2))
    network, _ = fit(SUM.replace("Z: {type: continuous}", "Z: "), as_csv(X=x, Y=x + duration, Z=z))
    assert dict(network.cpds[2].outcomes[0].score.weights)[1] == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize(("good", "weight", "status"), [(19, 1, 1), (18, 1, 2), (19, 5, 2)])
def test_past_five_percent_left_out_nothing_is_written(bayes, good, weight, status):
    Path("ab.yaml").write_text(AB)
    cases = f"A,B,w\n12,no,{weight}\n" + "yes,no,1\n" * good
    result = bayes("fit", "-", "--network", "ab.yaml", "--weight", "w", "-o", "out.yaml", stdin=cases)
    assert (result.status, Path("out.yaml").exists()) == (status, status == 1)


def test_a_continuous_variable_with_no_values_is_not_made_up(bayes):
    Path("sum.yaml").write_text(SUM)
    result = bayes("fit", "-", "--network", "sum.yaml", stdin="X,Y\n1,2\n2,5\n")
    assert (result.status, result.out) == (2, "")
    assert "no values to fit `Z`" in result.err


@pytest.mark.parametrize("share", [0, 0.15])
@pytest.mark.parametrize(("name", "gappy"), [("home", None), ("diagnosis", None), ("harvest", ["Subsidy", "Buys"])])
def test_a_weight_counts_as_that_many_cases(bayes, name, gappy, share):
    drawn = bayes("sample", f"{name}.yaml", "-n", 100, "--seed", 1).out
    header, *rows = with_blanks(drawn, share, gappy).splitlines()
    weights = np.random.default_rng(0).integers(0, 4, len(rows))
    arguments = "fit", "-", "--network", f"{name}.yaml", "--rounds", 3
    repeated = bayes(*arguments, stdin="\n".join([header, *np.repeat(rows, weights)]))
    lines = [f"{header},w", *(f"{row},{weight}" for row, weight in zip(rows, weights, strict=True))]
    weighted = bayes(*arguments, "--weight", "w", stdin="\n".join(lines))
    first, second = (flattened([cpd.rows for cpd in network_from(r.out).cpds]) for r in (repeated, weighted))
    assert first == pytest.approx(second, rel=1e-6, abs=1e-9)


def flattened(nested):
    return [n for item in nested for n in flattened(item)] if isinstance(nested, list | tuple) else [nested]


def test_naive_bayes_takes_weights_and_is_not_causal(bayes):
    cases = "C,D,count\na,x,90\na,y,10\nb,x,100\nb,y,800\n"
    assert "--weight" in bayes("fit", "-", "--naive", "C", stdin=cases).err
    text = bayes("fit", "-", "--naive", "C", "--weight", "count", "--prior", 0, stdin=cases).out
    assert bayes("query", "-", "P(C=a)", "P(D=x | C=b)", "--exact", stdin=text).out.split() == ["1/10", "1/9"]
    assert yaml.safe_load(text)["causal"] is False


@pytest.mark.parametrize("states", [["3", "3.1", "3.10"], ["007", "7"], ["9007199254740992", "9007199254740993"]])
def test_naive_bayes_keeps_classes_of_one_value_apart(bayes, states):
    network = network_from(bayes("fit", "-", "--naive", "C", "--prior", 0, stdin=as_csv(C=states + states[-1:])).out)
    assert network.variables[0].states == tuple(states)
    assert network.table(0)[0][-1] == 2 / (len(states) + 1)


def test_naive_bayes_leaves_out_a_serial_number_unless_asked(bayes):
    cases = as_csv(Id=range(1, 31), C=["a"] * 15 + ["b"] * 15)
    assert len(network_from(bayes("fit", "-", "--naive", "C", stdin=cases).out).variables) == 1
    assert len(network_from(bayes("fit", "-", "--naive", "C", "--over", "Id", stdin=cases).out).variables) == 2


def test_other_yaml_readers_get_the_same_names(written):
    names = ["NO", "010", "off", "3.10", "1e3", "12:30", "2024-01-05", "null", "0x1F", "1_000", ".inf", "~", "True"]
    given = yaml.safe_dump({"variables": {"NO": names, "010": None}, "arcs": ["NO -> 010"]}, sort_keys=False)
    found = yaml.safe_load(written(given, "NO,010\nNO,yes\n", "--prior", 0))
    assert found["variables"] == {"NO": names, "010": None}
    assert (list(found["cpts"]), found["cpts"]["NO"]) == (["NO", "010"], "NO")


def test_a_table_that_is_kept_keeps_its_digits_below_the_range_of_normal_doubles(tmp_path):
    text = "variables: [A, B, C]\narcs: [A -> B]\ncpts: {A: 0.5, B: {A: 5e-324, ~A: 6e-324}, C: 0.5}"
    (tmp_path / "tiny.yaml").write_text(text)
    fitted = bayescli.load(tmp_path / "tiny.yaml").fit({"C": [True, True, False]}, over=["C"])
    assert fitted.query("P(A | B)") == pytest.approx(5 / 11)


def test_cases_that_only_the_prior_makes_are_not_said_to_be_ruled_out(fit):
    network = "variables: {A: [a, b, c], B: }\narcs: [A -> B]\ncpts: {A: [0.9, 0.1, 0], B: {A=a: 0.2, else: 0.7}}\n"
    assert "ruled out" not in fit(network, "A,B\na,no\nb,yes\n?,yes\n?,no\n")[1]
    assert "rule out some cases" in fit(network, "A,B\na,no\nc,yes\n?,yes\n?,no\n")[1]
