"""Scenarios, `compare` and `report`, against closed forms and the same questions asked by hand."""

import json
import pickle
from html.parser import HTMLParser
from pathlib import Path

import pytest

import bayescli
from bayescli import InputError, InvalidNetworkError

PLANT = """
parameters: {wear: 1e-3}
variables: [A, B, Power, Outage]
arcs: ["A, B, Power -> Outage"]
cpts: {A: wear, B: 2 * wear, Power: 1e-7, Outage: {(A and B) or Power: 1, else: 0}}
checks: [P(Outage) < 1e-5]
outputs: [P(Outage)]
scenarios:
  Today:
  Worse: {set: {wear: 0.01}, description: "Old pumps, kept"}
  Down: {evidence: [do(A), ~Power], set: {wear: 1/4}}
"""


def outage(wear):
    return 1 - (1 - 2 * wear**2) * (1 - 1e-7)


@pytest.fixture
def plant(folder):
    Path("plant.yaml").write_text(PLANT)
    return bayescli.load("plant.yaml")


def test_scenarios_and_sweeps(plant, bayes):
    wanted = {"Today": outage(1e-3), "Worse": outage(0.01), "Down": 0.5}
    assert plant.compare().answers == {"P(Outage)": pytest.approx(wanted)}
    swept = plant.scenario("Down").compare("P(Outage)", sweep={"wear": [0.1, "1/5"]})
    assert swept.answers["P(Outage)"] == pytest.approx({"wear=0.1": 0.2, "wear=1/5": 0.4})
    assert bayes("compare", "plant.yaml", "P(B)", "--exact").rows[1] == ["P(B)", "1/500", "1/50", "1/2"]
    assert "0.02 (×10)" in bayes("compare", "plant.yaml", "P(B)", "--format", "text").out


@pytest.mark.parametrize(
    "line",
    [
        "query P(Outage)",
        "marginals",
        "joint",
        "mpe",
        "explain P(Outage)",
        "sensitivity P(Outage)",
        "draw",
        "advise --target Outage",
        "sample -n 20 --seed 1",
        "shell",
    ],
)
def test_a_scenario_is_its_settings_and_evidence(plant, bayes, line):
    command, *rest = line.split()
    by_hand = bayes(command, "plant.yaml", *rest, "--set", "wear=1/4", "-e", "do(A), ~Power", stdin="P(Outage)")
    assert by_hand.status == 0
    assert bayes(command, "plant.yaml", *rest, "--scenario", "Down", stdin="P(Outage)").out == by_hand.out


def test_set_overrules_and_evidence_is_never_dropped(plant, bayes):
    assert bayes("query", "plant.yaml", "P(B)", "--scenario", "Worse", "--set", "wear=0.1").out == "0.2\n"
    assert "wear: 0.01" in bayes("convert", "plant.yaml", "--scenario", "Worse").out
    assert bayes("validate", "plant.yaml", "--scenario", "Worse").status == 1
    for line in ("convert", "build", "blanket A", "independent A B", "validate", "evaluate - --target A"):
        command, *rest = line.split()
        assert "has evidence" in bayes(command, "plant.yaml", *rest, "--scenario", "Down", stdin="A\ntrue\n").err


def test_they_are_written_back_and_compared(plant, bayes, model):
    again = model(plant.convert())
    assert (plant.diff(again), again.compare()) == ([], plant.compare())
    changed = model(PLANT.replace("0.01}", "0.02}").replace("  Today:\n", "").replace("[P(Outage)]", "[P(A)]"))
    assert {(change.action, change.kind, change.item) for change in plant.diff(changed)} == {
        ("removed", "scenario", "Today"),
        ("changed", "scenario", "Worse"),
        ("removed", "output", "P(Outage)"),
        ("added", "output", "P(A)"),
    }
    assert "scenarios" in bayes("convert", "plant.yaml", "--to", "bif").err
    assert "scenario" in json.loads(bayes("schema").out)["$defs"]


def test_a_fit_drops_the_scenarios_whose_parameters_it_replaced(plant, bayes):
    result = bayes("fit", "-", "--network", "plant.yaml", stdin="A,B,Power,Outage\ntrue,true,false,true\n")
    assert "`Worse`, `Down`" in result.err.replace(" and", ",")
    assert bayes("compare", "-", stdin=result.out).rows[0] == ["query", "Today"]


def test_a_dynamic_network(bayes):
    text = Path("pump.yaml").read_text().replace("[0.7, 0.3]", "[p, 1 - p]") + "parameters: {p: 0.7}\n"
    text += "scenarios:\n  Loud:\n    evidence: Noisy[5]\n    set: {p: 0.1}\noutputs:\n  - P(Wear[2]=worn)\n"
    for query in ("P(Wear[2]=worn)", "P(Wear[inf]=worn)"):
        by_hand = bayes("query", "-", query, "-e", "Noisy[5]", "--set", "p=0.1", stdin=text).out
        assert bayes("compare", "-", query, stdin=text).rows[1][1] == by_hand.strip()
    assert "Loud" in bayes("report", "-", stdin=text).out


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("wear: 0.01", "ware: 0.01", "no parameter `ware`"),
        ("wear: 0.01", "A: true", "is a variable"),
        ("wear: 0.01", "wear: much", "much"),
        ("do(A)", "do(Z)", "`Z`"),
        ("{set: {wear: 0.01}", "{sett: {wear: 0.01}", "no key `sett`"),
        ("{set: {wear: 0.01}", "{set: wear", "expected a mapping"),
        ("Today:", "Today: fine", "expected a mapping"),
        ("[P(Outage)]", "[P(Outage=*)]", "table"),
        ("[P(Outage)]", "[P(A, B)]", "comma"),
    ],
)
def test_faults_are_named(model, old, new, cause):
    with pytest.raises(InvalidNetworkError, match=cause):
        model(PLANT.replace(old, new))


