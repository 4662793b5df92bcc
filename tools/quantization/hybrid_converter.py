"""Converts a float model to hybrid layers: integer weights, and activations scaled at run time."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

import nnrt
from nnrt.plugin import Array, Node, Operand, OperandType, QuantParams, make_node

from .calibration import SampleRunner
from .editor import ModelEditor
from .hybrid_weights import BlockedWeights, round_rows
from .integer_converter import ConversionResult
from .layers import WeightedLayer, weighted_layers
from .moments import input_key, input_moments
from .precision import CHOSEN, data_dependent_operands
from .recipe import Recipe
from .smoothing import smoothed_input, smoothing_factors

BLOCK_SIZE = 32
_MIN_4_BIT_SIZE = 1024  # Smaller weights save too little to be worth their error.
_TIED_DAMPING = 1.0  # A table that is also looked up needs each weight close, not only the sums.
_TABLES = {"GATHER": ("input", "indices"), "EMBEDDING_LOOKUP": ("values", "lookups")}
_RECURRENT = "LSTM", "RNN", "GRU", "SVDF"


class HybridConverter:
    """Converts one model repeatedly, as the mixed precision search requires.
    `candidates` lists the dense, convolution, embedding and recurrent layers. With `runner`, their
    inputs are calibrated for SmoothQuant and GPTQ.
    """

    def __init__(self, model: nnrt.Model, runner: SampleRunner | None, recipe: Recipe) -> None:
        self._model, self.bits = model, 4 if recipe.dtype == "int4" else 8
        self._editor = editor = ModelEditor(model)
        data = data_dependent_operands(editor)
        self._layers = {
            node: layer
            for node, layer in weighted_layers(editor).items()
            if node.operation.name != "TRANSPOSE_CONV_2D" and layer.input in data
        }
        self._matrices = {node: found for node in editor.nodes if (found := self._weights_of(node))}
        self.candidates = list(self._matrices)
        self._moments, self._factors = {}, {}
        if runner is not None and (recipe.correct or recipe.equalize):
            moments = input_moments(model, self._layers.values(), runner)
            self._factors = smoothing_factors(model, moments) if recipe.equalize else {}
            for key, factors in self._factors.items():
                moments[key].divide(factors)
            self._moments = moments if recipe.correct else {}
        self._rounded: dict[tuple[int, int], BlockedWeights] = {}

    @property
    def smoothed(self) -> list[str]:
        """The names of the layers whose inputs are smoothed."""
        layers = self._layers.items()
        return [self._editor.name(n) for n, layer in layers if input_key(layer) in self._factors]

    def forget_calibration(self) -> None:
        """Frees the Hessians. Only weights that are rounded already may be converted after this."""
        self._moments = {}

    def size(self, node: Node) -> int:
        """The number of a candidate's weights."""
        return sum(self._value(index).size for index in self._matrices[node])

    def has_4_bits(self, node: Node) -> bool:
        """Whether a candidate has a 4-bit form."""
        name = node.operation.name
        if self.size(node) < _MIN_4_BIT_SIZE or name.endswith((*_RECURRENT, "DEPTHWISE_CONV_2D")):
            return False
        return "CONV" in name or self._value(self._matrices[node][0]).shape[1] % 2 == 0

    def convert(
        self, ranges: str, keep_float: Collection[Node], keep_int8: Collection[Node] = ()
    ) -> ConversionResult:
        """Converts all candidates but `keep_float`. `ranges` is ignored."""
        builder = _Builder(ModelEditor(self._model))
        for node in self.candidates:
            if node in keep_float:
                continue
            bits = self.bits if self.has_4_bits(node) and node not in keep_int8 else 8
            if node in self._layers:
                nodes = self._layer(builder, self._layers[node], bits)
            elif node.operation.name in _TABLES:
                nodes = self._lookup(builder, node, bits)
            else:
                nodes = builder.recurrent(node, self._matrices[node])
            builder.editor.replace(node, nodes)
        in_float = {node: CHOSEN for node in self.candidates if node in keep_float}
        return ConversionResult(builder.editor.to_model(), in_float, [])

    def _value(self, index: int) -> Array:
        return np.asarray(self._editor.value(index))

    def _weights_of(self, node: Node) -> list[int]:
        editor, name = self._editor, node.operation.name
        if layer := self._layers.get(node):
            return [node.input(layer.weights_name)]
        if name in _TABLES:
            is_lookup = not node.options.get("axis") and not node.options.get("batch_dims")
            indices = [node.input(_TABLES[name][0])] * is_lookup
        else:
            indices = [
                node.input(x) for x, i in node.inputs.items() if "weights" in x and i is not None
            ]
            indices *= name.endswith(_RECURRENT) and node.operation.is_built_in
        found = ((index, editor.value(index)) for index in editor.floats(indices))
        return [
            i for i, x in found if x is not None and x.ndim == 2 and x.size and np.isfinite(x).all()
        ]

    def _round(self, index: int, bits: int, layer: WeightedLayer | None) -> BlockedWeights:
        """Rounds a layer's weights or a table. Tied ones are rounded once, for the layer."""
        readers = self._editor.consumers(index)
        layer = layer or next((self._layers[n] for n in readers if n in self._layers), None)
        if (index, bits) not in self._rounded:
            weights, moments = self._value(index)[None], None
            if layer is not None:
                weights = layer.weights.reshape(*layer.bias.shape, -1)
                is_shared = sum(node in self._layers for node in readers) > 1
                moments = None if is_shared else self._moments.get(input_key(layer))
                if (factors := self._factors.get(input_key(layer))) is not None:
                    weights = weights * factors
            is_matrix = self._value(index).ndim == 2
            size = BLOCK_SIZE * (bits == 4 and is_matrix and weights.shape[2] % BLOCK_SIZE == 0)
            has_bias = layer is not None and bool(layer.bias.any())
            damping = _TIED_DAMPING * (len(readers) > 1)
            self._rounded[index, bits] = round_rows(weights, bits, size, moments, has_bias, damping)
        return self._rounded[index, bits]

    def _lookup(self, builder: "_Builder", node: Node, bits: int) -> list[Node]:
        table, indices = map(node.input, _TABLES[node.operation.name])
        weights = builder.matrix(table, bits, self._round(table, bits, None))
        options = {"indices": indices, "allow_negative": node.options.get("allow_negative", False)}
        return [make_node("HYBRID_GATHER", node.outputs, node.number, **weights, **options)]

    def _layer(self, builder: "_Builder", layer: WeightedLayer, bits: int) -> list[Node]:
        node, editor, index = layer.node, builder.editor, layer.node.input(layer.weights_name)
        rounded, bias = self._round(index, bits, layer), node.inputs["bias"]
        if rounded.mean_error.any():
            bias = editor.add_constant((layer.bias.ravel() - rounded.mean_error).astype(np.float32))
        arguments: dict[str, Any] = {"bias": bias, "activation": node.options["activation"]}
        if node.operation.name == "FULLY_CONNECTED":
            nodes, input = builder.rows(layer, self._factors.get(input_key(layer)))
            arguments |= builder.matrix(index, bits, rounded)
            rule = "blockwise" if arguments["block_size"] else "asymmetric"
            arguments |= {"input": input, "input_quantization": rule}
            return [
                *nodes,
                make_node("HYBRID_FULLY_CONNECTED", node.outputs, node.number, **arguments),
            ]
        groups, _, depth, _ = layer.weights.shape
        codes = rounded.codes.reshape(-1, depth, *layer.op_shape[1:3]).transpose(0, 2, 3, 1)
        is_depthwise = node.operation.name == "DEPTHWISE_CONV_2D"
        if is_depthwise and (shape := editor.operands[layer.input].shape):
            groups = shape[1 if node.options["layout"] == "nchw" else 3] or groups
        arguments |= {x: node.options[x] for x in ("padding", "stride", "layout", "dilation")}
        arguments |= {"input": layer.input, "groups": groups, "scale_last": not is_depthwise}
        if len(codes) == 1:  # LiteRT rounds the input of a filter with one scale in this way.
            arguments |= {"input_quantization": "symmetric", "scale_last": False}
        arguments["filter"] = builder.codes(codes, index)
        arguments["scales"] = editor.add_constant(rounded.scales[:, 0])
        return [make_node("HYBRID_CONV_2D", node.outputs, node.number, **arguments)]


