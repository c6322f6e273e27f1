"""Small transfer problems with known answers."""

import numpy as np
import pandas as pd
import torch

from lightning_modules.deep import Deep
from lightning_modules.method import Domains
from lightning_modules.registry import OURS, method_class
from lightning_modules.source_free.bank import Bank
from lightning_modules.source_free.ssftl import TextTask
from lightning_modules.source_free.tags import TagSpace

DEEP = [name for name in OURS if issubclass(method_class(name), Deep)]
THEMES = {"sport": ["football", "tennis"], "food": ["baking", "cheese"], "space": ["rockets", "planets"]}


def blobs(rows=90, features=6, classes=3, shift=0.0, seed=0):
    """Class k lies 5 out along feature k, and `shift` moves every feature."""
    labels = np.arange(rows) % classes
    points = np.random.default_rng(seed).normal(size=(rows, features)) + 5 * np.eye(classes, features)[labels] + shift
    return torch.from_numpy(points).float(), torch.from_numpy(labels)


def domains(labelled=True):
    examples = blobs(9, shift=0.5, seed=2) if labelled else ()
    return Domains(*blobs(), blobs(60, shift=0.5, seed=1)[0], *examples)


def built(name, **settings):
    """An untrained deep method on its stored statistics, so that rows do not affect each other, and a batch for it."""
    source, labels = blobs(12)
    rows = torch.cat([source, blobs(12, shift=1, seed=1)[0]])
    return method_class(name)(3, **settings).build([6]).eval(), 10 * rows, labels


def table(rows=60, names=("cat", "dog", "eel"), **settings):
    points, labels = blobs(rows, 3, len(names), **settings)
    return pd.DataFrame(points.double().numpy().round(4), columns=["x", "y", "z"]).assign(label=np.array(names)[labels])


def texts(themes, seed=0):
    """A text for each theme: some of its own words among many that all themes share."""
    random = np.random.default_rng(seed)
    stems = ([theme] * 5 + ["filler"] * 8 for theme in themes)
    return [" ".join(f"{stem}{random.integers(12)}" for stem in each) for each in stems]


def corpus(rows=20):
    """Texts of the six topics. No topic is named as its theme, so only the tags relate them."""
    themes, topics = zip(*[(theme, topic) for theme in THEMES for topic in THEMES[theme]] * rows, strict=True)
    return texts(themes), list(topics)


def tagged_items():
    return [[theme, *topics] for theme, topics in THEMES.items()] * 5 + [list(THEMES)]


def text_task(counts=(20, 20, 20), labels=0):
    bank, space, classes = Bank.train(*corpus()), TagSpace.of(tagged_items()), list(THEMES)
    places = space.prototypes(bank.classes, {}), classes, space.prototypes(classes, {})
    return TextTask(bank, *places, texts(np.repeat(classes, counts), 1), texts(classes * labels, 2), [0, 1, 2] * labels)
