"""Each detector's search of a frame that only the board has."""

from typing import Any, Protocol

from ffp import frame_store, wire
from ffp.detector.job import DetectJob
from ffp.engine import Loadable, compile_network, compile_proposer
from ffp.errors import FfpError
from ffp.gateware import BoardInfo
from ffp.haar.plan import only_pass
from ffp.haar.program import compile_cascade
from ffp.haar.scan import sorted_hits
from ffp.wire import Request
from host.devices.board.uploads import Uploads
from host.devices.device import Frame
from host.pipelines.finding.found import Found
from host.pipelines.finding.haar import HaarFinder
from host.pipelines.finding.neural import NeuralFinder
from host.pipelines.finding.pyramid import Tile


class Search(Protocol):
    programs: tuple[Loadable, ...]  # that it needs of the network core

    def uploads(self, held: Uploads, *placed: Loadable) -> list[Request]:
        """All else that it needs on the board, given where `programs` lie. It comes before any job."""

    def job(self, slot: int) -> Request: ...

    def faces(self, result: bytes) -> list[Found]: ...


class HaarSearch:
    programs: tuple[Loadable, ...] = ()

    def __init__(self, info: BoardInfo, finder: HaarFinder, frame: Frame) -> None:
        if "haar" not in info.cores:
            raise FfpError("this build has no haar core")
        self._info, self._finder, self._size, self._levels = info, finder, frame.size, finder.levels(frame.size)
        self._cascade = compile_cascade(finder.cascade, info.cores["haar"], info.scratch)

    def uploads(self, held: Uploads, *placed: Loadable) -> list[Request]:
        info = self._info
        self._pass = only_pass(self._size, self._finder.cascade, self._levels, info.cores["haar"], info.scratch)
        return held.scan(self._cascade, self._pass.plan)

    def job(self, slot: int) -> Request:
        return self._info.run("haar", self._pass.job(slot))

    def faces(self, result: bytes) -> list[Found]:
        return self._finder.faces(sorted_hits([self._pass.hits(result)]), self._levels, self._size)


class NeuralSearch:
    def __init__(self, info: BoardInfo, finder: NeuralFinder, frame: Frame) -> None:
        sizes, detector = info.cores["network"], finder.detector
        if not info.detects:
            raise FfpError("this build has no detector core")
        self._info, self._finder, self._frame = info, finder, frame
        proposer = compile_proposer(detector.proposer, frame.grey.shape, sizes, info.scratch)
        info.store.require_maps(proposer.map_words, proposer.segment_words)
        self.programs: tuple[Loadable, ...] = (proposer, compile_network(detector.check, sizes, info.scratch))

    def uploads(self, held: Uploads, *placed: Any) -> list[Request]:
        finder, (proposer, check) = self._finder, placed
        self._job = job = DetectJob(
            detector=finder.detector,
            frame_shape=self._frame.size[::-1],
            threshold=finder.threshold,
            proposer_entry=proposer.entry,
            check=check,
        )
        addresses = map(job.settings_address, range(frame_store.SLOTS))
        return [request for address in addresses for request in wire.write_memory(address, job.settings)]

    def job(self, slot: int) -> Request:
        return self._info.run("network", self._job.to_bytes(slot))

    def faces(self, result: bytes) -> list[Found]:
        return self._finder.faces([(Tile(frame=self._frame), self._job.faces(result))], self._frame.size)
