"""Parses YAML or JSON into a tree of text, lists and mappings, each with its offsets.

The tree is built from the parser's events, because PyYAML's loaders turn `yes`, `010` and dates into other things, drop
repeated keys and forget positions.
"""

from __future__ import annotations

import re
from typing import Any

import yaml

from bayescli import limits
from bayescli.errors import BayesError, InputError, LimitError
from bayescli.validation.draft import Entries, Items, Node, Problems, Text, placed, problem, span

_PARSER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # PyYAML may be built without libyaml
_QUOTE_IT = """put the whole text in single quotes, as in `'"Blood pressure"=high': 0.2`"""
_NO_BRACKETS = "leave out the brackets, as in `A, B -> C` and `A, ~B: 0.2`, or put the whole text in single quotes"


def read_tree(problems: Problems) -> Node:
    """The document in the source of some problems, to which are added the faults that leave the rest readable."""
    text = problems.source.text.replace("\N{NO-BREAK SPACE}", " ")  # it comes from pasting, and is meant as a space
    try:
        documents = [node for node in _Builder(_PARSER(text), problems).items(0) if node != ""]
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, text) from None
    except yaml.reader.ReaderError as error:
        start = text.find(chr(error.character))
        remedy = "a network is a text file; remove the character, or save the file as UTF-8"
        raise InputError("encoding", "this is not a text character", remedy, start, start + 1) from None
    if len(documents) > 1:
        problems.report("yaml", "a second document starts here", "keep one network in each file", documents[1])
    return documents[0] if documents else placed("", 0)


class _Builder:
    """Builds the tree by recursive descent over the parser's events, resolving aliases and merge keys."""

    def __init__(self, parser: Any, problems: Problems) -> None:
        self.next_event, self.problems, self.text = parser.get_event, problems, problems.source.text
        self.anchors: dict[str, tuple[Node, int]] = {}  # each with the number of values that it stands for
        self.values = 0
        self.aliased = 0

    def items(self, depth: int) -> Items:
        """The nodes up to the end of the collection that has just started. A mapping's keys and values alternate."""
        items = Items()
        while event := self.next_event():
            if getattr(event, "tag", None):
                raise _tag_error(self.text, event.start_mark.index)
            if isinstance(event, yaml.ScalarEvent):
                items.append(self._scalar(event))
            elif isinstance(event, yaml.CollectionStartEvent):
                items.append(self._collection(event, depth))
            elif isinstance(event, yaml.CollectionEndEvent):
                items.end = getattr(event.end_mark, "index", 0)
                break
            elif isinstance(event, yaml.AliasEvent):
                items.append(self._alias(event))
        self.values += len(items)
        return items

    def _scalar(self, event: Any) -> Text:
        node = placed(event.value, event.start_mark.index, event.end_mark.index)
        if event.anchor:
            self.anchors[event.anchor] = node, len(node) // 20
        elif event.style in ("'", '"'):
            node.start, node.end = node.start + 1, max(node.end - 1, node.start + 2)
        elif event.style and not node:
            remedy = "put text that starts with `>` or `|` in single quotes, as in '>5'"
            raise problem("yaml", "YAML reads this as an empty block of text", remedy, node)
        return node

    def _collection(self, event: Any, depth: int) -> Items | Entries:
        if depth >= limits.NESTING:
            raise _too_deep(event.start_mark.index)
        before, items = self.values, self.items(depth + 1)
        node = self._mapping(items, event.flow_style) if isinstance(event, yaml.MappingStartEvent) else items
        node.start, node.end = event.start_mark.index, items.end
        if event.anchor:
            self.anchors[event.anchor] = node, self.values - before
        return node

    def _alias(self, event: Any) -> Node:
        """The node that an alias stands for. What aliases expand to is counted, and limited."""
        alias = placed(f"*{event.anchor}", event.start_mark.index)
        if event.anchor not in self.anchors:
            remedy = f"define `&{event.anchor}` before it, or put text that starts with `*` in quotes"
            raise problem("yaml", f"`{alias}` refers to nothing", remedy, alias)
        node, size = self.anchors[event.anchor]
        self.values += size
        self.aliased += size
        if self.aliased > limits.ALIAS_NODES:
            message = f"aliases expand to more than the limit of {limits.ALIAS_NODES:,} values"
            raise LimitError("aliases", message, "use fewer aliases inside anchors", *span(alias))
        return node

    def _mapping(self, items: Items, flow: bool | None) -> Entries:
        entries = Entries()
        for key, value in zip(items[::2], items[1::2], strict=True):
            if not isinstance(key, str):
                self.problems.report("yaml", "a key must be text, not a list or a mapping", _NO_BRACKETS, key)
            elif key not in entries:
                entries[key] = value
            elif "" in (value, entries[key]) and flow:
                remedy = "inside { }, a key with a comma goes in quotes, as in {'A, ~B': 0.3}; decimals take a point"
                raise problem("repeated-key", f"the key `{key}` is repeated", remedy, key)
            else:
                report_repeated(key, self.problems)
        if "<<" in entries:
            self._merge(entries)
        return entries

    def _merge(self, entries: Entries) -> None:
        """Applies the merge key `<<`. In quotes, or before anything but mappings, it is a name like any other."""
        start = next(span(key)[0] for key in entries if key == "<<")
        others = entries["<<"] if isinstance(entries["<<"], list) else [entries["<<"]]
        mappings = [other for other in others if isinstance(other, dict)]
        if self.text[start - 1 : start] not in ("'", '"') and len(mappings) == len(others):
            del entries["<<"]
            for mapping in mappings:
                entries.update({key: merged for key, merged in mapping.items() if key not in entries})


