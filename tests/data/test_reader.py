import csv
import io
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoremodels.data import limits, reader
from scoremodels.data.formats import delimited, text, typed
from scoremodels.data.reader import read_chunks, read_table
from scoremodels.errors import InputError
from scoremodels.files import write_csv

PLAIN = "id,name,score,rate\n000010011,José,3,0.5\n0010011,NA,4,-1.25\nNA,Ann,2,\n"
GERMAN = PLAIN.replace(",", ";").replace(".", ",")
SAVED = {
    "plain": PLAIN,
    "windows lines": PLAIN.replace("\n", "\r\n"),
    "old mac lines": PLAIN.replace("\n", "\r"),
    "no last newline": PLAIN.rstrip(),
    "byte-order mark": PLAIN.encode("utf-8-sig"),
    "windows-1252": PLAIN.encode("cp1252"),
    "utf-16 with tabs": PLAIN.replace(",", "\t").encode("utf-16"),
    "decimal commas": GERMAN,
    "quoted decimal commas": PLAIN.replace("0.5", '"0,5"').replace("-1.25", '"-1,25"'),
    "pipes": PLAIN.replace(",", "|"),
    "sep line": "sep=;\n" + GERMAN,
    "title": "Spring results, second sitting\n\n" + PLAIN,
    "padded title": "Spring results,,,\nExported:,today,,\n,,,\n" + PLAIN,
    "titles with commas above semicolons": "Results, spring\nBonn, 2024\n" + GERMAN,
    "comment": "# exported by hand\n" + PLAIN,
    "blank rows": PLAIN.replace("\n", "\n\n  \n,,,\n"),
    "trailing columns": PLAIN.replace("\n", ",,\n"),
    "trailing separator on rows alone": PLAIN.replace("\n", ",\n").replace("rate,", "rate"),
    "short row": PLAIN.replace("2,\n", "2\n"),
    "spaces and quotes": PLAIN.replace(",", ", ").replace("José", '"José"'),
    "excel's guard": PLAIN.replace("000010011", '="000010011"'),
}


def assert_is_the_sample(table):
    assert table.names == ["id", "name", "score", "rate"]
    assert table.text("id").tolist() == ["000010011", "0010011", "NA"]
    assert table.text("name").tolist() == ["José", "NA", "Ann"]
    np.testing.assert_array_equal(table.matrix(["rate", "score"]), [[0.5, 3], [-1.25, 4], [np.nan, 2]])


@pytest.fixture
def frame():
    return pd.read_csv(io.StringIO(PLAIN), dtype={"id": str}, keep_default_na=False, na_values=[""])


@pytest.mark.parametrize("form", SAVED)
def test_text_as_people_save_it(write, form):
    assert_is_the_sample(read_table(write(SAVED[form])))


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "jsonl"])
def test_other_formats(tmp_path, frame, suffix):
    path = tmp_path / f"table.{suffix}"
    if suffix == "jsonl":
        frame.to_json(path, orient="records", lines=True)
    else:
        (frame.to_excel if suffix == "xlsx" else frame.to_parquet)(path, index=False)
    assert_is_the_sample(read_table(path))


@pytest.mark.parametrize("suffix", ["sav", "dta", "xpt"])
def test_files_of_statistical_packages(tmp_path, frame, suffix):
    import pyreadstat

    path = str(tmp_path / f"table.{suffix}")
    if suffix == "sav":
        pyreadstat.write_sav(frame.fillna(-9), path, missing_ranges={"rate": [-9]})
    elif suffix == "dta":
        pyreadstat.write_dta(frame.assign(rate=[0.5, -1.25, "a"]), path, missing_user_values={"rate": ["a"]})
    else:
        pyreadstat.write_xport(frame, path)
    assert_is_the_sample(read_table(path))


def test_a_package_file_keeps_long_ids_and_is_named_if_damaged(tmp_path, write):
    pd.DataFrame({"id": [123456789012.0]}).to_stata(tmp_path / "t.dta", write_index=False)
    assert read_table(tmp_path / "t.dta").text("id")[0] == "123456789012"
    with pytest.raises(InputError, match="not a whole SAS file"):
        read_table(write(PLAIN, "t.sas7bdat"))


@pytest.mark.parametrize("suffix", ["xlsx", "jsonl"])
def test_stored_numbers_are_never_guessed_at(tmp_path, suffix):
    frame = pd.DataFrame({"x": [1.125, 2.375], "mixed": [1.125, "0,5"], "note": ["0,5", "1,5"]})
    path = tmp_path / f"t.{suffix}"
    if suffix == "xlsx":
        frame.to_excel(path, index=False)
    else:
        frame.to_json(path, orient="records", lines=True)
    table = read_table(path)
    assert table.matrix(table.names).to_numpy().tolist() == [[1.125, 1.125, 0.5], [2.375, 0.5, 1.5]]
    assert table.text("x").tolist() == ["1.125", "2.375"]


