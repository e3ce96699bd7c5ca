"""Planning and running a search and its confirmation."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, compress
from operator import attrgetter
from pathlib import Path
from statistics import fmean
from typing import Any

from gemnet.config.arms import ARMS, STUDY_ARMS
from gemnet.config.layers import Assignment
from gemnet.config.space import SPACES, Space, Value, read_space, space_for
from gemnet.core.errors import InputError
from gemnet.core.formatting import roughly
from gemnet.core.keys import digest
from gemnet.data.corpus import Corpus
from gemnet.report.record import CONFIRMATION
from gemnet.report.study import PageSection, StudyReport
from gemnet.studies.cell import Cell
from gemnet.studies.design import Design, check_size, make_design
from gemnet.studies.options import Options
from gemnet.studies.search.figures import write_searches
from gemnet.studies.search.tables import print_searches, search_doubts, search_tables
from gemnet.sweep.engine import Engine
from gemnet.sweep.search import Searcher
from gemnet.sweep.sweep import Pruner, Sweep, open_sweep
from gemnet.sweep.trial import Trial
from gemnet.tracking.results import read_searches
from gemnet.tracking.search import Attempt, Candidate, Search
from gemnet.training.outcome import best_of

log = logging.getLogger(__name__)

SEARCH = "search"
SEARCH_SEED = 1
RESTART_SECONDS, CONFIRMATION_SLACK = 20, 1.5
"""Time allowed for a confirmation after a budget's stop: workers restart, and also score test."""

_TASK = ("data", "gazetteer", "coverage")


@dataclass(frozen=True)
class SearchedCell:
    """A cell, and the ranges of its settings to search."""

    cell: Cell
    space: Space

    @cached_property
    def key(self) -> str:
        ranges = {n: v if isinstance(v, list) else v.model_dump() for n, v in self.space.items()}
        return digest(self.cell.trial(SEARCH_SEED).key, ranges)

    def __str__(self) -> str:
        return f"{self.cell.encoder.name} {self.cell.arm}"

    def cell_with(self, values: dict[str, Value]) -> Cell:
        assignments = [Assignment.of(name, value, "the search") for name, value in values.items()]
        return self.cell.with_settings(assignments)

    def dev_only(self, values: dict[str, Value]) -> Trial:
        """Make a trial with these values and no test data, which must not steer a search."""
        cell = replace(self.cell_with(values), corpus=self._without_test, cross_validation=None)
        return cell.trial(SEARCH_SEED)

    @cached_property
    def _without_test(self) -> Corpus:
        return self.cell.corpus.tested_on(None)


@dataclass(frozen=True)
class SearchPlan:
    """The cells to search, the trials for each, and how the best are confirmed."""

    targets: list[SearchedCell]
    budget: int
    top: int
    seeds: range
    fixed: Sequence[Cell] = ()
    """The cells that start from another arm, and have no setting of their own to search."""

    @property
    def effort(self) -> tuple[int, int, int]:
        """The trials, seeds and finalists. A smaller effort never replaces a larger's results."""
        return self.budget, len(self.seeds), self.top


def plan_search(design: Design, space_name: str, budget: int, top: int) -> SearchPlan:
    """Plan a search for each of the design's cells. `space_name` is a bundled space or a file."""
    space_file = SPACES.get(space_name.lower(), Path(space_name))
    check_size(len(design.cells) * (budget + (min(top, budget) + 1) * len(design.seeds)))
    items, targets, fixed = read_space(space_file), [], []
    for cell in design.cells:
        space = space_for(items, cell.settings, cell.encoder.kind, cell.arm)
        if cell.vectors:
            space.pop("words.dim", None)  # The file sets it.
        if not cell.reads_context:
            space = {name: space[name] for name in space if not name.startswith("context.")}
        if cell.start:  # Any other setting would need another training to start from.
            own = set(ARMS[cell.arm].sections) - set(ARMS[cell.start.arm].sections)
            space = {name: space[name] for name in space if name.partition(".")[0] in own}
        if cell.start and not space and len(design.cells) > 1:
            fixed.append(cell)
            continue
        if not space:
            raise InputError(
                f"{space_file}: leaves nothing to search for {cell.encoder.name} {cell.arm}. "
                "Give a range for a setting that this arm uses and that --set does not fix."
            )
        targets.append(SearchedCell(cell, space))
    if space_file == SPACES["paper"] and design.cells[0].settings.preset != "paper":
        log.warning(
            "These are the paper's ranges. Their learning rates suit 50 epochs, and are below "
            "the quick preset's. --space quick searches around that preset instead."
        )
    return SearchPlan(targets, budget, top, design.seeds, fixed)


