"""The model file: named networks in a safetensors container, with a version and a checksum."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import safetensors.numpy

from ffp.crop import Preprocessing
from ffp.errors import FfpError
from ffp.files import read_with
from ffp.layers import Layer, Pool, Weighted
from ffp.network import Head, Network
from ffp.outputs import model_kind, write_result

FORMAT_VERSION = 1
MAX_FILE_BYTES = 128 << 20  # a full gallery takes 90 MiB
SHIPPED = Path(__file__).parent / "models"

CLASSIFIER = "classifier"  # the network that reads a whole face
CLASSES = "classes"  # its head that holds the class scores
CLASSIFIER_KIND = model_kind("a classifier's model file", CLASSIFIER)

_ARRAYS = ("weights", "bias", "shift")

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Model:
    networks: Mapping[str, Network]
    notes: Mapping[str, Any] = field(default_factory=dict)  # free-form JSON, such as how it was trained

    @property
    def classifier(self) -> Network:
        network = self.networks.get(CLASSIFIER)
        if not (network and network.preprocessing and any(head.name == CLASSES for head in network.heads)):
            raise FfpError(f"the model has no network {CLASSIFIER!r} that takes a crop and has a head {CLASSES!r}")
        return network

    @property
    def class_names(self) -> tuple[str, ...]:
        return next(head.labels for head in self.classifier.heads if head.name == CLASSES)


def save_model(model: Model, path: Path) -> None:
    write_result(path, model_kind("a model of the same kind", *model.networks), encode_model(model))


def load_model(name_or_path: str | Path) -> Model:
    """A shipped model by its name, or a model file."""
    return load_named(decode_model, name_or_path, SHIPPED, "model")


def load_named(decode: Callable[[bytes], T], name_or_path: str | Path, folder: Path, kind: str) -> T:
    """One of the files that are shipped in `folder`, by its name, or any other by its path."""
    shipped = {path.stem: path for path in folder.glob("*.ffp")}
    path = shipped.get(name_or_path, Path(name_or_path)) if isinstance(name_or_path, str) else name_or_path
    missing = f"no such {kind} file (the shipped {kind}s: {', '.join(sorted(shipped))})"
    return read_with(decode, path, max_bytes=MAX_FILE_BYTES, missing=missing)


def encode_model(model: Model) -> bytes:
    tensors = {
        f"{name}/{number}/{array}": getattr(layer, array)
        for name, network in model.networks.items()
        for number, layer in enumerate(network.layers)
        if isinstance(layer, Weighted)
        for array in _ARRAYS
    }
    networks = {name: _describe(network) for name, network in model.networks.items()}
    description = {"version": FORMAT_VERSION, "networks": networks, "notes": dict(model.notes)}
    tensors["description"] = np.frombuffer(json.dumps(description, default=np.generic.item).encode(), np.uint8)
    return safetensors.numpy.save({**tensors, "sha256": _checksum(tensors)})


def decode_model(content: bytes) -> Model:
    if len(content) > MAX_FILE_BYTES:
        raise FfpError(f"a model file may hold at most {MAX_FILE_BYTES >> 20} MiB")
    try:
        tensors = safetensors.numpy.load(content)
        if not np.array_equal(tensors.pop("sha256"), _checksum(tensors)):
            raise FfpError("the model file is damaged: its checksum does not match")
        description = json.loads(tensors["description"].tobytes())
        if description["version"] != FORMAT_VERSION:
            raise FfpError(
                f"the model file has format version {description['version']!r}, and this release reads "
                f"version {FORMAT_VERSION}: upgrade ffp-vision"
            )
        networks = {name: _network(name, entry, tensors) for name, entry in description["networks"].items()}
        return Model(networks, dict(description["notes"]))
    except safetensors.SafetensorError as error:
        raise FfpError(f"not a model file, or a truncated or damaged one ({error})") from None
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise FfpError(f"not an FFP model file, or a damaged one ({type(error).__name__}: {error})") from None


def _checksum(tensors: Mapping[str, np.ndarray]) -> np.ndarray:
    digest = hashlib.sha256()
    for name, tensor in sorted(tensors.items()):
        digest.update(json.dumps([name, tensor.dtype.name, tensor.shape]).encode() + tensor.tobytes())
    return np.frombuffer(digest.digest(), np.uint8)


def _describe(network: Network) -> dict[str, Any]:
    return {
        "input_shape": network.input_shape,
        "preprocessing": network.preprocessing and asdict(network.preprocessing),
        "heads": [asdict(head) for head in network.heads],
        "layers": [
            {item.name: getattr(layer, item.name) for item in fields(layer) if item.name not in _ARRAYS}
            for layer in network.layers
        ],
    }


def _with_tuples(entry: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in entry.items()}


def _network(name: str, entry: dict[str, Any], tensors: Mapping[str, np.ndarray]) -> Network:
    def layer(number: int, settings: dict[str, Any]) -> Layer:
        if "kind" in settings:
            return Pool(**settings)
        arrays: dict[str, Any] = {array: tensors[f"{name}/{number}/{array}"] for array in _ARRAYS}
        return Weighted(**settings, **arrays)

    return Network(
        input_shape=tuple(entry["input_shape"]),
        layers=tuple(layer(number, _with_tuples(settings)) for number, settings in enumerate(entry["layers"])),
        heads=tuple(Head(**_with_tuples(head)) for head in entry["heads"]),
        preprocessing=None if entry["preprocessing"] is None else Preprocessing(**_with_tuples(entry["preprocessing"])),
    )
