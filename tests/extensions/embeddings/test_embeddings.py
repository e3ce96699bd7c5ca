import gzip
import json
import pickle
import shutil
import struct
import sys
import tracemalloc
from pathlib import Path

import h5py
import numpy as np
import pytest
import torch
from support import ROOT
from tiny_models import write_elmo

from gemnet.core.errors import InputError
from gemnet.extensions.embeddings import elmo, fasttext, flair
from gemnet.extensions.embeddings.base import DOCUMENT
from gemnet.extensions.embeddings.elmo import Elmo, elmo_files
from gemnet.extensions.embeddings.fasttext import FastText
from gemnet.extensions.embeddings.flair import Flair
from gemnet.extensions.embeddings.sources import VectorTable

ASSETS = ROOT / "tests/assets"
NGRAMS = ASSETS / "fasttext/ngrams.bin"
CASES = {  # The class, its layers and its width.
    "elmo": (Elmo, 3, 8),
    "flair/forward.pt": (Flair, 1, 5),
    "flair/backward.pt": (Flair, 1, 4),
    "fasttext/ngrams.bin": (FastText, 1, 4),
    "fasttext/classifier.bin": (FastText, 1, 4),
    "table.vec": (VectorTable, 1, 2),
}
SENTENCES = [
    ["the", "café"],
    ["a", "cat", "in", "the", "東京", "café", "the"],
    ["the"],
    ["é" * 200, "", "\ud83d", "\0", "two words", "<S>"],
]


def converted(kind, path, folder, lowercase=False, encoding="utf-8"):
    folder.mkdir()
    kind.convert(path, folder, lowercase, encoding)
    return kind(folder).eval()


def refusal(kind, path, tmp_path):
    with pytest.raises(InputError) as error:
        converted(kind, path, tmp_path / "refused")
    shutil.rmtree(tmp_path / "refused")
    message = str(error.value)
    assert message.startswith(str(path)) and "\n" not in message
    return message


def assert_rows(output, expected):
    for rows, own in zip(output, expected, strict=True):
        torch.testing.assert_close(rows[: len(own)], torch.as_tensor(own), atol=1e-5, rtol=0)


def published(name, tmp_path):
    path = tmp_path / "published" / Path(name).name
    path.parent.mkdir(exist_ok=True)
    if name == "elmo":
        return elmo_files(write_elmo(path.parent))[1]
    if name == "table.vec":
        path.write_bytes("3 2\nthe 0.5 1.5\ncafé -1.25 2.5\ncat 3.5 4.125\n".encode())
        return path
    return shutil.copyfile(ASSETS / name, path)


