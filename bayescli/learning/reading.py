"""Reads the sound cases of a dataset, for `fit`, `learn` and `evaluate`, and accounts for those that are left out."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from operator import add
from typing import TypeVar

import numpy as np

from bayescli.data.dataset import Dataset, map_chunks
from bayescli.data.encoding import Encoder, Unknown, passed_over
from bayescli.data.layout import Chunk
from bayescli.engine.pool import Resources
from bayescli.errors import Diagnostic, InputError, LimitError
from bayescli.learning.estimator import Say
from bayescli.learning.statistics import Cases, concatenated
from bayescli.model.variables import Variables
from bayescli.tuples import NamedTuple

T = TypeVar("T")

_REPORTED_FAULTS = 20
_MOST_LEFT_OUT = 0.05  # of the cases
_COPIES = 3  # of the cases, that may be in memory at once


class ReadTotals(NamedTuple):
    """What some chunks held. Every field adds."""

    cases: int = 0
    weight: float = 0.0
    left_out: int = 0  # cases with a cell that is not a value of its variable
    left_out_weight: float = 0.0
    faults: tuple[Unknown, ...] = ()  # the first few such cells
    skipped: int = 0  # empty rows and comments
    blanked: int = 0  # cells that were taken as blank


class CaseReader:
    """One pass over the cases that have some weight and no faulty cell. `report` then says what else there was."""

    def __init__(
        self, dataset: Dataset, variables: Variables, resources: Resources, blank_unknown: bool = False
    ) -> None:
        self.dataset, self.resources, self.totals = dataset, resources, ReadTotals()
        self.encoder = Encoder(dataset.layout, variables, weighted=True, blank_unknown=blank_unknown)

    def map(self, label: str, task: Callable[[Cases], T]) -> Iterator[T]:
        """The task's result for the cases of each chunk, worked out in parallel."""
        work = partial(_run, task, self.encoder)
        for result, totals in map_chunks(label, work, self.dataset, self.resources, self.encoder.numeric):
            self.totals = ReadTotals._make(map(add, self.totals, totals))
            self.totals = self.totals._replace(faults=self.totals.faults[:_REPORTED_FAULTS])
            yield result

    def everything(self) -> Cases:
        """All the cases, in memory."""
        parts, room = [], self.resources.memory_limit() // _COPIES
        for cases in self.map("Reading", _unchanged):
            parts.append(cases)
            room -= cases.nbytes
            if room < 0:
                message = f"this holds all the cases in memory, and those of {self.dataset.layout.name} do not fit"
                raise LimitError("memory", message, "raise --memory, or use only some; `bayes fit` takes any number")
        return concatenated(parts)

    def report(self, job: str, say: Say) -> Sequence[Diagnostic]:
        """Says what was skipped, and returns the first faults. It refuses too many, which leave no fair sample."""
        totals, encoder = self.totals, self.encoder
        for note in passed_over(totals.skipped, totals.blanked):
            say(note, warning=bool(totals.skipped))
        faults, are_many = list(map(encoder.describe, totals.faults)), totals.left_out > _MOST_LEFT_OUT * totals.cases
        if are_many or totals.left_out_weight > _MOST_LEFT_OUT * totals.weight:
            message = f"{totals.left_out:,} of the {totals.cases:,} cases have errors, and at most 5% may be left out"
            remedy = "correct those cells, add the states that they name, or say with --na that they are blanks"
            message += "" if are_many else ", by weight"
            raise InputError.of([*faults, Diagnostic("cases", message, remedy)])
        if not totals.weight:
            raise self.no_cases(job)
        return faults

    def no_cases(self, job: str) -> InputError:
        message = f"{self.dataset.layout.name} has no case to {job}"
        return InputError("cases", message, "put a row for each below the header")


def _run(task: Callable[[Cases], T], encoder: Encoder, chunk: Chunk) -> tuple[T, ReadTotals]:
    values, weights, records, unknown, blanked = encoder.encode(chunk)
    is_faulty = np.isin(records.lines, [fault.line for fault in unknown])
    cases, is_used = Cases(values, weights), ~is_faulty & (weights > 0)
    totals = ReadTotals(
        cases=int(np.count_nonzero(is_used | is_faulty)),
        weight=float(weights.sum()),
        left_out=int(is_faulty.sum()),
        left_out_weight=float(weights[is_faulty].sum()),
        faults=tuple(unknown[:_REPORTED_FAULTS]),
        skipped=records.skipped,
        blanked=len(blanked),
    )
    return task(cases if is_used.all() else cases.pick(is_used)), totals


def _unchanged(cases: Cases) -> Cases:
    return cases
