"""Scenarios: applying one, and comparing the answers under several."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Self

from bayescli import limits
from bayescli.api.base import FilePath, Findings, finding_sources
from bayescli.api.listener import Listener
from bayescli.api.questions import PlainNumber
from bayescli.api.saving import SavingMethods, save_bytes
from bayescli.api.time import TimeMethods
from bayescli.api.tracking import TrackingMethods
from bayescli.errors import BayesError, InputError, LimitError, Source, listing, suggest
from bayescli.formats import files
from bayescli.model.names import Names
from bayescli.model.network import Diagram, Facts, WhatIf
from bayescli.tuples import NamedTuple
from bayescli.validation.validator import validate

if TYPE_CHECKING:
    from bayescli.render.charts import Sweep


class ScenarioComparison(NamedTuple):
    """For each query, its answer in each scenario."""

    answers: dict[str, dict[str, PlainNumber | bool]]
    sweep: Sweep | None = None

    def render(self, to: str = "svg") -> bytes:
        """A plot as svg, png or pdf: bars for scenarios, and a line for a sweep."""
        from bayescli.render.charts import plot_comparison

        return plot_comparison(self.answers, self.sweep, to)

    def save(self, path: FilePath) -> None:
        """Writes the plot, whole or not at all, in the form that the suffix stands for."""
        save_bytes(path, self.render, ("svg", "png", "pdf"))

    def __repr__(self) -> str:
        from bayescli.render.results import as_text, write_comparison

        return as_text(write_comparison, self.answers)


class HeldNotes(Listener):
    """Keeps the notes of a job's parts, for the job to give once or not at all."""

    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self.notes: dict[str, None] = {}  # a set, in order

    def note(self, text: str, warning: bool = False) -> None:
        self.notes[text] = None

    def progress(self, label: str, total: float | None) -> AbstractContextManager[Callable[[float], None]]:
        return self._listener.progress(label, total)


