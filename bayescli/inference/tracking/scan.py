"""Runs a recurrence along a series on whole arrays, by cutting the series into segments that advance side by side.

A segment's first message is the last of the one before, which is not yet known. So each starts from a guess, and is
then run again from its neighbour's end until it meets its earlier self, as it soon does in a model that forgets.
Nothing is returned until every segment starts where its neighbour ends, so forgetting affects only the time.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from bayescli.arrays import Array, Bools, Floats, Indices
from bayescli.inference.tracking.series import Series

Some = slice | Indices  # of the segments
Differ = Callable[[Array, Array], Bools]  # compares two messages, entry by entry

TOLERANCE = 2e-14  # within which two messages are the same but for rounding

_WIDTH = 6000  # entries in the messages of all segments: enough to hide the interpreter
_SHORTEST, _LONGEST = 64, 250  # segments
_PATIENCE = 750  # steps, within which a model is expected to forget


class Block:
    """Rows that are in order, laid out so that the first rows of all the segments come first, then the second rows.

    `first` and `last` are the positions of each series' ends. The last segment is padded with copies of the last row.
    Unless the block `is_cut`, it is one segment.
    """

    def __init__(self, rows: Series, depth: int, message_size: int, is_cut: bool) -> None:
        self.count = len(rows.ids)
        length = max(_SHORTEST, min(_LONGEST, self.count * message_size // _WIDTH))
        self.length = min(self.count, length) if is_cut else self.count
        self.segments = -(-self.count // self.length)
        self.size = self.length * self.segments
        self.columns = {source: self._laid_out(column) for source, column in rows.columns.items()}
        self.phases = self._laid_out(np.minimum(rows.steps, depth).astype(np.min_scalar_type(-depth - 2)))
        starts = np.append(0, np.flatnonzero(rows.ids[1:] != rows.ids[:-1]) + 1)
        self.ids = rows.ids[starts]
        self.first, self.last = self._positions(starts), self._positions(np.append(starts[1:], self.count) - 1)
        self.padding = self._positions(np.arange(self.count, self.size))

    def _positions(self, rows: Indices) -> Indices:
        return rows % self.length * self.segments + rows // self.length

    def _laid_out(self, column: Array) -> Array:
        return np.append(column, column[-1:].repeat(self.size - self.count)).reshape(self.segments, -1).T.ravel()

    def cut(self, values: Array) -> Array:
        """With the last axis as two: the row within a segment, and the segment."""
        return values.reshape(*values.shape[:-1], self.length, self.segments)

    def in_order(self, values: Array) -> Array:
        """With the last axis in the order of the rows again."""
        return self.cut(values).swapaxes(-1, -2).reshape(*values.shape[:-1], self.size)[..., : self.count]

    def at_ends(self, neutral: Array, later: Array | None) -> Array:
        """For each series, the message to its last row: a neutral one, unless it goes on into the next block."""
        messages = neutral[..., None].repeat(len(self.ids), axis=-1)
        messages[..., -1] = neutral if later is None else later.reshape(neutral.shape)
        return messages

    def previous(self, values: Floats, carried: Floats) -> Floats:
        """For each row, the values of the one before; or at the start of a series, those `carried`."""
        last = self.cut(values)[..., -1, :]
        shifted = np.concatenate([np.roll(last, 1, axis=-1), values[..., : self.size - self.segments]], axis=-1)
        shifted[..., self.first] = carried
        return shifted


class Scan:
    """One recurrence over one block.

    `step` takes messages and each of `inputs`, all with the segments as their last axis, and gives the next messages.
    `given` is the message that reaches each series' first row, or in `reverse` its last.
    """

    def __init__(
        self, block: Block, step: Callable[..., Array], inputs: Sequence[Array], given: Array, reverse: bool = False
    ) -> None:
        self.block, self.step, self.given, self.way = block, step, given, -1 if reverse else 1
        series = np.full(block.size, -1, np.int32)
        series[block.last if reverse else block.first] = np.arange(len(block.ids))
        # To go backwards, rows are taken from the last. Segments keep their order, so that slices stay contiguous.
        self.series, self._inputs = block.cut(series), [block.cut(values) for values in inputs]
        self._rows, self._restarts = range(block.length)[:: self.way], (self.series.max(axis=1) >= 0).tolist()

    def messages(
        self, guess: Array, differ: Differ, leap: Callable[[], Floats] | None = None, is_heavy: bool = False
    ) -> Array:
        """The message that reaches each row. `guess` is one that rules nothing out.

        Where guessing fails, `leap` gives each segment's true start. A step `is_heavy` if it takes much longer for all
        the segments than for one, so that fewer guesses pay.
        """
        block, messages = self.block, np.empty((*guess.shape, self.block.size), guess.dtype)
        kept = block.cut(messages)
        _, ends = self.sweep(guess[..., None].repeat(block.segments, axis=-1), slice(None), kept, None)
        has_neighbour = self.series[self._rows[0]] < 0
        has_neighbour[0 if self.way > 0 else -1] = False
        sweeps = _PATIENCE // block.length if is_heavy or leap else 2 + block.segments // 16
        while has_neighbour.any():
            starts = np.roll(ends, self.way, axis=-1)
            stale = has_neighbour & differ(starts, kept[..., self._rows[0], :]).reshape(-1, block.segments).any(axis=0)
            if not stale.any():
                break
            sweeps -= 1
            if sweeps < 0 and leap:
                self.sweep(leap(), slice(None), kept, None)
                break
            # With no sign of forgetting, only a segment whose neighbour is settled is worth running.
            some = np.flatnonzero(stale & ~np.roll(stale, self.way) if sweeps < 0 else stale)
            segments = slice(some[0], some[-1] + 1) if 2 * len(some) > some[-1] - some[0] else some
            segments, changed = self.sweep(starts[..., segments], segments, kept, differ)
            ends[..., segments] = changed
        return messages

    def sweep(self, message: Array, segments: Some, kept: Array | None, differ: Differ | None) -> tuple[Some, Array]:
        """Runs some segments from these starts, and gives them with their ends. Each row's message goes into `kept`.

        With `differ`, the segments that have come to repeat what was kept may be dropped.
        """
        for row in self._rows:
            if self._restarts[row]:
                series = self.series[row, segments]
                message[..., series >= 0] = self.given[..., series[series >= 0]]
            if kept is not None and differ and row % 8 == 0:
                is_open = differ(message, kept[..., row, segments]).reshape(-1, message.shape[-1]).any(axis=0)
                if 3 * is_open.sum() < is_open.size:
                    segments, message = np.arange(kept.shape[-1])[segments][is_open], message.compress(is_open, axis=-1)
                if not is_open.any():
                    break
            if kept is not None:
                kept[..., row, segments] = message
            message = self.step(message, *[values[..., row, segments] for values in self._inputs])
        return segments, message
