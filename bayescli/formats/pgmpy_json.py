"""Reads the JSON in which pgmpy saves a linear Gaussian network.

It has `nodes`, `arcs`, and in `cpds` an entry for each node, such as
`{"coefficients": {"(Intercept)": [0.1], "X": [2]}, "variance": [0.5], "parents": ["X"]}`.
"""

from contextlib import suppress
from fractions import Fraction

from bayescli.errors import Source
from bayescli.formats.families import unsupported
from bayescli.formats.yaml_tree import read_tree
from bayescli.model.variables import Variable
from bayescli.validation.draft import Draft, NormalDraft, is_texts, problem

_LAYOUT = "pgmpy's JSON has a list of `nodes`, a list of `arcs`, and a linear Gaussian entry in `cpds` for each node"


def read(source: Source) -> Draft:
    draft = Draft(source, rounded=True)
    match document := read_tree(draft.problems):
        case {"nodes": nodes, "arcs": list(arcs), "cpds": dict(cpds)} if all(map(is_texts, [nodes, *arcs])):
            draft.variables = [Variable(str(name), ()) for name in nodes]
        case _:
            raise problem("shape", "this JSON is not laid out as pgmpy saves a network", _LAYOUT, document)
    normals = {name: _normal(name, cpd) for name, cpd in cpds.items()}
    draft.cpts = [*normals.items()]
    draft.arcs = [(parent, name) for name, normal in normals.items() for parent in normal.weights]
    if odd := set(map(tuple, arcs)).symmetric_difference(draft.arcs):
        message = f"`arcs` and `cpds` disagree about the arc `{' -> '.join(min(odd))}`"
        raise problem("shape", message, "each arc needs a coefficient, and each coefficient an arc", arcs)
    return draft


def _normal(name: str, cpd: object) -> NormalDraft:
    match cpd:
        case {"coefficients": {"(Intercept)": _} as coefficients, "variance": variance}:
            weights = {str(parent): _number(slope) for parent, slope in coefficients.items()}
            return NormalDraft(weights.pop("(Intercept)"), weights, _number(variance))
    raise unsupported(f"`{name}` is not a linear Gaussian node", name, "save a discrete network from pgmpy as XMLBIF")


def _number(entry: object) -> Fraction:
    """Each number stands alone in a list. Several would be one for each configuration of discrete parents."""
    if is_texts(entry) and len(entry) == 1:
        with suppress(ValueError, OverflowError):
            return Fraction(float(entry[0]))
    raise unsupported("this should be a list of one number", entry, _LAYOUT)
