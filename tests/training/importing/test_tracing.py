import warnings

import numpy as np
import onnx
import onnxruntime
import pytest

from ffp.errors import FfpError
from ffp.model_file import CLASSES
from training.importing import onnx_file
from training.importing.calibration import calibrate
from training.importing.float_layers import run_layers
from training.importing.image_input import CENTRED, RAW, UNIT
from training.importing.job import Import
from training.importing.onnx_file import read_onnx
from training.importing.operators import OPERATORS
from training.importing.reference import Reference
from training.importing.tracing import trace

MNIST = UNIT.standardised(0.1307, 0.3081)
ONE = [1, 1, 1, 1]


def require_faithful(path, scaling=MNIST, size=None):
    """The float layers equal the graph, and the integers stay near them on images that calibration has not seen."""
    file = read_onnx(path)
    traced = trace(file, size, scaling)
    rng = np.random.default_rng(1)
    pixels = (rng.random((264, *traced.input.size)) ** rng.uniform(0.3, 3, (264, 1, 1)) * 256).astype(np.uint8)
    theirs = Reference(file, traced).logits(pixels[:64])
    assert np.allclose(run_layers(traced.layers, pixels[:64]), theirs, atol=1e-4 * np.abs(theirs).max())

    network = calibrate(traced, tuple(map(str, range(traced.classes))), pixels[64:])
    ours, theirs = network.scores(network.run(pixels[:64]))[CLASSES], network.heads[0].scores(theirs)
    assert np.abs(ours - theirs).mean() < 0.1 * theirs.std(axis=0).mean()
    return traced


def view(g):
    """What PyTorch makes of x.view(x.size(0), -1)."""
    x = g.last
    batch = g.add("Shape").add("Gather", 0).add("Unsqueeze", [0]).add("Concat", [-1], axis=0).last
    return g.add("Reshape", reads=[x, batch])


