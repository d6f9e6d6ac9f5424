"""The report: everything about a model that is worth handing over, on one page."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from bayescli.api.base import FilePath, Findings, finding_sources
from bayescli.api.saving import save_bytes
from bayescli.api.scenarios import HeldNotes, ScenarioMethods
from bayescli.errors import InputError, LimitError
from bayescli.model.network import Diagram

if TYPE_CHECKING:
    from bayescli.analysis.sensitivity import Sensitivity
    from bayescli.render.report import Contents


class Report:
    """One self-contained page."""

    def __init__(self, contents: Contents, inputs: Sequence[str]) -> None:
        self._contents, self._inputs = contents, inputs

    @property
    def html(self) -> str:
        from bayescli.render.report import format_report

        return format_report(self._contents)

    def save(self, path: FilePath, *, force: bool = False) -> None:
        """Writes it, whole or not at all. A file that the model was made from is replaced only with `force`."""
        save_bytes(path, lambda _: self.html.encode(), ("html",), spared=() if force else self._inputs)


class ReportMethods(ScenarioMethods):
    def report(self, queries: str | Sequence[str] = (), evidence: Findings = "") -> Report:
        """A page with the best policy, some answers or the file's `outputs`, the scenarios, and what all rest on."""
        from bayescli.inference.checks import failed_checks
        from bayescli.render.report import Contents, Figure

        model = type(self)(self.definition, self._resources, HeldNotes(self._listener))  # the page says what they do
        definition, texts, sources = self.definition, self._outputs(queries), finding_sources(evidence)
        picture = model.draw(sources, tables=True).picture
        compared = model.compare(texts, sources).answers if texts and definition.scenarios else {}
        influences = {text: model._influences(text, sources) for text in texts}
        figures = [Figure(t, model._single_answer(t, sources), compared.get(t, {}), influences[t]) for t in texts]
        checks = {}
        for check in definition.checks:
            faults = failed_checks(definition.replace(checks=(check,)), self._resources)
            checks[check.text] = faults[0].message if faults else ""
        if any(checks.values()):
            self._warn_of(["Some of the model's checks fail, and the report says so."])
        contents = Contents(definition, picture, figures, checks)
        if isinstance(definition, Diagram):
            contents = contents._replace(
                plan=model.decide(sources),
                plans={name: model.scenario(name).decide(sources) for name in model.scenarios},
                robustness=influences.get("MEU()") or model._influences("MEU()", sources),
            )
        return Report(contents, self._inputs)

    def _influences(self, query: str, evidence: Findings) -> Sensitivity | str:
        """An output's sensitivity, or why it has none."""
        try:
            return self.sensitivity(query, evidence)
        except (InputError, LimitError) as error:
            return error.diagnostics[0].message
