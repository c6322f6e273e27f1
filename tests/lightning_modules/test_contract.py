"""What every method in the registry promises. Registering a method also tests it."""

import io

import pytest
import torch
from pytorch_lightning import Trainer
from torch.utils.data import DataLoader

from lightning_modules.method import Domains, fit
from lightning_modules.registry import OURS, method_class
from tests.domains import DEEP, THEMES, blobs, domains, text_task, texts

QUICK = {"tradaboost-net": {"steps": 40}} | {name: {"steps": 60, "batch": 12, "jitter": 0.2} for name in DEEP}
VARIANTS = [("tca", {"kernel": "rbf"}), ("gfk", {"basis": "pls"}), ("sa", {"classifier": "nearest"})]
ON_FEATURES = [name for name in OURS if "features" in method_class(name).inputs]


def problem(kind):
    """What to fit, then unseen rows of the target and their classes."""
    if kind == "text":
        return text_task(), texts(list(THEMES) * 10, seed=9), torch.arange(30) % 3
    rows, labels = blobs(30, shift=0.5, seed=9)
    if kind == "features":
        return domains(), rows, labels

    def images(part):
        return part.sigmoid().repeat_interleave(4, 1)[:, None, None].repeat(1, 1, 24, 1) if part.dim() > 1 else part

    return Domains(*map(images, domains())), images(rows), labels


def new(name, **settings):
    return method_class(name)(3, **QUICK.get(name, {}) | settings)


@pytest.mark.filterwarnings("ignore:::pytorch_lightning")
@pytest.mark.parametrize(("name", "settings"), [(name, {}) for name in OURS] + VARIANTS)
def test_fits_predicts_unseen_rows_saves_and_loads(name, settings, tmp_path):
    method = new(name, **settings)
    data, unseen, truth = problem(method.inputs[0])
    trainer = Trainer(max_epochs=1, accelerator="cpu", default_root_dir=tmp_path, logger=False)
    trainer.fit(method, method.batches(data))

    scores = torch.cat(trainer.predict(method, DataLoader(unseen, batch_size=7)))
    assert (scores.argmax(1) == truth).float().mean() >= 0.9
    torch.testing.assert_close(scores.sum(1), torch.ones(len(truth)))

    torch.save([dict(method.hparams), method.state_dict()], file := io.BytesIO())
    hyperparameters, state = torch.load(io.BytesIO(file.getvalue()), weights_only=True)
    restored = method_class(name)(**hyperparameters)
    restored.load_state_dict(state)
    trainer.save_checkpoint(tmp_path / "method.ckpt")
    for copy in (restored, method_class(name).load_from_checkpoint(tmp_path / "method.ckpt", weights_only=True)):
        torch.testing.assert_close(copy.eval()(unseen), scores)


@pytest.mark.parametrize("name", OURS)
def test_fit_neither_uses_nor_moves_the_callers_random_state(name):
    data, unseen, _ = problem(method_class(name).inputs[0])
    scores = []
    for seed in (1, 2):
        before = torch.manual_seed(seed).get_state()
        scores.append(fit(new(name), data)(unseen))
        assert torch.equal(torch.get_rng_state(), before)
    assert torch.equal(*scores)


@pytest.mark.parametrize("name", ON_FEATURES)
def test_refuses_broken_domains(name):
    good = domains()
    for target, cause in ((good.target[:0], "no rows"), (good.target[:, 1:], "5 features"), (good.target / 0, "NaN")):
        with pytest.raises(ValueError, match=cause):
            fit(new(name), good._replace(target=target))


@pytest.mark.parametrize("name", ON_FEATURES)
def test_needs_target_labels_only_if_it_says_so(name):
    if method_class(name).needs_target_labels:
        with pytest.raises(ValueError, match="labelled rows"):
            fit(new(name), domains(labelled=False))
    else:
        assert fit(new(name), domains(labelled=False))(domains().target).isfinite().all()