def run_search(plan: SearchPlan, engine: Engine) -> tuple[list[Cell], list[Trial]]:
    """Search and confirm. Return each cell with its best settings on dev, and all attempts."""
    targets = {target.key: target for target in plan.targets}
    stored = {search.key: search for search in read_searches(engine.store, current_only=False)}
    searchers = {
        key: _open(targets[key], plan, engine.placement.out, stored.get(key)) for key in targets
    }
    data = ", ".join(dict.fromkeys(target.cell.corpus.name for target in plan.targets))

    with open_sweep(engine, f"search on {data}", [SEARCH, list(targets)]) as sweep:
        sweep.prepare(starts := [target.cell.trial(SEARCH_SEED) for target in plan.targets])
        able = {target.key for target in compress(plan.targets, sweep.run_parents(starts))}
        searchers = {key: searcher for key, searcher in searchers.items() if key in able}
        missing = sum(searcher.missing for searcher in searchers.values())
        given = (targets[key].cell.trial(seed) for key in searchers for seed in plan.seeds)
        each = 1 + max(len(trial.folds) for trial in starts)
        unrun = sum(not sweep.runs.is_done(trial) for trial in given)

        def to_confirm() -> float:
            """Estimate the confirmation's time. A finalist's first seed is done by the search."""
            found = sum(any(_best_numbers(s.counted, 1)) for s in searchers.values())
            trials = unrun + found * plan.top * (len(plan.seeds) - 1)
            restart = RESTART_SECONDS if found or unrun else 0
            return restart + CONFIRMATION_SLACK * sweep.seconds_for(trials * each)

        with engine.budget.keeping(to_confirm):
            sweep.run_chosen(_in_turns(list(searchers.values()), sweep), missing)
            left = sum(searcher.missing for searcher in searchers.values())
            if is_partial := bool(left) and engine.budget.is_spent:
                sweep.is_cut_short = True
                engine.closing_messages.append(_cut_short(left, sweep.seconds_for(left)))

    finalists = {
        key: _finalists(targets[key], searcher, _best_numbers(searcher.counted, plan.top), plan)
        for key, searcher in searchers.items()
    }
    trials = [trial for cell in finalists.values() for _, seeds in cell for trial in seeds]
    outgoing = [
        trial
        for key in searchers
        for trial in _earlier_confirmation(targets[key], searchers[key], plan)
    ]
    with open_sweep(
        engine, f"confirmation on {data}", [CONFIRMATION, list(targets), plan.effort]
    ) as sweep:
        sweep.expect(CONFIRMATION, [*outgoing, *trials])
        sweep.run(trials)
        if not sweep.is_cut_short:
            sweep.expect(CONFIRMATION, trials)
        ranked = {key: _ranked(finalists[key], sweep) for key in searchers}
        for key, searcher in searchers.items():
            if sweep.is_cut_short:
                break  # A part of a confirmation must not replace a whole one.
            effort = plan.budget - (searcher.missing if is_partial else 0), *plan.effort[1:]
            if effort >= searcher.search.effort:
                searcher.save(sweep, candidates=ranked[key], effort=effort)
            else:
                log.info(
                    "%s: the tables and best.yaml still show an earlier, larger search, with %d "
                    "trials, %d seed(s) and --top %d.",
                    *(targets[key], *searcher.search.effort),
                )

    def best(target: SearchedCell) -> Cell:
        winner = next(iter(ranked.get(target.key, ())), None)
        return target.cell_with(winner.values) if winner and winner.number else target.cell

    attempts = [trial for searcher in searchers.values() for trial in searcher.trials]
    return [*map(best, plan.targets), *plan.fixed], attempts


def _cut_short(left: int, seconds: float) -> str:
    more = f", which would take up to {roughly(seconds)} more" if seconds else ""
    return f"To keep time for its confirmation, the search left out {left} trial(s){more}."


def _open(target: SearchedCell, plan: SearchPlan, out: Path, in_mlflow: Search | None) -> Searcher:
    """Open a search from its furthest stored state, in the cache or in MLflow, or start it."""
    path = out / "cache" / "searches" / f"{target.key}.json"
    start, preset = target.dev_only({}).entry, target.cell.settings.preset
    known = [
        Search(key=target.key, start=start, preset=preset, space=target.space),
        *filter(None, [Search.read_cached(path), in_mlflow]),
    ]
    search = max(known, key=lambda search: search.progress).model_copy(update={"start": start})
    return Searcher(search, plan.budget, path, target.dev_only)


