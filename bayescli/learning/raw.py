"""The variables that `learn` makes of a dataset's columns: discrete, or binned."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from math import inf

from bayescli import limits
from bayescli.data.dataset import Dataset
from bayescli.data.encoding import bin_codes
from bayescli.engine.pool import Resources
from bayescli.errors import InputError, LimitError
from bayescli.learning.discretisation import choose_edges
from bayescli.learning.domains import column_variables
from bayescli.learning.estimator import Say
from bayescli.learning.statistics import Cases
from bayescli.model.variables import CONTINUOUS, Binned, Variables
from bayescli.tuples import NamedTuple

_MOST_UNBINNED = 5  # different numbers, in a column from which a target is to be predicted


class Binning(NamedTuple):
    """What the user says of bins: how many each column of numbers is to have, and the edges of some by name."""

    number: int | None = None
    edges: Mapping[str, Sequence[float]] = {}


def raw_variables(
    dataset: Dataset, target: str | None, over: Sequence[str] | None, binning: Binning, resources: Resources, say: Say
) -> Variables:
    """The variables in order of name, after one pass over the dataset. Those that still need bins are continuous."""
    layout = dataset.layout
    label = None if target is None else layout.find(target)
    if len(layout.offered if over is None else over) > limits.LEARNED_COLUMNS:
        message = f"{layout.name} has more columns than the limit of {limits.LEARNED_COLUMNS:,} to learn from"
        raise LimitError("cases", message, "choose some with --over")
    edges = {layout.find(name): values for name, values in binning.edges.items()}
    asked = [*edges] if label is None else [label, *edges]
    most = binning.number or (inf if label is None else _MOST_UNBINNED)
    variables = []
    for index, (variable, survey) in column_variables(dataset, asked, over, resources, say).items():
        if len(variable.states or survey.numbers) < 2:
            if index == label:
                raise InputError("cases", f"`{variable.name}` has only one value", "choose another target")
            say(f"left out: `{variable.name}` has only one value", warning=True)
        elif index in edges and survey.numeric < survey.filled / 2:
            message = f"`{variable.name}` cannot have bins, since its cells, such as `{survey.stray}`, are not numbers"
            raise InputError("cases", message, "leave out that --bins")
        elif index in edges:
            variables.append(variable.replace(domain=Binned(edges[index])))
        elif index != label and survey.numeric == survey.filled and len(survey.numbers) > most:
            variables.append(variable.replace(domain=CONTINUOUS))
        else:
            variables.append(variable)
    if not variables:
        raise InputError(
            "cases", f"{layout.name} has no column to learn from", "put a row for each case below the header"
        )
    return Variables(sorted(variables, key=lambda variable: variable.name))


def discretised(
    variables: Variables, cases: Cases, wanted: Iterable[int], target: int | None, count: int | None
) -> tuple[Variables, Cases]:
    """The variables and cases, with bins for those wanted that are continuous. A target's states guide the edges."""
    binned, columns = list(variables), dict(cases.columns)
    classes = None if target is None else columns[target]
    for index in wanted:
        if variables[index].continuous:
            domain = Binned(choose_edges(columns[index], cases.weights, classes, count) or [0.0])
            binned[index], columns[index] = variables[index].replace(domain=domain), bin_codes(domain, columns[index])
    return Variables(binned), Cases(columns, cases.weights)
