"""Running a design as one sweep."""

from gemnet.report.record import BASELINE
from gemnet.studies.control import controls_for
from gemnet.studies.design import Design
from gemnet.studies.options import AUTO
from gemnet.studies.rounds import require_baselines, run_rounds
from gemnet.sweep.engine import Engine
from gemnet.sweep.sweep import Sweep, open_sweep
from gemnet.sweep.trial import Trial

CONTROL_SLACK = 2
"""A control may be of the slowest arm, and its workers start anew."""


def run_study(study: str, design: Design, engine: Engine) -> list[Trial]:
    """Run the design's trials, and then their controls if it asks for those. Returns them all."""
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
        if design.has_controls and (controls := controls_for(study, design, trials, engine)):
            trials = [*trials, *controls]
            sweep.prepare(controls)
            sweep.expect(study, trials)
            sweep.run(controls, "trials of the control")
    return trials


def _seconds_for_controls(design: Design, sweep: Sweep) -> float:
    """A budget keeps time for as many trials of the control as `none` has finished."""
    count = sum(job.state == "finished" and job.trial.arm == BASELINE for job in sweep.jobs)
    return CONTROL_SLACK * sweep.seconds_for(count) if design.has_controls else 0
