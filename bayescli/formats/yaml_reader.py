"""Reads our own format, from the tree of a YAML or JSON file to a draft.

The schema says what shapes a file may have, but jsonschema takes longer to import than a small query does to answer.
So the reader only notices that a part is misshapen, and passes over it. `yaml_schema` then says what is wrong.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from math import inf
from typing import cast

from bayescli import limits
from bayescli.errors import LimitError, Source
from bayescli.formats.yaml_tree import read_tree
from bayescli.language.words import QUOTED, read_word
from bayescli.model.network import WhatIf
from bayescli.model.variables import BOOLEAN_STATES, CONTINUOUS, UNVALUED, Binned, Discrete, Domain, Variable
from bayescli.validation.draft import Draft, Node, is_texts, placed, problem, role_named, span

FORMAT = 1
_MODELS = ("cpts", "joint", "facts")
_VARIABLE_KEYS = ("states", "description", "position", "static", "type", "bins", "ordered")
_HALVES = r"(?i)\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}"
_COORDINATE = r"[-+]?(\d{1,20}(\.\d*)?|\.\d+)([eE][-+]?\d\d?)?$"
_EDGE = r"[-+]?((\d{1,30}(\.\d*)?|\.\d+)([eE][-+]?[012]?\d?\d)?|\.?inf)$"
_NOTHING = ("", "null", "Null", "NULL", "~")


class _Misshapen(Exception):
    """A node is not as the schema has it."""


def read(source: Source, thorough: bool = False) -> Draft:
    """The draft of a YAML or JSON file. With `thorough`, it is held to the schema even if the reader finds no fault."""
    if source.text.startswith("{") and "\\u" in source.text:
        from json import loads

        # JSON escapes a character such as an emoji in two halves, which the YAML parser refuses.
        source.text = re.sub(_HALVES, lambda found: loads(f'"{found[0]}"'), source.text)
    draft = Draft(source)
    return read_document(draft, read_tree(draft.problems), thorough)


def read_document(draft: Draft, document: Node, thorough: bool = False) -> Draft:
    """Fills a draft from a tree of text, lists and dicts, and returns it."""
    problems, sections = draft.problems, document if isinstance(document, dict) else {}
    _check_format(sections.get("format", str(FORMAT)))
    is_sound = True
    # Other sections refer to the variables, and the utilities join the tables.
    for key in sorted(sections, key=lambda key: (key != "variables", key == "utilities")):
        if sections[key] in _NOTHING and key not in ("variables", "causal"):
            sections[key] = None
        try:
            _read_section(draft, key, node := sections[key])
        except _Misshapen:
            is_sound = False
            # What is left unread is not reported again as missing. A stray key may be a table that lost its indent.
            problems.lost_arcs |= key == "arcs" or "arcs" not in sections
            problems.lost_names.update(node if key == "parameters" and isinstance(node, dict) else [key])
    if thorough or not is_sound or not ("variables" in sections or isinstance(draft.joint, str)):
        from bayescli.formats.yaml_schema import report_shapes

        report_shapes(document, draft)
        assert is_sound or problems.errors, "the schema allows what the reader passed over"
    if not isinstance(sections.get("variables"), dict) and not draft.variables:
        problems.raise_errors()
    _settle_model(draft, sections)
    return draft


def _check_format(version: Node) -> None:
    if version != str(FORMAT):
        later = isinstance(version, str) and version.isdigit() and version.strip("0")
        message = f"this file is in format {version}" if later else "`format` is not a version number"
        remedy = f"this version of bayes reads format {FORMAT}; " + ("upgrade it" if later else "remove the line")
        raise problem("format", message, remedy, version)


def _read_section(draft: Draft, key: str, node: Node | None) -> None:
    match key:
        case "name" | "description":  # the draft has fields of the same names
            setattr(draft, key, _text(node))
        case "checks" | "outputs" | "facts":
            setattr(draft, key, _texts(node))
        case "cpts":
            draft.cpts = list(_mapping(node).items())
        case "initial":
            draft.initial = list(_mapping(node).items()) or None
        case "causal":
            draft.causal = _truth(node)
        case "parameters":
            draft.parameters = _numbers(node)
        case "joint":
            draft.joint = node if isinstance(node, str) else _numbers(node)
        case "variables":
            _read_variables(draft, node)
        case "arcs":
            _require(node is None or isinstance(node, list))
            in_names = any("<-" in variable.name or "←" in variable.name for variable in draft.variables)
            for arc in node or ():
                _read_arc(draft, arc, points_left=not in_names)
        case "utilities":
            _read_utilities(draft, _mapping(node))
        case "scenarios":
            draft.scenarios = [_scenario(name, value) for name, value in _mapping(node).items()]
        case _:
            _require(key == "format")


def _settle_model(draft: Draft, sections: Mapping[str, Node]) -> None:
    """A file has one of `cpts`, `joint` and `facts`. Beside arcs, facts are equations for the entries of tables."""
    models, arcs = [key for key in sections if key in _MODELS], sections.get("arcs")
    for extra in models[1:]:
        draft.problems.report("shape", f"a file has `{models[0]}` or `{extra}`, not both", "keep one of them", extra)
        setattr(draft, extra, None)
    utilities = {variable.name for variable in draft.variables if variable.role == "utility"}
    for name in sections["cpts"] if isinstance(sections.get("cpts"), dict) else ():
        if name in utilities:
            message = f"`{name}` is a utility, and has no probabilities"
            draft.problems.report("shape", message, "move it under `utilities`", name)
    if arcs and draft.joint is not None:
        remedy = "remove them; to state an independence, use `cpts`, or a fact such as `A independent of B`"
        draft.problems.report("shape", "arcs mean nothing beside `joint`", remedy, arcs)
    elif arcs:
        draft.facts, draft.equations = None, draft.facts


def _scenario(name: str, node: Node) -> WhatIf:
    parts = _mapping(None if node in _NOTHING else node, ("set", "evidence", "description"))
    given = {key: value for key, value in parts.items() if value not in _NOTHING}
    findings = given.get("evidence")
    evidence = (findings,) if isinstance(findings, str) else tuple(_texts(findings))
    return WhatIf(name, _numbers(given.get("set")), evidence, _text(given.get("description")))


def _read_utilities(draft: Draft, utilities: Mapping[str, Node]) -> None:
    """Adds the utilities to the draft's tables."""
    roles = {variable.name: variable.role for variable in draft.variables}
    for name, node in utilities.items():
        if roles.get(name, "utility") == "utility":
            draft.cpts = draft.cpts or []
            draft.cpts.append((name, node))
        else:
            remedy = f"declare it as `{name}: {{type: utility}}`"
            draft.problems.report("shape", f"`{name}` is not a utility", remedy, name)
            draft.problems.lost_names.add(name)


