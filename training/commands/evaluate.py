"""`python -m training evaluate`."""

import json
from argparse import Namespace

from host.analyzer import load_classifying_model
from training.data.sources import Source
from training.data.split import near_copies
from training.evaluation import evaluate
from training.plots import plot_report, require_plotting


def run(options: Namespace) -> None:
    network = load_classifying_model(options.model).classifier
    if options.plot:
        require_plotting(options.plot)
    test, training = Source.of(options).test(network)
    report = evaluate(network, test, near_copies(test.inputs, training.inputs) >= 0 if training else None)
    print(json.dumps(report.as_json()) if options.json else report.as_text())
    if options.plot:
        plot_report(report, options.plot)
