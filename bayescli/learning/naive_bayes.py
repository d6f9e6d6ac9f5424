"""Naive Bayes from a dataset alone: the class is the one parent of every other column, whose kind its cells decide."""

from bayescli.data.dataset import open_dataset
from bayescli.data.layout import ReadOptions
from bayescli.engine.pool import Resources
from bayescli.errors import listing
from bayescli.learning.domains import MOST_NUMBERED_STATES, column_variables
from bayescli.learning.estimator import FitOptions, Say
from bayescli.learning.fitting import Fitted, fit_dataset, learned_structure
from bayescli.model.variables import Variables


def fit_naive_bayes(
    cases: object, label: str, options: FitOptions, reading: ReadOptions, resources: Resources, say: Say
) -> Fitted:
    """A naive Bayes classifier for the column `label` of the cases at a path or in a frame.

    A first pass finds each column's states, and a second fits the CPDs.
    """
    with open_dataset(cases, reading, [label], reread=True) as dataset:
        target = dataset.layout.find(label)
        surveyed = column_variables(dataset, [target], options.over, resources, say, label=target)
        variables = Variables([variable for variable, _ in surveyed.values()])
        if measured := [f"`{variable.name}`" for variable in variables if variable.continuous]:
            say(f"taken as continuous, for having fractions or over {MOST_NUMBERED_STATES} values: {listing(measured)}")
        parents = [[], *[[0]] * (len(variables) - 1)]
        structure = learned_structure(variables, parents, f"Naive Bayes for {variables[0].name}")
        return fit_dataset(structure, dataset, options._replace(over=None), resources, say)
