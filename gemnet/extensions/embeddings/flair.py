"""One direction of Flair's embeddings (Akbik et al. 2018): a language model of characters."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from gemnet.core.errors import InputError, first_line
from gemnet.data.files import require_file
from gemnet.extensions.embeddings.base import TENSORS, WordModel, write_converted
from gemnet.extensions.embeddings.pickles import load_weights_only

CHARACTERS_AT_ONCE = 4096
"""A bound on memory. At the published size, a character's gates and state take 40 kB."""
_RECURRENT = {"LSTM": nn.LSTM, "GRU": nn.GRU}


class _Dictionary:
    item2idx: dict[bytes, int]


_STAND_INS: dict[str, Callable[..., object]] = {
    "flair.data.Dictionary": _Dictionary,
    # One that has been used also holds a `defaultdict(int)` of the same characters.
    "collections.defaultdict": lambda *_: {},
    "builtins.int": lambda: 0,
}


class Flair(WordModel):
    """A character language model. A word's vector is the state just after reading that word."""

    @staticmethod
    def convert(path: Path, folder: Path, lowercase: bool, encoding: str) -> None:
        require_file(path)
        try:
            facts, tensors = _contents(load_weights_only(path, _STAND_INS))
        except Exception as error:  # A damaged pickle fails in any way.
            raise InputError(
                f"{path}: cannot be read as a Flair language model ({_problem(error)}). "
                "Give one whole file such as news-forward-0.4.1.pt, not a trained tagger."
            ) from error
        write_converted(folder, tensors, **facts)

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        facts = self._facts
        self._is_forward, self._start = facts["is_forward"], facts["start"]
        self._id_of: dict[str, int] = facts["characters"]
        self.parts = _parts(facts, load_file(folder / TENSORS))
        self.width = facts["projected"] or facts["hidden"]

    def forward(self, sentences: Sequence[Sequence[str]]) -> Tensor:
        coded = [self._code(words) for words in sentences]
        # Longest first, so that the sentences still being read are the first rows.
        order = sorted(range(len(coded)), key=lambda at: -len(coded[at][0]))
        texts = [coded[at][0] for at in order]
        places = np.full((len(coded), max(map(len, sentences))), -1)
        for row, at in zip(places, order, strict=True):
            row[: len(sentences[at])] = coded[at][1]

        table = self.get_parameter("parts.encoder.weight")
        output = table.new_zeros(*places.shape, self.width)
        start, carried = 0, None
        while rows := sum(len(text) > start for text in texts):
            end = min(start + max(1, CHARACTERS_AT_ONCE // rows), len(texts[0]))
            ids = np.zeros((end - start, rows), dtype=np.int64)
            for column, text in zip(ids.T, texts, strict=False):
                column[: len(text) - start] = text[start:end]
            states, carried = self.parts["rnn"](table[ids], _first(rows, carried))  # [T, rows, H]
            row, word = np.nonzero((start <= places) & (places < end))
            output[row, word] = self.parts["proj"](states[places[row, word] - start, row])
            start = end
        return output[np.argsort(order)].unsqueeze(2)

    def _code(self, words: Sequence[str]) -> tuple[list[int], np.ndarray]:
        """Return the character ids in reading order, and the index of the space after each word."""
        way = 1 if self._is_forward else -1
        text = f"{self._start}{' '.join(words)[::way]} "
        places = len(self._start) - 1 + np.cumsum([len(word) + 1 for word in words][::way])
        return [self._id_of.get(character, 0) for character in text], places[::way]


def _first(rows: int, carried: Any) -> Any:
    """Keep the first `rows` of a GRU's state or an LSTM's pair, each [layers, rows, H]."""
    if isinstance(carried, tuple):
        return tuple(_first(rows, part) for part in carried)
    return None if carried is None else carried[:, :rows].contiguous()


def _problem(error: Exception) -> str:
    if not isinstance(error, UnpicklingError):
        return first_line(error)
    # torch's own message advises a full unpickle.
    refused = re.search(r"GLOBAL (\S+)", str(error))
    return f"it holds {refused[1] if refused else 'something'}, which is not safe to load"


def _contents(saved: Any) -> tuple[dict[str, Any], dict[str, Tensor]]:
    for key in ("state_dict", "dictionary", "is_forward_lm", "hidden_size", "nlayers"):
        if not isinstance(saved, dict) or key not in saved:
            raise ValueError(f"it has no {key}")
    # Copied, since the weights of a model from a GPU are views of one storage.
    tensors = {
        name: tensor.detach().float().clone()
        for name, tensor in saved["state_dict"].items()
        if not name.startswith("decoder.")
    }
    characters = {item.decode(): int(id_) for item, id_ in saved["dictionary"].item2idx.items()}
    facts = {
        "is_forward": bool(saved["is_forward_lm"]),
        "start": saved.get("document_delimiter", "\n"),
        "recurrent": saved.get("recurrent_type", "LSTM").upper(),
        "hidden": saved["hidden_size"],
        "depth": saved["nlayers"],
        "projected": saved.get("nout"),
        "characters": characters,
    }
    _parts(facts, tensors)  # So that weights which do not fit fail here.
    if max(characters.values()) >= len(tensors["encoder.weight"]):
        raise ValueError("it has more characters than vectors for them")
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise ValueError("it holds values that are not finite")
    return facts, tensors


def _parts(facts: Mapping[str, Any], tensors: Mapping[str, Tensor]) -> nn.ModuleDict:
    """Build the model's modules, under the names that Flair's file has for them."""
    table, hidden, projected = tensors["encoder.weight"], facts["hidden"], facts["projected"]
    with torch.device("meta"):  # Takes neither memory nor random numbers.
        parts = nn.ModuleDict(
            {
                "encoder": nn.Embedding.from_pretrained(table),
                "rnn": _RECURRENT[facts["recurrent"]](table.shape[1], hidden, facts["depth"]),
                "proj": nn.Linear(hidden, projected) if projected else nn.Identity(),
            }
        )
    parts.load_state_dict(tensors, assign=True)
    return parts.requires_grad_(False)
