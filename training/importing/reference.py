"""The user's own network, as ONNX Runtime computes it."""

import numpy as np
import onnx
import onnxruntime

from ffp.errors import FfpError
from training.importing.float_layers import run_layers
from training.importing.image_input import Scaling
from training.importing.onnx_file import OnnxFile
from training.importing.tracing import Traced

_PROBES = 4
_TOLERANCE, _HALF_TOLERANCE = 1e-3, 3e-2  # of the largest logit; the second is for networks in 16-bit floats


class Reference:
    def __init__(self, file: OnnxFile, traced: Traced) -> None:
        self.traced = traced
        model = onnx.ModelProto()
        model.CopyFrom(file.model)
        del model.graph.output[:]
        model.graph.output.add().name = traced.logits
        halves = any(tensor.data_type == onnx.TensorProto.FLOAT16 for tensor in model.graph.initializer)
        self._tolerance = _HALF_TOLERANCE if halves else _TOLERANCE
        onnxruntime.disable_telemetry_events()
        settings = onnxruntime.SessionOptions()
        settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        settings.intra_op_num_threads, settings.log_severity_level = 1, 4
        try:
            self._session = onnxruntime.InferenceSession(model.SerializeToString(), settings, ["CPUExecutionProvider"])
        except Exception as error:  # its errors share no other base
            raise FfpError(f"ONNX Runtime cannot load this network: {error}") from None

    def logits(self, pixels: np.ndarray, scaling: Scaling | None = None) -> np.ndarray:
        image, scaling, rows = self.traced.input, scaling or self.traced.scaling, []
        batch = image.shape[0]
        for start in range(0, len(pixels), batch):
            copies = np.repeat(pixels[start : start + batch, ..., None], image.channels, axis=3)
            values = np.resize(image.arranged(copies * scaling.step + scaling.black), image.shape)
            try:
                rows.append(self._session.run(None, {image.name: values.astype(image.dtype)})[0].reshape(batch, -1))
            except Exception as error:
                raise FfpError(f"ONNX Runtime cannot run this network: {error}") from None
        logits = np.concatenate(rows)[: len(pixels)].astype(float)
        return np.insert(logits, 0, 0, axis=1) if logits.shape[1] == 1 else logits

    def require_same_answers(self) -> None:
        """Guards against any difference between how we read the graph and how ONNX Runtime does."""
        pixels = np.random.default_rng(0).integers(0, 256, (_PROBES, *self.traced.input.size))
        theirs, ours = self.logits(pixels), run_layers(self.traced.layers, pixels)
        if not np.isfinite(theirs).all():
            raise FfpError("the network's outputs are not finite numbers")
        if theirs.shape != ours.shape or not np.abs(theirs - ours).max() <= self._tolerance * np.abs(theirs).max():
            raise FfpError(
                "the network's layers, as FFP reads them, do not give ONNX Runtime's answers; "
                "export it again with a later opset, and report this if it stays"
            )
