"""The device that runs stages on a board, real or virtual."""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Concatenate, ParamSpec, TypeVar
from weakref import WeakSet

import numpy as np

import boards
from ffp import frame_store, wire
from ffp.crop import FRACTION_BITS, Crop
from ffp.detector import Detection, Detector
from ffp.detector.job import DetectJob
from ffp.engine import Program, compile_network, compile_proposer
from ffp.errors import FfpError
from ffp.frame_store import SPARE_SLOT
from ffp.gabor import GaborBank, join_strips, strip_jobs
from ffp.haar.cascade import Cascade
from ffp.haar.levels import Level
from ffp.haar.plan import scan_passes
from ffp.haar.program import compile_cascade
from ffp.haar.scan import sorted_hits
from ffp.model_file import Model
from ffp.network import Network
from ffp.skin import SizedSearch, SkinMap, SkinModel
from ffp.skin.job import colour_plane, fits_core, read_answer, search_job, workspace_words
from ffp.wire import Request
from host.devices.board.link import BoardReset, Link
from host.devices.board.opening import open_transport
from host.devices.board.session import Answer
from host.devices.board.slots import FrameSlots
from host.devices.board.transport import Transport
from host.devices.board.uploads import Uploads
from host.devices.device import Frame, StageResult
from host.devices.model import ModelDevice

_RESETS = 3  # in one stage

P = ParamSpec("P")
T = TypeVar("T")


class _CannotRun(Exception):
    """Raised by a stage, before it sends anything, with the reason why this board cannot run it."""


@contextmanager
def _or_on_the_model() -> Iterator[None]:
    """For steps that refuse what does not fit the board."""
    try:
        yield
    except FfpError as error:
        raise _CannotRun(str(error)) from None


def _stage(stage: Callable[Concatenate["Board", P], T]) -> Callable[Concatenate["Board", P], T]:
    """Repeats a stage after a reset of the board, and hands it to the model if the board cannot run it.

    An upload is noted before it is made, so after any failure only what the board itself says is trusted.
    """

    @functools.wraps(stage)
    def run(board: "Board", /, *arguments: P.args, **keywords: P.kwargs) -> T:
        for _ in range(_RESETS):
            if not board.link.connected:
                board._connect()
            try:
                return stage(board, *arguments, **keywords)
            except BoardReset:
                continue
            except _CannotRun as reason:
                result = getattr(ModelDevice(), stage.__name__)(*arguments, **keywords)
                return replace(result, fallback=str(reason))
            except BaseException:
                board.link.disconnect()
                raise
        raise FfpError(f"{board.name}: the board keeps being reset: check its power supply")

    return run


