"""Follows a target along the series of a dataset, and gives each row with the target's posterior beside it."""

from collections.abc import Callable, Iterator
from itertools import chain
from math import nan

import numpy as np

from bayescli import limits
from bayescli.arrays import Array, Floats
from bayescli.data.columns import Column, Results, States
from bayescli.data.records import Records, blank_records
from bayescli.data.writing import CaseTable, Piece
from bayescli.engine.pool import Resources, run_tasks
from bayescli.errors import BayesError, InputError
from bayescli.inference.gaussian.elimination import beyond_doubles
from bayescli.inference.predictions import result_names
from bayescli.inference.predictor import underflows
from bayescli.inference.scoring import most_probable
from bayescli.inference.tracking.kalman import Kalman
from bayescli.inference.tracking.passes import Job, Part, follow, split
from bayescli.inference.tracking.reading import SeriesReader
from bayescli.inference.tracking.series import FORECAST, Series, joined, ordering, unsorted, widened
from bayescli.inference.tracking.switching import Hindrance, by_unrolling, hindrance
from bayescli.inference.window import Window
from bayescli.model.dynamic import Dynamic, Lagged

_FORECAST_ROWS = 2**16  # at a time


class Tracker:
    """One run of `track`. It keeps a belief for each series, and for continuous variables its last few rows."""

    def __init__(self, template: Dynamic, reader: SeriesReader, job: Job, resources: Resources) -> None:
        self.template, self.reader, self.job, self.resources = template, reader, job, resources
        self.variable = template.variables[job.target]
        self.results = result_names(self.variable)[-1 if job.mode == "best" else 0 :]
        reader.layout.refuse_taken(self.results)
        self.log_likelihood = 0.0 if job.is_scored else nan  # NaN too once the series has been unrolled
        self._parts: list[Part] = []
        self._beliefs: list[Floats] = []
        self._recent: list[Series] = []
        self._hindrance: Hindrance | None = None

    def pieces(self, render: Callable[[CaseTable], Piece]) -> Iterator[Piece]:
        """The rows in pieces, and then the forecasts. A filter gives each as soon as it is read."""
        chunks = self.reader.chunks(self.resources.progress)
        if self.job.mode != "filter":
            all_records, parts = zip(*chunks, strict=True)
            values, error = self._answers(joined(parts))
            if error:
                raise error
            each = np.split(values, np.cumsum([len(rows.ids) for rows in parts[:-1]], dtype=int), axis=1)
            yield from run_tasks(render, map(self._table, each, all_records), self.resources._replace(cluster=None))
            self.job = self.job._replace(mode="filter")  # past the last row, to smooth is to filter
        for records, rows in chain(chunks, self._forecasts(self.job.ahead)):
            values, error = self._answers(rows)
            if values.shape[1] or not error:
                yield render(self._table(values, records))
            if error:
                raise error

    def _forecasts(self, ahead: int) -> Iterator[tuple[Records, Series]]:
        """Blank rows that carry each series on."""
        reader, sizes = self.reader, self.template.variables.sizes
        names, total = list(reader.ids), ahead * len(reader.ids)
        for start in range(0, total, _FORECAST_ROWS):
            ids, offsets = np.divmod(np.arange(start, min(start + _FORECAST_ROWS, total)), ahead)
            records = blank_records(reader.layout, len(ids), reader.by, [names[each] for each in ids.tolist()])
            columns = {Lagged(v, 0): np.full(len(ids), -1 if sizes[v] else nan) for v in reader.encoder.columns}
            yield records, Series(columns, ids, reader.lengths[ids] + offsets, np.full(len(ids), FORECAST))

    def _answers(self, unordered: Series) -> tuple[Array, BayesError | None]:
        """The values for rows in the file's order, up to the first that is impossible; and the error for that."""
        if not len(unordered.ids):
            return np.zeros((len(self.variable.states) or 2, 0), int), None
        rows = known = unordered.pick(order := ordering(unordered.ids))
        if not all(self.template.variables.sizes):
            known, rows = self._with_past(rows)
        self._parts = self._parts or self._split(rows)
        self._hindrance = self._hindrance or hindrance(self._parts, rows, self.job.target)
        values, logs = self._unrolled(rows, known, self._hindrance) if self._hindrance else self._followed(rows)
        if self.variable.continuous and not np.isfinite(values).all() and not (logs == -np.inf).any():
            raise beyond_doubles()
        if logs.min() > -np.inf:
            return unsorted(values, order), None
        row = rows.earliest(~(logs > -np.inf))
        count = np.searchsorted(unordered.lines, rows.lines[row])
        return unsorted(values, order)[:, :count], self.reader.impossible(rows, row)

    def _split(self, rows: Series) -> list[Part]:
        parts, target = split(Window.of(self.template), rows, self.job), self.job.target
        is_normal = isinstance(parts[-1], Kalman) and target in parts[-1].variables
        if self.job.mode == "best" and self.variable.continuous and not is_normal:  # a mixture's mode is not its mean
            message = f"`{self.variable.name}` is continuous and not part of a Kalman filter, so it has no best path"
            raise InputError("usage", message, "ask for the path of a discrete variable, or use --smooth")
        return parts

    def _with_past(self, rows: Series) -> tuple[Series, Series]:
        """The rows among the recent ones of every series; and by themselves, with lagged columns."""
        known = joined([*self._recent, rows])
        is_new = (np.arange(len(known.ids)) >= len(known.ids) - len(rows.ids))[order := ordering(known.ids)]
        lagged = known.pick(order).with_past(self.template)
        known = lagged._replace(columns={source: lagged.columns[source] for source in rows.columns})
        most = max(self.template.depth, limits.SWITCHED_STEPS)
        self._recent = [known.pick(known.ids != np.append(known.ids, [-1] * most)[most:])]
        return known, lagged.pick(slice(None) if is_new.all() else is_new)

    def _followed(self, rows: Series) -> tuple[Array, Floats]:
        beliefs = self._beliefs or [np.zeros((part.size, 0)) for part in self._parts]
        self._beliefs = [widened(each, len(self.reader.ids)) for each in beliefs]
        values, logs = follow(self._parts, rows, self._beliefs, self.job, self.resources)
        logs[rows.contradictions(self.template.static)] = -np.inf
        self.log_likelihood += float(logs.sum(where=rows.lines < FORECAST))
        return values, logs

    def _unrolled(self, rows: Series, known: Series, cause: Hindrance) -> tuple[Array, Floats]:
        if self.job.mode == "best":
            raise cause.refusal(self.reader.layout, "--best")
        if rows.steps.max() >= limits.SWITCHED_STEPS:
            raise cause.refusal(self.reader.layout, f"a series of more than {limits.SWITCHED_STEPS} steps")
        self.log_likelihood = nan
        return by_unrolling(self.template, rows, known, self.job.target, self.job.mode == "smooth", self.resources)

    def _table(self, values: Array, records: Records) -> CaseTable:
        states, columns = self.variable.states, list[Column]()
        if not states:
            columns += [Results(row, {}) for row in (*values, values[0])][-len(self.results) :]
        elif self.job.mode == "best":
            columns.append(States(values[0], states))
        else:
            probabilities = np.exp(values)
            columns += map(Results, probabilities, map(underflows, values))
            columns.append(States(most_probable(probabilities), states))
        return CaseTable(self.results, columns, records.head(values.shape[1]))
