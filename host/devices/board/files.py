"""Board files, with the error that the host's commands report."""

from pathlib import Path

import boards
from ffp.errors import FfpError


def load_board(name: str | Path, camera: bool = False) -> boards.Board:
    try:
        board = boards.load_board(name)
        return board.with_camera() if camera else board
    except boards.BoardError as error:
        raise FfpError(str(error)) from None
