"""The controller's sides: the chip's pins, the arbiter, and the link."""

from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ffp.sdram import SdramSpec
from ffp.wire import CAPTURES, NOMINAL_CAPTURE
from hdl.ports import MEMORY_REQUEST

# The link's side. `capture` picks the clock on which read data is taken, and `ready` rises once after power-up.
MEMORY_SETUP = wiring.Signature({"capture": Out(range(CAPTURES), init=NOMINAL_CAPTURE), "ready": In(1)})


def sdram_pins(chip: SdramSpec) -> wiring.Signature:
    """Every pin but the clock. Whoever joins these to the chip adds exactly one register to each, `dq_in` included."""
    return wiring.Signature(
        {
            "cke": Out(1),
            "cs_n": Out(1),
            "ras_n": Out(1),
            "cas_n": Out(1),
            "we_n": Out(1),
            "ba": Out(chip.bank_bits),
            "a": Out(chip.row_bits),
            "dqm": Out(chip.data_bits // 8),
            "dq_out": Out(chip.data_bits),
            "dq_enable": Out(1),
            "dq_in": In(chip.data_bits),
        }
    )


def tagged_port(clients: int) -> wiring.Signature:
    """A memory port whose requests name their client. Bit `i` of `answered` marks `word` as client `i`'s."""
    request = data.StructLayout({**MEMORY_REQUEST.members, "client": range(clients)})
    return wiring.Signature({"request": Out(stream.Signature(request)), "answered": In(clients), "word": In(16)})
