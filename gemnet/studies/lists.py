"""The study that compares lists of names, such as two versions, or with and without a source."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import pandas as pd
from rich.console import Console

from gemnet.config.arms import CONTROL, STUDY_ARMS
from gemnet.core.errors import InputError
from gemnet.inputs.spec import InputFile
from gemnet.report.ablation import ablation_table
from gemnet.report.comparisons import Gain, compare_in, gains_over, noise_of
from gemnet.report.record import BASELINE, SweepCommand
from gemnet.report.study import PageSection, StudyReport, StudyView
from gemnet.report.summary import Summary, run_ids, summarise
from gemnet.report.terminal import print_blocks, print_configs
from gemnet.studies.design import Design, make_design
from gemnet.studies.options import Options

AXIS = "list"

Lists = dict[str, tuple[InputFile, ...]]


def design_lists(options: Options, out: Path, lists: Sequence[str] = ()) -> Design:
    """Design a cell for each `--list`, for all `--gazetteer` files, and for all but each one."""
    named = [_name_and_path(text) for text in lists]
    paths = [*(path for _, path in named), *options.gazetteers]
    if named and not options.data:
        raise InputError("--list needs --data, a folder with your train and dev files.")
    if options.data and not paths:
        raise InputError("there is no list to compare. Give each as --list, or as --gazetteer.")
    arms = options.default_arms(*STUDY_ARMS["lists"])
    design = make_design(replace(options, gazetteers=paths), out, arms)
    design = replace(design, has_controls=True, first_seeds=2)  # Every list needs its interval.
    if not (files := design.cells[0].gazetteers):
        raise InputError("no arm here reads a list. Add one, such as --arm moe.")
    compared: Lists = {}
    for (name, _), file in zip(named, files, strict=False):
        name = name or _name_of(file, files)
        compared[name] = (*compared.get(name, ()), file)
    compared |= _of_sources(files[len(named) :], taken=compared)
    _require_distinct(compared)
    first = next(iter(compared.values()))
    return design.with_cells(
        replace(cell, gazetteers=files, axes={AXIS: name})
        for cell in design.cells
        for name, files in (compared if cell.config.gazetteer else {BASELINE: first}).items()
    )


def _name_and_path(text: str) -> tuple[str, Path]:
    name, equals, path = text.partition("=")
    if not equals or "/" in name or Path(text).exists():  # As in lists/month=5/names.tsv.
        name, path = "", text
    if not path:
        raise InputError(f"--list {text}: names no file. Write it as NAME=PATH, or PATH.")
    if name.strip().lower() == BASELINE:
        raise InputError(f"--list {text}: none stands for no list. Choose another name.")
    return name.strip(), Path(path)


def _name_of(file: InputFile, files: Sequence[InputFile]) -> str:
    is_ambiguous = len({f.path for f in files if f.path.name == file.path.name}) > 1
    return str(file.path) if is_ambiguous else file.path.name


def _of_sources(sources: tuple[InputFile, ...], taken: Lists) -> Lists:
    """Make a list that leaves out each source in turn, and one with all the sources."""
    lists = {
        f"without {_name_of(source, sources)}": tuple(s for s in sources if s != source)
        for source in sources
    }
    lists = {name: files for name, files in (lists | {"all": sources}).items() if files}
    if clash := lists.keys() & taken.keys():
        raise InputError(f"--list {min(clash)}: that names a list of --gazetteer. Choose another.")
    return lists


def _require_distinct(lists: Lists) -> None:
    names: dict[frozenset[str], str] = {}
    for name, files in lists.items():
        if (other := names.setdefault(frozenset(file.digest for file in files), name)) != name:
            raise InputError(f"the lists {other} and {name} hold the same files. Leave one out.")


def gains_table(view: StudyView) -> pd.DataFrame:
    """Compare each list with its baseline, and with each earlier list of the same settings."""
    record, shown = view.record, {model.key for model in summarise(view.results)}
    found = compare_in(record, view.name) if shown else ()
    comparisons = [comparison for comparison in found if comparison.model.key in shown]
    every = [model for model in record.studies.get(view.name, ()) if model.key in shown]
    models = [model for model in every if model.finished and not model.entry.control_of]
    pairs = [(comparison.baseline, comparison.model) for comparison in comparisons]
    pairs += [(a, b) for a, b in combinations(models, 2) if _are_comparable(a, b)]
    families = Counter(model.entry.data for _, model in pairs)

    def gains(model: Summary, before: Summary) -> dict[str, Gain]:
        peers = [m for m in every if m.finished and _setting(m) == _setting(model)]
        noise = noise_of(record, peers)
        return gains_over(record, model, before, families[model.entry.data], noise)

    return pd.DataFrame(
        model.labels
        | {
            AXIS: model.entry.axes[AXIS],
            "oracle": model.entry.oracle or before.entry.oracle,
            "versus": before.entry.axes.get(AXIS, BASELINE)
            if not before.entry.control_of
            else CONTROL,
            "test_set": test_set,
            "baseline_f1": gain.baseline_f1,
            "ner_f1": gain.ner_f1,
            **gain.columns,
            "comparisons": families[model.entry.data],
            "status": model.status if model.status != "finished" else before.status,
            "seeds": min(len(model.finished), len(before.finished)),
            "runs": run_ids([*model.results, *before.results]),
        }
        for before, model in pairs
        for test_set, gain in gains(model, before).items()
    )


def _setting(model: Summary) -> tuple[str, str, str]:
    return model.entry.data, model.entry.test_digest, model.entry.encoder


def _are_comparable(before: Summary, model: Summary) -> bool:
    # A user's own arm has the settings of binary, so the arms' names must agree too.
    if _setting(before) != _setting(model) or before.entry.arm != model.entry.arm:
        return False
    differing = {name for name, _ in before.settings.items() ^ model.settings.items()}
    return differing <= {"digest.gazetteer", "digest.start", "gazetteer.oracle"}


def _show(view: StudyView, console: Console) -> None:
    print_configs(view, console)
    if not (table := gains_table(view)).empty:
        pooled = table.drop_duplicates("runs", keep="last")
        pooled = pooled.drop(columns=["gazetteer", "vectors", "baseline_f1", "ner_f1"])
        print_blocks("Each list's gain, with its 95% interval", pooled, console)


_SECTION = PageSection(
    "Comparing gazetteers",
    "Each gazetteer's gain over the baseline, and over each gazetteer that you named before it. "
    "The intervals are widened for all these comparisons.",
    tables={"lists": None, "list_scores": "Each list's scores"},
)

REPORT = StudyReport(
    tables=lambda view: {
        "lists": gains_table(view),
        "list_scores": ablation_table(view.results),
    },
    show=_show,
    sections=[_SECTION],
    shows_gains=False,
    command=SweepCommand(
        "lists", "lists.py", takes_auto_seeds=True, has_controls=True, options=["--list"]
    ),
)
