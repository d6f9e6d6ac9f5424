"""A command answers the question that was asked, and its exit status is that answer."""

import errno
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import bayescli
from bayescli.cli import messages
from bayescli.cli.command import COMMANDS, find_command
from bayescli.engine.pool import Resources

SINGLE = [
    (name, parameter)
    for name in COMMANDS
    for parameter in find_command(name).parameters.values()
    if parameter.flags and not parameter.multiple and not parameter.is_flag
]
VALVE = """\
parameters: {psv: 0.001, spare: 2, trust: 3}
variables: {PSV: valve fails, Leak: }
arcs: [PSV -> Leak]
cpts: {PSV: psv, Leak: {PSV: 0.5, ~PSV: trust / 100}}
"""


@pytest.fixture(autouse=True)
def valve(folder):
    Path("valve.yaml").write_text(VALVE)


def test_every_option_with_one_value_refuses_a_second(bayes):
    for name, option in SINGLE:
        needed = [word for p in find_command(name).parameters.values() if p.required for word in (*p.flags, "x")]
        value = option.choices[0] if option.choices else "2"
        result = bayes(name, *needed, option.flags[0], value, option.flags[-1], value)
        assert (result.status, f"{option.flags[-1]} takes one value" in result.err) == (2, True), name
    assert "takes one value" in bayes("shell", "home.yaml", stdin="advise --target O --target B\n").err
    assert "set twice" in bayes("query", "valve.yaml", "P(PSV)", "--set", "psv=0.1", "--set", "psv=0.2").err


def test_a_setting_must_matter(bayes):
    assert "changes nothing" in bayes("query", "valve.yaml", "P(PSV)", "--set", "spare=3").err
    assert bayes("marginals", "valve.yaml", "--set", "spare=3").status == 2
    assert bayes("query", "valve.yaml", "spare * P(PSV)", "--set", "spare=3").out == "0.003\n"
    assert bayes("query", "valve.yaml", "--set", "spare=3", stdin="spare * P(PSV)\n").out == "0.003\n"
    assert bayes("shell", "valve.yaml", stdin="set spare=3\nP(PSV)\nspare * P(PSV)\n").out == "0.001\n0.003\n"


def with_closed(stream, *arguments, stdin=b""):
    reader, writer = os.pipe()
    os.close(reader)
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, stream: writer}
    result = subprocess.run([sys.executable, "-m", "bayescli", *arguments], input=stdin, check=False, **streams)
    os.close(writer)
    assert not result.stderr
    return result.returncode


