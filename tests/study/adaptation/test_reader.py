import gzip

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from study.adaptation.encoding import Scaler, in_range_of
from study.adaptation.reader import Reader
from study.errors import InputError
from tests.domains import table

TABLE = table()
ROWS = TABLE[["x", "y", "z"]].to_numpy(np.float32).copy()


@pytest.fixture
def read(tmp_path):
    def read(source=TABLE, target=TABLE, **choices):
        paths = [tmp_path / "source.csv", tmp_path / "target.csv"]
        for frame, path in zip((source, target), paths, strict=True):
            frame.to_csv(path, index=False)
        (first,), second = Reader(**choices).read(paths[:1], paths[1])
        return first, second

    return read


def alone(path, **choices):
    return Reader(**choices).read([], path)[1]


def test_columns_are_matched_by_name(read):
    _, target = read(target=TABLE[["z", "y", "x"]].rename(columns={"y": " Y "}))
    np.testing.assert_array_equal(target.rows, ROWS)
    assert target.labels is None
    with pytest.raises(InputError, match=r"target.csv: the header has no column y"):
        read(target=TABLE.drop(columns="y"))


@pytest.mark.parametrize("form", [{"encoding": "utf-8-sig"}, {"sep": ";", "decimal": ","}, {"sep": "\t"}])
def test_a_spreadsheets_file_with_the_label_first_reads_like_the_plain_one(form, tmp_path):
    TABLE[["label", "x", "y", "z"]].to_csv(path := tmp_path / "saved.csv", index=False, **form)
    (packed := tmp_path / "saved.csv.gz").write_bytes(gzip.compress(path.read_bytes()))
    for domain in map(alone, (path, packed)):
        np.testing.assert_array_equal(domain.rows, ROWS)
        assert domain.labels == TABLE["label"].tolist()


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("ID", np.arange(60) * 7 % 61),
        ("n", range(60, 0, -1)),
        ("serial", range(5, 305, 5)),
        ("who", map("p{}".format, range(60))),
    ],
)
def test_an_id_is_no_feature_and_names_the_items(read, name, values, capsys):
    frame = TABLE.assign(**{name: list(values)})
    source, target = read(frame, frame)
    np.testing.assert_array_equal(source.rows, ROWS)
    assert target.items == frame[name].astype(str).tolist()
    assert f"not used as features: {name.lower()}" in capsys.readouterr().err


def test_whole_numbers_that_never_repeat_are_an_id_by_their_name_or_else_pointed_out(read, capsys):
    frame = TABLE.assign(CustomerId=np.arange(60) * 7 % 101, price=np.arange(60) * 9 % 101)
    assert read(frame, frame)[0].rows.shape == (60, 4)
    assert "like ids they never repeat: price" in capsys.readouterr().err


def test_an_arrays_row_numbers_are_no_feature(tmp_path, capsys):
    np.savez(path := tmp_path / "rows.npz", X=np.c_[np.arange(60), ROWS])
    np.testing.assert_array_equal(alone(path).rows, ROWS)
    assert "number the rows" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("column", "cell"), [("y", ""), ("y", "NaN"), ("y", "1.2x"), ("y", "1e99"), ("label", ""), ("label", "NaN")]
)
def test_a_bad_cell_is_named_by_file_row_and_column(read, column, cell):
    broken = TABLE.astype(object)
    broken.loc[3, column] = cell
    with pytest.raises(InputError, match=rf"source.csv, row 5, column {column}: "):
        read(broken)


def test_a_target_may_mark_rows_as_unlabelled_but_na_is_a_word(read):
    assert read(target=table(names=("NA", "EU", "?")))[1].labels[:3] == ["NA", "EU", ""]


def test_the_label_column_is_found_or_named(read):
    numbered = table(names=("1", "2", "3")).rename(columns={"label": "Grade Given"})
    assert read(TABLE.rename(columns={"label": "species"}), TABLE)[0].labels == TABLE["label"].tolist()
    assert read(numbered, numbered[["x", "y", "z"]])[0].labels[:3] == ["1", "2", "3"]
    assert read(numbered, numbered, label="grade given")[1].labels[:3] == ["1", "2", "3"]
    for choices, cause in (({}, "name their column with --label"), ({"label": "mark"}, "no column named mark")):
        with pytest.raises(InputError, match=cause):
            read(numbered, numbered, **choices)


