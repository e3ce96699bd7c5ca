"""flair fine-tunes an encoder under a linear layer, then tags dev and test: FOLDER ENCODER SEED"""

import json
import sys
from pathlib import Path

import flair
import torch
from flair.datasets import ColumnCorpus
from flair.embeddings import TransformerWordEmbeddings
from flair.models import SequenceTagger
from flair.trainers import ModelTrainer

from benchmarks.runners.job import BATCH_SIZE, ENCODER_LR, HEAD_LR, WARMUP

EPOCHS = 2
"""As in MiniLM's ablation."""


def main(folder: Path, encoder: str, seed: int) -> None:
    torch.set_num_threads(1)
    flair.set_seed(seed)
    corpus = ColumnCorpus(folder, {0: "text", 1: "ner"}, comment_symbol=None)
    texts = [*corpus.dev, *corpus.test]
    tagger = SequenceTagger(
        TransformerWordEmbeddings(encoder, layers="-1", fine_tune=True, use_context=False),
        corpus.make_label_dictionary("ner", add_unk=False),
        "ner",
        use_rnn=False,
        use_crf=False,
        reproject_embeddings=False,
        tag_format="BIO",
    )
    ModelTrainer(tagger, flair.data.Corpus(corpus.train, sample_missing_splits=False)).fine_tune(
        folder / "model",
        learning_rate=ENCODER_LR,
        decoder_learning_rate=HEAD_LR,
        warmup_fraction=WARMUP,
        mini_batch_size=BATCH_SIZE,
        max_epochs=EPOCHS,
        save_final_model=False,
    )
    tagger.eval().predict(texts, mini_batch_size=BATCH_SIZE, label_name="found")
    found = [
        [(s[0].idx - 1, s[-1].idx, s.get_label("found").value) for s in text.get_spans("found")]
        for text in texts
    ]
    (folder / "entities.json").write_text(json.dumps(found))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
