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
from bayescli.inference.densities import blanks_in
from bayescli.inference.tracking.chain import Chain
from bayescli.inference.tracking.passes import Job, Part, both_ways, follow, shares, split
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
        return run_tasks(partial(_expect, split(self.window, self.rows, ()), self.free, memory), pieces, resources)

    def first_impossible(self) -> int:
        """The row that the last network ruled out."""
        parts = split(self.window, self.rows, ())
        beliefs = [np.zeros((part.size, self.rows.ids[-1] + 1)) for part in parts]
        _, logs = follow(parts, self.rows, beliefs, Job(parts[0].variables[0]), self.resources)
        return self.rows.earliest(~(logs > -np.inf))


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def _expect(parts: Sequence[Part], free: Estimators, memory: int, rows: Series) -> Share:
    """A worker's task: the log-likelihood of some series, and their expected statistics."""
    log_likelihood, terms = 0.0, []
    for part in parts:
        for _, block, known in both_ways(part, rows, part.forward, part.backward, memory):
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
    window = Window.of(template)
    if reading.weight is not None:
        raise InputError("usage", "a row of a series is one step, so it has no weight", "leave out --weight")
    with open_dataset(source, reading, given.variables.names.exact) as dataset:
        reader = SeriesReader(dataset, given.variables, by)
        say(reader.encoder.note(reader.by))
        rows = joined([rows for _, rows in reader.chunks(resources.progress)])
    rows = rows._replace(columns={key: column for key, column in rows.columns.items() if not blanks_in(column).all()})
    if not rows.columns:
        raise InputError("cases", f"{dataset.layout.name} has no step to fit to", "put a row for each below the header")
    rows = rows.pick(ordering(rows.ids)).with_past(template)
    if (changed := rows.contradictions(template.static)).any():
        raise reader.impossible(rows, rows.earliest(changed))

    network, relevant = window.network, window.template.ancestors({variable for variable, _ in rows.columns})
    fitting.account_for_barren(network, [variable for variable in wanted if variable not in relevant], is_given, say)
    wanted = [variable for variable in wanted if variable in relevant]
    families = [family for variable in wanted for family in window.cpds_of(variable)]
    estimators = {family: fitting.estimator_for(network, family, options.prior, is_given) for family in families}
    if options.experience is not None:
        fitting.give_experience(list(estimators.values()), options.experience)
    cases = Cases(window.values(rows.columns), np.ones(len(rows.ids)))
    statistics, by_counting, by_em = {}, [], {}
    for family, estimator in estimators.items():
        own = cases.pick(window.applies(family, rows.steps))
        statistics[family] = estimator.complete_statistics(own)
        if _is_settled(window, family, own):
            by_counting.append((estimator, statistics[family]))
        elif is_given and not estimator.size and len(own.weights) < _FEWEST_DRAWS:
            say(f"`{estimator.name}`: kept as in the network, since so few series cannot show its spread")
        else:
            by_em[family] = estimator
    estimation = fitting.Estimation(network)
    estimation.by_counting(by_counting)

    if by_em:
        if cause := hindrance(split(window, rows, ()), rows):
            raise cause.refusal(reader.layout, "fitting")
        latent = [variable for variable in relevant if variable not in cases.columns]
        baum_welch, count = BaumWelch(window, rows, by_em, resources), len(rows.ids)
        e_step = EStep(baum_welch, by_em, statistics, cases.columns, count, count)
        try:
            estimation.by_em(e_step, latent, counted(count, "step"), options, say)
        except ImpossibleEvidenceError:
            raise reader.impossible(rows, baum_welch.first_impossible()) from None

    estimation.report(say, with_methods=False)
    fitted = _with_rows(window, estimation.network, estimation.new_rows())
    fitting.report_losses(given, fitted, say)
    return fitting.Fitted(fitted, 0, ())


def _is_settled(window: Window, family: int, cases: Cases) -> bool:
    """Whether counting fits a CPD: its family is always observed, but for a leaf's own blanks, which sum out."""
    variable, parents = window.sources[family].variable, window.network.parents
    if any(member not in cases.columns for member in (family, *parents[family])):
        return False
    is_leaf = variable not in window.template.static and all(
        window.sources[p].variable != variable for own in parents for p in own
    )
    is_seen = ~blanks_in(cases.columns[family])
    return bool(is_leaf or is_seen.all()) and not any(
        blanks_in(cases.columns[p])[is_seen].any() for p in parents[family]
    )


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
    used = {
        name: value for name, value in template.parameters.items() if any(name in p.parameters for p in parts.values())
    }
    return template.replace(parameters=used, **parts)
