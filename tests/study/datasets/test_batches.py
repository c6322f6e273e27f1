import multiprocessing
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from study.datasets.batches import Batches, TaskData, TrainingBatches
from study.datasets.catalogue import open_dataset
from study.datasets.tasks import Task
from study.presets import PAPER, SAMPLE
from study.workers import open_workers
from tests import trees

CPU = torch.device("cpu")


@pytest.fixture
def task():
    sample = open_dataset("sample", None, 28, 1)
    return Task.of_classes(sample, sample.classes[3:9:2], split="random", name="B")


def test_a_task_numbers_its_own_classes(task):
    assert task.train.images.labels[task.train.indices].tolist() == (3 + 2 * task.train.labels).tolist()
    assert np.bincount(task.train.labels).tolist() == [400] * 3


@settings(derandomize=True, max_examples=30, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(count=st.integers(1, 70), batch_size=st.integers(2, 64))
def test_batches_are_full_and_each_epoch_has_every_image_once(task, count, batch_size):
    batches = TrainingBatches(task.train[np.arange(count)], replace(SAMPLE.recipe, batch_size=batch_size), "order")
    drawn = np.stack([batches.choose(step)[0] for step in range(count)])
    assert drawn.shape == (count, batch_size)
    assert (np.sort(drawn.reshape(batch_size, count)) == np.arange(count)).all()


def test_each_image_gets_its_own_crop_and_mirror(task):
    recipe = replace(SAMPLE.recipe, preprocessing=replace(SAMPLE.recipe.preprocessing, mirror=True), batch_size=512)
    batches = TrainingBatches(task.train, recipe, "order")
    draw = batches[0]
    assert len(draw.corners.unique(dim=0)) == 25
    assert 200 < draw.mirrored < 312
    assert not torch.equal(draw.corners, batches[1].corners)
    assert not torch.equal(draw.labels, TrainingBatches(task.train, recipe, "another")[0].labels)


def test_scoring_drops_nothing_and_takes_the_centre(task):
    batches = Batches(task.val[np.arange(11)], replace(SAMPLE.recipe, batch_size=4))
    draws = [batches[step] for step in range(len(batches))]
    assert np.array_equal(torch.cat([draw.pixels for draw in draws]), task.val.images.read(task.val.indices[:11]))
    assert all((draw.corners == 2).all() and not draw.mirrored for draw in draws)


def test_resident_images_give_the_same_batches(task):
    everything = torch.from_numpy(task.train.images.read(np.arange(len(task.train.images))))
    streamed, resident = (TrainingBatches(task.train, SAMPLE.recipe, 0, pixels)[5] for pixels in (None, everything))
    torch.testing.assert_close(streamed, resident)


def test_a_workers_two_spawned_decoders_give_the_same_batches(tmp_path):
    dataset = open_dataset("imagenet", trees.ilsvrc(tmp_path), 256, 1)
    task = Task.of_classes(dataset, dataset.classes, split="whole", name="all")
    recipe = replace(PAPER.recipe.lasting(5), batch_size=4)

    def batches(decoders):
        loader = TaskData(task, recipe, "order", CPU, 2, decoders).train_dataloader()
        return loader.num_workers, [(draw.pixels.numpy(), draw.corners.numpy()) for draw in loader]

    with open_workers(1) as workers:
        decoders, spawned = workers.submit(batches, 2).result(timeout=200)
        assert workers.submit(lambda: multiprocessing.get_start_method()).result() == "spawn"
    assert (decoders, len(spawned)) == (2, 3)
    np.testing.assert_equal(spawned, batches(0)[1])


def test_the_papers_pixels_stay_on_their_scale_less_the_mean_image(tmp_path):
    dataset = open_dataset("imagenet", trees.ilsvrc(tmp_path), 256, 1)
    data = TaskData(Task.of_classes(dataset, dataset.classes, split="whole", name="all"), PAPER.recipe, 0, CPU)
    images, labels = data.on_after_batch_transfer(next(iter(data.predict_dataloader())), 0)
    assert images.shape[1:] == (3, 227, 227)
    expected = [trees.colour(dataset.classes[label]) - 125 for label in labels]
    np.testing.assert_allclose(images.mean((2, 3)), expected, atol=3)
