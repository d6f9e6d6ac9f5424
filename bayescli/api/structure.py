"""Questions about a model itself: its size, its independences, its picture, and how it differs from another."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from bayescli.api.base import FilePath, Findings, ModelBase, VariableNames, finding_sources, require_whole
from bayescli.api.saving import require_choice, save_bytes
from bayescli.errors import BayesError, InputError
from bayescli.model.network import Network, Partial
from bayescli.model.questions import NO_EVIDENCE

if TYPE_CHECKING:
    from bayescli.analysis.changes import Change
    from bayescli.analysis.equivalence import ArcChange
    from bayescli.analysis.independence import Blanket, Verdict
    from bayescli.render.picture import Picture

_MOST_SHOWN_UNASKED = 100  # variables, in the picture by which a model shows itself in a notebook


class Drawing:
    """A picture of a model. It prints as text, and a notebook shows it as SVG."""

    def __init__(self, picture: Picture, to: str, width: int) -> None:
        self.picture, self.to, self.width = picture, to, width

    def render(self, to: str | None = None, colour: bool = False) -> bytes:
        """The picture as text, svg, png, pdf, dot or mermaid. Text is in UTF-8."""
        from bayescli.render.drawing import FORMS, draw
        from bayescli.render.terminal import Screen

        return draw(self.picture, require_choice(to or self.to, FORMS), Screen(self.width, colour))

    def save(self, path: FilePath) -> None:
        """Writes a file, whole or not at all, in the form that its suffix stands for."""
        from bayescli.render.drawing import FORMS

        save_bytes(path, self.render, [self.to, *(form for form in FORMS if form != self.to)])

    def __repr__(self) -> str:
        return self.render("text" if self.to in ("png", "pdf") else self.to).decode()

    def _repr_svg_(self) -> str:
        return self.render("svg").decode()


class StructureMethods(ModelBase):
    def info(self) -> dict[str, str | int | bool]:
        """The model in figures. What does not apply to its kind is left out."""
        from bayescli.analysis.summary import summarise

        return summarise(self.definition)

    def independent(self, x: VariableNames, y: VariableNames, given: VariableNames = ()) -> bool:
        """Whether X and Y are independent: by d-separation in a network, and otherwise by the numbers, exactly."""
        return self.independence(x, y, given).holds

    def independence(self, x: VariableNames, y: VariableNames, given: VariableNames = ()) -> Verdict:
        """The same, with the reasons."""
        from bayescli.analysis.independence import independent
        from bayescli.render.results import shown, write_verdict

        model = self.require_no_evidence().reaching(x, y, given)
        if isinstance(y, str) and "|" in y and '"' not in y and y not in model.variables:
            raise InputError("usage", "Y is variables alone, with no bar", "put what is observed after --given")
        texts = [given] if isinstance(given, str) else given
        known = tuple(dict.fromkeys(variable for text in texts if text.strip() for variable in model._indices(text)))
        verdict = independent(model.definition, model._indices(x), model._indices(y), known, model._resources)
        return shown(verdict, write_verdict)

    def blanket(self, variable: str) -> Blanket:
        """The Markov blanket of a variable, with the role of each member."""
        from bayescli.analysis.independence import markov_blanket

        return markov_blanket(self.definition, self._index(variable, "ask for each in turn"), self._resources)

    def build(self, order: VariableNames | None = None) -> Self:
        """The minimal I-map for an order of the variables: the same distribution, with the fewest parents."""
        from bayescli.analysis.imap import minimal_imap

        model = self.require_no_evidence().reaching(order)
        built = minimal_imap(model.definition, None if order is None else model._indices(order), model._resources)
        model._warn_of(built.notes)
        return model._derived(built.network)

    def diff(self, new: StructureMethods, evidence: Findings = "") -> list[Change]:
        """What changed from this model to the new one, and which marginals and checks moved."""
        from bayescli.analysis.diff import diff

        sources = finding_sources(evidence)
        before, after = (side._evidence(sources) if side.definition.variables else NO_EVIDENCE for side in (self, new))
        result = diff(self.definition, new.definition, (before, after), self._resources)
        self._warn_of(result.notes)
        return list(result.changes)

    def diff_arcs(self, new: StructureMethods) -> list[ArcChange]:
        """How the new graph differs, up to equivalence. The number of changes is the structural Hamming distance."""
        from bayescli.analysis.equivalence import arc_changes

        return arc_changes(self.definition, new.definition)

    def draw(
        self,
        evidence: Findings = "",
        *,
        over: VariableNames | None = None,
        beliefs: bool = True,
        tables: bool = False,
        direction: str | None = None,
        to: str = "text",
        width: int = 100,
    ) -> Drawing:
        """The graph, with the posterior of each variable unless `beliefs` is false, and its CPD with `tables`.

        `direction` is TB, LR, BT or RL. Without it, an image honours the variables' positions if they all have one.
        """
        from bayescli.render.drawing import DIRECTIONS, FORMS
        from bayescli.render.picture import picture

        model = self.reaching(evidence, over, every_arc=True)
        require_whole(20, width=width)
        form = require_choice(to, FORMS)
        if direction is not None and direction not in DIRECTIONS:
            raise InputError("usage", f"`{direction}` is not a direction", f"choose one of {', '.join(DIRECTIONS)}")
        given = model._evidence(evidence)
        shown = range(len(model.definition.variables)) if over is None else model._indices(over)
        solver = model._solver if beliefs and isinstance(model.definition, Network | Partial) else None
        drawn = picture(model.definition, shown, given, solver, tables)._replace(direction=direction)
        model._warn_of(drawn.notes)
        return Drawing(drawn, form, width)

    def _repr_svg_(self) -> str | None:
        """A notebook asks for this at every display, so it is the graph alone, and only if that is small."""
        if not self.definition.has_arcs or len(self.variables) > _MOST_SHOWN_UNASKED:
            return None
        try:
            return self.draw(beliefs=False)._repr_svg_()
        except BayesError:
            return None
