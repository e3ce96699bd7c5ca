"""`--seeds auto`: adding seeds round by round, until the dev scores settle the answer."""

from collections.abc import Container, Iterator
from dataclasses import replace
from itertools import count, takewhile

import numpy as np

from gemnet.config.arms import ARMS, CONTROL
from gemnet.core.errors import InputError
from gemnet.data.clusters import cluster_names, numbered
from gemnet.evaluation.racing import MARGIN, SEED_CAP, Standing, next_round, standing_of
from gemnet.evaluation.significance import grouped
from gemnet.evaluation.traffic import LIKE
from gemnet.report.record import BASELINE, Record
from gemnet.studies.cell import Cell
from gemnet.studies.design import Design
from gemnet.sweep.engine import Engine
from gemnet.sweep.sweep import Sweep
from gemnet.sweep.trial import Trial
from gemnet.tracking.manifest import Entry
from gemnet.tracking.results import read_results

ENDINGS = {
    "settled": "is settled there.",
    "stays open": "is open there, but another seed would hardly narrow its interval.",
    "needs seeds": f"is still open there, at the limit of {SEED_CAP} seeds.",
}


def run_rounds(study: str, design: Design, sweep: Sweep, engine: Engine) -> list[Trial]:
    """Run rounds until every race is settled, starting from the seeds that are done already.

    A round that was interrupted is finished first, so the time of a stop changes no decision.
    """
    begun = sweep.recorder.expected()
    races = [_Race(cells, begun, design, sweep, engine) for cells in _contests(design)]
    while True:
        trials = design.named([trial for race in races for trial in race.trials()])
        sweep.prepare(trials)
        sweep.expect(study, trials)
        sweep.run([trial for trial in trials if not sweep.has_failed(trial)])
        if sweep.is_cut_short:
            engine.closing_messages.append("That would finish this round. More may follow.")
            return trials
        record = Record(engine.store, engine.placement.cache, read_results(engine.store)[0], {})
        if not [race for race in races if race.allot_next_round(record)]:
            break
    trials = design.named([trial for race in races for trial in race.trials()])
    sweep.expect(study, trials)
    engine.closing_messages += [race.conclusion for race in races]
    return trials


def require_baselines(design: Design) -> None:
    """Raise unless every contest has `none` and a rival for it."""
    for first, *rivals in _contests(design):
        if first.arm != BASELINE or all(cell.arm == BASELINE for cell in rivals):
            raise InputError(
                "--seeds auto settles a gain over none on the same sentences, but "
                f"{first.arm} has no such pair at train.fraction={first.config.train.fraction:g}. "
                "Give none and another arm the same fractions, or give a number of seeds."
            )


def _contests(design: Design) -> Iterator[list[Cell]]:
    """Group the cells that share a baseline, each group with that baseline first.

    They share a `Trial.contest`, and the value of each varied setting that `none` also uses.
    """
    contests: dict[object, list[Cell]] = {}
    keys = {c.trial(1).contest: [*c.point] for c in design.cells if c.arm == BASELINE}
    for cell in design.cells:
        contest = cell.trial(1).contest
        values = [cell.point.get(key) for key in keys.get(contest, ())]
        contests.setdefault((contest, *values), []).append(cell)
    return (sorted(cells, key=lambda cell: cell.arm != BASELINE) for cells in contests.values())


