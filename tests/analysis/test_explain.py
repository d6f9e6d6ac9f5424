"""`bayes explain`: every step is true, the answer is enumeration's, and the working reads as it should."""

import csv
import io
import json
import os
import re
import subprocess
import sys
from contextlib import suppress
from fractions import Fraction
from functools import partial
from itertools import product
from random import Random
from statistics import NormalDist

import pytest
from oracles.enumeration import RandomEvent, RandomNetwork, network_from
from oracles.mixtures import RandomHybrid

from bayescli.analysis.explain.derivation import explain
from bayescli.errors import ImpossibleEvidenceError, InputError, InvalidNetworkError
from bayescli.inference.answers import answer, solver_for
from bayescli.render.derivation_text import write_derivation
from bayescli.render.output import Output

SEEDS = range(int(os.environ.get("BAYES_SEEDS", "120")))

CAUSES = """
variables:
  Cold:
  Flu: [no, yes]
  Injury: [none, minor, major]
  Fever:
  Pain: [none, mild, severe]
  Home:
arcs: ["Cold, Flu -> Fever", "Injury, Flu -> Pain", "Fever, Pain, Cold -> Home"]
cpts:
  Cold: 0.2
  Flu: 1e-9
  Injury: [1/3, 1/2, 1/6]
  Fever: {noisy_or: {Cold: 0.4, Flu: 1}, leak: 1e-12}
  Pain:
    noisy_max: {Injury=minor: [0.5, 0.4, 0.1], Injury=major: [0, 0.4, 0.6], Flu: [0.6, 0.4, 0]}
    leak: [0.95, 0.05, 0]
  Home:
    (Fever and Cold) or Pain=severe: 1
    else: 0.1
"""

ODD = r"""
variables:
  P: [1, 0]
  v:
  "a $b$ \\input{x} <i>_%": ["=1+1", "}{ & #", "very high"]
  年齢: [<5, 12+]
  e:
  not:
arcs: [[P, v], [v, "a $b$ \\input{x} <i>_%"], [P, 年齢]]
cpts:
  P: [0.25, 0.75]
  v: {P=1: 0.2, P=0: 0.9}
  "a $b$ \\input{x} <i>_%": {v: [0.1, 0.2, 0.7], ~v: [0.5, 0.5, 0]}
  年齢: {P=1: [0.5, 0.5], P=0: [0.1, 0.9]}
  e: 0.5
  not: 0.5
"""
ODD_NAME = r'"a $b$ \\input{x} <i>_%"'


def written(solver, explanation, format):
    stream = io.StringIO()
    write_derivation(Output(stream, format, solver.network.exact), explanation)
    return stream.getvalue()


def checked(solver, query, order=None):
    """The explanation, once each of its steps has been found true as a query. A step with no answer raises."""
    explanation = explain(solver, query, order=order)
    for step in map(json.loads, written(solver, explanation, "json").splitlines()):
        assert answer(solver, f"{step['goal']} = {step['expression']}") is True, (query, step)
    finished = [section.goal for section in explanation.sections if section.finished]
    assert len(finished) == len(set(finished)), query
    assert written(solver, explanation, "text") and written(solver, explanation, "markdown")
    return explanation


def value_of(solver, query, order=None):
    return checked(solver, query, order).answers[0][1]


def rules_of(solver, query):
    return [step.rule for section in checked(solver, query).sections for step in section.steps]


def solver_of(text, exact=False):
    return solver_for(network_from(text, exact))


def agree(solver, query, joint, target, given, weight=lambda world: 1, order=None):
    whole = sum(p * weight(world) for world, p in joint.items() if given.holds(world))
    if not whole:
        with pytest.raises(ImpossibleEvidenceError):
            explain(solver, query)
        return
    expected = sum(p * weight(w) for w, p in joint.items() if given.holds(w) and target.holds(w)) / whole
    found = value_of(solver, query, order)
    assert found == expected if solver.network.exact else abs(found - expected) <= expected * 1e-12, query


