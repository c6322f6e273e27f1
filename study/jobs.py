"""What is sent to a worker. Only the worker imports Lightning, so a study with nothing to train starts quickly."""

import gc
from functools import cache

from study.datasets.cache import PIXELS, Images
from study.errors import InputError
from study.runs import Group
from study.store import Store


def train(group: Group, store: Store, decoders: int) -> None:
    from study import training

    require_access(group[0].target.train.images, store)  # a worker may join a cluster at any time
    _freeze_imports()
    training.train(group, store, decoders)
    gc.collect()  # a Trainer and its module refer to each other, and would keep their tensors through the next job


def time_step(group: Group, decoders: int) -> float:
    from study import training

    return training.time_step(group, decoders)


def require_access(images: Images, store: Store | None) -> None:
    if not (images.folder / PIXELS).is_file():
        raise InputError(f"cannot see the images at {images.folder}; point TRANSFERABILITY_DATA at a shared folder")
    if store and not store.folder.is_dir():
        raise InputError(f"cannot see {store.folder}; --out must be a shared folder")


@cache
def _freeze_imports() -> None:
    """Spare the collector the objects that torch and Lightning made on import."""
    gc.freeze()
