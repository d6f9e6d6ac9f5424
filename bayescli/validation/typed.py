"""Works from a valid network's numbers as they were typed: its rows as text, its parameters, its exact values."""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import chain
from typing import cast

from bayescli import graph
from bayescli.errors import InputError, Source
from bayescli.language.words import LETTER
from bayescli.model.binding import Scope
from bayescli.model.cpds import Cpd, NoisyMax
from bayescli.model.names import Names
from bayescli.model.network import Definition, Kind, Network, Partial, TypedCpd, TypedOutcome, TypedRow
from bayescli.numeric import LEAST_NORMAL, Subnormal
from bayescli.validation.cpts import CptReader
from bayescli.validation.distributions import DistributionReader
from bayescli.validation.draft import CpdDraft, NoisyDraft, Problems, Row, TableDraft, numbers_in
from bayescli.validation.joint import read_joint


def typed_rows(network: Network, variable: int) -> list[TypedRow]:
    """A variable's rows as typed, one for each of its CPD's `rows` and in that order. Empty if there is no text."""
    keys, outcomes, _ = network.typed.cpts.get(variable, TypedCpd((), ()))
    return (
        list(map(TypedRow, keys, outcomes)) if keys else [TypedRow("", numbers_in(cast(Row, row))) for row in outcomes]
    )


def parameters_in(network: Definition, texts: Iterable[TypedOutcome]) -> set[str]:
    """The parameters that some keys, outcomes or questions name, and those that these are defined by."""
    return parameter_finder(network, network.variables.names.exact)(texts)


def parameter_finder(network: Definition, ignored: Container[str] = ()) -> Callable[[Iterable[TypedOutcome]], set[str]]:
    """`parameters_in` for many calls. Some words that differ from a parameter only in case can be `ignored`."""
    names = list(network.parameters)
    lookup = Names(names)

    def named(text: TypedOutcome) -> list[int]:
        if not isinstance(text, str):
            text = " ".join(text.values() if isinstance(text, Mapping) else text)
        # A sign such as × may be part of a word, or may part two.
        found = re.findall(rf"({LETTER}+)(\s*\()?", f"{text}, {re.sub('[×−·≤≥≠]', ',', text)}")
        # Before a bracket, `p` multiplies, and `P` is a function.
        words = [word for word, call in found if not call or word in network.parameters]
        return [index for word in words if word not in ignored and (index := lookup.find(word)) is not None]

    inputs = [named(network.typed.parameters.get(name, "")) for name in names]
    return lambda texts: {names[index] for index in graph.ancestors(inputs, chain.from_iterable(map(named, texts)))}


def require_effect(network: Definition, settings: Iterable[str], questions: Sequence[str] = ()) -> None:
    """Refuses to set a parameter that neither the model nor the text of any question or finding uses."""
    names = list(network.parameters)
    lookup, used = Names(names), parameters_in(network, [*network.typed.used, *questions])
    for setting in settings:
        if (index := lookup.find(setting)) is not None and names[index] not in used:
            message = f"setting `{setting}` changes nothing, since neither the model nor the question uses it"
            raise InputError("unused-parameter", message, f"write `{names[index]}` in the rows that it should govern")


def in_fractions(network: Network) -> Network:
    """The same model with its exact numbers, for work in which rounding could make or hide an independence."""
    if network.exact:
        return network
    cpds = list(network.cpds)
    for variable, cpd in reread(network, network.parameters, range(len(cpds))).items():
        cpds[variable] = cpd
    return network.replace(cpds=cpds, exact=True)


def in_floats(model: Kind) -> Kind:
    """The same model with its probabilities as floats. Utilities stay fractions, as they always are."""

    def number(p: Fraction) -> float:
        return Subnormal.of(p) if 0 < p < LEAST_NORMAL else float(p)

    def rounded(variable: int, cpd: Cpd) -> Cpd:
        rows = [tuple(map(number, row)) if type(row) is tuple else row for row in cpd.rows]
        return cpd if model.variables[variable].role == "utility" else cpd.with_rows(rows)

    model = model.replace(exact=False, typed=model.typed._replace(subnormal=True))
    if isinstance(model, Partial):
        return model.replace(tables={v: rounded(v, cpd) for v, cpd in model.tables.items()})
    assert isinstance(model, Network)
    return model.replace(cpds=[rounded(v, cpd) for v, cpd in enumerate(model.cpds)])


def reread(network: Network, parameters: Mapping[str, Fraction], variables: Iterable[int]) -> dict[int, Cpd]:
    """Some variables' CPDs in fractions, worked out from their text with these values of the parameters.

    A variable that has no text is left out. A joint table is one text, and gives every variable's CPD.
    """
    problems = Problems(network.source or Source(""))
    numbers = DistributionReader(Scope(network.variables, parameters), problems, True, network.typed.rounded)
    cpds: dict[int, Cpd] = {}
    if network.typed.joint and (joint := read_joint(network.typed.joint, network, numbers)):
        cpds.update(enumerate(joint.cpds))
    reader = CptReader(numbers)
    for child in filter(network.typed.cpts.__contains__, variables):
        cpd, _ = reader.read(child, network.parents[child], _draft(network, child), network.variables[child].name)
        if cpd is not None:
            cpds[child] = cpd
    problems.raise_errors()
    return cpds


def _draft(network: Network, variable: int) -> CpdDraft:
    """A CPD's text, as a reader would hand it to the validator."""
    (keys, outcomes, _), cpd = network.typed.cpts[variable], network.cpds[variable]
    if not keys:
        given = [network.variables[parent].name for parent in network.parents[variable]]
        return TableDraft(given, cast(Sequence[Row], outcomes), counts=True)
    if isinstance(cpd, NoisyMax):
        return NoisyDraft(dict(zip(keys[:-1], outcomes, strict=False)), outcomes[-1], cpd.ranking)
    return dict(zip(keys, outcomes, strict=True)) if keys[0] else outcomes[0]
