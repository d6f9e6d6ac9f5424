"""Transforms, which derive one valid model from another."""

from __future__ import annotations

from fractions import Fraction

from bayescli.errors import InputError
from bayescli.model.cpds import Cpd, Linear, Normal, Table, unconditional
from bayescli.model.events import Is, Threshold, format_event
from bayescli.model.network import Kind, Network
from bayescli.model.questions import Evidence


def intervene(network: Kind, evidence: Evidence) -> tuple[Kind, Evidence]:
    """Pearl's do-operator: the mutilated network, and the evidence with each discrete action as a finding.

    Each variable that is acted on loses its parents, and takes its value with certainty.
    """
    if not evidence.actions:
        return network, evidence
    if not network.has_arcs:
        message = "`do` cuts arcs, and this file has none that mean cause and effect"
        remedy = "use a file with `arcs` and `cpts`; `bayes fit` finds the tables for your arcs from a table of counts"
        raise InputError("intervention", message, remedy)
    if not network.causal:
        message = "`do` cuts arcs, and this file says `causal: false`: its arcs are not causes"
        remedy = "if each arc does run from cause to effect, with no common cause left out, remove that line"
        raise InputError("intervention", message, remedy)
    parents = list(network.parents)
    chosen: dict[int, Is | Threshold] = {}
    for action in evidence.actions:
        if chosen.setdefault(action.variable, action) != action:
            both = " and ".join(f"do({format_event(a, network.variables)})" for a in (chosen[action.variable], action))
            raise InputError("intervention", f"{both} set one variable twice", "keep one of them")
        parents[action.variable] = ()

    discrete = tuple(action for action in chosen.values() if isinstance(action, Is))
    mutilated = network.replace(parents=parents)
    if isinstance(network, Network):
        cpds = list(network.cpds)
        for variable, action in chosen.items():
            cpds[variable] = _certain(action, network)
        mutilated = mutilated.replace(cpds=cpds)
    return mutilated, Evidence(evidence.findings + discrete)


def _certain(action: Is | Threshold, network: Network) -> Cpd:
    if isinstance(action, Threshold):
        return unconditional(Normal(Linear(float(action.bound)), 0.0))
    number = Fraction if network.exact else float
    return Table([tuple(number(state in action.states) for state in range(network.variables.sizes[action.variable]))])
