"""The interface through which jobs are given to the cores, and those between the blocks of the sensor."""

from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ffp.frame_store import SLOT_BITS
from ffp.sensor.report import Status
from ffp.wire import JOB_TRAILER
from hdl.link.ports import PACKETS
from hdl.ports import BYTES, strobe
from hdl.report.ports import FRAME, SETTINGS

BYTES_AFTER_ROOM = 2  # the most result bytes that still come once `room` is low


def job_port(cores: int) -> wiring.Signature:
    """The side of a source of jobs, such as the host's link or a sequencer on the chip.

    A source raises `claim`, waits for `granted`, and then runs any number of jobs, one after the other. For each it
    sends the job's bytes to `load`, gives a `start`, and takes `result` bytes until `done`.

    Ports:
        claim: High for as long as the source needs the cores. It must stay high from `start` to `done`.
        granted: Rises a clock after `claim` at the earliest, and falls a clock after it. Sources take turns.
        load: The job's bytes, highest first, at most one a clock. None may come while a job runs.
        start: The number of the core that is to run the loaded job. It may come with the last byte.
        result: The core's answer, at most a byte a clock.
        room: Lowering this stalls the core. Up to BYTES_AFTER_ROOM more bytes come, counting from that clock.
        done: High for one clock, after the last result byte. The next job may be loaded from then on.
        cycles: The job's clocks so far, without those on which `room` held up a byte. It stays from `done` to `start`.
        stop: Ends any job with no `done`, and holds every core in reset. Only the source that has the cores, or had
            them last, is obeyed. To end a job, keep `claim` and `stop` high until its memory reads have returned.
    """
    return wiring.Signature(
        {
            "claim": Out(1),
            "granted": In(1),
            "load": Out(strobe(8)),
            "start": Out(strobe(range(cores))),
            "result": In(strobe(8)),
            "room": Out(1, init=1),
            "done": In(1),
            "cycles": In(JOB_TRAILER.widths["cycles"]),
            "stop": Out(1),
        }
    )


STATUS = range(max(Status) + 1)

# The reader's side of the sensor's image. While `read` is high, `bytes` gives the image from its first byte on.
IMAGE_SOURCE = wiring.Signature({"read": Out(1), "bytes": In(BYTES)})

ORIENTATION = data.StructLayout({"turns": 2, "mirror": 1, "flip": 1})  # as `ffp.sensor.spec.oriented` takes them

# The frame loop's side of a camera, or of any other source of frames.
#   enable: High while frames are wanted.
#   slot, orientation: Where and how the next frame is to be stored. They count on the clock on which one has `ended`.
#   ended: A frame is over, and the next begins. The payload says that the frame lies whole in its slot. The first
#       after `enable` rises says only that storing has begun. A whole frame lasts more than four clocks.
#   idle: No frame waits or is being searched, so a source that can wait loses none by ending one now.
#   confirm, confirmed: `confirm` asks whether the frames that have ended can be trusted. It stays high until a clock
#       on which `confirmed` is.
#   fault: Status.OK, or the reason why the source must be set up again.
FRAME_SOURCE = wiring.Signature(
    {
        "enable": Out(1),
        "slot": Out(SLOT_BITS),
        "orientation": Out(ORIENTATION),
        "ended": In(strobe(1)),
        "idle": Out(1),
        "confirm": Out(1),
        "confirmed": In(1),
        "fault": In(STATUS),
    }
)

# The frame loop's side of `hdl.report.FaceTable`, whose ports have the same names.
FACE_TABLE = wiring.Signature({"result": Out(PACKETS), "frame": Out(FRAME), "broken": In(1), "threshold": In(16)})

# What an I2C master has asked for. The settings may change on any clock, and `single_shot` is high for one.
REQUESTS = wiring.Signature({"settings": Out(SETTINGS), "single_shot": Out(1)})


def outcome_port(slots: int) -> wiring.Signature:
    """What becomes of the frames, for the LEDs and a monitor.

    Ports:
        status: That of the latest report.
        published: A frame's slot, on the clock on which the face table takes the end of its result.
        held: A bit for each slot that must be kept. That of a published slot must be high on the next clock.
    """
    return wiring.Signature(
        {"status": Out(STATUS, init=Status.STARTING), "published": Out(strobe(SLOT_BITS)), "held": In(slots)}
    )
