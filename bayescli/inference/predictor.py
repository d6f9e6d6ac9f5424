"""Batch prediction: one target's posterior in many cases.

They run as a batch where the model allows, and otherwise by one query for each distinct case.
"""

from __future__ import annotations

import threading
from collections.abc import Collection
from decimal import Decimal
from fractions import Fraction
from math import log

import numpy as np

from bayescli.arrays import Array, Codes, Floats
from bayescli.engine.pool import Resources
from bayescli.errors import BayesError, ImpossibleEvidenceError
from bayescli.inference.batch import (
    Batch,
    batch_moments,
    by_missingness,
    has_batch_form,
    nonlinear_parents,
    with_values,
)
from bayescli.inference.densities import Columns, missing_in
from bayescli.inference.exact import ExactSolver
from bayescli.inference.scoring import SMALLEST
from bayescli.model.events import Is, Threshold
from bayescli.model.network import Network
from bayescli.model.questions import Evidence
from bayescli.numeric import narrow
from bayescli.tuples import NamedTuple

_LEAST_LOG = -1e15  # below this, a logarithm does not hold even the first digit


class Answers(NamedTuple):
    """The target's posteriors: a column for each case, and a row for each state, or for the mean and the SD."""

    values: Floats  # NaN if the case is impossible, or is refused
    tiny: list[dict[int, Decimal]]  # for each row, by case: what lies below the range of a double
    refusals: dict[int, BayesError]  # by case


def can_batch(
    network: Network, target: int, observed: Collection[int], evidence: Evidence, complete: Collection[int]
) -> bool:
    """Whether cases with the columns `observed`, of which those in `complete` lack no value, can run together."""
    if not network.variables[target].continuous:
        return has_batch_form(network, target, observed, evidence, complete)
    if_missing = has_batch_form(network, None, [*observed, target], evidence, complete)
    return if_missing and not nonlinear_parents(network, target)


class Predictor:
    """One target's posterior in many cases. It can be shared by threads, or pickled. `memory` is for one call."""

    def __init__(self, network: Network, target: int, evidence: Evidence, memory: int | None) -> None:
        self.network, self.target, self.evidence = network.replace(source=None, warnings=()), target, evidence
        self._memory = memory
        self._batch = Batch(network, None if network.variables[target].continuous else target, evidence, memory)
        self._solver = _CaseSolver(network, Resources(memory, jobs=1))
        self._solving = threading.Lock()  # the solver is plain Python, which threads would only slow

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.network, self.target, self.evidence, self._memory)

    def answers(self, columns: Columns, count: int) -> Answers:
        """The posterior in each of `count` cases. Every column is evidence, so leave out the target's own."""
        rows = self.network.variables.sizes[self.target] or 2
        answers = Answers(np.full((rows, count), np.nan), [{} for _ in range(rows)], {})
        if count:
            self._fill(columns, np.arange(count), answers)
        return answers

    def _fill(self, columns: Columns, cases: Codes, answers: Answers) -> None:
        """Writes the answers for some cases. If no batch can take them all, they are grouped by missing numbers."""
        columns = with_values(columns)
        numeric = [variable for variable, column in columns.items() if column.dtype.kind == "f"]
        incomplete = [variable for variable in numeric if missing_in(columns[variable]).any()]
        if not can_batch(self.network, self.target, columns, self.evidence, set(numeric).difference(incomplete)):
            if not incomplete:
                with self._solving:
                    self._case_by_case(columns, cases, answers)
                return
            for some in by_missingness(columns, incomplete):
                self._fill({variable: column[some] for variable, column in columns.items()}, cases[some], answers)
        elif self.network.variables[self.target].continuous:
            answers.values[:, cases] = batch_moments(self._batch, self.target, columns, len(cases))
        else:
            self._as_batch(columns, cases, answers)

    def _as_batch(self, columns: Columns, cases: Codes, answers: Answers) -> None:
        """Writes a discrete target's posteriors, with those that underflow as decimals."""
        found = self._batch.posteriors(columns, len(cases), up_to_scale=True)
        answers.values[:, cases] = found.probabilities
        for tiny, logs in zip(answers.tiny, found.logs, strict=True):
            tiny.update({int(cases[index]): number for index, number in underflows(logs).items()})

    def _case_by_case(self, columns: Columns, cases: Codes, answers: Answers) -> None:
        """Writes the answers from one exact query for each distinct case."""
        alike: dict[tuple[int | float | None, ...], list[int]] = {}
        cells = [_with_none(column) for column in columns.values()]
        for case, *values in zip(cases.tolist(), *cells, strict=True):
            alike.setdefault(tuple(values), []).append(case)
        for key, same in alike.items():
            findings = tuple([finding_of(v, value) for v, value in zip(columns, key, strict=True) if value is not None])
            try:
                (found,) = self._solver.marginals([self.target], self.evidence.joined(Evidence(findings)))
            except ImpossibleEvidenceError:
                continue
            except BayesError as error:
                answers.refusals.update(dict.fromkeys(same, error))
                continue
            for row, value in enumerate(map(narrow, found)):
                answers.values[row, same] = float(value)
                if isinstance(value, Decimal):
                    answers.tiny[row].update(dict.fromkeys(same, value))


class _CaseSolver(ExactSolver):
    """An exact solver that does not search impossible evidence for its minimal conflict."""

    def impossible(self, evidence: Evidence) -> ImpossibleEvidenceError:
        """The search would cost many answers for each impossible case."""
        return ImpossibleEvidenceError("impossible", "this case is impossible")


def _with_none(column: Array) -> list[int | float | None]:
    cells = column.astype(object)
    cells[missing_in(column)] = None
    return list(cells.tolist())


def underflows(logs: Floats) -> dict[int, Decimal]:
    """By index, those probabilities that lie below the range of a double, from their logarithms."""
    some = np.flatnonzero((logs < log(SMALLEST)) & (logs > _LEAST_LOG))
    powers = zip(some.tolist(), (logs[some] / log(10)).tolist(), strict=True)
    return {index: Decimal(f"{10 ** (power % 1):.11f}e{power // 1:.0f}") for index, power in powers}


def finding_of(variable: int, value: int | float) -> Is | Threshold:
    """A cell's state or number as evidence."""
    if isinstance(value, float):
        return Threshold(variable, "=", Fraction(repr(value)))  # as typed, and not the nearest binary fraction
    return Is(variable, frozenset((value,)))
