"""The BERT family as ONNX operations, in fp32 or int8. It follows `model/bert.py`."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gemnet.packager.graph import FUSED, Graph, Value, Weights


class LayerNames(NamedTuple):
    """The names of a layer's weights, and of the activation in the config."""

    layer: str = "encoder.layer.{}"
    attention: tuple[str, ...] = (
        "attention.self.query",
        "attention.self.key",
        "attention.self.value",
    )
    attended: tuple[str, str] = ("attention.output.dense", "attention.output.LayerNorm")
    inner: str = "intermediate.dense"
    output: tuple[str, str] = ("output.dense", "output.LayerNorm")
    activation: str = "hidden_act"
    counts_from_padding: bool = False
    """Whether position ids start after the padding id, as in RoBERTa."""


ROBERTA = LayerNames(counts_from_padding=True)
LAYOUTS = {
    "bert": LayerNames(),
    "roberta": ROBERTA,
    "xlm-roberta": ROBERTA,
    "camembert": ROBERTA,
    "distilbert": LayerNames(
        layer="transformer.layer.{}",
        attention=("attention.q_lin", "attention.k_lin", "attention.v_lin"),
        attended=("attention.out_lin", "sa_layer_norm"),
        inner="ffn.lin1",
        output=("ffn.lin2", "output_layer_norm"),
        activation="activation",
    ),
}
ACTIVATIONS = {"gelu": ("Gelu", FUSED), "gelu_new": ("FastGelu", FUSED), "relu": ("Relu", None)}

PRODUCT_LEVELS = 63
"""Weights get seven bits. With eight, the sums overflow on x86 processors that lack VNNI."""


def unsupported_part(config: Any) -> str:
    """Name the part of this encoder that cannot be converted. Return "" if all of it can."""
    if config.model_type not in LAYOUTS:
        return f"an encoder of the type {config.model_type}"
    if getattr(config, "is_decoder", False):
        return f"a {config.model_type} that is a decoder"
    activation = getattr(config, LAYOUTS[config.model_type].activation)
    return "" if activation in ACTIVATIONS else f"an encoder with the activation {activation}"


def bert_states(graph: Graph, weights: Weights, config: Any, int8: bool) -> Value:
    """Add the encoder to the graph.

    Return its last layer at each word's first piece, [N, width].
    """
    layout, linear = LAYOUTS[config.model_type], partial(_linear, graph, int8)
    activation, domain = ACTIVATIONS[getattr(config, layout.activation)]

    def normalised(values: Value, layer: tuple[np.ndarray, np.ndarray]) -> Value:
        epsilon = getattr(config, "layer_norm_eps", 1e-12)
        return graph.add("LayerNormalization", values, *layer, epsilon=epsilon)

    def add_and_norm(inputs: Value, residual: Value, own: Weights, names: tuple[str, str]) -> Value:
        update = linear(inputs, *own.layer(names[0]))
        return normalised(graph.add("Add", update, residual), own.layer(names[1]))

    attend = graph.cast(graph.input("pieces.attend", bool, "W", "P"), np.int32)
    first = graph.input("pieces.first", np.int64, "N")
    states = _embedded(graph, weights.under("embeddings"), config, int8)
    states = normalised(states, weights.layer("embeddings.LayerNorm"))  # [W, P, width]
    for at in range(config.num_hidden_layers):
        own = weights.under(layout.layer.format(at))
        together = map(np.concatenate, zip(*map(own.layer, layout.attention), strict=True))
        parts = graph.add_many("Split", 3, linear(states, *together), axis=2)
        heads = config.num_attention_heads
        context = graph.add("MultiHeadAttention", *parts, "", attend, num_heads=heads, domain=FUSED)
        if at == config.num_hidden_layers - 1:
            context, states = (
                graph.add("Gather", graph.add("Flatten", values, axis=2), first)
                for values in (context, states)
            )
        states = add_and_norm(context, states, own, layout.attended)
        inner = graph.add(activation, linear(states, *own.layer(layout.inner)), domain=domain)
        states = add_and_norm(inner, states, own, layout.output)
    return states


def _embedded(graph: Graph, weights: Weights, config: Any, int8: bool) -> Value:
    ids, table = graph.input("pieces.ids", np.int64, "W", "P"), weights["word_embeddings.weight"]
    if int8:
        levels, scales = _quantised(table, 127)
        rows = graph.cast(graph.add("Gather", levels, ids), np.float32)
        pieces = graph.add("Mul", rows, graph.add("Gather", scales, ids))
    else:
        pieces = graph.add("Gather", table, ids)
    places = weights["position_embeddings.weight"]
    if "token_type_embeddings.weight" in weights:
        places = places + weights["token_type_embeddings.weight"][0]
    if LAYOUTS[config.model_type].counts_from_padding:
        padding = config.pad_token_id
        is_piece = graph.cast(graph.add("Not", graph.add("Equal", ids, padding)), np.int64)
        counted = graph.add("Mul", graph.add("CumSum", is_piece, 1), is_piece)
        return graph.add("Add", pieces, graph.add("Gather", places[padding:], counted))
    length = graph.add("Shape", ids, start=1)
    return graph.add("Add", pieces, graph.add("Slice", places, [0], length, [0]))


def _linear(graph: Graph, int8: bool, inputs: Value, weight: np.ndarray, bias: np.ndarray) -> Value:
    if not int8:
        return graph.linear(inputs, weight, bias)
    levels, scales = _quantised(weight, PRODUCT_LEVELS)
    operands = inputs, levels.T, scales[:, 0], "", bias
    return graph.add("DynamicQuantizeMatMul", *operands, domain=FUSED)


def _quantised(rows: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Quantise each row to integers within ±`most`. Return those, and each row's scale."""
    scales = np.maximum(np.abs(rows).max(axis=1, keepdims=True), 1e-30) / most
    return np.rint(rows / scales).astype(np.int8), scales
