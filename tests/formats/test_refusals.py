"""What is damaged, or more than a Bayesian network, is refused with its line and its cause."""

import re

import pytest

from tests.formats.reading import FIELD, FILES, edited, failure, parse

CASES = [
    # What we do not model.
    ("hugin.net", "node Soil", "function Soil", "function node"),
    ("hugin.net", "node Soil", "instance Soil : Other", "object-oriented"),
    ("hugin.net", "data = ( 0.3 0.7 )", "model_data = ( Distribution (1, 2) )", "expression"),
    ("netica.dne", "parents = (Rain, Season);", "parents = (Rain, Season); delays = ((1), (0));", "dynamic"),
    ("netica.dne", "probs = (0.2, 0.5, 0.3)", 'equation = "p(Season) = 1"', "equation"),
    ("genie.xdsl", "</nodes>", '<noisyadder id="Sum" /></nodes>', "`Sum` is a `noisyadder` node"),
    ("genie.xdsl", 'id="Season"', 'id="Season" dynamic="plate"', "dynamic"),
    ("special.xdsl", "Heat/4", "Heat*Heat", "`in` .* not linear"),
    ("special.xdsl", "Heat/4", "Heat^2", "`in` .* not linear"),
    ("special.xdsl", "Normal(1,0.5)", "Uniform(0,1)", "uses `Uniform`"),
    ("special.xdsl", "Normal(1,0.5)", "Normal(1,Heat)", "uses `Normal`"),
    ("by_hand.bif", "property checked = true", "property function max", "noisy node"),
    ("numbered.uai", "0.3 0.7", "3 7", "Markov network"),
    ("numbered.uai", "1 1\n", "2 1 0\n", "Markov network"),
    # Damage.
    ("bnlearn.bif", "  (no, mild) 0.3, 0.5, 0.2, 0.0;\n", "", r":18:\d+: .*no row for \(no, mild\)"),
    ("bnlearn.bif", "(no, mild)", "(no, cold)", r":22:3: .*two rows"),
    ("bnlearn.bif", "(no, mild)", "(no, warm)", r":22:3: .*no state `warm`"),
    ("bnlearn.bif", "0.3, 0.5, 0.2, 0.0", "0.3, 0.5, 0.1, 0.0", r":22:14: .*`~Rain, Season=mild` .* sums to 0.9"),
    ("bnlearn.bif", "0.3, 0.5, 0.2, 0.0", "0.5, 0.5, 0.2, -0.2", r":22:.*probability -0.2"),
    ("bnlearn.bif", "0.3, 0.5, 0.2, 0.0", "0.3, 0.5, 0.2, nan", r":22:.*`nan`"),
    ("bnlearn.bif", "0.3, 0.5, 0.2, 0.0", "0.3, 0.5, 0.2", r":22:.*has 3 numbers"),
    ("bnlearn.bif", "[ 3 ]", "[ 4 ]", r":6:10: .*4 states, but lists 3"),
    ("bnlearn.bif", "Rain, Season", "Rain, Seasn", "did you mean `Season`"),
    ("bnlearn.bif", "( Season )", "( Rain )", "second table"),
    ("hugin.net", "0.3 0.5 0.2 0 ", "0.3 0.5 0.1 0 ", r":28:.*sums to 0.9"),
    ("flat_class.net", "0.8 0.2 0 0", "0.8 0.2 0", "23 numbers, but needs 24"),
    ("special.net", "normal ( 4, 4 ) ", "", "5 distributions"),
    ("special.net", "6 + 2 * Heat", "6 + 2 * Hat", r":11:.*`Hat`"),
    ("netica.dne", '"cold", ', '"cold, ', r":26:.*string does not end"),
    ("netica.dne", "@imposs", "@undef", "never filled in"),
    ("version3.xml", "</VARIABLE>\n<DEF", "</VARIABLES>\n<DEF", r":19:.*mismatched tag"),
    ("version2.XML", "PROBABILITY", "DEFINITION", "child changing slowest"),
    ("genie.xdsl", "0.80 0.20 0.00", "0.80 0.10 0.00", r":9:5: .*`~Rain, Season=hot`"),
    ("special.xdsl", "2 1 0 0 1", "2 2 0 0 1", "each state of `Load` once"),
    ("special.xdsl", "on on off", "on on of", "no state `of`"),
    ("numbered.uai", "3 0 1 2", "3 0 7 2", r":5:5: .*no variable 7"),
]


