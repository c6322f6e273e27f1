from collections import OrderedDict
from copy import deepcopy

import pytest
import torch
from pytorch_lightning import Callback
from torch import nn
from torchvision.models import resnet18

from lightning_modules.layerwise import AnB, AnBPlus, BaseA, BaseB, BnB, BnBPlus, RandomWeights
from lightning_modules.solver import Solver
from tests.toys import same, toy_loader, toy_net, trainer

SOLVER = Solver(steps=6, nesterov=False)


def fitted(module, *loaders, **options):
    trainer(max_epochs=2, **options).fit(module, *(loaders or [toy_loader()]))
    return module


def changed(before, after):
    pairs = zip(before.state_dict().values(), after.state_dict().values(), strict=True)
    return [not torch.equal(*pair) for pair in pairs]


@pytest.fixture(scope="module")
def bases():
    return {"A": fitted(BaseA(toy_net, 5, SOLVER)), "B": fitted(BaseB(toy_net, 3, SOLVER))}


@pytest.mark.parametrize("base", [BaseA, BaseB])
def test_every_tensor_of_a_base_learns(base):
    module = base(toy_net, 3, SOLVER)
    assert all(changed(deepcopy(module.network), fitted(module).network))


@pytest.mark.parametrize("n", range(1, 8))
@pytest.mark.parametrize(
    ("treatment", "source", "frozen"),
    [(BnB, "B", True), (BnBPlus, "B", False), (AnB, "A", True), (AnBPlus, "A", False)],
)
def test_what_is_copied_what_is_fresh_and_what_moves(bases, treatment, source, frozen, n):
    donor = bases[source]
    donor_before = deepcopy(donor.network)
    module = treatment(toy_net, 3, SOLVER, donor=donor, n=n)
    start = deepcopy(module.network)

    assert same(start[:n], donor.network[:n])
    donor_at_birth = type(donor)(toy_net, 3, SOLVER).network
    for stage in range(n, 8):
        fresh = next(start[stage].parameters())
        for other in (donor.network, donor_at_birth):
            assert not torch.equal(fresh, next(other[stage].parameters()))

    fitted(module)
    assert set(changed(start[:n], module.network[:n])) == {not frozen}
    assert all(changed(start[n:], module.network[n:]))
    assert same(donor.network, donor_before)
    assert all(parameter.requires_grad for parameter in donor.parameters())


@pytest.mark.parametrize("n", range(1, 8))
def test_random_weights_stay_untrained_and_get_statistics_once(n):
    module = RandomWeights(toy_net, 3, SOLVER, n=n)
    start = deepcopy(module.network)
    fitted(module)
    assert all(map(torch.equal, start[:n].parameters(), module.network[:n].parameters(), strict=True))
    assert all(changed(start[n:], module.network[n:]))

    images = toy_loader().dataset.tensors[0]
    convolution, norm, _ = module.network.conv1
    torch.testing.assert_close(norm.running_mean, convolution(images).mean((0, 2, 3)))
    assert module.eval().network[:n](images).std(0).mean() > 0.2

    calibrated = deepcopy(module.network[:n])
    assert same(fitted(module, toy_loader(32)).network[:n], calibrated)


def test_calibration_takes_no_batches_from_persistent_workers():
    run = trainer(max_epochs=1)
    run.fit(RandomWeights(toy_net, 3, SOLVER, n=2), toy_loader(num_workers=1, persistent_workers=True))
    assert run.global_step == 3


def staged_resnet(classes):
    net = resnet18(num_classes=classes)
    stem = nn.Sequential(net.conv1, net.bn1, net.relu, net.maxpool)
    blocks = {f"layer{i}": getattr(net, f"layer{i}") for i in range(1, 5)}
    return nn.Sequential(OrderedDict(stem=stem, **blocks, head=nn.Sequential(net.avgpool, nn.Flatten(), net.fc)))


def test_frozen_resnet_blocks_keep_their_statistics_and_ignore_the_batch():
    donor = fitted(BaseA(staged_resnet, 3, SOLVER))
    module = fitted(AnB(staged_resnet, 3, SOLVER, donor=donor, n=4))
    assert same(module.network[:4], donor.network[:4])

    images = toy_loader().dataset.tensors[0]
    module.train()
    in_company, in_other_company = (module.frozen_features(images[rows])[-1] for rows in ([0, 1, 2], [0, 7, 8]))
    assert torch.equal(in_company[0], in_other_company[0])


def test_modes_at_every_step_after_eval_and_between_validations(bases, recwarn):
    seen = []

    class Watch(Callback):
        def on_train_batch_start(self, trainer, module, *_):
            seen.append([name for name, part in module.network.named_modules() if not part.training])

    module = AnB(toy_net, 3, SOLVER, donor=bases["A"], n=6).eval()
    fitted(module, toy_loader(), toy_loader(), callbacks=[Watch()])
    assert seen == [["conv1.1", "conv2.2", "conv3.1", "conv4.1", "conv5.2", "fc6.1"]] * 6
    assert not [warning for warning in recwarn if "eval mode" in str(warning.message)]


def test_dropout_stays_active_in_frozen_stages(bases):
    module = AnB(toy_net, 3, SOLVER, donor=bases["A"], n=7)
    images = toy_loader().dataset.tensors[0]
    first, second = (module.frozen_features(images) for _ in range(2))
    assert [torch.equal(*pair) for pair in zip(first, second, strict=True)] == [True] * 6 + [False] * 2


def test_accuracy_is_over_images_and_not_over_batches(bases):
    loader = toy_loader(11, batch_size=4)
    images, labels = loader.dataset.tensors
    labels[:] = bases["B"].eval()(images).argmax(1)
    labels[8:] = (labels[8:] + 1) % 3
    assert trainer().validate(bases["B"], loader, verbose=False) == [{"val_top1": pytest.approx(8 / 11)}]


@pytest.mark.parametrize(("images", "steps"), [(65, 4), (20, 2)])
def test_a_last_batch_of_one_and_a_short_only_batch_both_train(images, steps):
    module = fitted(BaseB(toy_net, 3, SOLVER), toy_loader(images, batch_size=64))
    assert module.global_step == steps
    assert not torch.equal(module.network.fc8.weight, BaseB(toy_net, 3, SOLVER).network.fc8.weight)
    assert all(parameter.isfinite().all() for parameter in module.parameters())


def test_a_run_owns_its_randomness():
    def train(noise, seed):
        torch.manual_seed(noise)
        return fitted(BaseB(toy_net, 3, SOLVER, seed=seed))

    assert same(train(1, seed=0), train(2, seed=0))
    assert not same(train(1, seed=0), train(1, seed=1))


@pytest.mark.parametrize("n", [0, 8, -1])
def test_n_out_of_range(bases, n):
    with pytest.raises(ValueError, match="from 1 to 7"):
        AnB(toy_net, 3, SOLVER, donor=bases["A"], n=n)
