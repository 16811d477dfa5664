"""`python -m training history`."""

from argparse import Namespace

from training.genetic.history import load_histories
from training.plots import plot_histories, require_plotting


def run(options: Namespace) -> None:
    histories = load_histories(options.history)
    if options.plot:
        require_plotting(options.plot)
    for stage, curves in histories.items():
        for objective, curve in curves.items():
            if generations := curve["generation"]:
                ends = (f"{curve['mean'][end]:.6g} in generation {generations[end]:,.0f}" for end in (0, -1))
                print(f"{stage}: mean {objective} {', then '.join(ends)}")
    if options.plot:
        plot_histories(histories, options.plot)
