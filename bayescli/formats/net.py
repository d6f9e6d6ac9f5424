"""Reads and writes Hugin's NET language, with discrete and conditional Gaussian nodes."""

import re
from collections.abc import Sequence

from bayescli.errors import Source
from bayescli.formats.braces import STRING, Cursor, Head, bracketed_runs, items, text_in, title, unquote, words
from bayescli.formats.families import Family, ForeignDraft, filled_states, interval_states, unsupported
from bayescli.formats.spelling import decimal, linear
from bayescli.formats.writing import capitalised, identifier, normals_of, note_rewording, one_line, renamed, table_rows
from bayescli.model.network import Network
from bayescli.model.variables import Variable
from bayescli.validation.draft import CpdDraft, Draft, Row, TableDraft, Text, excerpt, placed, problem

_UNMODELLED = {
    "temporal": "a temporal clone, so the network is dynamic",
    "function": "a function node",
    "instance": "an instance of a class, in an object-oriented network",
    "class": "one of several classes, in an object-oriented network",
}
_KINDS = ("node", "potential", "net", "discrete", "continuous", "decision", "utility", *_UNMODELLED)
_NORMAL = r"normal\s*\(([^(),]*),([^(),]*)\)"
_DECLARATION = r"node(?=\s+\S)|(?:potential|states|data)(?=\s*[=(])"
_NOT_KEPT = {"experience": "experience counts", "fading": "fading factors", "model_data": "expressions"}
_KEYWORDS = ("net", "node", "potential", "data", "normal", "discrete", "continuous", "decision", "utility", "class")


def read(source: Source) -> Draft:
    draft = ForeignDraft(source, 'add `states = ("yes" "no");`')
    file, blocks, outer = Cursor(source.text, "%"), [], None
    network = file.fields()
    while head := file.open(outer, _KINDS):
        if head.kind == "class" and not (outer or draft.variables):
            draft.name, outer = title(head.name), head
        elif head.kind == "net":
            network |= file.only_fields(head)
        elif head.kind == "potential":
            blocks.append((head.name, file.only_fields(head)))
        else:
            _declare(draft, head, file)
        network |= file.fields()  # a class has its own fields among its nodes
    if head := file.open(None, _KINDS):
        raise unsupported(f"`{head.name}` is outside the first class, in an object-oriented network", head.name)
    draft.set_name(draft.name, text_in(network, "name"))
    draft.description = text_in(network, "hr_desc")
    potentials = [(_family(draft, members), fields) for members, fields in blocks]
    keys = {key for _, fields in potentials for key in fields}
    draft.left_out.update(_NOT_KEPT[key] for key in keys if key in _NOT_KEPT)
    for family, fields in potentials:
        if "data" not in fields and "model_data" in fields:
            remedy = "have Hugin generate the tables and save them with the network"
            raise unsupported(f"`{family.name}` is given by an expression, with no table", family.name, remedy)
        # The data of a decision are a saved policy. A utility with none has no default.
        if "data" in keys and (family.child.role == "chance" or (family.child.role == "utility" and "data" in fields)):
            family.add((_table if family.size else _normals)(family, fields.get("data")))
    return draft


def _declare(draft: ForeignDraft, head: Head, file: Cursor) -> None:
    """Reads `node A { ... }`, `continuous node A { ... }` or the like."""
    kind, name = head.kind, head.name
    if kind in ("discrete", "continuous") and (noun := re.match(r"(\w+)[\s,]*", name)):
        kind = kind if noun[1].lower() == "node" else noun[1].lower()
        name = placed(name[noun.end() :], name.start + noun.end())
    if kind in _UNMODELLED:
        raise unsupported(f"`{re.sub(r'(?s)[ :(].*', '', name)}` is {_UNMODELLED[kind]}", name)
    if not name.isidentifier() and len(words(name)) > 1:
        raise problem("syntax", f"`{name[:40]}` is several words", "a node's name is one word, followed by `{`", name)
    fields = file.only_fields(head)
    states = items(fields.get("states", ""))
    if len(fields) == 1 and states and all(states):  # as in most large files
        draft.declare(title(name), states, kind)
        return
    values, subtype = items(fields.get("state_values", "")), text_in(fields, "subtype")
    if not (states and all(states)):  # Hugin leaves the labels of numbered, interval and Boolean nodes blank
        unnamed = {"interval": interval_states(values), "boolean": ("false", "true")}.get(subtype, values)
        states = filled_states(states, unnamed)
    texts = text_in(fields, "label"), text_in(fields, "hr_desc"), fields.get("position", "")
    draft.declare(title(name), states, kind, *texts, bounds=values if subtype == "interval" else ())


