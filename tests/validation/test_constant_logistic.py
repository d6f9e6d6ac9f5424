"""A logistic row with no continuous parent is the constant probability 1 / (1 + exp(-score))."""

from math import exp

import pytest

import bayescli
from tests.formats.reading import parse

TEXT = """
parameters: {k: 2}
variables: {A: , B: [no, yes]}
arcs: [A -> B]
cpts:
  A: {logistic: -1}
  B: {A: {logistic: k}, ~A: 0.2}
"""


def sigmoid(score):
    return 1 / (1 + exp(-score))


@pytest.fixture
def path(tmp_path):
    (tmp_path / "net.yaml").write_text(TEXT)
    return tmp_path / "net.yaml"


@pytest.mark.parametrize("k", [2, 0, -3])
def test_it_is_answered_as_a_probability(path, k):
    both = sigmoid(-1) * sigmoid(k)
    model = bayescli.load(path, parameters={"k": k})
    assert model.query("P(A | B=yes)") == pytest.approx(both / (both + 0.2 * sigmoid(1)), rel=1e-13)


@pytest.mark.parametrize("score", [50, -50, 700, -700])
def test_the_less_likely_state_keeps_its_digits(score):
    (row,) = parse(TEXT.replace("-1", str(score)), "yaml").table(0)
    assert row == pytest.approx((sigmoid(score), sigmoid(-score)), rel=1e-13, abs=0)


def test_a_score_beyond_the_range_of_a_double_is_certainty():
    assert parse(TEXT.replace("-1", "1e9"), "yaml").table(0) == [(1, 0)]


def test_exact_arithmetic_says_once_that_it_is_rounded():
    assert [warning.code for warning in parse(TEXT, "yaml", exact=True).warnings] == ["irrational"]
    assert not parse(TEXT.replace("-1", "0").replace("k: 2", "k: 0"), "yaml", exact=True).warnings


@pytest.mark.parametrize(
    "command",
    [
        ["marginals"],
        ["joint", "--over", "A"],
        ["draw"],
        ["explain", "P(A | B=yes)"],
        ["sensitivity", "P(B=yes)"],
        ["convert", "--to", "bif"],
    ],
)
def test_commands_show_the_probability(bayes, path, command):
    shown = bayes(command[0], str(path), *command[1:]).out
    assert "0.26894" in shown or "26.9%" in shown
