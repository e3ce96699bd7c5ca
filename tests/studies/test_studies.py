"""Every study on the demo, into one store, and then its tables and its report in a browser."""

import re
import shutil
from dataclasses import replace
from statistics import fmean
from unittest.mock import patch

import pandas as pd
import pytest
from screens import SCREENS, colours_of, faults_of, new_page, unfold
from support import (
    ROOT,
    SMALL,
    client_of,
    drop_scored_from_train,
    here,
    repeated,
    runs_of,
    table,
    without_ray,
)

import gemnet as package
from gemnet.data.conll import read_conll, write_conll
from gemnet.data.sentence import Sentence, Span
from gemnet.evaluation.scores import score
from gemnet.gazetteer.coverage import GRID
from gemnet.report.page import write_page
from gemnet.studies.shipping.choice import RunFilter, choose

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
        drop_scored_from_train(self.data)
        train = read_conll(self.data / "train.txt")
        seen = [s._replace(words=(*s.words, "again")) for s in train[:40]]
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
    with patch("gemnet.report.page.write_page", wraps=write_page) as writing:
        here("analysis/make_report.py", "--out", lab.out)
    lab.rebuilt = writing.call_args.args[0]
    return lab


def test_studies_share_their_trials(lab):
    assert lab.benchmarks.stderr.splitlines()[1] == "4 of 4 trials are done already."
    assert len(runs_of(lab.out)) == 8 + 2 + 2 + 1
    whole = table(lab.out, "low_resource").query("train_percent == 100")
    columns = ["arm", "runs", "test_ner_f1_mean"]
    assert (
        whole[columns].values.tolist()
        == table(lab.out, "benchmarks").query("arm != 'control'")[columns].values.tolist()
    )