class Board:
    """Remembers what the board holds, so that nothing crosses the link twice.

    A stage that the board has no core for, or that does not fit its core, runs on the model, and its result says why.
    """

    def __init__(self, transport: Transport, name: str, baud: int | None = None) -> None:
        self.name, self.link = name, Link(transport, name, baud)
        self._connect()

    def expect(self, frame: Frame) -> None:
        """Have `frame` sent while the stages of earlier frames wait for the board, if the detector will need it."""
        has_line = self.link.transport.baud  # the virtual board has none to keep busy
        has_room = self.info.store.slots == SPARE_SLOT and self.info.store.holds_frame(*frame.size)
        if has_line and has_room and (self.info.detects or "haar" in self.info.cores):
            self._frames.expect(frame)

    def close(self) -> None:
        self.link.transport.close()

    def _connect(self) -> None:
        connection = self.link.connect()
        self.info, self._uploads = connection.info, Uploads(connection)
        self._frames = FrameSlots(self.info.store.slots)
        self._coloured: WeakSet[Frame] = WeakSet()
        self._skin_model: SkinModel | None = None

    def _core(self, name: str) -> Any:
        """The core's sizes."""
        if name not in self.info.cores:
            raise _CannotRun(f"this build has no {name} core")
        return self.info.cores[name]

    def _compile(self, compiler: Callable[..., T], source: Any, core: str, **options: Any) -> T:
        compiled = _compiled(compiler, source, self._core(core), self.info.scratch, **options)
        if isinstance(compiled, FfpError):
            raise _CannotRun(str(compiled))
        return compiled

    @_stage
    def find_faces(self, frame: Frame, detector: Detector, threshold: int) -> StageResult[list[Detection]]:
        if not self.info.detects:
            raise _CannotRun("this build has no detector core")
        shape, slot = frame.size[::-1], self._frames.slot_of(frame)
        with _or_on_the_model():
            self.info.store.require_frame(*frame.size)
        proposer = self._compile(compile_proposer, detector.proposer, "network", frame_shape=shape)
        check = self._compile(compile_network, detector.check, "network")
        with _or_on_the_model():
            self.info.store.require_maps(proposer.map_words, proposer.segment_words)
            proposer, check = self._uploads.place(proposer, check)
            job = DetectJob(
                detector=detector, frame_shape=shape, threshold=threshold, proposer_entry=proposer.entry, check=check
            )
        self._use_work_area()
        uploads = self._uploads.programs(proposer, check) + self._frames.store(frame)
        uploads += wire.write_memory(job.settings_address(slot), job.settings)
        *_, answer = self._execute([*uploads, self.info.run("network", job.to_bytes(slot))])
        return StageResult(job.faces(bytes(answer.payload)), self.name, answer.cycles)

    @_stage
    def detect(self, frame: Frame, cascade: Cascade, levels: Sequence[Level]) -> StageResult:
        sizes, scratch = self._core("haar"), self.info.scratch
        image = self._compile(compile_cascade, cascade, "haar")
        hits, cycles = [], 0
        for part in scan_passes(frame.grey, cascade, levels, sizes, scratch):
            if part.grey is not frame.grey:
                frame = Frame(part.grey)
            with _or_on_the_model():
                self.info.store.require_frame(*frame.size)
                uploads = self._uploads.scan(image, part.plan) + self._frames.store(frame)
            *_, answer = self._execute([*uploads, self.info.run("haar", part.job(self._frames.slot_of(frame)))])
            hits.append(part.hits(bytes(answer.payload)))
            cycles += answer.cycles
        return StageResult(sorted_hits(hits), self.name, cycles)

    @_stage
    def classify(self, frame: Frame, network: Network, crops: Sequence[Crop]) -> StageResult:
        program = self._placed(network)
        if not program.sizes.crops:
            return self._classify_pixels(frame, program, crops)
        with _or_on_the_model():
            self.info.store.require_frame(*frame.size)
            slot = self._frames.slot_of(frame)
            jobs = [self.info.run("network", program.job(slot, frame.grey.shape, crop)) for crop in crops]
        if not jobs:
            return self._outputs(program, [])
        uploads = self._uploads.programs(program) + self._frames.store(frame)
        return self._outputs(program, self._execute(uploads + jobs)[len(uploads) :])

    def _classify_pixels(self, frame: Frame, program: Program, crops: Sequence[Crop]) -> StageResult:
        """For a core with no cropper. Each face is sent while the one before it runs."""
        answers: list[Answer] = []
        slots = self.info.store.slots
        for first in range(0, len(crops), slots):  # no call may use a slot twice
            requests = self._uploads.programs(program)
            for crop in crops[first : first + slots]:
                pixels = Frame(crop.sample(frame.grey).reshape(1, -1))
                job = program.pixels_job(self._frames.slot_of(pixels))
                requests += [*self._frames.store(pixels), self.info.run("network", job)]
            answered = zip(requests, self._execute(requests), strict=True)
            answers += [answer for request, answer in answered if request.operation == wire.Operation.RUN]
        return self._outputs(program, answers)

    def _outputs(self, program: Program, answers: Sequence[Answer]) -> StageResult:
        outputs = program.rows([bytes(answer.payload) for answer in answers])
        return StageResult(outputs, self.name, sum(answer.cycles for answer in answers))

    @_stage
    def find_skin(self, frame: Frame, search: SizedSearch, model: SkinModel) -> StageResult[SkinMap]:
        rgb, sizes = frame.require_colour(), self._core("skin")
        with _or_on_the_model():
            self.info.store.require_colour(*frame.size, workspace_words(search, rgb))
        if not fits_core(search, rgb, sizes):
            raise _CannotRun("the grid of probes does not fit the skin core")
        uploads = self._uploads.skin(model.table) if model != self._skin_model else []
        if frame not in self._coloured:
            address = frame_store.slot_address(SPARE_SLOT) + frame_store.COLOUR_OFFSET
            uploads += wire.write_memory(address, colour_plane(rgb))
        self._skin_model, self._coloured = model, WeakSet([frame])
        *_, answer = self._execute([*uploads, self.info.run("skin", search_job(search, rgb, SPARE_SLOT))])
        return StageResult(read_answer(bytes(answer.payload), search, rgb), self.name, answer.cycles)

    @_stage
    def gabor(self, frame: Frame, crop: Crop, bank: GaborBank) -> StageResult[np.ndarray]:
        sizes = self._core("gabor")
        self._take_spare_slot(crop.width, crop.height)
        patch = crop.sample(frame.grey)
        uploads = wire.write_memory(frame_store.slot_address(SPARE_SLOT), frame_store.grey_plane(patch))
        jobs = [self.info.run("gabor", job) for job in strip_jobs(bank, patch, SPARE_SLOT, sizes)]
        answers = self._execute(uploads + jobs)[len(uploads) :]
        responses = join_strips([bytes(answer.payload) for answer in answers], patch)
        return StageResult(responses, self.name, sum(answer.cycles for answer in answers))

    @_stage
    def slide(self, network: Network, images: np.ndarray) -> StageResult[np.ndarray]:
        _, height, width = images.shape
        program = self._placed(network, slide=(height, width))
        self._take_spare_slot(width, height)
        if not program.sizes.crops:
            job = program.pixels_job(SPARE_SLOT)
            return self._run_in_spare_slot(program, [(image.reshape(1, -1), [job]) for image in images])
        batches, one = [], 1 << FRACTION_BITS
        rows = min(frame_store.MAX_PIXELS // width, self.info.store.spare_words // frame_store.row_words(width))
        most = min(frame_store.MAX_SIDE, rows) // height
        for start in range(0, len(images), most):
            stack = images[start : start + most].reshape(-1, width)
            crops = [
                Crop(width=width, height=height, taps=1, origin=(0, top * one), across=(one, 0), down=(0, one))
                for top in range(0, len(stack), height)
            ]
            batches.append((stack, [program.job(SPARE_SLOT, stack.shape, crop) for crop in crops]))
        return self._run_in_spare_slot(program, batches)

    @_stage
    def infer(self, network: Network, vectors: np.ndarray) -> StageResult[np.ndarray]:
        program = self._placed(network)
        if not len(vectors):
            return self._outputs(program, [])
        return self._run_in_spare_slot(
            program, [(program.vector_frame(v), [program.vector_job(SPARE_SLOT)]) for v in vectors]
        )

    def _placed(self, network: Network, **options: Any) -> Program:
        program = self._compile(compile_network, network, "network", **options)
        if program.input_bytes > (room := 2 * min(self.info.store.frame_words, self.info.store.spare_words)):
            raise _CannotRun(f"the network's input takes {program.input_bytes:,} bytes, but a slot holds {room:,}")
        with _or_on_the_model():
            return self._uploads.place(program)[0]

    def _take_spare_slot(self, width: int, height: int) -> None:
        with _or_on_the_model():
            self.info.store.require_spare(width, height)
        self._use_work_area()

    def _use_work_area(self) -> None:
        """In a packed store, the colour plane shares its words with the maps and with the spare slot's picture."""
        if self.info.store.packed:
            self._coloured.clear()

    def _run_in_spare_slot(
        self, program: Program, batches: list[tuple[np.ndarray, list[bytes]]]
    ) -> StageResult[np.ndarray]:
        """Each batch is a grey frame for the spare slot, and the jobs that read it."""
        answers = []
        self._use_work_area()
        for grey, jobs in batches:
            uploads = self._uploads.programs(program)
            uploads += wire.write_memory(frame_store.slot_address(SPARE_SLOT), frame_store.grey_plane(grey))
            answers += self._execute([*uploads, *(self.info.run("network", job) for job in jobs)])[len(uploads) :]
        outputs = np.array([program.outputs(bytes(answer.payload)) for answer in answers])
        return StageResult(outputs, self.name, sum(answer.cycles for answer in answers))

    def _execute(self, requests: Sequence[Request]) -> list[Answer]:
        return self.link.execute(requests, meanwhile=self._frames.unsent)


@functools.lru_cache(maxsize=16)
def _compiled(compiler: Callable[..., T], source: Any, sizes: Any, scratch: Any, **options: Any) -> T | FfpError:
    """A refusal is returned, so that it is cached too."""
    try:
        return compiler(source, sizes=sizes, scratch=scratch, **options)
    except FfpError as error:
        return error.with_traceback(None)


def open_board(device: str, board: boards.Board, baud: int | None, model: Model, cascade: Cascade) -> Board:
    transport = open_transport(device, board, model, cascade)
    try:
        return Board(transport, device, baud)
    except BaseException:
        transport.close()
        raise
