"""Every kind of model, with every command and every kind of evidence: the right answer, or a clear refusal.

Each model is over A -> W -> C and A -> C. The continuous one has X between W and C.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cache
from itertools import product
from math import log2, sqrt
from pathlib import Path
from random import Random
from types import MappingProxyType
from typing import NamedTuple

import click
import numpy as np
import pytest
from oracles.mixtures import GRID, STEPS

import bayescli
from bayescli import limits
from bayescli.cli import parsing
from bayescli.cli.command import COMMANDS

STATES = {"A": ["true", "false"], "W": ["low", "mid", "high"], "C": ["true", "false"]}
CASES = list(product(*STATES.values()))
VARIABLES = "variables: {A: , W: [low, mid, high], C: }\n"
GRAPH = VARIABLES + "arcs: [A -> W -> C, A -> C]\n"
ROOT_AND_W = "cpts:\n  A: 0.3\n  W: {A: [0.2, 0.5, 0.3], ~A: [0.6, 0.3, 0.1]}\n"
W_ROWS = {"true": [0.2, 0.5, 0.3], "false": [0.6, 0.3, 0.1]}
C_ROWS = {"true": [0.9, 0.6, 0.2], "false": [0.1, 0.35, 0.7]}
# For each kind, the rows of W, and the chance of C for each state of A and W.
NUMBERS = dict.fromkeys(["tables", "joint", "facts"], (W_ROWS, C_ROWS)) | {
    "gates": (W_ROWS, {"true": [1, 1, 0], "false": [0, 1, 0]}),
    "canonical": (
        {"true": [0.5 * 0.8, 0.8 - 0.5 * 0.8, 0.2], "false": [0.8, 0.2, 0]},
        {"true": [1 - 0.9 * 0.4, 1 - 0.9 * 0.4, 1 - 0.9 * 0.4 * 0.3], "false": [0.1, 0.1, 1 - 0.9 * 0.3]},
    ),
    "continuous": (W_ROWS, None),
}
DISTRIBUTIONS = [kind for kind in NUMBERS if kind != "facts"]


@cache
def posterior(kind, given, prior=0.3):
    """By enumeration: the probability of each case of A, W and C, or None if the evidence is impossible."""
    (w_rows, c_rows), weights = NUMBERS[kind], {}
    _, weigh, cut = EVIDENCE[given]
    for a, w, c in CASES:
        place, x, measure = STATES["W"].index(w), 0, 1
        if kind == "continuous":
            x, measure = (1.5, 1) if given in ("measurement", "do a value") else (GRID, STEPS)
            measure = measure * (1 if cut == "X" else np.exp(-((x - place) ** 2) / 2))
        chance = c_rows[a][place] if c_rows else 1 / (1 + np.exp(1 - x)) if a == "true" else 0.25
        measure = measure * (prior if a == "true" else 1 - prior) * (1 if cut == "W" else w_rows[a][place])
        weights[a, w, c] = np.sum(measure * (chance if c == "true" else 1 - chance) * weigh(a == "true", w, c, x))
    whole = sum(weights.values())
    return {case: weight / whole for case, weight in weights.items()} if whole else None


# The text, the weight that it gives a world, and the variable whose table it cuts out.
EVIDENCE = {
    "none": ("true", lambda a, w, c, x: 1, None),
    "state": ("C", lambda a, w, c, x: c == "true", None),
    "event": ("W != low v ~(A ^ C)", lambda a, w, c, x: w != "low" or not (a and c == "true"), None),
    "sum": ("A + C = 1", lambda a, w, c, x: a + (c == "true") == 1, None),
    "likelihood": ("likelihood(C: true=1, false=3)", lambda a, w, c, x: 1 if c == "true" else 3, None),
    "do": ("do(W=low), ~C", lambda a, w, c, x: w == "low" and c == "false", "W"),
    "impossible": ("W=low, W=mid v W=high", lambda a, w, c, x: 0, None),
    "measurement": ("X=1.5, C", lambda a, w, c, x: c == "true", None),
    "range": ("X > 1, C", lambda a, w, c, x: (x > 1) * (c == "true"), None),
    "do a value": ("do(X=1.5), C", lambda a, w, c, x: c == "true", "X"),
}
ON_X = ("measurement", "range", "do a value")


def text_of(kind, prior=0.3):
    if kind in ("joint", "facts"):
        rows = {f"A={a}, W={w}, C={c}": f"{p:.6f}" for (a, w, c), p in posterior(kind, "none", prior).items()}
        line = "  {}: {}\n" if kind == "joint" else "  - P({}) = {}\n"
        return f"{VARIABLES}{kind}:\n" + "".join(line.format(*row) for row in rows.items())
    return {
        "tables": GRAPH
        + ROOT_AND_W
        + "  C: {given: [A, W], table: [[.9, .1], [.6, .4], [.2, .8], [.1, .9], [.35, .65], [.7, .3]]}",
        "gates": GRAPH + ROOT_AND_W + "  C: {W=mid or A and W=low: 1, else: 0}",
        "canonical": GRAPH
        + "cpts:\n  A: 0.3\n  W: {noisy_max: {A: [0.5, 0.3, 0.2]}, leak: [0.8, 0.2, 0]}\n"
        + "  C: {noisy_or: {A: 0.6, W=high: 0.7}, leak: 0.1}",
        "continuous": VARIABLES.replace("}", ", X: {type: continuous}}")
        + "arcs: [A -> W -> X -> C, A -> C]\n"
        + ROOT_AND_W
        + "  X: {W=low: {mean: 0, sd: 1}, W=mid: {mean: 1, sd: 1}, W=high: {mean: 2, sd: 1}}\n"
        + "  C: {A: {logistic: X - 1}, ~A: 0.25}",
        "structure": GRAPH,
    }[kind].replace("A: 0.3", f"A: {prior}")


def share(joint, **states):
    return sum(p for case, p in joint.items() if states.items() <= dict(zip(STATES, case, strict=True)).items())


def close(expected):
    return pytest.approx(expected, rel=1e-9, abs=1e-12)


def number(text):
    above, _, below = text.partition("/")
    return float(above) / float(below or 1)


def is_value(result, joint, _):
    assert number(result.out) == close(share(joint, A="true"))


def is_estimate(result, joint, _):
    value, error = map(float, result.rows[0])
    assert abs(value - share(joint, A="true")) <= 5 * error + 1e-9 < 0.2


def is_joint(result, joint, _):
    assert {tuple(row[:3]): number(row[3]) for row in result.rows[1:]} == close(joint)


def is_best(result, joint, _):
    assert [float(row[3]) for row in result.rows[1:]] == close(sorted(filter(None, joint.values()))[::-1][:2])
    assert all(float(row[3]) == close(joint[tuple(row[:3])]) for row in result.rows[1:])


def is_marginals(result, joint, _):
    expected = {(name, state): share(joint, **{name: state}) for name in STATES for state in STATES[name]}
    assert {(name, state): float(p) for name, state, p in result.rows[1:]} == close(expected)


def is_derivation(result, joint, _):
    assert json.loads(result.out.splitlines()[-1])["value"] == close(share(joint, A="true"))


def is_advice(result, joint, _):
    pairs = {(a, w): share(joint, A=a, W=w) for a, w, _ in joint}
    bits = sum(p * log2(p / share(joint, A=a) / share(joint, W=w)) for (a, w), p in pairs.items() if p)
    assert float(dict(result.rows[1:]).get("W", 0)) == close(bits)


def is_slope(result, joint, kind):
    """An answer's odds are in proportion to those of the prior; a joint table's entries are its rows."""
    answer = share(joint, A="true")
    slopes = {row[0]: float(row[2]) for row in result.rows[1:]}
    if kind == "joint":
        row = "P(A, W=mid, C)"
        entry, posterior_entry = posterior(kind, "none")["true", "mid", "true"], joint["true", "mid", "true"]
        assert slopes[row] == close(posterior_entry * (1 - answer) / entry / (1 - entry))
    else:
        assert slopes["P(A)"] == close(answer * (1 - answer) / 0.3 / 0.7)


def is_sample(result, joint, _):
    counts = Counter(tuple(line.split(",")) for line in result.out.splitlines()[1:])
    assert counts.total() == 2000
    assert all(abs(counts[case] - 2000 * p) <= 5 * sqrt(2000 * p) for case, p in joint.items())


def is_prediction(result, joint, _):
    assert float(result.out.splitlines()[1].split(",")[1]) == close(share(joint, A="true"))


def is_drawing(result, joint, kind):
    shown = re.search(r"<b>A</b>[ ()a-z]*<br>true ([\d.]+)%", result.out)
    assert abs(float(shown[1]) - 100 * share(joint, A="true")) < 0.06 if kind in DISTRIBUTIONS else not shown


def is_difference(result, joint, kind):
    moved = [float(row[3]) for row in result.rows if row[1] == "marginal" and re.match(r"P\(A[ )]", row[2])]
    assert moved == close([share(joint, A="true")] if kind in DISTRIBUTIONS and share(joint, A="true") else [])


WITH_EVIDENCE = {
    "query": ("query NET P(A)", is_value),
    "query --exact": ("query NET P(A) --exact", is_value),
    "query --samples": ("query NET P(A) --samples 2000 --seed 1", is_estimate),
    "query a table": ("query NET P(A=*,W,C=*)", is_joint),
    "shell": ("shell NET", is_value),
    "joint": ("joint NET --over A,W,C", is_joint),
    "mpe": ("mpe NET --over A,W,C --top 2", is_best),
    "marginals": ("marginals NET --over A,W,C", is_marginals),
    "explain": ("explain NET P(A) --format json", is_derivation),
    "advise": ("advise NET --target A", is_advice),
    "sensitivity": ("sensitivity NET P(A)", is_slope),
    "sample": ("sample NET -n 2000 --over A,W,C --seed 1", is_sample),
    "predict": ("predict NET blank.csv --target A", is_prediction),
    "draw": ("draw NET --to mermaid", is_drawing),
    "diff": ("diff NET other.yaml", is_difference),
}


def refusal(kind, command, given):
    """The code of the error that must be given, if any."""
    if kind not in DISTRIBUTIONS and command == "diff":  # it compares the text alone
        return None
    if kind == "structure":
        return None if command == "draw" else "no-tables"
    if kind == "facts" and command not in ("query", "query --exact", "query a table", "shell", "explain", "draw"):
        return "facts-only"
    if kind in ("joint", "facts") and given == "do":
        return "intervention"
    if given == "impossible":
        return None if (kind, command) == ("facts", "draw") else "impossible"
    if kind == "continuous" and command == "query --exact" and given != "none":
        return "continuous"
    return None


def is_refusal(result, code):
    assert (result.status, result.out.strip()) == (3 if code == "impossible" else 2, "")
    assert f"error[{code}]" in result.err
    assert "help: " in result.err


@pytest.fixture(params=[*NUMBERS, "structure"])
def kind(request, folder):
    Path("NET").write_text(text_of(request.param))
    Path("other.yaml").write_text(text_of(request.param, prior=0.5))
    Path("blank.csv").write_text("W\n?\n")
    return request.param


@pytest.mark.parametrize("command", WITH_EVIDENCE)
def test_commands_that_take_evidence(bayes, kind, command):
    line, check = WITH_EVIDENCE[command]
    for given, (text, _, _) in EVIDENCE.items():
        result = bayes(*line.split(), "-e", text, stdin="P(A)\n")
        if given in ON_X and kind != "continuous":
            assert result.status == 2 or (command == "diff" and kind not in DISTRIBUTIONS), given
        elif (command, refusal(kind, command, given)) == ("diff", "impossible"):  # the changes are still listed
            assert (result.status, "marginal" in result.out, "impossible" in result.err) == (1, False, True)
        elif code := refusal(kind, command, given):
            is_refusal(result, code)
        else:
            assert result.status == (command == "diff" and kind != "structure"), given
            check(result, posterior(kind, given) if kind in NUMBERS else None, kind)


@pytest.mark.parametrize("command", sorted(WITH_EVIDENCE.keys() - {"diff", "draw", "shell"}))
def test_commands_name_a_missing_table_that_they_need(bayes, folder, command):
    Path("NET").write_text(GRAPH + ROOT_AND_W)
    Path("blank.csv").write_text("W\n?\n")
    result = bayes(*WITH_EVIDENCE[command][0].split(), "-e", "C", stdin="P(A)\n")
    is_refusal(result, "missing-cpt")
    assert "`C`" in result.err


def test_validate_and_info(bayes, kind):
    assert bayes("validate", "NET") == (0, "", "")
    assert dict(bayes("info", "NET").rows)["variables"] == ("4" if kind == "continuous" else "3")


def test_independent_and_blanket(bayes, kind):
    assert bayes("independent", "NET", "A", "C", "--given", "W").out == "false\n"
    result = bayes("blanket", "NET", "W")
    if kind == "facts":
        is_refusal(result, "facts-only")
    else:
        assert result.out.split() == ["A", "X" if kind == "continuous" else "C"]


@pytest.mark.parametrize("line", ["convert NET --to yaml", "convert NET --to bif", "build NET --order C,W,A"])
def test_what_is_written_has_the_same_joint_table(bayes, kind, line):
    result = bayes(*line.split())
    if kind in ("continuous", "facts", "structure") and "yaml" not in line:
        assert (result.status, result.out, "help: " in result.err) == (2, "", True)
    elif kind == "structure":
        assert bayes("diff", "NET", "-", stdin=result.out).status == 0
    else:
        is_joint(bayes("query", "-", "P(A=*, W, C=*)", stdin=result.out), posterior(kind, "none"), kind)


def test_fit_learns_a_model_back_from_its_cases(bayes, kind):
    source = kind if kind in DISTRIBUTIONS else "tables"
    cases = bayes("sample", "-", "-n", 20000, "--seed", 1, stdin=text_of(source)).out
    result = bayes("fit", "-", "--network", "other.yaml", stdin=cases)
    if kind == "facts":
        assert (result.status, result.out, "help: " in result.err) == (2, "", True)
    else:
        rows = bayes("joint", "-", "--over", "A,W,C", stdin=result.out).rows[1:]
        assert {tuple(row[:3]): float(row[3]) for row in rows} == pytest.approx(posterior(source, "none"), abs=0.015)


@pytest.mark.parametrize("folds", [(), ("--folds", 2)])
def test_evaluate_finds_the_entropy_of_a_models_own_cases(bayes, kind, folds):
    source = kind if kind in DISTRIBUTIONS else "tables"
    cases = bayes("sample", "-", "-n", 4000, "--seed", 1, stdin=text_of(source)).out
    result = bayes("evaluate", "NET", "-", "--target", "A", "--ignore", "C", *folds, stdin=cases)
    if kind == "facts" or (kind == "structure" and not folds):
        is_refusal(result, "facts-only" if kind == "facts" else "no-tables")
    else:
        joint = posterior(source, "none")
        nats = sum(p * np.log(share(joint, W=w) / share(joint, A=a, W=w)) for (a, w, _), p in joint.items() if p)
        assert float(dict(result.rows)["log_loss"]) == pytest.approx(nats, abs=0.03)


def test_a_scenario_is_its_evidence(bayes, kind):
    for given in ("none", "event", "likelihood", "do", "impossible"):
        scenario = f"\nscenarios: {{Then: {{evidence: '{EVIDENCE[given][0]}', set: {{p: 1}}}}}}\nparameters: {{p: 0}}"
        result = bayes("compare", "-", "p * P(A)", stdin=text_of(kind) + scenario)
        if code := refusal(kind, "query", given):
            is_refusal(result, code)
        else:
            assert float(result.rows[1][1]) == close(share(posterior(kind, given), A="true"))


def test_a_report_has_the_answer(bayes, kind):
    result = bayes("report", "NET", "P(A)", "-e", "C")
    if code := refusal(kind, "query", "state"):
        is_refusal(result, code)
    else:
        assert f"Chance of A: <b>{100 * share(posterior(kind, 'state'), A='true'):.3g}%</b>" in result.out


def test_only_a_diagram_has_anything_to_decide(bayes, kind):
    is_refusal(bayes("decide", "NET"), "no-tables" if kind == "structure" else "no-decisions")


def test_learn_finds_the_joint_table_and_diff_compares_its_arcs(bayes, kind):
    source = kind if kind in DISTRIBUTIONS else "tables"
    cases = bayes("sample", "-", "-n", 20000, "--seed", 1, "--over", "A,W,C", stdin=text_of(source)).out
    learned = bayes("learn", "-", stdin=cases).out
    rows = bayes("joint", "-", "--over", "A,W,C", stdin=learned).rows[1:]
    assert {tuple(row[:3]): float(row[3]) for row in rows} == pytest.approx(posterior(source, "none"), abs=0.015)
    result = bayes("diff", "--arcs", "NET", "-", stdin=learned)
    if kind in ("joint", "facts"):
        is_refusal(result, "usage")
    else:
        assert (result.out == "distance 0\n") == (kind != "continuous")


def test_track_and_fit_by_series_need_a_dynamic_network(bayes, kind):
    is_refusal(bayes("track", "NET", "-", "--target", "A", stdin="C\ntrue\n"), "dynamic")
    is_refusal(bayes("fit", "-", "--network", "NET", "--by", "n", stdin="n,C\n1,true\n"), "usage")


def with_w(declaration):
    return lambda text: text.replace("W: [low, mid, high]", f"W: {declaration}")


def as_diagram(text):
    text = text.replace("C: }", "C: , D: {type: decision}, U: {type: utility}}")
    return text.replace("A -> C]", "A -> C, W -> D -> U, A -> U]") + "\nutilities: {U: {A ^ D: 5, else: -1}}\n"


def as_dynamic(text):
    """W keeps the state that it had at step 0, so step 1 is the plain network."""
    text = text.replace("{A: ,", "{A: {static: true},").replace("A -> C]", "A -> C, 'W[t-1] -> W']")
    rows = re.search(r"\n  W: .*", text)[0]
    copy = ", ".join(f"'W[t-1]={state}': {state}" for state in STATES["W"])
    return text.replace(rows, f"\n  W: {{{copy}}}") + f"\ninitial:{rows}\n"


def respelt(pairs):
    return lambda text: re.sub("|".join(pairs), lambda found: pairs[found[0]], text)


class Guise(NamedTuple):
    """The plain network of tables, with a feature that changes none of its answers."""

    dress: Callable
    refused: Mapping = MappingProxyType({})  # the code of the error, by command
    asked: Callable = str  # its words for the plain network's
    read: Callable = str  # and back
    options: Mapping = MappingProxyType({})  # by command


as_values = respelt({"low": "11", "mid": "22", "high": "33"})
GUISES = {
    "ordered": Guise(with_w("{states: [low, mid, high], ordered: true}"), asked=respelt({"W != low": "W > low"})),
    "binned": Guise(
        with_w("{bins: [1, 2], states: [low, mid, high]}"), asked=respelt({"W != low": "W >= 1", "W=low": "W=0.5"})
    ),
    "valued": Guise(
        as_values,
        asked=lambda text: as_values(text.replace("W != low", "2 * W > 30")),
        read=lambda text: re.sub(r"(?<![\d./])(11|22|33)(?![\d./])", lambda m: STATES["W"][int(m[0][0]) - 1], text),
    ),
    "partial": Guise(
        lambda text: text.replace("C: }", "C: , Z: }").replace("A -> C]", "A -> C -> Z]"),
        refused=dict.fromkeys(["sample", "predict", "advise", "build", "convert --to", "evaluate"], "missing-cpt"),
    ),
    "diagram": Guise(
        as_diagram,
        refused=dict.fromkeys(["query --samples", "predict", "build", "fit", "evaluate"], "decisions"),
    ),
    "dynamic": Guise(
        as_dynamic,
        refused=dict.fromkeys(["sample", "convert --to", "evaluate"], "dynamic"),
        asked=lambda text: re.sub(r"\b[WC]\b", r"\g<0>[1]", text),
        read=lambda text: text.replace("[1]", ""),
        options=dict.fromkeys(["predict", "advise"], ("--steps", 2)),
    ),
    "scenarios": Guise(lambda text: text + "\nscenarios: {Then: {evidence: C}}\noutputs: [P(A)]\n"),
}


@pytest.fixture(params=GUISES)
def guise(request, folder):
    chosen = GUISES[request.param]
    Path("NET").write_text(chosen.dress(text_of("tables")))
    Path("other.yaml").write_text(chosen.dress(text_of("tables", prior=0.5)))
    Path("blank.csv").write_text(chosen.asked("W\n?\n"))
    return chosen


def ask(bayes, guise, command, *options):
    line = guise.asked(WITH_EVIDENCE[command][0]).split()
    result = bayes(*line, *guise.options.get(command, ()), *options, stdin="P(A)\n")
    return result._replace(out=guise.read(result.out))


@pytest.mark.parametrize("command", WITH_EVIDENCE)
def test_a_feature_changes_no_answer(bayes, guise, command):
    for given in ("none", "event", "sum", "likelihood", "do"):
        result = ask(bayes, guise, command, "-e", guise.asked(EVIDENCE[given][0]))
        if code := guise.refused.get(command):
            is_refusal(result, code)
        else:
            WITH_EVIDENCE[command][1](result, posterior("tables", given), "tables")


@pytest.mark.parametrize("command", WITH_EVIDENCE)
def test_no_command_overlooks_a_scenario_or_a_probability_as_a_finding(bayes, guise, command):
    scenarios = "\nscenarios: {Seen: {evidence: 'C'}, Told: {evidence: 'P(C)=0.8'}}\n"
    for path in (Path("NET"), Path("other.yaml")):
        path.write_text(path.read_text().partition("\nscenarios")[0] + guise.asked(scenarios))
    prior = posterior("tables", "none")
    told = {case: p * (0.8 if case[2] == "true" else 0.2) / share(prior, C=case[2]) for case, p in prior.items()}
    for scenario, joint in (("Seen", posterior("tables", "state")), ("Told", told)):
        result = ask(bayes, guise, command, "--scenario", scenario)
        if code := guise.refused.get(command):
            is_refusal(result, code)
        elif scenario == "Told" and command in ("predict", "sensitivity"):
            is_refusal(result, "jeffrey")
        else:
            WITH_EVIDENCE[command][1](result, joint, "tables")


WRITERS = {
    "convert": "convert NET",
    "convert --to": "convert NET --to net",
    "build": "build NET",
    "fit": "fit cases.csv --network NET --experience 1e12",
    "evaluate": "evaluate NET cases.csv",
}


@pytest.mark.parametrize("command", WRITERS)
def test_what_is_written_keeps_a_feature_or_says_that_it_is_lost(bayes, guise, command):
    Path("cases.csv").write_text("A,C\ntrue,true\ntrue,false\n")
    is_dynamic = guise is GUISES["dynamic"]
    result = bayes(*WRITERS[command].split(), *["--steps", 2] * (is_dynamic and command == "build"))
    if code := guise.refused.get(command):
        is_refusal(result, code)
    elif command == "evaluate":
        prior = posterior("tables", "none")
        expected = sum(np.log(share(prior, A="true", C=c)) for c in STATES["C"])
        assert float(dict(result.rows)["log_likelihood"]) == close(expected)
    else:
        for word in ("bins", "ordered", "scenarios", "outputs", "utility"):
            assert (word in Path("NET").read_text()) == (word in result.out + result.err), word
        answer = bayes("query", "-", guise.asked("P(A | C)"), stdin=result.out)
        is_value(answer, posterior("tables", "state"), "tables")


def with_parameter(guise):
    Path("NET").write_text(guise.dress(text_of("tables", prior="p")) + "\nparameters: {p: 0.5}\n")


@pytest.mark.parametrize("command", sorted(WITH_EVIDENCE.keys() - {"diff"}))
def test_no_command_overlooks_a_setting(bayes, guise, command):
    with_parameter(guise)
    result = ask(bayes, guise, command, "--set", "p=0.3", "-e", guise.asked("C"))
    if code := guise.refused.get(command):
        is_refusal(result, code)
    else:
        WITH_EVIDENCE[command][1](result, posterior("tables", "state"), "tables")


def test_a_feature_changes_no_sweep_report_or_verdict(bayes, guise):
    with_parameter(guise)
    query, a, w, c = map(guise.asked, ["P(A | C)", "A", "W", "C"])
    expected = [share(posterior("tables", "state", prior), A="true") for prior in (0.1, 0.5)]
    assert list(map(float, bayes("compare", "NET", query, "--sweep", "p=0.1,0.5").rows[1][1:])) == close(expected)
    is_refusal(bayes("compare", "NET", query, "--sweep", "p=0..1"), "usage")
    assert f"<b>{100 * expected[1]:.3g}%</b>" in bayes("report", "NET", query).out
    assert bayes("independent", "NET", a, c, "--given", w).out == "false\n"
    assert {a, w} <= set(bayes("blanket", "NET", c).out.split())
    assert bayes("validate", "NET").status == (guise is GUISES["partial"])


def test_a_diagram_decides_as_enumeration_does(bayes, folder, monkeypatch):
    Path("NET").write_text(as_diagram(text_of("tables")))
    for given in ("none", "state", "event", "sum", "likelihood"):
        joint, rows = posterior("tables", given), bayes("decide", "NET", "-e", EVIDENCE[given][0]).rows[1:]
        expected = {f"W={w}": 6 * share(joint, A="true", W=w) / share(joint, W=w) - 1 for w in STATES["W"]}
        assert {row[1]: float(row[3]) for row in rows} == close(expected)
    monkeypatch.setattr(limits, "VALUED_VARIABLES", 10)
    assert [bayes("advise", "NET", *options).status for options in ((), ("--over", "A,C"))] == [4, 0]


@pytest.mark.parametrize("name", ["ordered", "binned", "valued"])
def test_a_feature_changes_no_track(bayes, name):
    Path("NET").write_text(GUISES[name].dress(as_dynamic(text_of("tables"))))
    for options, row in (((), 2), (("--smooth",), 1), (("--ahead", 1), 3)):
        result = bayes("track", "NET", "-", "--target", "A", "--format", "tsv", *options, stdin="C\n?\ntrue\n")
        assert float(result.rows[row][1]) == close(share(posterior("tables", "state"), A="true"))


# Each gives P(A), by way of the Python call that a command makes.
CALLS = {
    "query": lambda model, given: model.query("P(A)", given),
    "marginals": lambda model, given: model.marginals(given, over=["A"])["A"]["true"],
    "joint": lambda model, given: dict(model.joint(None, given, over="A"))["true",],
    "mpe": lambda model, given: dict(model.mpe(given, over=["A"], top=2)).get(("true",), 0),
    "sensitivity": lambda model, given: model.sensitivity("P(A)", given).answer,
    "predict": lambda model, given: model.predict({"W": [None]}, "A", evidence=given)["P(A=true)"][0].as_py(),
}


@pytest.mark.parametrize("command", CALLS)
def test_python_answers_and_refuses_as_the_commands_do(kind, command):
    model = bayescli.load("NET")
    for given in ("state", "sum", "likelihood", "do", "impossible"):
        if code := refusal(kind, "query" if command == "marginals" else command, given):  # a dict can hold ranges
            with pytest.raises(bayescli.BayesError, match=rf"error\[{code}\]"):
                CALLS[command](model, EVIDENCE[given][0])
        else:
            assert CALLS[command](model, EVIDENCE[given][0]) == close(share(posterior(kind, given), A="true"))


def test_a_mangled_query_is_answered_or_refused(kind):
    queries = [f"P(A | {text})" for text, _, _ in EVIDENCE.values()]
    queries += ["E(A + 2*C)", "P(W in {low} | P(C)=0.8)", "log(P(A[1..2])) ≈ 5%", 'MEU() / 0^0 < VPI("A") 1e400']
    model, random = bayescli.load("NET"), Random(kind)
    split = [re.findall(r"\w+|.", query) for query in queries]
    for _ in range(500):
        words, other = random.choice(split).copy(), random.choice(split)
        place, start = random.randrange(len(words)), random.randrange(len(other))
        words[place : place + random.randrange(3)] = other[start : start + random.randrange(4)]
        try:
            answer = str(model.query("".join(words)))
        except bayescli.BayesError as error:
            answer = error.diagnostics[0].remedy
        assert answer
        assert not re.search(r"\bnan\b", answer)


def test_diff_tells_every_feature_from_every_other(bayes, guise):
    for other in GUISES.values():
        result = bayes("diff", "NET", "-", stdin=other.dress(text_of("tables")))
        assert result.status == (other is not guise)


def test_a_blanket_in_time_has_the_next_step(bayes):
    members = bayes("blanket", "pump.yaml", "Wear[2]").out.split()
    assert sorted(members) == ["Noisy[2]", "Water", "Wear[1]", "Wear[3]"]
    is_refusal(bayes("blanket", "pump.yaml", "Water"), "dynamic")


def test_the_shell_passes_its_steps_on(bayes):
    for line in ("marginals", "info", "convert --to uai"):
        name, *options = line.split()
        expected = bayes(name, "pump.yaml", *options, "--steps", 3).out
        assert bayes("shell", "pump.yaml", "--steps", 3, stdin=line).out == expected != ""


def test_scenarios_have_a_limit(bayes):
    for count, status in ((1000, 0), (1001, 4)):
        scenarios = "".join(f"\n  S{number}:" for number in range(count))
        assert bayes("info", "-", stdin=text_of("tables") + "\nscenarios:" + scenarios).status == status


def test_unrolling_says_what_it_leaves_out(bayes):
    result = bayes("convert", "-", "--steps", 2, stdin=as_dynamic(text_of("tables")) + "outputs: ['P(C[5])']")
    assert ("outputs" in result.out, "outputs" in result.err) == (False, True)


@pytest.mark.parametrize("line", ["query NET P(C)", "independent NET A W", "query pump.yaml P(N)"])
def test_a_letter_does_not_stand_for_step_0(bayes, line):
    Path("NET").write_text(as_dynamic(text_of("tables")))
    result = bayes(*line.split())
    assert (result.status, result.out, "help: " in result.err) == (2, "", True)


@pytest.mark.parametrize(
    "line", ["convert home.yaml", "build home.yaml", "fit cases.csv --network home.yaml", "learn cases.csv"]
)
def test_to_and_format_are_one_option(bayes, line):
    Path("cases.csv").write_text("O,B\ntrue,true\nfalse,true\ntrue,false\n")
    result = bayes(*line.split(), "--to", "xmlbif")
    assert result.out.startswith("<?xml")
    assert bayes(*line.split(), "--format", "xmlbif") == result


def test_the_help_lists_each_command_once_under_a_job(bayes):
    sections = dict(re.findall(r"(?m)^(\w.*):\n((?:  .*\n)+)", bayes("--help").out.partition("exit.\n\n")[2]))
    listed = {job: re.findall(r"(?m)^  (\w+)", lines) for job, lines in sections.items()}
    assert sorted(name for names in listed.values() for name in names) == sorted(COMMANDS)
    assert {"fit", "learn"} < set(listed["Work with data"])


def test_the_grid_has_every_command_that_reads_a_model():
    others = {
        "track",
        "decide",
        "compare",
        "report",
        "validate",
        "info",
        "independent",
        "blanket",
        "convert",
        "build",
        "fit",
        "learn",
        "evaluate",
    }
    without_a_model = {"completion", "example", "schema"}
    commands = set(parsing.bayes.list_commands(click.Context(parsing.bayes)))
    assert commands - without_a_model == others | {name.split()[0] for name in WITH_EVIDENCE}
