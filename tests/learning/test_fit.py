"""Fitting discrete tables, by counting and by EM, and the command around that."""

import re
from collections import Counter
from math import log
from pathlib import Path
from random import Random

import numpy as np
import pytest
from learning.fitting import as_csv, last_log_likelihood, with_blanks
from oracles.enumeration import RandomNetwork, network_from

from bayescli.data import dataset
from bayescli.engine.pool import PlannerSettings
from bayescli.learning import expectation, statistics
from bayescli.model.network import Joint

AB = "variables: [A, B]\narcs: [A -> B]\n"


def drawn(model, count, blanks=(0,)):
    """Cases as tuples, with None for a blank; and as a file. The first is complete, unless a column is absent."""
    random, joint = model.random, model.joint()
    shares = [0, *(random.choice(blanks) for _ in model.sizes[1:])]
    worlds = random.choices(list(joint), list(joint.values()), k=count)
    cases = [
        tuple(
            None if share == 1 or (place and random.random() < share) else s for s, share in zip(w, shares, strict=True)
        )
        for place, w in enumerate(worlds)
    ]
    cells = [["?" if state is None else f"s{state}" for state in column] for column in zip(*cases, strict=True)]
    return cases, as_csv(**{f"V{v}": column for v, column in enumerate(cells) if shares[v] < 1})


def structure(model):
    return model.text().partition("cpts:")[0]


def enumerated(network, cases):
    """The log-likelihood, and each family's expected counts, from the probability of every world."""
    sizes = network.variables.sizes
    worlds = np.indices(sizes).reshape(len(sizes), -1)
    families = [(*parents, v) for v, parents in enumerate(network.parents)]
    tables = [np.reshape(network.table(f[-1]), [sizes[v] for v in f]) for f in families]
    joint = np.prod([table[tuple(worlds[list(f)])] for table, f in zip(tables, families, strict=True)], axis=0)
    mass, total = np.zeros(len(joint)), 0.0
    for case, times in Counter(cases).items():
        weights = joint * np.all([(worlds[v] == s) | (s is None) for v, s in enumerate(case)], axis=0)
        mass += times * weights / weights.sum()
        total += times * log(weights.sum())
    counts = [np.zeros(table.shape) for table in tables]
    for count, family in zip(counts, families, strict=True):
        np.add.at(count, tuple(worlds[list(family)]), mass)
    return total, [count.reshape(-1, count.shape[-1]) for count in counts]


@pytest.mark.parametrize("prior", [0, 0.5, 1])
def test_tables_are_counts_plus_the_prior(fit, prior):
    for seed in range(25):
        model = RandomNetwork(Random(seed))
        cases, text = drawn(model, 40)
        network, said = fit(structure(model) if seed % 2 else model.text(), text, "--prior", prior)
        for variable, table in enumerate(model.tables):
            seen = Counter((tuple(case[p] for p in model.parents[variable]), case[variable]) for case in cases)
            counts = np.array([[seen[key, state] for state in range(model.sizes[variable])] for key in table], float)
            is_unseen = counts.sum(axis=1) == 0
            unseen = is_unseen.sum()
            assert (f"`V{variable}`: {unseen} of {len(table)} rows never seen" in said) == bool(unseen)
            wanted = np.where(is_unseen[:, None], 1, counts + prior)
            wanted /= wanted.sum(axis=1, keepdims=True)
            if seed % 2 == 0:
                own = np.array(list(table.values()), float)
                is_rare = (counts == 0) & (10 * own < wanted)
                rest = np.where(is_rare, 0, wanted)
                rest *= (1 - (own * is_rare).sum(axis=1, keepdims=True)) / rest.sum(axis=1, keepdims=True)
                wanted = np.where(is_unseen[:, None] | is_rare, own, rest)
            np.testing.assert_allclose(network.table(variable), wanted, atol=1e-14)
        assert "EM" not in said


@pytest.mark.parametrize("share", [0, 0.25])
def test_sampling_then_fitting_recovers_the_tables(bayes, fit, share):
    for seed in range(6):
        model = RandomNetwork(Random(seed))
        Path("true.yaml").write_text(model.text())
        cases = with_blanks(bayes("sample", "true.yaml", "-n", 8000, "--seed", seed).out, share)
        network, _ = fit(structure(model), cases, "--prior", 0, "--rounds", 30)
        truth = model.network()
        for variable, counts in enumerate(enumerated(truth, [(None,) * len(model.sizes)] * 8000)[1]):
            whole_families = counts.sum(axis=1, keepdims=True) * (1 - share) ** (1 + len(model.parents[variable]))
            errors = abs(np.array(network.table(variable)) - truth.table(variable))
            assert (errors * np.sqrt(whole_families) < 4 * 0.5).all()  # four standard errors


