"""The discrete part of a dynamic network as a hidden Markov chain, whose state is the joint state of the interface.

The CPDs with parents in the past make the transition. All others make the emission, in which the variables that are not
part of the state are summed out, a connected group at a time.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from math import log, prod

import numpy as np

from bayescli import graph, limits
from bayescli.arrays import Array, Codes, Floats, Indices
from bayescli.engine.pool import Resources
from bayescli.errors import InputError, LimitError
from bayescli.inference.batch import is_mixed
from bayescli.inference.densities import linear, log_cpd, missing_in, where_holds
from bayescli.inference.tracking.markov import Reduce, Transition, backtrack, log_max, log_sum, moved, propagate
from bayescli.inference.tracking.scan import Block
from bayescli.inference.tracking.series import alike
from bayescli.inference.window import Window
from bayescli.model.cpds import Normal
from bayescli.model.dynamic import Lagged
from bayescli.numeric import LEAST_NORMAL, WIDE, Number, widen
from bayescli.tuples import NamedTuple

_ENTRIES = 2**21  # in the table of a group for some rows
_LARGEST_LOG = 400.0  # of a ratio that a product of matrices may sum

Columns = Mapping[Lagged, Array]


class EmissionGroup(NamedTuple):
    """Variables that make one factor of the emission."""

    variables: Sequence[int]
    reads: Sequence[Lagged]  # the columns that it depends on
    is_timed: bool  # whether it depends on the phase too


class EmissionTable(NamedTuple):
    """A group's log-probabilities in rows that have the same blanks, by [each of `unknown`..., state, row]."""

    rows: Indices | slice
    unknown: Sequence[int]
    families: Sequence[int]
    values: Mapping[int, Array]  # of the window's variables, shaped to broadcast
    logs: Floats

    def posterior(self, beliefs: Floats) -> Floats:
        """The logarithms of the joint posterior, from those of the state's."""
        if not self.unknown:
            return beliefs[:, self.rows]
        totals = log_sum(self.logs.reshape(-1, *self.logs.shape[-2:]))
        return self.logs + (beliefs[:, self.rows] - np.where(totals > -np.inf, totals, 0.0))


class ChainPass(NamedTuple):
    """What is known of a block, as logarithms by [state, row]."""

    beliefs: Floats  # given the rows so far; or after the backward pass, given all
    log_likelihoods: Floats  # of each row, given those before it
    emissions: Floats
    predicted: Floats  # given the rows before
    filtered: Floats
    before: Floats  # for each series, what the block started from


