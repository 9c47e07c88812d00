"""Turn a trained encoder into an int8 ONNX graph that scores one unpadded post."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx_ir
import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from onnxruntime.quantization import QuantType, quantize_dynamic
from transformers import AttentionInterface, PreTrainedModel

from smm4h.base.storage import atomic
from smm4h.base.task import Scale
from smm4h.models.kernels import reusing_memory
from smm4h.models.packing import can_pack

FUSED = "smm4h_onnx"


def export_graph(model: PreTrainedModel) -> onnx.ModelProto:
    """Trace `model` at full precision, from `input_ids` of shape (1, length) to logits. The model is used up."""
    if can_pack(model):
        AttentionInterface.register(FUSED, _fused_attention)
        model.set_attn_implementation(FUSED)
        model.base_model.encoder.layer[-1].attention.output.register_forward_pre_hook(_keep_first_token)
    with _quiet():
        program = torch.onnx.export(
            _Logits(model).eval(),
            (torch.full((1, 5), 3),),
            input_names=["input_ids"],
            output_names=["logits"],
            dynamic_shapes=({1: torch.export.Dim.DYNAMIC},),
            verbose=False,
        )
    assert program is not None
    # The exporter notes on each node the stack trace that made it, with this machine's paths.
    graph = ClearMetadataAndDocStringPass()(program.model).model
    return onnx_ir.to_proto(graph)


def save_quantized(model: PreTrainedModel, path: Path) -> None:
    """Write the model's graph with int8 matrices and embeddings."""
    # Given a graph in memory the quantiser copies it twice, and glibc would keep the gigabytes that it frees.
    with atomic(path) as draft, _quiet(), reusing_memory():
        onnx.save(export_graph(model), draft, format="protobuf")
        quantize_dynamic(
            draft,
            draft,
            op_types_to_quantize=["MatMul", "Gather"],
            weight_type=QuantType.QInt8,
            per_channel=True,
            # Without it, products saturate on x86 processors that lack VNNI, and answers differ between machines.
            reduce_range=True,
            extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
        )


def rescale(path: Path, scale: Scale, bias: tuple[float, ...]) -> None:
    """Make the saved graph give scale * logits + bias."""
    model = onnx.load(path)
    (last,) = (node for node in model.graph.node if "logits" in node.output)
    last.output[0] = "raw_logits"
    for operation, source, name, value, result in (
        ("Mul", "raw_logits", "logit_scale", scale, "scaled_logits"),
        ("Add", "scaled_logits", "logit_bias", bias, "logits"),
    ):
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.array(value, np.float32), name))
        model.graph.node.append(onnx.helper.make_node(operation, [source, name], [result]))
    onnx.save(model, path)


class _Logits(torch.nn.Module):
    def __init__(self, model: PreTrainedModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: torch.Tensor) -> torch.Tensor:
        return self.model(input_ids=input_ids).logits


def _fused_attention(
    _module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    _mask: None,
    scaling: float,
    **_options: Any,
) -> tuple[torch.Tensor, None]:
    """Stand for ONNX Runtime's one attention kernel, which takes (batch, length, hidden) and splits heads itself."""
    inputs = [part.transpose(1, 2).flatten(2) for part in (query, key, value)]
    attributes: dict[str, Any] = {"num_heads": query.shape[1], "scale": scaling}
    output = torch.onnx.ops.symbolic(
        "com.microsoft::MultiHeadAttention", inputs, attributes, dtype=query.dtype, shape=inputs[0].shape, version=1
    )
    return output, None


def _keep_first_token(_module: torch.nn.Module, inputs: tuple[torch.Tensor, ...]) -> tuple[torch.Tensor, ...]:
    return tuple(states[:, :1] for states in inputs)


@contextmanager
def _quiet() -> Iterator[None]:
    """Hide the exporter's and the quantiser's advice to developers."""
    previous = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(previous)
