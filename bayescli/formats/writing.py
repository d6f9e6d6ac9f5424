"""What the writers of other programs' formats share.

They write CPDs out in full, give names that the format allows, put the states of noisy nodes in its order,
and say what other programs are known to misread.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import product
from math import prod

from bayescli import limits
from bayescli.errors import LimitError, listing, printable
from bayescli.formats.spelling import row_texts
from bayescli.model.cpds import Cpd, NoisyMax, Normal, Table
from bayescli.model.events import Event, Is, Threshold, map_atoms
from bayescli.model.logic import assignments
from bayescli.model.network import Network
from bayescli.model.variables import Variable, Variables

Rule = Callable[[str], str]  # from any text to the nearest that a format allows

_AGRUM_WORD = r"(?!\d+[eE][-+]?\d)\d*[A-Za-z_][A-Za-z0-9_.?%-]*"
# From trials with pyAgrum 3.3, pgmpy 1.1 and bnlearn 5.1. Each has a format, a program, a kind of text, a pattern for
# the whole of each such text that the program reads rightly, and a format in which it reads them all.
_READABLE = (
    ("bif", "pyAgrum", "variables", _AGRUM_WORD, "XMLBIF"),
    ("bif", "pyAgrum", "states", _AGRUM_WORD + r"|-?\d+", "XMLBIF"),
    ("bif", "bnlearn", "variables", r"\w+", "NET"),
    ("net", "pyAgrum", "variables", r"(?!experience$).*", "XMLBIF"),
    ("net", "pyAgrum", "states", r"[ -~]*", "XMLBIF"),
    ("net", "pgmpy", "variables", r".*(?<!node)", "XMLBIF"),
    ("net", "pgmpy", "states", r"(?!.*[(),])[!-~]*", "XMLBIF"),
    ("net", "bnlearn", "states", r"[^%(){}]*", "BIF"),
    ("xmlbif", "pgmpy", "descriptions", r"[^=]*", "BIF"),
)


def table_rows(network: Network, variable: int, separator: str = " ") -> list[str]:
    """The text of each row of a CPD as a table, unless that would blow a few lines up into a huge file."""
    members = (variable, *network.parents[variable])
    entries = prod(network.variables.sizes[member] for member in members)
    if entries > limits.EXPANDED_ENTRIES and not isinstance(network.cpds[variable], Table):
        name = network.variables[variable].name
        message = f"as a table, `{name}` would have more than the limit of {limits.EXPANDED_ENTRIES:,} entries"
        remedy = f"keep it in YAML, or share its {len(members) - 1} parents between several smaller nodes"
        raise LimitError("table-size", message, remedy)
    return row_texts(network.table(variable), separator)


def normals_of(network: Network, variable: int) -> list[Normal]:
    """A continuous variable's distribution in each configuration of its discrete parents."""
    sizes = network.variables.sizes
    discrete = [parent for parent in network.parents[variable] if sizes[parent]]
    if prod(sizes[parent] for parent in discrete) > limits.GAUSSIAN_CASES:
        name = network.variables[variable].name
        message = f"written out, `{name}` would have more than the limit of {limits.GAUSSIAN_CASES:,} cases"
        raise LimitError("table-size", message, "keep it in YAML, or give it fewer discrete parents")
    outcomes = [
        network.outcome(variable, dict(zip(discrete, each, strict=True))) for each in assignments(discrete, sizes)
    ]
    return [outcome for outcome in outcomes if isinstance(outcome, Normal)]


def renamed(network: Network, notes: list[str], target: str, name_rule: Rule, state_rule: Rule) -> Network:
    """The network with names that a format allows. A variable's own name lives on as its description."""
    names = _distinct([variable.name for variable in network.variables], name_rule)
    legal = {states: _distinct(states, state_rule) for states in {v.states for v in network.variables}}
    variables = []
    for variable, name in zip(network.variables, names, strict=True):
        if name != variable.name:
            notes.append(f"the variable `{variable.name}` was renamed `{name}`")
            variable = variable.replace(name=name, description=variable.description or variable.name)
        if (states := legal[variable.states]) != variable.states and variable.role != "utility":
            changes = [f"`{old}` to `{new}`" for old, new in zip(variable.states, states, strict=True) if old != new]
            notes.append(f"states of `{name}` were renamed: {listing(changes)}")
            variable = variable.replace(domain=states)
        variables.append(variable)
    notes += _unreadable(variables, target)
    return network.replace(variables=Variables(variables))


