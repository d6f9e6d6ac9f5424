"""`learn`: a whole network from raw cases; a classifier chosen by cross-validation; and the bootstrap of arcs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from bayescli import graph, limits
from bayescli.data.dataset import open_dataset
from bayescli.data.layout import ReadOptions
from bayescli.engine.pool import Resources, run_with_progress
from bayescli.errors import LimitError, counted, listing
from bayescli.learning.arcs import learn_graph, resampled
from bayescli.learning.constraints import Constraints, Knowledge, bind
from bayescli.learning.estimator import FitOptions, Say
from bayescli.learning.evaluation import cross_validate
from bayescli.learning.fitting import Fitted, fit_cases, learned_structure
from bayescli.learning.raw import Binning, discretised, raw_variables
from bayescli.learning.reading import CaseReader
from bayescli.learning.statistics import Cases
from bayescli.model.network import Network
from bayescli.model.variables import Binned, Variables
from bayescli.tuples import NamedTuple

_FOLDS = 5
_FOLD_TOLERANCE = 1e-4  # of EM, for a network that is only scored


class LearnOptions(NamedTuple):
    fit: FitOptions
    binning: Binning = Binning()
    knowledge: Knowledge = Knowledge()
    score: str = "bic"
    target: str | None = None
    bootstrap: int = 0


class Learned(NamedTuple):
    fitted: Fitted
    held_out: Mapping[str, float]  # the cross-validated scores, with a target
    strengths: Mapping[tuple[str, str], float]  # for each arc, the share of resamples that join its ends


class Learner(NamedTuple):
    """All that is needed to learn a network from some of the cases."""

    variables: Variables
    target: int | None
    constraints: Constraints
    options: LearnOptions

    def network(self, cases: Cases) -> Network:
        variables, cases = discretised(self.variables, cases, cases.columns, self.target, self.options.binning.number)
        structure = learned_structure(variables, self.graph(variables.sizes, cases))
        return fit_cases(structure, cases, self.options.fit._replace(tolerance=_FOLD_TOLERANCE), Resources(jobs=1))

    def graph(
        self, sizes: Sequence[int], cases: Cases, advance: Callable[[float], None] = lambda share: None
    ) -> list[list[int]]:
        return learn_graph(cases, sizes, self.constraints, self.options.score, self.options.fit.seed, advance)


def learn(source: object, options: LearnOptions, reading: ReadOptions, resources: Resources, say: Say) -> Learned:
    """Variables, bins, arcs and tables for the cases at a path or in a frame.

    Variables are numbered in order of name, and rows are sorted before any is drawn, so neither order matters.
    """
    if options.bootstrap > limits.RESAMPLES:
        message = f"{options.bootstrap:,} resamples are over the limit of {limits.RESAMPLES:,}"
        raise LimitError("bootstrap", message, "100 or 200 are usual")
    known = [] if options.target is None else [options.target]
    with open_dataset(source, reading, known, reread=True) as dataset:
        raw = raw_variables(dataset, options.target, options.fit.over, options.binning, resources, say)
        reader = CaseReader(dataset, raw, resources)
        say(reader.encoder.note())
        columns, weights = reader.everything()
    faults, raw_cases = reader.report("learn from", say), Cases(dict(sorted(columns.items())), weights)
    if numbers := [f"`{each.name}`" for each in raw if each.continuous or isinstance(each.domain, Binned)]:
        say(f"binned: {listing(numbers)}")
    target = None if options.target is None else raw.named(options.target)
    if target is not None:  # its bins are the same in every fold
        raw, raw_cases = discretised(raw, raw_cases, [target], None, options.binning.number)
    variables, cases = discretised(raw, raw_cases, columns, target, options.binning.number)
    has_blanks = any(column.min() < 0 for column in cases.columns.values())
    if has_blanks or (cases.weights != 1).any():
        cases = cases.without_repeats()  # which sorts them, so that sums of fractions come out the same

    learner, held_out = Learner(raw, target, bind(options.knowledge, variables), options), dict[str, float]()
    if target is not None:
        learner, held_out = _best_classifier(learner, raw_cases, resources, say)
    with resources.progress("Searching", 1) as advance:
        parents = learner.graph(variables.sizes, cases, advance)
    say(f"learned {counted(sum(map(len, parents)), 'arc')} among {counted(len(variables), 'variable')}")
    network = fit_cases(learned_structure(variables, parents), cases, options.fit, resources, as_text=not has_blanks)
    if has_blanks:
        say("some cells are blank; their cases are used, by EM")

    strengths = _bootstrap(learner, parents, variables.sizes, cases, resources) if options.bootstrap else {}
    comments = {arc: f"strength {strength:.2f}" for arc, strength in strengths.items()}
    for arc in graph.reversible_arcs(parents):
        comments[arc] = f"{comments[arc]}, direction open" if strengths else "direction open"
    network = network.replace(typed=network.typed._replace(arc_comments=comments))
    named = {(variables[parent].name, variables[child].name): share for (parent, child), share in strengths.items()}
    return Learned(Fitted(network, reader.totals.left_out, faults), held_out, named)


def _best_classifier(
    learner: Learner, cases: Cases, resources: Resources, say: Say
) -> tuple[Learner, dict[str, float]]:
    """The kind of graph with the least cross-validated log loss. Each fold chooses its own bins and arcs.

    All kinds come of the same search, under their own constraints.
    """
    target = learner.target
    assert target is not None
    star = learner.constraints.around(target)
    kinds = {
        "naive Bayes": star._replace(allowed=star.required),
        "tree-augmented naive Bayes": star._replace(max_parents=min(2, star.max_parents)),
        "the searched graph": learner.constraints,
        "the searched graph that ends in the target": learner.constraints.ending_in(target),
    }
    folds, seed = max(2, min(_FOLDS, int(cases.weights.sum()))), learner.options.fit.seed
    scores = {}
    for kind, constraints in kinds.items():
        scores[kind] = cross_validate(
            learner._replace(constraints=constraints).network, cases, target, folds, resources, seed
        )
    losses = {kind: each.summary().get("log_loss", np.inf) for kind, each in scores.items()}
    best = min(losses, key=lambda kind: round(losses[kind], 9))
    say(f"log loss in {folds} folds: " + "; ".join(f"{kind} {loss:.3g}" for kind, loss in losses.items()))
    if "log_loss" in (figures := scores[best].summary()):
        ours = f"accuracy {figures['accuracy']:.1%}, log loss {figures['log_loss']:.3g}"
        base = f"accuracy {figures['baseline_accuracy']:.1%}, log loss {figures['baseline_log_loss']:.3g}"
        say(f"chose {best}. On held-out cases: {ours}. The base rate: {base}")
    if warning := scores[best].warning():
        say(warning, warning=True)
    return learner._replace(constraints=kinds[best]), figures


def _bootstrap(
    learner: Learner, parents: graph.Graph, sizes: Sequence[int], cases: Cases, resources: Resources
) -> dict[tuple[int, int], float]:
    """The bootstrap (Friedman and others, 1999): for each arc, the share of resamples that join its ends."""
    task, count = partial(_resampled_graph, learner, sizes, cases.without_repeats()), learner.options.bootstrap
    graphs = run_with_progress("Resampling", count, task, range(count), resources)
    found = Counter(arc for each in graphs for arc in _arcs(each))
    return {arc: (found[arc] + found[arc[::-1]]) / count for arc in _arcs(parents)}


def _arcs(parents: graph.Graph) -> list[tuple[int, int]]:
    return [(parent, child) for child, own in enumerate(parents) for parent in own]


def _resampled_graph(learner: Learner, sizes: Sequence[int], cases: Cases, index: int) -> list[list[int]]:
    random, count = np.random.default_rng([learner.options.fit.seed, index]), round(cases.weights.sum())
    return learner.graph(sizes, resampled(cases, min(max(1, count), 2**62), random))