def test_cells_merged_downwards_are_repeated(tmp_path):
    book = openpyxl.Workbook()
    rows = [["Title"], ["score", "school"], [1, "North"], [2], [3], [4, "South"], [5]]
    for row in rows:
        book.active.append(row)
    for cells in ["A1:B1", "B3:B4", "B6:B9"]:
        book.active.merge_cells(cells)
    book.save(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx").text("school").tolist() == ["North", "North", "", "South", "South"]


def test_workbook_with_a_cover_sheet_a_title_and_formatted_ids(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    for title in ["Spring", "Autumn"]:
        sheet = book.create_sheet(title)
        for row in [["Results"], [], [None, "id", "score"], [None, 11, len(title)], [None, 12, title]]:
            sheet.append(row)
        sheet["B4"].number_format = "0000"
    book.save(path := tmp_path / "book.xlsx")
    table = read_table(path)
    assert table.text("id").tolist() == ["0011", "12"]
    assert "sheet=: Autumn" in table.warnings[0]
    with pytest.raises(InputError, match=r"sheet 'Autumn'\), row 5, column 'score': 'Autumn'"):
        read_table(path, sheet="autumn").numbers("score")
    with pytest.raises(InputError, match="Did you mean 'Spring'"):
        read_table(path, sheet="Sprung")


def test_one_accent_far_into_a_windows_file(write):
    content = ("id,name\n" + "1,Ann\n" * 30_000 + "2,Zoé\n").encode("cp1252")
    assert read_table(write(content)).text("name").iloc[-1] == "Zoé"


def test_a_named_encoding(write):
    path = write("id,имя\n1,Анна\n".encode("cp1251"))
    assert read_table(path, "cp1251").text("имя")[0] == "Анна"
    with pytest.raises(InputError, match="encoding="):
        read_table(path, "utf-8")
    with pytest.raises(InputError, match="no encoding 'klingon'"):
        read_table(path, "klingon")


@pytest.mark.parametrize(
    ("content", "names"),
    [
        (",a,b\n0,1,2\n1,3,4\n", ["unnamed 1", "a", "b"]),
        ("a,b,\n1,2,x\n3,4,y\n", ["a", "b", "unnamed 3"]),
        ("Date,today\nRows,2\na,b,c\n1,2,3\n4,5,6\n7,8,9\n", ["a", "b", "c"]),
        ("# a,b\n1,2\n", ["# a", "b"]),
        ("0,1,score\n5,6,7\n", ["0", "1", "score"]),
        ("id,phones\nu1,k;a;t\nu2,d;o;g\n", ["id", "phones"]),
        ("id\ttext\nu1\tWell, yes, no\nu2\tOne, two, three\n", ["id", "text"]),
        ("score\n1\n2\n", ["score"]),
    ],
)
def test_header_and_separator(write, content, names):
    assert read_table(write(content)).names == names


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["0,5", "1,234", "1.234,5", "1 234 567,5"], [0.5, 1.234, 1234.5, 1234567.5]),
        (["0.5", "1,234", "1,234,567.5"], [0.5, 1234, 1234567.5]),
        (["3.0", " +2 ", "1E-5", ".5", "\N{MINUS SIGN}2", "12.3%", "TRUE"], [3, 2, 1e-5, 0.5, -2, 0.123, 1]),
        (["(1,692.70)", "1692.70-", "(0.5)"], [-1692.7, -1692.7, -0.5]),
        (["0,5-", "2"], [-0.5, 2]),
        (["\uff11\uff0e\uff15", "\uff13"], [1.5, 3]),
        (["NA", "n/a", "NaN", "#N/A", "null", ".", "-", "\\N", "", "1"], [np.nan] * 9 + [1]),
    ],
)
def test_spellings_of_numbers(write, cells, expected):
    table = read_table(write("id;x\n" + "".join(f"a;{cell}\n" for cell in cells)))
    np.testing.assert_array_equal(table.numbers("x"), expected)


