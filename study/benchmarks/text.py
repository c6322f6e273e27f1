"""SSFTL on the 28 pairs of the search snippets' classes, with 20 Newsgroups and BBC News as the sources."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path

import numpy as np
from sklearn.svm import LinearSVC

from lightning_modules.method import fit
from lightning_modules.source_free.ssftl import SSFTL, TextTask
from study.adaptation.reader import Reader
from study.adaptation.tagging import open_bank, read_prototypes
from study.benchmarks.report import Score
from study.datasets.archives import as_folder
from study.errors import InputError
from study.terminal import progress

PUBLISHED: dict[tuple[str, str], float] = {}  # there are none for these sources and tasks
LABEL_TAGS = Path(__file__).with_name("label_tags.csv")
UNLABELLED = 300  # of each class; they are also the scored rows
LABELS = (0, 3, 10)
TRIALS = 3


def tasks(data: Path, sizes: Sequence[int] = (UNLABELLED, UNLABELLED)) -> Iterator[tuple[TextTask, np.ndarray]]:
    """Each trial of each pair, with `sizes` unlabelled texts of its classes, and their true classes.

    The labelled texts are none of those, and alternate between the classes.
    """
    folder = as_folder(data)
    news, bbc, snippets, tags = (_find(folder, start) for start in ("20news", "bbc", "search-snippets", "wiki10"))
    sources, target = Reader().read([news, bbc], snippets)
    bank = open_bank(*([cell for each in sources for cell in getattr(each, part)] for part in ("rows", "labels")))
    labels, most = np.array(target.required_labels()), max(LABELS)
    classes = np.unique(labels).tolist()
    source_places, places = np.split(read_prototypes([*bank.classes, *classes], tags, LABEL_TAGS), [len(bank.classes)])
    for trial in range(TRIALS):
        generator = np.random.default_rng(trial)
        texts = {name: generator.permutation(np.unique(target.rows[labels == name])) for name in classes}
        for pair in combinations(classes, 2):
            labelled = [texts[name][position] for position in range(most) for name in pair]
            unlabelled = [texts[name][most : most + size] for name, size in zip(pair, sizes, strict=True)]
            prototypes, goal = places[[*map(classes.index, pair)]], np.concatenate(unlabelled).tolist()
            task = TextTask(bank, source_places, pair, prototypes, goal, labelled, [0, 1] * most)
            yield task, np.repeat([0, 1], [len(part) for part in unlabelled])


def with_labels(task: TextTask, per_class: int) -> TextTask:
    return task._replace(labelled=task.labelled[: 2 * per_class], labels=task.labels[: 2 * per_class])


def scores(data: Path) -> Iterator[Score]:
    trials = list(tasks(data))
    with progress("Search snippets", len(trials)) as update:
        for done, (whole, truth) in enumerate(trials):
            update(done)
            rows = whole.bank.vocabulary.rows
            for count in LABELS:
                task = with_labels(whole, count)
                predictions = {"ssftl": fit(SSFTL(2), task)(task.target).argmax(1).numpy()}
                if count:
                    svm = LinearSVC(random_state=0).fit(rows(task.labelled), task.labels)
                    predictions["linear-svm"] = svm.predict(rows(task.target))
                for method, predicted in predictions.items():
                    source = "20news+bbc" if method == "ssftl" else ""
                    yield f"{count}-labels", method, source, "/".join(task.classes), (predicted == truth).mean()


def _find(folder: Path, start: str) -> Path:
    if len(found := [path for path in folder.iterdir() if path.name.lower().startswith(start)]) != 1:
        raise InputError(f"{folder}: needs one file or folder whose name starts with {start}, and has {len(found)}")
    return found[0]
