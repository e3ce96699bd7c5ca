"""The sentences that a tagger is given, encoded as its network's inputs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from gemnet.data.corpus import Split
from gemnet.data.packed import Packed
from gemnet.data.sentence import Sentence
from gemnet.data.text import TextRule
from gemnet.gazetteer.matcher import Matched
from gemnet.inputs.base import Context, Input, Padded, Sentences
from gemnet.inputs.batching import inference_batches
from gemnet.inputs.examples import Examples
from gemnet.tagger.names import FoundNames


class Texts(NamedTuple):
    """Sentences with their gazetteer matches, and the inputs that a network reads of them."""

    found: FoundNames
    context: Context | None
    rule: TextRule
    inputs: Mapping[str, Input]

    def sentences(self) -> Sentences:
        """Return them as a split, which is encoded as it is in training."""
        packed = Packed.of(Sentence(tuple(matched.words), ()) for matched in self.found.matched)
        packed = replace(packed, vocabulary=list(map(_encodable, packed.vocabulary)))
        return Sentences(Split(packed), self.rule, self.found, self.context)

    def batches(self) -> Iterator[tuple[list[int], dict[str, Any]]]:
        """Yield the indices of each batch's sentences, and its fields, for a packaged network.

        A transformer's batches depend on the pieces of the whole split. A BiLSTM's are encoded one
        by one, because making a split would take a fifth of a query's time.
        """
        if "pieces" in self.inputs:
            examples = Examples.in_memory(self.sentences(), self.inputs)
            for batch in examples.inference_batches("onnx"):
                yield batch.tolist(), examples.take(batch)
            return
        matched = self.found.matched
        for members in _by_length([len(own.words) for own in matched]):
            yield members, self._encode([matched[at] for at in members])

    def _encode(self, matched: Sequence[Matched]) -> dict[str, Any]:
        """Encode one batch. Any word will do as padding, because the mask hides it."""
        longest, filled, mask = max([len(own.words) for own in matched]), [], []
        for own in matched:
            missing = longest - len(own.words)
            mask.append([True] * len(own.words) + [False] * missing)
            filled.append(own._replace(words=[*own.words, *"0" * missing]) if missing else own)
        padded = Padded(filled, self._form, self.found.counts)
        fields = {name: input_.encode_batch(padded) for name, input_ in self.inputs.items()}
        return fields | {"mask": np.array(mask)}

    def _form(self, word: str) -> str:
        return self.rule.form(_encodable(word))


def _by_length(lengths: list[int]) -> list[list[int]]:
    """Group sentences into batches by their lengths, and return the indices of each batch."""
    if len(lengths) == 1:
        return [[0]]
    return [batch.tolist() for batch in inference_batches(np.array(lengths), "onnx")]


def _encodable(word: str) -> str:
    """Replace half a surrogate pair, which a tokenizer would refuse."""
    return word if word.isascii() else word.encode(errors="replace").decode()
