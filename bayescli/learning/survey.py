"""Surveys the columns of a dataset, and makes a variable of each from what its cells hold."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from math import inf

import numpy as np

from bayescli import limits
from bayescli.data.columns import Cells
from bayescli.data.dataset import Dataset, map_chunks
from bayescli.data.encoding import Encoder, is_count_name, is_total, labels
from bayescli.data.layout import Chunk, Layout
from bayescli.data.numerals import loose_numbers
from bayescli.data.records import parse
from bayescli.engine.pool import Resources
from bayescli.errors import BayesError, InputError, LimitError, listing
from bayescli.learning.estimator import Say
from bayescli.model.network import Definition, Partial, Structure
from bayescli.model.variables import BOOLEAN_STATES, TRUTH, Variable, Variables, fold_name
from bayescli.tuples import NamedTuple
from bayescli.validation.draft import check_name

MOST_NUMBERED_STATES = 20
_STRAY_TEXT = 0.05  # the share of cells that may be mistakes in a column of numbers


class Survey(NamedTuple):
    """What a column holds. `texts` is None, and `values` is cut short, once there are too many to be states."""

    texts: Counter[str] | None
    filled: int = 0
    numeric: int = 0
    values: frozenset[float] = frozenset()
    least: float = inf
    most: float = -inf
    total: float = 0.0
    has_fractions: bool = False
    stray: str = ""  # some cell that is not a number

    def joined(self, other: Survey) -> Survey:
        texts = None if self.texts is None or other.texts is None else self.texts + other.texts
        return Survey(
            texts if texts is not None and len(texts) <= limits.FITTED_STATES else None,
            self.filled + other.filled,
            self.numeric + other.numeric,
            self.values if len(self.values) > limits.FITTED_STATES else self.values | other.values,
            min(self.least, other.least),
            max(self.most, other.most),
            self.total + other.total,
            self.has_fractions or other.has_fractions,
            self.stray or other.stray,
        )

    def is_serial(self) -> bool:
        """Whether the cells have the range and the sum of a run of whole numbers, each of which occurs once."""
        is_run = self.most - self.least + 1 == self.filled and 2 * self.total == self.filled * (self.least + self.most)
        return is_run and self.filled > MOST_NUMBERED_STATES and not self.has_fractions


def stateless(given: Definition) -> list[int]:
    """The variables that a structure declares by name alone, and that no table has taken for Boolean."""
    if not isinstance(given, Structure):
        return []
    tables = given.tables if isinstance(given, Partial) else {}
    settled = {member for child in tables for member in (child, *given.parents[child])}
    bare = [v for v, each in enumerate(given.variables) if each.states == BOOLEAN_STATES and not each.description]
    return [variable for variable in bare if variable not in settled]


def _bare_columns(given: Definition, layout: Layout) -> dict[int, int]:
    """The column of each stateless variable that has one."""
    bare = stateless(given)
    columns = Encoder(layout, given.variables).columns if bare else {}
    return {variable: columns[variable] for variable in bare if variable in columns}


def opens_boolean(given: Definition, dataset: Dataset) -> bool:
    """Whether the columns of all stateless variables are Boolean in the first chunk."""
    indices = list(_bare_columns(given, dataset.layout).values())
    opening = _survey_chunk(dataset.layout, indices, next(dataset.chunks())) if indices else []
    return all(survey.texts and not _not_boolean(survey) for survey in opening)


def with_states(given: Definition, dataset: Dataset, resources: Resources, say: Say) -> Definition:
    """The structure, in which each variable declared by name alone has the states of its column, unless Boolean."""
    variables, columns = list(given.variables), _bare_columns(given, dataset.layout)
    if not columns:
        return given
    surveys = survey_columns(dataset, list(columns.values()), resources)
    for variable, survey in zip(columns, surveys, strict=True):
        others = _not_boolean(survey)
        if not others or (others < survey.filled and others <= max(1, _STRAY_TEXT * survey.filled)):
            continue  # a few other cells are mistakes, and will be reported
        found = variable_for(variables[variable].name, survey, False, True, say)
        refuse_identifiers(found, survey)
        variables[variable] = variables[variable].replace(domain=found.domain)
        what = (
            f"has the states {listing(found.states)}"
            if found.states
            else "is continuous; `bins` would make it discrete"
        )
        is_doubtful = others < survey.filled / 2 and survey.numeric < survey.filled
        say(f"going by its column, `{found.name}` {what}", warning=is_doubtful)
    return given if variables == list(given.variables) else given.replace(variables=Variables(variables))


def _not_boolean(survey: Survey) -> int:
    """How many of a column's cells are neither true nor false."""
    truths = (count for text, count in (survey.texts or {}).items() if re.sub(r"[.,]0+$", "", text.lower()) in TRUTH)
    return survey.filled - sum(truths)


