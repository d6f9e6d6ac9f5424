"""The Python interface, held to figures worked by hand from home.yaml and to the commands that call it."""

import ast
import inspect
import logging
import pickle
import re
import subprocess
import sys
import warnings
from fractions import Fraction
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import bayescli
from bayescli import BayesWarning, InputError, Model
from bayescli.cli.command import COMMANDS, find_command
from bayescli.cli.shared import Shared
from bayescli.errors import for_python

pytestmark = pytest.mark.filterwarnings("ignore::bayescli.BayesWarning")

NOT_B_GIVEN_NOT_D = 602 / 881
LAWN = {"variables": ["Rain", "Wet"], "arcs": ["Rain -> Wet"]}


@pytest.fixture
def home(folder):
    return bayescli.load("home.yaml")


def test_every_command_is_a_call_with_its_options_as_keywords():
    renamed = {"no_beliefs": "beliefs"}
    for name in COMMANDS.keys() - {"shell", "completion", "example", "schema", "validate"}:
        call = bayescli.learn if name == "learn" else getattr(Model, name)
        keywords = {*inspect.signature(call).parameters, "decimal", "na", "sheet", "ignore"}
        keywords |= {"naive", "arcs"}  # which are the calls `naive_bayes` and `diff_arcs`
        options = {p.name for p in find_command(name).parameters.values() if p.flags}
        options -= set(Shared._fields) - {"evidence"}
        assert {renamed.get(option, option) for option in options} <= keywords, name


@pytest.mark.parametrize("value", [False, np.False_, 0, 0.0, "no", "false"])
def test_a_mapping_gives_evidence_as_a_frame_would_hold_it(home, value):
    evidence = {"D": value, "H": None, "L": float("nan")}
    assert home.query("P(~B)", evidence) == pytest.approx(NOT_B_GIVEN_NOT_D)


def test_evidence_from_a_file_or_several_texts(home):
    Path("seen.txt").write_text("# tonight\n~D\nO\n")
    wanted = home.query("P(B | ~D, O)")
    assert home.query("P(B)", Path("seen.txt")) == home.query("P(B)", ["~D", "O"]) == wanted


def test_a_row_of_a_pandas_frame_is_evidence(home):
    pandas = pytest.importorskip("pandas")
    row = pandas.DataFrame({"D": [False], "H": [None]}).astype("boolean").iloc[0]
    assert home.query("P(~B)", row) == pytest.approx(NOT_B_GIVEN_NOT_D)


def test_a_model_in_use_can_be_sent_to_another_process(home):
    assert home.variables and home.query("P(D)") == pytest.approx(0.119)
    assert pickle.loads(pickle.dumps(home)).query("P(D)") == pytest.approx(0.119)


def test_names_and_states_from_python_need_no_quoting():
    states = ["<5", "a, b", "*", 'say "x"', "=", "1.0"]
    odd = bayescli.from_dict({"variables": {"X, or not": states}, "cpts": {"X, or not": ["1/6"] * 6}})
    for state in states:
        for over in (["X, or not"], "X, or not"):
            assert odd.marginals({"X, or not": state}, over=over)["X, or not"][state] == 1


def test_a_number_is_a_measurement_of_a_continuous_variable():
    cpts = {"X": {"mean": 0, "sd": 1}, "Y": {"mean": "X", "sd": 1}}
    pair = bayescli.from_dict(
        {"variables": {name: {"type": "continuous"} for name in "XY"}, "arcs": ["X -> Y"], "cpts": cpts}
    )
    for y in (3, -2.5, 1e-7, np.float64(4), Fraction(1, 3)):
        assert pair.marginals({"Y": y})["X"] == pytest.approx({"mean": float(y) / 2, "sd": 0.5**0.5})
    assert pair.variables["Y"].continuous


def test_a_table_can_be_read_twice_and_is_not_made_whole(home):
    table = home.joint(over=["O", "B"])
    assert table.variables == ("O", "B")
    assert dict(table) == dict(table) == home.query("P(O=*, B=*)")
    names = [f"X{index}" for index in range(60)]
    coins = bayescli.from_dict({"variables": names, "cpts": dict.fromkeys(names, 0.5)})
    assert next(iter(coins.joint())) == (("true",) * 60, pytest.approx(0.5**60))
    assert repr(coins.joint()).endswith("...")


def test_mpe_is_the_top_of_the_joint_table(home):
    ranked = sorted(home.joint(evidence="H"), key=lambda row: -row[1])[:3]
    assert dict(home.mpe("H", top=3)) == pytest.approx(dict(ranked))


