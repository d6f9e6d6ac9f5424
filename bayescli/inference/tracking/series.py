"""The rows of series as columns, each row a step."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np

from bayescli.arrays import Array, Bools, Codes, Indices, distinct
from bayescli.inference.densities import missing_in
from bayescli.model.dynamic import Dynamic, Lagged
from bayescli.tuples import NamedTuple

FORECAST = 2**62  # the line of a row that is past the end of the file


class Series(NamedTuple):
    """Rows of one or more series. They are *in order* if each series' rows are together, and the series ascend."""

    columns: Mapping[Lagged, Array]  # states with -1 for a blank, or numbers with NaN
    ids: Codes  # of each row's series, counting from 0
    steps: Codes
    lines: Codes

    def pick(self, rows: Codes | Bools | slice) -> Series:
        columns = {source: column[rows] for source, column in self.columns.items()}
        return Series(columns, self.ids[rows], self.steps[rows], self.lines[rows])

    def earliest(self, rows: Bools) -> int:
        """The one of these rows that comes first in the file."""
        indices = np.flatnonzero(rows)
        return int(indices[self.lines[indices].argmin()])

    def with_past(self, template: Dynamic) -> Series:
        """Rows that are in order, with lagged copies of their columns, which are blank before a series starts.

        A static variable's value is carried down into its later blanks. Its lagged copy shows whether it changes.
        """
        columns = dict(self.columns)
        for source in columns.keys() & {Lagged(variable, 0) for variable in template.static}:
            is_own = ~missing_in(columns[source]) | (np.diff(self.ids, prepend=-1) != 0)
            columns[source] = columns[source][np.flatnonzero(is_own)[is_own.cumsum() - 1]]
        for variable, lag in [*template.past, *(Lagged(variable, 1) for variable in template.static)]:
            if (column := columns.get(Lagged(variable, 0))) is not None:
                columns[Lagged(variable, lag)] = shifted = np.roll(column, lag)
                shifted[self.steps < lag] = np.nan if column.dtype.kind == "f" else -1
        return self._replace(columns=columns)

    def contradictions(self, static: Collection[int]) -> Bools:
        """The rows in which a static variable differs from what the rows before gave it."""
        found = np.zeros(len(self.ids), bool)
        for variable in static:
            if (last := self.columns.get(Lagged(variable, 1))) is not None:
                found |= ~missing_in(last) & (np.abs(self.columns[Lagged(variable, 0)] - last) > 1e-9 * np.abs(last))
        return found


def joined(parts: Sequence[Series]) -> Series:
    """The rows of each part in turn, with the columns of the last."""
    columns = {source: side_by_side([part.columns[source] for part in parts]) for source in parts[-1].columns}
    return Series(columns, *map(side_by_side, zip(*(part[1:] for part in parts), strict=True)))


def side_by_side(parts: Sequence[Array]) -> Array:
    """Concatenation along the last axis, which does not copy a lone part."""
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)


def ordering(ids: Codes) -> Indices | slice:
    """The indices that put the rows of these series in order."""
    return ids.argsort(kind="stable") if (ids[1:] < ids[:-1]).any() else slice(None)


def unsorted(values: Array, order: Indices | slice) -> Array:
    """Undoes an ordering of the last axis."""
    if isinstance(order, slice):
        return values
    restored = np.empty_like(values)
    restored[..., order] = values
    return restored


def widened(values: Array, count: int) -> Array:
    """With zeros added to the last axis, to make room for so many series."""
    more = count - values.shape[-1]
    return side_by_side([values, np.zeros((*values.shape[:-1], more), values.dtype)]) if more > 0 else values


def alike(keys: Sequence[Array], count: int) -> Iterator[Indices]:
    """The rows in groups that agree in every key."""
    if varying := [key for key in keys if key.min() < key.max()]:
        kinds = distinct(varying)[1]
        yield from np.split(kinds.argsort(kind="stable"), np.bincount(kinds).cumsum()[:-1])
    else:
        yield np.arange(count)
