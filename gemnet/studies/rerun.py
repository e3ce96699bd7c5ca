"""`gemnet rerun`: training a stored run again, and saying what differs if its scores do.

The trial is rebuilt from the run's parameters and from its sweep's list of input files. It trains
in this process and in a temporary folder, so the store is only read.
"""

import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gemnet.config.arms import SWITCHED_OFF
from gemnet.config.layers import Assignment
from gemnet.config.plugins import PLUGIN_FILE, PLUGINS
from gemnet.config.schema import COPIES
from gemnet.core.errors import InputError, excerpt
from gemnet.core.storage import FolderStorage
from gemnet.gazetteer.entries import columns_for
from gemnet.inputs.encoders import BILSTM
from gemnet.inputs.vector_sources import LEARNED, is_hub_name
from gemnet.studies.design import Design, make_design
from gemnet.studies.options import Options
from gemnet.studies.own_test import with_tests
from gemnet.studies.shipping.train import FailFast, prepared_in
from gemnet.sweep.executor import InProcessExecutor
from gemnet.sweep.gpu import hide_gpus
from gemnet.sweep.placement import Placement
from gemnet.sweep.progress import Display
from gemnet.sweep.trial import Trial, with_parents
from gemnet.tracking.manifest import Entry
from gemnet.tracking.provenance import code_tags
from gemnet.tracking.results import Result, expected_results
from gemnet.tracking.store import KEY, KIND, STATE, TRAINED, Store, evaluated_tag
from gemnet.training.cost import phase_costs
from gemnet.training.outcome import MODEL, TRAINING, Evaluation, Training, scores_file
from gemnet.training.prepare import Preparer

_INPUT_NAMES = {
    "train": "the training sentences",
    "dev": "the dev sentences",
    "gazetteer": "the gazetteer",
    "vectors": "the word vectors",
    "embeddings": "the embeddings",
    "unlabelled": "the log",
    "left_out": "the log's queries that are also in dev or test",
    "encoder": "the encoder's revision",
    "start": "the training that it starts from",
}


@dataclass(frozen=True)
class Rerun:
    """A run's stored scores beside those of training it again."""

    name: str
    stored: Evaluation
    again: Evaluation
    differences: list[str]
    """A sentence for each thing that differs in code, data or machine."""

    @property
    def is_same(self) -> bool:
        """Whether every stored score came out the same. Later versions may have further metrics."""
        return _all_scores(self.stored).items() <= _all_scores(self.again).items()


def _all_scores(evaluation: Evaluation) -> dict[tuple[str, str], float]:
    sets = evaluation.shown | {
        f"{name} at {coverage}": cell.scores
        for coverage, cells in evaluation.grid.items()
        for name, cell in cells.items()
    }
    return {(name, metric): v for name in sets for metric, v in sets[name].flat().items()}


def train_again(store: Store, run_id: str, given: Mapping[str, Any], display: Display) -> Rerun:
    """Train a stored run again, after the trainings that it builds on.

    `given` has the options that replace the run's record: moved files, and how to read them.
    """
    result = _find(store, run_id)
    assert result.run and result.training
    _require_rebuildable(result)
    if result.training.hardware["device"] == "cpu":
        hide_gpus()
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        design = make_design(_options(store, result, given), work, ())
        design, trial = _rebuilt(design, result)
        stored, test_digest = _stored_scores(store, result, trial)
        code, data = [*_code_differences(result)], [*_data_differences(result, trial, test_digest)]
        if data and not code and trial.entry.inputs.items() <= result.entry.inputs.items():
            raise _not_rebuilt(result, "is from a study that splits the corpus in its own way")
        threads = int(result.training.hardware["threads"])
        training, again = _train(trial, design, work, threads, display)
    machine = [
        f"Machine: {name} was {value}, and is now {training.hardware.get(name)}."
        for name, value in result.training.hardware.items()
        if value != training.hardware.get(name)
    ]
    return Rerun(trial.entry.name, stored, again, [*code, *data, *machine])