def test_less_data_means_fewer_updates_and_lower_scores(lab):
    rows = table(lab.out, "low_resource").set_index(["arm", "train_percent"])
    assert rows["updates"].to_dict() == {
        ("none", 20): 2 * 6,
        ("none", 100): 2 * 28,
        ("moe-2stage", 20): 3 * 6,
        ("moe-2stage", 100): 3 * 28,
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
    assert status == 0 and "moe-2stage" in out and "coverage.percent" not in out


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
    assert set(rows["seeds"]) == {2} and len(rows) == 2 * 6
    control = table(lab.out, "benchmarks").set_index("arm").loc["control"]
    for _, row in rows.iterrows():
        f1 = means[f"{row['test_set']}_ner_f1_mean"]
        percent = 20 if "fraction" in row["config"] else 100
        baselines = {"none": f1["none", percent], "control": control[f1.name]}
        gain = f1["moe-2stage", percent] - baselines[row["baseline"]]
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
    assert {file.name for file in files} == {"errors.csv"} | {
        f"{n}.{e}" for n in names - {"errors"} for e in ("csv", "md", "tex")
    }


def test_the_errors_are_all_those_of_the_model_that_export_saves(lab):
    chosen, _ = choose(lab.rebuilt.record, RunFilter())
    rows = pd.read_csv(lab.out / "tables/errors.csv", na_filter=False)
    assert set(rows["run_id"]) == {chosen.run_id} and set(rows["split"]) == {"dev", "test"}
    rows, (gold, predicted) = rows.query("split == 'test'"), lab.predictions(chosen.run_id)
    lost = [
        [number, sentence.domain, " ".join(sentence.words[span.start : span.end]), span.type]
        for number, (sentence, guesses) in enumerate(zip(gold, predicted, strict=True), start=1)
        for span in sentence.spans
        if span not in guesses
    ]
    of_gold = rows.query("kind != 'invented'")
    assert of_gold[["sentence_number", "test_set", "gold", "gold_type"]].values.tolist() == lost
    listed = {line.split("\t")[0] for line in lab.names.read_text().splitlines()[1:]}
    assert list(of_gold["listed"]) == [name in listed for name in of_gold["gold"]]

    kinds = table(lab.out, "error_kinds").set_index("kind").query("errors > 0")
    assert kinds["errors"].to_dict() == rows["kind"].value_counts().to_dict()
    assert kinds["listed"].to_dict() == rows.groupby("kind")["listed"].sum().to_dict()
    types, scores = table(lab.out, "error_types").set_index("type"), score(gold, predicted)
    assert types["ner_f1"].is_monotonic_increasing
    cells = table(lab.out, "confusion").set_index(["gold_type", "predicted_type"])["entities"]
    for type_, count in scores.gold_entities.items():
        right = round(scores.per_type[type_]["ner_recall"] * count / 100)
        assert (cells[type_].sum(), cells[type_].get(type_, 0)) == (count, right)
        assert types.loc[type_, ["missed", "wrong_type", "wrong_bounds"]].sum() == count - right


def test_the_page_of_hundreds_of_runs_is_small(lab, tmp_path):
    """As if each study had been run 40 times."""
    one, times = lab.rebuilt, 32

    def copies(items, again):
        return [again(item, number) for number in range(times) for item in items]

    def figure(drawn, number):
        path = tmp_path / f"{number}{drawn.path.name}"
        path.symlink_to(drawn.path)
        return replace(drawn, path=path)

    results = copies(one.record.results, lambda r, n: replace(r, run_id=r.run_id + "x" * n))
    many = replace(
        one,
        record=replace(one.record, results=results[::-1]),
        tables={
            name: pd.concat([rows] * times, ignore_index=True) for name, rows in one.tables.items()
        },
        figures=copies(one.figures, figure),
    )
    page = write_page(many, tmp_path).read_text()
    assert page.count('<tr id="run-') > 400 and len(page.encode()) < 3e6
    assert "The page has no room for it" in page and "These are 200 of" in page


@pytest.fixture(scope="module")
def browser(lab, tmp_path_factory):
    """It shows a copy of the page that has no other file beside it."""
    alone, events = shutil.copy(lab.out / "report.html", tmp_path_factory.mktemp("alone")), []
    with new_page() as page:
        for kind in ("dialog", "pageerror", "console", "request"):
            page.on(kind, lambda event: events.append(getattr(event, "url", event)))
        page.goto(f"file://{alone}")
        yield page
    assert [event for event in events if not str(event).startswith("data:")] == [f"file://{alone}"]


@pytest.mark.slow
def test_the_page_follows_dark_mode(browser):
    for scheme in ("dark", "light"):
        browser.emulate_media(color_scheme=scheme)
        paper, least_contrast = colours_of(browser)
        assert (paper < 0.1) == (scheme == "dark") and least_contrast >= 4.5


@pytest.mark.slow
def test_the_report_in_a_browser(lab, browser):
    page = browser
    answer = page.locator(".answer")
    for part in (".verdict", ".step", ".plot"):
        box = answer.locator(part).first.bounding_box()
        assert box["y"] + box["height"] < 800
    gains = table(lab.out, "significance").query("~config.str.contains('fraction')")
    gain, text = gains.set_index("test_set").loc["test"], answer.inner_text()
    assert answer.locator("h2").inner_text().startswith("Yes") == (gain["verdict"] == "better")
    interval = f"a 95% confidence interval of {gain['gain_low']:+z.1f} to"
    assert f"{gain['gain']:+z.1f}, with {interval}" in text
    assert "use moe-2stage with bilstm" in text.lower() and "test: all sets pooled" in text
    drawn = answer.locator(".chosen .value").all_inner_texts()
    assert sorted(drawn) == sorted(f"{g:+z.1f}" for g in gains.query("test_set != 'dev'")["gain"])
    assert "failed: the loss became" in page.locator("#unfinished").inner_text()
    assert page.locator("script").count() == 0 and ODD_SET in text

    answer.locator("summary").click()
    held = table(lab.out, "gazetteer_coverage").set_index("set")["typed_coverage"]
    assert f"holds {held['test']:.0f}% of the test mentions" in answer.inner_text()
    broken = "all => all.filter(a => !document.getElementById(a.hash.slice(1))).length"
    assert page.eval_on_selector_all("a[href^='#']", broken) == 0
    answer.locator(".runs a").first.click()
    link, run = page.locator("tr:target a"), client_of(lab.out).get_run(gain["runs"].split()[0])
    place = f"experiments/{run.info.experiment_id}/runs/{run.info.run_id}"
    place += "?workflowType=machine_learning"
    assert link.is_visible() and link.get_attribute("href") == f"http://127.0.0.1:5000/#/{place}"

    unfold(page)
    assert " ".join(ODD) in page.locator("#table-examples").inner_text()
    widths = page.eval_on_selector_all("img", "all => all.map(image => image.naturalWidth)")
    assert len(widths) == 3 and min(widths) > 500
    marked = page.locator(".errors .gold .fault").evaluate_all(
        "all => all.map(mark => mark.firstChild.data.trim())"
    )
    assert marked and set(marked) <= set(table(lab.out, "errors")["gold"])


@pytest.mark.slow
def test_no_screen_cuts_a_score_off_or_breaks_a_name(browser):
    unfold(browser)
    assert faults_of(browser) == []
    browser.add_style_tag(content=".answer .table > div { container-type: normal }")
    assert any("cut off" in fault for fault in faults_of(browser, SCREENS[:1]))


def test_the_study_in_the_docs_runs(lab, tmp_path, monkeypatch, capsys):
    _, program = re.findall(r"```python\n(.*?)```", (ROOT / "docs/studies.md").read_text(), re.S)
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
    from gemnet.cli import make_app

    monkeypatch.chdir(tmp_path)
    with pytest.raises(package.InputError, match=re.escape(message)):
        make_app()(["sweep", *words.split(), "--encoder", "bilstm"], standalone_mode=False)
    assert not (tmp_path / "runs/mlflow.db").exists()


@pytest.mark.parametrize(
    ("study", "trials"), [("coverage", 8), ("low-resource", 8), ("benchmarks", 2), ("transfer", 4)]
)
def test_each_study_defaults_to_the_demo(study, trials, capsys):
    from gemnet.cli import make_app

    make_app()(["sweep", study, "--encoder", "bilstm", "--dry-run"], standalone_mode=False)
    assert f"{trials} trials, {trials} to run." in capsys.readouterr().out


def test_a_dry_run_counts_the_trainings_that_transfer_shares_with_its_targets():
    listed = here("sweep", "transfer", "--encoder", "bilstm", "--dry-run").stdout
    assert "share one training, so there are 2 in all." in listed


def test_a_study_of_ones_own_refuses_bad_names():
    with pytest.raises(package.InputError, match="cannot be called 'ablation'"):
        package.Study("ablation")
    for axis in ({"seed": 3}, {"runs": 3}, {"updates": 9}, {"clip": float("inf")}, {"x": [1]}):
        with pytest.raises(package.InputError, match=r"tables use that name|finite number"):
            package.Study("mine").add("moe", **axis)


def test_a_misspelt_keyword_is_refused_with_the_right_one():
    with pytest.raises(TypeError, match="Did you mean 'gazetteer'"):
        package.Study("mine", gazetteers="names.tsv")
