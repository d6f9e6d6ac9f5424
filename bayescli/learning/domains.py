"""Makes a variable of a column, from its survey: continuous if it holds measurements, and otherwise with states."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from math import inf

from bayescli import limits
from bayescli.data.dataset import Dataset
from bayescli.data.encoding import Encoder, is_count_name, is_total
from bayescli.engine.pool import Resources
from bayescli.errors import BayesError, InputError, LimitError, listing
from bayescli.learning.estimator import Say
from bayescli.learning.survey import COMMONER, Survey, survey_chunk, survey_columns
from bayescli.model.names import fold_name
from bayescli.model.network import Definition, Partial, Structure
from bayescli.model.variables import BOOLEAN_STATES, TRUTH, Variable, Variables
from bayescli.spelling import likely_meant
from bayescli.validation.draft import check_name

MOST_NUMBERED_STATES = 20
_FEWEST_NAMES = 8  # cells, from which a column whose words all differ holds names
_STRAY_TEXT = 0.05  # the share of cells that may be mistakes in a column of numbers or of truths


def stateless(given: Definition) -> list[int]:
    """The variables that a structure declares by name alone, and that no table has taken for Boolean."""
    if not isinstance(given, Structure):
        return []
    tables = given.tables if isinstance(given, Partial) else {}
    settled = {member for child in tables for member in (child, *given.parents[child])}
    bare = [v for v, each in enumerate(given.variables) if each.states == BOOLEAN_STATES and not each.description]
    return [variable for variable in bare if variable not in settled]


def _bare_columns(given: Definition, dataset: Dataset) -> dict[int, int]:
    """The column of each stateless variable that has one."""
    bare = stateless(given)
    columns = Encoder(dataset.layout, given.variables).columns if bare else {}
    return {variable: columns[variable] for variable in bare if variable in columns}


def opens_boolean(given: Definition, dataset: Dataset) -> bool:
    """Whether there are stateless variables, and their columns are all Boolean in the first chunk."""
    indices = list(_bare_columns(given, dataset).values())
    return bool(indices) and not any(map(_not_boolean, survey_chunk(dataset.layout, indices, next(dataset.chunks()))))


def with_states(given: Definition, dataset: Dataset, resources: Resources, say: Say) -> Definition:
    """The structure, in which each variable declared by name alone has the states of its column, unless Boolean."""
    variables, columns = list(given.variables), _bare_columns(given, dataset)
    surveys = survey_columns(dataset, list(columns.values()), resources, say) if columns else []
    for variable, survey in zip(columns, surveys, strict=True):
        others, name = _not_boolean(survey), variables[variable].name
        if not others or (others < survey.filled and _are_strays(others, survey)):
            continue  # a few other cells are mistakes, and will be reported
        if _tells_cases_apart(survey):
            raise InputError("cases", f"the column `{name}` holds names or serial numbers", "choose another column")
        found = _variable(name, survey, say)
        variables[variable] = variables[variable].replace(domain=found.domain)
        what = f"has the states {listing(found.states)}"
        if found.continuous:
            what = "is continuous; `bins` would make it discrete"
        is_doubtful = others < survey.filled / 2 and survey.numeric < survey.filled
        say(f"going by its column, `{name}` {what}", warning=is_doubtful)
    return given if variables == list(given.variables) else given.replace(variables=Variables(variables))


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
    layout, found, identifiers = dataset.layout, {}, []
    indices = list(dict.fromkeys([*asked, *(layout.offered if over is None else map(layout.find, over))]))
    for index, survey in zip(indices, survey_columns(dataset, indices, resources, say), strict=True):
        name, is_asked = layout.columns[index], index in asked or over is not None
        if not is_asked and layout.weight is None:
            if is_count_name(name) and survey.numeric:
                continue  # the encoder then asks whether it holds weights
            if _tells_cases_apart(survey):
                is_amount = re.match(r"\W{0,2}\d", survey.stray)  # as 3 kg or $12
                identifiers.append(f"`{name}`" + (f" (`{survey.stray}` is not a plain number)" if is_amount else ""))
                continue
        try:
            found[index] = _variable(name, survey, say, is_class=index == label), survey
        except BayesError as error:
            if is_asked:
                raise
            say(f"left out: {error.diagnostics[0].message}", warning=True)
    if identifiers:
        say(f"left out, as names or serial numbers: {listing(identifiers)}", warning=True)
    return found


def _not_boolean(survey: Survey) -> int:
    """How many of a column's cells are neither true nor false."""
    truths = (count for text, count in survey.texts.items() if re.sub(r"[.,]0+$", "", text.lower()) in TRUTH)
    return survey.filled - sum(truths)


