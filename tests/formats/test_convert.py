"""The `convert` command, and other programs' files through the command line."""

import gzip

import pytest

from bayescli.errors import InvalidNetworkError
from bayescli.formats.export import FORMATS, export
from bayescli.formats.files import load
from tests.formats.reading import FIELD, FILES, parse

SAMPLE = FILES / "field/bnlearn.bif"
# P(rain, mud) = 0.3 * (0.2 * 0.7 + 0.5 * 0.3 + 0.3 * 0.2), and P(no rain, mud) = 0.7 * 0.2 * 0.1.
QUESTION, ANSWER = "P(Rain | Soil=mud)", pytest.approx(0.105 / 0.119)


@pytest.mark.parametrize("path", [path for path in FIELD if path.suffix != ".uai"], ids=lambda path: path.name)
def test_every_format_answers_from_standard_input(bayes, path):
    assert float(bayes("query", "-", QUESTION, stdin=path.read_bytes()).out) == ANSWER


@pytest.mark.parametrize("name", ["out.yaml", "out.BIF", "out.xml", "out.net.gz", "out.xdsl"])
def test_the_suffix_chooses_the_format(bayes, name):
    result = bayes("convert", SAMPLE, name)
    assert (result.status, result.out) == (0, "")
    assert not result.err or (name, result.err.count("\n"), "pyAgrum" in result.err) == ("out.xdsl", 1, True)
    assert float(bayes("query", name, QUESTION).out) == ANSWER


def test_a_gz_suffix_compresses(bayes, folder):
    bayes("convert", SAMPLE, "-o", "out.yaml.gz")
    assert gzip.decompress((folder / "out.yaml.gz").read_bytes()).decode() == bayes("convert", SAMPLE).out


def test_changes_are_noted_apart_from_the_result(bayes):
    result = bayes("convert", SAMPLE, "--to", "UAI")
    assert "numbered from 0" in result.err
    assert float(bayes("query", "-", "P(0=0 | 2=3)", stdin=result.out).out) == ANSWER


def test_settings_and_fractions(bayes):
    text = "parameters: {p: 0.5}\nvariables: [A]\ncpts: {A: p / 3}"
    result = bayes("convert", "-", "--exact", "--set", "p=1", stdin=text)
    assert "p: 1\n" in result.out and "A: p / 3\n" in result.out
    assert "not in terms of p" in bayes("convert", "-", "--to", "bif", stdin=text).err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["out.dne"], "does not write"),
        (["out.txt"], "no known suffix"),
        (["out.bif", "--to", "net"], "would be read as BIF"),
        (["out.bif", "-o", "out.net"], "twice"),
        (["in.net"], "is the input"),
        (["out.bif"], "`Heat` is continuous"),
    ],
)
def test_a_refusal_leaves_every_file_as_it_was(bayes, folder, arguments, message):
    (folder / "in.net").write_text((FILES / "special.net").read_text())
    (folder / "out.bif").write_text("kept")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    result = bayes("convert", "in.net", *arguments)
    assert (result.status, message in result.err) == (2, True)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_public_files_open_or_are_refused_by_name_and_survive_conversion(corpus):
    for path in sorted(corpus.glob("wild/*/*")):
        try:
            network = load(str(path))
        except InvalidNetworkError as error:
            assert error.diagnostics[0].code in ("unsupported", "table-order", "row-sum"), str(error)
            continue
        targets = FORMATS if all(network.variables.sizes) else ("yaml", "net", "xdsl")
        if network.kind != "network":
            targets = ("yaml", "net", "xdsl") if network.kind == "influence diagram" else ("yaml",)
        for target in targets:
            back = parse(export(network, target).text, target)
            assert sorted(back.variables.sizes) == sorted(network.variables.sizes)
            if target in ("bif", "xmlbif", "uai"):
                for child in range(len(network.variables)):
                    ours, theirs = ([p for row in side.table(child) for p in row] for side in (network, back))
                    assert max(abs(a - b) for a, b in zip(ours, theirs, strict=True)) < 1e-15
