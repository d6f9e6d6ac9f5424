"""Reads Netica's DNE files (DNET-1)."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal, InvalidOperation
from functools import partial
from itertools import pairwise

from bayescli.errors import Source, listing
from bayescli.formats.braces import STRING, Cursor, Fields, Head, bracketed_runs, items, words
from bayescli.formats.families import Family, ForeignDraft, filled_states, interval_states, numbered_states, unsupported
from bayescli.tuples import NamedTuple
from bayescli.validation.draft import Draft, Row, TableDraft, Text, excerpt, numbers_in, problem

_FIELD = re.compile(r"[\s,;]*(\w+)\s*=(?!\s*(?:\w+\s*)?\{)")  # `font = font { ... }` is a block
_ENTRY = rf'[(,]((?:[^",()]+|{STRING})*)'  # of a list, where it may be empty and still hold its place
_NOT_KEPT = {"numcases": "experience counts", "equation": "equations", "statecomments": "comments on states"}
_IMPOSSIBLE = "@imposs"
_LINE_BREAK = r"\\\n[ \t]*(?:\\\|)?"  # a string goes on after the next line's indent, or after `\|` there


def read(source: Source) -> Draft:
    draft = ForeignDraft(source, "have Netica discretize it and turn its equation to a table")
    everything = _nodes(draft)
    nodes = [(name, fields) for name, fields in everything if _is_variable(name, fields)]
    for name, fields in nodes:
        _declare(draft, name, fields)
    if constants := {name for name, _ in everything}.difference(draft.declared):
        draft.left_out.add("constants and notes")
    has_numbers = any(key in fields for _, fields in nodes for key in ("probs", "functable", "equation"))
    for name, fields in nodes:
        draft.left_out.update(_NOT_KEPT[key] for key in fields if key in _NOT_KEPT)
        parents = items(fields.get("parents", ""))
        if fixed := constants.intersection(parents):
            raise unsupported(f"`{name}` has the constant `{min(fixed)}` for a parent", name)
        family = Family(draft, name, parents)
        if has_numbers and (table := _table(family, fields)):
            family.add(table)
    if found := [name for name, fields in nodes if "evidence" in fields or "likelihood" in fields]:
        message = f"the findings saved in this file were not applied: {listing(found, 6)}"
        draft.problems.warn("findings", message, "give them as evidence, with -e", found[0])
    return draft


class _Block(NamedTuple):
    """`kind Name (classes) { ... }`. Its fields include those it inherits, and the `center` of its first visual."""

    head: Head
    name: Text
    fields: Fields


def _nodes(draft: ForeignDraft) -> list[tuple[Text, Fields]]:
    """Names the draft, and returns the name and fields of each node."""
    nodes, networks = [], []
    for (head, name, fields), outer in _blocks(Cursor(draft.source.text)):
        if not outer and head.kind == "bnet":
            networks.append(name)
            draft.set_name(_text(fields.get("title", "")), name)
            draft.description = _text(fields.get("comment", ""))
        elif len(outer) == 1 and outer[0].head.kind == "bnet" and head.kind in ("node", "param"):
            nodes.append((name, fields))
        elif outer and head.kind == "visual" and "center" in fields:
            outer[-1].fields.setdefault("center", fields["center"])
    if len(networks) > 1:
        raise unsupported("a second network starts here", networks[1], "keep one network in each file")
    return nodes


def _blocks(file: Cursor) -> Iterator[tuple[_Block, list[_Block]]]:
    """Each block once it has ended, with those that it is in. `define` makes a class to inherit from."""
    classes: dict[str, Fields] = {}
    outer: list[_Block] = []
    while (head := file.open(outer[-1].head) if outer else file.open(None, ("bnet", "define"))) or outer:
        if not head:
            block = outer.pop()
            if block.head.kind == "define":
                classes[block.name] = block.fields
            yield block, outer
        elif "=" in head.kind or head.name.startswith("="):
            file.skip(head)
        else:
            outer.append(_begun(head, classes))
        if outer:
            outer[-1].fields.update(file.fields(_FIELD))


def _begun(head: Head, classes: dict[str, Fields]) -> _Block:
    """A block with only the fields that it inherits."""
    own = re.sub(rf"({STRING})|\(.*", r"\1", head.name, flags=re.DOTALL) if "(" in head.name else head.name
    names = words(f"{head.kind} {own}")
    if not 0 < len(names) <= 2 + (head.kind == "define"):
        raise problem("syntax", "a block has one kind and one name", "look for a missing `{` or `;`", head.name)
    fields: Fields = {}
    for parent in items(head.name[len(own) :]):
        if parent not in classes:
            raise problem("syntax", f"`{parent}` is not defined", "define it before its use", head.name)
        fields |= classes[parent]
    return _Block(head._replace(kind=names[0]), excerpt(names[-1], head.name), fields)


def _text(value: str) -> str:
    return "".join(words(re.sub(_LINE_BREAK, "", value))).strip()


def _kind(fields: Fields) -> str:
    return fields.get("kind", "nature").strip().lower()


def _is_discretised(fields: Fields) -> bool:
    return fields.get("discrete", "").strip().upper() == "FALSE"


def _is_variable(name: str, fields: Fields) -> bool:
    if (kind := _kind(fields)) in ("constant", "assume"):
        return False
    if kind == "disconnected":
        what = f"`{name}` is a disconnected link, so the file is only a fragment of a network"
        raise unsupported(what, name, "have Netica reconnect its links in the whole network, and save that")
    if kind not in ("nature", "decision", "utility"):
        raise unsupported(f"`{name}` is a node of the kind `{kind.upper()}`", name)
    if any(delay != "0" for delay in items(fields.get("delays", ""))):
        remedy = "have Netica expand the time, and save the result"
        raise unsupported(f"`{name}` has a link with a time delay, so the network is dynamic", name, remedy)
    return True


def _declare(draft: ForeignDraft, name: str, fields: Fields) -> None:
    levels = items(fields.get("levels", ""))
    states = items(fields.get("states", ""))
    if not states:
        states = interval_states(levels) if _is_discretised(fields) else levels
        if not states and "numstates" in fields:
            states = numbered_states(name, fields["numstates"].strip())
        if any(titles := list(map(_text, re.findall(_ENTRY, fields.get("statetitles", ""), re.DOTALL)))):
            states = filled_states(titles, states)
    texts = _text(fields.get("title", "")), _text(fields.get("comment", "")), fields.get("center", "")
    draft.declare(name, states, _kind(fields), *texts, bounds=levels if _is_discretised(fields) else ())


def _table(family: Family, fields: Fields) -> TableDraft | None:
    """None if the node has no numbers. A decision's `functable` is a saved policy, and no part of the model."""
    role, entries = family.child.role, fields.get("probs", fields.get("functable", ""))
    if role == "decision" or ("@undef" in entries and not re.search(r"\w", entries.replace("@undef", ""))):
        return None
    if "@undef" in entries or "*" in entries:
        message = f"the table of `{family.name}` has entries that were never filled in"
        raise problem("missing-row", message, "fill them in Netica", family.name)
    if "probs" in fields and role == "chance":
        return family.table(family.rows_of(entries, _probabilities), entries)
    if "functable" in fields:
        return family.function_table(items(entries), partial(_result_row, family, fields) if role == "chance" else str)
    if "equation" in fields:
        remedy = "have Netica turn the equation to a table, and save the result"
        raise unsupported(f"`{family.name}` is given by an equation, with no table", family.name, remedy)
    return family.table(["1"] * family.row_count()) if family.size == 1 and role == "chance" else None