def column_variables(
    dataset: Dataset,
    asked: Sequence[int],
    over: Sequence[str] | None,
    resources: Resources,
    say: Say,
    label: int | None = None,
) -> dict[int, tuple[Variable, Survey]]:
    """By index, the variable of each column in `asked` and `over`; without `over`, of every other that can be one.

    The column at `label` is a class, so it has states even if it holds numbers.
    """
    layout, found = dataset.layout, {}
    indices = list(dict.fromkeys([*asked, *(layout.offered if over is None else map(layout.find, over))]))
    for index, survey in zip(indices, survey_columns(dataset, indices, resources), strict=True):
        name, is_asked = layout.columns[index], index in asked or over is not None
        if not is_asked and layout.weight is None and is_count_name(name) and survey.numeric:
            continue  # the encoder then asks whether it holds weights
        try:
            variable = variable_for(name, survey, index == label, is_asked, say)
            if not is_asked and layout.weight is None:
                refuse_identifiers(variable, survey)
            found[index] = variable, survey
        except BayesError as error:
            if is_asked:
                raise
            say(f"left out: {error.diagnostics[0].message}", warning=True)
    return found


def survey_columns(dataset: Dataset, indices: list[int], resources: Resources) -> list[Survey]:
    """One pass over the dataset, which returns a `Survey` of each column at some indices."""
    surveys = [Survey(Counter())] * len(indices)
    for found in map_chunks("Reading", partial(_survey_chunk, dataset.layout, indices), dataset, resources):
        surveys = list(map(Survey.joined, surveys, found))
    if 0 in indices and (texts := surveys[indices.index(0)].texts):
        for text in [text for text, count in texts.items() if count == 1 and is_total(text)]:
            del texts[text]  # it labels a row of totals, which the encoder will report
    return surveys


def _survey_chunk(layout: Layout, indices: list[int], chunk: Chunk) -> list[Survey]:
    return [_survey_cells(cells, layout) for cells in parse(layout, chunk).read(indices)]


def _survey_cells(cells: Cells, layout: Layout) -> Survey:
    # Each distinct text is read once, and counts as often as it occurs.
    counts = np.bincount(cells.codes, minlength=len(cells.texts))
    used = np.flatnonzero(counts)
    cells, counts = Cells(used, cells.texts), counts[used]
    values, wrong = loose_numbers(cells, layout)
    is_number = ~np.isnan(values)
    numeric, values = int(counts[is_number].sum()), values[is_number]
    texts: Counter[str] | None = None
    if len(used) <= 4 * limits.FITTED_STATES:
        codes, names = labels(cells, layout)
        texts = +Counter(dict(zip(names, np.bincount(codes + 1, counts)[1:].tolist(), strict=False)))
    return Survey(
        texts,
        filled=numeric + int(counts[wrong].sum()),
        numeric=numeric,
        values=frozenset(values[: 4 * limits.FITTED_STATES].tolist()),
        least=float(values.min(initial=inf)),
        most=float(values.max(initial=-inf)),
        total=float(counts[is_number] @ values),
        has_fractions=bool((values % 1).any()),
        stray=cells.text(wrong[0]).strip() if len(wrong) else "",
    )


