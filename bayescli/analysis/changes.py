"""What changed between two versions of a model, whatever the spelling, the order or the file format."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from itertools import product
from typing import TypeVar

from bayescli.analysis.alignment import Change as Change
from bayescli.analysis.alignment import Version, canonical
from bayescli.analysis.entries import joint_entries
from bayescli.analysis.row_changes import AlignedCpd, new_rows, row_changes, same
from bayescli.formats.files import format_of
from bayescli.language.words import format_name
from bayescli.model.events import Event, assignment, format_event
from bayescli.model.network import Completion, Constraint, Definition, Facts, Joint, Network
from bayescli.model.variables import Binned, Variable, format_edge
from bayescli.numeric import Number, format_number

_KINDS = {"network": "tables", "joint": "a joint table", "facts": "facts", "structure": "no probabilities"}
_QUOTING = str.maketrans('";{}\\', "',()/")  # what some formats cannot hold in a text, and what they put instead

Key = TypeVar("Key")


def model_changes(old: Version, new: Version) -> Iterator[Change]:
    """Every difference in meaning. A model with no variables stands for a file that is not there."""
    before, after = old.network, new.network
    if before.kind != after.kind and before.variables and after.variables:
        yield Change("model", "given as", *(_KINDS.get(side.kind, side.kind) for side in (before, after)))
    if before.causal != after.causal and before.variables and after.variables:
        yield Change("model", "causal", str(before.causal).lower(), str(after.causal).lower())
    yield from _variable_changes(old, new)
    yield from _description_changes(before, after)
    yield from _added_and_removed("arc", _arcs(old), _arcs(new))
    # A format that has no parameters holds their values in its rows, so only one that both have can differ.
    for name, value in after.parameters.items():
        if before.parameters.get(name, value) != value:
            yield Change("parameter", name, format_number(before.parameters[name], 15), format_number(value, 15))
    if isinstance(after, Network) and after.has_arcs and not isinstance(before, Joint):
        yield from _cpd_changes(old, new)
    elif isinstance(before, Network) and isinstance(after, Network) and sorted(old.indices) == list(new.indices):
        yield from _joint_changes(old, new)
    yield from _added_and_removed("fact", dict(_facts(old)), dict(_facts(new)))
    if all(side.source and format_of(side.source) == "yaml" for side in (before, after)):
        yield from _added_and_removed("check", checks_of(before), checks_of(after))
        yield from _scenario_changes(before, after)


def checks_of(network: Definition) -> dict[str, str]:
    """Each one's text, by the same without its spaces."""
    return {"".join(check.text.split()): check.text for check in network.checks}


def _added_and_removed(kind: str, old: Mapping[Key, str], new: Mapping[Key, str]) -> Iterator[Change]:
    yield from (Change(kind, text, "", None) for key, text in old.items() if key not in new)
    yield from (Change(kind, text, None, "") for key, text in new.items() if key not in old)


def _variable_changes(old: Version, new: Version) -> Iterator[Change]:
    """The variables that were added or removed, and those whose states or bins are not the same."""
    sides = [dict(zip(side.indices, side.network.variables, strict=True)) for side in (old, new)]
    for index, variable in enumerate(old.shared):
        before, after = (side.get(index) for side in sides)
        if not (before and after):
            yield Change("variable", variable.name, *(_states(each) if each else None for each in (before, after)))
        elif variable.role != "utility" and _domain(before) != _domain(after):
            yield Change("states", variable.name, _states(before), _states(after))
        elif _bins(before) != _bins(after):
            yield Change("states", variable.name, _bins(before) or _states(before), _bins(after) or _states(after))


def _domain(variable: Variable) -> Hashable:
    return variable.states if variable.ordered else frozenset(variable.states)


def _states(variable: Variable) -> str:
    listed = f"[{', '.join(variable.states)}]" if variable.states else "continuous"
    listed = f"ordered {listed}" if variable.ordered else listed
    return {"chance": listed, "decision": f"decision {listed}", "utility": "utility"}[variable.role]


def _bins(variable: Variable) -> str:
    """What each of a variable's bins spans, if it has any."""
    if not isinstance(variable.domain, Binned):
        return ""
    spans = sorted(zip(variable.domain.spans, variable.states, strict=True))
    return ", ".join(f"{state} from {format_edge(low)} to {format_edge(high)}" for (low, high), state in spans)


