"""Checking a trial's embeddings before any training, and converting published files once."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

from gemnet.model.shape import Embedded
from gemnet.training.embeddings import TUNED, Embedding
from gemnet.training.encoders import Encoder
from gemnet.training.examples import Stored
from gemnet.training.prepared import SourceFiles, awaited
from gemnet.training.pretrained import Sizes
from gemnet.training.sources import WORD_MODELS
from gemnet.training.spec import TrainingSpec
from gemnet.training.vector_cache import require_room

InCache = Callable[[str, Sequence[object], Callable[[Path], None]], Path]


def prepare_sources(
    spec: TrainingSpec, in_cache: InCache, checked: Callable[[Encoder], Sizes]
) -> list[tuple[Embedded, SourceFiles]]:
    tunings = {tuning.encoder.revision: tuning.key for tuning in spec.tunings}
    sources = []
    for own in spec.embeddings:
        key = tunings[own.revision] if own.kind == TUNED else ""
        if own.encoder:
            sizes, stored = checked(own.encoder), Stored(awaited(key)) if key else None
        else:
            stored, sizes = _converted(own, spec.config.data.lowercase, in_cache)
        shape = {"layers": sizes.layers, "width": sizes.width}
        embedded = Embedded(
            name=own.name, kind=own.kind, revision=own.revision, tuned_by=key, **shape
        )
        sources.append(
            (embedded, SourceFiles(own.encoder, stored, sizes.layer_weights, 4 * sizes.weights))
        )
    return sources


def convert(embedding: Embedding, lowercase: bool, folder: Path) -> None:
    WORD_MODELS[embedding.kind].convert(
        Path(embedding.place), folder, lowercase, embedding.encoding
    )


def _converted(embedding: Embedding, lowercase: bool, in_cache: InCache) -> tuple[Stored, Sizes]:
    def write(folder: Path) -> None:
        if embedding.kind == "fasttext":  # The one kind that takes gigabytes, and as much again.
            require_room(Path(embedding.place).stat().st_size, folder.parent)
        convert(embedding, lowercase, folder)
        model = WORD_MODELS[embedding.kind](folder)
        weights = sum(tensor.numel() for tensor in model.parameters())
        sizes = Sizes(weights, weights, model.width, model.layers)
        (folder / "sizes.json").write_text(json.dumps(sizes))

    stored = Stored(in_cache(embedding.kind, [embedding.revision], write))
    return stored, Sizes(*stored.json("sizes"))
