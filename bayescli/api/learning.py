"""Learning a whole model from cases alone."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from math import isfinite
from typing import TYPE_CHECKING, Literal, Unpack

from bayescli import limits
from bayescli.api.base import VariableNames, names_text, require_whole
from bayescli.api.cases import CaseSource, fit_options, read_options
from bayescli.api.listener import DEFAULT_LISTENER, Listener
from bayescli.api.model import Model, from_source
from bayescli.api.saving import require_choice
from bayescli.errors import InputError
from bayescli.language.words import quote
from bayescli.learning import structure
from bayescli.learning.constraints import Knowledge
from bayescli.learning.raw import Binning
from bayescli.learning.scores import SCORES

if TYPE_CHECKING:
    from bayescli.api.cases import ReadKeywords

# Text as a network file has it, where `*` is any variable; or several such texts, or pairs of parent and child.
Arcs = str | Iterable[str | tuple[str, str]]
# A number of bins; edges by column; or texts such as "4" and "Age=12,40".
Bins = int | Mapping[str, Iterable[float]] | str | Sequence[str]


def learn(
    cases: CaseSource,
    target: str | None = None,
    *,
    over: VariableNames | None = None,
    bins: Bins | None = None,
    require: Arcs = (),
    forbid: Arcs = (),
    tiers: str | Iterable[VariableNames] | None = None,
    max_parents: int | None = None,
    score: Literal["bic", "bdeu"] = "bic",
    bootstrap: int = 0,
    prior: float | None = None,
    seed: int | None = None,
    weight: str | None = None,
    memory: int | str | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    listener: Listener = DEFAULT_LISTENER,
    **reading: Unpack[ReadKeywords],
) -> Model:
    """A network with its variables, bins, arcs and tables all learned from the cases.

    With a `target` it is the best classifier of four kinds, and its `held_out` has the cross-validated scores.
    With `bootstrap` resamples, its `arc_strengths` has the share of them that join the ends of each arc.
    """
    require_whole(0, max_parents=max_parents, bootstrap=bootstrap)
    empty = from_source(None).using(memory=memory, jobs=jobs, cluster=cluster, listener=listener)
    layers = tiers if isinstance(tiers, str) else "; ".join(map(names_text, tiers or ()))
    options = structure.LearnOptions(
        fit_options(prior, over, rounds=500, tolerance=1e-6, seed=seed),
        _binning(bins),
        Knowledge(_arc_texts(require), _arc_texts(forbid), layers, max_parents),
        require_choice(score, SCORES),
        target,
        bootstrap,
    )
    learned = structure.learn(cases, options, read_options(reading, weight), empty._resources, listener.note)
    model = empty._fitted(learned.fitted, cases)
    model.held_out, model.arc_strengths = learned.held_out, learned.strengths
    return model


def _arc_texts(arcs: Arcs) -> list[str]:
    if isinstance(arcs, str):
        return [arcs]
    return [arc if isinstance(arc, str) else " -> ".join(map(quote, arc)) for arc in arcs]


def _binning(bins: Bins | None) -> Binning:
    if isinstance(bins, Mapping):
        return Binning(None, {name: _edges(name, edges) for name, edges in bins.items()})
    count, edges = None, {}
    for text in [str(bins)] if isinstance(bins, int | float | str) else bins or ():
        name, _, numbers = map(str.strip, text.rpartition("="))
        if name and name not in edges:
            edges[name] = _edges(name, numbers.split(","))
        elif name or count:
            raise InputError("usage", f"--bins is given twice for {f'`{name}`' if name else 'all columns'}", "keep one")
        elif re.fullmatch("[0-9]{1,9}", numbers) and 2 <= int(numbers) <= limits.FITTED_STATES:
            count = int(numbers)
        else:
            remedy = f"write a number from 2 to {limits.FITTED_STATES:,}, or a column's edges, as in Age=12,40"
            raise InputError("usage", f"--bins cannot be `{text}`", remedy)
    return Binning(count, edges)


def _edges(name: str, values: Iterable[float | str]) -> list[float]:
    try:
        edges = [float(value) for value in values]
    except (TypeError, ValueError):
        edges = []
    if not edges or not all(map(isfinite, edges)) or any(low >= high for low, high in pairwise(edges)):
        raise InputError("usage", f"the edges of `{name}` are not rising numbers", f"write them like {name}=12,40")
    return edges
