"""What a network that lacks tables answers is what every completion of it answers, by enumeration."""

import random
from fractions import Fraction
from itertools import product
from math import prod

import pytest

import bayescli
from bayescli.errors import BayesError
from bayescli.inference.answers import solver_for
from bayescli.model.events import Is
from bayescli.model.questions import Evidence

NAMES = "ABCDE"


def random_table(chance, parents):
    return {states: Fraction(chance.randint(1, 96), 97) for states in product((1, 0), repeat=len(parents))}


def model_of(parents, tables):
    cpts = {
        NAMES[child]: {"given": [NAMES[p] for p in parents[child]], "table": [[str(p), str(1 - p)] for p in t.values()]}
        for child, t in tables.items()
    }
    arcs = [[NAMES[parent], NAMES[child]] for child, family in enumerate(parents) for parent in family]
    return bayescli.from_dict({"variables": list(NAMES), "arcs": arcs, "cpts": cpts}, exact=True)


def enumerated(parents, tables, target, given, setting):
    """P(target | given, do(setting)), by the truncated factorisation."""
    weights = [Fraction(0), Fraction(0)]
    for world in filter(given, product((1, 0), repeat=len(NAMES))):
        chances = [int(v == setting) or tables[v][tuple(world[p] for p in parents[v])] for v in range(len(NAMES))]
        weights[world[target]] += prod(p if state else 1 - p for p, state in zip(chances, world, strict=True))
    return weights[1] / sum(weights)


@pytest.mark.parametrize("seed", range(40))
def test_it_answers_just_what_every_completion_agrees_on(seed):
    chance = random.Random(seed)
    parents = [[parent for parent in range(child) if chance.random() < 0.4] for child in range(len(NAMES))]
    known = {v: random_table(chance, parents[v]) for v in chance.sample(range(len(NAMES)), chance.randint(2, 4))}
    model = model_of(parents, known)
    completions = [{v: random_table(chance, family) for v, family in enumerate(parents)} | known for _ in range(4)]
    t, a, b, c, _ = chance.sample(range(len(NAMES)), len(NAMES))
    for text, given, setting in [
        ("", lambda w: True, None),
        (f" | {NAMES[a]}", lambda w: w[a], None),
        (f" | {NAMES[a]}, ~{NAMES[b]}, {NAMES[c]}", lambda w: w[a] and not w[b] and w[c], None),
        (f" | {NAMES[a]} v {NAMES[b]}, {NAMES[c]}", lambda w: (w[a] or w[b]) and w[c], None),
        (f" | do({NAMES[a]})", lambda w: True, a),
        (f" | do({NAMES[a]}), {NAMES[b]}", lambda w: w[b], a),
    ]:
        query = f"P({NAMES[t]}{text})"
        values = {enumerated(parents, tables, t, given, setting) for tables in completions}
        if len(values) > 1:
            with pytest.raises(BayesError, match="needs the table"):
                model.query(query)
            continue
        assert {model.query(query)} == values, query
        for order in (None, "auto"):
            derivation = model.explain(query, order=order).derivation
            assert {derivation.answers[0][1]} == values, query


PART = {"variables": ["O", "D", "H"], "arcs": ["O -> D -> H"], "cpts": {"H": {"D": 0.3, "~D": 0.8}}}


def test_each_job_answers_or_names_the_tables():
    model = bayescli.from_dict(PART)
    assert model.marginals("D", over="H")["H"]["true"] == model.query("E(H | D)") == pytest.approx(0.3)
    assert list(model.mpe("D", over="H")) == [(("false",), pytest.approx(0.7))]
    entries = {entry.name: entry.derivative for entry in model.sensitivity("P(H | D)").entries()}
    assert entries == {"P(H | D)": pytest.approx(1), "P(H | ~D)": 0}
    assert model.info()["missing_tables"] == "O, D"
    for query in ("P(H)", "E(H)", "P(O | H)", "P(H | P(D)=0.5, O)", "P(H + O >= 1)"):
        with pytest.raises(BayesError, match=r"needs the tables? of .*`D`"):
            model.query(query)


def test_it_is_saved_compared_and_fitted(tmp_path):
    model = bayescli.from_dict(PART)
    model.save(tmp_path / "part.yaml")
    assert not model.diff(bayescli.load(tmp_path / "part.yaml"))
    assert [problem.code for problem in bayescli.validate(tmp_path / "part.yaml")] == ["missing-cpt"] * 2
    (tmp_path / "cases.csv").write_text("O,D\nyes,yes\nyes,no\nno,no\nno,no\n")
    fitted = model.fit(tmp_path / "cases.csv", prior=0, over="O,D")
    assert fitted.query("P(H)") == pytest.approx(0.25 * 0.3 + 0.75 * 0.8)
    assert model.diff(fitted) and len(fitted.diff(model)) >= 2


NETICA = """bnet N { node A { kind = NATURE; discrete = TRUE; states = (yes, no); parents = (); %s };
node B { kind = NATURE; discrete = TRUE; states = (yes, no); parents = (A); probs = ((0.3, 0.7), (0.8, 0.2)); }; };"""
BIF = """network N {} variable A { type discrete [2] { yes, no }; } variable B { type discrete [2] { yes, no }; }
probability (B | A) { (yes) 0.3, 0.7; (no) 0.8, 0.2; } """
XDSL = """<smile version="1.0" id="N"><nodes><cpt id="A"><state id="yes"/><state id="no"/></cpt>
<cpt id="B"><state id="yes"/><state id="no"/><parents>A</parents><probabilities>.3 .7 .8 .2</probabilities></cpt>
</nodes></smile>"""


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("n.dne", NETICA % ""),
        ("n.dne", NETICA % "probs = (@undef, @undef);"),
        ("n.bif", BIF + "probability (A) { }"),
        ("n.xdsl", XDSL),
    ],
)
def test_other_formats_may_lack_a_table(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    model = bayescli.load(tmp_path / name)
    assert model.query("P(B | A)") == pytest.approx(0.3)
    with pytest.raises(BayesError, match="the table of `A`"):
        model.query("P(B)")


def test_a_file_that_lacks_a_family_lacks_its_arcs_too(tmp_path):
    (tmp_path / "n.bif").write_text(BIF)
    with pytest.raises(BayesError, match="`A` has no probabilities"):
        bayescli.load(tmp_path / "n.bif")


def test_a_picture_has_just_the_posteriors_that_need_no_missing_table():
    solver = solver_for(bayescli.from_dict(PART).definition)
    for findings, expected in [((), []), ((Is(1, frozenset([0])),), [1, 2]), ((Is(2, frozenset([0])),), [2])]:
        assert solver.answerable(range(3), Evidence(findings)) == expected