NETWORKS = {
    "plain": lambda g: g.conv(1, 4).add("Relu").add("MaxPool", kernel_shape=[2, 2], strides=[2, 2]).dense(80),
    "padded input": lambda g: g.conv(1, 4, pads=ONE).norm(4).add("Relu").dense(480).add("Softmax"),
    "uneven": lambda g: g.conv(1, 3, (2, 5), pads=[0, 2, 1, 1], strides=[3, 2]).add("Relu").dense(60),
    "same upper": lambda g: g.conv(1, 3, (4, 3), auto_pad="SAME_UPPER", strides=[1, 2]).add("Relu").dense(180),
    "same lower": lambda g: g.conv(1, 3, (4, 3), auto_pad="SAME_LOWER", strides=[1, 2]).add("Relu").dense(180),
    "groups": lambda g: g.conv(1, 4).add("Relu").conv(1, 8, group=4).norm(8).conv(4, 6, (1, 1), group=2).dense(288),
    "norm after relu": lambda g: g.conv(1, 4).add("Relu").norm(4).conv(2, 4, group=2).add("Relu").norm(4).dense(192),
    "norm, then padding": lambda g: g.conv(1, 4).add("Relu").norm(4).conv(4, 2, pads=ONE).dense(160),
    "norm, then maximum": lambda g: g.conv(1, 4).add("Relu").norm(4).add("MaxPool", kernel_shape=[2, 2]).dense(252),
    "maximum, then norm": lambda g: g.conv(1, 4).add("MaxPool", kernel_shape=[2, 2]).norm(4).add("Relu").dense(252),
    "norm of a row": lambda g: g.conv(1, 2).add("Relu").add("Flatten").norm(160).dense(160, 9).norm(9).dense(9),
    "mean image": lambda g: g.add("Sub", g.random(12, 10)).conv(1, 2, pads=ONE).add("Relu").dense(240),
    "inverted": lambda g: g.add("Sub", reads=[1.0, "image"]).add("Div", 0.5).conv(1, 2, pads=ONE).dense(240),
    "relu6": lambda g: g.conv(1, 4).add("Mul", 4.0).add("Clip", 0.0, 6.0).dense(320),
    "relu6 in two": lambda g: g.conv(1, 4).add("Mul", 4.0).add("Max", 0.0).add("Min", 6.0).dense(320),
    "hardtanh": lambda g: g.conv(1, 4).add("Clip", -1.0, 1.0).dense(320),
    "odd bounds": lambda g: g.conv(1, 4).add("Clip", -0.5, 2.0).conv(4, 4).add("Clip", "", 0.3).dense(192),
    "mean, then relu": lambda g: g.conv(1, 4).add("AveragePool", kernel_shape=[3, 3]).add("Relu").dense(192),
    "pool first": lambda g: g.add("MaxPool", kernel_shape=[3, 3], pads=ONE, strides=[2, 2]).dense(30),
    "global mean": lambda g: g.conv(1, 8).add("Relu").add("GlobalAveragePool").add("Dropout").dense(8),
    "global maximum": lambda g: g.conv(1, 8).add("Relu").add("GlobalMaxPool").dense(8).add("LogSoftmax"),
    "mean by axes": lambda g: (
        g.conv(1, 8).add("ReduceMean", axes=[3], keepdims=0).add("ReduceMean", axes=[-1]).dense(8)
    ),
    "no dense layer": lambda g: g.conv(1, 5).add("Relu").add("GlobalAveragePool").add("Squeeze", [2, 3]),
    "an image of outputs": lambda g: g.conv(1, 2, (11, 9)).add("Flatten"),
    "rectified outputs": lambda g: g.dense(120).add("Relu"),
    "view": lambda g: view(g.conv(1, 2).add("Relu")).add("MatMul", g.random(160, 4, fan_in=160)).add("Identity"),
    "gemm": lambda g: g.add("Reshape", [0, -1]).add("Gemm", g.random(120, 3), g.random(1, 3), alpha=0.1, beta=2.0),
    "pad": lambda g: g.add("Pad", [0, 0, 1, 0, 0, 0, 2, 3]).conv(1, 2, pads=ONE).add("Relu").dense(390),
    "zeros, then maximum": lambda g: g.conv(1, 2).add("Pad", [0, 0, 1, 1] * 2).add("GlobalMaxPool").dense(2),
    "two classes": lambda g: g.conv(1, 2).add("Relu").dense(160, 1).add("Sigmoid"),
}


@pytest.mark.parametrize("name", NETWORKS)
def test_a_network_keeps_its_answers(name, graph):
    require_faithful(NETWORKS[name](graph()).save())


@pytest.mark.parametrize(
    "edge", [{"ceil_mode": 1}, {"pads": ONE}, {"pads": ONE, "ceil_mode": 1}, {"auto_pad": "SAME_UPPER"}]
)
@pytest.mark.parametrize("kind", ["max", "max before relu", "mean", "mean of padding too"])
def test_a_pool_may_hang_over_the_edge(kind, edge, graph):
    g, options = graph().conv(1, 3), {"kernel_shape": [3, 3], "strides": [2, 2], **edge}
    if kind == "max before relu":
        g.add("MaxPool", **options).add("Relu")
    elif kind == "max":
        g.add("Relu").add("Add", -0.5).add("MaxPool", **options)
    else:
        g.add("Relu").add("AveragePool", count_include_pad=int(kind != "mean"), **options)
    require_faithful(g.conv(3, 5, (2, 2)).add("GlobalAveragePool").add("Flatten").save())


