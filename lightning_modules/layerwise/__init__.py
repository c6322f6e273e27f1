"""The treatments of Yosinski et al. 2014, as LightningModules."""

from lightning_modules.layerwise.lockstep import Lockstep
from lightning_modules.layerwise.transfer import LayerTransfer
from lightning_modules.layerwise.treatments import AnB, AnBPlus, BaseA, BaseB, BnB, BnBPlus, RandomWeights

__all__ = ["AnB", "AnBPlus", "BaseA", "BaseB", "BnB", "BnBPlus", "LayerTransfer", "Lockstep", "RandomWeights"]
