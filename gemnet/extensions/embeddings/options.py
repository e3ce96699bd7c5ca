"""Parsing `--embedding`, each of which names a frozen source of vectors at one revision."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from gemnet.core.errors import InputError, unknown
from gemnet.core.keys import digest, file_digest
from gemnet.data.files import UTF8, codec_name, require_file
from gemnet.inputs.encoders import Encoder, find_encoder
from gemnet.inputs.shape import TRANSFORMER_KINDS, TUNED
from gemnet.inputs.spec import Addition, TrainingSpec

KINDS = ("vectors", "fasttext", "elmo", "flair", *TRANSFORMER_KINDS)
MAX_EMBEDDINGS = 18
"""The limit exists because a search over the embeddings enumerates all their subsets."""
SELECTION = "selection"
"""The name, among a training's parents, of the search whose selected inputs it uses."""


@dataclass(frozen=True)
class Embedding:
    """One `--embedding`, resolved to a revision."""

    kind: str
    place: str
    """An absolute path, or a hub name."""
    revision: str
    name: str
    encoding: str = UTF8
    encoder: Encoder | None = None

    @property
    def option(self) -> str:
        return f"{self.kind}={self.place}"

    @property
    def tuning_name(self) -> str:
        """The name of this embedding's fine-tuning among a training's parents."""
        return f"tuned {self.revision}"


@dataclass(frozen=True)
class Embeddings(Addition):
    """The embeddings of one training."""

    given: tuple[Embedding, ...]

    @property
    def names(self) -> list[str]:
        return [embedding.name for embedding in self.given]

    @property
    def places(self) -> dict[str, str]:
        return {f"embedding {embedding.option}": embedding.revision for embedding in self.given}

    def digests(self, parents: Mapping[str, TrainingSpec]) -> dict[str, str]:
        sources = [(embedding.kind, embedding.revision) for embedding in self.given]
        tunings = [parents[e.tuning_name].config_key for e in self.given if e.kind == TUNED]
        return {
            "embeddings": digest(sources, tunings) if sources else "",
            SELECTION: parents[SELECTION].config_key if SELECTION in parents else "",
        }


def embeddings_of(spec: TrainingSpec) -> list[Embedding]:
    return [e for added in spec.additions if isinstance(added, Embeddings) for e in added.given]


def embedding_folder(at: int) -> str:
    """Name the folder, in a saved model, of the embedding at this index in its shape."""
    return f"embedding-{at}"


def find_embeddings(options: Iterable[str], encoding: str) -> tuple[Embedding, ...]:
    """Resolve the options to embeddings with unique names, in an order set by their content."""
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
    """Resolve one `KIND=PLACE` to an embedding. Raise if it is malformed or missing."""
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
        from gemnet.extensions.embeddings.elmo import elmo_files

        files = elmo_files(path)
    encoding = codec_name(encoding) if kind == "vectors" else UTF8
    contents = map(file_digest, files if kind == "elmo" else [require_file(path)])
    path = path.absolute()
    return Embedding(kind, str(path), digest(*contents, encoding), f"{kind} {path.name}", encoding)
