"""A stored run as a saved model. MLflow has its weights; the files that it read supply the rest."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from gemnet.core.errors import InputError
from gemnet.data.files import Encodings
from gemnet.data.vectors import read_vectors
from gemnet.embeddings.options import find_embedding
from gemnet.gazetteer.entries import read_gazetteer
from gemnet.inputs.encoders import BILSTM, Encoder, find_encoder
from gemnet.inputs.spec import Embedding, InputFile
from gemnet.studies.shipping.origin import origin_of
from gemnet.tagger.packing import Packer
from gemnet.tagger.saved import Origin
from gemnet.tagger.saving import save_model
from gemnet.tracking.manifest import Entry
from gemnet.tracking.results import Result
from gemnet.tracking.store import TRAINED, Store
from gemnet.training.outcome import MODEL


@dataclass(frozen=True)
class Places:
    """Where the run's inputs are now, if they have moved."""

    gazetteers: Sequence[Path]
    vectors: Path | None
    encoder: str | None
    embeddings: Sequence[str]
    encodings: Encodings


def export_model(
    store: Store,
    result: Result,
    notes: Sequence[str],
    places: Places,
    target: Path,
    input_schema: bool = False,
) -> Origin:
    entry, encodings = result.entry, places.encodings
    assert result.training and result.evaluation
    names = _same_files(entry, "gazetteer", places.gazetteers, encodings.gazetteer)
    moved = [places.vectors] if places.vectors else []
    lowercase = result.settings["data.lowercase"]
    vectors = None
    for path in _same_files(entry, "vectors", moved, encodings.vectors):
        vectors = read_vectors(path, None, lowercase, encodings.vectors)
    encoder = _same_encoder(entry, places.encoder)
    # A run of the first release passed over any aliases, and so has each file's plain digest.
    plain = {InputFile.at(path, encodings.gazetteer).digest for path in names}
    aliases = not plain.issubset(entry.inputs.values())
    gazetteer = read_gazetteer(names, encodings.gazetteer, aliases=aliases)
    origin = origin_of(entry, result.training.hardware, result.evaluation, notes, result.run_id)
    known = [find_embedding(option, encodings.vectors) for option in places.embeddings]
    pack = Packer([*known, *_embeddings(entry, encodings.vectors)], partial(_weights, store))
    with _weights(store, entry.trial_key) as trained:
        save_model(target, trained, origin, encoder, gazetteer, vectors, pack, input_schema)
    return origin


@contextmanager
def _weights(store: Store, key: str) -> Iterator[Path]:
    with ExitStack() as stack:
        with store.explaining():
            if not (run := store.find("trial", key)) or TRAINED not in run.data.tags:
                raise InputError(
                    f"{store.name}: the run with the key {key} was deleted, and this model needs "
                    "its weights. Restore it with 'mlflow runs restore'."
                )
            folder = stack.enter_context(store.fetched(run, MODEL))
        yield folder


def _embeddings(entry: Entry, encoding: str) -> Iterator[Embedding]:
    """Those that are still where the run read them. One that its search dropped need not be."""
    for read, revision in entry.inputs.items():
        what, _, option = read.partition(" ")
        kind, _, place = option.partition("=")
        if what == "embedding" and Path(place).is_absolute():
            with suppress(InputError):
                yield find_embedding(option, encoding)
        elif what == "embedding":
            encoder = Encoder(place, revision, from_hub=True)
            yield Embedding(kind, place, revision, place, encoder=encoder)


def _same_files(entry: Entry, kind: str, given: Sequence[Path], encoding: str) -> list[Path]:
    """Only the very files that were trained with give the stored scores."""
    read = {
        Path(place.removeprefix(f"{kind} ")): version
        for place, version in entry.inputs.items()
        if place.startswith(f"{kind} ")
    }
    if not read:
        return []
    paths = list(given or read)
    present = [path for path in paths if given or path.exists()]
    ways = [InputFile.at, InputFile.of_names] if kind == "gazetteer" else [InputFile.at]
    if set(read.values()) not in ({way(p, encoding).digest for p in present} for way in ways):
        later = " Other names go in afterwards, as with 'gemnet tag --gazetteer'."
        raise InputError(
            f"{', '.join(map(str, paths))}: missing, or not as {entry.name} read it. Give that "
            f"version as --{kind}, with the sweep's --encoding, or run the sweep again."
            + (later if kind == "gazetteer" else "")
        )
    return paths


def _same_encoder(entry: Entry, given: str | None) -> Encoder:
    revision = entry.inputs[f"encoder {entry.encoder}"]
    if entry.encoder == BILSTM or not Path(entry.encoder).is_absolute():
        return Encoder(entry.encoder, revision, from_hub=True)
    folder = given if given and Path(given).is_dir() else entry.encoder
    if not Path(folder).is_dir() or (encoder := find_encoder(folder)).revision != revision:
        raise InputError(
            f"{folder}: missing, or not as {entry.name} read it. Give that version as --encoder."
        )
    return encoder