def _read_variables(draft: Draft, node: Node | None) -> None:
    """Reads a list of Boolean names, or a mapping of declarations. One that is faulty does not hide the others."""
    is_sound = bool(node)
    for name, declaration in node.items() if isinstance(node, dict) else [(name, "") for name in _texts(node)]:
        try:
            variable = draft.problems.attempt(name, _variable, name, declaration, draft.static)
        except _Misshapen:
            variable, is_sound = None, False
        if variable:
            draft.variables.append(variable)
        else:
            draft.problems.lost_names.add(name)
    _require(is_sound)


def _variable(name: str, node: Node, static: list[str]) -> Variable:
    """The variable that a description, a list of states or a mapping declares. It joins `static` if it says so."""
    if isinstance(node, str):
        return Variable(name, description="" if node in _NOTHING else node)
    fields = _mapping(node if isinstance(node, dict) else {"states": node}, _VARIABLE_KEYS)
    kind, states = _text(fields.get("type", "discrete")), _texts(fields.get("states", [*BOOLEAN_STATES]))
    _require(bool(states) and kind in ("discrete", "decision", "continuous", "utility"))
    _require(kind in ("discrete", "decision") if "states" in fields else "ordered" not in fields)
    discrete = Discrete(UNVALUED if kind == "utility" else states, _truth(fields.get("ordered", "false")))
    domain: Domain = _bins(name, fields) if "bins" in fields else CONTINUOUS if kind == "continuous" else discrete
    position = None
    if "position" in fields:
        numbers = _texts(fields["position"])
        _require(len(numbers) == 2 and all(re.match(_COORDINATE, number) for number in numbers))
        position = float(numbers[0]), float(numbers[1])
    variable = Variable(name, domain, _text(fields.get("description")), position, role_named(kind))
    if _truth(fields.get("static", "false")):
        static.append(name)
    return variable


