"""Cells that are not data become no state, where the states come from the columns."""

import numpy as np
import openpyxl
import pytest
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
        (f"{CLEAN}male.,1,0.5,no\n", 122, "no state `male.`"),
        (f"{CLEAN}male,#N/A,0.5,no\n", 122, "no state `#N/A`"),
    ],
    ids=["units", "one unit", "two headers", "joined files", "a full stop", "an error"],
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
