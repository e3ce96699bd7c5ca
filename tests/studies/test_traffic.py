"""Scoring and choosing for the traffic: empty texts, gold with no types, and dev's sets."""

import json
import re
import shutil
from statistics import fmean
from types import SimpleNamespace

import pytest
from support import drop_scored_from_train, here, runs_of, sweep_options, table

from gemnet.data.conll import read_conll, write_conll
from gemnet.data.reading import read_corpus
from gemnet.data.sentence import Span
from gemnet.report.answer import answers
from gemnet.report.tables import read_record, rebuild
from gemnet.studies.kinds import REPORTS
from gemnet.studies.shipping.choice import RunFilter, choose
from gemnet.tracking.store import Store

ARMS = ("none", "moe")


def without_types(sentences, left_out):
    """As gold that marks all types but one, and calls none by its name."""
    return [
        s._replace(spans=tuple(Span(a, b, "NAME") for a, b, of in s.spans if of != left_out))
        for s in sentences
    ]


@pytest.fixture(scope="module")
def lab(demo, tmp_path_factory):
    home = tmp_path_factory.mktemp("traffic")
    data, out = shutil.copytree(demo, home / "shop"), home / "runs"
    drop_scored_from_train(data)
    test = [s._replace(domain="") for s in read_conll(demo / "test.txt")]
    left_out = test[0].spans[0].type
    write_conll(data / "test.txt", test[0::4])
    write_conll(data / "test-natural.txt", without_types(test[1::4], left_out))
    write_conll(data / "dev-natural.txt", without_types(test[2::4], left_out))
    (data / "dev-odd.txt").write_text("zzz B-UNSEEN\n")
    (data / "dev-chat.txt").write_text("hello O\n")
    options = sweep_options(
        data, out, arms=ARMS, settings=[f"scoring.unmarked=[{left_out}]"], seeds=2
    )
    swept = here("sweep", "ablation", *options)
    return SimpleNamespace(home=home, data=data, out=out, left_out=left_out, swept=swept)


@pytest.fixture(scope="module")
def exported(lab):
    """The model that dev-natural chooses, and how `gemnet score` rates it on a file."""
    model, file = lab.home / "model", lab.data / "dev-natural.txt"
    here("export", "--out", lab.out, "--choose-on", file, "--save", model)

    def scores(name):
        tagged = lab.home / "tagged.conll"
        tagged.write_text(here("tag", model, lab.data / name, "--format", "conll").stdout)
        options = ["--json", "--unmarked", lab.left_out]
        return json.loads(here("score", lab.data / name, tagged, *options).stdout)

    origin = json.loads((model / "gemnet.json").read_text())["origin"]
    return SimpleNamespace(model=model, origin=origin, scores=scores)


def test_a_sweep_scores_untyped_gold_as_the_command_does(lab, exported):
    expected = exported.scores("test-natural.txt")
    (run,) = (run for run in runs_of(lab.out) if run.info.run_id == exported.origin["run_id"])
    assert expected["ner_f1"] > 10 and expected["empty_texts"] > 0
    for metric in ("ner_precision", "ner_recall", "false_alarms"):
        assert run.data.metrics[f"test-natural/{metric}"] == pytest.approx(expected[metric])
    assert run.data.metrics["dev/ner_f1"] == pytest.approx(max(curve(lab, run)))
    assert "missed: NAME" not in lab.swept.stderr and "unmarked" not in lab.swept.stderr


def curve(lab, run):
    path = lab.out / "artifacts" / run.info.run_id / "artifacts/model/training.json"
    return [epoch["dev_f1"] for epoch in json.loads(path.read_text())["epochs"]]


def test_the_tables_agree_on_false_alarms_and_intervals(lab):
    scores = table(lab.out, "scores").query("test_set == 'test-natural'")
    means = scores.groupby(["metric", "arm"])["value"].mean()
    alarms = table(lab.out, "false_alarms").query("test_set == 'test-natural'").set_index("arm")
    ablation = table(lab.out, "ablation").set_index("arm")
    for arm in ARMS:
        expected = pytest.approx(means["false_alarms", arm], abs=1e-3)
        assert alarms["false_alarms_mean"][arm] == expected
        assert ablation["test-natural_false_alarms_mean"][arm] == expected
    (f1,) = table(lab.out, "significance").query("test_set == 'test-natural'")["ner_f1"]
    assert f1 == pytest.approx(means["ner_f1", "moe"])
    assert "test false alarms" in lab.swept.stdout


