"""Reads our own format: YAML text to a tree of nodes with their offsets, and that tree to a draft.

The tree is built from the parser's events, because PyYAML's loaders turn `yes`, `010` and dates into other things, drop
repeated keys and forget positions. The reader takes only the shapes that the schema allows, and leaves it to
`yaml_schema` to word the complaint about any other.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from itertools import pairwise
from math import inf
from typing import Any

import yaml

from bayescli import limits
from bayescli.errors import BayesError, InvalidNetworkError, LimitError, Source, listing
from bayescli.language.words import QUOTED, read_word
from bayescli.model.network import WhatIf
from bayescli.model.variables import BOOLEAN_STATES, CONTINUOUS, UNVALUED, Binned, Discrete, Role, Variable
from bayescli.validation.draft import Draft, Entries, Items, Node, Text, is_texts, placed, span

FORMAT = 1
_MODELS = ("cpts", "joint", "facts")
_KEYS = {
    "format",
    "name",
    "description",
    "causal",
    "parameters",
    "variables",
    "arcs",
    "initial",
    "checks",
    "utilities",
    "scenarios",
    "outputs",
    *_MODELS,
}
_VARIABLE_KEYS = {"states", "description", "position", "static", "type", "bins", "ordered"}
_ROLES: dict[str, Role] = {"decision": "decision", "utility": "utility"}
_HALVES = r"(?i)\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}"
_COORDINATE = r"[-+]?(\d{1,20}(\.\d*)?|\.\d+)([eE][-+]?\d\d?)?$"
_EDGE = r"[-+]?((\d{1,30}(\.\d*)?|\.\d+)([eE][-+]?[012]?\d?\d)?|\.?inf)$"
_TRUE_OR_FALSE = ("true", "True", "TRUE", "false", "False", "FALSE")
_NOTHING = ("", "null", "Null", "NULL", "~")


def read(source: Source, thorough: bool = False) -> Draft:
    """The draft of a YAML or JSON file. With `thorough`, the whole document is also held to the schema."""
    if source.text.startswith("{") and "\\u" in source.text:
        from json import loads

        # JSON escapes a character such as an emoji in two halves, which the YAML parser refuses.
        source = Source(re.sub(_HALVES, lambda found: loads(f'"{found[0]}"'), source.text), source.name)
    draft = Draft(source)
    return read_document(draft, _read_tree(draft), thorough)


def read_document(draft: Draft, document: Node, thorough: bool = False) -> Draft:
    """Fills a draft from a tree of text, lists and dicts, and returns it."""
    if not isinstance(document, dict):
        _misshapen(draft, document, "top")
        raise InvalidNetworkError.of(draft.problems.found)
    _check_format(document, draft.source)
    for key in _KEYS.intersection(document) - {"variables", "causal"}:
        if document[key] in _NOTHING:
            document[key] = None
    pasted = document.get("joint")
    if isinstance(pasted, str) and "\n" in pasted and "variables" not in document:
        from bayescli.validation.pasted import split_table, variables_of

        found = variables_of(split_table(pasted, draft.source.text))
        document["variables"] = {variable.name: list(variable.states) for variable in found}
    if "variables" not in document or not _KEYS.issuperset(document):
        _misshapen(draft, document, "top")
        draft.problems.lost_arcs = "arcs" not in document
        # A table that has lost its indentation is reported as a stray key, and not again as missing.
        draft.problems.lost_names.update(set(document) - _KEYS)
    if not _read_variables(draft, document.get("variables")):
        raise InvalidNetworkError.of(draft.problems.found)
    _read_sections(draft, document)
    if thorough and not draft.problems.found:
        _misshapen(draft, document, "")
    return draft


def _misshapen(draft: Draft, node: Node, definition: str) -> None:
    """Reports how a node departs from a definition in the schema. Only then is jsonschema, which is slow, imported."""
    from bayescli.formats.yaml_schema import report_shape

    report_shape(draft, node, definition)


def _check_format(document: dict[str, Node], source: Source) -> None:
    version = document.get("format", str(FORMAT))
    if version != str(FORMAT):
        later = isinstance(version, str) and version.isdigit() and version.strip("0")
        message = f"this file is in format {version}" if later else "`format` is not a version number"
        remedy = f"this version of bayes reads format {FORMAT}; " + ("upgrade it" if later else "remove the line")
        raise InvalidNetworkError("format", message, remedy, *span(version)).within(source)


def _read_sections(draft: Draft, document: dict[str, Node]) -> None:
    """Reads every top-level key but `variables`. One that is misshapen is reported, and left out."""

    def section(key: str, kind: type, of_text: bool = True) -> Any:
        node = document.get(key)
        if node is None:
            return kind()
        items = list(node.values()) if isinstance(node, dict) else node
        if isinstance(node, kind) and (kind is str or not of_text or is_texts(items)):
            return node
        _misshapen(draft, node, key)
        return None

    draft.name = section("name", str) or ""
    draft.description = section("description", str) or ""
    if (causal := document.get("causal")) is not None:
        if causal not in _TRUE_OR_FALSE:
            _misshapen(draft, causal, "causal")
        draft.causal = causal in _TRUE_OR_FALSE[:3]
    draft.checks = section("checks", list) or []
    draft.outputs = section("outputs", list) or []
    for name, node in (section("scenarios", dict, of_text=False) or {}).items():
        _read_scenario(draft, name, {} if node in _NOTHING else node)
    draft.parameters = section("parameters", dict) or {}
    if not draft.parameters and isinstance(misshapen := document.get("parameters"), dict):
        draft.problems.lost_names.update(misshapen)
    arcs = section("arcs", list, of_text=False)
    draft.problems.lost_arcs |= arcs is None
    for arc in arcs or ():
        _read_arc(draft, arc)
    if initial := section("initial", dict, of_text=False):
        draft.initial = list(initial.items())
    models = [key for key in document if key in _MODELS]
    for extra in models[1:]:
        draft.problems.report("shape", f"a file has `{models[0]}` or `{extra}`, not both", "keep one of them", extra)
    if models[:1] == ["cpts"]:
        cpts = section("cpts", dict, of_text=False)
        draft.cpts = None if cpts is None else list(cpts.items())
    elif models[:1] == ["facts"] and arcs:
        draft.equations = section("facts", list)
    elif models[:1] == ["facts"]:
        draft.facts = section("facts", list)
    elif models:
        draft.joint = section("joint", str if isinstance(document["joint"], str) else dict)
        if arcs:
            remedy = "remove them; to state an independence, use `cpts`, or a fact such as `A independent of B`"
            draft.problems.report("shape", "arcs mean nothing beside `joint`", remedy, arcs[0])
    _read_utilities(draft, section("utilities", dict, of_text=False) or {})


def _read_scenario(draft: Draft, name: str, node: Node) -> None:
    if isinstance(node, dict) and node.keys() <= {"set", "evidence", "description"}:
        given = {key: value for key, value in node.items() if value not in _NOTHING}
        settings, findings = given.get("set", {}), given.get("evidence", [])
        findings, description = [findings] if isinstance(findings, str) else findings, given.get("description", "")
        if isinstance(settings, dict) and is_texts([*settings.values(), description]) and is_texts(findings):
            draft.scenarios.append(WhatIf(name, settings, tuple(findings), description))
            return
    _misshapen(draft, node, "scenario")


def _read_utilities(draft: Draft, utilities: Mapping[str, Node]) -> None:
    """Adds the utilities to the draft's tables. Each kind of table must stand in its own section."""
    roles = {variable.name: variable.role for variable in draft.variables}
    for name, _ in draft.cpts or ():
        if roles.get(name) == "utility":
            draft.problems.report(
                "shape", f"`{name}` is a utility, and has no probabilities", "move it under `utilities`", name
            )
    for name, node in utilities.items():
        if roles.get(name, "utility") == "utility":
            draft.cpts = draft.cpts or []
            draft.cpts.append((name, node))
        else:
            draft.problems.report(
                "shape", f"`{name}` is not a utility", f"declare it as `{name}: {{type: utility}}`", name
            )
            draft.problems.lost_names.add(name)


