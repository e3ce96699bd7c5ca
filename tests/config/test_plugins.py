"""A user's own arm, from the example in the docs."""

import json

import pytest
from support import SMALL, examples_in, repeated, runs_of, sweep_options, table

import gemnet
from gemnet import InputError, Tagger
from gemnet.config.arms import ARMS
from gemnet.config.plugins import PLUGINS


@pytest.fixture
def plugin(write):
    source = examples_in("extending.md")[1]
    assert len(source.splitlines()) < 30
    return write("my arm.py", source)


def forget():
    del PLUGINS["film"], ARMS["film"]


def test_it_joins_the_tables_and_its_model_says_what_it_needs(plugin, demo, run, write, tmp_path):
    options = sweep_options(demo, tmp_path, arms=["none", "film"], settings=["train.fraction=1"])
    config = write("arm.yaml", "when: {film: {matcher: {dropout: 0.1}}}")
    options += ["--plugin", plugin, "--config", config]
    assert run("sweep", "ablation", *options)[0] == 0
    forget()
    assert run("report", "--out", tmp_path)[0] == 0
    f1 = table(tmp_path, "ablation").set_index("arm")["test_ner_f1_mean"]
    assert f1["film"] > f1["none"] + 10 and "se film with" in (tmp_path / "report.html").read_text()

    assert run("export", "--out", tmp_path, "--save", "model")[0] == 0
    assert (tmp_path / "model/plugin.py").read_text() == plugin.read_text()
    status, _, err = run("tag", "model", demo / "test.txt")
    assert status == 2 and "needs the arm 'film'" in err and not PLUGINS
    with pytest.raises(InputError, match="runs no code from a model"):
        Tagger.load(tmp_path / "model")
    words = ["tag", "model", demo / "test.txt", "--format", "conll", "--plugin"]
    _, tagged, err = run(*words, "model/plugin.py")
    scores = json.loads(run("score", demo / "test.txt", write("tagged", tagged), "--json")[1])
    assert scores["ner_f1"] == pytest.approx(f1["film"], abs=1e-3) and not err

    plugin.write_text(plugin.read_text() + "# Edited.\n")
    assert "has changed since training" in run(*words, plugin)[2]
    status, out, err = run("sweep", "ablation", *options)
    assert "1 of 2 trials are done" in err and "trial(s) on other versions" in out
    assert len(runs_of(tmp_path)) == 5 and list(table(tmp_path, "ablation")["arm"]) == [
        "none",
        "control",
        "film",
    ]


def test_it_is_among_the_default_arms(plugin, run):
    _, out, _ = run("sweep", "benchmarks", "--encoder", "bilstm", "--dry-run", "--plugin", plugin)
    assert "film" in out and "3 trials" in out
    _, out, _ = run("train", "--plugin", plugin, *repeated("--set", SMALL), "--save", "model")
    assert "Saved film" in out and "--plugin" in out


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("import gemnet\nclass\n", "arm.py, line 2: SyntaxError"),
        ("import gemnet\n\nimport no_such_module\n", "arm.py, line 3: ModuleNotFoundError"),
        ("import gemnet\n", "registers no arm"),
        (
            "import gemnet, torch\ngemnet.register_arm('moe', torch.nn.ReLU)",
            "cannot be called 'moe'",
        ),
        ("import gemnet, torch\ngemnet.register_arm('a', torch.nn.ReLU())", "not an instance"),
    ],
)
def test_a_bad_file_gets_one_message(run, write, source, message):
    status, _, err = run("sweep", "ablation", "--plugin", write("arm.py", source))
    assert status == 2 and message in err and err.count("\n") == 1


def test_a_class_with_no_file_is_refused():
    with pytest.raises(InputError, match=r"Put it in a \.py file"):
        gemnet.register_arm("a", type("Typed", (), {"forward": None, "__module__": "nowhere"}))
