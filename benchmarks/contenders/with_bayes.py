import sys

from driver import drive

import bayescli

if sys.argv[4:] == ["numpy"]:  # as it is in a notebook, and in any process that has pyAgrum
    import numpy  # noqa: F401

drive(
    bayescli.load,
    lambda model, target, evidence: model.query(f"P({target}=*)", evidence),
    lambda model, evidence: model.marginals(evidence),
)
