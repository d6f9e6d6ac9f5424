"""Encodes the cells of a table as the values of variables: states, numbers, weights and missing values."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from functools import lru_cache

import numpy as np

from bayescli.arrays import Array, Codes, Floats
from bayescli.data.columns import Cells, States, TypedCell
from bayescli.data.layout import Chunk, Layout
from bayescli.data.numerals import given_mark, loose_numbers, read_numbers, shown_mark, spelling
from bayescli.data.records import Records, parse
from bayescli.errors import Diagnostic, InputError, counted, listing
from bayescli.model.variables import Binned, Variable, Variables
from bayescli.spelling import likely_meant
from bayescli.spreadsheet import from_text
from bayescli.tuples import NamedTuple

UNOBSERVED = -1
_UNKNOWN = -2
_TOTALS = -1  # in place of a variable
_MOST_COMPARED = 50  # columns that name no variable, in the search for slips
_TOTAL = re.compile(r"(?i)(?:grand |sub-?)?totals?:?")


class Unknown(NamedTuple):
    """A cell that is not a state of its variable, or not a number; or the label of a row of totals."""

    line: int
    variable: int
    text: str


class Encoded(NamedTuple):
    """A chunk's cases. `values` has by variable its states, with -1 where missing; or its numbers, with NaN.

    An unknown cell is left missing, and listed.
    """

    values: dict[int, Array]
    weights: Floats
    records: Records
    unknown: list[Unknown]  # that fail their cases, in order of line
    blanked: list[Unknown]  # that are only taken as blank


def is_total(text: str) -> bool:
    """Whether a cell is a label such as `Total` or `Subtotal:`."""
    return bool(_TOTAL.fullmatch(text.strip()))


def is_count_name(column: str) -> bool:
    """Whether a column is named as if it said how many cases each row stands for."""
    return column.lower() in ("count", "counts", "n", "freq", "frequency")


class Encoder:
    """Matches a table's columns to variables, and encodes its chunks. It can be pickled, and threads may share it.

    With `weighted`, a column that looks like counts may not go unused, since each row would then count once.
    With `blank_unknown`, a state that a variable lacks is a blank and no fault.
    """

    def __init__(
        self, layout: Layout, variables: Variables, weighted: bool = False, blank_unknown: bool = False
    ) -> None:
        self.layout, self.variables, self._blank_unknown = layout, variables, blank_unknown
        self.columns = _match_columns(layout, variables)  # for each variable that has a column, its index
        used = set(self.columns.values())
        self._unmatched = [index for index in layout.offered if index not in used]
        self._weight = layout.weight
        self._counts = []
        if weighted and self._weight is None:
            self._counts = [index for index in self._unmatched if is_count_name(layout.columns[index])]
        # The columns of numbers, which share one decimal mark.
        self.numeric = [index for variable, index in self.columns.items() if _takes_numbers(variables[variable])]
        # Those that Arrow holds as doubles need not go by way of text.
        self._doubles = set()
        if layout.schema is not None and not layout.options.na:
            self._doubles = {index for index in self.numeric if layout.schema.field(index).type == "double"}
        if self._weight is not None:
            self.numeric.append(self._weight)

    def encode(self, chunk: Chunk) -> Encoded:
        """A chunk's cases as states and numbers."""
        records, values = parse(self.layout, chunk), {}
        records.read(index for index in self.columns.values() if index not in self._doubles)
        unknown: list[Unknown] = []
        blanked: list[Unknown] = []
        for variable, column in self.columns.items():
            values[variable], wrong = self._values(self.variables[variable], records, column, chunk.decimal_mark)
            found = blanked if self._blank_unknown and self.variables.sizes[variable] else unknown
            found += [Unknown(int(records.lines[case]), variable, records.column(column).text(case)) for case in wrong]
        if totals := {each.line: each for each in self._totals(records, values)}:
            unknown = [*totals.values(), *(each for each in unknown if each.line not in totals)]
            blanked = [each for each in blanked if each.line not in totals]
        return Encoded(values, self._weights(records, chunk.decimal_mark), records, sorted(unknown), blanked)

    def _values(self, variable: Variable, records: Records, column: int, mark: str) -> tuple[Array, Codes]:
        """A column as a variable's states or numbers, and the cases that hold something else."""
        if not _takes_numbers(variable):
            return _states(records.column(column), variable, self.layout)
        if column in self._doubles:
            from bayescli.data.arrow import doubles

            numbers, words = doubles(records.data, column)
        else:
            numbers, words = read_numbers(records.column(column), records.lines, self.layout, mark)
        if not isinstance(variable.domain, Binned):
            return numbers, words
        codes = bin_codes(variable.domain, numbers)
        wrong = np.flatnonzero((codes == UNOBSERVED) & ~np.isnan(numbers))
        if len(words):  # which may be the names of bins
            codes[words], unnamed = _states(records.column(column).pick(words), variable, self.layout)
            wrong = np.append(wrong, words[unnamed])
        return codes, wrong

    def _totals(self, records: Records, values: dict[int, Array]) -> Iterator[Unknown]:
        """Rows that start with a word such as Total, and in which no variable has a state."""
        if self.layout.kind not in ("delimited", "workbook"):
            return
        first = records.column(0)
        if "total" not in "".join(first.texts).lower():
            return
        discrete = [column for variable, column in values.items() if not self.variables[variable].continuous]
        for case in first.where(is_total).tolist():
            if all(column[case] == UNOBSERVED for column in discrete):
                yield Unknown(int(records.lines[case]), _TOTALS, first.text(case))

    def _weights(self, records: Records, mark: str) -> Floats:
        """How many cases each row stands for: the weight column, or else 1."""
        layout = self.layout
        for index in self._counts:
            if not np.isnan(loose_numbers(records.column(index), layout)[0]).all():
                name = layout.columns[index]
                message = f"the column `{name}` of {layout.name} looks like counts, but each row would count once"
                remedy = f"add --weight {name} if it says how many cases a row stands for, or else --ignore {name}"
                raise InputError("cases", message, remedy)
        if self._weight is None:
            return np.ones(len(records.lines))
        cells = records.column(self._weight)
        weights, _ = read_numbers(cells, records.lines, layout, mark)
        for case in np.flatnonzero(~((weights >= 0) & (weights <= 1e15))).tolist():
            text = cells.text(case).strip()
            message = f"{layout.place(records.lines[case])}: the weight is {f'`{text}`' if text else 'blank'}"
            raise InputError("number", message, "write how many cases the row stands for, from 0 to 1e15")
        return weights

    def describe(self, unknown: Unknown) -> Diagnostic:
        """The message for an unknown cell, with its line and a remedy."""
        text, place = unknown.text.strip()[:200], self.layout.place(unknown.line)
        if unknown.variable == _TOTALS:
            message = f"{place}: `{text}` starts a row of totals, which is not a case"
            return Diagnostic("totals", message, "delete the row; or if it is a case, reword that cell")
        variable = self.variables[unknown.variable]
        if isinstance(variable.domain, Binned):
            remedy = f"write {variable.domain.extent()}, or one of {listing(variable.states)}"
            return Diagnostic("unknown-state", f"{place}: `{text}` is in no bin of `{variable.name}`", remedy)
        if not variable.continuous:
            remedy = variable.domain.names.remedy(text, "states")
            return Diagnostic("unknown-state", f"{place}: `{variable.name}` has no state `{text}`", remedy)
        decimal = self.layout.options.decimal
        number = f"a number with a decimal {decimal}" if decimal else "a number"
        message = f"{place}: `{variable.name}` is continuous, and `{text}` is not {number}"
        return Diagnostic("number", message, "write a number; or if this stands for a blank, name it with --na")

    def note(self, series: int | None = None) -> str:
        """One line on which columns are used, and which are not. `series` is one that tells series apart."""
        layout, used = self.layout, {*self.columns.values(), self._weight, series}
        names = listing(layout.columns[index] for index in sorted(self.columns.values()))
        parts = [f"Columns used: {names or 'none'}."]
        if self._weight is not None:
            parts.append(f"Weights: {layout.columns[self._weight]}.")
        if unused := [name for index, name in enumerate(layout.columns) if name and index not in used]:
            parts.append(f"Not used: {listing(unused)}.")
        parts += [f"Is `{column}` meant to be `{name}`?" for column, name in self._near_misses()]
        if layout.titles:
            parts.append(f"Skipped {counted(layout.titles, 'line')} above the header.")
        return " ".join(parts)

    def _near_misses(self) -> Iterator[tuple[str, str]]:
        """Columns that name no variable, each with a variable that has no column and is spelt much the same."""
        absent = [variable.name for index, variable in enumerate(self.variables) if index not in self.columns]
        for index in self._unmatched[:_MOST_COMPARED]:
            if name := likely_meant(self.layout.columns[index], absent):
                yield self.layout.columns[index], name


