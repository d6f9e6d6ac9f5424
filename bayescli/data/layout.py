"""What is settled once for a whole table of cases, and the chunks that it is then read in."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Any, Literal

from bayescli.errors import InputError, suggest
from bayescli.model.names import Names
from bayescli.tuples import NamedTuple

Kind = Literal["delimited", "json", "workbook", "arrow"]
Blocks = Iterator[bytes]  # of UTF-8 text; an empty block says that a pipe has paused

_BLANKS = frozenset(["", "?", "NA", "na", "NaN", "nan", "NAN"])


class ReadOptions(NamedTuple):
    """What a user may say about a table that the table does not say itself."""

    decimal: Literal["point", "comma"] | None = None
    na: Sequence[str] = ()  # further spellings of a blank
    sheet: str | None = None  # of a workbook
    weight: str | None = None  # the column that says how many cases each row stands for
    ignore: Sequence[str] = ()  # columns that are not read, whatever their names
    patience: float = 0.02  # seconds to wait for a pipe, before the cases so far are passed on


class Layout(NamedTuple):
    """All that a worker needs to parse any chunk of a table."""

    name: str  # of the file, for messages
    kind: Kind
    columns: tuple[str, ...]  # a column with no heading has the name ""
    options: ReadOptions
    separator: str = ""  # of delimited text
    titles: int = 0  # the lines above the header that hold anything
    schema: Any = None  # of Arrow data
    typed: Collection[int] = ()  # the columns that Arrow holds as numbers or truths, or a workbook as numbers

    def place(self, line: int) -> str:
        return f"{self.name}:{line}" if self.kind in ("delimited", "json") else f"{self.name}: row {line}"

    def find(self, column: str) -> int:
        """The index of a column that the user has named."""
        if (index := Names(self.columns).find(column)) is None:
            remedy = suggest(column, self.columns, "columns")
            raise InputError("cases", f"{self.name} has no column `{column}`", remedy)
        return index

    @property
    def weight(self) -> int | None:
        return None if self.options.weight is None else self.find(self.options.weight)

    @property
    def offered(self) -> list[int]:
        """The indices of the columns that may be variables: those with a name, unless ignored or the weight."""
        withheld = {self.weight}
        for text in self.options.ignore:
            names = [text] if text in self.columns else text.split(",")
            withheld.update(self.find(name.strip()) for name in names)
        return [index for index, name in enumerate(self.columns) if name and index not in withheld]

    @property
    def blanks(self) -> frozenset[str]:
        return _BLANKS.union(self.options.na)

    def refuse_taken(self, results: Sequence[str]) -> None:
        """Refuses to add columns of results that the table has already."""
        if taken := next((column for column in results if column in self.columns), None):
            message = f"{self.name} already has a column `{taken}`"
            raise InputError("repeated", message, "rename the earlier results, or leave them out")

    def refuse_repeats(self) -> None:
        for column, count in Counter(self.columns).items():
            if column and count > 1:
                raise InputError("repeated", f"{self.name} has {count} columns named `{column}`", "rename all but one")


class Chunk(NamedTuple):
    """Some whole records of a table, not yet parsed."""

    data: Any  # bytes of text, rows of a workbook, or a record batch; there may be no records in it
    line: int  # its first; where there are no lines, rows count as lines
    size: int  # its share of the table's size
    pauses: bool = False  # whether the pipe has nothing more for now
    decimal_mark: str = ""  # the whole table's; none while no number has had one
