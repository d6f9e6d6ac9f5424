"""diff: nothing for a model that is only written another way, and exactly what was changed otherwise."""

import json
import os
import shutil
import subprocess
import sys
from copy import deepcopy
from fractions import Fraction
from pathlib import Path
from random import Random

import pytest
from oracles.enumeration import RandomNetwork

ROOT = Path(__file__).parents[2]


@pytest.fixture
def diff(bayes):
    """The changes from one text to another, by kind, each as its item, old and new."""

    def call(old, new, *arguments):
        Path("old.yaml").write_text(old)
        Path("new.yaml").write_text(new)
        result = bayes("diff", "old.yaml", "new.yaml", *arguments)
        assert result.status == bool(result.out), result.err
        found = {}
        for _, kind, *rest in result.rows[1:]:
            found.setdefault(kind, []).append(rest)
        return found

    return call


def shuffled(network):
    """The same network, with its variables, states, parents and rows in other orders."""

    def mixed(items):
        return network.random.sample(list(items), len(items))

    variables = mixed(range(len(network.sizes)))
    states = [mixed(range(size)) for size in network.sizes]
    cpts = {}
    for v in mixed(variables):
        rows = {
            " and ".join(mixed([f"V{p}=s{s}" for p, s in zip(network.parents[v], case, strict=True)])): [
                str(row[state]) for state in states[v]
            ]
            for case, row in mixed(network.tables[v].items())
        }
        cpts[f"V{v}"] = rows.get("", rows)
    arcs = mixed([f"V{parent} -> V{v}" for v in variables for parent in network.parents[v]])
    return json.dumps(
        {"variables": {f"V{v}": [f"s{s}" for s in states[v]] for v in variables}, "arcs": arcs, "cpts": cpts}
    )


def marginals(network):
    found = {f"P(V{v}=s{state})": 0 for v, size in enumerate(network.sizes) for state in range(size)}
    for world, p in network.joint().items():
        for variable, state in enumerate(world):
            found[f"P(V{variable}=s{state})"] += p
    return found


@pytest.mark.parametrize("seed", range(40))
def test_only_the_row_that_changed_and_the_marginals_that_moved(diff, seed):
    old = RandomNetwork(random := Random(seed), most=5)
    assert diff(old.text(), shuffled(old)) == {}
    new, variable = deepcopy(old), max(range(len(old.sizes)), key=old.sizes.__getitem__)
    case, row = random.choice(list(old.tables[variable].items()))
    new.tables[variable][case] = [p / 2 + Fraction(state == row.index(min(row)), 2) for state, p in enumerate(row)]
    found = diff(old.text(), shuffled(new))
    if len(row) > 1:
        ((item, *sides),) = found.pop("row")
        head, _, key = item[2:-1].partition(" | ")
        assert head == f"V{variable}"
        assert set(key.split(", ")) - {""} == {f"V{p}=s{s}" for p, s in zip(old.parents[variable], case, strict=True)}
        wanted = [pytest.approx(sorted(network.tables[variable][case])) for network in (old, new)]
        assert [sorted(json.loads(side)) for side in sides] == wanted
    before, after = marginals(old), marginals(new)
    moved = {item: [float(first), float(second)] for item, first, second in found.pop("marginal", [])}
    assert moved == {item: pytest.approx([p, after[item]]) for item, p in before.items() if p != after[item]}
    assert not found


@pytest.mark.parametrize("suffix", ["bif", "xdsl", "net", "xmlbif", "yaml"])
@pytest.mark.parametrize("name", ["home", "asia", "diagnosis"])
def test_the_file_format_makes_no_difference(bayes, name, suffix):
    assert bayes("convert", f"{name}.yaml", f"copy.{suffix}").status == 0
    assert bayes("diff", f"{name}.yaml", f"copy.{suffix}") == (0, "", "")


