"""The minimal I-map for an order of the variables: each in turn gets the fewest earlier ones as parents.

This is the textbook construction of a network (Pearl, 1988; algorithm 3.2 of Koller and Friedman, 2009). A variable's
parents are its Markov boundary among the earlier ones. In a positive distribution that lies within the boundary that
d-separation gives. With zeros it may lie anywhere, and only a search of the whole joint table finds it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from math import prod

from bayescli.analysis.markov_boundary import Conditional, in_rows, require_comparable, whole_numbers
from bayescli.dseparation import markov_boundaries
from bayescli.engine.planner import Goal
from bayescli.engine.pool import Resources
from bayescli.errors import InputError, listing
from bayescli.formats.yaml_writer import retyped, with_typed
from bayescli.inference.exact import ExactSolver
from bayescli.model.cpds import Cpd, Distribution, NoisyMax, Table
from bayescli.model.network import Definition, Network
from bayescli.model.questions import NO_EVIDENCE
from bayescli.numeric import LEAST_NORMAL, Numbers
from bayescli.tuples import NamedTuple
from bayescli.validation.typed import in_floats, in_fractions

SMALL_JOINT = 2**16  # entries, up to which a network is worked in fractions, and searched whole if it has zeros
_LARGEST_OPENED = 2**12  # rows of a gate or noisy node that is written out, to see whether it needs all its parents
_LONGEST_DENOMINATOR = 10**15
_MANY_SCOPES = 20  # from which one elimination for them all is worth planning
_FACTOR_SECONDS = 1e-5  # that an elimination takes for each factor, however small


class IMap(NamedTuple):
    """A network with the distribution of the model that it was built from."""

    network: Network
    notes: tuple[str, ...]


class _Step(NamedTuple):
    variable: int
    candidates: Sequence[int]  # for its parents
    keeps_cpd: bool  # whether the CPD that it has is its distribution given all the earlier variables
    reads_cpd: bool  # whether that CPD also shows which parents it needs, so that no inference is done


def minimal_imap(model: Definition, order: Sequence[int] | None = None, resources: Resources = Resources()) -> IMap:
    """The network with the fewest arcs that follow `order`, by default a topological one, and the same distribution.

    A small model is worked in fractions. The result has floats, unless the model was loaded exactly.
    """
    network = model.as_network()
    everything = range(len(network.variables))
    network.require_discrete(everything, "building a network")
    if order is None:
        order = network.topological_order()
    if missing := sorted(set(everything).difference(order)):
        names = listing(network.variables[variable].name for variable in missing)
        raise InputError("order", f"the order leaves out {names}", "name every variable once")
    small = not network.has_arcs or (len(everything) < 100 and prod(network.variables.sizes) <= SMALL_JOINT)
    if small:
        network = in_fractions(network)
    has_zeros = not network.has_arcs or any(map(_has_zeros, network.cpds))
    whole_joint = has_zeros and small
    position = {variable: index for index, variable in enumerate(order)}
    steps = []
    for variable, (boundary, keeps_cpd) in zip(order, markov_boundaries(network.parents, order), strict=True):
        if keeps_cpd and not whole_joint:
            steps.append(_Step(variable, network.parents[variable], keeps_cpd, reads_cpd=True))
        else:
            candidates = order[: position[variable]] if whole_joint else sorted(boundary, key=position.__getitem__)
            steps.append(_Step(variable, candidates, keeps_cpd, reads_cpd=False))
    scopes = [(*step.candidates, step.variable) for step in steps if not step.reads_cpd]
    _require_room(network, scopes)

    parents, cpds = list(network.parents), list(network.cpds)
    minimal = whole_joint or not has_zeros
    solver = ExactSolver(network, resources)
    joints = _prefix_joints(solver, order) if whole_joint else _joints(solver, scopes)
    for step in steps:
        conditional = _conditional(network, step, joints)
        if conditional is None:
            minimal = False
            continue
        own = network.parents[step.variable] if network.has_arcs else ()
        chosen = conditional.markov_boundary(preferred=own)
        if not (step.keeps_cpd and network.has_arcs and set(chosen) == set(own)):
            parents[step.variable], cpds[step.variable] = tuple(chosen), Table(conditional.table(chosen))

    # The new arcs are not causes, so what `do` gave is not kept.
    checks = tuple(check for check in network.checks if not re.search(r"(?i)\bdo\s*\(", check.text))
    # Rows that another program rounded were scaled on reading, and our own format would refuse their text.
    texts = {} if network.typed.rounded else network.typed.cpts
    kept = {variable: node for variable, node in texts.items() if cpds[variable] is network.cpds[variable]}
    built = network.recast(Network, parents=parents, cpds=cpds, checks=checks, causal=False)
    built = with_typed(built, kept)
    if built.exact and not model.exact:
        built = _in_floats(built)
    note = "The distribution is kept. The model is too large to rule out that its zeros or gates allow fewer parents."
    return IMap(built, () if minimal else (note,))


def _in_floats(network: Network) -> Network:
    """A network of fractions in floats, unless one would underflow. Its text keeps the fractions that are short."""
    tables: list[Numbers] = [cpd.rows for cpd in network.cpds]
    if any(0 < p < LEAST_NORMAL for rows in tables for row in rows for p in row):
        return network

    def readable(row: Distribution) -> Distribution:
        return tuple(map(float, row)) if any(p.denominator > _LONGEST_DENOMINATOR for p in row) else row

    new = {v: [*map(readable, rows)] for v, rows in enumerate(tables) if v not in network.typed.cpts}
    return in_floats(network).replace(typed=retyped(network, new).typed)


def _has_zeros(cpd: Cpd) -> bool:
    """Whether the CPD has a 0 when it is written out as a table."""
    if isinstance(cpd, NoisyMax):
        return not all(cpd.leak) or not all(effect[cpd.ranking[0]] for _, effect in cpd.causes)
    return not all(map(all, cpd.rows))


def _require_room(network: Network, scopes: Sequence[tuple[int, ...]]) -> None:
    if entries := [prod(network.variables.sizes[variable] for variable in scope) for scope in scopes]:
        *earlier, worst = scopes[entries.index(max(entries))]
        remedy = f"`{network.variables[worst].name}` may depend on {len(earlier)} earlier variables; "
        remedy += "put causes before their effects" if network.has_arcs else "use fewer variables"
        require_comparable(sum(entries), "this order", remedy)


def _conditional(network: Network, step: _Step, joints: Iterator[Numbers]) -> Conditional | None:
    """A step's conditional, from its CPD or the next joint table; None for a compact CPD too large to write out."""
    variable, sizes = step.variable, network.variables.sizes
    is_wide = prod(sizes[parent] for parent in step.candidates) > _LARGEST_OPENED
    if step.reads_cpd and is_wide and not isinstance(network.cpds[variable], Table):
        return None
    weights = list(chain.from_iterable(network.table(variable))) if step.reads_cpd else next(joints)
    rows = in_rows(whole_numbers(weights) if network.exact else weights, sizes[variable])
    return Conditional(network.variables, variable, step.candidates, rows)


