"""The shapes of the detector's two networks, with no weights yet."""

from ffp.crop import Preprocessing
from ffp.detector import Branch, Detector, Proposer
from ffp.detector.detector import CHECK_OUTPUTS, LOGIT_BITS
from ffp.detector.proposer import CELL_OUTPUTS, PIXELS_A_WORD
from ffp.network import Network
from training.architectures import SIGNED, Sketch, blank_layer

CHECK_SIDE = 32
CHECK_SPAN = 1.25  # of the crop, in sides of the candidate's square: enough for a face that was placed a little wrong


def blank_detector() -> Detector:
    return Detector(proposer=blank_proposer(), check=blank_check(), candidate_score=0, threshold=0)


def blank_proposer() -> Proposer:
    """Heads at strides of 8, 16 and 32 pixels."""
    sketch = Sketch((256, 128, PIXELS_A_WORD), None)
    sketch.add(blank_layer((20, 6, 3, PIXELS_A_WORD), stride=(4, 2), padding=(2, 1, 2, 1)))  # 6x6 pixels, every 4
    return Proposer(
        (
            _branch(sketch.convolution(32, 3, stride=2, padding=1).separable(48).separable(48)),
            _branch(sketch.separable(64, stride=2).separable(64).separable(64)),
            _branch(sketch.separable(96, stride=2).separable(96).separable(96)),
        )
    )


def _branch(sketch: Sketch) -> Branch:
    """Takes the layers that were added since the last branch."""
    layers, sketch.layers = tuple(sketch.layers), []
    head = blank_layer((len(CELL_OUTPUTS), 1, 1, sketch.shape[2]), clamp=SIGNED, fraction_bits=LOGIT_BITS)
    return Branch(layers=layers, head=head)  # type: ignore[arg-type]


def blank_check() -> Network:
    """Small enough that a frame has time for ten checks: on the last, small maps each weight costs cycles."""
    corner = (1 - CHECK_SPAN) / 2
    sketch = Sketch((CHECK_SIDE, CHECK_SIDE, 1), Preprocessing(region=(corner, corner, CHECK_SPAN, CHECK_SPAN)))
    sketch.convolution(16, 4, stride=2).convolution(32, 3, stride=2)
    sketch.separable(48).separable(64, stride=2).separable(64)
    return sketch.depthwise(4, clamp=SIGNED).dense(40).network([CHECK_OUTPUTS])
