"""Reads and writes GeNIe's XDSL: tables, deterministic nodes, noisy-MAX and linear Gaussian equations."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import islice
from math import sqrt
from xml.etree.ElementTree import Element

from bayescli.errors import Source
from bayescli.formats.families import Family, ForeignDraft, batched, state_numbers, unsupported
from bayescli.formats.spelling import decimal, exact, linear, row_texts
from bayescli.formats.writing import identifier, normals_of, renamed, reversed_parents, table_rows, with_ranked_states
from bayescli.formats.xml_tree import Document, content, escaped
from bayescli.model.cpds import Distribution, NoisyMax
from bayescli.model.events import holds, variables_in
from bayescli.model.network import Network
from bayescli.model.variables import Variable
from bayescli.validation.draft import CpdDraft, Draft, NoisyDraft, numbers_in, placed, problem, row_key, span

_WEIGHT = r"[-+]?(\d{1,30}(\.\d{0,30})?|\.\d{1,30})([eE][-+]?0?\d\d?)?"
_AGRUM = r"aGrUM (?:[012]|3\.[0-3])\."  # the versions that are known to write the parents the wrong way round
_NOT_KEPT = {  # by tag or attribute
    **dict.fromkeys(("diagtype", "fault", "target"), "diagnostic roles"),
    **dict.fromkeys(("lower", "upper", "discretization"), "bounds and intervals"),
    "label": "labels of states",
    "textbox": "text boxes",
    "arccomment": "comments on arcs",
    "submodel": "submodels",
    "case": "saved cases",
    "observationcost": "costs of observation",
    "property": "user properties",
}
_KINDS = ("cpt", "deterministic", "noisymax", "equation", "decision", "utility", "mau")
_HALF_WIDTH, _HALF_HEIGHT = 40, 20

Named = list[tuple[str, Element]]  # elements, each with its id


def read(source: Source) -> Draft:
    draft, document = ForeignDraft(source, 'give it a <state id="..." /> for each'), Document(source)
    root = document.root
    genie = next(root.iterfind("extensions/genie"), Element("genie"))
    draft.set_name(genie.get("name", ""), root.get("id", ""))
    draft.description = content(genie, "comment")
    layouts = {layout.get("id", ""): layout for layout in root.iterfind("extensions/genie//node")}  # in submodels too
    nodes = _named(document, "nodes")
    weights = _utility_weights(draft, nodes)
    nodes = [(name, node) for name, node in nodes if node.tag != "mau"]
    for name, node in nodes:
        _declare(draft, name, node, layouts.get(name, Element("node")))
    temporal = _read_plate(draft, nodes, _named(document, "dynamic"))
    by_agrum = bool(re.match(_AGRUM, genie.get("app", "")))
    for name, node in nodes:
        family = Family(draft, name, content(node, "parents").split())
        if name in temporal:
            draft.initial = [*(draft.initial or ()), (name, _cpd(family, node, document, by_agrum))]
            node = temporal[name]
            for parent in content(node, "parents").split():  # they follow its parents within the step
                _add_past(family, draft.find(parent, name), node.get("order", ""))
        if node.tag == "utility":
            family.add(family.table(_utilities(family, content(node, "utilities"), weights.get(name, Fraction(1)))))
        elif node.tag != "decision" and (node.tag != "cpt" or content(node, "probabilities")):
            family.add(_cpd(family, node, document, by_agrum))
    attributes = {key for group in root.iterfind("nodes") for keys in map(Element.keys, group.iter()) for key in keys}
    draft.left_out.update(_NOT_KEPT[key] for key in attributes | document.tags if key in _NOT_KEPT)
    return draft


def _named(document: Document, section: str) -> Named:
    """The nodes or temporal tables in a section. One of a kind that bayes does not model is refused."""
    nodes = [(document.place(node, node.get("id", "")), node) for node in document.root.iterfind(f"{section}/*")]
    for name, node in nodes:
        if node.tag not in _KINDS:
            raise unsupported(f"`{name}` is a `{node.tag}` node", name, "make it a general chance node in GeNIe")
    return nodes


def _declare(draft: ForeignDraft, name: str, node: Element, layout: Element) -> None:
    states = [state.get("id") or f"State{index}" for index, state in enumerate(node.findall("state"))]
    texts = content(layout, "name"), content(layout, "comment"), content(layout, "position")
    draft.declare(name, states, "continuous" if node.tag == "equation" else node.tag, *texts)


def _read_plate(draft: Draft, nodes: Named, temporal: Named) -> dict[str, Element]:
    """Marks the nodes outside the temporal plate as static, and returns the temporal tables of those in it."""
    remedy = "have GeNIe unroll the network, and save the result"
    places = {name: node.get("dynamic", "") for name, node in nodes}
    for name in (name for name, place in places.items() if place not in ("", "plate")):
        raise unsupported(f"`{name}` is among the initial or terminal conditions of a dynamic network", name, remedy)
    tables: dict[str, Element] = {}
    for name, table in temporal:
        if name in tables:
            raise unsupported(f"`{name}` has arcs from the past of more than one order", name, remedy)
        if places.get(name) != "plate" or not table.get("order", "").isdecimal():
            raise unsupported(f"the temporal table of `{name}` fits no node in the plate", name, remedy)
        tables[name] = table
    if any(places.values()):
        draft.static = [name for name, place in places.items() if not place]
    return tables


def _add_past(family: Family, variable: Variable, lag: str) -> None:
    """Adds to a family, as its last parent, a variable as it was some steps before."""
    name = placed(f"{variable.name}[t-{lag}]", *span(family.name))
    family.given, family.parents = [*family.given, name], [*family.parents, variable.replace(name=name)]
    family.sizes.append(len(variable.states))
    family.draft.arcs.append((name, family.name))


def _utility_weights(draft: Draft, nodes: Named) -> dict[str, Fraction]:
    """What each utility counts for in the total, through any layers of weighted sums (`mau` nodes)."""
    weights: dict[str, Fraction] = {}
    waiting = {name for name, node in nodes if node.tag in ("utility", "mau")}
    for name, node in reversed(nodes):  # GeNIe lists a node after its parents
        if node.tag != "mau":
            continue
        parents, numbers = content(node, "parents").split(), content(node, "weights").split()
        waiting.discard(name)
        is_sum = len(numbers) == len(parents) and all(re.fullmatch(_WEIGHT, number) for number in numbers)
        if node.find("expression") is not None or not is_sum or not waiting.issuperset(parents):
            remedy = "in GeNIe, give it a weight for each parent, and only utilities for parents"
            raise unsupported(f"`{name}` is not a weighted sum of utilities", name, remedy)
        for parent, number in zip(parents, numbers, strict=True):
            weights[parent] = weights.get(parent, 0) + weights.get(name, 1) * Fraction(number)
        if any(weights[parent] != 1 for parent in parents):
            message = f"the utilities under `{name}` were multiplied by their weights, so that they add up"
            draft.problems.warn("weights", message, "each is now in the units of the total", name)
        draft.left_out.add("nodes that sum utilities")
    return weights


def _utilities(family: Family, text: str, weight: Fraction) -> Sequence[str]:
    amounts = [numbers_in(row)[0] for row in family.plain_rows(text)]
    return amounts if weight == 1 else [f"{exact(weight)}*({amount})" for amount in amounts]


def _cpd(family: Family, node: Element, document: Document, by_agrum: bool) -> CpdDraft:
    if node.tag == "equation":
        from bayescli.formats.xdsl_equations import read_equation

        return read_equation(family, node, truncated=document.root.get("rejectoutliers") == "true")
    if not all(family.sizes):
        remedy = "have GeNIe discretize the network, and save the result"
        raise unsupported(f"`{family.name}` is a table over the intervals of an equation", family.name, remedy)
    if node.tag == "cpt":
        rows = family.rows_of(document.numbers(node, "probabilities"), Family.plain_rows)
        return family.table(family.from_agrum(rows) if by_agrum else rows)
    if node.tag == "deterministic":
        return family.function_table(content(node, "resultingstates").split(), family.point_mass)
    return _noisy_max(family, node)


def _noisy_max(family: Family, node: Element) -> NoisyDraft:
    """For each parent, `strengths` lists its states, and `parameters` has a row for each of those; then the leak."""
    size, count, numbers = family.size, sum(family.sizes), content(node, "parameters").split()
    strengths = content(node, "strengths").split() or [str(state) for n in family.sizes for state in range(n)]
    if not size or len(strengths) != count or len(numbers) != (count + 1) * size:
        message = f"the strengths and parameters of `{family.name}` do not fit its parents"
        raise problem(
            "table-shape", message, f"it needs {count} strengths and {(count + 1) * size} parameters", family.name
        )
    *rows, leak = map(list, batched(numbers, size))
    listed = zip(strengths, rows, strict=True)
    causes: dict[str, list[str]] = {}
    for parent in family.parents:
        own = dict(islice(listed, len(parent.states)))
        if own.keys() != set(state_numbers(len(parent.states))):
            message = f"the strengths of `{family.name}` do not list each state of `{parent.name}` once"
            raise problem("table-shape", message, "they are the states' numbers, from 0", family.name)
        effects = [(row_key([parent], [int(state)]), row) for state, row in own.items()]
        causes.update([(key, row) for key, row in effects if not _is_off(row)] or effects[:1])
    return NoisyDraft(causes, leak, tuple(reversed(range(size))))


def _is_off(row: list[str]) -> bool:
    """Whether a row gives the last state, which is the absent one, for certain."""
    return row[-1] in ("1", "1.0") and not "".join(row[:-1]).strip("0.")


def write(network: Network, notes: list[str]) -> str:
    """Noisy-MAX nodes and normal distributions keep their form; any other CPD becomes a table."""
    network = with_ranked_states(network, notes, strongest_first=True)
    network = renamed(network, notes, "xdsl", identifier, lambda state: identifier(state, "s"))
    title = network.name or "unknown"
    lines = ['<?xml version="1.0" encoding="UTF-8"?>', f'<smile version="1.0" id="{identifier(title)}">', "  <nodes>"]
    for child in network.topological_order():  # GeNIe needs a node's parents before it
        lines += ["    " + line for line in _format_node(network, child)]
    lines += ["  </nodes>", "  <extensions>", f'    <genie version="1.0" app="bayes" name="{escaped(title)}">']
    if network.description:
        lines.append(f"      <comment>{escaped(network.description)}</comment>")
    for child, centre in sorted(_centres(network)):
        lines += ["      " + line for line in _format_layout(network.variables[child], centre)]
    text = "\n".join([*lines, "    </genie>", "  </extensions>", "</smile>"]) + "\n"
    if "<equation " in text:
        notes.append("pgmpy and pyAgrum leave out the continuous nodes of XDSL, which are for GeNIe")
    else:
        notes += reversed_parents(network, "xdsl")
    if "<noisymax " in text:
        notes.append("pgmpy and pyAgrum leave out the noisy nodes of XDSL; give them XMLBIF, which has full tables")
    return text


def _format_node(network: Network, child: int) -> list[str]:
    variable, cpd, parents = network.variables[child], network.cpds[child], network.parents[child]
    if variable.continuous:
        equation = escaped(_format_equation(network, child))
        tag, body = "equation", [f"<definition>{variable.name}={equation}</definition>"]
    elif variable.role == "decision":
        tag, body = "decision", []
    elif variable.role == "utility":
        tag, body = "utility", [f"<utilities>{' '.join(table_rows(network, child))}</utilities>"]
    elif isinstance(cpd, NoisyMax) and (noisy := _format_noisy_max(cpd, parents, network.variables.sizes)):
        tag, body = "noisymax", noisy
    else:
        tag, body = "cpt", [f"<probabilities>{' '.join(table_rows(network, child))}</probabilities>"]
    head = [f'<state id="{state}" />' for state in variable.states if variable.role != "utility"]
    if parents:
        head.append(f"<parents>{' '.join([network.variables[parent].name for parent in parents])}</parents>")
    return [f'<{tag} id="{variable.name}">', *["  " + line for line in head + body], f"</{tag}>"]


def _format_noisy_max(cpd: NoisyMax, parents: Sequence[int], sizes: Sequence[int]) -> list[str] | None:
    """None unless it has GeNIe's form: each cause is about one parent, and each parent has a state with no effect."""
    off = tuple(float(state == cpd.ranking[0]) for state in range(len(cpd.leak)))
    effects: dict[int, list[Distribution]] = {parent: [off] * sizes[parent] for parent in parents}
    for cause, effect in cpd.causes:
        parent, *others = variables_in(cause)
        if others:
            return None
        for state, before in enumerate(effects[parent]):
            if holds(cause, {parent: state}):
                effects[parent][state] = cpd.higher(before, effect)
    if not parents or not all(off in rows for rows in effects.values()):
        return None
    # Each parent's states are listed with those that have no effect last.
    listed = [pair for rows in effects.values() for pair in sorted(enumerate(rows), key=lambda pair: pair[1] == off)]
    strengths, rows = [str(state) for state, _ in listed], row_texts([*(row for _, row in listed), cpd.leak], " ")
    return [f"<strengths>{' '.join(strengths)}</strengths>", f"<parameters>{' '.join(rows)}</parameters>"]


