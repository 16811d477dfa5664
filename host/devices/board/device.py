"""The device that runs stages on a board, real or virtual."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, Concatenate, ParamSpec, TypeVar
from weakref import WeakSet

import numpy as np

import boards
from ffp import frame_store, wire
from ffp.crop import FRACTION_BITS, Crop
from ffp.engine import Program, compile_network
from ffp.errors import FfpError
from ffp.gabor import GaborBank, join_strips, strip_jobs
from ffp.gateware import table_image
from ffp.haar.cascade import Cascade
from ffp.haar.levels import Level
from ffp.haar.plan import scan_passes
from ffp.haar.program import compile_cascade
from ffp.haar.scan import sorted_hits
from ffp.model_file import Model
from ffp.network import Network
from ffp.skin import SizedSearch, SkinMap, SkinModel
from ffp.skin.job import colour_plane, fits_core, read_answer, search_job
from ffp.wire import Request
from host.devices.board.link import BoardReset, Link
from host.devices.board.opening import open_transport
from host.devices.board.session import Answer
from host.devices.board.slots import SPARE_SLOT, FrameSlots
from host.devices.board.transport import Transport
from host.devices.board.uploads import Uploads
from host.devices.device import Frame, StageResult
from host.devices.model import ModelDevice

_RESETS = 3  # in one stage

P = ParamSpec("P")
T = TypeVar("T")


def _surviving_resets(stage: Callable[Concatenate["Board", P], T]) -> Callable[Concatenate["Board", P], T]:
    """An upload is noted before it is made, so after any failure only what the board itself says is trusted."""

    @functools.wraps(stage)
    def run(board: "Board", /, *arguments: P.args, **keywords: P.kwargs) -> T:
        for _ in range(_RESETS):
            if not board.link.connected:
                board._connect()
            try:
                return stage(board, *arguments, **keywords)
            except BoardReset:
                continue
            except BaseException:
                board.link.disconnect()
                raise
        raise FfpError(f"{board.name}: the board keeps being reset: check its power supply")

    return run


class Board:
    """Remembers what the board holds, so that nothing crosses the link twice.

    A stage that the board has no core for, or that does not fit its core, runs on the model.
    """

    def __init__(self, transport: Transport, name: str, baud: int | None = None) -> None:
        self.name, self.link, self._model = name, Link(transport, name, baud), ModelDevice()
        self._connect()

    def expect(self, frame: Frame) -> None:
        """Have `frame` sent while the stages of earlier frames wait for the board, if the detector will need it."""
        has_line = self.link.transport.baud  # the virtual board has none to keep busy
        if has_line and "haar" in self.info.cores and frame_store.fits(*frame.grey.shape[::-1]):
            self._frames.expect(frame)

    def close(self) -> None:
        self.link.transport.close()

    def _connect(self) -> None:
        connection = self.link.connect()
        self.info, self._uploads, self._frames = connection.info, Uploads(connection), FrameSlots()
        self._programs: dict[tuple[Network, tuple[int, int] | None], Program] = {}
        self._coloured: WeakSet[Frame] = WeakSet()
        self._skin_model: SkinModel | None = None

    @_surviving_resets
    def detect(self, frame: Frame, cascade: Cascade, levels: Sequence[Level]) -> StageResult:
        sizes, scratch = self.info.cores.get("haar"), self.info.scratch
        if not (sizes and (image := _compiled(compile_cascade, cascade, sizes, scratch))):
            return self._model.detect(frame, cascade, levels)
        hits, cycles = [], 0
        for part in scan_passes(frame.grey, cascade, levels, sizes, scratch):
            if part.grey is not frame.grey:
                frame = Frame(part.grey)
            uploads = self._uploads.scan(image, part.plan) + self._frames.store(frame)
            *_, answer = self._execute([*uploads, self.info.run("haar", part.job(self._frames.slot_of(frame)))])
            hits.append(part.hits(bytes(answer.payload)))
            cycles += answer.cycles
        return StageResult(sorted_hits(hits), self.name, cycles)

    @_surviving_resets
    def classify(self, frame: Frame, network: Network, crops: Sequence[Crop]) -> StageResult:
        program = _compiled(compile_network, network, self.info.cores.get("network"), self.info.scratch)
        if program and not program.sizes.crops:
            return self._classify_pixels(frame, program, crops)
        try:
            slot = self._frames.slot_of(frame)
            jobs = (
                [self.info.run("network", program.job(slot, frame.grey.shape, crop)) for crop in crops]
                if program
                else []
            )
        except FfpError:
            program = None
        if not program:
            return self._model.classify(frame, network, crops)
        if not jobs:
            return self._outputs(program, [])
        uploads = self._uploads.network(table_image(program))
        uploads += self._frames.store(frame)
        return self._outputs(program, self._execute(uploads + jobs)[len(uploads) :])

    def _classify_pixels(self, frame: Frame, program: Program, crops: Sequence[Crop]) -> StageResult:
        """For a core with no cropper. Each face is sent while the one before it runs."""
        if not self._slot_holds(program):
            return self._model.classify(frame, program.network, crops)
        answers: list[Answer] = []
        for first in range(0, len(crops), SPARE_SLOT):  # no call may use a slot twice
            requests = self._uploads.network(table_image(program))
            for crop in crops[first : first + SPARE_SLOT]:
                pixels = Frame(crop.sample(frame.grey).reshape(1, -1))
                job = program.pixels_job(self._frames.slot_of(pixels))
                requests += [*self._frames.store(pixels), self.info.run("network", job)]
            answered = zip(requests, self._execute(requests), strict=True)
            answers += [answer for request, answer in answered if request.operation == wire.Operation.RUN]
        return self._outputs(program, answers)

    def _outputs(self, program: Program, answers: Sequence[Answer]) -> StageResult:
        outputs = program.rows([bytes(answer.payload) for answer in answers])
        return StageResult(outputs, self.name, sum(answer.cycles for answer in answers))

    @_surviving_resets
    def find_skin(self, frame: Frame, search: SizedSearch, model: SkinModel) -> StageResult[SkinMap]:
        rgb, sizes = frame.require_colour(), self.info.cores.get("skin")
        if not (sizes and fits_core(search, rgb, sizes)):
            return self._model.find_skin(frame, search, model)
        uploads = self._uploads.skin(model.table) if model != self._skin_model else []
        if frame not in self._coloured:
            address = frame_store.slot_address(SPARE_SLOT) + frame_store.COLOUR_OFFSET
            uploads += wire.write_memory(address, colour_plane(rgb))
        self._skin_model, self._coloured = model, WeakSet([frame])
        *_, answer = self._execute([*uploads, self.info.run("skin", search_job(search, rgb, SPARE_SLOT))])
        return StageResult(read_answer(bytes(answer.payload), search, rgb), self.name, answer.cycles)

    @_surviving_resets
    def gabor(self, frame: Frame, crop: Crop, bank: GaborBank) -> StageResult[np.ndarray]:
        if not ((sizes := self.info.cores.get("gabor")) and frame_store.fits(crop.width, crop.height)):
            return self._model.gabor(frame, crop, bank)
        patch = crop.sample(frame.grey)
        uploads = wire.write_memory(frame_store.slot_address(SPARE_SLOT), frame_store.grey_plane(patch))
        jobs = [self.info.run("gabor", job) for job in strip_jobs(bank, patch, SPARE_SLOT, sizes)]
        answers = self._execute(uploads + jobs)[len(uploads) :]
        responses = join_strips([bytes(answer.payload) for answer in answers], patch)
        return StageResult(responses, self.name, sum(answer.cycles for answer in answers))

    @_surviving_resets
    def slide(self, network: Network, images: np.ndarray) -> StageResult[np.ndarray]:
        _, height, width = images.shape
        if not (frame_store.fits(width, height) and (program := self._resident(network, (height, width)))):
            return self._model.slide(network, images)
        if not program.sizes.crops:
            job = program.pixels_job(SPARE_SLOT)
            return self._run_resident(program, [(image.reshape(1, -1), [job]) for image in images])
        batches, one = [], 1 << FRACTION_BITS
        most = min(frame_store.MAX_SIDE, frame_store.MAX_PIXELS // width) // height
        for start in range(0, len(images), most):
            stack = images[start : start + most].reshape(-1, width)
            crops = [
                Crop(width=width, height=height, taps=1, origin=(0, top * one), across=(one, 0), down=(0, one))
                for top in range(0, len(stack), height)
            ]
            batches.append((stack, [program.job(SPARE_SLOT, stack.shape, crop) for crop in crops]))
        return self._run_resident(program, batches)

    @_surviving_resets
    def infer(self, network: Network, vectors: np.ndarray) -> StageResult[np.ndarray]:
        if not (len(vectors) and (program := self._resident(network, None))):
            return self._model.infer(network, vectors)
        return self._run_resident(
            program, [(program.vector_frame(v), [program.vector_job(SPARE_SLOT)]) for v in vectors]
        )

    def _resident(self, network: Network, slide: tuple[int, int] | None) -> Program | None:
        """Small networks take turns, so they share the table for as long as there is room."""
        if (network, slide) not in self._programs:
            sizes, end = self.info.cores.get("network"), sum(len(each.words) for each in self._programs.values())
            for entry in (end, 0):
                program = _compiled(compile_network, network, sizes, self.info.scratch, slide=slide, entry=entry)
                if program and self._slot_holds(program):
                    self._programs = {**(self._programs if entry else {}), (network, slide): program}
                    break
        return self._programs.get((network, slide))

    def _slot_holds(self, program: Program) -> bool:
        return not self.info.slot_words or program.input_bytes <= 2 * self.info.slot_words

    def _run_resident(self, program: Program, batches: list[tuple[np.ndarray, list[bytes]]]) -> StageResult[np.ndarray]:
        """Each batch is a grey frame for the spare slot, and the jobs that read it."""
        table, answers = b"".join(map(table_image, self._programs.values())), []
        for grey, jobs in batches:
            uploads = self._uploads.network(table)
            uploads += wire.write_memory(frame_store.slot_address(SPARE_SLOT), frame_store.grey_plane(grey))
            answers += self._execute([*uploads, *(self.info.run("network", job) for job in jobs)])[len(uploads) :]
        outputs = np.array([program.outputs(bytes(answer.payload)) for answer in answers])
        return StageResult(outputs, self.name, sum(answer.cycles for answer in answers))

    def _execute(self, requests: Sequence[Request]) -> list[Answer]:
        return self.link.execute(requests, meanwhile=self._frames.unsent)


@functools.lru_cache(maxsize=16)
def _compiled(compiler: Callable[..., T], source: Any, sizes: Any, scratch: Any, **options: Any) -> T | None:
    """None if there is no such core, or `source` does not fit it."""
    try:
        return compiler(source, sizes, scratch, **options) if sizes else None
    except FfpError:
        return None


def open_board(device: str, board: boards.Board, baud: int | None, model: Model, cascade: Cascade) -> Board:
    transport = open_transport(device, board, model, cascade)
    try:
        return Board(transport, device, baud)
    except BaseException:
        transport.close()
        raise
