"""Skin detection in integers: colour models as lookup tables, and the sized search."""

from ffp.skin.models import DEFAULT_SKIN_MODEL, SKIN_MODELS, HslThresholds, SkinModel, skin_model
from ffp.skin.search import Region, SizedSearch, SkinMap

__all__ = [
    "DEFAULT_SKIN_MODEL",
    "SKIN_MODELS",
    "HslThresholds",
    "Region",
    "SizedSearch",
    "SkinMap",
    "SkinModel",
    "skin_model",
]
