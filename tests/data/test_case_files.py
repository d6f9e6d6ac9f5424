"""Reading and writing files of cases. Python's own csv and json modules say what a file holds."""

import csv
import gzip
import io
import json
import math
import os
import sys
from random import Random
from types import SimpleNamespace

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from bayescli import limits
from bayescli.api.cases import CaseStream
from bayescli.cli.commands.cases import write_cases
from bayescli.cli.shared import Shared
from bayescli.data import writing
from bayescli.data.columns import Cells, Results, States
from bayescli.data.dataset import open_dataset
from bayescli.data.encoding import Encoder, labels
from bayescli.data.layout import Layout, ReadOptions
from bayescli.data.records import parse
from bayescli.data.writing import CaseTable, render
from bayescli.errors import InputError, LimitError
from bayescli.formats.files import load
from bayescli.inference.predictions import Request, predict
from bayescli.inference.sampling.rejection import sample
from bayescli.model.variables import Variable, Variables

VARIABLES = Variables([Variable("Rain"), Variable("Class", ("1", "2", "3")), Variable("Depth", ())])
CLEAN = "Rain,Class,Depth\ntrue,1,0.5\nfalse,,1250\n,3,\n"
MEANING = [(0, 0, 0.5), (1, -1, 1250), (-1, 2, None)]


@pytest.fixture
def saved(folder):
    def save(data):
        (folder / "cases").write_bytes(data if isinstance(data, bytes) else data.encode())
        return "cases"

    return save


def meaning(source, variables=VARIABLES, chunk_bytes=1000, **options):
    rows, unknown = [], []
    with open_dataset(source, ReadOptions(**options), [each.name for each in variables], chunk_bytes) as dataset:
        encoder = Encoder(dataset.layout, variables)
        for encoded in map(encoder.encode, dataset.chunks(encoder.numeric)):
            columns = [
                [None if math.isnan(x) else x for x in encoded.values[v].tolist()] for v in sorted(encoded.values)
            ]
            rows += zip(*columns, strict=True)
            unknown += encoded.unknown
    return rows, unknown


def typed(path, known, chunk_bytes=1000):
    with open_dataset(path, known=known, chunk_bytes=chunk_bytes) as dataset:
        for chunk in dataset.chunks():
            records = parse(dataset.layout, chunk)
            columns = records.every_column()
            for case, line in enumerate(records.lines):
                yield line, [cells.text(case) for cells in columns]


