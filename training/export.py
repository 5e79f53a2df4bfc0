"""Write the trained networks as ONNX files, named for their SHA-256."""

import copy
import json
import logging
import warnings
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
import onnx
import torch
from onnxruntime import quantization
from torch import Tensor, nn

from dossel.arrays import Bytes
from dossel.files import digest
from dossel.networks import shipped
from dossel.networks.sweep import NEUTRAL
from training.student import SPREAD, Student
from training.teacher import Head


class _ChannelsLast(nn.Module):
    """It also takes a fourth band, and ignores it: the quick 8-bit kernels need four."""

    def __init__(self, student: Student) -> None:
        super().__init__()
        self.student = copy.deepcopy(student)
        stem = self.student.to4[0]
        stem.weight = nn.Parameter(nn.functional.pad(stem.weight, (0, 0, 0, 0, 0, 1)))

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        return tuple(each.permute(0, 2, 3, 1) for each in self.student(pixels))


class _Samples(quantization.CalibrationDataReader):
    def __init__(self, pictures: Iterable[Bytes]) -> None:
        self._left = (
            {"input": cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA)[None]} for pixels in pictures
        )

    def get_next(self) -> dict[str, Bytes] | None:
        return next(self._left, None)


def export_student(student: Student, samples: Iterable[Bytes], scratch: Path) -> str:
    """In 8 bits, which halves its time. `samples` show the range of each layer's values."""
    floats, small = scratch / "floats.onnx", scratch / "small.onnx"
    _trace(_ChannelsLast(student), torch.zeros((1, 64, 64, 4), dtype=torch.uint8), floats)
    convolutions = [node for node in onnx.load(floats).graph.node if node.op_type == "Conv"]
    scaled = convolutions[0].input[0]
    exact = {"scale": np.array(1 / SPREAD, np.float32), "zero_point": np.array(NEUTRAL, np.uint8)}
    logging.disable(logging.WARNING)
    quantization.quantize_static(
        floats,
        small,
        _Samples(samples),
        op_types_to_quantize=["Conv", "Add", "Concat", "Resize", "Relu"],
        per_channel=True,
        reduce_range=True,  # processors without VNNI saturate on products of full bytes
        activation_type=quantization.QuantType.QUInt8,
        nodes_to_exclude=[node.name for node in convolutions[-2:]],
        extra_options={
            "CalibMovingAverage": True,
            "CalibMovingAverageConstant": 0.05,
            "TensorQuantOverrides": {scaled: [exact]},
        },
    )
    onnx.save(_fed_bytes(onnx.load(small), scaled), small)
    return _ship(small)


def _fed_bytes(model: onnx.ModelProto, scaled: str) -> onnx.ModelProto:
    """Scaling the pixels and rounding them to bytes again gives the pixels, so skip both."""
    nodes = model.graph.node
    turn = next(node for node in nodes if scaled in node.output)
    rounding = next(node for node in nodes if scaled in node.input)
    turn.input[0], turn.output[0] = "input", rounding.output[0]
    for node in [rounding, *(node for node in nodes if node.op_type in ("Cast", "Sub", "Div"))]:
        nodes.remove(node)
    return model


def export_head(head: Head, scratch: Path) -> str:
    _trace(head, torch.zeros((1, 8, 8, head.near[0].in_features)), scratch / "head.onnx")
    return _ship(scratch / "head.onnx")


def write_manifest(manifest: shipped.Manifest) -> None:
    shipped.MANIFEST.write_text(json.dumps(manifest._asdict()) + "\n")
    shipped.manifest.cache_clear()


def _trace(network: nn.Module, example: Tensor, path: Path) -> None:
    with warnings.catch_warnings(action="ignore"):
        axes = {"input": {1: "rows", 2: "columns"}}
        torch.onnx.export(
            network.eval(), (example,), path, input_names=["input"], dynamic_axes=axes, dynamo=False
        )


def _ship(path: Path) -> str:
    name = digest(path)
    path.copy(shipped.path_of(name))
    return name
