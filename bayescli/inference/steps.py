"""Chooses the plain network that answers questions about a dynamic one: a step for each that they need."""

import re
from collections.abc import Sequence
from math import inf

from bayescli import limits
from bayescli.engine.pool import Resources
from bayescli.errors import LimitError
from bayescli.language.words import steps_named
from bayescli.model.dynamic import Dynamic, Step, unroll
from bayescli.model.names import fold_name
from bayescli.model.network import Definition, Network

_FAR = 200  # steps, over which it is quicker to leap than to unroll


def networks_for(template: Dynamic, texts: Sequence[str], resources: Resources) -> Sequence[Definition]:
    """A network in which these texts have their answers; or for the long run of a periodic chain, one for each phase.

    It says nothing of the variables and steps that they do not name.
    """
    named = sorted(set().union(*map(steps_named, texts)))
    last = max(named, default=0)
    if last >= _FAR:
        try:
            return _with_leaps(template, named, _relevant(template, " ".join(texts)), resources)
        except LimitError as error:
            if last * len(template.variables) > limits.UNROLLED_VARIABLES or error.diagnostics[0].code != "steps":
                raise
    return [unroll(template, int(last) + 1)]


def _with_leaps(template: Dynamic, named: Sequence[Step], variables: set[int], resources: Resources) -> list[Network]:
    """The steps that are named and those close between them, with a leap over each long gap."""
    from bayescli.inference.long_run import InterfaceChain

    goal = "the long run" if named[-1] == inf else f"step {named[-1]:,}"
    chain, depth = InterfaceChain(template, variables, goal, resources), template.depth
    steps: list[Step] = list(range(depth))
    leaps = []
    for step in named:
        if (distance := step - steps[-1] - 1) > _FAR + depth:
            leaps.append((len(steps) - 1, len(steps) - 1 + depth, distance))
            steps += [-len(steps) - back for back in range(depth)]  # these hold the state that the leap lands in
            steps.append(step)
        else:
            steps += range(int(steps[-1]) + 1, int(step) + 1)
    networks = [unroll(template, steps).as_network()]
    for leap in leaps:
        networks = chain.leap(networks[0], *leap)
    return networks


def _relevant(template: Dynamic, text: str) -> set[int]:
    """The variables whose names are in a text, or might be under escapes, and their ancestors at any step."""
    folded = fold_name(text)
    patterns = (rf"(?<![a-z_]){re.escape(fold_name(variable.name))}(?![a-z0-9_(])" for variable in template.variables)
    named = [variable for variable, pattern in enumerate(patterns) if "\\" in text or re.search(pattern, folded)]
    return set(template.ancestors(named))
