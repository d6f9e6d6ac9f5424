"""Parameter learning: fits a network's CPDs to a dataset, by counting where that is exact and by EM where it is not."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial, reduce
from math import prod
from typing import Any

import numpy as np

from bayescli import graph, limits
from bayescli.arrays import Bools
from bayescli.data.dataset import Dataset, open_dataset
from bayescli.data.layout import ReadOptions
from bayescli.engine.pool import Resources
from bayescli.errors import Diagnostic, InputError, LimitError, Source, listing
from bayescli.formats.yaml_writer import retyped
from bayescli.learning.counting import Summary, summary_of
from bayescli.learning.discrete import RULED_OUT, JointEstimator, TableEstimator
from bayescli.learning.domains import opens_boolean, stateless, with_states
from bayescli.learning.em import EStep, run_em
from bayescli.learning.estimator import AnyEstimator, FitOptions, Say, silent
from bayescli.learning.gaussian import GaussianEstimator
from bayescli.learning.logistic import LogisticEstimator
from bayescli.learning.noisy import NoisyEstimator
from bayescli.learning.reading import CaseReader
from bayescli.learning.statistics import Cases
from bayescli.model.cpds import STANDARD_NORMAL, Cpd, Linear, Logistic, NoisyMax, Outcome, Rows, Table
from bayescli.model.events import assignment
from bayescli.model.logic import assignments
from bayescli.model.network import AsTyped, Definition, Facts, Joint, Network, Partial, Structure
from bayescli.model.variables import Variables
from bayescli.tuples import NamedTuple
from bayescli.validation.draft import Draft
from bayescli.validation.typed import in_fractions
from bayescli.validation.validator import validate

_MOST_NOTES = 8  # of one kind, that are given in full
_MOST_WRITTEN_OUT = 2**13  # entries in the full table of a compact CPD, for EM


class Fitted(NamedTuple):
    """A fitted network, and the cases that were not used."""

    network: Definition
    left_out: int  # cases with a cell that is not a value of its variable
    faults: Sequence[Diagnostic]  # the first few such cells


class Estimation:
    """A fit as it goes: the network so far, and the statistics and kept rows of each variable that has been fitted."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self._fitted: dict[int, tuple[AnyEstimator, Any, Bools]] = {}
        self._counted: set[int] = set()

    def by_counting(self, counts: Iterable[tuple[AnyEstimator, Any]]) -> None:
        """Estimates some CPDs, each from the statistics of its complete cases."""
        cpds = list(self.network.cpds)
        for estimator, statistics in counts:
            kept = estimator.kept_rows(statistics)
            cpds[estimator.variable] = estimator.estimate(statistics, estimator.fallback(statistics), kept)
            self._fitted[estimator.variable] = estimator, statistics, kept
            self._counted.add(estimator.variable)
        self.network = self.network.replace(cpds=cpds)

    def by_em(self, e_step: EStep, latent: Sequence[int], scope: str, options: FitOptions, say: Say) -> None:
        """Estimates the CPDs that the E step leaves free. `scope` says in words how much of the data needs it."""
        cause = f"there are no values of {self.network.variables.listed(latent)}" if latent else "some cells are blank"
        say(f"{cause}, so EM is fitting {scope}", warning=bool(latent))
        last = run_em(e_step, self.network, latent, options, say)
        self.network = last.expectation.network
        for variable, estimator in e_step.free.items():
            self._fitted[variable] = estimator, last.expectation.statistics[variable], last.kept[variable]

    def report(self, say: Say, with_methods: bool) -> None:
        """Warns of the rows that the cases could not settle. Where many variables have one kind of note, it sums up."""
        kinds: dict[str, dict[int, str]] = defaultdict(dict)
        for variable, (estimator, statistics, kept) in sorted(self._fitted.items()):
            if with_methods and estimator.method:
                say(f"`{estimator.name}`: fitted {estimator.method}")
            for kind, note in estimator.notes(statistics, self.network.cpds[variable], kept):
                # Expected counts may be the prior's doing, and EM has already said if real cases were ruled out.
                if kind != RULED_OUT or variable in self._counted:
                    kinds[kind][variable] = note
        for kind, notes in kinds.items():
            variables = list(notes)
            shown = len(notes) if len(notes) <= _MOST_NOTES else 1
            for variable in variables[:shown]:
                say(notes[variable], warning=True)
            if rest := variables[shown:]:
                say(f"{len(rest):,} more variables have {kind}: {self.network.variables.listed(rest)}", warning=True)

    def new_rows(self) -> dict[int, list[Outcome | None]]:
        """Each fitted variable's rows, as fractions where they are ratios of counts; None for a row that is kept."""
        changes = {}
        for variable, (estimator, statistics, kept) in self._fitted.items():
            cpd = self.network.cpds[variable]
            rows = estimator.exact_rows(statistics, cpd, kept) if variable in self._counted else cpd.rows
            changes[variable] = [None if keep else row for row, keep in zip(rows, kept.tolist(), strict=True)]
        return changes


