"""The pipeline's stages as jobs on a frame that only the board has."""

from collections.abc import Sequence

import numpy as np

from ffp.camera import CAMERA_SLOTS, CameraSizes
from ffp.engine import compile_network
from ffp.errors import FfpError
from ffp.gateware import BoardInfo
from ffp.wire import Request
from host.camera.searches import HaarSearch, NeuralSearch, Search
from host.devices.board.session import Answer
from host.devices.board.uploads import Uploads
from host.devices.device import Frame, StageResult
from host.pipelines.default import Pipeline
from host.pipelines.finding.found import Found
from host.pipelines.finding.haar import HaarFinder
from host.pipelines.finding.neural import NeuralFinder
from host.results import Analysis


class FrameJobs:
    """What does not fit the board is refused: with no pixels, the host cannot stand in for a core."""

    def __init__(self, name: str, info: BoardInfo, sizes: CameraSizes, pipeline: Pipeline) -> None:
        self._name, self._info, self._pipeline, finder = name, info, pipeline, pipeline.finder
        self.size = sizes.width, sizes.height
        self._frame = frame = Frame(np.zeros(self.size[::-1], np.uint8))  # stands for the board's, whose size it has
        assert isinstance(finder, NeuralFinder | HaarFinder)
        if info.store.slots < CAMERA_SLOTS:
            raise FfpError(
                f"the host needs room for {CAMERA_SLOTS} of the camera's frames, but this board's block RAM holds "
                f"{info.store.slots}: use `ffp sensor`, or a board with an SDRAM"
            )
        try:
            self._search: Search = (
                NeuralSearch(info, finder, frame)
                if isinstance(finder, NeuralFinder)
                else HaarSearch(info, finder, frame)
            )
            self._program = compile_network(pipeline.model.classifier, info.cores["network"], info.scratch)
        except FfpError as error:
            raise FfpError(f"{error}, and a camera's frames stay on the board: build it to fit") from None

    def uploads(self, held: Uploads) -> list[Request]:
        """Places the programs, so it comes before any job."""
        self._program, *placed = held.place(self._program, *self._search.programs)
        return self._search.uploads(held, *placed) + held.programs(self._program, *placed)

    def scan(self, slot: int) -> Request:
        return self._search.job(slot)

    def boxes(self, scanned: Answer) -> list[Found]:
        return self._search.faces(bytes(scanned.payload))

    def classify(self, slot: int, boxes: Sequence[Found]) -> list[Request]:
        crops = [face.cut(self._frame, self._program.network)[1] for face in boxes]
        return [self._info.run("network", self._program.job(slot, self.size[::-1], crop)) for crop in crops]

    def analysis(self, scanned: Answer, boxes: Sequence[Found], classified: Sequence[Answer]) -> Analysis:
        """The eyes are the network's own estimate, since the Gabor stage needs pixels from the host."""
        analysis = Analysis()
        analysis.record("detect", StageResult(None, self._name, scanned.cycles))
        outputs = self._program.rows([bytes(answer.payload) for answer in classified])
        analysis.record("classify", StageResult(None, self._name, sum(answer.cycles for answer in classified)))
        analysis.faces += self._pipeline.faces(boxes, outputs, self.size)
        return analysis
