"""`sweeps/ace.py` on a corpus with no test file: stopped in a search, resumed, and exported."""

import shutil
from types import SimpleNamespace

import pytest
from safetensors.torch import load_file
from support import (
    SMALL,
    curve_of,
    here,
    not_in_train,
    repeated,
    runs_of,
    table,
)

from gemnet import Tagger
from gemnet.data.conll import read_conll
from gemnet.evaluation.scores import score
from gemnet.sweep.progress import Display
from gemnet.training.events import History
from gemnet.training.outcome import episodes_of

EPISODES = 6
SETTINGS = [own for own in SMALL if not own.startswith(("train.lr", "train.epochs", "subtagger"))]
SETTINGS += ["context.sentences=4", "augment.times=2", "train.head_lr=0.02", "stage1.epochs=1"]
CONFIG = """
train: {lr: 0.02, epochs: 2}
when:
  fine-tune: {train: {lr: 0.005, epochs: 4}}
  episodes: {train: {epochs: 1}}
"""


@pytest.fixture(scope="module")
def study(demo, tiny_bert, tmp_path_factory):
    home = tmp_path_factory.mktemp("ace")
    data, out = shutil.copytree(demo, home / "corpus"), home / "runs"
    (data / "test.txt").replace(data / "dev.txt")
    options = ["--data", data, "--gazetteer", data / "demo-names.tsv", "--encoder", tiny_bert]
    options += repeated("--set", [*SETTINGS, f"ace.episodes={EPISODES}"])
    (config := home / "config.yaml").write_text(CONFIG)
    options += ["--config", config, "--seeds", 1, "--gpus-per-trial", 0]
    inputs = list(options)
    options += [*repeated("--variant", ["ace", "random-masks", "joined"]), "--out", out]
    on_event, reached = Display.on_event, 2

    def interrupt(display, key, event):
        if isinstance(event, History) and len(episodes_of(event.epochs)) == reached:
            raise KeyboardInterrupt
        on_event(display, key, event)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Display, "on_event", interrupt)
        first = here("sweeps/ace.py", *options, status=130).stderr
    done = here("sweeps/ace.py", *options)
    return SimpleNamespace(
        data=data, inputs=inputs, out=out, reached=reached, first=first, done=done
    )


def test_it_says_the_size_first_and_goes_on_at_the_right_episode(study):
    assert study.first.index("The embeddings will take up to") < study.first.index("finished")
    assert "1 of 5 trials are done already." in study.done.stderr
    assert study.reached < EPISODES and f"and episode {study.reached}." in study.done.stderr
    runs = [run for run in runs_of(study.out) if run.data.params["arm"] != "control"]
    assert [run.info.status for run in runs] == ["FINISHED"] * 5


def test_each_episode_is_logged_once(study):
    rows = table(study.out, "ace_episodes").query("variant == 'ace'")
    (run,) = (run for run in runs_of(study.out) if run.info.run_id == rows["runs"].iloc[0])
    name = "tuned tiny-bert"
    columns = {"score": "dev_f1", f"mask/{name}": f"{name} on", "probability/words": "words chance"}
    for metric, column in columns.items():
        steps, values = zip(*curve_of(study.out, run, f"episode/{metric}"), strict=True)
        assert steps == tuple(range(1, EPISODES + 1))
        assert values == pytest.approx(tuple(rows[column]), abs=1e-4)
    assert rows["words chance"].nunique() > 1
    assert set(table(study.out, "ace_episodes").query("variant != 'ace'")["words chance"]) == {0.5}


def test_the_exported_search_gives_the_tables_on_the_second_half_of_dev(study, run, tmp_path):
    encoder, system = (row for _, row in table(study.out, "ace_encoders").iterrows())
    assert (encoder["model"], system["test_is"]) == ("tiny-bert, fine-tuned", "half of dev")
    assert run("export", "--out", study.out, "--run", system["runs"], "--save", "model")[0] == 0
    tagger, dev = Tagger.load(tmp_path / "model"), read_conll(study.data / "dev.txt")
    gold, predicted = [], []
    for domain in dict.fromkeys(sentence.domain for sentence in dev):
        own = [sentence for sentence in dev if sentence.domain == domain]
        gold += (half := not_in_train(own[(len(own) + 1) // 2 :], study.data))
        found = tagger.tag_many([sentence.words for sentence in half], document=True)
        predicted += [[(e.start_word, e.end_word, e.type) for e in own] for own in found]
    scores, types = score(gold, predicted), table(study.out, "ace_types").iloc[-1]
    assert system["test_macro_f1_mean"] == pytest.approx(scores.overall["macro_f1"], abs=1e-4)
    for type_, own in scores.per_type.items():
        assert types[f"{type_}_ner_f1"] == pytest.approx(own["ner_f1"], abs=1e-4)
    full, random = (row for _, row in table(study.out, "ace_ablation").iterrows())
    assert 0 < full["test_ner_f1_mean"] == pytest.approx(scores.overall["ner_f1"], abs=1e-4)
    gain = random["test_ner_f1_mean"] - full["test_ner_f1_mean"]
    assert random["gain"] == pytest.approx(gain, abs=1e-3)


def test_brief_has_its_own_baseline_beside_joined(study, tmp_path):
    out = shutil.copytree(study.out, tmp_path / "runs")
    here("sweeps/ace.py", *study.inputs, "--variant", "brief", "--out", out)
    models = table(out, "ace").set_index(["variant", "arm"]).sort_index()["test_ner_f1_mean"]
    rows = table(out, "ace_gazetteer").query("test_set == 'test'").set_index("variant")
    assert list(rows.index) == ["joined", "brief"]
    for variant, row in rows.iterrows():
        baselines = models[variant].drop("moe-2stage")
        assert (baselines - row["without_f1"]).abs().min() < 1e-3
        assert row["with_f1"] == pytest.approx(models[variant]["moe-2stage"], abs=1e-3)


def test_the_gazetteer_joins_the_selected_concatenation(study, run, tmp_path):
    row = table(study.out, "ace_gazetteer").set_index("test_set").loc["test"]
    assert row["gain"] == pytest.approx(row["with_f1"] - row["without_f1"], abs=1e-3)
    joined = table(study.out, "ace").set_index("arm")["runs"]["moe-2stage"]
    assert run("export", "--out", study.out, "--run", joined, "--save", "model")[0] == 0
    selected = table(study.out, "ace_encoders")["selected"].iloc[-1].split(" + ")
    mask = load_file(tmp_path / "model/weights.safetensors")["word_expert.selected"].tolist()
    assert mask == [name in selected for name in ("words", "characters", "tuned tiny-bert")]
    assert run("report", "--out", study.out)[0] == 0
    assert "The concatenation with a gazetteer" in (study.out / "report.html").read_text()
