"""Calibrating a saved model's confidence on dev, and measuring what each threshold gives.

The decoder's probabilities are too high. Platt scaling corrects them: a logistic regression, from
the log-odds of an entity's probability to whether its span and type are right.
"""

from pathlib import Path

import numpy as np

from gemnet.config.plugins import PLUGINS, plugin_name
from gemnet.data.sentence import UNTYPED
from gemnet.evaluation.predictions import Predictions
from gemnet.tagger.finishing import describe
from gemnet.tagger.saved import AtThreshold, Calibration, SavedModel, log_odds
from gemnet.tagger.tagger import Tagger

THRESHOLDS = (0, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95)
MAX_SENTENCES = 5_000
MIN_ENTITIES = 30
MIN_SLOPE = 0.05
"""Keeps the order of the entities, even where the decoder's probabilities say nothing."""


def calibrate(folder: Path, model: SavedModel, dev: Path) -> None:
    """Calibrate the model in `folder`, given its trial's file of predictions for dev.

    It is left as it is if it finds too few entities there, or needs a plugin that is not loaded.
    """
    if (plugin := plugin_name(model.config.fusion)) and plugin not in PLUGINS:
        return
    gold = Predictions(dev).gold
    places = np.linspace(0, len(gold), min(len(gold), MAX_SENTENCES), endpoint=False, dtype=int)
    sentences = list(gold.pick(places))
    tagged = Tagger(folder, model, None, "fp32").tag_many(own.words for own in sentences)
    chances, are_right = [], []
    for sentence, entities in zip(sentences, tagged, strict=True):
        for entity in entities:
            if entity.type in gold.types or UNTYPED in gold.types:  # Others are not scored.
                spans = {(entity.start_word, entity.end_word, t) for t in (entity.type, UNTYPED)}
                chances.append(entity.confidence)
                are_right.append(not spans.isdisjoint(sentence.spans))
    if len(chances) >= MIN_ENTITIES:
        wanted = sum(len(sentence.spans) for sentence in sentences)
        calibration = fit(chances, np.array(are_right), wanted)
        describe(folder, model.model_copy(update={"calibration": calibration}))


def fit(chances: list[float], are_right: np.ndarray, gold_entities: int) -> Calibration:
    """Fit a calibration to the decoder's probabilities, and score its thresholds."""
    odds, ones = np.array(list(map(log_odds, chances))), np.ones(len(chances))
    change, intercept = _regress(np.column_stack([odds, ones]), odds, are_right)
    if (slope := 1 + change) < MIN_SLOPE:
        slope, (intercept,) = MIN_SLOPE, _regress(ones[:, None], MIN_SLOPE * odds, are_right)
    calibration = Calibration(slope=slope, intercept=intercept)
    confidences = np.array(list(map(calibration.confidence, chances)))
    rows = [
        AtThreshold(
            threshold=threshold,
            entities=len(kept),
            precision=100 * kept.mean(),
            recall=100 * kept.sum() / max(1, gold_entities),
        )
        for threshold in THRESHOLDS
        if len(kept := are_right[confidences >= threshold])
    ]
    return calibration.model_copy(update={"dev": rows})


def _regress(inputs: np.ndarray, offsets: np.ndarray, are_right: np.ndarray) -> np.ndarray:
    """Fit a logistic regression by Newton's method, halving any step that overshoots.

    A standard normal prior on the weights keeps them finite where every entity is right.
    """

    def loss(weights: np.ndarray) -> float:
        odds = offsets + inputs @ weights
        return (np.logaddexp(0, odds) - are_right * odds).sum() + weights @ weights / 2

    weights = np.zeros(inputs.shape[1])
    for _ in range(30):
        chances = np.exp(-np.logaddexp(0, -offsets - inputs @ weights))
        curvature = (inputs.T * chances * (1 - chances)) @ inputs + np.eye(len(weights))
        step = np.linalg.solve(curvature, inputs.T @ (chances - are_right) + weights)
        while loss(weights - step) > loss(weights):
            step /= 2
        weights -= step
    return weights
