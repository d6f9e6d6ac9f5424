"""States that come from the data, and updates of an expert's numbers."""

from math import log

import numpy as np
import pytest

import bayescli

LAWN = "variables: [Rain, Wet]\narcs: [Rain -> Wet]\n"
EXPERT = LAWN + "cpts: {Rain: 0.1, Wet: {Rain: 0.9, ~Rain: 1e-6}}"
NOISY = LAWN + "cpts: {Rain: 0.1, Wet: {noisy_or: {Rain: 0.9}, leak: 1e-6}}"


@pytest.mark.parametrize(
    ("cells", "states"),
    [
        (["none", "light", "heavy"], ("heavy", "light", "none")),
        (["0", "1", "2", "2", "10"], ("0", "1", "2", "10")),
        (["yes", "N", "1.0", "?"], ("true", "false")),
        (["yes"], ("true", "false")),
        (["0.5", "1.7", "2.2"], ()),
    ],
)
def test_a_name_alone_takes_its_states_from_its_column(fit, cells, states):
    network, _ = fit("variables: [Rain]", "\n".join(["Rain", *cells, ""]))
    assert network.variables[0].states == states


def test_a_slip_in_a_boolean_column_is_no_new_state(bayes, folder):
    (folder / "lawn.yaml").write_text(LAWN)
    result = bayes("fit", "-", "--network", "lawn.yaml", stdin="Rain\n" + "yes\nno\n" * 15 + "ys\n")
    assert (result.status, "has no state `ys`" in result.err) == (1, True)


def test_each_row_counts_as_so_many_cases(model):
    cases = {"Rain": [True] * 3 + [False] * 184, "Wet": [True, False, False] + [False] * 184}
    fitted = model(EXPERT).fit(cases, experience=10)
    found = [fitted.query(query) for query in ("P(Rain)", "P(Wet | Rain)", "P(Wet | ~Rain)")]
    assert found == pytest.approx([(1 + 3) / 197, (9 + 1) / 13, 1e-5 / 194], rel=1e-12)
    assert "Rain: 4/197" in fitted.convert("yaml")


@pytest.mark.filterwarnings("ignore:there are no values")
def test_experience_under_em_finds_the_posterior_mode(model):
    fitted = model(EXPERT).fit({"Wet": [True] * 6 + [False] * 4, "Rain": [None] * 10}, over="Rain", experience=20)
    grid = np.linspace(0.001, 0.999, 9981)
    wet = 0.9 * grid + 1e-6 * (1 - grid)
    posterior = 6 * np.log(wet) + 4 * np.log(1 - wet) + 2 * np.log(grid) + 18 * np.log(1 - grid)
    assert fitted.query("P(Rain)") == pytest.approx(grid[posterior.argmax()], abs=2e-4)


@pytest.mark.filterwarnings("ignore:.*never seen")
def test_experience_updates_a_noisy_or(model):
    fitted = model(NOISY).fit({"Rain": [False] * 90, "Wet": [True] * 2 + [False] * 88}, experience=10)
    assert log(fitted.query("P(Wet | ~Rain)")) == pytest.approx(log((2 + 1e-5) / 100))


@pytest.mark.parametrize("network", [EXPERT, NOISY])
@pytest.mark.parametrize("blanks", ["", "?,no\n"])
def test_the_prior_never_swamps_a_rare_row(fit, network, blanks):
    def chance(cases):
        return fit(network, cases)[0].table(1)[1][0]

    agreeing = "Rain,Wet\n" + "yes,yes\n" * 20 + "no,no\n" * 184 + blanks
    assert chance(agreeing) == pytest.approx(1e-6)
    assert chance(agreeing + "no,yes\n") == pytest.approx(2 / 187, rel=0.1)


@pytest.mark.parametrize("blanks", ["", "?,low\n"])
@pytest.mark.parametrize("tiny", [0, 1e-6])
@pytest.mark.parametrize("form", ["{{Rain: {}, else: [1, 0, 0]}}", "{{noisy_max: {{Rain: {}}}}}"])
def test_the_prior_leaves_a_rare_entry_beside_others(fit, gains, form, tiny, blanks):
    row = f"[0.5, {0.5 - tiny}, {tiny}]"
    network = "variables: {Rain: , Wet: [none, low, high]}\narcs: [Rain -> Wet]\n"
    network += f"cpts: {{Rain: 0.1, Wet: {form.format(row)}}}"
    cases = "Rain,Wet\n" + "yes,none\n" * 5 + "yes,low\n" * (2 if blanks else 3) + "no,none\n" + blanks
    fitted, said = fit(network, cases)
    assert fitted.table(1)[0] == pytest.approx((0.6 * (1 - tiny), 0.4 * (1 - tiny), tiny), rel=1e-6, abs=0)
    assert "keeps a probability that is 0 or tiny" in said
    assert min(gains, default=0) > -1e-9
    if not blanks:
        assert fit(network, cases + "yes,high\n")[0].table(1)[0] == pytest.approx((6 / 12, 4 / 12, 2 / 12), rel=1e-6)