@pytest.mark.parametrize("name", CASES)
class TestEveryKind:
    @pytest.fixture
    def model(self, name, tmp_path):
        return converted(CASES[name][0], published(name, tmp_path), tmp_path / "flat")

    def test_gives_finite_vectors_of_its_shape(self, name, model):
        output = model(SENTENCES)
        assert (model.layers, model.width) == CASES[name][1:]
        assert output.shape == (4, 7, model.layers, model.width)
        assert output.dtype == torch.float32 and output.isfinite().all()
        assert not output.requires_grad and not torch.equal(output[0, 0], output[0, 1])

    def test_a_sentence_does_not_depend_on_its_batch(self, model):
        assert_rows(model(SENTENCES), [model([words])[0] for words in SENTENCES])

    def test_working_in_blocks_changes_nothing(self, model, monkeypatch):
        whole = [rows[: len(own)] for rows, own in zip(model(SENTENCES), SENTENCES, strict=True)]
        monkeypatch.setattr(elmo, "WORDS_AT_ONCE", 3)
        monkeypatch.setattr(elmo, "ROWS_AT_ONCE", 9)
        monkeypatch.setattr(flair, "CHARACTERS_AT_ONCE", 9)
        monkeypatch.setattr(fasttext, "ROWS_AT_ONCE", 9)
        assert_rows(model(SENTENCES), whole)

    def test_loads_from_its_flat_files_alone(self, model, tmp_path, monkeypatch):
        shutil.rmtree(tmp_path / "published")
        monkeypatch.setitem(sys.modules, "h5py", None)
        folder = shutil.copytree(tmp_path / "flat", tmp_path / "copy")
        assert {path.suffix for path in folder.iterdir()} <= {".json", ".npy", ".safetensors"}
        assert len({path.stat().st_mode for path in folder.iterdir()}) == 1
        random = torch.get_rng_state()
        assert torch.equal(type(model)(folder).eval()(SENTENCES), model(SENTENCES))
        assert torch.equal(torch.get_rng_state(), random)

    def test_refuses_a_newer_format(self, model, tmp_path):
        document = tmp_path / "flat" / DOCUMENT
        document.write_text(document.read_text().replace('"format": 1', '"format": 2'))
        with pytest.raises(InputError, match=r"format 2.*Upgrade"):
            type(model)(document.parent)

    def test_refuses_a_cut_empty_or_missing_file(self, name, tmp_path):
        kind, path = CASES[name][0], published(name, tmp_path)
        whole = path.read_bytes()
        for size in (len(whole) - 7, len(whole) // 2, 6, 0):
            path.write_bytes(whole[:size])
            refusal(kind, path, tmp_path)
        path.unlink()
        assert "no such file" in refusal(kind, path, tmp_path)

    def test_is_refused_by_the_other_kinds(self, name, tmp_path):
        path = published(name, tmp_path)
        for kind in {Elmo, Flair, FastText, VectorTable} - {CASES[name][0]}:
            refusal(kind, path, tmp_path)


@pytest.mark.parametrize("name", [name for name in CASES if "/" in name])
def test_vectors_equal_the_original_librarys(name, tmp_path):
    path = ASSETS / name
    expected = json.loads(path.with_name("expected.json").read_text())
    model = converted(CASES[name][0], path, tmp_path / "flat")
    assert_rows(model(expected["sentences"])[:, :, 0], expected[path.name])


def test_elmo_equals_its_authors_output(real_data, tmp_path):
    folder = real_data / "elmo-toy"
    # Later sentences were embedded with the state that these left.
    sentences = [own[0].split() for own in json.loads((folder / "sentences.json").read_text())]
    expected = []
    for at in range(len(sentences)):
        with h5py.File(folder / f"lm_embeddings_{at}.hdf5") as file:
            expected.append(np.hstack(file["0"][:]))
    assert_rows(converted(Elmo, folder, tmp_path / "flat")(sentences)[:, :, 2], expected)


def test_elmos_layers_see_what_they_should(tmp_path):
    model = converted(Elmo, write_elmo(tmp_path / "elmo"), tmp_path / "flat")
    output = model([["a", "b", "c"], ["x", "b", "c"], ["a", "b", "x"]]).unflatten(3, (2, 4))
    middle = output[:, 1]  # [sentence, layer, direction, P]
    moved = (middle[1:] - middle[0]).abs().amax(-1) > 1e-5
    assert moved[0].tolist() == [[False, False], [True, False], [True, False]]
    assert moved[1].tolist() == [[False, False], [False, True], [False, True]]
    assert torch.equal(output[:, :, 0, 0], output[:, :, 0, 1])
    assert output[:, :, 1].abs().max() == 0.5  # The limit in its options.


def test_elmo_reads_48_bytes_of_a_word(tmp_path):
    model = converted(Elmo, write_elmo(tmp_path / "elmo"), tmp_path / "flat")
    short, full, longer = model([["a" * 47], ["a" * 47 + "z"], ["a" * 47 + "z?!"]])
    assert torch.allclose(full, longer, atol=1e-6) and not torch.allclose(short, full, atol=1e-3)


def test_elmos_files_are_found_or_asked_for(tmp_path):
    options, weights = elmo_files(write_elmo(tmp_path))
    for name in ("sentences.json", "outputs.hdf5", "._elmo_tiny_weights.hdf5"):
        (tmp_path / name).touch()
    assert elmo_files(tmp_path) == elmo_files(weights) == (options, weights)
    (tmp_path / "big_weights.h5").touch()
    (tmp_path / "big_options.json").touch()
    assert elmo_files(weights) == (options, weights)
    with pytest.raises(InputError, match=r"several .* big_weights.h5, elmo_tiny_weights.hdf5"):
        elmo_files(tmp_path)
    for path in tmp_path.glob("*.json"):
        path.unlink()
    with pytest.raises(InputError, match="has no options file"):
        elmo_files(weights)


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ('"dim": 6', '"dim": 7', r"W_0 has the shape \(8, 24\), not \(8, 28\)"),
        ('"n_highway": 1', '"n_highway": 2', "it has no CNN_high_1"),
        ("relu", "swish", "options.json: .*char_cnn.activation"),
        ("}}", "", "options.json: .*Invalid JSON"),
    ],
)
def test_elmo_refuses_options_that_do_not_fit(tmp_path, old, new, problem):
    options, weights = elmo_files(write_elmo(tmp_path))
    options.write_text(options.read_text().replace(old, new))
    with pytest.raises(InputError, match=problem):
        converted(Elmo, weights, tmp_path / "flat")


