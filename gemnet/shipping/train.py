"""One model, trained in this process with no Ray and no MLflow."""

import shutil
from contextlib import ExitStack, nullcontext
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from gemnet.data.vectors import read_vectors
from gemnet.errors import InputError
from gemnet.shipping.embeddings import Packer
from gemnet.shipping.origin import origin_of
from gemnet.studies.design import Design
from gemnet.sweep.progress import Display
from gemnet.sweep.site import Site
from gemnet.sweep.trial import Trial, input_warnings, with_parents
from gemnet.tagger.saved import Origin
from gemnet.tagger.saving import save_model
from gemnet.training.cost import phase_costs
from gemnet.training.events import Event, History
from gemnet.training.outcome import MODEL, TRAINING, Evaluation, Training, resumption, scores_file
from gemnet.training.prepare import Preparer
from gemnet.training.trial import run_trial
from gemnet.training.vector_cache import announce


def train_model(
    design: Design, work: Path, target: Path, threads: int | None, display: Display
) -> Origin:
    """Saves the best on dev of the design's seeds. Until then, `work` keeps each epoch."""
    own, preparer = design.trials(), Preparer(Site(work).cache, design.corpora)
    trials = with_parents(own)
    folders = {trial.key: work / "trials" / trial.key for trial in trials}
    if threads:
        torch.set_num_threads(threads)
    with ExitStack() as stack:
        for folder in folders.values():
            _hold(folder, stack)
        display.say("Preparing the inputs.")
        for trial in trials:
            display.add(trial.key, trial.entry.name, phase_costs(preparer.prepare(trial.spec)))
        announce([preparer.prepare(trial.spec) for trial in trials], display.say)
        for warning in input_warnings(trials, preparer.folder, lambda: preparer):
            display.say(f"Warning: {warning}")
        with display.showing():
            origins = [_train(trial, preparer, folders, display) for trial in trials]
        best = max(origins[-len(own) :], key=lambda origin: origin.scores["dev"]["ner_f1"])
        spec, vectors = own[0].spec, None
        if file := spec.vectors:
            vectors = read_vectors(file.path, None, spec.config.data.lowercase, file.encoding)
        gazetteer = preparer.gazetteer(spec.gazetteers) if spec.gazetteers else {}
        pack = Packer(spec.embeddings, lambda key: nullcontext(folders[key] / MODEL))
        trained = folders[best.trial_key] / MODEL
        save_model(target, trained, best, spec.encoder, gazetteer, vectors, pack)
        for folder in folders.values():
            shutil.rmtree(folder)
    return best


def _hold(folder: Path, stack: ExitStack) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        stack.enter_context(FileLock(folder / "lock", timeout=0))
    except Timeout:
        raise InputError(f"{folder}: the same model is being trained there. Wait for it.") from None
    except OSError as error:
        raise InputError(
            f"{folder}: cannot be written ({error.strerror}). Give another --out."
        ) from None


def _train(trial: Trial, preparer: Preparer, folders: dict[str, Path], display: Display) -> Origin:
    folder, is_first = folders[trial.key], True

    def listen(event: Event) -> None:
        nonlocal is_first
        display.hear(trial.key, event)
        if isinstance(event, History):
            if is_first and event.epochs:
                display.say(f"{trial.entry.name}: {resumption(event.epochs)}")
            is_first = False

    models = {key: folders[key] / MODEL for key in trial.entry.parents}
    run_trial(preparer.prepare(trial.spec).given(models), folder, listen)
    training = Training.read(folder / TRAINING)
    display.end(trial.key, f"finished, dev F1 {training.best.dev_f1:.1f}")
    evaluation = Evaluation.read(folder / scores_file(trial.entry.evaluation_key))
    return origin_of(trial.entry, training, evaluation)