def points(drawn, most):
    chosen = drawn.random.sample(range(len(drawn.sizes)), drawn.random.randint(1, min(most, len(drawn.sizes))))
    states = {variable: drawn.random.randrange(drawn.sizes[variable]) for variable in chosen}
    text = ", ".join(f"V{variable}=s{state}" for variable, state in states.items())
    return RandomEvent(text, lambda world: all(world[variable] == state for variable, state in states.items()))


def ask_at_random(drawn, solver, order=None):
    joint, check = drawn.joint(), partial(agree, solver, order=order)
    for target, given in [(drawn.event(), drawn.evidence()), (points(drawn, 3), drawn.evidence())]:
        check(f"P({target.text} | {given.text})", joint, target, given)
    target, given = points(drawn, 2), points(drawn, 2)
    check(f"P({target.text} | {given.text})", joint, target, given)
    variable = drawn.random.randrange(len(drawn.sizes))
    weights = [Fraction(drawn.random.randrange(4), 7) for _ in range(drawn.sizes[variable])]
    report = f"likelihood(V{variable}: {', '.join(f's{state}={weight}' for state, weight in enumerate(weights))})"
    check(f"P({target.text} | {given.text}, {report})", joint, target, given, lambda w: weights[w[variable]])


def declarations(drawn):
    return drawn.text().partition("arcs:")[0]


@pytest.mark.parametrize("order", [None, ()])
def test_random_networks(order):
    for seed in SEEDS if order is None else SEEDS[::2]:
        drawn = RandomNetwork(Random(seed), most=5)
        solver = solver_for(drawn.network(exact=seed % 3 == 0))
        ask_at_random(drawn, solver, order)
        variable = drawn.random.randrange(len(drawn.sizes))
        state = drawn.random.randrange(drawn.sizes[variable])
        drawn.parents[variable], drawn.tables[variable] = [], {(): [s == state for s in range(drawn.sizes[variable])]}
        target, given = drawn.event(1), drawn.evidence()
        query = f"P({target.text} | {given.text}, do(V{variable}=s{state}))"
        agree(solver, query, drawn.joint(), target, given, order=order)


def test_random_joint_tables():
    for seed in SEEDS[::3]:
        drawn = RandomNetwork(Random(seed), most=4)
        rows = (f"  {', '.join(f'V{v}=s{s}' for v, s in enumerate(w))}: {p}\n" for w, p in drawn.joint().items())
        ask_at_random(drawn, solver_of(declarations(drawn) + "joint:\n" + "".join(rows), exact=seed % 2 == 0))


def test_random_facts():
    used = set()
    for seed in SEEDS:
        drawn = RandomNetwork(Random(seed), most=3, zeros=0.1)
        facts = []
        for _ in range(drawn.random.randint(2, 12)):
            event, given = drawn.event(drawn.random.choice([0, 0, 1])), drawn.evidence()
            if whole := drawn.probability(given):
                facts.append(f"P({event.text} | {given.text}) = {Fraction(drawn.probability(event, given)) / whole}")
        roots = [f"V{variable}=s0" for variable, parents in enumerate(drawn.parents) if not parents]
        facts += [f"{roots[0]} independent of {other}" for other in roots[1:]]
        try:
            solver = solver_of(declarations(drawn) + f"facts: {json.dumps(facts or ['P(true) = 1'])}", seed % 2 == 0)
        except InvalidNetworkError:  # an independence that nothing makes linear
            continue
        for _ in range(3):
            target, given = drawn.event(1), drawn.evidence()
            query = f"P({target.text} | {given.text})"
            if not drawn.probability(given):
                continue
            if isinstance(answer(solver, query), Fraction):
                agree(solver, query, drawn.joint(), target, given)
                used.update(rules_of(solver, query))
            else:
                with pytest.raises(InputError, match="no one value"):
                    explain(solver, query)
    assert {"complement", "conditional probability", "the facts", "solving the equations"} <= used


