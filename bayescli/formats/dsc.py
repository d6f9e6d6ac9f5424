"""Reads DSC, the format of Microsoft's belief network tools, which bnlearn and GeNIe also write."""

import re

from bayescli.errors import Source
from bayescli.formats.bif import add_families, counted_states
from bayescli.formats.braces import STRING, Cursor, Fields, Head, text_in, title, unquote
from bayescli.formats.families import ForeignDraft, numbered_states, state_numbers
from bayescli.validation.draft import Draft, placed, problem

# A heading need not have a name or a body, as a block does.
_HEADING = re.compile(rf'(?is)[\s,;]*(?:belief\b|network\b[\s,]*({STRING}|(?!node\s)[^\s,"{{;]+)?([\s,]*\{{)?)')
_FIELD = re.compile(r"[\s,;]*(\w+)\s*(?:[:=]|is\b)?")
_TYPE = re.compile(r"\s*discrete\s*\[\s*(\w+)\s*\][^{\[]*(?:[{\[](.*)[}\]]\s*)?", re.DOTALL)


def read(source: Source) -> Draft:
    draft, file, tables = ForeignDraft(source), Cursor(source.text), []
    while True:
        if heading := file.take(_HEADING):
            draft.set_name(unquote(heading[1] or ""))
            if heading[2]:
                file.skip(Head("network", placed("", 0), file.at - 1))
        elif not (head := file.open(None, ("node", "probability", "properties"))):
            break
        elif head.kind == "node":
            _declare(draft, title(head.name), file.only_fields(head, _FIELD))
        elif head.kind == "probability":
            tables.append((head.name, file.body(head)))
        else:
            file.skip(head)
    add_families(draft, tables, lambda parent: state_numbers(len(parent.states)))
    return draft


def _declare(draft: ForeignDraft, name: str, fields: Fields) -> None:
    if not (kind := _TYPE.fullmatch(fields.get("type", ""))):
        remedy = 'write it like `type : discrete [ 2 ] = { "yes", "no" };`'
        raise problem("states", f"`{name}` has no discrete type", remedy, fields.get("type", name))
    states = counted_states(name, kind[1], kind[2]) if kind[2] else numbered_states(name, kind[1])
    draft.declare(name, states, "", text_in(fields, "name"), text_in(fields, "label"), fields.get("position", ""))
