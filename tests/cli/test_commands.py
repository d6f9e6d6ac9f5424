"""The core commands, their output formats and their exit statuses."""

import gzip
import json
import os
import select
import subprocess
import sys
from fractions import Fraction
from itertools import islice
from random import Random

import click
import pytest
from oracles.enumeration import RandomNetwork

import bayescli
from bayescli.cli import parsing
from bayescli.cli.command import COMMANDS, find_command
from bayescli.cli.main import plain_words
from bayescli.cli.parsing import Subcommand, words_of
from bayescli.errors import Source
from bayescli.inference.answers import read_event, read_evidence
from bayescli.inference.exact import ExactSolver
from bayescli.model.questions import Question

BAYES = [sys.executable, "-m", "bayescli"]
PUMPS = """
    parameters: {wear: 1e-3}
    variables: [A, B, Both]
    arcs: ['A, B -> Both']
    cpts: {A: wear, B: 2 * wear, Both: {A ^ B: 1, else: 0}}
    checks: [P(Both) < 1e-5]
"""


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        ((), "0.683314415437\n"),
        (("--exact",), "602/881\n"),
        (("--format", "text"), "P(~B | ~D) = 0.683314\n"),
        (("--format", "csv"), "query,value\nP(~B | ~D),0.683314415437\n"),
        (("--format", "json"), '{"query": "P(~B | ~D)", "value": 0.683314415437}\n'),
        (("--format", "json", "--exact"), '{"query": "P(~B | ~D)", "value": "602/881"}\n'),
        (("--format", "markdown"), "| query | value |\n| --- | --- |\n| P(\\~B \\| \\~D) | 0.683314415437 |\n"),
    ],
)
def test_a_number_in_each_format(bayes, options, wanted):
    assert bayes("query", "home.yaml", "P(~B | ~D)", *options) == (0, wanted, "")
    assert bayes("query", "home.yaml", "P(~B)", "-e", "~D", *options).out == wanted


def test_a_table_in_each_format(bayes):
    def table(format):
        return bayes("joint", "home.yaml", "--over", "B", "--format", format).out

    assert table("tsv") == "B\tP\ntrue\t0.3\nfalse\t0.7\n"
    assert table("csv") == "B,P\ntrue,0.3\nfalse,0.7\n"
    assert json.loads(table("json")) == {"columns": ["B", "P"], "rows": [["true", 0.3], ["false", 0.7]]}
    assert table("markdown").splitlines()[1:3] == ["| --- | --- |", "| true | 0.3 |"]
    assert table("text").splitlines()[2:] == ["true   0.3  " + "█" * 7 + "▎", "false  0.7  " + "█" * 16 + "▊"]


@pytest.mark.parametrize(
    ("chance", "query", "wanted"),
    [
        ("1e-7", "P(A)", "1e-07"),
        ("1e-7", "P(~A)", "0.9999999"),
        ("1e-30", "P(~A)", "1 - 1e-30"),
        ("1e-30", "P(~A v B)", "1 - 7e-31"),
        ("0", "P(~A)", "1"),
        ("0.1", "P(A v ~A v B)", "1"),
        ("1e-200", "P(A)^2 * 1.15", "1.15e-400"),
    ],
)
def test_rare_events_never_look_impossible_or_certain(bayes, chance, query, wanted):
    text = f"variables: [A, B]\ncpts: {{A: {chance}, B: 0.3}}"
    assert bayes("query", "-", query, "--format", "text", stdin=text).out == f"{query} = {wanted}\n"


def test_tables_fit_a_narrow_terminal(bayes, monkeypatch):
    monkeypatch.setenv("COLUMNS", "44")
    for arguments, word in ((["example"], "bronchitis?"), (["mpe", "asia.yaml", "--top", "3"], "0.290362")):
        text = bayes(*arguments, "--format", "text").out
        assert word in text.split()
        assert max(map(len, text.splitlines())) <= 44


def test_names_stay_text(bayes):
    text = """
        variables: {'[bold]<b>|': ['=1+1', '-5', 'a,"b']}
        cpts: {'[bold]<b>|': [0.5, 0.25, 0.25]}
    """
    assert "[bold]<b>|" in bayes("joint", "-", "--format", "text", stdin=text).out
    assert r"\[bold\]\<b\>\|" in bayes("joint", "-", "--format", "markdown", stdin=text).out
    assert bayes("joint", "-", "--format", "csv", stdin=text).out.splitlines()[1:] == [
        "'=1+1,0.5",
        "-5,0.25",
        '"a,""b",0.25',
    ]