SAVED_AS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "a separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "byte-order mark": "\ufeff" + CLEAN,
    "several byte-order marks": CLEAN.replace("\n", "\n\ufeff"),
    "UTF-16": CLEAN.encode("utf-16"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line feed": CLEAN.rstrip(),
    "upper case": CLEAN.upper(),
    "padding": CLEAN.replace(",", " , "),
    "empty rows": "\n,,\n" + CLEAN.replace("\n", "\n\n,,\n  \n"),
    "a title": "Survey, spring\nRain,,\n\n" + CLEAN,
    "comments": "# Rain, Class, Depth\n# it's 5\" deep\n#\n" + CLEAN + "# the end\n",
    "a Markdown fence": f"```csv\n{CLEAN}```\n",
    "a commented header": "# " + CLEAN,
    "a data frame": ",Rain,Class,Depth\n0,True,1.0,5e-1\n1,False,NaN,1250.0\n2,NA,3.0,?\n",
    "numbers for truths": "Rain,Class,Depth\n1.0,1,.5\n0,,+1250\n,3,\n",
    "quotes": '"Rain","Class","Depth"\n"true", "1","0.5"\n"false","","1,250.0"\n"","3",""\n',
    "spare separators": CLEAN.replace("\n", ",\n").replace("Depth,", "Depth"),
    "a wrapped heading": 'Rain,"A\nnote",Class,Depth\ntrue,,1,0.5\nfalse,,,1250\n,,3,\n',
    "Windows-1252": CLEAN.replace("\n", ",é€\n").encode("cp1252"),
    "JSON lines": '{"Rain": true, "Class": 1, "Depth": 0.5}\n\n{"Depth": "1250", "Rain": "no"}\n{"Class": 3.0}',
    "a first column named PAR1": "PAR1" + CLEAN.replace("\n", "\nx").replace("Rain", ",Rain").replace("x", "x,")[:-2],
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "gzip in two parts": gzip.compress(CLEAN[:20].encode(), mtime=0) + gzip.compress(CLEAN[20:].encode(), mtime=0),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_a_file_means_the_same_however_it_was_saved(saved, name):
    assert meaning(saved(SAVED_AS[name])) == (MEANING, [])
    assert meaning("cases", chunk_bytes=3) == (MEANING, [])


@settings(max_examples=150)
@given(
    rows=st.lists(st.lists(st.text('ab,;\t"\n é#', max_size=5), min_size=2, max_size=2), max_size=8),
    separator=st.sampled_from(",;\t"),
    chunk_bytes=st.integers(1, 60),
)
def test_cells_and_lines_do_not_depend_on_where_chunks_end(tmp_path_factory, rows, separator, chunk_bytes):
    text, expected = io.StringIO(), []
    writer = csv.writer(text, delimiter=separator, lineterminator="\n")
    writer.writerow(["id", "A", "B"])
    for number, row in enumerate(rows):
        expected.append((text.getvalue().count("\n") + 1, [str(number), *row]))
        writer.writerow([number, *row])
    path = tmp_path_factory.getbasetemp() / "cases.csv"
    path.write_bytes(text.getvalue().encode())
    try:
        assert list(typed(str(path), ["A"], chunk_bytes)) == expected
    except InputError as error:  # only where each line of some case could be a case by itself
        assert "one case of several" in str(error)
        assert any("\n" in "".join(row) and "".join(row).count(separator) > 1 for row in rows)


class Trickle(io.RawIOBase):
    """A pipe that gives a few bytes at a time. `select` finds it empty, so it pauses after each."""

    def __init__(self, data, random, most, descriptor):
        self.data, self.random, self.most, self.descriptor = io.BytesIO(data), random, most, descriptor

    def readable(self):
        return True

    def fileno(self):
        return self.descriptor

    def readinto(self, buffer):
        return self.data.readinto(memoryview(buffer)[: self.random.randint(1, self.most)])


def random_file(random):
    """The bytes of a file, and the values that it was written from if its cells are all sound."""
    separator, comma, sound = random.choice(",;\t"), random.random() < 0.5, random.random() < 0.6
    numbers = {"7": 7, "": None, "NA": None, "1.250": 1.25, "100.250": 100.25, "0.5": 0.5, "1,250": 1250}
    numbers |= {"1,094.5": 1094.5, "1e3": 1000, " 2": 2}
    if comma and separator == ",":  # there `1.250` has a decimal point, and is no way to write 1250
        del numbers["1,250"]
    texts = list(numbers) + ([] if sound else ["98,5", "Nan", "inf", "1_0", "x", "1 000", "1e00002"])
    texts = random.sample(texts, random.randint(2, len(texts)))
    text, values = io.StringIO(), []
    writer = csv.writer(text, delimiter=separator, lineterminator=random.choice(["\n", "\r\n"]))
    writer.writerow(["id", "Rain", "Depth", "Width"])
    for _ in range(random.randint(0, 25)):
        rain, pair = random.randrange(-1, 2), random.choices(texts, k=2)
        cells = [cell.translate(str.maketrans(".,", ",.")) if comma else cell for cell in pair]
        writer.writerow([random.choice(["a", "é", "#1", 'x"y', "two\nlines"]), ["yes", "no", "?"][rain], *cells])
        text.write(random.choice(["", "", "", "\n", "# a remark\n"]))
        values.append((rain, *map(numbers.get, pair)))
    data = text.getvalue().encode(random.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return gzip.compress(data, mtime=0) if random.random() < 0.1 else data, values if sound else None


@pytest.mark.parametrize("seed", range(150))
def test_a_file_gives_the_same_values_however_it_is_cut_and_however_slowly_it_comes(saved, monkeypatch, seed):
    def outcome(source, chunk_bytes):
        try:
            return meaning(source, variables, chunk_bytes, patience=0)
        except InputError as error:
            return error.diagnostics[0].code

    random, variables = Random(seed), Variables([Variable("Rain"), Variable("Depth", ()), Variable("Width", ())])
    data, values = random_file(random)
    whole = outcome(saved(data), 2**20)
    assert whole == "decimal" or values is None or whole == (values, [])
    for chunk_bytes in (1, random.randint(2, 200)):
        assert outcome("cases", chunk_bytes) == whole
    reader, writer = os.pipe()
    for most in (2**16, 40, 2):
        pipe = io.BufferedReader(Trickle(data, random, most, reader))
        monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=pipe))
        assert outcome("-", random.choice([30, 2**20])) == whole
    os.close(reader)
    os.close(writer)


