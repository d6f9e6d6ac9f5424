"""Files on their way to and from other programs, through the command line."""

import json
import re

import pytest

NAMED = """
variables:
  {name}: {{states: ["{state}", other], description: "{description}"}}
  B: [p, q]
arcs: ["{name} -> B"]
cpts:
  {name}: [0.25, 0.75]
  B: {{given: [{name}], table: [[0.1, 0.9], [0.3, 0.7]]}}
"""
TWO_CAUSES = "variables: [A, B, C]\narcs: ['A, B -> C']\ncpts: {A: 0.5, B: 0.2, C: {noisy_or: {A: 0.5, B: 0.1}}}\n"
GENIE = """<?xml version="1.0"?>
<smile version="1.0" id="Engine">
<nodes><cpt id="Leak" diagtype="target">
  <state id="yes" fault="true" /><state id="no" /><probabilities>0.1 0.9</probabilities>
</cpt></nodes>
<extensions><genie version="1.0" app="GeNIe" name="Engine">
  <node id="Leak"><name>Fuite décelée</name><comment>From the 2019 survey</comment></node>
  <textbox><caption>Draft</caption></textbox>
</genie></extensions>
</smile>
"""
PGMPY = {
    "nodes": ["y", "x 1"],
    "arcs": [["x 1", "y"]],
    "cpds": {
        "x 1": {"coefficients": {"(Intercept)": [2]}, "variance": [4.0], "parents": []},
        "y": {"coefficients": {"(Intercept)": [1.0], "x 1": [-0.5]}, "variance": [3.0], "parents": ["x 1"]},
    },
}


def named(name="A", state="u", description=""):
    return NAMED.format(name=name, state=state, description=description)


def test_uai_from_pyagrum_has_its_parents_reversed(bayes):
    text = "BAYES\n3\n2 2 2\n3\n1 0   # a\n1 1   # b\n3 0 1 2   # c\n2 .5 .5\n2 .5 .5\n8 .1 .9 .2 .8 .3 .7 .4 .6\n"
    assert bayes("query", "-", "P(2=0 | 0=1, 1=0)", stdin=text).out == "0.2\n"


@pytest.mark.parametrize(
    ("target", "name", "state", "programs"),
    [
        *[("bif", "A", state, {"pyAgrum"}) for state in ("<5", "0.5", "10%", "été", "1e5")],
        ("bif", "x-ray", "u", {"bnlearn"}),
        ("bif", "b", "u", {"pgmpy"}),
        ("bif", "A_1", "12", set()),
        ("net", "A", "very low", {"pgmpy"}),
        ("net", "A", "été", {"pyAgrum", "pgmpy"}),
        ("net", "A", "10%", {"bnlearn"}),
        ("net", "lymph_node", "u", {"pgmpy"}),
        ("net", "A", "<5", set()),
        ("xmlbif", "x-ray", "très bas <5%", set()),
    ],
)
def test_a_name_that_a_program_cannot_read_is_kept_and_reported(bayes, target, name, state, programs):
    result = bayes("convert", "-", "--to", target, stdin=named(name, state))
    assert set(re.findall(r"note: (\w+) cannot read .*; give it [A-Z]+\n", result.err)) == programs
    assert bayes("query", "-", f'P(B=p | "{name}"="{state}")', stdin=result.out).out == "0.1\n"


@pytest.mark.parametrize("words", ["see node B", "potential ( B )", "states = (x y)", "data = 1"])
def test_no_text_in_net_reads_as_a_declaration(bayes, words):
    text = f'name: "{words}"\ndescription: "{words}"' + named(state=words, description=words)
    result = bayes("convert", "-", "--to", "net", stdin=text)
    assert not any(words in string for string in re.findall(r'"[^"]*"', result.out))
    assert result.out.lower().count(f'"{words.lower()}"') == 4
    assert "the description of `A`, the network was changed" in result.err


def test_a_description_in_net_has_no_braces(bayes):
    assert 'label = "( a";' in bayes("convert", "-", "--to", "net", stdin=named(description="{ a")).out


def test_the_heading_of_bif_does_not_read_as_a_block(bayes):
    text = "name: my variable\ndescription: the probability of B" + named(description="the probability of A")
    result = bayes("convert", "-", "--to", "bif", stdin=text)
    assert not re.search("variable|probability", result.out.partition("}")[0])
    assert '"the probability of A"' in result.out and "the description of the network was changed" in result.err


@pytest.mark.parametrize(
    ("target", "warnings"),
    [
        ("xdsl", ["pyAgrum reads XDSL with the parents reversed", "leave out the noisy nodes"]),
        ("uai", ["pyAgrum reads UAI with the parents reversed", "pgmpy reads the tables of UAI in another order"]),
        ("xmlbif", []),
    ],
)
def test_what_a_program_would_misread_is_reported(bayes, target, warnings):
    notes = [note for note in bayes("convert", "-", "--to", target, stdin=TWO_CAUSES).err.split("\n") if "give" in note]
    assert len(notes) == len(warnings)
    assert all(warning in note and "XMLBIF" in note for warning, note in zip(warnings, notes, strict=True))


