"""Running a saved network, from words and gazetteer matches to spans with their probabilities."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from gemnet.config.fields import Precision
from gemnet.data.corpus import Split
from gemnet.data.packed import Packed
from gemnet.data.sentence import Sentence, Span
from gemnet.data.vectors import NO_VECTORS, VECTORS, read_saved_vectors
from gemnet.gazetteer.matcher import Matched
from gemnet.gazetteer.partial import Partials
from gemnet.inputs.assembly import inputs_of
from gemnet.inputs.base import Context, Names, Resources, Sentences
from gemnet.tagger.decoding import Chain, Decoded, spans_of
from gemnet.tagger.pins import Constraints
from gemnet.tagger.saved import SavedModel

Scored = tuple[Span, float]
OnBatch = Callable[[list[int], np.ndarray], None]


@dataclass(frozen=True)
class FoundNames(Names):
    """The sentences to tag, with the gazetteer matches that have already been found in them."""

    matched: Sequence[Matched]
    counts: Partials | None

    @property
    def key(self) -> object:
        raise NotImplementedError("a tagger's names change, so its inputs are not cached")

    def find(self, sentences: Packed) -> Iterable[Matched]:
        return self.matched

    def partials(self) -> Partials:
        assert self.counts
        return self.counts


class Predictor(ABC):
    """A saved network. A subclass runs it, in torch or ONNX Runtime, and numpy decodes it."""

    words_at_once: int
    """The number of words that one call of `read` should be given."""
    chain: Chain | None = None
    """The decoder of its emissions. None for the semi-Markov CRF, which decodes itself."""

    def __init__(self, folder: Path, model: SavedModel, tokenizer: Any, most_pieces: int) -> None:
        """Set up the input encoding. The last two arguments matter only to a transformer."""
        self._model, self._rule = model, model.config.rule
        self.tokenizer = limited = tokenizer, most_pieces
        self._lock = Lock()  # A tokenizer cannot be shared between threads.
        vectors = read_saved_vectors(folder) if VECTORS in model.files else NO_VECTORS
        resources = Resources(vectors=lambda words: vectors, tokenizer=lambda: limited)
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
        chain, labels, settings = self.chain, self._model.shape.labels, self._model.config.context
        found: list[list[Scored]] = [[] for _ in names.matched]

        def decode(members: list[int], output: np.ndarray) -> None:
            lengths = [len(names.matched[at].words) for at in members]
            decoded = chain.decode(output, lengths) if chain else _unpadded(output, lengths)
            for row, (tags, factors) in enumerate(decoded):
                if (at := members[row]) in constraints and chain:
                    emissions = output[row, : len(tags)]
                    tags, factors = constraints[at].decode(chain, emissions, tags, factors)
                for span in spans_of(tags, labels):
                    probability = prod(factors[span.start : span.end])
                    found[at].append((span, min(max(probability, 0.0), 1.0)))

        context = Context(np.array(blocks), settings.pieces) if blocks and settings else None
        with self._lock:
            self._run(names, context, decode)
        return found

    def emissions(self, names: FoundNames) -> np.ndarray:
        """Return the emissions as [words, tags], in the order of the sentences."""
        kept: dict[int, np.ndarray] = {}
        self._run(names, None, lambda members, rows: kept.update(zip(members, rows, strict=True)))
        return np.concatenate([kept[at][: len(own.words)] for at, own in enumerate(names.matched)])

    @abstractmethod
    def _run(self, names: FoundNames, context: Context | None, on_batch: OnBatch) -> None:
        """Run the network, and pass each batch's sentence indices and emissions to `on_batch`.

        The emissions are [B, L, T]. If there is no `chain`, it gets each word's tag and probability
        factor instead, as [B, L, 2].
        """

    def _as_split(self, names: FoundNames, context: Context | None) -> Sentences:
        """Return the sentences in the form that training encodes."""
        packed = Packed.of(Sentence(tuple(matched.words), ()) for matched in names.matched)
        packed = replace(packed, vocabulary=list(map(encodable, packed.vocabulary)))
        return Sentences(Split(packed), self._rule, names, context)


def open_predictor(folder: Path, model: SavedModel, precision: Precision) -> Predictor:
    """Load a model's network. A packaged one runs on ONNX Runtime, and does not import torch."""
    if model.packaging:
        from gemnet.tagger.onnx_predictor import OnnxPredictor

        return OnnxPredictor(folder, model)
    from gemnet.tagger.torch_predictor import TorchPredictor

    return TorchPredictor(folder, model, precision)


def encodable(word: str) -> str:
    """Replace half a surrogate pair, which a tokenizer would refuse."""
    return word if word.isascii() else word.encode(errors="replace").decode()


def _unpadded(output: np.ndarray, lengths: list[int]) -> Iterator[Decoded]:
    """Yield each sentence's tags and factors, from a network that decodes them itself."""
    for words, length in zip(output, lengths, strict=True):
        yield words[:length, 0].astype(int).tolist(), words[:length, 1].tolist()
