"""Compares two versions of a model: what changed in it, and which of its answers moved."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from decimal import Decimal

from bayescli.analysis import entries
from bayescli.analysis.alignment import Change, Version, align
from bayescli.analysis.changes import checks_of, model_changes
from bayescli.engine.pool import Resources
from bayescli.errors import ImpossibleEvidenceError, InputError, LimitError
from bayescli.inference.answers import operand_values, solver_for, unobserved
from bayescli.inference.partial import PartialSolver
from bayescli.inference.solver import Solver
from bayescli.language import syntax
from bayescli.language.arithmetic import compare
from bayescli.language.parser import parse_query
from bayescli.language.words import format_name
from bayescli.model.events import TRUE
from bayescli.model.network import Definition, Diagram, Network, Partial, Structure
from bayescli.model.questions import NO_EVIDENCE, Evidence, Question, format_evidence
from bayescli.numeric import Number, Numbers, format_number, widen
from bayescli.tuples import NamedTuple

_ROUNDING = Decimal("1e-10")  # an answer that moves by a smaller share has not moved


class Diff(NamedTuple):
    """What changed in a model, and then which of its marginals and checks moved."""

    changes: list[Change]
    notes: tuple[str, ...] = ()


def diff(
    old: Definition,
    new: Definition,
    evidences: Sequence[Evidence] = (NO_EVIDENCE, NO_EVIDENCE),
    resources: Resources = Resources(),
) -> Diff:
    """The differences in meaning between two models. `evidences` has the same evidence, bound to each of them."""
    versions = align(*(side.completed() if isinstance(side, Partial) else side for side in (old, new)))
    changes = list(model_changes(*versions))
    if not changes or Structure in (type(old), type(new)):
        return Diff(changes)
    _require_same_variables(versions, evidences)
    solvers, notes = (solver_for(old, resources), solver_for(new, resources)), []
    for answers, moved in (
        ("marginals", _moved_marginals(versions, solvers, evidences)),
        ("expected utilities", _moved_utility(solvers, evidences)),
        ("checks", _moved_checks(*solvers)),
    ):
        try:
            changes += list(moved)
        except (LimitError, ImpossibleEvidenceError) as error:  # what changed in the model is still worth showing
            notes.append(f"The {answers} were not compared: {error.diagnostics[0].message}.")
    return Diff(changes, tuple(notes))


def _require_same_variables(versions: Sequence[Version], evidences: Sequence[Evidence]) -> None:
    """Refuses evidence in which an initial or a bare state means one variable before, and another after."""
    before, after = (
        [version.indices[v] for v in (*evidence.variables(), *evidence.fixed())]
        for version, evidence in zip(versions, evidences, strict=True)
    )
    if set(before) != set(after):
        message = "the evidence is about different variables in the two models"
        raise InputError("ambiguous", message, "write the names in full, and use only variables that both have")


def _moved_marginals(
    versions: Sequence[Version], solvers: Sequence[Solver], evidences: Sequence[Evidence]
) -> Iterator[Change]:
    """The largest move first; means and deviations, which are on scales of their own, come last."""
    if not all(isinstance(version.network, Network) for version in versions):
        return
    before, after = map(_marginals, versions, solvers, evidences)
    given = format_evidence(evidences[1], versions[1].network.variables)
    moves = []
    for index in sorted(before.keys() & after.keys()):
        variable, old, new = versions[1].shared[index], before[index], after[index]
        if variable.continuous:
            condition = f" | {given}" if given else ""
            names = dict(enumerate(f"{moment}({format_name(variable.name)}{condition})" for moment in ("E", "SD")))
            scale = new[1]  # a mean near 0 is known only as well as the spread allows
        else:
            names = dict(zip(entries.listed_states(variable), entries.entry_names(variable, [given]), strict=True))
            scale = 0
        for part, name in names.items():
            if _moved(old[part], new[part], scale):
                # Moves that differ only by rounding tie, and keep the file's order.
                size = Decimal(format_number(abs(widen(old[part]) - widen(new[part])), 9))
                moves.append(((variable.continuous, -size), Change("marginal", name, old[part], new[part])))
    yield from (change for _, change in sorted(moves, key=lambda move: move[0]))


def _moved_utility(solvers: Sequence[Solver], evidences: Sequence[Evidence]) -> Iterator[Change]:
    """The maximum expected utility, if it moved."""
    if all(isinstance(solver.network, Diagram) for solver in solvers):
        before, after = (s.value(Question("MEU", (), TRUE, given)) for s, given in zip(solvers, evidences, strict=True))
        assert isinstance(before, Number) and isinstance(after, Number)
        if _moved(before, after):
            yield Change("result", f"MEU({format_evidence(evidences[1], solvers[1].network.variables)})", before, after)


def _marginals(version: Version, solver: Solver, evidence: Evidence) -> dict[int, Numbers]:
    """The posterior of each unobserved variable, by the shared numbering of variables and states."""
    asked = [v for v in unobserved(version.network, evidence) if version.network.variables[v].role != "utility"]
    if isinstance(solver, PartialSolver):
        asked = solver.answerable(asked, evidence)
    found: dict[int, Numbers] = {}
    for variable, values in zip(asked, solver.marginals(asked, evidence), strict=True):
        discrete = version.network.variables[variable].states
        found[version.indices[variable]] = version.outcome(variable, tuple(values)) if discrete else values
    return found


def _moved(old: Number, new: Number, scale: Number = 0) -> bool:
    """Whether two answers differ by more than rounding, beside the larger of them or beside `scale`."""
    return old != new and abs(widen(old) - widen(new)) > _ROUNDING * max(abs(widen(x)) for x in (old, new, scale))


def _moved_checks(old: Solver, new: Solver) -> Iterator[Change]:
    """The checks of either version whose outcome, or whose numbers, are not the same in both."""
    for text in (checks_of(old.network) | checks_of(new.network)).values():
        (before, first), (after, second) = _check(old, text), _check(new, text)
        if before != after or any(map(_moved, first, second)):
            yield Change("result", text, _format_check(before, first), _format_check(after, second))


def _check(solver: Solver, text: str) -> tuple[str, Numbers]:
    """A check's verdict, and the values of those of its sides that are computed."""
    query = parse_query(text)
    assert isinstance(query, syntax.Comparison)
    try:
        values = operand_values(solver, query.operands, NO_EVIDENCE, in_file=True)
    except (InputError, ImpossibleEvidenceError):
        return "has no answer", []
    computed = [value for side, value in zip(query.operands, values, strict=True) if "(" in text[side.start : side.end]]
    return "holds" if compare(query, values) else "fails", computed


def _format_check(verdict: str, values: Numbers) -> str:
    return f"{verdict} ({', '.join(format_number(value, 9) for value in values)})" if values else verdict