@pytest.mark.parametrize("exact", [False, True])
def test_gates_and_noisy_causes_with_rare_events(exact):
    solver, random = solver_of(CAUSES, exact), Random(0)
    events = ["Cold", "~Flu", "Flu", "Injury=major", "Injury!=none", "Fever", "~Fever", "Home", "~Home", "Fever v Flu"]
    events += ["Pain=none", "Pain=mild", "Pain=severe"]
    for _ in SEEDS[::2]:
        target, *given = random.sample(events, random.randint(1, 3))
        query = f"P({target} | {', '.join(given) or 'true'})"
        try:
            expected = answer(solver, query)
        except ImpossibleEvidenceError:
            continue
        assert float(value_of(solver, query)) == pytest.approx(float(expected), rel=1e-12, abs=0)


def test_special_nodes_name_their_rules():
    solver = solver_of(CAUSES, exact=True)
    assert rules_of(solver, "P(~Fever | Cold, ~Flu)") == ["noisy-OR"]
    assert value_of(solver, "P(~Fever | Cold, ~Flu)") == Fraction(6, 10) * (1 - Fraction(1, 10**12))
    assert rules_of(solver, "P(Pain=mild | Injury=minor, Flu)") == ["noisy-MAX"]
    assert rules_of(solver, "P(Home | Pain=severe)") == ["table look-up"]
    assert rules_of(solver, "P(Home | Cold)")[0] == "by rows"


@pytest.mark.parametrize(
    ("query", "rules", "ending"),
    [
        ("P(D | B)", ["summing out O", "independence", "table look-up"], "0.05 × 0.6 + 0.1 × 0.4 = 0.07"),
        ("P(O, ~B, L, ~D, H)", ["chain rule", "independence", "table look-up"], "0.3 × 0.9 × 0.8 = 0.09072"),
        ("P(~B | ~D)", ["Bayes' rule", "summing out O"], "0.86 × 0.7 / 0.881 = 0.683314"),
    ],
)
def test_home_derivations_fit_a_screen(bayes, query, rules, ending):
    lines = bayes("explain", "home.yaml", query).out.splitlines()
    assert len(lines) <= 22 and max(map(len, lines)) <= 80  # with the command and the next prompt, 24
    assert lines[0] == query and ending in lines[-1]
    assert [row[1] for row in bayes("explain", "home.yaml", query, "--format", "tsv").rows[1:]][: len(rules)] == rules


def test_independence_says_why(bayes):
    text = " ".join(bayes("explain", "home.yaml", "P(H | D, L)").out.split())
    assert "H is independent of L given D: H <- D <- O -> L is blocked at D." in text


def test_independence_after_an_intervention_says_so(bayes):
    assert "O is independent of H given do(D): no path" in bayes("explain", "home.yaml", "P(O | H, do(D))").out


def test_an_intervention_gives_the_adjustment_formula():
    solver = solver_of("""
        variables: [U, X, Y]
        arcs: [U -> X, "U, X -> Y"]
        cpts: {U: 0.4, X: {U: 1, ~U: 0}, Y: {"U, X": 0.9, "~U, X": 0.5, ~X: 0.1}}""")
    text = written(solver, checked(solver, "P(Y | do(X))"), "text")
    assert "P(Y | U, X) P(U) + P(Y | ~U, do(X)) P(~U)" in text and "0.9 × 0.4 + 0.5 × 0.6 = 0.66" in text


