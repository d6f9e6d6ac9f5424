"""Reads and writes XMLBIF 0.3, and 0.2, whose tables have the child changing slowest."""

from xml.etree.ElementTree import Element

from bayescli.errors import Source
from bayescli.formats.families import Family, ForeignDraft, unsupported
from bayescli.formats.spelling import decimal
from bayescli.formats.writing import renamed, table_rows
from bayescli.formats.xml_tree import Document, content, escaped
from bayescli.model.network import Network
from bayescli.validation.draft import Draft, problem

_ORDERS = 'the child changes fastest in DEFINITION under VERSION="0.3", and slowest in PROBABILITY under VERSION="0.2"'


def read(source: Source) -> Draft:
    draft, document = ForeignDraft(source, "give it an <OUTCOME> for each"), Document(source)
    network = _network(document)
    draft.set_name(content(network, "name"))
    properties = _properties(network)
    draft.description = properties.get("description") or properties.get("detailed") or properties.get("short", "")
    for element in network.findall("variable"):
        _declare(draft, document.place(element, content(element, "name")), element)
    # pyAgrum's solver of diagrams scales each row, and so their authors write percentages.
    is_diagram = any(variable.role != "chance" for variable in draft.variables)
    old = _attribute(document.root, "version") != "0.3"
    for element in network.findall("definition") + network.findall("probability"):
        parents = [(given.text or "").strip() for given in element.findall("given")]
        family = Family(draft, document.place(element, content(element, "for")), parents)
        if family.child.role == "decision":  # a table here would be a saved policy
            continue
        if element.find("entry") is not None or element.find("default") is not None:
            remedy = "save it again from JavaBayes, which writes a full TABLE"
            raise unsupported(f"`{family.name}` has ENTRY or DEFAULT rows", family.name, remedy)
        if (text := document.numbers(element, "table")) and not text.isspace():
            rows = family.rows_of(text, Family.ordered_rows, old and element.tag == "probability", _ORDERS)
            family.add(family.table(rows, counts=is_diagram))
    return draft


def _network(document: Document) -> Element:
    root = document.root
    if root.tag == "xmlbif":
        what = f"this is UnBBayes's own XML (version {_attribute(root, 'version')}), which is not XMLBIF 0.2 or 0.3"
        raise unsupported(what, document.place(root), "save it from UnBBayes as .net")
    if root.tag == "network":
        return root
    networks = root.findall("network")
    if root.tag != "bif" or not networks:
        message = f"this XML, which starts with <{root.tag}>, holds no network in XMLBIF or XDSL"
        remedy = "XMLBIF has a <NETWORK> inside <BIF>, and XDSL is <smile>"
        raise problem("format", message, remedy, document.place(root))
    if len(networks) > 1:
        raise unsupported("a second network starts here", document.place(networks[1]), "keep one network in each file")
    return networks[0]


def _properties(element: Element) -> dict[str, str]:
    pairs = [(child.text or "").partition("=") for child in element.findall("property")]
    return {key.strip().lower(): value.strip() for key, _, value in pairs}


def _attribute(element: Element, name: str) -> str:
    """An attribute's value, whatever the letter case of its name."""
    return {key.lower(): value for key, value in element.items()}.get(name, "")


def _declare(draft: ForeignDraft, name: str, element: Element) -> None:
    kind = (_attribute(element, "type") or content(element, "type")).lower()
    if kind not in ("", "nature", "chance", "discrete", "decision", "utility"):
        raise unsupported(f"`{name}` is of the type `{kind}`, which XMLBIF does not define", name)
    states = [(child.text or "").strip() for child in element.findall("outcome") or element.findall("value")]
    properties = _properties(element)
    texts = properties.get("description", ""), properties.get("label", ""), properties.get("position", "")
    draft.declare(name, states, kind, *texts)


def write(network: Network, notes: list[str]) -> str:
    network = renamed(network, notes, "xmlbif", _legal_name, _legal_name)
    names = [escaped(variable.name) for variable in network.variables]
    lines = ['<?xml version="1.0" encoding="UTF-8"?>', '<BIF VERSION="0.3">', "<NETWORK>"]
    lines += [f"<NAME>{escaped(network.name or 'unknown')}</NAME>", *_format_description(network.description)]
    for name, variable in zip(names, network.variables, strict=True):
        lines += [f'<VARIABLE TYPE="{variable.role.replace("chance", "nature")}">', f"  <NAME>{name}</NAME>"]
        lines += [f"  <OUTCOME>{escaped(state)}</OUTCOME>" for state in variable.states]
        lines += _format_description(variable.description)
        if variable.position:
            lines.append(f"  <PROPERTY>position = ({', '.join(map(decimal, variable.position))})</PROPERTY>")
        lines.append("</VARIABLE>")
    for child, parents in enumerate(network.parents):
        lines += ["<DEFINITION>", f"  <FOR>{names[child]}</FOR>", *[f"  <GIVEN>{names[p]}</GIVEN>" for p in parents]]
        if network.variables[child].role != "decision":
            rows = "\n    ".join(table_rows(network, child))
            lines += ["  <TABLE>", f"    {rows}", "  </TABLE>"]
        lines.append("</DEFINITION>")
    return "\n".join([*lines, "</NETWORK>", "</BIF>"]) + "\n"


def _legal_name(name: str) -> str:
    """A name as XML can carry it: trimmed, as its readers would, and without the two characters that it forbids."""
    return name.strip().replace("\ufffe", "_").replace("\uffff", "_")


def _format_description(text: str) -> list[str]:
    return [f"  <PROPERTY>description = {escaped(text)}</PROPERTY>"] if text else []
