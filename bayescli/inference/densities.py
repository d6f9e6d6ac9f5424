"""Events and CPDs evaluated on whole columns of cases at once."""

from collections.abc import Mapping, Sequence
from functools import reduce
from math import log, pi, sqrt

import numpy as np
from numpy.typing import NDArray

from bayescli.arrays import Array, Bools, Floats
from bayescli.inference.compensated import accurate_linear
from bayescli.model.cpds import Distribution, Linear, Logistic, NoisyMax, Normal, Outcome
from bayescli.model.events import RELATIONS, Event, Is, Threshold, WeightedSum
from bayescli.model.network import Network
from bayescli.numeric import WIDE, widen

Columns = Mapping[int, Array]  # for each variable, each case's state or -1; if continuous, its value or NaN


def missing_in(column: Array) -> Bools:
    """Where a column's values are missing."""
    return np.isnan(column) if column.dtype.kind == "f" else column < 0


def where_holds(event: Event, columns: Columns) -> Bools:
    """Whether an event holds in each case. The result broadcasts against the columns."""
    if isinstance(event, Threshold):
        return np.asarray(RELATIONS[event.relation](columns[event.variable], float(event.bound)))
    if isinstance(event, WeightedSum):  # in whole numbers, so that equality is exact
        weights, bound = event.in_whole_numbers()
        kind = np.int64 if sum(map(abs, [*weights, bound])) < 2**63 else object
        terms = zip(event.parts, weights, strict=True)
        total = sum(where_holds(part, columns).astype(kind) * weight for part, weight in terms if weight)
        return np.asarray(RELATIONS[event.relation](total, bound), bool)
    if isinstance(event, Is):
        is_and, parts = False, [columns[event.variable] == state for state in event.states]
    else:
        is_and, parts = event.is_and, [where_holds(part, columns) for part in event.parts]
    return reduce(np.logical_and if is_and else np.logical_or, parts, np.asarray(is_and))


def holding_rows(keys: Sequence[Event], columns: Columns, count: int) -> NDArray[np.int32]:
    """The index of the key that holds in each case. The last one takes what the others leave."""
    rows = np.full(count, len(keys) - 1, np.int32)
    for row, key in enumerate(keys[:-1]):
        rows[where_holds(key, columns)] = row
    return rows


def linear(form: Linear, columns: Columns) -> Floats:
    """A linear function's value in each case."""
    return sum((weight * columns[parent] for parent, weight in form.weights), np.asarray(form.constant))


def residuals(variable: int, normal: Normal, columns: Columns) -> Floats:
    """How many standard deviations each value lies above its mean."""
    sd = sqrt(normal.variance)
    gap = Linear(-normal.mean.constant, ((variable, 1.0), *((parent, -w) for parent, w in normal.mean.weights)))
    errors = accurate_linear(gap, columns, sd)
    errors *= 1 / sd
    return errors


def log_normal(errors: Floats, normal: Normal) -> Floats:
    """The logarithm of a normal density, at so many standard deviations from its mean."""
    return errors * errors * -0.5 - log(2 * pi * normal.variance) / 2


def discrete_family(network: Network, variable: int) -> tuple[int, ...]:
    """Those of a variable's parents, then itself, that have a choice of states."""
    return tuple([v for v in (*network.parents[variable], variable) if network.variables.sizes[v] > 1])


def spread(network: Network, variable: int, columns: Columns) -> dict[int, Array]:
    """A family's columns, shaped to broadcast: an axis for each discrete member's states, then one for the cases."""
    scope, sizes = discrete_family(network, variable), network.variables.sizes
    values = {v: np.zeros(1, int) if sizes[v] else columns[v] for v in (*network.parents[variable], variable)}
    for axis, member in enumerate(scope):
        values[member] = np.arange(sizes[member]).reshape(-1, *[1] * (len(scope) - axis))
    return values


def log_table(network: Network, variable: int, columns: Columns, count: int) -> Floats:
    """A CPD's log probability or log density, by [state of each member of `discrete_family`..., case].

    It is 0 where a continuous variable's own value is missing, since its density integrates to 1.
    """
    logs = np.zeros((*(network.variables.sizes[v] for v in discrete_family(network, variable)), count))
    logs += log_cpd(network, variable, spread(network, variable, columns))
    if network.variables[variable].continuous:
        logs[..., np.isnan(columns[variable])] = 0.0
    return logs


@np.errstate(all="ignore")
def log_cpd(network: Network, variable: int, values: Columns) -> Floats:
    """A CPD's log probability or log density, at values of its family that broadcast against each other."""
    cpd, family = network.cpds[variable], (*network.parents[variable], variable)
    if isinstance(cpd, NoisyMax):
        return np.asarray(np.log(sum(p * (values[variable] == s) for s, p in enumerate(_noisy_row(cpd, values)))))
    if cpd.is_tabular and all(shape := [network.variables.sizes[member] for member in family]):
        table = _logs(network, network.table(variable)).reshape(shape)
        return np.asarray(table[tuple([values[member] for member in family])])
    logs = np.empty(np.broadcast_shapes(*(values[member].shape for member in family)))
    for key, outcome in zip(cpd.conditions, cpd.rows, strict=True):
        own, held = _log_outcome(network, variable, outcome, values), where_holds(key, values)
        if own.ndim == 1 and held.ndim > 1 and held.shape[-1] == 1:  # whole rows are much quicker than a mask
            logs[np.broadcast_to(held[..., 0], logs.shape[:-1])] = own
        else:
            np.copyto(logs, own, where=held)
    return logs


def _noisy_row(cpd: NoisyMax, values: Columns) -> Distribution:
    """A noisy-MAX distribution, with an array over the cases for each state."""
    row = tuple(map(float, cpd.leak))
    for cause, effect in cpd.causes:
        held = where_holds(cause, values)
        row = cpd.higher(row, tuple([np.where(held, float(p), s == cpd.ranking[0]) for s, p in enumerate(effect)]))
    return row


def _log_outcome(network: Network, variable: int, outcome: Outcome, values: Columns) -> Floats:
    """The log probability or log density of a variable's own values under one row."""
    own = values[variable]
    if isinstance(outcome, Normal):
        return log_normal(residuals(variable, outcome, values), outcome)
    if isinstance(outcome, Logistic):
        sign = np.where(own == network.variables[variable].true_state, -1.0, 1.0)
        return np.asarray(-np.logaddexp(0.0, sign * accurate_linear(outcome.score, values, 1.0)))
    return np.asarray(_logs(network, [outcome])[0, own])


def _logs(network: Network, rows: Sequence[Distribution]) -> Floats:
    if network.typed.subnormal:
        return np.array([[float(WIDE.ln(widen(p))) for p in row] for row in rows])
    return np.asarray(np.log(np.array(rows, float)))
