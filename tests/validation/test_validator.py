"""Network files: what is read, and what is said about the rest."""

import json
from fractions import Fraction
from random import Random
from textwrap import dedent

import jsonschema
import pytest
import yaml
from oracles.enumeration import RandomNetwork, network_from

from bayescli import BayesError, InvalidNetworkError, LimitError, bundled
from bayescli.errors import Source
from bayescli.formats import yaml_schema
from bayescli.formats.files import read_draft
from bayescli.validation.validator import validate

HOME = bundled.example_text("home")


def problems(text):
    """For each: its code, the text that it marks, and all that it says."""
    with pytest.raises(InvalidNetworkError) as caught:
        network_from(dedent(text))
    return [(d.code, d.source.text[d.start : d.end].strip(), str(d)) for d in caught.value.diagnostics]


@pytest.mark.parametrize(
    ("old", "new", "code", "marked", "says"),
    [
        ("- D -> H", "- D -> H -> O", "cycle", "O", "O -> D -> H -> O"),
        ("- D -> H", "- D -> H -> H", "cycle", "H", "H -> H"),
        ("- D -> H", "- D - H", "arc", "D - H", "A -> B"),
        ("- D -> H", "- D -> Hh", "unknown-variable", "Hh", "did you mean `H`"),
        ("  - O -> L\n", "", "not-a-parent", "O", "add the arc `O -> L`"),
        ("  B: 0.3", "  Bb: 0.3", "unknown-variable", "Bb", "did you mean `B`"),
        ("B: 0.3", "B: [0.3, 0.9]", "row-sum", "[0.3, 0.9]", "sums to 1.2"),
        ("B: 0.3", "B: [0.333, 0.666]", "row-sum", "[0.333, 0.666]", "`1/3` for `0.333`"),
        ("B: 0.3", "B: -0.3", "probability", "-0.3", "between 0 and 1"),
        ("B: 0.3", "B: 30", "probability", "30", "30%"),
        ("B: 0.3", "B: .nan", "syntax", ".", "expected a number"),
        ("B: 0.3", "B: 0,3", "syntax", ",", "point"),
        ("B: 0.3", "B: [0,3, 0,7]", "row-length", "[0,3, 0,7]", "point"),
        ("B: 0.3", "B: >5", "yaml", ">5", "single quotes"),
        ("B: 0.3", "B: !!float 0.3", "tag", "!", "remove it"),
        ("B: 0.3", "B: *nothing", "yaml", "*nothing", "refers to nothing"),
        ("  B: 0.3", "\tB: 0.3", "yaml", "", "tab"),
        ("    ~O, ~B: 0.2\n", "", "missing-row", "D", "`~O, ~B`"),
        ("~O, ~B: 0.2", "~O: 0.2", "overlap", "~O", "both match `~O, B`"),
        ("~O, ~B: 0.2", "O, ~O: 0.2\n    else: 0.2", "empty-row", "O, ~O", "matches no case"),
        ("~D: 0.8", "!D: 0.8", "tag", "!", "`~D`"),
        ("~D: 0.8", "! D: 0.8", "tag", "!", "`~D`"),
        ("~D: 0.8", "D=maybe: 0.8", "unknown-state", "maybe", "true, false"),
        ("~D: 0.8", '"D"=no: 0.8', "yaml", "=", "single quotes"),
        ("    D: 0.3\n    ~D", "    true: 0.3\n    false", "not-a-parent", "true", "`D` and `~D`"),
        ("H:\n    D: 0.3\n    ~D: 0.8", "H: 0.3", "needs-rows", "0.3", "`D: ...`"),
        ("H:\n    D: 0.3\n    ~D: 0.8", "H: {D, D: 0.3, else: 0.8}", "repeated-key", "D", "quotes"),
        ("H:\n    D: 0.3\n    ~D: 0.8", "H: {given: [O], table: 1 0}", "not-a-parent", "[O]", "parents are D"),
        ("H:\n    D: 0.3\n    ~D: 0.8", "H: {given: [D], table: 1 0}", "table-shape", "H", "2 cases"),
        ("name: Home", "name: Home\n<<<<<<< HEAD", "yaml", "<", "merge conflict"),
        ("- D -> H", "  D -> H", "arc", "O, B -> D\n    D -> H", "start each"),
        ("- O, B -> D", "- [O, B] -> D", "yaml", "-", "leave out the brackets"),
        ("~O, ~B: 0.2", "[~O, ~B]: 0.2", "yaml", "[~O, ~B]", "leave out the brackets"),
        ("~D: 0.8", "notD: 0.8", "unknown-variable", "notD", "`~D`"),
        ("~D: 0.8", "otherwise: 0.8", "unknown-variable", "otherwise", "`else`"),
        ("~D: 0.8", "P(H | ~D): 0.8", "syntax", "P(H | ~D)", "`D` and `~D`"),
        ("~D: 0.8", "D==false: 0.8", "unknown-state", "=false", "one `=`"),
        ("~D: 0.8", "~D: 0.8, 0.2", "syntax", ",", "square brackets"),
        ("~D: 0.8", "~D: 0.8# quiet", "syntax", "#", "space before"),
        ("~D: 0.8", "~D: {true:0.8, false:0.2}", "shape", "true:0.8", "space after each colon"),
        ("  H:\n    D", "  P(H | D):\n    D", "unknown-variable", "P(H | D)", "name alone"),
        ("  H:\n    D", "H:\n    D", "unknown-key", "H", "no key"),
        ("arcs:", "edges:", "unknown-key", "edges", "write `arcs`"),
        ("name: Home", "```yaml", "yaml", "`", "backquotes"),
        ("cpts:", "cpt:", "unknown-key", "cpt", "did you mean `cpts`"),
        ("arcs:", "arc:", "unknown-key", "arc", "did you mean `arcs`"),
        ("name: Home", "format: 2", "format", "2", "upgrade"),
        ("B: The dog is unwell", "B: {state: [x]}", "unknown-key", "state", "did you mean `states`"),
        ("B: The dog is unwell", "B: [x, x]", "repeated", "x", "twice"),
        ("name: Home", "parameters: {B: 1}", "parameter-name", "B", "name of a variable"),
        ("name: Home", "parameters: {a: b, b: a}", "cycle", "a", "a -> b -> a"),
        ("P(~D) = 0.881", "P(~Q) = 0.881", "unknown-variable", "Q", "O, B, L, D, H"),
        ("P(~D) = 0.881", "P(~D)", "check", "P(~D)", "comparison"),
    ],
)
def test_one_cause_gives_one_report_at_its_place(old, new, code, marked, says):
    assert old in HOME
    found = problems(HOME.replace(old, new, 1))
    assert [each[:2] for each in found] == [(code, marked)]
    assert says in found[0][2]


