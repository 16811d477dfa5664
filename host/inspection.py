"""Looks inside the gateware: its signals clock by clock, and a network's values layer by layer."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ffp.crop import Crop
from ffp.errors import FfpError
from ffp.layers import Weighted
from ffp.network import Head, Network
from host.analyzer import Analyzer, Picture
from host.devices.device import Device, Frame, StageResult
from host.devices.model import MODEL, ModelDevice
from host.pipelines.default import Pipeline
from host.results import Analysis

if TYPE_CHECKING:
    from sim.board.virtual_board import VirtualBoard


def virtual_board(analyzer: Analyzer) -> "VirtualBoard":
    """The board behind `Analyzer("sim")`, whose `record` and `signals` give its waveforms."""
    from sim.board.virtual_board import VirtualBoard

    link = getattr(analyzer.device, "link", None)
    if not (link and isinstance(link.transport, VirtualBoard)):
        raise FfpError("only the virtual board has signals to record: the device must be sim")
    return link.transport


@dataclass(frozen=True, kw_only=True)
class LayerValues:
    """One layer's integer outputs, each as (inputs, height, width, channels)."""

    name: str  # "input" is the crop, after any normalisation
    model: np.ndarray
    gateware: np.ndarray | None  # None if the board could not run the network up to here
    reason: str | None = None  # why it could not

    @property
    def differences(self) -> int | None:
        return None if self.gateware is None else int((self.model != self.gateware).sum())


def compare_layers(analyzer: Analyzer, image: Picture, *, cropped: bool = False) -> list[LayerValues]:
    """The expression network's values for every face in `image`, from the model and from the analyzer's board."""
    if not isinstance(analyzer.pipeline, Pipeline):
        raise FfpError("layers are compared for the default pipeline's network, not for the paper's")
    network, noting = analyzer.pipeline.model.classifier, _NotingCrops()
    analyzer.pipeline.run(noting, Frame.of(analyzer.read(image)), Analysis(), cropped=cropped)
    batches = [(frame, crops) for frame, used, crops in noting.calls if used is network and crops]
    if not batches:
        raise FfpError("no face was found; if the picture is one face, say that it is cropped")
    return compare_network(
        analyzer.device, network, lambda device, cut: [device.classify(frame, cut, crops) for frame, crops in batches]
    )


def compare_network(
    device: Device, network: Network, run: Callable[[Device, Network], Sequence[StageResult]]
) -> list[LayerValues]:
    """For any network. `run` gives a device its inputs, through calls of `classify` or `infer`.

    The core sends back only its last layer, so the network is cut short after each layer in turn, and compiled anew.
    """
    if isinstance(device, ModelDevice):
        raise FfpError("the model is compared with gateware, so the device must be sim or a serial port")
    layers = []
    for depth, shape in enumerate(network.shapes):
        cut = _cut(network, depth)
        expected, results = run(ModelDevice(), cut), run(device, cut)
        model, gateware = (
            np.concatenate([result.values for result in side]).reshape(-1, *shape) for side in (expected, results)
        )
        fallback = next((result for result in results if result.ran_on == MODEL), None)
        layers.append(
            LayerValues(
                name=f"layer{depth}" if depth else "input",
                model=model,
                gateware=None if fallback else gateware,
                reason=fallback.fallback if fallback else None,
            )
        )
    return layers


def _cut(network: Network, depth: int) -> Network:
    layers, shape = network.layers[:depth], network.shapes[depth]
    if not any(isinstance(layer, Weighted) for layer in layers):  # a network needs one, so add one that changes nothing
        zeros, clamp = np.zeros(shape[2], int), (-128, 127) if network.signed[depth] else (0, 255)
        ones = np.ones((shape[2], 1, 1, 1), int)
        layers += (Weighted(weights=ones, bias=zeros, shift=zeros, groups=shape[2], clamp=clamp),)
    head = Head(name="values", labels=tuple(map(str, range(math.prod(shape)))), kind="linear")
    return replace(network, layers=layers, heads=(head,))


class _NotingCrops(ModelDevice):
    def __init__(self) -> None:
        self.calls: list[tuple[Frame, Network, Sequence[Crop]]] = []

    def classify(self, frame: Frame, network: Network, crops: Sequence[Crop]) -> StageResult:
        self.calls.append((frame, network, crops))
        return super().classify(frame, network, crops)
