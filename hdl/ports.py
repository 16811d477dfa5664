"""The interfaces that join a core to the job runner and to the SDRAM."""

from collections.abc import Sequence

from amaranth import Module, Signal, signed, unsigned
from amaranth.hdl import ShapeLike
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ffp import frame_store
from ffp.records import Record


def layout_of(record: Record) -> data.StructLayout:
    return data.StructLayout(
        {name: signed(-width) if width < 0 else unsigned(width) for name, width in record.widths.items()}
    )


def strobe(shape: ShapeLike) -> stream.Signature:
    """A stream that cannot be stalled: its payload counts on each clock on which `valid` is high."""
    return stream.Signature(shape, always_ready=True)


BYTES = stream.Signature(8)

MEMORY_REQUEST = data.StructLayout({"address": frame_store.ADDRESS_BITS, "write": 1, "data": 16})

# A client's side of the SDRAM: a word a clock while rows stay open. Read words return in order, some clocks later,
# and cannot be stalled, so a client asks only for what it has room for.
MEMORY_PORT = wiring.Signature({"request": Out(stream.Signature(MEMORY_REQUEST)), "response": In(strobe(16))})

# A write to a core's on-chip table, from the link's side. A core ignores addresses outside its table.
TABLE_WRITE = strobe(data.StructLayout({"address": 16, "data": 32}))


class JobEdit(wiring.Signature):
    """Lets a core change fields of the job that it is running, which spares it a wide register of its own.

    Each of the named `fields` whose bit of `select` is high takes the low bits of `value` at the next clock edge.
    """

    def __init__(self, job: Record, fields: Sequence[str]) -> None:
        self.fields = [layout_of(job)[name] for name in fields]
        super().__init__({"select": Out(len(fields)), "value": Out(max(field.width for field in self.fields))})

    def apply(self, m: Module, edit: wiring.PureInterface, job: Signal) -> None:
        """Makes the edits in `job`, the register that holds the job."""
        for selected, field in zip(edit.select, self.fields, strict=True):
            with m.If(selected):
                m.d.sync += job[field.offset : field.offset + field.width].eq(edit.value)


def core_members(job: Record) -> dict[str, wiring.Member]:
    """The ports that every core has.

    Ports:
        job: Stays valid, and so unchanged, while the core works. `job.ready` rises for one clock once the last result
            byte has been taken and no read is in flight. Any job, however wrong, ends.
        result: The answer's bytes. `result.valid` is low while the core has no job.

    A core is reset, even in the middle of a job, whenever the host starts afresh. So all control state needs a reset,
    and what a table write sets must survive one.

    A core may add `memory` (an array of Out(MEMORY_PORT)), `scratch` (Out(scratch_port(...))), `table`
    (In(TABLE_WRITE)) and, in one core at most, `job_edit` (Out(JobEdit(...))); the top level connects those that it
    finds.
    """
    return {"job": In(stream.Signature(layout_of(job))), "result": Out(BYTES)}


def block_control(job: Record) -> wiring.Signature:
    """A core's side of one of its blocks that does a part of each job.

    Ports:
        job: Steady while `run` is high.
        run: Raising it starts the block, and lowering it readies the block for the next job.
        finished: High from the end of the block's work until `run` falls.
    """
    return wiring.Signature({"job": Out(layout_of(job)), "run": Out(1), "finished": In(1)})