def _read_variables(draft: Draft, node: Node | None) -> bool:
    """Reads a list of Boolean names or a mapping of declarations, and says whether reading can go on."""
    if node and is_texts(node):
        draft.variables = [Variable(name) for name in node]
    elif node and isinstance(node, dict):
        for name, declaration in node.items():
            if variable := _variable(name, declaration):
                if isinstance(declaration, dict) and "bins" in declaration:
                    variable = variable.replace(domain=_bins(draft, name, declaration))
                draft.variables.append(variable)
                if isinstance(declaration, dict) and declaration.get("static") in _TRUE_OR_FALSE[:3]:
                    draft.static.append(name)
                continue
            draft.problems.lost_names.add(name)
            if isinstance(declaration, dict) and len(declaration) > 1 and not any(declaration.values()):
                remedy = f"write `{name}: [{listing(declaration)}]`"
                draft.problems.report("states", "states go in square brackets", remedy, declaration)
            else:
                _misshapen(draft, declaration, "variable")
    elif node is not None:
        _misshapen(draft, node, "variables")
    return bool(node) and (isinstance(node, dict) or bool(draft.variables))


def _variable(name: str, node: Node) -> Variable | None:
    """The variable that a description, a list of states or a mapping declares. None if it is misshapen."""
    if isinstance(node, str):
        return Variable(name, BOOLEAN_STATES, "" if node in _NOTHING else node)
    if not isinstance(node, Mapping):
        node = {"states": node}
    states, description = node.get("states", [*BOOLEAN_STATES]), node.get("description", "")
    kind, position = node.get("type", "discrete"), node.get("position")
    if not (_VARIABLE_KEYS.issuperset(node) and states and is_texts(states) and isinstance(description, str)):
        return None
    if node.get("static", "false") not in _TRUE_OR_FALSE:
        return None
    if kind not in ("discrete", "decision") and (kind not in ("continuous", "utility") or "states" in node):
        return None
    ordered = node.get("ordered", "false")
    if ordered not in _TRUE_OR_FALSE or ("ordered" in node and "states" not in node):
        return None
    discrete = Discrete(UNVALUED if kind == "utility" else states, ordered in _TRUE_OR_FALSE[:3])
    domain = CONTINUOUS if kind == "continuous" else discrete
    role = _ROLES.get(str(kind), "chance")
    if position is None:
        return Variable(name, domain, description, role=role)
    if is_texts(position) and len(position) == 2 and all(re.match(_COORDINATE, number) for number in position):
        return Variable(name, domain, description, (float(position[0]), float(position[1])), role)
    return None


