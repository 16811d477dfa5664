"""Reads an ONNX file within limits, with the weights that lie beside it."""

import graphlib
import heapq
from dataclasses import dataclass
from pathlib import Path

import onnx
from onnx import external_data_helper

from ffp.errors import FfpError
from ffp.files import read_with

MAX_BYTES = 64 << 20  # of the file, and of its external data
MAX_NODES = 2000
MIN_OPSET = 7  # ONNX Runtime runs nothing older
STANDARD_DOMAINS = ("", "ai.onnx")


@dataclass(frozen=True)
class OnnxFile:
    model: onnx.ModelProto  # only what the outputs depend on, with every weight inside it
    opset: int


def read_onnx(path: Path) -> OnnxFile:
    return read_with(lambda content: _decode(content, path), path, max_bytes=MAX_BYTES, missing="no such file")


def _decode(content: bytes, path: Path) -> OnnxFile:
    if len(content) > MAX_BYTES:
        raise FfpError(f"an ONNX file may hold at most {MAX_BYTES >> 20} MiB")
    try:
        model = onnx.load_model_from_string(content)
    except Exception:  # protobuf's own error, which onnx does not export
        model = onnx.ModelProto()
    opset = next((entry.version for entry in model.opset_import if entry.domain in STANDARD_DOMAINS), None)
    if opset is None or not model.graph.output:
        raise FfpError("not an ONNX file, or a truncated one; export a PyTorch or Keras file to ONNX first")
    if opset < MIN_OPSET:
        raise FfpError(f"the file has opset {opset}; export it again with opset {MIN_OPSET} or later")
    if len(model.graph.node) > MAX_NODES:
        raise FfpError(f"a graph may have at most {MAX_NODES:,} nodes, not {len(model.graph.node):,}")
    model = _pruned(model)
    _load_external_data(model.graph, path.parent)
    return OnnxFile(model, opset)


def _in_order(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    """Each node after those that it reads, and otherwise in the file's order. keras2onnx writes them unsorted."""
    makers = {name: number for number, node in enumerate(graph.node) for name in node.output if name}
    sorter = graphlib.TopologicalSorter(
        {number: [makers[name] for name in node.input if name in makers] for number, node in enumerate(graph.node)}
    )
    try:
        sorter.prepare()
    except graphlib.CycleError as error:
        node = graph.node[error.args[1][0]]
        raise FfpError(f"the {node.op_type} node {node.name!r} depends on its own output") from None
    nodes, ready = [], list[int]()
    while sorter.is_active():
        for number in sorter.get_ready():
            heapq.heappush(ready, number)
        sorter.done(number := heapq.heappop(ready))
        nodes.append(graph.node[number])
    return nodes


def _pruned(model: onnx.ModelProto) -> onnx.ModelProto:
    graph, nodes = model.graph, []
    needed = {output.name for output in graph.output}
    for node in reversed(_in_order(graph)):
        if needed.intersection(filter(None, node.output)):
            nodes.append(node)
            needed.update(node.input)
    weights = [tensor for tensor in graph.initializer if tensor.name in needed]
    needed -= {tensor.name for tensor in weights}  # some exporters list the weights as inputs too
    inputs = [value for value in graph.input if value.name in needed]
    pruned = onnx.helper.make_graph(nodes[::-1], "network", inputs, graph.output, weights)
    return onnx.helper.make_model(pruned, opset_imports=model.opset_import, ir_version=max(model.ir_version, 4))


def _load_external_data(graph: onnx.GraphProto, folder: Path) -> None:
    tensors = [*graph.initializer, *(attribute.t for node in graph.node for attribute in node.attribute)]
    total = 0
    for tensor in filter(external_data_helper.uses_external_data, tensors):
        entries = {entry.key: entry.value for entry in tensor.external_data}
        name = entries.get("location", "")
        try:
            path = (folder / name).resolve()
            if not path.is_relative_to(folder.resolve()):
                raise FfpError(f"its weights are in {name!r}, outside its folder; move them in, or export it again")
            if not path.is_file():
                raise FfpError(f"its weights are in {name!r}, which is missing; copy that file beside it")
            total += int(entries.get("length", 0)) or path.stat().st_size
            if total > MAX_BYTES:
                raise FfpError(f"external weights may take at most {MAX_BYTES >> 20} MiB")
            external_data_helper.load_external_data_for_tensor(tensor, str(folder))
        except (onnx.checker.ValidationError, ValueError) as error:
            raise FfpError(f"its weights in {name!r} are truncated or cannot be read ({error})") from None
        tensor.data_location = onnx.TensorProto.DEFAULT
        del tensor.external_data[:]
