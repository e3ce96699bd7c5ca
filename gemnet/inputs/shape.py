"""The facts from the training data that are needed to build a network, and are saved with it."""

from pydantic import BaseModel

PADDING, UNKNOWN = 0, 1
TUNED = "tuned"
TRANSFORMER_KINDS = ("frozen", TUNED)


class Lexicon(BaseModel, frozen=True):
    """Words and characters in the order of their ids, which follow PADDING and UNKNOWN."""

    chars: list[str]
    words: list[str]
    """The words that have a learned vector. With given vectors, it is joined to the word's own."""
    vector_dim: int
    """The width of the given vectors, or 0 if there are none."""

    @property
    def learns_vectors(self) -> bool:
        return bool(self.words) or not self.vector_dim


class Embedded(BaseModel, frozen=True):
    """A frozen embedding that the BiLSTM reads."""

    name: str
    kind: str
    revision: str
    layers: int
    width: int
    tuned_by: str = ""
    """The key of the trial that fine-tuned it."""


class Shape(BaseModel, frozen=True):
    """The labels, lexicons and inputs that set the sizes of a network's layers."""

    labels: list[str]
    gazetteer_types: list[str] = []
    lexicon: Lexicon | None = None
    phrase_lexicon: Lexicon | None = None
    max_span: int = 0
    embeddings: list[Embedded] = []
    has_selection: bool = False
    """Whether the weights include a mask that selects which inputs the BiLSTM reads."""