def _bins(draft: Draft, name: str, node: Mapping[str, Any]) -> Binned | None:
    """The domain that `bins` declares, with its `states` if it names them. None, with a report, if it is faulty."""
    edges, states = node["bins"], node.get("states", [])
    if not (edges and is_texts(edges) and all(re.match(_EDGE, edge) for edge in edges)) or "type" in node:
        remedy = "write the numbers between the bins, as in `{bins: [12, 40]}`, and no `type`"
        draft.problems.report("bins", f"the bins of `{name}` are not a list of numbers", remedy, edges)
        draft.problems.lost_names.add(name)
        return None
    domain = Binned([float(edge.replace(".inf", "inf")) for edge in edges], states)
    values = list(domain.edges)
    if 0 < len(states) < len(edges):  # as other programs have them: with ends, perhaps falling, and with points
        is_ordered = sorted(values) in (values, values[::-1])
    else:
        is_ordered = all(low < high for low, high in pairwise([-inf, *values, inf]))
    if not is_ordered:
        cause, remedy = "do not rise", "list each edge once, from the least up; the outer bins need no ends"
    elif len(domain.spans) != len(domain.states):
        cause = f"have {len(edges)} edges and {len(states)} states"
        remedy = f"name {len(edges) + 1} states; or {len(edges) - 1}, if the first and last edges are the ends"
    elif not domain.has_plain_names():
        cause, remedy = "have names that a number could mean", "name them in other words, or leave out `states`"
    else:
        return domain
    draft.problems.report("bins", f"the bins of `{name}` {cause}", remedy, edges)
    draft.problems.lost_names.add(name)
    return None


def _read_arc(draft: Draft, node: Node) -> None:
    """Reads a pair `[A, B]`, or text such as `A, B -> C -> D`."""
    if is_texts(node) and len(node) == 2:
        draft.arcs.append((node[0], node[1]))
        return
    if not isinstance(node, str):
        _misshapen(draft, node, "arc")
        draft.problems.lost_arcs = True
        return
    groups = arc_groups(node)
    # YAML joins a line that lacks its dash to the line above.
    written = draft.source.text[slice(*span(node))] if len(groups) > 2 else ""
    joined = "\n" in written and re.search(r"->[^\n]*\w *\n *\w[^\n]*->", written)
    if joined or len(groups) < 2 or not all(map(all, groups)):
        remedy = "write it like `A -> B`; inside [ ], an arc with a comma goes in quotes: ['A, B -> C']"
        if joined:
            remedy = "start each arc's line with `- `"
        draft.problems.report("arc", f"`{node}` is not an arc", remedy, node)
        draft.problems.lost_arcs = True
        return
    for parents, children in pairwise(groups):
        draft.arcs += [(parent, child) for child in children for parent in parents]


