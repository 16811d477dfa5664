"""What a network costs on a board, by the compiler that the build uses."""

from dataclasses import dataclass

from boards import load_board
from ffp.detector import Detector
from ffp.detector.fit import detector_cycles
from ffp.engine import NetworkSizes, Program, compile_network
from ffp.errors import FfpError
from ffp.network import Network
from ffp.scratch import ScratchSizes


@dataclass(frozen=True)
class Budget:
    board: str
    sizes: NetworkSizes
    scratch: ScratchSizes

    @classmethod
    def of_board(cls, name: str) -> "Budget":
        board = load_board(name)
        try:
            chosen = board.chosen_sizes
            sizes, scratch = NetworkSizes(**chosen["network"]), ScratchSizes(**chosen["scratch"])
        except TypeError as error:
            raise FfpError(f"{name}: {error}") from None
        return cls(board.name, sizes.with_table() if board.slot_words or scratch.split else sizes, scratch)

    def compile(self, network: Network) -> Program:
        try:
            return compile_network(network, self.sizes, self.scratch)
        except FfpError as error:
            raise FfpError(f"the model is too large for the {self.board} board: {error}") from None

    def detector_cycles(self, detector: Detector) -> tuple[int, int]:
        """Of the proposer on a camera's frame, and of one check."""
        try:
            return detector_cycles(detector, self.sizes, self.scratch)
        except FfpError as error:
            raise FfpError(f"the {self.board} board cannot run the detector: {error}") from None