def fit(
    given: Definition, cases: object, options: FitOptions, reading: ReadOptions, resources: Resources, say: Say
) -> Fitted:
    """Maximum a posteriori estimation: the given network, with its CPDs fitted to the cases at a path or in a frame."""
    with open_dataset(cases, reading, given.variables.names.exact, reread=bool(stateless(given))) as dataset:
        if opens_boolean(given, dataset):  # which saves most Boolean files a whole pass
            return fit_dataset(given, dataset, options, resources, say, is_guess=True)
        return fit_dataset(with_states(given, dataset, resources, say), dataset, options, resources, say)


def fit_dataset(
    given: Definition, dataset: Dataset, options: FitOptions, resources: Resources, say: Say, is_guess: bool = False
) -> Fitted:
    """`fit`, on a dataset that is already open. With `is_guess`, variables taken for Boolean may prove not to be."""
    network, is_given = with_forms(given), not isinstance(given, Structure)
    tables = given.tables if isinstance(given, Partial) else {}
    wanted = wanted_variables(given, options.over)
    everything = range(len(network.variables))
    estimators = [estimator_for(network, v, options.prior, is_given or v in tables) for v in everything]
    if options.experience is not None:
        give_experience([estimators[variable] for variable in wanted], options.experience)
    reader = CaseReader(dataset, network.variables, resources)
    say(reader.encoder.note())
    summary = reduce(Summary.joined, reader.map("Counting", partial(summary_of, estimators)))
    if is_guess and reader.totals.left_out and (wider := with_states(given, dataset, resources, say)) is not given:
        return fit_dataset(wider, dataset, options, resources, say)
    faults = reader.report("fit to", say)
    if not summary.observed.any():
        raise reader.no_cases("fit to")
    estimation = _estimate(network, estimators, wanted, summary, options, resources, say)
    network = retyped(estimation.network, estimation.new_rows())
    report_losses(given, network, say)
    if given.exact:
        network = in_fractions(network.replace(exact=False))
    return Fitted(network, reader.totals.left_out, faults)


def report_losses(given: Definition, network: Definition, say: Say) -> None:
    """Warns of what a fit has made obsolete."""
    if lost := [f"`{name}`" for name in given.parameters if name not in network.parameters]:
        say(f"parameters dropped, since every row that used them was fitted: {listing(lost)}", warning=True)
    if network.checks:
        say("the network's checks are kept, and may no longer hold; `bayes validate` tries them", warning=True)


