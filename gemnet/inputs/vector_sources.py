"""Finding what `--vectors` names: a file of word vectors, or a Hugging Face model."""

import logging
import os
import re
import shutil
from collections.abc import Container
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from gemnet.core.cache import cached
from gemnet.core.errors import InputError, first_line
from gemnet.core.keys import DIGEST_LENGTH, digest, file_digest
from gemnet.data.vectors import DEFAULT_PIECES, PieceVectors, Vectors, read_vectors
from gemnet.inputs import hub
from gemnet.inputs.piece_table import PIECE_DIM, PIECE_SPREAD, read_piece_vectors
from gemnet.inputs.spec import InputFile

log = logging.getLogger(__name__)

LEARNED = Path("none")
"""The value of `--vectors` that asks for no pretrained vectors, so that all are learned."""
TOKENIZER, WEIGHTS = "tokenizer.json", "model.safetensors"

_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*")
_WANTED = (
    f"--vectors takes a model with BERT's WordPiece tokenizer, as {TOKENIZER} and {WEIGHTS}, "
    f"such as {DEFAULT_PIECES}."
)


def default_vectors() -> Path:
    """Return the default of `--vectors`: GEMNET_VECTORS, or else MiniLM's name."""
    return from_any_folder(Path(os.environ.get("GEMNET_VECTORS") or DEFAULT_PIECES).expanduser())


def is_learned(place: Path) -> bool:
    return place.as_posix().lower() == LEARNED.name


def is_hub_name(place: Path) -> bool:
    """Whether this is not on disk, and is spelt like a hub model, with no suffix such as .txt."""
    is_spelt_so = _HUB_NAME.fullmatch(place.as_posix()) and not place.suffix[1:2].isalpha()
    return bool(is_spelt_so) and not (is_learned(place) or place.exists())


def from_any_folder(place: Path) -> Path:
    """Make a value of `--vectors` absolute, if it is a path."""
    return place if is_learned(place) or is_hub_name(place) else place.absolute()


def choose_vectors(place: Path, encoding: str) -> InputFile | None:
    """Describe the vectors for a new training, or return None if they are to be learned."""
    if is_learned(place):
        return None
    return find_vectors(place, encoding, " To learn word vectors instead, give --vectors none.")


def find_vectors(place: Path, encoding: str, remedy: str = "") -> InputFile:
    """Describe a file, a model's folder or a hub model. `remedy` ends the error about the hub.

    The hub is asked only if the model is not cached, and its weights are not downloaded yet.
    """
    if is_hub_name(place):
        name = place.as_posix()
        folder, weights = _find_on_hub(name, remedy)
    elif place.is_dir():
        for file in (TOKENIZER, WEIGHTS):
            if not (place / file).is_file():
                raise InputError(f"{place}: holds no {file}. {_WANTED}")
        name, folder, weights = "", place, file_digest(place / WEIGHTS)
    else:
        return InputFile.at(place, encoding)
    content = digest(file_digest(folder / TOKENIZER), weights, PIECE_DIM, PIECE_SPREAD)
    return InputFile(folder, content, hub_name=name)


def _find_on_hub(name: str, remedy: str) -> tuple[Path, str]:
    """Return a model's folder in the hub's cache, with its tokenizer, and its weights' digest."""
    try:
        if hub.cached_file(name, TOKENIZER) and (weights := hub.cached_file(name, WEIGHTS)):
            return weights.parent, file_digest(weights)
        etag, folder = hub.file_tag(name, WEIGHTS), hub.download(name, TOKENIZER).parent
    except Exception as error:  # The hub's errors share no base class.
        problem = (
            f"--vectors {name}: no such file or folder, and no Hugging Face model with {TOKENIZER} "
            f"and {WEIGHTS} that can be reached or is cached"
        )
        if name == DEFAULT_PIECES:
            problem = (
                f"the default word vectors come from {name}, which is not cached and cannot be "
                "fetched from the Hugging Face hub"
            )
        raise InputError(
            f"{problem} ({type(error).__name__}). Check the network, or give the model's folder "
            f"as --vectors.{remedy}"
        ) from error
    if re.fullmatch(r"[0-9a-f]{64}", etag):  # The hub's tag for a large file is its SHA-256.
        return folder, etag[:DIGEST_LENGTH]
    return folder, file_digest(_downloaded_weights(name, folder))


def _downloaded_weights(name: str, folder: Path) -> Path:
    """Return a model's file of weights. If it is a hub model's, download it where it is missing."""
    if not name or (folder / WEIGHTS).exists():
        return folder / WEIGHTS
    size = " (90 MB)" if name == DEFAULT_PIECES else ""
    log.info("Downloading %s%s for its word vectors. This is done once.", name, size)
    try:
        return hub.download(name, WEIGHTS, revision=folder.name)
    except Exception as error:  # The hub's errors share no base class.
        raise InputError(
            f"{name}: the download of its word vectors failed ({first_line(error)}). Run the "
            "command again, or give the model's folder as --vectors."
        ) from error


def copied_into(home: Path, file: InputFile) -> InputFile:
    """Copy a hub model's files below `home`, for machines that share it but not the hub's cache."""

    def copy(folder: Path) -> None:
        shutil.copy(file.path / TOKENIZER, folder)
        shutil.copy(_downloaded_weights(file.hub_name, file.path), folder)

    return replace(file, path=cached(home / f"pieces-{file.digest}", copy))


def load_vectors(file: InputFile, wanted: Container[str] | None, lowercase: bool) -> Vectors:
    """Read vectors for at least the `wanted` words, or for all words for None."""
    if file.hub_name or file.path.is_dir():
        return _load_pieces(file)
    return read_vectors(file.path, wanted, lowercase, file.encoding)


@lru_cache(1)
def _load_pieces(file: InputFile) -> PieceVectors:
    weights = _downloaded_weights(file.hub_name, file.path)
    try:
        return read_piece_vectors(file.path / TOKENIZER, weights)
    except Exception as error:  # Each format and architecture fails in its own way.
        raise InputError(
            f"{file.place}: its embeddings cannot be read ({first_line(error)}). {_WANTED}"
        ) from error
