"""A command, as plain data: a function and its parameters. `parsing` makes a click command of it.

Nothing here imports click, whose import is a third of a small answer's whole time.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from typing import Any, Literal

from bayescli.cli.shared import Shared
from bayescli.errors import InputError
from bayescli.tuples import NamedTuple

# For each module of `commands`, its heading in the help and its commands.
JOBS = {
    "questions": ("Ask about probabilities", ("query", "marginals", "joint", "mpe", "explain", "shell")),
    "structure": ("Look at the graph", ("draw", "info", "independent", "blanket", "build")),
    "risks": ("Weigh risks and decisions", ("decide", "advise", "sensitivity", "compare", "report")),
    "cases": ("Work with data", ("learn", "fit", "evaluate", "predict", "track", "sample")),
    "files": ("Check and convert files", ("validate", "diff", "convert")),
    "start": ("Get started", ("example", "schema", "completion")),
}
COMMANDS = {name: module for module, (_, names) in JOBS.items() for name in names}

# What was typed on a command line, by the name of the parameter. A flag has no words; what is absent is left out.
Words = Mapping[str, Sequence[str]]


class Parameter(NamedTuple):
    """An option or an argument. An option with neither a `metavar` nor `choices` is a flag, and takes no value."""

    spelling: str  # as click has it: "-e --evidence", "--set settings" or "query"
    metavar: str | None = None
    help: str | None = None
    convert: Callable[[Any], object] = lambda text: text  # given a list if `multiple`; its ValueError is the remedy
    choices: Sequence[str] = ()
    required: bool = False
    multiple: bool = False
    file: Literal["input", "output", "after @"] | None = None  # how it names a file, for the guard on outputs
    formats: Sequence[str] = ()  # that an output may have, beside the choices of --format or --to
    completes: Literal["query", "event", "variables", "setting", "example"] | None = None

    @property
    def name(self) -> str:
        """The keyword, of `Shared` or of the function, that gets its value."""
        return self.spelling.split()[-1].lstrip("-").replace("-", "_")

    @property
    def flags(self) -> list[str]:
        return [word for word in self.spelling.split() if word.startswith("-")]

    @property
    def is_flag(self) -> bool:
        return bool(self.flags) and not self.metavar and not self.choices

    def read(self, words: Sequence[str]) -> object:
        """Its value, from all that was typed for it."""
        label = "/".join(self.flags)
        if self.is_flag:
            return True
        if len(words) > 1 and not self.multiple:
            raise InputError("usage", f"{label} takes one value, and is given {len(words)} times", "give it once")
        try:
            return self.convert(list(words) if self.multiple else words[0])
        except ValueError as error:
            raise InputError("usage", f"{label} cannot be `{'`, `'.join(words)}`", str(error)) from None


class Command(NamedTuple):
    """A function that takes a `Shared`, and those of its own parameters that were given. Its docstring is the help.

    It returns its exit status if that is a verdict, and None if it only prints.
    """

    function: Callable[..., int | None]
    parameters: Mapping[str, Parameter]

    @property
    def gives_verdict(self) -> bool:
        return str(self.function.__annotations__["return"]) != "None"

    def run(self, words: Words, inherited: Shared = Shared()) -> int:
        """Reads the values, guards the output and calls the function. The shell's commands inherit its options."""
        values: dict[str, Any] = {name: self.parameters[name].read(typed) for name, typed in words.items()}
        inputs = [*inherited.inputs, *self._inputs(values)]
        if inputs.count("-") > 1:
            raise InputError("usage", "two inputs cannot both be on standard input", "put one in a file")
        asked = values.get("format")
        for name, parameter in self.parameters.items():
            if parameter.file == "output" and (path := values.get(name)) is not None:
                if not values.get("force"):
                    _spare(path, inputs)
                values["format"] = self._format_of(path, parameter.formats, asked) or inherited.format
        shared = {name: values.pop(name) for name in Shared._fields if name in values}
        return self.function(inherited.with_options(inputs=inputs, **shared), **values) or 0

    def _inputs(self, values: Mapping[str, Any]) -> Iterator[str]:
        """The files that these values name for reading, with `-` for standard input."""
        for name, value in values.items():
            if self.parameters[name].file == "input":
                yield from value if self.parameters[name].multiple else [value]
            elif self.parameters[name].file == "after @":
                yield from (text[1:] for text in value if text.startswith("@"))

    def _format_of(self, path: str, formats: Sequence[str], asked: str | None) -> str | None:
        """The suffix of an output chooses its format, and must not contradict the option that does so too."""
        from bayescli.api.saving import choose_format

        chooser = self.parameters.get("format", Parameter("--format"))
        return choose_format(path, [*chooser.choices, *formats], asked, chooser.flags[0])


def _spare(path: str, inputs: Sequence[str]) -> None:
    """Refuses an output that is one of the inputs, or the file on standard input."""
    from bayescli.api.saving import spare_inputs

    spare_inputs(path, inputs)
    with suppress(OSError):
        spare_inputs(path, [sys.stdin.fileno()])


def command(*parameters: Parameter | list[Parameter]) -> Callable[[Callable[..., int | None]], Command]:
    """Makes a function a command, with these parameters and groups of parameters."""
    groups = [each if isinstance(each, list) else [each] for each in parameters]
    return lambda function: Command(function, {parameter.name: parameter for group in groups for parameter in group})


def find_command(name: str) -> Command:
    found: Command = getattr(import_module(f"bayescli.cli.commands.{COMMANDS[name]}"), name)
    return found