def _are_strays(count: int, survey: Survey) -> bool:
    return count <= max(1, _STRAY_TEXT * survey.filled)


def _tells_cases_apart(survey: Survey) -> bool:
    """Whether a column holds names, remarks or serial numbers, which say nothing of a new case.

    Serial numbers are whole and all different, though so close that measurements would have met ten times over.
    """
    if _are_strays(survey.filled - survey.numeric, survey) and survey.numeric:
        count, span = len(survey.numbers), survey.numbers[-1] - survey.numbers[0]
        are_different = not survey.has_fractions and survey.counts.max() == 1
        return bool(are_different and count > MOST_NUMBERED_STATES and count**2 > 20 * span)
    if survey.has_fractions and 2 * survey.numeric > survey.filled:
        return False  # measurements, among too much text
    kinds = len(survey.texts) or survey.filled
    return kinds > max(MOST_NUMBERED_STATES, survey.filled / 2) or kinds == survey.filled >= _FEWEST_NAMES


def _variable(name: str, survey: Survey, say: Say, is_class: bool = False) -> Variable:
    check_name(name)
    if not survey.filled:
        raise InputError("cases", f"the column `{name}` has no values", "fill it in, or choose another")
    words = survey.filled - survey.numeric
    is_measured = survey.has_fractions or len(survey.numbers) > MOST_NUMBERED_STATES
    if is_measured and not is_class and _are_strays(words, survey):
        return Variable(name, ())
    why = f", and `{survey.stray}` is not a plain number" if words and survey.numeric else ""
    if not survey.texts:
        message = f"`{name}` has more different values than the limit of {limits.FITTED_STATES:,} states{why}"
        raise LimitError("cases", message, "group its values, or choose another column")
    states = _words(name, survey.texts, say) if words else _numbers(survey.texts)
    if survey.has_fractions and len(states) > MOST_NUMBERED_STATES:
        message = (
            f"`{name}` has {len(states):,} different values in {survey.filled:,} cells, too many to be states{why}"
        )
        raise InputError("cases", message, "group its values, or name a spelling of a blank with --na")
    try:
        for state in states:
            check_name(state)
    except InputError as error:
        raise InputError("cases", f"in `{name}`, {error.diagnostics[0].message}", "correct that cell") from None
    if words and survey.numeric and (is_measured or words <= _STRAY_TEXT * survey.filled):
        say(f"`{name}` is taken as {len(states):,} states, since cells such as `{survey.stray}` are text", warning=True)
    return Variable(name, BOOLEAN_STATES if [state.lower() for state in states] == ["false", "true"] else tuple(states))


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
    common = texts.most_common(MOST_NUMBERED_STATES)
    for state in states:
        commoner = [text for text, count in common if count >= COMMONER * texts[state]]
        if meant := likely_meant(state.strip(".,;:!?*'\"`"), commoner):
            say(f"`{name}`: the rare `{state}` is taken as a state; is it a slip for `{meant}`?", warning=True)
        elif texts[state] == 1 and is_total(state):
            say(f"`{name}`: `{state}` is taken as a state; delete its row if that holds totals", warning=True)
    return states
