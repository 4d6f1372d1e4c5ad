"""From a trained PyTorch network to the ONNX file that reading loads, and back."""

import base64
import copy
import io
import logging
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

from plateread._core.onnx_network import NETWORK_FORMAT_VERSION, import_onnxruntime
from plateread.geometry import Array
from plateread.io.files import replace_atomically
from plateread.recognise.line_model import KIND
from plateread.train.networks.layers import Stem
from plateread.train.networks.recognisers import LineNetwork

CALIBRATION_EXAMPLE_COUNT = 300
"""About this many inputs are enough to choose the scales of the 8-bit activations."""


class _WithSoftmax(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, strips: Tensor) -> tuple[Tensor, Tensor]:
        logits, edges = self.network(strips)
        return logits.softmax(2), edges


class _FoldedStem(nn.Module):
    """A `Stem` computed on four channels, since ONNX Runtime has no fast 8-bit kernel for one.

    Four adjacent pixels become the channels, and give two adjacent outputs. The pixels stay where they are in memory,
    and the runtime cancels the transpositions.
    """

    def __init__(self, stem: Stem) -> None:
        super().__init__()
        convolution, normalisation, _ = stem
        assert isinstance(convolution, nn.Conv2d) and isinstance(normalisation, nn.BatchNorm2d)
        fused = fuse_conv_bn_eval(convolution, normalisation)
        assert fused.bias is not None
        self.convolution = nn.Conv2d(4, 2 * fused.out_channels, (4, 3), (2, 1), 1)
        # In a span of twelve pixels, the two outputs' kernels start at the fourth and the sixth.
        kernels = torch.cat([functional.pad(fused.weight[:, 0], (start, 8 - start)) for start in (3, 5)])
        self.convolution.weight.data = kernels.unflatten(2, (3, 4)).permute(0, 3, 1, 2).contiguous()
        self.convolution.bias = nn.Parameter(fused.bias.repeat(2))

    def forward(self, pixels: Tensor) -> Tensor:
        height, width = map(int, pixels.shape[2:])
        pairs = self.convolution(pixels.reshape(-1, height, width // 4, 4).permute(0, 3, 1, 2)).relu()
        shape = (-1, height // 2, width // 2, self.convolution.out_channels // 2)
        return pairs.permute(0, 2, 3, 1).reshape(shape).permute(0, 3, 1, 2)


def pack_weights(weights: Mapping[str, Tensor]) -> str:
    """Return float weights as text for a model's metadata, so that training can continue from the file."""
    archive = io.BytesIO()
    arrays: dict[str, Any] = {name: value.half().numpy() for name, value in weights.items() if value.ndim}
    np.savez_compressed(archive, **arrays)
    return base64.b64encode(archive.getvalue()).decode()


def load_weights(network: nn.Module, packed: str) -> None:
    """Copy packed weights into `network`. Outputs that the packed network lacked keep their present values."""
    state = network.state_dict()
    with np.load(io.BytesIO(base64.b64decode(packed))) as archive:
        for name in archive:
            value = torch.from_numpy(archive[name]).float()
            state[name][tuple(map(slice, value.shape))] = value


def export_recogniser(
    network: LineNetwork,
    alphabet: Sequence[str],
    examples: Sequence[Array],
    path: Path,
    metadata: Mapping[str, str] | None = None,
    wrapper: nn.Module | None = None,
) -> None:
    """Write a file for `LineRecogniser`. `wrapper` is a module that contains `network`, to run in its place."""
    description = {
        "kind": KIND,
        "alphabet": " ".join(alphabet),
        "architecture": network.name,
        "width": str(network.shape.width),
        "height": str(network.shape.height),
        "weights": pack_weights(network.state_dict()),
    }
    export_network(_WithSoftmax(wrapper or network), examples, description | dict(metadata or {}), path)


def export_network(
    network: nn.Module,
    examples: Sequence[Array],
    metadata: Mapping[str, str],
    path: Path,
    dynamic_axes: Sequence[int] = (),
) -> None:
    """Write `network`, with the layers of its `body` in 8 bits scaled to `examples`, each (1, height, width).

    `dynamic_axes` are the axes of the input (n, 1, height, width) whose size may vary.
    """
    import_onnxruntime()
    from onnxruntime import quantization

    class ExampleReader(quantization.CalibrationDataReader):
        inputs = ({"images": example[None].astype(np.float32)} for example in examples)

        def get_next(self) -> dict[str, Array] | None:
            return next(self.inputs, None)

    if "weights" not in metadata:
        metadata = {**metadata, "weights": pack_weights(network.state_dict())}
    network = copy.deepcopy(network).eval()
    for name, layer in list(network.named_modules()):
        if isinstance(layer, Stem):
            network.set_submodule(name, _FoldedStem(layer).eval())
    with tempfile.TemporaryDirectory() as directory, warnings.catch_warnings(action="ignore"):
        float_path, quantised_path = Path(directory, "float.onnx"), Path(directory, "quantised.onnx")
        torch.onnx.export(
            network,
            (torch.from_numpy(examples[0][None]).float(),),
            float_path,
            input_names=["images"],
            dynamic_axes={"images": {axis: f"axis_{axis}" for axis in dynamic_axes}},
            opset_version=17,
            dynamo=False,
        )
        logging.disable(logging.WARNING)
        try:
            quantization.quantize_static(
                float_path,
                quantised_path,
                ExampleReader(),
                nodes_to_quantize=[node.name for node in onnx.load(float_path).graph.node if "/body/" in node.name],
                per_channel=True,
                reduce_range=True,  # without it, sums overflow on processors that lack VNNI
                activation_type=quantization.QuantType.QUInt8,
                extra_options={"CalibMovingAverage": True},
            )
        finally:
            logging.disable(logging.NOTSET)
        model = onnx.load(quantised_path)
    onnx.helper.set_model_props(model, {**metadata, "format_version": str(NETWORK_FORMAT_VERSION)})
    with replace_atomically(path) as file:
        file.write(model.SerializeToString())
