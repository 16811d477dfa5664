"""Follows the image through an ONNX graph, giving FFP's layers in real numbers or every reason why it cannot."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
import onnx

from ffp.errors import FfpError, require_range
from training.importing.chain import Chain
from training.importing.constants import CONSTANT_OPERATORS, MAX_ELEMENTS, READ_SHAPES, constant_of
from training.importing.float_layers import Filter, FloatLayer, reading_grey
from training.importing.image_input import RAW, UNIT, ImageInput, Scaling
from training.importing.nodes import Flow, Node, places_of
from training.importing.onnx_file import STANDARD_DOMAINS, OnnxFile
from training.importing.operators import KEEP_SCORES, MAKE_SCORES, OPERATORS, require_supported

MAX_CLASSES = 4096
_LISTED_NODES = 8
_MALFORMED = (ValueError, TypeError, IndexError, KeyError, AttributeError, ArithmeticError, RuntimeError)


@dataclass(frozen=True, kw_only=True, eq=False)
class Traced:
    input: ImageInput
    scaling: Scaling
    layers: tuple[FloatLayer, ...]  # from pixels, 0 to 255, to a logit for each class
    logits: str  # the graph's tensor that holds them
    classes: int


def trace(file: OnnxFile, size: tuple[int, int] | None = None, scaling: Scaling | None = None) -> Traced:
    """Without `scaling`, a float input runs from 0 to 1."""
    graph, tracer = file.model.graph, _Tracer(file)
    for kind, values in (("inputs", graph.input), ("outputs", graph.output)):
        if len(values) != 1:
            tracer.faults[kind, f"a network must have one, not {len(values)}"] = [value.name for value in values]
    for value in graph.input:
        try:
            image = ImageInput.of(value, size)
            scaling = scaling or (RAW if image.takes_bytes else UNIT)
            tracer.values[value.name] = _pixels(image, scaling)
        except FfpError as error:
            tracer.faults["input", str(error)].append(value.name)
    with np.errstate(all="ignore"):  # what is not finite is refused by name
        tracer.visit_all()
    if tracer.faults or scaling is None:
        raise FfpError("\n  ".join(["this network cannot be imported:", *tracer.fault_lines()]))

    flow = tracer.values.get(graph.output[0].name)
    if not isinstance(flow, Flow):
        raise FfpError("the network's output does not depend on its input")
    require_range("the number of outputs", flow.places.size, 1, MAX_CLASSES)
    *layers, last = reading_grey(flow.chain.finished(flow.places.ravel()))
    if flow.places.size == 1 and isinstance(last, Filter):  # sigmoid(z) is softmax(0, z)
        last = replace(last, weights=np.insert(last.weights, 0, 0, axis=0), bias=np.insert(last.bias, 0, 0))
    logits, classes = flow.logits or graph.output[0].name, max(flow.places.size, 2)
    return Traced(input=image, scaling=scaling, layers=(*layers, last), logits=logits, classes=classes)


def _pixels(image: ImageInput, scaling: Scaling) -> Flow:
    if image.takes_bytes and scaling != RAW:
        raise FfpError("it takes the pixels as they are; leave out --input-range, --mean and --std")
    if len(scaling.black) > image.channels:
        raise FfpError("it has one channel, so --mean and --std take one number each")
    chain = Chain(shape=(*image.size, image.channels))
    chain = chain.scaled(scaling.step.reshape(1, 1, -1), np.reshape(scaling.black, (1, 1, -1)))
    return Flow(chain=chain, places=image.arranged(places_of(chain)), batch=image.shape[0])


class _Tracer:
    """After a fault, the values that depend on it are missing, and later nodes get only the checks that need none."""

    def __init__(self, file: OnnxFile) -> None:
        self.graph, self.opset = file.model.graph, file.opset
        self.faults: dict[tuple[str, str], list[str]] = defaultdict(list)  # names, by operator and cause
        self.values: dict[str, Flow | np.ndarray] = {}
        self.flowing = {value.name for value in self.graph.input}
        self.room = MAX_ELEMENTS
        self.readers: dict[str, list[onnx.NodeProto]] = defaultdict(list)
        for node in self.graph.node:
            for name in node.input:
                self.readers[name].append(node)

    def visit_all(self) -> None:
        for tensor in self.graph.initializer:
            try:
                self.values[tensor.name] = onnx.numpy_helper.to_array(tensor)
            except _MALFORMED:
                self.faults["weights", "they are truncated or damaged"].append(tensor.name)
        defined = {"", *self.flowing, *(tensor.name for tensor in self.graph.initializer)}
        unread = {name: len(nodes) for name, nodes in self.readers.items()}
        for proto in self.graph.node:
            try:
                if missing := [name for name in proto.input if name not in defined]:
                    raise FfpError(f"no node gives its input {missing[0]!r}")
                self._visit(proto)
            except (FfpError, *_MALFORMED) as error:
                cause = str(error) if isinstance(error, FfpError) else f"it does not go with its inputs ({error})"
                self.faults[proto.op_type, cause].append(proto.name or proto.output[0])
            defined.update(proto.output)
            for name in proto.input:
                unread[name] -= 1
                if not unread[name]:
                    self.values.pop(name, None)

    def fault_lines(self) -> list[str]:
        lines = []
        for (operator, cause), names in self.faults.items():
            more = f" and {len(names) - _LISTED_NODES} more" if len(names) > _LISTED_NODES else ""
            lines.append(f"{operator} {', '.join(map(repr, names[:_LISTED_NODES]))}{more}: {cause}")
        return lines

    def _visit(self, proto: onnx.NodeProto) -> None:
        operator, inputs = proto.op_type, [self.values.get(name) for name in proto.input]
        known = all(name in self.values for name in proto.input if name)
        shape_only = [
            operator in READ_SHAPES or (operator, position) == ("CastLike", 1) for position in range(len(inputs))
        ]
        flowing = [at for at, name in enumerate(proto.input) if name in self.flowing and not shape_only[at]]
        if flowing:
            self.flowing.update(proto.output)
        if proto.domain not in STANDARD_DOMAINS:
            raise FfpError(f"it belongs to {proto.domain!r}, not to standard ONNX")
        constants = [_constant(value, only) for value, only in zip(inputs, shape_only, strict=True)]
        node = Node(proto=proto, opset=self.opset, constants=constants)
        if not flowing and operator in CONSTANT_OPERATORS:
            if known:
                self.values[proto.output[0]] = value = constant_of(node, self.room)
                self.room -= value.size
            return
        require_supported(node, flowing)
        if any(name in self.readers for name in filter(None, proto.output[1:])):
            raise FfpError("only its first output can be used")
        if operator in MAKE_SCORES and not self._is_last(proto):
            raise FfpError("it is supported only at the network's end")
        if known and flowing and isinstance(flow := inputs[flowing[0]], Flow):
            self.values[proto.output[0]] = OPERATORS[operator](node, flow)

    def _is_last(self, proto: onnx.NodeProto) -> bool:
        """Whether the nodes after this one, up to the output, leave its scores in their order."""
        for _ in self.graph.node:
            readers = [node for node in self.readers.get(proto.output[0], ()) if node.op_type not in READ_SHAPES]
            if len(readers) != 1 or readers[0].op_type not in KEEP_SCORES:
                return not readers or [node.op_type for node in readers] == ["ArgMax"]  # which has its own refusal
            proto = readers[0]
        return False


def _constant(value: Flow | np.ndarray | None, shape_only: bool) -> np.ndarray | None:
    if isinstance(value, Flow):
        return np.broadcast_to(np.float32(0), value.shape) if shape_only else None
    return value
