"""The arm `moe-robust`: its slotted queries, its log, and what they bring."""

import json
import random
import shutil
from collections import Counter

import numpy as np
import pytest
import torch
from support import FEW_QUERIES, SMALL, repeated
from trials import CPU

from gemnet import Tagger
from gemnet.config.layers import load_settings
from gemnet.data.conll import read_conll, write_conll
from gemnet.data.packed import Packed
from gemnet.data.sentence import Sentence, Span
from gemnet.data.text import TextRule
from gemnet.extensions.adaptation.frames import crop_frames
from gemnet.extensions.adaptation.network import RobustMasking
from gemnet.extensions.adaptation.slotted import Slotter
from gemnet.gazetteer.coverage import Labels
from gemnet.gazetteer.matcher import Matcher
from gemnet.model.batch import batch_of
from gemnet.studies.design import make_design
from gemnet.studies.options import Options
from gemnet.training.prepare import Preparer
from gemnet.training.weights import new_network

TRAIN = Packed.of(
    [
        Sentence(
            ("so", "ann", "lee", "left", "old", "town"), (Span(1, 3, "person"), Span(4, 6, "LOC"))
        ),
        Sentence(("so", "she", "left"), ()),
    ]
)
NAMES = {
    "PER": ["Bo Ek", "Cy Ox", "Di Um"],
    "LOC": ["Ham Bay", "Ilk Fen", "Di Um"],
    "CW": ["Jo Ku"],
}
LOG = [f"{name} {word}" for name in ("bo ek", "cy ox", "jo ku") for word in ("age", "wife")]
LOG += ["map of ham bay", "map of ilk fen", "map of di um", "ham bay zyx", "ilk fen"]


def robust(*assignments):
    settings = load_settings("quick", None, ["coverage.labels=[PER=person]", *assignments])
    return settings.resolve("bilstm", "moe-robust").robust


def slotter():
    labels = Labels(list(NAMES), TRAIN.types, robust().labels)
    own = Slotter(TRAIN, NAMES, labels, TextRule())
    own.mine([tuple(query.split()) for query in LOG], Matcher(NAMES, TextRule()), labels.label_of)
    return own


def test_a_frame_is_mined_around_a_name_of_one_label_among_common_words():
    assert {label: Counter(frames) for label, frames in slotter().mined.items()} == {
        "person": {((), ("age",)): 2, ((), ("wife",)): 2},
        "LOC": {(("map", "of"), ()): 2},
    }


def test_a_crop_stops_short_of_the_next_entity():
    crops = [crop_frames(TRAIN, random.Random(seed)) for seed in range(50)]
    assert {own["LOC"][0] for own in crops} == {((), ()), (("left",), ())}
    assert {own["person"][0][1] for own in crops} == {(), ("left",)}


@pytest.mark.parametrize("listed", [0, 0.7, 1])
def test_slots_hold_the_labels_equally_and_the_listed_share_of_names(listed):
    names = Counter()
    for words, (span,), _ in slotter().sentences(robust(f"robust.listed={listed}"), 2_000, 1):
        names[span.type, " ".join(words[span.start : span.end])] += 1
    seen = {("person", "ann lee"), ("LOC", "old town")}
    known = {("person", n) for n in NAMES["PER"]} | {("LOC", n) for n in NAMES["LOC"]}
    assert set(names) <= seen | known
    assert sum(names[name] for name in known) / 2_000 == pytest.approx(listed, abs=0.03)
    assert sum(n for (label, _), n in names.items() if label == "LOC") == pytest.approx(1e3, abs=60)


@pytest.fixture(scope="module")
def inputs(demo, tmp_path_factory):
    """Only sentences are labelled. The log is the demo's training queries."""
    data = shutil.copytree(demo, tmp_path_factory.mktemp("robust") / "corpus")
    short = [s for s in read_conll(demo / "train.txt") if s.domain != "sentences"]
    for split in ("train.txt", "dev.txt"):
        write_conll(data / split, [s for s in read_conll(demo / split) if s.domain == "sentences"])
    (log := data.with_name("log.txt")).write_text("".join(" ".join(s.words) + "\n" for s in short))
    return data, demo / "demo-names.tsv", log