class _Builder:
    """Adds the operands and nodes of hybrid layers, each once however many layers read it."""

    def __init__(self, editor: ModelEditor) -> None:
        self.editor = editor
        self._matrices: dict[tuple[int, int], Mapping[str, int]] = {}
        self._smoothed: dict[tuple[int, int], int] = {}

    def codes(self, values: Array, original: int) -> int:
        like = Operand(OperandType.TENSOR_INT8, name=self.editor.operands[original].name)
        return self.editor.add(like.with_value(np.ascontiguousarray(values)))

    def matrix(self, index: int, bits: int, rounded: BlockedWeights) -> Mapping[str, int]:
        if (index, bits) not in self._matrices:
            codes, is_blocked = rounded.codes, rounded.scales.shape[1] > 1
            codes = codes[:, ::2] & 15 | codes[:, 1::2] << 4 if bits == 4 else codes
            scales = self.editor.add_constant(
                rounded.scales if is_blocked else rounded.scales[:, 0]
            )
            self._matrices[index, bits] = {
                "weights": self.codes(codes, index),
                "scales": scales,
                "bits": bits,
                "block_size": BLOCK_SIZE * is_blocked,
            }
        return self._matrices[index, bits]

    def rows(self, layer: WeightedLayer, factors: Array | None) -> tuple[list[Node], int]:
        """A dense layer's input, smoothed and with the depth last, after its new nodes."""
        editor, index, number, nodes = self.editor, layer.input, layer.node.number, []
        if factors is not None:
            if (key := input_key(layer)) not in self._smoothed:
                nodes = smoothed_input(editor, index, factors, number)
                self._smoothed[key] = nodes[0].outputs[0]
            index = self._smoothed[key]
        operand, depth = editor.operands[index], layer.op_shape[1]
        if layer.node.options["keep_dims"] or (operand.shape or ())[1:] == (depth,):
            return nodes, index
        rows = editor.add(replace(operand, shape=None, name=f"{operand.name}:rows"))
        shape = editor.add_constant(np.array([-1, depth], np.int32))
        return [*nodes, make_node("RESHAPE", [rows], number, input=index, shape=shape)], rows

    def recurrent(self, node: Node, matrices: list[int]) -> list[Node]:
        """A recurrent layer whose matrices are int8 with one scale each, as LiteRT takes them."""
        editor, nodes, widened = self.editor, [], {}
        for index in dict.fromkeys(matrices):
            operand, value = editor.operands[index], np.asarray(editor.value(index))
            quant = QuantParams(float(abs(value).max() / np.float32(127)) or 1.0)
            stored = Operand(OperandType.TENSOR_QUANT8_ASYMM_SIGNED, name=operand.name).with_quant(
                quant
            )
            source = editor.add(stored.with_value(quant.quantize(value, stored.dtype)))
            widened[index] = editor.add(replace(operand, value=None, name=f"{operand.name}:float"))
            nodes.append(make_node("DEQUANTIZE", [widened[index]], node.number, input=source))
        return [*nodes, node.remapped(widened).updated(input_quantization="asymmetric")]
