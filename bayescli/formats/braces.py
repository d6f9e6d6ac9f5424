"""The syntax that BIF, DSC, Hugin NET and Netica DNE share: `kind head { body }` blocks, and `key = value;` fields.

A value or a table is taken as one piece of text, without a look at its tokens, since tables are far too long for that.
A file is read from start to end, and blocks are not found by pairing braces: free text may hold one with no partner.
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
_FIELD = re.compile(r"[\s,;]*(\w+)\s*=")
# A value that ends its block with no `;`. That shows where the end of the file, or another block, follows the `}`.
_LAST_VALUE = re.compile(r"[^{};]*(?:\{[^{};]*\}[^{};]*)*(?=\}\s*(?:\Z|\w[^{};]*\{))")
_HEAD = re.compile(r'[\s,;]*(?:(\}|\Z)|([^\s,;"(){}]*)[\s,]*([^{};(]*(?:\([^{}()]*[^{};(]*)*)(\{?))')
_ITEM = re.compile(rf'{STRING}|[^\s,"()]+', re.DOTALL)
_ESCAPES = {"n": "\n", "t": "\t", "\n": "", '"': '"', "\\": "\\"}
_LOOK_BEFORE = "look for a missing bracket, quote or semicolon just before it"

Fields = dict[str, Text]  # by their keys in lower case


class Head(NamedTuple):
    """What opens a block: `kind name {`. The name may be a list in brackets."""

    kind: str  # in lower case
    name: Text
    brace: int  # its offset


class Cursor:
    """A place in a file. Whoever opens a block reads its body next, up to and with its `}`.

    `text` has spaces in place of comments, so that every offset still holds. `mask` also has no signs inside its
    strings, so that a brace or a semicolon is found by a plain search.
    """

    def __init__(self, text: str, comment: str = "//") -> None:
        self.text = self.mask = text
        self.at = 0
        has_comments = comment[0] in text and (comment in text or "/*" in text)
        if has_comments or re.search(r"[{}();\\]", "".join(text.split('"')[1::2])):
            parts = re.split(f"({STRING}|{_COMMENTS[comment]})", text, flags=re.DOTALL)
            parts[1::2] = [part if part[0] == '"' else " " * len(part) for part in parts[1::2]]
            self.text = "".join(parts)
            parts[1::2] = [part[0] * len(part) for part in parts[1::2]]
            self.mask = "".join(parts)

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Passes whatever a pattern matches here."""
        if found := pattern.match(self.text, self.at):
            self.at = found.end()
        return found

    def open(self, outer: Head | None = None, kinds: Sequence[str] = ()) -> Head | None:
        """Opens the next block, which must be of one of any `kinds`. None once `outer`, or else the file, has ended."""
        found = _HEAD.match(self.mask, self.at)
        assert found  # the pattern matches the empty text
        (closer, word, _, brace), self.at = found.groups(), found.end()
        if closer is not None:
            if outer and not closer:
                raise self._unclosed(outer)
            if closer and not outer:
                raise problem("syntax", "this `}` closes no block", _LOOK_BEFORE, placed(closer, self.at - 1))
            return None
        kind = word.lower()
        if not brace or (kinds and kind not in kinds):
            stray = placed(word or self.text[found.start(2)], found.start(2))
            if kinds and kind not in kinds:
                raise unexpected(f"`{kinds[0]}` or `{kinds[1]}`", stray)
            message = f"`{stray[:40]}` starts neither a block, as in `{{ ... }}`, nor a field, as in `key = value;`"
            raise problem("syntax", message, _LOOK_BEFORE, stray)
        start, end = found.span(3)
        return Head(kind, placed(self.text[start:end].rstrip().rstrip(", \t\n"), start), end)

    def fields(self, field: re.Pattern[str] = _FIELD) -> Fields:
        """The fields that stand next. `field` matches a key and what follows it, up to the value."""
        fields, mask = {}, self.mask
        while found := field.match(mask, self.at):
            end = mask.find(";", start := found.end())
            if end < 0 or mask.find("}", start, end) >= 0:
                end = last.end() if (last := _LAST_VALUE.match(mask, start)) else end
            self.at = end = len(mask) if end < 0 else end
            fields[found[1].lower()] = placed(self.text[start:end], start, end)
        return fields

    def only_fields(self, head: Head, field: re.Pattern[str] = _FIELD) -> Fields:
        """The body of a block that can hold nothing but fields."""
        fields = self.fields(field)
        if inner := self.open(head):
            raise problem("syntax", "a block cannot stand among fields", "look for a missing `}`", inner.name)
        return fields

    def body(self, head: Head) -> Text:
        """The body of a block, up to the first `}` from here."""
        if (end := self.mask.find("}", self.at)) < 0:
            raise self._unclosed(head)
        self.at = end + 1
        return placed(self.text[head.brace + 1 : end], head.brace + 1, end)

    def skip(self, head: Head) -> None:
        """Passes the body of a block whose grammar is unknown, but in which braces pair up."""
        depth = 1
        for brace in re.compile("[{}]").finditer(self.mask, self.at):
            if not (depth := depth + (1 if brace[0] == "{" else -1)):
                self.at = brace.end()
                return
        raise self._unclosed(head)

    def _unclosed(self, head: Head) -> InputError:
        """The error for a block with no end. If a quote is missing, it is likely in a string that outruns its line."""
        if self.text.replace('\\"', "").count('"') % 2:
            for string in re.compile(STRING, re.DOTALL).finditer(self.text, head.brace):
                if re.search(r"(?<!\\)\n", string[0]):
                    remedy = "look for a missing quote on this line; if the file was cut short, get a fresh copy"
                    return InputError("syntax", "this string does not end on its line", remedy, *string.span())
        remedy = "if the file was cut short, get a fresh copy; else look for a missing `}` or `;` in this block"
        return InputError("syntax", "the file ends before the `}` that closes this", remedy, head.brace, head.brace + 1)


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