@pytest.mark.parametrize("states", ["a, b, c", "(a, b, c)", "{a, b, c}", "[a b c]", "[a; b; c]", "[a, b, see]"])
def test_a_slip_in_a_list_of_states_is_reported_once(states):
    rows = "{S=a: 0.1, S=b: 0.2, S=c: 0.3}"
    text = f"variables:\n  S: {states}\n  X:\n  Y:\narcs: [S -> X, S -> Y]\n"
    ((_, _, says),) = problems(text + f"cpts: {{S: [0.5, 0.3, 0.2], X: {rows}, Y: {rows}}}")
    assert ("no state `c`" if "see" in states else "`S: [a, b, c]`") in says


@pytest.mark.parametrize(
    "rest",
    ["arcs:\n" + "- a\n" * 500, "name: a\n" * 500, "cpts: {A: 0.5}\nchecks:\n" + "- P(A) = 0\n" * 500],
    ids=["arcs", "keys", "checks"],
)
def test_the_list_of_problems_has_an_end(bayes, rest):
    result = bayes("validate", "-", stdin=f"variables: [A]\n{rest}")
    assert (result.status, result.out.count("error["), result.out.count("too-many")) == (1, 201, 1)


@pytest.mark.parametrize("typed", ["Xpump_317", "pump_317x", "pmup_317"])
def test_the_nearest_of_many_names(typed):
    names = [f"{kind}_{i}" for kind in ("pump", "valve") for i in range(400)]
    ((_, _, says),) = problems(f"variables: [{', '.join(names)}]\narcs: [{typed} -> valve_1]")
    assert "did you mean `pump_317`" in says


def test_a_row_for_each_of_many_states(model):
    states, rows = (", ".join(form.format(i) for i in range(300)) for form in ("s{}", "S=s{0}: {0}/300"))
    text = f"variables: {{S: [{states}, last], Y: }}\narcs: [S -> Y]\n"
    loaded = model(text + f"cpts: {{S: [{'1/301, ' * 301}], Y: {{{rows}, else: 1}}}}", exact=True)
    assert loaded.query("P(Y)") == Fraction(1, 2)
    assert loaded.query("P(Y | S=S30)") == Fraction(1, 10)


def test_every_problem_in_one_run_in_the_order_of_the_file():
    text = HOME.replace("~D: 0.8", "~D: 8").replace("O: 0.6", "O: x", 1).replace("~O: 0.6", "O: 0.6")
    assert [code for code, _, _ in problems(text)] == ["unknown-name", "repeated-key", "probability"]


