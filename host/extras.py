"""Optional dependencies."""

import importlib.util
import os
import shlex
import subprocess
import sys
from importlib import metadata
from pathlib import Path

from ffp.errors import FfpError

_MODULES = {
    "identity": ("scipy",),
    "baselines": ("scipy",),
    "speech": ("scipy", "soxr"),
    "train": ("matplotlib", "torch"),
    "teacher": ("torch", "transformers"),
    "onnx": ("onnx", "onnxruntime", "scipy"),
    "cluster": ("distributed",),
}


def install_command(extra: str) -> str:
    """What adds the extra to the very Python that is running, quoted for this system's shell.

    The project is on no package index, so its name serves only where pip finds it installed and offering that extra.
    Otherwise the code runs from a checkout, which is named instead.
    """
    found = metadata.distributions(name="ffp-vision")
    # A checkout's own egg-info folder describes no installation.
    installed = [one for one in found if one.read_text("INSTALLER")]
    if installed and extra in installed[0].metadata.get_all("Provides-Extra", []):
        project = [f"ffp-vision[{extra}]"]
    else:
        project = ["-e", f"{Path(__file__).parent.parent}[{extra}]"]
    command = [sys.executable, "-m", "pip", "install", *project]
    return subprocess.list2cmdline(command) if os.name == "nt" else shlex.join(command)


def require_extra(extra: str) -> None:
    missing = [module for module in _MODULES[extra] if importlib.util.find_spec(module) is None]
    if missing:
        raise FfpError(f"this command needs {' and '.join(missing)}: {install_command(extra)}")
