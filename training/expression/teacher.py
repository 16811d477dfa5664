"""The teacher: a pretrained image network with a new last layer, far too large for an FPGA."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import Tensor
from torch.nn import functional
from transformers import MODEL_MAPPING, AutoConfig, AutoModel, PreTrainedModel

from ffp.crop import normalise
from ffp.errors import FfpError
from ffp.model_file import CLASSES
from ffp.network import Head
from ffp.outputs import write_result
from training.data.names import matching_class
from training.dataset import head_columns
from training.expression.answers import TEACHER_KIND, AnyTeacher
from training.expression.faces import SMILE
from training.gradient.devices import as_tensor, device, on_gpu

TEACHER_VERSION = 1
BATCH = 256  # faces that it answers at once

_LAST_LAYER = ("last.weights", "last.bias")
_INPUT_UNIT = 40  # of a normalised crop, whose deviation is then about 1, as in pretraining


class Teacher(AnyTeacher):
    """`heads` are its students'. Its outputs end with one more, SMILE: the odds of `happy` against the rest.

    It enlarges each crop to `side` pixels.
    """

    def __init__(self, base: PreTrainedModel, heads: Sequence[Head], side: int, notes: Mapping[str, Any]) -> None:
        self.heads, self.side, self.notes = tuple(heads), side, dict(notes)
        self._base = base.float().eval().to(device())
        with torch.no_grad():
            width = self._features(torch.zeros(1, 8, 8, device=device())).shape[1]
        outputs = sum(len(head.labels) for head in heads)
        self.matrices: set[str] = set()
        self.parameters: dict[str, Tensor] = dict(self._base.named_parameters())
        for name, shape in zip(_LAST_LAYER, ((outputs, width), (outputs,)), strict=True):
            self.parameters[name] = torch.zeros(shape, device=device(), requires_grad=True)
        self._classes = head_columns(heads)[CLASSES]
        self._happy = matching_class("happy", next(head.labels for head in heads if head.name == CLASSES))

    @classmethod
    def pretrained(cls, name: str, heads: Sequence[Head], side: int) -> "Teacher":
        try:
            base = AutoModel.from_pretrained(name, use_safetensors=True, trust_remote_code=False)
            return cls(base, heads, side, {"base": name if not Path(name).exists() else Path(name).name})
        except (OSError, ValueError, TypeError, AttributeError) as error:
            raise FfpError(f"{name}: not an image network that can be loaded ({error})") from None

    @classmethod
    def load(cls, path: Path) -> "Teacher":
        try:
            with safetensors.safe_open(path, "pt") as file:
                description = json.loads((file.metadata() or {})["description"])
                tensors = {name.removeprefix("teacher/"): file.get_tensor(name) for name in list(file.keys())}
            if description["version"] != TEACHER_VERSION:
                raise FfpError(f"{path}: a later release wrote this teacher: upgrade ffp-vision")
            heads = [Head(**head | {"labels": tuple(head["labels"])}) for head in description["heads"]]
            last = {name: tensors.pop(name) for name in _LAST_LAYER}
            config = AutoConfig.for_model(**description["base"])
            # The library renames its layers from one release to the next, and only this way of loading follows that.
            kind: Any = MODEL_MAPPING[type(config)]
            base, report = kind.from_pretrained(None, config=config, state_dict=tensors, output_loading_info=True)
            if report["missing_keys"]:
                raise KeyError(min(report["missing_keys"]))
            teacher = cls(base, heads, description["side"], description["notes"])
            for name, tensor in last.items():
                teacher.parameters[name].detach().copy_(tensor)
        except (safetensors.SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
            raise FfpError(f"{path}: not a teacher's file, or a damaged one ({error})") from None
        return teacher

    def save(self, path: Path) -> None:
        base = {key: value for key, value in self._base.config.to_diff_dict().items() if not key.startswith("_")}
        heads = [asdict(head) for head in self.heads]
        description = json.dumps(
            {"version": TEACHER_VERSION, "base": base, "heads": heads, "side": self.side, "notes": self.notes}
        )
        tensors = {
            f"teacher/{name}": (tensor.half() if tensor.is_floating_point() else tensor.clone())
            .detach()
            .cpu()
            .contiguous()
            for name, tensor in (self._base.state_dict() | self.parameters).items()
        }
        write_result(path, TEACHER_KIND, safetensors.torch.save(tensors, {"description": description}))

    def _features(self, inputs: Tensor) -> Tensor:
        pictures = functional.interpolate(inputs[:, None].float() / _INPUT_UNIT, self.side, mode="bicubic")
        with torch.autocast(device().type, torch.bfloat16, enabled=on_gpu(), cache_enabled=False):
            return self._base(pixel_values=pictures.expand(-1, 3, -1, -1)).pooler_output.flatten(1).float()

    def __call__(self, inputs: Tensor) -> Tensor:
        """The outputs for normalised crops."""
        outputs = functional.linear(self._features(inputs), *(self.parameters[name] for name in _LAST_LAYER))
        classes, happy = outputs[:, self._classes], self._happy
        if happy is None:
            return functional.pad(outputs, (0, 1))
        others = torch.cat([classes[:, :happy], classes[:, happy + 1 :]], 1)
        return torch.cat([outputs, classes[:, happy, None] - others.logsumexp(1, keepdim=True)], 1)

    @torch.no_grad()
    def answers(self, crops: np.ndarray) -> np.ndarray:
        rows = []
        for start in range(0, len(crops), BATCH):
            outputs = self(as_tensor(normalise(crops[start : start + BATCH])))
            for head, columns in zip(self.heads, head_columns(self.heads).values(), strict=True):
                if head.kind != "linear":
                    values = outputs[:, columns]
                    outputs[:, columns] = values.softmax(1) if head.kind == "softmax" else values.sigmoid()
            rows.append(outputs[:, : -len(SMILE.labels)].numpy(force=True))
        return np.concatenate(rows)
