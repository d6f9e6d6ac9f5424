"""A derivation as Markdown with its formulas in LaTeX, using only what amsmath, MathJax and KaTeX all have."""

import re
from collections.abc import Iterator, Sequence
from fractions import Fraction

from bayescli.analysis.explain.derivation import Derivation, Section
from bayescli.analysis.explain.terms import Constant, Expression, Formula, is_ratio
from bayescli.errors import printable
from bayescli.model.events import Junction, Threshold, WeightedSum
from bayescli.model.questions import Finding, Likelihood
from bayescli.render.formulas import ATOM, POWER, PRODUCT, SUM, TextNotation, sections_for_people
from bayescli.render.tables import markdown_text

_WIDTH = 70  # characters of a formula as plain text, past which a sum or a product goes on to another line
_RELATIONS = {"<=": r"\le", ">=": r"\ge", "!=": r"\ne", "≈": r"\approx"}
# Renderers disagree about escapes inside \text, so these characters are set outside it, as mathematics.
_SYMBOLS = {
    **{symbol: f"\\{symbol}" for symbol in "#$%&_{}"},
    "\\": r"{\backslash}",
    "^": r"{\wedge}",
    "~": r"{\sim}",
    "`": r"\grave{}",
    "*": r"{\ast}",
    "|": r"{\vert}",
    "<": "{<}",
    ">": "{>}",
    "[": r"{\lbrack}",
    "]": r"{\rbrack}",
}


def format_markdown(derivation: Derivation) -> str:
    """The derivation for a handout or a notebook: each section's steps aligned between `$$`, and its reasons listed."""
    latex = _LatexNotation(derivation.variables, derivation.exact)
    blocks = [block for section in sections_for_people(derivation) for block in _section(section, latex)]
    if len(derivation.answers) > 1:
        rows = [f"{latex.format(goal)} &= {latex.format(Constant(Fraction(p)))}" for goal, p in derivation.answers]
        blocks.append(_aligned(rows))
    return "\n\n".join(blocks) + "\n"


def _section(section: Section, latex: TextNotation) -> Iterator[str]:
    goal, steps = latex.format(section.goal), section.steps
    if isinstance(section.value, bool):
        yield f"${goal}$ is {str(section.value).lower()}, since ${latex.format(steps[0].expression)}$."
        return
    rows = []
    for step in steps:
        first, *rest = latex.lines(step.expression, _WIDTH)
        rows.append(f"&= {first} && {latex.text(step.rule)}")
        for line in rest:  # a product that goes on to another line gets its sign back
            rows.append(r"&\quad {}" + re.sub(r"^ \\, ", r" \\times ", line))
    result = latex.format(Constant(section.value))
    if section.finished and result != latex.format(steps[-1].expression):
        rows.append(f"&= {result}")
    working = "\n".join(_list_item(item) for step in steps for item in step.working)
    reasons = "\n".join(f"- {markdown_text(reason)}" for step in steps for reason in step.reasons)
    yield from filter(None, [working, _aligned([f"{goal} {rows[0]}", *rows[1:]]), reasons])


def _aligned(rows: Sequence[str]) -> str:
    return "$$\n\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}\n$$"


class _LatexNotation(TextNotation):
    times, juxtaposed = r" \times ", r" \, "
    bar = r" \mid "

    def text(self, text: str) -> str:
        """Any text as LaTeX that shows it, and can do nothing else."""
        pieces = re.split(f"([{re.escape(''.join(_SYMBOLS))}])", printable(text))
        return "".join(_SYMBOLS.get(piece) or rf"\text{{{piece}}}" for piece in pieces if piece)

    def formula(self, formula: Formula) -> tuple[list[str], int]:
        operands, signs = formula.operands, formula.signs
        if is_ratio(formula):
            numerator = Formula(operands[:-1], signs[:-1]) if len(signs) > 1 else operands[0]
            return [rf"\frac{{{self.format(numerator)}}}{{{self.format(operands[-1])}}}"], POWER
        if signs == ("^",):
            return [f"{self.operand(operands[0], ATOM, '^')}^{{{self.format(operands[1])}}}"], POWER
        return super().formula(formula)

    def function(self, name: str) -> str:
        return name if name == "P" else rf"\mathrm{{{name}}}"

    def bracket(self, text: str) -> str:
        return rf"\left({text}\right)"

    def sign(self, sign: str, right: Expression) -> str:
        return super().sign(_RELATIONS.get(sign, sign), right)

    def number(self, number: Constant) -> tuple[str, int]:
        text, precedence = super().number(number)
        if fraction := re.fullmatch(r"(-?)(\d+)/(\d+)", text):
            return r"{}\frac{{{}}}{{{}}}".format(*fraction.groups()), SUM if fraction[1] else POWER
        scientific = re.sub(r"[eE]\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", text)
        return scientific.replace("%", r"\%"), precedence if scientific == text else min(precedence, PRODUCT)

    def finding(self, finding: Finding) -> str:
        if isinstance(finding, Junction):
            parts = (f"({self.finding(p)})" if isinstance(p, Junction) else self.finding(p) for p in finding.parts)
            return (r" \land " if finding.is_and else r" \lor ").join(parts) or self.text(str(finding.is_and).lower())
        if isinstance(finding, WeightedSum | Likelihood):
            return super().finding(finding)
        variable = self.variables[finding.variable]
        name = self.text(variable.name)
        if isinstance(finding, Threshold):
            bound = self.format(Constant(finding.bound, stated=True))
            return f"{name} {_RELATIONS.get(finding.relation, finding.relation)} {bound}"
        states = ", ".join(self.text(variable.states[state]) for state in sorted(finding.states))
        if len(finding.states) != 1:
            return rf"{name} \in \lbrace {states} \rbrace"
        if variable.true_state is None:
            return f"{name} = {states}"
        return name if variable.true_state in finding.states else rf"\lnot {name}"


def _list_item(working: str) -> str:
    """An item of working, with any table under it."""
    title, *lines = working.split("\n")
    rows = [list(map(markdown_text, line.split("\t"))) for line in lines]
    if not rows:
        return f"- {markdown_text(title)}"
    rows.insert(1, ["---"] * len(rows[0]))
    return f"- {markdown_text(title)}\n\n" + "".join(f"  | {' | '.join(row)} |\n" for row in rows)
