"""Text that bayes has no use for, and odd spellings, must not change what a file means."""

import pytest

from tests.formats.reading import failure, parse

# Each has `@` wherever a property or a field may stand.
FILES = {
    "bif": """network N { @ }
        variable A { @ type discrete [2] {a, b}; @ property label = "First"; }
        variable B { type discrete [2] {c, d}; }
        probability (A) { table 0.25, 0.75; }
        probability (B | A) { (a) 1, 0; (b) 0.5, 0.5; }""",
    "dsc": """belief network "N"
        node A { @ type : discrete [2] = {"a", "b"}; name : "First"; @ }
        node B { type : discrete [2] = {"c", "d"}; }
        probability (A) { 0.25, 0.75; }
        probability (B | A) { (0) : 1, 0; (1) : 0.5, 0.5; }""",
    "net": """net { name = "N"; @ }
        node A { @ states = ("a" "b"); label = "First"; @ }
        node B { states = ("c" "d"); }
        potential (A) { data = (0.25 0.75); @ }
        potential (B | A) { data = ((1 0) (0.5 0.5)); }""",
    "dne": """bnet N { @
        node A { @ states = (a, b); title = "First"; probs = (0.25, 0.75); visual V1 { @ }; };
        node B { states = (c, d); parents = (A); probs = ((1, 0), (0.5, 0.5)); @ };
        };""",
}


def assert_whole(text, suffix, first="A"):
    network = parse(text, suffix)
    assert network.name == "N"
    assert [(v.name, v.states, v.description) for v in network.variables] == [
        (first, ("a", "b"), "First"),
        ("B", ("c", "d"), ""),
    ]
    assert [network.table(0), network.table(1)] == [[(0.25, 0.75)], [(1, 0), (0.5, 0.5)]]


@pytest.mark.parametrize(
    ("suffix", "extra"),
    [
        *[("bif", text) for text in ("property note = a { b;", "property {{;", "property :-{\n property x;")],
        *[(suffix, "note = (a { b);") for suffix in ("dsc", "net", "dne")],
        *[(suffix, text) for suffix in ("dsc", "net", "dne") for text in ("note = (a } b);", "note = 1 };")],
        *[(suffix, text) for suffix in ("dsc", "net") for text in ("note = {a;", "note = {a};", "note = a {b};")],
        *[(suffix, text) for suffix in ("bif", "dsc", "dne") for text in ("// {\n", "/* } */")],
        ("net", "% }\n"),
        *[("dne", text) for text in ("user { a = 1; };", "my-kind X { };", '"user" X { };', "bnet Inner { };")],
        ("dne", 'font = font { shape = "}"; size = 9; };'),
    ],
)
def test_text_that_is_not_used_may_hold_any_brace(suffix, extra):
    assert_whole(FILES[suffix].replace("@", extra), suffix)


def test_a_property_among_rows_may_open_a_brace():
    assert_whole(FILES["bif"].replace("@", "").replace("table", "property a { b; table"), "bif")


@pytest.mark.parametrize("suffix", FILES)
@pytest.mark.parametrize("name", ["a|b", "a (b)", "a{b", "a;b"])
def test_a_quoted_name_may_hold_any_sign(suffix, name):
    assert_whole(FILES[suffix].replace("@", "").replace("A", f'"{name}"'), suffix, name)


@pytest.mark.parametrize("suffix", FILES)
def test_a_comma_is_white_space_in_the_head_of_a_block(suffix):
    assert_whole(FILES[suffix].replace("@", "").replace(" A {", ", A, {").replace("(A) {", "(A), {"), suffix)


@pytest.mark.parametrize("suffix", ["bif", "dsc", "net"])
def test_the_last_field_of_a_block_needs_no_semicolon(suffix):
    assert_whole(FILES[suffix].replace("@", "").replace(";  }", "; }").replace("; }", " }"), suffix)


def test_the_heading_of_dsc_may_come_last():
    heading, _, rest = FILES["dsc"].replace("@", "").partition("\n")
    assert_whole(f"{rest}\n{heading}", "dsc")


@pytest.mark.parametrize("suffix", ["bif", "dsc", "net"])
def test_a_variable_with_no_name_is_reported_where_it_is_declared(suffix):
    message = str(failure(parse, FILES[suffix].replace("@", "").replace(" B {", " {"), suffix))
    assert message.startswith(f"net.{suffix}:3:") and "a name is empty" in message


def test_a_brace_too_many_is_pointed_at():
    message = str(failure(parse, FILES["net"].replace("@", "").replace("node B", "} node B"), "net"))
    assert ":3:9: error[syntax]: this `}` closes no block" in message


def test_an_xml_comment_may_end_in_a_long_table():
    variables = "".join(f"<VARIABLE><NAME>{name}</NAME><OUTCOME>a</OUTCOME></VARIABLE>" for name in "AB")
    first = f"<DEFINITION><FOR>A</FOR><TABLE>1</TABLE><!-- was <TABLE>{'0.5 ' * 30} --></DEFINITION>"
    second = "<DEFINITION><FOR>B</FOR><TABLE>1</TABLE><!-- new --></DEFINITION>"
    assert len(parse(f'<BIF VERSION="0.3"><NETWORK>{variables}{first}{second}</NETWORK></BIF>', "xml").cpds) == 2


@pytest.mark.parametrize(("suffix", "name"), [("bif", ""), ("dsc", "Unknown"), ("net", "Unknown"), ("dne", "Unknown")])
def test_only_in_bif_is_unknown_with_a_capital_a_placeholder(suffix, name):
    assert parse(FILES[suffix].replace("@", "").replace("N", "Unknown"), suffix).name == name
