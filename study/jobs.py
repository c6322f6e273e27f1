"""What is sent to a worker. Only the worker imports Lightning, so a study with nothing to train starts quickly."""

from study.datasets.cache import PIXELS, Images
from study.errors import InputError
from study.garbage import collected
from study.runs import Group
from study.store import Store


def train(group: Group, store: Store, decoders: int) -> None:
    from study import training

    require_access(group[0].target.train.images, store)  # a worker may join a cluster at any time
    with collected():
        training.train(group, store, decoders)


def time_step(group: Group, decoders: int) -> float:
    from study import training

    with collected():
        return training.time_step(group, decoders)


def require_access(images: Images, store: Store | None) -> None:
    if not (images.folder / PIXELS).is_file():
        raise InputError(f"cannot see the images at {images.folder}; point TRANSFERABILITY_DATA at a shared folder")
    if store and not store.folder.is_dir():
        raise InputError(f"cannot see {store.folder}; --out must be a shared folder")