def prepared(inputs, cache, *settings, log=None, seed=1, encoder="bilstm"):
    data, names, own_log = inputs
    files = names if isinstance(names, list) else [names]
    request = Options(
        [data],
        files,
        [encoder],
        assignments=[*SMALL, *FEW_QUERIES, *settings],
        unlabelled=[log or own_log],
    )
    design = make_design(request, cache, ["moe-robust"])
    return Preparer(cache, design.corpora).prepare(design.cells[0].trial(seed).spec)


def test_each_epoch_has_all_real_sentences_and_new_queries_of_which_some_are_hidden(
    inputs, tmp_path
):
    train = prepared(inputs, tmp_path, "robust.queries=500", "robust.listed=1").train
    sentences, rng = train.text.sentences(), np.random.default_rng(0)
    epochs = [set(np.concatenate(train.training_batches(16, rng, e))) for e in (1, 2, 3, 4)]
    real = {at for at, own in enumerate(sentences) if own.domain == "sentences"}
    assert len(real) == 120 and epochs[0] & epochs[1] == epochs[1] & epochs[2] == real
    assert {len(own) for own in epochs} == {620} and epochs[3] == epochs[0]
    slotted = np.array(sorted(epochs[0] - real))
    matches = batch_of(train, slotted, CPU.device).matches
    places = [slice(*own.spans[0][:2]) for own in sentences.pick(slotted)]
    names = [row[place] for row, place in zip(matches, places, strict=True)]
    shown = [bool(name[0, 1::2].any() and name[1:, 2::2].any(dim=1).all()) for name in names]
    assert np.mean(shown) == pytest.approx(0.4, abs=0.07)


def test_a_log_as_a_spreadsheet_saves_it_gives_the_same_queries(inputs, tmp_path, write):
    rows = (
        f"{at};{line.upper()}\r\n\r\n" for at, line in enumerate(inputs[2].read_text().splitlines())
    )
    sheet = write("log.csv", "\ufeffSearches in May\r\nId;Query\r\n" + "".join(rows))
    plain, saved, other = (
        list(prepared(inputs, tmp_path, **own).train.text.sentences())
        for own in ({}, {"log": sheet}, {"seed": 2})
    )
    assert plain == saved != other


def test_dropped_and_blacked_out_matches_leave_no_trace(inputs, tmp_path):
    batch = batch_of(prepared(inputs, tmp_path).dev, np.arange(100), CPU.device)
    torch.manual_seed(0)

    def masked(*options):
        config = load_settings("quick", None, options).resolve("bilstm", "moe-robust")
        result = RobustMasking(config)(batch)
        return result.matches, result.extra["partials"]

    whole = batch.extra["partials"]
    matches, partials = masked("robust.blackout=0.5")
    is_dark = (matches[..., 0] == 1).all(dim=1) & (partials == 0).flatten(1).all(dim=1)
    assert 35 < is_dark.sum() < 65
    assert torch.equal(partials[~is_dark], whole[~is_dark])
    matches, partials = masked("robust.blackout=0", "matcher.dropout=0.5")
    was_dropped = (matches[..., 0] == 1) & (batch.matches[..., 0] == 0)
    assert was_dropped.any()
    assert not partials[was_dropped][:, 3::4].any()
    assert torch.equal(partials[~was_dropped], whole[~was_dropped])


def test_the_word_loss_is_that_of_a_gate_that_takes_the_words_alone(inputs, tmp_path):
    trial = prepared(inputs, tmp_path, "robust.word_loss=0.3")
    network, batch = new_network(trial, CPU).eval(), batch_of(trial.train, np.arange(9), CPU.device)
    whole, network.fusion.word_loss = network.loss(batch), 0
    gated = network.loss(batch)
    network.fusion.theta.bias.data.fill_(1e3)
    torch.testing.assert_close(whole, gated + 0.3 * network.loss(batch))


