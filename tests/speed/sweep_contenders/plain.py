"""From Lightning's fine-tuning guide: ImageFolder, BaseFinetuning, float32, one run after another."""

import timm
import torch
from pytorch_lightning.callbacks import BaseFinetuning
from torch.utils.data import Subset
from torchvision import transforms as T
from torchvision.datasets import ImageFolder

from tests.speed.harness import answer, seconds_since_start, timed
from tests.speed.study_contenders import plain
from tests.speed.sweep_contenders import shared

STAGES = [("conv1", "bn1"), ("layer1",), ("layer2",), ("layer3",), ("layer4",)]


class Classifier(plain.Classifier):
    def __init__(self, network, solver, copied):
        super().__init__(network, solver)
        self.copied = copied

    def configure_optimizers(self):
        solver = self.solver
        groups = [
            {"params": [p], "lr": solver.rate_of_copy(p) if name in self.copied else fresh}
            for name, part in self.network.named_children()
            for fresh in [solver.rate * (solver.head_rate if name == "fc" else 1)]
            for p in part.parameters()
            if p.requires_grad
        ]
        optimizer = torch.optim.AdamW(groups, weight_decay=solver.weight_decay)
        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, solver.rate_factor)
        return [optimizer], [{"scheduler": schedule, "interval": "step"}]


class Freeze(BaseFinetuning):
    def freeze_before_training(self, module):
        self.freeze([getattr(module.network, name) for name in module.copied], train_bn=False)

    def finetune_function(self, *_):
        """Nothing is ever unfrozen."""


def images(sweep, part, crop):
    view = sweep.subject.view
    resize = T.Resize(view.resize, T.InterpolationMode(view.interpolation))
    steps = [resize, T.CenterCrop(view.resize), crop(view.size), T.ToTensor(), T.Normalize(view.mean, view.std)]
    return Subset(ImageFolder(sweep.folder.root, T.Compose(steps)), sweep.parts[part].indices.tolist())


def main():
    figures = {"import_seconds": seconds_since_start()}
    with timed(figures, "prepare_seconds"):
        sweep = shared.sweep()
        recipe, classes = sweep.runs[0].recipe, len(sweep.target.classes)
        train, val = images(sweep, "train", T.RandomCrop), images(sweep, "val", T.CenterCrop)
        donor = timm.create_model("resnet18", pretrained=True, num_classes=classes)
        workers = figures["num_workers"] = plain.best_workers(train, recipe, timm.create_model("resnet18"), batches=1)
    with timed(figures, "seconds"):
        loaders, scores = (plain.loader(train, recipe, workers, True), plain.loader(val, recipe, workers, False)), []
        for run in sweep.runs:
            network = timm.create_model("resnet18", num_classes=classes, zero_init_last=False)
            copied = [name for stage in STAGES[: run.n] for name in stage]
            for name in copied:
                getattr(network, name).load_state_dict(getattr(donor, name).state_dict())
            callbacks = [Freeze()] if run.depth else []
            scores.append(plain.fit_and_score(Classifier(network, recipe.solver, copied), *loaders, callbacks))
    answer(figures | {"mean_top1": sum(scores) / len(scores)})


if __name__ == "__main__":
    main()