def arc_groups(text: str) -> list[list[str]]:
    """The groups of names between the arrows, each name with its offsets."""
    start = span(text)[0]
    groups: list[list[str]] = [[]]
    quoted = rf"(?:{QUOTED})(?=\s*(?:,|->|→|\Z))|" if '"' in text or "'" in text else ""
    # A name stops only where a separator starts, so the first try always matches, and nothing backtracks.
    for found in re.finditer(rf"(?s)\s*({quoted}(?:[^,→-]+|-(?!>))*)\s*(,|->|→|\Z)", text):
        name = found[1].rstrip()
        if quoted and re.fullmatch(QUOTED, name):
            name = read_word(name, 0, 0).text
        groups[-1].append(placed(name, start + found.start(1)))
        if not found[2]:
            break
        if found[2] != ",":
            groups.append([])
    return groups


_PARSER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # PyYAML may be built without libyaml
_QUOTE_IT = """put the whole text in single quotes, as in `'"Blood pressure"=high': 0.2`"""
_NO_BRACKETS = "leave out the brackets, as in `A, B -> C` and `A, ~B: 0.2`, or put the whole text in single quotes"


def _read_tree(draft: Draft) -> Node:
    """The document in the draft's source. Faults that leave the rest readable are reported on the draft."""
    # A no-break space comes from pasting, and is meant as a space.
    text = draft.source.text.replace("\N{NO-BREAK SPACE}", " ")
    try:
        return _Builder(draft).build(_PARSER(text))
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in f"{error.problem}":  # PyYAML looks ahead, and has a limit of its own
            line_start = text.rfind("\n", 0, getattr(error.problem_mark, "index", 0)) + 1
            raise _too_deep(line_start).within(draft.source) from None
        raise _syntax_error(error, text).within(draft.source) from None
    except yaml.reader.ReaderError as error:
        start = text.find(chr(error.character))
        remedy = "a network is a text file; remove the character, or save the file as UTF-8"
        failure = InvalidNetworkError("encoding", "this is not a text character", remedy, start, start + 1)
        raise failure.within(draft.source) from None
    except BayesError as error:
        raise error.within(draft.source) from None


