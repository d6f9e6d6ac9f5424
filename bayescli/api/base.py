"""What every method of a model shares: its definition, its solver, and the reading of arguments."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Self, SupportsFloat, SupportsIndex

from bayescli.api.listener import DEFAULT_LISTENER, Listener
from bayescli.engine.pool import PlannerSettings, Resources
from bayescli.errors import InputError, Source, listing
from bayescli.formats import files
from bayescli.inference.answers import read_evidence, read_variables, solver_for, unobserved, with_jeffrey_weights
from bayescli.inference.exact import ExactSolver
from bayescli.inference.solver import Solver
from bayescli.language.words import format_name, format_state, quote
from bayescli.model.events import Is
from bayescli.model.network import Definition, Diagram, Partial
from bayescli.model.questions import NO_EVIDENCE, Evidence
from bayescli.tuples import NamedTuple

FilePath = str | os.PathLike[str]
# Text such as "~A, B=x"; a mapping from variables to values; the Path of a file of findings; or several texts.
Findings = str | Mapping[str, str | SupportsFloat | None] | os.PathLike[str] | Sequence[str | Source] | None
# Variables: a list of names, or one text with commas between them.
VariableNames = str | Iterable[str]


class VariableInfo(NamedTuple):
    """A variable of a model, with its parents by name. A continuous variable has no states."""

    name: str
    states: tuple[str, ...]
    parents: tuple[str, ...]
    continuous: bool
    description: str
    role: str = "chance"  # or "decision", or "utility"


class ModelBase:
    """A valid definition, with the resources that its jobs may use. It never changes."""

    def __init__(
        self,
        definition: Definition,
        resources: Resources = Resources(),
        listener: Listener = DEFAULT_LISTENER,
        inputs: Sequence[str] = (),
    ) -> None:
        self.definition = definition
        self._inputs = inputs  # the files that it was made from, which `save` does not replace unasked
        self._resources = resources._replace(progress=listener.progress)
        self._listener = listener

    def using(
        self,
        *,
        memory: int | str | None = None,
        jobs: int | None = None,
        cluster: str | None = None,
        listener: Listener | None = None,
    ) -> Self:
        """The same model, with these resources in place of its own."""
        resources = read_resources(memory, jobs, cluster)
        return type(self)(self.definition, resources, listener or self._listener, self._inputs)

    @cached_property
    def variables(self) -> Mapping[str, VariableInfo]:
        """The variables by name, in the file's order."""
        definition, described = self.definition, {}
        for variable, parents in zip(definition.variables, definition.parents, strict=True):
            # The chain rule's arcs, by which a joint table is stored, say nothing of the world.
            names = tuple(self._name(parent) for parent in parents) if definition.has_arcs else ()
            info = VariableInfo(
                variable.name, variable.states, names, variable.continuous, variable.description, variable.role
            )
            described[variable.name] = info
        return described

    def reaching(self, *texts: Findings | VariableNames, every_arc: bool = False) -> Self:
        """The model that has every variable named in these arguments: itself, or a dynamic network unrolled."""
        return self

    def require_no_evidence(self) -> Self:
        """Itself, for a job that takes no evidence. A scenario that has some is refused."""
        if self.definition.applied.evidence:
            message = f"the scenario `{self.definition.applied.name}` has evidence, and this job takes none"
            raise InputError("scenario", message, "choose a scenario that only sets parameters, or none")
        return self

    def _derived(self, definition: Definition, *inputs: str) -> Self:
        """A model of another definition, with the same resources. `inputs` are further files that went into it."""
        parameters = definition.parameters.keys()
        if lost := [each for each in definition.scenarios if not each.settings.keys() <= parameters]:
            names = listing(f"`{each.name}`" for each in lost)
            self._warn_of([f"scenarios were left out, since the tables no longer use what they set: {names}"])
            definition = definition.replace(scenarios=tuple(s for s in definition.scenarios if s not in lost))
        return type(self)(definition, self._resources, self._listener, [*self._inputs, *inputs])

    def _warn_of(self, notes: Iterable[str]) -> None:
        for note in notes:
            self._listener.note(note, warning=True)

    @cached_property
    def _solver(self) -> Solver:
        """The model's own solver, whose cached plans then serve every question."""
        return solver_for(self.definition, self._resources)

    @property
    def _exact_solver(self) -> ExactSolver:
        """For jobs that need one full distribution."""
        self.definition.as_network()
        assert isinstance(self._solver, ExactSolver)
        return self._solver

    def _solver_over(self, targets: Iterable[int], evidence: Evidence) -> ExactSolver:
        """For jobs that need only the posterior of some variables, and so perhaps not every table."""
        if isinstance(self.definition, Diagram):  # the decisions follow the best policies
            following = self._solver.following(evidence)
            note_ties(self._solver, self._listener)
            assert isinstance(following, ExactSolver)
            return following
        if not isinstance(self.definition, Partial):
            return self._exact_solver
        from bayescli.inference.partial import PartialSolver

        assert isinstance(self._solver, PartialSolver)
        solver = self._solver.over(targets, evidence)
        assert isinstance(solver, ExactSolver)
        return solver

    def _name(self, variable: int) -> str:
        return self.definition.variables[variable].name

    def _indices(self, names: VariableNames) -> tuple[int, ...]:
        if isinstance(names, str) and (variable := self.definition.variables.names.find(names)) is not None:
            return (variable,)
        return read_variables(self.definition, names_text(names))

    def _index(self, name: str, remedy: str = "ask about each in turn") -> int:
        variable, *others = self._indices(name)
        if others:
            raise InputError("usage", f"this takes one variable, and `{name}` names {len(others) + 1}", remedy)
        return variable

    def _over(self, names: VariableNames | None, evidence: Evidence) -> tuple[int, ...]:
        """The variables named; by default, all that the evidence does not fix."""
        return unobserved(self.definition, evidence) if names is None else self._indices(names)

    def _evidence(self, findings: Findings) -> Evidence:
        """The evidence that an argument gives, joined with that of the scenario in force."""
        if not self.definition.applied.evidence and (plain := _plain_findings(findings, self.definition)):
            return plain
        evidence = NO_EVIDENCE
        for source in [*map(Source, self.definition.applied.evidence), *finding_sources(findings)]:
            evidence = evidence.joined(read_evidence(self.definition, source))
        return with_jeffrey_weights(self.definition, evidence)


