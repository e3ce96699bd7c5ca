"""Word vectors as a model's folder holds them."""

import json
from pathlib import Path

import numpy as np

from gemnet.data.vectors import VectorRows, Vectors

VECTORS, VECTOR_WORDS = "vectors.safetensors", "vectors.json"


def read_saved_vectors(folder: Path) -> Vectors:
    """The table is mapped, so only the rows in use take memory. The library would copy it."""
    with (folder / VECTORS).open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))["vectors"]
        offset, shape = file.tell() + header["data_offsets"][0], tuple(header["shape"])
    table = np.asarray(np.memmap(folder / VECTORS, "<f4", "r", offset, shape))
    words = json.loads((folder / VECTOR_WORDS).read_bytes())
    return Vectors(table.shape[1], VectorRows({word: row for row, word in enumerate(words)}, table))