def test_words_amid_the_features_are_not_taken_for_the_labels(read):
    frame = table(names=("0", "1")).rename(columns={"label": "outcome"})
    frame.insert(1, "sex", ["f", "f", "m"] * 20)
    with pytest.raises(InputError, match="name their column with --label"):
        read(frame, frame)


def test_a_second_spelling_of_the_labels_is_no_feature(read, capsys):
    frame = TABLE.assign(code=TABLE["label"].map({"cat": 7, "dog": 2, "eel": 4}), animal=TABLE["label"] + "s")
    np.testing.assert_array_equal(read(frame, frame)[1].rows, ROWS)
    assert "code (the labels over again), animal (the labels" in capsys.readouterr().err


def test_columns_may_be_named_by_their_wavelengths(read):
    frame = TABLE.set_axis(["400.5", "401.0", "401.5", "label"], axis=1)
    np.testing.assert_array_equal(read(frame, frame.drop(columns="label"))[1].rows, ROWS)


def test_a_spreadsheets_capitals_do_not_make_new_categories(read):
    source, target = read(TABLE.assign(ok=[True, False] * 30), TABLE.assign(ok=["TRUE", "FALSE"] * 30))
    np.testing.assert_array_equal(source.rows, target.rows)


@pytest.mark.parametrize("starts", [("", ""), ("ham\t", "spam\t")])
def test_the_first_of_some_texts_is_not_taken_for_a_header(starts, tmp_path):
    lines = (f"{starts[n % 2]}this is text {n}\n" for n in range(10))
    (path := tmp_path / "texts.txt").write_text("".join(lines))
    with pytest.raises(InputError, match="the first row seems to hold a text"):
        alone(path)


@pytest.mark.parametrize("ids", [np.arange(60), np.arange(60).astype(str)])
def test_an_arrays_ids_name_its_items_and_are_no_labels(ids, tmp_path):
    np.savez(path := tmp_path / "rows.npz", X=ROWS, files=ids)
    assert (alone(path).labels, alone(path).items) == (None, ids.astype(str).tolist())
    np.savez(path, X=ROWS, files=ids, kind=np.arange(60) % 2)
    assert alone(path).labels[:3] == ["0", "1", "0"]
    with pytest.raises(InputError, match="no array named knid"):
        alone(path, label="knid")


def test_an_unlabelled_matlab_target_may_have_a_sample_in_each_column(tmp_path):
    savemat(source := tmp_path / "source.mat", {"X": ROWS.T, "y": np.arange(60) % 3})
    savemat(target := tmp_path / "target.mat", {"X": ROWS[:40].T})
    np.testing.assert_array_equal(Reader().read([source], target)[1].rows, ROWS[:40])


def test_a_column_of_categories_becomes_one_mark_for_each(read, capsys):
    source, target = read(TABLE.assign(site=["a", "b"] * 30), TABLE.assign(site=["b", "c"] * 30))
    assert (source.rows[:2, 3:].tolist(), target.rows[:2, 3:].tolist()) == ([[1, 0], [0, 1]], [[0, 1], [0, 0]])
    assert "target.csv, row 3, column site" in capsys.readouterr().err


def test_a_table_without_a_header_is_refused(tmp_path):
    TABLE.to_csv(path := tmp_path / "bare.csv", index=False, header=False)
    with pytest.raises(InputError, match="names the columns"):
        alone(path)