def _description_changes(old: Definition, new: Definition) -> Iterator[Change]:
    """Between formats, which differ in what they have room for, only a description that both have can differ."""
    if not (old.variables and new.variables and old.source and new.source):
        return
    same_format = format_of(old.source) == format_of(new.source)
    earlier = {variable.name: variable.description for variable in old.variables}
    pairs = [("the model", old.description, new.description)]
    pairs += [(v.name, earlier[v.name], v.description) for v in new.variables if v.name in earlier]
    for item, *texts in pairs:
        before, after = (" ".join(text.split()) for text in texts)
        if same_format:
            changed = before != after
        else:
            changed = bool(before and after) and before.translate(_QUOTING) != after.translate(_QUOTING)
        if changed:
            yield Change("description", item, before or None, after or None)


def _arcs(version: Version) -> dict[Hashable, str]:
    indices, names = version.indices, [format_name(variable.name) for variable in version.network.variables]
    parents = version.network.parents if version.network.has_arcs else []
    return {(indices[p], indices[c]): f"{names[p]} -> {names[c]}" for c, own in enumerate(parents) for p in own}


def _cpd_changes(old: Version, new: Version) -> Iterator[Change]:
    before, after = _with_cpds(old), _with_cpds(new)
    for index, variable in enumerate(new.network.variables):
        if index in before and index in after:
            yield from row_changes(AlignedCpd(old, before[index]), AlignedCpd(new, index))
        elif index in after:
            yield from new_rows(new, index)
        elif index in before:
            yield Change("row", f"P({format_name(variable.name)} | ...)", "given", "missing")


def _with_cpds(version: Version) -> dict[int, int]:
    """The variables that the file gives a CPD or utilities, by their shared numbers."""
    network = version.network
    lacking = {*network.variables.with_role("decision"), *(network.missing if isinstance(network, Completion) else ())}
    given = enumerate(version.indices) if isinstance(network, Network) else ()
    return {index: own for own, index in given if own not in lacking}


def _joint_changes(old: Version, new: Version) -> Iterator[Change]:
    """The changes to the joint distribution, where either is a joint table and both have the same variables."""
    before, after = _joint_table(old), _joint_table(new)
    for states in after | before:
        if not (states in before and states in after and same(before[states], after[states])):
            texts = (format_number(side[states], 13) if states in side else None for side in (before, after))
            yield Change("row", f"P({format_event(assignment(new.indices, states), new.shared)})", *texts)


def _joint_table(version: Version) -> dict[tuple[int, ...], Number]:
    """The probability of each assignment, in the shared numbering."""
    order = sorted(range(len(version.indices)), key=version.indices.__getitem__)
    cells = zip(product(*version.states), joint_entries(version.network.as_network()), strict=True)
    return {tuple([states[variable] for variable in order]): p for states, p in cells}


def _facts(version: Version) -> Iterator[tuple[Hashable, str]]:
    """What each fact means, and its text."""

    def key(event: Event) -> Hashable:
        return canonical(version.event(event))

    if not isinstance(version.network, Facts):
        return
    for fact in version.network.facts:
        if isinstance(fact, Constraint):
            yield (key(fact.event), key(fact.given), fact.relation, fact.value), fact.statement.text
        else:
            yield (frozenset((key(fact.left), key(fact.right))), key(fact.given)), fact.statement.text


def _scenario_changes(old: Definition, new: Definition) -> Iterator[Change]:
    """The scenarios and outputs that were added, removed or changed in more than their spaces and order."""
    before, after = ({each.name: each for each in side.scenarios} for side in (old, new))
    for name in before | after:
        sides = [side.get(name) for side in (before, after)]
        meanings = [each and sorted(each.summary().replace(" ", "").split(",")) for each in sides]
        if meanings[0] != meanings[1]:
            yield Change("scenario", name, *(None if each is None else each.summary() for each in sides))
        elif before[name].description.split() != after[name].description.split():
            yield Change("description", name, before[name].description, after[name].description)
    yield from _added_and_removed("output", *({"".join(t.split()): t for t in side.outputs} for side in (old, new)))