@pytest.mark.parametrize(
    ("arguments", "status", "says"),
    [
        (("query", "home.yaml", "P(D | B) > P(D)"), 1, ""),
        (("query", "home.yaml", "P(Q)"), 2, "no variable `Q`"),
        (("query", "nowhere.yaml", "P(B)"), 2, "nowhere.yaml"),
        (("query", "home", "P(B)"), 2, "did you mean `home.yaml`"),
        (("query", "P(B)", "home.yaml"), 2, "file comes before"),
        (("query", "nope.yaml", "P(B)"), 2, "check the path"),
        (("fit", "home.yaml", "cases.csv"), 2, "try it like `bayes fit cases.csv --network"),
        (("sample", "home.yaml", "-n", "1.5"), 2, "whole number from 0 up"),
        (("query", "home.yaml", "P(B)", "--jobs", "1e9"), 2, "from 1 to 1024"),
        (("query", ".", "P(B)"), 2, "cannot read"),
        (("query", "-"), 2, "both"),
        (("query", "home.yaml", "P(B)", "--set", "x=1"), 2, "no parameter `x`"),
        (("query", "home.yaml", "P(B)", "--memory", "lots"), 2, "500MB"),
        (("query", "home.yaml", "P(B)", "-o", "no/folder"), 2, "cannot write no/folder"),
        (("joint", "home.yaml", "--over", "B,B"), 2, "twice"),
        (("quarry",), 2, "did you mean `query`"),
        (("home.yaml", "P(B)"), 2, "`bayes query home.yaml"),
        (("query", "home.yaml", "-e", "@-"), 2, "both"),
        (("query", "home.yaml", "P(B)", "-o", "./home.yaml"), 2, "would overwrite"),
        (("validate", "asia.yaml", "home.yaml", "-o", "home.yaml"), 2, "would overwrite"),
        (("example", "hom"), 2, "did you mean `home`"),
        (("query", "asia.yaml", "P(Asia | Smoker, Lung, Xray, ~Either)"), 3, ": `Lung`, `~Either` cannot"),
        (("joint", "home.yaml", "-e", "false"), 3, "impossible"),
        (("mpe", "home.yaml", "-e", "B", "-e", "~B"), 3, "impossible"),
        (("query", "home.yaml", "P(H)", "--memory", "1"), 4, "--memory"),
    ],
)
def test_exit_statuses(bayes, arguments, status, says):
    result = bayes(*arguments)
    assert result.status == status
    assert says in result.err
    assert not result.out or status == 1


def test_a_stream_keeps_answers_in_step_with_queries(bayes):
    result = bayes("query", "home.yaml", stdin="P(D)\n\n# a comment\nP(Q)\nP(D | B)\n")
    assert (result.status, result.out) == (2, "0.119\n\n0.07\n")
    assert result.err.startswith("<stdin>:4:3: error")
    assert bayes("query", "home.yaml", "--format", "csv", stdin="P(Q)\nP(B)").out == "query,value\nP(Q),\nP(B),0.3\n"


def test_no_option_is_silently_dropped(bayes, folder):
    assert bayes("joint", "home.yaml", "--over", "B", "--over", "O").rows[1] == ["true", "true", "0.18"]
    assert "two inputs" in bayes("query", "-", "P(B)", "-e", "@-", stdin=(folder / "home.yaml").read_bytes()).err


@pytest.mark.parametrize(
    ("rest", "status", "out"),
    [
        ("'P(B)' >&-", 2, ""),
        ("'P(B)' -o out <&- >&- 2>&- && cat out", 0, "0.3\n"),
        ("'P(Q)' 2>&-", 2, ""),
        ("'P(Q)' 2</dev/null", 2, ""),
        ("<&-", 0, ""),
        ("'P(B)' >log && $0 -m bayescli query home.yaml 'P(O)' -o /dev/stdout >>log && cat log", 0, "0.3\n0.6\n"),
    ],
)
def test_redirected_and_closed_streams(folder, rest, status, out):
    command = ["sh", "-c", f"$0 -m bayescli query home.yaml {rest}", sys.executable]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stdout) == (status, out)
    assert "Traceback" not in result.stderr


