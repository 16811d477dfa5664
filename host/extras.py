"""Optional dependencies."""

import importlib.util

from ffp.errors import FfpError

_MODULES = {"identity": ("scipy",), "speech": ("scipy", "soundfile", "soxr"), "baselines": ("scipy",)}


def require_extra(extra: str) -> None:
    missing = [module for module in _MODULES[extra] if importlib.util.find_spec(module) is None]
    if missing:
        raise FfpError(f"this command needs {' and '.join(missing)}: pip install 'ffp-vision[{extra}]'")