def test_top_keeps_the_first(home):
    assert home.sensitivity("P(D)", top=2).entries() == home.sensitivity("P(D)").entries()[:2]
    assert list(home.advise("O", top=1).bits) == list(home.advise("O").bits)[:1]


@pytest.mark.parametrize("exact", [False, True])
def test_a_derived_model_keeps_the_kind_of_number(folder, exact):
    home = bayescli.load("home.yaml", exact=exact)
    built = home.build(order=list("HDLBO")).query("P(D)")
    assert built == pytest.approx(0.119)
    assert type(built) is type(home.fit(home.sample(50, seed=1)).query("P(D)")) is (Fraction if exact else float)


def test_fitting_leaves_the_model_as_it_was():
    lawn = bayescli.from_dict(LAWN)
    fitted = lawn.fit(pa.table({"Rain": [True, True, True, False], "Wet": ["yes", "yes", "no", "no"]}), prior=0)
    assert fitted.query("P(Wet | Rain)") == pytest.approx(2 / 3)
    with pytest.raises(InputError, match="no probabilities"):
        lawn.query("P(Wet)")


def test_a_case_left_out_is_warned_of_at_the_callers_line(caplog):
    days = {"Rain": ["yes"] * 40 + ["maybe"], "Wet": ["no"] * 41}
    with caplog.at_level(logging.INFO, "bayescli"), pytest.warns(BayesWarning) as heard:
        assert bayescli.from_dict(LAWN).fit(days).cases_left_out == 1
    assert {warning.filename for warning in heard} == {__file__}
    assert any("maybe" in str(warning.message) for warning in heard)
    assert caplog.records


def test_one_text_is_one_spelling_of_a_blank(home):
    with warnings.catch_warnings(action="error"):
        scored = home.predict({"D": ["no", "unseen"]}, "B", na="unseen")
    assert scored["P(B=false)"].to_pylist() == pytest.approx([NOT_B_GIVEN_NOT_D, 0.7])


def test_a_case_with_no_answer_has_nulls(home):
    with pytest.warns(BayesWarning, match="maybe"):
        assert home.predict({"D": ["maybe"]}, "B")["P(B=true)"].to_pylist() == [None]


def test_samples_are_the_commands(bayes, home):
    rows = [line.split(",") for line in bayes("sample", "home.yaml", "-n", 50, "--seed", 3).out.splitlines()]
    assert home.sample(50, seed=3).to_pylist() == [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]
    assert home.sample(0).column_names == list(home.variables)


def test_saving_spares_what_the_model_was_made_from(home, monkeypatch, folder):
    Path("cases.txt").write_text("O,B,L,D,H\nyes,no,no,no,yes\n")
    fitted, before = home.fit("cases.txt"), Path("home.yaml").read_text()
    monkeypatch.chdir(folder.parent)
    for name in ("home.yaml", "cases.txt"):
        with pytest.raises(InputError, match="force=True"):
            fitted.save(folder / name)
    assert (folder / "home.yaml").read_text() == before
    fitted.save(folder / "home.yaml", force=True)
    assert bayescli.load(folder / "home.yaml").diff(fitted) == []


@pytest.mark.parametrize(
    "call",
    [
        lambda home: home.mpe(top=0),
        lambda home: home.sample(-1),
        lambda home: home.sample(2.5),
        lambda home: home.query("P(D)", samples=0),
        lambda home: home.using(memory="plenty"),
        lambda home: home.using(jobs=0),
        lambda home: home.convert("docx"),
        lambda home: home.save("home.bif", to="net"),
        lambda home: home.save("home.xlsx"),
        lambda home: home.draw(to="gif"),
        lambda home: home.predict({"D": [True]}, "B", decimal="dot"),
        lambda home: home.independent("O", "B | D"),
        lambda home: home.blanket("O, B"),
        lambda home: home.marginals(over=[]),
        lambda home: home.query("P(B)", {"D": "maybe"}),
    ],
)
def test_a_bad_keyword_is_refused_without_a_word_of_flags(home, call):
    with pytest.raises(InputError) as refusal:
        call(home)
    assert "--" not in str(refusal.value)


