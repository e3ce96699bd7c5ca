"""Writing a network as an ONNX graph that computes its emissions, following `model/network.py`.

The graph is built from the weights and not traced, so that it can use the runtime's fused LSTM and
attention. Its inputs are named after the fields of `Batch`. Inside it, states have the shape [L, B,
width], which that LSTM requires.
"""

from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

from gemnet.config.fields import Activation
from gemnet.config.schema import TrialConfig
from gemnet.data.sentence import tag_set
from gemnet.extensions import offered
from gemnet.inputs.shape import PADDING, Lexicon
from gemnet.packager.bert import bert_states
from gemnet.packager.graph import Graph, Value, Weights
from gemnet.tagger.onnx_predictor import CONSTANTS, EMISSIONS, NETWORK, TRANSITIONS
from gemnet.tagger.saved import SavedModel

ACTIVATIONS = {"tanh": "Tanh", "relu": "Relu"}


def write_network(folder: Path, file: Path, model: SavedModel, encoder: Any, int8: bool) -> None:
    """Convert the weights in `file` to a graph in `folder`. `encoder` is a transformer's config."""
    with safe_open(file, "np") as tensors, (folder / CONSTANTS).open("wb") as constants:
        graph, weights, config = Graph(constants), Weights(tensors), model.config
        mask = graph.cast(graph.input("mask", bool, "B", "L"), np.int32)
        lengths = graph.add("ReduceSum", mask, [1], keepdims=0)
        expert = weights.under("word_expert")
        if encoder:
            words = bert_states(graph, expert.under("model"), encoder, int8)
            h_word = _by_word(graph, words, "pieces.which")
        else:
            assert model.shape.lexicon
            h_word = _bilstm_expert(graph, expert, model.shape.lexicon, lengths)
        fused = _fusion(graph, weights.under("fusion"), model, h_word, lengths)
        emissions = graph.add("Transpose", _head(graph, weights, config, fused), perm=[1, 0, 2])
        tags = len(tag_set(model.shape.labels))
        graph.write(folder / NETWORK, emissions, EMISSIONS, "B", "L", tags)
        crf = weights.under("decoder.transitions")
        scores = crf["start_transitions"], crf["transitions"], crf["end_transitions"]
        np.save(folder / TRANSITIONS, np.vstack(scores))


def _by_word(graph: Graph, rows: Value, which: str) -> Value:
    return graph.add("Gather", rows, graph.add("Transpose", graph.input(which, np.int64, "B", "L")))


def _bilstm_expert(graph: Graph, weights: Weights, lexicon: Lexicon, lengths: Value) -> Value:
    parts = []
    if width := lexicon.vector_dim:
        parts.append(graph.input("words.vectors", np.float32, "U", width))
    if lexicon.learns_vectors:
        width += (learned := weights["embedder.learned.weight"]).shape[1]
        parts.append(graph.add("Gather", learned, graph.input("words.ids", np.int64, "U")))
    spelling = _spelling(graph, weights.under("embedder"))
    distinct = graph.add("Concat", *parts, spelling, axis=1)
    # Inputs that a search did not select are zeros. A packaged model selects no embedding.
    selected = weights["selected"][:2] if "selected" in weights else np.ones(2)
    read = np.repeat(selected, [width, len(weights["embedder.filters.bias"])])
    inputs = _by_word(graph, distinct, "words.which")
    return _bilstm(graph, weights.under("lstm"), inputs, lengths, read)


