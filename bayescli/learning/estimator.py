"""Maximum a posteriori estimation of one CPD: what all forms of CPD share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from bayescli.arrays import Bools, Codes, Floats
from bayescli.inference.densities import Columns, holding_rows, missing_in
from bayescli.learning.statistics import Cases, configurations
from bayescli.model.cpds import Cpd, Linear, Outcome, Rows
from bayescli.model.events import variables_in
from bayescli.model.network import Network
from bayescli.tuples import NamedTuple

Statistics = TypeVar("Statistics")  # which add by `+`

Note = tuple[str, str]  # its kind, as what several variables "have"; and its text

UNSEEN = 1e-9  # cases, below which an expected count is as good as none
_NAMED_ROWS = 3  # in one note


class FitOptions(NamedTuple):
    prior: float = 1.0  # added to every count
    over: Sequence[str] | None = None  # the variables to fit, or the columns to classify by; all, by default
    rounds: int = 500  # of EM, at most
    tolerance: float = 1e-8  # the gain in log-likelihood for each case at which EM stops
    seed: int = 0  # for the random start that a latent variable may need
    experience: float | None = None  # the cases that each given row is worth, in place of the prior


class Say(Protocol):
    """Takes each note of a fit as it arises. A warning is one that the user must heed."""

    def __call__(self, text: str, /, warning: bool = False) -> None: ...


def silent(text: str, warning: bool = False) -> None:
    """A `Say` that drops every note."""


class Estimator(ABC, Generic[Statistics]):
    """Estimates one variable's CPD from its sufficient statistics, in the form that the network gives it.

    A row is *kept* if the cases say nothing against it: none reaches it, or it is all but certain and none contradicts
    it. A kept row is not estimated, and the prior does not touch it. Masks over rows follow the order of the CPD's
    `rows`. `is_given` says whether the network's rows are a person's beliefs, or only placeholders.
    """

    method = ""  # how it fits, where that is worth telling
    unseen_fate = "left uniform"  # of a placeholder that no case reaches

    def __init__(self, network: Network, variable: int, prior: float, is_given: bool) -> None:
        self.variables, self.variable, self.prior, self.is_given = network.variables, variable, prior, is_given
        self.name, self.size = network.variables[variable].name, network.variables.sizes[variable]
        self.parents, self.cpd = network.parents[variable], network.cpds[variable]

    @abstractmethod
    def statistics(self, cases: Cases) -> Statistics:
        """The sufficient statistics of cases that have the variable and all its parents."""

    @abstractmethod
    def row_weights(self, statistics: Statistics) -> Floats:
        """How many cases reach each row."""

    @abstractmethod
    def kept_rows(self, statistics: Statistics, least: float = 0.0) -> Bools:
        """Which rows are kept, where it takes more than `least` cases to reach one."""

    @abstractmethod
    def best_rows(self, statistics: Statistics, current: Cpd, kept: Bools) -> Sequence[Outcome]:
        """The rows that maximise the log-likelihood plus the log-prior. Those that are kept are not used."""

    @abstractmethod
    def log_likelihood(self, statistics: Statistics, cpd: Cpd) -> float:
        """The log-probability of the variable's values, given its parents'."""

    @abstractmethod
    def random_start(self, random: np.random.Generator, columns: Columns) -> Cpd:
        """A start for EM in which every row differs. `columns` are some of the cases."""

    def log_priors(self, statistics: Statistics, cpds: Sequence[Cpd], kept: Bools) -> Floats:
        """The log-density of the prior at each of some CPDs, up to a constant. The first is the current one."""
        return np.zeros(len(cpds))

    def estimate(self, statistics: Statistics, current: Cpd, kept: Bools) -> Cpd:
        """The maximum a posteriori CPD, among those that share the kept rows with `current`."""
        if kept.all():
            return current
        rows = zip(current.rows, self.best_rows(statistics, current, kept), kept.tolist(), strict=True)
        return current.with_rows([old if keep else new for old, new, keep in rows])

    def fallback(self, statistics: Statistics) -> Cpd:
        """The CPD whose rows stand where they are kept."""
        return self.cpd

    def exact_rows(self, statistics: Statistics, cpd: Cpd, kept: Bools) -> Sequence[Any]:
        """The rows of an estimate from complete cases: in fractions, where they are ratios of counts."""
        return cpd.rows

    def notes(self, statistics: Statistics, cpd: Cpd, kept: Bools) -> Iterator[Note]:
        """What the user should know about an estimate."""
        unseen = self.row_weights(statistics) < UNSEEN
        if unseen.any():
            kind = f"rows never seen, and {'kept as in the network' if self.is_given else self.unseen_fate}"
            yield kind, f"`{self.name}`: {unseen.sum():,} of {len(kept):,} {kind}: {self._labels(unseen)}"
        if self.is_given:
            fate = "is kept as in the network, since the cases give no reason to change it"
            yield from self.note(kept & ~unseen, "rows that the cases give no reason to change", fate)

    def note(self, rows: Bools, kind: str, predicate: str) -> Iterator[Note]:
        """A sentence about some rows, if there are any. It names them, unless they are all that the variable has."""
        if rows.any():
            yield kind, f"`{self.name}`{'' if rows.all() else f', given {self._labels(rows)},'} {predicate}"

    def _labels(self, rows: Bools) -> str:
        indices = np.flatnonzero(rows).tolist()
        more = f" and {len(indices) - _NAMED_ROWS:,} more" if len(indices) > _NAMED_ROWS else ""
        labels = [self.cpd.row_label(row, self.parents, self.variables) for row in indices[:_NAMED_ROWS]]
        return ", ".join(f"`{label or 'else'}`" for label in labels) + more

    def complete_statistics(self, cases: Cases, missing: Columns | None = None) -> Statistics:
        """The statistics of those cases that have the whole family. `missing` masks each column that has any gaps."""
        family = (*self.parents, self.variable)
        if not all(member in cases.columns for member in family):
            empty = {member: np.zeros(0, int if self.variables.sizes[member] else float) for member in family}
            return self.statistics(Cases(empty, np.zeros(0)))
        cases = Cases({member: cases.columns[member] for member in family}, cases.weights)
        if missing is None:
            missing = {member: missing_in(column) for member, column in cases.columns.items()}
        if gaps := [missing[member] for member in family if member in missing]:
            cases = cases.pick(np.flatnonzero(~np.logical_or.reduce(gaps)))
        return self.statistics(cases)

    def broadcast_statistics(self, columns: Columns, weights: Floats) -> Statistics:
        """The statistics of columns that broadcast against their weights, each entry of which is a complete case."""
        family = {member: columns[member] for member in (*self.parents, self.variable)}
        shape = np.broadcast_shapes((1,) * weights.ndim, *(column.shape for column in family.values()))
        weights = weights.sum(axis=tuple([axis for axis, size in enumerate(shape) if size == 1]), keepdims=True)
        held = weights > 0
        family = {member: np.broadcast_to(column, weights.shape)[held] for member, column in family.items()}
        return self.complete_statistics(Cases(family, weights[held]))

    def row_indices(self, cases: Cases) -> Codes:
        """Which row holds in each case."""
        if not isinstance(self.cpd, Rows):
            return configurations(cases, self.parents, self.variables.sizes)
        if self.cpd.choices is None:
            return holding_rows(self.cpd.keys, cases.columns, len(cases.weights))
        return np.take(self.cpd.choices, configurations(cases, self.parents, self.variables.sizes))

    def regressors(self, function: Linear) -> list[int]:
        """The continuous parents, but for those that only choose the row."""
        named, keyed = dict(function.weights), variables_in(*self.cpd.conditions)
        return [v for v in self.parents if not self.variables.sizes[v] and (v in named or v not in keyed)]


AnyEstimator = Estimator[Any]  # each is given only statistics of its own making
