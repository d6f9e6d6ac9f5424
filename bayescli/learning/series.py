"""Fits one set of CPDs to series: by counting where families are observed, and otherwise by Baum-Welch, which is EM."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from math import inf
from typing import Any

import numpy as np

from bayescli.arrays import Array, Floats
from bayescli.data.dataset import open_dataset
from bayescli.data.layout import ReadOptions
from bayescli.engine.pool import Resources, run_tasks
from bayescli.errors import ImpossibleEvidenceError, InputError, counted
from bayescli.formats.yaml_writer import retyped
from bayescli.inference.densities import missing_in
from bayescli.inference.tracking.chain import Chain
from bayescli.inference.tracking.passes import Job, Part, both_ways, follow, no_beliefs, shares, split
from bayescli.inference.tracking.reading import SeriesReader
from bayescli.inference.tracking.series import Series, joined, ordering
from bayescli.inference.tracking.switching import hindrance
from bayescli.inference.window import Window
from bayescli.learning import fitting
from bayescli.learning.em import EStep, Estimators, Share
from bayescli.learning.estimator import AnyEstimator, FitOptions, Say
from bayescli.learning.gaussian import GaussianEstimator
from bayescli.learning.statistics import Cases, triangular_root
from bayescli.model.dynamic import Dynamic
from bayescli.model.network import Network
from bayescli.validation.typed import in_fractions

_FEWEST_DRAWS = 3  # of a hidden continuous variable, below which EM would shrink its variance to nothing


class BaumWelch:
    """The E step on series: forward-backward, or the Kalman smoother, over all their rows."""

    def __init__(self, window: Window, rows: Series, free: Estimators, resources: Resources) -> None:
        self.window, self.rows, self.free, self.resources = window, rows, free, resources

    def __call__(self, network: Network) -> Iterator[Share]:
        self.window = self.window._replace(network=network)
        pieces, resources, memory = shares(self.rows, self.resources)
        return run_tasks(partial(_expect, split(self.window, self.rows), self.free, memory), pieces, resources)

    def first_impossible(self) -> int:
        """The row that the last network ruled out."""
        parts = split(self.window, self.rows)
        beliefs = [no_beliefs(part, self.rows) for part in parts]
        _, logs = follow(parts, self.rows, beliefs, Job(parts[0].variables[0]), self.resources)
        return self.rows.earliest(~(logs > -np.inf))


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def _expect(parts: Sequence[Part], free: Estimators, memory: int, rows: Series) -> Share:
    """A worker's task: the log-likelihood of some series, and their expected statistics."""
    log_likelihood, terms = 0.0, []
    for part in parts:
        for _, block, known in both_ways(part, rows, part.forward, part.backward, no_beliefs(part, rows), memory):
            log_likelihood += float(block.in_order(known.log_likelihoods).sum())
            if not log_likelihood > -inf:
                return -inf, []
            if isinstance(part, Chain):
                for families, values, weights in part.completions(block, known):
                    terms += [(f, free[f].broadcast_statistics(values, weights)) for f in families if f in free]
            else:
                for families, means, spread in part.completions(block, known):
                    terms += [(f, _of_normals(free[f], means, spread)) for f in families if f in free]
    return log_likelihood, terms


def _of_normals(estimator: AnyEstimator, means: Mapping[int, Array], spread: Mapping[int, Floats]) -> Any:
    """The expected moments of a Gaussian family: those of its posterior means, plus its posterior covariance."""
    assert isinstance(estimator, GaussianEstimator)
    root = triangular_root(np.transpose([spread[variable].ravel() for variable in estimator.columns]))
    return estimator.expected_statistics(Cases(means, np.ones(len(means[estimator.variable]))), estimator.columns, root)


