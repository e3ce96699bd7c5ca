"""What `--embedding` names: a frozen source of vectors, at one revision."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from gemnet.core.errors import InputError, unknown
from gemnet.core.keys import digest, file_digest
from gemnet.data.files import UTF8, codec_name, require_file
from gemnet.inputs.encoders import find_encoder
from gemnet.inputs.shape import TRANSFORMER_KINDS
from gemnet.inputs.spec import Embedding

KINDS = ("vectors", "fasttext", "elmo", "flair", *TRANSFORMER_KINDS)
MAX_EMBEDDINGS = 18
"""The controller lists every mask of them, the word vectors and the characters."""


def find_embeddings(options: Iterable[str], encoding: str) -> tuple[Embedding, ...]:
    """In an order that depends on their content alone, each with a name of its own."""
    found = {
        (embedding.kind, embedding.revision): embedding
        for embedding in (find_embedding(o, encoding) for o in options)
    }
    if len(found) > MAX_EMBEDDINGS:
        raise InputError(f"{len(found)} embeddings pass the limit of {MAX_EMBEDDINGS}. Give fewer.")
    uses = Counter(embedding.name for embedding in found.values())
    return tuple(
        embedding
        if uses[embedding.name] == 1
        else replace(embedding, name=f"{embedding.name} {embedding.revision[:6]}")
        for _, embedding in sorted(found.items())
    )


def find_embedding(option: str, encoding: str) -> Embedding:
    kind, equals, place = (part.strip() for part in option.partition("="))
    if not (equals and place):
        raise InputError(
            f"--embedding {option}: write it as KIND=PLACE, such as flair=news-forward.pt. "
            f"The kinds are: {', '.join(KINDS)}."
        )
    if (kind := kind.lower()) not in KINDS:
        raise InputError(f"--embedding {option}: {unknown('kind', kind, KINDS)}")
    # No shell expands a tilde that follows `=`, and `Path.expanduser` fails on `~models`.
    path = Path(os.path.expanduser(place))  # noqa: PTH111
    if kind in TRANSFORMER_KINDS:
        encoder = find_encoder(str(path), f"--embedding {kind}=")
        if not encoder.folder:
            raise InputError(f"--embedding {option}: give a Hugging Face model or its folder.")
        name = f"{kind} {Path(encoder.name).name}"
        return Embedding(kind, encoder.name, encoder.revision, name, encoder=encoder)
    if kind == "elmo":
        from gemnet.embeddings.elmo import elmo_files

        files = elmo_files(path)
    encoding = codec_name(encoding) if kind == "vectors" else UTF8
    contents = map(file_digest, files if kind == "elmo" else [require_file(path)])
    path = path.absolute()
    return Embedding(kind, str(path), digest(*contents, encoding), f"{kind} {path.name}", encoding)