@pytest.mark.parametrize(
    ("message", "wanted"),
    [
        ("as in `--samples 100000`", "as in `samples=100000`"),
        ("raise --memory, or leave out --exact", "raise memory=, or leave out exact=True"),
        ("add --weight n if it counts, or else --ignore n", "add weight='n' if it counts, or else ignore='n'"),
        ("leave out --smooth and --best", "leave out smooth=True and best=True"),
        ("--by tells series apart", "by= tells series apart"),
        ("with --sweep NAME=VALUE,VALUE", "with sweep={NAME: [VALUE, VALUE]}"),
        ("with --set p=VALUE", "with parameters={'p': VALUE}"),
        ("there is no variable `a--top` or `x-e`", "there is no variable `a--top` or `x-e`"),
    ],
)
def test_options_become_keywords(message, wanted):
    assert for_python(message) == wanted


def test_each_translated_option_is_a_real_keyword_and_true_if_it_is_a_switch():
    functions = [
        bayescli.load,
        bayescli.learn,
        *(member for _, member in inspect.getmembers(Model, inspect.isfunction)),
    ]
    kinds = {name: kind for function in functions for name, kind in function.__annotations__.items()}
    kinds |= dict.fromkeys(["decimal", "na", "sheet", "ignore"], "str")  # those of ReadKeywords
    sources = (Path(bayescli.__file__).parent / "cli").rglob("*.py")
    flags = {flag for path in sources for flag in re.findall(r"--[a-z][a-z-]+", path.read_text(encoding="utf-8"))}
    keywords = [for_python(flag).split("=") for flag in flags if "=" in for_python(flag)]
    assert len(keywords) > 30
    for name, value in keywords:
        assert value == ("True" if kinds[name] == "bool" else ""), name


def test_a_table_shows_as_it_does_in_a_terminal(home, bayes):
    assert (
        repr(home.joint(over=["O", "B"]))
        == bayes("joint", "home.yaml", "--over", "O,B", "--format", "text").out.rstrip()
    )
    assert repr(home.mpe(top=2)) == bayes("mpe", "home.yaml", "--top", 2, "--format", "text").out.rstrip()


def test_a_picture_is_drawn_without_a_word_from_the_font_library(folder):
    code = "import bayescli; bayescli.load('home.yaml').draw().save('home.png')"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stderr == b""


def test_no_option_in_the_librarys_messages_is_left_untranslated():
    package = Path(bayescli.__file__).parent
    for path in {*package.rglob("*.py")} - {*package.glob("cli/**/*.py"), *package.glob("render/*.py")}:
        nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        for node in nodes:
            if isinstance(node, ast.Constant) and node not in docstrings:
                assert not re.search(r" --[a-z]+", for_python(str(node.value))), path


def test_validate_returns_what_load_raises(folder):
    Path("bad.yaml").write_text("variables: [A]\ncpts: {A: 1.5}\n")
    with pytest.raises(bayescli.InvalidNetworkError) as refusal:
        bayescli.load("bad.yaml")
    assert [found.code for found in bayescli.validate("bad.yaml")] == [refusal.value.diagnostics[0].code]


def test_a_notebook_gets_a_picture_and_mathematics(home):
    assert "<svg" in home._repr_svg_()
    assert "68.3" in home.draw("~D")._repr_svg_() or "0.683" in home.draw("~D")._repr_svg_()
    assert "$$" in home.explain("P(D | B)")._repr_markdown_()
    assert bayescli.load("birds.yaml")._repr_svg_() is None


def test_using_the_package_changes_nothing_in_the_process(folder):
    program = """if True:
        import gc, os, signal, sys, warnings, numpy, pyarrow
        def state():
            handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
            return dict(os.environ), gc.get_threshold(), gc.isenabled(), handlers, numpy.geterr()
        before = state()
        import bayescli
        home = bayescli.load("home.yaml")
        cases = home.sample(100, seed=1)
        home.predict(cases, "B"), home.fit(cases).save("fitted.bif")
        assert state() == before and not {"pandas", "polars", "click", "rich"} & set(sys.modules)
    """
    done = subprocess.run([sys.executable, "-W", "ignore", "-c", program], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_a_dict_of_findings_means_the_same_however_it_is_spelt():
    cpts = {"A": [0.2, 0.8], "B": {"A=x": 0.9, 'A="y z"': 0.3}}
    model = bayescli.from_dict({"variables": {"A": ["x", "y z"], "B": ""}, "arcs": ["A -> B"], "cpts": cpts})
    for findings in ({"B": "true"}, {"b": "yes"}, {"B": True, "A": None}):
        assert model.query("P(A=x)", findings) == pytest.approx(0.18 / (0.18 + 0.24))
    assert model.query("P(B)", {"A": "y z"}) == pytest.approx(0.3)
    assert model.query("P(B)", {}) == pytest.approx(0.42)
