"""Cells that are not data become no state, where the states come from the columns."""

import numpy as np
import openpyxl
import pytest
import yaml
from learning.fitting import as_csv

_RANDOM = np.random.default_rng(0)
CLEAN = as_csv(
    Sex=_RANDOM.choice(["male", "female"], 120),
    Deck=_RANDOM.integers(1, 4, 120),
    Fare=_RANDOM.random(120).round(2),
    Lived=_RANDOM.choice(["yes", "no"], 120),
)
HEADER, ROWS = CLEAN.split("\n", 1)
COMMANDS = [("learn", "-"), ("fit", "-", "--naive", "Lived")]


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    ("cases", "line", "word"),
    [
        (f"{HEADER}\nm/f,floor,pounds,y/n\n{ROWS}", 2, "looks like units"),
        (f"{HEADER}\n,floor,,\n{ROWS}", 2, "looks like units"),
        (f"{HEADER}\n{CLEAN}", 2, "header again"),
        (f"{CLEAN}{HEADER}\n", 122, "header again"),
        (f"{CLEAN}Total,,,\n", 122, "Total"),
        (f"{CLEAN}male.,1,0.5,no\n", 122, "no state `male.`"),
        (f"{CLEAN}male,#N/A,0.5,no\n", 122, "no state `#N/A`"),
    ],
    ids=["units", "one unit", "two headers", "joined files", "totals", "a full stop", "an error"],
)
def test_a_slip_is_reported_and_changes_nothing(bayes, command, cases, line, word):
    result = bayes(*command, stdin=cases)
    assert (result.status, result.out) == (1, bayes(*command, stdin=CLEAN).out)
    assert f"<stdin>:{line}:" in result.err
    assert word in result.err


@pytest.mark.parametrize(("row", "word"), [("femlae,1,0.5,no", "a slip for `female`"), ("male,n/a,0.5,no", "`n/a`")])
def test_a_doubtful_state_is_kept_with_a_warning(bayes, row, word):
    result = bayes("learn", "-", stdin=f"{CLEAN}{row}\n")
    assert (result.status, word in result.err) == (0, True)


def test_a_rare_state_in_the_first_row_is_a_state(bayes):
    result = bayes("learn", "-", stdin=f"{HEADER}\nother,1,0.5,no\n{ROWS}")
    assert (result.status, "other" in result.out) == (0, True)


@pytest.mark.parametrize(("common", "rare"), [("A", "A*"), ("A", "A."), ("St", "St."), ("f", "f'"), ("good", "good?")])
def test_a_mark_may_make_another_state(fit_naive, common, rare):
    result, states = fit_naive("Grade,Y", *[f"{common},yes", f"{common},no"] * 30, f"{rare},yes")
    assert (result.status, states["Grade"]) == (0, [common, rare])
    assert f"a slip for `{common}`" in result.err


@pytest.mark.parametrize(
    ("lines", "column", "state"),
    [
        (["Name,Y", "Ann,owner", *[f"P{n}x,{('staff', 'guest')[n % 2]}" for n in range(40)]], "Y", "owner"),
        (["Loss,Y", *["none,no", "part,yes"] * 20, "total,yes", "none,yes"], "Loss", "total"),
        (["Smoker,Y", "Smoker,Y", "Smoker,N", "Never,Y", *["Never,N"] * 60], "Smoker", "Smoker"),
        (["Y,Income", *[f"{'Y' if n % 30 else 'N'},{n}.5" for n in range(1500)]], "Y", "Y"),
        (["Y,Income", *[f"{'N' if n % 30 else 'Y'},{n}.5" for n in range(1500)]], "Y", "Y"),
    ],
    ids=["an odd first case", "a total loss", "states named as columns", "often, by numbers", "seldom, by numbers"],
)
def test_an_honest_case_is_kept(fit_naive, lines, column, state):
    result, states = fit_naive(*lines)
    assert (result.status, state in states[column]) == (0, True)


def test_a_row_that_may_be_the_header_again_is_kept_with_a_warning(fit_naive):
    result, _ = fit_naive("Smoker,Y", "Smoker,Y", "Smoker,N", *["Never,N"] * 60)
    assert (result.status, "the same as its header" in result.err) == (0, True)


@pytest.fixture
def fit_naive(bayes):
    def call(*lines):
        result = bayes("fit", "-", "--naive", "Y", stdin="\n".join(lines))
        return result, yaml.load(result.out, yaml.BaseLoader)["variables"]

    return call


@pytest.mark.parametrize("has_value", [True, False])
def test_a_far_cell_is_refused_before_the_sheet_is_loaded_unless_it_is_empty(bayes, folder, has_value):
    book = openpyxl.Workbook()
    for sheet in book.active, book.create_sheet("far"):
        sheet["A1"], sheet["A2"] = "Rain", 100
    sheet["XFD1048576"].number_format = "0.0"
    sheet["XFD1048576"] = "stray" if has_value else None
    book.save(folder / "rain.xlsx")
    command = "predict", "harvest.yaml", "rain.xlsx", "--target", "Crop"
    near, far = bayes(*command), bayes(*command, "--sheet", "far")
    assert (near.status, far.status) == (0, 4 * has_value)
    assert "1,048,576 rows by 16,384 columns" in far.err if has_value else far.out == near.out


def test_words_that_all_differ_are_names_even_in_a_short_table(bayes):
    result = bayes(
        "fit", "-", "--naive", "Play", stdin=as_csv(Day=[f"D{n}" for n in range(14)], Play=["yes", "no"] * 7)
    )
    assert ("Day" in result.out, "names or serial numbers: `Day`" in result.err) == (False, True)


def test_an_error_in_a_workbook_is_no_blank(bayes, folder):
    book = openpyxl.Workbook()
    for row in ["Rain"], [100], ["#DIV/0!"]:
        book.active.append(row)
    book.save(folder / "rain.xlsx")
    command = "predict", "harvest.yaml", "rain.xlsx", "--target", "Crop"
    result = bayes(*command)
    assert (result.status, "row 3: `Rain` is continuous, and `#DIV/0!`" in result.err) == (1, True)
    assert bayes(*command, "--na", "#DIV/0!").status == 0
