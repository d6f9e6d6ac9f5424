"""Words the complaint about a part of a YAML file that has the wrong shape, from the JSON Schema."""

import json
from functools import cache
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator, ValidationError

from bayescli import bundled, limits
from bayescli.errors import counted, suggest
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


def report_shape(draft: Draft, node: Node, definition: str) -> None:
    """Holds a node to a part of the schema: a top-level key, a definition, "top" for the keys alone, or "" for all."""
    schema = _schema()
    if definition == "top":
        part = {**schema, "properties": dict.fromkeys(schema["properties"], True)}
    else:
        part = schema["properties"].get(definition) or schema["$defs"].get(definition) or schema
    errors = list(islice(Draft202012Validator(schema).evolve(schema=part).iter_errors(node), limits.REPORTED_ERRORS))
    misspelt = any(error.validator == "additionalProperties" for error in errors)
    for error in errors:
        if not (misspelt and error.validator == "required"):
            _report(draft, error, part)


def _kind_of(node: Node) -> str:
    if isinstance(node, str):
        return "text" if node else "nothing"
    return "a mapping" if isinstance(node, dict) else "a list"


def _report(draft: Draft, error: ValidationError, part: Any) -> None:
    node: Any = error.instance
    rule: Any = error.schema
    wanted: Any = error.validator_value
    if error.validator == "additionalProperties":
        for key in node:
            if key not in rule["properties"]:
                remedy = _ELSEWHERE.get(key.lower()) or suggest(key, rule["properties"], "keys")
                draft.problems.report("unknown-key", f"there is no key `{key}`", remedy, key)
        return
    if error.validator == "required":
        message, node = f"there is no `{wanted[0]}` key", placed("", span(node)[0])
    elif error.validator == "type":
        kinds = [_KINDS[kind] for kind in _KINDS if kind in wanted][:3]
        message = f"expected {' or '.join(kinds)}, but found {_kind_of(node)}"
    elif error.validator in ("minItems", "maxItems", "minProperties"):
        bound = "at most" if "max" in error.validator else "at least"
        message = f"this has {counted(len(node), 'item')}, and needs {bound} {wanted}"
    elif error.validator == "enum":
        message = f"expected one of {', '.join(dict.fromkeys(str(value).lower() for value in wanted))}"
    else:
        message = "this is not allowed here"
    draft.problems.report("shape", message, rule.get("description") or part["description"], node)
