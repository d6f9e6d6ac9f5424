"""Writing a model in any format, and the rules on the names of outputs."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Collection, Iterable, Sequence

from bayescli.api.base import FilePath, ModelBase
from bayescli.errors import InputError, suggest


class SavingMethods(ModelBase):
    def convert(self, to: str = "yaml") -> str:
        """The text of the model in a format. What that cannot hold is refused, and what it changes is warned of."""
        from bayescli.formats.export import FORMATS, export

        self.require_no_evidence()
        text, notes = export(self.definition, require_choice(to, FORMATS))
        self._warn_of(f"note: {note}" for note in notes)
        return text

    def save(self, path: FilePath, *, to: str | None = None, force: bool = False) -> None:
        """Writes that text to a file, whole or not at all. Its suffix chooses the format, or else it is YAML.

        A file that the model was made from is replaced only with `force`.
        """
        from bayescli.formats.export import FORMATS

        asked = None if to is None else require_choice(to, FORMATS)
        save_bytes(path, lambda form: self.convert(form).encode(), FORMATS, asked, () if force else self._inputs)


def save_bytes(
    path: FilePath,
    render: Callable[[str], bytes],
    forms: Sequence[str],
    to: str | None = None,
    spared: Sequence[str] = (),
) -> None:
    """Writes a file, whole or not at all, in the form `to`, or that its suffix stands for, or else in the first."""
    from bayescli.formats.destination import open_file

    path = os.fspath(path)
    spare_inputs(path, spared)
    content = render(choose_format(path, forms, to) or forms[0])
    with open_file(path) as file:
        file.write(content)


def require_choice(choice: str, choices: Collection[str]) -> str:
    if choice.lower() not in choices:
        raise InputError("usage", f"`{choice}` is not a choice here", suggest(choice, choices, "choices"))
    return choice.lower()


def choose_format(path: str, writable: Collection[str], asked: str | None = None, flag: str = "--to") -> str | None:
    """The format that a file's suffix stands for, or else the one that was asked for. They must not differ."""
    from bayescli.formats.destination import promised_format

    promised = promised_format(path, writable)
    if promised and asked and asked != promised:
        message = f"{path} would be read as {promised.upper()}, but {flag} asks for {asked.upper()}"
        raise InputError("usage", message, f"give the file another suffix, or leave out {flag}")
    return promised or asked


def spare_inputs(path: str, inputs: Iterable[str | int]) -> None:
    """Refuses an output that is one of the inputs, each a path or the descriptor of standard input.

    Files are told apart by device and inode, which sees through links and other spellings of a path.
    """
    for each in inputs:
        try:
            target, status = os.stat(path), os.stat(each)
        except OSError:
            continue
        if stat.S_ISREG(status.st_mode) and os.path.samestat(status, target):
            name = "the input" if isinstance(each, str) else "the file on standard input"
            remedy = "give the output another name, or add --force to replace it"
            raise InputError("file", f"{path} is {name}, which the result would overwrite", remedy)
