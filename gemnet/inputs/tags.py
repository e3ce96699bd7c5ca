"""The gold tags, which only training reads."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gemnet.data.sentence import tag_set
from gemnet.inputs.base import Arrays, Input, Sentences


@dataclass(frozen=True)
class GoldTags(Input):
    """The input that gives each word the id of its gold IOB2 tag."""

    labels: Sequence[str]

    def key(self, sentences: Sentences) -> object:
        return self.labels

    def encode(self, sentences: Sentences) -> Arrays:
        id_of = {tag: id_ for id_, tag in enumerate(tag_set(self.labels))}
        ids = np.array([id_of[tag] for tag in tag_set(sentences.packed.types)], np.int64)
        return {"values": ids[sentences.packed.tags]}