def test_only_the_parents_on_a_back_door_are_adjusted_for():
    solver = solver_of("""
        variables: [I, Z, X, M, Y]
        arcs: ["I, Z -> X", X -> M, "M, Z -> Y"]
        cpts: {I: 0.5, Z: 0.4, X: {"I, Z": 0.9, else: 0.2}, M: {X: 0.7, ~X: 0.1}, Y: {"M, Z": 0.8, else: 0.3}}""")
    text = written(solver, checked(solver, "P(Y | do(X))"), "text")
    assert "adjusting for Z" in text and "P(Y | Z, X) P(Z) + P(Y | ~Z, X) P(~Z)" in text
    assert value_of(solver, "P(Y | do(X))") == Fraction("0.4") * Fraction("0.65") + Fraction("0.6") * Fraction("0.3")


def test_a_measured_parent_picks_out_its_row():
    solver = solver_of("""
        variables: {Heat: {type: continuous}, Alarm: }
        arcs: [Heat -> Alarm]
        cpts: {Heat: {mean: 20, sd: 5}, Alarm: {Heat > 30: 0.9, else: 0.05}}""")
    assert rules_of(solver, "P(Alarm | Heat=35)") == ["table look-up"]
    assert value_of(solver, "P(Alarm | Heat=35)") == Fraction("0.9")


def test_facts_go_by_the_rules_where_those_suffice(bayes):
    rows = bayes("explain", "liver.yaml", "P(P | J, B)", "--exact", "--format", "tsv").rows
    assert [row[1] for row in rows[1:]] == ["Bayes' rule", "independence", "the facts"] and rows[-1][3] == "1/32"
    solver = solver_of("variables: [D, T]\nfacts: [P(D) = 0.01, P(T | D) = 0.9, P(~T | ~D) = 0.95]")
    assert value_of(solver, "P(D | T)") == Fraction(90, 90 + 495)
    assert "solving the equations" not in rules_of(solver, "P(D | T)")


@pytest.mark.parametrize(
    ("facts", "query", "expected", "rule"),
    [
        ("P(A) = 0.5; P(A | B) = 0.8; P(A | ~B) = 0.3", "P(B)", "2/5", "summing out, rearranged"),
        ("P(A) = 0.5; P(B | A) = 0.4; P(A | B) = 0.8", "P(B)", "1/4", "product rule, rearranged"),
        ("P(A) = 0.3; P(A v B) = 0.58; A independent of B", "P(B)", "2/5", "independence, rearranged"),
        ("P(A | B) = 0.3; A independent of B", "P(A)", "3/10", "independence"),
        ("P(A) = 0.3; P(A v B) = 0.7", "P(~A, B)", "2/5", "sum rule"),
        ("P(B | A) = 1", "P(A | ~B)", "0", "impossible event"),
        (
            "P(A) = 0.5; P(A | B) = 0.5; P(A | ~B) = 0.5; P(A, B) >= 0.1; P(A, B) <= 0.1",
            "P(B)",
            "1/5",
            "solving the equations",
        ),
    ],
)
def test_facts_that_need_a_rule_turned_round(facts, query, expected, rule):
    solver = solver_of(f"variables: [A, B]\nfacts: {json.dumps(facts.split('; '))}", exact=True)
    assert (str(value_of(solver, query)), rules_of(solver, query)[0]) == (expected, rule)


def test_facts_show_their_equations_otherwise():
    solver = solver_of("variables: [A, B]\nfacts: [P(A | B) = 0.5, P(B | A) = 0.25, P(A v B) = 0.5]")
    text = written(solver, checked(solver, "P(A=*)"), "text")
    assert text.count("(2) x1 = 0.5 (x1 + x3), from P(A | B) = 0.5") == 1
    assert "Taking 1.6 × (2) + 0.8 × (4) - 0.8 × (3) gives x1 + x2 = 0.4." in text


def test_facts_with_uncertain_evidence_and_with_many_unknowns():
    solver = solver_of("variables: [A, B]\nfacts: [P(A) = 0.2, P(B | A) = 1/2, P(B | ~A) = 1/4]", exact=True)
    assert value_of(solver, "P(A | likelihood(B: true=2, false=1))") == Fraction(3, 13)
    solver = solver_of("variables: [A, B, C, D, E]\nfacts: [P(A ^ B ^ C ^ D ^ E) >= 0.5, P(A) <= 0.5]")
    assert "32 joint cases" in written(solver, checked(solver, "P(B | A)"), "text")