def _family(draft: ForeignDraft, head: Text) -> Family:
    """The family in the head of a potential, `( C | P1 P2 )`."""
    names = re.findall(rf'{STRING}|[^\s,"()|]+|\|', head, re.DOTALL)
    if not names or names[1:2] not in ([], ["|"]):
        raise unsupported("a potential is for one node, and not for several as in a chain graph", head)
    child, *parents = map(unquote, names[:1] + names[2:])
    return Family(draft, excerpt(child, head), parents)


def _table(family: Family, data: Text | None) -> TableDraft:
    if data is None:
        remedy = "it, and any others like it, were taken as uniform"
        family.draft.problems.warn_once("no-data", f"`{family.name}` has no data", remedy, family.name)
        return family.table([family.uniform()] * family.row_count())
    return family.table(family.rows_of(data, _rows), data, counts=True)


def _rows(family: Family, data: str) -> Sequence[Row]:
    runs = bracketed_runs(data)
    return runs if len(runs) == family.row_count() else family.plain_rows(" ".join(runs))


def _normals(family: Family, data: Text | None) -> CpdDraft:
    if data is None or re.sub(_NORMAL, "", data).strip("() \t\n"):
        remedy = "write `data = normal ( 3 - 0.5 * X, 0.25 );`, the mean and then the variance"
        raise problem("shape", f"the data of `{family.name}` are not normal distributions", remedy, data or family.name)
    found = re.finditer(_NORMAL, data)
    parts = [[placed(normal[group], data.start + normal.start(group)) for group in (1, 2)] for normal in found]
    return family.keyed_rows([{"mean": mean, "variance": variance} for mean, variance in parts])


def write(network: Network, notes: list[str]) -> str:
    network = renamed(network, notes, "net", _legal_name, _legal_text)
    note_rewording(network, notes, _legal_description, _legal_description)
    lines = ["net", "{", *_format_field("name", network.name), *_format_field("HR_Desc", network.description), "}"]
    for variable in network.variables:
        lines += _format_node(variable)
    for child in range(len(network.variables)):
        lines += _format_potential(network, child)
    return "\n".join(lines) + "\n"


def _legal_name(name: str) -> str:
    word = identifier(name)
    return word + "_" if word.lower() in _KEYWORDS else word


def _legal_text(text: str) -> str:
    """Only recent versions of Hugin know an escape for the quote, and `node B` makes bnlearn mix up its nodes."""
    return capitalised(_DECLARATION, text.replace('"', "'").replace("\\", "/"))


def _legal_description(text: str) -> str:
    """bnlearn counts the braces in quotes too."""
    return _legal_text(text.replace("{", "(").replace("}", ")"))


def _format_field(key: str, text: str) -> list[str]:
    plain = "\\n".join(map(one_line, _legal_description(text).strip().split("\n")))
    return [f'  {key} = "{plain}";'] if plain else []


def _format_node(variable: Variable) -> list[str]:
    kind = "continuous node" if variable.continuous else "node"
    lines = ["", f"{kind if variable.role == 'chance' else variable.role} {variable.name}", "{"]
    lines += _format_field("label", variable.description)
    if variable.position:
        lines.append(f"  position = ({round(variable.position[0])} {round(variable.position[1])});")
    if variable.states and variable.role != "utility":
        lines.append('  states = ("' + '" "'.join(variable.states) + '");')
    return [*lines, "}"]


def _format_potential(network: Network, child: int) -> list[str]:
    """The discrete parents come first, as Hugin needs."""
    variable, sizes = network.variables[child], network.variables.sizes
    parents = sorted(network.parents[child], key=lambda parent: not sizes[parent])
    names = {parent: network.variables[parent].name for parent in parents}
    head = f"potential ( {variable.name}{' | ' if parents else ''}{' '.join(names.values())} )"
    if variable.role == "decision":
        return ["", head, "{", "}"]
    if variable.continuous:
        normals = normals_of(network, child)
        rows = [f"normal ( {linear(normal.mean, names)}, {decimal(normal.variance)} )" for normal in normals]
    else:
        is_bare = variable.role == "utility" and parents
        rows = [row if is_bare else f"( {row} )" for row in table_rows(network, child)]
    return [
        "",
        head,
        "{",
        f"  data = {_format_data(rows, [sizes[parent] for parent in parents if sizes[parent]])};",
        "}",
    ]


def _format_data(rows: list[str], sizes: Sequence[int]) -> str:
    """A row to a line, in a pair of brackets for each parent."""
    for depth in reversed(range(len(sizes))):
        gap, size = "\n" + " " * (len("  data = (") + depth), sizes[depth]
        rows = [f"({gap.join(rows[start : start + size])})" for start in range(0, len(rows), size)]
    return rows[0]
