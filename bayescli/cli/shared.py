"""The values of the options that commands share, and the model and the output that they name."""

from __future__ import annotations

import io
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any, BinaryIO, Self

from bayescli.cli.messages import PRINTER
from bayescli.errors import Source
from bayescli.tuples import NamedTuple

if TYPE_CHECKING:
    from bayescli.api.model import Model, ResourceKeywords
    from bayescli.api.questions import QuestionMethods
    from bayescli.render.output import Output


class Shared(NamedTuple):
    """An option that a command lacks has its default."""

    inputs: Sequence[str] = ()  # every path that the command reads
    models: dict[tuple[object, ...], Model] | None = None  # that the shell keeps, by all that went into making each
    path: str = ""
    evidence: Sequence[Source] = ()
    settings: Mapping[str, str] = {}
    scenario: str | None = None
    exact: bool = False
    steps: int | None = None
    memory: str | None = None
    jobs: int | None = None
    cluster: str | None = None
    format: str | None = None
    output: str | None = None  # None for standard output
    force: bool = False

    def with_options(self, evidence: Iterable[str] = (), settings: Mapping[str, str] = {}, **others: Any) -> Self:
        """Evidence and settings add to its own, and other options replace them."""
        sources = [*self.evidence, *map(evidence_source, evidence)]
        return self._replace(evidence=sources, settings={**self.settings, **settings}, **others)

    @property
    def resources(self) -> ResourceKeywords:
        return {"memory": self.memory, "jobs": self.jobs, "cluster": self.cluster, "listener": PRINTER}

    def load(self, questions: Sequence[str] | None = ()) -> Model:
        """The model. A --set that cannot matter to the questions is refused, unless they are not all known yet."""
        from bayescli.api.model import adapted, open_model

        models = {} if self.models is None else self.models
        file = self.path, *self.settings.items(), self.exact
        if file not in models:
            models[file] = open_model(self.path, self.settings, self.exact, PRINTER)
        key = *file, self.memory, self.jobs, self.cluster, self.scenario, self.steps
        if key not in models:
            models[key] = adapted(models[file].using(**self.resources), self.scenario, self.settings, self.steps)
        if self.settings and questions is not None and self.models is None:
            models[key].require_effect(self.settings, [*questions, *(source.text for source in self.evidence)])
        return models[key]

    def load_for_questions(self, questions: Sequence[str] | None = ()) -> QuestionMethods:
        """The same, but a plain network comes without `Model`'s other jobs, which a small query has no time to load."""
        from bayescli.api.questions import QuestionMethods
        from bayescli.formats import files
        from bayescli.model.network import Facts, Network

        if self.models is not None or self.settings or self.scenario is not None or self.steps is not None:
            return self.load(questions)
        definition = files.load(self.path, exact=self.exact)
        PRINTER.problems(definition.warnings)
        if isinstance(definition, Network | Facts):
            return QuestionMethods(definition).using(**self.resources)
        from bayescli.api.model import Model

        return Model(definition).using(**self.resources)

    @property
    def to_terminal(self) -> bool:
        return self.output is None and sys.stdout.isatty()

    def open_bytes(self) -> AbstractContextManager[BinaryIO]:
        """Standard output, or a file that appears if the block ends well."""
        if self.output is None:
            return nullcontext(sys.stdout.buffer)
        from bayescli.formats.destination import open_file

        return open_file(self.output)

    @contextmanager
    def open_output(self, usual: str = "tsv") -> Iterator[Output]:
        """The same, for results. Without --format they are text on a terminal, and `usual` elsewhere."""
        from bayescli.render.output import Output

        format = self.format or ("text" if self.to_terminal else usual)
        if self.output is None:
            yield Output(sys.stdout, format, self.exact)
            return
        with self.open_bytes() as file, io.TextIOWrapper(file, encoding="utf-8", newline="") as text:
            yield Output(text, format, self.exact)

    def write_bytes(self, content: bytes) -> None:
        with self.open_bytes() as file:
            file.write(content)

    def write_model(self, model: Model) -> None:
        self.write_bytes(model.convert(self.format or "yaml").encode())


def evidence_source(text: str) -> Source:
    from bayescli.api.base import read_findings_file

    return read_findings_file(text[1:]) if text.startswith("@") else Source(text)
