"""Reads a table as it is pasted from a book, a web page or a spreadsheet: a joint table, or one variable's rows.

Each becomes the keyed rows that a file could have had in its place, and those are checked like any others.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from fractions import Fraction

from bayescli import limits
from bayescli.errors import InputError, LimitError, listing
from bayescli.language.words import BARS
from bayescli.model.events import Is
from bayescli.model.network import Parents
from bayescli.model.variables import BOOLEAN_STATES, TRUTH, Variable, Variables
from bayescli.tuples import NamedTuple
from bayescli.validation.distributions import DistributionReader
from bayescli.validation.draft import Node, placed, problem, row_key, span

_SEPARATORS = (r"\t", ";", ",", r"[\s|]+", r"[\s|,]+", r"\|", r"\s{2,}")  # in the order that they are tried
_PROBABILITY = r"(?i)(?:p|pr|(?:joint )?prob\w*|chance)\s*(?:[(\[](.*)[)\]])?"
_PERCENT = r"(?i).*(%|percent(age)?)\)?"
_COUNT = r"(?i)counts?|n|#|freq\w*|number|cases|weight"
_REMARK = r"#+ |```|sep=.?$"  # `#1` is a state, and `sep=;` is for Excel
_TOTAL = r"(?i)\W*((grand |sub)?totals?|sum|all|marginal|Σ|∑)\W*"

Configuration = tuple[int, ...]  # a state for each parent


class Pasted(NamedTuple):
    """The cells of a table, each with its offsets in the file."""

    headings: list[str]
    rows: list[list[str]]


def _split_table(text: str, source: str) -> Pasted:
    """The cells of a block of text in a source, by the first separator that gives all its lines as many."""
    if len(text) > limits.PASTED_CHARACTERS:
        message = f"this table is longer than the limit of {limits.PASTED_CHARACTERS:,} characters"
        raise LimitError("table-size", message, "if its rows are cases, make a network with `bayes fit`", *span(text))
    position, lines = span(text)[0], []
    for line in map(str.strip, text.split("\n")):
        if re.search(r"\w", line) and not re.match(_REMARK, line):  # with no word, it is a rule or a blank
            position = max(source.find(line, position), position)
            lines.append(placed(line, position))
            position += len(line)
    if len(lines) < 2:
        raise problem("table-shape", "a table needs a line of headings, and rows", "put each on a line", text)
    # Some books head a table's numbers `ΘB|A`.
    lines[0] = placed(re.sub(r"(?<=\s)Θ([A-Z]\S*)$", r"P(\1)", lines[0]), *span(lines[0]))
    ragged = []
    for separator in _SEPARATORS:
        headings, *rows = cells = [_cells(line, separator) for line in lines]
        if len(headings) > 1 or not re.search(r"[\s|,;]", re.sub(r"\(.*?\)", "", lines[0])):
            if all(len(row) == len(headings) and all(row) for row in cells):
                return _in_long_form(Pasted(headings, rows))
            ragged.append(cells)
    if not ragged:
        raise problem("table-shape", "this line does not name the columns", "start with the headings", lines[0])
    cells = ragged[0]
    line = next(line for line, row in zip(lines, cells, strict=True) if len(row) != len(cells[0]) or not all(row))
    message = f"this line does not have one cell for each of the {len(cells[0])} columns"
    remedy = "fill every cell, remove titles and totals, and separate the columns by tabs, commas, bars or spaces"
    raise problem("table-shape", message, remedy, line)


def _in_long_form(table: Pasted) -> Pasted:
    r"""A two-way table, whose corner is `X\Y`, with a row for each of its cells. Any other table as it is.

    No heading says what its numbers are. If all are whole, they can only be counts.
    """
    corner, *across = table.headings
    if corner.count("\\") != 1:
        return table
    rows = [[down, *cell] for down, *numbers in table.rows for cell in zip(across, numbers, strict=True)]
    weight = "count" if all(row[-1].removesuffix(".0").isdecimal() for row in rows) else "P"
    return Pasted([placed(name.strip(), *span(corner)) for name in (*corner.split("\\"), weight)], rows)


def _cells(line: str, separator: str) -> list[str]:
    """A line's cells. Nothing separates inside quotes or brackets, as in `P(D | O, B)`."""
    cells: list[str] = []
    start = 0
    for found in re.finditer(rf'"[^"]*"|\([^()]*\)|(?P<end>{separator}|\Z)', line):
        if found["end"] is not None:
            cell = line[start : found.start()].strip()
            offset = span(line)[0] + line.find(cell, start)
            if len(cell) > 1 and cell[0] == cell[-1] == '"':
                cell, offset = cell[1:-1].replace('""', '"').strip(), offset + 1
            cells.append(placed(cell, offset))
            start = found.end()
    while cells and not cells[-1]:
        cells.pop()
    return cells[1:] if line.startswith("|") else cells


