"""After the driver's arguments, `numpy` imports that first, and `text` gives the evidence as text and not as a dict."""

import sys

from driver import drive

import bayescli

if "numpy" in sys.argv[4:]:  # as it is in a notebook, and in any process that has pyAgrum
    import numpy  # noqa: F401


def given(evidence):
    return ", ".join(f"{name}={state}" for name, state in evidence.items()) if "text" in sys.argv[4:] else evidence


drive(
    bayescli.load,
    lambda model, target, evidence: model.query(f"P({target}=*)", given(evidence)),
    lambda model, evidence: model.marginals(given(evidence)),
)
