"""The commands that the page suggests, ready to paste."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from gemnet.config.layers import PRESETS_VERSION
from gemnet.core import migrations
from gemnet.data.vectors import DEFAULT_PIECES
from gemnet.report.choosing import Choice
from gemnet.report.record import ABLATION, BASELINE, Record, SweepCommand
from gemnet.report.summary import Summary
from gemnet.tracking.results import Result

_USUAL_SEEDS = 3
_UNKNOWN = ["ablation", "--data", "CORPUS", "--gazetteer", "NAMES"]


def export(choice: Choice, model: Summary, folder: str = "my-model") -> str:
    """Return the shortest `gemnet export` command that saves this model."""
    record, entry = choice.record, model.entry
    words = ["--choose-on", name] if (name := choice.chooser.dev_set) else []
    rivals = [other for other in record.candidates if not other.entry.oracle]
    if any(other.entry.data != entry.data for other in rivals):
        words += ["--data", entry.data]
    rivals = [other for other in rivals if other.entry.data == entry.data]
    is_alone, rivals = len(rivals) == len(choice.ranked), choice.ranked
    for option in ("arm", "encoder"):
        if rivals[0].key != model.key:
            words += [f"--{option}", value := getattr(entry, option)]
            rivals = [other for other in rivals if getattr(other.entry, option) == value]
    if rivals[0].key != model.key or not is_alone:
        words = ["--run", choice.chooser.best_seed(model).run_id]
    return shlex.join(["gemnet", "export", *_store(record), *words, "--save", folder])


def on_store(record: Record, *words: str) -> str:
    """Return a gemnet command, with the options that name this store."""
    return shlex.join(["gemnet", *words, *_store(record)])


def report_on(choice: Choice, dev_set: str) -> str:
    return shlex.join(["gemnet", "report", *_store(choice.record), "--choose-on", dev_set])


def sweep_again(choice: Choice, model: Summary, seeds: int | None = None) -> str:
    """Return the sweep that trained the model, with a baseline and enough seeds to settle its gain.

    Given a number of `seeds`, only this arm and `none` are trained.
    """
    words = _sweep_of(choice.record, model.results)
    command = _command_of(choice.record, words)
    if seeds and command.has_controls and not _options(words, "--tune"):
        words = [*_without(words, "--arm"), "--arm", model.entry.arm]
    return _with_seeds(choice, _with_baseline(words), seeds or _default_seeds(command))


def ablation(choice: Choice, model: Summary) -> str:
    """Return a sweep that gives the model a control, and a test set if it has none."""
    words, has_test = _sweep_of(choice.record, model.results), "test" in model.test_sets
    command = _command_of(choice.record, words)
    if not (command.has_controls and has_test):
        own = model.entry.gazetteer.split(" + ")
        paths = [given.rpartition("=")[2] for _, given in _options(words, "--list")]
        for option in command.options:
            words = _without(words, option)
        words = [ABLATION, *(word for word in words[1:] if word not in command.flags)]
        words += [w for path in paths if Path(path).name in own for w in ("--gazetteer", path)]
    if choice.chooser.dev_set and _command_of(choice.record, words).takes_auto_seeds:
        return _with_seeds(choice, words, None)  # Only --seeds auto chooses on one of dev's sets.
    if has_test:  # A sweep trains the control of its best arm only.
        words = [*_without(words, "--arm"), "--arm", model.entry.arm]
    return _with_seeds(choice, _with_baseline(words), max(len(model.finished), _USUAL_SEEDS))


def without_epoch_limit(choice: Choice, model: Summary) -> str | None:
    """Return the model's sweep without the options that limit its epochs.

    Return None if the limit came from a config file or the preset.
    """
    words = _sweep_of(choice.record, model.results)
    freed = _without(words, "--set", ("train.epochs=", "train.patience="))
    is_outdated = model.entry.presets < PRESETS_VERSION and words[: len(_UNKNOWN)] != _UNKNOWN
    return shlex.join(["gemnet", "sweep", *freed]) if freed != words or is_outdated else None


def same_sweep(record: Record, left: Result) -> str:
    """Return the command that resumes the sweep which stopped before the trial `left`."""
    results = [r for r in record.of_study(left.study) if r.stop and r.entry.data == left.entry.data]
    return shlex.join(["gemnet", "sweep", *_sweep_of(record, results)])


def sweep_with_names(choice: Choice, model: Summary) -> str:
    """Return the same sweep with a placeholder for the user's real gazetteer."""
    words = _without(_without(_sweep_of(choice.record, model.results), "--gazetteer"), "--list")
    words = _without(words, "--set", ("gazetteer.oracle=", "coverage.percent="))
    if model.entry.arm == BASELINE:
        words = _without(words, "--arm")
    words += [] if _values(words, "--data") else ["--data", "CORPUS"]
    seeds = _default_seeds(_command_of(choice.record, words))
    return _with_seeds(choice, [*words, "--gazetteer", "NAMES"], seeds)


