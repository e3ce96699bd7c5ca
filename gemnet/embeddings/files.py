"""Checking a trial's embeddings before any training, and converting published files once."""

import json
from dataclasses import replace
from pathlib import Path

from gemnet.core.cache import cached
from gemnet.inputs.columns import Stored
from gemnet.inputs.prepared import SourceFiles, awaited
from gemnet.inputs.recipes.base import TrainSet
from gemnet.inputs.shape import TUNED, Embedded
from gemnet.inputs.spec import Embedding
from gemnet.model.pretrained import Sizes, sizes_of


def with_sources(data: TrainSet) -> TrainSet:
    """The recipe that tells the BiLSTM of its embeddings. Workers compute their vectors."""
    spec, embeddings, sources = data.spec, [], {}
    tunings = {tuning.encoder.revision: tuning.key for tuning in spec.tunings}
    for at, given in enumerate(spec.embeddings):
        key = tunings[given.revision] if given.kind == TUNED else ""
        if given.encoder:
            sizes, stored = sizes_of(given.encoder, data), Stored(awaited(key)) if key else None
        else:
            stored, sizes = _converted(given, data)
        names = {"name": given.name, "kind": given.kind, "revision": given.revision}
        embeddings.append(Embedded(**names, tuned_by=key, layers=sizes.layers, width=sizes.width))
        sources[at] = SourceFiles(given.encoder, stored, sizes.layer_weights, 4 * sizes.weights)
    has_selection = bool(spec.config.ace or spec.selection)
    data = data.with_shape(embeddings=embeddings, has_selection=has_selection)
    return replace(data, sources=sources)


def convert(embedding: Embedding, lowercase: bool, folder: Path) -> None:
    from gemnet.embeddings.sources import WORD_MODELS  # Loads torch.

    WORD_MODELS[embedding.kind].convert(
        Path(embedding.place), folder, lowercase, embedding.encoding
    )


def _converted(embedding: Embedding, data: TrainSet) -> tuple[Stored, Sizes]:
    def write(folder: Path) -> None:
        from gemnet.embeddings.cache import require_room
        from gemnet.embeddings.sources import WORD_MODELS

        if embedding.kind == "fasttext":  # The one kind that takes gigabytes, and as much again.
            require_room(Path(embedding.place).stat().st_size, folder.parent)
        convert(embedding, data.config.data.lowercase, folder)
        model = WORD_MODELS[embedding.kind](folder)
        weights = sum(tensor.numel() for tensor in model.parameters())
        sizes = Sizes(weights, weights, model.width, model.layers)
        (folder / "sizes.json").write_text(json.dumps(sizes))

    stored = Stored(cached(data.cache.place(embedding.kind, [embedding.revision]), write))
    return stored, Sizes(*stored.json("sizes"))
