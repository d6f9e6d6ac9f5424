"""Reads DSC, the format of Microsoft's belief network tools, which bnlearn and GeNIe also write."""

import re

from bayescli.errors import Source
from bayescli.formats.bif import add_families, counted_states
from bayescli.formats.braces import STRING, Fields, text_in, title, unquote, whole_file
from bayescli.formats.families import ForeignDraft, numbered_states, state_numbers
from bayescli.validation.draft import Draft, problem

_HEADING = rf"(?is)\s*(?:belief\s+)?network\b\s*(?!node\b)({STRING}|[^\s{{;]*)(?:\s*(\{{))?"
_FIELD = re.compile(r"[\s,;]*(\w+)\s*(?:[:=]|is\b)?")
_TYPE = re.compile(r"\s*discrete\s*\[\s*(\w+)\s*\][^{\[]*(?:[{\[](.*)[}\]]\s*)?", re.DOTALL)


def read(source: Source) -> Draft:
    draft, file = ForeignDraft(source), whole_file(source.text)
    if heading := re.match(_HEADING, file.text):  # which need not have a body, as a block does
        draft.set_name(unquote(heading[1]))
        file = file if heading[2] else file._replace(start=heading.end())
    _, blocks = file.contents(None, ("node", "probability", "properties", "belief", "network"))
    for block in blocks:
        if block.kind == "node":
            _declare(draft, title(block.head), block.fields(_FIELD))
    add_families(draft, blocks, lambda parent: state_numbers(len(parent.states)))
    return draft


def _declare(draft: ForeignDraft, name: str, fields: Fields) -> None:
    if not (kind := _TYPE.fullmatch(fields.get("type", ""))):
        remedy = 'write it like `type : discrete [ 2 ] = { "yes", "no" };`'
        raise problem("states", f"`{name}` has no discrete type", remedy, fields.get("type", name))
    states = counted_states(name, kind[1], kind[2]) if kind[2] else numbered_states(name, kind[1])
    draft.declare(name, states, "", text_in(fields, "name"), text_in(fields, "label"), fields.get("position", ""))
