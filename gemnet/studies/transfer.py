"""The transfer study (the paper's Table 4): mention detection on corpora not used in training."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import pandas as pd
from rich.console import Console

from gemnet.config.arms import STUDY_ARMS
from gemnet.core.cache import cached
from gemnet.core.errors import InputError
from gemnet.data import demo
from gemnet.data.corpus import Corpus
from gemnet.data.published import locate_corpus
from gemnet.data.reading import read_target
from gemnet.evaluation.scores import MEASURES
from gemnet.report.record import SweepCommand
from gemnet.report.study import PageSection, StudyReport, StudyView
from gemnet.report.summary import spread, summarise
from gemnet.report.terminal import print_blocks
from gemnet.studies.cell import Cell
from gemnet.studies.design import Design, make_design, parse_once
from gemnet.studies.options import Options
from gemnet.sweep.placement import Placement
from gemnet.tracking.results import Result


def transfer(options: Options, out: Path, targets: Sequence[Path] = ()) -> Design:
    """Design each cell, plus a copy for each target corpus that only scores the cell's weights."""
    if options.data and not targets:
        raise InputError("transfer needs --target, a corpus folder or a labelled file to score on.")
    arms = options.default_arms(*(STUDY_ARMS["transfer"] if options.has_names else ["none"]))
    design = make_design(options.with_transformer(), out, arms)
    targets = list({path.resolve(): path for path in map(locate_corpus, targets)}.values())
    targets = targets or [cached(out / demo.TARGET, partial(demo.write_target, out / demo.NAME))]
    reading = design.encodings.data, design.columns, design.cells[0].config.rule
    parse = partial(parse_once, Placement(out).cache, *reading)
    read = cache(partial(read_target, read_file=parse))
    corpora: dict[int, list[Corpus]] = {}

    def with_targets(cell: Cell) -> list[Cell]:
        excluded = cell.settings.resolve(cell.encoder.kind, cell.arm).data.exclude_domains
        others = [read(path, excluded) for path in targets]
        name, uses = Counter(other.name for other in others).most_common(1)[0]
        if uses > 1:
            raise InputError(f"--target: {uses} of them are called {name!r}. Rename all but one.")
        if id(cell.corpus) not in corpora:
            own = replace(cell.corpus, withheld=tuple(other.test for other in others))
            corpora[id(cell.corpus)] = [own, *map(own.tested_on, others)]
        axes = [cell.axes, *(cell.axes | {"target": other.name} for other in others)]
        pairs = zip(corpora[id(cell.corpus)], axes, strict=True)
        return [replace(cell, corpus=corpus, axes=its_axes) for corpus, its_axes in pairs]

    return design.with_cells(other for cell in design.cells for other in with_targets(cell))


def transfer_table(results: Sequence[Result]) -> pd.DataFrame:
    """Build the table of mention-detection scores, with a row for each model and test set."""
    rows = []
    for summary in summarise(results):
        target = summary.entry.axes.get("target")
        labels = summary.labels | {"target": target or summary.entry.data}
        names = [name for name in summary.test_sets if name != "dev"] or summary.test_sets
        for name in names if target else names[-1:]:
            row = labels | {"test_set": name}
            for metric in (f"md_{measure}" for measure in MEASURES):
                row |= spread(metric, summary.values(name, metric))
            rows.append(row | summary.trace)
        if not names:
            rows.append(labels | summary.trace)
    return pd.DataFrame(rows)


def _show(view: StudyView, console: Console) -> None:
    print_blocks("Transfer: mention detection", transfer_table(view.results), console)


_SECTION = PageSection(
    "Transfer to other corpora",
    "Mention detection (MD), which scores spans and ignores types, on corpora that the model was "
    "not trained on (the paper's Table 4). Corpora also differ in what they count as an entity.",
    tables={"transfer": None},
)

REPORT = StudyReport(
    tables=lambda view: {"transfer": transfer_table(view.results)},
    show=_show,
    sections=[_SECTION],
    shows_gains=False,
    command=SweepCommand("transfer", "transfer.py", options=["--target"]),
)
