"""The validator, which alone makes models.

It checks a draft's variables, parameters and arcs, then its probabilities, then its checks and facts, and reports every
independent fault in one run.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from fractions import Fraction

from bayescli import graph
from bayescli.errors import InputError
from bayescli.language.words import split_step
from bayescli.model.binding import Scope
from bayescli.model.cpds import Cpd, unconditional
from bayescli.model.network import AsTyped, Definition, Network, Parents, Partial, Structure, declare
from bayescli.model.variables import CONTINUOUS, Binned, Discrete, Domain, Variable, Variables
from bayescli.validation.cpts import CptReader
from bayescli.validation.distributions import DistributionReader
from bayescli.validation.draft import Draft, Problems, check_name, problem, span


def validate(draft: Draft, settings: Mapping[str, str] = {}, exact: bool = False) -> Definition:
    """The model that a draft describes. If there is none, raises `InvalidNetworkError` with all its problems.

    `settings` overrides parameters. With `exact` the model holds fractions, not floats.
    """
    problems = draft.problems
    network = (_build_dynamic if _is_dynamic(draft) else _build)(draft, settings, exact)
    if (draft.scenarios or draft.outputs) and not problems.errors:
        from bayescli.validation.scenarios import read_scenarios

        network = read_scenarios(draft, network, problems)
    problems.raise_errors()
    doubtful = (letter for letter in "cyntf" if network.variables.names.find(letter) is not None)
    if not draft.rounded and any(re.search(rf"(?i)[=^] *{letter}\b", draft.source.text) for letter in doubtful):
        from bayescli.validation.slips import second_readings

        problems.found += second_readings(network)
    return network.replace(warnings=tuple(problems.found))


def _is_dynamic(draft: Draft) -> bool:
    """Whether a draft has `initial`, a static variable, or an arc at a step of a variable that is not itself one."""
    if draft.static or draft.initial is not None:
        return True
    stepped = [name for arc in draft.arcs for name in arc if name.endswith("]")]
    names = Variables(draft.variables if stepped else ()).names
    return any(names.find(name) is None and names.find(split_step(name)[0]) is not None for name in stepped)


def _build_dynamic(draft: Draft, settings: Mapping[str, str], exact: bool) -> Definition:
    """A dynamic network, whose transition network is built as any other."""
    from bayescli.validation.dynamic import read_template, with_past

    problems = draft.problems
    for variable in draft.variables:
        if variable.role != "chance":
            message = f"a dynamic network cannot have the {variable.role} `{variable.name}`"
            problems.report("shape", message, "write out each stage", variable.name)
            problems.raise_errors()
    step, past = with_past(draft, problems)
    return read_template(draft, _build(step, settings, exact), past, problems)


def _build(draft: Draft, settings: Mapping[str, str], exact: bool) -> Definition:
    """The model as far as it can be made. It is valid only if the draft has no errors afterwards.

    It starts as a bare structure, and is recast as the kind that the draft's other sections call for. Names in a draft
    carry their offsets in the file, so a problem is reported at one; `str` makes a plain copy for the model.
    """
    problems = draft.problems
    variables, declared_at = _read_variables(draft, problems)
    expressions, parameters = {}, {}
    if draft.parameters or settings:
        from bayescli.validation.parameters import evaluate, expressions_of

        expressions = expressions_of(draft, settings)
        parameters = evaluate(expressions, draft, variables, exact)
    used: set[str] = set()
    numbers = DistributionReader(Scope(variables, parameters, used, exact=exact), problems, exact, draft.rounded)
    network: Definition = declare(variables, _read_arcs(draft, variables, problems)).replace(
        exact=exact,
        name=str(draft.name),
        description=str(draft.description),
        parameters=parameters,
        source=draft.source,
        causal=draft.causal,
        left_out=tuple(sorted(draft.left_out)),
    )
    if not variables.all_chance:
        from bayescli.validation.decisions import check_roles

        check_roles(network, draft, declared_at, problems)
        draft.needs_all_tables = True
    if draft.cpts is not None or draft.equations is not None:
        network = _with_cpts(network, draft, declared_at, numbers)
    elif draft.joint is not None:
        from bayescli.validation.joint import read_joint

        joint = problems.attempt(draft.joint, read_joint, draft.joint, network, numbers)
        network = joint or network
    if draft.checks or draft.facts is not None:
        from bayescli.validation.statements import read_statements

        network = read_statements(draft, network, numbers.scope._replace(variables=network.variables), problems)
    typed = network.typed._replace(rounded=draft.rounded, used=frozenset(used), subnormal=numbers.subnormal)
    return network.replace(typed=typed._replace(parameters=expressions))


def _with_cpts(
    structure: Definition, draft: Draft, declared_at: Sequence[str], numbers: DistributionReader
) -> Definition:
    """The network, influence diagram or partial network that a structure and a draft's tables make."""
    reader, parents = CptReader(numbers), list(structure.parents)
    if draft.equations is not None:
        from bayescli.validation.equations import read_equations

        draft.cpts = read_equations(draft.equations, parents, declared_at, numbers) + (draft.cpts or [])
    cpds = _read_cpts(draft, parents, declared_at, reader)
    structure = structure.replace(parents=parents, typed=AsTyped(cpts=reader.typed))
    if len(cpds) < len(parents) and not draft.needs_all_tables:
        return structure.recast(Partial, tables=cpds)
    network = structure.recast(Network, cpds=list(cpds.values()))
    if network.variables.all_chance:
        return network
    from bayescli.validation.decisions import as_diagram

    draft.problems.raise_errors()  # checks may name the values of a utility, which are not all known
    return as_diagram(network)