def test_a_long_full_assignment_goes_straight_to_the_parents():
    cpts = "".join(f"  X{n}: {{X{n - 1}: 0.9, ~X{n - 1}: 0.2}}\n" for n in range(1, 20))
    names = [f"X{n}" for n in range(20)]
    solver = solver_of(f"variables: [{', '.join(names)}]\narcs: [{' -> '.join(names)}]\ncpts:\n  X0: 0.9\n{cpts}")
    assert rules_of(solver, f"P({', '.join(names)})") == ["chain rule, independence", "table look-up"]
    assert value_of(solver, f"P({', '.join(names)})") == Fraction(9, 10) ** 20


def test_a_gate_that_the_conditions_settle_is_one_step(bayes):
    assert [
        row[1:3] for row in bayes("explain", "asia.yaml", "P(Either | Asia, Lung)", "--format", "tsv").rows[1:]
    ] == [["gate", "1"]]


def test_a_small_noisy_node_is_eliminated_as_one_table(bayes):
    text = bayes("explain", "diagnosis.yaml", "P(Flu | Fever, Cough, ~Sneezing)").out
    assert "Σ[Cold] P(Cold) P(Fever=true | Cold, Flu, Strep)" in text and "#" not in text


@pytest.mark.parametrize("width", [40, 57, 80, 100])
def test_folding_loses_nothing(folder, width, monkeypatch):
    solver = solver_of((folder / "diagnosis.yaml").read_text())
    explanation = explain(solver, "P(Throat=sore | Flu) / (P(Cough v Fever) + P(Sneezing) * (1 - P(Cold)))")
    monkeypatch.setenv("COLUMNS", str(width))
    monkeypatch.setenv("NO_COLOR", "1")
    stream = type("Terminal", (io.StringIO,), {"isatty": lambda self: True})()
    write_derivation(Output(stream, "text", False), explanation)
    lines = stream.getvalue().splitlines()
    assert max(map(len, lines)) <= width
    assert sorted("".join(lines).replace(" ", "")) == sorted("".join(written(solver, explanation, "text").split()))


def test_folding_keeps_a_probability_with_an_action_whole(bayes):
    assert "P(~Severe | do(Drug))" in bayes("explain", "treatment.yaml", "P(Recovers | do(Drug))").out


def test_a_product_in_latex_goes_on_with_its_sign(bayes):
    text = bayes("explain", "burglary.yaml", "P(~JohnCalls, ~Earthquake, ~Alarm)", "--format", "markdown").out
    assert r"&\quad {} \times P(\lnot \text{JohnCalls}" in text


def test_a_ratio_near_one_has_the_digits_to_show_it():
    solver = solver_of("variables: [A, B]\narcs: [A -> B]\ncpts: {A: 1/3, B: {A: 0.7, ~A: 1e-9}}")
    assert "(0.7 × 1/3) / 0.233333334" in written(solver, checked(solver, "P(A | B)"), "text")


def test_tables_arithmetic_and_comparisons(bayes, folder):
    solver = solver_of((folder / "home.yaml").read_text(), exact=True)
    assert [value for _, value in checked(solver, "P(B=* | ~D)").answers] == [Fraction(279, 881), Fraction(602, 881)]
    assert [value for _, value in checked(solver, "P(B=*, O=*, B)").answers] == [Fraction(18, 100), Fraction(12, 100)]
    assert value_of(solver, "P(~D | ~B) * P(~B) / P(~D)") == Fraction(602, 881)
    assert value_of(solver, "-P(O) ^ 2 + 5% / (P(B) - (1 - P(B)))") == Fraction(-485, 1000)
    for query, truth in [("P(D | B) < P(D)", True), ("P(O) <= P(B) < 1", False), ("P(~B | ~D) != 0.683", False)]:
        assert value_of(solver, query) is truth
        assert bayes("explain", "home.yaml", query).status == (not truth)


