"""The plot of every arm's gain on each test set. The page draws it in HTML, to fit any screen."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from gemnet.report.answer import Answer
from gemnet.report.answer.names import counted, gazetteer_digest, label_of, marks_of, meaning_of
from gemnet.report.comparisons import Comparison, Gain
from gemnet.report.record import BASELINE
from gemnet.report.summary import Summary, in_order

PANELS_ACROSS = 4


@dataclass(frozen=True)
class Row:
    model: Summary
    meaning: str
    """An explanation of its arm, on the first row that has that arm."""
    marks: str
    badges: list[str]
    gains: dict[str, Gain]
    """The gain on each set. A baseline's row borrows an arm's gains, for their `baseline_f1`."""

    @property
    def is_baseline(self) -> bool:
        return self.model.entry.arm == BASELINE or bool(self.model.entry.control_of)


@dataclass(frozen=True)
class GainPlot:
    rows: list[Row]
    bands: list[list[str]]
    """The rows of sets that stand side by side on a wide screen. The whole test set is first."""
    low: float
    high: float
    is_clipped: bool
    """Whether an interval runs off the scale."""
    dropped: list[str]
    """The arms that have no row, because they were dropped after one seed."""

    def place(self, gain: float) -> str:
        share = (gain - self.low) / (self.high - self.low)
        return f"{100 * min(max(share, 0), 1):.1f}%"

    @property
    def ticks(self) -> list[float]:
        """Up to five round numbers, and zero among them."""
        least = (self.high - self.low) / 5
        unit = 10 ** math.floor(math.log10(least))
        step = next(unit * times for times in (1, 2, 5, 10) if unit * times >= least)
        return [at * step for at in range(math.ceil(self.low / step), int(self.high / step) + 1)]


def gain_plot(answer: Answer) -> GainPlot | None:
    if not answer.evidence:
        return None
    main = answer.evidence.test_set
    sets = [main, *(name for name in answer.evidence.leading.gains if name not in (main, "dev"))]
    across = math.ceil(len(sets) / math.ceil(len(sets) / PANELS_ACROSS))
    evidence = answer.evidence
    rows = list(_rows(answer, [evidence.leading, *evidence.comparisons, *answer.comparisons]))
    shown = [row.gains[name].interval for row in rows for name in sets if name in row.gains]
    # One erratic arm's interval would flatten all the others, so it may run off the scale.
    core = [0, evidence.gain.interval.low, evidence.gain.interval.high, *(i.gain for i in shown)]
    room = (max(core) - min(core)) / 4
    low = max(min(core) - room, min(0, *(one.low for one in shown)))
    high = min(max(core) + room, max(0, *(one.high for one in shown)))
    margin = max(0.04 * (high - low), 0.1)
    bands = [sets[first : first + across] for first in range(0, len(sets), across)]
    low, high = low - margin, high + margin
    is_clipped, ranked = any(i.low < low or i.high > high for i in shown), answer.choice.ranked
    dropped = [label_of(model, ranked) for model in ranked if model.is_dropped_early]
    return GainPlot(rows, bands, low, high, is_clipped, dropped)


def _rows(answer: Answer, comparisons: list[Comparison]) -> Iterator[Row]:
    """Yield each baseline, then the first comparison of each of its arms and the chosen model."""
    first: dict[object, Comparison] = {}
    for comparison in comparisons:
        entry = comparison.model.entry
        first.setdefault((entry.encoder, entry.arm, gazetteer_digest(comparison.model)), comparison)
    kept = {comparison.model.key: comparison for comparison in first.values()}
    for comparison in comparisons:
        if comparison.model.key == answer.chosen.key:
            kept.setdefault(comparison.model.key, comparison)
    groups: dict[object, list[tuple[Summary, dict[str, Gain]]]] = {}
    for model in in_order(c.model for c in kept.values()):
        baseline = kept[model.key].baseline
        start = next(c.gains for c in comparisons if c.baseline.key == baseline.key)
        groups.setdefault(baseline.key, [(baseline, start)]).append((model, kept[model.key].gains))
    explained, usual_seeds = set(), comparisons[0].seeds
    for model, gains in chain.from_iterable(groups.values()):
        arm = model.entry.arm
        meaning = "" if arm in explained else meaning_of(model)
        explained.add(arm)
        marks = [marks_of(model, answer.choice.ranked)]
        if model.key in kept and (seeds := kept[model.key].seeds) != usual_seeds:
            marks.append(("dropped after " if model.is_dropped else "") + counted(seeds, "seed"))
        yield Row(model, meaning, "; ".join(filter(None, marks)), _badges(answer, model), gains)


def _badges(answer: Answer, model: Summary) -> list[str]:
    earned = {
        "chosen": model.key == answer.chosen.key,
        "tied": any(tie.model.key == model.key for tie in answer.ties),
        "cheapest": answer.cheaper is not None and model.key == answer.cheaper.model.key,
    }
    return [badge for badge, is_earned in earned.items() if is_earned]
