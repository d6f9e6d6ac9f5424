"""Every public method of `Model`, found by inspection, so that a new one cannot overlook time or a scenario."""

import inspect
from contextlib import AbstractContextManager

import pytest

import bayescli
from bayescli.api.model import Model

METHODS = {name: method for name, method in inspect.getmembers(Model, inspect.isfunction) if not name.startswith("_")}
WITH_EVIDENCE = [name for name, method in METHODS.items() if "evidence" in inspect.signature(method).parameters]
# These give a model that is still under the scenario, or say what no evidence can change.
INDIFFERENT = {"using", "scenario", "unroll", "reaching", "require_effect", "info", "diff_arcs"}
# Cases name their columns with no step, so these cannot tell how far to unroll.
NEED_STEPS = {"predict", "predict_stream", "sample", "sample_stream"}


def call(model, name, **keywords):
    """Calls a method, with a value for each argument that it must have."""
    values = {
        "query": "P(Wear[1]=worn)",
        "cases": {"Noisy": [True]},
        "n": 1,
        "steps": 3,
        "new": model,
        "path": "a",
    }
    values |= dict.fromkeys(["x", "variable", "target"], "Wear[1]") | {"y": "Water", "series": values["cases"]}
    parameters = list(inspect.signature(METHODS[name]).parameters.values())[1:]
    needed = [each.name for each in parameters if each.default is each.empty and each.kind != each.VAR_KEYWORD]
    optional = {"sample": ["n"], "advise": ["target"]}.get(name, [])
    queries = {"queries": values["query"]} if "queries" in [each.name for each in parameters] else {}
    result = getattr(model, name)(**{each: values[each] for each in needed + optional}, **queries, **keywords)
    if isinstance(result, AbstractContextManager):
        result.__enter__()


@pytest.fixture
def pump(folder):
    with open("pump.yaml", "a") as file:
        file.write("scenarios:\n  Heard: {evidence: 'Noisy[1]'}\n")
    return bayescli.load("pump.yaml")


@pytest.mark.parametrize("name", WITH_EVIDENCE)
def test_a_method_with_evidence_unrolls_as_far_as_that_reaches(pump, name):
    if name in NEED_STEPS or name == "decide":
        with pytest.raises(bayescli.InputError, match="nothing to decide" if name == "decide" else "no last step"):
            call(pump, name, evidence="Noisy[2]")
    else:
        call(pump, name, evidence="Noisy[2]")
        with pytest.raises(bayescli.InputError, match="no state `loud`"):
            call(pump, name, evidence="Noisy[2]=loud")


@pytest.mark.parametrize("name", sorted(METHODS.keys() - WITH_EVIDENCE - INDIFFERENT))
def test_a_method_without_evidence_refuses_that_of_a_scenario(pump, name):
    with pytest.raises(bayescli.InputError, match="has evidence, and this job takes none"):
        call(pump.scenario("Heard"), name)