def test_the_named_dev_set_chooses(lab, exported):
    rows = table(lab.out, "dev_sets").query("dev_set == 'dev-natural'")
    best = rows.loc[rows["ner_f1_mean"].idxmax()]
    assert exported.origin["run_id"] in best["runs"]
    # Of two seeds, the better one lies this far above their mean.
    better = best["ner_f1_mean"] + best["ner_f1_std"] / 2**0.5
    assert exported.scores("dev-natural.txt")["ner_f1"] == pytest.approx(better, abs=1e-3)
    with pytest.MonkeyPatch.context() as patch:  # Figures take seconds.
        patch.setattr("gemnet.report.tables.draw_figures", lambda *_: [])
        here("report", "--out", lab.out, "--choose-on", "dev-natural")
    page = (lab.out / "report.html").read_text().replace("&#39;", "'")
    page = re.sub("<.*?>", "", page)
    assert f"F1 {best['ner_f1_mean']:.1f} on the dev set dev-natural" in page
    assert set(table(lab.out, "errors")["run_id"]) == {exported.origin["run_id"]}
    assert "test texts with no entity, moe with bilstm predicts one in" in page


def test_a_sweep_leaves_the_errors_of_a_huge_test_set_to_the_report(lab, monkeypatch):
    monkeypatch.setattr("gemnet.report.tables.MAX_SENTENCES_FOR_ERRORS", 10)
    assert (path := lab.out / "tables/errors.csv").exists()
    tables = rebuild(Store(lab.out, None, create=False), lab.out, REPORTS).tables
    assert "confusion" not in tables and not path.exists()


def test_another_dev_set_chooses_another_model(lab):
    """No model knows the type of dev-odd, and of equals the baseline wins."""
    record = read_record(Store(lab.out, None, create=False), lab.out, REPORTS)
    for name, arm in {None: "moe", "dev.txt": "moe", "queries": "moe", "dev-odd": "none"}.items():
        assert choose(record, RunFilter(), name)[0].entry.arm == arm
        (answer,) = answers(record, [], name)
        assert ("use no gazetteer" in answer.use) == (arm == "none")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("dev-natral", "mean 'dev-natural'"),
        ("test-natural", "a test set"),
        ("dev-chat", "no entity"),
    ],
)
def test_only_a_dev_set_chooses(lab, name, message):
    options = ["--out", lab.out, "--choose-on", name]
    assert message in here("export", *options, "--save", lab.home / "new", status=2).stderr


def test_unmarked_types_change_only_the_split_that_has_no_types(lab, tmp_path):
    data = shutil.copytree(lab.data, tmp_path / "shop")
    (data / "dev-natural.txt").unlink()
    plain, lenient = read_corpus(data), read_corpus(data, unmarked=("X",))
    assert (plain.train.digest, plain.dev.digest) == (lenient.train.digest, lenient.dev.digest)
    assert plain.test_digest != lenient.test_digest


def test_suggestions_come_back_as_a_corpus(lab, exported, write):
    texts = [" ".join(s.words).title() for s in read_conll(lab.data / "test.txt")]
    log = write("log.txt", "\n".join(texts * 2))

    def suggest(*options):
        return here("suggest", exported.model, log, "--count", 30, *options).stdout

    first = write("first.jsonl", suggest())
    records = list(map(json.loads, first.read_text().splitlines()))
    tagged = list(map(json.loads, here("tag", exported.model, first).stdout.splitlines()))
    assert len({record["text"] for record in records} & set(texts)) == 30
    assert [record["label"] for record in records] == [
        [[e["start"], e["end"], e["type"]] for e in line["entities"]] for line in tagged
    ]
    assert json.loads(here("check", first, "--json").stdout)["sentences"] == 30

    options = ["--format", "label-studio", "--exclude", first]
    drawn, doubtful = (json.loads(suggest(*options, "--for", use)) for use in ("dev", "train"))
    assert not {task["data"]["text"] for task in drawn + doubtful} & {r["text"] for r in records}
    sure = [fmean(task["predictions"][0]["score"] for task in of) for of in (drawn, doubtful)]
    assert sure[1] < sure[0]
    for task in doubtful:
        for value in (region["value"] for region in task["predictions"][0]["result"]):
            assert task["data"]["text"][value["start"] : value["end"]] == value["text"]
    refusal = here("suggest", exported.model, log, "--exclude", lab.data, status=2).stderr
    assert "leaves none of its queries" in refusal
