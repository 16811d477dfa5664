"""The network core on its own."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from amaranth import Module, Signal

from ffp.engine import NetworkSizes, compile_network
from ffp.engine.table_size import table_words_for
from ffp.errors import FfpError
from ffp.model_file import load_model
from ffp.network import Network
from ffp.records import Record
from ffp.scratch import ScratchSizes
from hdl.network import NetworkCore
from hdl.pipeline import delay
from hdl.ram import Ram
from hdl.standalone.markdown import code, table
from hdl.standalone.memories import rom
from hdl.standalone.packets import Formatter
from hdl.standalone.pictures import grey_portrait, noise
from hdl.standalone.setup import SCRATCH, SLOT, Setup


class OutputSorter(Formatter):
    """Puts the network's outputs in the model's order: takes all `count` bytes, and then sends those at `places`.

    Each beat waits for two reads, of its place and then of its byte, so it takes as many clocks as they do, and one.
    """

    def __init__(self, count: int, places: Sequence[int]) -> None:
        self.count, self.places = count, places
        super().__init__(8)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.outputs = outputs = Ram(8, max(self.count, 2), name="outputs")
        m.submodules.order = order = rom("order", len(outputs.write.address), self.places)
        received = Signal.like(outputs.write.address)
        sent = Signal.like(order.read[0].address)
        start_read = Signal()
        m.d.comb += [
            self.bytes.ready.eq(1),
            outputs.write.enable.eq(self.bytes.valid),
            outputs.write.address.eq(received),
            outputs.write.data.eq(self.bytes.payload),
            order.read[0].address.eq(sent),
            outputs.read[0].address.eq(order.read[0].data),
            self.beats.payload.eq(outputs.read[0].data),
        ]
        m.d.sync += start_read.eq(0)
        with m.If(self.bytes.valid):
            m.d.sync += received.eq(received + 1)
            with m.If(received == self.count - 1):
                m.d.sync += [received.eq(0), self.busy.eq(1), start_read.eq(1)]
        # `beats.valid` is itself the last register of this delay.
        with m.If(delay(m, "start_read", start_read, order.latency + outputs.latency - 1, reset=True)):
            m.d.sync += self.beats.valid.eq(1)
        with m.If(self.beats.valid & self.beats.ready):
            m.d.sync += [self.beats.valid.eq(0), sent.eq(sent + 1), start_read.eq(1)]
            with m.If(sent == len(self.places) - 1):
                m.d.sync += [sent.eq(0), self.busy.eq(0), start_read.eq(0)]
        return m


class NetworkSetup(Setup):
    """A beat for each output of the network, run on the whole frame. The table is cut or grown to fit the network.

    The frame has the size of the network's input unless another is given, which adds the cropper to resize it.
    """

    title = "FFP network"
    stretches_pictures = True
    scratch: ScratchSizes

    def __init__(
        self,
        *,
        frame: tuple[int, int] | None = None,
        network: Network | None = None,
        sizes: NetworkSizes | None = None,
        scratch: ScratchSizes | None = None,
    ) -> None:
        self.network = network = network or load_model("default").classifier
        if not network.preprocessing:
            raise FfpError("the network takes a raw vector, and a stand-alone core takes pictures")
        self.preprocessing, own_size = network.preprocessing, network.input_shape[1::-1]
        super().__init__(frame or own_size, (1, 1))
        self.beat, self.scratch = Record(value=-8 if network.signed[-1] else 8), scratch or SCRATCH
        resizes = (self.width, self.height) != own_size
        sizes = replace(sizes or NetworkSizes(), crops=int(resizes))
        self.sizes = replace(sizes, table_words=table_words_for(network, sizes, self.scratch))
        self.program = program = compile_network(network, self.sizes, self.scratch)
        self.crop = program.crop((0, 0, self.width, self.height))
        self.job = program.job(SLOT, (self.height, self.width), self.crop) if resizes else program.pixels_job(SLOT)

    @property
    def stored_shape(self) -> tuple[int, int]:
        return (self.width, self.height) if self.sizes.crops else (self.width * self.height, 1)

    @property
    def beat_names(self) -> list[str]:
        return [f"{head.name}: {label}" for head in self.network.heads for label in head.labels]

    def core(self) -> NetworkCore:
        return NetworkCore(self.sizes, self.scratch, self.program)

    def formatter(self) -> OutputSorter:
        count = self.program.result_bytes
        return OutputSorter(count, (count - 1 - self.program.output_places).tolist())

    def _results(self, picture: np.ndarray) -> list[int]:
        return (self.network.run(self.preprocessing.prepare(self.crop.sample(picture))[None])[0] & 0xFF).tolist()

    def pictures(self) -> dict[str, np.ndarray]:
        face = grey_portrait(self.width, self.height, max(self.width, self.height))
        return {"portrait": face, "noise": noise(self.height, self.width), "dim portrait": face[:, ::-1] // 4}

    def clocks(self) -> int:
        return self.program.cycles_at(self.crop.taps)

    def describe(self) -> tuple[str, dict[str, str], str]:
        network, region = self.network, self.preprocessing.region
        outputs = [(code(head.name), code(label), head.kind) for head in network.heads for label in head.labels]
        part = f"the part {region} (x, y, width, height, in boxes) of " if tuple(region) != (0, 0, 1, 1) else ""
        resizing = f"resizes it to {self.crop.width}x{self.crop.height}, " if self.sizes.crops else ""
        normalising = "normalises its brightness, " if self.preprocessing.normalise else ""
        return (
            f"The frame is one object, cut out as {part}a detector's box. The core {resizing}{normalising}runs the "
            "network and sends a beat for each output. In a softmax head the largest wins; for scores, apply the "
            "head's function to its values. For a shipped model, ffp-vision's docs/ffp-format.md defines the outputs, "
            "and docs/models.md gives the terms of the training data, which cover the ROM.\n\n"
            + table(("Beat", "Head", "Label", "Function"), [(number, *row) for number, row in enumerate(outputs)]),
            {"value": f"The output times {2.0 ** network.weighted_layers[-1].fraction_bits:g}"},
            f"The core has {self.sizes.lanes} lanes. The time does not depend on the picture.",
        )
