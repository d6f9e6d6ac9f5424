"""Series that neither the chain nor the Kalman filter fits, as when a hidden discrete variable switches Gaussians.

The exact posterior then grows with every step. A short series is put to the unrolled network, and a long one refused.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from bayescli.arrays import Bools, Floats
from bayescli.data.layout import Layout
from bayescli.engine.pool import Resources
from bayescli.errors import ImpossibleEvidenceError, LimitError
from bayescli.inference.densities import missing_in
from bayescli.inference.exact import ExactSolver
from bayescli.inference.predictor import finding_of
from bayescli.inference.tracking.kalman import Kalman
from bayescli.inference.tracking.passes import Part
from bayescli.inference.tracking.series import FORECAST, Series
from bayescli.inference.window import Window
from bayescli.model.dynamic import Dynamic, Lagged, Timeline, unroll
from bayescli.model.questions import Evidence
from bayescli.numeric import natural_log
from bayescli.tuples import NamedTuple


class Hindrance(NamedTuple):
    """A row that its part cannot take, and why."""

    line: int
    cause: str
    remedy: str

    def refusal(self, layout: Layout, job: str) -> LimitError:
        place = "in the forecast" if self.line == FORECAST else layout.place(self.line)
        return LimitError("switching", f"{place}: {self.cause}, so {job} is refused", self.remedy)


def hindrance(parts: Sequence[Part], rows: Series, target: int | None = None) -> Hindrance | None:
    """The earliest row that lacks a parent's value: a discrete one for the Kalman filter, or else a continuous one."""
    found, absent = [], np.full(len(rows.ids), -1, np.int8)

    def blanks(source: Lagged) -> Bools:
        return missing_in(rows.columns.get(source, absent))

    for part in parts:
        window, is_kalman, variables = part.window, isinstance(part, Kalman), part.window.template.variables
        for variable in part.variables:
            is_reading = not is_kalman and variables[variable].continuous
            if is_reading and variable in window.template.static:  # the chain weighs it at step 0 alone
                is_late = blanks(Lagged(variable, 1)) & ~blanks(Lagged(variable, 0)) & (rows.steps > 0)
                cause = f"the static `{variables[variable].name}` first has a value here"
                remedy = "give it in the first row of its series"
                found += [Hindrance(line, cause, remedy) for line in rows.lines[is_late].tolist()]
            for family in window.cpds_of(variable):
                for parent in (each for each in window.parents(family) if variables[each[0]].continuous != is_kalman):
                    lacks = blanks(parent) & window.applies(family, rows.steps)
                    if is_reading and variable != target:
                        lacks &= ~blanks(Lagged(variable, 0))  # or else it is barren
                    if lacks.any():
                        found.append(_unobserved(window, int(rows.lines[lacks].min()), variable, parent.variable))
    return min(found, key=lambda each: each.line, default=None)


def _unobserved(window: Window, line: int, child: int, parent: int) -> Hindrance:
    variables = window.template.variables
    gaussians = [variable for variable in window.template.ancestors([child]) if variables[variable].continuous]
    switches = [each for variable in gaussians for each, _ in window.parents(variable) if variables.sizes[each]]
    if variables.sizes[parent]:
        role = f"switches the Gaussian `{variables[child].name}`"
    elif switches:
        role = f"is a Gaussian that `{variables[switches[0]].name}` switches"
    else:
        role = f"acts on `{variables[child].name}` through a logistic or a threshold"
    name = variables[parent].name
    cause = f"`{name}` is not observed, and {role}; the exact posterior then grows with every step"
    return Hindrance(line, cause, f"give `{name}` a value in every row, or make the continuous variables discrete")


def by_unrolling(
    template: Dynamic, rows: Series, known: Series, target: int, smooth: bool, resources: Resources
) -> tuple[Floats, Floats]:
    """The target's posterior in each row, given `known`, which has their whole series; and -inf for impossible rows."""
    network, size = unroll(template, int(rows.steps.max()) + 1).as_network(), template.variables.sizes[target]
    solver, timeline = ExactSolver(network, resources), network.variables
    assert isinstance(timeline, Timeline)
    values, logs = np.zeros((size or 2, len(rows.ids))), np.zeros(len(rows.ids))
    for row, (series, step) in enumerate(zip(rows.ids.tolist(), rows.steps.tolist(), strict=True)):
        own = known.pick(slice(*np.searchsorted(known.ids, [series, series + 1])))
        findings = [
            (at, finding_of(timeline.index_of(variable, at), column[at].item()))
            for (variable, _), column in own.columns.items()
            for at in np.flatnonzero(~missing_in(column)).tolist()
        ]
        try:
            for last in [step, len(own.ids)] if smooth else [step]:  # the first shows whether this row is to blame
                evidence = Evidence(tuple([finding for at, finding in findings if at <= last]))
                (found,) = solver.marginals([timeline.index_of(target, step)], evidence)
                values[:, row] = [(natural_log(p) if p else -np.inf) if size else float(p) for p in found]
        except ImpossibleEvidenceError:
            logs[row] = -np.inf if last == step else 0.0
    return values, logs