def _format_equation(network: Network, child: int) -> str:
    """A conditional linear Gaussian CPD as the right side of an equation."""
    names = {parent: network.variables[parent].name for parent in network.parents[child]}
    texts = []
    for normal in normals_of(network, child):
        mean = linear(normal.mean, names)
        texts.append(f"Normal({mean},{decimal(sqrt(normal.variance))})" if normal.variance else mean)
    for parent in reversed(network.parents[child]):
        if states := network.variables[parent].states:
            texts = [_format_ifs(names[parent], states, branches) for branches in batched(texts, len(states))]
    return texts[0]


def _format_ifs(parent: str, states: Sequence[str], branches: Sequence[str]) -> str:
    """Nested `If`s that choose a branch by the parent's state. The last state needs no test."""
    tests = [f'If({parent}="{state}",{branch},' for state, branch in zip(states[:-1], branches, strict=False)]
    return "".join(tests) + branches[-1] + ")" * len(tests)


def _centres(network: Network) -> Iterator[tuple[int, tuple[float, float]]]:
    """GeNIe needs a place for every node. Those without one go in rows, each below its parents."""
    depths: dict[int, int] = {}
    filled: Counter[int] = Counter()
    for child in network.topological_order():
        depth = depths[child] = max([depths[parent] + 1 for parent in network.parents[child]], default=0)
        filled[depth] += 1
        yield child, network.variables[child].position or (120 * filled[depth], 90 * depth + 60)


def _format_layout(variable: Variable, centre: tuple[float, float]) -> list[str]:
    x, y = map(round, centre)
    return [
        f'<node id="{variable.name}">',
        f"  <name>{variable.name}</name>",  # some programs take this for the id, so the description is a comment
        '  <interior color="e5f6f7" />',
        '  <outline color="000080" />',
        '  <font color="000000" name="Arial" size="8" />',
        f"  <position>{x - _HALF_WIDTH} {y - _HALF_HEIGHT} {x + _HALF_WIDTH} {y + _HALF_HEIGHT}</position>",
        *([f"  <comment>{escaped(variable.description)}</comment>"] if variable.description else []),
        "</node>",
    ]
