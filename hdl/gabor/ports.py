"""The interfaces between the Gabor core's blocks."""

from amaranth import signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ffp import gabor
from hdl.ports import strobe

# A step applies one factor at one pixel. On each of its clocks it takes the two taps at one of these distances from the
# centre. The centre needs only one RAM port, which frees the other for a write. It comes fifth because the last step's
# column sum is ready then, and the newest pixel is needed only on the clock after.
DISTANCES = (4, 3, 2, 1, 0, 5)
RING_BITS = gabor.SIZE.bit_length()  # of the rows in the line buffers, and of the columns of sums kept

TERMS = strobe(data.StructLayout({"factor": range(len(gabor.FACTORS)), "value": signed(gabor.TERM_BITS)}))

# A bit for each response's register. A clock of `reserve` sets the bit in `reserved`, until that response is taken.
RESERVATIONS = wiring.Signature({"reserve": Out(len(gabor.ORIENTATIONS)), "reserved": In(len(gabor.ORIENTATIONS))})


def schedule_port(sizes: gabor.GaborSizes) -> wiring.Signature:
    """`distance` runs through DISTANCES without end, and `step` changes as it comes back to the first."""
    step = {
        "active": 1,
        "factor": range(len(gabor.FACTORS)),
        "column": range(sizes.columns),
        "row": RING_BITS,
        "stores": 1,  # `pixel` is new, and goes into the line buffers
        "pixel": 8,
        "responds": 1,  # the window lies inside the picture
    }
    return wiring.Signature(
        {"distance": Out(range(gabor.RADIUS + 1), init=DISTANCES[0]), "step": Out(data.StructLayout(step))}
    )
