"""Inputs for a `WordEmbedder`: ids, vectors and characters, once for each distinct word."""

from functools import cached_property
from typing import Generic, NamedTuple

import numpy as np

from gemnet.config.schema import TrialConfig
from gemnet.inputs.base import Arrays, Input, Resources, Sentences
from gemnet.inputs.columns import Array, Rows, StoredColumn
from gemnet.inputs.shape import PADDING, UNKNOWN, Lexicon, Shape

MAX_WORD_CHARACTERS = 24


class WordInputs(NamedTuple, Generic[Array]):
    """A batch's words. Each of its U distinct words appears once, and so is embedded once."""

    which: Array  # [B, L], into U
    ids: Array  # [U], used when vectors are learned
    vectors: Array  # [U, vector_dim]
    chars: Array  # [U, characters]


class Words(Input):
    """The input that gives each distinct word its id, vector and character ids."""

    def __init__(self, lexicon: Lexicon, resources: Resources) -> None:
        self._lexicon, self._resources = lexicon, resources

    def key(self, sentences: Sentences) -> object:
        return self._lexicon.model_dump(), self._resources.vectors_key

    def encode(self, sentences: Sentences) -> Arrays:
        word_ids, char_ids = self._ids
        row_of: dict[str, int] = {}
        rows = (row_of.setdefault(word, len(row_of)) for word in sentences.forms())
        which = np.fromiter(rows, np.int32)
        size, padding = MAX_WORD_CHARACTERS, chr(PADDING)
        spelt = "".join([word[:size].translate(char_ids).ljust(size, padding) for word in row_of])
        chars = np.frombuffer(spelt.encode("utf-32-le", "surrogatepass"), "<i4").reshape(-1, size)
        ids = np.array([word_ids.get(word, UNKNOWN) for word in row_of], dtype=np.int64)
        vectors = self._resources.vectors(sentences.packed.vocabulary).table([*row_of])
        return {"which": which, "ids": ids, "chars": chars, "vectors": vectors}

    def column(self, sentences: Sentences) -> type[StoredColumn]:
        return WordColumn

    @cached_property
    def _ids(self) -> tuple[dict[str, int], "_CharacterIds"]:
        chars = {ord(char): id_ for char, id_ in _numbered(self._lexicon.chars).items()}
        return _numbered(self._lexicon.words), _CharacterIds(chars)


class _CharacterIds(dict[int, int]):
    """A table for `str.translate`, which maps characters several times faster than a loop."""

    def __missing__(self, character: int) -> int:
        return UNKNOWN


class WordColumn(StoredColumn):
    """A column that gathers the distinct words of a batch."""

    def take(self, rows: Rows) -> WordInputs[np.ndarray]:
        which = self["which"][rows.positions].astype(np.int64)
        if len(rows.positions) == 1 and which.size == len(self["which"]):  # A query on its own.
            distinct = np.arange(len(self["ids"]))
        else:
            distinct, which = np.unique(which, return_inverse=True)
        chars = self["chars"][distinct]
        chars = chars[:, : (chars != PADDING).sum(axis=1).max()]
        return WordInputs(which, self["ids"][distinct], self["vectors"][distinct], chars)


def for_bilstm(config: TrialConfig, shape: Shape, resources: Resources) -> Words | None:
    """Return the BiLSTM expert's input of words, or None if the model has no such expert."""
    return Words(shape.lexicon, resources) if shape.lexicon else None


def for_subtagger(config: TrialConfig, shape: Shape, resources: Resources) -> Words | None:
    """Return the sub-tagger's input of words, or None if the model has no sub-tagger."""
    return Words(shape.phrase_lexicon, resources) if shape.phrase_lexicon else None


def _numbered(items: list[str]) -> dict[str, int]:
    return {item: id_ for id_, item in enumerate(items, start=UNKNOWN + 1)}
