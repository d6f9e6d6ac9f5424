"""The syntax that BIF, DSC, Hugin NET and Netica DNE share: `kind head { body }` blocks, and `key = value;` fields.

A body or a value is taken as one piece of text, without a look at its tokens, since tables are far too long for that.
A reader opens the bodies that it needs, and so passes over any block that it does not know.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import repeat

from bayescli.errors import InputError
from bayescli.tuples import NamedTuple
from bayescli.validation.draft import Text, placed, problem

# Strings and comments may run to the end of the file unclosed, so that a damaged file is still scanned only once.
# Nothing that could fail may follow STRING in a pattern, or the match would backtrack into it.
STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"?'
_COMMENTS = {"//": r"//[^\n]*|/\*.*?(?:\*/|\Z)", "%": r"%[^\n]*"}
_FIELD = re.compile(r"[\s,;]*(\w+)\s*=(?!\s*(?:\w+\s*)?\{)")  # Netica's `font = font { ... }` is a block
_HEAD = re.compile(r"[\s,;]*(\w+|[^\s,;])\s*([^{};(]*(?:\([^{}()]*[^{};(]*)*)(\{?)")
_ITEM = re.compile(rf'{STRING}|[^\s,"()]+', re.DOTALL)
_ESCAPES = {"n": "\n", "t": "\t", "\n": "", '"': '"', "\\": "\\"}
_LOOK_BEFORE = "look for a missing bracket, quote or semicolon just before it"

Fields = dict[str, Text]  # by their keys in lower case


class Block(NamedTuple):
    """`kind head { body }`. The body is the part of the file's `text` from `start` to `end`.

    `mask` is the same text with no signs inside its strings, so that a brace or a semicolon is found by a plain search.
    """

    kind: str  # in lower case
    head: Text
    text: str
    mask: str
    start: int
    end: int

    def body(self) -> Text:
        return placed(self.text[self.start : self.end], self.start)

    def contents(self, field: re.Pattern[str] | None = _FIELD, kinds: Sequence[str] = ()) -> tuple[Fields, list[Block]]:
        """The fields and blocks in the body.

        `field` matches a key and what follows it, up to the value. If `kinds` are given, a block must be one of them.
        """
        _, _, text, mask, at, end = self
        fields, blocks = {}, []
        while True:
            if field and (found := field.match(mask, at, end)):
                if (at := mask.find(";", start := found.end(), end)) < 0:
                    at = end
                fields[found[1].lower()] = placed(text[start:at], start, at)
            elif found := _HEAD.match(mask, at, end):
                blocks.append(block := self._inner(found, kinds))
                at = block.end + 1
            else:
                return fields, blocks

    def _inner(self, found: re.Match[str], kinds: Sequence[str]) -> Block:
        """The block whose head was found in the body."""
        _, _, text, mask, _, limit = self
        kind, (head, brace), start = found[1].lower(), found.span(2), found.end()
        if kinds and kind not in kinds:
            raise unexpected(f"`{kinds[0]}` or `{kinds[1]}`", placed(found[1], found.start(1)))
        if start == brace:
            message = f"`{found[1][:40]}` starts neither a block, as in `{{ ... }}`, nor a field, as in `key = value;`"
            raise problem("syntax", message, _LOOK_BEFORE, placed(found[1], found.start(1)))
        opening = end = brace
        while (end := mask.find("}", end + 1, limit)) >= 0:  # each `{` inside takes one more `}`
            if (opening := mask.find("{", opening + 1, end)) < 0:
                return Block(kind, placed(text[head:brace].rstrip(), head), text, mask, start, end)
        raise _unclosed(text, brace)

    def fields(self, field: re.Pattern[str] = _FIELD) -> Fields:
        """The fields of a body that can hold nothing else."""
        fields, blocks = self.contents(field)
        if blocks:
            raise problem("syntax", "a block cannot stand among fields", "look for a missing `}`", blocks[0].head)
        return fields


def whole_file(text: str, comment: str = "//") -> Block:
    """A file as the body of a block, with spaces in place of its comments so that every offset still holds."""
    mask, strings = text, "".join(text.split('"')[1::2])
    has_comments = comment[0] in text and (comment in text or "/*" in text)
    if has_comments or re.search(r"[{}();\\]", strings):
        parts = re.split(f"({STRING}|{_COMMENTS[comment]})", text, flags=re.DOTALL)
        parts[1::2] = [part if part[0] == '"' else " " * len(part) for part in parts[1::2]]
        text = "".join(parts)
        parts[1::2] = [part[0] * len(part) for part in parts[1::2]]
        mask = "".join(parts)
    return Block("", placed("", 0), text, mask, 0, len(text))


def _unclosed(text: str, brace: int) -> InputError:
    """The error for a block with no end. If a quote is missing, the likely place is a string that outruns its line."""
    if text.replace('\\"', "").count('"') % 2:
        for string in re.compile(STRING, re.DOTALL).finditer(text, brace):
            if re.search(r"(?<!\\)\n", string[0]):
                remedy = "look for a missing quote on this line; if the file was cut short, get a fresh copy"
                return InputError("syntax", "this string does not end on its line", remedy, *string.span())
    remedy = "if the file was cut short, get a fresh copy; else look for a missing `}` in this block"
    return InputError("syntax", "the file ends before the `}` that closes this", remedy, brace, brace + 1)


def unexpected(wanted: str, word: str) -> InputError:
    return problem("syntax", f"expected {wanted}, not `{word[:40]}`", _LOOK_BEFORE, word)


def title(head: Text) -> Text:
    """The name in a block's head, which may be quoted, or be several words."""
    return head if head.isidentifier() else placed(" ".join(words(head)), head.start, head.end)


def unquote(token: str) -> str:
    if not token.startswith('"'):
        return token
    inner = token[1:].removesuffix('"')
    if "\\" not in inner:
        return inner
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[0]), inner, flags=re.DOTALL)


def words(text: str) -> list[str]:
    """The names, bare or quoted, in a list that has commas or spaces between them."""
    if '"' not in text:
        return text.replace(",", " ").split()
    return [unquote(word) for word in re.findall(rf'{STRING}|[^\s,"]+', text, re.DOTALL)]


def text_in(fields: Fields, key: str) -> str:
    """The text of a field that holds a string, or several side by side. Empty if there is no such field."""
    return "".join(words(fields[key])).strip() if key in fields else ""


@lru_cache(maxsize=256)  # many nodes have the same states
def items(value: str) -> tuple[str, ...]:
    """The names or numbers in a field, whatever the brackets around them."""
    return tuple(map(unquote, _ITEM.findall(value)))


def bracketed_runs(value: str) -> list[str]:
    """The texts between the brackets of a nested list of numbers."""
    return list(filter(None, map(str.strip, value.replace(")", "(").split("("), repeat(", \t\n"))))
