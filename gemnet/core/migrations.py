"""Everything that gemnet knows about what its earlier releases stored.

Each function is called where a stored thing is opened, and returns it in today's form, so the rest
of the code knows only that form. A field that was added later needs no function, only a default
that describes the runs without it. The functions work on plain values, so that every layer can
call them. tests/promises opens what each release stored.
"""

import gzip
import json
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

from gemnet.core.keys import digest

FORMAT_1_NAMES = "gazetteer.json.gz"


def names_of_format_1(folder: Path, files: Collection[str]) -> dict[str, list[str]] | None:
    """Read the lists of names in a saved model of format 1. Later formats hold an index instead."""
    if FORMAT_1_NAMES not in files:
        return None
    return json.loads(gzip.decompress((folder / FORMAT_1_NAMES).read_bytes()))


def skip_header(predictions: IO[str], header: str) -> None:
    """Move past the header of a file of predictions. The first release wrote no header."""
    if predictions.readline() != header:
        predictions.seek(0)


def is_unlisted_model(folder: Path) -> bool:
    """Recognise the first release's trained weights, which have no list of their files' sizes.

    Its other folders without such a list are cheap to make again, so the cache discards them.
    """
    return (folder / "weights.safetensors").exists()


def earlier_reading_of_names(file_digest: str, stored: Collection[str]) -> tuple[str, int]:
    """Return the digest that an earlier release gave a gazetteer, and its limit on alias columns.

    `stored` are the run's digests. The first release read no aliases, and the second one column.
    """
    return (file_digest, 0) if file_digest in stored else (digest(file_digest, "aliases"), 1)


def snapshot_with_inputs(stored: dict[str, Any]) -> dict[str, Any]:
    """Give a trainable's checkpoint its `inputs`. Earlier releases listed only its embeddings."""
    listed = stored.get("embeddings", ())
    inputs = {f"embedding {e['kind']}={e['place']}": e["revision"] for e in listed}
    encoding = next((e["encoding"] for e in listed if e["kind"] == "vectors"), "utf-8")
    return {"inputs": inputs, "encoding": encoding} | stored


def with_later_settings(stored: dict[str, Any], sections: Mapping[str, Any]) -> dict[str, Any]:
    """Add to a run's settings, by dotted key, the default of each that is newer than the run."""
    later = {
        f"{section}.{key}": field.default
        for section in sections.keys() & {name.partition(".")[0] for name in stored}
        for key, field in sections[section].model_fields.items()
        if not field.is_required()
    }
    return later | stored


def with_earlier_presets_marked(entries: Sequence[Any]) -> list[Any]:
    """Add `earlier-defaults` to the config of the entries from before a preset's values changed.

    This is done only where the store also has later entries under the same label.
    """
    latest = max((entry.presets for entry in entries), default=1)
    labels = {(entry.data, entry.config) for entry in entries if entry.presets == latest}
    keys = {entry.config_key for entry in entries if entry.presets == latest}
    return [
        entry.model_copy(update={"config": f"{entry.config} earlier-defaults"})
        if entry.config_key not in keys and (entry.data, entry.config) in labels
        else entry
        for entry in entries
    ]


def was_not_retrained(entries: Sequence[Any]) -> Callable[[Any], bool]:
    """Make a test that fails for a first release's entry which the second release trained again.

    The second release brought text rule 2 under the same presets, so both have the same label.
    """

    def identity(entry: Any) -> str:
        labels = entry.data, entry.encoder, entry.arm, entry.config, entry.seed, entry.axes
        return digest(labels, entry.test_digest, entry.inputs, entry.presets)

    rules = {identity(e): e.text_rule for e in sorted(entries, key=lambda e: e.text_rule)}
    return lambda entry: entry.text_rule >= rules.get(identity(entry), 1)


def with_each_setting_once(command: Sequence[str]) -> list[str]:
    """Keep only the `--set` options that took effect. Earlier releases let a key be repeated."""
    words = [
        part
        for word in command
        for part in (word.split("=", 1) if word.startswith("--set=") else [word])
    ]
    sets = [at for at, word in enumerate(words[:-1]) if word == "--set"]
    last = {words[at + 1].partition("=")[0].strip(): at for at in sets}
    if "--dynamic" in words:
        last.pop("coverage.dynamic", None)
    gone = {at + step for at in sets if at not in last.values() for step in (0, 1)}
    return [word for at, word in enumerate(words) if at not in gone]
