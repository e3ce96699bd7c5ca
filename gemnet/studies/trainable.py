"""`gemnet.trainable`: gemnet's trials in a user's own Tuner."""

import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Unpack

import numpy as np
from filelock import FileLock

from gemnet.config.layers import Assignment
from gemnet.core.cache import is_cached, scratch_folder
from gemnet.core.errors import InputError, unknown
from gemnet.data.published import locate_corpus, locate_gazetteer
from gemnet.extensions import offered
from gemnet.inputs.encoders import BILSTM
from gemnet.inputs.prepared import Prepared
from gemnet.inputs.spec import START, InputFile
from gemnet.inputs.vector_sources import copied_into, from_any_folder
from gemnet.model.hardware import Hardware
from gemnet.studies.design import make_design
from gemnet.studies.options import Keywords, Options, Place, require_keywords
from gemnet.studies.shipping.origin import origin_of
from gemnet.sweep.placement import Placement
from gemnet.sweep.trial import Trial
from gemnet.sweep.worker import Config, Metrics, make_trainable, with_metrics
from gemnet.tagger.checkpoints import SNAPSHOT, TrialSnapshot
from gemnet.training.events import Event
from gemnet.training.outcome import CHECKPOINT, MODEL, CheckpointPolicy, Evaluation
from gemnet.training.prepare import Preparer
from gemnet.training.trial import run_trial
from gemnet.training.weights import describe_model, write_plugin

_SOURCE = "the trial's config"
_KEYS = ("arm", "seed", "encoder")


def trainable(
    *, out: Place = "runs", **keywords: Unpack[Keywords]
) -> Callable[[dict[str, Any]], None]:
    """Make a trainable for `ray.tune.Tuner`. The keywords are those of `Study`, for one corpus.

    A trial's config may hold `arm`, `seed`, `encoder` and settings such as "train.lr". After each
    epoch it reports `dev_f1`, the best so far, with a checkpoint for `Tagger.from_checkpoint`.
    Trials share the inputs that are prepared below `out`, and never see the test data.
    """
    require_keywords(keywords)
    options = Options.of(keywords, "settings")
    if len(options.data) > 1:
        raise InputError("data: a trainable takes one corpus. Make one for each.")
    trainer = _Trainer(_absolute(options), Path(out).absolute() / "tuner", Path.cwd())
    for name in options.encoders or [BILSTM]:  # So that a wrong file is refused before any trial.
        trial, preparer, _ = trainer.trial({"encoder": name})
        preparer.prepare(trial.spec)
        if (file := trial.spec.vectors) and file.hub_name:
            trainer = replace(trainer, pieces=copied_into(preparer.folder, file))
    return make_trainable(trainer.train)


def _absolute(options: Options) -> Options:
    """Make every path absolute, since Tune runs each trial in another folder."""
    for with_absolute_paths in offered("design", "with_absolute_paths"):
        options = with_absolute_paths(options)
    return replace(
        options,
        data=[locate_corpus(path).absolute() for path in options.data],
        gazetteers=[locate_gazetteer(path).absolute() for path in options.gazetteers],
        vectors=options.vectors and from_any_folder(options.vectors),
        config=options.config and options.config.absolute(),
        unlabelled=[path.absolute() for path in options.unlabelled],
        arms=[options.single_arm],
    )


