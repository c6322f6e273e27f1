"""What a worker does with a deep method's run: build, restore, `Trainer.fit`, store."""

from lightning_modules.trainer import bare_trainer
from study.adaptation.deep_runs import DeepRun
from study.datasets.pairs import PairData
from study.fitting import Keeper, one_at_a_time
from study.hardware import claim_device
from study.store import Result, Store


def train(run: DeepRun, store: Store) -> None:
    """Take the run from its checkpoint to its model. If the lease is revoked, checkpoint it and return."""
    with one_at_a_time:
        device, domains = claim_device(), run.domains
        if store.is_complete(run) or not store.is_leased():
            return
        method = run.untrained().build(domains.view.shape)
        if run.donor:
            method.backbone.load_state_dict(store.load(run.donor, "weights"))
        lane = method.lane
        keeper = Keeper([run], [lane], store)
        data = PairData(method, domains.sources, domains.target, domains.view, domains.examples)
        bare_trainer(device.type, run.precision, keeper).fit(method, datamodule=data)
        if lane.finished:
            if not lane.diverged:
                store.save(run, "weights", method.state_dict())
            [seconds] = keeper.seconds()
            store.finish(run, Result(train_loss=None if lane.diverged else lane.final_loss, seconds=seconds))