def passed_over(skipped: int, blanked: int) -> Iterator[str]:
    """Notes on the empty rows and comments that were skipped, and on the unknown states that were taken as blank."""
    if skipped:
        rows = "1 empty row or comment" if skipped == 1 else f"{skipped:,} empty rows or comments"
        yield f"Skipped {rows}. For a case with nothing observed, put ? in a cell."
    if blanked:
        yield f"Took {counted(blanked, 'cell')} with a state that the model lacks as blank."


def _match_columns(layout: Layout, variables: Variables) -> dict[int, int]:
    """For each variable that has a column, that column's index."""
    indices: dict[int, int] = {}
    for index in layout.offered:
        column = layout.columns[index]
        variable = variables.names.find(column)
        # Beside a column that is spelt exactly as the variable is, one in another letter case is some other column.
        if variable is None or (column != variables[variable].name and variables[variable].name in layout.columns):
            continue
        if indices.setdefault(variable, index) != index:
            both = f"`{layout.columns[indices[variable]]}` and `{column}`"
            message = f"in {layout.name}, {both} could both be the column of `{variables[variable].name}`"
            raise InputError("repeated", message, "rename one of them, or leave it out with --ignore")
    return indices


def labels(cells: Cells, layout: Layout) -> States:
    """Encodes a column that no variable describes: its distinct values with no padding, and -1 for a blank."""
    indices: dict[str, int] = {}
    texts = [from_text(text.strip()) for text in cells.texts]
    blanks = layout.blanks
    table = [
        UNOBSERVED if text in blanks or _is_given_blank(text, layout) else indices.setdefault(text, len(indices))
        for text in texts
    ]
    return States(np.array(table, np.int32).take(cells.codes), list(indices))