class ScenarioMethods(TimeMethods, TrackingMethods, SavingMethods):
    @property
    def scenarios(self) -> list[str]:
        """The names of the file's scenarios."""
        return [scenario.name for scenario in self.definition.scenarios]

    def scenario(self, name: str, *, parameters: Mapping[str, object] = {}) -> Self:
        """The model under one of its scenarios, whose evidence joins that of every call. `parameters` overrule it."""
        if (index := Names(self.scenarios).find(name)) is None:
            remedy = suggest(name, self.scenarios, "scenarios") if self.scenarios else "the file has no `scenarios`"
            raise InputError("unknown-scenario", f"there is no scenario `{name}`", remedy)
        scenario = self.definition.scenarios[index]
        overruled = {name: str(value) for name, value in parameters.items()}
        return self._under(scenario._replace(settings={**scenario.settings, **overruled}))

    def compare(
        self, queries: str | Sequence[str] = (), evidence: Findings = "", *, sweep: Mapping[str, Iterable[object]] = {}
    ) -> ScenarioComparison:
        """The answers to some queries, or to the file's `outputs`, in each scenario.

        `sweep` maps one parameter to some values, which then make the scenarios.
        """
        texts, sources = self._outputs(queries), finding_sources(evidence)
        if not texts:
            raise InputError("usage", "there is nothing to compare", 'add a query such as "P(A)", or `outputs`')
        scenarios = self._swept(sweep) if sweep else self.definition.scenarios
        self.require_effect(sweep, [*texts, *(source.text for source in sources)])
        if not scenarios:
            remedy = "add `scenarios` to the file, or make some with --sweep NAME=VALUE,VALUE"
            if not self.definition.applied.name:
                raise InputError("usage", "there are no scenarios to compare", remedy)
            scenarios = [WhatIf(self.definition.applied.name)]
        answers: dict[str, dict[str, PlainNumber | bool]] = {}
        settings, noted = [], defaultdict[str, list[str]](list)
        for scenario in scenarios:
            model = type(self)(self._under(scenario).definition, self._resources, held := HeldNotes(self._listener))
            settings.append(model.definition.parameters)
            with self._naming(scenario):
                for text in texts:
                    for label, value in model._labelled_answers(text, sources).items():
                        answers.setdefault(label, {})[scenario.name] = value
            for note in held.notes:
                noted[note].append(f"`{scenario.name}`")
        if uneven := [label for label, row in answers.items() if len(row) < len(scenarios)]:
            raise InputError("table", f"`{uneven[0]}` has no value in some scenarios", "ask for the other rows singly")
        for note, names in noted.items():
            self._listener.note(note if len(names) == len(scenarios) else f"Under {listing(names)}: {note}")
        if not sweep:
            return ScenarioComparison(answers)
        (name,) = scenarios[0].settings
        return ScenarioComparison(answers, (name, [float(parameters[name]) for parameters in settings]))

    def require_effect(self, parameters: Iterable[str], questions: Sequence[str] = ()) -> None:
        """Refuses a parameter that was set in vain, since neither the model nor these texts use it."""
        from bayescli.validation.typed import require_effect

        require_effect(self.definition, parameters, [*questions, *self.definition.applied.evidence])

    def _outputs(self, queries: str | Sequence[str]) -> list[str]:
        texts = [queries] if isinstance(queries, str) else queries or self.definition.outputs
        if not texts and isinstance(self.definition, Diagram):
            return ["MEU()"]
        return list(dict.fromkeys(text.strip() for text in texts))

    def _single_answer(self, query: str, evidence: Findings) -> PlainNumber | bool:
        if query not in (answers := self._labelled_answers(query, evidence)):
            remedy = 'write a query for each state, as in "P(A=x)" "P(A=y)"'
            raise InputError("table", f"`{query}` is a table, and an output is one number", remedy)
        return answers[query]

    def _labelled_answers(self, query: str, evidence: Findings) -> dict[str, PlainNumber | bool]:
        """A query's answer; or each row of its table, labelled with the query and the row's states."""
        result, answers = self.query(query, evidence), {}
        for key, value in result.items() if isinstance(result, dict) else [((), result)]:
            if isinstance(value, tuple):
                raise InputError("inexact", f"the facts leave `{query}` as a range", "ask for it with `bayes query`")
            states = key if isinstance(key, str) else ", ".join(key)
            answers[f"{query}: {states}" if states else query] = value
        return answers

    def _swept(self, sweep: Mapping[str, Iterable[object]]) -> Sequence[WhatIf]:
        (typed, values), *others = sweep.items()
        texts = list(dict.fromkeys(str(v).strip() for v in (values.split(",") if isinstance(values, str) else values)))
        if others or not texts or not all(texts) or any(".." in text or ":" in text for text in texts):
            raise InputError("usage", "a sweep is one parameter and each of its values", "write it like wear=1e-4,1e-3")
        if len(texts) > limits.SCENARIOS:
            raise LimitError("sweep-size", f"a sweep has a limit of {limits.SCENARIOS:,} values", "give fewer")
        names = list(self.definition.parameters)
        if (index := Names(names).find(typed)) is None:
            remedy = suggest(typed, names, "parameters")
            raise InputError("unknown-parameter", f"there is no parameter `{typed}` to sweep", remedy)
        return [WhatIf(f"{names[index]}={text}", {names[index]: text}) for text in texts]

    def _under(self, scenario: WhatIf) -> Self:
        """New parameters go through the validator, by way of the model's text, so a fitted model takes them too."""
        from bayescli.formats.yaml_writer import write

        old = new = self.definition
        if scenario.settings:
            with self._naming(scenario):
                source = Source(write(old.replace(scenarios=())), "the model.yaml")
                new = validate(files.read_draft(source), scenario.settings, old.exact)
            if not isinstance(old, Facts):  # a failed check is shown in the user's own file
                new = new.replace(source=old.source, checks=old.checks)
        applied = scenario._replace(evidence=old.applied.evidence + scenario.evidence)
        return self._derived(new.replace(scenarios=(), applied=applied))

    @contextmanager
    def _naming(self, scenario: WhatIf) -> Iterator[None]:
        """Says of an error in which scenario it arose. A fault in the model is shown at the scenario that made it."""
        try:
            yield
        except BayesError as error:
            for index, found in enumerate(error.diagnostics):
                if found.source and found.source.name:
                    start, end = scenario.span
                    found = found._replace(source=self.definition.source if end else None, start=start, end=end)
                error.diagnostics[index] = found._replace(message=f"under `{scenario.name}`, {found.message}")
            raise