def fit_series(
    given: Dynamic,
    source: object,
    by: str | None,
    options: FitOptions,
    reading: ReadOptions,
    resources: Resources,
    say: Say,
) -> fitting.Fitted:
    """Maximum a posteriori estimation: the template, with the CPDs of its transition and its first steps fitted."""
    is_given = isinstance(given.transition, Network)
    wanted = fitting.wanted_variables(given.initial, options.over)
    template = given.replace(transition=fitting.with_forms(given.transition), initial=fitting.with_forms(given.initial))
    if reading.weight is not None:
        raise InputError("usage", "a row of a series is one step, so it has no weight", "leave out --weight")
    with open_dataset(source, reading, given.variables.names.exact) as dataset:
        reader = SeriesReader(dataset, given.variables, by)
        say(reader.encoder.note(reader.by))
        rows = _all_rows(reader, template, resources)
        reader.report(say)
    window, relevant = Window.of(template), template.ancestors({variable for variable, _ in rows.columns})
    fitting.account_for_barren(window.network, [v for v in wanted if v not in relevant], is_given, say)
    families = [family for variable in wanted if variable in relevant for family in window.cpds_of(variable)]
    estimators = [fitting.estimator_for(window.network, family, options.prior, is_given) for family in families]
    if options.experience is not None:
        fitting.give_experience(estimators, options.experience)

    cases, statistics, settled, free = Cases(window.values(rows.columns), np.ones(len(rows.ids))), {}, [], {}
    for family, estimator in zip(families, estimators, strict=True):
        own = cases.pick(window.applies(family, rows.steps))
        statistics[family] = estimator.complete_statistics(own)
        if _is_settled(window, family, own):
            settled.append((estimator, statistics[family]))
        elif is_given and not estimator.size and len(own.weights) < _FEWEST_DRAWS:
            say(f"`{estimator.name}`: kept as in the network, since so few series cannot show its spread")
        else:
            free[family] = estimator
    estimation = fitting.Estimation(window.network)
    estimation.by_counting(settled)
    if free:
        if cause := hindrance(split(window, rows), rows):
            raise cause.refusal(reader.layout, "fitting")
        latent = [variable for variable in relevant if variable not in cases.columns]
        baum_welch, count = BaumWelch(window, rows, free, resources), len(rows.ids)
        e_step = EStep(baum_welch, free, statistics, cases.columns, count, count)
        try:
            estimation.by_em(e_step, latent, counted(count, "step"), options, say)
        except ImpossibleEvidenceError:
            raise reader.impossible(rows, baum_welch.first_impossible()) from None
    estimation.report(say, with_methods=False)
    fitted = _with_rows(window, estimation.network, estimation.new_rows())
    fitting.report_losses(given, fitted, say)
    return fitting.Fitted(fitted, 0, ())


def _all_rows(reader: SeriesReader, template: Dynamic, resources: Resources) -> Series:
    """Every row in order, with lagged columns, and without the columns that are wholly blank."""
    rows = joined([rows for _, rows in reader.chunks(resources.progress)])
    if not (columns := {key: column for key, column in rows.columns.items() if not missing_in(column).all()}):
        raise InputError("cases", f"{reader.layout.name} has no step to fit to", "put a row for each below the header")
    rows = rows._replace(columns=columns).pick(ordering(rows.ids)).with_past(template)
    if (changed := rows.contradictions(template.static)).any():
        raise reader.impossible(rows, rows.earliest(changed))
    return rows


def _is_settled(window: Window, family: int, cases: Cases) -> bool:
    """Whether counting fits a CPD: its family is always observed, but for a leaf's own blanks, which sum out."""
    variable, parents = window.sources[family].variable, window.network.parents
    if any(member not in cases.columns for member in (family, *parents[family])):
        return False
    has_children = any(window.sources[parent].variable == variable for own in parents for parent in own)
    is_seen = ~missing_in(cases.columns[family])
    if (has_children or variable in window.template.static) and not is_seen.all():
        return False
    return not any(missing_in(cases.columns[parent])[is_seen].any() for parent in parents[family])


def _with_rows(window: Window, network: Network, changes: Mapping[int, Any]) -> Dynamic:
    """The template with the CPDs of a fitted window, and with the changed rows in its text."""
    template, parts = window.template, {}
    for name, part, families in (
        ("transition", template.transition, range(len(template.transition.variables))),
        ("initial", template.initial, window.families(range(len(template.variables)), 0)),
    ):
        own = {variable: changes[family] for variable, family in enumerate(families) if family in changes}
        fitted = retyped(part.as_network().replace(cpds=[network.cpds[family] for family in families]), own)
        parts[name] = in_fractions(fitted.replace(exact=False)) if template.exact else fitted
    used = {name for part in parts.values() for name in part.parameters}
    return template.replace(parameters={n: value for n, value in template.parameters.items() if n in used}, **parts)
