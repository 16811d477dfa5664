"""Random pictures and tables, and a search through a core bench, shared by the skin tests in both simulators."""

import cv2
import numpy as np

from ffp import frame_store
from ffp.skin import SizedSearch, SkinMap, SkinModel
from ffp.skin.job import colour_plane, read_answer, search_job
from ffp.skin.models import TABLE_BYTES
from sim.testbenches.core_bench import CoreBench


def random_model(rng: np.random.Generator) -> SkinModel:
    return SkinModel(rng.bytes(TABLE_BYTES))


def painted(rng: np.random.Generator, model: SkinModel, skin: np.ndarray) -> np.ndarray:
    """A picture of colours from the whole cube, which `model` takes for skin exactly where `skin` is set."""
    colours = rng.integers(256, size=(4096, 3), dtype=np.uint8)
    accepted = model.classify(colours)
    choices = [rng.choice(colours[which], skin.shape) for which in (accepted, ~accepted)]
    return np.where(skin[..., None], *choices)


def blobs(rng: np.random.Generator, width: int, height: int, size: float) -> np.ndarray:
    return cv2.GaussianBlur(rng.normal(size=(height, width)), (0, 0), size) > 0


def contents(found: SkinMap) -> tuple[list[list[int]], list[tuple[int, int, int, int]]]:
    return found.cells.tolist(), found.regions


async def search_on_core(bench: CoreBench, rgb: np.ndarray, search: SizedSearch, model: SkinModel) -> SkinMap:
    slot = frame_store.SLOTS - 2
    await bench.write_table(np.frombuffer(model.table, "<u4"))
    bench.store(frame_store.slot_address(slot) + frame_store.COLOUR_OFFSET, colour_plane(rgb))
    answer, _ = await bench.run(search_job(search, rgb, slot), limit=200_000)
    return read_answer(answer, search, rgb)