@pytest.mark.parametrize("chunk_bytes", [2, 20, 1000])
def test_a_quote_within_a_cell_opens_nothing(saved, chunk_bytes):
    found = list(typed(saved('A,B\n5" disk,x\n"two\nlines",y\n\nz,3"\n'), ["A"], chunk_bytes))
    assert found == [(2, ['5" disk', "x"]), (3, ["two\nlines", "y"]), (6, ["z", '3"'])]


def test_unknown_cells_are_found_by_line(saved):
    rows, unknown = meaning(saved("# note\nRain,Class,Depth\n\nmaybe,1,2\nno,1.5,inf\n"))
    assert rows == [(-1, 0, 2), (1, -1, None)]
    assert unknown == [(4, 0, "maybe"), (5, 1, "1.5"), (5, 2, "inf")]


def test_a_state_is_not_mistaken_for_a_blank_or_a_number(saved):
    variables = Variables([Variable("X", ("NA", "?", "None", "1", "1.0", " a"))])
    rows, unknown = meaning(saved('X\nNA\n?\nNone\n1\n1.0\n a\n""\n1.00\n'), variables)
    assert rows == [(0,), (1,), (2,), (3,), (4,), (5,), (-1,), (-1,)]
    assert unknown == [(9, 0, "1.00")]


@pytest.mark.parametrize(
    ("separator", "texts", "expected"),
    [
        (";", ["1,234", "0,123"], [1.234, 0.123]),
        (",", ["1.234"], [1.234]),
        (";", ["1.234", "0.5"], [1.234, 0.5]),
        (";", ["1.234", "0,5"], [1234, 0.5]),
        (";", ["1.234,5", "1 000", "\N{MINUS SIGN}2"], [1234.5, 1000, -2]),
        (",", ["1,234", "0.5", "1,234,567"], [1234, 0.5, 1234567]),
        ("\t", ["1,234", "0,5"], [1.234, 0.5]),
        (",", ["1_0", "1e999", "1,2,3", "Nan"], [None, None, None, None]),
    ],
)
def test_numbers_are_read_where_their_marks_leave_no_doubt(saved, separator, texts, expected):
    rows, unknown = meaning(saved(f"id{separator}Depth\n" + "".join(f'a{separator}"{text}"\n' for text in texts)))
    assert ([depth for (depth,) in rows], len(unknown)) == (expected, expected.count(None))


@pytest.mark.parametrize(("other", "mean"), [("1.094,5", 7837), ("1094.5", 7.837)])
def test_one_column_of_numbers_settles_the_marks_of_another(bayes, other, mean):
    fitted = bayes("fit", "-", "--naive", "K", stdin=f"K;G;P\na;{other};7.836\na;2;7.838\n").out
    assert float(bayes("query", "-", "E(P)", stdin=fitted).out) == pytest.approx(mean)