def _bins(name: str, fields: Mapping[str, Node]) -> Binned:
    """The domain that `bins` declares, with its `states` if it names them."""
    edges, states = fields["bins"], _texts(fields.get("states"))
    if "type" in fields or not (edges and is_texts(edges) and all(re.match(_EDGE, edge) for edge in edges)):
        remedy = "write the numbers between the bins, as in `{bins: [12, 40]}`, and no `type`"
        raise problem("bins", f"the bins of `{name}` are not a list of numbers", remedy, edges)
    values = [float(edge.replace(".inf", "inf")) for edge in edges]
    domain = Binned(values, states)
    if len(domain.states) > limits.BINS:
        message = f"`{name}` has more than the limit of {limits.BINS:,} bins"
        raise LimitError("table-size", message, "merge some, or make it continuous", *span(name))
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
    raise problem("bins", f"the bins of `{name}` {cause}", remedy, edges)


def _read_arc(draft: Draft, node: Node, points_left: bool) -> None:
    """Reads a pair `[A, B]`, or text such as `A, B -> C <- D`. Without `points_left`, `<-` is part of a name."""
    if not isinstance(node, str):
        _require(len(pair := _texts(node)) == 2)
        draft.arcs.append((pair[0], pair[1]))
        return
    chains = [arc_groups(node)]
    if points_left and ("<-" in node or "←" in node):
        pieces = re.finditer(r"(?s)(?:\A|<-|←)(.*?)(?=<-|←|\Z)", node)
        chains = [arc_groups(placed(piece[1], span(node)[0] + piece.start(1))) for piece in pieces]
    links = [link for chain in chains for link in pairwise(chain)]
    links += [(after[0], before[-1]) for before, after in pairwise(chains)]
    # YAML joins a line that lacks its dash to the line above.
    joined = len(links) > 1 and re.search(r"->[^\n]*\w *\n *\w[^\n]*->", draft.source.text[slice(*span(node))])
    if links and not joined and all(all(parents) and all(children) for parents, children in links):
        draft.arcs += [(parent, child) for parents, children in links for child in children for parent in parents]
        return
    remedy = "write it like `A -> B`; inside [ ], an arc with a comma goes in quotes: ['A, B -> C']"
    draft.problems.report(
        "arc", f"`{node}` is not an arc", "start each arc's line with `- `" if joined else remedy, node
    )
    draft.problems.lost_arcs = True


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


# Each of these gives a node as the type that it must have. None stands for a key that is absent, or has no value.


def _require(condition: bool) -> None:
    if not condition:
        raise _Misshapen


def _text(node: Node | None) -> str:
    if node is None or isinstance(node, str):
        return "" if node is None else node
    raise _Misshapen


def _texts(node: Node | None) -> list[str]:
    if node is None or is_texts(node):
        return node or []
    raise _Misshapen


def _truth(node: Node | None) -> bool:
    _require(node in ("true", "True", "TRUE", "false", "False", "FALSE"))
    return _text(node).lower() == "true"


def _mapping(node: Node | None, keys: Sequence[str] = ()) -> dict[str, Node]:
    """If `keys` are given, it has no others."""
    if node is None or (isinstance(node, dict) and (not keys or all(key in keys for key in node))):
        return node or {}
    raise _Misshapen


def _numbers(node: Node | None) -> dict[str, str]:
    """A mapping to numbers or expressions."""
    _require(is_texts(list(_mapping(node).values())))
    return cast(dict[str, str], {} if node is None else node)
