"""The Kalman filter and the Rauch-Tung-Striebel smoother, in square-root form.

Each variable is held as a row: its mean, and then its loadings on independent standard normals. Conditioning projects a
row out of the others, so no covariance is formed or inverted, and vague priors and exact functions lose no digits.
The state that a step passes on is `mean + root @ w`, and the smoother works on that standard normal `w`.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from math import log, pi

import numpy as np

from bayescli import limits
from bayescli.arrays import Bools, Floats, Indices
from bayescli.errors import LimitError
from bayescli.inference.gaussian.elimination import ROUNDING
from bayescli.inference.tracking.scan import TOLERANCE, Block, Scan
from bayescli.inference.tracking.series import alike
from bayescli.inference.window import Window
from bayescli.model.dynamic import Lagged
from bayescli.tuples import NamedTuple

_EPSILONS = 5e-16  # of a mean's size, which rounding adds to it again in every step
_MISMATCH = 1e-9  # of a reading and of the terms of its mean, by which it may differ from a value that is certain
_WIDE = 12  # numbers in a state, from which BLAS and LAPACK beat arithmetic on all the segments at once


class KalmanPass(NamedTuple):
    """What is known of a block, by [variable, column, row]. The last variables are the `w` of the step before."""

    loadings: Floats  # the mean, and then the loadings on this step's `w`
    rest: Floats  # the loadings on noise that no later step sees
    log_likelihoods: Floats


class Kalman:
    """Filters continuous `variables`. Those in `observed` have columns, and so have all their discrete parents."""

    def __init__(self, window: Window, variables: Sequence[int], observed: Collection[int]) -> None:
        self.window, self.slots = window, window.interface(variables)
        self.variables = [variable for variable in window.template.topological_order() if variable in variables]
        self.switches = sorted({p for v in variables for p in window.parents(v) if p.variable not in variables})
        if (count := len(self.slots)) > limits.TRACKED_NUMBERS:
            message = f"each step passes {count:,} numbers to the next, and the limit is {limits.TRACKED_NUMBERS}"
            raise LimitError("interface", message, "use shorter lags, or ask `bayes query` about a few steps")
        self.sources = [Lagged(v, 0) for v in self.variables] + [Lagged(v, lag + 1) for v, lag in self.slots]
        self.readings = [Lagged(v, 0) for v in self.variables if v in observed]
        self._standard = np.eye(count, count + 1, 1)  # a state that is `w` itself
        self.size = self._standard.size
        self.width = len(self.sources) * (len(self.sources) + 1)

    def _kinds(self, block: Block) -> Iterator[tuple[Indices, int, dict[int, int]]]:
        """The rows in groups that follow the same equations, each with its phase and its discrete parents' states."""
        for rows in alike([block.phases, *(block.columns[source] for source in self.switches)], block.size):
            states = self.window.values({source: block.columns[source][rows[0]] for source in self.switches})
            yield rows, int(block.phases[rows[0]]), {variable: int(state) for variable, state in states.items()}

    def forward(self, block: Block, before: Floats) -> tuple[KalmanPass, Floats]:
        """The Kalman filter, from each series' last state; and each one's state at the end of the block."""
        kinds, equations, carried = np.empty(block.size, np.intp), [], len(self.slots)
        for kind, (rows, phase, states) in enumerate(self._kinds(block)):
            kinds[rows] = kind
            functions = self.window.equations(self.slots, self.variables, phase, states)
            equations.append([functions[source] for source in self.sources])
        stacked, kept = np.stack(equations, axis=-1), [self.sources.index(slot) for slot in self.slots]
        readings = np.reshape([block.columns[source] for source in self.readings], (-1, block.size))

        def step(state: Floats, kinds: Indices, readings: Floats) -> KalmanPass:
            rows = np.zeros((len(self.sources) + carried, stacked.shape[1], len(kinds)))
            own = stacked.take(kinds, axis=-1)
            rows[: len(own), : carried + 1] = _substituted(own[:, : carried + 1], state)
            rows[: len(own), carried + 1 :] = own[:, carried + 1 :]
            rows[len(own) :, : carried + 1] = self._standard[..., None]
            means, rest, logs = rows[:, 0], rows[:, 1:], np.zeros(len(kinds))
            floors = ROUNDING**2 * (rest * rest).sum(axis=1)
            terms = np.abs(own[:, 0]) + np.abs(own[:, 1 : carried + 1] * state[:, 0]).sum(axis=1)  # of each mean
            for row, values in zip(map(self.sources.index, self.readings), readings, strict=True):
                is_seen = ~np.isnan(values)
                errors = np.where(is_seen, values - means[row], 0.0)
                gains, spread = _project_out(rest, row, np.where(is_seen, floors[row], np.inf))
                distances = errors / np.where(spread > 0, spread, np.inf)
                means += gains * distances
                certain = np.where(np.abs(errors) > _MISMATCH * (np.abs(values) + terms[row]), -np.inf, 0.0)
                logs += np.where(spread > 0, -np.log(spread) - (distances**2 + log(2 * pi)) / 2, certain)
                np.copyto(means[row], values, where=is_seen & (spread > 0))
            rest *= ((rest * rest).sum(axis=1) > floors)[:, None]
            return KalmanPass(_triangular(means, rest, kept, floors), rest, logs)

        given = before.reshape(carried, carried + 1, len(block.ids))
        scan = Scan(block, lambda *row: step(*row).loadings[kept], (kinds, readings), given)
        known = step(scan.messages(self._standard, _differ), kinds, readings)
        return known, known.loadings[kept][..., block.last].reshape(before.shape)

    def backward(self, block: Block, forward: KalmanPass, later: Floats | None) -> tuple[KalmanPass, Floats]:
        """The smoother, from the next block's message if the last series goes on; and this block's message."""

        def step(noise: Floats, loadings: Floats, rest: Floats) -> Floats:
            loadings = _substituted(loadings, noise)
            rest = np.concatenate([loadings[:, 1:], rest], axis=1)
            return _triangular(loadings[:, 0], rest, range(len(rest)), ROUNDING**2 * (rest * rest).sum(axis=1))

        links = forward.loadings[len(self.sources) :], forward.rest[len(self.sources) :]
        noises = Scan(block, step, links, block.at_ends(self._standard, later), True).messages(self._standard, _differ)
        smoothed = forward._replace(loadings=_substituted(forward.loadings, noises))
        return smoothed, step(noises[..., :1], *(link[..., :1] for link in links))

    def posterior(self, block: Block, known: KalmanPass, target: int) -> Floats:
        """A row of the target's means, and one of its standard deviations."""
        row = self.variables.index(target)
        variances = (known.loadings[row, 1:] ** 2).sum(axis=0) + (known.rest[row] ** 2).sum(axis=0)
        return np.array([known.loadings[row, 0], np.sqrt(variances)])

    def completions(
        self, block: Block, known: KalmanPass
    ) -> Iterator[tuple[Sequence[int], dict[int, Floats], dict[int, Floats]]]:
        """The E step: CPDs, the means of their families in some rows, and their loadings in all those rows."""
        for rows, phase, _ in self._kinds(block):
            if len(rows := np.setdiff1d(rows, block.padding, assume_unique=True)):
                loadings = np.concatenate([known.loadings[..., rows], known.rest[..., rows]], axis=1)
                means = {source: block.columns[source][rows] for source in self.switches}
                means.update(zip(self.sources, loadings[:, 0], strict=False))
                spread = dict(zip(self.sources, loadings[:, 1:], strict=False))
                yield self.window.families(self.variables, phase), self.window.values(means), self.window.values(spread)


