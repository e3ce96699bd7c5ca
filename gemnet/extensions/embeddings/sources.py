"""The table of every kind of embedding, with the two that wrap other parts of gemnet."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor

from gemnet.config.schema import TransformerSettings
from gemnet.data.vectors import read_saved_vectors, read_vectors
from gemnet.extensions.embeddings.base import (
    Keep,
    Source,
    WordModel,
    distinct_words,
    write_converted,
)
from gemnet.extensions.embeddings.elmo import Elmo
from gemnet.extensions.embeddings.fasttext import FastText
from gemnet.extensions.embeddings.flair import Flair
from gemnet.extensions.embeddings.options import Embedding
from gemnet.inputs.base import Resources, Sentences
from gemnet.inputs.context import PiecesInContext
from gemnet.inputs.encoders import Encoder
from gemnet.inputs.examples import Examples
from gemnet.inputs.prepared import WEIGHTS
from gemnet.model.experts import TransformerExpert
from gemnet.model.hardware import Hardware
from gemnet.model.huggingface import blank_transformer, load_transformer, transformer_config
from gemnet.model.inference import OnProgress, run_batches
from gemnet.model.memory import cpu_copies, write_tensors, write_vectors
from gemnet.model.pretrained import load_tokenizer, most_pieces


class VectorTable(WordModel):
    """A table with one vector for each listed word, from any file that `--vectors` takes."""

    @staticmethod
    def convert(path: Path, folder: Path, lowercase: bool, encoding: str) -> None:
        write_vectors(folder, read_vectors(path, None, lowercase, encoding))
        write_converted(folder, {})

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._vectors = read_saved_vectors(folder)
        self.width = self._vectors.dim

    def forward(self, sentences: Sequence[Sequence[str]]) -> Tensor:
        words, which = distinct_words(sentences)
        return torch.from_numpy(self._vectors.table(words))[which].unsqueeze(2)


WORD_MODELS: dict[str, type[WordModel]] = {
    "vectors": VectorTable,
    "fasttext": FastText,
    "elmo": Elmo,
    "flair": Flair,
}

_FROZEN = TransformerSettings(max_pieces=512, train_embeddings=False, dropout=0)
_EXPERT = "word_expert.model."


class TransformerSource(Source):
    """A frozen transformer as a source. It reads the sentences in context, if they have one."""

    def __init__(self, model: Any, tokenizer: Any) -> None:
        self._expert, self._tokenizer = TransformerExpert(_FROZEN, model).eval(), tokenizer
        self.width = self._expert.width

    @classmethod
    def of(cls, encoder: Encoder, trained: Path | None) -> "TransformerSource":
        """Load an encoder, with the fine-tuned weights in the trial's folder `trained` if given."""
        place = (encoder.folder, None) if encoder.folder else encoder.source
        if trained is None:
            return cls(load_transformer(*place), load_tokenizer(*place))
        model, weights = blank_transformer(transformer_config(*place)), load_file(trained / WEIGHTS)
        names = [name for name in weights if name.startswith(_EXPERT)]
        model.load_state_dict({name.removeprefix(_EXPERT): weights[name] for name in names})
        return cls(model, load_tokenizer(*place))

    def save(self, folder: Path) -> None:
        for part in (self._expert.model.config, self._tokenizer):
            part.save_pretrained(folder)
        write_tensors(folder / WEIGHTS, cpu_copies(self._expert.model.state_dict()))

    def _run(self, text: Sentences, hardware: Hardware, keep: Keep, report: OnProgress) -> None:
        wanted = max(_FROZEN.max_pieces, text.context.pieces + 2 if text.context else 0)
        limit = most_pieces(self._tokenizer, self._expert.model)
        pieces = PiecesInContext(wanted, Resources(tokenizer=lambda: (self._tokenizer, limit)))
        examples = Examples.in_memory(text, {"pieces": pieces})
        run_batches(self._expert.to(hardware.device), examples, hardware, keep, report)


def convert(embedding: Embedding, lowercase: bool, folder: Path) -> None:
    """Convert a word model's published files into `folder`."""
    model = WORD_MODELS[embedding.kind]
    model.convert(Path(embedding.place), folder, lowercase, embedding.encoding)


def load_source(kind: str, folder: Path) -> Source:
    """Load an embedding from what `WordModel.convert` or `TransformerSource.save` wrote."""
    if kind in WORD_MODELS:
        return WORD_MODELS[kind](folder)
    model = blank_transformer(transformer_config(str(folder)))
    model.load_state_dict(load_file(folder / WEIGHTS))
    return TransformerSource(model, load_tokenizer(str(folder)))
