"""From the text of a query to its derivation: picks a prover, and puts its lemmas in the order that they are read."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from math import prod

from bayescli import limits
from bayescli.analysis.explain import terms
from bayescli.analysis.explain.by_hand import HandProver, NotByHand
from bayescli.analysis.explain.prover import JointProver, Lemma, Prover
from bayescli.analysis.explain.rules import Step, names
from bayescli.analysis.explain.terms import Constant, Expression, Formula, Term, variables_of
from bayescli.errors import BayesError, InputError, LimitError, Source
from bayescli.inference.answers import operand_values, scope_of
from bayescli.inference.decisions import DecisionSolver
from bayescli.inference.exact import ExactSolver
from bayescli.inference.partial import PartialSolver
from bayescli.inference.solver import Solver
from bayescli.language import syntax
from bayescli.language.arithmetic import compare, evaluate, leaves, literal_value
from bayescli.language.parser import parse_query
from bayescli.model.events import FALSE, TRUE, conjuncts
from bayescli.model.questions import DECISION_FUNCTIONS, NO_EVIDENCE, Evidence, Question, bind_question
from bayescli.model.variables import Variables
from bayescli.numeric import format_number
from bayescli.tuples import NamedTuple

Order = Sequence[int] | None  # asks for variable elimination, with these variables first


class Section(NamedTuple):
    """Steps that all equal one goal. One that is not `finished` is taken up again after the lemmas that it needs.

    The goal of a comparison has a truth for its value, and its one step relates the numbers as they really stand.
    """

    goal: Expression
    steps: tuple[Step, ...]
    value: Fraction | bool
    finished: bool = True


class Derivation(NamedTuple):
    """`answers` pairs what was asked for with its value: one goal, or each row of a table."""

    sections: list[Section]
    answers: list[tuple[Expression, Fraction | bool]]
    variables: Variables
    exact: bool  # whether its numbers are to be shown as fractions


def explain(solver: Solver, text: str, evidence: Evidence = NO_EVIDENCE, order: Order = None) -> Derivation:
    """The worked derivation of a query. `evidence` joins the conditions of every `P`.

    A network's is by hand if that is short, unless `order` asks for variable elimination.
    """
    try:
        query = parse_query(text)
        builder = _DerivationBuilder(solver, evidence, order)
        answers = builder.probability(query) if isinstance(query, syntax.Call) else [builder.calculation(query)]
        return Derivation(builder.sections, answers, solver.network.variables, solver.network.exact)
    except BayesError as error:
        raise error.within(Source(text)) from None


def _prove(solver: Solver, goals: Sequence[Term], shown: dict[Term, Lemma], order: Order) -> Prover:
    """The prover for the kind of model, once it has derived the goals."""
    if order is not None and not solver.network.has_arcs:
        message = "variable elimination works on the tables of a network, and this file has no arcs"
        raise InputError("usage", message, "leave out --order")
    if isinstance(solver, PartialSolver):
        solver = solver.over([v for goal in goals for v in variables_of(goal.target)], goals[0].evidence)
    if not isinstance(solver, ExactSolver):
        from bayescli.analysis.explain.facts import FactProver

        return FactProver(solver, goals).prove(goals, shown)
    if goals[0].given or goals[0].actions:
        solver.value(Question("P", (), TRUE, goals[0].evidence))  # refuses whatever evidence `query` would
    if not solver.network.has_arcs:
        return JointProver(solver).prove(goals, shown)
    if order is None:
        with suppress(NotByHand):
            return HandProver(solver).prove(goals, shown)
    from bayescli.analysis.explain.elimination import EliminationProver

    return EliminationProver(solver, order).prove(goals, shown)


class _DerivationBuilder:
    """Collects the sections for one query, whose probabilities share their lemmas."""

    def __init__(self, solver: Solver, evidence: Evidence, order: Order) -> None:
        self.sections: list[Section] = []
        self._solver, self._evidence, self._order = solver, evidence, order
        self._scope = scope_of(solver.network)
        self._shown: dict[Term, Lemma] = {}

    def probability(self, node: syntax.Call) -> list[tuple[Expression, Fraction | bool]]:
        """Derives one `P(...)`, and returns each of its rows with its value."""
        question = bind_question(node, self._scope, self._evidence)
        solver = self._solver
        if isinstance(solver, DecisionSolver):
            if question.function in DECISION_FUNCTIONS:
                from bayescli.analysis.explain.decisions import Rollback

                tree = Rollback(solver, question)
                self.sections += [Section(goal, steps, tree.value(goal)) for goal, steps in tree.worked(tree.goal)]
                return [(tree.goal, tree.value(tree.goal))]
            solver, self._shown = solver.strategy(question.evidence).exact, {}  # other evidence had other policies
        if question.function != "P":
            message = f"a derivation is of a probability, and `{question.function}` is not one"
            raise InputError("continuous", message, "`bayes query` gives its value", node.start, node.end)
        rows = self._rows(question)
        goals = [row.of(row.target) for row in rows]
        prover = _prove(solver, goals, self._shown, self._order)
        for row, goal in zip(rows, goals, strict=True):
            if goal not in self._shown:
                self._add_sections(row, goal, prover)
        return [(row, prover.value(goal)) for row, goal in zip(rows, goals, strict=True)]

    def calculation(self, query: syntax.Query) -> tuple[Expression, Fraction | bool]:
        """Derives each probability in some arithmetic or a comparison, and then the whole, which it returns."""
        operands = query.operands if isinstance(query, syntax.Comparison) else (query,)
        operand_values(self._solver, operands, self._evidence)  # refuses whatever `query` would, in the same words
        answers = {leaf: self.probability(leaf)[0] for leaf in leaves(query) if isinstance(leaf, syntax.Call)}
        known = {goal: Fraction(value) for goal, value in answers.values()}

        def resolve(leaf: syntax.Word | syntax.Call) -> Fraction:
            return known[answers[leaf][0]] if isinstance(leaf, syntax.Call) else self._scope.parameter(leaf)

        def convert(node: syntax.Expression) -> Expression:
            if isinstance(node, syntax.Operation):
                return Formula(tuple(map(convert, node.operands)), node.operators)
            if isinstance(node, syntax.Literal):
                return Constant(literal_value(node), stated=True, text=node.text)
            return answers[node][0] if isinstance(node, syntax.Call) else Constant(resolve(node), stated=True)

        goals = [convert(operand) for operand in operands]
        values = [evaluate(operand, resolve, self._solver.network.exact) for operand in operands]
        for goal, value in zip(goals, values, strict=True):
            if isinstance(goal, Formula) or not isinstance(query, syntax.Comparison):
                numbers = terms.substitute(goal, lambda term: Constant(known[term], stated=True))
                self.sections.append(Section(goal, (Step("arithmetic", numbers),), value))
        if isinstance(query, syntax.Comparison):
            self.sections.append(_comparison(query, goals, values))
        return self.sections[-1].goal, self.sections[-1].value

    def _rows(self, question: Question) -> list[Term]:
        """The question's terms as the user wrote them: one, or one for each row of a table."""
        sizes, evidence = self._solver.network.variables.sizes, question.evidence
        if prod(sizes[variable] for variable in question.open) > limits.EXPLAINED_ROWS:
            message = f"this table has more than the limit of {limits.EXPLAINED_ROWS} rows to explain"
            raise LimitError("table-size", message, "give some of its variables a state, as in `P(X=x, Y)`")
        targets = (
            conjuncts(case) + conjuncts(question.target) for case in terms.assignment_events(question.open, sizes)
        )
        rows = [Term(tuple(dict.fromkeys(target)), evidence.findings, evidence.actions) for target in targets]
        # Rows that the target rules out are left out. If that is all of them, why one is 0 is the thing to show.
        return [row for row in rows if terms.simplify(Term(row.target), sizes).target != (FALSE,)] or rows[:1]

    def _add_sections(self, as_asked: Term, goal: Term, prover: Prover) -> None:
        """The plan first, then the lemmas that it calls for, and then the numbers."""
        if goal not in prover.lemmas:
            prover.derive(goal)  # a look-up, which as the whole answer gets a step of its own
        *needed, (_, own) = prover.in_order([goal], self._shown)
        steps, value = own.steps, own.value
        if goal.actions:
            causes = names(variables_of(goal.actions), prover.variables)
            note = f"Setting {causes} cuts the incoming arcs, and leaves every other table as it is."
            steps = (steps[0]._replace(reasons=(note, *steps[0].reasons)), *steps[1:])
        if needed and any(terms.terms_in(steps[0].expression)):
            self.sections.append(Section(as_asked, steps[:-1], value, finished=False))
            steps = steps[-1:]
        self.sections += [Section(term, lemma.steps, lemma.value) for term, lemma in needed]
        self.sections.append(Section(as_asked, steps, value))


def _comparison(query: syntax.Comparison, goals: Sequence[Expression], values: list[Fraction]) -> Section:
    """The verdict on a comparison, with the relations that really hold between its numbers."""
    relations = []
    for index, asked in enumerate(query.relations):
        pair, sides = query._replace(operands=query.operands[index : index + 2]), values[index : index + 2]
        options = ("=", "<", ">") if asked == "!=" else (asked, "<", ">", "=")
        found = next(r for r in options if compare(pair._replace(relations=(r,)), sides))
        # A query's `=` holds to the digits written, but a reader should not be told that two numbers are one.
        relations.append("≈" if found == "=" and len(set(map(format_number, sides))) == 2 else found)
    # Numbers that differ must not look alike.
    close = len({format_number(value, 6) for value in values}) < len({format_number(value) for value in values})
    pairs = zip(goals, values, strict=True)
    numbers = tuple(goal if isinstance(goal, Constant) else Constant(value, all_digits=close) for goal, value in pairs)
    step = Step("comparison", Formula(numbers, tuple(relations)))
    return Section(Formula(tuple(goals), query.relations), (step,), compare(query, values))
