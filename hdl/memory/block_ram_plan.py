"""Shares a board's block RAM out among the frame store's areas, by what the shipped detector needs."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ffp import frame_store
from ffp.camera import CameraSizes
from ffp.detector import Detector
from ffp.detector.file import load_detector
from ffp.engine import compile_network, compile_proposer
from ffp.engine.formats import ENTRY_STEP_BITS
from ffp.errors import FfpError, require_power_of_two
from ffp.frame_memory import BLOCK_WORDS, HOST_WORDS, SETTINGS_WORDS, WINDOW, FrameStore
from ffp.haar.cascade import Cascade
from ffp.haar.program import cascade_image
from ffp.haar.xml import load_cascade
from ffp.model_file import Model
from ffp.scratch import ScratchSizes
from ffp.sensor import plan

_LEAST_WORK = 32 * BLOCK_WORDS  # for Gabor patches, face parts and a small colour picture
_PLAN_WORDS = 4 * BLOCK_WORDS  # 256 strips
_COLOUR_SHARE = 0.7  # of the work area; the rest suits a grid of probes that are 4 pixels apart
_MOST_PROGRAM_WORDS = FrameStore.program_words // 2


def _rounded_up(words: int, step: int = BLOCK_WORDS) -> int:
    return -(-words // step) * step


def store_for_crops(slot_words: int, cores: Mapping[str, Any]) -> FrameStore:
    """Eight equal parts: six slots, the spare one, and the host's own words."""
    require_power_of_two("slot_words", slot_words, HOST_WORDS, 1 << 16)
    if list(cores) != ["network"] or cores["network"].crops:
        raise FfpError(
            "with no SDRAM, the only core can be the network's, on crops that the host makes: in the board file, "
            'set cores=("network",) and sizes={"network": {"crops": 0}}, or give frame_words in place of slot_words'
        )
    return FrameStore.in_block_ram(
        slots=frame_store.SPARE_SLOT, frame_words=slot_words, colour_words=slot_words, program_words=slot_words
    )


def least_store(
    cores: Mapping[str, Any],
    scratch: ScratchSizes,
    slots: int,
    model: Model,
    cascade: Cascade | None,
    detector: Detector | None = None,
    *,
    for_sensor: bool = False,
) -> FrameStore:
    """Room for `slots` frames of the camera's size, and for what `cores` need to find and classify their faces."""
    frame, images = cores.get("camera") or CameraSizes(), []
    store = FrameStore.in_block_ram(slots=slots, frame_words=_rounded_up(frame.words), colour_words=_LEAST_WORK)
    if (network := cores.get("network")) and network.streams:
        images.append(compile_network(model.classifier, network, scratch).image)
    if network and network.detects:
        detector, shape = detector or load_detector("neural"), (frame.height, frame.width)
        shapes = [shape, shape[::-1]] if for_sensor else [shape]  # which has the proposer for one of them at a time
        proposers = [compile_proposer(detector.proposer, shape, network, scratch) for shape in shapes]
        images += [
            max((it.image for it in proposers), key=len),
            compile_network(detector.check, network, scratch).image,
        ]
        images += [bytes(2 * plan.WORDS)] * for_sensor
        maps = max(it.map_words for it in proposers) + SETTINGS_WORDS
        segments = max(it.segment_words for it in proposers)
        store = replace(store, map_words=_rounded_up(maps), segment_words=_rounded_up(segments))
    if "haar" in cores:
        cascade_words = _rounded_up(len(cascade_image(cascade or load_cascade())) // 2)
        store = replace(store, cascade_words=cascade_words, plan_words=_PLAN_WORDS)
    programs = sum(_rounded_up(len(image) // 2, 1 << ENTRY_STEP_BITS) for image in images) + HOST_WORDS
    return replace(store, program_words=_rounded_up(programs))


def grown_store(least: FrameStore, words: int, *, has_skin: bool) -> FrameStore:
    """Of the words beyond `least`, a skin core gets what a frame's colour needs, and other networks get the rest."""
    store, words = least, words // BLOCK_WORDS * BLOCK_WORDS
    if has_skin:
        wanted = _rounded_up(round(2 * least.frame_words / _COLOUR_SHARE))
        work = min(max(wanted, least.work_words), least.work_words + words - least.words, WINDOW)
        colour = _rounded_up(round(work * _COLOUR_SHARE))
        store = replace(store, colour_words=colour, workspace_words=work - colour)
    return replace(store, program_words=min(store.program_words + words - store.words, _MOST_PROGRAM_WORDS))