def test_variables_states_and_arcs(diff):
    old = "variables: {A: , B: [x, y], Gone: }\narcs: [A -> Gone]\ncpts: {A: 0.5, B: [0.5, 0.5], Gone: {else: 1}}"
    new = "variables: {A: , B: [x, y, z], C: }\narcs: [A -> C]\ncpts: {A: .5, B: [.5, .3, .2], C: {A: .1, else: .2}}"
    assert diff(old, new) == {
        "variable": [["C", "", "[true, false]"], ["Gone", "[true, false]", ""]],
        "states": [["B", "[x, y]", "[x, y, z]"]],
        "arc": [["A -> Gone", "", ""], ["A -> C", "", ""]],
        "row": [["P(B)", "[0.5, 0.5, 0]", "[0.5, 0.3, 0.2]"], ["P(C | A)", "", "0.1"], ["P(C | else)", "", "0.2"]],
        "marginal": [["P(B=y)", "0.5", "0.3"], ["P(B=z)", "0", "0.2"]],
    }


def family(cpt, parents="A, B"):
    roots = ", ".join(f"{name}: 0.5" for name in parents.split(", "))
    return f"variables: [{parents}, C]\narcs: ['{parents} -> C']\ncpts: {{{roots}, C: {cpt}}}"


NOISY = "{noisy_or: {A: 0.5, B: 0.2}}"
MANY = ", ".join(f"P{n}" for n in range(40))
ANY = MANY.replace(",", " v")


@pytest.mark.parametrize(
    ("old", "new", "parents", "rows"),
    [
        (NOISY, "{A ^ B: 0.6, A ^ ~B: 0.5, ~A ^ B: 0.2, else: 0}", "A, B", []),
        (NOISY, "{noisy_or: {B: 1/5, A: 50%}, leak: 0}", "A, B", []),
        (NOISY, "{noisy_or: {A: 0.5, B: 0.3}}", "A, B", [["P(C | only B)", "0.2", "0.3"]]),
        ("{A v B: 1, else: 0}", "{~A ^ ~B: 0, A: 1, ~A ^ B: 0.9}", "A, B", [["P(C | ~A, B)", "1", "0.9"]]),
        ("{A: 1e-30, ~A: 1}", "{A: 2e-30, ~A: 1}", "A", [["P(C | A)", "1e-30", "2e-30"]]),
        ("{A: 1 - 1e-20, ~A: 0}", "{A: 1, ~A: 0}", "A", [["P(C | A)", "[1, 1e-20]", "[1, 0]"]]),
        (f"{{{ANY}: 1, else: 0}}", f"{{~({ANY}): 0, else: 1}}", MANY, []),
        (f"{{{ANY}: 1, else: 0}}", f"{{{ANY}: 1, else: 0.1}}", MANY, [["P(C | else)", "0", "0.1"]]),
    ],
    ids=range(8),
)
def test_rows_however_they_are_written(diff, old, new, parents, rows):
    assert diff(family(old, parents), family(new, parents)).get("row", []) == rows


def test_boolean_states_match_by_their_truth(diff):
    found = diff("variables: {A: [no, yes]}\ncpts: {A: [0.8, 0.2]}", "variables: [A]\ncpts: {A: 0.2}")
    assert list(found) == ["states"]


def test_parameters_checks_and_evidence(diff):
    text = (
        "parameters: {p: 0.1}\nvariables: [A, B]\narcs: [A -> B]\ncpts: {A: p, B: {A: 1, ~A: 0.5}}\nchecks: [P(A) < .2]"
    )
    assert diff(text, text.replace("0.1", "0.6"), "-e", "B") == {
        "parameter": [["p", "0.1", "0.6"]],
        "row": [["P(A)", "0.1", "0.6"]],
        "marginal": [["P(A | B)", f"{2 / 11:.12}", "0.75"]],
        "result": [["P(A) < .2", "holds (0.1)", "fails (0.6)"]],
    }
    assert list(diff(text, text.replace("0.1", "0"), "-e", "A")) == ["parameter", "row", "result"]


