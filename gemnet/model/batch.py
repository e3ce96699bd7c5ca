"""What a network reads. Shapes: B sentences of up to L words."""

from dataclasses import dataclass
from typing import NamedTuple

from torch import Tensor

PADDING, UNKNOWN = 0, 1


class WordInputs(NamedTuple):
    """Each of a batch's U distinct words appears once, and is embedded once."""

    which: Tensor  # [B, L], into U
    ids: Tensor  # [U], used when vectors are learned
    vectors: Tensor  # [U, vector_dim]
    chars: Tensor  # [U, characters]


class PieceInputs(NamedTuple):
    """W windows of P word pieces. A sentence within the encoder's limit is one window."""

    ids: Tensor  # [W, P]
    attend: Tensor  # [W, P]
    first: Tensor  # [N], the first piece of each of the batch's N words, into W * P
    which: Tensor  # [B, L], into N


@dataclass(frozen=True)
class Batch:
    mask: Tensor  # [B, L], true for words and false for the padding on their right
    tags: Tensor | None = None  # [B, L]
    words: WordInputs | None = None
    pieces: PieceInputs | None = None
    matches: Tensor | None = None  # [B, L, gazetteer tags]
    partials: Tensor | None = None  # [B, L, gazetteer types * roles]
    phrase_words: WordInputs | None = None  # in the sub-tagger's lexicon
    # The outputs of frozen parts, which are then not run.
    embeddings: dict[int, Tensor] | None = None  # [B, L, layers, width], by place in the shape's
    word_states: Tensor | None = None  # [B, L, width]
    span_features: Tensor | None = None  # [B, L, M, roles, features]
