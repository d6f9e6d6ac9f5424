"""The commands that check, compare and convert network files."""

import os
import sys
from collections.abc import Sequence
from glob import glob

from bayescli.api.model import Model, adapted, from_source, validation
from bayescli.cli import options
from bayescli.cli.command import Parameter, command
from bayescli.cli.messages import note, print_diagnostics
from bayescli.cli.options import EVIDENCE, EXACT, NETWORK, OUTPUT, RESOURCES, SETTINGS, STEPS
from bayescli.cli.shared import Shared
from bayescli.errors import BayesError, Diagnostic, InputError, Source, listing, printable
from bayescli.formats.export import FORMATS
from bayescli.formats.files import read_source
from bayescli.render.changes import format_text_diff, write_arc_changes, write_changes
from bayescli.render.output import Output
from bayescli.render.terminal import Screen, wants_colour


def _expand_wildcards(words: Sequence[str]) -> list[str]:
    """The shells of Windows leave `*` and `?` to the program."""
    matches = {word: [] if os.path.exists(word) else glob(word.replace("[", "[[]")) for word in words}
    return [path for word in words for path in sorted(matches[word]) or [word]]


_PATHS = Parameter("paths", "NET...", convert=_expand_wildcards, required=True, multiple=True, file="input")
_ARCS = Parameter("--arcs", help="Compare the graphs alone, up to equivalence.")
_OUT = Parameter("out", convert=options.output_path, file="output")


@command(_PATHS, Parameter("--strict", help="Fail on any warning too."), SETTINGS, RESOURCES, OUTPUT)
def validate(shared: Shared, paths: Sequence[str], strict: bool = False) -> int:
    """Report every problem in network files, and run their checks.

    Examples:
      bayes validate home.yaml
      bayes validate models/*.yaml --format json
      bayes validate pumps.yaml --strict --set wear=0.01

    It warns of likely slips, such as an arc that no row mentions. In a pipe it prints nothing for a sound file.
    The exit status is 1 if it finds an error.
    """
    status = 0
    found: list[Diagnostic] = []
    for path in paths:
        try:
            problems, count = validation(path, shared.settings, shared.scenario, **shared.resources)
        except BayesError as error:
            print_diagnostics(error.diagnostics)
            status = max(status, error.status)
            continue
        found += problems
        if any(strict or problem.severity == "error" for problem in problems):
            status = max(status, 1)
        elif sys.stdout.isatty():
            note(f"{path} is valid" + {0: "", 1: ", and its check holds"}.get(count, f", and its {count} checks hold"))
    with shared.open_output("text") as output:
        _write_problems(found, output)
    return status


def _write_problems(problems: Sequence[Diagnostic], output: Output) -> None:
    records = [_record(problem) for problem in problems]
    if output.format == "text":
        print_diagnostics(problems, output.stream)
    elif output.format == "json":
        for record in records:
            output.record(record)
    elif records:
        output.table(list(records[0]), [list(record.values()) for record in records])


def _record(problem: Diagnostic) -> dict[str, str | int]:
    line, column, _ = problem.source.locate(problem.start) if problem.source else (1, 0, "")
    place: dict[str, str | int] = {
        "file": problem.source.name if problem.source else "",
        "line": line,
        "column": column + 1,
    }
    return place | {name: getattr(problem, name) for name in ("severity", "code", "message", "remedy")}


@command(_PATHS._replace(metavar="OLD NEW"), _ARCS, EVIDENCE, options.SCENARIO, STEPS, RESOURCES, OUTPUT)
def diff(shared: Shared, paths: Sequence[str], arcs: bool = False) -> int:
    """Show what changed in a model, and which answers moved.

    Examples:
      bayes diff home.yaml new.yaml
      bayes diff old.bif new.yaml -e "~D" --format markdown
      bayes diff --arcs home.yaml learned.yaml
      git config diff.bayes.command "bayes diff --"

    Spelling, order and file format make no difference; descriptions do. The exit status is 1 if the model changed. It
    also takes the arguments that git gives an external diff, and then the exit status is 0, as git requires.
    """
    if len(paths) in (7, 9) or (len(paths) == 1 and "GIT_DIFF_PATH_COUNTER" in os.environ):
        _diff_for_git(shared, paths, arcs)
        return 0
    if len(paths) != 2:
        raise InputError("usage", "diff takes two networks", "write it like `bayes diff old.yaml new.yaml`")
    old, new = (_version(shared, path, read_source(path)) for path in paths)
    with shared.open_output() as output:
        return _write_differences(shared, output, old, new, arcs)


def _write_differences(shared: Shared, output: Output, old: Model, new: Model, arcs: bool) -> int:
    if not arcs:
        write_changes(output, changes := old.diff(new, shared.evidence))
        return int(bool(changes))
    if shared.evidence:
        raise InputError("usage", "--arcs compares the graphs alone, and takes no evidence", "leave out -e")
    write_arc_changes(output, arc_changes := old.diff_arcs(new))
    return int(bool(arc_changes))


def _version(shared: Shared, path: str, source: Source) -> Model:
    """One side of a diff. The null device is git's name for the missing side of a file that was added or deleted."""
    if path in ("/dev/null", os.devnull):
        return from_source(None).using(**shared.resources)
    model = from_source(source).using(**shared.resources)
    try:
        return adapted(model, shared.scenario, {}, shared.steps)
    except BayesError as error:
        error.diagnostics = [each._replace(message=f"in {source.name}, {each.message}") for each in error.diagnostics]
        raise


def _diff_for_git(shared: Shared, arguments: Sequence[str], arcs: bool) -> None:
    """They are the path; a file, its hash and its mode, for each side; and after a rename, the new path and a note."""
    output = Output(sys.stdout, "text")
    paged = "GIT_PAGER_IN_USE" in os.environ and not os.environ.get("NO_COLOR")
    output.screen = screen = Screen(colour=paged or wants_colour(sys.stdout))
    if len(arguments) == 1:
        print(screen.styled(printable(f"{arguments[0]} is not merged"), "bold"))
        return
    paths, names = (arguments[1], arguments[4]), (arguments[0], arguments[7 if len(arguments) == 9 else 0])
    print(screen.styled(printable(f"bayes diff a/{names[0]} b/{names[1]}"), "bold"))
    old, new = (Source(read_source(path).text, name) for path, name in zip(paths, names, strict=True))
    try:
        _write_differences(shared, output, _version(shared, paths[0], old), _version(shared, paths[1], new), arcs)
    except BayesError as error:
        # A broken version must neither stop git nor hide what was done to the file.
        print_diagnostics(error.diagnostics, sys.stdout)
        output.write(format_text_diff(old.text, new.text, screen))
    print()


@command(NETWORK, _OUT, STEPS, SETTINGS, EXACT, options.written_as(FORMATS))
def convert(shared: Shared, out: str | None = None) -> None:
    """Write the same network in another format.

    Examples:
      bayes convert alarm.bif.gz alarm.yaml
      bayes convert home.yaml home.xdsl
      bayes convert model.dne --to net | less

    It reads YAML, BIF, XMLBIF, Hugin NET, GeNIe XDSL, Netica DNE, DSC and UAI. What the new format cannot hold is
    refused, and what it changes is reported on standard error. An OUT that ends in .gz is compressed.
    """
    if out and shared.output:
        raise InputError("usage", "the output is named twice", "give OUT or -o, not both")
    shared = shared._replace(output=out or shared.output)
    if shared.output and shared.format is None:
        remedy = f"use a suffix, or --to, from {listing(FORMATS)}"
        raise InputError("usage", f"{shared.output} has no known suffix", remedy)
    shared.write_model(shared.load())
