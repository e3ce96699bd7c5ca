"""flair fine-tunes the encoder under a CRF, then tags the queries."""

import json
import time

import flair
import torch
from flair.data import Sentence
from flair.datasets import ColumnCorpus
from flair.embeddings import TransformerWordEmbeddings
from flair.models import SequenceTagger
from flair.trainers import ModelTrainer

from benchmarks.runners.job import BATCH_SIZE, ENCODER_LR, HEAD_LR, WARMUP, Job

TAGGING_BATCH_SIZES = (32, 256)


def main(job: Job) -> None:
    torch.set_num_threads(1)
    flair.set_seed(1)
    is_bf16 = job.precision == "bf16"
    corpus = ColumnCorpus(
        job.data,
        {0: "text", 1: "ner"},
        train_file="train.txt",
        dev_file="dev.txt",
        autofind_splits=False,
        sample_missing_splits=False,
        comment_symbol=None,
    )
    tagger = SequenceTagger(
        TransformerWordEmbeddings(job.encoder, layers="-1", fine_tune=True, use_context=False),
        corpus.make_label_dictionary("ner", add_unk=False),
        "ner",
        use_rnn=False,
        use_crf=True,
        reproject_embeddings=False,
        tag_format="BIO",
    )
    # flair draws them with a spread of 1, which a short run cannot undo. Forbidden ones stay.
    transitions = tagger.crf.transitions.data
    transitions[transitions > -100] *= 0.05
    started = time.perf_counter()
    ModelTrainer(tagger, corpus).fine_tune(
        job.out,
        learning_rate=ENCODER_LR,
        decoder_learning_rate=HEAD_LR,
        warmup_fraction=WARMUP,
        mini_batch_size=BATCH_SIZE,
        eval_batch_size=BATCH_SIZE,
        max_epochs=job.epochs,
        use_amp=is_bf16,
        save_final_model=False,
        plugins=[recorder := _DevScores()],
    )
    seconds = time.perf_counter() - started

    queries, rates = job.queries(), []
    for batch_size in TAGGING_BATCH_SIZES:
        started = time.perf_counter()
        sentences = [Sentence(words) for words in queries]
        with torch.autocast(flair.device.type, torch.bfloat16, enabled=is_bf16):
            tagger.eval().predict(sentences, mini_batch_size=batch_size)
        rates.append(len(queries) / (time.perf_counter() - started))
    figures = {"seconds": seconds, "dev_f1": max(recorder.scores), "queries_per_second": max(rates)}
    print(json.dumps(figures | {"version": flair.__version__}))


class _DevScores(flair.trainers.plugins.TrainerPlugin):
    def __init__(self) -> None:
        super().__init__()
        self.scores: list[float] = []

    @flair.trainers.plugins.TrainerPlugin.hook
    def after_evaluation(self, validation_scores: tuple[float, ...], **_: object) -> None:
        self.scores.append(100 * validation_scores[0])


if __name__ == "__main__":
    main(Job.given())