def _takes_numbers(variable: Variable) -> bool:
    return variable.continuous or isinstance(variable.domain, Binned)


def bin_codes(domain: Binned, numbers: Floats) -> Array:
    """The bin of each number, with -1 for one that is missing or outside them all."""
    codes = np.full(len(numbers), UNOBSERVED, np.int8 if len(domain.states) < 128 else np.int32)
    for state in reversed(domain.search_order()):
        low, high = domain.spans[state]
        codes[(low <= numbers) & (numbers <= high)] = state
    return codes


def _states(cells: Cells, variable: Variable, layout: Layout) -> tuple[Codes, Codes]:
    """A column as the indices of states, and the cases that hold something else."""
    # Nearly every cell spells a state exactly, which settles it unless it could be a blank or have an apostrophe.
    exact = {} if layout.options.na else variable.domain.names.exact
    table = [exact[t] if t in exact and t[0] != "'" else _state(variable, t, layout) for t in cells.texts]
    kind = np.int8 if len(variable.states) < 128 else np.int32
    codes: Array = np.array(table, kind).take(cells.codes)
    wrong = np.flatnonzero(codes == _UNKNOWN) if _UNKNOWN in table else np.zeros(0, np.intp)
    codes[wrong] = UNOBSERVED
    return codes, wrong


def _state(variable: Variable, text: str, layout: Layout) -> int:
    """The index of the state that a cell names, `UNOBSERVED` for a blank, or `_UNKNOWN`.

    A state spelt exactly comes before a blank, and a blank before a looser match: `NA` is not the state `Na`.
    """
    bare = text.strip()
    if layout.options.na and _is_given_blank(bare, layout):
        return UNOBSERVED
    # Only delimited text is written with protective apostrophes. Quotes that follow padding are still in the cell.
    forms = from_text(text) if layout.separator else text, text, from_text(bare), bare, bare.strip('"')
    exact = variable.domain.names.exact
    for form in forms:
        if form in exact:
            return exact[form]
    if forms[-1] in layout.blanks:
        return UNOBSERVED
    for form in forms:
        if (state := variable.find_state(form)) is not None:
            return state
    numbered = _numbered_states(variable)
    states = {numbered[value] for value in _values(text, layout) if value in numbered}
    return states.pop() if len(states) == 1 else _UNKNOWN


def _is_given_blank(text: str, layout: Layout) -> bool:
    """Whether the user has named this text as a blank, or this number: -999.0 for -999."""
    return any(text == blank or _values(text, layout) & _values(blank, layout) for blank in layout.options.na)


def _values(text: str, layout: Layout) -> set[Decimal]:
    """What a cell could be as a number, judged by itself."""
    marks = "." if isinstance(text, TypedCell) else given_mark(layout) or shown_mark(text, layout) or ".,"
    return {value for mark in marks if (value := _value(text, mark)) is not None}


def _value(text: str, mark: str) -> Decimal | None:
    with suppress(InvalidOperation):  # an exponent of twenty digits
        return Decimal(spelt) if (spelt := spelling(text, mark)) else None
    return None


@lru_cache(maxsize=4096)
def _numbered_states(variable: Variable) -> dict[Decimal, int]:
    """States by their value, so that `1.0` finds `1`. Two states of one value can be told apart only by spelling."""
    found: dict[Decimal, int] = {}
    for state, name in enumerate(variable.states):
        if (value := _value(name, ".")) is not None:
            found[value] = _UNKNOWN if value in found else state
    if (true := variable.true_state) is not None:
        found |= {Decimal(1): true, Decimal(0): 1 - true}
    return found
