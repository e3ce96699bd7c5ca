"""Holding out a dev split that shares no text with train, not even a near copy."""

import hashlib
from collections.abc import Mapping

import numpy as np

from gemnet.data.clusters import cluster_names
from gemnet.data.packed import Packed

DEV_SHARE = 0.1
MAX_DEV_TEXTS = 5_000
"""The limit on dev's size. It is scored after every epoch, and more would add little precision."""


def held_out(sentences: Packed, groups: Mapping[str, str]) -> np.ndarray:
    """Return a mask of the sentences to hold out as dev, in whole clusters.

    The mask is all false if too few have an entity. Clusters are chosen by their hashes, so the
    order of a file does not matter, and few change sides when it grows.
    """
    names = (name.encode(errors="surrogatepass") for name in cluster_names(sentences, groups))
    hashes = b"".join(hashlib.blake2b(name, digest_size=8).digest() for name in names)
    texts, text_of = np.unique(np.frombuffer(hashes, dtype="<u8"), return_inverse=True)
    begins, _ = sentences.entity_ends()
    of_entity = text_of[np.searchsorted(sentences.starts, begins, side="right") - 1]
    last_of_type = np.zeros(len(sentences.types), dtype=np.int64)
    np.maximum.at(last_of_type, sentences.tags[begins] // 2, of_entity)
    labelled = np.unique(of_entity)
    spare = np.setdiff1d(labelled, last_of_type)  # So that train keeps every type.
    if not len(spare):
        return np.zeros(len(sentences), dtype=bool)
    share = min(DEV_SHARE, MAX_DEV_TEXTS / len(texts))
    plain = np.setdiff1d(np.arange(len(texts)), labelled)
    chosen = spare[: max(1, round(share * len(labelled)))], plain[: round(share * len(plain))]
    return np.isin(text_of, np.concatenate(chosen))
