import numpy as np
import pytest
import timm
import torch
from PIL import Image
from safetensors.torch import save_file
from torchvision.models import ResNet50_Weights, VisionTransformer

from lightning_modules.networks.zoo import untrained
from study import published
from study.datasets.decode import decode
from study.datasets.pictures import open_pictures
from study.datasets.views import View
from study.errors import InputError
from study.inference import ImageModel, outputs
from study.models import load
from study.sweeps.subject import Subject
from tests.toys import same


@pytest.mark.parametrize(
    ("name", "full"),
    [
        ("ResNet18", "timm/resnet18.a1_in1k"),
        ("timm/resnet18.tv_in1k", "timm/resnet18.tv_in1k"),
        ("alexnet", "torchvision/alexnet.imagenet1k_v1"),
        ("torchvision/resnet50", "torchvision/resnet50.imagenet1k_v2"),
    ],
)
def test_names(name, full):
    assert published.full_name(name) == full


@pytest.mark.parametrize(
    ("name", "hint"), [("resnet-18", "did you mean resnet18"), ("resnet18.best", "it has a1_in1k")]
)
def test_an_unknown_name_gets_near_ones(name, hint):
    with pytest.raises(InputError, match=hint):
        published.full_name(name)


@pytest.mark.parametrize(
    ("name", "mean", "interpolation"),
    [
        ("timm/vit_tiny_patch16_224.augreg_in21k_ft_in1k", (0.5, 0.5, 0.5), "bicubic"),
        ("timm/convnext_tiny.in12k_ft_in1k_384", (0.485, 0.456, 0.406), "bicubic"),  # squashed, not cropped
        ("torchvision/resnet50.imagenet1k_v2", (0.485, 0.456, 0.406), "bilinear"),
    ],
)
def test_each_model_sees_what_its_own_library_would_show_it_also_after_a_reload(tmp_path, name, mean, interpolation):
    if name.startswith("timm"):
        config = timm.data.resolve_data_config(timm.get_pretrained_cfg(name[5:]).to_dict())
        reference = timm.data.create_transform(**config)
    else:
        reference = ResNet50_Weights.DEFAULT.transforms()
    ImageModel(name=name, module=untrained(name, 2), classes=("a", "b"), view=published.view_of(name)).save(
        tmp_path / "m"
    )
    view = ImageModel.restore(load(tmp_path / "m"), tmp_path / "m").view
    assert (view.mean, view.interpolation) == (mean, interpolation)

    noise = np.random.default_rng(0).integers(256, size=(6, 9, 3), dtype=np.uint8)
    (photo := Image.fromarray(noise).resize((600, 400), Image.Resampling.BICUBIC)).save(tmp_path / "photo.png")
    shown = outputs(torch.nn.Identity(), open_pictures(tmp_path / "photo.png").source, view, jobs=1)[0]
    assert (shown - reference(photo)).abs().mean() < 0.01


@pytest.mark.parametrize(
    ("name", "from_scratch", "size"),
    [("alexnet", False, 224), ("torchvision/inception_v3", True, 299), ("resnet18", True, 64)],
)
def test_small_images_are_brought_to_a_size_that_the_model_takes(tmp_path, name, from_scratch, size):
    subject = Subject.of(name, None).sized(None, from_scratch)
    Image.new("L", (32, 32)).save(tmp_path / "small.png")
    assert subject.view.size == size
    small = open_pictures(tmp_path / "small.png").source
    assert outputs(network := subject.network(2), small, subject.view, jobs=1).shape == (1, 2)
    assert network.train()(torch.zeros(2, 3, size, size)).shape == (2, 2)  # no auxiliary head joins in


@pytest.fixture(scope="module")
def trained():
    return untrained("timm/resnet10t", 7)


@pytest.mark.parametrize("form", ["plain", "model.", "module.model.", "checkpoint", "safetensors", "npz"])
def test_weights_as_people_save_them(tmp_path, trained, form):
    path, weights = tmp_path / f"weights.{form if form in ('safetensors', 'npz') else 'pth'}", trained.state_dict()
    if form == "safetensors":
        save_file(weights, path)
    elif form == "npz":
        np.savez(path, **{key: tensor.numpy() for key, tensor in weights.items()})
    elif form == "checkpoint":
        torch.save(
            {"epoch": 3, "state_dict": {"loss.weight": torch.ones(7)} | {f"net.{k}": v for k, v in weights.items()}},
            path,
        )
    else:
        torch.save({form.replace("plain", "") + key: tensor for key, tensor in weights.items()}, path)
    model = untrained("timm/resnet10t", 2)
    published.load_into(model, published.read_weights(path), path, head="fc")
    model.fc = trained.fc
    assert same(model, trained)


@pytest.mark.parametrize(
    ("saved", "wanted", "fault"),
    [
        ("resnet34", "resnet18", "the model has no layer1.2.conv1.weight"),
        ("resnet18", "resnet34", "it lacks layer1.2.conv1.weight"),
        ("resnet26", "resnet18", r"its layer1.0.conv1.weight is \(64, 64, 1, 1\), not \(64, 64, 3, 3\)"),
    ],
)
def test_another_networks_weights_are_refused(saved, wanted, fault):
    with pytest.raises(InputError, match=f"theirs.pth: .*{fault}"):
        published.load_into(timm.create_model(wanted), timm.create_model(saved).state_dict(), "theirs.pth", "fc")


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.parametrize("suffix", ["pth", "npz"])
def test_nothing_in_a_strangers_file_is_executed(tmp_path, suffix):
    path, trap = tmp_path / f"gift.{suffix}", Trap(tmp_path / "sprung")
    torch.save({"conv1.weight": trap}, path) if suffix == "pth" else np.savez(path, w=np.array([trap]))
    for reader in (published.read_weights, load):
        with pytest.raises(InputError, match=f"gift.{suffix}"):
            reader(path)
    assert not trap.path.exists()


def test_weights_that_cannot_be_downloaded_get_one_line(monkeypatch):
    def offline(*args, **options):
        raise ConnectionError("no route\nand a page of advice")

    monkeypatch.setattr(timm, "create_model", offline)
    with pytest.raises(
        InputError, match=r"^--model timm/resnet18: cannot get its weights \(no route\); give a copy.*$"
    ):
        published.pretrained("timm/resnet18")


def test_a_view_takes_the_centre_and_keeps_shapes(tmp_path):
    wide = np.zeros((20, 60, 3), np.uint8)
    wide[:, 15:45] = 255
    Image.fromarray(wide).save(tmp_path / "wide.png")
    assert np.min(View(size=8, resize=10).load_all(decode, [tmp_path / "wide.png"])[0]) == 255


def test_published_weights_with_no_head_fill_every_stage_before_it(monkeypatch):
    name = "timm/convnextv2_atto.fcmae"
    given = timm.create_model(name[5:]).state_dict()
    monkeypatch.setattr(timm.models._builder, "load_state_dict_from_hf", lambda *args, **options: dict(given))
    subject = Subject.of(name, None)
    (body := subject.network(2)[:-1]).load_state_dict(subject.donor(None)[1])
    assert all(torch.equal(*pair) for pair in zip(body.state_dict().values(), given.values(), strict=True))


def test_torchvisions_vit_files_load_under_their_former_keys():
    given, model = (VisionTransformer(8, 4, 1, 1, 4, 8) for _ in range(2))
    former = {
        key.replace("mlp.0", "mlp.linear_1").replace("mlp.3", "mlp.linear_2"): tensor
        for key, tensor in given.state_dict().items()
    }
    published.load_into(model, former, "vit.pth")
    assert same(model, given)
