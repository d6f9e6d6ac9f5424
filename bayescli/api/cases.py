"""Tables of cases: drawing them, predicting for them, and fitting to them."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Self, TypedDict, Unpack

from bayescli import limits
from bayescli.api.base import Findings, ModelBase, VariableNames, names_text, require_whole
from bayescli.api.saving import require_choice
from bayescli.errors import BayesError, InputError, Source, counted
from bayescli.language.parser import parse_names
from bayescli.model.questions import stated_probability_error

if TYPE_CHECKING:
    import pyarrow as pa

    from bayescli.data.layout import ReadOptions
    from bayescli.data.writing import Piece
    from bayescli.learning.assessment import Evaluation
    from bayescli.learning.estimator import FitOptions
    from bayescli.learning.fitting import Fitted

    class ReadKeywords(TypedDict, total=False):
        """What may be said about a table of cases that it does not say itself."""

        decimal: Literal["point", "comma"] | None
        na: str | Sequence[str]  # further spellings of a missing value
        sheet: str | None  # of a workbook
        ignore: str | Sequence[str]  # columns that are not read


CaseSource = object  # a path, or any data frame that Arrow can take
Unknown = Literal["fail", "blank"]  # what becomes of a case with a state that the model lacks


class CaseStream:
    """A table of cases in pieces, each worked out as it is read: record batches, or parts of a file's text."""

    def __init__(self, names: Sequence[str], pieces: Iterator[Piece]) -> None:
        self.names, self.pieces = names, pieces
        self.failed = 0  # the cases so far that have no result

    def to_arrow(self) -> pa.Table:
        import pyarrow as pa

        return pa.Table.from_batches(self.pieces)


