"""Reads a file's scenarios, and the outputs that they are compared by."""

from collections.abc import Mapping
from functools import partial

from bayescli import limits
from bayescli.errors import LimitError, suggest
from bayescli.language.parser import parse_conditions, parse_expression, parse_query
from bayescli.model.binding import Scope
from bayescli.model.dynamic import naming
from bayescli.model.names import Names
from bayescli.model.network import Definition, WhatIf
from bayescli.model.questions import bind_evidence
from bayescli.validation.draft import Draft, Problems, check_name, span
from bayescli.validation.statements import require_numbers, uncut


def read_scenarios(draft: Draft, network: Definition, problems: Problems) -> Definition:
    """The model with its scenarios and outputs. Their names are checked here, and their numbers when they are used."""
    if len(draft.scenarios) > limits.SCENARIOS:
        message = f"a file has a limit of {limits.SCENARIOS:,} scenarios"
        raise LimitError("scenarios", message, "keep fewer, or answer a file of cases with `bayes predict`")
    used = set(network.typed.used)
    texts = [*draft.outputs, *(text for scenario in draft.scenarios for text in scenario.evidence)]
    scope = Scope(naming(network, texts).variables, network.parameters, used, in_file=True)
    for text in uncut(draft.outputs, problems):
        problems.parse(text, partial(_bind_output, scope))
    scenarios, parameters = [], Names(network.parameters)
    for name, settings, evidence, description, _ in draft.scenarios:
        problems.attempt(name, check_name, name)
        for text in uncut(evidence, problems):
            problems.parse(text, lambda findings: bind_evidence(parse_conditions(findings), scope))
        known = _read_settings(settings, parameters, scope, problems)
        scenarios.append(WhatIf(str(name), known, tuple(map(str, evidence)), str(description), span(name)))
    typed = network.typed._replace(used=frozenset(used))
    return network.replace(scenarios=tuple(scenarios), outputs=tuple(map(str, draft.outputs)), typed=typed)


def _read_settings(settings: Mapping[str, str], lookup: Names, scope: Scope, problems: Problems) -> dict[str, str]:
    """Each expression, by its parameter's name as that is declared."""
    names, known = list(scope.parameters), {}
    for name, text in settings.items():
        if (index := lookup.find(name)) is not None:
            problems.parse(text, lambda number: scope.number(parse_expression(number)))
            known[names[index]] = str(text)
        elif scope.variables.names.find(name) is not None:
            remedy = f"write `evidence: do({name}={text})` to force it, or leave out `do` to observe it"
            problems.report("unknown-parameter", f"`set` is for parameters, and `{name}` is a variable", remedy, name)
        else:
            remedy = suggest(name, names, "parameters")
            problems.report("unknown-parameter", f"there is no parameter `{name}` to set", remedy, name)
    return known


def _bind_output(scope: Scope, text: str) -> None:
    """Refuses an output that names what the model lacks, or that is a table."""
    require_numbers(parse_query(text), scope, "table", "an output is one number")
