"""`learn` and `diff --arcs`, from the command line and from Python."""

import csv
import io
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import bayescli

pytestmark = pytest.mark.filterwarnings("ignore::bayescli.BayesWarning")


def arcs(model):
    return {(parent, name) for name, variable in model.variables.items() for parent in variable.parents}


def as_csv(columns):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([list(columns), *zip(*columns.values(), strict=True)])
    return text.getvalue()


def with_blanks(columns, share, seed=0):
    random = np.random.default_rng(seed)
    return {name: np.where(random.random(len(cells)) < share, "?", cells) for name, cells in columns.items()}


@pytest.fixture
def home(folder):
    """Cases of the home network, with its weak effects on D made strong enough to be found in a few thousand."""
    strong = Path("home.yaml").read_text().replace("O, B: 0.05", "O, B: 0.9").partition("checks:")[0]
    Path("home.yaml").write_text(strong)
    table = bayescli.load("home.yaml").sample(5000, seed=2)
    columns = {name: np.array(table[name].to_pylist()).astype(str) for name in table.column_names}
    Path("home.csv").write_text(as_csv(columns))
    return columns


@pytest.fixture
def patients():
    """Ill is likelier from the age of 60, and Fever follows Ill. The rest is noise."""
    random, count = np.random.default_rng(3), 900
    age = random.uniform(20, 90, count).round(1)
    ill = random.random(count) < np.where(age >= 60, 0.8, 0.1)
    return {
        "Id": np.arange(count) * 3 // 2,
        "Name": np.array([f"n{index}" for index in range(count)]),
        "Age": age,
        "Site": np.full(count, "north"),
        "Ill": np.where(ill, "yes", "no"),
        "Fever": np.where(random.random(count) < np.where(ill, 0.7, 0.2), "high", "low"),
        "Height": random.normal(170, 10, count).round(2),
    }


def test_the_graph_comes_back_and_open_arcs_are_marked(bayes, home):
    result = bayes("learn", "home.csv", "-o", "learned.yaml")
    assert result.status == 0, result.err
    assert bayes("diff", "--arcs", "home.yaml", "learned.yaml") == (0, "distance 0\n", "")
    marked = [line for line in Path("learned.yaml").read_text().splitlines() if "direction open" in line]
    assert [set(line.split()) & set("OBLDH") for line in marked] == [{"O", "L"}]
    assert "causal" in bayes("query", "learned.yaml", "P(O | do(L))").err


@pytest.mark.parametrize("options", ["", "--target Ill", "--bootstrap 5", "--score bdeu --bins 3"])
@pytest.mark.parametrize("blanks", [0, 0.1])
def test_neither_the_order_of_rows_or_columns_nor_jobs_matters(bayes, patients, options, blanks):
    columns = with_blanks({name: patients[name][:300].astype(str) for name in ("Age", "Ill", "Fever")}, blanks)
    order = np.random.default_rng(0).permutation(300)
    turned = {name: columns[name][order] for name in reversed(columns)}
    first = bayes("learn", "-", *options.split(), "--jobs", 1, stdin=as_csv(columns))
    second = bayes("learn", "-", *options.split(), "--jobs", 3, stdin=as_csv(turned))
    assert (first.status, first.out) == (0, second.out)


def test_weighted_rows_give_what_their_cases_give(bayes, home):
    counts = Counter(zip(*home.values(), strict=True))
    table = ",".join([*home, "count\n"]) + "".join(f"{','.join(row)},{n}\n" for row, n in counts.items())
    assert bayes("learn", "-", "--weight", "count", stdin=table).out == bayes("learn", "home.csv").out
    assert "looks like counts" in bayes("learn", "-", stdin=table).err


@pytest.mark.parametrize("blanks", [0, 0.3, 0.8])
def test_noise_gives_no_arcs(blanks):
    random = np.random.default_rng(4)
    columns = with_blanks({f"x{index}": random.choice(list("abc"), 2000) for index in range(8)}, blanks)
    assert arcs(bayescli.learn(pa.table(columns))) == set()


def test_blanks_are_used_and_add_no_arc(folder):
    """Hardly a case is complete. Were a blank a state, A would stand in for B, and get an arc to C."""
    random, columns = np.random.default_rng(5), {}
    state = random.random(6000) < 0.5
    for name in "ABCDEFG":
        state = state ^ (random.random(6000) < 0.15)
        columns[name] = np.where(state, "yes", "no")
    model = bayescli.learn(pa.table(with_blanks(columns, 0.4)))
    assert set(map(frozenset, arcs(model))) == set(map(frozenset, ["AB", "BC", "CD", "DE", "EF", "FG"]))
    assert model.query("P(D | C)") == pytest.approx(0.85, abs=0.03)


def test_a_target_guides_the_bins_and_is_scored_on_held_out_cases(bayes, patients):
    model = bayescli.learn(pa.table(patients), target="Ill")
    assert set(model.variables) == {"Age", "Fever", "Height", "Ill"}
    assert model.query("P(Ill | Age=58)") == pytest.approx(0.1, abs=0.04)
    assert model.query("P(Ill | Age=62)") == pytest.approx(0.8, abs=0.04)
    share = np.mean(patients["Ill"] == "yes")
    assert model.held_out["baseline_log_loss"] == pytest.approx(-share * np.log(share) - (1 - share) * np.log1p(-share))
    assert 0.3 < model.held_out["log_loss"] < 0.4
    messages = bayes("learn", "-", "--target", "Ill", stdin=as_csv(patients)).err
    assert all(word in messages for word in ("serial numbers: `Id`, `Name`", "`Site` has only", "base rate"))


