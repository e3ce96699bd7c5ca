"""The disk cache of embeddings' vectors.

They are computed once, one embedding at a time, and all trials memory-map them.
"""

from collections.abc import Collection
from functools import partial
from pathlib import Path

import numpy as np

from gemnet.core.cache import cached, is_cached
from gemnet.core.keys import digest
from gemnet.data.corpus import Split
from gemnet.extensions.embeddings.base import Source
from gemnet.extensions.embeddings.sources import TransformerSource, load_source
from gemnet.extensions.embeddings.space import cache_entry, require_room
from gemnet.inputs.base import Context, Sentences
from gemnet.inputs.columns import Numbered, PerWord
from gemnet.inputs.examples import Examples
from gemnet.inputs.prepared import Prepared
from gemnet.model.hardware import Hardware
from gemnet.model.inference import OnProgress


def with_embeddings(
    trial: Prepared,
    splits: dict[str, Examples],
    wanted: Collection[int],
    hardware: Hardware,
    on_progress: OnProgress,
) -> dict[str, Examples]:
    """Return the splits with the `wanted` embeddings' vectors, computing any that are missing."""
    if not wanted:
        return splits
    folders, sizes = {}, {}
    for at in wanted:
        for name, split in splits.items():
            stem, sizes[at, name] = cache_entry(trial, at, split)
            precision = hardware.device.type, hardware.for_split(name).bf16
            folders[at, name] = Path(f"{stem}-{digest(precision, trial.sources[at].tuned_digest)}")
    missing = {folder: sizes[key] for key, folder in folders.items() if not is_cached(folder)}
    require_room(sum(missing.values()), trial.cache)
    waiting, done, loaded = list(wanted), 0, dict[int, Source]()

    def write(at: int, name: str, folder: Path) -> None:
        def report(share: float) -> None:
            on_progress((done + share * sizes[at, name]) / sum(sizes.values()))

        if at not in loaded:
            loaded.clear()  # Hold one model in memory at a time.
            loaded[at] = _open(trial, at)
        in_file = partial(np.lib.format.open_memmap, folder / "values.npy", "w+")
        text = _sentences(trial, splits[name])
        loaded[at].vectors(text, hardware.for_split(name), in_file, report)

    while waiting:
        # Leave for last what another trial is computing, since this one would only wait for it.
        at = min(waiting, key=lambda at: any(_is_begun(folders[at, name]) for name in splits))
        waiting.remove(at)
        for name in splits:
            cached(folders[at, name], partial(write, at, name))
            done += sizes[at, name]
    return {
        name: split.swap([], embeddings=Numbered({at: PerWord(folders[at, name]) for at in wanted}))
        for name, split in splits.items()
    }


def only_embeddings(examples: Examples, wanted: Collection[int]) -> Examples:
    """Return the examples with only the `wanted` embeddings, which are given by index."""
    if not isinstance(every := examples.columns.get("embeddings"), Numbered):
        return examples
    return examples.swap([], embeddings=Numbered({at: every.columns[at] for at in wanted}))


def _is_begun(folder: Path) -> bool:
    return folder.with_name(f"{folder.name}.partial").exists()


def _open(trial: Prepared, at: int) -> Source:
    files = trial.sources[at]
    if files.encoder:
        return TransformerSource.of(files.encoder, files.stored.folder if files.stored else None)
    assert files.stored
    return load_source(trial.shape.embeddings[at].kind, files.stored.folder)


def _sentences(trial: Prepared, split: Examples) -> Sentences:
    context = None
    if split.blocks and trial.config.context:
        context = Context(split.blocks["values"], trial.config.context.pieces)
    return Sentences(Split(split.text.sentences()), trial.config.rule, context=context)