def test_options(bayes, folder):
    assert bayes("explain", "home.yaml", "P(~B)", "-e", "~D", "--exact", "--format", "tsv").rows[-1][::3] == [
        "P(~B | ~D)",
        "602/881",
    ]
    (folder / "wear.yaml").write_text("parameters: {wear: 0.1}\nvariables: [A, B]\ncpts: {A: wear, B: 2 * wear}")
    assert (
        bayes("explain", "wear.yaml", "P(A v B) / wear", "--set", "wear=0.25", "--format", "tsv").rows[-1][3] == "2.5"
    )
    assert bayes("explain", "home.yaml", "P(D | B)", "-o", "handout.md").out == ""
    assert r"P(\text{D} \mid \text{B}) &= " in (folder / "handout.md").read_text()
    rows = list(csv.DictReader(io.StringIO(bayes("explain", "home.yaml", "P(D | B)", "--format", "csv").out)))
    assert rows[-1]["expression"] == "0.05 * 0.6 + 0.1 * 0.4"


def test_extreme_probabilities():
    solver = solver_of("""
        variables: [A, B, C]
        arcs: [A -> B -> C]
        cpts: {A: 1e-200, B: {A: 1e-200, ~A: 0}, C: {B: 1 - 1e-30, ~B: 0.9999987}}""")
    assert value_of(solver, "P(B)") == Fraction(1, 10**400)
    assert value_of(solver, "P(~C | B)") == Fraction(1, 10**30)
    for query in ["P(A | ~C)", "P(~A | C)", "P(A v B v ~C)", "P(C=*)", "P(~B)"]:
        checked(solver, query)
    assert "1 - 1e-30" in written(solver, checked(solver, "P(C | B)"), "text")


def test_names_stay_text():
    solver = solver_of(ODD)
    query = f'P(P=1 v v | {ODD_NAME} in {{=1+1, "}}{{ & #"}}, 年齢=<5, e, "not")'
    markdown = written(solver, checked(solver, query), "markdown")
    assert r"\input" not in markdown.replace(r"\\input", "") and "<i>" not in markdown
    for formula in re.findall(r"(?s)\$\$\n(.*?)\n\$\$", markdown):
        bare = re.sub(r"\\[^a-z]", "", formula)
        assert bare.count("{") == bare.count("}") and not set(bare) & set("$%#_")


def test_a_long_chain_is_shown_in_brief():
    count = 1500
    arcs = ", ".join(f"X{n - 1} -> X{n}" for n in range(1, count))
    cpts = "".join(f"  X{n}: {{X{n - 1}: 0.999, ~X{n - 1}: 0.001}}\n" for n in range(1, count))
    names = ", ".join(f"X{n}" for n in range(count))
    solver = solver_of(f"variables: [{names}]\narcs: [{arcs}]\ncpts:\n  X0: 0.5\n{cpts}")
    explanation = checked(solver, f"P(X0 | X{count - 1})")
    assert float(explanation.answers[0][1]) == pytest.approx((1 + 0.998 ** (count - 1)) / 2, rel=1e-12)
    text = written(solver, explanation, "text")
    assert "1,489 more steps" in text and len(text.splitlines()) < 40
    assert rules_of(solver, "P(X900 | X898, X3)")[:2] == ["independence", "summing out X899"]