def test_a_diagnostic_reads_like_a_compilers():
    (found,) = problems("variables: {年齢: [a, b]}\ncpts: {年齢: [0.5, 0.6]}")
    assert found[2].splitlines() == [
        "test.yaml:2:12: error[row-sum]: `年齢` sums to 1.1, not 1",
        "  2 | cpts: {年齢: [0.5, 0.6]}",
        "    |              ^^^^^^^^^^",
        "  help: take away 0.1 somewhere in it",
    ]


def test_a_bad_line_of_a_compact_table_is_found():
    text = HOME.replace("    D: 0.3\n    ~D: 0.8", "    given: [D]\n    table: |\n      0.3 0.7\n\n      0.8 0.3")
    ((code, marked, says),) = problems(text)
    assert (code, marked) == ("row-sum", "0.8 0.3")
    assert "`~D`" in says


@pytest.mark.parametrize(
    ("rows", "code"), [("ANY: 1", "missing-row"), ("ANY: 1, X7: 0, else: 0", "overlap"), ("ANY: 1, ~(ANY): 0", None)]
)
def test_gates_too_wide_for_a_truth_table(rows, code):
    names = [f"X{i}" for i in range(40)]
    pairs = " v ".join(f"X{i} ^ X{i + 1}" for i in range(0, 40, 2))
    roots = ", ".join(f"{name}: 0.5" for name in names)
    text = f"variables: [{', '.join(names)}, Y]\narcs:\n- {', '.join(names)} -> Y\n"
    text += f"cpts: {{{roots}, Y: {{{rows.replace('ANY', pairs)}}}}}"
    if code:
        assert [each[0] for each in problems(text)] == [code]
    else:
        assert network_from(text).cpds[-1].choices is None


@pytest.mark.parametrize("seed", range(60))
def test_rows_are_accepted_just_when_they_partition_the_cases(seed, model):
    truth = RandomNetwork(Random(seed), most=4, zeros=0)
    keys = list({event.text: event for event in (truth.event(2) for _ in range(1 + seed % 3))}.values())
    matches = {world: [key.holds(world) for key in keys] for world in truth.joint()}
    sound = all(sum(row) <= 1 for row in matches.values()) and all(map(any, zip(*matches.values(), strict=True)))
    rows = "".join(f"    {key.text}: 0.{place + 2}\n" for place, key in enumerate(keys))
    # With too many parents to tabulate, the rows are checked by search and become a chain of gates.
    idle = [f"Idle{n}" for n in range(23 if seed % 2 else 0)]
    parents = ", ".join([*(f"V{v}" for v in range(len(truth.sizes))), *idle])
    declared = "".join(f"  {name}:\n" for name in [*idle, "Y"])
    text = truth.text().replace("arcs:", f"{declared}arcs:\n  - {parents} -> Y") + f"  Y:\n{rows}    else: 0.1\n"
    text += "".join(f"  {name}: 0.5\n" for name in idle)
    if not sound:
        assert {code for code, _, _ in problems(text)} <= {"overlap", "empty-row"}
        return
    wanted = Fraction(1, 10) + sum(truth.probability(key) * Fraction(place + 1, 10) for place, key in enumerate(keys))
    assert model(text, exact=True).query("P(Y)") == wanted


@pytest.mark.parametrize("arcs", ["[B -> A <- E, J <- A -> M]", "[B→A←E, J<-A->M]", "['J, M <- A <- B, E']"])
def test_an_arrow_may_point_either_way(arcs):
    network = network_from(f"variables: [B, E, A, J, M]\narcs: {arcs}")
    assert list(network.parents) == [(), (), (0, 1), (2,), (2,)]


def test_a_name_may_hold_a_left_arrow():
    assert list(network_from("variables: [T<-5, Ice]\narcs: [T<-5 -> Ice]").parents) == [(), (0,)]


def test_a_file_of_arcs_alone_is_told_the_line_to_add():
    ((_, _, says),) = problems("arcs: [A -> C <- B, 'C[t-1] -> C']")
    assert "`variables: [A, C, B]`" in says


def test_a_misshapen_part_does_not_hide_other_faults():
    text = HOME.replace("name: Home", "name: [Home]").replace("B: The dog is unwell", "B: {state: [x]}")
    assert [each[0] for each in problems(text.replace("O: 0.6", "O: 6", 1))] == ["shape", "unknown-key", "probability"]


