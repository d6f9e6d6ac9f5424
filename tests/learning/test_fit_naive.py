"""`fit --naive`, against the textbook's formulas."""

import csv
from math import prod
from pathlib import Path
from random import Random
from statistics import fmean, pstdev

import pytest
from learning.fitting import as_csv
from oracles.closed_forms import density
from oracles.enumeration import network_from


@pytest.fixture
def naive(bayes):
    def call(cases, *options):
        result = bayes("fit", "-", "--naive", "C", *options, stdin=cases.encode())
        assert result.status == 0, result.err
        return {variable.name: variable.states for variable in network_from(result.out).variables}, result.err

    return call


@pytest.mark.parametrize("seed", range(10))
def test_predictions_follow_the_formulas(bayes, seed):
    random, prior = Random(seed), [1, 0.5][seed % 2]
    classes = [random.choice("abc") for _ in range(80)]
    columns = {f"D{n}": [random.choice([c, "x", "y", "?"]) for c in classes] for n in range(random.randint(1, 4))}
    columns["X"] = ["?" if random.random() < 0.1 else random.gauss(ord(c), 2) for c in classes]
    Path("cases.csv").write_text(as_csv(**columns, C=classes))
    assert bayes("fit", "cases.csv", "--naive", "C", "--prior", prior, "-o", "naive.yaml").status == 0

    def likelihood(name, value, label):
        seen = [cell for cell, c in zip(columns[name], classes, strict=True) if c == label and cell != "?"]
        if name == "X":
            return density(value, fmean(seen), pstdev(seen))
        return (seen.count(value) + prior) / (len(seen) + prior * len(set(columns[name]) - {"?"}))

    rows = list(csv.DictReader(bayes("predict", "naive.yaml", "cases.csv", "--target", "C").out.splitlines()))
    for place, row in zip(range(80), rows, strict=True):
        case = {name: column[place] for name, column in columns.items() if column[place] != "?"}
        weights = [(classes.count(c) + prior) * prod(likelihood(*cell, c) for cell in case.items()) for c in "abc"]
        assert [float(row[f"P(C={c})"]) for c in "abc"] == pytest.approx([w / sum(weights) for w in weights], rel=1e-9)


def test_the_kind_of_each_column(naive):
    cases = as_csv(
        C=["spam", "ham"] * 21,
        Twenty=[n % 20 for n in range(42)],
        More=[n % 21 for n in range(42)],
        Half=[0.5, 1] * 21,
        Whole=["10", "9.0", "9"] * 14,
        Flag=["FALSE", "True", "true"] * 14,
        Word=["Red", " red", "Red", "blue", "NA", "None"] * 7,
        Code=["Aa", "AA", "aa"] * 14,
        Name=[f"n{n}" for n in range(42)],
        Empty=[""] * 42,
    )
    states, said = naive(cases)
    assert states == {
        "C": ("ham", "spam"),
        "Twenty": tuple(map(str, range(20))),
        "More": (),
        "Half": (),
        "Whole": ("9", "10"),
        "Flag": ("true", "false"),
        "Word": ("blue", "None", "Red"),
        "Code": ("AA", "Aa", "aa"),
    }
    assert "over 20 values: `More`, `Half`" in said
    assert "left out, as names or serial numbers: `Name`" in said
    assert "left out: the column `Empty`" in said
    assert list(map(len, naive(cases, "--over", "name, Half")[0].values())) == [2, 42, 0]


def test_a_column_that_is_nearly_numbers_says_what_is_in_the_way(naive):
    cases = as_csv(C=["a"] * 30, X=[1.5, 2.5, "-"] * 10, Y=[f"{n} kg" for n in range(1, 31)], Z=["a\tb"] * 30)
    states, said = naive(cases)
    assert states == {"C": ("a",), "X": ("-", "1.5", "2.5")}
    assert "such as `-`" in said
    assert "`1 kg` is not a plain number" in said
    assert "left out: in `Z`" in said


def test_an_accent_is_one_letter_however_it_is_stored(naive):
    assert naive("C\ncaf\xe9\ncaf\xe9\ncafe\u0301\n")[0] == {"C": ("caf\xe9",)}


def test_a_spreadsheet_gives_the_same_classifier(bayes):
    plain = bayes("fit", "-", "--naive", "C", stdin="C,X,K\na,1.5,1\nb,2.25,2\na,3,1\nb,4,1\n")
    saved = "\ufeffSurvey of 2024\r\nC;X;K\r\na;1,5;1\r\n b ;2,25;2,0\r\n;;\r\na;3;1\r\nb;4;1\r\n"
    assert bayes("fit", "-", "--naive", "c", stdin=saved.encode())[:2] == (0, plain.out)


@pytest.mark.parametrize("name", ["cases.csv", "cases.parquet"])
def test_a_pipe_gives_the_same_as_a_file(bayes, name):
    bayes("sample", "diagnosis.yaml", "-n", 200, "--seed", 1, "-o", name)
    direct = bayes("fit", name, "--naive", "Flu")
    assert direct.status == 0
    assert bayes("fit", "-", "--naive", "Flu", stdin=Path(name).read_bytes()) == direct


def test_odd_names_and_states_read_back(naive):
    cases = 'C,"a, b",x -> y,not\n"yes, sir",\'=1+1,a: b,#1\nelse,[x],"say ""hi""",~\n'
    assert naive(cases)[0] == {
        "C": ("else", "yes, sir"),
        "a, b": ("=1+1", "[x]"),
        "x -> y": ("a: b", 'say "hi"'),
        "not": ("#1", "~"),
    }


def test_cases_with_no_class_count_by_em(bayes):
    result = bayes("fit", "-", "--naive", "C", "--prior", 0, "--tolerance", 0, stdin="C,D\na,x\nb,y\n,x\n,x\n")
    assert network_from(result.out).table(0)[0] == pytest.approx((0.75, 0.25))


def test_a_slip_among_numbers_is_reported_by_line(bayes):
    result = bayes("fit", "-", "--naive", "C", stdin="C,X\na,1.5\na,2\na,3O\n" + "a,1\n" * 20)
    assert result.status == 1
    assert "<stdin>:4: `X` is continuous, and `3O` is not a number" in result.err


@pytest.mark.parametrize(
    ("cases", "options", "words"),
    [
        ("C,Sex\na,f\n", ["--over", "Sx"], "did you mean `Sex`?"),
        ("C,D\n,x\n", [], "`C` has no values"),
        (as_csv(C=[n % 30 / 4 for n in range(300)]), [], "`C` has 30 different values"),
        (as_csv(C=["a"] * 1001, D=[f"d{n}" for n in range(1001)]), ["--over", "D"], "limit of 1,000 states"),
    ],
    ids=["column", "empty", "measurement", "states"],
)
def test_a_column_that_was_asked_for_and_will_not_do(bayes, cases, options, words):
    result = bayes("fit", "-", "--naive", "C", *options, stdin=cases)
    assert (result.status, result.out) == (4 if "limit" in words else 2, "")
    assert words in result.err


def test_numbered_classes_are_the_same_with_a_decimal_comma(naive):
    assert (
        naive("C;D\n10,5;x\n2,25;y\n")[0]
        == naive("C,D\n10.5,x\n2.25,y\n")[0]
        == {"C": ("2.25", "10.5"), "D": ("x", "y")}
    )


def test_a_row_of_totals_is_no_class(bayes):
    result = bayes("fit", "-", "--naive", "C", stdin="C,X\n" + "a,1.5\nb,2.5\n" * 10 + "Total,40\n")
    assert (result.status, network_from(result.out).variables[0].states) == (1, ("a", "b"))
