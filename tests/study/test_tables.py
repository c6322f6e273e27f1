import csv
import gzip

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from study.errors import InputError
from study.tables import numbers, read_table, write_table

CLEAN = "label,x value,y\ncat,0.5,-2\n007,1.25,3e2\n"
SAVED = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'label,x value,y\ncat,"0,5",-2\n007,"1,25",3e2\n',
    "title": "My table\n\n" + CLEAN,
    "padded title": "My table,,\n,,\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "blank rows": CLEAN.replace("\n", "\n  \n,,\n"),
    "spaces and case": " LABEL , X Value ,Y \n cat , 0.5, -2\n007,1.25 ,3e2",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "row labels": ",label,x value,y\n0,cat,0.5,-2\n1,007,1.25,3e2\n",
}


@pytest.mark.parametrize("required", [(), ("label",)])
@pytest.mark.parametrize("form", SAVED)
def test_every_saved_form_gives_the_same_table(tmp_path, form, required):
    path = tmp_path / "table.csv"
    path.write_bytes(SAVED[form].encode())
    table = read_table(path, required)
    assert list(table) == ["label", "x_value", "y"]
    assert table["label"].tolist() == ["cat", "007"]
    assert numbers(table[["x_value", "y"]], path).to_numpy().tolist() == [[0.5, -2], [1.25, 300]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"x,y\n\xe9,1\n", "not UTF-8"),
        (b"y,z\n1,2\n", "no column named x"),
        (b"x,X\n1,2\n", "more than one column is named 'x'"),
        (b"x,y\n1,2\n0,5,2\n", "row 3: 3 cells under a header of 2"),
        (b"x,y\n1,2\n1", "row 3: 1 cells"),
        (b"x,,y\n1,2,3\n", "column 2 has values but no name"),
        (b'x,y\n1,"2\n3,4\n', "quotation mark"),
        (b"title\n\nx,y\n1,2\n3,n/a\n", "row 5, column y: 'n/a' is not a number"),
        (b"x,y\n1,inf\n", "'inf' is not a number"),
        (b"x;y\n1,234;5\n", "row 2, column x: '1,234' could have a decimal or a thousands comma"),
        (b"x;y\n0,5;1.234\n", "row 2, column y: '1.234' has a point"),
        (b"x;y\n1,234.5;0,5\n", "row 2, column x: '1,234.5' has a point"),
        (b"x;y\n12 34;5\n", "'12 34' is not a number"),
    ],
)
def test_broken_or_ambiguous_files_get_one_line(tmp_path, content, message):
    path = tmp_path / "table.csv"
    path.write_bytes(content)
    with pytest.raises(InputError, match=message) as caught:
        numbers(read_table(path, ["x"]), path)
    assert str(caught.value).startswith(str(path))
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("cell", ["1,234.5", "1.234,5", "1 234,5", "1\u00a0234,5", "1\u202f234.5", "1'234.5"])
def test_thousands_are_read_where_one_number_shows_the_mark(tmp_path, cell):
    (path := tmp_path / "table.csv").write_text(f"x;y\n{cell};7\n-2{cell[1]}000;0{cell[-2]}25\n", encoding="utf-8")
    assert numbers(read_table(path), path).to_numpy().tolist() == [[1234.5, 7], [-2000, 0.25]]


def test_a_row_of_data_is_never_taken_for_the_header(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("x,y\n0,5,2\n1,5,3\n")
    with pytest.raises(InputError, match="row 2 holds numbers"):
        read_table(path)


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        (f"text,n\n{'long ' * 40_000}one,1\n", ["long " * 40_000 + "one"]),
        ('text\nplain\nthis; that\n"so, then"\n', ["plain", "this; that", "so, then"]),
        ("text\nplain\nthis\tand that\nmore\n", ["plain", "this\tand that", "more"]),
        ('text\tn\n"Up" is good\t1\n"never closed\t2\n', ['"Up" is good', '"never closed']),
    ],
    ids=["a whole document", "one column with a semicolon", "one column with a tab", "a TSV that does not quote"],
)
def test_texts_are_read_as_written(tmp_path, content, texts):
    (path := tmp_path / "texts.csv").write_text(content)
    assert read_table(path)["text"].tolist() == texts


def test_a_gzipped_table_is_named_in_errors_and_limited_by_what_it_unpacks_to(tmp_path, monkeypatch):
    (path := tmp_path / "table.csv.gz").write_bytes(gzip.compress(b"x,y\n" + b"1,2\n" * 500 + b"3\n"))
    with pytest.raises(InputError, match=r"table.csv.gz, row 502: 1 cells"):
        read_table(path)
    monkeypatch.setattr("study.tables.MAX_BYTES", 1000)
    with pytest.raises(InputError, match=r"table.csv.gz: a table may be up to"):
        read_table(path)


def test_a_lone_sign_is_written_as_it_is(tmp_path):
    write_table(pd.DataFrame({"label": ["+", "-"]}), path := tmp_path / "table.csv")
    assert path.read_text() == "label\n+\n-\n"


def test_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv: No such file"):
        read_table(tmp_path / "absent.csv")


def test_required_columns_keep_the_callers_spelling_and_accents_have_one_form(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("imageid\ncafe\u0301\n", encoding="utf-8")
    assert read_table(path, ["ImageId"])["ImageId"].tolist() == ["caf\u00e9"]


def test_a_spreadsheet_sees_text_not_formulas(tmp_path):
    path = tmp_path / "table.csv"
    write_table(pd.DataFrame({"=name": ["=1+1", "@home", "-1", "é"], "value": [-1.5, 2, 3, 4]}), path)
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    rows = list(csv.reader(path.read_text(encoding="utf-8-sig").splitlines()))
    assert rows == [["'=name", "value"], ["'=1+1", "-1.5"], ["'@home", "2.0"], ["-1", "3.0"], ["é", "4.0"]]


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(st.lists(st.text("=+-@'\",;\t\n 1aé猫$|<", max_size=6).map(str.strip), min_size=1, max_size=5))
def test_any_text_reads_back_unchanged(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    write_table(pd.DataFrame({"item": range(len(texts)), "text": texts}), path)
    assert read_table(path, ["item", "text"])["text"].tolist() == texts


def test_a_carriage_return_in_a_name_starts_no_row(tmp_path):
    write_table(pd.DataFrame({"item": ["a\r=1+1"], "label": ["b"]}), tmp_path / "table.csv")
    assert read_table(tmp_path / "table.csv").to_numpy().tolist() == [["a\n=1+1", "b"]]
