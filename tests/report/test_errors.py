"""The errors of a model with many types and long texts, as the page and the CSV give them."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from gemnet.data.conll import write_conll
from gemnet.data.sentence import Sentence, Span
from gemnet.evaluation.predictions import Predictions
from gemnet.evaluation.scores import score
from gemnet.report.errors import COLUMNS, Errors, TaggedSplit
from gemnet.report.files import write_rows
from gemnet.report.page.errors import ErrorsView


@pytest.fixture
def errors(tmp_path):
    """Of twenty types, the last is always taken for the one before it. One text is a document."""
    gold = [Sentence(("=a", "b"), (Span(0, 1, f"T{at % 20}"),)) for at in range(60)]
    predicted = [(Span(0, 1, f"T{min(at % 20, 18)}"),) for at in range(60)]
    gold.append(Sentence(tuple(f"w{at}" for at in range(900)), (Span(500, 502, "T0"),)))
    predicted.append((Span(501, 503, "T0"),))
    write_conll(tmp_path / "dev.txt", gold, predicted)
    result = SimpleNamespace(
        evaluation=SimpleNamespace(sets={"dev": score(gold, predicted)}),
        entry=SimpleNamespace(data="d", arm="moe", encoder="bilstm", seed=1),
        run_id="id",
    )
    split = TaggedSplit(Predictions(tmp_path / "dev.txt"), {"dev": np.arange(61)}, None)
    return Errors(None, result, [split], {})


def test_the_page_keeps_the_worst_and_most_confused_of_many_types(errors):
    view = ErrorsView(errors, examples_of_each=2)
    assert [row[0] for row in view.types.rows[:3]] == ["T19", "T18", "T0"]
    assert len(view.types.rows[:-2]) + len(view.better_types.rows) == 20
    cells = pd.DataFrame(view.confusion.rows, columns=view.confusion.headers).set_index("gold type")
    assert cells.shape == (9, 10) and cells.loc["T19", "T18"] == "3"
    assert cells.replace("", 0).astype(int).values.sum() == 61


def test_the_errors_by_type_add_up_to_their_totals(errors):
    types = ErrorsView(errors, examples_of_each=2).types
    cells = pd.DataFrame(types.rows, columns=types.headers).set_index("type")
    counts = cells[["gold entities", "wrong type", "wrong bounds", "errors"]].astype(int)
    assert list(counts.loc["(all types)"]) == [61, 3, 1, 4]
    assert list(counts.drop("(all types)").sum()) == [61, 3, 1, 4]


def test_each_type_with_errors_has_examples_of_its_own(errors):
    examples = ErrorsView(errors, examples_of_each=2).type_examples
    types = {name: [one.error.mistake.span.type for one in of] for name, of in examples.items()}
    assert types == {"T19": ["T19", "T19"], "T0": ["T0"]}


def test_an_example_is_the_words_around_its_error(errors):
    examples = ErrorsView(errors, examples_of_each=2).examples
    assert len(examples["wrong type"]) == 2
    ((_, gold, predicted),) = examples["wrong bounds"]
    assert gold[2] == ("w500 w501", "T0", True) and predicted[2] == ("w501 w502", "T0", True)
    for side in (gold, predicted):
        words = " ".join(piece.text for piece in side).split()
        assert words == ["…", *(f"w{at}" for at in range(488, 514)), "…"]


def test_a_spreadsheet_runs_no_sentence(errors, tmp_path):
    write_rows(COLUMNS, errors.rows(), tmp_path / "errors.csv")
    rows = pd.read_csv(tmp_path / "errors.csv")
    assert list(rows["sentence_number"]) == [20, 40, 60, 61] and rows["listed"].isna().all()
    assert list(rows.loc[0, ["gold", "predicted", "sentence"]]) == ["'=a", "'=a", "'=a b"]
