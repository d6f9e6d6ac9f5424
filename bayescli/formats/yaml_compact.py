"""A short cut through large YAML files in just the layout that `convert` and `fit` give them.

The YAML parser makes an object for every name and bracket. That, with importing it, would make a query on a network of
a thousand variables about 40% slower. Anything that is not exactly as expected sends the whole file to that parser, so
this never reports a fault.
"""

import re
from functools import lru_cache

from bayescli.errors import Source
from bayescli.model.variables import BOOLEAN_STATES, Discrete, Variable
from bayescli.validation.draft import Draft, Items, Node, placed

_NAME = r"\w[\w.]{0,200}"
_WORD = r"(?:[\w<]|-\w)[\w./+<>=-]*"
# The writers quote a word that other YAML readers would not take as text, such as 'NO'.
_QUOTABLE_NAME, _QUOTABLE_WORD = (rf"(?:{item}|'{item}')" for item in (_NAME, _WORD))
_NAMES, _QUOTABLE_NAMES, _WORDS = (rf"{item}(?:, {item})*" for item in (_NAME, _QUOTABLE_NAME, _QUOTABLE_WORD))
_HEAD = re.compile(r"(?:name: (?!null\n)(\w[\w .-]*)(?<! )\n+)?(causal: false(?: +#[ -~]*)?\n+)?variables:\n")
_VARIABLE = re.compile(rf"  ({_QUOTABLE_NAME}):(?: \[({_WORDS})\])?\n")
_ARC = re.compile(rf"  - ({_NAMES}) -> ({_NAME})\n")
_TABLE = rf"\n    given: \[({_QUOTABLE_NAMES})\]\n    table: \|(?=\n      \d)((?:\n      [^\n]*)+)"
_CPT = re.compile(rf"  ({_QUOTABLE_NAME}):(?:{_TABLE}| ({_QUOTABLE_WORD}|\[{_WORDS}\]))\n")
_ARCS, _CPTS = "\narcs:\n", "\ncpts:\n"


def read(source: Source) -> Draft | None:
    """The draft of a file in the writers' layout, or None for any other."""
    draft, text = Draft(source), source.text
    head, arcs_at, cpts_at = _HEAD.match(text), text.find(_ARCS), text.find(_CPTS)
    if not head or not 0 < arcs_at < cpts_at:
        return None
    variables = _entries(_VARIABLE, text, head.end(), arcs_at)
    arcs = _entries(_ARC, text, arcs_at + len(_ARCS), cpts_at)
    cpts = _entries(_CPT, text, cpts_at + len(_CPTS), len(text))
    if not (variables and arcs and cpts and all((found[3] or "").isascii() for found in cpts)):
        return None
    draft.name, draft.causal = head[1] or "", not head[2]
    draft.variables = [Variable(_word(v, 1), _domain(v[2])) for v in variables]
    draft.arcs = [(parent, _word(arc, 2)) for arc in arcs for parent in _words(arc[1])]
    draft.cpts = [(_word(found, 1), _cpt(found)) for found in cpts]
    # A repeated key, and a mistyped parent, which has no place here, are left for the full reader to point at.
    declared = {variable.name for variable in draft.variables}
    distinct = len(declared) == len(variables) and len(dict(draft.cpts)) == len(cpts)
    return draft if distinct and declared.issuperset([parent for parent, _ in draft.arcs]) else None


def _entries(pattern: re.Pattern[str], text: str, start: int, end: int) -> list[re.Match[str]]:
    """The matches of a pattern that fill a part of the text, one after another; or else none."""
    entries = []
    while found := pattern.match(text, start, end):
        entries.append(found)
        start = found.end()
    return entries if start == end else []


@lru_cache(maxsize=1024)
def _domain(listed: str | None) -> Discrete:
    return Discrete(_words(listed) if listed else BOOLEAN_STATES)


def _cpt(found: re.Match[str]) -> Node:
    if found[2]:
        return {"given": _words(found[2]), "table": placed(found[3], found.start(3))}
    if found[4][0] != "[":
        return _word(found, 4)
    numbers = Items(_words(found[4][1:-1]))
    numbers.start, numbers.end = found.span(4)
    return numbers


def _word(found: re.Match[str], group: int) -> str:
    return placed(found[group].strip("'"), found.start(group) + found[group].startswith("'"))


def _words(listed: str) -> list[str]:
    return listed.replace("'", "").split(", ")
