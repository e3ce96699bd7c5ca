"""A user's own arm: its registration, its settings and its saved model.

tests/test_research.py takes one through a grid and a search.
"""

import pytest
from support import SMALL, examples_in, here, repeated

import gemnet
from gemnet import InputError, Tagger
from gemnet.config.layers import load_settings
from gemnet.config.plugins import PLUGINS, load_plugins, uninstall
from gemnet.tagger.saved import open_model

GATE = """
import torch, gemnet

class Gate(torch.nn.Module):
    def __init__(self, word_width, cgr_width):
        super().__init__()
        self.project = torch.nn.Linear(cgr_width, word_width)
        self.theta = torch.nn.Linear(2 * word_width, 1)

    def forward(self, h_word, h_cgr, mask):
        h_cgr = self.project(h_cgr)
        w = torch.sigmoid(self.theta(torch.cat([h_word, h_cgr], dim=-1)))
        return w * h_word + (1 - w) * h_cgr

gemnet.register_arm("gate", Gate, cgr=True)
"""


@pytest.fixture
def lowrank(write):
    return write("my arm.py", examples_in("research.md")[0])


@pytest.fixture
def train(brief_demo, tmp_path):
    def trained(name, *words):
        inputs = ["--data", brief_demo, "--gazetteer", brief_demo / "demo-names.tsv"]
        places = ["--out", tmp_path, "--save", tmp_path / name, "--threads", 1]
        here("train", *inputs, *places, *repeated("--set", [*SMALL, "train.fraction=0.5"]), *words)
        return tmp_path / name

    return trained


def test_the_papers_gate_on_the_cgr_scores_exactly_as_moe(train, write):
    ours, theirs = train("moe", "--arm", "moe"), train("gate", "--plugin", write("gate.py", GATE))
    assert open_model(ours).origin.scores["dev"]["md_f1"] > 0
    assert open_model(theirs).origin.scores == open_model(ours).origin.scores


def test_a_plugin_with_no_settings_keeps_the_key_of_its_stored_runs(write, run):
    plugin = write("film.py", examples_in("extending.md")[1])
    words = ["sweep", "benchmarks", "--encoder", "bilstm", "--dry-run", "--plugin", plugin]
    assert "3 trials" in run(*words)[1]
    config = load_settings("quick", None, ()).resolve("bilstm", "film")
    sections = "bilstm data feedforward fusion gazetteer matcher stage1 train words"
    assert sorted(config.model_dump(exclude_defaults=True)) == sections.split()


def test_a_plugins_settings_are_in_no_other_arms_config(lowrank):
    before = load_settings("quick", None, ()).resolve("bilstm", "moe").model_dump()
    load_plugins([lowrank])
    after = load_settings("quick", None, ["lowrank.rank=3"]).resolve("bilstm", "moe").model_dump()
    assert after == before


def test_a_saved_model_keeps_its_settings_and_says_what_it_needs(lowrank, train, run, write):
    config = write("arm.yaml", "when: {lowrank: {lowrank: {rank: 3}}}")
    model = train("model", "--plugin", lowrank, "--config", config)
    assert (model / "plugin.py").read_text() == lowrank.read_text()
    uninstall("lowrank")
    assert open_model(model).config.lowrank.rank == 3
    with pytest.raises(InputError, match=r"needs the arm 'lowrank'.* runs no code from a model"):
        Tagger.load(model)
    assert not PLUGINS

    words = ["tag", model, write("queries.txt", "a query\n"), "--plugin"]
    assert run(*words, model / "plugin.py")[::2] == (0, "")
    lowrank.write_text(lowrank.read_text() + "# Edited.\n")
    assert "has changed since training" in run(*words, lowrank)[2]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("lowrank.rank=2.5", "lowrank.rank cannot be 2.5"),
        ("lowrank.rank=true", "lowrank.rank cannot be True"),
        ("lowrank.rnak=2", "Did you mean 'rank'"),
    ],
)
def test_a_bad_value_gets_one_message(lowrank, run, setting, message):
    status, _, err = run("sweep", "ablation", "--set", setting, "--plugin", lowrank)
    assert status == 2
    assert message in err


class Ranked:
    forward = None

    def __init__(self, word_width, gazetteer_width, rank): ...


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("cgr", {"rank": 1}, "Rename the arm"),
        ("rule", {"rank": 1}, "Rename the arm"),
        ("a", ["rank"], "a dict of defaults"),
        ("a", {"Rank.x": 1}, "cannot be called 'Rank.x'"),
        ("a", {"rank": None}, "the default of rank cannot be None"),
        ("a", {"rank": 1, "depth": 2}, "each of its settings as a keyword"),
    ],
)
def test_bad_settings_are_refused_at_registration(name, settings, message):
    with pytest.raises(InputError, match=message):
        gemnet.register_arm(name, Ranked, settings=settings)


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
