"""Many stated probabilities at once."""

import pytest

import bayescli
from bayescli import limits
from bayescli.errors import LimitError


def test_stated_probabilities_hold_together_up_to_a_limit():
    names = [f"F{index}" for index in range(limits.JEFFREY_VARIABLES + 1)]
    cpts = {"S": 0.3} | {name: {"S": 0.6, "else": 0.5} for name in names}
    model = bayescli.from_dict({"variables": ["S", *names], "arcs": [f"S -> {', '.join(names)}"], "cpts": cpts})
    findings = [f"P({name})=0.55" for name in names]
    assert model.query(f"P(F1 | {', '.join(findings[1:])})") == pytest.approx(0.55, rel=1e-11)
    with pytest.raises(LimitError, match="likelihood"):
        model.query(f"P(S | {', '.join(findings)})")
