"""Whatever `--out` holds, no command loses it."""

import shutil
from pathlib import Path

import pytest

import study
from study import outputs

STORED = Path(__file__).parents[1] / "stored/format-1"
HEADER = "split,split_seed,treatment,source,target,n,images_per_class,top1\n"


def predict(out):
    return study.predict(STORED / "models/sa.model", STORED / "models/rows.csv", out=out)


@pytest.mark.parametrize("write", [predict, lambda out: study.splits(out=out)])
def test_a_table_replaces_only_its_own_kind(tmp_path, write):
    (mine := tmp_path / "labels.csv").write_text("item,label\n1,cat\n")
    for taken, cause in ((mine, "would be lost"), (tmp_path, "is a folder")):
        with pytest.raises(study.InputError, match=cause):
            write(taken)
    assert mine.read_text() == "item,label\n1,cat\n"
    rows = len(write(tmp_path / "new.csv"))
    (tmp_path / "new.csv").write_text((tmp_path / "new.csv").read_text().partition("\n")[0])
    write(tmp_path / "new.csv")
    assert len((tmp_path / "new.csv").read_text().splitlines()) == rows + 1


@pytest.mark.parametrize("name", ["figure2.png", "figure2.pdf", "findings.csv", "report.md"])
def test_figures_replace_no_file_of_the_users(tmp_path, name):
    (tmp_path / "results.csv").write_text(HEADER + "random,0,base,,B,0,,0.9\n")
    (tmp_path / name).write_text("mine")
    with pytest.raises(study.InputError, match=name):
        study.figures(tmp_path / "results.csv", tmp_path)
    assert (tmp_path / name).read_text() == "mine"


def test_a_studys_figures_are_redrawn_from_its_own_table_alone(tmp_path):
    out = shutil.copytree(STORED / "study", tmp_path / "study")
    (out / "figure2.png").write_text("left by a study whose report was deleted")
    study.figures(out / "results.csv", out)
    assert (drawn := (out / "figure2.png").read_bytes()).startswith(b"\x89PNG")
    (tmp_path / "other.csv").write_text(HEADER + "random,0,base,,B,0,,0.9\n")
    with pytest.raises(study.InputError, match="another table"):
        study.figures(tmp_path / "other.csv", out)
    assert (out / "figure2.png").read_bytes() == drawn


def test_figures_of_another_table_and_files_that_the_report_does_not_link_are_kept(tmp_path):
    def draw(rows):
        (tmp_path / "table.csv").write_text(HEADER + rows)
        study.figures(tmp_path / "table.csv", tmp_path / "out")
        return (tmp_path / "out/figure2.png").read_bytes()

    first = draw("random,0,base,,B,0,,0.9\n")
    assert draw("random,0,base,,B,0,,0.9\n") == first
    assert not (tmp_path / "out/earlier").exists()
    assert draw("random,0,base,,B,0,,0.5\n") != first
    assert (tmp_path / "out/earlier/1/figure2.png").read_bytes() == first

    (tmp_path / "out/reduced.png").write_text("mine")
    (tmp_path / "out/results.csv").write_text(HEADER + "reduced,,base,,all,0,5,0.5\n")
    study.figures(tmp_path / "out/results.csv", tmp_path / "out")
    assert [path.read_text() for path in tmp_path.glob("out/earlier/*/reduced.png")] == ["mine"]


def test_a_move_that_was_cut_short_is_finished_in_the_same_folder(tmp_path):
    files = ["earlier/1/results.csv", "earlier/2/model", "report.md", "results.csv"]
    for name in files:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    outputs.set_aside(tmp_path, ["results.csv", "report.md", "model"])
    assert sorted(path.read_text() for path in (tmp_path / "earlier/2").iterdir()) == files[1:]