def variable_for(name: str, survey: Survey, is_class: bool, is_asked: bool, say: Say) -> Variable:
    """The variable for a column: continuous if it holds measurements, or else with its values as states."""
    check_name(name)
    if not survey.filled:
        raise InputError("cases", f"the column `{name}` has no values", "fill it in, or choose another")
    is_measured = survey.has_fractions or len(survey.values) > MOST_NUMBERED_STATES
    if is_measured and not is_class and survey.filled - survey.numeric <= max(1, _STRAY_TEXT * survey.filled):
        return Variable(name, ())
    if survey.texts is None:
        message = f"`{name}` has more different values than the limit of {limits.FITTED_STATES:,} states{_why(survey)}"
        raise LimitError("cases", message, "group its values, or choose another column")
    states = _numbers(survey.texts) if survey.numeric == survey.filled else _words(name, survey.texts, say)
    if is_asked and survey.has_fractions and len(states) > MOST_NUMBERED_STATES:
        raise _too_many(name, len(states), survey)
    try:
        for state in states:
            check_name(state)
    except InputError as error:
        raise InputError("cases", f"in `{name}`, {error.diagnostics[0].message}", "correct that cell") from None
    if is_measured and survey.stray and (is_asked or not _are_names(states, survey)):
        say(
            f"`{name}` is taken as {len(states):,} states, since many of its cells, such as `{survey.stray}`, are text",
            warning=True,
        )
    return Variable(name, BOOLEAN_STATES if [state.lower() for state in states] == ["false", "true"] else tuple(states))


def refuse_identifiers(variable: Variable, survey: Survey) -> None:
    """Refuses names, remarks and serial numbers, which tell cases apart and say nothing of a new one."""
    if survey.is_serial():
        raise InputError("cases", f"`{variable.name}` numbers the cases", "choose another column")
    if _are_names(variable.states, survey):
        raise _too_many(variable.name, len(variable.states), survey)


def _are_names(states: Sequence[str], survey: Survey) -> bool:
    return len(states) > max(MOST_NUMBERED_STATES, survey.filled / 2)


def _too_many(name: str, states: int, survey: Survey) -> InputError:
    message = f"`{name}` has {states:,} different values in {survey.filled:,} cells, too many to be states"
    return InputError("cases", message + _why(survey), "group its values, or choose another column")


def _why(survey: Survey) -> str:
    return f", and `{survey.stray}` is not a plain number" if survey.stray else ""


def _numbers(texts: Counter[str]) -> list[str]:
    """Numbered states, in order of value. They keep their spellings, as 3.1 and 3.10 must; but 9.0 beside 10 is 9."""
    whole = [re.fullmatch(r"(-?\d+)(?:[.,]0{1,2})?", text) for text in texts]
    states = {match[1] for match in whole if match} if all(whole) else set(texts)

    def value(text: str) -> float:
        try:
            return float(text.replace(",", "."))
        except ValueError:
            return inf

    if len(set(map(value, states))) == len(states):  # then a cell finds its state by value, whatever its decimal mark
        states = {re.sub(r",(?!\d{3}$)", ".", state) for state in states}
    return sorted(sorted(states), key=value)


def _words(name: str, texts: Counter[str], say: Say) -> list[str]:
    """A column's states, in order. A word in another letter case is the same; a short code, such as Aa, may not be."""
    alike: dict[str, list[str]] = {}
    for text in sorted(texts, key=lambda text: (-texts[text], text)):
        alike.setdefault(fold_name(text), []).append(text)
    states = []
    for folded, spellings in sorted(alike.items()):
        same = len(folded) > 2 or folded in ("no", "on")
        states += spellings[:1] if same else sorted(spellings)
        if len(spellings) > 1:
            taken = "one state" if same else "different states"
            say(f"`{name}`: {listing(f'`{text}`' for text in spellings)} are taken as {taken}")
    return states
