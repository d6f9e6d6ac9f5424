"""What d-separation and the do-calculus let a term leave out, and the sentences that say why."""

from collections.abc import Iterator, Sequence
from functools import cache

from bayescli.analysis.explain.rules import names
from bayescli.analysis.explain.terms import Term, is_point, variables_of, without
from bayescli.analysis.independence import format_path
from bayescli.dseparation import blocked_paths, d_connected
from bayescli.errors import listing
from bayescli.graph import ancestors
from bayescli.inference.exact import ExactSolver
from bayescli.inference.partial import evidence_graph
from bayescli.model.events import Event, Is
from bayescli.model.questions import Evidence, Finding, format_finding

_MAX_SPLIT = 64  # events in a target that is searched for independent parts, at one walk of the graph each
_MAX_PATHS, _MAX_PATH_LENGTH = 2, 7  # that a reason writes out


class DSeparation:
    """Reads independence from a network's graph, less the arcs into whatever a term's actions set."""

    def __init__(self, solver: ExactSolver) -> None:
        self._solver, self.variables = solver, solver.network.variables
        # A variable with one state tells nothing, so its arcs carry nothing.
        self.parents = [[p for p in family if self.variables.sizes[p] != 1] for family in solver.network.parents]
        self.d_connected, self.as_seen = cache(self._d_connected), cache(self._as_seen)

    def relevant(self, term: Term) -> Term:
        """The term without the conditions and actions that make no difference to it."""
        if not term.given and not term.actions:
            return term
        graph, nodes = evidence_graph(self.parents, term.evidence)
        reached = self.d_connected(term)
        given = tuple(finding for finding, node in zip(term.given, nodes, strict=False) if node in reached)
        causes = ancestors(graph, variables_of((*term.target, *given)))
        return Term(term.target, given, tuple(action for action in term.actions if action.variable in causes))

    def back_doors(self, term: Term) -> set[int]:
        """The nodes that an open path joins to the target, with no arc out of a variable that is set."""
        graph, nodes = evidence_graph(self.parents, Evidence(term.given))
        causes = variables_of(term.actions)
        cut = [[parent for parent in family if parent not in causes] for family in graph]
        return d_connected(cut, variables_of(term.target), nodes)

    def _as_seen(self, term: Term) -> Term:
        """Rule 2 of the do-calculus: actions become observations if no back door is open and they can be observed."""
        if not term.actions or not all(isinstance(action, Is) for action in term.actions):
            return term
        seen = Term(term.target, term.given).also_given(term.actions)
        is_closed = self.back_doors(term).isdisjoint(variables_of(term.actions))
        return seen if is_closed and any(self._solver.weights((), seen.evidence, up_to_scale=True)) else term

    def shortest(self, term: Term) -> Term:
        """What is relevant to a term, with its actions as observations if they can be."""
        return self.relevant(self.as_seen(self.relevant(term)))

    def factorise(self, term: Term) -> list[Term]:
        """The target in groups that are independent of each other, each under all the conditions."""
        if not 1 < len(term.target) <= _MAX_SPLIT:
            return [term]
        groups: list[list[Event]] = []
        for event in term.target:
            reached = self.d_connected(term.of([event]))
            joined = [group for group in groups if not reached.isdisjoint(variables_of(group))]
            groups = [group for group in groups if group not in joined]
            groups.append([*(other for group in joined for other in group), event])
        return [term.of(group) for group in groups] if len(groups) > 1 else [term]

    def why_shortest(self, factors: Sequence[Term]) -> Iterator[str]:
        """Sentences that say why some factors are independent, and each equals its `shortest`."""
        for index, factor in enumerate(factors):
            yield from self.why_relevant(factor, [event for later in factors[index + 1 :] for event in later.target])
            if (seen := self.as_seen(short := self.relevant(factor))) != short:
                cause, effect = self._names(short.actions), self._names(short.target)
                given = f" given {self._names(short.given)}" if short.given else ""
                yield f"No back-door path from {cause} to {effect} is open{given}, so to set is the same as to see."
                yield from self.why_relevant(seen)

    def why_relevant(self, term: Term, others: Sequence[Event] = ()) -> Iterator[str]:
        """Sentences that say why a term equals what is `relevant` to it, and is independent of some other events."""
        short = self.relevant(term)
        if dropped := without((*others, *term.given), short.given):
            yield self._sentence(term._replace(given=short.given), variables_of(dropped))
        if undone := without(term.actions, short.actions):
            effect = names(short.variables, self.variables)
            yield f"Setting {self._names(undone)} cannot change {effect}, since no chain of arcs leads there."

    def _d_connected(self, term: Term) -> set[int]:
        """The nodes that an open path joins to the target."""
        graph, nodes = evidence_graph(self.parents, term.evidence)
        return d_connected(graph, variables_of(term.target), nodes)

    def _sentence(self, term: Term, ys: list[int]) -> str:
        """That a term's target is independent of some variables, with the blocked paths if those are few and short."""
        xs, (graph, nodes) = variables_of(term.target), evidence_graph(self.parents, term.evidence)
        given = [*map(self._condition, term.given), *(f"do({self._condition(a)})" for a in term.actions)]
        if not given and len(xs) == len(ys):
            xs, ys = sorted((xs, ys))  # so that it is not said again the other way round
        verb = "is" if len(xs) == 1 else "are"
        claim = f"{names(xs, self.variables)} {verb} independent of {names(ys, self.variables)}"
        if given:
            claim += f" given {listing(given, 4)}"
        blocks, complete = blocked_paths(graph, xs, ys, nodes, _MAX_PATHS)
        if not given and len(blocks) > 1:
            return f"{claim}: neither causes the other, and they have no common cause."
        if not complete or any(len(b.path) > _MAX_PATH_LENGTH or max(b.path) >= len(self.parents) for b in blocks):
            return f"{claim}: every path between them is blocked (d-separation)."
        clauses = []
        for path, node, kind in blocks:
            where = ("the unobserved collider " if kind == "collider" else "") + names([node], self.variables)
            clauses.append(f"{format_path(graph, path, self.variables)} is blocked at {where}")
        return f"{claim}: {', and '.join(clauses) or 'no path joins them'}."

    def _condition(self, finding: Finding) -> str:
        """A variable with one value goes by its name, since any value would do."""
        return self._names([finding]) if is_point(finding) else f"({format_finding(finding, self.variables)})"

    def _names(self, findings: Sequence[Finding]) -> str:
        return names(variables_of(findings), self.variables)