def is_weight(heading: str) -> bool:
    """Whether a heading is that of probabilities, percentages or counts."""
    return any(re.fullmatch(kind, heading) for kind in (_PROBABILITY, _PERCENT, _COUNT))


def variables_of(text: str, source: str) -> list[Variable]:
    """The variables of a joint table that declares none: a column each, with its states in order of appearance."""
    variables, table = [], _split_table(text, source)
    for column, name in enumerate(table.headings[:-1]):
        states = tuple(dict.fromkeys(row[column] for row in table.rows))
        for state in states:
            if re.fullmatch(_TOTAL, state):
                remedy = "remove the totals; if it is a state, paste the table under `joint` and declare `variables`"
                raise problem("table-shape", f"`{state}` looks like a total, and not a state", remedy, state)
        truths = {TRUTH.get(state.lower()) for state in states}
        if None not in truths and not (len(states) == len(truths) == 2):  # one of a pair, or several spellings
            states = BOOLEAN_STATES
        variables.append(Variable(name, states))
    return variables


def joint_rows(text: str, numbers: DistributionReader) -> dict[str, str]:
    """A joint table's probabilities by key. Counts are divided by their total, and a case with no row has 0."""
    table = _split_table(text, numbers.problems.source.text)
    heading = table.headings[-1]
    if not is_weight(heading) or any(bar in heading for bar in BARS):
        message = f"the last column of a joint table has its numbers, and `{heading}` does not name those"
        raise problem("table-shape", message, "head it `P`, `%` or `count`", heading)
    rows = _by_case(table, range(len(numbers.scope.variables)), numbers)
    rows = {key: _percentage(number, heading) for key, number in rows.items()}
    if re.fullmatch(_COUNT, heading):
        for number in rows.values():
            if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", number):
                remedy = f"write `{number.replace('.', '')}`, or `{number}0` if it is a decimal"
                raise problem("ambiguous", f"the point in the count `{number}` could mark thousands", remedy, number)
        counts = {key: numbers.number(number) for key, number in rows.items()}
        if min(counts.values()) < 0 or not (total := sum(counts.values())):
            least = rows[min(counts, key=counts.__getitem__)]
            raise problem("probability", "counts cannot be negative, or all 0", "correct this one", least)
        rows = {key: str(count / total) for key, count in counts.items()}
    return rows | {"else": "0"}


def is_table(text: str, child: int, parents: Parents, variables: Variables) -> bool:
    """Whether some lines are a pasted table. With no parents they may be arithmetic, which names no variable."""
    words = re.findall(r"[^\s|,;()=]+", text.strip().partition("\n")[0])
    names_it = (variables.names.find(word) == child or word in variables[child].states for word in words)
    return bool(parents) or "P(" in text or (len(words) > 1 and not words[0][0].isdigit() and any(names_it))