def report_repeated(key: str, problems: Problems) -> None:
    problems.report("repeated-key", f"the key `{key}` is repeated", "remove or change one of them", key)


def _too_deep(start: int) -> LimitError:
    message = f"the file nests deeper than the limit of {limits.NESTING}"
    return LimitError("nesting", message, "a network needs five levels at most", start, start + 1)


def _tag_error(text: str, after: int) -> InputError:
    """A tag changes how what follows is read, so nothing more could be said with confidence."""
    start = max(text.find("!", after), after)
    meant = re.match(r"! *([\w=.-]+)", text[start : start + 200])
    remedy = f"for not, write `~{meant[1]}`, or put the text in quotes" if meant else "remove it"
    return InputError("tag", "YAML reads `!` as a tag, and tags are not allowed", remedy, start, start + 1)


def _syntax_error(error: Any, text: str) -> BayesError:
    """Names what people most often did, where the parser says only what it expected."""
    unfinished = error.context_mark and re.search("simple key|quoted scalar", error.context)
    start = min((error.context_mark if unfinished else error.problem_mark).index, len(text))
    line_start = text.rfind("\n", 0, start) + 1
    line = text[line_start:].partition("\n")[0]
    if "nesting depth" in f"{error.problem}":  # PyYAML looks ahead, and has a limit of its own
        return _too_deep(line_start)
    message = f"this is not valid YAML: {error.problem}"
    if "\t" in line[: len(line) - len(line.lstrip())]:
        message, remedy = "YAML does not allow a tab for indentation", "indent with spaces"
    elif len(line) > 1024 and ":" in line[1024:]:
        message, remedy = "YAML limits a plain key to 1,024 characters", "write `? KEY`, and `: VALUE` on the next line"
    elif re.match(r"[\s-]*!", line) or "tag" in f"{error.context}":
        return _tag_error(text, line_start)
    elif "quoted scalar" in f"{error.context}" and "escape" not in error.problem:
        remedy = "close the quote"
    elif line.startswith("```"):
        message, remedy = "this line is Markdown, not YAML", "remove the lines of backquotes around the network"
    elif line.startswith(("<<<<<<<", "=======", ">>>>>>>")):
        message, remedy = "this line marks a merge conflict", "keep one side of it, and remove the marks"
    elif re.search(r": *\|\n.*\n\Z", text[max(line_start - 1000, 0) : line_start]):
        remedy = "indent the table's first line no further than its rows; if its corner is empty, put a heading there"
    elif "cannot start any token" in error.problem:
        remedy = f"put text that starts with `{text[start : start + 1]}` in single quotes, as in '>5'"
    elif "simple key" in f"{error.context}":
        remedy = "write `key: value`, with a space after the colon"
    elif "flow" in f"{error.context}":
        opened = text.count("\n", 0, error.context_mark.index) + 1
        remedy = f"close the bracket opened on line {opened}, and quote any text in it that has one of , : ? [ ] {{ }}"
    elif re.search(r"\] *->", line):
        remedy = _NO_BRACKETS
    elif ": " in line.partition(": ")[2]:
        remedy = "a line holds one `key: value`; put a value that has a colon in quotes, or start a new line"
    elif re.search(r"""["'*&%@`>|]""", line.replace("->", "")):
        remedy = _QUOTE_IT
    else:
        remedy = "check the indentation here and on the line above, and that each key ends in a colon and a space"
    return InputError("yaml", message, remedy, start, start + 1)
