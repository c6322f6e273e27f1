"""Small fake data sets in the layouts of the real ones. Each class has its own colour, so labels can be checked."""

import shutil
import tarfile
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.io import savemat

NATURAL = ("n01443537", "n01629819", "n01641577", "n01644900")  # goldfish, salamander, bullfrog, tailed frog
MAN_MADE = ("n02666196", "n02669723", "n02699494", "n02730930")  # abacus, academic gown, altar, apron
WNIDS = NATURAL + MAN_MADE
VAL_LAYOUTS = ("devkit", "kaggle", "folders")
ALL_LAYOUTS = (*VAL_LAYOUTS, "devkit-archive", "kaggle-nested")


def colour(wnid):
    """A corner of the colour cube, pulled in a little, for each of WNIDS."""
    return np.array([200 if WNIDS.index(wnid) >> bit & 1 else 50 for bit in range(3)])


def write_image(path, wnid, seed, size=(64, 64)):
    """A JPEG of the class's colour, with noise drawn from `seed`."""
    noise = np.random.default_rng([WNIDS.index(wnid), seed]).integers(-30, 31, (size[1], size[0], 3))
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray((colour(wnid) + noise).astype(np.uint8)).save(path, "JPEG")


def tiny_imagenet(folder, classes=WNIDS, train=6, val=2):
    """Write Tiny ImageNet as it unzips, with `train` and `val` images a class. Returns the folder to give as data."""
    root = Path(folder) / "tiny-imagenet-200"
    for wnid in classes:
        for i in range(train):
            write_image(root / f"train/{wnid}/images/{wnid}_{i}.JPEG", wnid, i)
        (root / f"train/{wnid}/{wnid}_boxes.txt").write_text(f"{wnid}_0.JPEG\t0\t0\t63\t63\n")
    truth = {f"val_{i}.JPEG": wnid for i, wnid in enumerate(_interleaved(classes, val))}
    for i, (name, wnid) in enumerate(truth.items()):
        write_image(root / "val/images" / name, wnid, train + i)
    (root / "val/val_annotations.txt").write_text("".join(f"{n}\t{w}\t0\t0\t63\t63\n" for n, w in truth.items()))
    (root / "wnids.txt").write_text("\n".join(reversed(classes)) + "\n")
    return root


def ilsvrc(folder, layout="folders", classes=WNIDS, train=4, val=2):
    """Write ILSVRC-2012 in one of ALL_LAYOUTS, all with the same images. Returns the folder to give as data."""
    top = Path(folder) / "imagenet"
    root = top / "ILSVRC/Data/CLS-LOC" if layout == "kaggle-nested" else top
    for wnid in classes:
        for i in range(train):
            write_image(root / f"train/{wnid}/{wnid}_{i}.JPEG", wnid, i, size=(80 + 8 * (i % 4), 60))
    truth = {f"ILSVRC2012_val_{i:08d}": wnid for i, wnid in enumerate(_interleaved(classes, val), start=1)}
    for i, (name, wnid) in enumerate(truth.items()):
        place = root / "val" / (wnid if layout == "folders" else "")
        write_image(place / f"{name}.JPEG", wnid, train + i, size=(60, 80))
    if layout.startswith("kaggle"):
        rows = [f"{name},{wnid} 1 2 30 40 {wnid} 5 6 50 60 \n" for name, wnid in reversed(truth.items())]
        (top / "LOC_val_solution.csv").write_text("ImageId,PredictionString\n" + "".join(rows))
    elif layout == "devkit":
        _write_devkit(top, classes, truth.values())
    elif layout == "devkit-archive":
        devkit = _write_devkit(Path(folder) / "scratch", classes, truth.values())
        with tarfile.open(top / f"{devkit.name}.tar.gz", "w:gz") as tar:
            tar.add(devkit, devkit.name)
    return top


def pack(folder, kind):
    """An archive of `folder`, beside it. `kind` is a format of `shutil.make_archive`."""
    return Path(shutil.make_archive(str(folder), kind, folder.parent, folder.name))


def _interleaved(classes, count):
    return list(reversed(classes)) * count


def _write_devkit(folder, classes, truth):
    """As in the real devkit, class numbers start at 1, are not in wnid order, and go on to the inner synsets."""
    numbered = [*classes[1:], classes[0], "n00001740"]
    fields = [("ILSVRC2012_ID", object), ("WNID", object), ("words", object), ("num_children", object)]
    synsets = np.array([(i + 1.0, wnid, "words", i // len(classes)) for i, wnid in enumerate(numbered)], fields)
    data = folder / "ILSVRC2012_devkit_t12/data"
    data.mkdir(parents=True)
    savemat(data / "meta.mat", {"synsets": synsets[:, None]})
    (data / "ILSVRC2012_validation_ground_truth.txt").write_text("".join(f"{numbered.index(w) + 1}\n" for w in truth))
    return data.parent


def class_folders(folder, classes="abc", count=10, first=0):
    """A user's folder of 16x16 PNGs, numbered from `first`. A class's colour goes by its place in `classes`."""
    for wnid, name in zip(WNIDS, classes, strict=False):
        (Path(folder) / name).mkdir(parents=True, exist_ok=True)
        for number in range(first, first + count):
            noise = np.random.default_rng([WNIDS.index(wnid), number]).integers(-30, 31, (16, 16, 3))
            Image.fromarray((colour(wnid) + noise).astype(np.uint8)).save(Path(folder) / name / f"{number}.png")
    return Path(folder)
