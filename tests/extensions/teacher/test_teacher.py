"""`gemnet train --teacher`: what a student learns, what it must not see, and what is refused."""

import json
import shutil
from itertools import product

import pytest
import torch
from studies.test_leaks import NAMES, SETTINGS, corpus, queries
from support import SMALL, here, repeated
from torchcrf import CRF

from gemnet import Tagger
from gemnet.data.conll import write_conll
from gemnet.data.sentence import Sentence, Span
from gemnet.extensions.teacher.design import ORACLE, OTHER_DATA, OTHER_NAMES, SYNTHETIC
from gemnet.extensions.teacher.recipes import TARGETS, TEXTS
from gemnet.extensions.teacher.stages import cross_entropy
from gemnet.studies.design import make_design
from gemnet.studies.options import Options
from gemnet.tagger.saved import open_model
from gemnet.training.prepare import Preparer

SECRET = "zwolinskyj"
FEW = ["teacher.variants=300", "teacher.per_epoch=40"]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A corpus whose list holds half its dev and test names, a log, and a teacher."""
    home = tmp_path_factory.mktemp("teacher")
    corpus(home / "data", queries(NAMES[120:150], "play"), NAMES[::2])
    lines = [f"Play {NAMES[101]}?", f"play {NAMES[121]}", *(f"{SECRET} {n}" for n in NAMES[150:])]
    (home / "log.txt").write_text("\n".join(lines))
    here("train", *options_of(home), "--arm", "moe", "--save", home / "teacher")
    return home


def options_of(home, *settings, data="data"):
    files = ["--data", home / data, "--gazetteer", home / "names.tsv", "--out", home]
    return [*files, *repeated("--set", [*SETTINGS[1::2], *settings])]


def taught(home, *settings, teacher="teacher", data="data"):
    logged = ["--unlabelled", home / "log.txt", "--teacher", home / teacher]
    return ["train", *options_of(home, *FEW, *settings, data=data), *logged]


def design_with(home, teacher, *settings, lists=("names.tsv",)):
    options = Options(
        [home / "data"],
        [home / name for name in lists],
        ["bilstm"],
        seeds=2,
        assignments=[*SMALL, *FEW, *settings],
        unlabelled=[home / "log.txt"],
        teacher=teacher,
    )
    return make_design(options, home, options.single_arm_and_fallback)


def copy_of(home, folder, **origin):
    """The teacher, as if it had this origin."""
    shutil.copytree(home / "teacher", folder)
    document = json.loads((folder / "gemnet.json").read_text())
    document["origin"] |= origin
    (folder / "gemnet.json").write_text(json.dumps(document))
    return folder


@pytest.fixture(scope="module")
def student(home):
    here(*taught(home), "--save", home / "student")
    return home / "student"


@pytest.fixture(scope="module")
def prepared(home, tmp_path_factory):
    """Two seeds of a student, each on a quarter of train."""
    design = design_with(home, home / "teacher")
    preparer = Preparer(tmp_path_factory.mktemp("cache"), design.corpora)
    return [preparer.prepare(design.cells[0].trial(seed).spec) for seed in design.seeds]


@pytest.mark.parametrize("lengths", [(3, 2), (1, 1)])
def test_the_loss_is_the_mean_likelihood_under_the_teacher(lengths):
    torch.manual_seed(0)
    crfs = [CRF(3, batch_first=True).double() for _ in range(2)]
    emissions = torch.randn(2, 2, max(lengths), 3, dtype=torch.float64)
    expected = 0
    for at, length in enumerate(lengths):
        for tags in product(range(3), repeat=length):
            of_teacher, of_student = (
                crf(own[at : at + 1, :length], torch.tensor([tags]))
                for crf, own in zip(crfs, emissions, strict=True)
            )
            expected -= (of_teacher.exp() * of_student).item()
    sides = [
        (own, crf.start_transitions, crf.transitions, crf.end_transitions)
        for crf, own in zip(crfs, emissions, strict=True)
    ]
    mask = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    assert cross_entropy(*sides, mask).item() == pytest.approx(expected)


def test_the_targets_are_the_gold_tags_and_then_the_teachers(home, prepared):
    trial, tagger = prepared[0], Tagger.load(home / "teacher")
    texts, targets = trial.splits[TEXTS].text.sentences(), trial.splits[TARGETS].columns[TARGETS]
    crf = CRF(3, batch_first=True)
    names = {"start_transitions": "start", "transitions": "moves", "end_transitions": "end"}
    crf.load_state_dict({name: torch.tensor(targets[own]) for name, own in names.items()})
    scores = torch.tensor(targets["values"]).float().split(trial.splits[TEXTS].lengths.tolist())
    begins = [[at for at, tag in enumerate(crf.decode(s[None])[0]) if tag == 1] for s in scores]
    gold = [[span.start for span in text.spans] for text in trial.train.text.sentences()]
    found = tagger.tag_many([text.words for text in texts[len(gold) :]])
    assert begins == gold + [[entity.start_word for entity in own] for own in found]


def test_no_logged_query_or_variant_is_a_dev_or_test_text(prepared):
    texts = {text.words for text in prepared[0].splits[TEXTS].text.sentences()}
    assert (SECRET, NAMES[150]) in texts
    assert texts & {("play", name) for name in NAMES[150:]}, "variants take listed names"
    assert not {text[:2] for text in texts} & {("play", name) for name in NAMES[100:150]}


def test_seeds_share_the_teachers_labels(prepared):
    assert len([path for path in prepared[0].cache.glob("teacher-*") if path.is_dir()]) == 1


def test_the_order_of_the_gazetteers_changes_no_text(home, tmp_path):
    (home / "more.tsv").write_text("".join(f"{name}x\tX\n" for name in NAMES))
    texts = []
    for lists in (["names.tsv", "more.tsv"], ["more.tsv", "names.tsv"]):
        design = design_with(home, home / "teacher", lists=lists)
        trial = Preparer(tmp_path / lists[0], design.corpora).prepare(design.cells[0].trial(1).spec)
        texts.append(list(trial.splits[TEXTS].text.sentences()))
    assert texts[0] == texts[1]


def test_a_teacher_with_nothing_to_label_is_refused(home, run, write):
    known = write("known.txt", "".join(f"play {name}\n" for name in NAMES[:150]))
    options = options_of(home, "teacher.variants=0")
    _, _, err = run(
        "train", *options, "--unlabelled", known, "--teacher", home / "teacher", "--save", "model"
    )
    assert "the teacher has no text to label" in " ".join(err.split())


def test_epochs_take_turns_at_the_teachers_texts_and_all_read_the_gold(prepared):
    targets, gold = prepared[0].splits[TARGETS], set(range(len(prepared[0].train)))
    first, second = (set(targets.of_epoch(epoch).tolist()) for epoch in (1, 2))
    assert first & second == gold
    assert first | second == set(range(len(targets)))


def test_the_key_follows_the_teachers_weights_and_not_its_place(home, student, tmp_path):
    moved = copy_of(home, tmp_path / "moved")
    own, same, other = (
        design_with(home, teacher).cells[0].trial(1).key
        for teacher in (home / "teacher", moved, student)
    )
    assert own == same != other


def test_the_rival_is_the_model_that_no_teacher_and_no_log_would_give(home):
    plain = Options([home / "data"], [home / "names.tsv"], ["bilstm"], assignments=SMALL)
    (expected,) = make_design(plain, home, plain.single_arm_and_fallback).cells
    assert design_with(home, home / "teacher").cells[1].trial(1).key == expected.trial(1).key


def test_the_card_compares_the_student_with_the_same_arm_alone(student):
    card = (student / "README.md").read_text()
    assert "Kept moe-2stage with the teacher" in card
    assert "for moe-2stage alone, a difference of" in card


def test_a_student_holds_no_word_that_only_the_log_has(student):
    files = [file for file in student.rglob("*") if file.is_file()]
    assert not [file for file in files if SECRET.encode() in file.read_bytes()]


def test_a_teacher_that_harms_is_not_kept(home, run):
    """This one has learned that the entity is the word before the name."""
    shutil.copytree(home / "data", home / "wrong")
    for split, names in (("train", NAMES[:100]), ("dev", NAMES[100:120])):
        wrong = [Sentence(("play", name), (Span(0, 1, "X"),)) for name in names]
        write_conll(home / f"wrong/{split}.txt", wrong)
    here("train", *options_of(home, data="wrong"), "--arm", "none", "--save", home / "bad")
    (home / "more.txt").write_text("".join(f"play {a[:4]}{a[::-1][:3]}\n" for a in NAMES))
    settings = "teacher.other_data=true", "teacher.per_epoch=1000"
    command = taught(home, *settings, teacher="bad")
    _, out, _ = run(*command, "--unlabelled", home / "more.txt", "--arm", "moe", "--save", "model")
    assert "Kept moe alone, as the teacher made the model clearly worse" in out
    assert OTHER_DATA not in out


@pytest.mark.parametrize(
    ("origin", "note"),
    [
        ({"oracle": True}, ORACLE),
        ({"synthetic": ["dev"]}, SYNTHETIC),
        ({"notes": [SYNTHETIC]}, SYNTHETIC),
        ({"train_digest": ""}, OTHER_DATA),
    ],
)
def test_the_teachers_marks_pass_to_the_student(home, student, tmp_path, origin, note):
    teacher = copy_of(home, tmp_path / "teacher", **origin)
    part = design_with(home, teacher, "teacher.other_data=true").cells[0].parts[-1]
    unmarked = open_model(student).origin
    marked = part.marked(unmarked)
    assert marked.notes == [*unmarked.notes, note]
    assert marked.oracle == (note == ORACLE)
    assert bool(marked.train_digest) == (note != OTHER_DATA)


def test_a_teacher_whose_names_were_changed_gives_a_caveat(home, student, tmp_path):
    teacher = Tagger.load(home / "teacher")
    teacher.add_names({"X": NAMES[100:150]})
    teacher.save(tmp_path / "changed")
    part = design_with(home, tmp_path / "changed").cells[0].parts[-1]
    assert OTHER_NAMES in part.marked(open_model(student).origin).notes


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--arm", "moe-adapt"], "moe-adapt learns from the log in its own way"),
        (["--arm", "subtagger"], "does not work with the arm subtagger"),
        (["--set", "coverage.percent=50"], "does not work with coverage.percent"),
    ],
)
def test_a_student_that_cannot_be_taught_is_refused(home, run, more, message):
    status, _, err = run(*taught(home), *more, "--save", "model")
    assert status == 2
    assert message in " ".join(err.split())


def test_a_teacher_needs_a_log(home, run):
    _, _, err = run("train", *options_of(home), "--teacher", home / "teacher", "--save", "model")
    assert "Give one as --unlabelled FILE" in " ".join(err.split())


def test_a_folder_that_is_no_model_is_refused(home, run):
    _, _, err = run(*taught(home, teacher="data"), "--save", "model")
    assert "has no gemnet.json" in " ".join(err.split())


@pytest.mark.parametrize(
    ("label", "message"),
    [("Y", "(it lacks Y; the corpus lacks X)"), ("X", "--set teacher.other_data=true")],
)
def test_a_teacher_with_other_labels_or_that_saw_dev_is_refused(home, run, label, message):
    (home / label).mkdir()
    for split, names in (("train", NAMES[20:100]), ("dev", NAMES[:20])):
        texts = [Sentence(("play", name), (Span(1, 2, label),)) for name in names]
        write_conll(home / f"{label}/{split}.txt", texts)
    _, _, err = run(*taught(home, data=label), "--save", "model")
    assert message in " ".join(err.split())
