"""Fits a network to what another format can hold, and says what that changed."""

from __future__ import annotations

from importlib import import_module

from bayescli.errors import InputError, listing
from bayescli.formats.files import NOT_CAUSAL
from bayescli.formats.writing import with_ranked_states
from bayescli.model.cpds import Logistic, Table
from bayescli.model.dynamic import Timeline
from bayescli.model.events import Threshold, atoms
from bayescli.model.network import Definition, Diagram, Facts, Joint, Network
from bayescli.model.variables import UNVALUED, Binned, Variables
from bayescli.tuples import NamedTuple

FORMATS = ("yaml", "bif", "xmlbif", "net", "xdsl", "uai")
_COMMENTS = {"bif": "// {}", "xmlbif": "<!-- {} -->", "net": "% {}", "xdsl": "<!-- {} -->", "uai": "# {}"}
_WITH_DECISIONS = ("net", "xdsl", "xmlbif")
_WITH_NORMALS = ("net", "xdsl")


class Export(NamedTuple):
    text: str
    notes: list[str]  # what was changed or left out


def export(network: Definition, target: str) -> Export:
    """The text of a file in one of `FORMATS`. What the format cannot hold is refused by name."""
    notes: list[str] = []
    if network.left_out:
        notes.append(f"bayes does not keep the file's {listing(network.left_out)}, so they were left out")
    if isinstance(network.variables, Timeline):
        template = network.variables.template
        if lost := [key for key in ("checks", "scenarios", "outputs") if getattr(template, key)]:
            notes.append(f"unrolling left out what may name later steps: the {listing(lost)}")
    if target == "yaml":
        from bayescli.formats import yaml_writer

        if isinstance(network, Network):
            ranked = with_ranked_states(network, notes, strongest_first=False)
            network = network if ranked is network else yaml_writer.with_typed(ranked)
        return Export(yaml_writer.write(network), notes)
    if isinstance(network, Facts):
        message = f"{target.upper()} holds tables, and this file has only facts"
        raise InputError("cannot-hold", message, "keep it in YAML, or give it `cpts`")
    network = _as_diagram(network, target) if isinstance(network, Diagram) else network.as_network()
    for variable in range(len(network.variables)):
        _require_form(network, variable, target)
    if network.parameters:
        notes.append(f"the probabilities were written as numbers, not in terms of {listing(network.parameters)}")
    if isinstance(network, Joint):
        notes.append("the joint table was written as a network by the chain rule; its arcs do not mean cause")
    if binned := [f"`{variable.name}`" for variable in network.variables if isinstance(variable.domain, Binned)]:
        notes.append(f"bins were written as named states, which take no numbers: {listing(binned)}")
    if ordered := [f"`{v.name}`" for v in network.variables if v.ordered and not isinstance(v.domain, Binned)]:
        notes.append(f"{target.upper()} cannot say that states are ordered, so `<` will not work on {listing(ordered)}")
    if network.checks:
        notes.append(f"the checks were left out: {target.upper()} has no place for them")
    if network.scenarios or network.outputs:
        notes.append(f"the scenarios and outputs were left out: {target.upper()} has no place for them")
    module = "bif_writer" if target == "bif" else target
    text = import_module(f"bayescli.formats.{module}").write(network, notes)
    if not network.causal:
        notes.append(f"`{NOT_CAUSAL}` was written as a comment: bayes heeds it, and other programs do not")
    if not network.causal or isinstance(network, Joint):
        text += _COMMENTS[target].format(NOT_CAUSAL) + "\n"
    return Export(text, notes)


def _as_diagram(diagram: Diagram, target: str) -> Diagram:
    """The diagram as other formats have it, with one state for each utility."""
    if target not in _WITH_DECISIONS:
        message = f"this file has decisions or utilities, which {target.upper()} cannot hold"
        raise InputError("cannot-hold", message, "convert to NET, XDSL, XMLBIF or YAML")
    variables = [v.replace(domain=UNVALUED) if v.role == "utility" else v for v in diagram.variables]
    return diagram.replace(variables=Variables(variables))


def _require_form(network: Network, index: int, target: str) -> None:
    variable, cpd = network.variables[index], network.cpds[index]
    if isinstance(cpd, Table):
        return
    if variable.continuous and target not in _WITH_NORMALS:
        message = f"`{variable.name}` is continuous, and {target.upper()} holds only discrete variables"
        raise InputError("cannot-hold", message, "convert to NET, XDSL or YAML")
    if variable.states and not all(network.variables.sizes[parent] for parent in network.parents[index]):
        logistic = any(isinstance(row, Logistic) for row in cpd.rows)
        what = "is logistic in continuous parents" if logistic else "is discrete and has a continuous parent"
    elif any(isinstance(atom, Threshold) for key in cpd.conditions for atom in atoms(key)):
        what = "has rows keyed by ranges of a continuous parent"
    else:
        return
    raise InputError("cannot-hold", f"`{variable.name}` {what}, which {target.upper()} cannot hold", "keep it in YAML")
