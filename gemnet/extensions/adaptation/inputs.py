"""The network input for partial matches: how often each word is a part of the listed names."""

import numpy as np

from gemnet.config.schema import TrialConfig
from gemnet.core.errors import InputError
from gemnet.data.packed import in_blocks
from gemnet.inputs.base import Arrays, Input, Padded, Resources, Sentences
from gemnet.inputs.shape import Shape

MAX_TYPES = 200


class PartialMatches(Input):
    """The features of `Partials`, as one row for each word."""

    def key(self, sentences: Sentences) -> object:
        assert sentences.names
        return sentences.names.key

    def encode(self, sentences: Sentences) -> Arrays:
        assert sentences.names
        blocks = in_blocks(sentences.names.find(sentences.packed))
        return {"values": np.concatenate([*map(sentences.names.partials().features, blocks)])}

    def encode_batch(self, batch: Padded) -> np.ndarray:
        assert batch.partials
        values = batch.partials.features(batch.matched)
        return values.reshape(len(batch.matched), -1, batch.partials.width)


def for_fusion(config: TrialConfig, shape: Shape, resources: Resources) -> PartialMatches | None:
    """Return the input of partial matches, or None if the model does not read them."""
    if config.has_partials and (types := len(shape.gazetteer_types)) > MAX_TYPES:
        raise InputError(
            f"the gazetteer has {types:,} types, and partial matches take at most {MAX_TYPES}. "
            "Merge some, or set robust.partial=false."
        )
    return PartialMatches() if config.has_partials else None


INPUTS = {"partials": for_fusion}
