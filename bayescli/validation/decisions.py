"""Checks the decision and utility nodes of an influence diagram."""

from collections.abc import Sequence
from fractions import Fraction

from bayescli import graph, limits
from bayescli.errors import LimitError
from bayescli.model.decisions import require_order
from bayescli.model.network import Definition, Diagram, Network
from bayescli.model.variables import Variables
from bayescli.numeric import format_fraction
from bayescli.validation.draft import Draft, Problems


def check_roles(model: Definition, draft: Draft, declared_at: Sequence[str], problems: Problems) -> None:
    """Reports the arcs that an influence diagram cannot have, and those that it lacks."""
    variables = model.variables
    if draft.joint is not None or draft.facts is not None:
        name = next(name for name, variable in zip(declared_at, variables, strict=True) if variable.role != "chance")
        problems.report("shape", f"`{name}` has no place in a joint table or in facts", "use `arcs` and `cpts`", name)
        problems.raise_errors()
    children = graph.reverse(model.parents)
    for utility in variables.with_role("utility"):
        if children[utility]:
            name = declared_at[utility]
            message = f"`{name}` is a utility, so it cannot be a parent of {variables.listed(children[utility])}"
            problems.report("utility-child", message, "remove the arc; utilities add up by themselves", name)
            problems.lost_arcs = True
    decisions = variables.with_role("decision")
    if len(decisions) > limits.DECISIONS:
        message = f"the diagram has {len(decisions):,} decisions, and the limit is {limits.DECISIONS:,}"
        raise LimitError("decisions", message, "use fewer, longer stages")
    for variable in sorted(graph.ancestors(model.parents, [*decisions, *variables.with_role("utility")])):
        if variables[variable].continuous:
            name, remedy = declared_at[variable], "give it states, such as [low, medium, high]"
            problems.report("continuous", f"`{name}` bears on a decision, so it cannot be continuous", remedy, name)
    if decisions and not problems.lost_arcs:
        problems.attempt(declared_at[decisions[-1]], require_order, model, model.parents)


def as_diagram(network: Network) -> Diagram:
    """The diagram, in which the states of each utility are its values, from least to most."""
    variables = list(network.variables)
    for utility in network.variables.with_role("utility"):
        values = sorted({row[0] for row in network.cpds[utility].rows})
        variables[utility] = variables[utility].replace(domain=tuple(map(_format_value, values)))
    return network.recast(Diagram, variables=Variables(variables))


def _format_value(value: Fraction) -> str:
    """As a decimal, if a short one is exact."""
    decimal = repr(float(value)).removesuffix(".0")
    return decimal if Fraction(decimal) == value else format_fraction(value)
