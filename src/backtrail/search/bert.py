"""A BERT checkpoint as an ONNX model with 8-bit weights, which runs without PyTorch."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper, parser
from safetensors import safe_open

_HEADER = """
<ir_version: 9, opset_import: ["": 17, "com.microsoft": 1]>
bert (int64[1, length] input_ids, int64[1, length] token_type_ids) => (float[1, rows, size] output)
"""
# Its names that start with $ are each layer's own.
_LAYER = """
    $q = {dense}({x}, {query})
    $k = {dense}({x}, {key})
    $v = {dense}({x}, {value})
    $heard = com.microsoft.MultiHeadAttention<num_heads = {heads}>($q, $k, $v)
    $mixed = {dense}($heard, {attention})
    $sum = Add($mixed, {x})
    $middle = {norm}($sum, {first_norm})
    $wide = {dense}($middle, {widening})
    $active = com.microsoft.Gelu($wide)
    $narrow = {dense}($active, {narrowing})
    $total = Add($narrow, $middle)
    $out = {norm}($total, {second_norm})
"""
_DENSE = "com.microsoft.DynamicQuantizeMatMul"
_ROWS_AT_ONCE = 8192


def convert(checkpoint: Path, config: Path, target: Path) -> None:
    """Write a checkpoint as an ONNX model.

    It gives a vector for each token or, if the checkpoint has a classifier, one score.
    """
    settings = json.loads(config.read_bytes())
    with safe_open(checkpoint, "numpy") as file:
        graph = _Graph(file, settings)
        model = parser.parse_model(f"{_HEADER} {{ {graph.text()} }}")
    for name, tensor in graph.tensors.items():
        model.graph.initializer.append(numpy_helper.from_array(tensor, name))
    # Apart, so that the runtime maps them and reads only the rows of the words that it meets.
    onnx.save(model, target, save_as_external_data=True, location="weights")


class _Graph:
    def __init__(self, file: Any, settings: Mapping[str, Any]) -> None:
        self._file, self._settings = file, settings
        self._names = {name.removeprefix("bert."): name for name in file.keys()}  # noqa: SIM118
        self._norm_operator = f"LayerNormalization<epsilon = {settings['layer_norm_eps']:.1e}>"
        self.tensors: dict[str, np.ndarray] = {}

    def text(self) -> str:
        text, x = self._embeddings(), "embedded"
        for number in range(self._settings["num_hidden_layers"]):
            text += self._layer(f"encoder.layer.{number}", x).replace("$", f"layer{number}_")
            x = f"layer{number}_out"
        if "classifier.weight" not in self._names:
            return f"{text} output = Identity({x})"
        return f"""{text}
            first = Gather<axis = 1>({x}, {self._add(np.zeros(1, np.int64))})
            pooled = {_DENSE}(first, {self._dense("pooler.dense")})
            squashed = Tanh(pooled)
            score = MatMul(squashed, {self._add(self._read("classifier.weight").T)})
            output = Add(score, {self._add(self._read("classifier.bias"))})
        """

    def _embeddings(self) -> str:
        table = self._file.get_slice(self._names["embeddings.word_embeddings.weight"])
        size = table.get_shape()[0]
        slices = (table[at : min(at + _ROWS_AT_ONCE, size)] for at in range(0, size, _ROWS_AT_ONCE))
        rows, scales = map(np.concatenate, zip(*map(_quantised, slices), strict=True))
        places, types = (
            self._add(self._read(f"embeddings.{kind}_embeddings.weight"))
            for kind in ("position", "token_type")
        )
        return f"""
            coded = Gather({self._add(rows)}, input_ids)
            unscaled = Cast<to = {onnx.TensorProto.FLOAT}>(coded)
            scales = Gather({self._add(scales)}, input_ids)
            words = Mul(unscaled, scales)
            count = Shape<start = 1>(input_ids)
            places = Slice({places}, {self._add(np.zeros(1, np.int64))}, count)
            types = Gather({types}, token_type_ids)
            summed = Sum(words, places, types)
            embedded = {self._norm_operator}(summed, {self._norm("embeddings.LayerNorm")})
        """

    def _layer(self, name: str, x: str) -> str:
        return _LAYER.format(
            x=x,
            dense=_DENSE,
            norm=self._norm_operator,
            heads=self._settings["num_attention_heads"],
            query=self._dense(f"{name}.attention.self.query"),
            key=self._dense(f"{name}.attention.self.key"),
            value=self._dense(f"{name}.attention.self.value"),
            attention=self._dense(f"{name}.attention.output.dense"),
            first_norm=self._norm(f"{name}.attention.output.LayerNorm"),
            widening=self._dense(f"{name}.intermediate.dense"),
            narrowing=self._dense(f"{name}.output.dense"),
            second_norm=self._norm(f"{name}.output.LayerNorm"),
        )

    def _dense(self, name: str) -> str:
        # Seven bits, since on x86 without VNNI a sum of two products of eight can overflow.
        rows, scales = _quantised(self._read(f"{name}.weight"), largest=63)
        offsets = np.zeros(len(rows), np.int8)
        return self._add(rows.T, scales.ravel(), offsets, self._read(f"{name}.bias"))

    def _norm(self, name: str) -> str:
        return self._add(self._read(f"{name}.weight"), self._read(f"{name}.bias"))

    def _read(self, name: str) -> np.ndarray:
        return np.asarray(self._file.get_tensor(self._names[name]))

    def _add(self, *tensors: np.ndarray) -> str:
        """Add tensors to the graph. Returns their names, as an operator's arguments."""
        named = {f"tensor{len(self.tensors) + i}": each for i, each in enumerate(tensors)}
        self.tensors |= named
        return ", ".join(named)


def _quantised(rows: np.ndarray, largest: int = 127) -> tuple[np.ndarray, np.ndarray]:
    """The rows as 8-bit integers, and a scale for each row."""
    scales = np.maximum(np.abs(rows).max(axis=1, keepdims=True), 1e-8) / largest
    return (rows / scales).round().astype(np.int8), scales.astype(np.float32)