@pytest.mark.parametrize("prior", [0, 1])
def test_em_never_lowers_the_likelihood_and_reports_it_truly(fit, gains, prior):
    reported = 0
    for seed in range(40):
        model = RandomNetwork(Random(seed))
        cases, text = drawn(model, 60, (0, 0.3, 0.3, 1))
        network, said = fit(structure(model) if seed % 2 else model.text(), text, "--prior", prior, "--rounds", 8)
        if "round" in said and not prior:
            assert last_log_likelihood(said) == pytest.approx(enumerated(network, cases)[0], abs=1e-8)
            reported += 1
    assert prior or reported > 15
    assert len(gains) > 100
    assert min(gains) > -1e-9


@pytest.mark.parametrize(
    "settings", [{}, {"tables": "sparse"}, {"batch_entries": -1}], ids=["dense", "sparse", "one by one"]
)
def test_em_ends_where_expected_counts_give_the_same_tables(fit, monkeypatch, settings):
    monkeypatch.setattr("bayescli.inference.batch.BATCH_PLANNING", PlannerSettings(**settings))
    for seed in range(4 if settings else 15):
        model = RandomNetwork(Random(seed), most=5)
        cases, text = drawn(model, 50, (0, 0.3))
        network, _ = fit(structure(model), text, "--tolerance", 1e-14)
        for variable, counts in enumerate(enumerated(network, cases)[1]):
            wanted = (counts + 1) / (counts + 1).sum(axis=1, keepdims=True)
            np.testing.assert_allclose(network.table(variable), wanted, atol=1e-6)


def test_blanks_that_depend_on_what_is_seen_do_not_bias_the_fit(fit):
    # B is always there, so the maximum is P(B) from every case, times P(A | B) from the complete ones.
    cases = "A,B\n" + "yes,yes\n" * 3 + "no,yes\n" + ",yes\n" * 8 + "yes,no\n" * 2 + "no,no\n" * 6
    network, said = fit(AB, cases, "--prior", 0, "--tolerance", 0)
    with_b, without_b = 12 / 20 * 3 / 4, 8 / 20 * 2 / 8
    assert network.table(0)[0][0] == pytest.approx(with_b + without_b)
    assert network.table(1)[0][0] == pytest.approx(with_b / (with_b + without_b))
    assert "8 of the 20 cases" in said


def test_blank_leaves_need_no_em(fit):
    network, said = fit(AB, "A,B\nyes,yes\nyes,\nno,no\nyes,no\nyes,yes\n", "--prior", 0)
    assert (network.table(0)[0][0], network.table(1)[0][0]) == (0.8, pytest.approx(2 / 3))
    assert "EM" not in said


HIDDEN = "variables: [H, A, B, C]\narcs: ['H -> A, B, C']\n"
HIDDEN_TABLES = "cpts:\n  H: 0.25\n" + "".join(f"  {name}: {{H: 0.9, ~H: 0.2}}\n" for name in "ABC")


def hidden_cases():
    """Exactly in proportion to their probabilities."""
    rows = []
    for world in np.ndindex(2, 2, 2):
        true = sum(world)
        rows += [",".join(map(str, world))] * (9**true + 3 * 2**true * 8 ** (3 - true))
    return "\n".join(["A,B,C", *rows, ""])


def test_a_hidden_variable_keeps_the_meaning_that_its_tables_give_it(fit):
    start = HIDDEN + HIDDEN_TABLES.replace("0.9", "0.6").replace("0.25", "0.5")
    network, said = fit(start, hidden_cases(), "--prior", 0, "--tolerance", 1e-13)
    np.testing.assert_allclose([network.table(0)[0][0], *np.array(network.table(1))[:, 0]], [0.25, 0.9, 0.2], atol=1e-4)
    assert "no values of `H`" in said
    assert "random" not in said


@pytest.mark.parametrize("tables", ["", HIDDEN_TABLES.replace("0.9", "0.2")])
def test_a_hidden_variable_that_nothing_tells_apart_starts_at_random(fit, tables):
    network, said = fit(HIDDEN + tables, hidden_cases(), "--prior", 0, "--tolerance", 1e-13)
    np.testing.assert_allclose(sorted(np.array(network.table(1))[:, 0]), [0.2, 0.9], atol=1e-4)
    assert "--seed" in said
    first, again, other = (fit(HIDDEN + tables, hidden_cases(), "--rounds", 1, "--seed", s)[1] for s in (1, 1, 2))
    assert first == again != other
    assert "raise --rounds" in first


def test_a_start_that_rules_out_a_case_gives_way(fit):
    cases = "A,B\nyes,yes\nno,no\n,no\n,yes\n"
    network, said = fit(AB + "cpts: {A: 0.5, B: {A: 1, ~A: 1}}", cases, "--prior", 0, "--tolerance", 1e-13)
    np.testing.assert_allclose(network.table(1), [[1, 0], [0, 1]], atol=1e-6)
    assert "rule out some cases" in said


def test_over_keeps_the_other_tables(bayes, fit):
    network, _ = fit(AB + "cpts: {A: 0.3, B: {A: 0.5, ~A: 0.5}}", "A,B\nyes,yes\nyes,yes\n,no\n", "--over", "B")
    assert network.table(0)[0][0] == 0.3
    assert network.table(1)[0][0] > 0.6
    Path("never.yaml").write_text(AB + "cpts: {A: 0.3, B: {A: 1, ~A: 1}}")
    result = bayes("fit", "-", "--network", "never.yaml", "--over", "A", stdin="A,B\n,no\n")
    assert (result.status, result.out) == (3, "")


