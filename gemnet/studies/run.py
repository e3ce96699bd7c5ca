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
        sweep.runs.writer.flush()  # The controls are chosen from what the store holds.
        if design.has_controls and (controls := controls_for(study, design, trials, engine)):
            trials = [*trials, *controls]
            sweep.prepare(controls)
            sweep.expect(study, trials)
            sweep.run(controls, "trials of the control")
    return trials


def _seconds_for_controls(design: Design, sweep: Sweep) -> float:
    """Estimate the time that a budget must keep for the controls.

    That is one trial for each finished trial of `none`, once an arm has the two seeds that a
    verdict needs.
    """
    done = list(sweep.monitor.finished)
    baselines = [trial for trial in done if trial.arm == BASELINE]
    seeds = {trial.spec.seed for trial in done if trial.arm != BASELINE}
    is_needed = design.has_controls and max(seeds, default=0) > 1
    return CONTROL_SLACK * sweep.seconds_for(len(baselines)) if is_needed else 0
