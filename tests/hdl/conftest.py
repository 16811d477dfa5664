import subprocess

import pytest


@pytest.fixture
def lint():
    """Gives Verilator's complaints about a file, with its default settings. `make test` installs it."""

    def lint(path):
        command = ["verilator", "--lint-only", path.name]
        finished = subprocess.run(command, cwd=path.parent, capture_output=True, text=True, check=False)
        return finished.stderr or ("failed" if finished.returncode else "")

    return lint
