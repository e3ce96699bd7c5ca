from operator import attrgetter

import pytest

from gemnet.config.layers import load_settings
from gemnet.config.space import SPACES, Range, read_space, space_for
from gemnet.core.errors import InputError
from gemnet.studies.trainable import _settings_once


def test_the_paper_preset_has_the_optima_of_tables_14_and_15():
    paper = load_settings("paper", None, [])
    lstm, bert = paper.resolve("bilstm", "moe"), paper.resolve("transformer", "moe-2stage")
    assert (lstm.bilstm.hidden, lstm.feedforward.dim, lstm.cgr.dim) == (256, 512, 100)
    assert (lstm.train.optimizer, lstm.train.lr, lstm.train.batch_size) == ("adam", 1e-3, 32)
    assert (bert.feedforward.dim, bert.cgr.dim, bert.cgr.hidden) == (768, 50, 384)
    assert (bert.stage1.optimizer, bert.stage1.lr) == ("adam", 3e-4)
    assert (bert.train.optimizer, bert.train.lr, bert.train.batch_size) == ("bert_adam", 3e-5, 25)


def test_an_option_beats_a_file_and_an_arm_beats_an_encoder(write):
    text = """
    when:
      moe: {train: {lr: 3e-1}}
      bilstm: {train: {lr: 0.2}}
    train: {lr: 0.1, patience: 2}
    """
    settings = load_settings("quick", write("c.yaml", text), ["train.patience=7"])
    cells = [("transformer", "none"), ("bilstm", "none"), ("bilstm", "moe")]
    assert [settings.resolve(*cell).train.lr for cell in cells] == [0.1, 0.2, 0.3]
    assert (
        settings.describe("bilstm", "moe", settings.resolve("bilstm", "moe"))
        == "quick train.lr=0.3 train.patience=7"
    )


def test_a_setting_changes_only_the_arms_that_use_it():
    plain, changed = (load_settings("quick", None, options) for options in ([], ["cgr.dim=7"]))
    assert changed.resolve("bilstm", "binary") == plain.resolve("bilstm", "binary")
    assert changed.resolve("bilstm", "moe").cgr.dim == 7
    configs = [changed.resolve("bilstm", arm) for arm in ("binary", "moe")]
    assert changed.unused_options(configs[:1]) == ["--set cgr.dim=7"]
    assert changed.unused_options(configs) == []


def test_a_label_shows_what_a_setting_implies():
    settings = load_settings("quick", None, ["train.epochs=5"])
    assert (
        settings.describe("bilstm", "none", settings.resolve("bilstm", "none"))
        == "quick train.epochs=5 train.min_updates=0"
    )


@pytest.mark.parametrize("kind", ["bilstm", "transformer"])
def test_the_quick_space_holds_the_quick_preset(kind):
    settings = load_settings("quick", None, [])
    for name, values in space_for(
        read_space(SPACES["quick"]), settings, kind, "moe-2stage"
    ).items():
        start = attrgetter(name)(settings.resolve(kind, "moe-2stage"))
        if start != "auto":
            assert (
                start in values if isinstance(values, list) else values.low <= start <= values.high
            )


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("train.epoch=3", "Did you mean 'epochs'"),
        ("trian.epochs=3", "Did you mean 'train'"),
        ("epochs=3", "section.key=value"),
        ("train.epochs=0", "train.epochs cannot be 0"),
        ("train.patience=true", "should be a number"),
        ("train.lr=.nan", "train.lr cannot be nan"),
        ("matcher.overlaps=some", "'all', 'longest-per-type' or 'longest'"),
        ("train.lr=2020-13-45", "train.lr cannot be '2020-13-45'"),
        ("train.lr=[", "not a YAML value"),
    ],
)
def test_a_wrong_option(option, message):
    with pytest.raises(InputError, match=message):
        load_settings("quick", None, [option]).resolve("bilstm", "none")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("train: 3", "not keys with values"),
        ("a: [", "line 1"),
        ("format: 2", "Upgrade gemnet"),
        ("train: {lr: 1}\ntrain: {epochs: 2}", "line 2: .*'train' is repeated"),
    ],
)
def test_a_wrong_file(write, text, message):
    with pytest.raises(InputError, match=message):
        load_settings("quick", write("c.yaml", text), [])


def test_a_space_holds_what_the_arm_and_encoder_use_and_no_option_fixed():
    settings = load_settings("quick", None, ["feedforward.layers=1"])
    items = read_space(SPACES["paper"])
    baseline = space_for(items, settings, "transformer", "none")
    assert baseline == {
        "feedforward.activation": ["linear", "tanh", "relu"],
        "train.batch_size": Range(low=16, high=32),
        "train.lr": Range(low=1e-5, high=1e-4, log=True),
    }
    added = space_for(items, settings, "transformer", "moe-2stage").keys() - baseline.keys()
    assert added == {"cgr.dim", "cgr.dropout", "stage1.lr", "stage1.optimizer"}
    assert isinstance(space_for(items, settings, "bilstm", "moe")["cgr.dropout"].low, float)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("train: {lr: 0.1}", "Write {low"),
        ("train: {lr: {min: 1, max: 2}}", "Write {low"),
        ("train: {lr: {low: 2, high: 1}}", "low is above high"),
        ("train: {batch_size: {low: 0, high: 4}}", "batch_size cannot be 0"),
        ("train: {warmup: {low: 0, high: 0.5, log: true}}", "cannot reach 0"),
        ("train: {optimizer: [adam, lion]}", "cannot be 'lion'"),
        ("train: {fraction: [0.5, 1]}", "cannot be searched"),
    ],
)
def test_a_wrong_space(write, text, message):
    with pytest.raises(InputError, match=message):
        items = read_space(write("s.yaml", text))
        space_for(items, load_settings("quick", None, []), "bilstm", "none")


@pytest.mark.parametrize("command", ["sweep ablation --dry-run", "train --save m", "check nowhere"])
@pytest.mark.parametrize("again", ["train.epochs=2", " train.epochs = 3"])
def test_a_key_that_is_set_twice_is_refused(run, command, again):
    status, _, err = run(*command.split(), "--set=train.epochs=2", "--set", again)
    assert status == 2
    assert "train.epochs is also given by --set train.epochs=2" in err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("coverage --dynamic --set coverage.dynamic=false", "also given by --dynamic"),
        ("ablation --set train.lr=0.1 --set train={lr:0.2}", "write it as section.key=value"),
    ],
)
def test_a_key_that_another_option_also_gives_is_refused(run, demo, words, message):
    files = ["--data", demo, "--gazetteer", demo / "demo-names.tsv", "--encoder", "bilstm"]
    status, _, err = run("sweep", *words.split(), *files, "--dry-run")
    assert status == 2
    assert message in err


@pytest.mark.parametrize(
    "text",
    [
        "train: {lr: 0.1, 'lr': 0.2}",
        "train: {lr: 0.1}\ntrain: {epochs: 2}",
        "train: {lr: 0.1}\ntrain.lr: 0.2",
        "when: {moe: {train: {lr: 0.1}}, moe: {train: {lr: 0.2}}}",
    ],
)
def test_a_key_that_a_file_gives_twice_is_refused(write, text):
    with pytest.raises(InputError, match=r"is repeated|train\.lr holds"):
        load_settings("quick", write("c.yaml", text), [])


def test_a_tune_config_that_gives_a_key_dotted_and_inside_its_section_is_refused():
    with pytest.raises(InputError, match=r"train\.lr is also given inside its section"):
        _settings_once({"train.lr": 0.1, "train": {"lr": 0.2}})
