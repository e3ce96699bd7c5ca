"""Every study on the demo, into one store, and then its tables and its report in a browser."""

import re
import shutil
from statistics import fmean

import pandas as pd
import pytest
from support import ROOT, SMALL, client_of, here, repeated, runs_of, table, without_ray

import gemnet as package
from gemnet.data.conll import read_conll, write_conll
from gemnet.data.sentence import Sentence, Span
from gemnet.evaluation.scores import score
from gemnet.gazetteer.coverage import GRID

ODD = ("<script>alert(1)</script>", "=1+1", "50%", "&", "_x")
ODD_SET = "<script>alert(2)</script> $x_"
SETTINGS = [setting for setting in SMALL if not setting.startswith(("train.fr", "subtagger"))]
SETTINGS += ["train.epochs=2", "train.batch_size=32", "stage1.epochs=1"]


class Lab:
    """The demo's files as a user's own, so that its gazetteer is not called an oracle."""

    def __init__(self, folder, demo):
        self.folder, self.data, self.out = folder, folder / "my-corpus", folder / "runs"
        shutil.copytree(demo, self.data)
        self.names = (self.data / "demo-names.tsv").rename(folder / "names.tsv")
        test = read_conll(self.data / "test.txt")
        # Beside entities that the gazetteer knows, so that some of these become examples.
        odd = [s._replace(words=(*s.words, *ODD), domain=ODD_SET) for s in test[-60:]]
        seen = read_conll(self.data / "train.txt")[:40]
        write_conll(self.data / "test.txt", [*test, *odd, *seen])

    def sweep(self, script, *more, status=0):
        options = ["--data", self.data, "--gazetteer", self.names, "--out", self.out, "--seeds", 2]
        options += ["--encoder", "bilstm", "--gpus-per-trial", 0, *repeated("--set", SETTINGS)]
        return here(f"sweeps/{script}.py", *options, *more, status=status)

    def predictions(self, run_id):
        """Gold sentences, and predicted spans, by the ordinary reader."""
        folder = client_of(self.out).download_artifacts(run_id, "evaluations")
        gold = read_conll(self.data / "test.txt")
        for path in sorted((self.folder / folder).glob("*/test.txt")):
            if len(predicted := read_conll(path)) == len(gold):
                return gold, [sentence.spans for sentence in predicted]
        raise AssertionError("no predictions")


@pytest.fixture(scope="module")
def lab(tmp_path_factory, demo):
    lab = Lab(tmp_path_factory.mktemp("studies"), demo)
    lab.low_resource = lab.sweep("low_resource", "--train-percent", 20, "--train-percent", 100)
    lab.benchmarks = lab.sweep("benchmarks")
    lab.grid = lab.sweep("coverage_grid", "--seeds", 1, *repeated("--train-coverage", [5, 90]))
    lab.other = lab.folder / "other"
    lab.other.mkdir()
    coarse = [
        Sentence(s.words, tuple(Span(a, b, "name") for a, b, _ in s.spans))
        for s in read_conll(demo / "test.txt")[:200]
    ]
    write_conll(lab.other / "test.txt", coarse)
    # With an arm that fails, for the report to show.
    (config := lab.folder / "nan.yaml").write_text("when: {binary: {train: {head_lr: 1.0e+30}}}")
    more = ["--target", lab.other, "--config", config, "--seeds", 1]
    lab.sweep("transfer", *more, *repeated("--arm", ["none", "moe-2stage", "binary"]), status=1)
    shutil.rmtree(lab.out / "cache")
    here("analysis/make_report.py", "--out", lab.out)
    return lab


def test_studies_share_their_trials(lab):
    assert lab.benchmarks.stderr.splitlines()[1:] == ["4 of 4 trials are done already."]
    assert len(runs_of(lab.out)) == 8 + 2 + 1
    whole = table(lab.out, "low_resource").query("train_percent == 100")
    columns = ["arm", "runs", "test_ner_f1_mean"]
    assert whole[columns].values.tolist() == table(lab.out, "benchmarks")[columns].values.tolist()


def test_less_data_means_fewer_updates_and_lower_scores(lab):
    rows = table(lab.out, "low_resource").set_index(["arm", "train_percent"])
    assert rows["updates"].to_dict() == {
        ("none", 20): 2 * 6,
        ("none", 100): 2 * 30,
        ("moe-2stage", 20): 3 * 6,
        ("moe-2stage", 100): 3 * 30,
    }
    f1 = rows["test_ner_f1_mean"]
    assert f1["moe-2stage", 100] > max(f1["moe-2stage", 20], f1["none", 100])
    assert "train_percent" in lab.low_resource.stdout