def test_bins_as_asked(patients):
    model = bayescli.learn(pa.table(patients), over=["Age", "Height", "Id"], bins=["Age=40,60", "4"])
    assert model.variables["Age"].states == ("<40", "40..60", ">=60")
    assert model.query("P(Age >= 60)") == pytest.approx((np.sum(patients["Age"] >= 60) + 1) / 903)
    assert [len(model.variables[name].states) for name in ("Height", "Id")] == [4, 4]
    assert len(bayescli.learn(pa.table(patients), target="Age", bins=3).variables["Age"].states) == 3


def test_constraints_hold(home):
    assert arcs(bayescli.learn("home.csv", max_parents=0)) == set()
    found = arcs(bayescli.learn("home.csv", require=[("H", "O")], forbid="* -> D"))
    assert ("H", "O") in found
    assert "D" not in {child for _, child in found}
    tiers = {"D": 0, "L": 1, "H": 1, "O": 2, "B": 2}
    for written in ("D; L, H; *", [["D"], "L, H", ["O", "B"]]):
        for target in (None, "O"):
            found = arcs(bayescli.learn("home.csv", tiers=written, target=target))
            assert found
            assert all(tiers[parent] <= tiers[child] for parent, child in found)


def test_strengths_tell_a_firm_arc_from_a_weak_one():
    table = {"A": list("aabb" * 2), "B": list("abab" * 2), "C": list("aaaabbbb")}
    weights = [90, 10, 10, 90, 125, 14, 8, 75]  # A and B go together; C follows them just past BIC's threshold
    model = bayescli.learn(pa.table(table | {"w": weights}), weight="w", bootstrap=40)
    strengths = {frozenset(arc): share for arc, share in model.arc_strengths.items()}
    assert strengths.pop(frozenset("AB")) == 1
    assert [0.1 < share < 0.9 for share in strengths.values()] == [True]
    assert "# strength 1.00, direction open" in model.convert()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--require", "O -> L -> D", "--require", "D -> O"], "make a cycle"),
        (["--require", "O -> L", "--forbid", "* -> L"], '`O -> L`, and --forbid "* -> L" rules it out'),
        (["--require", "O -> L", "--tiers", "L; O"], '--tiers "L; O" rules it out'),
        (["--require", "O, B -> L", "--max-parents", "1"], "--max-parents is 1"),
        (["--tiers", "O, L; L"], "`L` is in two tiers"),
        (["--tiers", "O, L"], "not a list of tiers"),
        (["--require", "O L"], "is not an arc"),
        (["--forbid", "O -> Z"], "no variable `Z`"),
        (["--bins", "1"], "--bins cannot be"),
        (["--bins", "O=3,2"], "not rising numbers"),
        (["--bins", "O=2,3"], "`O`"),
        (["--bins", "Z=2,3"], "no column `Z`"),
        (["--target", "Z"], "Z"),
    ],
)
def test_what_cannot_be_done_is_named(bayes, home, options, message):
    result = bayes("learn", "home.csv", *options)
    assert (result.status, result.out, message in result.err, "help: " in result.err) == (2, "", True, True)


@pytest.mark.parametrize("text", ["", "A,B\n", "A,B\nx,y\n", "A,B\n?,?\n?,?\n"])
def test_cases_with_nothing_to_learn_are_refused(bayes, text):
    assert bayes("learn", "-", stdin=text).status == 2


def test_a_faulty_case_is_left_out_and_reported(bayes, patients):
    columns = {"Age": patients["Age"].astype(str), "Ill": patients["Ill"]}
    columns["Age"][5] = "old"
    result = bayes("learn", "-", stdin=as_csv(columns))
    assert (result.status, "<stdin>:7" in result.err, "cpts:" in result.out) == (1, True, True)


def test_diff_arcs_compares_equivalence_classes(bayes):
    def diff(old, new):
        for name, text in (("a.yaml", old), ("b.yaml", new)):
            Path(name).write_text(f"variables: [A, B, C, D]\narcs: [{text}]\n")
        result = bayes("diff", "--arcs", "a.yaml", "b.yaml")
        *changes, last = result.rows
        assert (last, result.status) == ([f"distance {len(changes)}"], int(bool(changes)))
        return changes

    assert diff("A -> B -> C", "C -> B -> A") == []
    assert diff("A -> B", "C -> B") == [["missing", "A -- B", ""], ["extra", "", "B -- C"]]
    assert diff("A -> B -> C", "A -> B, C -> B") == [
        ["reoriented", "A -- B", "A -> B"],
        ["reoriented", "B -- C", "C -> B"],
    ]
    assert ["reversed", "B -> C", "C -> B"] in diff("A -> B, D -> B -> C", "A -> B, D -> B, C -> B")
