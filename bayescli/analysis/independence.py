"""Conditional independence and Markov blankets, in every kind of model, with the reasons in words.

Where a model has arcs, d-separation decides. A joint table is tested in exact fractions. With facts, an answer must
hold in every distribution of the credal set.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from functools import partial
from itertools import pairwise, product
from math import prod
from typing import TYPE_CHECKING

from bayescli import dseparation
from bayescli.analysis.markov_boundary import Conditional, in_rows, require_comparable, whole_numbers
from bayescli.engine.pool import Resources
from bayescli.errors import InputError, listing
from bayescli.graph import Graph, ancestors, reverse
from bayescli.inference.exact import ExactSolver
from bayescli.inference.solver import Bounds
from bayescli.language.words import format_name
from bayescli.model.decisions import without_forgetting
from bayescli.model.events import TRUE, Event, assignment, conjunction, format_event
from bayescli.model.logic import assignment_at, assignments
from bayescli.model.network import Definition, Facts
from bayescli.model.questions import NO_EVIDENCE
from bayescli.model.variables import Variables
from bayescli.numeric import format_for_people, format_fraction
from bayescli.tuples import NamedTuple
from bayescli.validation.typed import in_fractions

if TYPE_CHECKING:
    from bayescli.inference.facts import CredalSet

Group = Sequence[int]

_MOST_EXPLAINED = 12  # nodes of a path that get a line each


class Verdict(NamedTuple):
    """Whether a claim of independence holds, and why."""

    holds: bool
    claim: str  # such as "L is independent of B given H"
    sentence: str  # the claim, or its denial
    reasons: Callable[[], Iterable[str]]  # lines for people; listing the blocked paths takes a search


class Blanket(NamedTuple):
    """A variable's Markov blanket, in the file's order."""

    variable: str
    roles: dict[str, str]  # each member as a "parent", a "child" or a "co-parent"; or "", where there are no arcs


def independent(
    model: Definition, xs: Group, ys: Group, given: Group = (), resources: Resources = Resources()
) -> Verdict:
    """Whether the variables `xs` are independent of `ys`, given the others. No variable may be in two groups."""
    variables = model.variables
    if repeated := {*xs} & {*ys} | {*xs, *ys} & {*given}:
        message = f"`{variables[min(repeated)].name}` is in more than one of X, Y and --given"
        raise InputError("repeated", message, "name each variable once")

    def verdict(holds: bool, reasons: Callable[[], Iterable[str]]) -> Verdict:
        first, second, known = (_names(variables, *group) for group in (xs, ys, given))
        subject = f"{first} is" if len(xs) == 1 else f"{first} are"
        predicate = f"independent of {second} given {known}" if given else f"independent of {second}"
        claim = f"{subject} {predicate}"
        return Verdict(holds, claim, claim if holds else f"{subject} not {predicate}", reasons)

    if model.has_arcs:
        model = model.replace(parents=without_forgetting(model))
        if path := dseparation.open_path(model.parents, xs, ys, given):
            return verdict(False, partial(_why_open, model, path, given))
        return verdict(True, partial(_why_blocked, model, xs, ys, given))
    if isinstance(model, Facts):
        with resources.progress("Comparing the bounds", None):
            differing = _dependence_in_facts(model, xs, ys, given)
        reason = "This holds in every distribution that the facts allow."
    else:
        differing = _dependence_in_table(model, xs, ys, given, resources)
        reason = "In every case, the probability of both is exactly the product of their own."
    return verdict(not differing, lambda: differing or [reason])


def markov_blanket(model: Definition, variable: int, resources: Resources = Resources()) -> Blanket:
    """The variables given which this one is independent of all the others. In a joint table they are the fewest."""
    variables = model.variables
    if model.has_arcs:
        roles = dseparation.markov_blanket(without_forgetting(model), variable)
    else:
        others = [other for other in range(len(variables)) if other != variable]
        rows = in_rows(_joint_counts(model, (*others, variable), resources), variables.sizes[variable])
        roles = dict.fromkeys(Conditional(variables, variable, others, rows).markov_boundary(), "")
    return Blanket(variables[variable].name, {variables[member].name: role for member, role in roles.items()})


def format_path(parents: Graph, path: Sequence[int], variables: Variables) -> str:
    """A path with its arrows, such as `L <- O -> D`."""
    text = _names(variables, path[0])
    for before, node in pairwise(path):
        text += (" -> " if before in parents[node] else " <- ") + _names(variables, node)
    return text


def _names(variables: Variables, *group: int) -> str:
    return ", ".join(format_name(variables[variable].name) for variable in group)


def _why_open(model: Definition, path: Sequence[int], given: Group) -> Iterator[str]:
    name = partial(_names, model.variables)
    yield f"This path is open: {format_path(model.parents, path, model.variables)}"
    if len(path) - 2 > _MOST_EXPLAINED:
        yield "  No chain or fork on it is given, and each collider is given or has a descendant that is."
        return
    for node, kind in dseparation.junctions(model.parents, path):
        if kind != "collider":
            yield f"  {name(node)} is a {kind}, and is not given"
        elif node in given:
            yield f"  {name(node)} is a collider, and is given"
        else:
            descendant = min(ancestors(reverse(model.parents), [node]).intersection(given))
            yield f"  {name(node)} is a collider, and its descendant {name(descendant)} is given"


def _why_blocked(model: Definition, xs: Group, ys: Group, given: Group) -> Iterator[str]:
    paths, complete = dseparation.blocked_paths(model.parents, xs, ys, given)
    yield "Every path between them is blocked:" if paths else "No path joins them."
    for blocked in paths:
        reason = "neither it nor a descendant is given" if blocked.kind == "collider" else "is given"
        yield f"  {format_path(model.parents, blocked.path, model.variables)}"
        yield f"    {_names(model.variables, blocked.node)} is a {blocked.kind}, and {reason}"
    if not complete:
        yield "  and so is any other."


def _why_dependent(
    event: Event, news: Event, given: Event, values: Sequence[Bounds], variables: Variables
) -> list[str]:
    """Lines that set P(event | given) beside P(event | news, given), whose values these are."""
    look_alike = len({format_for_people(value.low) for value in values}) == 1
    lines = ["These differ:"]
    for known, value in zip([given, conjunction((news, given))], values, strict=True):
        condition = "" if known == TRUE else f" | {format_event(known, variables)}"
        query = f"P({format_event(event, variables)}{condition})"
        low, high = map(format_fraction if look_alike else format_for_people, value)
        lines.append(f"  {query} = {low}" if value.low == value.high else f"  {low} <= {query} <= {high}")
    return lines


def _joint_counts(model: Definition, variables: Group, resources: Resources) -> list[int]:
    """Whole numbers in exact proportion to the joint distribution of some variables, the last changing fastest."""
    network = in_fractions(model.as_network())
    entries = prod(network.variables.sizes[variable] for variable in variables)
    require_comparable(entries, "this", "use fewer variables, or describe the model with `arcs` and `cpts`")
    return whole_numbers(ExactSolver(network, resources).weights(tuple(variables), NO_EVIDENCE))


def _dependence_in_table(model: Definition, xs: Group, ys: Group, given: Group, resources: Resources) -> list[str]:
    """Lines that show the first x, y and z for which P(x, y, z) P(z) is not P(x, z) P(y, z), if there are any."""
    sizes = model.variables.sizes

    def event(group: Group, index: int) -> Event:
        return assignment(group, assignment_at(index, group, sizes))

    rows = in_rows(_joint_counts(model, (*given, *ys, *xs), resources), prod(sizes[x] for x in xs))
    for z, block in enumerate(in_rows(rows, prod(sizes[y] for y in ys))):
        counts_xz, counts_yz = list(map(sum, zip(*block, strict=True))), list(map(sum, block))
        count_z = sum(counts_xz)
        for y, x in product(range(len(counts_yz)), range(len(counts_xz))):
            if block[y][x] * count_z != counts_xz[x] * counts_yz[y]:
                values = [Bounds(p, p) for p in (Fraction(counts_xz[x], count_z), Fraction(block[y][x], counts_yz[y]))]
                return _why_dependent(event(xs, x), event(ys, y), event(given, z), values, model.variables)
    return []


def _dependence_in_facts(model: Facts, xs: Group, ys: Group, given: Group) -> list[str]:
    """Lines that show a dependence that the facts force; none if they force independence. Otherwise it is refused."""
    from bayescli.inference.facts import FactSolver

    firsts, seconds, conditions = (
        [assignment(group, states) for states in assignments(group, model.variables.sizes)] for group in (xs, ys, given)
    )
    credal, both_ways = FactSolver(model).over((*xs, *ys, *given)), [(firsts, seconds), (seconds, firsts)]
    settled = True
    for condition in conditions:
        if not credal.allows([condition]) or any(_unmoved(credal, a, b, condition) for a, b in both_ways):
            continue
        settled = False
        for targets, others in both_ways:
            # Only news that cannot have probability 0 moves the target in every distribution.
            assured = [news for news in others if credal.assures(conjunction((news, condition)))]
            for target, news in product(targets, assured):
                before, after = credal.bounds(target, [condition]), credal.bounds(target, [news, condition])
                if before.high < after.low or after.high < before.low:
                    return _why_dependent(target, news, condition, [before, after], model.variables)
    if not settled:
        first, second = (listing(model.variables[variable].name for variable in group) for group in (xs, ys))
        message = f"the facts do not fix enough to tell whether {first} is independent of {second}"
        raise InputError("undecided", message, "add facts that fix their probabilities; `bayes query` shows the ranges")
    return []


def _unmoved(credal: CredalSet, targets: Sequence[Event], others: Sequence[Event], given: Event) -> bool:
    """Whether the facts fix each target's probability at one value, whichever of the others holds."""
    conditions = [both for other in others if credal.allows([both := conjunction((other, given))])]
    for target in targets:
        value = credal.fixed(target, given)
        if value is None or any(credal.fixed(target, condition) != value for condition in conditions):
            return False
    return True