def _prefix_joints(solver: ExactSolver, order: Sequence[int]) -> Iterator[Numbers]:
    """In whole numbers, the joint distribution of the first variable, of the first two, and so on."""
    tables = [whole_numbers(solver.weights(tuple(order), NO_EVIDENCE))]
    for variable in reversed(order[1:]):
        tables.append(list(map(sum, in_rows(tables[-1], solver.network.variables.sizes[variable]))))
    return reversed(tables)


def _joints(solver: ExactSolver, scopes: Sequence[tuple[int, ...]]) -> Iterator[Numbers]:
    """The joint distribution over each scope: from an elimination for each, or from one for all if that is quicker.

    The gradient of the total probability by a factor of ones is the joint distribution over that factor's scope.
    """
    if len(scopes) >= _MANY_SCOPES:
        factors = solver.factors(NO_EVIDENCE, [variable for scope in scopes for variable in scope])
        count, planner = len(factors.factors), solver.engine.planner
        for scope in scopes:
            factors.add(scope, (1,) * prod(factors.sizes[variable] for variable in scope))
        problem = factors.problem()
        together = planner.seconds(planner.prepare(problem, Goal(passes=3, every_state=True)).cost)
        if together < len(scopes) * count * _FACTOR_SECONDS:
            return iter(solver.engine.derivatives(problem, range(count, count + len(scopes)))[1])
    return (solver.weights(scope, NO_EVIDENCE) for scope in scopes)
