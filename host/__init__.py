"""Devices, the pipeline and the `ffp` command."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from host.analyzer import Analyzer
    from host.camera.stream import Camera
    from host.sensor.sensor import Sensor

__all__ = ["Analyzer", "Camera", "Sensor"]

_MODULES = {"Analyzer": "host.analyzer", "Camera": "host.camera.stream", "Sensor": "host.sensor.sensor"}


def __getattr__(name: str) -> Any:
    # Importing the pipeline takes most of a second, which `ffp --help` must not wait for.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULES[name]), name)
