"""Making a saved model from a Tune checkpoint.

A checkpoint names its large inputs, such as the gazetteer, and holds no copy of them.
"""

import shutil
from contextlib import nullcontext
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import ValidationError, model_validator
from safetensors import SafetensorError

from gemnet.config.plugins import PLUGIN_FILE
from gemnet.config.schema import TrialConfig
from gemnet.core import migrations
from gemnet.core.documents import Versioned
from gemnet.core.errors import InputError, excerpt, first_line
from gemnet.data.files import UTF8
from gemnet.gazetteer.names import Collector, Gazetteer
from gemnet.inputs.encoders import Encoder, find_encoder
from gemnet.inputs.prepared import WEIGHTS
from gemnet.inputs.spec import InputFile
from gemnet.inputs.vector_sources import find_vectors, load_vectors
from gemnet.model.memory import write_tensors
from gemnet.tagger.saved import Origin
from gemnet.tagger.saving import InputLocations, save_model
from gemnet.training.checkpoint import read_part, read_position
from gemnet.training.outcome import CHECKPOINT, best_of
from gemnet.training.weights import TRAINED_DOCUMENT, TrainedModel

SNAPSHOT = "trial.json"


class TrialSnapshot(Versioned, frozen=True):
    """A document stored beside a checkpoint, with all else that is needed to save it as a model."""

    origin: Origin
    """The description of the training, without scores: the checkpoint has those."""
    trained: TrainedModel
    metric: str
    encoder: Encoder
    gazetteers: tuple[InputFile, ...]
    vectors: InputFile | None
    inputs: dict[str, str]
    """Each input's place and version, as in `Entry.inputs`."""
    encoding: str = UTF8
    """The text encoding of the trial's files of word vectors."""
    tunings: dict[str, Path]
    """The weights of the trials that a saved model takes parts from, by trial key."""
    digests: dict[str, str]

    @model_validator(mode="before")
    @classmethod
    def _migrated(cls, stored: dict[str, Any]) -> dict[str, Any]:
        return migrations.snapshot_with_inputs(stored)

    def require_same_inputs(self, earlier: "TrialSnapshot") -> None:
        """Raise if the inputs or the arm have changed since the `earlier` snapshot.

        Settings may differ, because a Tune scheduler may change them during a trial.
        """
        now, then = (
            s.digests | {"arm": config.fusion} | config.rule.digests
            for s in (self, earlier)
            for config in [TrialConfig(**s.trained.config)]
        )
        if changed := sorted({name for name, _ in now.items() ^ then.items()}):
            raise InputError(
                f"the trial's {' and '.join(changed)} changed since its checkpoint. Put the "
                "earlier version back, or start a new Tuner."
            )


def save_from_checkpoint(checkpoint: Any, home: Path) -> Path:
    """Save a checkpoint's best epoch as a model in the empty folder `home`. Return its path."""
    is_path = not hasattr(checkpoint, "as_directory")
    if is_path and not isinstance(checkpoint, str | PathLike):
        raise InputError(
            f"{excerpt(repr(checkpoint))} is not a checkpoint. Give that of a trial that has "
            "finished an epoch, as in results.get_best_result().checkpoint."
        )
    (trained := home / "trained").mkdir()
    with nullcontext(checkpoint) if is_path else checkpoint.as_directory() as folder:
        snapshot, origin = _unpack(Path(folder), trained)
    vectors, lowercase = None, snapshot.trained.config["data"]["lowercase"]
    if table := snapshot.vectors:
        is_there = table.hub_name or table.path.exists()
        if not is_there or (now := find_vectors(table.place, table.encoding)).key != table.key:
            raise _changed(table.place)
        vectors = load_vectors(now, None, lowercase)
    for tuned in snapshot.tunings.values():
        if not (tuned / WEIGHTS).exists():
            raise _changed(tuned)
    encoder = snapshot.encoder
    if encoder.folder and not encoder.from_hub and find_encoder(encoder.folder) != encoder:
        raise _changed(Path(encoder.folder))
    locations = InputLocations(
        snapshot.inputs, lambda key: nullcontext(snapshot.tunings[key]), snapshot.encoding
    )
    gazetteer = _same_names(snapshot)
    save_model(home / "model", trained, origin, encoder, gazetteer, vectors, locations)
    shutil.rmtree(trained)
    return home / "model"


def _same_names(snapshot: TrialSnapshot) -> Gazetteer:
    """Read the gazetteers as the trial read them, or raise if one has changed."""
    names, types = Collector(), tuple(snapshot.trained.shape.gazetteer_types)
    for stored in snapshot.gazetteers:
        path, file = stored.path, replace(stored, labels=stored.labels or types)
        if not path.exists():
            raise _changed(path)
        names.alias_columns = None
        if InputFile.of_names(path, file.encoding, file.columns, file.labels).digest != file.digest:
            plain = InputFile.at(path, file.encoding).digest
            earlier, names.alias_columns = migrations.earlier_reading_of_names(plain, [file.digest])
            if earlier != file.digest:
                raise _changed(path)
        for own in file.name_files():
            own.add_to(names)
    return names.gazetteer


def _unpack(folder: Path, trained: Path) -> tuple[TrialSnapshot, Origin]:
    """Fill `trained` with the files that the trial would leave if it ended at this checkpoint."""
    try:
        snapshot = TrialSnapshot.read(folder / SNAPSHOT)
        best = best_of(read_position(folder / CHECKPOINT).epochs)
        weights = read_part(folder / CHECKPOINT, "best")
    except (OSError, ValidationError, SafetensorError) as error:
        raise InputError(
            f"{folder}: is not a whole checkpoint of gemnet.trainable ({first_line(error)}). "
            "Give a trial's checkpoint, or use Tagger.load for a saved model."
        ) from None
    write_tensors(trained / WEIGHTS, weights)
    snapshot.trained.write(trained / TRAINED_DOCUMENT)
    if (folder / PLUGIN_FILE).exists():
        shutil.copy(folder / PLUGIN_FILE, trained)
    scores = {"dev": {snapshot.metric: best.dev_f1}}
    return snapshot, snapshot.origin.model_copy(update={"scores": scores})


def _changed(path: Path) -> InputError:
    return InputError(f"{path}: missing, or not as the trial read it. Restore that version.")
