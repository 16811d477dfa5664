"""Board files, with the error that the host's commands report."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import boards
from ffp.errors import FfpError


@contextmanager
def _as_our_error() -> Iterator[None]:
    try:
        yield
    except boards.BoardError as error:
        raise FfpError(str(error)) from None


@_as_our_error()
def load_board(name: str | Path) -> boards.Board:
    return boards.load_board(name)


@_as_our_error()
def with_camera(board: boards.Board) -> boards.Board:
    return board.with_camera()


@_as_our_error()
def with_sensor(board: boards.Board) -> boards.Board:
    return board.with_sensor()


@_as_our_error()
def with_video(board: boards.Board) -> boards.Board:
    return board.with_video()
