"""Training and tagging on one thread, beside flair at the better of its precisions."""

from dataclasses import replace

from benchmarks.harness import Row, Setup, timed
from benchmarks.runners.job import Job
from benchmarks.subset import write_subset

TRAINING_RATIO, TAGGING_RATIO = 5, 8
F1_COST = 0.5


def measure(setup: Setup) -> list[Row]:
    data, epochs = setup.folder / "data", 1 if setup.quick else 3
    sizes = (480, 100, 1, 1_000) if setup.quick else (1_500, 800, 1, 5_000)
    seen = epochs * write_subset(setup.data, data, *sizes)
    precision, *_ = setup.precisions
    job = Job(str(data), str(setup.gazetteer), setup.encoder, epochs, precision, "")
    ours = timed("benchmarks.runners.with_gemnet", replace(job, out=f"{data}-gemnet")).json()
    flair = {
        precision: timed(
            "benchmarks.runners.with_flair",
            replace(job, precision=precision, out=f"{data}-flair-{precision}"),
            python=setup.flair_python,
        ).json()
        for precision in (setup.precisions if setup.flair_python else ())
    }
    figures = {"gemnet": ours, "flair": flair, "sentences_seen": seen}
    training = f"{seen / ours['seconds']:.0f} sentences/s, dev F1 {ours['dev_f1']:.1f}"
    tagging = f"{ours['queries_per_second']:.0f} queries/s"
    trains = tags = None
    if flair:
        name, peer = min(flair.items(), key=lambda item: item[1]["seconds"])
        ratio = peer["seconds"] / ours["seconds"]
        if not setup.quick:
            trains = ratio >= TRAINING_RATIO and ours["dev_f1"] >= peer["dev_f1"] - F1_COST
        training = f"{ratio:.1f} x: {training}; flair in {name} {seen / peer['seconds']:.0f}"
        whole = ours["with_embeddings"]
        training += f", dev F1 {peer['dev_f1']:.1f}. Tuning the table of pieces too, as flair does:"
        training += f" {peer['seconds'] / whole['seconds']:.1f} x, dev F1 {whole['dev_f1']:.1f}"
        name, peer = max(flair.items(), key=lambda item: item[1]["queries_per_second"])
        ratio = ours["queries_per_second"] / peer["queries_per_second"]
        tags = ratio >= TAGGING_RATIO
        tagging = f"{ratio:.1f} x: {tagging}; flair in {name} {peer['queries_per_second']:.0f}"
    else:
        training, tagging = (f"{text}; flair needs --flair-python" for text in (training, tagging))
    return [
        Row("Training the encoder + CRF", f"{TRAINING_RATIO} x flair", training, trains, figures),
        Row("Tagging queries with moe-2stage", f"{TAGGING_RATIO} x flair", tagging, tags, figures),
    ]
