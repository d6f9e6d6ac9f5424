"""Holds a YAML file to the JSON Schema, and words the complaint about each part that has the wrong shape."""

import json
from functools import cache
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator

from bayescli import bundled, limits
from bayescli.errors import counted, listing, suggest
from bayescli.language.words import split_step
from bayescli.validation.draft import Draft, Node, placed, span

_KINDS = {"object": "a mapping", "array": "a list", "string": "text", "number": "a number"}

_ELSEWHERE = {  # other programs' words
    "nodes": "write `variables`",
    "edges": "write `arcs`",
    "values": "write `states`",
    "parents": "parents are given under `arcs`, as in `- A, B -> C`",
    **dict.fromkeys(("probabilities", "cpds"), "tables go under `cpts`, at the top level"),
}


@cache
def _schema() -> Any:
    """The schema without what is inside a table, which is for editors: the validator words those faults better."""
    schema = json.loads(bundled.schema_text())
    for key in ("cpts", "initial", "utilities"):
        schema["properties"][key]["additionalProperties"] = True
    return schema


def report_shapes(document: Node, draft: Draft) -> None:
    """Adds to the problems of a draft each way in which its document departs from the schema."""
    errors = list(islice(Draft202012Validator(_schema()).iter_errors(document), limits.REPORTED_ERRORS))
    misspelt = [error.path for error in errors if error.validator == "additionalProperties"]
    for error in errors:
        if error.validator == "additionalProperties":
            _report_keys(error, draft)
        elif error.validator != "required" or error.path not in misspelt:
            draft.problems.report("shape", *_complaint(error, draft))


def _report_keys(error: Any, draft: Draft) -> None:
    node, keys = error.instance, error.schema["properties"]
    if "states" in keys and len(node) > 1 and not any(node.values()):
        remedy = f"write `{error.path[-1]}: [{listing(node)}]`"
        draft.problems.report("states", "states go in square brackets", remedy, node)
        return
    for key in node:
        if key not in keys:
            remedy = _ELSEWHERE.get(key.lower()) or suggest(key, keys, "keys")
            draft.problems.report("unknown-key", f"there is no key `{key}`", remedy, key)


def _complaint(error: Any, draft: Draft) -> tuple[str, str, object]:
    """The message, the remedy, and the node to report them at. The remedy is what the schema says of that part."""
    node, wanted, remedy = error.instance, error.validator_value, error.schema.get("description")
    match error.validator:
        case "required":
            message, node = f"there is no `{wanted[0]}` key", placed("", span(node)[0])
            names = dict.fromkeys(split_step(name)[0] for arc in draft.arcs for name in arc)
            remedy = remedy or f"add a line such as `variables: [{listing(names or 'ABC', 40)}]`, if they are Boolean"
        case "type":
            kinds = [_KINDS[kind] for kind in _KINDS if kind in wanted][:3]
            found = "a mapping" if isinstance(node, dict) else "a list" if isinstance(node, list) else "text"
            message = f"expected {' or '.join(kinds)}, but found {'nothing' if node == '' else found}"
        case "minItems" | "maxItems" | "minProperties":
            bound = "at most" if "max" in error.validator else "at least"
            message = f"this has {counted(len(node), 'item')}, and needs {bound} {wanted}"
        case "enum":
            message = f"expected one of {', '.join(dict.fromkeys(str(value).lower() for value in wanted))}"
        case _:
            message = "this is not allowed here"
    return message, remedy, node
