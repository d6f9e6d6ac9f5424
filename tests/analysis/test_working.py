"""The working that courses ask for: elimination in an order, adjustment, and class scores."""

import re
from itertools import pairwise

import pytest

import bayescli
from bayescli import bundled
from bayescli.analysis.explain.terms import terms_in
from bayescli.errors import BayesError


@pytest.fixture
def example(tmp_path):
    def load(name):
        (tmp_path / "net.yaml").write_text(bundled.example_text(name))
        return bayescli.load(tmp_path / "net.yaml")

    return load


def test_elimination_has_the_published_factors(example):
    """Russell and Norvig's burglary, whose unnormalised posterior is <0.00059224, 0.0014919>."""
    explanation = example("burglary").explain("P(Burglary | JohnCalls, MaryCalls)", order="Alarm,Earthquake")
    text = " ".join(repr(explanation).split())
    assert text.index("Σ[Alarm]") < text.index("Σ[Earthquake]")
    assert "true false 0.59223 " in text and "Burglary: 0.000592243 ~Burglary: 0.00149186" in text
    assert "with 8 entries" in text and "| true | false | 0.59223 |" in explanation.markdown()


def test_a_joint_table_has_no_order(example):
    with pytest.raises(BayesError, match="no arcs"):
        example("birds").explain("P(Bird)", order="auto")


def test_a_forward_query_goes_from_causes_to_effects():
    names = [f"X{index}" for index in range(30)]
    cpts = {"X0": 0.3} | {child: {parent: 0.9, "else": 0.2} for parent, child in pairwise(names)}
    model = bayescli.from_dict({"variables": names[::-1], "arcs": [" -> ".join(names)], "cpts": cpts})
    assert re.findall(r"Σ\[(\w+)\]", repr(model.explain("P(X29 | X0)", order="auto"))) == names[1:-1]
    assert "Bayes" not in repr(model.explain("P(X4 | X0)"))


@pytest.mark.parametrize(
    "query", ["P(Recovers | do(Drug))", "P(Recovers | do(Severe), Nausea)", "P(Nausea | do(Drug))"]
)
def test_an_action_ends_in_what_can_be_observed(example, query):
    model = example("treatment")
    derivation = model.explain(query).derivation
    assert float(derivation.answers[0][1]) == pytest.approx(model.query(query))
    derived = {section.goal for section in derivation.sections}
    for section in derivation.sections:
        symbolic = [terms for step in section.steps if (terms := list(terms_in(step.expression)))]
        assert all(term.of(term.target) in derived or not term.actions for terms in symbolic[-1:] for term in terms)


def test_naive_bayes_shows_each_score():
    cpts = {"S": 0.3, "A": {"S": 0.8, "else": 0.1}, "B": {"S": 0.5, "else": 0.2}}
    model = bayescli.from_dict({"variables": ["S", "A", "B"], "arcs": ["S -> A, B"], "cpts": cpts})
    text = repr(model.explain("P(S | A, ~B)"))
    assert "0.3 × 0.8 × 0.5 = 0.12 " in text and "0.7 × 0.1 × 0.8 = 0.056 " in text and "0.681818" in text


def test_a_picture_gives_utilities_as_the_file_does():
    diagram = {
        "variables": {"Go": {"type": "decision"}, "Rain": "", "Gain": {"type": "utility"}},
        "arcs": ["Go, Rain -> Gain"],
        "cpts": {"Rain": 0.3},
        "utilities": {"Gain": {"Go, Rain": -70, "Go, ~Rain": 200, "~Go": 0}},
    }
    nodes = {node.name: node for node in bayescli.from_dict(diagram).draw(tables=True).picture.nodes}
    assert [row[-1] for row in nodes["Gain"].table] == ["utility", "-70", "200", "0", "0"] and not nodes["Go"].table


def test_a_choice_with_one_option_stays_among_the_conditions():
    diagram = {
        "variables": {
            "Go": {"type": "decision", "states": ["now"]},
            "Late": "",
            "Wet": "",
            "Gain": {"type": "utility"},
        },
        "arcs": ["Go -> Late -> Wet -> Gain"],
        "cpts": {"Late": {"Go=now": 0.5}, "Wet": {"Late": 0.2, "else": 0.6}},
        "utilities": {"Gain": {"Wet": -10, "else": 5}},
    }
    assert "0.2 × (-10) + 0.8 × 5 = 2 " in repr(bayescli.from_dict(diagram).explain("EU(Go=now | Late)"))


def test_smoothing_calls_no_backward_sum_a_prediction():
    cpts = {"R": {"R[t-1]": 0.7, "else": 0.3}, "U": {"R": 0.9, "else": 0.2}}
    chain = {"variables": ["R", "U"], "arcs": ["R[t-1] -> R -> U"], "initial": {"R": 0.5}, "cpts": cpts}
    sections = bayescli.from_dict(chain).explain("P(R[1] | U[1..3])").derivation.sections
    predicted = [each.goal for each in sections if any(step.rule.startswith("predict") for step in each.steps)]
    assert predicted and all(len(goal.target) == 1 for goal in predicted)


def test_a_decision_tree_with_too_many_branches_is_refused():
    diagram = {
        "variables": {"Draw": list(range(65)), "Go": {"type": "decision"}, "Gain": {"type": "utility"}},
        "arcs": ["Draw -> Go", "Draw, Go -> Gain"],
        "cpts": {"Draw": "uniform"},
        "utilities": {"Gain": {"Go, Draw=0": 9, "Go, Draw!=0": -1, "~Go": 0}},
    }
    with pytest.raises(BayesError, match="limit of 64 cases"):
        bayescli.from_dict(diagram).explain("MEU()")
