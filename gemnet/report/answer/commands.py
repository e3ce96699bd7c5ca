"""The commands that the page suggests, ready to paste."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from gemnet.config.layers import PRESETS_VERSION
from gemnet.report.choosing import Choice
from gemnet.report.record import ABLATION, BASELINE, Record
from gemnet.report.summary import Summary
from gemnet.tracking.results import Result

_SCRIPTS = {
    "ablation.py": "ablation",
    "ace.py": "ace",
    "benchmarks.py": "benchmarks",
    "coverage_grid.py": "coverage",
    "lists.py": "lists",
    "low_resource.py": "low-resource",
    "search.py": "search",
    "transfer.py": "transfer",
}
_FIXED_SEEDS = ("ace", "coverage", "transfer")
"""The sweeps that take no `--seeds auto`."""
_WITH_CONTROLS = (ABLATION, "ace", "benchmarks", "lists")
_OF_OTHER_STUDIES = ("--list", "--target", "--train-coverage", "--train-percent", "--variant")
_USUAL_SEEDS = 3
_UNKNOWN = ["ablation", "--data", "CORPUS", "--gazetteer", "NAMES"]


def export(choice: Choice, model: Summary, folder: str = "my-model") -> str:
    """With no more options than it takes to save this model."""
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
    """The sweep that trained it, with a baseline, and with seeds until its gain is settled.

    Given a number of `seeds`, only this arm and `none` get them.
    """
    words = _sweep_of(choice.record, model.results)
    if seeds and words[0] in _WITH_CONTROLS and "--tune" not in " ".join(words):
        words = [*_without(words, "--arm"), "--arm", model.entry.arm]
    if (given := _values(words, "--arm")) and BASELINE not in given:
        words += ["--arm", BASELINE]
    return _with_seeds(choice, words, seeds or (_USUAL_SEEDS if words[0] in _FIXED_SEEDS else None))


def ablation(choice: Choice, model: Summary) -> str:
    """A sweep on the model's files that gives it a control, and a test set if it has none."""
    words, has_test = _sweep_of(choice.record, model.results), "test" in model.test_sets
    if words[0] not in _WITH_CONTROLS or not has_test:
        own = model.entry.gazetteer.split(" + ")
        paths = [given.rpartition("=")[2] for _, given in _options(words, "--list")]
        for option in _OF_OTHER_STUDIES:
            words = _without(words, option)
        words = [ABLATION, *(word for word in words[1:] if word != "--dynamic")]
        words += [w for path in paths if Path(path).name in own for w in ("--gazetteer", path)]
    if choice.chooser.dev_set and words[0] not in _FIXED_SEEDS:
        return _with_seeds(choice, words, None)  # Only that chooses on one of dev's sets.
    if has_test:  # A control is for the best arm of its sweep.
        words = [*_without(words, "--arm"), "--arm", model.entry.arm]
    if (given := _values(words, "--arm")) and BASELINE not in given:
        words += ["--arm", BASELINE]
    return _with_seeds(choice, words, max(len(model.finished), _USUAL_SEEDS))


def trained_out(choice: Choice, model: Summary) -> str | None:
    """Its sweep without the options that limit the epochs. None where a file or preset did that."""
    words = _sweep_of(choice.record, model.results)
    freed = _without(words, "--set", ("train.epochs=", "train.patience="))
    is_outdated = model.entry.presets < PRESETS_VERSION and words[: len(_UNKNOWN)] != _UNKNOWN
    return shlex.join(["gemnet", "sweep", *freed]) if freed != words or is_outdated else None


def same_sweep(record: Record, left: Result) -> str:
    """The command that goes on with a sweep which stopped before this trial."""
    results = [r for r in record.of_study(left.study) if r.stop and r.entry.data == left.entry.data]
    return shlex.join(["gemnet", "sweep", *_sweep_of(record, results)])


def sweep_with_names(choice: Choice, model: Summary) -> str:
    """The same corpus, with a real gazetteer that the user is to name."""
    words = _without(_without(_sweep_of(choice.record, model.results), "--gazetteer"), "--list")
    words = _without(words, "--set", ("gazetteer.oracle=", "coverage.percent="))
    if model.entry.arm == BASELINE:
        words = _without(words, "--arm")
    words += [] if _values(words, "--data") else ["--data", "CORPUS"]
    seeds = _USUAL_SEEDS if words[0] in _FIXED_SEEDS else None
    return _with_seeds(choice, [*words, "--gazetteer", "NAMES"], seeds)


def _with_seeds(choice: Choice, words: list[str], seeds: int | None) -> str:
    """None is `auto`, which alone takes `--choose-on`."""
    dev_set = choice.chooser.dev_set
    words = _without(_without(words, "--choose-on") if seeds or dev_set else words, "--seeds")
    words += ["--choose-on", dev_set] if dev_set and not seeds else []
    return shlex.join(["gemnet", "sweep", *words, "--seeds", str(seeds or "auto")])


def _sweep_of(record: Record, results: Sequence[Result]) -> list[str]:
    """The words after `gemnet sweep`. Of a search or a user's program, only its store is known."""
    for result in reversed(results):
        with suppress(ValueError):  # MLflow has cut a long command short.
            program, *words = shlex.split(result.command)
            words = ["sweep", _SCRIPTS[program], *words] if program in _SCRIPTS else words
            if len(words) > 1 and words[0] == "sweep" and words[1] not in record.tuning:
                words = _with_each_key_once(words)
                # The store may have moved since, or have been named by a variable.
                return _without(_without(words[1:], "--out"), "--tracking-uri") + _store(record)
    return _UNKNOWN + _store(record)


def _with_each_key_once(words: Sequence[str]) -> list[str]:
    """Keep only the `--set` options that took effect. Earlier releases let a key be repeated."""
    sets = sorted(_options(words, "--set"), key=lambda found: found[0].start)
    last = {value.partition("=")[0].strip(): place for place, value in sets}
    if "--dynamic" in words:
        last.pop("coverage.dynamic", None)
    gone = {at for place, _ in sets if place not in last.values() for at in place}
    return [word for at, word in enumerate(words) if at not in gone]


def _store(record: Record) -> list[str]:
    out, file = record.cache.parent, record.store.file
    words = [] if str(out) == "runs" else ["--out", str(out)]
    if file != (out / "mlflow.db").resolve():
        words += ["--tracking-uri", record.store.uri if file else record.store.name]
    return words


def _options(words: Sequence[str], option: str) -> list[tuple[range, str]]:
    """Each place where it stands, as one word or as two, and its value."""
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
