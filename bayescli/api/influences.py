"""The result of `sensitivity`, which can draw itself."""

from bayescli.analysis.sensitivity import Sensitivity
from bayescli.api.base import FilePath
from bayescli.api.saving import save_bytes
from bayescli.render.tornado import CHARTED


class Influences(Sensitivity):
    """An answer, and how it depends on every number in the model. A notebook shows it as a tornado."""

    def render(self, to: str = "svg", top: int = CHARTED) -> bytes:
        """The tornado of the first entries, as svg, png or pdf."""
        from bayescli.render.charts import plot_tornado

        return plot_tornado(self, top, to)

    def save(self, path: FilePath) -> None:
        """Writes the tornado, whole or not at all, in the form that the suffix stands for."""
        save_bytes(path, self.render, ("svg", "png", "pdf"))

    def _repr_svg_(self) -> str:
        return self.render().decode()
