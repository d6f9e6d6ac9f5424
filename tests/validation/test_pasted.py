"""Tables and equations as books print them, against figures worked by hand."""

from fractions import Fraction

import pytest

import bayescli
from bayescli.errors import BayesError

COUNTS = [("Sky", "Wet", "count"), ("sun", "T", "1"), ("sun", "F", "5"), ("rain", "T", "3"), ("rain", "F", "1")]
GRAPH = {"variables": {"R": "", "G": ["a", "b", "c"], "T": ""}, "arcs": ["R -> G", "R -> T"]}


def lines(rows, separator):
    return "".join(separator.join(row) + "\n" for row in rows)


def refusal(mapping):
    with pytest.raises(BayesError) as caught:
        bayescli.from_dict(mapping)
    return str(caught.value)


@pytest.mark.parametrize("separator", ["\t", " ", "   ", ",", ", ", ";", " | "])
def test_counts_are_normalised_whatever_separates_them(separator):
    model = bayescli.from_dict({"joint": lines(COUNTS, separator)}, exact=True)
    assert model.query("P(Sky=rain | Wet)") == Fraction(3, 4)


def test_markdown_percentages_and_names_with_spaces():
    table = (
        "| Blood pressure | Ill | % |\n|---|---|--:|\n| very high | yes | 30 |\n| low | yes | 10 |\n| low | no | 60 |\n"
    )
    assert bayescli.from_dict({"joint": table}, exact=True).query('P("Blood pressure"=low | Ill)') == Fraction(1, 4)


@pytest.mark.parametrize(("name", "separator"), [("t.csv", ","), ("t.tsv", "\t")])
def test_a_delimited_file_is_a_model_and_is_written_back(tmp_path, name, separator):
    (tmp_path / name).write_text(lines(COUNTS, separator))
    bayescli.load(tmp_path / name).save(tmp_path / "t.yaml")
    assert bayescli.load(tmp_path / "t.yaml", exact=True).query("P(Wet)") == Fraction(2, 5)
    (tmp_path / name).write_text(lines([row[:2] for row in COUNTS], separator))
    with pytest.raises(BayesError, match="table of cases"):
        bayescli.load(tmp_path / name)


@pytest.mark.parametrize(
    ("table", "says"),
    [
        ("A B P\nt t .5\nf f .4", "sums to 0.9"),
        ("A B P\nt t .5\nt t .5", "second row"),
        ("A B P\nt t .5\nf .5", "one cell for each"),
        ("A B P(B|A)\nt t .5\nf t .5", "head it `P`"),
        ("A n\nx 1\ny 2\nTotal 3", "looks like a total"),
        ("A;n\nx;1.250\ny;2", "could mark thousands"),
        ("A n\nx -1\ny 2", "negative"),
        ("t t .5\nf f .5", "head it `P`"),
    ],
)
def test_a_doubtful_joint_table_is_refused(table, says):
    assert says in refusal({"joint": table})


@pytest.mark.parametrize(
    "table",
    [
        "R P(T)\nt .8\nf .1",
        "R  P(T | R)\nf .1\nt .8",
        "R | P(T=f)\nt | .2\nf | .9",
        "R P(~T)\nr .2\n¬r .9",
        "R T P(T|R)\n+r +t .8\n+r -t .2\n-r +t .1\n-r -t .9",
        "T,R,P\nt,t,.8\nf,f,.9",
        "R true false\nT .8 .2\nF .1 .9",
        "R P(T=t) P(T=f)\nt 80% 20%\nf 10% 90%",
    ],
)
def test_each_layout_of_a_boolean_table_means_the_same(table):
    model = bayescli.from_dict({**GRAPH, "cpts": {"R": "R P\nt .1\nf .9", "T": table}}, exact=True)
    assert model.query("P(T)") == Fraction(17, 100)


@pytest.mark.parametrize(
    ("table", "says"),
    [
        ("R P(G)\nt .5\nf .5", "which probability"),
        ("R G P(R,G)\nt a .5\nf a .5", "which probability"),
        ("R a\nt .5\nf .5", "leaves out b, c"),
        ("R a b\nt .5 .6\nf .5 .1", "-0.1"),
        ("R a b\nt .5 .1", "no row for `~R`"),
        ("T a b\nt .5 .1\nf .5 .1", "a column for each of R"),
    ],
)
def test_a_doubtful_conditional_table_is_refused(table, says):
    assert says in refusal({**GRAPH, "cpts": {"G": table}})


def test_arithmetic_over_several_lines_is_still_a_number():
    assert bayescli.from_dict({"variables": ["A"], "cpts": {"A": "1\n- 0.5 *\n0.5\n"}}).query("P(A)") == 0.75


def test_equations_are_tables_and_keep_their_parameters():
    facts = ["P(R) = p", "P(G=a | R) = P(G=b | R) = 1/4", "(1 - p)/9 = P(G=c | ~R)", "P(G=a | ~R) = .5"]
    model = bayescli.from_dict({**GRAPH, "parameters": {"p": 0.1}, "facts": facts}, exact=True)
    assert model.query("P(G=*)") == {"a": Fraction(475, 1000), "b": Fraction(385, 1000), "c": Fraction(14, 100)}


