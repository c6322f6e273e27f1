import errno
import io
import os
import pickle
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image, JpegImagePlugin

from study.datasets import builder
from study.datasets.builder import Source, cached
from study.datasets.catalogue import open_dataset
from study.errors import InputError
from tests import trees

PIXELS = np.random.default_rng(0).integers(0, 256, (50, 8, 8, 3), np.uint8)
LABELS = np.arange(50) // 10

either_format = pytest.mark.parametrize("compressed", [False, True])


@pytest.fixture(autouse=True)
def small_steps(monkeypatch):
    monkeypatch.setattr(builder, "CHUNK", 4)
    monkeypatch.setattr(builder, "SECONDS_BETWEEN_SAVES", 0)


@pytest.fixture
def loads():
    return []


@pytest.fixture
def source(tmp_path, loads):
    def load(index):
        loads.append(index)
        return Image.fromarray(PIXELS[index])

    return Source(origin=tmp_path / "noise", stamp="", items=np.arange(50), labels=LABELS, load=load, channels=3)


def content(images):
    arrays = images.read(np.arange(len(images))), images.labels, images.digests, images.mean_image
    return [array.tobytes() for array in arrays]


def test_what_went_in_comes_out_and_is_decoded_once(source, loads):
    (images,) = cached([source], 8)
    indices = np.array([49, 3, 3, 0])
    images.read(indices)[:] = 0  # a batch is the caller's own
    np.testing.assert_array_equal(images.read(indices), PIXELS[indices])
    np.testing.assert_array_equal(images.labels, LABELS)
    np.testing.assert_allclose(images.mean_image, PIXELS.mean(axis=0), rtol=1e-6)
    assert len(set(images.digests)) == 50
    assert cached([source], 8) == [images]
    assert loads == list(range(50))


def test_jpeg_keeps_fine_colour(source):
    (images,) = cached([source], 8, compressed=True)
    assert np.abs(images.read(np.array([7, 49, 0])) - PIXELS[[7, 49, 0]].astype(int)).mean() < 5
    assert JpegImagePlugin.get_sampling(Image.open(io.BytesIO((images.folder / "pixels").read_bytes()))) == 0


@either_format
def test_a_used_handle_pickles_without_its_arrays(source, compressed):
    (images,) = cached([source], 8, compressed=compressed)
    before = content(images)
    pickled = pickle.dumps(images)
    assert len(pickled) < len(str(images.folder)) + 200
    assert {pickle.loads(pickled)} == {images}
    assert content(pickle.loads(pickled)) == before


@either_format
@pytest.mark.parametrize("name", ["pixels", "index", "state.npz"])
@pytest.mark.parametrize("share_left", [None, 0, 0.9])
def test_a_cut_or_missing_file_is_rebuilt(source, compressed, name, share_left):
    (images,) = cached([source], 8, compressed=compressed)
    before, path = content(images), images.folder / name
    if share_left is None:
        path.unlink()
    else:
        os.truncate(path, int(path.stat().st_size * share_left))
    assert content(*cached([source], 8, compressed=compressed)) == before


@either_format
def test_an_interrupted_build_carries_on_past_a_torn_write(source, loads, cache, compressed):
    def load(index):
        if index == 22:
            raise KeyboardInterrupt
        return source.load(index)

    with pytest.raises(KeyboardInterrupt):
        cached([replace(source, load=load)], 8, compressed=compressed)
    for path in (*cache.rglob("pixels"), *cache.rglob("index")):
        path.write_bytes(path.read_bytes() + b"torn")
    loads.clear()
    (resumed,) = cached([source], 8, compressed=compressed)
    assert loads == list(range(20, 50))
    assert content(resumed) == content(*cached([replace(source, origin=cache / "other")], 8, compressed=compressed))


