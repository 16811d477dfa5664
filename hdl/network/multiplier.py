"""The one 18x18 multiplier that the cropper and the normaliser share, since they never work at the same time."""

from amaranth import Module, Mux, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from ffp.engine.timing import QUOTIENT_BITS
from ffp.frame_store import SIDE_BITS
from hdl.network.ports import GAIN_MULTIPLIER, ROW_MULTIPLIER
from hdl.pipeline import register


class SharedMultiplier(wiring.Component):
    """Multiplies for the cropper while `cropping` is high, and otherwise for the normaliser.

    Ports:
        cropper, normaliser: `product` follows `left` and `right` by `latency` clocks. Only the cropper stalls the
            multiplier, and only the clocks on which its `enable` is high count.
        cropping: steady throughout an instruction. A core with no cropper ignores it.
    """

    latency = 2

    def __init__(self, has_cropper: bool) -> None:
        self.has_cropper = has_cropper
        super().__init__({"cropper": In(ROW_MULTIPLIER), "normaliser": In(GAIN_MULTIPLIER), "cropping": In(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        left, right, enable = self.normaliser.left, self.normaliser.right, self.cropper.enable
        if self.has_cropper:
            left, right = Mux(self.cropping, self.cropper.left, left), Mux(self.cropping, self.cropper.right, right)
        left = register(m, "left_factor", left, shape=signed(SIDE_BITS + 1), enable=enable)
        right = register(m, "right_factor", right, shape=signed(QUOTIENT_BITS + 1), enable=enable)
        product = register(m, "product", left * right, shape=self.normaliser.product.shape(), enable=enable)
        m.d.comb += [self.cropper.product.eq(product), self.normaliser.product.eq(product)]
        return m
