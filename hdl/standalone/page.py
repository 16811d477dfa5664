"""The page that goes with a stand-alone core."""

from collections.abc import Mapping, Sequence

from hdl.standalone.markdown import code, table
from hdl.standalone.packets import Status
from hdl.standalone.setup import Setup
from hdl.standalone.verilog import MemoryShape

RESET_CLOCKS = 16  # which also empties the pipelines that have no reset
_CLOCK_MHZ = 100

_PAGE = """# {module}

The {title} of ffp-vision, for frames of {width}x{height} pixels. `{module}.v` is plain Verilog with no vendor's
cells, and its top module is `{module}`. It passes `verilator --lint-only` and has been simulated, but has never run
on hardware.

{origins}
{notice}
## Ports

{ports}

Both streams are AXI4-Stream: a beat passes on a rising edge when `tvalid` and `tready` are both high. Either side may
stall for any time. Every output comes from a register, so in a reset `m_axis_tvalid` and `s_axis_tready` fall on the
first rising edge. Reset the source too: the rest of a packet that a reset has cut counts as a short one.

## Frames

A packet is one frame: {pixels:,} beats, row by row from the top left, with `tlast` on the frame's last pixel alone.
Video that has `tlast` on every line must have it masked on all lines but the last.

## Results

Every packet in gives one packet out: the results, then a status beat, which alone has `tlast`.

{statuses}

{results}

{fields}

## Timing

{timing}

The figures are for streams that never stall. {remark}
`s_axis_tready` is low from a frame's last pixel until its status is ready, so a camera that cannot wait must drop whole
frames or go through a buffer. The testbench prints the simulated latency of its first frame.

## Memory

{memories}

That is {bits:,} bits in all, written for synthesis to infer block RAM.{images}

## Testbench

With Icarus Verilog on `PATH`:

```
pip install "cocotb>=2.1" cocotbext-axi pillow
python test_{module}.py
```

It sends the frames in `{module}_vectors.json` and demands the model's answers bit for bit: at full rate, with
random stalls on both sides, after packets of the wrong length, and after a reset at work. It exits with 0 if all
pass. `COCOTB_RANDOM_SEED` picks other stalls, and `WAVES=1` records waveforms under `sim_build`.

{vectors}

{caveat}The portrait is NASA's, in the public domain.

To see what the core finds in pictures of your own, name them:

```
python test_{module}.py photo.jpg
```

Each picture is {fitting}. The testbench prints the clocks that it
took, and leaves the frame and its results, as a PNG and a CSV file, in `sim_build/{module}`. It has no model of
its own: to compare these results with the model's too, export the core again with `--pictures photo.jpg`.
"""
_NOTICE = "\nThe cascade's ROM, and any bitstream made from it, must go with the licence in `{}_cascade_notice.txt`.\n"
_IMAGES = """ `$readmemh` loads the images
by their bare names: add them to the project, or put them in the folder where the tool runs. Most tools only warn of a
missing image, and the core then gives wrong results."""
_NO_RESULTS = "**The model finds nothing in these frames**, so the testbench cannot show that the core finds anything. "


def _ports(setup: Setup) -> str:
    pixel = "A grey pixel" if setup.pixel_bits == 8 else "An RGB565 pixel: red in bits 15:11, green 10:5, blue 4:0"
    rows = [
        ("aclk", "in", 1, "The only clock"),
        ("aresetn", "in", 1, f"Synchronous reset: hold it low for {RESET_CLOCKS} clocks. It drops the frame at work"),
        ("s_axis_tdata", "in", setup.pixel_bits, pixel),
        ("s_axis_tvalid", "in", 1, "A pixel is offered"),
        ("s_axis_tready", "out", 1, "The core has room for a frame"),
        ("s_axis_tlast", "in", 1, "The frame's last pixel"),
        ("m_axis_tdata", "out", setup.beat.bits, "A result or, with `m_axis_tlast`, the status"),
        ("m_axis_tvalid", "out", 1, "A beat is offered"),
        ("m_axis_tready", "in", 1, "The beat is taken"),
        ("m_axis_tlast", "out", 1, "The status, which ends the packet"),
    ]
    return table(("Port", "Direction", "Bits", "Meaning"), [(code(name), *rest) for name, *rest in rows])


def _statuses(setup: Setup) -> str:
    meanings = {
        Status.OK: "The results are complete",
        Status.SHORT: "`tlast` came early. The packet was dropped, and there are no results",
        Status.LONG: "`tlast` came late. The packet was dropped, up to its `tlast`, and there are no results",
    }
    if setup.may_fail or not setup.may_find_nothing:
        meanings[Status.FAILED] = "A fault: the core ended with no results. A bad ROM image can also give 0"
    return table(("Status", "Meaning"), [(status.value, meaning) for status, meaning in meanings.items()])


def _fields(setup: Setup, meanings: Mapping[str, str]) -> str:
    rows, low = [], 0
    for name, width in setup.beat.widths.items():
        bits = f"{low + abs(width) - 1}:{low}" if abs(width) > 1 else low
        rows.append((bits, code(name), meanings[name] + (", in two's complement" if width < 0 else "")))
        low += abs(width)
    return table(("Bits", "Field", "Meaning"), rows)


def _rounded(number: float) -> str:
    return f"{float(f'{number:.2g}'):,.10g}"


def _timing(setup: Setup) -> str:
    pixels, latency = setup.width * setup.height, setup.clocks()
    rows = [
        ("Taking a frame", f"{pixels:,} clocks: a pixel a clock"),
        ("Latency, from the last pixel to the status", f"About {_rounded(latency)} clocks (estimated)"),
        (f"Throughput at {_CLOCK_MHZ} MHz", f"About {_rounded(_CLOCK_MHZ * 1e6 / (pixels + latency))} frames a second"),
        ("From the end of a reset to `s_axis_tready`", f"{len(setup.table) + 2} clocks"),
    ]
    return table(("Step", "Time"), rows)


def core_page(
    setup: Setup,
    module: str,
    origins: Mapping[str, str],
    memories: Mapping[MemoryShape, int],
    results: Mapping[str, Sequence[int]],
) -> str:
    about_results, meanings, remark = setup.describe()
    memory_rows = [
        (shape.name, count, f"{shape.depth:,} x {shape.width}", shape.image and code(shape.image))
        for shape, count in memories.items()
    ]
    return _PAGE.format(
        module=module,
        title=setup.title,
        width=setup.width,
        height=setup.height,
        pixels=setup.width * setup.height,
        origins=table(("Built with", "From"), [(what, code(name)) for what, name in origins.items()]),
        notice=_NOTICE.format(module) if setup.notice else "",
        ports=_ports(setup),
        statuses=_statuses(setup),
        results=about_results,
        fields=_fields(setup, meanings),
        timing=_timing(setup),
        remark=remark,
        memories=table(("Memory", "Copies", "Words x bits", "Image"), memory_rows),
        bits=sum(shape.depth * shape.width * count for shape, count in memories.items()),
        images=_IMAGES if any(shape.image for shape in memories) else "",
        vectors=table(("Frame", "Results"), [(name, len(beats)) for name, beats in results.items()]),
        fitting="stretched to fill the frame"
        if setup.stretches_pictures
        else "resized to fit the frame, with grey borders",
        caveat="" if any(results.values()) else _NO_RESULTS,
    )
