"""Reads the JSON in which pgmpy saves a linear Gaussian network.

It has `nodes`, `arcs`, and in `cpds` an entry for each node, such as
`{"coefficients": {"(Intercept)": [0.1], "X": [2]}, "variance": [0.5], "parents": ["X"]}`.
"""

import json
import re
from fractions import Fraction

from bayescli.errors import InputError, Source
from bayescli.formats.families import unsupported
from bayescli.model.variables import Variable
from bayescli.validation.draft import Draft, NormalDraft, placed

_LAYOUT = "pgmpy's JSON has a list of `nodes`, a list of `arcs`, and a linear Gaussian entry in `cpds` for each node"


def read(source: Source) -> Draft:
    try:
        document = json.loads(source.text)
    except json.JSONDecodeError as error:
        remedy = "look for a missing comma, quote or bracket; if the file was cut short, get a fresh copy"
        at = min(error.pos, len(source.text.rstrip()) - 1)
        raise InputError("syntax", f"this is not well-formed JSON: {error.msg}", remedy, at, at + 1) from None
    except (ValueError, RecursionError):
        raise InputError("syntax", "this JSON nests too deeply, or has too long a number", _LAYOUT, 0, 1) from None
    match document:
        case {"nodes": list(nodes), "arcs": list(arcs), "cpds": dict(cpds)}:
            draft = Draft(source, rounded=True)
        case _:
            raise InputError("shape", "this JSON is not laid out as pgmpy saves a network", _LAYOUT, 0, 1)
    draft.variables = [Variable(str(name), ()) for name in nodes]
    # The JSON parser keeps no offsets, so a node is reported at the key of its entry.
    keys = {key[1]: placed(key[1], key.start(1)) for key in re.finditer(r'"([^"]*)"\s*:\s*\{', source.text)}
    names = [keys.get(key) or str(key) for key in cpds]
    normals = {name: _normal(name, cpd) for name, cpd in zip(names, cpds.values(), strict=True)}
    draft.cpts = [*normals.items()]
    draft.arcs = [(parent, name) for name, normal in normals.items() for parent in normal.weights]
    listed = {tuple(map(str, arc)) for arc in arcs if isinstance(arc, list)}
    if odd := listed.symmetric_difference(draft.arcs):
        message = f"`arcs` and `cpds` disagree about the arc `{' -> '.join(min(odd))}`"
        raise InputError("shape", message, "each arc needs a coefficient, and each coefficient an arc", 0, 1)
    return draft


def _normal(name: str, cpd: object) -> NormalDraft:
    match cpd:
        case {"coefficients": {"(Intercept)": intercept, **slopes}, "variance": variance}:
            weights = {str(parent): _number(name, slope) for parent, slope in slopes.items()}
            return NormalDraft(_number(name, intercept), weights, _number(name, variance))
    raise unsupported(f"`{name}` is not a linear Gaussian node", name, "save a discrete network from pgmpy as XMLBIF")


def _number(name: str, entry: object) -> Fraction:
    """Each number stands alone in a list. Several would be one for each configuration of discrete parents."""
    match entry:
        case [int(number) | float(number)] if abs(number) < float("inf"):
            return Fraction(number)
    raise unsupported(f"`{name}` has `{str(entry)[:40]}` where a list of one number should be", name, _LAYOUT)
