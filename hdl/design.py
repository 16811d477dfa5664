"""From a board, a model and a cascade to the gateware: the one path that the build and the virtual board share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any

from boards import Board
from ffp.engine import NetworkSizes, Program, compile_network
from ffp.errors import FfpError
from ffp.gateware import CORE_SIZES, GatewareSpec, tag_of
from ffp.haar.cascade import Cascade
from ffp.haar.sizes import sizes_for
from ffp.model_file import Model
from ffp.scratch import ScratchSizes
from ffp.sdram import SdramSpec
from hdl.camera import CameraCore
from hdl.detector import DetectorCore
from hdl.gabor import GaborCore
from hdl.haar import HaarCore
from hdl.network import NetworkCore
from hdl.skin import SkinCore
from hdl.system import System
from hdl.top import Top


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
            "camera": lambda sizes: CameraCore(sizes, spec.clock_hz),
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
    board: Board, *, model: Model | None = None, cascade: Cascade | None = None, clock_mhz: float | None = None
) -> Design:
    """The board's design, with its Haar core grown to fit `cascade`. `model` must fit, and is put in any ROM."""
    scratch = _section(board, "scratch", ScratchSizes, board.sizes.get("scratch", {}))
    cores = {
        name: _section(board, name, kind, board.sizes[name]) for name, kind in CORE_SIZES.items() if name in board.sizes
    }
    if "haar" in cores and cascade:
        cores["haar"], scratch = sizes_for(cascade, cores["haar"], scratch)
    if "network" in cores and (board.slot_words or scratch.split):
        cores["network"] = cores["network"].with_table()
    program = compile_network(model.classifier, cores["network"], scratch) if "network" in cores and model else None
    if program and program.sizes.streams:
        program = None  # the host sends it
    spec = GatewareSpec(
        clock_mhz=board.clock_mhz if clock_mhz is None else clock_mhz,
        sdram=_section(board, "sdram", SdramSpec, board.sdram),
        slot_words=board.slot_words,
        scratch=scratch,
        rom_tag=tag_of(program.image) if program else 0,
        **cores,
    )
    return Design(spec, program)
