"""From a board, a model and a cascade to the gateware: the one path that the build and the virtual board share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from boards import Board
from ffp.camera import CAMERA_SLOTS
from ffp.detector import Detector
from ffp.engine import NetworkSizes, Program, compile_network
from ffp.engine.table_size import needs_fitted_table, with_room_for
from ffp.errors import FfpError
from ffp.frame_memory import FrameStore
from ffp.gateware import CORE_SIZES, GatewareSpec, tag_of
from ffp.haar.cascade import Cascade
from ffp.haar.sizes import sizes_for
from ffp.model_file import Model, load_model
from ffp.scratch import ScratchSizes
from ffp.sdram import SdramSpec
from ffp.sensor.sizes import FEWEST_SLOTS, SensorSizes
from ffp.video import Screen
from hdl.camera import CameraCore
from hdl.detector import DetectorCore
from hdl.gabor import GaborCore
from hdl.haar import HaarCore
from hdl.memory.block_ram_plan import grown_store, least_store, store_for_crops
from hdl.network import NetworkCore
from hdl.skin import SkinCore
from hdl.system import System
from hdl.top import Top
from hdl.video.listener import MOST_HELD_SLOTS


class NoRoomError(FfpError):
    """The board file is sound, but its memories cannot hold this build's frames, networks or cascade."""


@dataclass(frozen=True, eq=False)
class Design:
    spec: GatewareSpec
    program: Program | None = None  # the ROM image of a network core that does not stream

    def cores(self) -> dict[str, Any]:
        spec = self.spec
        makers: dict[str, Callable[[Any], Any]] = {
            "skin": SkinCore,
            "haar": lambda sizes: HaarCore(sizes, spec.scratch),
            "gabor": GaborCore,
            "network": self._network,
            "camera": lambda sizes: CameraCore(sizes, spec.clock_hz, for_sensor=bool(spec.sensor)),
        }
        return {name: makers[name](sizes) for name, sizes in spec.cores.items()}

    def _network(self, sizes: NetworkSizes) -> NetworkCore | DetectorCore:
        core = NetworkCore(sizes, self.spec.scratch, self.program)
        return DetectorCore(core) if sizes.detects else core

    def top(self) -> Top:
        return Top(self.spec, self.cores())

    def system(self) -> System:
        """All of the top level but its UART."""
        return System(self.spec, self.cores())


def _section(board: Board, name: str, kind: Any, values: Mapping[str, Any]) -> Any:
    known = [field.name for field in fields(kind)]
    try:
        if unknown := sorted(set(values) - set(known)):
            raise FfpError(f"{name} has the settings {', '.join(known)}, not {', '.join(unknown)}")
        return kind(**values)
    except FfpError as error:
        raise FfpError(f"the board {board.name}: {error}") from None


def design_for(
    board: Board,
    *,
    model: Model | None = None,
    cascade: Cascade | None = None,
    detector: Detector | None = None,
    clock_mhz: float | None = None,
) -> Design:
    """The board's design, with its Haar core grown to fit `cascade`.

    `model` must fit. It is put in any ROM, which grows to hold it unless the board file sets the size.
    Frames in block RAM leave room for `detector`, or else for the shipped one.
    """
    cores, scratch = _sizes(board, model, cascade)
    program = compile_network(model.classifier, cores["network"], scratch) if "network" in cores and model else None
    if program and program.sizes.streams:
        program = None  # the host sends it
    spec = GatewareSpec(
        clock_mhz=board.clock_mhz if clock_mhz is None else clock_mhz,
        sdram=_section(board, "sdram", SdramSpec, board.sdram) if board.sdram else None,
        block_ram=None if board.sdram else _block_ram(board, model, cascade, detector),
        scratch=scratch,
        rom_tag=tag_of(program.image) if program else 0,
        **cores,
    )
    return Design(_with_sensor(board, spec) if board.has_sensor else spec, program)


def _with_sensor(board: Board, spec: GatewareSpec) -> GatewareSpec:
    assert spec.camera
    slots = SensorSizes.slots + MOST_HELD_SLOTS * board.has_video
    usual = {"flash_address": board.flash_offset or 0, "slots": min(slots, spec.store.slots)}
    # A frame is given up after 50 to 100 ms, so that the last faces do not stay long when the camera is unplugged.
    timeout_bits = min(spec.camera.timeout_bits, (spec.clock_hz // 20).bit_length())
    return replace(
        spec,
        sensor=_section(board, "sensor", SensorSizes, usual | dict(board.sizes["sensor"])),
        camera=replace(spec.camera, timeout_bits=timeout_bits),
        video=Screen(socket=board.monitor) if board.has_video else None,
    )


def least_frame_words(board: Board, *, model: Model | None = None, cascade: Cascade | None = None) -> int:
    """The least `frame_words` with which the board's build can keep its frames in block RAM."""
    return _least_store(board, model, cascade).words


def _least_store(
    board: Board, model: Model | None, cascade: Cascade | None, detector: Detector | None = None
) -> FrameStore:
    slots = CAMERA_SLOTS if board.has_camera else 1
    if board.has_sensor:
        slots = FEWEST_SLOTS + board.has_video
    model = model or load_model(board.model)
    return least_store(*_sizes(board, model, cascade), slots, model, cascade, detector, for_sensor=board.has_sensor)


def _block_ram(
    board: Board, model: Model | None, cascade: Cascade | None, detector: Detector | None = None
) -> FrameStore:
    if board.slot_words:
        return store_for_crops(board.slot_words, _sizes(board, model, cascade)[0])
    least = _least_store(board, model, cascade, detector)
    words = board.chosen_frame_words
    if words < least.words:
        raise NoRoomError(
            f"the board {board.name} has {2 * words:,} bytes of block RAM for frames, but this build needs "
            f"{2 * least.words:,}: {least.slots} x {2 * least.frame_words:,} for frames, {2 * least.program_words:,} "
            f"for the networks, and the rest for the detectors. {_how_to_make_room(board)}"
        )
    return grown_store(least, words, has_skin="skin" in board.cores)


def _how_to_make_room(board: Board) -> str:
    if board.has_sensor:
        return "Leave out --video, or choose a smaller --model" if board.has_video else "Choose a smaller --model"
    if board.has_camera:
        return "Leave out --camera, or build with --sensor, which keeps fewer frames"
    return "Leave out a core, or choose a smaller --model"


def _sizes(board: Board, model: Model | None, cascade: Cascade | None) -> tuple[dict[str, Any], ScratchSizes]:
    """Of each core, and of the scratch memory."""
    sizes = board.chosen_sizes
    scratch = _section(board, "scratch", ScratchSizes, sizes["scratch"])
    cores = {name: _section(board, name, kind, sizes[name]) for name, kind in CORE_SIZES.items() if name in sizes}
    if "haar" in cores and cascade:
        cores["haar"], scratch = sizes_for(cascade, cores["haar"], scratch)
    network = cores.get("network")
    if network and needs_fitted_table(network, scratch, has_frame_store=not board.slot_words):
        cores["network"] = with_room_for(model.classifier, network, scratch) if model else network.with_table()
    return cores, scratch