@pytest.mark.parametrize(("name", "old", "new", "message"), CASES)
def test_refusals_name_the_place_and_the_cause(name, old, new, message):
    error = failure(edited, name, old, new)
    assert error.status == 2
    assert re.search(message, str(error)), str(error)
    assert re.match(r"net\.\w+:\d+:\d+: ", str(error))


@pytest.mark.parametrize("path", FIELD, ids=lambda path: path.name)
def test_a_file_cut_short_never_gives_other_numbers(path):
    text = path.read_text().rstrip()
    whole = parse(text, path.suffix[1:])
    for length in range(0, len(text), 7):
        try:
            network = parse(text[:length], path.suffix[1:])
        except Exception as error:
            assert getattr(error, "status", None) == 2, text[:length]
        else:
            assert network.kind == "structure" or network.cpds == whole.cpds


@pytest.mark.parametrize("fault", ["-0.5 1.5", "nan 1", "inf 0", "0.5", "0.5 0.4", "0.5 0.5],[0.5 0.5", "1 1e-999"])
def test_one_bad_row_among_many_is_found(fault):
    rows = [f"{n / 50} {1 - n / 50}" for n in range(20)]
    text = (
        "node A {{ states = ({}); }} node B {{ states = (x y); }} potential (B | A) {{ data = (({})); }}"
        "potential (A) {{ data = (1 {}); }}"
    )
    states = " ".join(f"s{n}" for n in range(21))
    assert len(parse(text.format(states, ")(".join([*rows, "1 0"]), "0 " * 20), "net").table(1)) == 21
    failure(parse, text.format(states, ")(".join([*rows, fault]), "0 " * 20), "net")


@pytest.mark.parametrize("declaration", ['SYSTEM "{}"', '"private-text"'])
@pytest.mark.parametrize("tail", ["]>", "<!-- ]> --> ]>"])
def test_entities_are_never_expanded_or_fetched(declaration, tail, tmp_path):
    (secret := tmp_path / "secret").write_text("private-text")
    body = (FILES / "field/version2.XML").read_text().partition("<BIF>")[2].replace("Field", "&x;")
    error = failure(parse, f"<!DOCTYPE BIF [<!ENTITY x {declaration.format(secret)}>{tail}\n<BIF>{body}", "xml")
    assert error.diagnostics[0].code == "xml"


@pytest.mark.parametrize(
    ("text", "suffix"),
    [
        ("BAYES 1 99999999999 1 1 0 2 0.5 0.5", "uai"),
        ("node A { type : discrete [ 99999999999 ]; }", "dsc"),
        ("bnet N { node A { numstates = 99999999999; }; };", "dne"),
        (
            "".join(f"variable V{n} {{ type discrete [2] {{a, b}}; }}" for n in range(60))
            + f"probability ({' '.join(f'V{n}' for n in range(60))}) {{ default 0.5 0.5; }}",
            "bif",
        ),
    ],
    ids=range(4),
)
def test_absurd_sizes_are_refused_before_anything_is_made(text, suffix):
    assert failure(parse, text, suffix).status == 4


def test_blocks_may_nest_to_any_depth_since_only_the_known_ones_are_opened():
    node = "node A { states = (a, b); probs = (0.25, 0.75); };"
    assert parse("bnet N {" + "a b {" * 5000 + "};" * 5000 + node + "};", "dne").table(0) == [(0.25, 0.75)]
    assert "ends before the `}`" in str(failure(parse, "bnet N {" + "a b {" * 5000, "dne"))


def test_a_binary_format_is_named():
    assert "save it as .dne" in str(failure(parse, "\0\1", "neta"))
