"""Devices, the pipeline and the `ffp` command."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from host.analyzer import Analyzer

__all__ = ["Analyzer"]


def __getattr__(name: str) -> Any:
    # Importing the pipeline takes most of a second, which `ffp --help` must not wait for.
    if name == "Analyzer":
        from host.analyzer import Analyzer

        return Analyzer
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