def _read_arcs(draft: Draft, variables: Variables, problems: Problems) -> list[Parents]:
    """Each variable's parents, in the order of their arcs. A topological sort finds the cycles to report."""
    arcs: list[dict[int, str]] = [{} for _ in variables]  # for each child: its parents, and where it is named
    known = variables.names.exact
    for tail, head in draft.arcs:
        parent = known[tail] if tail in known else problems.attempt(tail, variables.named, tail)
        child = known[head] if head in known else problems.attempt(head, variables.named, head)
        if parent is None or child is None:
            problems.lost_arcs = True  # so that no table is blamed for naming this parent
        else:
            arcs[child].setdefault(parent, head)
    parents = [tuple(found) for found in arcs]
    for cycle in graph.topological_sort(parents)[1]:
        # The arc written last is the likeliest mistake, so the path ends with it.
        heads = [arcs[node][cycle[index - 1]] for index, node in enumerate(cycle)]
        last = max(range(len(cycle)), key=lambda index: span(heads[index]))
        names = [variables[node].name for node in cycle[last:] + cycle[: last + 1]]
        path = " -> ".join(names if len(names) <= 30 else [*names[:15], "...", *names[-15:]])
        remedy = f"remove one of these arcs, such as `{names[-2]} -> {names[-1]}`"
        problems.report("cycle", f"the arcs form a cycle: {path}", remedy, heads[last])
        problems.lost_arcs = True
    return parents


def _read_cpts(draft: Draft, parents: list[Parents], declared_at: Sequence[str], reader: CptReader) -> dict[int, Cpd]:
    """The CPDs by variable. Where a table lists the parents in its own order, `parents` is changed to that."""
    variables, problems, known = reader.variables, reader.problems, reader.variables.names.exact
    cpds: dict[int, Cpd | None] = {}
    misnamed = False  # if one is, the table that seems to be missing is probably that one
    for name, node in draft.cpts or ():
        child = known[name] if name in known else problems.attempt(name, _owner, name, variables)
        if child is None:
            misnamed = True
        elif child in cpds:
            problems.report("repeated", f"`{name}` has a second table", "keep one of them", name)
        else:
            problems.entry = name, node  # what is being read, for the remedies of its problems
            found = problems.attempt(name, reader.read, child, parents[child], node, name)
            cpds[child], parents[child] = found or (None, parents[child])
    problems.entry = "", None
    if draft.needs_all_tables and not misnamed:
        for child, name in enumerate(declared_at):
            if variables[child].role == "decision":  # uniform, until a policy is found
                size = variables.sizes[child]
                cpds[child] = unconditional(reader.numbers.stored([Fraction(1, size)] * size, name))
            elif variables[child].role == "utility" and child not in cpds:
                problems.report("missing-cpt", f"`{name}` has no utilities", "give its values under `utilities`", name)
            elif child not in cpds and name not in problems.lost_names:
                remedy = "give it a table; every variable needs one"
                if variables[child].description in ("decision", "utility"):
                    remedy = f"declare it as `{name}: {{type: {variables[child].description}}}`"
                problems.report("missing-cpt", f"`{name}` has no probabilities", remedy, name)
    return {child: cpd for child, cpd in sorted(cpds.items()) if cpd is not None}


def _owner(name: str, variables: Variables) -> int:
    """The variable whose table stands under a name."""
    if variables.names.find(name) is None and any(sign in name for sign in "|(=~,"):
        remedy = "write the variable's name alone, and indent its rows under it"
        raise InputError("unknown-variable", f"`{name}` is not the name of a variable", remedy, subject=name)
    return variables.named(name)


def no_model() -> Structure:
    """The model with no variables, which stands for a file before it was made or after it was deleted."""
    return declare(Variables(), ())


def _read_variables(draft: Draft, problems: Problems) -> tuple[Variables, list[str]]:
    """The valid variables, and their names with offsets in the file."""
    if isinstance(draft.joint, str) and not draft.variables and not problems.errors:
        from bayescli.validation.pasted import variables_of

        draft.variables = problems.attempt(draft.joint, variables_of, draft.joint, draft.source.text) or []
        problems.raise_errors()
    found: dict[str, Variable] = {}
    domains: dict[object, Domain] = {(): CONTINUOUS}  # variables that only list the same states share one
    for variable in draft.variables:
        if (name := variable.name) in found:
            problems.report("repeated", f"the variable `{name}` is declared twice", "remove or rename one", name)
            continue
        before, domain = problems.errors, variable.domain
        if not name.isidentifier():
            problems.attempt(name, check_name, name)
        key = domain if domain.ordered or isinstance(domain, Binned) else variable.states
        problems.entry = name, None
        if key not in domains and (checked := problems.attempt(name, _plain_domain, variable)):
            domains[key] = checked
        if problems.errors > before:
            problems.lost_names.add(name)
        else:
            found[name] = Variable(str(name), domains[key], str(variable.description), variable.position, variable.role)
    if not found and not problems.errors:
        problems.report("empty", "the file declares no variables", "see `bayes example home` for a whole file", None)
    return Variables(found.values()), list(found)


def _plain_domain(variable: Variable) -> Domain:
    """A discrete variable's domain, once its states are checked, with no offsets in their names."""
    seen = set()
    for state in variable.states:
        check_name(state)
        if state in seen:
            raise problem("repeated", f"`{variable.name}` has the state `{state}` twice", "remove or rename one", state)
        seen.add(state)
    if variable.ordered and list(variable.values) != sorted(variable.values):  # `X > 1` would have two readings
        message = f"the states of `{variable.name}` have values, and are not in their order"
        raise problem("states", message, "list them from least to most, or remove `ordered`", variable.name)
    states = list(map(str, variable.states))
    return (
        Binned(variable.domain.edges, states)
        if isinstance(variable.domain, Binned)
        else Discrete(states, variable.ordered)
    )