@pytest.mark.parametrize(
    "fact", ["P(T) = .5", "P(R | T) = .5", "P(R, T) = .5", "P(R) <= .5", "T ⊥ G", "P(T|do(R)) = 1"]
)
def test_a_fact_beside_arcs_must_be_an_entry(fact):
    assert "remove the arcs" in refusal({**GRAPH, "facts": [fact]})


TESTS = ["P(V) = 1%", "P(A|V) = 0.95", "P(A|~V) = 0.1", "P(B|V) = 0.9", "P(B|~V) = 0.05"]


@pytest.mark.parametrize(
    "claims",
    [["A ⊥ B | V"], ["A _|_ B | V"], ["A⊥B|V=true", "A and B are independent given ~V"]],
)
def test_independence_of_variables_holds_in_every_state(claims):
    model = bayescli.from_dict({"variables": ["V", "A", "B"], "facts": TESTS + claims}, exact=True)
    assert model.query("P(V | A, B)") == Fraction(855, 855 + 495)


def test_independence_covers_every_state_of_larger_variables():
    facts = ["P(X=a) = .2", "P(X=b) = .3", "P(Y=a) = .1", "P(Y=b) = .5", "X ⊥ Y"]
    model = bayescli.from_dict({"variables": {name: ["a", "b", "c"] for name in "XY"}, "facts": facts}, exact=True)
    assert model.query("P(X=c, Y=c)") == Fraction(1, 5)


def test_a_range_that_the_other_half_would_settle_says_so(caplog):
    model = bayescli.from_dict({"variables": ["V", "A", "B"], "facts": [*TESTS, "A and B are independent given V"]})
    with caplog.at_level("INFO"):
        low, high = model.query("P(V | A, B)")
    assert low < 0.63 < high and "0.6333333333 if the independence also held `given ~V`" in caplog.text


def test_a_two_way_table_has_its_first_variable_down_the_side():
    model = bayescli.from_dict({"joint": "U\\V 2 3 4\n5 0.1 0.2 0.3\n6 0.25 0.15 0\n"}, exact=True)
    assert model.query("P(U=6 | V=3)") == Fraction(3, 7)


def test_a_two_way_table_of_whole_numbers_has_counts():
    model = bayescli.from_dict({"joint": "Sex\\Hand right left\nmale 43 9\nfemale 44 3\n"}, exact=True)
    assert model.query("P(Sex=male | Hand=left)") == Fraction(3, 4)


@pytest.mark.parametrize("above", ["", "\n", "sep=,\n", "# A survey\n", "```csv\n"])
@pytest.mark.parametrize("point", ["", ".0"])
def test_a_two_way_csv_file_as_programs_save_it(tmp_path, above, point):
    (tmp_path / "hands.csv").write_text(f"{above}Sex\\Hand,right,left\nmale,43{point},9{point}\nfemale,44,3\n")
    assert bayescli.load(tmp_path / "hands.csv", exact=True).query("P(Sex=male | Hand=left)") == Fraction(3, 4)


@pytest.mark.parametrize(
    "mapping",
    [
        {"joint": "Door count\n" + "front 5\n" * 600_000},
        {"variables": list("ABCDEFGHIJKLMNOPQ"), "facts": [", ".join("ABCDEFGHIJKLMNOPQ") + " are exclusive"]},
    ],
    ids=["pasted", "exclusive"],
)
def test_limits(mapping):
    with pytest.raises(bayescli.LimitError):
        bayescli.from_dict(mapping)


@pytest.mark.parametrize("text", ["S\\H,r,l\nm,43,9\nf,44,3\n", "sep=;\nS;H;count\nm;r;43\nm;l;9\nf;l;3\n"])
def test_a_spreadsheet_of_counts_is_a_model(tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    assert bayescli.load(tmp_path / "t.csv", exact=True).query("P(S=m | H=l)") == Fraction(3, 4)


def test_a_state_that_starts_with_a_hash_is_no_comment():
    model = bayescli.from_dict({"joint": "# by door\nDoor count\n#1 5\nside 2\nback 1\n"}, exact=True)
    assert model.query("P(Door=side)") == Fraction(1, 4)


@pytest.mark.parametrize("table", ["P(a) P(b) P(c)\n0.5 0.3 0.2\n", "g P(G=g)\na 0.5\nb 0.3\nc 0.2\n"])
def test_the_headings_of_one_distribution(table):
    model = bayescli.from_dict({"variables": {"G": ["a", "b", "c"]}, "cpts": {"G": table}}, exact=True)
    assert model.query("P(b)") == Fraction(3, 10)


@pytest.mark.parametrize("heading", ["P(T|~R)", "P(T | R=f)", "P(T | R, G)"])
def test_a_condition_in_a_heading_is_not_ignored(heading):
    assert "a condition of its own" in refusal(GRAPH | {"cpts": {"T": f"R {heading}\nt 0.9\nf 0.2\n"}})


@pytest.mark.parametrize("label", ["Total:", "**Total**", "Σ"])
def test_a_total_is_not_counted_as_a_state(label):
    assert "looks like a total" in refusal({"joint": f"Door count\nfront 5\nback 3\n{label} 8\n"})
