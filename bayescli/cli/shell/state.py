"""What the shell keeps between commands: the loaded model, the evidence and the parameters that were set."""

from __future__ import annotations

import os
import re
import stat
from contextlib import suppress

from bayescli.api.model import Model
from bayescli.cli.messages import note
from bayescli.cli.shared import Shared
from bayescli.cli.shell.words import parts
from bayescli.errors import BayesError, InputError, LimitError, Source, listing, suggest
from bayescli.inference.answers import read_evidence
from bayescli.language.parser import parse_names
from bayescli.model.dynamic import naming
from bayescli.model.names import Names, fold_name
from bayescli.model.network import Definition, Structure
from bayescli.tuples import NamedTuple

_MOST_KEPT = 12  # models; each --set or --exact makes more


class Finding(NamedTuple):
    """Evidence is kept as text, so that it means the same after the file has changed."""

    text: str
    names: frozenset[str]


class ShellState:
    """A change that fails leaves it as it was."""

    def __init__(self, shared: Shared) -> None:
        self.models: dict[tuple[object, ...], Model] = {}
        self.shared = shared._replace(models=self.models)  # the shell's own options
        self.path, self.settings = shared.path, dict(shared.settings)
        self.findings: list[Finding] = []
        self.files = list(shared.inputs)  # all that have been read, which no output may replace
        self._version = _version(self.path)
        self.network = self._load(self.settings).definition  # the last that was valid
        if shared.evidence:
            self.observe(*shared.evidence)

    @property
    def given(self) -> str:
        return ", ".join(finding.text for finding in self.findings)

    def refresh(self) -> None:
        """While the file is broken this fails, since an answer from the old model would pass for one from the new."""
        version = _version(self.path)
        if version != self._version or len(self.models) > _MOST_KEPT:
            self.models.clear()
        self.network = self._load(self.settings).definition
        if version != self._version:
            note(f"{self.path} has changed, and was loaded again.")
            self._version = version

    def evidence(self) -> list[Source]:
        """The findings, unless the file has changed so that they no longer mean what they did."""
        for text, names in self.findings:
            try:
                (now,) = _findings(self.network, Source(text))
                if set(map(fold_name, now.names)) != set(map(fold_name, names)):  # as an initial or a bare state can
                    raise InputError(
                        "unknown-variable", f"`{text}` would now be about {listing(sorted(now.names))}", ""
                    )
            except BayesError as error:
                remedy = f"the evidence no longer fits the file; `retract {min(names)}` takes it back"
                raise InputError.of(found._replace(remedy=remedy) for found in error.diagnostics) from None
        return [Source(finding.text) for finding in self.findings]

    def observe(self, *sources: Source) -> None:
        """A finding on one variable takes the place of any earlier one on that variable alone."""
        self.refresh()
        added = [finding for source in sources for finding in _findings(self.network, source)]
        replaced = {finding.names for finding in added if len(finding.names) == 1}
        findings = [*(old for old in self.findings if old.names not in replaced and old not in added), *added]
        if not isinstance(self.network, Structure):
            with suppress(LimitError):  # it may still be sampled under
                self._load(self.settings).query("P(true)", [finding.text for finding in findings])
        self.findings = findings

    def set(self, settings: dict[str, str]) -> None:
        kept = {name: text for name, text in self.settings.items() if Names(settings).find(name) is None}
        self._load(kept | settings)
        self.settings = kept | settings

    def retractable(self) -> list[str]:
        return [*dict.fromkeys(name for finding in self.findings for name in sorted(finding.names)), *self.settings]

    def retract(self, text: str) -> None:
        """Whatever names these variables or parameters, or is written so; with no text, everything."""
        known, written = self.retractable(), {finding.text for finding in self.findings}
        gone = set() if text else {*known, *written}
        for part in filter(None, parts(text)):
            if part in written:
                gone.add(part)
                continue
            name = parse_names(part)[0].text
            if (index := Names(known).find(name)) is None:
                remedy = suggest(name, known, "names that can be retracted")
                raise InputError("retract", f"nothing is observed or set for `{name}`", remedy)
            gone.add(known[index])
        self.findings = [old for old in self.findings if gone.isdisjoint([old.text, *old.names])]
        self.settings = {name: value for name, value in self.settings.items() if name not in gone}

    def _load(self, settings: dict[str, str]) -> Model:
        return self.shared._replace(settings=settings).load()


def _findings(network: Definition, source: Source) -> list[Finding]:
    network = naming(network, [source.text])
    read_evidence(network, source)  # as a whole, so that an error points at what was typed
    texts = []
    for part in filter(None, parts(source.text)):
        actions = re.fullmatch(r"(?is)do\s*\((.*)\)", part)
        texts += [f"do({action})" for action in parts(actions[1])] if actions else [part]
    findings = []
    for text in dict.fromkeys(texts):
        evidence = read_evidence(network, Source(text))
        variables = [*evidence.variables(), *(action.variable for action in evidence.actions)]
        findings.append(Finding(text, frozenset(network.variables[variable].name for variable in variables)))
    return findings


def _version(path: str) -> tuple[int, ...] | None:
    """The same as long as the file is. A pipe can be read only once, so it counts as never changing."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    if not stat.S_ISREG(status.st_mode):
        return ()
    return status.st_ino, status.st_size, status.st_ctime_ns, status.st_mtime_ns
