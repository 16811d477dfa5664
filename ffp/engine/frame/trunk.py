"""A proposer as a chain of layers, each with its shapes for one size of frame."""

from dataclasses import dataclass, replace
from itertools import dropwhile

from ffp.detector.proposer import PIXELS_A_WORD, Proposer
from ffp.engine.formats import SHUFFLED_WORDS
from ffp.engine.lowering import Stage
from ffp.engine.sizes import NetworkSizes
from ffp.errors import FfpError
from ffp.layers import Shape, Weighted


@dataclass(frozen=True)
class Reach:
    """How a layer's outputs depend on its inputs, along its rows or its columns."""

    size: int  # of the input
    window: int
    stride: int
    padding: int  # before the first input

    @property
    def overlap(self) -> int:
        return self.window - self.stride

    def padded(self, outputs: range) -> range:
        """The inputs that `outputs` read, of which those below 0 and from `size` on are padding."""
        return range(
            outputs.start * self.stride - self.padding, outputs.stop * self.stride - self.padding + self.overlap
        )

    def inputs(self, outputs: range) -> range:
        return clipped(self.padded(outputs), self.size)


def clipped(span: range, size: int) -> range:
    return range(max(span.start, 0), min(span.stop, size))


@dataclass(frozen=True, kw_only=True, eq=False)
class Link:
    """One layer. The last head is the trunk's last link; each other head hangs on the link whose input it shares."""

    stage: Stage
    rows: Reach
    columns: Reach
    lanes: int
    gains_by_doubling: bool
    shuffles: bool = False  # whether it reads a frame whose rows are whole groups of SHUFFLED_WORDS
    head: "Link | None"

    @property
    def planes(self) -> int:
        """Of the input: a word holds two channels."""
        return -(-self.stage.shape[2] // 2)


def trunk_of(proposer: Proposer, height: int, width: int, sizes: NetworkSizes) -> list[Link]:
    links: list[Link] = []
    shape, signed, head = (height, width // PIXELS_A_WORD, PIXELS_A_WORD), True, None
    for number, branch in enumerate(proposer.branches, 1):
        for layer in branch.layers:
            links.append(_link(f"layer {len(links) + 1}", layer, shape, signed, sizes, head))
            shape, signed, head = layer.output_shape(shape), layer.signed, None
        head = _link(f"head {number}", branch.head, shape, signed, sizes, None)
    assert head
    links[0] = replace(links[0], shuffles=width % (SHUFFLED_WORDS * PIXELS_A_WORD) == 0)
    for link in dropwhile(lambda link: not link.head, links):  # only what the trunk reads is worked out for a head
        for reach, outputs in zip((link.rows, link.columns), link.stage.output_shape, strict=False):
            if len(reach.inputs(range(outputs))) < reach.size:
                raise FfpError(f"{link.stage.name} skips its last inputs, so the core cannot run it after a head")
    return [*links, head]


def _link(name: str, layer: Weighted, shape: Shape, signed: bool, sizes: NetworkSizes, head: Link | None) -> Link:
    stage = Stage(name=name, layer=layer, shape=shape, signed=signed, in_strips=True)
    rows, columns = (Reach(shape[at], layer.window[at], layer.stride[at], layer.padding[at]) for at in range(2))
    for at, reach in enumerate((rows, columns)):
        if max(layer.padding[at::2]) >= reach.window:
            raise FfpError(f"{name} has outputs that see only padding, so the core cannot run it in strips")
        if reach.overlap < 0:
            raise FfpError(f"{name} has a stride longer than its window, so the core cannot run it in strips")
    lanes = stage.lanes(sizes)
    return Link(
        stage=stage,
        rows=rows,
        columns=columns,
        lanes=lanes,
        gains_by_doubling=stage.gains_by_doubling(sizes),
        head=head,
    )