def _substituted(functions: Floats, arguments: Floats) -> Floats:
    """Linear functions, each with its constant first, of arguments that are such functions themselves."""
    result: Floats = np.einsum("ijb,jkb->ikb", functions[:, 1:], arguments, optimize=len(arguments) >= _WIDE)
    result[:, 0] += functions[:, 0]
    return result


def _project_out(rows: Floats, pivot: int, floor: Floats) -> tuple[Floats, Floats]:
    """One step of modified Gram-Schmidt, in place. Returns each row's part along the pivot, and the pivot's length.

    Where the pivot's square is not above `floor`, nothing changes and both are 0.
    """
    products = (rows * rows[pivot]).sum(axis=1)
    squares = np.where(products[pivot] > floor, products[pivot], np.inf)
    rows -= (products / squares)[:, None] * rows[pivot]
    parts = products / np.sqrt(squares)
    return parts, parts[pivot]


def _triangular(means: Floats, rest: Floats, pivots: Sequence[int], floors: Floats) -> Floats:
    """The means, and beside them the Cholesky factor that `pivots` span. What they do not span stays in `rest`.

    Many pivots are taken at once by a QR decomposition, unless one that is uncertain is a function of the others.
    """
    if len(pivots) >= _WIDE:
        places = np.flatnonzero(rest[pivots].any(axis=(1, 2)))
        uncertain, result = np.take(pivots, places), np.zeros((len(rest), 1 + len(pivots), rest.shape[-1]))
        basis, factor = np.linalg.qr(rest[uncertain].T)
        lengths = factor.diagonal(axis1=1, axis2=2)
        if (lengths**2 > floors[uncertain].T).all():
            basis *= np.sign(lengths)[:, None]
            parts = basis.swapaxes(1, 2) @ rest.T.copy()
            rest -= (basis @ parts).T
            result[:, 0], result[:, 1 + places], rest[uncertain] = means, parts.T, 0
            return result
    return np.stack([means, *(_project_out(rest, pivot, floors[pivot])[0] for pivot in pivots)], axis=1)


def _differ(first: Floats, second: Floats) -> Bools:
    """Entries are judged beside their variable's spread. Means also share the rounding of the largest, in spreads."""
    spreads = np.abs(first[:, 1:]).sum(axis=1, keepdims=True)
    margins = TOLERANCE * (np.abs(first) + spreads)
    sizes = np.abs(first[:, :1]) / np.where(spreads > 0, spreads, np.inf)
    margins[:, :1] += _EPSILONS * sizes.max(axis=0, initial=0) * spreads
    return np.asarray(np.abs(first - second) > margins)