def test_a_zero_that_some_case_contradicts_frees_no_other(fit):
    network = "variables: {A: , B: [x, y, z]}\narcs: [A -> B]\n"
    network += "cpts: {A: 0.5, B: {A: [0.5, 0.5, 0], ~A: [0, 0.5, 0.5]}}"
    fitted, _ = fit(network, "A,B\nyes,z\n" + "yes,x\nno,y\nno,z\n?,x\n" * 50)
    assert (fitted.table(1)[0][2] > 0, fitted.table(1)[1][0]) == (True, 0)


@pytest.mark.parametrize("chance", np.linspace(0.0094, 0.0099, 6).round(5))
def test_em_settles_where_an_entry_is_only_just_rare(fit, gains, chance):
    """With its pseudo-count the row draws fewer of the cases, and on fewer the entry would be rare again."""
    network = f"variables: [A, B]\narcs: [A -> B]\ncpts: {{A: 0.5, B: {{A: {chance}, ~A: 0.5}}}}"
    _, said = fit(network, "A,B\n" + "yes,no\n" * 5 + "no,yes\nno,no\n" * 4 + "?,no\n" * 6, "--rounds", 50)
    assert ("converged" in said, min(gains) > -1e-9) == (True, True)


def test_em_raises_a_rare_entry_that_only_inference_shows(fit):
    network = "variables: [A, B]\narcs: [A -> B]\ncpts: {A: 1e-5, B: {A: 0.9, ~A: 0.1}}"
    fitted, _ = fit(network, "A,B,w\n?,yes,500\n?,no,500\n", "--over", "A", "--weight", "w")
    assert fitted.table(0)[0][0] == pytest.approx(0.5, abs=1e-3)


def test_experience_is_refused_where_it_means_nothing(model):
    for given, keywords in (model(LAWN), {}), (model(EXPERT), {"prior": 1}), (bayescli.load("harvest.yaml"), {}):
        with pytest.raises(bayescli.InputError, match="experience"):
            given.fit({"Rain": [1]}, experience=5, **keywords)


@pytest.mark.parametrize("late", [3_000, 50])
def test_a_column_that_is_boolean_only_at_its_start_takes_all_its_states(fit, monkeypatch, late):
    """The same whether its cases are many, or are few among blanks."""
    monkeypatch.setattr("bayescli.data.dataset.CHUNK_BYTES", 2**10)
    early = "0,1\n1,0\n" * late + ",1\n" * 200_000
    network, _ = fit(LAWN.replace("Rain -> Wet", "Wet -> Rain"), "Rain,Wet\n" + early + "2,1\n" * late, "--prior", 0)
    assert tuple(network.variables[0].states) == ("0", "1", "2")


def test_notes_of_one_kind_on_many_variables_are_summed_up(fit):
    names = [f"V{index}" for index in range(30)]
    network = f"variables: [A, {', '.join(names)}]\narcs: ['A -> {', '.join(names)}']\n"
    _, said = fit(network, ",".join(["A", *names]) + "\n" + ",".join(["yes"] * 31) + "\n")
    assert said.count("never seen") == 2
    assert "29 more variables have rows never seen, and left uniform: `V1`, `V2`" in said


def test_figures_do_not_fall_when_cases_come_to_reach_a_kept_row(fit):
    """At first rain is thought so rare that less than half a case reaches its row."""
    network = EXPERT.replace("Rain: 0.1", "Rain: 0.02").replace("1e-6", "0.3")
    fitted, said = fit(network, "Rain,Wet\n" + "?,yes\nno,no\n" * 3)
    assert fitted.table(1)[0][0] != 0.9
    figures = [float(line.split()[-1]) for line in said.splitlines() if line.startswith("round ")]
    assert len(figures) > 1
    assert figures == sorted(figures)
