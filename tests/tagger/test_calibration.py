"""Fitting a calibration, on entities whose true chance of being right is known."""

import numpy as np
import pytest
from scipy.special import expit

from gemnet.tagger.calibration import fit


def drawn(slope, intercept, count=4_000):
    rng = np.random.default_rng(0)
    odds = rng.normal(3, 3, count)
    return expit(odds).tolist(), rng.random(count) < expit(slope * odds + intercept)


@pytest.mark.parametrize("line", [(1, 0), (0.4, -0.6), (1.5, 1)])
def test_it_finds_the_line_that_the_entities_were_drawn_by(line):
    calibration = fit(*drawn(*line), 4_000)
    assert (calibration.slope, calibration.intercept) == pytest.approx(line, abs=0.15)


def test_the_order_of_entities_stays_even_if_the_surer_ones_are_more_often_wrong():
    calibration = fit(*drawn(-1, 0, 200), 200)
    assert calibration.confidence(0.2) < calibration.confidence(0.8)


@pytest.mark.parametrize("is_right", [True, False])
def test_a_dev_set_that_is_all_right_or_all_wrong_gives_no_certainty(is_right):
    calibration = fit([0.0, 0.5, 1.0] * 20, np.full(60, is_right), 60)
    assert 0 < abs(calibration.confidence(0.5) - is_right) < 0.2
