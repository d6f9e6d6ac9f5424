"""Reads JSON lines, in which each case is an object on a line of its own."""

import json

from bayescli.data.columns import TypedCell, cell_text
from bayescli.data.layout import Layout
from bayescli.errors import InputError

_DECODER = json.JSONDecoder(parse_float=TypedCell, parse_int=TypedCell, parse_constant=str)


def read_object(line: bytes, place: str) -> dict[str, object]:
    """The object on one line. Its numbers keep their spelling."""
    try:
        found = _DECODER.decode(line.decode())
    except (ValueError, RecursionError):
        found = None
    if not isinstance(found, dict):
        remedy = 'write each case as one object on a line of its own, as in {"Rain": true}'
        raise InputError("cases", f"{place}: this line is not a JSON object", remedy)
    return found


def read_row(layout: Layout, line: bytes, number: int) -> list[str] | None:
    """The cells of one line, or None if it is empty. A key that is left out is a blank."""
    if not line.strip():
        return None
    case = read_object(line, layout.place(number))
    values = [case.pop(column, None) for column in layout.columns]
    for key in case:
        message = f"{layout.place(number)}: `{key}` is not a key of the first object, which names the columns"
        raise InputError("cases", message, "add it there, with null for a blank")
    return [TypedCell(_nested(value)) if isinstance(value, list | dict) else cell_text(value) for value in values]


def _nested(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_nested, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)}: {_nested(item)}" for key, item in value.items()) + "}"
    return value if isinstance(value, TypedCell) else json.dumps(value)