def options(inputs, *settings):
    words = ["--data", inputs[0], "--gazetteer", inputs[1], "--encoder", "bilstm"]
    return words + repeated("--set", [*SMALL, *FEW_QUERIES, *settings])


def test_a_model_names_its_log_and_its_added_names_tag_as_they_do_once_saved(inputs, run, tmp_path):
    words = options(inputs, "train.fraction=1", "robust.glance=4")
    assert (
        run(
            "train",
            *words,
            "--unlabelled",
            inputs[2],
            "--arm",
            "moe-robust",
            "--threads",
            1,
            "--save",
            "m",
        )[0]
        == 0
    )
    origin = json.loads((tmp_path / "m" / "gemnet.json").read_text())["origin"]
    assert origin["arm"] == "moe-robust" and origin["config"].endswith(" unlabelled=log.txt")

    tagger, gold = Tagger.load(tmp_path / "m"), read_conll(inputs[0] / "dev.txt")
    texts = [sentence.words for sentence in gold]
    before = tagger.tag_many(texts)
    tagger.add_names({"CORP": [f"{text[0]} works" for text in texts]})
    tagger.save(tmp_path / "changed")
    assert before != tagger.tag_many(texts) == Tagger.load(tmp_path / "changed").tag_many(texts)


def test_a_log_adds_the_arm_to_the_defaults_and_changes_no_other_trial(inputs, run):
    without, given = (
        run("sweep", "ablation", *options(inputs), "--dry-run", "--seeds", 1, *more)[1]
        for more in ([], ["--unlabelled", inputs[2]])
    )
    assert "moe-robust" not in without and "moe-robust" in given
    keys = [
        make_design(
            Options([inputs[0]], [inputs[1]], ["bilstm"], unlabelled=logs), inputs[0].parent, arms
        ).trials()
        for arms in [["moe-2stage", "moe-robust"]]
        for logs in ([], [inputs[2]])
    ]
    assert [a.key == b.key for a, b in zip(*keys, strict=True)] == [True] * 3 + [False] * 3


@pytest.mark.parametrize(
    ("content", "more", "message"),
    [
        ("", [], "log.txt: holds no query"),
        ("no name here\n", [], "log.txt: no query has a listed name of CORP, CW"),
        ("a b\tc d\n", [], "as in --log-column 1"),
        (b"caf\xe9\n", [], "log.txt, line 1"),
        ("a\n", ["--set", "coverage.percent=50"], "takes no coverage.percent"),
        ("a\n", ["--set", "robust.hidden=60"], "robust.hidden cannot be 60"),
    ],
)
def test_bad_input_is_explained(inputs, run, write, content, more, message):
    log = write("log.txt", content)
    status, _, error = run(
        "train", *options(inputs), "--unlabelled", log, *more, "--arm", "moe-robust", "--save", "m"
    )
    assert status == 2 and message in error


def test_a_cased_model_mines_its_log_and_files_give_the_same_queries_in_any_order(inputs, write):
    data, names, log = inputs
    header, *rows = names.read_text().title().splitlines(keepends=True)
    halves = [write(f"{at}.tsv", header + "".join(rows[at::2])) for at in (0, 1)]
    trains = []
    for at, files in enumerate((halves, halves[::-1])):
        cache = files[0].with_name(f"cache-{at}")
        trial = prepared((data, files, log), cache, "data.lowercase=false")
        trains.append(list(trial.train.text.sentences()))
    assert trains[0] == trains[1] and any(s.words[:2] == ("how", "old") for s in trains[0])


def test_with_context_a_slotted_query_has_no_neighbours(inputs, tiny_bert, tmp_path):
    train = prepared(inputs, tmp_path, "context.sentences=4", encoder=str(tiny_bert)).train
    sizes = np.bincount(blocks := train.blocks["values"])[blocks]
    assert set(sizes[:120]) == {4} and set(sizes[120:]) == {1}