def _unreadable(variables: Sequence[Variable], target: str) -> Iterator[str]:
    """A note for each program that would stumble on some names in a format. They are kept, since others read them."""
    texts = {
        "variables": [variable.name for variable in variables],
        "states": [state for variable in variables for state in variable.states],
        "descriptions": [variable.description for variable in variables],
    }
    for _, program, kind, readable, instead in (entry for entry in _READABLE if entry[0] == target):
        if unread := [f"`{text}`" for text in dict.fromkeys(texts[kind]) if not re.fullmatch(readable, text)]:
            yield f"{program} cannot read the {kind} {listing(unread, 4)} in {target.upper()}; give it {instead}"
    if target == "bif" and len(set(map(str.lower, texts["variables"]))) < len(variables):
        yield "pgmpy cannot read variables that differ only in letter case in BIF; give it XMLBIF"


def note_rewording(network: Network, notes: list[str], rule: Rule, network_rule: Rule) -> None:
    """Say which descriptions a format's rules change, apart from their white space."""
    texts = [(f"`{variable.name}`", variable.description, rule) for variable in network.variables]
    texts.append(("the network", network.description, network_rule))
    if changed := [owner for owner, text, change in texts if text and change(text).split() != text.split()]:
        reason = "other programs take some of its signs or words for syntax"
        notes.append(f"the description of {listing(changed, 6)} was changed: {reason}")


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def capitalised(pattern: str, text: str) -> str:
    """The text with capitals on the keywords in it. pgmpy and bnlearn find those even in quotes, but in lower case."""
    return re.sub(pattern, lambda keyword: keyword[0].capitalize(), text)


def identifier(name: str, prefix: str = "x") -> str:
    """ASCII letters, digits and underscores, starting with a letter."""
    if not (name.isascii() and name.isidentifier()):
        from unicodedata import combining, normalize

        name = "".join(character for character in normalize("NFKD", name) if not combining(character))
        for sign, word in (("<=", "le_"), (">=", "ge_"), ("<", "lt_"), (">", "gt_"), ("+", "_plus")):
            name = name.replace(sign, word)
        name = re.sub(r"\W+", "_", re.sub(r"^-(?=\d)", "minus_", name), flags=re.ASCII).strip("_")
    return name if name[:1].isalpha() else prefix + name


def _distinct(names: Sequence[str], rule: Rule) -> tuple[str, ...]:
    """The names under a rule, all different. One that the rule changes is numbered until it is the only one."""
    legal = list(map(rule, names))
    taken = {new for old, new in zip(names, legal, strict=True) if old == new}
    counts: dict[str, int] = {}
    for index, (old, stem) in enumerate(zip(names, legal, strict=True)):
        while old != stem and legal[index] in taken:
            counts[stem] = counts.get(stem, 1) + 1
            legal[index] = f"{stem}_{counts[stem]}"
        taken.add(legal[index])
    return tuple(legal)


def reversed_parents(network: Network, target: str) -> list[str]:
    """The note for XDSL and UAI, where pyAgrum takes the first parent to change fastest."""
    if all(len(parents) < 2 for parents in network.parents):
        return []
    return [f"pyAgrum reads {target.upper()} with the parents reversed, and gets wrong numbers; give it XMLBIF"]


def with_ranked_states(network: Network, notes: list[str], strongest_first: bool) -> Network:
    """The network with each noisy node's states in order of strength, for a format that tells strength by position.

    Without `strongest_first`, Boolean variables are left alone: our own format ranks their states by name.
    """
    turned = {}
    for index, (variable, cpd) in enumerate(zip(network.variables, network.cpds, strict=True)):
        by_position = strongest_first or variable.true_state is None
        if isinstance(cpd, NoisyMax) and by_position and cpd.ranking[-1 if strongest_first else 0] != 0:
            turned[index] = variable.replace(domain=variable.states[::-1])
    if not turned:
        return network
    names, first = network.variables.listed(turned), "strongest" if strongest_first else "weakest"
    notes.append(f"the states of {names} were reversed: in this format a noisy node lists its {first} first")
    variables = Variables(turned.get(index, variable) for index, variable in enumerate(network.variables))
    return network.replace(variables=variables, cpds=[_reordered(network, v, turned) for v in range(len(variables))])


def _reordered(network: Network, child: int, turned: Collection[int]) -> Cpd:
    """A CPD that means the same once some variables' states are reversed."""
    cpd, parents, sizes = network.cpds[child], network.parents[child], network.variables.sizes
    if not any(member in turned for member in (child, *parents)):
        return cpd
    if isinstance(cpd, Table):
        olds = product(*[range(sizes[parent])[:: -1 if parent in turned else 1] for parent in parents])
        return Table([network.outcome(child, dict(zip(parents, old, strict=True))) for old in olds])

    def renumbered(atom: Is | Threshold) -> Event:
        if isinstance(atom, Is) and atom.variable in turned:
            return Is(atom.variable, frozenset(sizes[atom.variable] - 1 - state for state in atom.states))
        return atom

    cpd = cpd.with_conditions(lambda event: map_atoms(event, renumbered))
    if isinstance(cpd, NoisyMax) and child in turned:
        return cpd.with_rows([row[::-1] for row in cpd.rows])._replace(ranking=cpd.ranking[::-1])
    return cpd