@pytest.mark.parametrize(("other", "expected"), [("0,5", 1.234), ("0.5", 1234)])
def test_other_columns_tell_what_a_comma_means(write, other, expected):
    assert read_table(write(f"x;y\n1,234;{other}\n")).numbers("x")[0] == expected


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1), st.sampled_from(".,"))
def test_floats_are_exact(tmp_path_factory, values, mark):
    path = tmp_path_factory.getbasetemp() / "floats.csv"
    path.write_text("x;y\n" + "".join(f"{value!r};0.5\n".replace(".", mark) for value in values))
    assert read_table(path).numbers("x").tolist() == values


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id;x\na;1,234\nb;7\n", "line 2, column 'x': '1,234' could have a decimal comma"),
        ("Title\n\nid,x\na,1\n\nb,oops\n", "line 6, column 'x': 'oops' is not a finite number"),
        ('id,x\n"a\nb",1\nc,inf\n', "line 4, column 'x': 'inf' is not a finite number"),
        ("id,x\na,1e999\n", "line 2, column 'x'"),
        ("id,x\na,3-\nb,(3)\nc,2\u00b2\n", "'3-' is not a finite number, nor are 2 more"),
        ("id,x\na,3 4\n", "'3 4' is not"),
        ("id,x\na,1\nb,2,5\nc,3\nd,4\n", "line 3 has more cells"),
        ("id,x\n1,a,1\n2,b,2\n", "line 2 has more cells"),
        ('id,x\na,1\n"b,2\nc,3\n', "line 3 has a quote that is never closed"),
        ('id,x\na,1\nb,"2\n', "line 3 has a quote that is never closed"),
        ("x,x\n1,2\n", "different columns named 'x'"),
        ("id,xx\n1,2\n", "no column 'x'. Did you mean 'xx'"),
        ("", "is empty"),
        ("id,x\n", "has no rows"),
        (b"\x1f\x8b\x08\x00\x00", "a compressed file"),
        (b"\x01\x00\x00\x00\x02", "encoding="),
        ("% Weka\n@RELATION r\n@attribute x numeric\n@data\n1\n", "an ARFF file"),
        ('[\n  {"x": 1}\n]', "a JSON array"),
        ("<html><table>", "an HTML or XML file"),
        ("r1\t3\t3.5\nr2\t4\t3.7\n", "seems to have no header"),
        ('{"id": 1, "rates": {"x": 0.5}}\n', "nested JSON in rates"),
        (b"PK\x03\x04 cut short", "not a whole Excel workbook"),
        (b"PAR1 cut short", "not a whole Parquet file"),
        (b"\xd0\xcf\x11\xe0", "Save it as .xlsx"),
        ('{"x": 1}\n{"x": ', "line 2 is not a whole JSON object"),
    ],
)
def test_faults_are_named(write, content, message):
    with pytest.raises(InputError, match=message):
        read_table(write(content)).numbers("x")


def test_a_missing_file_gets_the_nearest_name(write):
    with pytest.raises(InputError, match=r"Did you mean 'table\.csv'"):
        read_table(write(PLAIN).with_name("tabel.csv"))


def test_a_row_cut_short_is_reported(write):
    assert "line 4 has fewer cells" in read_table(write(SAVED["short row"])).warnings[0]
    assert read_table(write(SAVED["blank rows"])).warnings == ()


def test_finding_columns(write):
    table = read_table(write(" Score ,R1,r2,f[1],ab,AB,note,note\n1,2,3,4,5,6,x,y\n"))
    assert table.match(["r*", "score", "f[1]", "r1"]) == ["R1", "r2", "Score", "f[1]"]
    assert table.numbers("AB")[0] == 6
    with pytest.raises(InputError, match="could be ab, AB"):
        table.find("Ab")


def test_our_own_files_read_back_as_they_were(tmp_path):
    frame = pd.DataFrame({"=id": ["=1+1", "<b>", "'=x", "'tis", "-5", "@a"], "n": list("123456")})
    write_csv(frame, tmp_path / "out.csv")
    assert read_table(tmp_path / "out.csv").frame().to_dict("list") == frame.to_dict("list")