def test_a_network_from_keras_keeps_its_answers(graph):
    g = graph(["unk__1", 12, 10, 1], opset=13).add("Mul", 1 / 255).add("Reshape", [-1, 1, 12, 10])
    g.conv(1, 4, auto_pad="SAME_UPPER", strides=[2, 2]).add("Relu").add("Transpose", perm=[0, 2, 3, 1])
    g.add("Mul", g.random(4)).add("Add", g.random(4)).add("Pad", [0, 0, 0, 0, 0, 1, 1, 0])
    g.add("Transpose", perm=[0, 3, 1, 2]).conv(1, 4, group=4).add("Transpose", perm=[0, 2, 3, 1])
    g.add("ReduceMean", axes=[1]).add("Reshape", [-1, 16]).add("MatMul", g.random(16, 3) / 4).add(
        "Add", g.random(3) / 8
    )
    require_faithful(g.add("Softmax").save(), RAW)


def test_old_opsets_hold_settings_in_attributes(graph):
    g = graph(opset=9).add("Pad", pads=[0, 0, 1, 1] * 2).conv(1, 5).add("Clip", min=0.0, max=1.0)
    require_faithful(g.add("GlobalAveragePool").add("Softmax").add("Squeeze", axes=[2, 3]).add("Log").save())


@pytest.mark.parametrize(
    ("shape", "size"), [([5, 1, 4, 6], None), ([1, 4, 6], None), (["n", 24], (4, 6)), (["n", "h", "w", 1], (4, 6))]
)
def test_any_form_of_grey_input_is_read(shape, size, graph):
    path = graph(shape).dense(24).save()
    assert require_faithful(path, size=size).input.size == (4, 6)
    with pytest.raises(FfpError, match="--size"):
        trace(read_onnx(path), None if size else (6, 4))


def test_bytes_go_in_as_they_are(graph):
    path = graph(dtype=onnx.TensorProto.UINT8).add("Cast", to=1).add("Div", 255.0).dense(120).save()
    assert require_faithful(path, None).scaling == RAW
    with pytest.raises(FfpError, match="leave out --input-range"):
        Import(path, scaling=UNIT)


def test_scaling_costs_a_layer_only_where_padding_meets_an_offset(graph):
    file = read_onnx(NETWORKS["padded input"](graph()).save())
    assert [len(trace(file, scaling=scaling).layers) for scaling in (UNIT, RAW, CENTRED)] == [2, 2, 3]


def test_channels_of_very_different_size_survive(graph):
    gains = np.geomspace(1e-3, 1e3, 6)[:, None, None]
    g = graph().conv(1, 6).add("Mul", gains).add("Relu").add("Div", gains).conv(1, 6, group=6).add("Mul", gains)
    require_faithful(g.add("Relu").add("Div", gains).dense(288).save())