def _plain_findings(findings: Findings, definition: Definition) -> Evidence | None:
    """Evidence that needs no parser: none at all, or a dict of variables and states just as the model spells them."""
    if not isinstance(findings, dict):
        return NO_EVIDENCE if isinstance(findings, str) and not findings else None
    variables, observed = definition.variables, []
    for name, value in findings.items():
        index = variables.names.exact.get(name)
        if index is None or not isinstance(value, str):
            return None
        if (state := variables[index].domain.names.exact.get(value)) is None:
            return None
        observed.append(Is(index, frozenset((state,))))
    return Evidence(tuple(observed))


def note_ties(solver: Solver, listener: Listener) -> None:
    """Points out where a solver's last answer rests on a choice between options that are equally good."""
    if isinstance(solver.network, Diagram):
        from bayescli.analysis.decisions import ties_followed

        for note in ties_followed(solver):
            listener.note(note)


def names_text(names: VariableNames) -> str:
    return names if isinstance(names, str) else ", ".join(map(format_name, names))


def finding_sources(findings: Findings) -> list[Source]:
    """Evidence in any form as text, so that one parser reads it all."""
    if findings is None or isinstance(findings, str):
        return [Source(findings or "")]
    if isinstance(findings, os.PathLike):
        return [read_findings_file(os.fspath(findings))]
    if hasattr(findings, "items"):  # a mapping, or a row of a data frame
        observed = {str(name): value for name, value in findings.items() if not _is_missing(value)}
        pairs = ((format_name(name), _format_value(value)) for name, value in observed.items())
        return [Source(", ".join("=".join(map(_quote_if_letter, pair)) for pair in pairs))]
    if not isinstance(findings, list | tuple) or not all(isinstance(each, str | Source) for each in findings):
        raise TypeError(f'evidence is text such as "~A, B=x" or a mapping, not {type(findings).__name__}')
    return [Source(each) if isinstance(each, str) else each for each in findings]


def _quote_if_letter(word: str) -> str:
    """A single letter in quotes, so that a key or a value is never read as some variable's initial."""
    return quote(word) if len(word) == 1 and word.isalpha() else word


def _is_missing(value: object) -> bool:
    """Whether a value is None, NaN or pandas's NA, which are missing values as they are in a table of cases."""
    return not isinstance(value, str) and str(value) in ("None", "nan", "NaN", "<NA>")


def _format_value(value: object) -> str:
    """A data frame holds whole numbers as floats where some are missing, and 2.0 is then the state 2."""
    return format_state(value if isinstance(value, str) else str(value).removesuffix(".0"))


def read_findings_file(path: str) -> Source:
    """A file of findings, separated by commas or on lines of their own; or a UAI `.evid` file."""
    from bayescli.formats.uai import evidence_text

    source = files.read_source(path)
    if (text := evidence_text(source.text)) is not None:
        return Source(text)
    text = re.sub(r"(?m)^[ \t]*#.*", lambda comment: " " * len(comment[0]), source.text)
    # Adding to the ends of lines leaves every line and column where the file has it.
    return Source(re.sub(r"(?<=[^\s,(:{^&])(?=[ \t]*\n\s*[^\s,)}^&])", ",", text), source.name)


def require_whole(least: int, **keywords: object) -> None:
    """Refuses a keyword that is given, and is not a whole number from `least` up."""
    for name, value in keywords.items():
        if value is not None and (not isinstance(value, SupportsIndex) or int(value) < least):
            raise InputError("usage", f"{name} cannot be {value!r}", f"write a whole number from {least} up")


def read_resources(memory: int | str | None, jobs: int | None, cluster: str | None) -> Resources:
    require_whole(1, jobs=jobs)
    # In a notebook numpy is mostly loaded already, and then the planner need not put off its import.
    planning = PlannerSettings(numpy_import_seconds=0) if "numpy" in sys.modules else PlannerSettings()
    return Resources(None if memory is None else read_size(str(memory)), jobs, cluster, planning=planning)


def read_size(text: str) -> int:
    """A size such as 500MB, in bytes."""
    if found := re.fullmatch(r"(?i)\s*(\d{1,20}\.?\d*)\s*(?:([kmgt])i?)?b?\s*", text):
        power = " kmgt".index((found[2] or " ").lower())
        if (size := int(float(found[1]) * 1024**power)) >= 1:
            return size
    raise InputError("usage", f"`{text}` is not a size of memory", "write a size such as 500MB or 4GB")
