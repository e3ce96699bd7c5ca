import bz2
import gzip
import io
import os
import random
import struct
import zipfile
from contextlib import suppress

import numpy as np
import pytest

from gemnet.core.errors import InputError
from gemnet.data.vectors import read_vectors


@pytest.mark.parametrize("header", ["", "3 2\n"])
def test_glove_and_word2vec(write, header):
    path = write("v.txt", header + "The 1 2\na\u00a0b 3.5 -4 \nthe 9 9\n")
    vectors = read_vectors(path, {"the", "a\u00a0b"}, lowercase=True)
    assert vectors.table(["a\u00a0b", "the", "new"]).tolist() == [[3.5, -4], [1, 2], [0, 0]]


@pytest.mark.parametrize("row", ["b 1", "b 1 x", "b nan 1", "b 0.5 1 2"])
def test_a_broken_row(write, row):
    with pytest.raises(InputError, match=r"v\.txt, line 2: .* is not a word and 2 numbers"):
        read_vectors(write("v.txt", f"a 1 2\n{row}\n"), {"b"}, lowercase=True)


def test_every_word_can_be_kept_from_a_compressed_file_in_another_encoding(write):
    path = write("v.vec.bz2", bz2.compress("2 2\r\nCafé 1 2\r\n. . . 3 4\r\n".encode("cp1252")))
    vectors = read_vectors(path, None, lowercase=True, encoding="cp1252")
    assert {word: [*row] for word, row in zip(vectors.row_of, vectors.rows, strict=True)} == {
        "café": [1, 2],
        ". . .": [3, 4],
    }


ROWS = {"The": [1.0, -0.5], "the": [2.0, 2.0], "Köln": list(struct.unpack("<2f", b" \n ?\n\n ?"))}


def binary(rows=ROWS, end=b"\n"):
    """The C tool ends each row with a line break, and gensim with none."""
    (dim,) = set(map(len, rows.values()))
    spelt = (f"{w} ".encode() + struct.pack(f"<{dim}f", *row) + end for w, row in rows.items())
    return f"{len(rows)} {dim}\n".encode() + b"".join(spelt)


def zipped(name, content):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


TEXT = "3 2\n" + "".join(f"{word} {a!r} {b!r}\n" for word, (a, b) in ROWS.items())
FILES = {
    "v.vec": TEXT.encode(),
    "v.vec.zip": zipped("v.vec", TEXT),
    "v.bin": binary(),
    "gensim.w2v": binary(end=b""),
    "v.bin.gz": gzip.compress(binary(), mtime=0),
    "model.zip": zipped("model.bin", binary()),
}


@pytest.mark.parametrize("name", FILES)
def test_every_form_gives_the_same_vectors(write, name):
    vectors = read_vectors(write(name, FILES[name]), None, lowercase=True)
    read = {word: row.tolist() for word, row in zip(vectors.row_of, vectors.rows, strict=True)}
    assert (vectors.dim, read) == (2, {"the": ROWS["The"], "köln": ROWS["Köln"]})


def test_a_binary_file_of_many_blocks(write):
    table = np.random.default_rng(0).normal(size=(3_000, 300)).astype(np.float32)
    path = write("v.bin", binary({f"w{at}": row.tolist() for at, row in enumerate(table)}))
    words = [f"w{at}" for at in range(0, len(table), 7)]
    assert (read_vectors(path, set(words), lowercase=True).table(words) == table[::7]).all()


def test_a_word_that_word2vec_cut_within_a_character_is_no_fault(write):
    path = write("v.bin", binary().replace("Köln".encode(), "Kö".encode()[:-1]))
    assert [*read_vectors(path, None, lowercase=True).row_of] == ["the", "k\ufffd"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (binary()[:-2], "breaks off at word 3 of 3"),
        (binary().replace(b"3 2", b"2 2"), "more follows the 2 words"),
        (binary().replace(b"3 2", b"3 999999999"), "999,999,999 numbers"),
        (binary().replace("ö".encode(), b"\xf6"), "word 3: .* is not UTF-8"),
        (binary({"a": [1, float("nan")]}), "word 1: 'a' has a value that is not a finite"),
        (struct.pack("<2i", 793712314, 12), "--embedding fasttext=FILE"),
    ],
)
def test_a_broken_binary_file(write, content, message):
    with pytest.raises(InputError, match=message):
        read_vectors(write("v.bin", content), None, lowercase=True)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", FILES)
def test_the_only_outcomes_of_damage_are_vectors_and_an_input_error(write, name):
    parts = [b" ", b"\n", b"\t", b"0", b"e99", b"-", b".", b"nan", b"\0", b"\xff", b"9" * 5_000]
    for seed in range(5 * int(os.environ.get("GEMNET_FUZZ_ROUNDS", 12))):
        rng, content = random.Random(seed), bytearray(FILES[name])
        for _ in range(rng.randint(1, 3)):
            at, part = rng.randint(0, len(content)), rng.choice([b"", rng.randbytes(1), *parts])
            content[at : at + rng.choice([0, 1, 1, len(part), 9, 999])] = part
        with suppress(InputError):
            vectors = read_vectors(write(name, bytes(content)), None, lowercase=True)
            table = vectors.table([*vectors.row_of])
            assert table.size and np.isfinite(table).all(), seed