def test_each_answer_is_flushed_as_it_comes(folder, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    with subprocess.Popen(
        [*BAYES, "query", "home.yaml"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as p:
        for query, wanted in ((b"P(D)\n", b"0.119\n"), (b"P(B)\n", b"0.3\n")):
            p.stdin.write(query)
            assert select.select([p.stdout], [], [], 30)[0]
            assert p.stdout.readline() == wanted


def test_an_endless_table_streams_and_a_closed_pipe_is_quiet(folder):
    names = [f"X{i}" for i in range(80)]
    (folder / "wide.yaml").write_text(json.dumps({"variables": names, "cpts": dict.fromkeys(names, 0.5)}))
    with subprocess.Popen([*BAYES, "joint", "wide.yaml"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert float(list(islice(process.stdout, 2))[1].split()[-1]) == pytest.approx(0.5**80, rel=1e-11, abs=0)
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.parametrize("seed", range(40))
def test_joint_rows_in_any_size_of_block(seed):
    truth = RandomNetwork(random := Random(seed), zeros=0)
    network, event = truth.network(exact=True), truth.event(seed % 3)
    over = tuple(random.sample(range(len(truth.sizes)), random.randint(1, len(truth.sizes))))
    wanted = {}
    for world, p in truth.joint().items():
        if event.holds(world):
            case = tuple(world[variable] for variable in over)
            wanted[case] = wanted.get(case, 0) + p
    question = Question("P", over, read_event(network, event.text), read_evidence(network, Source("")))
    solver = ExactSolver(network, block_rows=[1, 4, 1000][seed % 3])
    assert list(solver.table(question).rows) == sorted(wanted.items())


def test_evidence_from_a_file(bayes, folder):
    (folder / "seen.txt").write_text("# this morning\nO,\n\nB\nlikelihood(L: true=1,\n  false=1)\n")
    assert bayes("query", "home.yaml", "P(D)", "-e", "@seen.txt").out == "0.05\n"
    (folder / "seen.txt").write_text("O\nB\nQ\n")
    assert bayes("query", "home.yaml", "P(D)", "-e", "@seen.txt").err.startswith("seen.txt:3:1:")


def test_gzip_on_standard_input(bayes, folder):
    assert bayes("query", "-", "P(D)", stdin=gzip.compress((folder / "home.yaml").read_bytes())).out == "0.119\n"


def test_checks_and_parameters(bayes):
    assert bayes("validate", "-", stdin=PUMPS) == (0, "", "")
    assert bayes("query", "-", "P(Both) / wear", "--set", "wear=1%", stdin=PUMPS).out == "0.02\n"
    failed = bayes("validate", "-", "--set", "wear=0.01", "--format", "json", stdin=PUMPS)
    assert failed.status == 1
    assert json.loads(failed.out)["message"] == "the check does not hold: P(Both) is 0.0002"
    assert json.loads(failed.out)["line"] == 6
    assert "`B` has the probability 1.2" in bayes("query", "-", "P(A)", "--set", "wear=0.6", stdin=PUMPS).err


def test_a_failure_leaves_the_old_output_whole(bayes, folder):
    assert bayes("query", "home.yaml", "P(D)", "-o", "out.json").out == ""
    before = sorted(os.listdir(folder))
    assert bayes("query", "home.yaml", "P(B)", "P(Q)", "-o", "out.json").status == 2
    assert json.loads((folder / "out.json").read_text())["value"] == 0.119
    assert sorted(os.listdir(folder)) == before


def test_the_best_row_is_not_made_of_the_best_states(bayes):
    text = "variables: {A: [a, b], B: [x, y, z]}\narcs: [A -> B]\ncpts: {A: [0.4, 0.6], B: {A=a: x, else: [0, .5, .5]}}"
    assert bayes("mpe", "-", stdin=text).rows[1] == ["a", "x", "0.4"]
    assert bayes("mpe", "-", "--over", "A", stdin=text).rows[1] == ["b", "0.6"]
    assert len(bayes("mpe", "-", "--top", "10", stdin=text).rows) == 4


def test_from_python(folder):
    home = bayescli.load(folder / "home.yaml")
    assert home.query("P(~B)", evidence="~D") == pytest.approx(602 / 881)
    assert list(home.marginals("~D")) == ["O", "B", "L", "H"]
    assert home.marginals(evidence="~D")["H"] == pytest.approx({"true": 0.8, "false": 0.2})
    assert bayescli.load("home.yaml", exact=True).marginals()["D"]["true"] == Fraction("0.119")


@pytest.mark.parametrize("name", parsing.bayes.list_commands(click.Context(parsing.bayes)))
def test_help_leads_with_examples(bayes, name):
    lines = [line for line in bayes(name, "--help").out.splitlines() if line]
    assert lines[2] == "Examples:"
    assert f"bayes {name}" in lines[3]


def test_help_is_also_a_word(bayes):
    assert bayes("help") == bayes("help", "help") == bayes("--help")
    assert bayes("help", "query") == bayes("query", "--help")


def test_evidence_from_python_is_text_or_a_mapping(model):
    with pytest.raises(TypeError, match="evidence is text"):
        model("variables: [A]\ncpts: {A: 0.5}").query("P(A)", evidence=5)


def test_counts_may_have_an_exponent(bayes):
    assert len(bayes("sample", "home.yaml", "-n", "2e2").rows) == 201


def test_cases_in_place_of_the_network(bayes, folder):
    (folder / "cases.csv").write_text("D\ntrue\n")
    assert "a table of cases" in bayes("predict", "cases.csv", "home.yaml", "--target", "B").err


def test_the_shortcut_and_click_read_a_command_line_alike(bayes, monkeypatch):
    random, words = Random(0), ["home.yaml", "P(B)", "P(O=*)", "-e", "-e", "H", "~D", "-", "", "--exact", "-P(B)"]
    starts = [["query", "home.yaml"], ["marginals", "home.yaml"], ["query"], ["marginals"], ["-e", "H", "query"]]
    starts += [[name, "home.yaml"] for name in ("explain", "sensitivity", "mpe", "joint", "info", "blanket", "draw")]
    lines = [[*random.choice(starts), *random.choices(words, k=random.randrange(5))] for _ in range(600)]
    found = [bayes(*line, stdin="P(D) > 1") for line in lines]
    monkeypatch.setattr("bayescli.cli.main.plain_words", lambda _: None)
    assert found == [bayes(*line, stdin="P(D) > 1") for line in lines]
    assert {result.status for result in found} == {0, 1, 2}


@pytest.mark.parametrize("name", COMMANDS)
def test_the_shortcut_gives_every_option_the_words_that_click_does(name):
    random, parameters, compared = Random(name), find_command(name).parameters.values(), 0
    flags = [flag for parameter in parameters for flag in parameter.flags]
    words = ["a", "3", "0.5", "x=1", "-", "", "-2", "--", "a*", *(choice for p in parameters for choice in p.choices)]
    for _ in range(400):
        parts = [[random.choice(words)] for _ in range(random.randrange(4))]
        if flags:
            parts += [[random.choice(flags), *random.choices(words, k=random.randrange(2))] for _ in range(len(parts))]
            parts += [[p.flags[0], "a"] for p in parameters if p.flags and p.required]
        line = [word for part in random.sample(parts, len(parts)) for word in part]
        if (values := plain_words([name, *line])) is not None:
            by_click = words_of(Subcommand(name).make_context(name, line))
            assert as_lists(values) == as_lists(by_click), line
            compared += 1
    assert compared


def as_lists(values):
    return {name: list(value) for name, value in values.items()}


def test_writing_a_file_needs_no_click(folder):
    code = "import sys; from bayescli.cli.main import run; run(['convert', 'home.yaml', '-o', 'home.bif'])"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'click' not in sys.modules"], check=True)
    assert (folder / "home.bif").read_text().startswith("network")


@pytest.mark.parametrize("paths", [("stall.yaml", "home.yaml"), ("--arcs", "home.yaml", "stall.yaml")])
def test_a_diff_names_the_file_that_lacks_the_scenario(bayes, paths):
    scenario = bayescli.load("stall.yaml").scenarios[0]
    assert "in home.yaml, there is no scenario" in bayes("diff", *paths, "--scenario", scenario).err


def test_an_option_is_written_alike_on_every_command():
    seen = {}
    for name in COMMANDS:
        for option in find_command(name).parameters.values():
            form = option.name, option.metavar, option.multiple, option.is_flag, option.file
            assert all(seen.setdefault(flag, form) == form for flag in option.flags), (name, option.name)


@pytest.mark.parametrize("option", ["--by D", "--experience 5", "--set p=1", "--scenario Today"])
def test_naive_bayes_refuses_the_options_of_a_network(bayes, option):
    result = bayes("fit", "-", "--naive", "B", *option.split(), stdin="B,D\ntrue,false\nfalse,true\n")
    assert (result.status, option.split()[0] in result.err) == (2, True)