class CaseMethods(ModelBase):
    cases_left_out = 0  # of the fit that made this model, for a cell that is not a value of its variable

    def sample(
        self, n: int, evidence: Findings = "", *, over: VariableNames | None = None, seed: int | None = None
    ) -> pa.Table:
        """`n` independent cases from the posterior."""
        return self.sample_stream(n, evidence, over=over, seed=seed).to_arrow()

    def sample_stream(
        self,
        n: int,
        evidence: Findings = "",
        *,
        over: VariableNames | None = None,
        seed: int | None = None,
        format: str = "parquet",
    ) -> CaseStream:
        """The same in pieces: record batches, or for another `format` its rows, which the workers write."""
        from bayescli.data.writing import render
        from bayescli.inference.sampling.rejection import sample

        require_whole(0, n=n, seed=seed)
        given = self._evidence(evidence)
        network = self._solver_over(range(len(self.definition.variables)), given).network
        variables = self._over(over, given)
        pieces = sample(network, n, variables, given, seed, self._resources, partial(render, format))
        return CaseStream([self._name(variable) for variable in variables], pieces)

    def predict(
        self,
        cases: CaseSource,
        target: VariableNames | None = None,
        evidence: Findings = "",
        *,
        fill: bool = False,
        log_likelihood: bool = False,
        unknown: Unknown = "fail",
        **reading: Unpack[ReadKeywords],
    ) -> pa.Table:
        """The cases, each with the posterior of each target beside it. One that has none gets nulls, and a warning.

        `fill` puts its most probable value in each blank. `unknown="blank"` takes a state that the model lacks as one.
        """
        with self.predict_stream(
            cases, target, evidence, fill=fill, log_likelihood=log_likelihood, unknown=unknown, **reading
        ) as stream:
            return stream.to_arrow()

    @contextmanager
    def predict_stream(
        self,
        cases: CaseSource,
        target: VariableNames | None = None,
        evidence: Findings = "",
        *,
        fill: bool = False,
        log_likelihood: bool = False,
        unknown: Unknown = "fail",
        format: str = "parquet",
        **reading: Unpack[ReadKeywords],
    ) -> Iterator[CaseStream]:
        """The same in pieces, as `sample_stream` gives them. The file is open for as long as the block runs."""
        from bayescli.data.dataset import open_dataset
        from bayescli.data.writing import render
        from bayescli.inference.predictions import PredictionTotals, Request, chunk_bytes, predict
        from bayescli.inference.scoring import Accuracy

        network, targets = self.definition.as_network(), () if target is None else self._indices(target)
        if not (targets or fill or log_likelihood):
            raise InputError("usage", "there is nothing to predict", "add --target, --fill or --log-likelihood")
        keeps_types = fill and format == "parquet"
        request = Request(targets, self._evidence(evidence), fill, log_likelihood, is_blank(unknown), keeps_types)
        if request.evidence.has_stated_probabilities():  # each case would need weights of its own
            raise stated_probability_error()
        totals = PredictionTotals([Accuracy()] * len(targets))

        def pieces() -> Iterator[Piece]:
            nonlocal totals
            for chunk in prediction.chunks:
                self._listener.problems(chunk.faults[: max(0, limits.REPORTED_ERRORS - totals.failed)])
                totals = totals.plus(chunk.totals)
                stream.failed = totals.failed
                yield chunk.batch

        known, size = network.variables.names.exact, chunk_bytes(network, request)
        with open_dataset(cases, read_options(reading), known, size, reread=keeps_types) as dataset:
            prediction = predict(network, dataset, request, self._resources, partial(render, format))
            self._listener.note(prediction.note)
            stream = CaseStream(prediction.names, pieces())
            yield stream
        for note, is_warning in totals.notes([network.variables[variable] for variable in targets]):
            self._listener.note(note, is_warning)

    def evaluate(
        self,
        cases: CaseSource,
        target: str | None = None,
        *,
        folds: int | None = None,
        prior: float | None = None,
        seed: int | None = None,
        weight: str | None = None,
        unknown: Unknown = "fail",
        **reading: Unpack[ReadKeywords],
    ) -> Evaluation:
        """How well the model fits the cases, and with a `target` how well it predicts that beside the base rate.

        With `folds` this is cross-validation: each fold is scored by tables fitted to the others, under the `prior`.
        """
        from bayescli.learning.assessment import Trial, evaluate
        from bayescli.render.evaluation import write_evaluation
        from bayescli.render.results import shown

        self.require_no_evidence()
        require_whole(2, folds=folds)
        if folds is None and (prior is not None or seed is not None):
            raise InputError("usage", "--prior and --seed are for refitting the tables", "add --folds 5")
        variable = None if target is None else self._index(target, "evaluate each in turn")
        trial = Trial(variable, folds, fit_options(prior, None, 500, 1e-8, seed), is_blank(unknown))
        layout = read_options(reading, weight)
        evaluation, faults = evaluate(self.definition, cases, trial, layout, self._resources, self._listener.note)
        self._listener.problems(faults)
        return shown(evaluation, write_evaluation)

    def fit(
        self,
        cases: CaseSource,
        *,
        prior: float | None = None,
        experience: float | None = None,
        over: VariableNames | None = None,
        rounds: int = 500,
        tolerance: float = 1e-8,
        seed: int | None = None,
        weight: str | None = None,
        by: str | None = None,
        **reading: Unpack[ReadKeywords],
    ) -> Self:
        """A model of the same structure, with its probabilities learned by counting, or by EM for missing values.

        `prior`, 1 by default, is added to every count. With `experience` in its place, each of the model's rows counts
        as so many cases. `over` names the tables to fit, and the others are kept. For a dynamic network each row is a
        step, and `by` names a column that tells several series apart.
        """
        from bayescli.learning.fitting import fit
        from bayescli.model.dynamic import Dynamic

        self.require_no_evidence()
        options, layout = fit_options(prior, over, rounds, tolerance, seed, experience), read_options(reading, weight)
        if isinstance(self.definition, Dynamic):
            from bayescli.learning.series import fit_series

            fitted = fit_series(self.definition, cases, by, options, layout, self._resources, self._listener.note)
            return self._fitted(fitted, cases)
        if by is not None:
            raise InputError("usage", "--by tells series apart, and no arc here comes from the past", "leave it out")
        return self._fitted(fit(self.definition, cases, options, layout, self._resources, self._listener.note), cases)

    def _fitted(self, fitted: Fitted, cases: CaseSource) -> Self:
        paths = [os.path.abspath(cases)] if isinstance(cases, str | os.PathLike) else []
        model = self._derived(fitted.network, *paths)
        model.cases_left_out = fitted.left_out
        if fitted.left_out:
            self._listener.problems(fitted.faults)
            self._warn_of([f"{counted(fitted.left_out, 'case')} with errors left out of the fit"])
        return model


def is_blank(unknown: str) -> bool:
    return require_choice(unknown, ("fail", "blank")) == "blank"


def read_options(reading: ReadKeywords, weight: str | None = None) -> ReadOptions:
    from bayescli.data.layout import ReadOptions

    values: dict[str, Any] = dict(reading)
    for name in ("na", "ignore"):
        if isinstance(values.get(name), str):
            values[name] = [values[name]]
    if values.get("decimal") is not None:
        values["decimal"] = require_choice(values["decimal"], ("point", "comma"))
    return ReadOptions(weight=weight, **values)


def fit_options(
    prior: float | None,
    over: VariableNames | None,
    rounds: int,
    tolerance: float,
    seed: int | None,
    experience: float | None = None,
) -> FitOptions:
    from bayescli.learning.estimator import FitOptions

    require_whole(0, seed=seed)
    require_whole(1, rounds=rounds)
    for name, value in ("prior", prior), ("tolerance", tolerance), ("experience", experience):
        if value is not None and not 0 <= value <= 1e15:  # NaN fails this too
            raise InputError("usage", f"the {name} cannot be {value:g}", "write a number from 0 up, such as 0.5")
    if prior is not None and experience is not None:
        raise InputError("usage", "--experience takes the place of --prior", "leave out one of them")
    try:
        names = None if over is None else [word.text for word in parse_names(names_text(over))]
    except BayesError as error:
        raise error.within(Source(names_text(over or ""))) from None
    return FitOptions(1.0 if prior is None else prior, names, rounds, tolerance, seed or 0, experience)