def _in_turns(searchers: Sequence[Searcher], sweep: Sweep) -> Iterator[tuple[Trial, Pruner]]:
    """Yield one trial from each search in turn, so that each learns from more of its own."""

    def expect() -> None:
        sweep.expect(SEARCH, chain.from_iterable(searcher.trials for searcher in searchers))

    expect()
    waiting = [(searcher.draw(sweep), searcher) for searcher in searchers]
    while waiting:
        trials, searcher = waiting.pop(0)
        if trial := next(trials, None):
            waiting.append((trials, searcher))
            expect()
            yield trial, searcher


def _best_numbers(attempts: Sequence[Attempt], top: int) -> list[int | None]:
    """Return the `top` attempts' numbers, after None for the starting config, which wins a tie."""
    finished = [(n, a) for n, a in enumerate(attempts, start=1) if a.state == "finished"]
    finished.sort(key=lambda pair: -pair[1].curve[-1])
    return [None, *(number for number, _ in finished[:top])]


def _earlier_confirmation(
    target: SearchedCell, searcher: Searcher, plan: SearchPlan
) -> list[Trial]:
    """Return the confirmation trials of an earlier search that a budget cut short.

    They stay in the tables until the new confirmation has finished.
    """
    (attempts, *rest), candidates = searcher.search.effort, searcher.search.candidates
    if attempts >= plan.budget or tuple(rest) != plan.effort[1:]:
        return []
    finalists = _finalists(target, searcher, [candidate.number for candidate in candidates], plan)
    return [trial for _, trials in finalists for trial in trials]


def _finalists(
    target: SearchedCell, searcher: Searcher, numbers: Sequence[int | None], plan: SearchPlan
) -> list[tuple[Candidate, list[Trial]]]:
    """Return a candidate for each numbered attempt, with its trial for each seed."""
    finalists = []
    for number in numbers:
        cell = target.cell_with(searcher.search.attempts[number - 1].values if number else {})
        note = f"search {number}" if number else ""
        trials = [replace(cell.trial(seed), note=note) for seed in plan.seeds]
        config = cell.settings.with_all_sections(cell.encoder.kind, cell.arm)
        candidate = Candidate(
            number=number,
            evaluation_keys=[trial.entry.evaluation_key for trial in trials],
            values={name: attrgetter(name)(config) for name in target.space},
            config=_config_file(cell),
        )
        finalists.append((candidate, trials))
    return finalists


def _ranked(finalists: list[tuple[Candidate, list[Trial]]], sweep: Sweep) -> tuple[Candidate, ...]:
    """Rank by mean dev F1. A config with a failed seed has no comparable mean, and is left out."""
    runs = sweep.runs
    scored = [
        (fmean(best_of(runs.epochs_of(trial)).dev_f1 for trial in trials), candidate)
        for candidate, trials in finalists
        if all(map(runs.is_done, trials))
    ]
    return tuple(candidate for _, candidate in sorted(scored, key=lambda pair: -pair[0]))


def _config_file(cell: Cell) -> dict[str, Any]:
    """Return the content of `best.yaml`.

    It omits `train.fraction`, because users search on a part of train and then train on all of it.
    """
    task: dict[str, Any] = {}
    when: dict[str, Any] = {}
    for condition, trained in [
        (cell.encoder.kind, cell),
        *((parent.settings.roles[-1], parent) for parent in cell.added_parents.values()),
    ]:
        sections = trained.settings.overridden(trained.encoder.kind, trained.arm)
        sections.get("train", {}).pop("fraction", None)
        sections = {name: values for name, values in sections.items() if values}
        shared = {name: sections.pop(name) for name in _TASK if name in sections}
        task |= shared if trained is cell else {}
        when |= {condition: sections} if sections else {}
    return task | ({"when": when} if when else {})


def design_search(options: Options, out: Path) -> Design:
    """Make the cells that a search starts from."""
    if options.vary:
        raise InputError(
            "a search takes no --vary. List the values as choices in --space, or search at each "
            "of them with 'gemnet sweep ablation --tune N --vary ...'."
        )
    return make_design(options, out, options.default_arms(*STUDY_ARMS["search"]))


_SECTION = PageSection(
    "Hyperparameter search",
    "First each setting's range, its starting and best values, its fANOVA importance, and whether "
    "the best is at an edge of the range. Then the best configs on dev, trained with more seeds.",
    figures="search",
    tables={"search": None, "search_confirmed": None, "search_trials": "Every trial"},
    caveats=search_doubts,
)

REPORT = StudyReport(
    tables=search_tables,
    show=print_searches,
    files=write_searches,
    sections=[_SECTION],
    competes=False,
    shows_gains=False,
)
