"""Reads a table of cases as series, in which a row is a step and so none may be skipped."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

import numpy as np

from bayescli.arrays import Codes
from bayescli.data.dataset import Dataset
from bayescli.data.encoding import Encoder, labels
from bayescli.data.layout import Chunk
from bayescli.data.records import Records
from bayescli.engine.pool import Progress
from bayescli.errors import ImpossibleEvidenceError, InputError, counted
from bayescli.inference.densities import missing_in
from bayescli.inference.tracking.series import Series, ordering, unsorted, widened
from bayescli.model.dynamic import Lagged
from bayescli.model.variables import Variables
from bayescli.spelling import likely_meant

_NUMERAL = re.compile(r"\W*\d")  # the start of a number, a date or a time
_LABELS_COMPARED = 1000  # of the longest series, with that of the shortest
_UNLESS_A_STEP = "delete it; or for a step with nothing observed, put ? in it"


class SeriesReader:
    """Numbers the series that the column `by` tells apart, and the steps of each. Their rows may be mixed."""

    def __init__(self, dataset: Dataset, variables: Variables, by: str | None) -> None:
        self.dataset, self.layout, self.encoder = dataset, dataset.layout, Encoder(dataset.layout, variables)
        self.by = None if by is None else self.layout.find(by)
        self.ids: dict[str, int] = {"": 0} if by is None else {}
        self.lengths = np.zeros(len(self.ids), np.intp)
        self._empty = np.zeros(0, np.intp)  # the lines of the empty rows so far
        self._empty_before = np.zeros(len(self.ids), np.intp)  # for each series, how many of those come before it
        others = [column for column in self.layout.offered if column not in self.encoder.columns.values()]
        if by is None and "series" in [self.layout.columns[column] for column in others]:
            message = f"{self.layout.name} has a column `series`, but all its rows would be taken as one series"
            raise InputError("cases", message, "add --by series, or else --ignore series")

    def chunks(self, progress: Progress) -> Iterator[tuple[Records, Series]]:
        """The rows in the file's order. A faulty one is an error, but only after those before it have been given."""
        with progress("Reading", self.dataset.size) as advance:
            for chunk in self.dataset.chunks(self.encoder.numeric):
                records, rows, faults = self._read(chunk)
                count = int(np.searchsorted(rows.lines, min(faults))) if faults else len(rows.lines)
                if count or not faults:
                    yield records, rows.pick(slice(count))
                if faults:
                    raise faults[min(faults)]
                advance(chunk.size)

    def report(self, say: Callable[..., None]) -> None:
        """Says how many series were read, and warns if the shortest seems to have begun with a mistyped label."""
        if len(names := list(self.ids)) < 2:
            return
        shortest, longest = self.lengths.argmin(), self.lengths.argsort()[-_LABELS_COMPARED:]
        steps = int(self.lengths[shortest])
        meant = likely_meant(names[shortest], [names[each] for each in longest if self.lengths[each] > 2 * steps])
        text = f"{len(names):,} series; the shortest is `{names[shortest]}`, with {counted(steps, 'step')}"
        say(f"{text}. Is that a slip for `{meant}`?" if meant else text, warning=bool(meant))

    def impossible(self, rows: Series, row: int) -> ImpossibleEvidenceError:
        """The error for the first row of a series that has probability 0."""
        series = "" if self.by is None else f" of the series `{list(self.ids)[rows.ids[row]]}`"
        given = ", given those before it" if rows.steps[row] else ""
        message = f"{self.layout.place(rows.lines[row])}: step {rows.steps[row]:,}{series} is impossible{given}"
        return ImpossibleEvidenceError("impossible", message, "correct the row, or the zeros that rule it out")

    def _read(self, chunk: Chunk) -> tuple[Records, Series, dict[int, InputError]]:
        """A chunk's rows, and the first of each kind of fault, by the line from which the rows are of no use."""
        encoded = self.encoder.encode(chunk)
        records, lines, is_first = encoded.records, encoded.records.lines, not self.lengths.any()
        faults = {each.line: InputError.of([self.encoder.describe(each)]) for each in encoded.unknown[:1]}

        def fault(line: int, message: str, remedy: str = _UNLESS_A_STEP) -> InputError:
            return InputError("cases", f"{self.layout.place(line)}: {message}", remedy)

        ids = self._series(records)
        for line in lines[ids < 0][:1]:
            faults[line] = fault(line, "the cell that names this row's series is blank", "fill it in on every row")
            ids = ids[lines < line]
        columns = {Lagged(variable, 0): column for variable, column in encoded.values.items()}
        rows = Series(columns, ids, self._steps(ids), lines[: len(ids)])
        if is_first and all(missing_in(column[:1]).all() for column in columns.values()) and self._has_units(records):
            faults[lines[0]] = fault(lines[0], "this looks like a row of units, which would shift the later steps")
        self._empty = np.append(self._empty, records.empty)
        if len(self._empty):
            counts, starts = np.searchsorted(self._empty, rows.lines), (rows.steps == 0) & (self.by is not None)
            self._empty_before = widened(self._empty_before, len(self.ids))
            self._empty_before[ids[starts]] = counts[starts]
            for row in np.flatnonzero(counts > self._empty_before[ids])[:1]:
                line = self._empty[self._empty_before[ids[row]]]
                faults[lines[row]] = fault(line, "this row is empty, and to skip it would shift the later steps")
        return records, rows, faults

    def _series(self, records: Records) -> Codes:
        """Each row's series, or -1 for a blank. They are numbered as they first appear."""
        if self.by is None:
            return np.zeros(len(records.lines), np.int32)
        codes, names = labels(records.column(self.by), self.layout)
        numbers = np.full(len(names) + 1, -1, np.int32)
        used, firsts = np.unique(codes[codes >= 0], return_index=True)
        for code in used[firsts.argsort()].tolist():
            numbers[code] = self.ids.setdefault(names[code], len(self.ids))
        return numbers.take(codes)

    def _steps(self, ids: Codes) -> Codes:
        """Each row's step, which is the number of rows of its series before it."""
        ids, self.lengths = ids[order := ordering(ids)], widened(self.lengths, len(self.ids))
        starts = np.flatnonzero(np.diff(ids, prepend=ids.dtype.type(-1)) != 0)
        own, counts = ids[starts], np.diff(starts, append=len(ids))
        steps = np.arange(len(ids)) + (self.lengths[own] - starts).repeat(counts)
        self.lengths[own] += counts
        return unsorted(steps, order)

    def _has_units(self, records: Records) -> bool:
        """Whether the first row has no `?` and no number, and has words where the second has a number."""
        if len(records.lines) < 2 or self.layout.kind in ("arrow", "json"):
            return False
        pairs = [(cells.text(0).strip(), cells.text(1)) for cells in records.head(2).every_column()]
        if any(_NUMERAL.match(first) or (first and first in self.layout.blanks) for first, _ in pairs):
            return False
        return any(first and _NUMERAL.match(second) for first, second in pairs)
