import numpy as np
import pytest
import torch

from gemnet.config.layers import load_settings
from gemnet.data.sentence import Span
from gemnet.gazetteer.matcher import match_matrices
from gemnet.model.batch import Batch
from gemnet.model.masking import without_some_types

MATCHES = [Span(0, 2, "A"), Span(0, 2, "B"), Span(3, 4, "B")]


def matrix(types):
    return match_matrices([(5, [match for match in MATCHES if match.type in types])], "AB")


def test_a_sentence_loses_whole_types_each_at_the_rate():
    torch.manual_seed(0)
    matches = torch.tensor(matrix("AB")).float().expand(4_000, -1, -1)
    masked = without_some_types(Batch(torch.ones(4_000, 5), matches=matches), 0.2).matches.numpy()
    shares = [np.all(masked == matrix(kept), axis=(1, 2)).mean() for kept in ("AB", "A", "B", "")]
    assert sum(shares) == pytest.approx(1)
    assert shares == pytest.approx([0.64, 0.16, 0.16, 0.04], abs=0.02)


@pytest.mark.parametrize(
    ("preset", "options", "is_on"),
    [("quick", [], True), ("paper", [], False), ("quick", ["coverage.percent=50"], False)],
)
def test_types_are_dropped_in_quick_but_not_in_paper_or_at_a_set_coverage(preset, options, is_on):
    config = load_settings(preset, None, options).resolve("bilstm", "moe")
    assert bool(config.matcher.type_dropout) == is_on
