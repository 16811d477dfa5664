"""The accuracy lost by importing: trains an ordinary PyTorch network on FER+, exports it and imports it."""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
import torch
from torch import nn
from tqdm import trange

from ffp.model_file import load_model
from training import cli
from training.data.sources import Source
from training.dataset import Dataset

MEAN, DEVIATION = 0.51, 0.25
STEPS, BATCH = 3000, 64


def block(inputs: int, outputs: int, side: int, stride: int = 1, groups: int = 1) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, side, stride, side // 2, groups=groups, bias=False)
    return [convolution, nn.BatchNorm2d(outputs), nn.ReLU6()]


def separable(inputs: int, outputs: int, stride: int = 1) -> list[nn.Module]:
    return [*block(inputs, inputs, 3, stride, groups=inputs), *block(inputs, outputs, 1)]


def trained(faces: Dataset) -> nn.Module:
    torch.manual_seed(0)
    network = nn.Sequential(
        *(*block(1, 12, 3, stride=2), nn.MaxPool2d(2), *block(12, 24, 3)),
        *(*separable(24, 48, stride=2), *separable(48, 64), *separable(64, 64)),
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Dropout(0.1), nn.Linear(64, len(faces.class_names))),
    )
    images = torch.from_numpy((faces.inputs[:, None] / np.float32(255) - MEAN) / DEVIATION)
    targets = torch.from_numpy(faces.targets)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=STEPS)
    for step in trange(STEPS, desc="Training", leave=False, disable=None):
        rows = torch.randint(len(images), (BATCH,))
        batch = images[rows].flip(3) if step % 2 else images[rows]
        optimiser.zero_grad()
        nn.functional.cross_entropy(network(batch), targets[rows]).backward()
        optimiser.step()
        schedule.step()
    return network.eval()


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.onnx_import", description=__doc__)
    parser.add_argument("fer", type=Path, metavar="FER_FOLDER", help="holds fer2013.csv and fer2013new.csv")
    parser.add_argument("out", type=Path, metavar="DIR", help="for net.onnx and net.ffp")
    options = parser.parse_args()
    torch.set_num_threads(1)
    faces = Source(options.fer).training(load_model("default").classifier)
    start = time.process_time()
    network = trained(faces)
    weights = sum(parameter.numel() for parameter in network.parameters())
    print(f"Trained {weights:,} parameters in {time.process_time() - start:.0f} CPU seconds")
    options.out.mkdir(parents=True, exist_ok=True)
    torch.onnx.export(network, (torch.zeros(1, 1, 48, 48),), options.out / "net.onnx", dynamo=True, verbose=False)

    start = time.process_time()
    files = [options.out / "net.onnx", "--data", options.fer, "--out", options.out / "net.ffp"]
    status = cli.main(
        ["import", *map(str, [*files, "--mean", MEAN, "--std", DEVIATION]), "--classes", *faces.class_names]
    )
    print(f"Imported in {time.process_time() - start:.0f} CPU seconds")
    return status


if __name__ == "__main__":
    sys.exit(main())