@dataclass(frozen=True)
class _Trainer:
    """The trainer behind a user's Tuner. The Tuner keeps the checkpoints and handles the errors."""

    options: Options
    out: Path
    home: Path
    """The folder that an encoder's path is relative to."""
    pieces: InputFile | None = None
    """A copy below `out` of the hub model that gives the word vectors, so workers need no hub."""

    def trial(self, config: Config) -> tuple[Trial, Preparer, str]:
        """Return a Tune config's trial, with no test data, its preparer, and any oracle warning."""
        config = _settings_once(config)
        arm, seed = str(config.pop("arm", self.options.arms[0])), config.pop("seed", 1)
        encoder = str(config.pop("encoder", next(iter(self.options.encoders), BILSTM)))
        if isinstance(seed, bool) or not isinstance(seed, int) or seed < 0:
            raise InputError(f"{_SOURCE}: seed cannot be {seed!r}. Give a whole number from 0.")
        for name in config:
            if "." not in name:
                raise InputError(
                    f"{_SOURCE}: {unknown('key', name, _KEYS)} A setting has its section, as in "
                    "train.lr."
                )
        encoder = str(self.home / encoder) if (self.home / encoder).is_dir() else encoder
        settings = [*self.options.settings, *(Assignment.of(*i, _SOURCE) for i in config.items())]
        options = replace(self.options, arms=[arm], encoders=[encoder], settings=settings)
        if self.pieces:
            options = replace(options, vectors=self.pieces.path)
        (cell,) = make_design(options, self.out, ()).cells
        cell = replace(cell, vectors=self.pieces or cell.vectors)  # It keeps the hub's name.
        folder, doubt = Placement(self.out).cache, ""
        if cell.gazetteers:  # Raises for an undeclared oracle, which the test labels may show.
            doubt = cell.dataset.profile(
                folder, cache(lambda: Preparer(folder, [cell.corpus]))
            ).doubt
        untested = replace(cell, corpus=cell.corpus.tested_on(None))
        return untested.trial(seed), Preparer(folder, [untested.corpus]), doubt

    def train(self, config: Config) -> None:
        """Train from Tune's checkpoint, if it has one, and report a new one after each epoch."""
        from ray import tune

        trial, preparer, doubt = self.trial(config)
        tunings = {parent.key: self._trained(parent, preparer) for parent in trial.parents}
        prepared = preparer.prepare(trial.spec).with_earlier_results(tunings)
        del preparer  # With its gazetteer, which training does not need.

        def report(event: Event, metrics: Metrics) -> None:
            if metrics:
                (folder / CHECKPOINT).rename(kept / CHECKPOINT)  # Tune copies a whole folder.
                tune.report(metrics, checkpoint=tune.Checkpoint.from_directory(kept))
                (kept / CHECKPOINT).rename(folder / CHECKPOINT)

        with scratch_folder(self.out) as folder:
            (kept := folder / "kept").mkdir()
            snapshot = _snapshot(trial, prepared, tunings, self.options.encodings.vectors, doubt)
            snapshot.write(kept / SNAPSHOT)
            write_plugin(prepared.config, kept)
            if checkpoint := tune.get_checkpoint():
                with checkpoint.as_directory() as earlier:
                    snapshot.require_same_inputs(TrialSnapshot.read(Path(earlier, SNAPSHOT)))
                    shutil.copy(Path(earlier, CHECKPOINT), folder)
            run_trial(prepared, folder, with_metrics(report), CheckpointPolicy(0, whole=True))

    def _trained(self, parent: Trial, preparer: Preparer) -> Path:
        """Return the weights that a trial builds on. The first to need them trains them for all."""
        folder = self.out / parent.place
        folder.mkdir(parents=True, exist_ok=True)
        earlier = {its.key: self._trained(its, preparer) for its in parent.parents}
        with FileLock(folder / "lock"):
            if not is_cached(folder / MODEL):
                prepared = preparer.prepare(parent.spec).with_earlier_results(earlier)
                run_trial(prepared, folder, lambda event: None)
        return folder / MODEL


def _settings_once(config: Mapping[str, Any]) -> dict[str, Any]:
    """Flatten a config to dotted keys and plain numbers. Refuse a key that it gives twice."""
    flat: dict[str, Any] = {}
    for outer, given in config.items():
        is_section = isinstance(given, Mapping) and "." not in outer
        values = {f"{outer}.{key}": given[key] for key in given} if is_section else {outer: given}
        for name, value in values.items():
            if name in flat:
                raise InputError(
                    f"{_SOURCE}: {name} is also given inside its section. Give it once."
                )
            flat[name] = value.item() if isinstance(value, np.generic) else value
    return flat


def _snapshot(
    trial: Trial, prepared: Prepared, tunings: dict[str, Path], encoding: str, note: str
) -> TrialSnapshot:
    spec, hardware = trial.spec, Hardware.detect(trial.spec.config.train.precision)
    sizes = Evaluation(sets={}, sentences={"dev": len(prepared.dev)})
    return TrialSnapshot(
        origin=origin_of(trial.entry, hardware.describe(), sizes, [note]),
        trained=describe_model(prepared, prepared.sources),
        metric=spec.config.dev_metric,
        encoder=spec.encoder,
        gazetteers=spec.gazetteers,
        vectors=spec.vectors,
        inputs=trial.entry.inputs,
        encoding=encoding,
        tunings={p.key: tunings[p.key] for name, p in spec.parents.items() if name != START},
        digests=spec.digests,
    )