def _find(store: Store, run_id: str) -> Result:
    """Find a finished run, and the entry that names its input files.

    No sweep lists a fold, or a run that another only starts from. They get the entry of the run
    that needs them.
    """
    runs = (run for kind in ("trial", "scoring", "sweep") for run in store.runs(kind))
    run = next((run for run in runs if run.info.run_id == run_id.strip().lower()), None)
    if run is None:
        raise InputError(
            f"{store.name}: no run has the id {excerpt(run_id)}. "
            "Take one from the column run_id of tables/scores.csv."
        )
    tags, params = run.data.tags, run.data.params
    if tags[KIND] == "sweep":
        raise InputError(f"the run {run_id} is a whole sweep. Give the id of one of its trials.")
    if tags[KIND] == "scoring":
        trained = tags["mlflow.parentRunId"]
        raise InputError(f"the run {run_id} only scores the weights of {trained}. Rerun that one.")
    if TRAINED not in tags:
        raise InputError(f"the run {run_id} is {tags[STATE]}, so it has no scores to compare with.")

    def is_alike(entry: Entry) -> bool:
        labels = ("data", "gazetteer", "encoder", "arm", "config", "seed")
        return all(str(getattr(entry, name)) == params[name] for name in labels)

    entries = [r.entry for r in reversed(expected_results(store)) if not r.entry.is_foreign]
    own = [
        e for e in entries if e.trial_key == tags[KEY] and evaluated_tag(e.evaluation_key) in tags
    ]
    found = [
        *sorted(own, key=lambda entry: not entry.files("test")),
        *(entry for entry in entries if tags[KEY] in entry.parents),
        *(entry for entry in entries if entry.test_source == "folds" and is_alike(entry)),
    ]
    if not found:
        raise InputError(
            f"no sweep in the store lists the run {run_id}, so its input files are not known. "
            "Take a run from tables/scores.csv."
        )
    training = store.read(run, TRAINING, Training)
    return Result(
        "", found[0], "finished", run_id, training=training, run=run, command=tags["command"]
    )


def _require_rebuildable(result: Result) -> None:
    assert result.run
    if "digest.selection" in result.settings:
        raise _not_rebuilt(result, "reads the embeddings that a search selected")
    for path in result.entry.files("plugin"):
        if path.name not in PLUGINS:
            raise InputError(
                f"the run {result.run_id} needs the arm {path.name!r}, and gemnet runs no code "
                "from a store. Give the arm's file as --plugin. The run has a copy: "
                f"{result.run.info.artifact_uri}/{MODEL}/{PLUGIN_FILE}"
            )


def _not_rebuilt(result: Result, reason: str) -> InputError:
    return InputError(
        f"the run {result.run_id} {reason}, which rerun cannot rebuild. "
        f"Run its command with another --out instead: {result.command}"
    )


def _options(store: Store, result: Result, given: Mapping[str, Any]) -> Options:
    """Return the options of a study that has this run as its only cell."""
    assert result.run
    entry, params, reading = result.entry, result.run.data.params, result.entry.reading

    def files(kind: str, option: str) -> list[Path]:
        if not entry.files(kind):
            return []
        moved = given.get(option) or entry.files(kind)
        paths = [Path(moved)] if isinstance(moved, str | Path) else list(map(Path, moved))
        for path in paths:
            if not (path.exists() or (kind == "vectors" and is_hub_name(path))):
                raise InputError(
                    f"{path}: no such file or folder. Give its new place as --{option}."
                )
        return paths

    gazetteers = files("gazetteer", "gazetteer")
    inputs = {
        "data": files("train", "data"),
        "gazetteer": gazetteers,
        "vectors": next(iter(files("vectors", "vectors")), LEARNED),
        "unlabelled": files("unlabelled", "unlabelled"),
    }
    stored = {
        "encoder": params["encoder"],
        "arm": params.get("control_of", params["arm"]),
        "embedding": map(str, entry.files("embedding")),
        "preset": params["config"].partition(" ")[0],
        "encoding": reading.get("encoding"),
        "columns": ",".join(reading.get("columns", ())),
        "gazetteer_columns": columns_for(gazetteers, reading.get("gazetteer_columns", ())),
        "log_column": "".join(reading.get("log_column", ())) or None,
    }
    options = Options.of({**stored, **given, **inputs})
    scoring = {name: labels for name, labels in reading.items() if name.startswith("scoring.")}
    settings = _assignments(result, scoring)
    if "digest.embeddings" not in result.settings:  # A fine-tuning shares its BiLSTM's entry.
        return replace(options, settings=settings, embeddings=())
    return replace(options, settings=[*settings, *_fine_tuning(store, result)])


