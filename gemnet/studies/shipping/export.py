"""Exporting a stored run as a saved model, from its weights in MLflow and its input files."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from pathlib import Path

from gemnet.core import migrations
from gemnet.core.errors import InputError
from gemnet.data.published import locate_gazetteer
from gemnet.gazetteer.entries import Gazetteer, collect_names, columns_for, name_files
from gemnet.gazetteer.names import Collector
from gemnet.inputs.encoders import BILSTM, Encoder, find_encoder
from gemnet.inputs.spec import InputFile
from gemnet.inputs.vector_sources import find_vectors, is_hub_name, load_vectors
from gemnet.studies.options import Options
from gemnet.studies.shipping.origin import origin_of
from gemnet.tagger.saved import Origin
from gemnet.tagger.saving import InputLocations, save_model
from gemnet.tracking.manifest import Entry
from gemnet.tracking.results import Result
from gemnet.tracking.store import TRAINED, Store
from gemnet.training.outcome import MODEL, evaluation_folder
from gemnet.training.weights import TRAINED_DOCUMENT, TrainedModel


def export_model(
    store: Store,
    result: Result,
    notes: Sequence[str],
    moved: Options,
    target: Path,
    input_schema: bool = False,
) -> Origin:
    """Save a run as a model at `target`. Raise if an input has changed since it was trained.

    `moved` gives the new locations of any inputs that have moved, and says how to read them.
    """
    entry, encodings = result.entry, moved.encodings
    assert result.training and result.evaluation
    vectors = None
    for path, version in entry.files("vectors").items():
        path = moved.vectors or path
        is_there = path.exists() or is_hub_name(path)
        if not is_there or (file := find_vectors(path, encodings.vectors)).digest != version:
            raise _changed(entry, "vectors", [path])
        vectors = load_vectors(file, None, result.settings["data.lowercase"])
    encoder = _same_encoder(entry, *moved.encoders)
    origin = origin_of(entry, result.training.hardware, result.evaluation, notes, result.run_id)
    where = InputLocations(
        entry.inputs, partial(_weights, store), encodings.vectors, moved.embeddings
    )
    with _weights(store, entry.trial_key) as trained, _dev_predictions(store, result) as dev:
        types = TrainedModel.read(trained / TRAINED_DOCUMENT).shape.gazetteer_types
        gazetteer = _same_names(entry, moved, types)
        save_model(target, trained, origin, encoder, gazetteer, vectors, where, input_schema, dev)
    return origin


def _dev_predictions(store: Store, result: Result) -> AbstractContextManager[Path | None]:
    """Fetch a run's predictions for dev. Give None if they have been deleted."""
    path = f"{evaluation_folder(result.entry.evaluation_key)}/dev.txt"
    return store.fetched(result.run, path) if store.holds(result.run, path) else nullcontext()


def _weights(store: Store, key: str) -> AbstractContextManager[Path]:
    if not (run := store.find("trial", key)) or TRAINED not in run.data.tags:
        raise InputError(
            f"{store.name}: the run with the key {key} was deleted, and this model needs "
            "its weights. Restore it with 'mlflow runs restore'."
        )
    return store.fetched(run, MODEL)


def _changed(entry: Entry, kind: str, paths: Sequence[Path]) -> InputError:
    later = " To use new names, export first, and then give them to 'gemnet tag --gazetteer'."
    return InputError(
        f"{', '.join(map(str, paths))}: missing, or changed since {entry.name} read it. Give "
        f"the original as --{kind}, with the sweep's --encoding, or run the sweep again."
        + (later if kind == "gazetteer" else "")
    )


def _same_names(entry: Entry, moved: Options, types: Sequence[str]) -> Gazetteer:
    """Read exactly the names that the run was trained with, so that its scores still hold."""
    if not (stored := entry.files("gazetteer")):
        return {}
    paths = list(map(locate_gazetteer, moved.gazetteers)) or list(stored)
    encoding = moved.encodings.gazetteer
    present = [path for path in paths if moved.gazetteers or path.exists()]
    found = [_stored_reading(entry, path, encoding, types) for path in present]
    if {version for version, _, _ in found} != set(stored.values()):
        raise _changed(entry, "gazetteer", paths)
    names = Collector()
    for path, (_, columns, alias_columns) in zip(present, found, strict=True):
        names.alias_columns = alias_columns
        if moved.gazetteer_columns and not (columns or _has_types(path, encoding, types)):
            columns = columns_for([path], moved.gazetteer_columns)
        for file in name_files([path], encoding, columns, types):
            file.add_to(names)
    if types and not set(names) <= set(types):
        raise InputError(
            f"{', '.join(map(str, paths))}: {entry.name} read other columns, with the types "
            f"{', '.join(types[:5])}. Name those columns with --gazetteer-columns."
        )
    return names.gazetteer


def _has_types(path: Path, encoding: str, types: Sequence[str]) -> bool:
    """Whether a gazetteer gives the run's types with no option. An old run's may not today."""
    try:
        return set(collect_names(name_files([path], encoding, (), types))) <= set(types)
    except InputError:
        return False


def _stored_reading(
    entry: Entry, path: Path, encoding: str, types: Sequence[str]
) -> tuple[str, list[str], int | None]:
    """Find how the run read a gazetteer: its digest, its columns, and any limit on aliases."""
    versions, plain = entry.files("gazetteer").values(), InputFile.at(path, encoding).digest
    for version in versions:
        columns = entry.inputs.get(f"columns {version}", "").splitlines()
        with suppress(InputError):
            if InputFile.of_names(path, encoding, columns, types).digest == version:
                return version, columns, None
    version, alias_columns = migrations.earlier_reading_of_names(plain, versions)
    return version, [], alias_columns


def _same_encoder(entry: Entry, given: str = "") -> Encoder:
    revision = entry.inputs[f"encoder {entry.encoder}"]
    if entry.encoder == BILSTM or not Path(entry.encoder).is_absolute():
        return Encoder(entry.encoder, revision, from_hub=True)
    folder = given if given and Path(given).is_dir() else entry.encoder
    if not Path(folder).is_dir() or (encoder := find_encoder(folder)).revision != revision:
        raise InputError(
            f"{folder}: missing, or changed since {entry.name} read it. "
            "Give the original as --encoder."
        )
    return encoder
