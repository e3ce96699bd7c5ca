"""`--vectors` with a Hugging Face model: word vectors from its table of pieces."""

import json
import shutil
import string
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file
from support import here, runs_of, sweep_options
from tokenizers.implementations import BertWordPieceTokenizer

from gemnet import Tagger
from gemnet.core.errors import InputError
from gemnet.data.conll import read_conll
from gemnet.data.vectors import read_saved_vectors
from gemnet.data.wordpiece import UNKNOWN_PIECE, WordPiece
from gemnet.evaluation.scores import score
from gemnet.inputs import piece_table
from gemnet.inputs.recipes.lexicon import build_lexicon
from gemnet.inputs.vector_sources import find_vectors, load_vectors
from gemnet.studies.design import make_design
from gemnet.studies.options import Options

LETTERS = "abAB1éÉİıßΣσς한東京.-'$^¿€ \t\u00a0\u0301\u200b\u00ad\x00\x1f\x85\ufffd\U0001f600"  # noqa: RUF001


def vectors_of(place):
    return load_vectors(find_vectors(Path(place), "utf-8"), None, True)


@pytest.fixture
def on_hub(tiny_bert, tmp_path, monkeypatch):
    """The tiny BERT's name in a Hugging Face cache."""
    home, commit = tmp_path / "hub/models--shop--tiny-v1.5", "a" * 40
    shutil.copytree(tiny_bert, home / "snapshots" / commit)
    (home / "refs").mkdir()
    (home / "refs/main").write_text(commit)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(home.parent))
    return "shop/tiny-v1.5"


@pytest.mark.parametrize("lowercase", [True, False])
@pytest.mark.parametrize("strip_accents", [True, False])
def test_words_are_cut_as_the_real_tokenizer_cuts_them(lowercase, strip_accents):
    spelt = ["ab", "aba", "\u1112", "\u1161", "\u11ab", "\u0307", *"eEiI", *LETTERS[:-1]]
    pieces = ["[UNK]", "[CLS]", "[SEP]", *spelt, *(f"##{piece}" for piece in spelt)]
    id_of = {piece: at for at, piece in enumerate(pieces)}
    real = BertWordPieceTokenizer(id_of, lowercase=lowercase, strip_accents=strip_accents)
    ours, rng = WordPiece(lowercase, strip_accents, True, "##", 100), np.random.default_rng(0)
    drawn = (rng.integers(len(LETTERS), size=rng.integers(1, 7)) for _ in range(1_000))
    for word in ["ababa", "a" * 100, "a" * 101, *("".join(LETTERS[i] for i in d) for d in drawn)]:
        expected = real.encode(word, add_special_tokens=False).ids
        assert ours.cut(word, id_of) == [id_ or UNKNOWN_PIECE for id_ in expected], word


def test_a_word_gets_the_mean_of_its_pieces_principal_components(tiny_bert, monkeypatch):
    monkeypatch.setattr(piece_table, "PIECE_DIM", 4)
    table = load_file(tiny_bert / "model.safetensors")["embeddings.word_embeddings.weight"]
    left, sizes, _ = np.linalg.svd(table - table.mean(axis=0), full_matrices=False)
    rows = left[:, :4] * sizes[:4]
    rows *= piece_table.PIECE_SPREAD / rows.std()
    id_of = json.loads((tiny_bert / "tokenizer.json").read_text())["model"]["vocab"]
    expected = rows[[id_of["news"], id_of["##y"]]].mean(axis=0)
    given = vectors_of(tiny_bert).table(["Néwsy"])[0]
    assert np.abs(given) == pytest.approx(np.abs(expected), abs=1e-4)


def test_only_words_that_the_pieces_spell_badly_learn_a_vector(tiny_bert):
    words = ["news", "newsy", "a", "東京", "москва", string.ascii_lowercase]
    assert build_lexicon(words, vectors_of(tiny_bert)).words == words[3:]


def test_a_hub_model_is_recorded_by_name_and_has_its_folders_key(on_hub, tiny_bert, demo, tmp_path):
    named, in_folder, learned = (
        make_design(Options([demo], encoders=["bilstm"], vectors=place), tmp_path, ["none"])
        .cells[0]
        .trial(1)
        for place in (Path(on_hub), tiny_bert, Path("none"))
    )
    assert f"vectors {on_hub}" in named.entry.inputs
    assert named.key == in_folder.key != learned.key


def test_a_run_is_rerun_and_exported_and_then_needs_no_hub(on_hub, brief_demo, tmp_path):
    out, model = tmp_path / "runs", tmp_path / "model"
    settings = ["train.epochs=3", "train.fraction=0.6", "train.head_lr=0.03"]
    options = sweep_options(brief_demo, out, arms=["none"], settings=settings)
    here("sweep", "ablation", *options, "--vectors", on_hub)
    rerun = here("rerun", runs_of(out)[0].info.run_id, "--out", out)
    assert rerun.stdout.endswith("The scores are the same.\n")
    here("export", "--out", out, "--save", model)
    unseen = ["newsworthy", "東京", "in-the-news"]
    assert (read_saved_vectors(model).table(unseen) == vectors_of(on_hub).table(unseen)).all()
    shutil.rmtree(tmp_path / "hub")
    gold = read_conll(brief_demo / "dev.txt")
    found = Tagger.load(model).tag_many([sentence.words for sentence in gold])
    spans = [[(e.start_word, e.end_word, e.type) for e in entities] for entities in found]
    stored = json.loads((model / "gemnet.json").read_text())["origin"]["scores"]
    assert score(gold, spans).overall["ner_f1"] == stored["dev"]["ner_f1"] > 0


@pytest.mark.parametrize(
    ("place", "message"),
    [
        ("nobody/nothing", "can be reached or is cached"),
        ("gone.txt", "no such file. Check the path"),
    ],
)
def test_vectors_that_cannot_be_found_are_explained(place, message):
    with pytest.raises(InputError, match=message):
        vectors_of(place)


@pytest.mark.parametrize(
    ("file", "message"),
    [("tokenizer.json", "another kind of tokenizer"), ("model.safetensors", "cannot be read")],
)
def test_a_model_of_another_kind_is_explained(tiny_bert, tmp_path, file, message):
    folder = shutil.copytree(tiny_bert, tmp_path / "other")
    (folder / file).write_text('{"model": {"type": "BPE"}}')
    with pytest.raises(InputError, match=message):
        vectors_of(folder)
