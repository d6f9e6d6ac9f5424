"""Writes BIF. It is apart from the reader, which a small query waits for."""

import re
from itertools import product

from bayescli.formats.spelling import decimal
from bayescli.formats.writing import capitalised, identifier, note_rewording, one_line, renamed, table_rows
from bayescli.model.network import Network
from bayescli.model.variables import Variable

_KEYWORDS = ("network", "variable", "probability", "property", "type", "discrete", "default", "table")


def write(network: Network, notes: list[str]) -> str:
    """The dialect that most programs read: bare names, commas, and a labelled row for each parent configuration."""
    network = renamed(network, notes, "bif", _legal_name, _legal_name)
    note_rewording(network, notes, _legal_text, _legal_heading)
    title = _legal_name(_legal_heading(identifier(network.name or "unknown")))
    lines = [f"network {title} {{", *_format_description(_legal_heading(network.description)), "}"]
    lines += [line for variable in network.variables for line in _format_variable(variable)]
    lines += [line for child in range(len(network.variables)) for line in _format_probability(network, child)]
    return "\n".join(lines) + "\n"


def _legal_name(name: str) -> str:
    word = re.sub(r'(?:[\s,;|"()\[\]{}]|/(?=[/*]))+', "_", name)
    return word + "_" if word in _KEYWORDS else word


def _legal_text(text: str) -> str:
    """Other readers end a property at the first semicolon or brace, in quotes or not."""
    return one_line(text).translate(str.maketrans('";{}\\', "',()/"))


def _legal_heading(text: str) -> str:
    """In the network's own block, pgmpy takes these words for the start of the next block."""
    return capitalised("variable|probability", _legal_text(text))


def _format_description(text: str) -> list[str]:
    return [f'  property description = "{text}";'] if text else []


def _format_variable(variable: Variable) -> list[str]:
    kind = f"  type discrete [ {len(variable.states)} ] {{ {', '.join(variable.states)} }};"
    lines = [f"variable {variable.name} {{", kind, *_format_description(_legal_text(variable.description))]
    if variable.position:
        lines.append(f"  property position = ({', '.join(map(decimal, variable.position))});")
    return [*lines, "}"]


def _format_probability(network: Network, child: int) -> list[str]:
    name, parents = network.variables[child].name, [network.variables[parent] for parent in network.parents[child]]
    rows = table_rows(network, child, ", ")
    if not parents:
        return [f"probability ( {name} ) {{", f"  table {rows[0]};", "}"]
    labels = map(", ".join, product(*[parent.states for parent in parents]))
    body = [f"  ({label}) {row};" for label, row in zip(labels, rows, strict=True)]
    return [f"probability ( {name} | {', '.join([parent.name for parent in parents])} ) {{", *body, "}"]
