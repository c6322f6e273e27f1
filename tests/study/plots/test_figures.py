import re
import subprocess
import sys

import pytest
from matplotlib.colors import to_rgb

from study.findings import with_gaps
from study.plots import FIGURES, figures
from study.plots.comparison import PAPER_CURVES
from study.plots.lettering import legible
from study.plots.style import theme
from study.results import read_results, write_results

pytestmark = pytest.mark.filterwarnings("error")

HEADER = "split,split_seed,treatment,source,target,n,images_per_class,top1,dataset,train_loss\n"


@pytest.fixture(scope="module")
def paper():
    return with_gaps(read_results(PAPER_CURVES))


def lines(axes):
    return {line.get_label(): line for line in axes.lines}


def report_of(folder, rows, out):
    (folder / "results.csv").write_text(HEADER + rows, encoding="utf-8")
    figures(folder / "results.csv", out)
    return (out / "report.md").read_text(encoding="utf-8")


def links(report):
    return re.findall(r"\]\((.+)\.png\)", report)


def test_figure2_shows_the_papers_curves_in_its_markers(paper):
    drawn = lines(FIGURES["figure2"](paper).axes[1])
    assert drawn["AnB"].get_ydata() == pytest.approx([62.5, 62.8, 62.4, 61.9, 60.0, 57.8, 58.1, 54.2])
    assert [drawn[name].get_marker() for name in ("BnB", "BnB+", "AnB", "AnB+")] == ["o", "o", "D", "D"]
    red, _, blue = to_rgb(drawn["BnB"].get_color())
    assert blue > 2 * red


def test_figure2_leaves_out_the_base_of_a_task_that_only_donates(paper):
    nets = paper.copy()
    nets.loc[nets["split"].eq("whole") & nets["n"].eq(0), ["split", "target"]] = ["random", "A"]
    assert lines(FIGURES["figure2"](nets).axes[1])["base"].get_ydata() == pytest.approx([62.5, 62.5])


def test_figure2_shows_no_boost_for_a_treatment_that_only_the_easier_split_has(tmp_path):
    rows = "random,0,base,,B,0,,0.6,,\nrandom,1,base,,B,0,,0.4,,\nrandom,0,AnB+,A,B,3,,0.6,,\n"
    (tmp_path / "results.csv").write_text(HEADER + rows, encoding="utf-8")
    markers, means = map(lines, FIGURES["figure2"](with_gaps(read_results(tmp_path / "results.csv"))).axes)
    assert markers["AnB+"].get_ydata() == pytest.approx([60])
    assert means["AnB+"].get_ydata() == pytest.approx([50, 50])


def test_figure3_measures_each_curve_from_its_own_base(paper):
    dissimilar, _, relative = map(lines, FIGURES["figure3"](paper).axes)
    assert dissimilar["from natural to man-made"].get_ydata()[[0, 7]] == pytest.approx([53.7, 29.1])
    last = [relative[name].get_ydata()[-1] for name in ("random splits", "dissimilar tasks", "random weights")]
    assert last == pytest.approx([-8.3, -25.0, -56.1])


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("split == 'random' and n == 0", {"figure2"}),
        ("split == 'random' and n == 4", {"figure2"}),
        ("split == 'random' and n in (0, 4)", {"figure2", "gap", "comparison"}),
        ("target == 'natural' and n == 0", {"figure3"}),
        ("target == 'natural' and n == 3", {"figure3"}),
        ("split == 'whole' and n == 0", set()),
        ("split == 'whole'", {"figure3", "comparison"}),
    ],
)
def test_a_partial_grid_draws_what_it_has(paper, rows, expected):
    nets = with_gaps(paper.query(rows))
    with theme():
        assert {name for name, draw in FIGURES.items() if draw(nets)} == expected


def test_another_process_writes_the_same_bytes_without_torch(tmp_path):
    results = read_results(PAPER_CURVES).assign(dataset="tiny-imagenet")
    results.loc[len(results)] = results.iloc[0].to_dict() | {"split": "reduced", "images_per_class": 5}
    write_results(results, tmp_path / "results.csv")
    figures(tmp_path / "results.csv", tmp_path / "first")
    again = (
        "import sys, pathlib, study.plots; study.plots.figures(*map(pathlib.Path, sys.argv[1:]));"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", again, tmp_path / "results.csv", tmp_path / "second"], check=True)

    first, second = (
        {file.name: file.read_bytes() for file in (tmp_path / out).iterdir()} for out in ("first", "second")
    )
    assert first == second
    pictures = {f"{name}.{kind}" for name in FIGURES for kind in ("png", "pdf")}
    assert set(first) == pictures | {"findings.csv", "table1.csv", "report.md"}
    report = first["report.md"].decode()
    assert "200 classes, not full ImageNet" in report
    assert "first passes 2 points at n = 4; the largest one-layer drop is 3.9 points, from n = 6 to 7" in report


def test_the_report_links_only_what_the_table_supports(tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    (out / "figure3.png").write_bytes(b"from an earlier table")
    (tmp_path / "filters.png").write_bytes(b"filters")
    report = report_of(tmp_path, "random,0,base,,B,0,,0.9,sample,\n", out)
    assert links(report) == ["figure2", "filters"]
    assert (out / "filters.png").read_bytes() == b"filters"
    assert (out / "figure3.png").read_bytes() == b"from an earlier table"
    assert "Fashion-MNIST + MNIST sample, not ImageNet" in report


def test_the_report_gives_losses_the_control_and_nets_without_a_base(tmp_path):
    rows = """random,0,base,,A,0,,0.5,,9
        random,0,base,,B,0,,0.62,,0.46
        random,0,BnB,B,B,5,,0.59,,1.07
        random,1,BnB,B,B,5,,0.1,,5
        matched-random,0,base,,B,0,,0.6,,
        matched-random,0,AnB,A,B,7,,0.55,,
        matched-dissimilar,0,base,,natural,0,,0.7,,
        matched-dissimilar,0,AnB,man-made,natural,7,,0.5,,"""
    report = report_of(tmp_path, rows, tmp_path)
    assert "| 5 | 0.460 | 1.070 | 3.0 |" in report
    assert re.search(r"\| 6-matched \|.*\| 15\.00 \|", report)
    assert "base is not in the table: 1." in report


def test_users_text_stays_text(tmp_path):
    rows = "$\\bad$/猫,,base,,猫,0,,0.9,<b>|$\\bad$,\n$\\bad$/猫,,AnB,$\\bad$,猫,1,,0.8,,\n"
    report = report_of(tmp_path, rows, tmp_path)  # read as mathematics, $\bad$ would stop the drawing
    assert r"Data: \<b\>\|\$\\bad\$." in report
    assert "figure3" in links(report)


def test_a_character_that_no_font_has_is_spelled_out():
    assert legible("é $x$ قطة \U0010fffd\x1b") == r"é $x$ قطة \U0010fffd\x1b"