def test_labels_ignore_padding_and_blanks():
    found = labels(Cells(np.arange(5), ["a", " a ", "", "'=b", "?"]), Layout("", "delimited", ("X",), ReadOptions()))
    assert (found.codes.tolist(), found.names) == ([0, 0, -1, 1, -1], ["a", "=b"])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("", "no header and no cases"),
        ("a,b\n1,2\n", "no column of cases is named after a variable: it has a, b"),
        ("Rain,Rain\nno,no\n", "2 columns named `Rain`"),
        ("RAIN,rain\nno,no\n", "could both be the column of `Rain`"),
        ("Rain,Class\nno,1\n\nno\n", "cases:4: this row has 1 cell, and the header has 2"),
        ("Rain,Depth\nno,1,5\n", "cases:2: this row has 3 cells"),
        ('Rain,Class\nno,1\n"no,1\nno,2\n', "cases:3: a quote is never closed"),
        (b"Rain,Name\nno,a\nno,Jos\x81\n", "cases is not UTF-8"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "damaged gzip"),
        (b"PAR1\x15 and no more", "damaged Parquet"),
        (b"PK\3\4", "workbook"),
        ('{"Rain": true}\n{"Rain": true, "Depth": 1}\n', "cases:2: `Depth` is not a key of the first object"),
        ('{"Rain": true}\n[1]\n', "cases:2: this line is not a JSON object"),
        ('[{"Rain": true}]', "not a JSON object"),
    ],
)
def test_a_faulty_file_is_refused_with_the_cause(saved, data, message):
    with pytest.raises(InputError, match=message):
        meaning(saved(data))


def test_an_endless_case_is_refused(saved, monkeypatch):
    monkeypatch.setattr(limits, "CASE_BYTES", 5000)
    with pytest.raises(LimitError, match="cases:2"):
        meaning(saved('Rain\n"' + "no\n" * 10_000))


def test_a_sheet_past_the_limit_is_refused(monkeypatch, folder):
    monkeypatch.setattr(limits, "SHEET_CELLS", 59)
    book = openpyxl.Workbook()
    book.active["B2"], book.active["C20"] = "Rain", "x"
    book.save("cases.xlsx")
    with pytest.raises(LimitError, match="20 rows by 3 columns"):
        meaning("cases.xlsx")


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("seed", range(5))
def test_cells_that_nearly_agree_stay_apart_and_equal_ones_share_a_code(saved, seed, quoting):
    """They differ only past some word of eight bytes, or in length, and are too many for their hashes not to meet."""
    random = Random(seed)
    texts = ["x" * random.randrange(80) + random.choice(["", "a", "é", '"', ",", "\0"]) for _ in range(300)]
    rows, text = [["1", *random.choices(texts, k=3)] for _ in range(400)], io.StringIO()
    csv.writer(text, quoting=quoting).writerows([list("ABCD"), list("1234"), *rows])
    with open_dataset(saved(text.getvalue()), known=["A"]) as dataset:
        columns = parse(dataset.layout, next(dataset.chunks())).every_column()
    assert [[cells.text(case + 1) for cells in columns] for case in range(400)] == rows
    assert all(len(set(cells.texts)) == len(cells.texts) for cells in columns)


def test_parquet_columns_may_be_of_any_type(folder, saved):
    columns = {"rain": [True, False, None], "Class": [1.0, None, 3.0], "Depth": [0.5, 1250, None], "x": [[1], [], None]}
    parquet.write_table(pa.table(columns), "a.parquet", row_group_size=2)
    assert meaning("a.parquet") == (MEANING, [])
    assert meaning(saved(gzip.compress((folder / "a.parquet").read_bytes()))) == (MEANING, [])


@pytest.mark.parametrize("library", ["pyarrow", "pandas", "polars"])
def test_a_data_frame_is_read_as_a_file_is(library):
    columns = {"Rain": [True, False, None], "Class": ["1", None, "3"], "Depth": [0.5, 1250.0, None]}
    module = pytest.importorskip(library)
    assert meaning(pa.table(columns) if module is pa else module.DataFrame(columns)) == (MEANING, [])


def test_a_pipe_can_be_read_twice_and_with_no_network(monkeypatch):
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=io.BufferedReader(io.BytesIO(b"Title\nA;B\n1;x\n"))))
    with open_dataset("-", reread=True) as dataset:
        assert dataset.layout.columns == ("A", "B")
        for _ in range(2):
            assert b"".join(chunk.data for chunk in dataset.chunks()) == b"1;x\n"