def test_what_the_cases_say_nothing_of_is_kept_and_a_stray_column_is_named(fit):
    network, said = fit(AB + "cpts: {A: 0.3, B: {A: 0.1, ~A: 0.7}}", "A,Bee\nyes,no\n")
    assert [row[0] for row in network.table(1)] == [0.1, 0.7]
    assert "kept as in the network: `B`" in said
    assert "Not used: Bee" in said


def test_a_joint_table_gets_the_prior_in_each_row(fit):
    given = "variables: [A, B]\njoint: {'A, B': 1, else: 0}"
    network, said = fit(given, "A,B\nyes,yes\nyes,yes\nno,yes\n")
    assert isinstance(network, Joint)
    np.testing.assert_allclose(np.array(network.table(0)).T * network.table(1), [[3 / 7, 1 / 7], [2 / 7, 1 / 7]])
    assert "2 of the 4 rows" in said


def test_a_variable_with_hundreds_of_states(fit):
    states = [f"s{n}" for n in range(300)]
    cases = as_csv(A=[*states, "?"], B=["yes"] + ["no"] * 299 + ["yes"])
    network, _ = fit(
        f"variables: {{A: [{', '.join(states)}], B: }}\narcs: [A -> B]", cases, "--prior", 0, "--tolerance", 0
    )
    np.testing.assert_allclose(network.table(0)[0], [2 / 301] + [1 / 301] * 299, rtol=1e-5)


@pytest.mark.parametrize("name", ["home", "diagnosis", "harvest"])
def test_jobs_chunks_and_the_disk_change_nothing(bayes, monkeypatch, name):
    Path("cases.csv").write_text(with_blanks(bayes("sample", f"{name}.yaml", "-n", 300, "--seed", 1).out, 0.2))
    arguments = "fit", "cases.csv", "--network", f"{name}.yaml", "--rounds", 2
    whole = bayes(*arguments)
    for module, constant, value in (
        (dataset, "CHUNK_BYTES", 3000),
        (statistics, "_HELD_BYTES", 1000),
        (statistics, "_MERGED_BYTES", 2000),
        (expectation, "_MOST_TASK", 50),
    ):
        monkeypatch.setattr(module, constant, value)
    cut = bayes(*arguments, "--jobs", 1)
    assert cut == bayes(*arguments, "--jobs", 3)
    first, second = ([float(number) for number in re.findall(r"\d+\.\d+(?:e-\d+)?", r.out)] for r in (whole, cut))
    np.testing.assert_allclose(first, second, rtol=1e-6)


def test_a_case_with_a_fault_is_left_out_and_reported(bayes):
    Path("ab.yaml").write_text(AB)
    result = bayes(
        "fit",
        "-",
        "--network",
        "ab.yaml",
        "--prior",
        0,
        stdin="A,B\nyes,yes\nno,maybe\nno,no\n" + "yes,no\nno,no\n" * 9,
    )
    assert result.status == 1
    assert network_from(result.out).table(0)[0][0] == 0.5
    assert "<stdin>:3: `B` has no state `maybe`" in result.err


@pytest.mark.parametrize(
    ("options", "cases", "words"),
    [
        ("", "D\nyes\n", "either --network or --naive"),
        ("--network home.yaml --naive D", "D\nyes\n", "either --network or --naive"),
        ("--network -", "D\nyes\n", "cannot both"),
        ("--network home.yaml", "D,L\n", "no case"),
        ("--network home.yaml", "D,L\n?,?\n", "no case"),
        ("--network home.yaml", "D\nmaybe\n", "no state `maybe`"),
        ("--network home.yaml", "X\nyes\n", "no column"),
        ("--network home.yaml", "D,L\nyes,no\nno\n", "<stdin>:3"),
        ("--network home.yaml --prior -1", "D\nyes\n", "from 0 up"),
        ("--network home.yaml --prior nan", "D\nyes\n", "from 0 up"),
        ("--network home.yaml --over X", "D\nyes\n", "`X`"),
        ("--network ab.yaml --over A", "A\nyes\n", "no `cpts`"),
        ("--network meningitis.yaml", "M\nyes\n", "has facts"),
    ],
)
def test_bad_input_is_named_and_the_old_file_stays(bayes, folder, options, cases, words):
    Path("ab.yaml").write_text(AB)
    Path("old.yaml").write_text("old")
    before = set(folder.iterdir())
    result = bayes("fit", "-", "-o", "old.yaml", *options.split(), stdin=cases)
    assert (result.status, Path("old.yaml").read_text(), set(folder.iterdir())) == (2, "old", before)
    assert words in result.err


def test_a_table_too_large_to_write_is_refused(bayes):
    names = ", ".join(f"P{n}" for n in range(40))
    Path("wide.yaml").write_text(f"variables: [{names}, C]\narcs: ['{names} -> C']")
    assert bayes("fit", "-", "--network", "wide.yaml", stdin="C\nyes\n").status == 4
