"""The Python interface: one call from a picture to its faces."""

import os
from pathlib import Path
from typing import Self

import numpy as np
from PIL import Image

from boards import DEFAULT_BOARD, BoardError, load_board
from ffp.errors import FfpError, require_range
from ffp.haar.xml import DEFAULT_CASCADE, load_cascade
from ffp.model_file import load_model
from host.device import Device, Frame
from host.images import from_pillow, read_image, to_grey
from host.model_device import MODEL, ModelDevice
from host.pipeline import Pipeline
from host.results import Analysis, Face

Picture = str | Path | Image.Image | np.ndarray


class Analyzer:
    """Finds faces and their expressions. The arguments are the options of `ffp analyze`.

    `device` is "model", "sim" or a serial port, and the faces are the same on each. Threads may share an analyzer
    on "model" only.
    """

    def __init__(
        self,
        device: str = MODEL,
        *,
        model: str | Path = "default",
        cascade: str | Path = DEFAULT_CASCADE,
        board: str | Path = DEFAULT_BOARD,
        baud: int | None = None,
        scale_factor: float = 1.2,
        min_neighbors: int = 3,
        min_size: int | None = None,
    ) -> None:
        try:
            self.board = load_board(board)
        except BoardError as error:
            raise FfpError(str(error)) from None
        if baud is not None:
            require_range("the baud rate", baud, 300, 100_000_000)
        self.pipeline = Pipeline(
            model=load_model(model),
            cascade=load_cascade(cascade),
            scale_factor=scale_factor,
            min_neighbors=min_neighbors,
            min_size=min_size,
        )
        try:
            self.class_names = self.pipeline.model.class_names
        except FfpError as error:
            raise FfpError(f"{model}: {error}") from None
        self.device: Device
        if device == MODEL:
            self.device = ModelDevice()
        else:
            from host.board import open_board

            self.device = open_board(device, str(board), baud, self.pipeline.model, self.pipeline.cascade)

    def analyze(self, image: Picture, *, cropped: bool = False) -> list[Face]:
        """The faces in a file, a PIL image, or an RGB or grey uint8 array, largest first.

        `cropped` takes the whole image as one face.
        """
        return self.examine(image, cropped=cropped).faces

    def examine(self, image: Picture, *, cropped: bool = False) -> Analysis:
        """Like `analyze`, with where each stage ran and for how many cycles."""
        return self.pipeline.run(self.device, Frame(to_grey(_pixels(image))), cropped=cropped)

    def close(self) -> None:
        self.device.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _pixels(image: Picture) -> np.ndarray:
    if isinstance(image, np.ndarray):
        return image
    if isinstance(image, Image.Image):
        return from_pillow(image)
    if isinstance(image, str | os.PathLike):
        return read_image(image)
    raise FfpError(f"an image must be a path, a PIL image or a uint8 array, not {type(image).__name__}")