@pytest.mark.parametrize("target", ["bif", "xmlbif", "net", "xdsl", "uai"])
def test_arcs_that_are_not_causes_stay_so_in_every_format(bayes, target):
    question = "P(2=0 | do(0=0))" if target == "uai" else "P(C | do(A))"
    causal, not_causal = (
        bayes("convert", "-", "--to", target, stdin=TWO_CAUSES + end) for end in ("", "causal: false")
    )
    assert bayes("query", "-", question, stdin=causal.out).out == "0.51\n"  # 1 - 0.5 * (1 - 0.2 * 0.1)
    assert bayes("query", "-", question, stdin=not_causal.out).status == 2
    assert "causal: false" in bayes("convert", "-", stdin=not_causal.out).out


@pytest.mark.parametrize("target", ["yaml", "xdsl"])
def test_convert_alone_names_what_it_leaves_out(bayes, target):
    notes = bayes("convert", "-", "--to", target, stdin=GENIE).err
    assert "comments on labelled nodes, diagnostic roles, text boxes" in notes
    assert bayes("query", "-", "P(Leak)", stdin=GENIE) == (0, "0.1\n", "")


def test_experience_counts_are_named_when_left_out(bayes):
    text = 'net {}\nnode A { states = ("a" "b"); }\npotential (A) { data = (0.5 0.5); experience = 10; }\n'
    assert "experience counts" in bayes("convert", "-", stdin=text).err


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1", "windows-1252"])
@pytest.mark.parametrize("target", ["yaml", "bif", "xmlbif", "net"])
def test_western_encodings_give_the_same_labels(bayes, target, encoding):
    text = bayes("convert", "-", "--to", target, stdin=named(state="été", description="Coração")).out
    back = bayes("convert", "-", stdin=text.encode(encoding)).out
    assert "[été, other]" in back and "Coração" in back


def test_xdsl_in_latin_1_that_does_not_say_so(bayes):
    assert "Fuite décelée" in bayes("convert", "-", stdin=GENIE.encode("latin-1")).out


def test_xdsl_that_says_latin_1_keeps_the_signs_that_windows_adds(bayes):
    text = GENIE.replace('"?>', '" encoding="ISO-8859-1"?>').replace("décelée", "à 5 €")
    assert "Fuite à 5 €" in bayes("convert", "-", stdin=text.encode("windows-1252")).out


@pytest.mark.parametrize("word", ["hääyöääää", "GRÜß°"])
def test_xdsl_that_says_latin_1_is_believed_whatever_its_letters(bayes, word):
    text = GENIE.replace('"?>', '" encoding="ISO-8859-1"?>').replace("décelée", f"décelée {word}")
    assert f"Fuite décelée {word}" in bayes("convert", "-", stdin=text.encode("latin-1")).out


def test_a_label_that_cannot_be_decoded_is_reported(bayes):
    result = bayes("convert", "-", stdin=named(description="дождь").encode("windows-1251"))
    assert "letters in an unknown encoding" in result.err


def test_a_stray_byte_does_not_spoil_utf_8(bayes):
    assert bayes("query", "-", "P(A=été)", stdin=b"# \xe9" + named(state="été").encode()).out == "0.25\n"


def test_another_alphabet_is_not_taken_for_a_western_one(bayes):
    result = bayes("convert", "-", stdin=named(state="дождь").encode("windows-1251"))
    assert result.status == 2 and "UTF-8" in result.err


def test_pgmpy_json_is_a_linear_gaussian_network(bayes, folder):
    (folder / "net.json").write_text(json.dumps(PGMPY))
    # Cov(x, y) = -2 and Var(y) = 4, about the means 2 and 0.
    assert float(bayes("query", "net.json", 'E("x 1" | y=1)').out) == pytest.approx(1.5)
    assert float(bayes("query", "-", "SD(y)", stdin=json.dumps(PGMPY, indent=4)).out) == pytest.approx(2)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[3.0]", "[-3.0]", "cannot be negative"),
        ("[3.0]", "[NaN]", "a list of one number"),
        ("[3.0]", "[3.0, 1.0]", "a list of one number"),
        ('"variance": [3.0]', '"values": [3.0]', "`y` is not a linear Gaussian node"),
        ('[["x 1", "y"]]', "[]", "disagree about the arc `x 1 -> y`"),
        ('["y", "x 1"]', '["y"]', "x 1"),
        ('["y", "x 1"]', "7", "not laid out as pgmpy saves"),
        ("]}}}", "]", "not well-formed JSON"),
    ],
)
def test_a_fault_in_pgmpy_json_is_named(bayes, old, new, message):
    result = bayes("query", "-", "E(y)", stdin=json.dumps(PGMPY).replace(old, new))
    assert result.status == 2 and message in result.err


@pytest.mark.parametrize("name", ["risk.cmpx", "risk.json", "risk.cmp"])
def test_agenarisk_is_named(bayes, folder, name):
    (folder / name).write_text(json.dumps({"model": {"settings": {}, "networks": [{"nodes": [], "links": []}]}}))
    result = bayes("query", name, "P(A)")
    assert result.status == 2 and "AgenaRisk" in result.err


def test_our_own_json_may_use_the_words_of_others(bayes):
    text = json.dumps({"variables": ["nodes", "cpds"], "cpts": {"nodes": 0.25, "cpds": 0.5}})
    assert bayes("query", "-", "P(nodes)", stdin=text).out == "0.25\n"
