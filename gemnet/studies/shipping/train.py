"""`gemnet train`: training one model in this process, with no Ray and no MLflow."""

import shutil
from contextlib import ExitStack, nullcontext
from pathlib import Path

import torch

from gemnet.core.errors import InputError, TrainingError
from gemnet.core.storage import FolderStorage
from gemnet.evaluation.traffic import set_like_log
from gemnet.inputs.vector_sources import load_vectors
from gemnet.studies.cell import Cell
from gemnet.studies.design import Design
from gemnet.studies.shipping.fallback import Rivals, keeps_aided
from gemnet.studies.shipping.origin import origin_of
from gemnet.sweep.executor import InProcessExecutor, Trials
from gemnet.sweep.failures import Failure
from gemnet.sweep.placement import Placement
from gemnet.sweep.progress import Display, Monitor
from gemnet.sweep.trial import Trial, input_warnings, with_parents
from gemnet.tagger.saved import Origin
from gemnet.tagger.saving import InputLocations, save_model
from gemnet.tracking.ownership import locked
from gemnet.training.cost import phase_costs
from gemnet.training.outcome import (
    MODEL,
    TRAINING,
    Evaluation,
    Training,
    evaluation_folder,
    scores_file,
)
from gemnet.training.prepare import Preparer


def train_model(
    design: Design,
    work: Path,
    target: Path,
    threads: int | None,
    display: Display,
    input_schema: bool = False,
) -> Origin:
    """Train the design's seeds, and save the best on dev at `target`.

    Until then, `work` holds a checkpoint of the latest epoch. If the design has two cells, the
    first has a log or a teacher, and the second is saved if the first is clearly worse on dev.
    """
    if threads:  # Preparing the inputs may run a network too.
        torch.set_num_threads(threads)
    wanted, preparer = design.trials(), Preparer(Placement(work).cache, design.corpora)
    trials = with_parents(wanted)
    folders = {trial.key: work / trial.place for trial in trials}
    with ExitStack() as stack:
        for folder in folders.values():
            busy = f"{folder}: the same model is being trained there. Wait for it."
            stack.enter_context(locked(folder / "lock", busy))
        display.say("Preparing the inputs.")
        for trial in trials:
            display.add(trial.key, trial.entry.name, phase_costs(preparer.prepare(trial.spec)))
        preparer.announce([trial.spec for trial in trials], display.say, elsewhere=False)
        for warning in input_warnings(trials, preparer.folder, lambda: preparer):
            display.say(f"Warning: {warning}")
        executor = InProcessExecutor(FolderStorage(work))
        executor.run(prepared_in(work, trials, preparer), FailFast(display), lambda: False)
        kept, notes = _cell_to_keep(design, work, preparer.folder)
        wanted = design.with_cells([kept]).trials()
        origins = [_origin(trial, folders[trial.key], preparer, notes) for trial in wanted]
        for part in kept.parts:
            origins = list(map(part.marked, origins))
        best = max(origins, key=lambda origin: origin.scores["dev"]["ner_f1"])
        spec, vectors = wanted[0].spec, None
        if file := spec.vectors:
            vectors = load_vectors(file, None, spec.config.data.lowercase)
        gazetteer = preparer.shared.gazetteer(spec.gazetteers) if spec.gazetteers else {}
        inputs, encoding = wanted[0].entry.inputs, design.encodings.vectors
        where = InputLocations(inputs, lambda key: nullcontext(folders[key] / MODEL), encoding)
        trained = folders[best.trial_key] / MODEL
        dev = _dev_predictions(work, wanted[origins.index(best)])
        save_model(
            target, trained, best, spec.encoder, gazetteer, vectors, where, input_schema, dev
        )
        for folder in folders.values():
            shutil.rmtree(folder)
    return best


def _cell_to_keep(design: Design, work: Path, cache: Path) -> tuple[Cell, list[str]]:
    """Return the cell to save and, if there were two, a note that says why."""
    if len(design.cells) == 1:
        return design.cells[0], []
    aided, plain = design.cells
    named = filter(None, (part.rivals(aided) for part in aided.parts))
    rivals = next(named, Rivals.over_log(aided.arm, plain.arm))
    of_aided, of_plain = (
        [_dev_predictions(work, cell.trial(seed)) for seed in design.seeds] for cell in design.cells
    )
    dev_set = set_like_log(aided.dataset.separation(cache))
    is_kept, why = keeps_aided(rivals, of_aided, of_plain, aided.corpus, dev_set)
    return aided if is_kept else plain, [why]


class FailFast(Monitor):
    """A monitor that ends the command at the first failure."""

    def on_failed(self, trial: Trial, failure: Failure) -> None:
        if failure.cause == "input":
            raise InputError(failure.message)
        raise TrainingError("\n".join(filter(None, [failure.message, failure.traceback])))


def prepared_in(work: Path, trials: list[Trial], preparer: Preparer) -> Trials:
    """Yield each trial with its inputs, and what the trials before it have left in `work`."""
    for trial in trials:
        models = {parent.key: work / parent.place / MODEL for parent in trial.parents}
        for fold in trial.folds:
            key = fold.entry.evaluation_key
            models[key] = work / fold.place / evaluation_folder(key)
        yield trial, preparer.prepare(trial.spec).with_earlier_results(models)


def _dev_predictions(work: Path, trial: Trial) -> Path:
    return work / trial.place / evaluation_folder(trial.entry.evaluation_key) / "dev.txt"


def _origin(trial: Trial, folder: Path, preparer: Preparer, notes: list[str]) -> Origin:
    evaluation = Evaluation.read(folder / scores_file(trial.entry.evaluation_key))
    profile = trial.dataset.profile(preparer.folder, lambda: preparer) if trial.dataset else None
    hardware = Training.read(folder / TRAINING).hardware
    return origin_of(trial.entry, hardware, evaluation, [*notes, profile.doubt if profile else ""])
