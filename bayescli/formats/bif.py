"""Reads BIF, the Bayesian Interchange Format, as JavaBayes, bnlearn, aGrUM, pgmpy and others write it.

DSC shares its `probability` blocks: rows labelled by parent states, `table` and `default`.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Container, Sequence
from functools import lru_cache
from itertools import product
from math import prod
from operator import eq

from bayescli.errors import Source, listing
from bayescli.formats.braces import STRING, Cursor, title, unexpected, unquote, words
from bayescli.formats.families import Family, ForeignDraft, last_fastest, unsupported
from bayescli.model.logic import assignment_at
from bayescli.model.variables import Variable
from bayescli.validation.draft import Draft, Row, Text, excerpt, placed, problem

_DECLARATION = re.compile(
    rf'property\b(?P<property>(?:[^";}}\n]+|{STRING}|\n(?!\s*(?:property|type)\b))*)'  # some files leave out the `;`
    r'|type[\s,]+discrete[\s,]*\[[\s,"]*(?P<count>\w+)[\s,"]*\][\s,]*'
    rf'\{{(?P<states>(?:[^"}}]+|{STRING})*)\}}?'
    r"|(?:type\s+(?P<type>\w+)|[^\s,;}]+)",
    re.DOTALL | re.IGNORECASE,
)
_DECLARATIONS = re.compile(rf"(?:[\s,;]+|{_DECLARATION.pattern})*", _DECLARATION.flags)
_MEMBER = re.compile(rf'{STRING}|[^\s,"|][^,"|]*', re.DOTALL)
_PLACEHOLDER = r"\s*default\s+([\d.]+)(?:[\s,]+\1)*\s*;\s*"
_ROWS_PER_SLIP = 20

Labels = tuple[tuple[str, ...], ...]  # for each parent, what a row's label calls its states


def read(source: Source) -> Draft:
    draft = ForeignDraft(source, "add `type discrete [ 2 ] { yes, no };`")
    file, tables = Cursor(source.text), []
    while head := file.open(None, ("variable", "probability", "network")):
        if head.kind == "probability":
            tables.append((head.name, file.body(head)))
            continue
        file.take(_DECLARATIONS)  # and so the `}` of a list of states
        name, (listed, properties) = title(head.name), _declarations(file.body(head))
        if head.kind == "network":
            draft.set_name("" if name.lower() == "unknown" else name)
            draft.description = properties.get("description", draft.description)
        else:
            texts = properties.get("description", ""), properties.get("label", ""), properties.get("position", "")
            draft.declare(name, counted_states(name, *listed) if listed else (), "", *texts)
    add_families(draft, tables, lambda parent: parent.states)
    return draft


@lru_cache(maxsize=256)
def _declarations(body: Text) -> tuple[tuple[str, str] | None, dict[str, str]]:
    """The count and the list of states in a block's `type`, if it has one; and its properties.

    A property is `"key = value";` or `key = "value";`. Large networks repeat whole bodies.
    """
    listed, properties = None, {}
    for found in _DECLARATION.finditer(body):
        if found["property"] is not None:
            key, value = re.split(r"\s*=\s*|\s+|\Z", unquote(found["property"].strip()), maxsplit=1)
            properties[key.lower()] = unquote(value)
        elif found["count"] and not listed:
            listed = found["count"], found["states"]
        elif found["type"] and found["type"].lower() != "discrete":
            raise unsupported(f"BIF has only `discrete` variables, not `{found['type']}`", excerpt(found[0], body))
        else:
            raise unexpected("`property`, or one `type discrete [ 2 ] { yes, no };`", excerpt(found[0], body))
    return listed, properties


def counted_states(name: str, count: str, listed: str) -> tuple[str, ...]:
    """The states in a list, which must be as many as were declared."""
    states = _counted_words(listed, int(count) if count.isdecimal() and len(count) < 19 else 0)
    if not states or str(len(states)) != count.lstrip("0"):
        message = f"`{name}` is declared with {count[:20]} states, but lists {len(states)}"
        raise problem("states", message, "correct the number or the list", name)
    return states


@lru_cache(maxsize=1024)
def _counted_words(text: str, count: int) -> tuple[str, ...]:
    """`words`, unless they are too many and commas part the right number: bnlearn and pgmpy leave spaces in names."""
    if len(found := words(text)) > count and text.count(",") + 1 == count and '"' not in text:
        return tuple(map(str.strip, text.split(",")))
    return tuple(found)


def add_families(
    draft: ForeignDraft, blocks: list[tuple[Text, Text]], labels_of: Callable[[Variable], tuple[str, ...]]
) -> None:
    """Reads each head `( C | P1, P2 )` with its body. `labels_of` gives what a row's label calls a parent's states."""
    tables = [(_members(head, draft.declared), head, body) for head, body in blocks]
    last = {members[0]: head for members, head, _ in tables}
    for (child, *parents), head, body in tables:
        name = excerpt(child, head)
        if last[child] is not head and not parents and re.fullmatch(_PLACEHOLDER, body):  # as aGrUM writes
            message = f"`{name}` has a uniform table here, and another further on"
            draft.problems.warn("repeated", message, "the later one was taken; remove this", name)
            continue
        family = Family(draft, name, parents)
        if body and not body.isspace():
            family.add(family.table(family.rows_of(body, _rows, tuple(map(labels_of, family.parents))), body))


def _members(head: str, declared: Container[str]) -> list[str]:
    """The names in the head of a block. Spaces part them, except in a name that was declared with spaces."""
    members = []
    for run in map(str.rstrip, _MEMBER.findall(head.removeprefix("(").removesuffix(")"))):
        members += [run] if run in declared else words(run)
    return members or [""]


def _rows(family: Family, body: Text, labels: Labels) -> Sequence[Row]:
    if '"' not in body and (rows := _regular_rows(body.split(";"), labels)):
        return rows
    return _any_rows(family, body, labels)


def _regular_rows(statements: list[str], labels: Labels) -> list[str] | None:
    """The rows, read in bulk, if a program wrote them: all present, laid out alike, and in one of the usual orders."""
    sizes = list(map(len, labels))
    if statements.pop().strip() or len(statements) != prod(sizes):
        return None
    first = statements[0]
    if not labels:
        parts = first.split(None, 1)
        return parts[1:] if parts[:1] == ["table"] else None
    label, bracket, rest = first.rpartition(")")
    opening = label[: len(label) - len(label.lstrip().removeprefix("(").lstrip())]
    if "(" not in opening:
        return None
    closing = label[len(label.rstrip()) :] + bracket + rest[: rest.find(":") + 1]
    expected = _expected_labels(labels, opening, ", " if ", " in label else ",", closing)
    if len(statements) > 1 and not statements[1].startswith(expected[1]):
        statements = last_fastest(statements, sizes)
    rows = list(map(str.removeprefix, statements, expected))
    return None if any(map(eq, rows, statements)) else rows


@lru_cache(maxsize=256)
def _expected_labels(labels: Labels, opening: str, separator: str, closing: str) -> list[str]:
    return [f"{opening}{label}{closing}" for label in map(separator.join, product(*labels))]


def _any_rows(family: Family, body: Text, labels: Labels) -> list[Row]:
    """The rows, read a statement at a time. Labelled rows beat `table`, which beats `default`, wherever they stand."""
    count = family.row_count()
    indices = [{state: index for index, state in enumerate(states)} for states in labels]
    labelled: list[tuple[int, str, Text]] = []
    others: dict[str, str] = {}
    for found in re.finditer(rf'(?:[^\s;"]|{STRING})(?:[^;"]+|{STRING})*', body, re.DOTALL):
        statement = placed(found[0], body.start + found.start())
        if statement[0] == "(":
            label, _, row = statement[1:].rpartition(")")
            index = _row_index(family, _counted_words(label, len(labels)), indices, statement)
            labelled.append((index, row.lstrip(" \t\n:"), statement))
        else:
            _read_statement(family, statement, others)
    if len(labelled) == count and not others and (positional := _by_position(family, labelled)):
        return positional
    rows: list[Row | None] = [others.get("default")] * count
    if "table" in others:
        rows[:] = family.ordered_rows(others["table"], True, "give each case a row: `(state) 0.1, 0.9;`")
    seen: dict[int, str] = {}
    for index, row, statement in labelled:
        if index in seen and words(seen[index]) != words(row):
            raise problem("repeated", f"`{family.name}` has two rows with this label", "keep one", statement)
        rows[index] = seen[index] = row
    if None in rows:
        gap = assignment_at(rows.index(None), tuple(range(len(labels))), family.sizes)
        label = ", ".join(states[state] for states, state in zip(labels, gap, strict=True))
        message = f"`{family.name}` has no row for ({label})" if labels else f"`{family.name}` has no probabilities"
        raise problem("missing-row", message, "add it, or a `default` row", family.name)
    return [row for row in rows if row is not None]


def _by_position(family: Family, labelled: list[tuple[int, str, Text]]) -> list[Row] | None:
    """The rows of a table that has the right number of them, where some labels are plainly wrong and the order is not.

    GeNIe's DSC export gives every row the first label, and a long table typed by hand may repeat one by a slip.
    """
    uses = Counter(index for index, _, _ in labelled)
    if len(uses) == len(labelled):
        return None
    if set(uses) == {0} and labelled[0][2].rpartition(")")[2].lstrip().startswith(":"):
        message = f"every row of `{family.name}` has the same label, as GeNIe exports them"
        remedy = "the rows were taken in order, the last parent changing fastest"
        family.draft.problems.warn_once("row-label", message, remedy, family.name)
        return [row for _, row, _ in labelled]
    for ordered in (labelled, last_fastest(labelled, family.sizes)):
        strays = [(index, statement) for at, (index, _, statement) in enumerate(ordered) if index != at]
        if len(strays) * _ROWS_PER_SLIP <= len(ordered) and all(uses[index] > 1 for index, _ in strays):
            message = f"this row of `{family.name}` repeats another's label, and stands where a missing row belongs"
            remedy = "it, and any like it, were taken by their places"
            family.draft.problems.warn_once("row-label", message, remedy, strays[0][1])
            return [row for _, row, _ in ordered]
    return None


def _row_index(family: Family, label: Sequence[str], indices: list[dict[str, int]], statement: str) -> int:
    """Where the parent configuration that a label names stands in the table."""
    if len(label) != len(indices):
        message = f"this row of `{family.name}` names {len(label)} states, but there are {len(indices)} parents"
        raise problem("row-label", message, "label it with a state of each parent, in brackets", statement)
    index = 0
    for state, numbers, parent in zip(label, indices, family.parents, strict=True):
        if state not in numbers:
            message = f"`{parent.name}` has no state `{state}`"
            raise problem("unknown-state", message, f"its states are {listing(numbers)}", statement)
        index = index * len(parent.states) + numbers[state]
    return index


def _read_statement(family: Family, statement: Text, others: dict[str, str]) -> None:
    keyword, rest = re.split(r"[\s:]+|(?=[-+.\d\"])|\Z", statement, maxsplit=1)
    keyword = keyword.lower()
    if function := re.match(r"(?:property\W+)?function\W+(\w+)\W*$", statement):
        what = f"`{family.name}` is a noisy node (`function {function[1]}`), and its rows may or may not hold the leak"
        raise unsupported(what, statement, "save the network with full tables, or as XDSL")
    if keyword == "property":
        return
    if not keyword and not family.parents:
        keyword = "table"
    if keyword not in ("table", "default"):
        remedy = "a row is `(state, state) 0.1, 0.9;`, `table ...;` or `default ...;`"
        raise problem("syntax", f"this is not a row of `{family.name}`", remedy, statement)
    if keyword in others:
        raise problem("repeated", f"`{family.name}` has a second `{keyword}`", "keep one", statement)
    others[keyword] = rest
