"""The columns that chunks of cases are read into and written from."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal

import numpy as np

from bayescli.arrays import Codes, Floats
from bayescli.tuples import NamedTuple


class TypedCell(str):
    """The JSON spelling of a value that its source holds as a number or a truth, so that no decimal mark applies."""

    __slots__ = ()


class Cells(NamedTuple):
    """A column as it was read: for each case, an index into `texts`."""

    codes: Codes
    texts: Sequence[str]

    def where(self, test: Callable[[str], object]) -> Codes:
        """The cases whose text passes a test, which is put to each distinct text once."""
        passing = [code for code, text in enumerate(self.texts) if test(text)]
        return np.flatnonzero(np.isin(self.codes, passing)) if passing else np.zeros(0, np.intp)

    def text(self, case: int) -> str:
        return self.texts[int(self.codes[case])]

    def pick(self, cases: Codes) -> Cells:
        """Some of the cases, with only the texts that they use."""
        used, codes = np.unique(self.codes[cases], return_inverse=True)
        return Cells(codes, [self.texts[code] for code in used.tolist()])


def coded(texts: Iterable[str]) -> Cells:
    """Dictionary encoding, in which the number 1.250 and the text `1.250` stay apart."""
    seen: dict[tuple[type, str], int] = {}
    codes = [seen.setdefault((type(text), text), len(seen)) for text in texts]
    return Cells(np.array(codes, np.int32), [text for _, text in seen])


def cell_text(value: object) -> str:
    """A value of JSON or of a workbook as a cell: text as it is, and a number or a truth as `TypedCell`."""
    if isinstance(value, bool):
        return TypedCell("true" if value else "false")
    if isinstance(value, int | float):
        return TypedCell(repr(value).removesuffix(".0"))
    if value is None:
        return ""
    return value if isinstance(value, str) else str(value)


class States(NamedTuple):
    """For each case, an index into `names`, or -1 for a blank."""

    codes: Codes
    names: Sequence[str]


class Results(NamedTuple):
    """Computed numbers, good to twelve digits. Those in `tiny`, by case, lie below the range of a double."""

    values: Floats
    tiny: Mapping[int, Decimal]


Column = Cells | States | Results | Floats  # among floats, NaN is a blank
