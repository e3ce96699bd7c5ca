"""gemnet fine-tunes the encoder under a CRF. Then its `moe-2stage` arm tags the queries."""

import json
import tempfile
import time
from pathlib import Path

import torch
from rich.console import Console

from benchmarks.runners.job import Job
from gemnet import Tagger
from gemnet.model.hardware import Hardware
from gemnet.model.pretrained import pretrained
from gemnet.studies.design import Design, make_design
from gemnet.studies.options import Options
from gemnet.studies.shipping.train import train_model
from gemnet.sweep.progress import Display
from gemnet.training.outcome import CHECKPOINT
from gemnet.training.prepare import Preparer
from gemnet.training.trial import train
from gemnet.training.weights import new_network


def design_of(job: Job, arm: str, *settings: str) -> tuple[Design, Path]:
    out = Path(tempfile.mkdtemp(dir=job.out))
    request = Options(
        data=[Path(job.data)],
        gazetteers=[Path(job.gazetteer)],
        encoders=[job.encoder],
        seeds=1,
        assignments=[*job.settings, *settings],
    )
    return make_design(request, out, [arm]), out


def trained(job: Job, *settings: str) -> dict[str, float]:
    """The time covers word pieces, loading the encoder, training, dev scores and checkpoints."""
    design, out = design_of(job, "none", *settings)
    (cell,) = design.cells
    preparer = Preparer(out, [cell.corpus])
    pretrained(cell.encoder, preparer.shared)

    started = time.perf_counter()
    trial = preparer.prepare(cell.trial(1).spec)
    hardware = Hardware.detect(trial.config.train.precision)
    network = new_network(trial, hardware)
    training = train(network, trial, hardware, out / CHECKPOINT, lambda _: None)
    return {"seconds": time.perf_counter() - started, "dev_f1": training.best.dev_f1}


def tagging_rate(job: Job) -> float:
    """From lists of words to entities, with word pieces and matches made on the way."""
    design, out = design_of(job, "moe-2stage", "train.epochs=1", "train.fraction=0.2")
    train_model(design, out, out / "model", None, Display(Console(quiet=True)))
    tagger, queries = Tagger.load(out / "model"), job.queries()
    started = time.perf_counter()
    return len(tagger.tag_many(queries)) / (time.perf_counter() - started)


def main(job: Job) -> None:
    torch.set_num_threads(1)
    Path(job.out).mkdir()
    figures = trained(job)
    whole = trained(job, "transformer.train_embeddings=true")
    print(json.dumps(figures | {"with_embeddings": whole, "queries_per_second": tagging_rate(job)}))


if __name__ == "__main__":
    main(Job.given())