def test_a_closed_pipe_never_makes_a_no_into_a_yes(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    assert with_closed("stdout", "query", "home.yaml", "P(B) > 0.5") == 1
    assert with_closed("stdout", "query", "home.yaml", "P(B) < 0.5") == 0
    assert with_closed("stdout", "diff", "home.yaml", "asia.yaml") in (1, 141)
    assert with_closed("stdout", "query", "home.yaml", stdin=b"P(B)\nP(B) > 0.5\n") == 141
    assert with_closed("stderr", "query", "home.yaml", "P(Q)") == 2


def test_messages_that_nobody_reads_do_not_stop_the_work():
    assert with_closed("stderr", "query", "home.yaml", "-o", "out", stdin=b"P(Q)\nP(B)\n") == 2
    assert Path("out").read_text() == "\n0.3\n"


def test_only_commands_without_a_verdict_pass_over_a_closed_pipe():
    with_verdict = {name for name in COMMANDS if find_command(name).gives_verdict}
    on_cases = {"predict", "fit", "evaluate", "learn"}
    assert with_verdict == {"query", "explain", "independent", "validate", "diff", "shell", *on_cases}


def test_a_closed_pipe_as_windows_reports_it(bayes, monkeypatch):
    def write(text):
        raise OSError(errno.EINVAL, "Invalid argument")

    with monkeypatch.context() as patch:
        patch.setattr(messages, "sys", SimpleNamespace(platform="win32", stdout=sys.stdout, stderr=sys.stderr))
        patch.setattr(sys.stdout, "write", write)
        assert bayes("marginals", "home.yaml") == (0, "", "")


def test_default_memory_on_windows(monkeypatch):
    monkeypatch.setattr("bayescli.engine.pool.sys", SimpleNamespace(platform="win32"))
    monkeypatch.setitem(sys.modules, "psutil", SimpleNamespace(virtual_memory=lambda: SimpleNamespace(total=2**36)))
    assert Resources().memory_limit() == 2**35


def test_wildcards_that_the_shell_left(bayes):
    Path("bad1.yaml").write_text("variables: [A]\ncpts: {A: 2}\n")
    Path("bad2.yaml").write_text("variables: [A]\ncpts: {A: 3}\n")
    result = bayes("validate", "bad*.yaml")
    assert (result.status, "bad1.yaml:2" in result.out, "bad2.yaml:2" in result.out) == (1, True, True)
    assert "cannot read none*.yaml" in bayes("validate", "none*.yaml").err


def test_explain_does_not_equate_numbers_that_differ(bayes):
    assert bayes("explain", "home.yaml", "P(~B | ~D) = 0.683").out.endswith("since 0.683314 ≈ 0.683\n")
    assert r"0.683314 \approx 0.683" in bayes("explain", "home.yaml", "P(~B | ~D) = 0.683", "--format", "markdown").out
    assert bayes("explain", "home.yaml", "P(D) = 0.119").out.endswith("since 0.119 = 0.119\n")


def test_the_shell_sets_a_parameter_that_is_named_like_a_variable(bayes):
    assert bayes("shell", "valve.yaml", stdin="set psv=0.002\nP(PSV)\n")[:2] == (0, "0.002\n")
    assert "observe Leak" in bayes("shell", "valve.yaml", stdin="set Leak=true\n").err


def test_load_warns_of_what_the_command_does(bayes):
    Path("thirds.uai").write_text("BAYES\n1\n3\n1\n1 0\n3\n0.33 0.33 0.33\n")
    with pytest.warns(bayescli.BayesWarning) as caught:
        bayescli.load("thirds.uai")
    assert [f"{warning.message}\n" for warning in caught] == [bayes("query", "thirds.uai", "P(0=0)").err]
    assert caught[0].filename == __file__


def test_descriptions_are_changes(bayes):
    result = bayes("diff", "valve.yaml", "-", stdin=VALVE.replace("fails", "works"))
    assert (result.status, result.rows[1:]) == (1, [["changed", "description", "PSV", "valve fails", "valve works"]])
    assert bayes("diff", "valve.yaml", "-", stdin=VALVE.replace("valve fails", "")).rows[1][0] == "removed"
    assert bayes("diff", "valve.yaml", "-", stdin=VALVE + "description: A tank\n").rows[1][2] == "the model"
    as_bif = bayes("convert", "valve.yaml", "--to", "bif").out
    assert bayes("diff", "valve.yaml", "-", stdin=as_bif).status == 0
    assert bayes("diff", "valve.yaml", "-", stdin=as_bif.replace("fails", "works")).status == 1


def test_what_build_writes_is_not_causal(bayes):
    built = bayes("build", "home.yaml", "--order", "H,D,L,B,O").out
    result = bayes("query", "-", "P(O | do(H))", stdin=built)
    assert (result.status, "causal" in result.err) == (2, True)
    assert ["changed", "model", "causal", "true", "false"] in bayes("diff", "home.yaml", "-", stdin=built).rows


def test_sensitivity_gives_no_derivative_that_misses_the_question(bayes):
    result = bayes("sensitivity", "valve.yaml", "P(PSV)", "-e", "likelihood(Leak: true=trust, false=1)")
    assert "not ranked: trust" in result.err
    assert {"psv", "trust"} & {row[0] for row in result.rows} == {"psv"}