def test_a_pasted_matrix_with_an_empty_corner():
    ((_, _, says),) = problems("variables: {X: [a, b]}\ncpts:\n  X: |\n      a   b\n    a 0.9 0.1\n    b 0.3 0.7\n")
    assert "put a heading there" in says


def test_every_name_is_text():
    names = ["yes", "no", "on", "null", "010", "1_2", "1:30", "2024-13-01", "1e-3", "~"]
    network = network_from("variables:\n  on:\n" + "".join(f"    - {name}\n" for name in names))
    assert (network.variables[0].name, network.variables[0].states) == ("on", tuple(names))


def test_every_way_to_give_a_distribution(model):
    loaded = model(
        """
        parameters: {third: 1/whole, whole: 3}
        variables: {A: [no, yes], B: [x, y, z], C: {states: [x, y, z], position: [1, -2.5]}, D: [x, y, z], E: }
        arcs: [[A, E], B -> E]
        cpts:
          A: 25%
          B: &thirds [third, 1/3, 1 - 2 * third]
          C: {z: 2^-1, x: .5}
          D: y
          E:
            given: [B, A]
            table: |
              0.1 0.9
              0.2, 0.8   # a comment
              third 2/3
              0.4 0.6
              0.5 0.5
              1 0
        """,
        exact=True,
    )
    assert loaded.query("P(A=yes)") == Fraction(1, 4)
    assert loaded.query("P(C)") == {"x": 0.5, "y": 0, "z": 0.5}
    assert loaded.query("P(D=y)") == 1
    assert loaded.query("P(E | B=y, A=no)") == loaded.query("P(B=z)") == Fraction(1, 3)
    assert loaded.query("P(E | B=x, A)") == Fraction(1, 5)


def test_a_row_within_a_millionth_is_normalised(model):
    loaded = model("variables: {A: [x, y, z]}\ncpts: {A: [0.333333, 0.333333, 0.333333]}", exact=True)
    assert loaded.query("P(A=x)") == Fraction(1, 3)


def test_a_complement_keeps_its_digits(model):
    assert model("variables: [A]\ncpts: {A: 0.999999999999}").query("P(~A)") == pytest.approx(1e-12, rel=1e-15, abs=0)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("unwell", "malade, hélas").encode("latin-1"),
        lambda text: text.replace("  ", "\N{NO-BREAK SPACE} ").encode(),
        lambda text: text.replace("->", "→").replace("~O, ~B", "¬o ∧ ¬b").encode(),
        lambda text: json.dumps(yaml.safe_load(text.replace("unwell", "🤒"))).encode(),
        lambda text: text.replace("D: 0.3\n    ~D: 0.8", "<<: [{D: 0.3}, {D: 0.9, ~D: 0.8}]").encode(),
        lambda text: f"---\n{text}...\n".encode(),
        lambda text: json.dumps(yaml.safe_load(text), indent="\t").encode(),
    ],
)
def test_files_as_people_save_them(bayes, save):
    assert bayes("query", "-", "P(~B | ~D)", "--exact", stdin=save(HOME)).out == "602/881\n"


