"""The calibration error of a model's confidence, and what thresholds give. Arguments: MODEL FILE"""

import sys
from pathlib import Path

import numpy as np
import torch

from gemnet import Tagger
from gemnet.data.formats import read_packed
from gemnet.tagger.saved import open_model

BINS = 10


def expected_error(confidences: np.ndarray, are_right: np.ndarray) -> float:
    """Average the gap between confidence and precision over bins of equal width, by their sizes."""
    bins = np.minimum(confidences * BINS, BINS - 1).astype(int)
    return np.abs(np.bincount(bins, confidences - are_right)).sum() / len(bins)


def main(folder: str, file: str) -> None:
    torch.set_num_threads(1)
    gold, saved = list(read_packed(Path(file))), open_model(Path(folder))
    models = {"Decoder": saved.model_copy(update={"calibration": None}), "Calibrated": saved}
    for title, model in models.items():
        tagged = Tagger(Path(folder), model, None, None).tag_many(own.words for own in gold)
        confidences, are_right = np.transpose(
            [
                (e.confidence, (e.start_word, e.end_word, e.type) in sentence.spans)
                for sentence, entities in zip(gold, tagged, strict=True)
                for e in entities
            ]
        )
        error = expected_error(confidences, are_right)
        print(f"{title}: expected error {error:.3f}, over {len(are_right):,} entities")
    drawn = np.random.default_rng(1).random((1_000, len(confidences))) < confidences
    by_chance = np.mean([expected_error(confidences, own) for own in drawn])
    print(f"A perfect confidence would show {by_chance:.3f}, by chance alone")
    wanted = sum(len(sentence.spans) for sentence in gold)
    for threshold in (0, 0.5, 0.8):
        kept = are_right[confidences >= threshold]
        print(f"From {threshold}: precision {kept.mean():.1%}, recall {kept.sum() / wanted:.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