def test_the_grid_scores_each_training_at_every_coverage(lab):
    cells = table(lab.out, "coverage").query("test_set == 'test'")
    pairs = [[train, test] for train in (5, 90) for test in GRID]
    assert cells[["train_coverage", "test_coverage"]].values.tolist() == pairs
    assert cells["oracle"].all() and cells["runs"].nunique() == 2
    assert (cells["typed_coverage"] - cells["test_coverage"]).abs().max() < 0.5
    f1 = cells.set_index(["train_coverage", "test_coverage"])["ner_f1_mean"]
    assert f1[90, 95] > f1[90, 50] > f1[90, 5] and f1[90, 95] > f1[5, 95]
    scores = table(lab.out, "scores").query("study == 'coverage' and metric == 'ner_f1'")
    stored = scores.query("test_set == 'test'").set_index(["train_coverage", "test_coverage"])
    assert stored["value"][90, 50] == pytest.approx(f1[90, 50], abs=1e-4)

    real = table(lab.out, "coverage_real").query("test_set == 'dev'").set_index("train_coverage")
    choice = table(lab.out, "coverage_choice").set_index("test_coverage")
    assert choice["train_coverage"]["real"] == real["ner_f1_mean"].idxmax()
    held = table(lab.out, "gazetteer_coverage").set_index("set")["typed_coverage"]
    assert set(real["typed_coverage"]) == {held["dev"]}
    assert "(oracle)" in lab.grid.stdout and "The best training coverage on dev" in lab.grid.stdout


def test_an_oracle_run_is_never_exported(lab, run):
    grid = table(lab.out, "coverage")["runs"].iloc[-1]
    status, _, err = run("export", "--out", lab.out, "--save", "model", "--run", grid)
    assert status == 2 and "was given gold entities" in err
    status, out, _ = run("export", "--out", lab.out, "--save", "model")
    assert status == 0 and "moe-2stage" in out and "coverage" not in out


def test_transfer_scores_mentions_from_the_stored_weights(lab):
    rows = table(lab.out, "transfer").set_index(["arm", "target"])
    assert set(rows["status"]["binary"]) == {"failed"}
    row = rows.loc["moe-2stage", "other"]
    assert row["runs"] in table(lab.out, "benchmarks")["runs"].iloc[-1]
    gold, predicted = lab.predictions(row["runs"])
    expected = score(gold[:200], predicted[:200]).overall["md_f1"]
    assert row["md_f1_mean"] == pytest.approx(expected, abs=1e-4) and expected > 50
    metrics = table(lab.out, "scores").query("target == 'other' and status == 'finished'")["metric"]
    assert metrics.str.startswith(("md_", "false_alarms")).all()


def test_gains_are_over_the_baseline_of_the_same_data_and_seeds(lab):
    means = table(lab.out, "low_resource").set_index(["arm", "train_percent"])
    rows = table(lab.out, "significance")
    assert set(rows["comparisons"]) == set(rows["seeds"]) == {2} and len(rows) == 2 * 6
    for _, row in rows.iterrows():
        f1 = means[f"{row['test_set']}_ner_f1_mean"]
        percent = 20 if "fraction" in row["config"] else 100
        gain = f1["moe-2stage", percent] - f1["none", percent]
        assert row["gain_low"] <= row["gain"] == pytest.approx(gain, abs=1e-3)


def test_scores_by_kind_of_name_are_those_of_a_plain_count(lab):
    seen = {s.words[a:b] for s in read_conll(lab.data / "train.txt") for a, b, _ in s.spans}
    listed = {tuple(line.split("\t")[0].split()) for line in lab.names.read_text().splitlines()[1:]}
    kinds = {
        "seen in training": lambda name: name in seen,
        "not in the gazetteer": lambda name: name not in listed,
        "unseen, in the gazetteer": lambda name: name not in seen and name in listed,
    }
    rows = table(lab.out, "per_name").query("arm == 'moe-2stage' and test_set == 'test'")
    is_subset = rows["config"].str.contains("fraction")
    assert not rows[is_subset]["names"].str.contains("seen").any()
    runs = list(map(lab.predictions, table(lab.out, "benchmarks")["runs"].iloc[-1].split()))
    for kind, belongs in kinds.items():
        f1 = []
        for gold, predicted in runs:
            kept = [
                [tuple(s for s in spans if belongs(g.words[s.start : s.end])) for spans in both]
                for g, guess in zip(gold, predicted, strict=True)
                for both in [(g.spans, guess)]
            ]
            only = [g._replace(spans=own) for g, (own, _) in zip(gold, kept, strict=True)]
            f1.append(score(only, [guess for _, guess in kept]).overall["ner_f1"])
        found = rows[~is_subset].set_index("names")["ner_f1"][kind]
        assert found == pytest.approx(fmean(f1), abs=1e-4)


def test_examples_are_sentences_that_one_side_alone_got_right(lab):
    rows = pd.read_csv(lab.out / "tables/examples.csv", na_filter=False)
    fixed, broken = (rows[rows["effect"] == effect] for effect in ("fixed", "broken"))
    assert ((fixed["gold"] == fixed["predicted"]) & (fixed["gold"] != fixed["baseline"])).all()
    assert ((broken["gold"] != broken["predicted"]) & (broken["gold"] == broken["baseline"])).all()
    (gold, ours), (_, theirs) = map(lab.predictions, rows["runs"][0].split())
    sides = zip(gold, ours, theirs, strict=True)
    count = sum(g.domain == "queries" and g.spans == a != b for g, a, b in sides)
    assert set(fixed.query("test_set == 'queries'")["such_sentences"]) == {count}


