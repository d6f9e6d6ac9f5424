"""`Model`, and the ways to get one: from a file, from a mapping, or from cases alone."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, TypedDict, Unpack

from bayescli.api.base import FilePath, VariableNames
from bayescli.api.cases import CaseSource, fit_options, read_options
from bayescli.api.listener import DEFAULT_LISTENER, Listener
from bayescli.api.report import ReportMethods
from bayescli.errors import Diagnostic, InvalidNetworkError, Source, counted
from bayescli.formats import files
from bayescli.model.network import Facts, Structure
from bayescli.validation import validator

if TYPE_CHECKING:
    from bayescli.api.cases import ReadKeywords


class ResourceKeywords(TypedDict, total=False):
    """The keywords of `Model.using`."""

    memory: int | str | None
    jobs: int | None
    cluster: str | None
    listener: Listener


class Model(ReportMethods):
    """A network, a joint table, a set of facts or a bare structure, with a method for each command.

    It never changes: `fit` and `build` return new models. It keeps its plans, so load it once and ask many times.
    """

    # What `learn` found: the cross-validated scores of its target, and each arc's share of the bootstrap's resamples.
    held_out: Mapping[str, float] = {}
    arc_strengths: Mapping[tuple[str, str], float] = {}

    def __repr__(self) -> str:
        return f"<Model: {self.definition.kind}, {counted(len(self.definition.variables), 'variable')}>"


def load(
    path: FilePath,
    *,
    parameters: Mapping[str, object] = {},
    exact: bool = False,
    scenario: str | None = None,
    steps: int | None = None,
    **resources: Unpack[ResourceKeywords],
) -> Model:
    """Reads and validates a network file in any format. `parameters` overrides its own; `steps` unrolls it."""
    return adapted(_consistent(open_model(path, parameters, exact).using(**resources)), scenario, parameters, steps)


def open_model(
    path: FilePath, parameters: Mapping[str, object], exact: bool, listener: Listener = DEFAULT_LISTENER
) -> Model:
    """The same, but facts are not tested against each other until a call needs them. `convert` never does."""
    definition = files.load(os.fspath(path), _as_text(parameters), exact)
    listener.problems(definition.warnings)
    return Model(definition, listener=listener, inputs=[os.path.abspath(path)])


def adapted(model: Model, scenario: str | None, parameters: Mapping[str, object], steps: int | None) -> Model:
    """The model under a scenario, which the parameters overrule, and unrolled."""
    if scenario is not None:
        model = model.scenario(scenario, parameters=parameters)
    return model if steps is None else model.unroll(steps)


def _consistent(model: Model) -> Model:
    """Refuses facts that contradict each other, as making their solver does."""
    if isinstance(model.definition, Facts):
        model.inquiry()
    return model


def from_dict(mapping: Mapping[str, object], *, parameters: Mapping[str, object] = {}, exact: bool = False) -> Model:
    """A model from a mapping with the keys of a YAML file. It is validated as a file is."""
    from bayescli.formats.mapping import read

    definition = validator.validate(read(mapping), _as_text(parameters), exact)
    DEFAULT_LISTENER.problems(definition.warnings)
    return _consistent(Model(definition))


def from_source(source: Source | None) -> Model:
    """A model from the text of a file, with no word of its warnings; or from None, the model with no variables."""
    return Model(validator.no_model() if source is None else validator.validate(files.read_draft(source)))


def naive_bayes(
    cases: CaseSource,
    target: str,
    *,
    prior: float | None = None,
    over: VariableNames | None = None,
    rounds: int = 500,
    tolerance: float = 1e-8,
    seed: int | None = None,
    weight: str | None = None,
    memory: int | str | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    listener: Listener = DEFAULT_LISTENER,
    **reading: Unpack[ReadKeywords],
) -> Model:
    """A naive Bayes classifier of the column `target`, by the columns in `over` or by all the others."""
    from bayescli.learning.naive_bayes import fit_naive_bayes

    empty = from_source(None).using(memory=memory, jobs=jobs, cluster=cluster, listener=listener)
    options, layout = fit_options(prior, over, rounds, tolerance, seed), read_options(reading, weight)
    return empty._fitted(fit_naive_bayes(cases, target, options, layout, empty._resources, listener.note), cases)


def validation(
    path: FilePath, parameters: Mapping[str, object], scenario: str | None, **resources: Unpack[ResourceKeywords]
) -> tuple[list[Diagnostic], int]:
    """Holds a file to the schema and the validator, looks for likely slips, and runs its checks.

    Returns the problems, and the number of checks that were run.
    """
    from bayescli.inference.checks import failed_checks
    from bayescli.validation.slips import slips

    try:
        definition = files.load(os.fspath(path), _as_text(parameters), thorough=True)
        model = Model(definition).using(**resources)
        model.require_effect(parameters)
        warnings = [*definition.warnings, *slips(definition, with_settings=bool(parameters))]
        for name in model.scenarios:  # each must leave the model valid
            model.scenario(name)
        if scenario is not None:
            definition = model.scenario(scenario, parameters=parameters).require_no_evidence().definition
        checks_run = 0 if isinstance(definition, Structure) else len(definition.checks)
        return [*warnings, *failed_checks(definition, model._resources)], checks_run
    except InvalidNetworkError as error:
        return error.diagnostics, 0


def validate(
    path: FilePath,
    *,
    parameters: Mapping[str, object] = {},
    scenario: str | None = None,
    **resources: Unpack[ResourceKeywords],
) -> list[Diagnostic]:
    """Every error, likely slip and failed check in a file. A sound file has none."""
    problems, _ = validation(path, parameters, scenario, **resources)
    return [problem.for_python() for problem in problems]


def _as_text(parameters: Mapping[str, object]) -> dict[str, str]:
    return {name: str(value) for name, value in parameters.items()}
