import numpy as np
import pytest
import torch

from gemnet.config.layers import load_settings
from gemnet.data.sentence import Span
from gemnet.gazetteer.matcher import match_matrices
from gemnet.inputs.type_dropout import type_dropout
from gemnet.model.batch import Batch
from gemnet.model.masking import Masking
from gemnet.studies.design import make_design
from gemnet.studies.options import Options
from gemnet.training.prepare import Preparer

MATCHES = [Span(0, 2, "A"), Span(0, 2, "B"), Span(3, 4, "B")]


def matrix(types):
    return match_matrices([(5, [match for match in MATCHES if match.type in types])], "AB")


def test_a_sentence_loses_whole_types_each_at_its_rate():
    torch.manual_seed(0)
    matches = torch.tensor(matrix("AB")).float().expand(4_000, -1, -1)
    batch = Batch(torch.ones(4_000, 5), matches=matches)
    masking = Masking(load_settings("quick", None, []).resolve("bilstm", "moe"))
    masking.type_rates = torch.tensor([0.2, 0.5])
    masked = masking(batch).matches.numpy()
    shares = [np.all(masked == matrix(kept), axis=(1, 2)).mean() for kept in ("AB", "A", "B", "")]
    assert sum(shares) == pytest.approx(1)
    assert shares == pytest.approx([0.4, 0.4, 0.1, 0.1], abs=0.02)


@pytest.mark.parametrize(
    ("preset", "options", "is_on"),
    [("quick", [], True), ("paper", [], False), ("quick", ["coverage.percent=50"], False)],
)
def test_types_are_dropped_in_quick_but_not_in_paper_or_at_a_set_coverage(preset, options, is_on):
    config = load_settings(preset, None, options).resolve("bilstm", "moe")
    assert (config.matcher.max_coverage < 1) == is_on


def test_a_labels_types_are_hidden_just_enough_to_bring_its_coverage_down(write, tmp_path):
    rows = [f"a{n} B-A\nb{n} B-B\n\n" for n in range(20)]
    write("data/train.txt", "".join(rows)), write("data/dev.txt", "a1 B-A\nx O\n")
    listed = [f"a{n}\t{'A' if n % 4 else 'C'}\n" for n in range(16)] + [
        f"b{n}\tB\n" for n in range(8)
    ]
    options = Options([tmp_path / "data"], [write("names.tsv", "".join(listed))], ["bilstm"])
    design = make_design(options, tmp_path, ["moe"])
    trial = Preparer(tmp_path / "cache", design.corpora).prepare(design.trials()[0].spec)
    rates = dict(zip(trial.shape.gazetteer_types, type_dropout(trial), strict=True))
    assert rates == pytest.approx({"A": 1 - 0.65 / 0.8, "C": 1 - 0.65 / 0.8, "B": 0})
