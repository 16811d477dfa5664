"""Paces a strip's rows, so that none overwrites a row that an unfinished window still needs."""

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from hdl.haar.layouts import CURRENT_STRIP, JOB, ROW, STRIP_LAYOUT


class BandPacer(wiring.Component):
    """Says which row of the strip to scale next, and holds it back until the scratch memory has room for it.

    While the lanes finish one band, the scaler may make as many rows of the next band as the plan allows, but never
    that band's last row. The next band may belong to the next strip.

    job, strip: what is being scanned.
    rows: each row of the strip after `strip.start`, at most one in five clocks.
    band_queued: a pulse when a band's last window has gone into the queue.
    band_released: a pulse when the lanes have finished a band.
    band_pending: high from a band's last row until its release.
    strip_done: pulses together with the `band_queued` of the strip's last band.
    layout: of the strip that the lanes are on, which may be the one before `strip`.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "job": In(JOB),
                "strip": In(CURRENT_STRIP),
                "rows": Out(stream.Signature(ROW)),
                "band_queued": In(1),
                "band_released": In(1),
                "band_pending": Out(1),
                "strip_done": Out(1),
                "layout": Out(STRIP_LAYOUT),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        strip, row = self.strip.record, self.rows.payload
        row_number = Signal.like(strip.last_row, reset_less=True)
        band_rows_left = Signal.like(strip.band_rows, reset_less=True)  # rows of windows
        lead_rows_left = Signal.like(strip.lead_rows, reset_less=True)  # rows of pixels, while a band is pending
        at_last_row = Signal()
        sliding_one_row_ago = Signal()
        sliding_two_rows_ago = Signal()
        lanes_on_last_strip = Signal()

        with m.If(self.band_released):
            m.d.sync += [self.band_pending.eq(0), lanes_on_last_strip.eq(0)]
        with m.If(~lanes_on_last_strip):
            m.d.sync += [self.layout[name].eq(strip[name]) for name, _ in STRIP_LAYOUT]
        with m.FSM():
            with m.State("IDLE"):
                m.d.sync += [row_number.eq(0), row.eq(0), row.first.eq(1)]
                m.d.sync += [band_rows_left.eq(strip.band_rows), lead_rows_left.eq(strip.opening_rows)]
                m.d.sync += [sliding_one_row_ago.eq(0), sliding_two_rows_ago.eq(0)]
                with m.If(self.strip.start):
                    m.next = "DESCRIBE"
            with m.State("DESCRIBE"):
                # The inner window is two rows short of the window, so the first windows come two rows after sliding.
                m.d.sync += [
                    at_last_row.eq(row_number == strip.last_row),
                    row.sliding.eq(row.sliding | (row_number == self.job.inner_height)),
                    row.windows.eq(sliding_two_rows_ago & ~(strip.double_step & row.windows)),
                ]
                m.next = "CLOSE_BAND"
            with m.State("CLOSE_BAND"):
                m.d.sync += row.ends_band.eq(at_last_row | (row.windows & (band_rows_left == 0)))
                m.next = "WAIT"
            with m.State("WAIT"):
                with m.If(~self.band_pending | (lead_rows_left.any() & ~row.ends_band)):
                    m.d.sync += self.rows.valid.eq(1)
                    m.next = "OFFER"
            with m.State("OFFER"):
                with m.If(self.rows.ready):
                    m.d.sync += self.rows.valid.eq(0)
                    m.next = "COUNT"
            with m.State("COUNT"):
                m.d.sync += [
                    row_number.eq(row_number + 1),
                    row.first.eq(0),
                    sliding_one_row_ago.eq(row.sliding),
                    sliding_two_rows_ago.eq(sliding_one_row_ago),
                    band_rows_left.eq(band_rows_left - row.windows),
                    lead_rows_left.eq(lead_rows_left - 1),
                ]
                with m.If(row.ends_band):
                    m.d.sync += self.band_pending.eq(1)
                    m.d.sync += [band_rows_left.eq(strip.band_rows), lead_rows_left.eq(strip.lead_rows)]
                m.next = "DESCRIBE"
                with m.If(at_last_row):
                    m.next = "FINISH"
            with m.State("FINISH"):
                with m.If(self.band_queued):
                    m.d.comb += self.strip_done.eq(1)
                    m.d.sync += lanes_on_last_strip.eq(1)
                    m.next = "IDLE"
        return m
