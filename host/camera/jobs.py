"""The pipeline's stages as jobs on a frame that only the board has."""

from collections.abc import Sequence

from ffp.camera import CameraSizes
from ffp.engine import compile_network
from ffp.errors import FfpError
from ffp.gateware import BoardInfo
from ffp.haar.plan import only_pass
from ffp.haar.program import compile_cascade
from ffp.haar.scan import sorted_hits
from ffp.wire import Request
from host.devices.board.session import Answer
from host.devices.board.uploads import Uploads
from host.devices.device import StageResult
from host.pipelines.default import Pipeline
from host.pipelines.finding.found import Found
from host.pipelines.finding.haar import HaarFinder
from host.results import Analysis


class FrameJobs:
    """What does not fit the board is refused: with no pixels, the host cannot stand in for a core."""

    def __init__(self, name: str, info: BoardInfo, sizes: CameraSizes, pipeline: Pipeline) -> None:
        self._name, self._info, self._pipeline = name, info, pipeline
        self.size = sizes.width, sizes.height
        if not isinstance(pipeline.finder, HaarFinder):
            raise FfpError("the board's camera finds faces with --detector haar only")
        self._finder = pipeline.finder
        self._levels, haar = self._finder.levels(self.size), info.cores["haar"]
        try:
            self._cascade = compile_cascade(self._finder.cascade, haar, info.scratch)
            self._program = compile_network(pipeline.model.classifier, info.cores["network"], info.scratch)
        except FfpError as error:
            raise FfpError(f"{error}, and a camera's frames stay on the board: build it to fit") from None
        self._pass = only_pass(self.size, self._finder.cascade, self._levels, haar, info.scratch)

    def uploads(self, held: Uploads) -> list[Request]:
        """Places the programs, so it comes before any job."""
        (self._program,) = held.place(self._program)
        return held.scan(self._cascade, self._pass.plan) + held.programs(self._program)

    def scan(self, slot: int) -> Request:
        return self._info.run("haar", self._pass.job(slot))

    def boxes(self, scanned: Answer) -> list[Found]:
        return self._finder.faces(sorted_hits([self._pass.hits(bytes(scanned.payload))]), self._levels, self.size)

    def classify(self, slot: int, boxes: Sequence[Found]) -> list[Request]:
        crops = [self._program.crop(face.view(self._program.network).box) for face in boxes]
        return [self._info.run("network", self._program.job(slot, self.size[::-1], crop)) for crop in crops]

    def analysis(self, scanned: Answer, boxes: Sequence[Found], classified: Sequence[Answer]) -> Analysis:
        """The eyes are the network's own estimate, since the Gabor stage needs pixels from the host."""
        analysis = Analysis()
        analysis.record("detect", StageResult(None, self._name, scanned.cycles))
        outputs = self._program.rows([bytes(answer.payload) for answer in classified])
        analysis.record("classify", StageResult(None, self._name, sum(answer.cycles for answer in classified)))
        analysis.faces += self._pipeline.faces(boxes, outputs, self.size)
        return analysis
