"""What a picture of a model shows, whatever it is drawn in: nodes with their posteriors, and arcs."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from itertools import repeat

from bayescli import graph
from bayescli.errors import LimitError, printable
from bayescli.inference.decisions import Amount
from bayescli.inference.partial import PartialSolver
from bayescli.inference.solver import Solver
from bayescli.model.dynamic import Timeline
from bayescli.model.network import Definition, Joint, Network, Partial
from bayescli.model.questions import Evidence, format_evidence
from bayescli.model.transforms import intervene
from bayescli.model.variables import Position, Variable
from bayescli.numeric import Number, Numbers, format_number, total, widen
from bayescli.render.cpd_cells import cpd_cells
from bayescli.tuples import NamedTuple


class Belief(NamedTuple):
    """A state and its probability; or `mean`, `sd` or `value` and a number, which gets no bar."""

    label: str
    text: str
    probability: float | None = None


class Node(NamedTuple):
    name: str
    description: str
    mark: str  # "observed", "set" by an intervention, in "evidence" that leaves it uncertain, or ""
    beliefs: Sequence[Belief]
    step: int | None = None  # in a dynamic network, where a static variable has -1
    role: str = ""  # in an influence diagram: "chance", "decision" or "utility"
    table: Sequence[Sequence[str]] = ()  # its CPD, headings first
    position: Position | None = None


class Arc(NamedTuple):
    """`kind` is "plain", "cut" by an intervention, or "indirect": a path through variables that are not shown."""

    parent: int
    child: int
    kind: str = "plain"


class Picture(NamedTuple):
    """Nodes come after their parents, and arcs refer to them by index."""

    title: str
    given: str
    nodes: Sequence[Node]
    arcs: Sequence[Arc]
    notes: tuple[str, ...] = ()
    direction: str | None = None  # in which the arcs run, such as "LR"; by default, positions decide or it is "TB"

    def columns(self) -> list[list[int]]:
        """The nodes of each step, from left to right. There are none unless the network is dynamic."""
        by_step: dict[int, list[int]] = {}
        for index, node in enumerate(self.nodes):
            if node.step is not None:
                by_step.setdefault(node.step, []).append(index)
        return [by_step[step] for step in sorted(by_step)]


def picture(
    model: Definition, shown: Sequence[int], evidence: Evidence, solver: Solver | None = None, tables: bool = False
) -> Picture:
    """The picture of some of a model's variables. With a solver it has their posteriors, where those can be had."""
    variables, fixed = model.variables, evidence.fixed()
    measured = {variable for variable in fixed if variables[variable].continuous}
    notes = []
    if not model.has_arcs:
        hint = "; `bayes build` makes a network of it" if isinstance(model, Joint) else ""
        notes.append(f"This file has no arcs to draw, which does not make its variables independent{hint}.")
    posteriors: dict[int, Numbers] = {}
    if solver:
        asked = [variable for variable in shown if variable not in measured]
        if isinstance(solver, PartialSolver):
            asked = solver.answerable(asked, evidence)
            notes.append("The beliefs that need a missing table are left out.")
        try:
            posteriors = dict(zip(asked, solver.marginals(asked, evidence), strict=True))
        except LimitError as error:
            notes.append(f"The beliefs are left out: {error.diagnostics[0].message}.")

    marks = dict.fromkeys(evidence.variables(), "evidence") | dict.fromkeys(fixed, "observed")
    marks |= {action.variable: "set" for action in evidence.actions}
    parents: graph.Graph = model.parents if model.has_arcs else [()] * len(variables)
    wanted = set(shown)
    order = [variable for variable in graph.topological_sort(parents)[0] if variable in wanted]
    steps = variables.positions() if isinstance(variables, Timeline) else {}
    nodes = []
    for index, cells in zip(order, _tables(model, order) if tables and model.has_arcs else repeat(()), strict=False):
        variable = variables[index]
        value = [Belief("value", format_number(fixed[index], 6))] if index in measured else []
        texts = printable(variable.name), printable(variable.description.strip()), marks.get(index, "")
        role = "" if variables.all_chance else variable.role
        beliefs = value or _beliefs(variable, posteriors.get(index, ()))
        nodes.append(Node(*texts, beliefs, steps.get(index), role, cells, variable.position))
    mutilated = intervene(model, evidence)[0].parents if evidence.actions else parents
    given = printable(format_evidence(evidence, variables))
    return Picture(printable(model.name), given, nodes, _arcs(parents, mutilated, order), tuple(notes))


def _tables(model: Definition, shown: Sequence[int]) -> list[list[list[str]]]:
    """The cells of each variable's CPD. There are none for a decision, or where the file gives none."""
    completed = model.completed() if isinstance(model, Partial) else model
    network = completed if isinstance(completed, Network) else completed.as_network()
    lacking = {*model.variables.with_role("decision"), *(model.missing if isinstance(model, Partial) else ())}
    return [[] if variable in lacking else cpd_cells(network, variable) for variable in shown]


def _beliefs(variable: Variable, posterior: Numbers) -> list[Belief]:
    """A belief in each state; or the mean of a utility, and the mean and deviation of a continuous variable."""
    if not posterior:
        return []
    if variable.role == "utility":
        terms = [Fraction(state) * Fraction(p) for state, p in zip(variable.states, posterior, strict=False)]
        mean = Amount(float(sum(t for t in terms if t > 0)), -float(sum(t for t in terms if t < 0))).net
        return [Belief("mean", format_number(mean, 6))]
    if variable.continuous:
        return [Belief(label, format_number(x, 4)) for label, x in zip(("mean", "sd"), posterior, strict=True)]
    rest = total(sorted(posterior)[:-1])  # only the likeliest state can be near enough to 1 for this to be shown
    return [_belief(state, p, rest if p > 0.5 else 1.0) for state, p in zip(variable.states, posterior, strict=True)]


def _belief(state: str, probability: Number, rest: Number) -> Belief:
    """A state's percentage; or if that is rare, or the `rest` of the states are, the probability to two digits."""
    if not probability or not rest:
        text, length = f"{float(probability):.0%}", float(probability)
    elif probability < 0.001:
        text, length = _rare(probability), 0.001
    elif probability > 0.999:
        text, length = f"1 - {_rare(rest)}", 0.999
    else:
        text, length = f"{float(probability):.1%}", float(probability)
    return Belief(printable(state), text, length)


def _rare(probability: Number) -> str:
    return f"{widen(probability):.1e}".replace(".0e", "e")


def _arcs(parents: graph.Graph, mutilated: graph.Graph, shown: Sequence[int]) -> list[Arc]:
    """The arcs among the variables that are shown. `mutilated` has the parents that remain after interventions."""
    indices = {variable: index for index, variable in enumerate(shown)}
    through_hidden = [() if variable in indices else own for variable, own in enumerate(mutilated)]
    arcs = []
    for child, index in indices.items():
        direct = [parent for parent in parents[child] if parent in indices]
        arcs += [Arc(indices[parent], index, "plain" if mutilated[child] else "cut") for parent in direct]
        further = graph.ancestors(through_hidden, mutilated[child]).difference(direct)
        arcs += [Arc(indices[parent], index, "indirect") for parent in sorted(further) if parent in indices]
    return arcs