def conditional_rows(text: str, child: int, parents: Parents, numbers: DistributionReader) -> Node:
    """One variable's rows. After its parents' columns come one for its state and one for the probability; or else a
    column of probabilities for each state, of which one may be left out.
    """
    variables, table = numbers.scope.variables, _split_table(text, numbers.problems.source.text)
    table = table._replace(headings=_in_full(table.headings, child, parents, variables))
    if variables[child].role == "utility":  # its amounts may have any heading
        return _by_case(table, parents, numbers)
    leading = table.headings[:-1]
    if is_long := child in map(variables.names.find, leading[: len(parents) + 1]):
        columns = _columns(leading, [*parents, child], table, variables)
    else:
        columns = _columns(leading[: len(parents)], parents, table, variables)
    headings = table.headings[len(columns) :]
    headed = [_headed_state(heading, child, parents, is_long, numbers) for heading in headings]
    entries: dict[Configuration, dict[int, str]] = {}
    for row in table.rows:
        states = {column: _state(cell, column, numbers) for column, cell in zip(columns, row, strict=False)}
        for heading, state, number in zip(headings, headed, row[len(columns) :], strict=True):
            own = entries.setdefault(tuple(states[parent] for parent in parents), {})
            add_entry(own, states.get(child, state), _percentage(number, heading))
    return rows_from_entries(entries, child, parents, numbers)


def _by_case(table: Pasted, wanted: Sequence[int], numbers: DistributionReader) -> dict[str, str]:
    """The last cell of each row, keyed by the states that its other cells give the `wanted` variables."""
    variables = numbers.scope.variables
    columns = _columns(table.headings[:-1], wanted, table, variables)
    rows: dict[str, str] = {}
    for row in table.rows:
        states = [_state(cell, column, numbers) for cell, column in zip(row, columns, strict=False)]
        key = placed(row_key(map(variables.__getitem__, columns), states), span(row[0])[0], span(row[-1])[1])
        if key in rows:
            raise problem("overlap", f"the case `{key}` has a second row", "list each case once", key)
        rows[key] = row[-1]
    return rows


def _in_full(headings: Sequence[str], child: int, parents: Parents, variables: Variables) -> list[str]:
    """The headings with names for initials, as in `B E P(A)`. A letter must start just one name in the family."""
    own, family = variables[child], [variables[variable].name for variable in (*parents, child)]

    def name_for(letter: str, may_be_state: bool) -> str:
        names = [name for name in family if name[0].lower() == letter.lower()]
        if len(names) != 1 or variables.names.find(letter) is not None:
            return letter
        if not may_be_state or (state := own.find_state(letter)) is None:
            return names[0]
        if names == [own.name] and own.true_state not in (None, state) and len(headings) == len(parents) + 1:
            message = f"`{letter}` could be `{own.name}`, or its state `{own.states[state]}`"
            remedy = f"write `P({own.name})`, or `P({own.name}={own.states[state]})`"
            raise problem("ambiguous", message, remedy, headings[-1])
        return letter

    def spelt(column: int, heading: str) -> str:
        if len(heading) == 1 and (column < len(headings) - 1 or heading not in "Pp"):
            return name_for(heading, column >= len(parents))
        heading = re.sub(r"(?<=\()[^\W\d](?=\s*[)|])", lambda found: name_for(found[0], True), heading)
        return re.sub(r"(?<=[(|,¬~])\s*([^\W\d])(?=\s*=)", lambda found: name_for(found[1], False), heading)

    return [placed(spelt(column, heading), *span(heading)) for column, heading in enumerate(headings)]


def add_entry(row: dict[int, str], state: int, number: str) -> None:
    if state in row:
        raise problem("overlap", "this entry of the table is given twice", "keep one of them", number)
    row[state] = number


