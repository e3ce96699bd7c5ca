"""Making word vectors from a BERT model's table of word-piece embeddings."""

import json
from pathlib import Path

import numpy as np

from gemnet.data.vectors import PieceVectors
from gemnet.data.wordpiece import WordPiece

PIECE_DIM = 256
PIECE_SPREAD = 0.5
"""The standard deviation of the reduced table's values, whatever the model's own scale."""


def read_piece_vectors(tokenizer: Path, weights: Path) -> PieceVectors:
    """Read a model's `tokenizer.json` and embeddings, and reduce these to PIECE_DIM dimensions."""
    wordpiece, id_of = _read_tokenizer(tokenizer)
    table = _reduced(_read_table(weights)[list(id_of.values())])
    return PieceVectors({piece: row for row, piece in enumerate(id_of)}, table, wordpiece)


def _read_tokenizer(path: Path) -> tuple[WordPiece, dict[str, int]]:
    """Return a tokenizer's settings, and the id of each piece."""
    document = json.loads(path.read_bytes())
    model, normaliser, splitter = (
        document.get(part) or {} for part in ("model", "normalizer", "pre_tokenizer")
    )
    kinds = [part.get("type") for part in (normaliser, splitter)]
    if kinds != ["BertNormalizer", "BertPreTokenizer"] or "max_input_chars_per_word" not in model:
        raise ValueError("it has another kind of tokenizer")
    lowercase, strip_accents = normaliser["lowercase"], normaliser["strip_accents"]
    wordpiece = WordPiece(
        lowercase=lowercase,
        strip_accents=lowercase if strip_accents is None else strip_accents,
        split_ideographs=normaliser["handle_chinese_chars"],
        prefix=model["continuing_subword_prefix"],
        max_characters=model["max_input_chars_per_word"],
    )
    return wordpiece, model["vocab"]


def _read_table(path: Path) -> np.ndarray:
    from safetensors import safe_open

    with safe_open(path, framework="np") as weights:
        names: list[str] = weights.keys()
        for name in names:
            if name.endswith("word_embeddings.weight"):
                return np.asarray(weights.get_tensor(name), np.float64)
    raise ValueError("it has no word_embeddings")


def _reduced(table: np.ndarray) -> np.ndarray:
    """Project the rows on their first PIECE_DIM principal components."""
    table -= table.mean(axis=0)
    axes = np.linalg.eigh(table.T @ table)[1][:, ::-1][:, :PIECE_DIM]
    # An axis's sign is arbitrary, and must be the same when another machine exports the model.
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
    reduced = table @ axes
    return (reduced * (PIECE_SPREAD / reduced.std())).astype(np.float32)