class _Race:
    """The cells that compete over one baseline, and how many seeds each has been given.

    An arm's cell goes by the key of its first trial. The other two are BASELINE and CONTROL.
    """

    def __init__(
        self, cells: list[Cell], begun: list[Entry], design: Design, sweep: Sweep, engine: Engine
    ) -> None:
        self._sweep, self._engine = sweep, engine
        self._cells = {BASELINE: cells[0]} | {cell.trial(1).key: cell for cell in cells[1:]}
        self._corpus, self._dev_set = cells[0].scored, design.dev_set_of(cells[0].scored)
        self._has_controls = design.has_controls and bool(self._corpus.test.sentences)
        rivals = (cell for cell in design.cells if cell.arm != BASELINE)
        self._comparisons = sum(cell.corpus.name == self._corpus.name for cell in rivals)
        keys = {entry.trial_key for entry in begun}
        self._seeds = {
            name: max(len(design.seeds_of(cell)), self._done(cell, keys))
            for name, cell in self._cells.items()
        }
        self._controlled = ""
        """The arm that CONTROL is the control of."""
        controlled = {(entry.data, entry.control_for) for entry in begun}
        for name, cell in [*self._cells.items()]:
            if (self._corpus.name, cell.trial(1).entry.config_key) in controlled:
                self._use_control_of(name, keys)
        self._clusters = numbered(cluster_names(self._corpus.dev.sentences, self._corpus.groups))
        self._dropped = {entry.trial_key for entry in begun if entry.dropped}
        self._counts: dict[str, np.ndarray] = {}
        self.conclusion = ""

    def trials(self) -> list[Trial]:
        return [
            replace(cell.trial(seed), dropped=name in self._dropped)
            for name, cell in self._cells.items()
            for seed in range(1, self._seeds[name] + 1)
        ]

    def allot_next_round(self, record: Record) -> bool:
        """Allot the next round's seeds, and say if there is one. A model that failed gets none."""
        whole = [n for n, cell in self._cells.items() if self._done(cell) >= self._seeds[n]]
        arms = {name: self._counts_of(name, record) for name in whole}
        control = arms.pop(CONTROL, np.empty(0))
        controls = {self._controlled: control} if len(control) else {}
        if BASELINE not in arms or len(arms) < 2:
            self.conclusion = f"{self._title}: no more seeds, as none or all its rivals failed."
            return False
        has_controls = self._has_controls and (CONTROL in whole or CONTROL not in self._cells)
        standing = standing_of(
            arms.pop(BASELINE), arms, self._comparisons, controls if has_controls else None
        )
        if has_controls and self._controlled != standing.leader:
            self._use_control_of(standing.leader)
            if self._seeds[CONTROL]:  # An earlier sweep trained it. List its runs, and judge again.
                return True
        kept = [name for name in arms if self._is_kept(self._cells[name])]
        self._seeds |= (more := next_round(standing, self._seeds, kept))
        self._dropped = set(standing.behind).difference(kept)
        self.conclusion = self._explained(standing)
        return bool(more)

    def _use_control_of(self, arm: str, begun: Container[str] = ()) -> None:
        """Put this arm's control in the race, in place of an earlier leader's."""
        self._controlled, self._cells[CONTROL] = arm, replace(self._cells[arm], is_control=True)
        self._seeds[CONTROL] = self._done(self._cells[CONTROL], begun)

    def _done(self, cell: Cell, begun: Container[str] = ()) -> int:
        """Count the cell's seeds from 1, for as long as each is finished or its key is `begun`."""
        is_done, trials = self._sweep.runs.is_done, map(cell.trial, count(1))
        return len([*takewhile(lambda trial: trial.key in begun or is_done(trial), trials)])

    def _is_kept(self, cell: Cell) -> bool:
        """Say whether it is an arm for a query log unlike dev, which is never dropped."""
        if not ARMS[cell.arm].is_for_log:
            return False
        separation = cell.dataset.separation(self._engine.placement.cache)
        return separation.get(self._dev_set or "dev", LIKE) >= LIKE

    def _counts_of(self, name: str, record: Record) -> np.ndarray:
        seeds = range(1, self._seeds[name] + 1)
        keys = [self._cells[name].trial(seed).entry.evaluation_key for seed in seeds]
        results = {result.entry.evaluation_key: result for result in record.results}
        for new in (key for key in keys if key not in self._counts):
            predictions, sets = next(record.predictions(results[new], None))
            chosen = self._corpus.dev.sets[self._dev_set] if self._dev_set else sets["dev"]
            self._counts[new] = grouped(predictions.counts()[chosen], self._clusters[chosen])
        return np.array([self._counts[key] for key in keys])

    @property
    def _title(self) -> str:
        return f"{self._corpus.name}, {self._cells[BASELINE].trial(1).entry.short_encoder}"

    def _explained(self, standing: Standing) -> str:
        leader, *rivals = (
            self._cells[name].trial(1).entry.model_name
            for name in (standing.leader, *standing.rivals)
        )
        rest = f"{', '.join(rivals)} may still" if rivals else "No other arm is likely to"
        baseline = "its control" if standing.baseline == CONTROL else BASELINE
        return (
            f"{self._title}: after {self._seeds[standing.leader]} seeds, {leader} is the best "
            f"gazetteer arm on {self._dev_set or 'dev'}. {rest} pass it by {MARGIN} or more. "
            f"Its gain over {baseline} {ENDINGS[standing.verdict]}"
        )
