"""One short file for each board, which sets `BOARD`."""

import importlib
import runpy
from pathlib import Path

from boards.board import Board
from boards.errors import BoardError

__all__ = ["DEFAULT_BOARD", "SHIPPED_BOARDS", "Board", "BoardError", "load_board"]

DEFAULT_BOARD = "de0nano"
SHIPPED_BOARDS = (
    "de0nano",
    "de10-lite",
    "icebreaker",
    "icesugar-pro",
    "nexys-a7",
    "tang-nano-20k",
    "ulx3s-25f",
    "ulx3s-85f",
)


def load_board(name_or_path: str | Path) -> Board:
    """A shipped board by its name, or the `BOARD` of a Python file, which is run."""
    if name_or_path in SHIPPED_BOARDS:
        return importlib.import_module(f"boards.{str(name_or_path).replace('-', '_')}").BOARD
    path = Path(name_or_path)
    if path.suffix.lower() != ".py" or not path.is_file():
        raise BoardError(f"{path}: no such board (choose {', '.join(SHIPPED_BOARDS)}, or give a board's .py file)")
    try:
        board = runpy.run_path(str(path)).get("BOARD")
    except Exception as error:
        raise BoardError(f"{path}: {type(error).__name__}: {error}") from error
    if not isinstance(board, Board):
        raise BoardError(f"{path}: a board file must set BOARD = boards.Board(...)")
    return board
