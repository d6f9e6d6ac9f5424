"""Reads what makes a network dynamic: arcs from the past, static variables and `initial`."""

import re
from collections.abc import Sequence
from copy import copy

from bayescli import limits
from bayescli.errors import LimitError
from bayescli.language.words import format_name, format_state, split_step
from bayescli.model.binding import Scope
from bayescli.model.dynamic import Dynamic, Lagged, naming
from bayescli.model.network import Definition, Network, Parents
from bayescli.model.variables import Variables
from bayescli.validation.cpts import CptReader
from bayescli.validation.distributions import DistributionReader
from bayescli.validation.draft import CpdDraft, Draft, Problems, placed, span
from bayescli.validation.statements import read_statements


def with_past(draft: Draft, problems: Problems) -> tuple[Draft, list[Lagged]]:
    """The draft of the transition network; and what each root that it adds stands for."""
    declared = Variables(draft.variables)
    step = copy(draft)
    step.arcs, step.checks, step.needs_all_tables = [], [], True
    longest: dict[int, int] = {}

    def lagged(name: str) -> Lagged | None:
        stem, when = split_step(name)
        variable = None if declared.names.find(name) is not None else declared.names.find(stem)
        if variable is None:
            return None
        found = re.fullmatch(r"t-([1-9]\d*)", when)
        if found and int(found[1]) > limits.LAG:
            message = f"`{name}` is further back than the limit of {limits.LAG:,} steps"
            raise LimitError("lag", message, "make each step longer", *span(name)).within(draft.source)
        return Lagged(variable, int(found[1]) if found else 0)

    for tail, head in draft.arcs:
        source, target = lagged(tail), lagged(head)
        if target or (source and not source.lag):
            remedy = "an arc ends in the present, and may start in the past: `Rain[t-1] -> Rain`"
            problems.report("arc", f"`{tail} -> {head}` is not an arc in time", remedy, head if target else tail)
            problems.lost_arcs = True
        elif source and (name := declared[source.variable].name) in draft.static:
            problems.report("static", f"`{name}` is static, so it has no past", f"write `{name}` alone", tail)
            problems.lost_arcs = True
            problems.lost_names.add(f"{name}[t-{source.lag}]")
        elif source:
            longest[source.variable] = max(source.lag, longest.get(source.variable, 0))
            step.arcs.append((placed(f"{name}[t-{source.lag}]", *span(tail)), head))
        else:
            step.arcs.append((tail, head))
    past = [Lagged(index, lag) for index in sorted(longest) for lag in range(1, longest[index] + 1)]
    step.variables, step.cpts = list(draft.variables), None if draft.cpts is None else list(draft.cpts)
    for index, lag in past:  # each gets a CPD that means nothing, so that the transition is a valid network
        variable, size = declared[index], declared.sizes[index]
        name = placed(f"{variable.name}[t-{lag}]", *span(variable.name))
        step.variables.append(variable.replace(name=name))
        if step.cpts is not None:
            step.cpts.append((name, [f"1/{size}"] * size if size else {"mean": "0", "sd": "1"}))
        elif step.equations is not None:
            entries = (f"P({format_name(name)}={format_state(state)}) = 1/{size}" for state in variable.states)
            step.equations = [*step.equations, *entries]
    return step, past


def read_template(draft: Draft, transition: Definition, past: Sequence[Lagged], problems: Problems) -> Definition:
    """The dynamic network that has this transition network. It is valid only if `problems` has no errors afterwards."""
    count = len(draft.variables)
    if len(transition.variables) != count + len(past):  # a faulty one was left out
        return transition
    variables = Variables(transition.variables[:count])
    parents = [tuple(parent for parent in found if parent < count) for found in transition.parents[:count]]
    template = transition.recast(
        Dynamic,
        variables=variables,
        parents=parents,
        transition=transition,
        initial=transition.replace(variables=variables, parents=parents),
        past=tuple(past),
        static=frozenset(map(variables.named, draft.static)),
    )
    _check_static(draft, template, problems)
    used = set(transition.typed.used)
    scope = Scope(transition.variables, transition.parameters, used, in_file=True)
    if isinstance(transition, Network):
        reader = CptReader(DistributionReader(scope, problems, transition.exact, draft.rounded))
        template = template.replace(initial=_read_initial(draft, template, transition, reader))
    elif draft.initial is not None or draft.joint is not None or draft.facts is not None:
        problems.report("shape", "a dynamic network takes its probabilities from `cpts`", "add them", draft.initial)
    if draft.checks and not problems.errors:
        scope = scope._replace(variables=naming(template, draft.checks).variables)
        template = template.replace(checks=read_statements(draft, template, scope, problems).checks)
    return template.replace(typed=template.typed._replace(cpts={}, used=frozenset(used)))


def _check_static(draft: Draft, template: Dynamic, problems: Problems) -> None:
    """Reports a static variable that has a changing parent, or the name of another's step."""
    variables = template.transition.variables
    for name in draft.static:
        for parent in template.transition.parents[variables.named(name)]:
            if parent not in template.static:
                message = f"`{name}` is static, and its parent `{variables[parent].name}` is dynamic"
                problems.report("static", message, "remove the arc, or `static: true`", name)
        stem, step = split_step(name)
        if step and variables.names.find(stem) is not None:
            problems.report("repeated", f"`{name}` is also the name of a step of `{stem}`", "rename it", name)


def _read_initial(draft: Draft, template: Dynamic, transition: Network, reader: CptReader) -> Definition:
    """The network of step 0, in which `initial` stands for each CPD that has a parent in the past."""
    variables, problems = template.variables, reader.problems
    parents, cpds = list(template.parents), dict(enumerate(transition.cpds[: len(variables)]))
    found: set[int | None] = set()
    for name, node in draft.initial or ():
        child = problems.attempt(name, variables.named, name)
        if child is not None and child in found:
            problems.report("repeated", f"`{name}` has a second table", "keep one of them", name)
        elif child is not None and template.lags[child]:
            problems.entry = name, node
            given = _initial_parents(child, parents[child], node, variables)
            cpd, parents[child] = problems.attempt(name, reader.read, child, given, node, name) or (None, given)
            if cpd is not None:
                cpds[child] = cpd
        elif child is not None and not problems.lost_arcs:
            remedy = f"remove it, or add an arc such as `{name}[t-1] -> {name}`"
            problems.report("initial", f"`{name}` has no parent in the past, so it needs no `initial`", remedy, name)
        found.add(child)
    problems.entry = "", None
    for variable in draft.variables:
        child = variables.names.find(variable.name)
        if child is not None and template.lags[child] and found.isdisjoint((child, None)):
            message = f"`{variable.name}` has a parent in the past, and no probabilities for step 0"
            problems.report("missing-initial", message, "give them under `initial`, beside `cpts`", variable.name)
    texts = {child: node for child, node in transition.typed.cpts.items() if child < len(variables)}
    typed = transition.typed._replace(cpts=texts | reader.typed)
    return transition.replace(variables=variables, parents=parents, cpds=list(cpds.values()), typed=typed)


def _initial_parents(child: int, parents: Parents, node: CpdDraft, variables: Variables) -> Parents:
    """Its parents within the step; but one distribution may serve whatever their states."""
    if isinstance(node, str | list):
        return parents if isinstance(node, str) and "\n" in node.strip() else ()
    if isinstance(node, dict) and all(variables[child].find_state(key) is not None for key in node):
        return () if all(variables.names.find(key) is None for key in node) else parents
    if isinstance(node, dict) and ("mean" in node or "logistic" in node):
        return tuple(parent for parent in parents if variables[parent].continuous)
    return parents
