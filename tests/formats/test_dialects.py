"""Constructs that only some programs write."""

import pytest

from bayescli.formats.export import export
from tests.formats.reading import FIELD, FILES, edited, failure, parse

BNLEARN = (FILES / "field/bnlearn.bif").read_text()


def netica(fields):
    """A node B with these fields, under a parent A of three states."""
    parent = "node A { states = (a, b, c); probs = (0.5, 0.5, 0); };"
    return parse(f"bnet N {{ {parent} node B {{ parents = (A); {fields} }}; }};", "dne")


@pytest.mark.parametrize(
    "table",
    [
        "probs = ((1, 0), (0, 1), (@imposs, @imposs))",
        "probs = (1, 0, 0, 1, @imposs, @imposs)",
        "probs = ((1), (0), (@imposs))",
        "probs = ((#0), (#1), (@imposs, @imposs))",
        "probs = (#0, @imposs, 1, @imposs, @imposs)",
        "functable = (x, #1, @imposs)",
    ],
)
def test_a_case_that_netica_marks_as_impossible_is_uniform(table):
    network = netica(f"states = (x, y); {table};")
    assert network.table(1) == [(1, 0), (0, 1), (0.5, 0.5)]
    assert ["impossible" in warning.message for warning in network.warnings] == [True]


@pytest.mark.parametrize(
    ("fields", "states"),
    [
        ('statetitles = (, "so, so", "(high)");', ("0", "so, so", "(high)")),
        ('statetitles = ("low", , ); numstates = 3;', ("low", "1", "2")),
        ('statetitles = ("", "mid\\\n\tdle", ); levels = (1, 5, 10);', ("1", "middle", "10")),
        ('statetitles = (, , "high"); discrete = FALSE; levels = (0, 1, 2, 3);', ("0..1", "1..2", "high")),
        ('statetitles = (, , "high"); states = (x, y, z);', ("x", "y", "z")),
    ],
)
def test_an_empty_netica_title_holds_its_place(fields, states):
    assert netica(f"{fields} functable = (#2, #0, #1);").variables[1].states == states


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ("param P { kind = DISCONNECTED; states = (a, b); };", "`P` is a disconnected link"),
        ("node P { kind = CONSTANT; states = (a, b); };", "`B` has the constant `P` for a parent"),
    ],
)
def test_netica_parents_that_are_not_chance_nodes(block, message):
    text = f"bnet N {{ {block} node B {{ states = (x, y); parents = (P); probs = ((1, 0), (0, 1)); }}; }};"
    assert message in str(failure(parse, text, "dne"))


@pytest.mark.parametrize(
    ("table", "message"),
    [("functable = (x, @undef, y)", "never filled in"), ("probs = ((#0), (#2), (#1))", "no state `#2`")],
)
def test_netica_entries_that_name_no_state(table, message):
    assert message in str(failure(netica, f"states = (x, y); {table};"))


def test_a_blank_hugin_label_holds_its_place():
    text = 'node A { states = ("few" "" "many"); state_values = (1 5 9); } potential (A) { data = (1e+06 0 3e+06); }'
    network = parse(text, "net")
    assert (network.variables[0].states, network.table(0)) == (("few", "5", "many"), [(0.25, 0, 0.75)])


@pytest.mark.parametrize("path", [path for path in FIELD if path.stem == "bnlearn"], ids=lambda path: path.name)
def test_bare_names_may_hold_spaces(path):
    text = path.read_text()
    network = parse(text.replace("Rain", "M. Rain").replace("Soil", "Top soil"), path.suffix[1:])
    assert [variable.name for variable in network.variables] == ["M. Rain", "Season", "Top soil"]
    assert network.cpds == parse(text, path.suffix[1:]).cpds


def test_bare_states_with_spaces_label_rows_in_any_order():
    lines = BNLEARN.replace("mild", "quite mild").splitlines()
    lines[-2], lines[-4] = lines[-4], lines[-2]
    assert parse("\n".join(lines), "bif").cpds == parse(BNLEARN, "bif").cpds


def test_bif_that_was_saved_as_xml():
    assert parse(BNLEARN, "xml").cpds == parse(BNLEARN, "bif").cpds


def test_a_table_in_the_other_order_is_named():
    variables = "variable A { type discrete [3] {a, b, c}; } variable B { type discrete [2] {x, y}; }"
    bif = f"{variables} probability (A) {{ table 1 0 0; }} probability (B | A) {{ table .1 .9 .2 .8 .3 .7; }}"
    assert "`B` has the child changing fastest" in str(failure(parse, bif, "bif"))
    uai = "BAYES 2 3 2 2 1 0 2 0 1 3 1 0 0\n6 .1 .2 .3 .9 .8 .7"
    assert ":2:1: error[table-order]: the table of `1` has the child changing slowest" in str(
        failure(parse, uai, "uai")
    )


@pytest.mark.parametrize("text", ["a } b", "{ a; (b", 'a \\" }; b'])
def test_signs_in_a_string_end_nothing(text):
    network = netica(f'title = "{text}"; states = (x, y); functable = (x, y, x);')
    assert network.variables[1].description == text.replace("\\", "")
    assert network.table(1) == [(1, 0), (0, 1), (1, 0)]


def test_a_stray_word_does_not_hide_a_netica_node():
    text = "bnet N { node A { states = (a, b); }; stray node B { states = (a, b); }; };"
    assert "one kind and one name" in str(failure(parse, text, "dne"))


def test_an_indented_property_after_one_with_no_semicolon():
    text = "variable A {\n  type discrete [2] {a, b};\n  property x = 1\n  property label = Age;\n}"
    assert parse(text, "bif").variables[0].description == "Age"


def test_an_xml_fault_is_placed_past_markup_that_is_no_element():
    nodes = '<!-- <cpt> --><cpt id="A"><state id="a"/><x><![CDATA[<b>é]]></x></cpt>\n<cpt id="B"/>'
    assert ":2:1: error[states]: `B` has no" in str(failure(parse, f"<smile><nodes>{nodes}</nodes></smile>", "xdsl"))


def test_the_old_format_of_genie_is_named():
    assert "save it as .xdsl" in str(failure(parse, "net A { HEADER = { ID = A; }; };", "dsl"))


@pytest.mark.parametrize("gap", ["  ", "\t", "\n", " \n "])
def test_a_run_of_numbers_may_be_spaced_unevenly(gap):
    assert edited("genie.xdsl", "0.00 0.10 0.20", f"0.00{gap}0.10 0.20").cpds == parse(BNLEARN, "bif").cpds


def test_bins_have_a_limit_that_another_programs_intervals_may_pass():
    assert len(parse(f"variables: {{X: {{bins: {list(range(999))}}}}}", "yaml").variables[0].states) == 1000
    assert failure(parse, f"variables: {{X: {{bins: {list(range(1000))}}}}}", "yaml").status == 4
    network = parse(f"bnet N {{ node X {{ discrete = FALSE; levels = {tuple(range(1002))}; }}; }};", "dne")
    assert len(parse(export(network, "yaml").text, "yaml").variables[0].states) == 1001
