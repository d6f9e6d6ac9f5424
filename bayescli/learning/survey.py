"""Surveys the columns of a dataset that nothing describes: what each holds, less the cells that are clearly slips."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from functools import partial, reduce

import numpy as np

from bayescli import limits
from bayescli.arrays import Array, Floats
from bayescli.data.columns import Cells
from bayescli.data.dataset import Dataset, map_chunks
from bayescli.data.encoding import is_total, labels
from bayescli.data.layout import Chunk, Layout
from bayescli.data.numerals import loose_numbers, spelling
from bayescli.data.records import parse
from bayescli.engine.pool import Resources
from bayescli.learning.estimator import Say
from bayescli.tuples import NamedTuple

COMMONER = 20  # times, that a state must occur for each time that a text like it does, for that to be a slip
_SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|(DIV/0|VALUE|REF|NUM|NULL|SPILL|CALC)!)")


class Survey(NamedTuple):
    """What a column holds. Neither the order of its cells nor the size of a chunk affects any field but `ends`."""

    texts: Counter[str]  # empty, once there are too many to be states
    numbers: Floats  # the least of the distinct ones: one more than could be states
    counts: Floats  # of each of those
    filled: int  # cells
    numeric: int
    has_fractions: bool
    stray: str  # some cell that is not a number
    ends: tuple[str, ...]  # the cells of the first case and of the last, if there is any case
    headers: int = 0  # rows that repeat the header in every column that was surveyed

    def joined(self, other: Survey) -> Survey:
        texts = self.texts + other.texts
        if len(texts) > limits.FITTED_STATES or texts.total() < self.filled + other.filled:
            texts = Counter()
        return Survey(
            texts,
            *_least(np.append(self.numbers, other.numbers), np.append(self.counts, other.counts)),
            self.filled + other.filled,
            self.numeric + other.numeric,
            self.has_fractions or other.has_fractions,
            min(self.stray or other.stray, other.stray or self.stray),
            (self.ends or other.ends)[:1] + (other.ends or self.ends)[1:],
            self.headers + other.headers,
        )

    def without(self, words: set[str]) -> Survey:
        """As if the cells with these words were not there."""
        texts = Counter({text: count for text, count in self.texts.items() if text not in words})
        return self._replace(texts=texts, filled=self.filled - self.texts.total() + texts.total())


def survey_columns(dataset: Dataset, indices: Sequence[int], resources: Resources, say: Say) -> list[Survey]:
    """One pass over the dataset, which returns a `Survey` of each column at some indices.

    Slips are left out, so that they become no state. Whoever then encodes the cases reports each by its line.
    """
    chunks = map_chunks("Reading", partial(survey_chunk, dataset.layout, indices), dataset, resources)
    surveys = reduce(lambda some, more: list(map(Survey.joined, some, more)), chunks)
    slips = [_slips(survey, is_first=index == 0) for index, survey in zip(indices, surveys, strict=True)]
    headers: list[Sequence[str]] = []
    if _repeats_header(surveys, names := [dataset.layout.columns[index] for index in indices]):
        say(f"{dataset.layout.name} has its header again among the cases", warning=True)
        headers.append(names)
    elif _opens_with_units(surveys):
        say(f"the first row of {dataset.layout.name} looks like units or a second header, not a case", warning=True)
        headers.append([survey.ends[0] for survey in surveys])
    elif len(surveys) > 1 and surveys[0].headers:
        say(f"a row of {dataset.layout.name} that is the same as its header is taken as a case", warning=True)
    return [survey.without({*own, *cells}) for survey, own, *cells in zip(surveys, slips, *headers, strict=True)]


def _slips(survey: Survey, is_first: bool) -> list[str]:
    """A spreadsheet's errors, a common word with a stray full stop or comma, and the label of a row of totals.

    Other marks can make another state, as in the grade A*, and so can any mark after a short code.
    """

    def is_slip(text: str, count: int) -> bool:
        word = text.strip(".,;")
        is_marred = len(word) > 2 and word[0].isalpha() and survey.texts[word] >= COMMONER * count
        is_label = is_first and count == 1 and text in survey.ends and is_total(text)
        return is_marred or is_label or bool(_SPREADSHEET_ERROR.fullmatch(text))

    return [text for text, count in survey.texts.items() if is_slip(text, count)]


def _repeats_header(surveys: Sequence[Survey], names: Sequence[str]) -> bool:
    """Whether some rows are the header, as where files were joined end to end, and no column's name is a state too."""
    pairs = zip(surveys, names, strict=True)
    is_only_there = all(survey.texts[name] == survey.headers for survey, name in pairs if survey.texts)
    return len(surveys) > 1 and is_only_there and 0 < 2 * surveys[0].headers < surveys[0].filled