def _probabilities(family: Family, probs: str) -> Sequence[Row]:
    size, count = family.size, family.row_count()
    if 0 < probs.count("#") <= count:  # `#2` stands for the row that gives that state for sure
        probs = re.sub(r"#\d+", lambda index: ",".join(_result_row(family, {}, index[0])), probs)
    if len(runs := bracketed_runs(probs)) != count:
        numbers = words(" ".join(runs))
        if len(numbers) == count * (size - 1):
            runs = [",".join(numbers[row * (size - 1) : (row + 1) * (size - 1)]) for row in range(count)]
        else:
            runs = [",".join(numbers_in(row)) for row in family.plain_rows(" ".join(numbers))]
    incomplete = [run for run in set(runs) if run.count(",") < size - 1 or "@" in run or not run]
    whole = {run: _completed(family, run) for run in incomplete}
    return [whole.get(run, run) for run in runs] if whole else runs


def _completed(family: Family, run: str) -> Row:
    """A row may leave out its last number."""
    if set(words(run)) == {_IMPOSSIBLE}:
        return _impossible(family)
    run = run.replace(_IMPOSSIBLE, "0")
    if len(numbers := words(run)) != family.size - 1:
        return run
    try:
        return f"{run} {max(0, 1 - sum(map(Decimal, numbers)))}"
    except ArithmeticError:  # the validator says which of them is not a number
        return f"{run} 0"


def _impossible(family: Family) -> Row:
    """A uniform row, for a configuration that the author says cannot occur, where any row gives the same answers."""
    message = f"the table of `{family.name}` marks some cases of its parents as impossible, and has no numbers for them"
    remedy = "such rows were taken as uniform, which matters only if those cases can occur"
    family.draft.problems.warn_once("no-data", message, remedy, family.name)
    return family.uniform()


def _result_row(family: Family, fields: Fields, result: str) -> Row:
    return _impossible(family) if result == _IMPOSSIBLE else family.point_mass(_result(family, fields, result))


def _result(family: Family, fields: Fields, result: str) -> str:
    """The state that an entry of a function table stands for: by name, by `#index`, or by its value."""
    states = family.child.states
    if result in states and not _is_discretised(fields):
        return result
    if re.fullmatch(r"#\d{1,9}", result) and int(result[1:]) < len(states):
        return states[int(result[1:])]
    try:
        value, levels = Decimal(result), list(map(Decimal, items(fields.get("levels", ""))))
        if _is_discretised(fields):
            # A value on a boundary belongs to the interval above it, if there is one.
            spans = [sorted(pair) for pair in pairwise(levels)]
            inside = [low <= value < high or low == value == high for low, high in spans]
            hits = inside if any(inside) else [value == high for _, high in spans]
        else:
            hits = [level == value for level in levels]
    except InvalidOperation:
        return result
    return next((state for state, hit in zip(states, hits, strict=False) if hit), result)