class _Builder:
    """Builds the tree from the parser's events with a stack, resolving aliases and merge keys."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.anchors: dict[str, tuple[Node, int]] = {}  # each with the number of values that it stands for
        self.values = 0
        self.aliased = 0

    def build(self, parser: Any) -> Node:
        documents: list[Node] = []
        items = documents  # of the collection being read; a mapping's keys and values alternate
        stack: list[tuple[list[Node], Any, int]] = []
        scalar_event, next_event = yaml.ScalarEvent, parser.get_event
        while event := next_event():
            kind = type(event)
            if kind is scalar_event:
                node: Any = Text(event.value)
                node.start, node.end = event.start_mark.index, event.end_mark.index
                if event.style or event.tag or event.anchor:
                    node = self._marked_scalar(event, node)
                items.append(node)
            elif kind in (yaml.MappingStartEvent, yaml.SequenceStartEvent):
                if len(stack) >= limits.NESTING:
                    raise _too_deep(event.start_mark.index)
                if event.tag:
                    raise _tag_error(self.draft.source.text, event.start_mark.index)
                stack.append((items, event, self.values))
                items = Items()
            elif kind in (yaml.MappingEndEvent, yaml.SequenceEndEvent):
                self.values += len(items)
                node = self._mapping(items, stack[-1][1].flow_style) if kind is yaml.MappingEndEvent else items
                items, opening, values_before = stack.pop()
                node.start, node.end = opening.start_mark.index, event.end_mark.index
                if opening.anchor:
                    self.anchors[opening.anchor] = node, self.values - values_before
                items.append(node)
            elif kind is yaml.AliasEvent:
                items.append(self._alias(event))
        documents = [document for document in documents if document != ""]
        for extra in documents[1:2]:
            self.draft.problems.report("yaml", "a second document starts here", "keep one network in each file", extra)
        return documents[0] if documents else placed("", 0)

    def _marked_scalar(self, event: Any, node: Text) -> Text:
        if event.tag:
            raise _tag_error(self.draft.source.text, event.start_mark.index)
        if event.anchor:
            self.anchors[event.anchor] = node, len(node) // 20
        elif event.style in ("'", '"'):
            node.start, node.end = node.start + 1, max(node.end - 1, node.start + 2)
        elif not node:
            remedy = "put text that starts with `>` or `|` in single quotes, as in '>5'"
            raise InvalidNetworkError("yaml", "YAML reads this as an empty block of text", remedy, *span(node))
        return node

    def _alias(self, event: Any) -> Node:
        """The node that an alias stands for. What aliases expand to is counted, and limited."""
        if event.anchor not in self.anchors:
            remedy = f"define `&{event.anchor}` before it, or put text that starts with `*` in quotes"
            raise InvalidNetworkError("yaml", f"`*{event.anchor}` refers to nothing", remedy, *_span_of(event))
        node, size = self.anchors[event.anchor]
        self.values += size
        self.aliased += size
        if self.aliased > limits.ALIAS_NODES:
            message = f"aliases expand to more than the limit of {limits.ALIAS_NODES:,} values"
            raise LimitError("aliases", message, "use fewer aliases inside anchors", *_span_of(event))
        return node

    def _mapping(self, items: list[Node], flow: bool) -> Entries:
        entries = Entries()
        pairs = iter(items)
        for key, value in zip(pairs, pairs, strict=True):
            if not isinstance(key, str):
                self.draft.problems.report("yaml", "a key must be text, not a list or a mapping", _NO_BRACKETS, key)
            elif key not in entries:
                entries[key] = value
            elif "" in (value, entries[key]) and flow:
                remedy = "inside { }, a key with a comma goes in quotes, as in {'A, ~B': 0.3}; decimals take a point"
                raise InvalidNetworkError("repeated-key", f"the key `{key}` is repeated", remedy, *span(key))
            else:
                self.draft.problems.report(
                    "repeated-key", f"the key `{key}` is repeated", "remove or change one of them", key
                )
        if "<<" in entries:
            self._merge(entries)
        return entries

    def _merge(self, entries: Entries) -> None:
        """Applies the merge key `<<`. In quotes, or before anything but mappings, it is a name like any other."""
        start = next(span(key)[0] for key in entries if key == "<<")
        value = entries["<<"]
        others = value if isinstance(value, list) else [value]
        mappings = [other for other in others if isinstance(other, dict)]
        is_quoted = self.draft.source.text[start - 1 : start] in ("'", '"')
        if not is_quoted and len(mappings) == len(others):
            del entries["<<"]
            for mapping in mappings:
                for key, merged in mapping.items():
                    entries.setdefault(key, merged)


def _tag_error(text: str, after: int) -> InvalidNetworkError:
    """A tag changes how what follows is read, so nothing more could be said with confidence."""
    start = max(text.find("!", after), after)
    meant = re.match(r"! *([\w=.-]+)", text[start : start + 200])
    remedy = f"for not, write `~{meant[1]}`, or put the text in quotes" if meant else "remove it"
    return InvalidNetworkError("tag", "YAML reads `!` as a tag, and tags are not allowed", remedy, start, start + 1)


def _too_deep(start: int) -> LimitError:
    message = f"the file nests deeper than the limit of {limits.NESTING}"
    return LimitError("nesting", message, "a network needs five levels at most", start, start + 1)


def _span_of(event: Any) -> tuple[int, int]:
    return event.start_mark.index, max(event.end_mark.index, event.start_mark.index + 1)


def _syntax_error(error: Any, text: str) -> InvalidNetworkError:
    """Names what people most often did, where the parser says only what it expected."""
    unfinished = error.context_mark and re.search("simple key|quoted scalar", error.context)
    start = min((error.context_mark if unfinished else error.problem_mark).index, len(text))
    line = text[text.rfind("\n", 0, start) + 1 :].partition("\n")[0]
    message = f"this is not valid YAML: {error.problem}"
    if "\t" in line[: len(line) - len(line.lstrip())]:
        message, remedy = "YAML does not allow a tab for indentation", "indent with spaces"
    elif len(line) > 1024 and ":" in line[1024:]:
        message, remedy = "YAML limits a plain key to 1,024 characters", "write `? KEY`, and `: VALUE` on the next line"
    elif re.match(r"[\s-]*!", line) or "tag" in f"{error.context}":
        return _tag_error(text, start - len(text[:start].rpartition("\n")[2]))
    elif "quoted scalar" in f"{error.context}" and "escape" not in error.problem:
        remedy = "close the quote"
    elif line.startswith("```"):
        message, remedy = "this line is Markdown, not YAML", "remove the lines of backquotes around the network"
    elif line.startswith(("<<<<<<<", "=======", ">>>>>>>")):
        message, remedy = "this line marks a merge conflict", "keep one side of it, and remove the marks"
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
    return InvalidNetworkError("yaml", message, remedy, start, start + 1)