@pytest.mark.parametrize(
    "text",
    [
        "variables: " + "[" * 10_000,
        "variables:\n  A0: &a0 [x, y]\n" + "".join(f"  A{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(30)),
        "variables: [A]\ncpts: {A: 1e-400}",
        "parameters: {p: 1/7^90000 + 1/11^90000}\nvariables: [A]",
        "variables: [A]\ncpts: {A: {table: 1e-400 1}}",
    ],
    ids=["nesting", "aliases", "underflow", "digits", "underflow in a table"],
)
def test_limits(text):
    with pytest.raises(LimitError):
        network_from(text)


def test_the_limit_on_a_table(monkeypatch):
    monkeypatch.setattr("bayescli.limits.TABLE_ENTRIES", 3)
    with pytest.raises(LimitError):
        network_from(HOME.replace("D: 0.3\n    ~D: 0.8", "{given: [D], table: [[1, 0], [0, 1]]}"))


def test_a_name_cannot_hold_a_terminal_code():
    ((code, _, says),) = problems('variables: ["A\\e[2J"]')
    assert code == "name"
    assert "\x1b" not in says


@pytest.mark.parametrize("name", bundled.example_names())
def test_examples_hold_their_checks_and_suit_an_editor(bayes, name):
    assert "checks:" in bundled.example_text(name)
    assert bayes("validate", f"{name}.yaml") == (0, "", "")
    jsonschema.validate(yaml.safe_load(bundled.example_text(name)), json.loads(bundled.schema_text()))


def test_validate_takes_ordered_states(bayes, tmp_path):
    (path := tmp_path / "harm.yaml").write_text("variables: {H: {states: [a, b], ordered: true}}\ncpts: {H: uniform}")
    assert bayes("validate", str(path)) == (0, "", "")


def mutated(node, random):
    """The document with one part changed."""
    if isinstance(node, dict | list) and node and random.random() < 0.8:
        key = random.choice(list(node) if isinstance(node, dict) else range(len(node)))
        node[key] = mutated(node[key], random)
        return node
    options = ["x", "continuous", [], ["x"], ["O", "L"], ["1", "2"], [["x"]], {}, {"x": "y"}, {"x": ["y"]}]
    return random.choice([*options, {"states": ["a"], "type": "continuous"}, {"position": ["1", "x"]}])


def test_the_reader_and_the_schema_agree():
    schema = jsonschema.Draft202012Validator(yaml_schema._schema())  # what is inside a table is tested below
    random, verdicts = Random(0), set()
    for _ in range(400):
        document = yaml.load(HOME, yaml.CBaseLoader) | {"parameters": {"p": "1"}}
        document["variables"]["W"] = {"states": ["a"], "position": ["1", "2"], "type": "discrete", "description": "w"}
        document["variables"]["V"] = {"states": ["a", "b"], "ordered": "true"}
        document = mutated(document, random)
        try:
            found = read_draft(Source(json.dumps(document))).problems.found
        except InvalidNetworkError as error:
            found = error.diagnostics
        verdicts.add(sound := not any(each.code in ("shape", "unknown-key") for each in found))
        assert sound == schema.is_valid(document), document
    assert verdicts == {True, False}


TABLES = """
variables:
  {A: , mean: , table: , W: [given, table], N: , M: [no, low, high], L: , T: ,
   X: {type: continuous}, U: {type: utility}}
arcs: ['A, mean -> N', A -> M, A -> X -> L, table -> mean, A -> T, A -> U]
cpts:
  A: [0.5, 0.5]
  table: true
  mean: {table=true: {true: 0.5, false: 0.5}, else: [1, 0]}
  W: {given: 0.5, table: 0.5}
  N: {noisy_or: {A: 0.5, mean: [0.5, 0.5]}, leak: 0.1}
  M: {noisy_max: {A: {low: 0.5, high: 0.5}}, leak: no}
  X: {A: {mean: 0, sd: 1}, else: {mean: 1, variance: 2}}
  L: {logistic: X}
  T: {given: [A], table: [[0.5, 0.5], [1, 0]]}
utilities: {U: {A: -1, else: [2]}}
"""


def test_the_schema_looks_inside_tables_and_refuses_none_that_opens():
    schema = jsonschema.Draft202012Validator(json.loads(bundled.schema_text()))
    assert schema.is_valid(yaml.safe_load(TABLES))
    random, verdicts = Random(0), set()
    for attempt in range(300):
        document = yaml.load(TABLES, yaml.CBaseLoader)
        if attempt:
            key = random.choice(["cpts", "cpts", "utilities"])
            document[key] = mutated(document[key], random)
        try:
            opens = bool(validate(read_draft(Source(json.dumps(document)))))
        except InvalidNetworkError:
            opens = False
        verdicts.add((opens, schema.is_valid(document)))
    assert verdicts == {(True, True), (False, True), (False, False)}
    for table in ("[[1]]", "{noisy_or: 0.5}", "{A: {mean: [0]}}", "{else: [{a: 1}]}", "{table: [[[1]]]}"):
        assert not schema.is_valid(yaml.safe_load(f"variables: [A]\ncpts: {{A: {table}}}")), table


def test_any_damage_ends_in_a_network_or_a_diagnostic():
    random, texts = Random(0), [bundled.example_text(name) for name in bundled.example_names()]
    pieces = [
        *":-,[]{}~!&*|>'\"#?\t\n ",
        "else",
        "table: ",
        "given: ",
        "leak",
        "mean",
        "1e400",
        "0",
        "\x00",
        "&a ",
        "*a",
    ]
    for _ in range(1500):
        text = random.choice(texts)
        for _ in range(random.randint(1, 3)):
            at = random.randrange(text.find("variables"), len(text))
            text = text[:at] + random.choice([*pieces, ""]) + text[at + random.choice([0, 1, 3, 20]) :] + "\n"
        try:
            assert network_from(text).variables
        except BayesError as error:
            assert "error[" in str(error)


def test_a_faulty_key_hides_no_fault_in_another_row():
    found = problems(HOME.replace("    D: 0.3\n    ~D: 0.8", "    Dd: 0.3\n    ~D: [0.1, 0.2, 0.7]"))
    assert [code for code, _, _ in found] == ["unknown-variable", "row-length"]
