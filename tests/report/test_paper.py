"""Our statistics and labels beside the paper's."""

from types import SimpleNamespace

import pytest

from gemnet.data.reading import read_corpus
from gemnet.evaluation.scores import Scores
from gemnet.report.paper import paper_table
from gemnet.report.record import Record
from gemnet.report.statistics import statistics_tables
from gemnet.sweep.dataset import Dataset
from gemnet.tracking.manifest import Entry
from gemnet.tracking.results import Result
from gemnet.training.outcome import Evaluation


@pytest.fixture(scope="module")
def lowner(real_data, tmp_path_factory):
    subject = Dataset(read_corpus(real_data / "lowner"), ())
    return subject.profile(tmp_path_factory.mktemp("cache"), preparer=None)


def result(arm, f1, profile="", lowercase=True):
    names = dict.fromkeys(["gazetteer", "vectors", "config", "test_digest"], "")
    keys = dict.fromkeys(["trial_key", "evaluation_key", "config_key"], f"{arm}{f1}")
    labels = {"data": "lowner", "encoder": "a/bert", "arm": arm, "seed": 1, "oracle": False}
    entry = Entry(**names, **keys, **labels, inputs={}, profile=profile)
    evaluation = Evaluation(sets={"dev": Scores({"ner_f1": f1, "md_f1": f1 + 1}, {}, {})})
    params = {"train.fraction": "1.0", "data.lowercase": str(lowercase)}
    run = SimpleNamespace(data=SimpleNamespace(params=params))
    return Result("ablation", entry, "finished", "id", evaluation=evaluation, run=run)


def test_the_statistics_of_lowner_are_the_papers_table_2(lowner):
    columns = ["sentences", "tokens", "entities", "length_mean", "length_std"]
    columns += [f"entities/{type_}" for type_ in ("PER", "LOC", "CORP", "GRP", "PROD", "CW")]
    train, dev, *papers = statistics_tables([lowner])["corpus"][columns].values.tolist()
    assert papers == [
        [13_424, 206_772, 13_555, 15.40, 6.35, 5_029, 3_791, 631, 1_941, 424, 1_805],
        [3_366, 51_651, 3_813, 15.34, 6.28, 1_255, 1_235, 169, 565, 101, 499],
    ]
    # The deviation of train is 6.357, which the paper cuts short and we round.
    assert [train, dev] == [[*papers[0][:4], 6.36, *papers[0][5:]], papers[1]]


def test_the_papers_figures_stand_beside_ours_on_its_uncased_data(lowner):
    results = [result(arm, f1, lowner.key) for arm, f1 in (("none", 80), ("moe-2stage", 85))]
    results.append(result("moe", 90, lowner.key, lowercase=False))
    rows = paper_table(Record(None, None, results, {lowner.key: lowner}))
    columns = ["arm", "test_set", "our_f1", "paper_f1", "paper_test_set"]
    assert rows.query("metric == 'ner_f1'")[columns].values.tolist() == [
        ["none", "dev", 80, 87.0, "LOWNER test"],
        ["moe-2stage", "dev", 85, 91.7, "LOWNER test"],
    ]