def _command_of(record: Record, words: Sequence[str]) -> SweepCommand:
    return next(command for command in record.commands if command.name == words[0])


def _default_seeds(command: SweepCommand) -> int | None:
    return None if command.takes_auto_seeds else _USUAL_SEEDS


def _with_baseline(words: list[str]) -> list[str]:
    """Name each arm once, and `none` among them. With no `--arm`, the sweep includes `none`."""
    arms = _values(words, "--arm")
    if len(arms) > len(set(arms)):
        once = [word for arm in dict.fromkeys(arms) for word in ("--arm", arm)]
        words = _without(words, "--arm") + once
    return [*words, "--arm", BASELINE] if arms and BASELINE not in arms else words


def _with_seeds(choice: Choice, words: list[str], seeds: int | None) -> str:
    """Finish a sweep command with `--seeds`. None means `auto`, which alone takes `--choose-on`."""
    dev_set = choice.chooser.dev_set
    words = _without(_without(words, "--choose-on") if seeds or dev_set else words, "--seeds")
    words += ["--choose-on", dev_set] if dev_set and not seeds else []
    return shlex.join(["gemnet", "sweep", *words, "--seeds", str(seeds or "auto")])


def _sweep_of(record: Record, results: Sequence[Result]) -> list[str]:
    """Recover the words after `gemnet sweep` that produced these results.

    For a search or a user's own program, return an ablation with placeholders for its files.
    """
    scripts = {command.script: command.name for command in record.commands}
    for result in reversed(results):
        with suppress(ValueError):  # MLflow has cut a long command short.
            program, *words = shlex.split(result.command)
            words = ["sweep", scripts[program], *words] if program in scripts else words
            if len(words) > 1 and words[0] == "sweep" and words[1] in scripts.values():
                words = migrations.with_each_setting_once(words)
                # The store may have moved since, or have been named by a variable.
                words = _without(_without(words[1:], "--out"), "--tracking-uri")
                words += _vectors_option(record, result, words)
                # A suggestion may leave out the arm that --baseline named.
                return _without(words, "--baseline") + _store(record)
    return _UNKNOWN + _store(record)


def _vectors_option(record: Record, result: Result, words: Sequence[str]) -> list[str]:
    """Return the `--vectors` that a sweep had without typing it, unless it is today's default.

    An earlier release learned the vectors by default, and GEMNET_VECTORS may have named any.
    """
    if _options(words, "--vectors") or not _options(words, "--data"):  # The demo learns them.
        return []
    others = (r for r in reversed(record.results) if r.command == result.command)
    for entry in (own.entry for own in (result, *others)):
        if entry.reads_word_vectors:
            places = (at for at in entry.inputs if at.startswith("vectors "))
            place = next(places, "none").removeprefix("vectors ")
            return [] if place == DEFAULT_PIECES else ["--vectors", place]
    return []


def _store(record: Record) -> list[str]:
    out, file = record.cache.parent, record.store.file
    words = [] if str(out) == "runs" else ["--out", str(out)]
    if file != (out / "mlflow.db").resolve():
        words += ["--tracking-uri", record.store.uri if file else record.store.name]
    return words


def _options(words: Sequence[str], option: str) -> list[tuple[range, str]]:
    """Find each use of an option, as `--a b` or `--a=b`. Return its positions and its value."""
    found = [(range(at, at + 2), v) for at, v in enumerate(words[1:]) if words[at] == option]
    return found + [
        (range(at, at + 1), word.partition("=")[2])
        for at, word in enumerate(words)
        if word.startswith(f"{option}=")
    ]


def _values(words: Sequence[str], option: str) -> list[str]:
    return [value.lower() for _, value in _options(words, option)]


def _without(words: Sequence[str], option: str, starts: tuple[str, ...] = ("",)) -> list[str]:
    gone = {at for place, v in _options(words, option) if v.startswith(starts) for at in place}
    return [word for at, word in enumerate(words) if at not in gone]
