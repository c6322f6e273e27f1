"""What the README and the pages under docs/ show can be typed as it stands, and follows from the published tables."""

import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

from lightning_modules.randomness import stream
from study.cli import app
from study.findings import findings
from study.results import read_results

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text("utf-8") for path in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"))}
REPRODUCTION = PAGES[ROOT / "docs/reproduction.md"]
STUDY = ROOT / "figures/tiny-imagenet/results.csv"


def blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


LINES = [
    line
    for text in PAGES.values()
    for block in blocks(text, "sh")
    for line in block.replace("\\\n", "").splitlines()
    if line.startswith("transferability ")
]


@pytest.mark.parametrize("line", LINES)
def test_each_command_takes_the_arguments_that_are_shown(line):
    _, name, *arguments = shlex.split(line, comments=True)
    assert any(get_command(app).commands[name].make_context(name, arguments).params.values())


@pytest.mark.filterwarnings("ignore:::pytorch_lightning")
@pytest.mark.parametrize(
    ("page", "claim"),
    [
        ("data", "batch.shape == (64, 28, 28, 1)"),
        ("study", "a2b.global_step == 16"),
        ("methods", "(gfk(target).argmax(1) == labels).float().mean() > 0.9"),
        ("deep", "(tpn(target).argmax(1) == labels).float().mean() > 0.8"),
    ],
)
def test_the_snippets_that_need_no_files_run(page, claim, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with stream("manual"):
        exec(blocks(PAGES[ROOT / f"docs/{page}.md"], "python")[0], names := {})
    assert eval(claim, names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r'(?:\]\(|src=")(?!https?:)([^)"#]+)', PAGES[page])
    assert [link for link in links if not (page.parent / link).exists()] == []


def cells_after(first):
    (line,) = (line for line in REPRODUCTION.splitlines() if line.startswith(f"| {first} |"))
    return line.strip("| ").split(" | ")[1:]


def test_the_published_findings_are_those_of_the_table():
    for row in findings(read_results(STUDY)).itertuples():
        _, ours, _, verdict = cells_after(row.finding)
        assert (ours, verdict.lower()) == (f"{row.effect:.1f} ({row.low:.1f} to {row.high:.1f})", row.verdict)


@pytest.mark.parametrize(
    "table", [STUDY, *sorted(ROOT.glob("figures/co-adaptation/*/results.csv"))], ids=lambda t: t.parent.name
)
def test_each_recipe_is_reported_as_it_came_out(table):
    nets = read_results(table).query("split == 'random' and split_seed == 0 and target == 'B'")
    base, cut = nets.query("treatment == 'base'"), nets.query("treatment == 'BnB' and n in (4, 5)")
    shown = [f"{100 * part.top1.mean():.1f}" for part in (base, cut)] + [
        f"{part.train_loss.mean():.2f}" for part in (base, cut)
    ]
    assert cells_after(f"`{table.parent.name}`")[1:] == [cell.replace("nan", "not run") for cell in shown]