def test_every_table_comes_in_three_formats(lab):
    files = list((lab.out / "tables").iterdir())
    names = {file.stem for file in files}
    assert {"per_type", "gate", "cost", "corpus", "gazetteer"} <= names and "paper" not in names
    assert {file.name for file in files} == {
        f"{n}.{e}" for n in names for e in ("csv", "md", "tex")
    }


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on the PATH")
def test_the_report_in_a_browser(lab, tmp_path):
    from playwright.sync_api import sync_playwright

    alone = shutil.copy(lab.out / "report.html", tmp_path)
    events = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1_200, "height": 800})
        for kind in ("dialog", "pageerror", "console", "request"):
            page.on(kind, lambda event: events.append(getattr(event, "url", event)))
        page.goto(f"file://{alone}")

        answer = page.locator(".answer")
        assert answer.bounding_box()["y"] < 100
        gain = table(lab.out, "significance").iloc[-1]
        doubt = ", though its gain may be chance" * (gain["verdict"] == "unclear")
        assert answer.locator("h2").inner_text() == f"my-corpus: use moe-2stage with bilstm{doubt}"
        assert "fraction" not in gain["config"] and gain["test_set"] == "test"
        text = answer.inner_text()
        assert f"changes F1 by {gain['gain']:+z.1f}" in text and "coverage." not in text
        assert f"{gain['gain_low']:+z.1f} to {gain['gain_high']:+z.1f}" in text
        held = table(lab.out, "gazetteer_coverage").set_index("set")["typed_coverage"]
        assert f"holds {held['test']:.0f}% of the test mentions" in text
        assert "failed: the loss became" in page.locator("#unfinished").inner_text()

        assert page.locator("script").count() == 0 and ODD_SET in text
        page.get_by_text("Sentences", exact=True).click()
        assert " ".join(ODD) in page.locator("#table-examples").inner_text()
        widths = page.eval_on_selector_all("img", "all => all.map(image => image.naturalWidth)")
        assert len(widths) == 3 and min(widths) > 500
        assert page.evaluate("document.documentElement.scrollWidth") <= 1_200

        broken = "all => all.filter(a => !document.getElementById(a.hash.slice(1))).length"
        assert page.eval_on_selector_all("a", broken) == 0
        answer.locator("a").first.click()
        assert gain["runs"].split()[0] in page.locator("tr:target").inner_text()
    assert [event for event in events if not str(event).startswith("data:")] == [f"file://{alone}"]


def test_the_study_in_the_docs_runs(lab, tmp_path, monkeypatch, capsys):
    (program,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/studies.md").read_text(), re.S)
    assert len(program.splitlines()) <= 20
    shutil.copytree(lab.data, tmp_path / "my-corpus")
    write_conll(tmp_path / "my-corpus/train.txt", read_conll(lab.data / "train.txt")[::8])
    shutil.copy(lab.names, tmp_path)
    monkeypatch.chdir(tmp_path)
    with without_ray():
        exec(program, {})
    rows = table(tmp_path / "runs", "study_match-dropout")
    assert list(rows["arm"]) == ["none", "moe", "moe", "moe"] and set(rows["seeds"]) == {2}
    assert list(rows["dropout"][1:]) == [0, 0.2, 0.4] and "0.4" in capsys.readouterr().out
    assert len({run.data.metrics["curve/train_loss"] for run in runs_of(tmp_path / "runs")}) == 8
    assert len(table(tmp_path / "runs", "significance").query("test_set == 'test'")) == 3


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("coverage --arm subtagger", "its gazetteer cannot change after training"),
        ("coverage --train-coverage 150", "--train-coverage: coverage.percent cannot be 150"),
        ("low-resource --set train.fraction=0.5", "Use --train-percent instead"),
        ("transfer --target nowhere", "--target nowhere: no such file or folder"),
    ],
)
def test_bad_options_are_refused_before_any_work(words, message, tmp_path, monkeypatch, capsys):
    from gemnet.cli import app

    monkeypatch.chdir(tmp_path)
    with pytest.raises(package.InputError, match=re.escape(message)):
        app(["sweep", *words.split(), "--encoder", "bilstm"], standalone_mode=False)
    assert not (tmp_path / "runs/mlflow.db").exists()


@pytest.mark.parametrize(
    ("study", "trials"), [("coverage", 8), ("low-resource", 8), ("benchmarks", 2), ("transfer", 4)]
)
def test_each_study_defaults_to_the_demo(study, trials, capsys):
    from gemnet.cli import app

    app(["sweep", study, "--encoder", "bilstm", "--dry-run"], standalone_mode=False)
    assert f"{trials} trials, {trials} to run." in capsys.readouterr().out


def test_a_study_of_ones_own_refuses_bad_names():
    with pytest.raises(package.InputError, match="cannot be called 'ablation'"):
        package.Study("ablation")
    for axis in ({"seed": 3}, {"runs": 3}, {"updates": 9}, {"clip": float("inf")}, {"x": [1]}):
        with pytest.raises(package.InputError, match=r"tables use that name|finite number"):
            package.Study("mine").add("moe", **axis)