@given(st.lists(st.text('ab,;"\n é', max_size=6), min_size=1, max_size=30), st.integers(1, 80))
def test_any_text_survives_any_block_size(tmp_path_factory, cells, block_size):
    cells = ["plain"] * 60 + cells
    path = tmp_path_factory.getbasetemp() / "blocks.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["n", "text"], *enumerate(cells)])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "BLOCK_SIZE", block_size)
        table = read_table(path)
    assert table.text("text").tolist() == [cell.strip() for cell in cells]
    assert table.lines.tolist() == np.cumsum([2, *(1 + cell.count("\n") for cell in cells[:-1])]).tolist()


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl"])
def test_chunks_are_small_and_add_up(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(text, "BLOCK_SIZE", 500)
    monkeypatch.setattr(typed, "_BLOCK_CELLS", 100)
    frame = pd.DataFrame({"id": range(1000), "x": np.arange(1000) / 8})
    frame.to_csv(tmp_path / "t.csv", index=False, sep=";", decimal=",")
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_json(tmp_path / "t.jsonl", orient="records", lines=True)
    chunks = list(read_chunks(tmp_path / f"t.{suffix}"))
    assert max(map(len, chunks)) < 100
    np.testing.assert_array_equal(np.concatenate([chunk.numbers("x") for chunk in chunks]), frame["x"])
    assert chunks[-1].lines[-1] == 1000 + (suffix == "csv")


def test_json_keys_may_come_late_and_types_may_mix(write, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_SIZE", 1)
    rows = [{"id": 12345678901234567890, "score": 3}, {"id": "b", "score": "TD", "late": 0.1, "list": [1]}]
    table = read_table(write("\n".join(map(json.dumps, rows)), "t.jsonl"))
    assert table.text("id").tolist() == ["12345678901234567890", "b"]
    assert table.text("score").tolist() == ["3", "TD"]
    np.testing.assert_array_equal(table.numbers("late"), [np.nan, 0.1])


def test_too_many_rows_are_refused_after_two_blocks(write, monkeypatch):
    path = write("id,x\n" + "a,1\n" * (limits.MAX_ROWS + 1))
    monkeypatch.setattr(text, "BLOCK_SIZE", 1000)
    blocks = []
    monkeypatch.setattr(
        reader,
        "read_delimited",
        lambda *file: (blocks.append(1) or block for block in delimited.read_delimited(*file)),
    )
    with pytest.raises(InputError, match="5,000,000 rows"):
        read_table(path)
    assert len(blocks) == 2
    assert len(next(read_chunks(path))) > 0


def test_too_many_columns_or_cells(write, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="20,001 columns"):
        read_table(write(",".join(f"c{n}" for n in range(20_001)) + "\n"))
    pd.DataFrame({"a": range(6), "b": 1}).to_parquet(tmp_path / "t.parquet")
    monkeypatch.setattr(limits, "MAX_CELLS", 10)
    with pytest.raises(InputError, match="limit of 10 cells"):
        read_table(tmp_path / "t.parquet")


def test_lines_that_are_not_rows_do_not_count_against_the_limit(write, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 200)
    monkeypatch.setattr(text, "BLOCK_SIZE", 500)
    essay = 'a,"one\ntwo\nthree"\n\n'
    assert len(read_table(write("id,essay\n" + essay * 180))) == 180
    with pytest.raises(InputError, match="200 rows"):
        read_table(write("id,essay\n" + essay * 201))


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl"])
def test_an_endless_line_is_refused(write, name):
    with pytest.raises(InputError, match="limit of 4,000,000 characters"):
        read_table(write("1," * 2_000_001, name))


def test_a_workbook_is_measured_before_it_is_unzipped(tmp_path, frame, monkeypatch):
    frame.to_excel(path := tmp_path / "t.xlsx")
    monkeypatch.setattr(limits, "MAX_WORKBOOK", path.stat().st_size)
    with pytest.raises(InputError, match="unzips to"):
        read_table(path)


def test_a_wide_table_is_not_cut_into_slivers(write, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_SIZE", 500)
    row = ",".join(map(str, range(200))) + "\n"
    assert [len(chunk) for chunk in read_chunks(write(row * 460))] == [59, 200, 200]


@given(
    rows=st.lists(
        st.tuples(st.text("01aNé=<", min_size=1, max_size=5), st.none() | st.floats(-1e9, 1e9)), max_size=8
    ),
    dialect=st.sampled_from([",.", ";,", ";.", "\t.", "\t,", "|.", ",,"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    newline=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    title=st.sampled_from(["", "Results\n", "Spring sitting\n\n"]),
)
@settings(max_examples=150)
def test_every_mix_of_habits_reads_alike(tmp_path_factory, rows, dialect, encoding, newline, quoting, title):
    rows = [("007", 0.25), *rows]
    separator, mark = dialect
    content = io.StringIO()
    writer = csv.writer(content, delimiter=separator, lineterminator=newline, quoting=quoting)
    writer.writerow(["id", "x", "score"])
    writer.writerows([key, "" if x is None else repr(x).replace(".", mark), 3] for key, x in rows)
    path = tmp_path_factory.getbasetemp() / "habits.csv"
    path.write_bytes((title + content.getvalue()).encode(encoding))
    table = read_table(path)
    assert table.text("id").tolist() == [key for key, _ in rows]
    np.testing.assert_array_equal(table.numbers("x"), np.array([x for _, x in rows], float))


@given(st.binary(max_size=40) | st.text('a1,;"\n\r {}:.', max_size=40).map(str.encode))
@settings(max_examples=300)
def test_any_bytes_give_a_table_or_a_message_that_names_the_file(tmp_path_factory, content):
    (path := tmp_path_factory.getbasetemp() / "any.csv").write_bytes(content)
    try:
        table = read_table(path)
        assert len(table.frame()) == len(table) > 0
    except InputError as error:
        assert "any.csv" in str(error)
