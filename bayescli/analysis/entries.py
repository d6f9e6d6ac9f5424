"""The entries of a model's CPDs, and their names in the query language."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, product

from bayescli.inference.exact import ExactSolver
from bayescli.language.words import format_name
from bayescli.model.cpds import NoisyMax, Table
from bayescli.model.events import Is, format_event
from bayescli.model.network import Joint, Network
from bayescli.model.questions import NO_EVIDENCE
from bayescli.model.variables import Variable, Variables
from bayescli.numeric import Numbers


def row_labels(network: Network, variable: int) -> list[str]:
    """What follows the bar for each row of a variable's CPD, such as `A, ~B`, `else`, `only A` or `leak`."""
    cpd, parents = network.cpds[variable], network.parents[variable]
    if isinstance(cpd, Table):
        return assignment_labels(parents, network.variables)  # the same as a row at a time, many times as quickly
    labels = [cpd.row_label(row, parents, network.variables) for row in range(len(cpd.rows))]
    if isinstance(cpd, NoisyMax):
        labels[:-1] = [f"only {cause}" for cause in labels[:-1]]
    return labels


def assignment_labels(over: Sequence[int], variables: Variables) -> list[str]:
    """Each assignment to some variables as an event, the last variable changing fastest."""
    return list(map(", ".join, product(*(state_labels(variables[variable]) for variable in over))))


@lru_cache(maxsize=1024)
def state_labels(variable: Variable) -> list[str]:
    """Each of a variable's states as an event, such as `~A` or `Weather=fine`."""
    alone = Variables([variable])
    return [format_event(Is(0, frozenset([state])), alone) for state in range(len(variable.states))]


def listed_states(variable: Variable) -> Sequence[int]:
    """The states whose probabilities are worth listing: of a Boolean variable, true alone."""
    if variable.role == "utility":  # its rows hold one value each
        return [0]
    return range(len(variable.states)) if variable.true_state is None else [variable.true_state]


def entry_names(variable: Variable, conditions: Sequence[str]) -> list[str]:
    """Such as `P(D | O, B)`, for each condition, which may be empty, and then each of the `listed_states`."""
    if variable.role == "utility":
        heads = [f"U({format_name(variable.name)}"]
    else:
        labels = state_labels(variable)
        heads = [f"P({labels[state]}" for state in listed_states(variable)]
    tails = [f" | {condition})" if condition else ")" for condition in conditions]
    return [head + tail for tail in tails for head in heads]


def names_in(network: Network, variable: int) -> list[str]:
    """The names of the entries that are listed for a variable, such as `P(D | O, B)` or `U(Payoff | Drill)`."""
    variables = network.variables
    if isinstance(network, Joint):
        return [f"P({label})" for label in assignment_labels(range(len(variables)), variables)]
    return entry_names(variables[variable], row_labels(network, variable))


def values_in(network: Network, variable: int) -> Numbers:
    """All the numbers of a variable's CPD, a row after a row. A joint table counts as that of its last variable."""
    if isinstance(network, Joint):
        return joint_entries(network)
    return list(chain.from_iterable(network.cpds[variable].rows))


def joint_entries(network: Network) -> Numbers:
    """The whole joint table, the last variable changing fastest."""
    everything = tuple(range(len(network.variables)))
    network.require_discrete(everything, "a joint table")
    if network.has_arcs:
        return ExactSolver(network).weights(everything, NO_EVIDENCE)
    entries: Numbers = [1]
    for variable in everything:  # the chain rule: the parents of each are all those before it
        entries = [entry * p for entry, row in zip(entries, network.table(variable), strict=True) for p in row]
    return entries
