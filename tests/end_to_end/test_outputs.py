"""No output replaces an input, hides under another format's suffix, or is left half written."""

import csv
import gzip
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from bayescli.cli import command
from bayescli.cli.main import run

BAYES = [sys.executable, "-m", "bayescli"]
COMMANDS = {name: command.find_command(name).parameters.values() for name in command.COMMANDS}
# A value for each parameter that some command cannot run without.
NEEDED = {
    "path": ["home.yaml"],
    "paths": ["home.yaml", "copy.yaml"],
    "cases": ["cases.csv"],
    "evidence": ["@seen.txt"],
    **dict.fromkeys(["query", "queries"], ("P(B)",)),
    **dict.fromkeys(["target", "x"], ("B",)),
    "y": ["O"],
    "n": ["2"],
}


def of_type(name, *types):
    return [parameter for parameter in COMMANDS[name] if parameter.file in types]


def words(parameter, values):
    return [*parameter.flags[:1], *values]


def line(name):
    """A command line that works, and gives every input that the command takes."""
    inputs = of_type(name, "input", "after @")
    given = [p for p in COMMANDS[name] if p.required or p.name in ("queries", "target", "n") or p in inputs]
    return [name, *(word for parameter in given for word in words(parameter, NEEDED[parameter.name]))]


WRITERS = [name for name in COMMANDS if of_type(name, "output")]
CLASHES = [
    pytest.param(name, output, path.lstrip("@"), id=f"{name}-{output.name}-{path}")
    for name in WRITERS
    for output in of_type(name, "output")
    for parameter in of_type(name, "input", "after @")
    for path in NEEDED[parameter.name]
]


@pytest.fixture(autouse=True)
def inputs(folder):
    Path("copy.yaml").write_bytes(Path("home.yaml").read_bytes())
    Path("cases.csv").write_text("O,B,L,D,H\nyes,no,no,no,yes\nno,yes,no,yes,yes\n")
    Path("seen.txt").write_text("H\n")


def contents():
    return {path: path.read_bytes() for path in Path().iterdir()}


def test_every_path_on_a_command_line_is_an_input_or_an_output():
    for name in COMMANDS:
        paths = [
            p for p in COMMANDS[name] if p.name in ("path", "paths", "cases", "out", "output") or p.metavar == "FILE"
        ]
        assert paths == of_type(name, "input", "output")
    assert set(COMMANDS) - set(WRITERS) == {"shell", "completion"}


@pytest.mark.parametrize(("name", "output", "path"), CLASHES)
def test_an_output_onto_an_input_changes_nothing(bayes, name, output, path):
    os.symlink(path, "soft")
    os.link(path, "hard")
    before = contents()
    for alias in (path, f"./{path}", os.path.abspath(path), "soft", "hard"):
        result = bayes(*line(name), *words(output, [alias]))
        assert (result.status, result.out, "--force" in result.err) == (2, "", True)
    assert contents() == before


@pytest.mark.parametrize("name", WRITERS)
def test_the_file_on_standard_input_is_an_input(name, monkeypatch, capsys):
    Path("in.txt").write_text("P(B)\n")
    with open("in.txt") as file:
        monkeypatch.setattr(sys, "stdin", file)
        assert run([*line(name), "-o", "in.txt"]) == 2
    assert "standard input" in capsys.readouterr().err
    assert Path("in.txt").read_text() == "P(B)\n"


@pytest.mark.parametrize("command", ["marginals", "convert", "build", "example asia", "schema", "diff copy.yaml"])
@pytest.mark.parametrize("path", ["home.yaml", "seen.txt", "more.txt"])
def test_the_shell_spares_what_it_has_read(bayes, command, path):
    Path("more.txt").write_text("L\n")
    before = contents()
    result = bayes("shell", "home.yaml", "-e", "@seen.txt", stdin=f"observe @more.txt\n{command} -o {path}\n")
    assert (result.status, "--force" in result.err, contents()) == (2, True, before)