KILLED_BUILD = """
import os, pathlib, signal, sys, psutil
from study.datasets import builder, catalogue

def save_until_killed(path, saves=[], replacing=builder.replacing):
    saves.append(path)
    if len(saves) == 3:
        print(*(worker.pid for worker in psutil.Process().children()), flush=True)
        os.kill(os.getpid(), signal.SIGKILL)
    return replacing(path)

builder.CHUNK, builder.POOL_FROM, builder.SECONDS_BETWEEN_SAVES, builder.replacing = 4, 0, 0, save_until_killed
catalogue.open_dataset("tiny-imagenet", pathlib.Path(sys.argv[1]), 64, 2)
"""


def test_a_killed_parallel_build_leaves_no_workers_and_ends_like_a_serial_one(tmp_path):
    data = trees.tiny_imagenet(tmp_path / "a")
    # The workers hold the pipes, so this returns only when they too have gone.
    killed = subprocess.run([sys.executable, "-c", KILLED_BUILD, data], capture_output=True, timeout=60)
    assert killed.returncode == -signal.SIGKILL
    assert len(killed.stdout.split()) >= 2
    resumed, unbroken = (open_dataset("tiny-imagenet", d, 64, 1) for d in (data, trees.tiny_imagenet(tmp_path / "b")))
    assert content(resumed.train) == content(unbroken.train)


def test_two_builders_at_once_share_the_work(source, loads):
    with ThreadPoolExecutor(2) as pool:  # each takes the lock through its own descriptor, as processes do
        (first,), (second,) = pool.map(lambda _: cached([source], 8), range(2))
    assert first == second
    assert loads == list(range(50))
    np.testing.assert_array_equal(first.read(np.arange(50)), PIXELS)


def test_free_space_is_checked_before_decoding(source, loads, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=PIXELS.nbytes - 1))
    with pytest.raises(InputError, match="MB free"):
        cached([source], 8)
    assert not loads


def test_a_disk_that_fills_up_is_named(source, cache, monkeypatch):
    def fsync(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(OSError, match=f"No space left on device: '{cache}"):
        cached([source], 8)


def test_a_new_format_replaces_the_old_cache(source, monkeypatch):
    (old,) = cached([source], 8)
    monkeypatch.setattr(builder, "VERSION", builder.VERSION + 1)
    (new,) = cached([source], 8)
    assert new.folder.exists()
    assert not old.folder.exists()


@pytest.mark.parametrize(
    ("change", "gained", "lost"),
    [
        (lambda path: trees.write_image(path, trees.WNIDS[0], 99), 1, 1),
        (lambda path: trees.write_image(path.with_name("new.jpg"), trees.WNIDS[0], 99), 1, 0),
        (os.unlink, 0, 1),
        (lambda path: os.utime(path, (0, 0)), 0, 0),
    ],
    ids=["changed", "added", "removed", "touched"],
)
def test_a_change_shows_in_exactly_its_digests(tmp_path, cache, change, gained, lost):
    data = trees.tiny_imagenet(tmp_path, train=2, val=1)
    before = open_dataset("tiny-imagenet", data, 8, 1)
    old = set(before.train.digests)
    change(min(data.glob("train/*/images/*")))
    after = open_dataset("tiny-imagenet", data, 8, 1)
    new = set(after.train.digests)
    assert (len(new - old), len(old - new)) == (gained, lost)
    assert after.val == before.val
    assert len(list(cache.rglob("pixels"))) == 2


def test_a_corrected_label_is_noticed(tmp_path):
    data = trees.tiny_imagenet(tmp_path, classes=trees.WNIDS[:2], val=1)
    assert open_dataset("tiny-imagenet", data, 8, 1).val.labels.tolist() == [0, 1]
    annotations = data / "val/val_annotations.txt"
    annotations.write_text(annotations.read_text().replace(trees.WNIDS[1], trees.WNIDS[0]))
    assert open_dataset("tiny-imagenet", data, 8, 1).val.labels.tolist() == [0, 0]