def _spelling(graph: Graph, weights: Weights) -> Value:
    """Add the character CNN.

    The convolution pads with zeros, so the vectors are shifted to make that of padding zero. One
    more channel marks padding, and keeps a window that is centred on it from being the strongest.
    """
    vectors, (filters, bias) = weights["chars.weight"], weights.layer("filters")
    filters = filters.reshape(len(bias), -1, vectors.shape[1]).mT  # [filters, dim, width]
    bias, width = bias + filters.sum(axis=2) @ vectors[PADDING], filters.shape[2]
    table = np.column_stack([vectors - vectors[PADDING], np.arange(len(vectors)) == PADDING])
    filters, centre = np.pad(filters, [(0, 0), (0, 1), (0, 0)]), (width - 1) // 2
    filters[:, -1, centre] = -1e30
    chars = graph.add("Gather", table, graph.input("words.chars", np.int32, "U", "C"))
    chars = graph.add("Transpose", chars, perm=[0, 2, 1])
    responses = graph.add("Conv", chars, filters, bias, pads=[centre, width // 2])
    return graph.add("Tanh", graph.add("ReduceMax", responses, axes=[2], keepdims=0))


def _bilstm(
    graph: Graph, weights: Weights, inputs: Value, lengths: Value, read: np.ndarray | None = None
) -> Value:
    """Add a BiLSTM. With `read`, it takes only the first features, scaled by `read`."""

    def both_ways(name: str) -> np.ndarray:
        stacked = np.stack([weights[f"{way}.{name}_l0"] for way in ("rightward", "leftward")])
        enter, forget, cell, output = np.split(stacked, 4, axis=1)
        return np.concatenate([enter, output, forget, cell], axis=1)

    of_inputs, of_states = both_ways("weight_ih"), both_ways("weight_hh")
    if read is not None:
        of_inputs = of_inputs[..., : len(read)] * read
    biases = np.hstack([both_ways("bias_ih"), both_ways("bias_hh")])
    hidden = of_states.shape[-1]
    operands = inputs, of_inputs, of_states, biases, lengths
    states = graph.add("LSTM", *operands, direction="bidirectional", hidden_size=hidden)
    states = graph.add("Transpose", states, perm=[0, 2, 1, 3])  # [L, B, 2, hidden]
    return graph.add("Reshape", states, [0, 0, 2 * hidden])


def per_word(graph: Graph, name: str, dtype: type, width: int) -> Value:
    """Add an input of the shape [B, L, width], and return it as [L, B, width] in float32."""
    values = graph.cast(graph.input(name, dtype, "B", "L", width), np.float32)
    return graph.add("Transpose", values, perm=[1, 0, 2])


def _fusion(
    graph: Graph, weights: Weights, model: SavedModel, h_word: Value, lengths: Value
) -> Value:
    config, types = model.config, model.shape.gazetteer_types
    if config.fusion == "none":
        return h_word

    def joined(*parts: Value) -> Value:
        return graph.add("Concat", *parts, axis=2) if len(parts) > 1 else parts[0]

    parts = [per_word(graph, "matches", np.uint8, len(tag_set(types)))]
    if config.fusion == "binary":
        return joined(h_word, *parts)
    for more_inputs in offered("graph", "cgr_inputs"):
        parts += more_inputs(graph, weights, model, h_word)
    assert config.cgr
    h_gaz = graph.linear(joined(*parts), *weights.layer("cgr.dense"))
    h_gaz = _activated(graph, h_gaz, config.cgr.activation)
    h_cgr = _bilstm(graph, weights.under("cgr.lstm"), h_gaz, lengths)
    if config.fusion == "concat":
        return joined(h_word, h_cgr)
    if "to_word_width.weight" in weights:
        h_cgr = graph.linear(h_cgr, *weights.layer("to_word_width"))
    w = graph.add("Sigmoid", graph.linear(joined(h_word, h_cgr), *weights.layer("theta")))
    return graph.add("Add", h_cgr, graph.add("Mul", w, graph.add("Sub", h_word, h_cgr)))


def _head(graph: Graph, weights: Weights, config: TrialConfig, states: Value) -> Value:
    """Add the feed-forward and emission layers. With no activation, they are folded into one."""
    activation, count = config.feedforward.activation, config.feedforward.layers
    layers = [weights.layer(f"feedforward.{2 * at}") for at in range(count)]
    weight, bias = weights.layer("decoder.emit")
    if activation == "linear":
        for earlier, offset in reversed(layers):
            weight, bias = weight.astype(np.float64) @ earlier, weight @ offset + bias
    else:
        for layer in layers:
            states = _activated(graph, graph.linear(states, *layer), activation)
    return graph.linear(states, weight, bias)


def _activated(graph: Graph, values: Value, activation: Activation) -> Value:
    return values if activation == "linear" else graph.add(ACTIVATIONS[activation], values)
