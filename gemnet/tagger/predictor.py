"""A saved network with its inputs: from words and matches to scored spans."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from threading import Lock

import numpy as np
from safetensors.torch import load_file

from gemnet.config.schema import Precision
from gemnet.data.corpus import Split
from gemnet.data.packed import Packed
from gemnet.data.sentence import Sentence, Span
from gemnet.embeddings.input import EmbeddingInput
from gemnet.embeddings.sources import load_source
from gemnet.embeddings.table import VECTORS, read_saved_vectors
from gemnet.inputs.assembly import inputs_of
from gemnet.inputs.base import Context, Resources, Sentences
from gemnet.inputs.columns import Numbered
from gemnet.inputs.examples import Examples
from gemnet.inputs.prepared import WEIGHTS
from gemnet.model.experts.transformer import blank_transformer, transformer_config
from gemnet.model.hardware import Hardware
from gemnet.model.inference import run_batches
from gemnet.model.network import Network
from gemnet.model.pretrained import load_tokenizer, most_pieces
from gemnet.tagger.names import FoundNames
from gemnet.tagger.saved import ENCODER, SavedModel, embedding_folder

WORDS_AT_ONCE = 2**20
VALUES_AT_ONCE = 2**26
"""Of embeddings, which for all the words would take gigabytes."""

Scored = tuple[Span, float]


class Predictor:
    def __init__(self, folder: Path, model: SavedModel, precision: Precision) -> None:
        self._model, self._hardware = model, Hardware.detect(precision)
        config, shape = model.config, model.shape
        self._lock = Lock()  # A tokenizer cannot be shared between threads.
        resources, transformer = Resources(), None
        if config.transformer:
            transformer = blank_transformer(transformer_config(str(folder / ENCODER)))
            tokenizer = load_tokenizer(str(folder / ENCODER))
            limit = most_pieces(tokenizer, transformer)
            resources = replace(resources, tokenizer=lambda: (tokenizer, limit))
            # Compiling needs a compiler, which the machine that tags may lack.
            plain = config.transformer.model_copy(update={"compile": False})
            config = config.model_copy(update={"transformer": plain})
        if VECTORS in model.files:
            vectors = read_saved_vectors(folder)
            resources = replace(resources, vectors=lambda words: vectors)
        self._inputs = inputs_of(config, shape, resources)
        self._embeddings = {at: self._embedding(folder, at) for at in model.embeddings}
        values = sum(e.embedded.layers * e.embedded.width for e in self._embeddings.values())
        self.words_at_once = min(WORDS_AT_ONCE, VALUES_AT_ONCE // max(1, values))
        self._network = Network(config, shape, transformer)
        self._network.load_state_dict(load_file(folder / WEIGHTS))
        self._network.to(self._hardware.device).eval()

    def read(
        self,
        names: FoundNames,
        blocks: Sequence[int] | None,
    ) -> list[list[Scored]]:
        """No sentence may be empty. Those of a block are read together."""
        found: list[list[Scored]] = [[] for _ in names.matched]
        if not found:
            return found
        starts = np.cumsum([0, *(len(matched.words) for matched in names.matched)])
        output = np.zeros((starts[-1], 2))
        with self._lock:
            examples = self._examples(names, blocks)
            decode = self._network.decode_with_confidence
            run_batches(decode, examples, self._hardware, output.__setitem__, None)

        tags = output[:, 0].astype(int)
        # Decoders give only legal IOB2, so each sentence starts a run of O or an entity.
        borders = np.flatnonzero((tags == 0) | (tags % 2 == 1))
        chances = np.multiply.reduceat(output[:, 1], borders).clip(0, 1)
        is_entity = tags[borders] > 0
        begins, ends = borders[is_entity], np.append(borders[1:], len(tags))[is_entity]
        sentence = np.searchsorted(starts, begins, side="right") - 1
        columns = sentence, begins - starts[sentence], ends - starts[sentence], tags[begins] // 2
        rows = zip(*(column.tolist() for column in (*columns, chances[is_entity])), strict=True)
        for at, start, end, label, chance in rows:
            found[at].append((Span(start, end, self._model.shape.labels[label]), chance))
        return found

    def _embedding(self, folder: Path, at: int) -> EmbeddingInput:
        embedded = self._model.shape.embeddings[at]
        source = load_source(embedded.kind, folder / embedding_folder(at))
        return EmbeddingInput(embedded, lambda: source, self._hardware)

    def _examples(self, found: FoundNames, blocks: Sequence[int] | None) -> Examples:
        config, context = self._model.config, None
        packed = Packed.of(Sentence(tuple(matched.words), ()) for matched in found.matched)
        # A tokenizer refuses half of a surrogate pair.
        vocabulary = [word.encode(errors="replace").decode() for word in packed.vocabulary]
        if blocks and config.context:
            context = Context(np.array(blocks), config.context.pieces)
        split = Split(replace(packed, vocabulary=vocabulary))
        sentences = Sentences(split, config.rule, found, context)
        vectors = {at: input_.in_memory(sentences) for at, input_ in self._embeddings.items()}
        return Examples.in_memory(sentences, self._inputs).swap([], embeddings=Numbered(vectors))