class Chain:
    """Forward-backward over `variables`, of which those in `observed` have columns. `kept` ones join the state."""

    def __init__(
        self, window: Window, variables: Sequence[int], observed: Collection[int], kept: Collection[int] = ()
    ) -> None:
        self.window, self.variables, self.observed = window, variables, observed
        network, template, sizes = window.network, window.template, window.template.variables.sizes
        for variable in filter(observed.__contains__, variables):
            rows = [row for family in window.cpds_of(variable) for row in network.cpds[family].rows]
            if any(isinstance(row, Normal) and not row.variance for row in rows):
                name = template.variables[variable].name
                message = f"`{name}` has a row with no variance, so its readings have no density"
                raise InputError("continuous", message, "give it a small sd, or make it discrete")
        self.moving = [v for v in variables if template.lags[v] and not is_mixed(network, v)]  # by the transition
        slots = {Lagged(v, 0) for v in variables if v in self.moving or v in kept or v in template.static}
        for variable in variables:
            for parent, lag in window.parents(variable):
                if variable in self.moving:  # a transition sees the last state too
                    slots.update(Lagged(parent, nearer) for nearer in range(max(lag, 1)))
                elif lag:
                    slots.update(Lagged(parent, nearer) for nearer in range(lag + 1))
        self.slots = sorted(slot for slot in slots if sizes[slot.variable])
        self.shape = [sizes[variable] for variable, _ in self.slots]
        self.size = self.width = prod(self.shape)
        if self.size > limits.TRACKED_STATES:
            raise self._too_many([v for v, _ in self.slots], limits.TRACKED_STATES)
        self.states = dict(zip(self.slots, np.indices(self.shape).reshape(-1, self.size, 1), strict=True))
        # In the transition, the state's other variables are uniform. The emission makes up for that.
        free = [v for v, lag in self.slots if not lag and v not in self.moving]
        self._log_free = [log(prod(sizes[v] for v in free if not (phase and v in template.static))) for phase in (0, 1)]
        self.initial, self.moves = self._transition(0)[0], list[Transition]()
        for phase in range(1, window.depth + 1):  # it changes only where a variable's last parent comes to exist
            is_new = phase == 1 or any(template.lags[variable] == phase for variable in self.moving)
            self.moves.append(Transition(self._transition(phase)) if is_new else self.moves[-1])
        self.groups = list(self._groups())

    def _too_many(self, variables: Sequence[int], most: int) -> LimitError:
        names = self.window.template.variables.listed(dict.fromkeys(variables))
        message = f"following {names} together takes more than the limit of {most:,} joint states"
        return LimitError("interface", message, "use fewer states or lags, or ask `bayes query` about a few steps")

    def _pair(self) -> dict[int, Array]:
        """The window's variables by [last state, state]."""
        earlier = {Lagged(variable, lag + 1): states for (variable, lag), states in self.states.items()}
        return self.window.values({slot: states.T for slot, states in self.states.items()} | earlier)

    def _transition(self, phase: int) -> Floats:
        factors = self.window.transition(self.slots, self.moving, phase, _log, Resources())
        return np.asarray(sum(factors, -self._log_free[phase > 0]))

    def _groups(self) -> Iterator[EmissionGroup]:
        """The CPDs of the emission, joined where they share a variable that is summed out."""
        window, template = self.window, self.window.template
        emitting = [v for v in self.variables if v not in self.moving or v in self.observed]
        scopes = [[Lagged(v, 0), *(() if v in self.moving else window.parents(v))] for v in emitting]
        is_summed = [size and Lagged(v, 0) not in self.states for v, size in enumerate(template.variables.sizes)]
        for indices in graph.connected_groups([[v for v, _ in scope if is_summed[v]] for scope in scopes]):
            members = [emitting[index] for index in indices]
            reads = {source for index in indices for source in scopes[index] if source not in self.states}
            reads = {s for s in reads.union(Lagged(v, 0) for v in members) if s.variable in self.observed}
            is_timed = any(v in template.static or (template.lags[v] and v not in self.moving) for v in members)
            yield EmissionGroup(members, sorted(reads), is_timed)

    def _tables(self, group: EmissionGroup, columns: Columns, phases: Codes) -> Iterator[EmissionTable]:
        """A group's tables for all the rows, one for each pattern of blanks, in parts that fit in memory."""
        window, sizes = self.window, self.window.template.variables.sizes
        blanks = {source: missing_in(columns[source]) for source in group.reads}
        for rows in alike([*blanks.values(), *([phases] if group.is_timed else [])], len(phases)):
            known = [source for source in group.reads if not blanks[source][rows[0]]]
            unseen = [v for v in group.variables if Lagged(v, 0) not in known and Lagged(v, 0) not in self.states]
            unknown = sorted([v for v in unseen if sizes[v]], key=lambda v: v not in self.observed)
            # The density of a reading that is missing integrates to 1.
            weighed = [v for v in group.variables if v not in self.moving and (sizes[v] or v not in unseen)]
            families, shape = window.families(weighed, phases[rows[0]]), [*(sizes[v] for v in unknown), self.size]
            if prod(shape) > limits.TABLE_ENTRIES:
                raise self._too_many([*unknown, *(v for v, _ in self.slots)], limits.TABLE_ENTRIES)
            axes = dict(zip([Lagged(v, 0) for v in unknown], np.indices([*shape, 1], sparse=True), strict=False))
            step = max(1, _ENTRIES // prod(shape))
            for start in range(0, len(rows), step):
                some = slice(start, start + step) if len(rows) == len(phases) else rows[start : start + step]
                seen = {source: columns[source][some] for source in group.reads}
                values = window.values({**seen, **axes, **self.states})
                terms = [log_cpd(window.network, family, values) for family in families]
                terms += [np.where(self.states[s] == seen[s], 0.0, -np.inf) for s in known if s in self.states]
                logs = sum(terms[1:], terms[0]) if terms else 0.0
                yield EmissionTable(some, unknown, families, values, np.broadcast_to(logs, (*shape, len(phases[some]))))

    def _kinds(self, group: EmissionGroup, block: Block) -> tuple[Indices | None, Columns, Codes]:
        """Where a group has few kinds of row: each row's kind, and the columns and phases of the kinds."""
        shape = [self.window.template.variables.sizes[variable] + 1 for variable, _ in group.reads]
        phases = self.window.depth + 1 if group.is_timed else 1
        if 1 in shape or 2 * prod(shape) * phases > block.size:
            return None, block.columns, block.phases
        kinds = block.phases.astype(np.intp) if group.is_timed else np.zeros(block.size, np.intp)
        for source, size in zip(group.reads, shape, strict=True):
            kinds *= size
            kinds += block.columns[source]
            kinds += 1
        each_phase, *codes = np.indices([phases, *shape]).reshape(len(shape) + 1, -1)
        return kinds, {source: own - 1 for source, own in zip(group.reads, codes, strict=True)}, each_phase

    def _emissions(self, block: Block, reduce: Reduce) -> tuple[Floats, Floats]:
        """Each row's log-probability in each state, less the largest of those; and that largest.

        Blank readings are summed out, and `reduce` takes out the variables that have no column.
        """
        factors, tops = [], np.where(block.phases > 0, self._log_free[1], self._log_free[0])
        for group in self.groups:
            kinds, columns, phases = self._kinds(group, block)
            logs = np.empty((self.size, len(phases)))
            for table in self._tables(group, columns, phases):
                blanks = prod(table.logs.shape[: sum(variable in self.observed for variable in table.unknown)])
                logs[:, table.rows] = reduce(log_sum(table.logs.reshape(blanks, -1, *table.logs.shape[-2:])))
            top = _scale(logs)
            factors.append(logs if kinds is None else logs.take(kinds, axis=1))
            tops += top if kinds is None else top.take(kinds)
        emissions = factors.pop() if factors else np.zeros((self.size, block.size))
        for factor in factors:
            emissions += factor
        if factors:
            tops += _scale(emissions)
        emissions[:, block.padding] = 0.0
        return emissions, tops

    def _predicted(self, block: Block, emissions: Floats, before: Floats, reduce: Reduce) -> Floats:
        """The message that reaches each row from those before it."""
        phases = block.phases[block.first]
        starts = self.initial[:, None].repeat(len(phases), axis=1)
        if phases.any():
            starts[:, phases > 0] = moved(self.moves, before[:, phases > 0], phases[phases > 0], reduce)
        return propagate(block, self.moves, emissions, starts, reduce=reduce)

    def forward(self, block: Block, before: Floats) -> tuple[ChainPass, Floats]:
        """The forward algorithm, from each series' last belief; and each one's belief at the end of the block."""
        emissions, tops = self._emissions(block, log_sum)
        predicted = self._predicted(block, emissions, before, log_sum)
        filtered = predicted + emissions
        totals = log_sum(filtered).copy()
        filtered -= totals
        return ChainPass(filtered, totals + tops, emissions, predicted, filtered, before), filtered[:, block.last]

    def backward(self, block: Block, forward: ChainPass, later: Floats | None) -> tuple[ChainPass, Floats]:
        """The backward algorithm, from the next block's message if the last series goes on; and this block's."""
        given = block.at_ends(np.zeros(self.size), later)
        moves, first = [move.reversed for move in self.moves], block.first[:1]
        beliefs = propagate(block, moves, forward.emissions, given, reverse=True)
        earlier = beliefs[:, first] + forward.emissions[:, first]
        beliefs += forward.filtered
        beliefs -= log_sum(beliefs).copy()
        return forward._replace(beliefs=beliefs), moved(moves, earlier - earlier.max(), block.phases[first])

    def posterior(self, block: Block, known: ChainPass, target: int) -> Floats:
        """By [state, row], the target's log-probabilities; or if it is continuous, its mean and standard deviation."""
        if Lagged(target, 0) in self.states:
            return _log_marginal(known.beliefs.reshape(*self.shape, -1), self.slots.index(Lagged(target, 0)))
        size = self.window.template.variables.sizes[target]
        group, result = next(g for g in self.groups if target in g.variables), np.zeros((size or 2, block.size))
        for table in self._tables(group._replace(is_timed=True), block.columns, block.phases):
            own = table.values.get(target)
            if target in table.unknown:
                result[:, table.rows] = _log_marginal(table.posterior(known.beliefs), table.unknown.index(target))
            elif own is not None and size:
                result[:, table.rows] = np.log(own == np.arange(size)[:, None])
            elif own is not None and not np.isnan(own[0]):
                result[0, table.rows] = own
            else:
                phase = 0 if target in self.window.template.static else block.phases[table.rows][0]
                (family,) = self.window.families([target], phase)
                result[:, table.rows] = self._moments(family, table.values, np.exp(table.posterior(known.beliefs)))
        return result

    def _moments(self, family: int, values: Mapping[int, Array], shares: Floats) -> Floats:
        """The mean and standard deviation of a mixture of normals, by the law of total variance."""
        cpd, (means, variances) = self.window.network.cpds[family], np.zeros((2, *shares.shape))
        for key, normal in zip(cpd.conditions, cpd.rows, strict=True):
            assert isinstance(normal, Normal)
            np.copyto(means, linear(normal.mean, values), where=where_holds(key, values))
            np.copyto(variances, normal.variance, where=where_holds(key, values))
        axes = tuple(range(shares.ndim - 1))
        mean = (shares * means).sum(axis=axes)
        return np.array([mean, np.sqrt((shares * (variances + (means - mean) ** 2)).sum(axis=axes))])

    def completions(self, block: Block, known: ChainPass) -> Iterator[tuple[Sequence[int], Mapping[int, Array], Array]]:
        """The E step: CPDs, values of their families, and the expected number of steps with those values."""
        known.beliefs[:, block.padding] = -np.inf
        weights, window = np.exp(known.beliefs), self.window
        for group in self.groups:
            kinds, columns, phases = self._kinds(group, block)
            totals = weights if kinds is None else np.array([np.bincount(kinds, row, len(phases)) for row in weights])
            for table in self._tables(group, columns, phases):
                shares = np.exp(table.posterior(np.log(totals))) if table.unknown else totals[:, table.rows]
                yield table.families, table.values, shares
        yield window.families(self.moving, 0), self._pair(), weights[:, block.phases == 0].sum(axis=1)[None]
        earlier = block.previous(known.filtered, known.before)
        for phase, move in enumerate(self.moves, 1):
            ratios = known.beliefs - known.predicted
            np.fmax(ratios, -np.inf, out=ratios)  # for 0 / 0
            ratios[:, np.flatnonzero(block.phases != phase)] = -np.inf
            counts = np.zeros((self.size, self.size))
            for row in np.flatnonzero(ratios.max(axis=0) > _LARGEST_LOG):  # where a row overturns all before it
                counts += np.exp(earlier[:, row, None] + move.logs + ratios[:, row])
                ratios[:, row] = -np.inf
            counts += np.exp(earlier) @ np.exp(ratios, out=ratios).T * move.matrix.T
            yield window.families(self.moving, phase), self._pair(), counts

    def best_scores(self, block: Block, before: Floats) -> tuple[Floats, Floats]:
        """Viterbi's forward pass: by [state, row], the log-probability of the best path to it, up to a constant."""
        scores, _ = self._emissions(block, log_max)
        scores += self._predicted(block, scores, before, log_max)
        return scores, scores[:, block.last] - log_max(scores[:, block.last])

    def best_path(self, block: Block, scores: Floats, later: Codes | None) -> tuple[Codes, Codes]:
        """Viterbi's backward pass: each row's joint state, and the first of them for the block before."""
        states = backtrack(block, self.moves, scores, later)
        return states, states[:1]


def _log(p: Number) -> float:
    """The logarithm of a probability, which may be 0 or below the range of a double."""
    return log(p) if p >= LEAST_NORMAL else float(WIDE.ln(widen(p)))


def _scale(logs: Floats) -> Floats:
    """Subtracts from each column its largest entry, and returns those."""
    top: Floats = logs.max(axis=0)
    logs -= np.where(top > -np.inf, top, 0.0)
    return top


def _log_marginal(logs: Floats, axis: int) -> Floats:
    """Sums out all but one axis and the last."""
    return log_sum(np.moveaxis(logs, axis, -2).reshape(-1, logs.shape[axis], logs.shape[-1]))
