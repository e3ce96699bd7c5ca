"""A rough estimate of the memory that a trial on a GPU needs, made before it runs."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

from gemnet.inputs.batching import INFERENCE_WORDS, MAX_TRAINING_WORDS
from gemnet.inputs.prepared import Prepared
from gemnet.sweep.devices import CONTEXT_BYTES

GB = 2**30
PER_WEIGHT = 20
"""Bytes: the weight, its gradient, Adam's two moments, and a copy or a cast."""
PER_STATE = 80
"""Bytes that a layer holds for each unit of its width and each word or piece, in fp32."""
SLACK = 1.25
"""For the gaps between the allocator's blocks."""
PROCESS_BYTES = 2 * GB
"""In the node's own memory: Python, torch and CUDA's libraries."""


@dataclass(frozen=True)
class Footprint:
    """In whole GB, so that like trials get one share and can follow each other in a worker."""

    card: int
    host: int


def footprint_of(trial: Prepared) -> Footprint:
    """The node's own memory also holds a checkpoint while it is written."""
    card = CONTEXT_BYTES + SLACK * max(training_bytes(trial), _inference_bytes(trial))
    host = PROCESS_BYTES + 16 * _weights(trial)
    return Footprint(math.ceil(card / GB), math.ceil(host / GB))


def training_bytes(trial: Prepared) -> int:
    """The tensors of a step on the largest batch."""
    train, width = trial.train, _encoder_sizes(trial)[1]
    longest = train.sizes if train.windows is None else train.windows[:, 1] - train.windows[:, 0]
    pieces = min(trial.batch_size * int(longest.max()), MAX_TRAINING_WORDS)
    # A transformer's layer has 12 * width**2 weights.
    layer_widths = trial.encoder_weights // (12 * width) + width if width else 0
    return PER_WEIGHT * _weights(trial) + PER_STATE * pieces * (layer_widths + _head_width(trial))


def _inference_bytes(trial: Prepared) -> int:
    """Its batches are larger, but only one layer's states are alive at a time."""
    widths = [_encoder_sizes(trial)[1], _head_width(trial) // 2]
    states = PER_STATE * INFERENCE_WORDS["cuda"] * max(widths)
    embeddings = sum(max(4 * f.layer_weights, f.weight_bytes) for f in trial.sources.values())
    return PER_WEIGHT * _weights(trial) + states + embeddings


def _weights(trial: Prepared) -> int:
    config, lexicon = trial.config, trial.shape.lexicon
    table = math.prod(_encoder_sizes(trial))
    if lexicon and config.words:
        table += len(lexicon.words) * config.words.dim
    inputs = sum(embedding.width for embedding in trial.shape.embeddings)
    lstms = [section.hidden for section in (config.bilstm, config.cgr, config.subtagger) if section]
    head = sum(8 * hidden * (2 * hidden + inputs) for hidden in lstms)
    head += config.feedforward.layers * config.feedforward.dim**2
    return trial.encoder_weights + table + head


def _head_width(trial: Prepared) -> int:
    """Of all that is no transformer, as if it were one layer."""
    config, shape = trial.config, trial.shape
    width = config.feedforward.layers * config.feedforward.dim // 4
    width += min(2 * len(shape.labels) + 1, 33) ** 2  # The CRF's scan, which takes few tags only.
    width += sum(section.hidden for section in (config.bilstm, config.cgr) if section)
    width += sum(embedding.width for embedding in shape.embeddings) // 4
    if config.words:
        width += 2 * config.words.char_filters
    if config.subtagger:
        width += shape.max_span * config.subtagger.hidden
    return width


def _encoder_sizes(trial: Prepared) -> tuple[int, int]:
    """A transformer's number of pieces, and its width."""
    if not trial.config.transformer:
        return 0, 0
    config = json.loads(Path(trial.encoder.folder, "config.json").read_bytes())
    names = ("hidden_size", "d_model", "dim", "n_embd")
    return config.get("vocab_size", 0), next((config[n] for n in names if n in config), 768)
