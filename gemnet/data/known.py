"""The texts that a user already has, in the form in which a log's queries are compared."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from gemnet.core.errors import InputError
from gemnet.data.files import require_file
from gemnet.data.queries import Words, words_of
from gemnet.data.splits import find_splits
from gemnet.data.stream import read_inputs


def texts_in(path: Path, encoding: str) -> Iterator[Words]:
    """Of a file that `gemnet tag` reads, with labels or without, or of a folder's splits."""
    if not path.is_dir():
        files = [require_file(path)]
    else:
        splits = find_splits(path)
        others = splits.pop("")
        files = [*chain(*splits.values()), *([] if splits["train"] else others)]
        if not (files := [file for file in files if file.is_file()]):
            raise InputError(f"{path}: holds no corpus file. Give the files themselves.")
    for file in files:
        for line in chain.from_iterable(read_inputs(file, encoding, "auto")):
            content = line.content
            yield words_of(content if isinstance(content, str) else " ".join(content))
