"""A saved network with its inputs: from words and matches to scored spans."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from threading import Lock

import numpy as np

from gemnet.config.schema import Precision
from gemnet.data.corpus import Split
from gemnet.data.packed import Packed
from gemnet.data.saved_vectors import VECTORS, read_saved_vectors
from gemnet.data.sentence import Sentence, Span
from gemnet.inputs.assembly import inputs_of
from gemnet.inputs.base import Context, Resources, Sentences
from gemnet.inputs.columns import Rows
from gemnet.inputs.examples import Examples
from gemnet.tagger.engine import Engine
from gemnet.tagger.names import FoundNames
from gemnet.tagger.pins import Constraints
from gemnet.tagger.saved import SavedModel

Scored = tuple[Span, float]


def _engine_for(folder: Path, model: SavedModel, precision: Precision) -> Engine:
    if model.packaging:
        from gemnet.tagger.onnx_engine import OnnxEngine

        return OnnxEngine(folder, model)
    from gemnet.tagger.torch_engine import TorchEngine

    return TorchEngine(folder, model, precision)


class Predictor:
    """The same inputs and decoding, whichever engine runs the network."""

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
        """No sentence may be empty. Those of a block are read together."""
        found: list[list[Scored]] = [[] for _ in names.matched]
        if not found:
            return found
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

        # Decoders give only legal IOB2, so each sentence starts a run of O or an entity.
        borders = np.flatnonzero((tags == 0) | (tags % 2 == 1))
        chances = np.multiply.reduceat(factors, borders).clip(0, 1)
        is_entity = tags[borders] > 0
        begins, ends = borders[is_entity], np.append(borders[1:], len(tags))[is_entity]
        sentence = np.searchsorted(starts, begins, side="right") - 1
        columns = sentence, begins - starts[sentence], ends - starts[sentence], tags[begins] // 2
        rows = zip(*(column.tolist() for column in (*columns, chances[is_entity])), strict=True)
        for at, start, end, label, chance in rows:
            found[at].append((Span(start, end, self._model.shape.labels[label]), chance))
        return found

    def emissions(self, names: FoundNames) -> np.ndarray:
        """[words, tags], in the order of the batches, by which two engines are compared."""
        sentences, kept = self._sentences(names, None), []
        with self._lock:
            examples = Examples.in_memory(sentences, self._inputs)
            self._engine.run(sentences, examples, lambda rows, of: kept.append(of[rows.mask]))
        return np.concatenate(kept)

    def _sentences(self, found: FoundNames, blocks: Sequence[int] | None) -> Sentences:
        config, context = self._model.config, None
        packed = Packed.of(Sentence(tuple(matched.words), ()) for matched in found.matched)
        # A tokenizer refuses half of a surrogate pair.
        vocabulary = [word.encode(errors="replace").decode() for word in packed.vocabulary]
        if blocks and config.context:
            context = Context(np.array(blocks), config.context.pieces)
        split = Split(replace(packed, vocabulary=vocabulary))
        return Sentences(split, config.rule, found, context)