def fit_cases(
    given: Definition, cases: Cases, options: FitOptions, resources: Resources, as_text: bool = False
) -> Network:
    """Fits every CPD afresh to cases in memory. Of the given CPDs only the forms are used, and none of the numbers.

    `as_text` is for a network that will be written: its ratios of counts are then written as fractions.
    """
    network = with_forms(given).replace(exact=False, typed=AsTyped())
    everything = range(len(network.variables))
    estimators = [estimator_for(network, variable, options.prior, False) for variable in everything]
    summary = summary_of(estimators, cases.pick(cases.weights > 0))
    estimation = _estimate(network, estimators, everything, summary, options, resources, silent)
    return retyped(estimation.network, estimation.new_rows()) if as_text else estimation.network


def _estimate(
    network: Network,
    estimators: Sequence[AnyEstimator],
    wanted: Sequence[int],
    summary: Summary,
    options: FitOptions,
    resources: Resources,
    say: Say,
) -> Estimation:
    """Estimates the wanted CPDs, each by counting if that is exact, and otherwise by EM."""
    relevant = graph.ancestors(network.parents, np.flatnonzero(summary.observed).tolist())
    barren = [variable for variable in wanted if variable not in relevant]
    for is_given in (True, False):
        account_for_barren(network, [v for v in barren if estimators[v].is_given == is_given], is_given, say)
    by_counting, by_em = _divide(network, [variable for variable in wanted if variable in relevant], summary, say)

    estimation = Estimation(network)
    estimation.by_counting((estimators[variable], summary.complete[variable]) for variable in by_counting)
    if by_em:
        from bayescli.learning.expectation import e_step_on_cases  # which brings the whole engine

        free = {variable: estimators[variable] for variable in by_em}
        e_step = e_step_on_cases(estimation.network, estimators, free, relevant, summary, resources)
        latent = [variable for variable in sorted(relevant) if not summary.observed[variable]]
        estimation.by_em(e_step, latent, f"{summary.open_count:,} of the {summary.cases:,} cases", options, say)
    estimation.report(say, with_methods=True)
    return estimation


def wanted_variables(given: Definition, over: Sequence[str] | None) -> Sequence[int]:
    """The variables to fit: those that `over` names, or else all."""
    if over is None:
        return range(len(given.variables))
    if isinstance(given, Partial):
        if lacking := set(given.missing).difference(map(given.variables.named, over)):
            raise given.lacking(lacking)
    elif not (isinstance(given, Network) and given.has_arcs):
        message = "--over keeps the other variables' tables, and this file has no `cpts`"
        raise InputError("usage", message, "leave out --over")
    return sorted(set(map(given.variables.named, over)))


def give_experience(estimators: Sequence[AnyEstimator], experience: float) -> None:
    """Makes the given rows the prior. Only a row of probabilities can stand for so many cases."""
    estimators = [estimator for estimator in estimators if estimator.is_given]
    if not estimators:
        raise InputError("usage", "--experience updates tables, and there are none to update", "use --prior")
    for estimator in estimators:
        if not isinstance(estimator, TableEstimator | NoisyEstimator):
            message = f"--experience updates rows of probabilities, and `{estimator.name}` is normal or logistic"
            raise InputError("usage", message, "name the other variables with --over")
        estimator.experience = experience


def account_for_barren(network: Network, barren: Sequence[int], is_given: bool, say: Say) -> None:
    """Reports barren variables, which have no values and none below them. A normal has no prior to fall back on."""
    if not is_given and (continuous := [variable for variable in barren if network.variables[variable].continuous]):
        message = f"there are no values to fit {network.variables.listed(continuous)} to"
        raise InputError("cases", message, "add a column for each, or take them out of the network")
    if barren:
        fate = "kept as in the network" if is_given else "left uniform"
        say(f"no values, and none below, so {fate}: {network.variables.listed(barren)}", warning=True)


