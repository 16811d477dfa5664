"""`python -m training search`."""

import json
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

from ffp.errors import FfpError
from ffp.model_file import CLASSIFIER, CLASSIFIER_KIND, Model, save_model
from ffp.outputs import json_kind, require_output_file, require_output_folder, write_result
from host.analyzer import load_classifying_model
from training.budget import Budget
from training.commands.long_run import identity_of, open_session, require_fresh_start
from training.data.sources import Source, data_names
from training.evaluation import class_numbers, evaluate, unknown_classes
from training.genetic.pareto import search, weight_bytes
from training.plots import PLOT_KIND, can_plot, plot_front
from training.session import Session

FRONT_VERSION = 1
FRONT_KIND = json_kind("the table of a search", "version", "board", "front")
GENERATIONS = 20
EXAMPLES = 2000  # to search on, and as many others to score the result on
_FEWEST_EXAMPLES = 8  # with fewer, the channels have no covariance to be ranked by


def run(options: Namespace) -> None:
    model, budget = load_classifying_model(options.model), Budget.of_board(options.board)
    require_output_folder(options.out)
    checkpoint, table = options.out / "search.checkpoint", options.out / "front.json"
    require_output_file(table, FRONT_KIND)
    require_output_file(options.out / "front.png", PLOT_KIND)
    for path in options.out.glob("front-[0-9][0-9]*.ffp"):
        require_output_file(path, CLASSIFIER_KIND)
    if table.exists():
        raise FfpError(f"{options.out} holds the result of another search; name another folder")
    require_fresh_start(checkpoint, options.resume)
    dataset = Source.of(options).training(model.classifier)
    unknown_classes(dataset, model.class_names)
    known = np.flatnonzero(class_numbers(dataset, model.class_names) >= 0)
    rows = Session(seed=options.seed).rng("search examples").permutation(known)
    if len(rows) < _FEWEST_EXAMPLES:
        raise FfpError(f"{options.data}: the search needs at least {_FEWEST_EXAMPLES} examples with a clear class")
    searched, scored = (dataset[half] for half in np.array_split(rows[: 2 * EXAMPLES], 2))

    with open_session(options, checkpoint, *identity_of(model.classifier, searched)) as session:
        generations, limit = options.generations or GENERATIONS, options.max_weight_bytes
        front = search(model.classifier, searched, budget, generations, session, limit)
        settings = {"board": budget.board, "max_weight_bytes": limit, "generations": generations, "seed": options.seed}
        settings |= {"minutes": options.minutes, "model": Path(options.model).name, "data": data_names(options.data)}
        members: list[dict[str, Any]] = []
        print(f"{'model':12}  {'accuracy':>8}  {'cycles':>9}  {'bytes':>7}  {'of weights':>10}")
        for number, network in enumerate(front, 1):
            program = budget.compile(network)
            member: dict[str, Any] = {"file": f"front-{number:02}.ffp", "accuracy": evaluate(network, scored).accuracy}
            member |= {"cycles": program.cycles, "bytes": program.words.nbytes, "weight_bytes": weight_bytes(program)}
            members.append(member)
            notes = {"search": member | settings, "shrunk_from": dict(model.notes)}
            save_model(Model({**model.networks, CLASSIFIER: network}, notes), options.out / member["file"])
            print("{file:12}  {accuracy:8.1%}  {cycles:9,}  {bytes:7,}  {weight_bytes:10,}".format(**member))
        if can_plot():
            plot_front(members, options.out / "front.png")
        write_result(table, FRONT_KIND, json.dumps({"version": FRONT_VERSION, "board": budget.board, "front": members}))
