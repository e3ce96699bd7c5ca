"""The disk cache of embeddings' vectors.

They are computed once, one embedding at a time, and all trials memory-map them.
"""

import shutil
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache, partial
from pathlib import Path

from gemnet.config.schema import TrialConfig
from gemnet.core.cache import cached, is_cached
from gemnet.core.errors import InputError
from gemnet.core.files import size_in_words
from gemnet.core.keys import DIGEST_LENGTH, digest
from gemnet.data.corpus import Split
from gemnet.extensions.embeddings.sources import (
    STORED_AS,
    EmbeddingInput,
    Source,
    TransformerSource,
    load_source,
    vectors_key,
)
from gemnet.inputs.base import Context, Input, Sentences
from gemnet.inputs.columns import Numbered, PerWord
from gemnet.inputs.examples import Examples
from gemnet.inputs.prepared import Prepared, SourceFiles
from gemnet.inputs.shape import Embedded
from gemnet.model.hardware import Hardware
from gemnet.model.inference import OnProgress


def only_embeddings(examples: Examples, wanted: Collection[int]) -> Examples:
    """Return the examples with only the `wanted` embeddings, which are given by index."""
    if not isinstance(every := examples.columns.get("embeddings"), Numbered):
        return examples
    return examples.swap([], embeddings=Numbered({at: every.columns[at] for at in wanted}))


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
    precisions = {name: (hardware.device.type, hardware.for_split(name).bf16) for name in splits}
    folders = {
        (at, name): trial.cache / f"{_stem(trial, at, split)}-{digest(precisions[name], tuned)}"
        for at in wanted
        for tuned in [trial.sources[at].tuned_digest]
        for name, split in splits.items()
    }
    sizes = {(at, name): _bytes(trial.shape.embeddings[at], splits[name]) for at, name in folders}
    missing = {folder: sizes[key] for key, folder in folders.items() if not is_cached(folder)}
    require_room(sum(missing.values()), trial.cache)
    waiting, done = list(wanted), 0
    while waiting:
        # Leave for last what another trial is computing, since this one would only wait for it.
        at = min(waiting, key=lambda at: any(_is_begun(folders[at, name]) for name in splits))
        waiting.remove(at)
        source = cache(partial(_open, trial.shape.embeddings[at], trial.sources[at]))
        for name, split in splits.items():

            def report(share: float, before: int = done, size: int = sizes[at, name]) -> None:
                on_progress((before + share * size) / sum(sizes.values()))

            embedded = trial.shape.embeddings[at]
            input_ = EmbeddingInput(embedded, source, hardware.for_split(name), report)
            cached(folders[at, name], partial(_write, input_, split, trial.config))
            done += sizes[at, name]
    return {
        name: split.swap([], embeddings=Numbered({at: PerWord(folders[at, name]) for at in wanted}))
        for name, split in splits.items()
    }


def announce_size(
    trials: Sequence[Prepared], say: Callable[[str], None], on_other_nodes: bool
) -> None:
    """Say how much the cache will grow, and raise if that does not fit on the disk.

    Other nodes check their own disks. The size is an upper bound, because the test vectors of an
    embedding that a search drops are never made.
    """
    sizes = {place: size for trial in trials for place, size in _needs(trial)}
    made = "-" + "?" * DIGEST_LENGTH
    if size := sum(sizes[at] for at in sizes if not any(at.parent.glob(at.name + made))):
        where = "each node's temporary folder" if on_other_nodes else trials[0].cache
        if not on_other_nodes:
            require_room(size, trials[0].cache)
        say(f"The embeddings will take up to {size_in_words(size)} more in {where}.")


def require_room(size: int, folder: Path) -> None:
    """Raise if the disk of `folder` has fewer than `size` bytes free."""
    if size > (free := shutil.disk_usage(folder).free):
        raise InputError(
            f"{folder}: the embeddings need up to {size_in_words(size)} there, and "
            f"{size_in_words(free)} are free. Free some space, give another --out, or use fewer "
            "embeddings or seeds, or a lower augment.times."
        )


def _needs(trial: Prepared) -> Iterator[tuple[Path, int]]:
    """Yield the path prefix and the size in bytes of each cache entry that a trial needs."""
    for at, embedding in enumerate(trial.shape.embeddings):
        for split in trial.splits.values():
            if "words" in split.columns:  # Those that the BiLSTM reads.
                yield trial.cache / _stem(trial, at, split), _bytes(embedding, split)
        if embedding.tuned_by:  # Its checkpoint, which is larger than the two copies that follow.
            yield trial.cache / f"trained-{embedding.tuned_by}", 4 * trial.sources[at].weight_bytes


def _stem(trial: Prepared, at: int, split: Examples) -> str:
    settings = trial.config.context
    blocks = (split.blocks.folder.name, settings.pieces) if split.blocks and settings else None
    source, context = vectors_key(trial.shape.embeddings[at], blocks)
    return f"vectors-{digest(source, split.text.folder.name, context)}"


def _bytes(embedding: Embedded, split: Examples) -> int:
    return int(split.lengths.sum()) * embedding.layers * embedding.width * STORED_AS.itemsize


def _is_begun(folder: Path) -> bool:
    return folder.with_name(f"{folder.name}.partial").exists()


def _open(embedding: Embedded, files: SourceFiles) -> Source:
    if files.encoder:
        return TransformerSource.of(files.encoder, files.stored.folder if files.stored else None)
    assert files.stored
    return load_source(embedding.kind, files.stored.folder)


def _write(input_: Input, split: Examples, config: TrialConfig, folder: Path) -> None:
    context = None
    if split.blocks and config.context:
        context = Context(split.blocks["values"], config.context.pieces)
    sentences = Sentences(Split(split.text.sentences()), config.rule, context=context)
    input_.write(sentences, folder)