@pytest.mark.parametrize("is_zip", [True, False])
@pytest.mark.parametrize("protocol", [2, pickle.DEFAULT_PROTOCOL])
def test_flair_runs_no_code_from_a_file(tmp_path, is_zip, protocol):
    class MakesFolder:
        def __reduce__(self):
            return shutil.copytree, (str(ASSETS / "flair"), str(tmp_path / "made"))

    path = tmp_path / "model.pt"
    torch.save(MakesFolder(), path, pickle_protocol=protocol, _use_new_zipfile_serialization=is_zip)
    assert "it holds shutil.copytree, which is not safe" in refusal(Flair, path, tmp_path)
    assert not (tmp_path / "made").exists()


def test_flair_refuses_other_weights(tmp_path):
    torch.save({"state_dict": {"weight": torch.ones(2)}}, path := tmp_path / "model.pt")
    assert "it has no dictionary" in refusal(Flair, path, tmp_path)


def test_fasttext_reads_a_compressed_file_in_any_blocks(write, tmp_path, monkeypatch):
    plain = converted(FastText, NGRAMS, tmp_path / "plain")
    monkeypatch.setattr(fasttext, "BLOCK_BYTES", 12)
    packed = gzip.compress(NGRAMS.read_bytes())
    model = converted(FastText, write("model.bin.gz", packed), tmp_path / "flat")
    assert torch.equal(model(SENTENCES), plain(SENTENCES))
    assert "whole" in refusal(FastText, write("cut.bin.gz", packed[:-4]), tmp_path)


def test_fasttext_never_holds_its_table(write, tmp_path, monkeypatch):
    dim, buckets = 100, 20_000
    head = struct.pack("<2i12id", fasttext.MAGIC, 12, dim, *[1] * 7, buckets, 3, 6, 100, 1e-4)
    head += struct.pack("<3i2q?2q", 0, 0, 0, 0, -1, False, buckets, dim)
    table = np.ones((buckets, dim), np.float32)
    path = write("big.bin", head + table.tobytes() + struct.pack("<?2q", False, 0, dim))
    converted(FastText, NGRAMS, tmp_path / "small")  # Its imports do not count.
    monkeypatch.setattr(fasttext, "BLOCK_BYTES", 2**16)
    tracemalloc.start()
    try:
        output = converted(FastText, path, tmp_path / "flat")([["word"]])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < table.nbytes / 8 and (output == 1).all()


def test_fasttext_names_the_formats_that_it_does_not_read(write, tmp_path):
    assert "is quantised" in refusal(FastText, ASSETS / "fasttext/quantised.ftz", tmp_path)
    word2vec = write("vectors.bin", b"1 2\nthe " + struct.pack("<2f", 1, 2))
    assert "word2vec binary" in refusal(FastText, word2vec, tmp_path)
    newer = write("newer.bin", struct.pack("<2i", fasttext.MAGIC, 13))
    assert "version 13" in refusal(FastText, newer, tmp_path)


def test_a_table_falls_back_on_lower_case_and_then_zeros(write, tmp_path):
    path = write("glove.txt", "Café 1 2\ncafé 3 4\nthe 5 6\n".encode("cp1252"))
    words = [["Café", "café", "The", "cat"]]
    cased = converted(VectorTable, path, tmp_path / "cased", False, "cp1252")
    assert cased(words)[0, :, 0].tolist() == [[1, 2], [3, 4], [5, 6], [0, 0]]
    lower = converted(VectorTable, path, tmp_path / "lower", True, "cp1252")
    assert lower(words)[0, :, 0].tolist() == [[1, 2], [1, 2], [5, 6], [0, 0]]