def test_continuous_variables_joint_tables_and_facts(diff):
    text = (ROOT / "networks/harvest.yaml").read_text()
    found = diff(text, text.replace("15 + 0.1 * Rain", "Rain / 10 + 16"))
    assert found["row"] == [["P(Crop)", "{mean: 15 + 0.1 * Rain, sd: 3}", "{mean: 16 + 0.1 * Rain, sd: 3}"]]
    assert ["E(Crop)", "37", "38"] in found["marginal"]
    table = "variables: [A, B]\njoint: {'A, B': 0.4, 'A, ~B': 0.1, else: 0.25}"
    arcs = "variables: [B, A]\narcs: [A -> B]\ncpts: {A: 0.5, B: {A: 0.8, ~A: 0.5}}"
    assert list(diff(table, arcs)) == ["model", "arc"]
    assert diff(table, arcs.replace("0.8", "1"))["row"] == [["P(B, A)", "0.4", "0.5"], ["P(~B, A)", "0.1", "0"]]
    facts = "variables: [A, B]\nfacts: ['P(A ^ B) = 0.1', P(A) <= 0.5]"
    assert diff(facts, facts.replace("A ^ B", "B, A").replace("0.5", "0.4")) == {
        "fact": [["P(A) <= 0.5", "", ""], ["P(A) <= 0.4", "", ""]]
    }


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_as_a_git_diff_tool(folder):
    def git(*arguments):
        environment = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        settings = ["-c", f'diff.bayes.command="{sys.executable}" -m bayescli diff --', "-c", "user.name=Test"]
        command = ["git", *settings, "-c", "user.email=test@example.com", *arguments]
        return subprocess.check_output(command, env=environment, encoding="utf-8")

    home, text = folder / "home.yaml", (folder / "home.yaml").read_text()
    (folder / ".gitattributes").write_text("*.yaml diff=bayes\n")
    git("init", "-q")
    git("add", "home.yaml")
    assert "+ P(D | ~O, ~B)  0.2" in git("diff", "--cached")
    git("commit", "-qm", "Add a model")
    home.write_text(text.replace("~O, ~B: 0.2", "~O, ~B: 0.4"))
    assert "0.119 → 0.175" in git("diff")
    home.write_text(text.replace("~O, ~B: 0.2", "~O, ~B: 4"))
    assert all(part in git("diff") for part in ("error[", "+    ~O, ~B: 4"))
    home.write_text(text)
    git("mv", "home.yaml", "house.yaml")
    assert "a/home.yaml b/house.yaml\nThe model is the same." in git("diff", "--cached")
    git("rm", "-qf", "house.yaml")
    assert "- O -> L" in git("diff", "--cached")


def test_rows_are_listed_as_the_new_file_has_them(diff):
    text = "variables: {W: [a, b, c], C: }\narcs: [W -> C]\ncpts: {W: [0.2, 0.3, 0.5], C: {W=c: 0.1, else: 0.4}}"
    found = diff(text, text.replace("0.1", "0.6").replace("0.4", "0.7"))
    assert [row[0] for row in found["row"]] == ["P(C | W=c)", "P(C | else)"]


def test_equal_moves_are_listed_in_the_order_of_the_file(diff):
    old = "variables: [A, B, C]\ncpts: {A: 0.2, B: 0.7, C: 0.1}"
    found = diff(old, "variables: [A, B, C]\ncpts: {A: 0.3, B: 0.8, C: 0.4}")
    assert [row[0] for row in found["marginal"]] == ["P(C)", "P(A)", "P(B)"]


def test_a_table_that_was_taken_out_is_shown_to_people(bayes, diff):
    text = "variables: [A, B]\ncpts: {A: 0.2, B: 0.7}"
    assert diff(text, text.replace(", B: 0.7", ""))["row"] == [["P(B | ...)", "given", "missing"]]
    assert "given → missing" in bayes("diff", "old.yaml", "new.yaml", "--format", "text").out


def test_causes_that_swap_their_effects_and_their_places(diff):
    new = family("{noisy_or: {B: 0.5, A: 0.2}}").replace("[A, B, C]", "[B, A, C]")
    assert diff(family(NOISY), new)["row"] == [["P(C | only A)", "0.5", "0.2"], ["P(C | only B)", "0.2", "0.5"]]
