"""Calibrating a saved model's confidence on dev, and measuring what each threshold gives.

The decoder's probabilities are too high. Platt scaling corrects them: a logistic regression, from
the log-odds of an entity's probability to whether its span and type are right.
"""

from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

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
    probabilities, are_right = [], []
    for sentence, entities in zip(sentences, tagged, strict=True):
        for entity in entities:
            if entity.type in gold.types or UNTYPED in gold.types:  # Others are not scored.
                spans = {(entity.start_word, entity.end_word, t) for t in (entity.type, UNTYPED)}
                probabilities.append(entity.confidence)
                are_right.append(not spans.isdisjoint(sentence.spans))
    if len(probabilities) >= MIN_ENTITIES:
        wanted = sum(len(sentence.spans) for sentence in sentences)
        calibration = fit(probabilities, np.array(are_right), wanted)
        describe(folder, model.model_copy(update={"calibration": calibration}))


def fit(probabilities: list[float], are_right: np.ndarray, gold_entities: int) -> Calibration:
    """Fit a calibration to the decoder's probabilities, and score its thresholds."""
    calibration = _regress(np.array(list(map(log_odds, probabilities))), are_right)
    confidences = np.array(list(map(calibration.confidence, probabilities)))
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


def _regress(odds: np.ndarray, are_right: np.ndarray) -> Calibration:
    """Fit the slope and the intercept by logistic regression.

    A standard normal prior around no change keeps them finite where every entity is right.
    """
    inputs, unchanged = np.column_stack([odds, np.ones(len(odds))]), np.array([1.0, 0.0])

    def loss_and_gradient(line: np.ndarray) -> tuple[float, np.ndarray]:
        fitted, change = inputs @ line, line - unchanged
        loss = (np.logaddexp(0, fitted) - are_right * fitted).sum() + change @ change / 2
        return loss, inputs.T @ (expit(fitted) - are_right) + change

    bounds = [(MIN_SLOPE, None), (None, None)]
    slope, intercept = minimize(loss_and_gradient, unchanged, jac=True, bounds=bounds, tol=1e-12).x
    return Calibration(slope=slope, intercept=intercept)
