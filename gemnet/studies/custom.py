"""`gemnet.Study`: a user's own study, which runs on the same engine as the built-in ones."""

import logging
import re
import time
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from datetime import timedelta
from math import isfinite
from pathlib import Path
from typing import Unpack

import pandas as pd
from rich.console import Console

from gemnet.config.arms import ARMS, BASELINE
from gemnet.core.errors import InputError, unknown
from gemnet.report.scores import COLUMNS, scores_table
from gemnet.report.tables import rebuild
from gemnet.studies.cell import Cell
from gemnet.studies.design import make_design
from gemnet.studies.kinds import REPORTS
from gemnet.studies.options import Keywords, Options, Place, require_keywords
from gemnet.studies.run import run_study
from gemnet.sweep.budget import Budget
from gemnet.sweep.engine import Engine
from gemnet.sweep.placement import Placement
from gemnet.tracking.manifest import Axis

log = logging.getLogger(__name__)


_TAKEN = {*COLUMNS, "seeds", "seeds_expected", "updates", "best_epoch", "still_improving", "runs"}
_TAKEN |= {"train_seconds", "target", "train_coverage", "test_coverage", "control_of"}


class Study:
    """Variants of a model, each trained for every corpus, encoder and seed.

    The keywords are options of `gemnet sweep`, with the same defaults: `data`, `gazetteer`,
    `encoder`, `vectors`, `embedding`, `unlabelled`, `encoding`, `columns`, `gazetteer_columns`,
    `log_column`, `seeds`, `choose_on`, `preset` and `config`. A repeatable option also takes a
    list. `settings` maps names such as "train.epochs" to values, as `--set` does.
    """

    def __init__(
        self,
        name: str,
        *,
        seeds: int | str | None = None,
        choose_on: str | None = None,
        **keywords: Unpack[Keywords],
    ) -> None:
        require_keywords(keywords)
        if name in REPORTS or not re.fullmatch(r"[a-z0-9_-]{1,60}", name):
            raise InputError(
                f"a study cannot be called {name!r}. Use up to 60 lower-case letters, digits, "
                f"- and _, and none of: {', '.join(REPORTS)}."
            )
        self._name, self._source = name, f"the study {name}"
        self._variants: list[tuple[str, dict[str, object], dict[str, Axis]]] = []
        given = {**keywords, "seeds": seeds, "choose_on": choose_on}
        self._options = Options.of(given, self._source)

    def add(self, arm: str, settings: Mapping[str, object] | None = None, **axes: Axis) -> None:
        """Add a variant. Each of `axes`, such as `dropout=0.2`, becomes a column of the tables."""
        if arm.lower() not in ARMS:
            raise InputError(unknown("arm", arm, ARMS))
        for name, value in axes.items():
            if name in _TAKEN or name.endswith(("_mean", "_std")):
                raise InputError(f"{name}={value!r}: the tables use that name. Choose another.")
            if not isinstance(value, Axis) or (isinstance(value, float) and not isfinite(value)):
                raise InputError(f"{name}={value!r}: give a finite number, or a string.")
        self._variants.append((arm.lower(), dict(settings or {}), axes))

    def run(
        self,
        out: Place = "runs",
        *,
        tracking_uri: str | None = None,
        address: str | None = None,
        storage: str | None = None,
        cpus_per_trial: int = 1,
        gpus_per_trial: float | None = None,
        budget: str | float | timedelta | None = None,
    ) -> pd.DataFrame:
        """Run what is missing, rebuild the tables, and give this study's rows of `scores.csv`.

        A trial that fails raises nothing here: its row has the status `failed`.
        `budget` is a time such as "30m", or seconds.
        """
        limit = Budget(budget, time.monotonic())
        if not self._variants:
            raise InputError(f"the study {self._name} has no variant. Call add() before run().")
        if self._options.races and all(arm != BASELINE for arm, _, _ in self._variants):
            raise InputError('seeds="auto" compares arms with none. Call add("none") too.')
        placement = Placement(
            Path(out), tracking_uri, address, storage, cpus_per_trial, gpus_per_trial
        )
        design = make_design(self._options, placement.out, [arm for arm, _, _ in self._variants])
        design = design.with_cells(
            _distinct(
                cell.varied(settings, self._source, **axes)
                for arm, settings, axes in self._variants
                for cell in design.cells
                if cell.arm == arm
            )
        )
        design.warn_of_unused_options()
        with ExitStack() as stack:
            console = Console(stderr=True, markup=False, emoji=False, highlight=False)
            engine = Engine(placement, design.corpora, console, stack, limit, design.trials())
            trials = run_study(self._name, design, engine)
            asked = {(self._name, trial.entry.evaluation_key) for trial in trials}
            results = rebuild(engine.store, placement.out, REPORTS).record.results
            for text in engine.closing_messages:
                console.print(text, soft_wrap=True)
        return scores_table([r for r in results if (r.study, r.entry.evaluation_key) in asked])


def _distinct(cells: Iterable[Cell]) -> list[Cell]:
    """Merge variants that train the same model, and keep the axes on which they agree."""
    kept: dict[tuple[str, str], Cell] = {}
    for cell in cells:
        first = kept.setdefault(key := (cell.corpus.name, cell.trial(1).key), cell)
        if first is not cell:
            log.warning("%s %s: its settings change nothing for this arm.", cell.arm, cell.axes)
            agreed = {name: v for name, v in first.axes.items() if cell.axes.get(name) == v}
            kept[key] = replace(first, axes=agreed)
    return list(kept.values())