def test_both_kinds_of_matlab_file_give_samples_in_rows(tmp_path):
    arrays = {"fts": ROWS.astype(float), "labels": np.arange(60.0)[:, None] % 3 + 1}
    savemat(tmp_path / "v7.mat", arrays)
    savemat(tmp_path / "columns.mat", {name: array.T for name, array in arrays.items()})
    with h5py.File(tmp_path / "v73.mat", "w", userblock_size=512) as file:
        for name, array in arrays.items():
            file.create_dataset(name, data=array.T).attrs["MATLAB_class"] = np.bytes_("double")
    with (tmp_path / "v73.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    for name in ("v7.mat", "columns.mat", "v73.mat"):
        domain = alone(tmp_path / name)
        np.testing.assert_array_equal(domain.rows, ROWS)
        assert domain.labels[:4] == ["1", "2", "3", "1"]


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"X": np.array([[{}, {}]] * 2)}, "Python objects"),
        ({"X": np.where(np.eye(3)[::-1], np.nan, 1)}, r"X\[0, 2\]: nan"),
        ({"X": ROWS, "y": np.zeros(7)}, "60 rows, but y has 7"),
        ({"a": ROWS, "b": ROWS}, "one named X"),
    ],
)
def test_a_bad_array_file_is_named_with_its_cause(arrays, cause, tmp_path):
    np.savez(path := tmp_path / "bad.npz", **arrays)
    with pytest.raises(InputError, match=f"bad.npz.*{cause}"):
        alone(path)


@pytest.mark.parametrize("name", ["cut.npz", "cut.mat", "cut.csv.gz", "sheet.xlsx"])
def test_a_file_that_is_not_what_it_says_is_named(name, tmp_path):
    (path := tmp_path / name).write_bytes(b"PK\x03\x04 and no more")
    with pytest.raises(InputError, match=name):
        alone(path)


def test_every_document_is_read_whatever_its_encoding(tmp_path):
    files = {"a/1.txt": "naïve café".encode(), "b/2": "plain café".encode("latin-1"), "README": b"x", "b/.junk": b"x"}
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    domain = alone(tmp_path)
    assert (domain.items, domain.labels) == (["a/1.txt", "b/2"], ["a", "b"])
    assert domain.rows.tolist() == ["naïve café", "plain caf\N{REPLACEMENT CHARACTER}"]


def test_a_column_of_prose_is_read_as_text(read):
    frame = pd.DataFrame({"review": [f"this is, review {n}" for n in range(10)], "label": ["a", "b"] * 5})
    source, target = read(frame, frame.rename(columns={"review": "body"}))
    assert source.rows.tolist() == target.rows.tolist() == frame["review"].tolist()


def test_scaling_ignores_units_and_outliers():
    wild = ROWS * np.float32([1e-4, 1, 1e6]) + np.float32([0, -50, 0])
    wild[wild[:, 2].argmax(), 2] = 1e20
    usual = ROWS[:, 2] < ROWS[:, 2].max()
    np.testing.assert_allclose(Scaler.of([wild])(wild)[usual], Scaler.of([ROWS])(ROWS)[usual], atol=1e-4)
    assert Scaler.of([wild])(wild).max() == 1.5


def test_pixels_of_different_ranges_are_put_on_one():
    pixels = np.random.default_rng(0).integers(256, size=(20, 64)).astype(np.float32)
    for other in (pixels / 255, pixels / 127.5 - 1):
        np.testing.assert_allclose(in_range_of(other, pixels), pixels, atol=1e-3)
    assert in_range_of(counts := pixels // 20, pixels) is counts


def test_words_typed_in_several_cases_are_one_value_but_short_codes_are_not(read):
    clean = TABLE.assign(site=["north", "south", "south"] * 20, gene=["AA", "Aa", "aa", "Aa"] * 15)
    typed = clean.copy()
    typed.loc[:3, ["site", "label"]] = typed.loc[:3, ["site", "label"]].map(str.upper)
    (expected, _), (found, _) = read(clean, clean), read(typed, clean)
    assert (found.rows.shape[1], found.labels) == (3 + 2 + 3, expected.labels)
    np.testing.assert_array_equal(found.rows, expected.rows)


def test_a_column_with_spaces_between_its_thousands_is_a_feature(read):
    masses = np.random.default_rng(0).uniform(1000, 2e6, len(TABLE)).round(1)
    spaced = TABLE.assign(mass=[f"{mass:,}".replace(",", "\u00a0") for mass in masses])
    np.testing.assert_allclose(read(spaced, spaced)[0].rows[:, -1], masses, rtol=1e-6)