def _divide(network: Network, variables: Sequence[int], summary: Summary, say: Say) -> tuple[list[int], list[int]]:
    """The variables that counting settles, and those that EM must fit. Any that neither can is left out."""
    children, unsettled = graph.reverse(network.parents), set()
    for variable in np.flatnonzero(summary.observed < summary.cases).tolist():
        # The missing values of a leaf sum out; those of any other variable bear on its own CPD and its children's.
        if summary.open_cases and children[variable]:
            unsettled.update([variable, *children[variable]])
    by_counting, by_em = [], []
    for variable in variables:
        entries = prod([network.variables.sizes[member] for member in (variable, *network.parents[variable])])
        if variable not in unsettled:
            by_counting.append(variable)
        elif entries <= _MOST_WRITTEN_OUT or network.cpds[variable].is_tabular:  # a wider one runs as a chain
            by_em.append(variable)
        else:
            name = network.variables[variable].name
            say(f"`{name}`: kept as in the network, since it has too many parents to fit with blanks", warning=True)
    return by_counting, by_em


def learned_structure(variables: Variables, parents: graph.Graph, name: str = "") -> Definition:
    """A structure whose arcs come from data, and so are not causes."""
    draft = Draft(Source(""))
    draft.name, draft.variables, draft.causal = name, list(variables), False
    draft.arcs = [(variables[each].name, variables[child].name) for child, own in enumerate(parents) for each in own]
    return validate(draft)


def with_forms(network: Definition) -> Network:
    """The network with a CPD for every variable. Those made here are placeholders."""
    if isinstance(network, Facts):
        message = "this file has facts, and no arcs to say which tables to fit"
        raise InputError("facts-only", message, "fit a file with `variables` and `arcs`")
    if not network.variables.all_chance:
        message = "this file has decisions or utilities, which cases cannot teach"
        raise InputError("decisions", message, "fit a file with only its chance variables, and copy their tables")
    if isinstance(network, Network):
        return network
    tables = network.tables if isinstance(network, Partial) else {}
    cpds = [tables.get(v) or _placeholder(network, v) for v in range(len(network.variables))]
    return network.recast(Network, cpds=cpds)


def estimator_for(network: Network, variable: int, prior: float, is_given: bool) -> AnyEstimator:
    """The estimator that suits the form of a variable's CPD."""
    cpd = network.cpds[variable]
    if isinstance(network, Joint):
        # The prior is for each row of the joint table, and this factor's entries are sums of those.
        return JointEstimator(network, variable, prior * prod(network.variables.sizes[variable + 1 :]), False)
    if network.variables[variable].continuous:
        return GaussianEstimator(network, variable, prior, is_given)
    if isinstance(cpd, NoisyMax):
        return NoisyEstimator(network, variable, prior, is_given)
    if not cpd.is_tabular and any(isinstance(row, Logistic) for row in cpd.rows):
        return LogisticEstimator(network, variable, prior, is_given)
    return TableEstimator(network, variable, prior, is_given)


def _placeholder(network: Definition, variable: int) -> Cpd:
    """A CPD of the form that a variable's family calls for: a table, linear Gaussian or logistic."""
    sizes, child = network.variables.sizes, network.variables[variable]
    discrete = [parent for parent in network.parents[variable] if sizes[parent]]
    count = prod([sizes[parent] for parent in discrete])
    mixed = child.continuous or len(discrete) < len(network.parents[variable])
    most = limits.GAUSSIAN_CASES if mixed else limits.TABLE_ENTRIES // sizes[variable]
    if count > most:
        message = f"the parents of `{child.name}` have {count:,} cases, and the limit for its rows is {most:,}"
        raise LimitError("table-size", message, "give it fewer parents, or `cpts` with a compact form such as a gate")
    if not mixed:
        return Table([(1 / sizes[variable],) * sizes[variable]] * count)
    if not child.continuous and child.true_state is None:
        message = f"`{child.name}` has a continuous parent and is not Boolean, so it cannot be logistic"
        raise InputError("continuous", message, "give the file `cpts`, with rows for it keyed by thresholds")
    outcome = STANDARD_NORMAL if child.continuous else Logistic(Linear(0.0))
    return Rows(tuple([assignment(discrete, states) for states in assignments(discrete, sizes)]), (outcome,) * count)
