"""A pytest plugin for the run inside a copy of the tree. It writes down what ran, what failed and whose code it was."""

import json
import sys
import traceback
from pathlib import Path

# An assertion, or a bench's word that a job hung, or that the design broke the rules of its ports or of the I2C bus.
VERDICTS = ("AssertionError", "CoreError", "I2cError", "NoAcknowledge")
PACKAGES = ("ffp", "boards", "hdl", "sim", "host")

ran, failures = [], []


def is_verdict(call):
    """Whether a test judged the design, and did not merely fail to import or elaborate it."""
    files = [Path(frame.filename) for frame in traceback.extract_tb(call.excinfo.tb)]
    in_design = any(file.is_relative_to(Path.cwd() / "hdl") for file in files) or "amaranth" in files[-1].parts
    return call.when == "call" and call.excinfo.typename in VERDICTS and not in_design


def pytest_runtest_logreport(report):
    if report.when == "call" and not report.skipped:
        ran.append(report.nodeid)


def pytest_exception_interact(node, call):
    failures.append({"test": node.nodeid, "on_behaviour": is_verdict(call)})


def pytest_sessionfinish():
    ours = [module for name, module in sys.modules.items() if name.partition(".")[0] in PACKAGES]
    imported = [module.__file__ for module in ours if getattr(module, "__file__", None)]
    record = {"ran": ran, "failures": failures, "imported": imported}
    Path("witness.json").write_text(json.dumps(record), encoding="utf-8")