def test_a_scenario_that_breaks_the_model_is_shown_in_the_file(plant, bayes):
    result = bayes("validate", "-", stdin=PLANT.replace("wear: 0.01", "wear: 0.7"))
    assert result.status == 1 and "under `Worse`" in result.out and "Worse: {set" in result.out
    with pytest.raises(InputError, match="no scenario `Wrose`"):
        plant.scenario("Wrose")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(html)
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name.endswith(("src", "href"))]

    def handle_data(self, data):
        self.text += data


def test_the_report_leads_with_the_choice_its_margin_and_what_would_change_it(bayes):
    """With no forecast, outdoors brings 0.7 × 325 - 0.3 × 250 = 152.5."""
    text = Page(bayes("report", "stall.yaml").out).text.partition("What if")[0]
    assert "Pay for a forecast: yes On average this brings 186.3, which is 33.8 more" in text
    assert "under 250.2, not 400. Then “Pay for a forecast: no”" in text


def test_the_report_has_rare_chances_and_failed_checks(plant):
    assert "1 in 476,000" in plant.report().html and "fails some" not in plant.report().html
    with pytest.warns(bayescli.BayesWarning, match="checks fail"):
        assert "fails some of its own checks" in plant.scenario("Worse").report().html


def test_markup_stays_text_and_nothing_is_fetched(folder):
    markup = "<em>$x$ & <img src=x></em>"
    model = bayescli.from_dict(
        {
            "name": markup,
            "description": markup,
            "variables": {markup: {"states": ["<u>", "b"], "type": "decision"}, "A": markup, "U": {"type": "utility"}},
            "arcs": [[markup, "U"], ["A", "U"]],
            "cpts": {"A": 0.5},
            "utilities": {"U": {f'"{markup}"=b, A': 3, "else": 1}},
            "scenarios": {markup: {"description": markup}},
            "outputs": [f'P("{markup}"=b)', "MEU()"],
        }
    )
    for drawn in (model.report().html, model.compare().render().decode(), model.sensitivity("MEU()").render().decode()):
        page = Page(drawn)
        assert markup in page.text and page.tags.isdisjoint(["em", "u", "img", "script"])
        assert all(link.startswith(("#", "data:")) for link in page.links)


def test_a_sweep_draws_expected_utilities_on_the_same_axes(folder):
    sweep = bayescli.load("stall.yaml").compare(["EU(Ask)", "EU(~Ask)", "P(Ask)"], sweep={"price": [10, 90]})
    sweep.save("price.svg")
    svg = (folder / "price.svg").read_text()
    assert svg.count('id="axes_') == 2 and "EU(Ask)" in svg and "EU(~Ask)" in svg


def test_chances_that_are_compared_have_one_form():
    scenarios = {"Low": {"set": {"p": 0.004}}, "High": {"set": {"p": 0.009}}}
    mapping = {"variables": ["A"], "parameters": {"p": 0.5}, "cpts": {"A": "p"}, "scenarios": scenarios}
    text = Page(bayescli.from_dict(mapping).report("P(A)").html).text
    assert "Low: 0.4%" in text and "High: 0.9%" in text


def test_a_comparison_points_out_a_tie_once_and_says_where(bayes):
    text = "parameters: {u: 1}\nvariables: {Go: {type: decision}, U: {type: utility}}\narcs: [Go -> U]\n"
    text += "utilities: {U: {Go: u, else: 1}}\n"
    notes = bayes("compare", "-", "P(Go)", "P(~Go)", "--sweep", "u=1,2,1.0", stdin=text).err
    assert notes.startswith("Under `u=1`, `u=1.0`: For Go, true ties with false") and notes.count("ties") == 1


def test_load_and_validate_take_a_scenario(plant):
    assert bayescli.load("plant.yaml", scenario="Worse").query("P(Outage)") == pytest.approx(outage(0.01))
    assert bayescli.load("plant.yaml", scenario="Worse", parameters={"wear": 0.1}).query("P(B)") == pytest.approx(0.2)
    assert len(bayescli.validate("plant.yaml", scenario="Worse")) == 1


def test_a_report_spares_its_model_unless_forced(folder):
    Path("plant").write_text(PLANT)
    report = bayescli.load("plant").report()
    with pytest.raises(InputError, match="force=True"):
        report.save("plant")
    report.save("plant", force=True)
    assert Path("plant").read_text().startswith("<!DOCTYPE")


@pytest.mark.parametrize(
    ("line", "call"),
    [
        ("decide stall.yaml", lambda model: model.decide()),
        ("advise stall.yaml", lambda model: model.advise()),
        ("compare stall.yaml", lambda model: model.compare()),
        ("advise home.yaml --target O --top 2", lambda model: model.advise("O", top=2)),
        ("independent home.yaml L B", lambda model: model.independence("L", "B")),
        ("evaluate home.yaml cases.csv --target B", lambda model: model.evaluate("cases.csv", "B")),
    ],
)
def test_a_result_shows_itself_as_a_terminal_does(bayes, line, call):
    Path("cases.csv").write_text("B,D\ntrue,false\nfalse,true\n")
    result = call(bayescli.load(line.split()[1]))
    assert (
        repr(result)
        == repr(pickle.loads(pickle.dumps(result)))
        == bayes(*line.split(), "--format", "text").out.rstrip()
    )


def test_a_table_is_compared_row_by_row(plant):
    answers = plant.compare("P(B=*)").answers
    assert answers["P(B=*): true"] == pytest.approx({"Today": 0.002, "Worse": 0.02, "Down": 0.5})
    assert answers["P(B=*): false"] == pytest.approx({"Today": 0.998, "Worse": 0.98, "Down": 0.5})
