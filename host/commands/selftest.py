"""`ffp selftest`."""

from contextlib import closing

import cv2

from boards import DEFAULT_BOARD
from ffp.detector.file import DEFAULT_DETECTOR, load_detector
from ffp.errors import FfpError
from ffp.haar.xml import DEFAULT_CASCADE, load_cascade
from ffp.model_file import load_model
from ffp.wire import require_baud
from host.devices.board.files import load_board, with_camera
from host.devices.board.opening import open_transport
from host.devices.board.selftest import SelfTest
from host.devices.device import Frame
from host.devices.model import MODEL
from host.images import read_image, to_grey
from host.sample import PHOTO

_PHOTO_SIZE = 160, 120  # quick even at the starting rate


def run(
    device: str,
    baud: int | None = None,
    board: str = DEFAULT_BOARD,
    model: str | None = None,
    cascade: str = DEFAULT_CASCADE,
    camera: bool = False,
) -> int:
    if device == MODEL:
        raise FfpError("a board is tested against the model, so --device must be a serial port or sim")
    require_baud(baud)
    built = with_camera(load_board(board)) if camera else load_board(board)
    loaded, haar = load_model(model or built.model), load_cascade(cascade)
    network, pixels = loaded.classifier, cv2.resize(read_image(PHOTO), _PHOTO_SIZE, interpolation=cv2.INTER_AREA)
    transport = open_transport(device, built, loaded, haar)
    failed = False
    with closing(transport):
        frame, detector = Frame(to_grey(pixels), pixels), load_detector(DEFAULT_DETECTOR)
        test = SelfTest(transport, device, baud, frame, haar, network, detector, camera)
        for outcome in test.run():
            print(f"{outcome.check:<9}{outcome.verdict:<9}{outcome.detail}", flush=True)
            for line in outcome.advice:
                print(f"{'':<18}- {line}")
            failed |= outcome.verdict == "FAILED"
    print("The board failed." if failed else "The board passed.")
    return int(failed)
