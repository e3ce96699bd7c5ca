"""Running a design as one sweep."""

from gemnet.report.record import BASELINE
from gemnet.studies.control import controls_for
from gemnet.studies.design import Design
from gemnet.studies.options import AUTO
from gemnet.studies.rounds import require_baselines, run_rounds
from gemnet.sweep.engine import Engine
from gemnet.sweep.sweep import Sweep, open_sweep
from gemnet.sweep.trial import Trial

CONTROL_SLACK = 1.5
"""A safety factor on the controls' time. They may be of the slowest arm, and need new workers."""


def run_study(study: str, design: Design, engine: Engine) -> list[Trial]:
    """Run the design's trials, and then their controls if it has any. Return all those trials."""
    if design.races:
        require_baselines(design)
    trials = design.trials()
    name = f"{study} of {', '.join(dict.fromkeys(corpus.name for corpus in design.corpora))}"
    key = [study, [trial.entry.evaluation_key for trial in trials]]
    with open_sweep(engine, name, [*key, AUTO] if design.races else key) as sweep:
        with engine.budget.keeping(lambda: _seconds_for_controls(design, sweep)):
            if design.races:
                sweep.recorder.set_option("seeds", AUTO)
                trials = run_rounds(study, design, sweep, engine)
            else:
                sweep.prepare(trials)
                sweep.expect(study, trials)
                sweep.run(trials)
        if design.has_controls and (sweep.is_cut_short or not design.races):
            trials = _with_controls(study, design, trials, sweep, engine)
    return trials


def _with_controls(
    study: str, design: Design, trials: list[Trial], sweep: Sweep, engine: Engine
) -> list[Trial]:
    """Run the controls that the rounds of seeds have not listed, and return all the trials."""
    sweep.runs.writer.flush()  # The controls are chosen from what the store holds.
    listed = {(trial.entry.data, trial.control_for) for trial in trials}
    controls = controls_for(study, design, trials, engine)
    if controls := [c for c in controls if (c.entry.data, c.control_for) not in listed]:
        sweep.prepare(controls)
        sweep.expect(study, [*trials, *controls])
        sweep.run(controls, "trials of the control")
    return [*trials, *controls]


def _seconds_for_controls(design: Design, sweep: Sweep) -> float:
    """Estimate the time that a budget must keep for the controls.

    That is one trial for each finished trial of `none`, once an arm has the two seeds that a
    verdict needs. A control that is already in the rounds of seeds needs no time kept.
    """
    done = list(sweep.monitor.finished)
    controlled = {trial.contest for trial in sweep.expected if trial.control_for}
    baselines = [t for t in done if t.arm == BASELINE and t.contest not in controlled]
    seeds = {trial.spec.seed for trial in done if trial.arm != BASELINE}
    is_needed = design.has_controls and max(seeds, default=0) > 1
    return CONTROL_SLACK * sweep.seconds_for(len(baselines)) if is_needed else 0
