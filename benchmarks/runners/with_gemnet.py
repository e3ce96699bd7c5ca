"""gemnet fine-tunes the encoder under a CRF. Then its `moe-2stage` arm tags the queries."""

import json
import tempfile
import time
from functools import partial
from pathlib import Path

import torch

from benchmarks.runners.job import Job
from gemnet.data.packed import Packed
from gemnet.data.sentence import Sentence, normalise, tag_set
from gemnet.gazetteer.entries import read_gazetteer
from gemnet.gazetteer.matcher import Matcher
from gemnet.model.network import Network
from gemnet.studies.design import Request, make_design
from gemnet.training.checkpoint import Checkpoint
from gemnet.training.examples import Examples, PackedBits, Text
from gemnet.training.hardware import Hardware
from gemnet.training.inference import predict
from gemnet.training.outcome import CHECKPOINT, best_of
from gemnet.training.pieces import PieceColumn
from gemnet.training.prepare import Preparer
from gemnet.training.pretrained import Pretrained
from gemnet.training.stages import new_network, train


def trained(job: Job, arm: str, *settings: str) -> tuple[Network, Pretrained, dict[str, float]]:
    """The time covers word pieces, loading the encoder, training, dev scores and checkpoints."""
    out = Path(tempfile.mkdtemp(dir=job.out))
    request = Request(
        data=[Path(job.data)],
        gazetteers=[Path(job.gazetteer)],
        encoders=[job.encoder],
        assignments=[*job.settings, *settings],
    )
    (cell,) = make_design(request, out, [arm]).cells
    preparer = Preparer(out, [cell.corpus])
    pretrained = preparer.pretrained(cell.encoder)

    started = time.perf_counter()
    trial = preparer.prepare(cell.trial(1).spec)
    hardware = Hardware.detect(trial.config.train.precision)
    network = new_network(trial, hardware)
    checkpoint = Checkpoint(out / CHECKPOINT, network, lambda _: None)
    train(network, trial, hardware, checkpoint, out, lambda _: None)
    seconds, best = time.perf_counter() - started, best_of(checkpoint.position.epochs)
    return network, pretrained, {"seconds": seconds, "dev_f1": best.dev_f1}


def tagging_rate(job: Job) -> float:
    """From lists of words to entities, with word pieces and matches made on the way."""
    network, pretrained, _ = trained(job, "moe-2stage", "train.epochs=1", "train.fraction=0.2")
    matcher = Matcher(read_gazetteer([Path(job.gazetteer)]), lowercase=True)
    hardware, queries = Hardware.detect("auto"), job.queries()
    with tempfile.TemporaryDirectory() as name:
        folder, started = Path(name), time.perf_counter()
        text = Packed.of(Sentence(tuple(words), ()) for words in queries)
        text.save(folder)
        forms = text.forms(partial(normalise, lowercase=True))
        PieceColumn.write(folder, forms, pretrained.tokenizer, pretrained.max_pieces)
        matrices = (matcher.matrices(some, "longest") for some in text.word_blocks())
        PackedBits.write(folder, matrices, len(tag_set(matcher.types)))
        pieces, matches = PieceColumn(folder), PackedBits(folder)
        examples = Examples(Text(folder), {"pieces": pieces, "matches": matches})
        tagged = predict(network, examples, hardware)
        return len(tagged) / (time.perf_counter() - started)


def main(job: Job) -> None:
    torch.set_num_threads(1)
    Path(job.out).mkdir()
    _, _, figures = trained(job, "none")
    _, _, whole = trained(job, "none", "transformer.train_embeddings=true")
    print(json.dumps(figures | {"with_embeddings": whole, "queries_per_second": tagging_rate(job)}))


if __name__ == "__main__":
    main(Job.given())
