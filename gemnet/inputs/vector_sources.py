"""What `--vectors` names: a file of word vectors, or a Hugging Face model's table of pieces."""

import json
import re
from collections.abc import Container
from pathlib import Path

import numpy as np

from gemnet.core.errors import InputError, first_line
from gemnet.core.keys import digest, file_digest
from gemnet.data.vectors import PieceVectors, VectorRows, Vectors, read_vectors
from gemnet.data.wordpiece import WordPiece
from gemnet.inputs.spec import InputFile

PIECE_DIM = 128
PIECE_SPREAD = 0.5
"""The standard deviation of the reduced table's values, whatever the model's own scale."""
TOKENIZER, WEIGHTS = "tokenizer.json", "model.safetensors"

_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*")
_WANTED = (
    f"--vectors takes a model with BERT's WordPiece tokenizer, as {TOKENIZER} and {WEIGHTS}, "
    "such as sentence-transformers/all-MiniLM-L6-v2."
)


def is_hub_name(place: Path) -> bool:
    """Whether this is not on disk, and is spelt like a hub model, with no suffix such as .txt."""
    is_spelt_so = _HUB_NAME.fullmatch(place.as_posix()) and not place.suffix[1:2].isalpha()
    return bool(is_spelt_so) and not place.exists()


def find_vectors(place: Path, encoding: str) -> InputFile:
    """Describe a file, a model's folder, or a hub model, which is fetched if it is not cached."""
    name = place.as_posix() if is_hub_name(place) else ""
    folder = _fetch(name) if name else place
    if not folder.is_dir():
        return InputFile.at(place, encoding)
    for file in (TOKENIZER, WEIGHTS):
        if not (folder / file).is_file():
            raise InputError(f"{place}: holds no {file}. {_WANTED}")
    files = file_digest(folder / TOKENIZER), file_digest(folder / WEIGHTS)
    return InputFile(folder, digest(*files, PIECE_DIM, PIECE_SPREAD), hub_name=name)


def _fetch(name: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        folder = Path(str(hf_hub_download(name, TOKENIZER))).parent
        hf_hub_download(name, WEIGHTS, revision=folder.name)
    except Exception as error:  # The hub's errors share no base class.
        raise InputError(
            f"--vectors {name}: no such file or folder, and no Hugging Face model with {TOKENIZER} "
            f"and {WEIGHTS} that can be reached or is cached ({type(error).__name__}). Check the "
            "name and the network, give the model's folder, or leave out --vectors to learn them."
        ) from error
    return folder.absolute()


def load_vectors(file: InputFile, wanted: Container[str] | None, lowercase: bool) -> Vectors:
    """Read vectors for at least the `wanted` words, or for all words for None."""
    if not file.path.is_dir():
        return read_vectors(file.path, wanted, lowercase, file.encoding)
    try:
        wordpiece, id_of = _read_tokenizer(file.path / TOKENIZER)
        table = _reduced(_read_table(file.path / WEIGHTS)[list(id_of.values())])
    except Exception as error:  # Each format and architecture fails in its own way.
        raise InputError(
            f"{file.place}: its table of pieces cannot be read ({first_line(error)}). {_WANTED}"
        ) from error
    rows = VectorRows({piece: row for row, piece in enumerate(id_of)}, table)
    return PieceVectors(table.shape[1], rows, wordpiece)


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