def test_each_small_factor_of_an_elimination_has_its_numbers(folder):
    """By hand from the tables: P(~D | B) = 0.93 and P(~D | ~B) = 0.86, with P(B) = 0.3."""
    solver = solver_of((folder / "home.yaml").read_text())
    text = " ".join(written(solver, checked(solver, "P(B | ~D)", order=()), "text").split())
    assert "f1(B) = Σ[O] g1(B, O) B value true 0.93 false 0.86" in text
    assert "B: 0.279" in text and "= 0.279 / 0.881 = 0.316686" in text
    text = written(solver, checked(solver, "P(D | O v B)", order=()), "text")
    assert "[O v B]" in text and "D: 0.063" in text  # 0.18 × 0.05 + 0.42 × 0.1 + 0.12 × 0.1
    solver = solver_of((folder / "asia.yaml").read_text())
    text = written(solver, checked(solver, "P(Lung | Xray, Dyspnoea)"), "text")
    assert "f1(Tub) = Σ[Asia] P(Asia) P(Tub | Asia) = [0.0104, 0.9896]" in text  # 0.01 × 0.05 + 0.99 × 0.01


def test_a_wide_noisy_or_is_never_expanded():
    for count in (30, 300):
        causes = [f"C{n}" for n in range(count)]
        solver = solver_of(
            f"variables: [{', '.join(causes)}, F]\narcs: ['{', '.join(causes)} -> F']\n"
            f"cpts: {{{': 0.1, '.join(causes)}: 0.1, F: {{noisy_or: {{{': 0.2, '.join(causes)}: 0.2}}}}}}"
        )
        assert float(value_of(solver, "P(~F)")) == pytest.approx(0.98**count, rel=1e-12)


def test_a_large_joint_table_counts_its_rows():
    names = "ABCDEFG"
    keys = [", ".join(case) for case in product(*((name, f"~{name}") for name in names))]
    rows = "".join(f"  {key}: {2 ** key.count('~')}/2187\n" for key in keys)
    solver = solver_of(f"variables: [{', '.join(names)}]\njoint:\n{rows}", exact=True)
    assert value_of(solver, "P(A | B)") == Fraction(1, 3) and "summing 64 rows" in rules_of(solver, "P(A | B)")


def test_a_hybrid_network(bayes):
    assert bayes("explain", "harvest.yaml", "P(~Imports | Crop=40)", "--format", "tsv").rows[-1][3] == "0.4"
    assert (
        bayes("explain", "harvest.yaml", "P(Drought v Imports | do(Crop=20))", "--format", "tsv").rows[-1][3] == "0.68"
    )
    for query, expected in [("E(Rain)", 2), ("P(Drought | Rain=1e5)", 4)]:
        status, out, err = bayes("explain", "harvest.yaml", query)
        assert (status, out) == (expected, "") and "bayes query" in err


def test_what_needs_an_integral_is_shown_in_brief(folder):
    """Crop is 15 + Rain / 10, give or take 3."""
    solver = solver_of((folder / "harvest.yaml").read_text())
    dry, wet = NormalDist(25, 13**0.5), NormalDist(40, 5)
    for query, expected in [
        ("P(Drought | Crop=33)", 0.2 * dry.pdf(33) / (0.2 * dry.pdf(33) + 0.8 * wet.pdf(33))),
        ("P(Crop < 30)", 0.2 * dry.cdf(30) + 0.8 * wet.cdf(30)),
        ("P(Crop < 30, Imports v Drought)", 0.2 * dry.cdf(30) + 0.8 * 0.6 * wet.cdf(30)),
    ]:
        assert float(value_of(solver, query)) == pytest.approx(expected, rel=1e-9)
        assert "∫[Rain] " in written(solver, checked(solver, query), "text")


@pytest.mark.parametrize("seed", range(40))
def test_every_step_is_true_in_a_hybrid_network(seed):
    network = RandomHybrid(Random(seed))
    measured = [f"{name}={seed % 3}" for name in network.names if name != network.pivot][: seed % 3]
    query = f"P({network.event()[0]} | {', '.join([network.event()[0], *measured])})"
    with suppress(ImpossibleEvidenceError):
        checked(solver_of(network.text()), query)


