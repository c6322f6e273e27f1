"""Every transfer method by name: ours, then those of other packages. Listing them does not import torch."""

from importlib.metadata import EntryPoint, entry_points
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lightning_modules.method import Method

GROUP = "transferability.methods"

OURS = {
    "source-only": "yardsticks:SourceOnly",
    "target-only": "yardsticks:TargetOnly",
    "tradaboost": "instance.tradaboost:TrAdaBoost",
    "tradaboost-net": "instance.tradaboost_net:TrAdaBoostNet",
    "tca": "mapping.tca:TCA",
    "sa": "geometric.alignment:SubspaceAlignment",
    "sgf": "geometric.flow:SGF",
    "gfk": "geometric.flow:GFK",
    "ot-exact": "mapping.transport:ExactTransport",
    "ot-sinkhorn": "mapping.transport:SinkhornTransport",
    "ot-lpl1": "mapping.transport:LpL1Transport",
    "ot-group-lasso": "mapping.transport:GroupLassoTransport",
    "ssftl": "source_free.ssftl:SSFTL",
    "source-only-net": "deep:SourceOnlyNet",
    "ddc": "mapping.ddc:DDC",
    "dan": "mapping.dan:DAN",
    "jan": "mapping.jan:JAN",
    "dann": "adversarial.dann:DANN",
    "adda": "adversarial.adda:ADDA",
    "adversarial-mapping": "adversarial.mapping:AdversarialMapping",
    "deepjdot": "mapping.deepjdot:DeepJDOT",
    "tpn": "prototypical.tpn:TPN",
}


def method_names() -> list[str]:
    return list(dict.fromkeys([*OURS, *sorted(entry_points(group=GROUP).names)]))


def method_class(name: str) -> type[Method]:
    if name in OURS:
        return EntryPoint(name, f"lightning_modules.{OURS[name]}", GROUP).load()
    return entry_points(group=GROUP)[name].load()
