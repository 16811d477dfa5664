"""A compiled network: what to load, what to ask for, and how to read the answer."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ffp import frame_store
from ffp.crop import FRACTION_BITS, Box, Crop
from ffp.engine import timing
from ffp.engine.formats import JOB, MOVE_BITS, POSITION_BITS, RESULT_BITS
from ffp.engine.inputs import VECTOR_FRAME_WIDTH, vector_frame_height
from ffp.engine.instruction import Instruction
from ffp.engine.layout import Layout, Pairing
from ffp.engine.loadable import Loadable
from ffp.engine.stream import RingLevel, Stream
from ffp.errors import FfpError, require_range
from ffp.network import Network


@dataclass(frozen=True, kw_only=True, eq=False)
class Program(Loadable):
    network: Network
    words: np.ndarray  # as the core reads them: from address `entry` of its table, or from its ring buffer
    instructions: tuple[Instruction, ...]
    slide: tuple[int, int] | None
    input_layout: Layout
    output_layout: Layout

    def __post_init__(self) -> None:
        if self.result_bytes > 1 << RESULT_BITS:
            raise FfpError(f"the network gives {self.result_bytes:,} bytes, but a job can send {1 << RESULT_BITS:,}")
        self.require_fit(self.cycles_at(taps=4))

    @cached_property
    def stream(self) -> Stream:
        return Stream([self.words.tobytes()])

    @cached_property
    def image(self) -> bytes:
        return self.stream.image(self.address) if self.sizes.streams else self.words.tobytes()

    def profile(self, taps: int = 2) -> dict[str, int]:
        """The cycles of each part of a job, if the SDRAM never stalls and each result byte is taken at once.

        They are exact, but for a streaming core's estimated time `waiting` for its program.
        """
        taps = taps if self.network.preprocessing and self.sizes.crops else 1
        cycles = {each.name: each.cycles(self.sizes, self.scratch, taps) for each in self.instructions}
        if self.sizes.streams:
            ring = RingLevel(self.sizes, self.scratch)
            cycles["waiting"] = sum(ring.wait(each, cycles[each.name]) for each in self.instructions)
        return cycles | {"result": timing.result(self.result_bytes, self.scratch)}

    def cycles_at(self, taps: int) -> int:
        return sum(self.profile(taps).values())

    @property
    def cycles(self) -> int:
        """Of a job with two taps each way, which is what a box up to four times the input's size gets."""
        return self.cycles_at(taps=2)

    @property
    def crop_size(self) -> tuple[int, int]:
        """The height and width of the crop that a job must name."""
        return self.slide or self.network.input_shape[:2]

    @property
    def input_bytes(self) -> int:
        """Of a cropped picture, or of a vector's frame."""
        return math.prod(self.crop_size) if self.network.preprocessing else 2 * self.instructions[0].region_words

    def crop(self, box: Box, roll: float = 0.0) -> Crop:
        """The crop of the right size that covers `box` itself; apply `Preprocessing.region_of` first."""
        return Crop.of_box(box, self.crop_size[1], self.crop_size[0], roll)

    def job(self, slot: int, frame_shape: tuple[int, ...], crop: Crop) -> bytes:
        """The job that runs, or slides, the network on a crop of the (height, width) frame in `slot`."""
        if not self.network.preprocessing:
            raise FfpError("this network takes a raw vector, not a crop")
        if (crop.height, crop.width) != self.crop_size:
            raise FfpError(f"the crop's height and width must be {self.crop_size}, not {crop.height, crop.width}")
        if not self.sizes.crops:
            raise FfpError("this build has no cropper: send it the crop's pixels")
        return self._job(slot, frame_shape, crop)

    def pixels_job(self, slot: int) -> bytes:
        """For a core with no cropper: the job on the bytes of `Crop.sample`, stored from the start of `slot`."""
        if self.sizes.crops:
            raise FfpError("this build has a cropper: send it a frame and a crop")
        return self.job_without_crop(slot, self.result_bytes)

    def vector_frame(self, vector: np.ndarray) -> np.ndarray:
        """The grey frame that carries a raw vector to the board."""
        if self.network.preprocessing:
            raise FfpError("this network takes a crop, not a raw vector")
        shape, layout = self.network.input_shape, self.input_layout
        if vector.dtype.kind not in "iu" or vector.size != np.prod(shape) or vector.min() < -128 or vector.max() > 127:
            raise FfpError(f"expected {shape} integers from -128 to 127, not {vector.dtype} of shape {vector.shape}")
        frame = np.zeros((vector_frame_height(layout), VECTOR_FRAME_WIDTH), np.int8)
        *cell, byte = layout.cell(*np.indices(shape))
        for place in (0, 1) if layout.pairing is Pairing.TWICE else (byte,):
            frame.reshape(-1, 2)[layout.index(*cell), place] = vector.reshape(shape)
        return frame.view(np.uint8)

    def vector_job(self, slot: int) -> bytes:
        """The job that runs the network on the `vector_frame` in `slot`."""
        if self.network.preprocessing:
            raise FfpError("this network takes a crop, not a raw vector")
        height, width, one = vector_frame_height(self.input_layout), VECTOR_FRAME_WIDTH, 1 << FRACTION_BITS
        crop = Crop(width=width, height=height, taps=1, origin=(0, 0), across=(one, 0), down=(0, one))
        return self._job(slot, (height, width), crop)

    def _job(self, slot: int, frame_shape: tuple[int, ...], crop: Crop) -> bytes:
        height, width = frame_shape[:2]
        require_range("a frame's slot", slot, 0, frame_store.SLOTS - 1)
        if min(height, width) < 1 or not frame_store.fits(width, height):
            raise FfpError(f"a frame of {width}x{height} does not fit a slot")
        last_column, last_row, last_tap = crop.width * crop.taps - 1, crop.height * crop.taps - 1, crop.taps - 1
        fields: dict[str, int] = {}
        reach = 1 << POSITION_BITS - 1
        for axis, origin, across, down in zip("xy", crop.origin, crop.across, crop.down, strict=True):
            next_column = across - last_tap * down
            corners = [origin + column * across + row * down for column in (0, last_column) for row in (0, last_row)]
            if max(map(abs, corners)) >= reach or max(abs(down), abs(next_column)) >= 1 << MOVE_BITS - 1:
                raise FfpError(f"the crop reaches too far outside the frame for the board: {crop}")
            fields |= {
                f"origin_{axis}": origin,
                f"down_{axis}": down,
                f"next_column_{axis}": next_column,
                f"next_row_{axis}": (down - last_column * across + reach) % (2 * reach) - reach,
            }
        return JOB.to_bytes(
            entry=self.entry,
            last_byte=self.result_bytes - 1,
            slot=slot,
            last_x=width - 1,
            last_y=height - 1,
            tap_bits=crop.taps.bit_length() - 1,
            **fields,
        )

    @cached_property
    def output_places(self) -> np.ndarray:
        """Which byte of a job's result each output is, counted from the result's end."""
        *cell, byte = self.output_layout.cell(*np.indices(self.network.shapes[-1]).reshape(3, -1))
        places = 2 * self.output_layout.index(*cell) + byte
        if not self.slide:
            return places
        rows, columns = (size - window + 1 for size, window in zip(self.slide, self.network.input_shape, strict=False))
        return places + 2 * np.arange(rows * columns).reshape(rows, columns, 1)

    @cached_property
    def result_bytes(self) -> int:
        return int(self.output_places.max()) + 1

    def outputs(self, result: bytes) -> np.ndarray:
        """A job's result as one row of `Network.run` or, for a slide, as `Network.slide` gives it."""
        if len(result) != self.result_bytes:
            raise FfpError(f"the network core gave {len(result)} bytes, not {self.result_bytes}: reload its program")
        values = np.frombuffer(result, np.int8 if self.network.signed[-1] else np.uint8)
        return values[::-1][self.output_places].astype(np.int16)

    def rows(self, results: Sequence[bytes]) -> np.ndarray:
        """Any number of jobs' results, as `Network.run` gives them."""
        return np.array([self.outputs(result) for result in results], np.int16).reshape(-1, len(self.output_places))
