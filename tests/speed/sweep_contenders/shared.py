"""The sweep that both contenders run: its images, split and recipe."""

import sys
from pathlib import Path

from study.datasets.folders import list_folder
from study.hardware import hardware
from study.sweeps.job import BATCH_SIZE, Settings, Sweep
from study.sweeps.subject import Subject


def sweep():
    data, steps = Path(sys.argv[1]), int(sys.argv[2])
    subject, folder = Subject.of("resnet18", None), list_folder(data)
    epochs = steps * BATCH_SIZE / len(folder.divide(folder.cache(subject.view, jobs=2))["train"])
    defaults = {"seeds": [0], "sizes": None, "controls": False, "mirror": False, "margin": 2}
    settings = Settings(layers=range(1, 6), epochs=epochs, precision=hardware().precision, **defaults)
    return Sweep(subject, data, None, None, settings)
