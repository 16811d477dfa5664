"""`python -m training train`."""

import logging
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from ffp.errors import FfpError
from ffp.model_file import CLASSES, CLASSIFIER, CLASSIFIER_KIND, Model, save_model
from ffp.network import Head
from host.analyzer import load_classifying_model
from training.budget import Budget
from training.commands.long_run import checkpoint_beside_result, identity_of, open_session
from training.data.sources import Source, data_names
from training.data.split import people_of, split
from training.evaluation import evaluate
from training.heads import with_class_names, with_heads
from training.pipeline import require_pytorch, train, with_own_answers
from training.presets import PRESETS, Preset
from training.session import Session

_UNUSED = {"gradient": "generations", "genetic": "epochs"}  # the option that each method has no use for

log = logging.getLogger(__name__)


def run(options: Namespace) -> None:
    preset = _preset(options)
    if preset.method != "genetic":
        require_pytorch("--preset pyramid")
    checkpoint = checkpoint_beside_result(options, CLASSIFIER_KIND)
    budget = Budget.of_board(options.board) if options.board else None
    original = load_classifying_model(options.init) if options.init else None
    initial = original.classifier if original else None

    reader = initial or preset.architecture([Head(name=CLASSES, labels=("any",))])  # its input size is all that counts
    dataset = Source.of(options).training(reader)
    if len(dataset.class_names) < 2:
        raise FfpError(
            f"{options.data}: training needs at least two class folders, not only {dataset.class_names[0]!r}; "
            "if the classes are inside that one, name it with --data"
        )
    if initial:
        dataset = with_own_answers(dataset, initial)
    start = with_heads(initial, dataset.heads) if initial else preset.architecture(dataset.heads)
    if budget:
        budget.compile(start)
    people = people_of(dataset, options.person) if options.person else None
    training, held_out = split(dataset, preset.hold_out, Session(seed=options.seed).rng("hold-out"), people)

    with open_session(options, checkpoint, *identity_of(start, training)) as session:
        if initial:  # only now, since a checkpoint knows its run by the network as it was before
            start = with_heads(with_class_names(initial, dataset.class_names), dataset.heads)
        network, is_evolved = train(start, initial is not None, training, held_out, preset, session)
        notes = _settings_used(options, preset) | {"examples": len(training)}
        if preset.method != "gradient":
            notes["evolution"] = "kept" if is_evolved else "discarded"
        if original:
            notes["fine_tuned_from"] = {"model": Path(options.init).name, "notes": dict(original.notes)}
        if (held_out.labels >= 0).any():
            notes["held_out"] = evaluate(network, held_out).summary()
            log.info("Held out: %s", notes["held_out"])
        save_model(Model({CLASSIFIER: network}, notes), options.out)
    print(f"Wrote {options.out}")
    if budget:
        program = budget.compile(network)
        print(f"On {budget.board}: {program.cycles:,} cycles an image, {program.words.nbytes:,} bytes")


def _settings_used(options: Namespace, preset: Preset) -> dict[str, Any]:
    given = ("epochs", "generations", "minutes", "person", "detect")
    return {
        "preset": options.preset,
        "method": preset.method,
        "data": data_names(options.data, options.labels),
        "seed": options.seed,
        "hold_out": preset.hold_out,
        **{name: value for name in given if name != _UNUSED.get(preset.method) and (value := getattr(options, name))},
    }


def _preset(options: Namespace) -> Preset:
    preset = PRESETS[options.preset]
    if options.method:
        preset = replace(preset, method=options.method)
    if (unused := _UNUSED.get(preset.method)) and getattr(options, unused):
        log.warning("--%s has no effect, since the method is %s", unused, preset.method)
    if options.hold_out is not None:
        preset = replace(preset, hold_out=options.hold_out)
    if options.epochs:
        preset = replace(
            preset,
            seeding=replace(preset.seeding, epochs=options.epochs, min_steps=1),
            tuning=replace(preset.tuning, epochs=options.epochs, min_steps=1),
            rounding=replace(preset.rounding, epochs=min(preset.rounding.epochs, options.epochs), min_steps=1),
        )
    if options.generations:
        preset = replace(
            preset,
            refinement=replace(preset.refinement, generations=options.generations),
            evolution=replace(preset.evolution, generations=options.generations),
        )
    return preset
