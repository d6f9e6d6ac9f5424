"""A hint must lead to what was meant, and one fault gets one report."""

import re

import pytest
import yaml

import bayescli

PLANT = """
parameters: {p: 0.1}
variables:
  A:
  B:
  Outcome: [calm, vent, rupture]
  Faults: [0, 1, 2, 3+]
  Left: [3, 2, 1, 0]
  Harm: [severe, minor, none]
cpts: {A: p, B: 0.5, Outcome: calm, Faults: 0, Left: 0, Harm: none}
"""


def hint(result):
    assert result.status in (1, 2)
    (found,) = re.findall(r"help: (.*)", result.out + result.err)
    return found


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Outcome>=vent", "Outcome in {vent, rupture}"),
        ("vent > Outcome", "Outcome in {calm}"),
        ("Faults >= 2", "Faults in {2, 3+}"),
        ("0 < Faults <= 2", "Faults in {1, 2}"),
        ("Harm >= minor", "Harm in {minor, severe}"),
        ("AB=true", "A, B"),
    ],
)
def test_a_hint_spells_the_event_that_was_meant(bayes, typed, meant):
    assert f"`{meant}`" in hint(bayes("query", "-", f"P({typed})", stdin=PLANT))
    assert bayes("query", "-", f"P({meant})", stdin=PLANT).status == 0


@pytest.mark.parametrize("typed", ["Outcome > 1", "Faults > 7"])
def test_a_range_with_no_clear_meaning_gets_no_guess(bayes, typed):
    assert " in {" not in hint(bayes("query", "-", f"P({typed})", stdin=PLANT))


@pytest.mark.parametrize(
    ("number", "says"),
    [
        ("1,250", "`1250` with no comma, or `1.250`"),
        ("0,250", "with a point"),
        ("12,5%", "with a point"),
    ],
)
def test_a_comma_in_a_number(bayes, number, says):
    assert says in hint(bayes("validate", "-", stdin=f"variables: [A]\ncpts:\n  A: {number}"))
    assert says in hint(bayes("query", "-", "P(A)", "--set", f"p={number}", stdin=PLANT))
    assert says in hint(bayes("query", "-", f"P(A) < {number}", stdin=PLANT))


def test_a_comma_in_a_number_between_brackets(bayes):
    head = "variables: [A, B]\narcs: [A -> B]\ncpts:\n  A: 0.5\n  B: "
    for rows in ("{A: 1/50,000, else: 0}", "{else: [1/50,000, 49,999/50,000]}", "{else: {true: 1/50,000}}"):
        assert "thousands" in hint(bayes("validate", "-", stdin=head + rows))
    assert "point" not in hint(bayes("validate", "-", stdin=head + "{else: [0,1,0]}"))


@pytest.mark.parametrize("values", ["0.01,0.02", "1e-3,2e-3", "1,2,3"])
def test_a_list_is_not_a_decimal(bayes, values):
    assert "one number" in hint(bayes("query", "-", "P(A)", "--set", f"p={values}", stdin=PLANT))


@pytest.mark.parametrize(
    ("typed", "states", "guess"),
    [
        ("male", "true, false", None),
        ("14", "10, 20", None),
        ("male", "female, other", None),
        ("abnormal", "normal, other", None),
        ("atypical", "typical, other", None),
        ("decrease", "increase, other", None),
        ("stage3", "stage1, other", None),
        ("<5", "'>5', other", None),
        ("AB-", "AB+, other", None),
        ("pumpC", "pumpA, pumpB", None),
        ("flase", "true, false", "false"),
        ("suny", "sunny, rainy", "sunny"),
        ("very_high", "high, very high", "very high"),
        ("moder", "mild, moderate", "moderate"),
    ],
)
def test_a_guess_is_offered_only_where_it_is_likely_right(bayes, typed, states, guess):
    text = f"variables: {{X: [{states}]}}\ncpts: {{X: [0.5, 0.5]}}"
    found = hint(bayes("query", "-", f"P(X={typed})", stdin=text))
    assert found == f"did you mean `{guess}`?" if guess else found.startswith("the states are")


