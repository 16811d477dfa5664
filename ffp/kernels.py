"""Loops that numba compiles."""

import pickle
from collections.abc import Callable
from typing import Any

import numba
import platformdirs
from numba.core.caching import FunctionCache

_CACHE = platformdirs.user_cache_path("ffp-vision", appauthor=False) / "kernels"


class _SelfMendingCache(FunctionCache):
    """A power cut or a full disk can leave a cache file empty or short, on which numba would fail at every run."""

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except (EOFError, pickle.UnpicklingError):
            self.flush()
            return None


def kernel(function: Callable[..., Any]) -> Any:
    """Releases the interpreter's lock. Its machine code goes in the user's cache folder, not beside the source."""
    config: Any = numba.config
    chosen = config.CACHE_DIR  # read when a function is decorated, so other programs' functions keep their place
    config.CACHE_DIR = chosen or str(_CACHE)
    try:
        compiled: Any = numba.njit(nogil=True)(function)
        compiled._cache = _SelfMendingCache(function)  # what cache=True does, with numba's own class
        return compiled
    finally:
        config.CACHE_DIR = chosen