def test_force_replaces_an_input(bayes):
    assert bayes("predict", "home.yaml", "cases.csv", "--target", "B", "-o", "cases.csv", "--force").status == 0
    assert Path("cases.csv").read_text().startswith("O,B,L,D,H,")
    assert bayes("build", "home.yaml", "--order", "H,D,L,B,O", "-o", "home.yaml", "--force").status == 0
    assert bayes("query", "home.yaml", "P(D)").out == "0.119\n"


IS_IN_FORMAT = {
    ".yaml": lambda data: b"\nvariables:" in data,
    ".bif": lambda data: data.startswith(b"network "),
    ".xdsl": lambda data: b"<smile" in data,
    ".png": lambda data: data.startswith(b"\x89PNG"),
    ".parquet": lambda data: data.startswith(b"PAR1"),
    ".json": lambda data: not data or json.JSONDecoder().raw_decode(data.decode()),
    ".csv": lambda data: b"\t" not in data and len({*map(len, csv.reader(data.decode().splitlines()))}) <= 1,
    ".txt.gz": lambda data: gzip.decompress(data) is not None,
    ".html": lambda data: data.startswith(b"<!DOCTYPE html>"),
    ".zip": lambda data: False,
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_known_suffix_gets_its_format_or_a_refusal(bayes, name):
    if name == "track":
        Path("home.yaml").write_text(
            "variables: [B]\narcs: ['B[t-1] -> B']\ninitial: {B: 0.5}\ncpts: {B: {else: 0.5}}\n"
        )
    if name == "decide":
        Path("home.yaml").write_text(
            "variables: {D: , H: , L: , Go: {type: decision}, U: {type: utility}}\narcs: [Go -> U]\n"
            "cpts: {D: 0.5, H: 0.5, L: 0.5}\nutilities: {U: {Go: 1, else: 0}}\n"
        )
    if name == "compare":
        Path("home.yaml").write_text(Path("home.yaml").read_text() + "scenarios: {Today: }\n")
    statuses = []
    for suffix, is_in_format in IS_IN_FORMAT.items():
        path = Path(f"result{suffix}")
        result = bayes(*line(name), "-o", path)
        statuses.append(result.status)
        if result.status:
            assert (result.status, "error[usage]" in result.err, path.exists()) == (2, True, False), suffix
        else:
            assert is_in_format(path.read_bytes()), suffix
    assert 0 in statuses


def test_a_suffix_and_a_format_must_agree(bayes):
    assert "--format asks for JSON" in bayes(*line("query"), "--format", "json", "-o", "x.csv").err
    assert "--to asks for DOT" in bayes(*line("draw"), "--to", "dot", "-o", "x.svg").err
    assert bayes("example", "home", "-o", "x.csv").status == 2
    assert not list(Path().glob("x.*"))
    assert bayes("shell", "home.yaml", "--format", "json", stdin="P(B) -o x.csv\n").status == 0
    assert Path("x.csv").read_text() == "query,value\nP(B),0.3\n"


def started_writing(*prefix):
    process = subprocess.Popen([*prefix, *BAYES, "query", "home.yaml", "-o", "out.txt"], stdin=subprocess.PIPE)
    while not list(Path().glob(".*.part")):
        assert process.poll() is None
        time.sleep(0.01)
    return process


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGTERM])
def test_a_signal_leaves_no_partial_file(number):
    Path("out.txt").write_text("earlier")
    before = contents()
    restore = (
        f"import os, signal, sys; signal.signal({int(number)}, signal.SIG_DFL); os.execv(sys.argv[1], sys.argv[1:])"
    )
    with started_writing(sys.executable, "-c", restore) as process:
        process.send_signal(number)
        assert process.wait() == -number
    assert contents() == before


def test_a_hangup_that_is_ignored_stays_so():
    with started_writing("sh", "-c", 'trap "" HUP; exec "$@"', "sh") as process:
        process.send_signal(signal.SIGHUP)
        process.communicate(b"P(B)\n")
    assert (process.returncode, Path("out.txt").read_text()) == (0, "0.3\n")