def _opens_with_units(surveys: Sequence[Survey]) -> bool:
    """Whether the first row has only words that occur nowhere else, and stands out by more than one rare state.

    That is so if it has the only word in a column of numbers, or the only odd cell in each of two columns.
    """
    heads_numbers, odd = False, 0
    for survey in surveys:
        if text := "".join(survey.ends[:1]):
            if survey.texts[text] > 1 or spelling(text, ".") or spelling(text, ","):
                return False
            heads_numbers |= survey.numeric == survey.filled - 1 >= 3
            odd += survey.filled > COMMONER and list(survey.texts.values()).count(1) == 1
    return (heads_numbers or odd > 1) and len(surveys) > 1


def survey_chunk(layout: Layout, indices: Sequence[int], chunk: Chunk) -> list[Survey]:
    columns = parse(layout, chunk).read(indices)
    headers = _header_rows(columns, [layout.columns[index] for index in indices])
    return [_survey_cells(cells, layout)._replace(headers=headers) for cells in columns]


def _header_rows(columns: Sequence[Cells], names: Sequence[str]) -> int:
    """How many rows have each column's own name in it."""
    cases = np.arange(len(columns[0].codes) if columns else 0)
    for cells, name in zip(columns, names, strict=True):
        if not (own := [code for code, text in enumerate(cells.texts) if text.strip() == name]):
            return 0
        cases = cases[np.isin(cells.codes[cases], own)]
    return len(cases)


def _survey_cells(cells: Cells, layout: Layout) -> Survey:
    # Each distinct text is read once, and counts as often as it occurs.
    counts = np.bincount(cells.codes, minlength=len(cells.texts))
    used = np.flatnonzero(counts)
    distinct, counts = Cells(used, cells.texts), counts[used]
    values, words = loose_numbers(distinct, layout)
    is_number = ~np.isnan(values)
    texts: Counter[str] = Counter()
    if len(used) <= 4 * limits.FITTED_STATES:
        codes, names = labels(distinct, layout)
        texts.update(dict(zip(names, np.bincount(codes + 1, counts)[1:].astype(int).tolist(), strict=False)))
    ends: tuple[str, ...] = ()
    if len(used):
        codes, names = labels(Cells(np.arange(2), [cells.text(0), cells.text(-1)]), layout)
        ends = tuple([names[code] if code >= 0 else "" for code in codes.tolist()])
    return Survey(
        +texts if len(texts) <= limits.FITTED_STATES else Counter(),
        *_least(values[is_number], counts[is_number]),
        filled=int(counts[is_number].sum() + counts[words].sum()),
        numeric=int(counts[is_number].sum()),
        has_fractions=bool((values[is_number] % 1).any()),
        stray=min([cells.texts[code].strip() for code in used[words].tolist()], default=""),
        ends=ends,
    )


def _least(numbers: Floats, counts: Array) -> tuple[Floats, Floats]:
    if not len(numbers):
        return numbers, np.zeros(0)
    distinct, kinds = np.unique(numbers, return_inverse=True)
    return distinct[: limits.FITTED_STATES + 1], np.bincount(kinds, counts)[: limits.FITTED_STATES + 1].astype(float)
