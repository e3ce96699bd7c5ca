"""Checking a trial's embeddings before any training, and converting published files once."""

import json
from dataclasses import replace
from pathlib import Path

from gemnet.core.cache import cached
from gemnet.extensions.embeddings.options import SELECTION, Embedding, embeddings_of
from gemnet.extensions.embeddings.space import announce as announce
from gemnet.extensions.embeddings.space import require_room
from gemnet.inputs.columns import Stored
from gemnet.inputs.prepared import SourceFiles, placeholder_for
from gemnet.inputs.recipes.base import TrainSet
from gemnet.inputs.shape import TUNED, Embedded
from gemnet.model.pretrained import Sizes, sizes_of


def with_sources(data: TrainSet) -> TrainSet:
    """Add the embeddings to a trial's shape and sources. Workers compute their vectors later."""
    spec, embeddings, sources = data.spec, [], {}
    for at, given in enumerate(embeddings_of(spec)):
        key = spec.parents[given.tuning_name].key if given.kind == TUNED else ""
        if given.encoder:
            sizes = sizes_of(given.encoder, data)
            stored = Stored(placeholder_for(key)) if key else None
        else:
            stored, sizes = _converted(given, data)
        names = {"name": given.name, "kind": given.kind, "revision": given.revision}
        embeddings.append(Embedded(**names, tuned_by=key, layers=sizes.layers, width=sizes.width))
        sources[at] = SourceFiles(given.encoder, stored, sizes.layer_weights, 4 * sizes.weights)
    has_selection = data.shape.has_selection or SELECTION in spec.parents
    data = data.with_shape(embeddings=embeddings, has_selection=has_selection)
    return replace(data, sources=sources)


def _converted(embedding: Embedding, data: TrainSet) -> tuple[Stored, Sizes]:
    def write(folder: Path) -> None:
        from gemnet.extensions.embeddings.sources import WORD_MODELS, convert  # Loads torch.

        if embedding.kind == "fasttext":  # Only this kind is gigabytes in size.
            require_room(Path(embedding.place).stat().st_size, folder.parent)
        convert(embedding, data.config.data.lowercase, folder)
        model = WORD_MODELS[embedding.kind](folder)
        weights = sum(tensor.numel() for tensor in model.parameters())
        sizes = Sizes(weights, weights, model.width, model.layers)
        (folder / "sizes.json").write_text(json.dumps(sizes))

    stored = Stored(cached(data.cache.place(embedding.kind, [embedding.revision]), write))
    return stored, Sizes(*stored.json("sizes"))


RECIPES = {"last": [("bilstm", with_sources)]}
