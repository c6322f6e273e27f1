import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize, scale

import study
from study.benchmarks import office_caltech, text
from study.errors import InputError
from tests.domains import THEMES, blobs, corpus, tagged_items, texts


def test_office_caltech_scores_every_pair_as_the_protocol_says(tmp_path, monkeypatch):
    few = {name: protocol._replace(trials=1) for name, protocol in office_caltech.PROTOCOLS.items()}
    monkeypatch.setattr(office_caltech, "PROTOCOLS", few)
    domains = {}
    for seed, (name, stem) in enumerate(office_caltech.FILES.items()):
        rows, labels = (part.numpy() for part in blobs(45, 40, shift=6, seed=seed))
        savemat(tmp_path / f"{stem}_SURF_L10.mat", {"fts": abs(rows).astype(np.uint8), "labels": labels[:, None] + 1})
        domains[name] = scale(normalize(abs(rows).astype(np.uint8), "l1")), labels

    means = study.benchmark("office-caltech", data=tmp_path, out=tmp_path / "out").set_index(["protocol", "method"])
    results = pd.read_csv(tmp_path / "out/results.csv")
    assert list(results) == ["protocol", "method", "source", "target", "accuracy"]
    assert len(results) == 12 * len(means)
    plain = results.query("protocol == 'full-source' and method == 'source-only'")
    for row in plain.itertuples():
        expected = KNeighborsClassifier(1).fit(*domains[row.source]).score(*domains[row.target])
        assert row.accuracy == pytest.approx(expected, abs=1e-5)
    assert means.loc["full-source", "source-only"].tolist() == pytest.approx([plain["accuracy"].mean(), 0.314])
    assert means["accuracy"].min() > 0.5


def test_text_scores_every_pair_of_classes_on_texts_that_were_not_labelled(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "TRIALS", 1)
    for number, (body, topic) in enumerate(zip(*corpus(), strict=True)):
        folder = tmp_path / ("20news-bydate/train" if number % 2 else "bbc") / topic
        folder.mkdir(parents=True, exist_ok=True)
        (folder / str(number)).write_text(body)
    pd.DataFrame({"text": texts([*THEMES] * 30, 1), "label": [*THEMES] * 30}).to_csv(tmp_path / "search-snippets.csv")
    items = ("".join(f"<tag><name>{tag}</name></tag>" for tag in tags) for tags in tagged_items())
    articles = "".join(f"<article><tags>{tags}</tags></article>" for tags in items)
    (tmp_path / "wiki10.xml").write_text(f"<articles>{articles}</articles>")

    study.benchmark("text", data=tmp_path, out=tmp_path / "out")
    results = pd.read_csv(tmp_path / "out/results.csv")
    assert set(results["target"]) == {"food/space", "food/sport", "space/sport"}
    assert results.query("method == 'ssftl'")["accuracy"].min() > 0.9
    assert not any(set(task.labelled) & set(task.target) for task, _ in text.tasks(tmp_path))


@pytest.mark.parametrize(("name", "missing"), [("office-caltech", "Caltech10_SURF_L10.mat"), ("text", "20news")])
def test_missing_data_is_named(name, missing, tmp_path):
    with pytest.raises(InputError, match=missing):
        study.benchmark(name, data=tmp_path, out=tmp_path / "out")


@pytest.mark.parametrize("name", ["office-caltech", "text", "digits"])
def test_someone_elses_results_are_never_replaced(name, tmp_path):
    (tmp_path / "results.csv").write_text("method,accuracy\nmine,1\n")
    with pytest.raises(InputError, match="did not write"):
        study.benchmark(name, data=tmp_path, out=tmp_path)