def _assignments(result: Result, scoring: Mapping[str, object]) -> list[Assignment]:
    """Return a run's settings. The sections that it did not use are switched off."""
    return [
        Assignment.of(COPIES.get(name, name), value, f"the run {result.run_id}")
        for name, value in {**SWITCHED_OFF, **scoring, **result.settings}.items()
        if not name.startswith("digest.")
    ]


def _fine_tuning(store: Store, result: Result) -> Iterator[Assignment]:
    """Yield the settings with which the run's embeddings were fine-tuned, if any were."""
    for key in result.entry.parents:
        if not (run := store.find("trial", key)):
            raise _not_rebuilt(result, "builds on a run that was deleted")
        if run.data.params["encoder"] != BILSTM:
            settings = _assignments(replace(result, run=run), {})
            yield from (replace(a, when="transformer") for a in settings if a.section != "data")


def _rebuilt(design: Design, result: Result) -> tuple[Design, Trial]:
    """Split the corpus as the run's study did, and return the run's trial."""
    assert result.run
    entry, key, params = result.entry, result.run.data.tags[KEY], result.run.data.params
    is_searched = not entry.files("test")  # A search's trials have no test data.
    is_whole = design.cells[0].corpus.train.digest == params["digest.train"]
    if entry.test_source != "files" or (is_searched and not is_whole):
        design = with_tests(design, is_tuned=not entry.is_dev_tested)
    cell = replace(design.cells[0], is_control="control_of" in params)
    if is_searched:
        cell = replace(cell, corpus=cell.corpus.tested_on(None))
    if is_searched or key in entry.parents:
        cell = replace(cell, cross_validation=None)
    trial = cell.trial(int(params["seed"]))
    if key in (entry.trial_key, *entry.parents):
        return design, trial
    for fold in trial.folds:
        if fold.spec.digests["train"] == params["digest.train"]:
            return design, fold
    raise InputError(
        f"the run {result.run_id} is a fold, and the corpus no longer gives that fold. "
        "Rerun the run in tables/scores.csv that pools the folds, which says what has changed."
    )


def _stored_scores(store: Store, result: Result, trial: Trial) -> tuple[Evaluation, str]:
    """Return the run's scores, on today's test data if it has those, and that data's digest."""
    assert result.run
    tags, prefix = result.run.data.tags, evaluated_tag("")
    scored = {tag.removeprefix(prefix): tags[tag] for tag in tags if tag.startswith(prefix)}
    wanted = (trial.entry.evaluation_key, result.entry.evaluation_key, *scored)
    key = next(key for key in wanted if key in scored)
    return store.read(result.run, scores_file(key), Evaluation), scored[key]


def _code_differences(result: Result) -> Iterator[str]:
    assert result.run

    def version(tags: dict[str, str]) -> str:
        commit = tags.get("mlflow.source.git.commit")
        where = f", commit {commit[:10]}" if commit else ""
        return f"{tags['code.version']} (source {tags['code.digest']}{where})"

    if (tags := result.run.data.tags)["code.digest"] != code_tags()["code.digest"]:
        yield f"Code: gemnet was {version(tags)}, and is now {version(code_tags())}."
    for name, plugin in PLUGINS.items():
        if result.entry.inputs.get(f"plugin {name}", plugin.fusion) != plugin.fusion:
            yield f"Code: the file of the arm {name} has changed."


def _data_differences(result: Result, trial: Trial, test_digest: str) -> Iterator[str]:
    for name, words in _INPUT_NAMES.items():
        if result.settings.get(f"digest.{name}") != trial.spec.digests.get(name):
            yield f"Data: a change in {words}."
    if test_digest != trial.entry.test_digest:
        yield "Data: a change in the test sentences, or in which of their labels are scored."


def _train(
    trial: Trial, design: Design, work: Path, threads: int, display: Display
) -> tuple[Training, Evaluation]:
    trials, preparer = with_parents([trial]), Preparer(Placement(work).cache, design.corpora)
    display.say("Preparing the inputs.")
    for each in trials:
        display.add(each.key, each.entry.name, phase_costs(preparer.prepare(each.spec)))
    executor = InProcessExecutor(FolderStorage(work), threads)
    executor.run(prepared_in(work, trials, preparer), FailFast(display), lambda: False)
    folder = work / trial.place
    evaluation = Evaluation.read(folder / scores_file(trial.entry.evaluation_key))
    return Training.read(folder / TRAINING), evaluation
