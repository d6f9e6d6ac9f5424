"""`evaluate`: scores a model on a dataset, as it stands or by cross-validation, and names the results."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from math import log

from bayescli.data.dataset import open_dataset
from bayescli.data.layout import ReadOptions
from bayescli.engine.pool import Resources
from bayescli.errors import Diagnostic, InputError, counted
from bayescli.learning.domains import stateless, with_states
from bayescli.learning.estimator import FitOptions, Say
from bayescli.learning.evaluation import Scores, cross_validate, forecast_state, score
from bayescli.learning.fitting import fit_cases, with_forms
from bayescli.learning.reading import CaseReader
from bayescli.model.network import Definition, Structure
from bayescli.tuples import NamedTuple


class Trial(NamedTuple):
    """What is to be evaluated, and how."""

    target: int | None
    folds: int | None
    options: FitOptions  # for refitting without each fold
    unknown_is_blank: bool


class Calibration(NamedTuple):
    """The cases in which an event was given a probability in one tenth of the range."""

    cases: float
    predicted: float  # the mean of those probabilities
    observed: float  # the share in which it occurred


class Evaluation(NamedTuple):
    """How well a model does on some cases."""

    scores: Mapping[str, float]  # those that apply, by name
    confusion: Mapping[str, Mapping[str, float]]  # cases, by the target's true state and then its predicted one
    event: str  # whose probability `calibration` is of
    calibration: Sequence[Calibration]
    left_out: int  # cases with a cell that is not a value of its variable
    impossible: float  # cases to which the model gives no chance


def evaluate(
    given: Definition, cases: object, trial: Trial, reading: ReadOptions, resources: Resources, say: Say
) -> tuple[Evaluation, Sequence[Diagnostic]]:
    """The scores of a model on the cases at a path or in a frame; and the first faults of the cases left out."""
    target, folds, options, unknown_is_blank = trial
    if folds is None or not isinstance(given, Structure):
        given.as_network()
    with open_dataset(cases, reading, given.variables.names.exact, reread=bool(stateless(given))) as dataset:
        network = with_forms(with_states(given, dataset, resources, say)).replace(source=None, warnings=())
        reader = CaseReader(dataset, network.variables, resources, unknown_is_blank)
        if target is not None and target not in reader.encoder.columns:
            message = f"{dataset.layout.name} has no column of `{network.variables[target].name}` to score against"
            raise InputError("cases", message, "add one, or use `bayes predict`")
        say(reader.encoder.note())
        if folds is None:
            task = partial(score, network, target=target, memory=resources.memory_per_core())
            scores = whole = _total(list(reader.map("Scoring", task)))
        else:
            everything = reader.everything()
    faults = reader.report("score", say)
    if reader.totals.left_out:
        say(f"{counted(reader.totals.left_out, 'case')} with errors left out of the scores", warning=True)
    if folds is not None:
        learner = partial(fit_cases, network, options=options, resources=Resources(resources.memory, jobs=1))
        scores = cross_validate(learner, everything, target, folds, resources, options.seed)
        whole = score(fit_cases(network, everything, options, resources), everything, None, resources.memory_limit())

    if scores.impossible:
        fate = "; those with no prediction are left out of the other scores" if scores.target else ""
        say(f"the model gives no chance to {scores.impossible:,.12g} of the cases{fate}", warning=True)
    if scores.target and not scores.accuracy.cases and not scores.impossible:
        raise InputError("cases", f"no case has `{scores.target.name}` filled in", "choose another target")
    if warning := scores.warning():
        say(warning, warning=True)
    # Schwarz's criterion is on the scale of the log-likelihood, so that higher is better.
    bic = whole.log_likelihood - sum(cpd.free_parameters() for cpd in network.cpds) * log(whole.cases) / 2
    figures = {"cases": scores.cases, "log_likelihood": scores.log_likelihood, "bic": bic} | scores.summary()
    return _named(figures, scores, reader.totals.left_out), faults


def _total(scores: Sequence[Scores]) -> Scores:
    """Adds by halves, since each sum sorts all the distinct forecasts so far."""
    half = len(scores) // 2
    return _total(scores[:half]).plus(_total(scores[half:])) if half else scores[0]


def _named(figures: dict[str, float], scores: Scores, left_out: int) -> Evaluation:
    """The confusion matrix has the states that are true or predicted in some case."""
    target, event, confusion = scores.target, "", {}
    if target is not None and (states := target.states):
        used = sorted({state for pair in scores.confusion for state in pair})
        confusion = {states[a]: {states[b]: scores.confusion.get((a, b), 0.0) for b in used} for a in used}
        event = f"{target.name}={states[forecast_state(target)]}" if len(states) == 2 else "the prediction is right"
    calibration = [Calibration(*row) for row in scores.forecasts.calibration()]
    return Evaluation(figures, confusion, event, calibration, left_out, scores.impossible)
