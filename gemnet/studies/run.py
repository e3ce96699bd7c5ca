"""Running a design as one sweep."""

from gemnet.studies.design import Design
from gemnet.studies.options import AUTO
from gemnet.studies.rounds import require_baselines, run_rounds
from gemnet.sweep.engine import Engine
from gemnet.sweep.sweep import open_sweep
from gemnet.sweep.trial import Trial


def run_study(study: str, design: Design, engine: Engine) -> list[Trial]:
    if design.races:
        require_baselines(design)
    trials = design.trials()
    name = f"{study} of {', '.join(dict.fromkeys(corpus.name for corpus in design.corpora))}"
    key = [study, [trial.entry.evaluation_key for trial in trials]]
    with open_sweep(engine, name, [*key, AUTO] if design.races else key) as sweep:
        if design.races:
            sweep.recorder.set_option("seeds", AUTO)
            return run_rounds(study, design, sweep, engine)
        sweep.prepare(trials)
        sweep.expect(study, trials)
        sweep.run(trials)
    return trials