@pytest.mark.parametrize("dynamo", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_pytorchs_exports_keep_their_answers(dynamo, tmp_path):
    torch = pytest.importorskip("torch")
    if dynamo:
        pytest.importorskip("onnxscript")
    nn = torch.nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.body = nn.Sequential(
                *(
                    nn.Conv2d(1, 8, 3, padding="same"),
                    nn.BatchNorm2d(8),
                    nn.ReLU6(),
                    nn.MaxPool2d(3, 2, ceil_mode=True),
                ),
                *(nn.ZeroPad2d((0, 1, 1, 0)), nn.Conv2d(8, 8, 3, groups=8), nn.ReLU(), nn.BatchNorm2d(8)),
                *(nn.AvgPool2d(3, 1, 1), nn.Conv2d(8, 32, 1), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Dropout()),
            )
            self.head = nn.Sequential(nn.Linear(32, 16), nn.BatchNorm1d(16), nn.ReLU(), nn.Linear(16, 4))

        def forward(self, x):
            x = self.body(x)
            return self.head(x.view(x.size(0), -1)).log_softmax(1)

    torch.manual_seed(0)
    net, path = Net(), tmp_path / "net.onnx"
    for _ in range(30):
        net(torch.rand(16, 1, 14, 12) ** (torch.rand(16, 1, 1, 1) * 3) * 3.2 - 0.4)
    batch = {"dynamic_shapes": ({0: "batch"},)} if dynamo else {"dynamic_axes": {"x": {0: "batch"}}}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(net.eval(), (torch.rand(2, 1, 14, 12),), path, input_names=["x"], dynamo=dynamo, **batch)
    require_faithful(path)


def test_every_fault_is_named_at_once(graph):
    g = graph([1, 4, 12, 12]).conv(4, 4, dilations=[2, 2]).add("LeakyRelu")
    skip = g.last
    g.conv(4, 4, pads=ONE).add("Add", skip).add("LeakyRelu").add("Pad", [0] * 8, mode="reflect").add("Softmax").dense(9)
    with pytest.raises(FfpError) as refusal:
        Import(g.add("Special", domain="com.example").save())
    starts = [line.split(":")[0].strip() for line in str(refusal.value).splitlines()[1:]]
    assert starts == [
        *("input 'image'", "Conv 'conv0'", "LeakyRelu 'leakyrelu1', 'leakyrelu4'", "Add 'add3'"),
        *("Pad 'pad5'", "Softmax 'softmax6'", "Special 'special9'"),
    ]


REFUSED = {
    "needs a ReLU directly": lambda g: g.conv(1, 2).add("MaxPool", kernel_shape=[3, 3], pads=ONE).dense(160),
    "in the order they were computed": lambda g: g.add("Transpose", perm=[0, 1, 3, 2]).conv(1, 2).dense(160),
    "only height and width": lambda g: g.conv(1, 8).add("ReduceMean", axes=[1]).dense(80),
    "pad only height and width": lambda g: g.add("Pad", [0, 1, 0, 0] * 2).dense(360),
    "only add zeros": lambda g: g.add("Pad", [0, 0, 1, 1] * 2, 1.0).dense(168),
    "as one row": lambda g: g.add("MatMul", g.random(10, 2)).dense(24),
    "cover all the outputs": lambda g: g.conv(1, 2, (11, 9)).add("Softmax", axis=1),
    "one output of a network with two": lambda g: g.dense(120).add("Sigmoid"),
    "without this node": lambda g: g.dense(120).add("Softmax").add("ArgMax", axis=1),
    "training mode": lambda g: g.add("Dropout", 0.5, True).dense(120),
    "not finite": lambda g: g.add("Conv", np.full((1, 1, 1, 1), np.nan)).dense(120),
    "larger than the activations": lambda g: g.add("Mul", np.ones((3, 1, 1))).dense(360),
    "first input": lambda g: g.add("Div", reads=[1.0, "image"]).dense(120),
    "quantised already": lambda g: g.add("QuantizeLinear", 0.1).add("DequantizeLinear", 0.1).dense(120),
    "number of inputs": lambda g: g.conv(1, 256).dense(20480),
    "takes 2 channels, not 1": lambda g: g.conv(2, 2).dense(160),
    "number of activations": lambda g: g.add("Pad", [0, 0, 10**6, 10**6] * 2).dense(1),
    "constant numbers": lambda g: g.add("ConstantOfShape", reads=[[10**6] * 2]).add("Add", "image"),
    "no node gives": lambda g: g.add("Add", "nothing"),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_has_no_exact_form_is_refused(cause, graph):
    with pytest.raises(FfpError, match=rf"(?s)net.onnx: .*\n  \w+ '\w+\d'.*{cause}"):
        Import(REFUSED[cause](graph()).save())


def test_a_misread_graph_is_caught_by_onnx_runtime(graph, monkeypatch):
    path = NETWORKS["plain"](graph()).save()
    Import(path)
    monkeypatch.setitem(OPERATORS, "Relu", OPERATORS["Identity"])
    with pytest.raises(FfpError, match="do not give ONNX Runtime's answers"):
        Import(path)


def test_external_weights_are_read_only_from_the_files_folder(graph, tmp_path, monkeypatch):
    path = graph().dense(120).save(save_as_external_data=True, location="net.data", size_threshold=0)
    require_faithful(path)
    data, inner = tmp_path / "net.data", tmp_path / "inner" / "net.onnx"
    inner.parent.mkdir()
    for location, cause in (("net.data", "missing"), ("../net.data", "outside"), (str(data), "outside")):
        model = onnx.load(path, load_external_data=False)
        for tensor in model.graph.initializer:
            next(entry for entry in tensor.external_data if entry.key == "location").value = location
        inner.write_bytes(model.SerializeToString())
        with pytest.raises(FfpError, match=cause):
            Import(inner)
    with monkeypatch.context() as patch, pytest.raises(FfpError, match="external weights may take at most"):
        patch.setattr(onnx_file, "MAX_BYTES", data.stat().st_size - 1)
        Import(path)
    data.write_bytes(data.read_bytes()[:-8])
    with pytest.raises(FfpError, match="truncated"):
        Import(path)


def test_a_file_that_is_cut_short_or_too_large_is_refused(graph):
    path = graph().dense(120).save()
    content = path.read_bytes()
    for length in (0, 1, len(content) // 2, len(content) - 1):
        path.write_bytes(content[:length])
        with pytest.raises(FfpError, match="not an ONNX file, or a truncated one"):
            Import(path)
    with path.open("wb") as file:
        file.truncate(onnx_file.MAX_BYTES + 1)
    with pytest.raises(FfpError, match="at most 64 MiB"):
        Import(path)


@pytest.mark.parametrize("seed", range(3))
def test_the_nodes_may_come_in_any_order(graph, seed):
    g = view(graph().conv(1, 4).add("Relu").norm(4))
    g.add("MatMul", g.random(320, 5, fan_in=320)).add("Softmax")
    np.random.default_rng(seed).shuffle(g.nodes)
    require_faithful(g.save())


def test_a_circle_of_nodes_is_named(graph):
    with pytest.raises(FfpError, match="depends on its own output"):
        read_onnx(graph().add("Add", "relu1").add("Relu").save())


THREE_CHANNELS = {
    "padded": lambda g: g.conv(3, 4, pads=ONE).add("Relu").dense(480),
    "depthwise": lambda g: g.conv(1, 6, group=3).add("Relu").dense(480),
    "pooled first": lambda g: g.add("MaxPool", kernel_shape=[2, 2], strides=[2, 2]).conv(3, 4).dense(48),
    "normalised inside": lambda g: g.norm(3).add("Relu").conv(3, 4).dense(320),
    "dense": lambda g: g.dense(360),
}


@pytest.mark.parametrize("scaling", [MNIST, UNIT.standardised([0.2, 0.5, 0.7], [0.2, 0.3, 0.6])], ids=["one", "each"])
@pytest.mark.parametrize("last", [False, True], ids=["channels first", "channels last"])
@pytest.mark.parametrize("build", THREE_CHANNELS.values(), ids=THREE_CHANNELS)
def test_three_input_channels_all_get_the_grey_picture(graph, build, last, scaling):
    g = graph(["batch", 12, 10, 3]).add("Transpose", perm=[0, 3, 1, 2]) if last else graph(["batch", 3, 12, 10])
    traced = require_faithful(path := build(g).save(), scaling)
    grey = np.random.default_rng(0).integers(0, 256, (1, 12, 10))
    ends = np.broadcast_to([scaling.black, scaling.white], (2, 3)).T
    image = np.stack([np.interp(grey, (0, 255), pair) for pair in ends], axis=3 if last else 1)
    expected = onnxruntime.InferenceSession(path).run(None, {"image": np.float32(image)})[0]
    assert run_layers(traced.layers, grey) == pytest.approx(expected, abs=1e-4)


def test_channels_that_stay_alike_are_computed_once(graph):
    g = THREE_CHANNELS["padded"](graph(["batch", 3, 12, 10]))
    assert trace(read_onnx(g.save()), scaling=MNIST).layers[0].weights.shape == (1, 1, 1, 1)