def rows_from_entries(
    entries: Mapping[Configuration, Mapping[int, str]], child: int, parents: Parents, numbers: DistributionReader
) -> Node:
    """A CPT as a file would key it, from single entries. The one entry that a row leaves out is what remains of 1."""
    variables = numbers.scope.variables
    variable = variables[child]
    rows: dict[str, Node] = {}
    for configuration, row in entries.items():
        where = span(next(iter(row.values())))
        absent = [state for index, state in enumerate(variable.states) if index not in row]
        rest = "1" + "".join(f" - ({number})" for number in row.values())
        if len(absent) > 1:
            if sum(map(numbers.number, row.values()), Fraction(0)) < 1:
                message = f"this row of `{variable.name}` leaves out {listing(absent)}"
                remedy = "give all of its entries, or all but one; or merge those states into one, such as `other`"
                raise InputError("row-length", message, remedy, *where)
            rest = "0"
        outcome: Node = [row.get(state, placed(rest, *where)) for state in range(len(variable.states))]
        if variable.true_state is not None and list(row) == [variable.true_state]:
            outcome = row[variable.true_state]
        rows[placed(row_key(map(variables.__getitem__, parents), configuration), *where)] = outcome
    return rows if parents else rows[""]


def _columns(headings: Sequence[str], wanted: Sequence[int], table: Pasted, variables: Variables) -> list[int]:
    """The variables that some headings name, which must be the `wanted` ones in any order."""
    columns = [variables.named(heading, *span(heading)) for heading in headings]
    if sorted(columns) != sorted(wanted):
        names = listing(variables[variable].name for variable in wanted)
        remedy = "put those first, once each, and the number last"
        raise problem("table-shape", f"this table needs a column for each of {names}", remedy, table.headings[0])
    return columns


def _headed_state(heading: str, child: int, parents: Parents, is_long: bool, numbers: DistributionReader) -> int:
    """The state whose probability a column has, from a heading such as `P(D)`, `P(D=f | O)` or `high`.

    Where each row names its own state, the heading must name none, and the result means nothing.
    """
    variable = numbers.scope.variables[child]
    found = re.fullmatch(_PROBABILITY, heading)
    if not is_long and (state := variable.find_state(heading)) is not None:
        return state
    event, *given = map(str.strip, re.split(f"[{''.join(BARS)}]", (found[1] or "") if found else heading))
    if any(_narrows(part.strip(), parents, numbers) for conditions in given for part in conditions.split(",")):
        message = f"`{heading}` has a condition of its own, and the rows of this table give the conditions"
        raise problem("table-shape", message, "after the bar, name only parents, with no states", heading)
    if re.fullmatch(r"(?i)(\w+)\s*=\s*\1", event) and variable.find_state(event.partition("=")[2].strip()) is None:
        event = event.partition("=")[0].strip()  # `X=x` is about whichever state a row names
    if not event or event == "%" or numbers.scope.variables.names.find(event) == child:
        if is_long or variable.true_state is not None:
            return variable.true_state or 0
    elif not is_long and not re.fullmatch(_COUNT, heading):
        return _state(placed(event, *span(heading)), child, numbers)
    message = f"`{heading}` does not say which probability of `{variable.name}` this column has"
    remedy = f"give `{variable.name}` a column and head the last one `P`, or head a column with each of its states"
    raise problem("table-shape", message, remedy, heading)


def _narrows(condition: str, parents: Parents, numbers: DistributionReader) -> bool:
    """Whether a condition in a heading is an event, and not a parent's name or a placeholder such as `A=a`."""
    if numbers.scope.variables.names.find(condition) in parents:
        return False
    try:
        numbers.key(condition)
    except InputError:
        return numbers.scope.variables.names.find(condition) is not None
    return True


def _state(cell: str, column: int, numbers: DistributionReader) -> int:
    """The state that a cell gives its column's variable: by its name, or as an event such as `¬r` or `R=yes`."""
    variable = numbers.scope.variables[column]
    if variable.find_state(cell) is None:
        try:
            event = numbers.key(cell)
        except InputError:  # the states are listed below
            event = None
        if isinstance(event, Is) and event.variable == column and len(event.states) == 1:
            return min(event.states)
    return variable.state(cell, *span(cell))


def _percentage(number: str, heading: str) -> str:
    """A number with the sign that its heading gives it."""
    return placed(number + "%", *span(number)) if re.fullmatch(_PERCENT, heading) and "%" not in number else number
