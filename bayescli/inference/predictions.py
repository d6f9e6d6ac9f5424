"""`predict`: streams a dataset's chunks to workers, which add results to each case and may impute missing values."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

import numpy as np

from bayescli import limits
from bayescli.arrays import Array, Bools
from bayescli.data.columns import Column, Results, States
from bayescli.data.dataset import CHUNK_BYTES, Dataset, map_chunks
from bayescli.data.encoding import Encoded, Encoder, passed_over
from bayescli.data.layout import Chunk
from bayescli.data.writing import CaseTable, Piece, filled_column, record_batch
from bayescli.engine.pool import Resources
from bayescli.errors import BayesError, Diagnostic, LimitError, counted
from bayescli.inference.batch import has_batch_form
from bayescli.inference.densities import Columns, missing_in
from bayescli.inference.exact import ExactSolver
from bayescli.inference.predictor import Predictor, can_batch
from bayescli.inference.scoring import Accuracy, accuracy_of, log_likelihoods, most_probable
from bayescli.model.network import Network
from bayescli.model.questions import NO_EVIDENCE, Evidence
from bayescli.model.variables import Variable
from bayescli.numeric import format_for_people
from bayescli.tuples import NamedTuple

_SCORE_NAMES = {"accuracy": "accuracy", "log_loss": "log loss", "rmse": "root mean squared error"}


class Request(NamedTuple):
    """What is wanted for each case."""

    targets: Sequence[int] = ()
    evidence: Evidence = NO_EVIDENCE  # common to all the cases
    fill: bool = False
    log_likelihood: bool = False
    unknown_is_blank: bool = False
    keeps_types: bool = False  # filling may change a column's type, so a first pass finds those that are complete


class PredictionTotals(NamedTuple):
    """Counts and scores over cases, which add up from chunk to chunk."""

    accuracies: Sequence[Accuracy]  # for each target
    cases: int = 0
    failed: int = 0
    skipped: int = 0  # empty rows and comments
    unknown: int = 0  # cells that were taken as blank

    def plus(self, other: PredictionTotals) -> PredictionTotals:
        return PredictionTotals(
            list(map(Accuracy.plus, self.accuracies, other.accuracies)),
            self.cases + other.cases,
            self.failed + other.failed,
            self.skipped + other.skipped,
            self.unknown + other.unknown,
        )

    def notes(self, targets: Sequence[Variable]) -> Iterator[tuple[str, bool]]:
        """Sentences on what was skipped, what failed, and the scores; each with whether it is a warning."""
        for note in passed_over(self.skipped, self.unknown):
            yield note, False
        if self.failed:
            listed = f"; the first {limits.REPORTED_ERRORS} are above" if self.failed > limits.REPORTED_ERRORS else ""
            yield f"No result for {self.failed:,} of {counted(self.cases, 'case')}{listed}.", False
        for target, accuracy in zip(targets, self.accuracies, strict=True):
            if accuracy.cases:
                scores = [f"{_SCORE_NAMES[key]} {format_for_people(value)}" for key, value in accuracy.scores().items()]
                cases = counted(int(accuracy.cases), "case")
                yield f"Over {cases} with {target.name} filled in: {', '.join(scores)}", False
            if warning := accuracy.warning(target):
                yield warning, True


class Predicted(NamedTuple):
    """One chunk of the result."""

    batch: Piece  # a record batch, unless `render` made something else
    totals: PredictionTotals
    faults: list[Diagnostic]  # the first of them, in order of line


class Prediction(NamedTuple):
    names: list[str]  # of the dataset's columns, and then of the results
    note: str  # on which columns are used
    chunks: Iterator[Predicted]  # at least one, each worked out as it is asked for


def chunk_bytes(network: Network, request: Request) -> int:
    """The size of a chunk of cases. It is small if they must be solved one by one, so that progress shows."""
    others = set(range(len(network.variables))).difference(request.targets)
    is_quick = all(can_batch(network, target, others, request.evidence, others) for target in request.targets)
    return CHUNK_BYTES if is_quick else CHUNK_BYTES >> 6


def predict(
    network: Network,
    dataset: Dataset,
    request: Request,
    resources: Resources = Resources(),
    render: Callable[[CaseTable], Piece] = record_batch,
) -> Prediction:
    """The exact posterior of each target in each case, given its cells and the evidence, as Arrow record batches.

    A case that fails has blank results. `render` runs on the workers, so a file's text can be made in parallel too.
    """
    _require_possible(network.as_network(), request.evidence, resources)
    layout, results = dataset.layout, _result_names(network, request)
    layout.refuse_taken(results)
    # A worker's memory is its own, and threads share this machine's.
    memory = resources.memory if resources.cluster else resources.memory_per_core()
    encoder = Encoder(layout, network.variables, blank_unknown=request.unknown_is_blank)
    to_fill = set(encoder.columns if request.fill else ())
    if request.keeps_types:
        passes = (encoder.encode(chunk).values.items() for chunk in dataset.chunks(encoder.numeric))
        to_fill = {variable for columns in passes for variable, column in columns if missing_in(column).any()}
    wanted = {*request.targets, *to_fill}
    predictors = {variable: Predictor(network, variable, request.evidence, memory) for variable in wanted}
    worker = _Worker(
        network.replace(source=None, warnings=()), request, sorted(to_fill), predictors, encoder, memory, render
    )
    chunks = map_chunks("Predicting", worker.run, dataset, resources, encoder.numeric, streams=True)
    return Prediction([*layout.columns, *results], encoder.note(), chunks)


def _require_possible(network: Network, evidence: Evidence, resources: Resources) -> None:
    """Evidence that is impossible by itself is not the fault of each case."""
    if any(evidence):
        solver = ExactSolver(network, resources)
        with suppress(LimitError):  # a case's own findings may make it easier
            if not any(solver.weights((), evidence, up_to_scale=True)):
                raise solver.impossible(evidence)


def result_names(target: Variable) -> list[str]:
    """The columns that are added for a target."""
    names = [f"P({target.name}={state})" for state in target.states] or [f"E({target.name})", f"SD({target.name})"]
    return [*names, f"{target.name}_predicted"]


def _result_names(network: Network, request: Request) -> list[str]:
    names = [name for target in request.targets for name in result_names(network.variables[target])]
    return [*names, "log_likelihood"] if request.log_likelihood else names


class _Worker(NamedTuple):
    """What a worker needs. `run` gives a chunk's results."""

    network: Network
    request: Request
    to_fill: Sequence[int]
    predictors: dict[int, Predictor]
    encoder: Encoder
    memory: int | None
    render: Callable[[CaseTable], Piece]

    def run(self, chunk: Chunk) -> Predicted:
        encoder, request = self.encoder, self.request
        encoded = encoder.encode(chunk)
        records = encoded.records
        count, faulty = len(records.lines), np.searchsorted(records.lines, [each.line for each in encoded.unknown])
        failed, refusals = np.isin(np.arange(count), faulty), dict[int, BayesError]()

        columns: list[Column] = []
        accuracies = []
        findings = {variable: column for variable, column in encoded.values.items() if variable not in request.targets}
        for target in request.targets:
            values, tiny, refused = self.predictors[target].answers(findings, count)
            values[:, faulty] = np.nan
            for row in tiny:
                for case in row.keys() & faulty.tolist():
                    del row[case]
            failed |= np.isnan(values[0])
            refusals |= refused
            states = self.network.variables[target].states
            columns += map(Results, values, tiny)
            columns.append(States(most_probable(values), states) if states else Results(values[0], tiny[0]))
            truths = encoded.values.get(target)
            accuracies.append(Accuracy() if truths is None else accuracy_of(values, tiny, truths, encoded.weights))
        if request.log_likelihood:
            logs = self._log_likelihoods(encoded.values, count)
            failed |= np.isinf(logs)
            columns.append(Results(np.where(failed, np.nan, logs), {}))
        filled = {}
        if request.fill:
            completed = self._imputed(encoded.values, failed, refusals)
            for variable in self.to_fill:
                is_filled = missing_in(encoded.values[variable]) & ~failed
                # A state that the model lacks is still the user's datum.
                lines = [each.line for each in encoded.blanked if each.variable == variable]
                is_filled[np.searchsorted(records.lines, lines)] = False
                own, index = self.network.variables[variable], encoder.columns[variable]
                filled[index] = filled_column(records, index, own, completed[variable], is_filled, chunk.decimal_mark)

        table = CaseTable(_result_names(self.network, request), columns, records, filled)
        totals = PredictionTotals(accuracies, count, int(failed.sum()), records.skipped, len(encoded.blanked))
        faults = list(islice(self._faults(encoded, refusals, failed), limits.REPORTED_ERRORS))
        return Predicted(self.render(table), totals, faults)

    def _log_likelihoods(self, columns: Columns, count: int) -> Array:
        return log_likelihoods(self.network, columns, count, self.memory, self.request.evidence)

    def _imputed(self, columns: Columns, failed: Bools, refusals: dict[int, BayesError]) -> Columns:
        """Imputes each missing value as its most probable state, or its mean. Cases where that fails join `failed`.

        States that are each the most probable may be impossible together. Such a case is filled a column at a time.
        """
        completed = {variable: column.copy() for variable, column in columns.items()}

        def fill(variable: int, given: Columns, among: Bools) -> None:
            cases = np.flatnonzero(among & missing_in(columns[variable]))
            findings = {other: column[cases] for other, column in given.items() if other != variable}
            values, _, refused = self.predictors[variable].answers(findings, len(cases))
            completed[variable][cases] = most_probable(values) if self.network.variables.sizes[variable] else values[0]
            failed[cases] |= np.isnan(values[0])
            refusals.update({int(cases[case]): error for case, error in refused.items()})

        for variable in self.to_fill:
            fill(variable, columns, ~failed)
        if not failed.all() and has_batch_form(self.network, None, columns, self.request.evidence, columns):
            sound = np.flatnonzero(~failed)
            clashes = np.zeros_like(failed)
            some = {variable: column[sound] for variable, column in completed.items()}
            clashes[sound] = np.isinf(self._log_likelihoods(some, len(sound)))
            for variable, column in completed.items():
                column[clashes] = columns[variable][clashes]
            for variable in self.to_fill:
                fill(variable, completed, clashes)
        return completed

    def _faults(self, encoded: Encoded, refusals: dict[int, BayesError], failed: Bools) -> Iterator[Diagnostic]:
        """A diagnostic for each case that failed."""
        unknown = {each.line: each for each in reversed(encoded.unknown)}
        for case in np.flatnonzero(failed).tolist():
            place = self.encoder.layout.place(line := int(encoded.records.lines[case]))
            if line in unknown:
                yield self.encoder.describe(unknown[line])
            elif case in refusals:
                refusal = refusals[case].diagnostics[0]
                yield Diagnostic(refusal.code, f"{place}: {refusal.message}", refusal.remedy)
            else:
                joined = " together with --evidence" if any(self.request.evidence) else ""
                remedy = "`bayes query` with its findings names those that conflict"
                yield Diagnostic("impossible", f"{place}: this case is impossible{joined}", remedy)