@pytest.mark.parametrize(
    "table",
    [
        "{A: [0.5, 0.6], ~A: 0.1}",
        "{A: 1.5, ~A: 0.1}",
        "{A: 0.5}",
        "{A: 0.5, A=true: 0.2, else: 0}",
        "{given: [A], table: 1 0}",
        "{given: [A], table: [[1, 1], [1, 0]]}",
        "{noisy_or: {A: 2}}",
        "0.5",
    ],
)
def test_a_fault_in_an_anchored_table_is_reported_once(bayes, table):
    text = f"variables: [A, X, Y, Z]\narcs: ['A -> X, Y, Z']\ncpts:\n  A: 0.5\n  X: &t {table}\n  Y: *t\n  Z: *t"
    assert bayes("validate", "-", stdin=text).out.count("error[") == 1
    typed_out = text.replace("*t", table.replace("1, 1", "2, 1"))
    assert bayes("validate", "-", stdin=typed_out).out.count("error[") >= 2


@pytest.mark.parametrize("states", ["[a, a]", "{state: [a, b]}"])
def test_a_fault_in_anchored_states_is_reported_once(bayes, states):
    assert bayes("validate", "-", stdin=f"variables: {{X: &s {states}, Y: *s, Z: *s}}").out.count("error[") == 1


@pytest.mark.parametrize(
    ("model", "query", "advice"),
    [
        ("home.yaml", "O ⊥ B | D", "`bayes independent"),
        ("stall.yaml", "MEU(∅)", "`MEU()`"),
        ("harvest.yaml", "P(Crop | Rain=100)", "`E(Crop)` and `SD(Crop)`"),
        ("birds.yaml", "P(Flier | do(Bird))", "`bayes fit`"),
    ],
)
def test_a_course_s_notation_is_pointed_to_ours(bayes, model, query, advice):
    assert advice in hint(bayes("query", model, query))


@pytest.mark.parametrize("amount", ["£2,000,000", "$500", "-€1,000"])
def test_a_currency_sign_is_named_as_the_cause(bayes, amount):
    text = f"variables: [A]\nparameters:\n  stock: {amount}\ncpts: {{A: 0.5}}"
    assert "currency sign" in hint(bayes("query", "-", "stock", stdin=text))


def test_a_notebook_shows_an_error_without_the_package_s_frames(folder):
    with pytest.raises(bayescli.InputError) as caught:
        bayescli.load("home.yaml").query("P(Z)")
    assert caught.value._render_traceback_() == [f"InputError: {caught.value}"]


@pytest.mark.parametrize("name", ["Age", "Age group", "x-ray"])
def test_outer_bins_are_written_as_ranges_that_read_back(name):
    structure = {"variables": {name: {"bins": [-1.5, 40]}, "Ill": None}, "arcs": [[name, "Ill"]]}
    cases = {name: [-2, -1.5, -1.5, 40, 40], "Ill": [True, False, False, True, False]}
    text = bayescli.from_dict(structure).fit(cases, prior=0).convert()
    assert " < -1.5" in text
    assert " >= 40" in text
    again = bayescli.from_dict(yaml.safe_load(text))
    assert [again.query("P(Ill)", {name: value}) for value in (-2, -1.5, 40)] == [1, 0, 0.5]


def test_a_diff_writes_outer_bins_as_ranges():
    shape = {"variables": {"Age": {"bins": [12]}, "Ill": None}, "arcs": ["Age -> Ill"]}
    old, new = (
        bayescli.from_dict(shape | {"cpts": {"Age": "uniform", "Ill": {"Age < 12": p, "else": 0}}}) for p in (0.1, 0.2)
    )
    assert [change.item for change in old.diff(new) if change.kind == "row"] == ["P(Ill | Age < 12)"]