def test_predict_and_sample_give_record_batches(folder):
    network = load("home.yaml")
    dog, target = network.variables.named("D"), network.variables.named("B")
    cases = pa.Table.from_batches(sample(network, 50, [dog], seed=1))
    with open_dataset(cases) as dataset:
        scored = pa.Table.from_batches(chunk.batch for chunk in predict(network, dataset, Request([target])).chunks)
    assert scored.select([0]).equals(cases)
    assert len(scored) == 50
    found = {row["P(B=true)"] for row in scored.to_pylist() if row["D"] == "false"}
    assert list(found) == pytest.approx([0.316685584563])


ODD = ("=1+1", "'=1+1", "-x", "@a", "-5", "a,b", 'say "no"', "two\nlines", "tab\t", "é", "100%", "#1", "NA")


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.json", "out.parquet", "out.csv.gz"])
def test_any_state_reads_back_as_itself(folder, name):
    variables = Variables([Variable("=X", ODD), Variable("#Y", ("a", "b"))])
    codes, format = np.arange(-1, len(ODD)), name.split(".")[1]
    piece = render(format, CaseTable(["=X", "#Y"], [States(codes, ODD), States(codes % 2, ("a", "b"))]))
    write_cases(Shared(output=name), format, CaseStream(["=X", "#Y"], iter([piece, piece])))
    assert meaning(name, variables) == ([(code, code % 2) for code in codes] * 2, [])


def test_csv_is_quoted_only_where_needed_and_runs_no_formula():
    states = States(np.arange(4), ["=1+1", "-5", "a,b", "plain"])
    passed = Cells(np.array([0, 1, 1, 2]), ["007", "=A1", ""])
    numbers = np.array([1 / 3, np.nan, -0.0, 1e-30])
    expected = b'\'=1+1,007,0.333333333333\n-5,=A1,\n"a,b",=A1,0\nplain,,1e-30\n'
    assert render("csv", CaseTable("abc", [states, passed, Results(numbers, {})])) == expected


def test_long_chunks_are_written_cell_for_cell():
    random = np.random.default_rng(1)
    states = [States(random.integers(-1, size, 3000).astype(np.int8), ODD[4 : 4 + size]) for size in (2, 3, 9, 1, 5)]
    numbers = [random.random(3000), random.integers(0, 4, 3000) / 8]
    expected = [[[*column.names, ""][code] for code in column.codes] for column in states]
    expected += [[f"{number:.12g}" for number in column] for column in numbers]
    rows = list(
        csv.reader(
            io.StringIO(render("csv", CaseTable("abcdefg", states + [Results(each, {}) for each in numbers])).decode())
        )
    )
    assert rows == [list(row) for row in zip(*expected, strict=True)]


def test_json_is_an_object_for_each_case():
    piece = render("json", CaseTable(["50%", "b"], [np.array([0.25, np.nan]), States(np.array([-1, 0]), ['="x"'])]))
    assert list(map(json.loads, piece.splitlines())) == [{"50%": 0.25, "b": None}, {"50%": None, "b": '="x"'}]


def test_a_failure_leaves_the_old_file_whole(folder):
    def pieces():
        yield b"1\n"
        raise KeyboardInterrupt

    (folder / "out.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_cases(Shared(output="out.csv"), "csv", CaseStream(["A"], pieces()))
    assert [path.read_text() for path in folder.glob("*out.csv*")] == ["old"]


@pytest.mark.parametrize("format", ["csv", "tsv"])
@pytest.mark.parametrize("kinds", ["n", "nnn", "snnsn", "nns"])
def test_blocks_of_numbers_keep_every_digit_and_every_blank(format, kinds):
    numbers = np.array([0.1 + 0.2, math.nan, -1e-300, 3.0, 1e22])
    states = States(np.zeros(5, np.int8), ["yes"])
    columns = [np.roll(numbers, place) if kind == "n" else states for place, kind in enumerate(kinds)]
    text = writing.render(format, writing.CaseTable(list(kinds), columns)).decode()
    rows = csv.reader(io.StringIO(text), delimiter="," if format == "csv" else "\t")
    for cells, column in zip(zip(*rows, strict=True), columns, strict=True):
        if column is states:
            assert cells == ("yes",) * 5
        else:
            assert [float(cell) if cell else None for cell in cells] == [x if x == x else None for x in column]
