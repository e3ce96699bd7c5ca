"""The control: the best arm on dev, trained and scored again with no names.

An arm differs from `none` in more than the list. It has more layers, and may have another stage or
slotted queries. Its control has all of those, so what the arm gains over it is the list's.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gemnet.report.choosing import Chooser
from gemnet.report.record import Record
from gemnet.report.summary import Summary
from gemnet.studies.design import Design
from gemnet.sweep.engine import Engine
from gemnet.sweep.trial import Trial
from gemnet.tracking.results import read_profiles, read_results


def controls_for(study: str, design: Design, ran: Sequence[Trial], engine: Engine) -> list[Trial]:
    """Make the control trials of the best arm over each baseline, for each seed that it finished.

    There is no control if `none` itself is the best on dev, or if no test set could give a verdict.
    """
    asked = {(study, trial.entry.evaluation_key) for trial in ran}
    results = [
        r for r in read_results(engine.store)[0] if (r.study, r.entry.evaluation_key) in asked
    ]
    record = Record(
        engine.store, engine.placement.cache, results, read_profiles(engine.store, results)
    )
    cells = {(cell.corpus.name, cell.trial(1).entry.config_key): cell for cell in design.cells}
    controls = []
    for model in _chosen(record, design):
        cell = replace(cells[model.entry.data, model.entry.config_key], is_control=True)
        controls += [cell.trial(result.entry.seed) for result in model.finished]
    return design.named(controls)


def _chosen(record: Record, design: Design) -> Iterator[Summary]:
    """Yield the best arm on dev over each baseline, if it beats that baseline."""
    contests: dict[object, list[Summary]] = {}
    for model in record.finished:
        if (baseline := record.baseline_of(model)) and "test" in model.test_sets:
            contests.setdefault(baseline.key, [baseline]).append(model)
    for baseline, *arms in contests.values():
        chooser = Chooser.among(record, [baseline, *arms], design.choose_on)
        # After a stop at the budget, an arm with one seed may lead by luck, and gives no verdict.
        best = min([arm for arm in arms if len(arm.finished) > 1] or arms, key=chooser.rank)
        if chooser.f1(best) > chooser.f1(baseline):
            yield best
