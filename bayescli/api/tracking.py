"""Following a dynamic network along series."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from math import isnan
from typing import TYPE_CHECKING, Unpack

from bayescli.api.base import ModelBase, require_whole
from bayescli.api.cases import CaseSource, CaseStream, read_options
from bayescli.errors import InputError, counted

if TYPE_CHECKING:
    import pyarrow as pa

    from bayescli.api.cases import ReadKeywords

_CHUNK_BYTES = 2**18
_PATIENCE = 0.001  # seconds that a row waits for the next, on a pipe


class TrackStream(CaseStream):
    """Series in pieces, with the log-likelihood of the rows so far. That is NaN where a series had to be unrolled."""

    log_likelihood = 0.0


class TrackingMethods(ModelBase):
    def track(
        self,
        series: CaseSource,
        target: str,
        *,
        smooth: bool = False,
        best: bool = False,
        ahead: int = 0,
        by: str | None = None,
        **reading: Unpack[ReadKeywords],
    ) -> pa.Table:
        """The rows, each a step, with the target's posterior given the rows so far, or with `smooth` given them all.

        `best` gives the most probable path instead. `ahead` adds so many rows of forecasts. `by` names a column that
        tells several series apart.
        """
        with self.track_stream(
            series, target, smooth=smooth, best=best, ahead=ahead, by=by, log_likelihood=not best, **reading
        ) as stream:
            return stream.to_arrow()

    @contextmanager
    def track_stream(
        self,
        series: CaseSource,
        target: str,
        *,
        smooth: bool = False,
        best: bool = False,
        ahead: int = 0,
        by: str | None = None,
        log_likelihood: bool = True,
        format: str = "parquet",
        **reading: Unpack[ReadKeywords],
    ) -> Iterator[TrackStream]:
        """The same in pieces, as `predict_stream` gives them. A filter gives each row as soon as it is read.

        To do without the `log_likelihood` saves a pass beside the best path.
        """
        from bayescli.data.dataset import open_dataset
        from bayescli.data.writing import Piece, render
        from bayescli.inference.tracking.passes import Job
        from bayescli.inference.tracking.reading import SeriesReader
        from bayescli.inference.tracking.track import Tracker
        from bayescli.model.dynamic import Dynamic

        self.require_no_evidence()
        require_whole(0, ahead=ahead)
        if best and (smooth or ahead):
            raise InputError("usage", "--best gives one path through the rows alone", "leave out --smooth and --ahead")
        if not isinstance(template := self.definition, Dynamic):
            remedy = "add an arc such as `Rain[t-1] -> Rain`; or for separate cases, use `bayes predict`"
            raise InputError("dynamic", "this needs a dynamic network, and no arc here comes from the past", remedy)
        variable, options = self._index(target), read_options(reading)._replace(patience=_PATIENCE)

        def pieces() -> Iterator[Piece]:
            for piece in tracker.pieces(partial(render, format)):
                stream.log_likelihood = tracker.log_likelihood
                yield piece

        size = _CHUNK_BYTES // (1 + len(template.variables[variable].states) // 8)  # as each state takes a column
        if by is not None and not (isinstance(series, str) and series == "-"):
            size *= 8  # enough rows for several workers
        with open_dataset(series, options, template.variables.names.exact, size) as dataset:
            reader = SeriesReader(dataset, template.variables, by)
            job = Job(variable, "best" if best else "smooth" if smooth else "filter", ahead, log_likelihood)
            tracker = Tracker(template, reader, job, self._resources)
            self._listener.note(reader.encoder.note(reader.by))
            stream = TrackStream([*dataset.layout.columns, *tracker.results], pieces())
            yield stream
        reader.report(self._listener.note)
        if not isnan(stream.log_likelihood):
            steps = counted(int(reader.lengths.sum()), "step")
            self._listener.note(f"Log-likelihood of {steps}: {round(stream.log_likelihood, 12) + 0:.12g}")
