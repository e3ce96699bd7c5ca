"""Running a saved network, from words and gazetteer matches to spans with their probabilities.

`Predictor` encodes the inputs and decodes the output. A `TaggingEngine` runs the network between.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from math import prod
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from gemnet.config.fields import Precision
from gemnet.data.corpus import Split
from gemnet.data.packed import Packed
from gemnet.data.sentence import Sentence, Span, tag_set
from gemnet.data.vectors import VECTORS, read_saved_vectors
from gemnet.inputs.assembly import inputs_of
from gemnet.inputs.base import Context, Resources, Sentences
from gemnet.inputs.columns import Rows
from gemnet.inputs.examples import Examples
from gemnet.tagger.decoding import Chain
from gemnet.tagger.names import FoundNames
from gemnet.tagger.pins import Constraints
from gemnet.tagger.saved import SavedModel

Scored = tuple[Span, float]


OnBatch = Callable[[Rows, np.ndarray], None]


class TaggingEngine(ABC):
    """The runtime of a saved network: torch or ONNX Runtime. The rest of tagging is in numpy."""

    words_at_once: int
    """The number of words that one call of `run` should be given."""
    tokenizer: tuple[Any, int] = (None, 0)
    """The tokenizer and the most word pieces that its encoder reads, as in `Resources`."""
    chain: Chain | None
    """The decoder of its emissions. None for the semi-Markov CRF, which has no emissions."""

    @abstractmethod
    def run(self, sentences: Sentences, examples: Examples, on_batch: OnBatch) -> None:
        """Run the network, and pass each batch's emissions [B, L, T] to `on_batch`.

        `on_batch` may modify them. If there is no `chain`, it gets each word's tag and probability
        factor instead, as [B, L, 2].
        """


def _engine_for(folder: Path, model: SavedModel, precision: Precision) -> TaggingEngine:
    if model.packaging:
        from gemnet.tagger.onnx_engine import OnnxEngine

        return OnnxEngine(folder, model)
    from gemnet.tagger.torch_engine import TorchEngine

    return TorchEngine(folder, model, precision)


class Predictor:
    """A saved network with its input encoding and decoding, which are the same for each engine."""

    def __init__(self, folder: Path, model: SavedModel, precision: Precision) -> None:
        self._model, self._engine = model, _engine_for(folder, model, precision)
        self.words_at_once = self._engine.words_at_once
        self._lock = Lock()  # A tokenizer cannot be shared between threads.
        self.tokenizer = tokenizer = self._engine.tokenizer
        resources = Resources(tokenizer=lambda: tokenizer)
        if VECTORS in model.files:
            vectors = read_saved_vectors(folder)
            resources = replace(resources, vectors=lambda words: vectors)
        self._inputs = inputs_of(model.config, model.shape, resources)

    def read(
        self,
        names: FoundNames,
        blocks: Sequence[int] | None,
        constraints: Mapping[int, Constraints],
    ) -> list[list[Scored]]:
        """Return the entities of each sentence, with their probabilities.

        No sentence may be empty. Sentences with the same number in `blocks` are read together, as
        each other's context.
        """
        if not names.matched:
            return []
        sentences = self._sentences(names, blocks)
        starts, chain = sentences.packed.starts, self._engine.chain
        tags, factors = np.zeros(starts[-1], int), np.zeros(starts[-1])

        def decode(rows: Rows, output: np.ndarray) -> None:
            decoded = chain.decode(output, rows.mask) if chain else output.transpose(2, 0, 1)
            words = rows.positions[rows.mask]
            tags[words], factors[words] = (part[rows.mask] for part in decoded)
            for row, at in enumerate(rows.sentences.tolist()) if constraints else ():
                if chain and at in constraints:
                    own, emissions = slice(starts[at], starts[at + 1]), output[row, rows.mask[row]]
                    obeying = constraints[at].decode(chain, emissions, tags[own], factors[own])
                    tags[own], factors[own] = obeying

        with self._lock:
            self._engine.run(sentences, Examples.in_memory(sentences, self._inputs), decode)

        return _spans(tags.tolist(), factors.tolist(), starts.tolist(), self._model.shape.labels)

    def emissions(self, names: FoundNames) -> np.ndarray:
        """Return the emissions as [words, tags], to compare engines whose batches may differ."""
        sentences = self._sentences(names, None)
        kept = np.zeros((sentences.packed.starts[-1], len(tag_set(self._model.shape.labels))))

        def keep(rows: Rows, output: np.ndarray) -> None:
            kept[rows.positions[rows.mask]] = output[rows.mask]

        with self._lock:
            self._engine.run(sentences, Examples.in_memory(sentences, self._inputs), keep)
        return kept

    def _sentences(self, found: FoundNames, blocks: Sequence[int] | None) -> Sentences:
        config, context = self._model.config, None
        packed = Packed.of(Sentence(tuple(matched.words), ()) for matched in found.matched)
        if not all(map(str.isascii, packed.vocabulary)):  # A tokenizer refuses half a surrogate.
            vocabulary = [word.encode(errors="replace").decode() for word in packed.vocabulary]
            packed = replace(packed, vocabulary=vocabulary)
        if blocks and config.context:
            context = Context(np.array(blocks), config.context.pieces)
        return Sentences(Split(packed), config.rule, found, context)


def _spans(
    tags: list[int], factors: list[float], starts: list[int], labels: list[str]
) -> list[list[Scored]]:
    """Turn tags into scored spans. The tags are legal IOB2, so an entity ends at its last `I-`."""
    found: list[list[Scored]] = []
    for first, stop in pairwise(starts):
        found.append(spans := [])
        for start in range(first, stop):
            if (tag := tags[start]) % 2:
                end = start + 1
                while end < stop and tags[end] == tag + 1:
                    end += 1
                chance = min(max(prod(factors[start:end]), 0.0), 1.0)
                spans.append((Span(start - first, end - first, labels[tag // 2]), chance))
    return found
