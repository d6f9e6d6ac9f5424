"""The arguments and options that several commands have."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from bayescli.cli.command import Parameter


def whole(least: int, most: int | None = None) -> Callable[[str], int]:
    """A reader of whole numbers in a range, which may be written like `1e6`."""

    def read(text: str) -> int:
        found = re.fullmatch(r"\+?([0-9]{1,100})(?:[eE]\+?([0-9]{1,2}))?", text.strip().replace("_", ""))
        count: int = int(found[1]) * 10 ** int(found[2] or 0) if found else -1
        if not least <= count <= (most or count):
            raise ValueError(f"write a whole number from {least} {f'to {most}' if most else 'up'}")
        return count

    return read


def read_settings(texts: Sequence[str]) -> dict[str, str]:
    settings: dict[str, str] = {}
    for text in texts:
        name, _, value = map(str.strip, text.partition("="))
        if not name or not value:
            raise ValueError("write it as NAME=VALUE, such as wear=0.01")
        if name in settings:
            raise ValueError(f"`{name}` is set twice; give it one value")
        settings[name] = value
    return settings


def output_path(text: str) -> str | None:
    """None for standard output, by any name: replacing the file behind it would lose what `>>` was meant to keep."""
    return None if text in ("-", "/dev/stdout", "/dev/fd/1") else text


def output_file(*formats: str) -> list[Parameter]:
    """For a file that is written in one of these formats, or of those that --format or --to offers."""
    help = "Write to a file, whole or not at all."
    output = Parameter("-o --output", "FILE", help, output_path, file="output", formats=formats)
    return [output, Parameter("--force", help="Let the output replace an input.")]


def written_as(formats: Sequence[str]) -> list[Parameter]:
    """For a network or a picture, where `--to` is the usual word. The first format is the default."""
    help = f"[default: by the output's suffix, or {formats[0]}]"
    return [Parameter("--to --format", help=help, choices=formats), *output_file()]


def variables(spelling: str, metavar: str, help: str | None = None, required: bool = False) -> Parameter:
    return Parameter(spelling, metavar, help, required=required, completes="variables")


def top(help: str) -> Parameter:
    return Parameter("--top", "K", help, whole(1))


NETWORK = Parameter("path", "NET", required=True, file="input")
QUERY = Parameter("query", required=True, completes="query")
QUERIES = Parameter("queries", "[QUERY]...", multiple=True, completes="query")
_EVIDENCE_HELP = 'What is known, as in "~A, B=x", or @FILE. Repeatable.'
EVIDENCE = Parameter("-e --evidence", "TEXT", _EVIDENCE_HELP, multiple=True, file="after @", completes="event")
_OVER_HELP = "Only these variables, separated by commas."
OVER = Parameter("--over", "VARS", _OVER_HELP, ",".join, multiple=True, completes="variables")
SCENARIO = Parameter("--scenario", "NAME", "Apply one of the file's scenarios.")
SETTINGS = [
    Parameter(
        "--set settings", "NAME=VALUE", "Override a parameter.", read_settings, multiple=True, completes="setting"
    ),
    SCENARIO,
]
EXACT = Parameter("--exact", help="Work in fractions, with no rounding.")
STEPS = Parameter("--steps", "N", "Unroll a dynamic network to steps 0 to N - 1.", whole(1))
SEED = Parameter("--seed", "S", "Make the random draws repeatable.", whole(0))
RESOURCES = [
    Parameter("--memory", "SIZE", "Cap working memory.  [default: half the machine's]"),
    Parameter("--jobs", "N", "Cores to use.  [default: all]", whole(1, 1024)),
    Parameter("--cluster", "ADDRESS", "Run on this Dask scheduler."),
]
TABLES = ("text", "tsv", "csv", "json", "markdown")
FORMAT = Parameter("--format", help="[default: text on a terminal, tsv in a pipe]", choices=TABLES)
OUTPUT = [FORMAT, *output_file()]
