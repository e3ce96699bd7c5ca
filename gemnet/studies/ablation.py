"""The paper's Table 5: encoders by arms by seeds."""

from gemnet.studies.design import Design
from gemnet.sweep.engine import Engine
from gemnet.sweep.trial import Trial

STUDY = "ablation"


def run_ablation(design: Design, engine: Engine) -> list[Trial]:
    trials = design.trials()
    name = f"ablation of {', '.join(dict.fromkeys(corpus.name for corpus in design.corpora))}"
    with engine.sweep(name, [STUDY, [trial.entry.evaluation_key for trial in trials]]) as sweep:
        sweep.prepare(trials)
        sweep.expect(STUDY, trials)
        sweep.run(trials)
    return trials
