"""Inference in a network that lacks some tables: a question is answered if none of those is requisite to it."""

from collections.abc import Iterable, Sequence

from bayescli.dseparation import d_connected
from bayescli.graph import Graph
from bayescli.inference.solver import JointTable, Solver, Value
from bayescli.model.events import variables_in
from bayescli.model.network import Definition, Partial
from bayescli.model.questions import Evidence, Question


def evidence_graph(parents: Graph, evidence: Evidence) -> tuple[list[Sequence[int]], list[int]]:
    """The graph in which d-separation is read under some evidence, and the node that each finding and action observes.

    An action cuts the arcs into its variable. A finding that leaves its variables a choice blocks no path: it is an
    observed auxiliary child of them.
    """
    graph, observed = list(parents), []
    for finding in evidence.findings + evidence.actions:
        alone = Evidence((finding,))
        if alone.fixed():
            observed += alone.variables()
        else:
            observed.append(len(graph))
            graph.append(list(dict.fromkeys(alone.variables())))
    for action in evidence.actions:
        graph[action.variable] = ()
    return graph, observed


def _with_tables(network: Definition) -> Graph:
    """The graph with each variable's table as one more parent of it, numbered after all the variables."""
    count = len(network.variables)
    return [[*parents, count + child] for child, parents in enumerate(network.parents)] + [[]] * count


def requisite(network: Definition, targets: Iterable[int], evidence: Evidence) -> set[int]:
    """Bayes-ball (Shachter, 1998): the variables whose tables P(targets | evidence) can depend on."""
    graph, observed = evidence_graph(_with_tables(network), evidence)
    count = len(network.variables)
    return {node - count for node in d_connected(graph, targets, observed) if count <= node < 2 * count}


class PartialSolver(Solver):
    """Passes a question to the solver of a completion, unless the answer would turn on how that was completed."""

    network: Partial

    def __init__(self, network: Partial, completed: Solver) -> None:
        self.network, self._completed = network, completed

    def over(self, targets: Iterable[int], evidence: Evidence) -> Solver:
        """The solver for any question about the targets under this evidence. Refuses by naming the tables needed."""
        if needed := requisite(self.network, targets, evidence).difference(self.network.tables):
            raise self.network.lacking(needed)
        return self._completed

    def value(self, question: Question) -> Value:
        return self._for(question).value(question)

    def table(self, question: Question) -> JointTable:
        return self._for(question).table(question)

    def marginals(self, variables: Sequence[int], evidence: Evidence) -> Sequence[Sequence[Value]]:
        return self.over(variables, evidence).marginals(variables, evidence)

    def answerable(self, variables: Iterable[int], evidence: Evidence) -> list[int]:
        """Those of the variables whose posteriors need no missing table."""
        graph, observed = evidence_graph(_with_tables(self.network), evidence)
        missing = [len(self.network.variables) + variable for variable in self.network.missing]
        affected = d_connected(graph, missing, observed).difference(observed)
        return [variable for variable in variables if variable not in affected]

    def _for(self, question: Question) -> Solver:
        return self.over([*question.open, *variables_in(question.target)], question.evidence)
