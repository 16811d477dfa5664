"""The layers that are trained together, which reads which, and their weights as real numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ffp.layers import Layer, Weighted
from training.quantise import INPUT_FRACTION_BITS, RealLayer, dequantise_layer, quantise_layer

INPUT = -1


@dataclass(frozen=True)
class Graph:
    """Each layer reads its source: an earlier layer, by its number, or INPUT. Those that none reads are outputs."""

    layers: tuple[Layer, ...]
    sources: tuple[int, ...]

    @classmethod
    def chain(cls, layers: Sequence[Layer]) -> "Graph":
        return cls(tuple(layers), tuple(range(INPUT, len(layers) - 1)))

    @property
    def outputs(self) -> list[int]:
        return [number for number in range(len(self.layers)) if number not in self.sources]

    @property
    def weighted(self) -> dict[int, Weighted]:
        return {number: layer for number, layer in enumerate(self.layers) if isinstance(layer, Weighted)}

    def readers(self, source: int) -> list[Layer]:
        return [layer for layer, read in zip(self.layers, self.sources, strict=True) if read == source]

    def feeds_weights(self, source: int) -> bool:
        """Whether a weighted layer comes anywhere after this one."""
        readers = [number for number, read in enumerate(self.sources) if read == source]
        return any(isinstance(self.layers[reader], Weighted) or self.feeds_weights(reader) for reader in readers)

    def input_fraction_bits(self, number: int) -> int:
        source = self.sources[number]
        if source == INPUT:
            return INPUT_FRACTION_BITS
        layer = self.layers[source]
        return layer.fraction_bits if isinstance(layer, Weighted) else self.input_fraction_bits(source)

    def with_layers(self, changed: dict[int, Weighted]) -> "Graph":
        return replace(self, layers=tuple(changed.get(number, layer) for number, layer in enumerate(self.layers)))

    def quantised(self, reals: Sequence[RealLayer]) -> "Graph":
        """With the integers nearest to `reals`, which has an entry for each weighted layer."""
        pairs = zip(self.weighted.items(), reals, strict=True)
        return self.with_layers(
            {number: quantise_layer(layer, real, self.input_fraction_bits(number)) for (number, layer), real in pairs}
        )

    def reals(self) -> list[RealLayer]:
        return [dequantise_layer(layer, self.input_fraction_bits(number)) for number, layer in self.weighted.items()]
