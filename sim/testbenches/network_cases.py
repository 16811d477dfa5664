"""Random networks, and runs through a core bench, shared by the network core's tests in both simulators."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ffp import frame_store
from ffp.crop import Crop, Preprocessing
from ffp.detector import Branch, Proposer
from ffp.engine import FrameProgram, Loadable, NetworkSizes, Program, compile_network
from ffp.layers import Layer, Pool, Shape, Weighted
from ffp.network import Head, Network
from ffp.scratch import ScratchSizes
from sim.testbenches.core_bench import CoreBench

SIZES, SCRATCH = NetworkSizes(table_words=7168), ScratchSizes(rows=512)  # with a ROM


class RandomNetwork:
    """Builds a network of full-range weights, with shifts and biases that keep most outputs off the clamps."""

    def __init__(self, seed: int, shape: Shape, preprocessing: Preprocessing | None = None) -> None:
        self.rng, self.preprocessing = np.random.default_rng(seed), preprocessing
        self.input_shape = self.shape = shape
        self.layers: list[Layer] = []

    def add(self, layer: Layer) -> "RandomNetwork":
        self.shape = layer.output_shape(self.shape)
        self.layers.append(layer)
        return self

    def weighted(
        self, channels: int, window: tuple[int, int] | None = None, *, shared: bool = True, **settings: Any
    ) -> "RandomNetwork":
        """Dense unless it has a `window`."""
        shape: tuple[int, ...] = (channels, *(window or self.shape[:2]), self.shape[2] // settings.get("groups", 1))
        if not shared:
            zeros = np.zeros(channels, int)
            like = Weighted(weights=np.zeros(shape, int), bias=zeros, shift=zeros, **settings)
            shape = (*like.output_shape(self.shape)[:2], *shape)
        settings.setdefault("clamp", (-128, 127))
        limit = 1 << settings.get("weight_bits", 8) - 1
        shift = round(math.log2(limit * math.sqrt(math.prod(shape[-3:]))))
        return self.add(
            Weighted(
                weights=self.rng.integers(-limit, limit, shape),
                bias=self.rng.integers(-16 << shift, 64 << shift, shape[:-3]),
                shift=shift + self.rng.integers(-1, 1, channels),
                **settings,
            )
        )

    def network(self) -> Network:
        head = Head(name="outputs", labels=tuple(map(str, range(math.prod(self.shape)))), kind="linear")
        return Network(
            input_shape=self.input_shape, layers=tuple(self.layers), heads=(head,), preprocessing=self.preprocessing
        )


def any_network(seed: int) -> tuple[RandomNetwork, tuple[int, int] | None]:
    """A small network of any kinds of layer, and the size of its slide if it has one."""
    rng = np.random.default_rng(seed)

    def sizes(count: int, low: int, high: int) -> Any:
        return tuple(rng.integers(low, high + 1, count).tolist())

    preprocessing = [None, None, Preprocessing(normalise=False), Preprocessing()][seed % 4]
    slid = seed % 8 >= 6
    height, width = sizes(2, 1, 4 if slid else 8)
    sketch = RandomNetwork(seed, (height, width, 1 if preprocessing else sizes(1, 1, 6)[0]), preprocessing)
    for remaining in reversed(range(rng.integers(1, 4))):
        height, width, depth = sketch.shape
        stride = sizes(2, 1, 3)
        if remaining and rng.random() < 0.3:
            window = (*sizes(1, 1, min(height, 3)), *sizes(1, 1, min(width, 3)))
            sketch.add(Pool(kind=rng.choice(["max", "mean"]).item(), window=window, stride=stride))
            continue
        padding = sizes(4, 0, int(rng.integers(2 if slid else 4)))
        padded = height + padding[0] + padding[2], width + padding[1] + padding[3]
        groups = int(rng.choice([count for count in range(1, depth + 1) if depth % count == 0]))
        sketch.weighted(
            groups * sizes(1, 1, 3 if groups < 3 else 1)[0],
            tuple(sizes(1, 1, min(side, 4))[0] for side in padded),
            shared=rng.random() < 0.75,
            stride=stride,
            padding=padding,
            groups=groups,
            weight_bits=int(rng.choice([2, 4, 5, 8])),
            clamp=[(-128, 127), (0, 255), (-20, 90), (3, 200)][rng.integers(4)],
        )
    return sketch, tuple(np.add(sketch.input_shape[:2], sizes(2, 0, 3)).tolist()) if slid else None


def random_proposer(seed: int, *branches: Sequence[dict[str, Any]]) -> Proposer:
    """Each layer is given by the arguments of `RandomNetwork.weighted`."""
    sketch, made = RandomNetwork(seed, (256, 128, 2)), []
    for layers in branches:
        for settings in layers:
            sketch.weighted(**settings)
        shape = sketch.shape
        *trunk, head = sketch.weighted(6, (1, 1)).layers
        made.append(Branch(layers=tuple(trunk), head=head))  # type: ignore[arg-type]
        sketch.shape, sketch.layers = shape, []
    return Proposer(tuple(made))


async def install(bench: CoreBench, program: Loadable) -> None:
    if program.sizes.streams:
        bench.store(program.address, program.image)
    else:
        await bench.write_table(np.frombuffer(program.image, "<u4"), program.entry)


async def check_frame(
    bench: CoreBench, proposer: Proposer, program: FrameProgram, grey: np.ndarray, slot: int = 3
) -> int:
    """Runs a proposer's program on a frame, compares its maps with the model's, and gives its cycles."""
    await install(bench, program)
    bench.store(frame_store.slot_address(slot), frame_store.grey_plane(grey))
    result, cycles = await bench.run(program.job(slot))
    assert len(result) == 1
    words = bench.memory[frame_store.slot_address(slot) + frame_store.MAPS_OFFSET :][: program.map_words]
    for stored, expected in zip(program.maps(words.tobytes()), proposer.run(grey), strict=True):
        np.testing.assert_array_equal(stored, expected, strict=True)
    return cycles


async def check_crop(bench: CoreBench, program: Program, grey: np.ndarray, crop: Crop, slot: int = 2) -> int:
    """Runs a loaded program on a crop, compares it with the model, and gives its cycles."""
    network = program.network
    if program.sizes.crops:
        content, job = frame_store.grey_plane(grey), program.job(slot, grey.shape, crop)
    else:
        content, job = crop.sample(grey).tobytes(), program.pixels_job(slot)
    bench.store(frame_store.slot_address(slot), content)
    result, cycles = await bench.run(job)
    image = (network.preprocessing or Preprocessing()).prepare(crop.sample(grey))
    expected = network.slide(image) if program.slide else network.run(image[None])[0]
    np.testing.assert_array_equal(program.outputs(result), expected, strict=True)
    return cycles


async def check_vector(bench: CoreBench, program: Program, vector: np.ndarray, slot: int = 5) -> int:
    """Runs a loaded program on a raw vector, compares it with the model, and gives its cycles."""
    bench.store(frame_store.slot_address(slot), frame_store.grey_plane(program.vector_frame(vector)))
    result, cycles = await bench.run(program.vector_job(slot))
    np.testing.assert_array_equal(program.outputs(result), program.network.run(vector[None])[0], strict=True)
    return cycles


async def check(bench: CoreBench, program: Program, seed: int = 0) -> int:
    """Checks a loaded program on a random input."""
    rng = np.random.default_rng(seed)
    if not program.network.preprocessing:
        return await check_vector(bench, program, rng.integers(-128, 128, program.network.input_shape))
    height, width = program.crop_size
    grey = rng.integers(256, size=(2 * height + 3, 2 * width + 1), dtype=np.uint8)
    return await check_crop(bench, program, grey, program.crop((-1.5, 2.25, 1.9 * width, 2.1 * height), roll=0.2))


def rom_program() -> Program:
    """A little of everything that a face network has."""
    sketch = RandomNetwork(1, (14, 14, 1), Preprocessing())
    sketch.weighted(4, (4, 4), stride=(2, 2), padding=(1, 1, 1, 1), clamp=(0, 255))
    sketch.weighted(4, (3, 3), padding=(1, 1, 1, 1), groups=4).weighted(5, (1, 1), weight_bits=4)
    sketch.add(Pool(kind="max", window=(2, 2), stride=(2, 2))).add(Pool(kind="mean", window=(3, 2), stride=(1, 1)))
    return compile_network(sketch.weighted(7).network(), SIZES, SCRATCH)