def test_measurements_go_by_their_densities(folder):
    solver = solver_of((folder / "harvest.yaml").read_text())
    dry, wet = 0.2 * NormalDist(100, 20).pdf(150), 0.8 * NormalDist(250, 40).pdf(150)
    assert float(value_of(solver, "P(Drought | Rain=150)")) == pytest.approx(dry / (dry + wet), rel=1e-12)
    free, shut = 0.6 * NormalDist(60, 4).pdf(64), 0.4 * NormalDist(70, 6).pdf(64)
    expected = dry / (dry + wet) * free / (free + shut)
    found = value_of(solver, "P(Drought, Imports | Rain=150, Crop=40, Price=64)")
    assert float(found) == pytest.approx(expected, rel=1e-12)


def test_ranges_go_by_the_normal_distribution(folder):
    solver = solver_of((folder / "harvest.yaml").read_text())
    dry, wet = NormalDist(100, 20).cdf, NormalDist(250, 40).cdf
    for query, expected in [
        ("P(150 < Rain <= 200)", 0.2 * (dry(200) - dry(150)) + 0.8 * (wet(200) - wet(150))),
        ("P(Drought | Rain < 150)", 0.2 * dry(150) / (0.2 * dry(150) + 0.8 * wet(150))),
        ("P(Rain < 200 | Rain < 250, ~Drought)", wet(200) / wet(250)),
        ("P(Crop < 45 | Rain=250)", NormalDist(40, 3).cdf(45)),
        ("P(100 < Rain < 100.000001 | Drought)", 1e-6 * NormalDist(100, 20).pdf(100)),
        ("P(Rain > 300 | Drought)", 7.619853024160526e-24),  # ten standard deviations out
        ("P(Rain < 180 | Rain=100)", 1),
        ("P(Rain > 180 v Imports | do(Rain=100))", 0.6),
    ]:
        assert float(value_of(solver, query)) == pytest.approx(expected, rel=1e-12, abs=0)


def test_refusals(bayes, folder):
    (folder / "open.yaml").write_text("variables: [A, B]\nfacts: [P(A) = 0.7, P(B) = 0.6]")
    (folder / "wide.yaml").write_text("variables: {X: [a, b, c], Y: [a, b, c], Z: [a, b, c]}")
    for arguments, status, words in [
        (("home.yaml", "P(O | B, ~B)"), 3, "impossible"),
        (("home.yaml", "P(Q)"), 2, "no variable `Q`"),
        (("home.yaml", "P(O) / P(B, ~B)"), 2, "divides by zero"),
        (("open.yaml", "P(A, B)"), 2, "from 0.3 to 0.6"),
        (("birds.yaml", "P(Flier | do(Bird))"), 2, "`do` cuts arcs"),
        (("wide.yaml", "P(X=a)"), 2, "no probabilities"),
        (("asia.yaml", "P(Asia=*, Tub=*, Smoker=*, Lung=*, Either=*, Xray=*, Dyspnoea=*)"), 4, "limit of 64 rows"),
    ]:
        result = bayes("explain", *arguments)
        assert (result.status, result.out) == (status, "") and words in result.err, result.err


def test_a_small_derivation_imports_nothing_heavy(folder):
    script = (
        "import sys; from bayescli.cli.main import run; run(['explain', 'home.yaml', 'P(O | H)', '--format', 'text']);"
        "assert not {'rich', 'numpy', 'jsonschema'} & set(sys.modules)"
    )
    path = os.pathsep.join(sys.path)
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, env={"PYTHONPATH": path})


@pytest.mark.parametrize("name", ["alarm", "insurance", "hepar2", "munin"])
def test_public_networks(corpus, name):
    from bayescli.formats.files import load

    solver = solver_for(load(str(corpus / "bnlearn" / f"{name}.bif.gz")))
    first, *_, last = (solver.network.variables[variable] for variable in solver.network.topological_order())
    query = f"P({first.name}={first.states[0]} | {last.name}={last.states[0]})"
    assert float(value_of(solver, query)) == pytest.approx(answer(solver, query), rel=1e-9)
