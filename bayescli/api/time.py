"""Dynamic networks: unrolling one, and what the other methods make of it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import partial
from math import inf, isclose
from os import PathLike
from typing import TYPE_CHECKING, Self

from bayescli.api.base import Findings, VariableNames, finding_sources, require_whole
from bayescli.api.cases import CaseMethods, CaseStream
from bayescli.api.questions import Inquiry, QuestionMethods
from bayescli.api.structure import StructureMethods
from bayescli.errors import ImpossibleEvidenceError, InputError
from bayescli.inference.answers import Answer
from bayescli.inference.solver import Estimate, JointTable
from bayescli.language.words import steps_named
from bayescli.model.dynamic import Dynamic, unroll
from bayescli.model.questions import Evidence

if TYPE_CHECKING:
    import pyarrow as pa

    from bayescli.analysis.changes import Change
    from bayescli.analysis.independence import Blanket


def _texts(*arguments: Findings | VariableNames) -> list[str]:
    """Queries, names and evidence in any form, as text."""
    texts = []
    for each in arguments:
        if isinstance(each, str | Sequence | PathLike) or hasattr(each, "items"):
            texts += [source.text for source in finding_sources(each)]  # type: ignore[arg-type]
        elif isinstance(each, Collection):  # an iterator is left unread, since it can be read only once
            texts += map(str, each)
    return texts


def _last_step(*arguments: Findings | VariableNames) -> int:
    """The last step that they name, or 0. The long run is left for the reader of names to refuse."""
    return int(max((step for text in _texts(*arguments) for step in steps_named(text) if step < inf), default=0))


class _InquiryInTime(Inquiry):
    """It has the solver and the evidence of its latest query, since each needs its own steps."""

    def __init__(self, model: TimeMethods, template: Dynamic, evidence: Findings, ask: Callable[..., Inquiry]) -> None:
        self._model, self._template, self._ask = model, template, ask
        self._sources = finding_sources(evidence)
        self._phases("")

    def _phases(self, query: str) -> list[Inquiry]:
        from bayescli.inference.steps import networks_for

        texts = _texts(query, self._sources, self._template.applied.evidence)
        networks = networks_for(self._template, texts, self._model._resources)
        phases = [self._ask(self._model._derived(network), self._sources) for network in networks]
        self.solver, self.evidence = phases[0].solver, phases[0].evidence
        return phases

    def answer(self, query: str) -> Answer:
        """The long run of a periodic chain has an answer only if that is the same in every phase."""
        phases, answers = self._phases(query), []
        for phase in phases:
            try:
                answers.append(phase.answer(query))
            except ImpossibleEvidenceError:
                if phase is phases[-1] and not answers:
                    raise
        first, *others = answers
        if others and isinstance(first, JointTable):
            first = first._replace(rows=list(first.rows))
        if len(answers) < len(phases) or not all(_agree(first, other) for other in others):
            from bayescli.inference.long_run import no_long_run

            raise no_long_run(f"the answer goes round a cycle of {len(phases)} steps for ever")
        return first


def _agree(first: Answer, second: Answer) -> bool:
    """Whether two answers differ by no more than rounding, or than their errors if they are estimates."""
    if isinstance(first, JointTable) and isinstance(second, JointTable):
        return all(_agree(one, other) for (_, one), (_, other) in zip(first.rows, second.rows, strict=True))
    if isinstance(first, Estimate) and isinstance(second, Estimate):
        return abs(float(first.value) - float(second.value)) <= 5 * (float(first.error) + float(second.error))
    return not isinstance(first, tuple) and not isinstance(second, tuple) and isclose(first, second, rel_tol=1e-11)


class TimeMethods(QuestionMethods, StructureMethods, CaseMethods):
    def unroll(self, steps: int) -> Self:
        """The plain network of steps 0 to `steps` - 1 of a dynamic one, with variables named like `Rain[2]`."""
        from bayescli.model.dynamic_text import with_text

        require_whole(1, steps=steps)
        return self._derived(with_text(unroll(self._template(), int(steps))))

    def reaching(self, *texts: Findings | VariableNames, every_arc: bool = False) -> Self:
        """A dynamic network unrolled to the last step that some questions, names or evidence name; or else itself.

        With `every_arc`, it also has enough steps for the longest lag.
        """
        if not isinstance(template := self.definition, Dynamic):
            return self
        named = _texts(*texts, template.applied.evidence)
        if not (every_arc or any(named)):
            template.as_network()
        return self.unroll(max(_last_step(named), template.depth if every_arc else 0) + 1)

    def _template(self) -> Dynamic:
        if not isinstance(self.definition, Dynamic):
            remedy = "leave out --steps, or give the file an arc from the past, such as `Rain[t-1] -> Rain`"
            raise InputError("usage", "this model is not dynamic, so it has no steps", remedy)
        return self.definition

    def inquiry(self, evidence: Findings = "", *, samples: int | None = None, seed: int | None = None) -> Inquiry:
        """What `query` asks through: for a stream of queries, or a table too long to hold."""
        ask = partial(QuestionMethods.inquiry, samples=samples, seed=seed)
        if isinstance(self.definition, Dynamic):
            return _InquiryInTime(self, self.definition, evidence, ask)
        return ask(self, evidence)

    def blanket(self, variable: str) -> Blanket:
        """The Markov blanket of a variable. In time it reaches the later steps, which for a static one never end."""
        self.require_no_evidence()
        if not isinstance(self.definition, Dynamic):
            return super().blanket(variable)
        if not steps_named(variable):
            self.definition.as_network()
        return self.unroll(_last_step(variable) + self.definition.depth + 1).blanket(variable)

    def _evidence(self, findings: Findings) -> Evidence:
        """Findings name steps, so a dynamic network that has not been unrolled is refused before they are read."""
        if isinstance(self.definition, Dynamic):
            self.definition.as_network()
        return super()._evidence(findings)

    def diff(self, new: StructureMethods, evidence: Findings = "") -> list[Change]:
        """What changed from this model to the new one, and which marginals and checks moved."""
        templates = [side.definition for side in (self, new) if isinstance(side.definition, Dynamic)]
        if not templates:
            return super().diff(new, evidence)
        from bayescli.analysis.dynamic import template_changes

        changes = template_changes(self.definition, new.definition)
        if len(templates) == 2:
            last = _last_step(evidence, *(template.applied.evidence for template in templates))
            steps = max(last, *(template.depth for template in templates)) + 1
            before, after = (self._derived(unroll(template, steps)) for template in templates)
            changes += [change for change in before.diff(after, evidence) if change.kind == "marginal"]
        return changes

    def sample(
        self,
        n: int | None = None,
        evidence: Findings = "",
        *,
        steps: int | None = None,
        over: VariableNames | None = None,
        seed: int | None = None,
    ) -> pa.Table:
        """`n` independent cases from the posterior.

        With `steps`, a series from a dynamic network, with a row for each step; or `n`, numbered in a first column.
        """
        if steps is None:
            if n is None:
                raise InputError("usage", "say how many cases to draw", "give n, or for a dynamic network steps")
            return super().sample(n, evidence, over=over, seed=seed)
        return self.series_stream(steps, n, evidence, over=over, seed=seed).to_arrow()

    def series_stream(
        self,
        steps: int,
        n: int | None = None,
        evidence: Findings = "",
        *,
        over: VariableNames | None = None,
        seed: int | None = None,
        format: str = "parquet",
    ) -> CaseStream:
        """The same in pieces, as `sample_stream` gives them."""
        from bayescli.data.writing import render
        from bayescli.inference.sampling.series import SERIES, sample_series, steps_to_unroll

        require_whole(1, steps=steps)
        require_whole(0, n=n, seed=seed)
        template = self._template()
        last = _last_step(evidence, template.applied.evidence)
        start = unroll(template, steps_to_unroll(template, steps, n or 1, last)).as_network()
        shown = range(len(template.variables)) if over is None else self._indices(over)
        tables = sample_series(start, steps, n, shown, self._derived(start)._evidence(evidence), seed, self._resources)
        names = [*([] if n is None else [SERIES]), *map(self._name, shown)]
        return CaseStream(names, map(partial(render, format), tables))
