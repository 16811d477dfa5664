"""What a network costs on a board, by the compiler that the build uses."""

from dataclasses import dataclass

from boards import load_board
from ffp.detector import Detector
from ffp.detector.fit import detector_cycles
from ffp.engine import NetworkSizes, Program, compile_network
from ffp.engine.sizes import MAX_TABLE_BITS
from ffp.engine.table_size import needs_fitted_table, with_room_for
from ffp.errors import FfpError
from ffp.network import Network
from ffp.scratch import ScratchSizes


@dataclass(frozen=True)
class Budget:
    board: str
    sizes: NetworkSizes
    scratch: ScratchSizes
    table_grows: bool = False  # the build sizes the core's table to the model

    @classmethod
    def of_board(cls, name: str) -> "Budget":
        board = load_board(name)
        try:
            chosen = board.chosen_sizes
            sizes, scratch = NetworkSizes(**chosen["network"]), ScratchSizes(**chosen["scratch"])
        except TypeError as error:
            raise FfpError(f"{name}: {error}") from None
        table_grows = needs_fitted_table(sizes, scratch, has_frame_store=not board.slot_words)
        return cls(board.name, sizes.with_table() if table_grows else sizes, scratch, table_grows)

    def compile(self, network: Network) -> Program:
        try:
            sizes = with_room_for(network, self.sizes, self.scratch) if self.table_grows else self.sizes
            return compile_network(network, sizes, self.scratch)
        except FfpError as error:
            raise FfpError(f"the model is too large for the {self.board} board: {error}") from None

    def table(self, network: Network) -> Program:
        """For the board's core or, if that streams its programs, for one like it with the largest table."""
        if not self.sizes.streams:
            return self.compile(network)
        try:
            return compile_network(network, self.sizes.with_table(1 << MAX_TABLE_BITS), self.scratch)
        except FfpError as error:
            raise FfpError(
                f"a core like the {self.board}'s with the largest table cannot hold the model: {error}"
            ) from None

    def detector_cycles(self, detector: Detector) -> tuple[int, int]:
        """Of the proposer on a camera's frame, and of one check."""
        try:
            return detector_cycles(detector, self.sizes, self.scratch)
        except FfpError as error:
            raise FfpError(f"the {self.board} board cannot run the detector: {error}") from None
