"""Parses XML, and escapes text for it. A DTD is passed over unread, so no entity is ever expanded or fetched."""

import re
from functools import cached_property, partial
from operator import attrgetter
from pyexpat import ErrorString
from xml.etree.ElementTree import Element, ParseError, fromstring

from bayescli.errors import InputError, Source
from bayescli.validation.draft import located

# JavaBayes wrote its declaration and its DTD ill-formed, and aGrUM its comments.
_PROLOGUE = re.compile(r"(?is)(?:\s+|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*(?:\[.*?\]\s*)?>)*")
_BAD_COMMENT = r"<!- [^<>]*>"
_MARKUP = r"(?s)<!--.*?-->|<!\[CDATA\[.*?\]\]>|<\?.*?\?>|(<)[^/]"  # its group is the start of an element
_LONG_TABLE = r"(<(?:TABLE|probabilities)>)([^<]{100,})(?=</)"


class Document:
    """A tree whose tags are in lower case, without a namespace."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._tables: dict[str, str] = {}
        try:
            self.root = fromstring(_tidied(re.sub(_LONG_TABLE, self._set_aside, source.text)))
        except ParseError:
            self.root = _parse_or_explain(source)
        tags = {tag: tag.rpartition("}")[2].lower() for tag in set(map(attrgetter("tag"), self.root.iter()))}
        self.tags = set(tags.values())
        if self.tags != tags.keys():
            for element in self.root.iter():
                element.tag = tags[element.tag]

    def numbers(self, parent: Element, tag: str) -> str:
        """The text of a child that holds a table."""
        text = parent.findtext(tag, "")
        return self._tables.get(text, text)

    def place(self, element: Element, text: str = "") -> str:
        """Text that is reported at an element."""
        return located(text, partial(self._span, element))

    def _span(self, element: Element) -> tuple[int, int]:
        start = self._offsets.get(element, 0)
        return start, start + len(element.tag) + 1

    @cached_property
    def _offsets(self) -> dict[Element, int]:
        """Where each element starts. The parser does not say, so this takes a second pass, made for a fault."""
        starts = (found.start() for found in re.finditer(_MARKUP, _tidied(self._source.text)) if found[1])
        return dict(zip(self.root.iter(), starts, strict=False))

    def _set_aside(self, found: re.Match[str]) -> str:
        """Tables are most of a large file and have no markup in them, so the parser gets a short key for each."""
        tag, table = found.groups()
        if "&" in table or ">" in table:  # which may be the end of a comment
            return found[0]
        self._tables[key := f"table at {found.start()}"] = table
        return tag + key


def content(parent: Element, tag: str) -> str:
    """The text of the first child with a tag, or nothing."""
    return parent.findtext(tag, "").strip()


def escaped(text: str) -> str:
    """Text for an element or an attribute."""
    text = re.sub("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", " ", text)
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace('"', "&quot;")


def _tidied(text: str) -> str:
    """The text with spaces for what the parser must not see, so that every offset still holds."""
    prologue = _PROLOGUE.match(text)
    length = prologue.end() if prologue else 0
    if not re.match(r"<\w", text[length : length + 2]):  # so no DOCTYPE can come before the first element
        at = min(length, max(len(text.rstrip()) - 1, 0))
        remedy = "look for a comment or a DOCTYPE that is not closed; if the file was cut short, get a fresh copy"
        raise InputError("xml", "this is not well-formed XML: its first element should start here", remedy, at, at + 1)
    text = " " * length + text[length:]
    return re.sub(_BAD_COMMENT, lambda comment: " " * len(comment[0]), text) if "!" in text else text


def _parse_or_explain(source: Source) -> Element:
    text = _tidied(source.text)
    try:
        return fromstring(text)
    except ParseError as error:
        cause, (line, column) = ErrorString(error.code), error.position
    at = min(sum(len(before) + 1 for before in text.split("\n")[: line - 1]) + column, len(text.rstrip()) - 1)
    remedy = "look for a missing or mistyped tag here; in text, `&` is written `&amp;` and `<` is `&lt;`"
    if "entity" in cause:
        remedy = "entities are never expanded; write the text itself"
    elif cause in ("no element found", "unclosed token"):
        cause, remedy = "it ends too early", "if the file was cut short, get a fresh copy"
    raise InputError("xml", f"this is not well-formed XML: {cause}", remedy, at, at + 1)
